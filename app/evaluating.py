"""Running a model on the host."""

import os
from collections.abc import Iterable
from pathlib import Path

from hopfkit.core.errors import InputError
from hopfkit.core.model import load_model
from hopfkit.core.novelty import ONE
from hopfkit.core.outputs import PathLike
from hopfkit.results import Evaluation, Prediction, Predictions
from hopfkit.sources import read_data, read_files
from hopfkit.train.evaluation import mark
from hopfkit.train.scoring import Scorer

MAX_DECIBELS = 200


def evaluate(
    model: PathLike,
    data: PathLike,
    *,
    split: str | None = None,
    gain_db: float = 0,
    snr_db: float | None = None,
) -> Evaluation:
    """Score labelled clips with the device's integers, after any gain and added white noise."""
    if not all(abs(decibels) <= MAX_DECIBELS for decibels in (gain_db, snr_db or 0)):
        raise InputError(f"Give a gain and a signal-to-noise ratio within ±{MAX_DECIBELS} dB.")
    scorer = Scorer(load_model(Path(model)))
    corpus = read_data(scorer, Path(data), split)
    marks = mark(scorer, corpus, gain_db, snr_db)
    return Evaluation(marks.accuracy, marks.interval, len(corpus), scorer.labels, marks.confusion.tolist())


def predict(model: PathLike, clips: PathLike | Iterable[PathLike]) -> Predictions:
    """Label one sound file, or several."""
    paths = [Path(clips)] if isinstance(clips, str | os.PathLike) else list(map(Path, clips))
    scorer = Scorer(load_model(Path(model)))
    answers = []
    for path, scored in zip(paths, scorer.score(read_files(scorer, paths)), strict=True):
        novelty = scorer.novelty(scored)
        answers.append(
            Prediction(str(path), scorer.labels[scored.winner], scored.scores.tolist(), novelty and novelty / ONE)
        )
    return Predictions(scorer.labels, answers)
