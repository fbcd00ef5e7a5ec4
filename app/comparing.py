"""`hopfkit spikes compare`: which code suits a data set."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from hopfkit.cochlea import encoder_cycles
from hopfkit.core.arrays import Array, Int8
from hopfkit.core.errors import InputError
from hopfkit.core.outputs import PathLike, check_output, output_folder
from hopfkit.core.progress import progress
from hopfkit.core.settings import BankSettings, Windowing
from hopfkit.data.clip import split_name
from hopfkit.data.corpus import Corpus
from hopfkit.encoding import relative_error
from hopfkit.report.figures import png
from hopfkit.report.spike_plots import comparison_plot
from hopfkit.reservoir.base import Reservoir
from hopfkit.results import CodeComparison, CodeMarks
from hopfkit.spikes.codes import CODES, code_named
from hopfkit.spikes.codes.gamma import GaGamma
from hopfkit.spikes.codes.population import RankOrder
from hopfkit.train.evaluation import class_numbers
from hopfkit.train.windows import ANCHORS, anchors, choose_windowing
from hopfkit.training import load_training_data

MAX_CLIPS, TIME_PARTS, RIDGE, JITTER_S = 1000, 10, 0.02, 0.002


def _maps(corpus: Corpus, bank: Reservoir, windowing: Windowing) -> Int8:
    size = windowing.window_frames * bank.hop_samples
    middles = [int(anchors(sound, bank, windowing)[ANCHORS // 2]) for sound in corpus.sounds]
    padded = (np.pad(sound, size // 2 + 1) for sound in corpus.sounds)
    return bank.features(np.array([sound[middle:][:size] for sound, middle in zip(padded, middles, strict=True)]))


def _summaries(maps: Array, windowing: Windowing) -> Array:
    """A word by its course, and a lasting sound by its statistics."""
    maps = maps.astype(np.float32)
    if windowing.pooling == "loudest":
        return np.hstack([part.mean(axis=1) for part in np.array_split(maps, TIME_PARTS, axis=1)])
    return np.hstack([maps.mean(axis=1), 2 * maps.std(axis=1), 4 * np.abs(np.diff(maps, axis=1)).mean(axis=1)])


def _classifier(known: Array, classes: Array) -> Callable[[Array], Array]:
    """Kernel ridge regression: the same for every code, and with nothing to tune."""
    from scipy.spatial.distance import cdist

    distances = cdist(known, known, "sqeuclidean")
    width = distances.mean() or 1
    targets = np.eye(classes.max() + 1)[classes]
    weights = np.linalg.solve(np.exp(-distances / width) + RIDGE * np.eye(len(known)), targets)
    return lambda rows: np.asarray((np.exp(-cdist(rows, known, "sqeuclidean") / width) @ weights).argmax(axis=1))


def jittered(spikes: Int8, deviation: float, rng: np.random.Generator) -> Int8:
    """Each spike moved by a Gaussian number of steps. Those that meet merge."""
    steps, neurons = np.nonzero(spikes)
    moved = np.zeros_like(spikes)
    moved[np.rint(rng.normal(steps, deviation)).astype(int).clip(0, len(spikes) - 1), neurons] = spikes[steps, neurons]
    return moved


def _some(corpus: Corpus) -> Corpus:
    chosen = {corpus.clips[n] for n in np.random.default_rng(0).permutation(len(corpus))[:MAX_CLIPS]}
    return corpus.where(lambda clip: clip in chosen)


def compare_spikes(
    data: PathLike, output: PathLike, *, codes: Sequence[str] | None = None, split: str = "validation"
) -> CodeComparison:
    """Code the bank's features each way, decode them, and classify the result. Writes a table and a plot."""
    kinds, split = {name.lower(): code_named(name) for name in codes or CODES}, split_name(split)
    check_output(Path(output), "comparison", ("codes.csv", "codes.png"))
    bank, corpus = load_training_data(Path(data), BankSettings())
    train, held = _some(corpus.split("train")), _some(corpus.split(split))
    if not held:
        raise InputError(f"{data} has no clips in its {split} split. Name another with --split.")
    windowing, rate_hz, rng = choose_windowing(train.sounds, bank, None), bank.frame_rate_hz, np.random.default_rng(0)
    known, unknown = (_maps(part, bank, windowing) for part in (train, held))
    sample = np.concatenate(known[:: len(known) // 60 + 1])

    def accuracies(taught: Array, *tried: Array) -> list[float]:
        classify = _classifier(_summaries(taught, windowing), class_numbers(train, corpus.labels))
        truth = class_numbers(held, corpus.labels)
        return [round(float(np.mean(classify(_summaries(each, windowing)) == truth)), 4) for each in tried]

    rows = [CodeMarks("features", accuracies(known, unknown)[0], None, None, None, None)]
    for name, kind in progress(kinds.items(), "Comparing codes", len(kinds)):
        code, count, clean, shaken = kind.fit(sample), 0, [], []
        for features in unknown:
            spikes = code.encode(features)
            count += int(np.count_nonzero(spikes))
            clean.append(code.decode(spikes, features[0]))
            shaken.append(code.decode(jittered(spikes, JITTER_S * rate_hz * code.shape[0], rng), features[0]))
        taught = np.array([code.decode(code.encode(features), features[0]) for features in known])
        accuracy, with_jitter = accuracies(taught, np.array(clean), np.array(shaken))
        rate = round(count * rate_hz / (len(unknown) * windowing.window_frames), 1)
        error = None if isinstance(code, RankOrder) else relative_error(np.array(clean), unknown)
        cycles = None if isinstance(code, GaGamma) else round(encoder_cycles(code, sample) * rate_hz)
        rows.append(CodeMarks(name, accuracy, with_jitter, rate, error, cycles))
    with output_folder(Path(output), "comparison") as folder, (folder / "codes.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([[field.name for field in fields(CodeMarks)], *map(astuple, rows)])
        points = {row.code: (row.spikes_a_second or 1, row.accuracy, row.jittered_accuracy or 0) for row in rows[1:]}
        (folder / "codes.png").write_bytes(png(comparison_plot(points, rows[0].accuracy)))
    return CodeComparison(str(output), split, len(held), rows)
