"""What an ELF file puts in a chip's memory."""

from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from hopfkit.core.errors import InputError
from hopfkit.device.board import FLASH_BASE, RAM_BASE


@dataclass(frozen=True)
class Symbol:
    """A function or a variable. A function's address has no Thumb bit."""

    address: int
    size: int
    is_function: bool


@dataclass(frozen=True)
class Image:
    """Flash contents from FLASH_BASE, RAM in use, and symbols."""

    flash: bytes
    ram_bytes: int
    symbols: dict[str, Symbol]

    def function_at(self, address: int) -> str:
        spans = ((name, each) for name, each in self.symbols.items() if each.is_function)
        return next((name for name, each in spans if 0 <= address - each.address < each.size), "unknown code")


def load_image(path: Path) -> Image:
    """Read a linked Arm ELF file."""
    flash, ram_bytes, symbols = bytearray(), 0, {}
    try:
        with path.open("rb") as stream:
            elf = ELFFile(stream)
            for segment in elf.iter_segments("PT_LOAD"):
                ram_bytes += segment["p_memsz"] if segment["p_vaddr"] >= RAM_BASE else 0
                start, data = segment["p_paddr"] - FLASH_BASE, segment.data()
                if data and 0 <= start < RAM_BASE - FLASH_BASE:
                    flash[len(flash) : start] = b"\xff" * (start - len(flash))
                    flash[start : start + len(data)] = data
            table = next(section for section in elf.iter_sections() if isinstance(section, SymbolTableSection))
            for entry in table.iter_symbols():
                is_function = entry["st_info"]["type"] == "STT_FUNC"
                symbols[entry.name] = Symbol(entry["st_value"] & ~is_function, entry["st_size"], is_function)
    except (ELFError, StopIteration):
        raise InputError(f"{path} is damaged: it is not an ELF file with symbols. Export it again.") from None
    return Image(bytes(flash), ram_bytes, symbols)
