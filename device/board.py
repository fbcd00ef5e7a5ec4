"""Boards. Each is a small TOML file, hopfkit's or the user's."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from hopfkit.core.errors import InputError, first_fault
from hopfkit.core.settings import Record

Pin = Annotated[str, Field(pattern=r"^P[A-H]([0-9]|1[0-5])$")]
FLASH_BASE, RAM_BASE = 0x0800_0000, 0x2000_0000
DEFAULT_BOARD = "nucleo-f446re"
REFERENCE_HZ, REFERENCE_BUDGET_MS = 168_000_000, 5.0  # The default board's. Others get as many cycles.


class Flash(Record):
    """A chip's flash and its accelerator, at the working clock."""

    wait_states: int = Field(ge=0, le=7)
    line_bytes: Literal[8, 16]
    instruction_lines: int = Field(ge=0)
    data_lines: int = Field(ge=0)


class Currents(Record):
    """Typical supply currents at the working clock, in microamperes."""

    volts: float = Field(gt=0)
    run: float = Field(ge=0)
    sleep: float = Field(ge=0)
    peripherals: float = Field(ge=0)  # The clocks of those that every build uses.
    adc: float = Field(ge=0)
    source: str


class Board(Record):
    """docs/boards.md explains each field."""

    name: str = Field(pattern=r"^[a-z0-9-]{1,32}$")
    family: Literal["f4", "l4"]
    chip: str = Field(pattern=r"^STM32[A-Z0-9]+$")
    flash_kb: int = Field(ge=64, le=2048)
    ram_kb: int = Field(ge=16, le=1024)
    clock_mhz: int = Field(ge=4, le=168)
    apb1_divider: Literal[1, 2, 4]
    voltage_scale: int = Field(ge=1, le=3)
    hse_mhz: int = Field(default=8, ge=4, le=26)
    hse_bypass: bool = False
    led: Pin
    button: Pin
    button_pressed: Literal[0, 1]
    adc_pin: Pin
    adc_channel: int = Field(ge=0, le=15)
    has_dac: bool
    i2s_own_divider: bool = False
    pdm_microphone: bool = False
    openocd: str = Field(pattern=r"^[\w/-]+\.cfg$")
    device_id: int = Field(ge=0, le=0xFFF)
    flash: Flash
    currents: Currents | None = None

    @model_validator(mode="after")
    def _check_clock(self) -> Self:
        # Sample rates must divide the clock exactly, and the PLL must be in range.
        clocks = (4,) if self.family == "l4" else (*range(48, 101, 4), *range(104, 169, 8))
        if self.clock_mhz not in clocks or self.clock_mhz > 50 * self.apb1_divider:
            raise ValueError(f"clock_mhz must be one of {clocks}, and at most 50 times apb1_divider")
        return self

    @property
    def clock_hz(self) -> int:
        return self.clock_mhz * 1_000_000

    @property
    def timer_hz(self) -> int:
        """Timers run at twice a divided bus's rate."""
        return self.clock_hz // max(1, self.apb1_divider // 2)

    @property
    def budget_ms(self) -> float:
        return REFERENCE_BUDGET_MS * REFERENCE_HZ / self.clock_hz

    def milliseconds(self, cycles: float) -> float:
        return round(1000 * cycles / self.clock_hz, 3)


def pin_number(pin: str) -> int:
    """As the firmware numbers pins."""
    return 16 * (ord(pin[1]) - ord("A")) + int(pin[2:])


def known_boards() -> dict[str, Path]:
    """hopfkit's own board files."""
    folder = Path(str(resources.files("hopfkit.device") / "boards"))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_board(name: str) -> Board:
    """By name, in any case and with or without `nucleo-`, or from a file."""
    known, key = known_boards(), name.lower().replace("_", "-")
    path = known.get(key) or known.get(f"nucleo-{key}") or Path(name)
    if not path.is_file():
        raise InputError(f"`{name}` is not a board. Use one of {', '.join(known)}, or a board's TOML file.")
    try:
        return Board.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValueError as error:
        fault = first_fault(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path} does not describe a board ({fault}). See docs/boards.md.") from None
