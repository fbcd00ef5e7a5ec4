"""Proving a build in Renode against the host."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hopfkit.core.build import BuildRecord, load_build
from hopfkit.core.errors import CheckError
from hopfkit.core.model import Model, load_model
from hopfkit.core.outputs import PathLike
from hopfkit.core.progress import note
from hopfkit.costs import against_budgets
from hopfkit.device.board import Board
from hopfkit.device.clips import Answer, Computed, score_clips
from hopfkit.device.protocol import Target
from hopfkit.renode.runner import Emulator
from hopfkit.renode.timing import CALL, Count, Listing
from hopfkit.results import Emulation
from hopfkit.sources import read_data
from hopfkit.train.evaluation import class_numbers
from hopfkit.train.scoring import Scored, Scorer

PROFILED_CLIPS = 8


@dataclass(frozen=True)
class Comparison:
    """Firmware's answers to labelled clips, beside the host's."""

    answers: list[Answer]
    accuracy: float
    mismatches: list[str]

    @property
    def failures(self) -> list[str]:
        count = len(self.mismatches)
        return [f"{count} clips differ from the host, first {first}. Export again." for first in self.mismatches[:1]]


def _expected(scorer: Scorer, scored: Scored) -> Computed:
    window = scorer.first_window(scored.samples)
    parts = (scored.features, scored.decisions, scored.scores, window, scorer.network(window))
    return Computed(*(part.tobytes() for part in parts))


def compare_with_host(target: Target, model: Model, data: Path, split: str | None) -> Comparison:
    """Have the target score clips, and check its every feature and score."""
    scorer = Scorer(model)
    corpus = read_data(scorer, data, split)
    truth, on_host = class_numbers(corpus, scorer.labels), list(scorer.score(corpus.sounds))
    note(f"Running {len(corpus)} clips...")
    answers = list(score_clips(target, (scored.samples for scored in on_host), scorer.reservoir.tables.get("baseline")))
    if len(answers) != len(corpus):
        raise CheckError(f"The firmware answered {len(answers)} of {len(corpus)} clips. Export it again.")
    mismatches = []
    for clip, scored, answer in zip(corpus.clips, on_host, answers, strict=True):
        wanted, got = asdict(_expected(scorer, scored)), asdict(answer.computed)
        if differing := [part.replace("_", " ") for part in wanted if wanted[part] != got[part]]:
            mismatches.append(f"{clip.path} in its {', '.join(differing)}")
    winners = [np.frombuffer(answer.computed.scores, np.int8).argmax() for answer in answers]
    return Comparison(answers, float(np.mean(truth == winners)), mismatches)


def open_build(folder: Path) -> tuple[BuildRecord, Model, Emulator]:
    """A build's record, its model, and its firmware ready to run."""
    record, model = load_build(folder), load_model(folder)
    return record, model, Emulator(folder / "firmware.elf", Board.model_validate(record.board))


def _costliest_call(emulator: Emulator, name: str) -> Count:
    listing, entry = Listing(emulator.image, lambda _: 1), emulator.image.symbols[f"{name}_classify"].address
    calls = np.split(emulator.blocks, np.flatnonzero(emulator.blocks[:, 0] == entry))[1:]
    counts = [listing.count([CALL, *map(tuple, call.tolist())], [f"{name}_readout"]) for call in calls]
    return max(counts, key=lambda count: count.cycles)


def emulate(build: PathLike, data: PathLike, *, split: str | None = None) -> Emulation:
    """Run a build's firmware on labelled clips in Renode. Raises CheckError if it faults or hangs."""
    record, model, emulator = open_build(Path(build))
    emulator.profile(f"{record.name}_classify", "fw_time_decision", PROFILED_CLIPS)
    comparison = compare_with_host(emulator, model, Path(data), split)
    count = _costliest_call(emulator, record.name)
    seen = {
        "window_cycles": count.cycles,
        "feature_cycles": count.by_function[""],
        "stack_bytes": max(answer.stack_bytes for answer in comparison.answers),
    }
    record = record.model_copy(update={"costs": record.costs.model_copy(update=seen)})
    firmware = against_budgets(Path(build), record, emulator.image)
    return Emulation(
        **vars(firmware) | {"failures": firmware.failures + comparison.failures},
        accuracy=comparison.accuracy,
        clips=len(comparison.answers),
        mismatches=len(comparison.mismatches),
        instructions=count.instructions,
    )
