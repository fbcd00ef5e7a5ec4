"""Proving a build in Renode against the host."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from hopfkit.core.arrays import Int8
from hopfkit.core.build import BuildRecord, load_build
from hopfkit.core.errors import CheckError
from hopfkit.core.model import Model, load_model
from hopfkit.core.outputs import PathLike
from hopfkit.core.progress import note
from hopfkit.costs import against_budgets
from hopfkit.device.board import Board
from hopfkit.device.clips import Answer, Computed, clip_requests, collect_answers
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


def _in_slots(scores: Int8, slots: Sequence[int], width: int) -> Int8:
    spread = np.full((*scores.shape[:-1], max(width, max(slots) + 1)), -128, np.int8)
    spread[..., slots] = scores
    return spread


def mismatches_of(
    scorer: Scorer, on_host: list[Scored], answers: list[Answer], names: Sequence[object], slots: Sequence[int]
) -> list[str]:
    """A line for each clip with any byte that differs. `slots` are the places of the model's classes on the device."""
    if len(answers) != len(on_host):
        raise CheckError(f"The firmware answered {len(answers)} of {len(on_host)} clips. Export it again.")
    mismatches = []
    for name, scored, answer in zip(names, on_host, answers, strict=True):
        window, width = scorer.first_window(scored.samples), len(answer.computed.scores)
        decisions, scores, cold = (
            _in_slots(s, slots, width) for s in (scored.decisions, scored.scores, scorer.network(window))
        )
        expected = Computed(*(part.tobytes() for part in (scored.features, decisions, scores, window, cold)))
        wanted, got = asdict(expected), asdict(answer.computed)
        if answer.novelty is not None:
            wanted["novelty"], got["novelty"] = scorer.novelty(scored), answer.novelty
        if differing := [part.replace("_", " ") for part in wanted if wanted[part] != got[part]]:
            mismatches.append(f"{name} in its {', '.join(differing)}")
    return mismatches


def compare_with_host(
    target: Target, model: Model, data: Path, split: str | None, slots: Sequence[int] = ()
) -> Comparison:
    """Have the target score clips, and check its every feature and score."""
    scorer, slots = Scorer(model), slots or range(len(model.spec.labels))
    corpus = read_data(scorer, data, split)
    truth, on_host = class_numbers(corpus, scorer.labels), list(scorer.score(corpus.sounds))
    note(f"Running {len(corpus)} clips...")
    requests = clip_requests((scored.samples for scored in on_host), scorer.reservoir.tables.get("baseline"))
    answers = list(collect_answers(target.exchange(requests)))
    mismatches = mismatches_of(scorer, on_host, answers, [clip.path for clip in corpus.clips], slots)
    winners = [np.frombuffer(answer.computed.scores, np.int8)[list(slots)].argmax() for answer in answers]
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
        **vars(replace(firmware, failures=firmware.failures + comparison.failures)),
        accuracy=comparison.accuracy,
        clips=len(comparison.answers),
        mismatches=len(comparison.mismatches),
        instructions=count.instructions,
    )
