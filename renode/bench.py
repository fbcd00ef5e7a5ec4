"""Calling an image's functions on a bare emulated core, and counting what they cost."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import unicorn
from unicorn import arm_const

from hopfkit.core.errors import CheckError
from hopfkit.renode.accelerator import Flash, stall_cycles
from hopfkit.renode.image import FLASH_BASE, RAM_BASE, Image
from hopfkit.renode.timing import Listing, Step, block_cycles

RAM_BYTES = 1 << 26
STACK_BYTES = 1 << 14
PAGE = 1 << 12
PAINT = b"\xa5"
RETURN_ADDRESS = FLASH_BASE - PAGE
CALL = Step(RETURN_ADDRESS, 4, 1, always_taken=True)
ARGUMENTS = (arm_const.UC_ARM_REG_R0, arm_const.UC_ARM_REG_R1, arm_const.UC_ARM_REG_R2, arm_const.UC_ARM_REG_R3)
DATA_READ = 0  # In place of a block's size, in the trace.

Block = tuple[int, int]  # address and size in bytes


@dataclass(frozen=True)
class Cost:
    """Of the calls since the last count, each with its branch and its return."""

    instructions: int
    cycles: int
    stalls: int  # Further cycles lost to flash.
    stack_bytes: int
    by_function: dict[str, int]  # From entering each function asked for, until entering the next.


class Bench:
    """A Cortex-M4F with flash, ample RAM and no peripherals."""

    def __init__(self, image: Image, flash: Flash | None = None) -> None:
        self.image, self.flash, self.listing = image, flash, Listing(image)
        self.trace: list[Block] = []
        self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
        flash_end = FLASH_BASE + (len(image.flash) // PAGE + 1) * PAGE
        self.cpu.mem_map(RETURN_ADDRESS, flash_end - RETURN_ADDRESS, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.cpu.mem_map(RAM_BASE, RAM_BYTES)
        self.cpu.mem_write(FLASH_BASE, image.flash)
        self.cpu.mem_write(RAM_BASE, PAINT * STACK_BYTES)
        self.free = RAM_BASE + STACK_BYTES
        record = self.trace.append
        self.cpu.hook_add(unicorn.UC_HOOK_BLOCK, lambda _cpu, address, size, _: record((address, size)))
        if flash:

            def on_read(_cpu: object, _access: int, address: int, *_: object) -> None:
                record((address, DATA_READ))

            self.cpu.hook_add(unicorn.UC_HOOK_MEM_READ, on_read, begin=FLASH_BASE, end=flash_end)

    def put(self, content: bytes) -> int:
        """Place bytes in RAM, and return their address."""
        address, self.free = self.free, self.free + (len(content) + 15) // 8 * 8
        self.cpu.mem_write(address, content)
        return address

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.cpu.mem_read(address, size))

    def call(self, function: str, *arguments: int) -> int:
        for register, argument in zip(ARGUMENTS, arguments, strict=False):
            self.cpu.reg_write(register, argument)
        self.cpu.reg_write(arm_const.UC_ARM_REG_SP, RAM_BASE + STACK_BYTES)
        self.cpu.reg_write(arm_const.UC_ARM_REG_LR, RETURN_ADDRESS | 1)
        self.trace.append((RETURN_ADDRESS, CALL.size))
        try:
            self.cpu.emu_start(self.image.symbols[function].address | 1, RETURN_ADDRESS)
        except unicorn.UcError as error:
            raise CheckError(f"{function} faulted in {self.image.function_at(self.trace[-1][0])}: {error}") from None
        return int(self.cpu.reg_read(arm_const.UC_ARM_REG_R0))

    def _steps(self, block: Block) -> list[Step]:
        return [CALL] if block[0] == RETURN_ADDRESS else self.listing.block(block[0], size=block[1])

    def _flash_events(self, timings: dict[tuple[Block, Block], list[int]], line: int) -> Iterator[tuple[int, int]]:
        fetches = {}
        for edge, cycles in timings.items():
            ends = [(step.address + step.size - 1) // line * line for step in self._steps(edge[1])]
            runs = groupby(zip(ends, cycles, strict=True), key=lambda pair: pair[0])
            fetches[edge] = [(address, sum(spent for _, spent in run)) for address, run in runs]
        last = (RETURN_ADDRESS, CALL.size)
        for entry in self.trace:
            if entry[1] == DATA_READ:
                yield entry[0], -1
            else:
                yield from fetches[last, entry] if entry[0] != RETURN_ADDRESS else ()
                last = entry

    def count(self, functions: Collection[str] = ()) -> Cost:
        """Total up, and start afresh."""
        blocks = [(RETURN_ADDRESS, CALL.size), *(entry for entry in self.trace if entry[1] != DATA_READ)]
        edges = Counter(pairwise(blocks))
        timings = {(a, b): block_cycles(self._steps(a)[-1], self._steps(b)) for a, b in edges}
        totals = {edge: sum(cycles) for edge, cycles in timings.items()}
        entries = {self.image.symbols[name].address: name for name in functions}
        by_function, current = dict.fromkeys(("", *functions), 0), ""
        for edge in pairwise(blocks):
            current = entries.get(edge[1][0], "" if edge[1][0] == RETURN_ADDRESS else current)
            by_function[current] += totals[edge]
        stalls = stall_cycles(self.flash, self._flash_events(timings, self.flash.line_bytes)) if self.flash else 0
        stack_bytes = len(self.read(RAM_BASE, STACK_BYTES).lstrip(PAINT))
        instructions = sum(count * len(timings[edge]) for edge, count in edges.items())
        self.trace.clear()
        return Cost(instructions, sum(by_function.values()), stalls, -(-stack_bytes // 8) * 8, by_function)
