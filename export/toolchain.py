"""Running arm-none-eabi-gcc."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from hopfkit.core.errors import ToolError
from hopfkit.device.board import FLASH_BASE

CPU_FLAGS = ("-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard")
FLAGS = (*CPU_FLAGS, "-O2", "-std=c99", "-Wall", "-Wextra", "-Werror", "-nostdlib")
INSTALL = "sudo apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi"


def find_tool(name: str) -> str:
    """The path of one of the Arm toolchain's programs."""
    if not (path := shutil.which(f"arm-none-eabi-{name}")):
        raise ToolError(f"arm-none-eabi-{name} is not on the PATH. Install it with:\n  {INSTALL}")
    return path


def run_tool(name: str, arguments: Sequence[str | Path], folder: Path) -> None:
    """Run a program in `folder`, which keeps the machine's paths out of what it makes."""
    done = subprocess.run([find_tool(name), *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        detail = "\n".join(done.stderr.splitlines()[:12])
        raise ToolError(f"arm-none-eabi-{name} failed:\n{detail}\nIf it is incomplete, run:\n  {INSTALL}")


def library_sources(folder: Path) -> list[str]:
    """The names of the files to compile in a generated library."""
    return sorted(path.name for path in folder.iterdir() if path.suffix in (".c", ".S"))


def link_library(folder: Path, entry: str, elf: Path) -> None:
    """Link a generated library by itself, so that its functions can be measured."""
    layout = f"-Wl,-Ttext={FLASH_BASE:#x},-e,{entry}"
    run_tool("gcc", [*FLAGS, layout, *library_sources(folder), "-lgcc", "-o", elf.absolute()], folder)
