"""Measuring a model's compiled library, and holding the result against the budgets."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from hopfkit.core.build import BuildRecord, Costs
from hopfkit.core.model import Model
from hopfkit.device.board import Board
from hopfkit.device.inputs import BLOCK_HZ
from hopfkit.device.power import power_mw
from hopfkit.export.library import write_model_library
from hopfkit.export.toolchain import link_library
from hopfkit.renode.bench import IDLE_FUNCTION, Bench
from hopfkit.renode.image import Image, load_image
from hopfkit.reservoir.kinds import make_reservoir
from hopfkit.results import Firmware

FLASH_BUDGET_BYTES = 1_000_000
STATE_BYTES = 1 << 24  # More than any model's state.
LOOP_CYCLES = 130_000  # Estimated, for a second: interrupts, level metering and the main loop.
CHAIN_BYTES = 1 << 12  # More than any block of input.
FIRMWARE_STACK_BYTES = 768  # The main loop, clip padding and an interrupt, above the library's deepest call.


def measure(image: Image, name: str, model: Model, board: Board) -> Costs:
    """Run the library in `image` on swelling noise. Its cost barely depends on the sound."""
    reservoir, windowing = make_reservoir(model.spec.reservoir, model.spec.tables), model.spec.windowing
    frames = windowing.window_frames + windowing.decision_frames
    count = frames * reservoir.audio_rate_hz // reservoir.frame_rate_hz
    audio = np.random.default_rng(0).standard_normal((1, count)) * np.geomspace(0.003, 0.3, count)
    bench, hop = Bench(image, board.flash), reservoir.hop_samples
    samples = bench.put(reservoir.sense(audio.astype(np.float32)).tobytes())
    scores, state = bench.put(bytes(len(model.spec.labels))), bench.put(bytes(STATE_BYTES))

    def push(first: int, last: int) -> None:
        for frame in range(first, last):
            bench.call(f"{name}_push", state, samples + 2 * hop * frame, hop, 0)

    def listen(first: int, last: int) -> None:
        for frame in range(first, last):
            bench.call(f"{name}_listen", state, samples + 2 * hop * frame, hop, IDLE_FUNCTION)

    bench.call(f"{name}_init", state)
    push(0, windowing.window_frames)
    bench.trace.clear()
    bench.call(f"{name}_classify", state, samples, scores)
    window = bench.count([f"{name}_readout"])
    push(windowing.window_frames, frames - 1)
    early = bench.count()
    push(frames - 1, frames)
    last = bench.count()
    bench.call(f"{name}_restart", state)
    listen(0, windowing.window_frames)
    bench.trace.clear()
    listen(windowing.window_frames, frames)
    listening = bench.count()
    if "fw_chain_run" in image.symbols:
        bench.call("fw_chain_run", *(bench.put(bytes(CHAIN_BYTES)) for _ in range(3)))
    decisions_hz = reservoir.frame_rate_hz / windowing.decision_frames
    return Costs(
        window_s=windowing.window_frames / reservoir.frame_rate_hz,
        window_cycles=window.cycles,
        window_stalls=window.stalls,
        feature_cycles=window.by_function[""],
        stream_cycles=round((early.cycles + last.cycles) * decisions_hz),
        stream_stalls=round((early.stalls + last.stalls) * decisions_hz),
        delay_cycles=last.cycles,
        delay_stalls=last.stalls,
        detection_cycles=max(0, round((listening.cycles - early.cycles - last.cycles) * decisions_hz)),
        input_cycles=bench.count().cycles * BLOCK_HZ,
        stack_bytes=last.stack_bytes + FIRMWARE_STACK_BYTES,
    )


def measure_model(model: Model, board: Board) -> tuple[Costs, int]:
    """The costs and the flash bytes of a model's library alone."""
    with tempfile.TemporaryDirectory() as scratch:
        write_model_library(model, "net", Path(scratch))
        link_library(Path(scratch), "net_init", Path(scratch, "library.elf"))
        image = load_image(Path(scratch, "library.elf"))
    return measure(image, "net", model, board), len(image.flash)


def _failures(firmware: Firmware) -> list[str]:
    smaller, slower = (
        "Train a smaller model, or choose a larger --board",
        "Train a smaller model, or raise --budget-ms",
    )
    limits = (
        ("Flash", firmware.flash_bytes, firmware.flash_budget_bytes, "bytes", smaller),
        ("RAM", firmware.ram_bytes, firmware.ram_budget_bytes, "bytes", smaller),
        ("The stack", firmware.stack_bytes, firmware.stack_budget_bytes, "bytes", smaller),
        ("Latency", firmware.latency_ms, firmware.budget_ms, "ms", slower),
        ("The delay to the scores", firmware.delay_ms, firmware.budget_ms, "ms", slower),
        (
            "The processor's load",
            round(100 * firmware.load),
            100,
            "%",
            "Train a smaller model, or choose a faster --board",
        ),
    )
    return [
        f"{what} is {used:,} {unit}, over its budget of {most:,}. {fix}."
        for what, used, most, unit, fix in limits
        if used > most
    ]


def against_budgets(folder: Path, record: BuildRecord, image: Image) -> Firmware:
    """A build's figures, with the budgets that they break."""
    board, costs = Board.model_validate(record.board), record.costs
    busy = costs.stream_cycles + costs.stream_stalls + costs.detection_cycles + costs.input_cycles + LOOP_CYCLES
    load = round(busy / board.clock_hz, 4)
    firmware = Firmware(
        input=record.input,
        input_cycles=costs.input_cycles,
        detection_cycles=costs.detection_cycles,
        load=load,
        power_mw=power_mw(board, record.input, load),
        output=str(folder),
        board=board.name,
        flash_bytes=len(image.flash),
        flash_budget_bytes=min(FLASH_BUDGET_BYTES, board.flash_kb * 1024),
        ram_bytes=image.ram_bytes,
        ram_budget_bytes=board.ram_kb * 1024,
        stack_bytes=costs.stack_bytes,
        stack_budget_bytes=image.symbols["fw_stack_top"].address - image.symbols["fw_stack_bottom"].address,
        latency_ms=board.milliseconds(costs.cycles_a_second(stalls=True)),
        delay_ms=board.milliseconds(costs.delay_cycles + costs.delay_stalls),
        budget_ms=record.budget_ms,
        window_s=costs.window_s,
        cycles=costs.window_cycles,
        stage_cycles={
            "features": costs.feature_cycles,
            "readout": costs.window_cycles - costs.feature_cycles,
        },
        stream_cycles=costs.stream_cycles,
        delay_cycles=costs.delay_cycles,
        failures=[],
    )
    return replace(firmware, failures=_failures(firmware))
