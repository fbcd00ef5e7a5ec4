"""The firmware around a model's library: its sources, its configuration and its images."""

from importlib import resources
from pathlib import Path
from typing import Any

from hopfkit.core.model import Model
from hopfkit.device import protocol
from hopfkit.device.board import Board
from hopfkit.device.inputs import Input
from hopfkit.device.learnt import STORE_END
from hopfkit.export.configuration import firmware_constants
from hopfkit.export.learning import learning_constants
from hopfkit.export.toolchain import FLAGS, library_sources, run_tool
from hopfkit.export.unit import render
from hopfkit.reservoir.kinds import make_reservoir

# Without paging, no ELF segment holds the file's headers or the gap for the store, so neither is flashed.
LINKING = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections,--nmagic", "-Tsrc/firmware.ld")
CLASSIFIER = ("main.c", "clips.c", "clips.h", "listening.c", "listening.h")


def _build(folder: Path, name: str, board: Board, paths: list[Path], config: dict[str, Any], layout: list[str]) -> None:
    """Write src/ beside the lib/ that is already in `folder`, and build firmware.elf, .bin and .hex."""
    for path in paths:
        (folder / "src" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "src" / path).write_bytes((_root() / path).read_bytes())
    (folder / "src/config.h").write_text(render("config.h.j2", name=name, board=board, **config))
    sources = sorted(f"src/{path}" for path in paths if path.suffix == ".c")
    sources += [f"lib/{file}" for file in library_sources(folder / "lib")]
    run_tool("gcc", [*FLAGS, *layout, *LINKING, *sources, "-lc_nano", "-lgcc", "-o", "firmware.elf"], folder)
    for suffix, options in (("bin", ["binary", "--gap-fill=0xFF"]), ("hex", ["ihex"])):
        run_tool("objcopy", ["-O", *options, "firmware.elf", f"firmware.{suffix}"], folder)


def _root() -> Path:
    return Path(str(resources.files("hopfkit.firmware")))


def _sources(board: Board, more: str) -> list[Path]:
    patterns = ["*.[ch]", "*.ld", f"{board.family}/*.[ch]", more]
    return [path.relative_to(_root()) for pattern in patterns for path in _root().glob(pattern)]


def build_firmware(model: Model, name: str, board: Board, source: Input, learn: bool, folder: Path) -> None:
    """Around a model's library."""
    rate_hz = make_reservoir(model.spec.reservoir, model.spec.tables).rate_hz
    identity = f"{protocol.VERSION} {model.digest[:16]} {board.name} {source.name.lower()} {rate_hz} {learn:d}"
    constants = firmware_constants(board, source, rate_hz) | {"LEARN": int(learn)}
    constants |= learning_constants(model) if learn else {}
    # The host calls these by name, to measure them or to learn.
    kept = [f"{name}_init", f"{name}_push", f"{name}_listen", *["fw_learner_run"] * learn]
    layout = [f"-Wl,--defsym=fw_code_offset={STORE_END * learn}", *(f"-Wl,-u,{symbol}" for symbol in kept)]
    paths = _sources(board, "learning/*.[ch]" if learn else "learning/teaching.h")
    _build(folder, name, board, paths, {"identity": identity, "constants": constants}, layout)


def build_cochlea(name: str, board: Board, source: Input, rate_hz: int, folder: Path) -> None:
    """Around the library of a bank and a spike code."""
    paths = [path for path in _sources(board, "cochlea/*.c") if str(path) not in CLASSIFIER]
    config = {"identity": "", "constants": firmware_constants(board, source, rate_hz) | {"LEARN": 0}}
    _build(folder, name, board, paths, config, ["-Wl,--defsym=fw_code_offset=0"])
