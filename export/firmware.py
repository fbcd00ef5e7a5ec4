"""The firmware around a model's library: its sources, its configuration and its images."""

from importlib import resources
from pathlib import Path

from hopfkit.core.model import Model
from hopfkit.device import protocol
from hopfkit.device.board import Board, pin_number
from hopfkit.export.toolchain import FLAGS, library_sources, run_tool
from hopfkit.export.unit import render
from hopfkit.reservoir.nodes import ADC_MAX


def _constants(model: Model, board: Board) -> dict[str, int]:
    numbered = (protocol.Request, protocol.Reply, protocol.Status, protocol.Start)
    return {
        "CLOCK_HZ": board.clock_hz,
        "TIMER_HZ": board.timer_hz,
        "APB1_DIVIDER": board.apb1_divider,
        "VOLTAGE_SCALE": board.voltage_scale,
        "WAIT_STATES": board.flash.wait_states,
        "HSE_MHZ": board.hse_mhz,
        "HSE_BYPASS": int(board.hse_bypass),
        "LED_PIN": pin_number(board.led),
        "BUTTON_PIN": pin_number(board.button),
        "BUTTON_PRESSED": board.button_pressed,
        "SAMPLE_MASK": ADC_MAX if model.spec.reservoir.kind == "oscillator" else -1,
        "BAUD": protocol.BAUD,
        **{f"{kind.__name__.upper()}_{member.name}": member.value for kind in numbered for member in kind},
    }


def _copy_sources(family: str, target: Path) -> list[str]:
    root = Path(str(resources.files("hopfkit.firmware")))
    paths = [*root.glob("*.[ch]"), *root.glob("*.ld"), *root.glob(f"{family}/*.[ch]")]
    (target / family).mkdir(parents=True)
    for path in paths:
        (target / path.relative_to(root)).write_bytes(path.read_bytes())
    return sorted(f"src/{path.relative_to(root)}" for path in paths if path.suffix == ".c")


def build_firmware(model: Model, name: str, board: Board, folder: Path) -> None:
    """Write src/ beside the lib/ that is already in `folder`, and build firmware.elf, .bin and .hex."""
    sources = _copy_sources(board.family, folder / "src") + [
        f"lib/{f}" for f in library_sources(folder / "lib")
    ]
    identity = f"{protocol.VERSION} {model.digest[:16]} {board.name}"
    config = render(
        "config.h.j2", name=name, board=board, identity=identity, constants=_constants(model, board)
    )
    (folder / "src/config.h").write_text(config)
    linking = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-Tsrc/firmware.ld"]
    kept = f"-Wl,-u,{name}_init,-u,{name}_push"  # They are measured by name.
    run_tool("gcc", [*FLAGS, *linking, kept, *sources, "-lc", "-lgcc", "-o", "firmware.elf"], folder)
    for suffix, layout in (("bin", "binary"), ("hex", "ihex")):
        run_tool("objcopy", ["-O", layout, "firmware.elf", f"firmware.{suffix}"], folder)
