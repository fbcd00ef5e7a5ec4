"""From a model folder to firmware."""

import math
from pathlib import Path

from hopfkit.core.build import BuildRecord
from hopfkit.core.errors import InputError
from hopfkit.core.model import load_model
from hopfkit.core.outputs import PathLike, output_folder
from hopfkit.costs import against_budgets, measure
from hopfkit.device.board import DEFAULT_BOARD, Board, load_board
from hopfkit.device.inputs import choose_input
from hopfkit.export.emitter import write_project_files
from hopfkit.export.firmware import build_firmware
from hopfkit.export.learning import learning_shape
from hopfkit.export.library import write_model_library
from hopfkit.export.tflm import write_tflm_library
from hopfkit.export.toolchain import find_tool
from hopfkit.renode.image import load_image
from hopfkit.results import Firmware, TflmLibrary


def export_firmware(
    model: PathLike,
    output: PathLike,
    *,
    board: str | Board = DEFAULT_BOARD,
    input: str | None = None,
    name: str = "net",
    budget_ms: float | None = None,
    learn: bool = False,
) -> Firmware:
    """Build a model's C library and firmware. A build over its budgets is written too, with `failures`."""
    loaded, target, output = (
        load_model(Path(model)),
        load_board(board) if isinstance(board, str) else board,
        Path(output),
    )
    if budget_ms is not None and not 0 < budget_ms < math.inf:
        raise InputError(f"A budget of {budget_ms} ms is impossible. Give a number above 0.")
    source = choose_input(input, loaded.spec.reservoir.kind, target)
    if learn:
        learning_shape(loaded)
    find_tool("gcc")
    with output_folder(output, "build") as folder:
        write_model_library(loaded, name, folder / "lib", learn)
        write_project_files(name, folder / "lib")
        build_firmware(loaded, name, target, source, learn, folder)
        image = load_image(folder / "firmware.elf")
        record = BuildRecord(
            name=name,
            board=target.model_dump(mode="json"),
            input=source.name.lower(),
            learn=learn,
            budget_ms=budget_ms or target.budget_ms,
            costs=measure(image, name, loaded, target),
        )
        (folder / "build.json").write_text(record.model_dump_json(indent=1))
        loaded.write(folder / "model")
    return against_budgets(output, record, image)


def export_tflm(model: PathLike, output: PathLike, *, name: str = "net") -> TflmLibrary:
    """Write `output`/lib for a project that runs the readout in TFLite Micro. No firmware is built."""
    loaded = load_model(Path(model))
    with output_folder(Path(output), "library") as folder:
        operators, arena_bytes, margin_bytes = write_tflm_library(loaded, name, folder / "lib")
        write_project_files(name, folder / "lib")
    return TflmLibrary(str(output), operators, len(loaded.network), arena_bytes, margin_bytes)
