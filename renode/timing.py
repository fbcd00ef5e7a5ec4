"""The Cortex-M4's cycles at zero wait states, after the instruction timings in its reference manual."""

from dataclasses import dataclass
from functools import cache

import capstone

from hopfkit.renode.image import FLASH_BASE, Image

REFILL_CYCLES = 2  # After any taken branch.
SINGLE_LOADS = {"ldr", "ldrb", "ldrh", "ldrsb", "ldrsh", "vldr"}
SINGLE_STORES = {"str", "strb", "strh"}
LISTS = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")
ALWAYS_TAKEN = {"b", "b.w", "bl", "blx", "bx"}
SLOW = {
    2: ("tbb", "tbh"),
    3: ("ldrd", "strd", "vmla", "vmls", "vnmla", "vnmls", "vfma", "vfms", "vfnma", "vfnms"),
    7: ("sdiv", "udiv"),  # 2 to 12, by the operands
    14: ("vdiv", "vsqrt"),
}
SLOW_CYCLES = {name: cycles for cycles, names in SLOW.items() for name in names}


@dataclass(frozen=True)
class Step:
    """What the timing rules need to know of an instruction."""

    address: int
    size: int
    cycles: int  # when nothing before it helps
    loaded: str = ""  # the register that a single load fills
    # The address registers of an access that overlaps a load before it, unless that load fills one.
    overlaps_unless: tuple[str, ...] = ()
    is_it: bool = False
    always_taken: bool = False

    def cycles_after(self, previous: "Step | None") -> int:
        if previous is None:
            return self.cycles
        folded = self.is_it and previous.size == 2
        overlapped = self.overlaps_unless and previous.loaded and previous.loaded not in self.overlaps_unless
        return self.cycles - bool(folded or overlapped)


@cache
def _decoder() -> capstone.Cs:
    return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


def _step(code: bytes, address: int) -> Step:
    instruction = next(_decoder().disasm(code, address, 1), None)
    if instruction is None:
        return Step(address, 2, 1)
    name, text, size = instruction.insn_name(), instruction.op_str, instruction.size
    target = text.partition(",")[0]
    if name.startswith(LISTS):
        registers = text[text.index("{") + 1 :].split(", ")
        return Step(address, size, 1 + sum(1 + register.startswith("d") for register in registers))
    if name in ("vldr", "vstr") and target.startswith("d"):
        return Step(address, size, 3)
    if name in SINGLE_LOADS | SINGLE_STORES | {"vstr"}:
        inside = text[text.index("[") + 1 : text.index("]")].split(", ")
        registers = tuple(part for part in inside if "#" not in part)
        if name in SINGLE_STORES and len(registers) == 1:
            return Step(address, size, 1)  # The write buffer hides it.
        return Step(address, size, 2, target * (name in SINGLE_LOADS), registers * (target != "pc"))
    cycles = 2 if name == "vmov" and text.count(",") > 1 else SLOW_CYCLES.get(name, 1)
    return Step(address, size, cycles, is_it=name == "it", always_taken=instruction.mnemonic in ALWAYS_TAKEN)


class Listing:
    """An image's code, decoded as it is asked for."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self._steps: dict[int, Step] = {}

    def _at(self, address: int) -> Step:
        if address not in self._steps:
            offset = address - FLASH_BASE
            self._steps[address] = _step(self.image.flash[offset : offset + 4], address)
        return self._steps[address]

    def block(self, address: int, *, size: int = 0, count: int = 0) -> list[Step]:
        """A straight run of instructions, of so many bytes or so many in number."""
        steps, end = [self._at(address)], address + size
        while (address := address + steps[-1].size) < end or len(steps) < count:
            steps.append(self._at(address))
        return steps


def block_cycles(last: Step, block: list[Step]) -> list[int]:
    """Each instruction's cycles, when the block runs after `last`. The first bears any refill."""
    taken = last.always_taken or last.address + last.size != block[0].address
    before = [None if taken else last, *block]
    cycles = [step.cycles_after(previous) for step, previous in zip(block, before, strict=False)]
    cycles[0] += REFILL_CYCLES * taken
    return cycles
