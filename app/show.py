"""Results as text for people."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from hopfkit import results

MAX_PROBLEMS = 30
NOT_ON_SILICON = "Cycles and times are modelled. Nothing here was measured on a board."


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column is text and whose others are figures."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(name, justify="right" if index else "left", overflow="fold") for index, name in enumerate(header)]
    grid = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    Console(markup=False, highlight=False, emoji=False).print(grid)


def trained(result: results.Trained) -> None:
    print(f"Trained {result.output}: {len(result.labels)} labels, a window of {result.window_s:g} s.")
    for split, accuracy in (("validation", result.validation_accuracy), ("test", result.accuracy)):
        if accuracy is not None:
            print(f"int8 accuracy on {result.clips[split]} {split} clips: {accuracy:.1%}")
    for reservoir, accuracy in result.baselines.items():
        print(f"With --reservoir {reservoir}: {accuracy:.1%}")
    print(f"Report: {Path(result.output, 'report.html')}")
    print(f"Next: export-firmware {shlex.quote(result.output)} -o build")


def evaluation(result: results.Evaluation) -> None:
    counts = [
        (label, sum(row), row[n]) for n, (label, row) in enumerate(zip(result.labels, result.confusion, strict=True))
    ]
    table(("Label", "Clips", "Accuracy"), [(label, n, f"{right / n:.1%}") for label, n, right in counts if n])
    low, high = result.interval
    print(f"Accuracy on {result.clips} clips: {result.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})")


def predictions(result: results.Predictions) -> None:
    for clip in result.clips:
        print(f"{clip.path}\t{clip.label}\t{(max(clip.scores) + 128) / 256:.0%}")


def firmware(result: results.Firmware) -> None:
    rows = [
        ("Flash, bytes", result.flash_bytes, result.flash_budget_bytes),
        ("RAM, bytes", result.ram_bytes, result.ram_budget_bytes),
        ("Stack, bytes", result.stack_bytes, result.stack_budget_bytes),
        ("Latency for a second of input, ms", f"{result.latency_ms:.2f}", f"{result.budget_ms:.2f}"),
        ("Last sample to scores, ms", f"{result.delay_ms:.2f}", f"{result.budget_ms:.2f}"),
        (f"Cycles for a {result.window_s:g} s window from cold", result.cycles, ""),
        *((f"  {stage}", cycles, "") for stage, cycles in result.stage_cycles.items()),
        ("Cycles for a second of streaming", result.stream_cycles, ""),
        (f"Cycles for a second of {result.input} input", result.input_cycles, ""),
        ("Cycles for a second of detection", result.detection_cycles, ""),
        ("Processor load", f"{result.load:.1%}", "100%"),
        *([("Power of the chip, estimated, mW", f"{result.power_mw:.2f}", "")] if result.power_mw else []),
    ]
    table((f"{result.output} on {result.board}", "Used", "Budget"), rows)
    print(NOT_ON_SILICON)


def exported(result: results.Firmware | results.TflmLibrary) -> None:
    if isinstance(result, results.Firmware):
        firmware(result)
        return
    print(f"Wrote {Path(result.output, 'lib')} for TFLite Micro, with {', '.join(result.operators)}.")
    print(f"Model: {result.model_bytes:,} bytes. Arena: {result.arena_bytes:,}, {result.margin_bytes:,} of it margin.")


def emulation(result: results.Emulation) -> None:
    firmware(result)
    print(f"Renode counted {result.instructions:,} instructions for that window.")
    print(f"{result.clips} clips: accuracy {result.accuracy:.1%}, {result.mismatches} mismatches with the host.")


def demo(result: results.Emulation) -> None:
    emulation(result)
    print("\nThose sounds were synthetic. Put your own recordings in a folder for each label, and run:")
    print("  hopfkit train recordings -o model")
    print("  export-firmware model -o build")
    print("  hopfkit emulate build recordings --split test")


def compiled(result: results.Compiled) -> None:
    def row(name: str, macs: int, cycles: int, flash: int, ram: int) -> tuple[object, ...]:
        return name, macs or "", cycles, f"{cycles / macs:.2f}" if macs else "", flash, ram

    rows = [
        row(
            f"{each.operator} {'x'.join(map(str, each.output_shape))}",
            each.macs,
            each.cycles,
            each.flash_bytes,
            each.ram_bytes,
        )
        for each in result.layers
    ]
    total = row("Whole network", result.macs, result.cycles, result.flash_bytes, result.ram_bytes)
    table(("Layer", "MACs", "Cycles", "Per MAC", "Flash", "RAM"), [*rows, total])
    print(f"Wrote {result.output}. RAM is {result.arena_bytes:,} bytes of arena and {result.stack_bytes} of stack.")
    print("Cycles are modelled, at zero wait states.")


def match(result: results.Match) -> None:
    print(f"Nearest at {result.best_time_s:.2f} s, with distance {min(result.distances):.3g} (on {result.on}).")
    print(f"Plot: {result.output}")


def tuning(result: results.Tuning) -> None:
    print(f"{len(result.trials)} trials. Plot: {Path(result.output, 'trials.png')}")
    if best := result.best:
        print(f"Best within the budgets: {best.validation_accuracy:.1%} on validation, at {best.latency_ms:.2f} ms.")
        print(f"Next: hopfkit train DATA -o model --config {shlex.quote(str(Path(result.output, 'best.toml')))}")


def listening(result: results.Listening) -> None:
    for event in result.events:
        print(f"{event.time_s:.2f}\t{event.label}" + (f"\t{event.probability:.0%}" if event.probability else ""))
    print(f"{len(result.events)} events.", file=sys.stderr)


def flashed(result: results.Flashed) -> None:
    print(f"Flashed the {result.board} by {result.method}. Next: hopfkit monitor")


def monitoring(result: results.Monitoring) -> None:
    print(f"{len(result.events)} events, {len(result.restarts)} restarts, {result.lost_s:g} s of sound lost.")


def recorded(result: results.Recorded) -> None:
    print(*result.clips, sep="\n")


def verification(result: results.Verification) -> None:
    print(f"{result.clips} clips: accuracy {result.accuracy:.1%}, {result.mismatches} mismatches with the host.")
    print(f"The board counted {result.cycles:,} cycles for a window, against {result.modelled_cycles:,} modelled.")
    print(f"Latency for a second of input: {result.latency_ms:.2f} ms. Stack: {result.stack_bytes:,} bytes.")


def inspection(result: results.SignalFacts | results.DataFacts | results.ModelFacts) -> None:
    if isinstance(result, results.SignalFacts):
        print(
            f"{result.channels} channels of {result.samples:,} samples"
            + (f" at {result.rate_hz:,.10g} Hz." if result.rate_hz else ".")
        )
        rows = [
            (each.name, *(f"{x:.6g}" for x in (each.minimum, each.maximum, each.mean) if x is not None))
            for each in result.details
        ]
        table(("Channel", "Lowest", "Highest", "Mean"), rows)
    elif isinstance(result, results.DataFacts):
        print(f"{result.clips:,} clips, {result.duration_s / 60:.1f} minutes, at {', '.join(result.rates_hz)} Hz.")
        splits = sorted({split for counts in result.labels.values() for split in counts})
        table(
            ("Label", *splits),
            [(label, *(counts.get(s, 0) for s in splits)) for label, counts in result.labels.items()],
        )
    else:
        for name, value in {
            "kind": result.kind,
            "labels": result.labels,
            **result.facts,
            "operators": result.operators,
        }.items():
            print(f"{name}: {value}")
    shown = result.problems[:MAX_PROBLEMS]
    hidden = [f"And {len(result.problems) - len(shown)} more, which --json lists."] * (shown != result.problems)
    print(*(shown + hidden or ["Nothing seems wrong."]), sep="\n")


def simulated(result: results.Simulated | results.Sweep) -> None:
    if isinstance(result, results.Simulated):
        print(f"Wrote {result.captures} captures. Next: hopfkit train {shlex.quote(result.output)} --captures -o model")
        return
    rows = [
        (f"{p.rate_hz:g}", p.nodes, "cannot be followed" if p.accuracy is None else f"{p.accuracy:.1%}")
        for p in result.points
    ]
    table(("ADC rate, Hz", "Nodes", "Validation accuracy"), rows)
    print(f"Plot: {Path(result.output, 'sweep.png')}. These captures were simulated.")


def taught(result: results.Taught) -> None:
    print(f"Wrote {result.output}, which knows: {', '.join(result.labels)}.")
    print(f"Head: {result.method}, with {result.examples} taught examples. RAM: {result.ram_bytes:,} bytes.")
    if result.accuracy is not None:
        print(f"Accuracy on the data's test clips: {result.accuracy:.1%}")


def encoded(result: results.Encoded) -> None:
    print(f"{result.spikes:,} spikes on {result.neurons} neurons: {result.spikes_a_second:,.0f} a second.")
    if result.error is not None:
        print(f"Reconstruction error: {result.error:.1%} of the signal's deviation.")
    print(f"Wrote spikes.npy, spikes.aedat, spikes.nir, code.json and raster.png in {result.output}.")


def code_comparison(result: results.CodeComparison) -> None:
    def cell(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    forms = (".1%", ".1%", ",.0f", ".3f", ",")
    rows = [(row.code, *map(cell, list(vars(row).values())[1:], forms)) for row in result.codes]
    table(("Code", "Accuracy", "With jitter", "Spikes/s", "Error", "Cycles/s"), rows)
    print(f"On {result.clips} {result.split} clips. Cycles are modelled.\nThe table and plot are in {result.output}.")


def cochlea(result: results.Cochlea) -> None:
    print(f"{result.output}, for the {result.board}: {result.flash_bytes:,} B of flash, {result.ram_bytes:,} of RAM.")
    print(f"Each second: {result.spikes_a_second:,.0f} spikes, and {result.cycles:,} modelled cycles in the encoder.")
    if result.spikes is not None:
        print(f"In Renode: {result.spikes:,} spikes, {result.mismatches} mismatches with the host.")


def converted(result: results.Converted) -> None:
    rows = [
        ("Accuracy", f"{result.accuracy:.1%}", f"{result.source_accuracy:.1%}"),
        ("Operations", result.operations, result.source_operations),
        ("Readout cycles, modelled", result.cycles or "host only", result.source_cycles),
    ]
    table((result.output, result.code, "Source"), rows)
    if result.cycles:
        print(f"Next, with a larger budget: export-firmware {shlex.quote(result.output)} -o build --budget-ms 10")
