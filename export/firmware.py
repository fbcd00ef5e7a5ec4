"""The firmware around a model's library: its sources, its configuration and its images."""

from importlib import resources
from pathlib import Path

from hopfkit.core.model import Model
from hopfkit.device import protocol
from hopfkit.device.board import Board
from hopfkit.device.inputs import Input
from hopfkit.export.configuration import firmware_constants
from hopfkit.export.toolchain import FLAGS, library_sources, run_tool
from hopfkit.export.unit import render
from hopfkit.reservoir.kinds import make_reservoir


def _copy_sources(family: str, target: Path) -> list[str]:
    root = Path(str(resources.files("hopfkit.firmware")))
    paths = [*root.glob("*.[ch]"), *root.glob("*.ld"), *root.glob(f"{family}/*.[ch]")]
    (target / family).mkdir(parents=True)
    for path in paths:
        (target / path.relative_to(root)).write_bytes(path.read_bytes())
    return sorted(f"src/{path.relative_to(root)}" for path in paths if path.suffix == ".c")


def build_firmware(model: Model, name: str, board: Board, source: Input, folder: Path) -> None:
    """Write src/ beside the lib/ that is already in `folder`, and build firmware.elf, .bin and .hex."""
    sources = _copy_sources(board.family, folder / "src") + [f"lib/{f}" for f in library_sources(folder / "lib")]
    rate_hz = make_reservoir(model.spec.reservoir, model.spec.tables).rate_hz
    identity = f"{protocol.VERSION} {model.digest[:16]} {board.name} {source.name.lower()} {rate_hz}"
    config = render(
        "config.h.j2", name=name, board=board, identity=identity, constants=firmware_constants(board, source, rate_hz)
    )
    (folder / "src/config.h").write_text(config)
    linking = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-Tsrc/firmware.ld"]
    kept = f"-Wl,-u,{name}_init,-u,{name}_push,-u,{name}_listen"  # They are measured by name.
    run_tool("gcc", [*FLAGS, *linking, kept, *sources, "-lc", "-lgcc", "-o", "firmware.elf"], folder)
    for suffix, layout in (("bin", "binary"), ("hex", "ihex")):
        run_tool("objcopy", ["-O", layout, "firmware.elf", f"firmware.{suffix}"], folder)
