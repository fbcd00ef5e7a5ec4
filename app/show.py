"""Results as text for people."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from hopfkit import results

NOT_ON_SILICON = "Cycles and times are modelled. Nothing here was measured on a board."


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column is text and whose others are figures."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [
        Column(name, justify="right" if index else "left", overflow="fold")
        for index, name in enumerate(header)
    ]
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
        (label, sum(row), row[n])
        for n, (label, row) in enumerate(zip(result.labels, result.confusion, strict=True))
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
    ]
    table((f"{result.output} on {result.board}", "Used", "Budget"), rows)
    print(NOT_ON_SILICON)


def emulation(result: results.Emulation) -> None:
    firmware(result)
    print(f"Renode counted {result.instructions:,} instructions for that window.")
    print(
        f"{result.clips} clips: accuracy {result.accuracy:.1%}, {result.mismatches} mismatches with the host."
    )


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
    print(
        f"Wrote {result.output}. RAM is {result.arena_bytes:,} bytes of arena and {result.stack_bytes} of stack."
    )
    print("Cycles are modelled, at zero wait states.")
