"""The firmware around a model's library: its sources, its configuration and its images."""

from importlib import resources
from pathlib import Path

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

# Pages of 4 bytes keep the gap for the store out of every ELF segment, and so out of what is flashed.
LINKING = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections,-z,max-page-size=4", "-Tsrc/firmware.ld")


def _copy_sources(family: str, learn: bool, target: Path) -> list[str]:
    root = Path(str(resources.files("hopfkit.firmware")))
    patterns = ["*.[ch]", "*.ld", f"{family}/*.[ch]", "learning/*.[ch]" if learn else "learning/teaching.h"]
    paths = [path.relative_to(root) for pattern in patterns for path in root.glob(pattern)]
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        (target / path).write_bytes((root / path).read_bytes())
    return sorted(f"src/{path}" for path in paths if path.suffix == ".c")


def build_firmware(model: Model, name: str, board: Board, source: Input, learn: bool, folder: Path) -> None:
    """Write src/ beside the lib/ that is already in `folder`, and build firmware.elf, .bin and .hex."""
    sources = _copy_sources(board.family, learn, folder / "src") + [f"lib/{f}" for f in library_sources(folder / "lib")]
    rate_hz = make_reservoir(model.spec.reservoir, model.spec.tables).rate_hz
    identity = f"{protocol.VERSION} {model.digest[:16]} {board.name} {source.name.lower()} {rate_hz} {learn:d}"
    constants = firmware_constants(board, source, rate_hz) | {"LEARN": int(learn)}
    constants |= learning_constants(model) if learn else {}
    (folder / "src/config.h").write_text(
        render("config.h.j2", name=name, board=board, identity=identity, constants=constants)
    )
    # The host calls these by name, to measure them or to learn.
    kept = [f"{name}_init", f"{name}_push", f"{name}_listen", *["fw_learner_run"] * learn]
    layout = [f"-Wl,--defsym=fw_code_offset={STORE_END * learn}", *(f"-Wl,-u,{symbol}" for symbol in kept)]
    run_tool("gcc", [*FLAGS, *layout, *LINKING, *sources, "-lc_nano", "-lgcc", "-o", "firmware.elf"], folder)
    for suffix, options in (("bin", ["binary", "--gap-fill=0xFF"]), ("hex", ["ihex"])):
        run_tool("objcopy", ["-O", *options, "firmware.elf", f"firmware.{suffix}"], folder)
