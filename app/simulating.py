"""Turning sound into simulated captures, and asking what ADC is enough."""

import itertools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile
from pydantic import ValidationError

from hopfkit.core.arrays import Array
from hopfkit.core.errors import InputError, first_fault
from hopfkit.core.outputs import PathLike, check_output, output_folder
from hopfkit.core.progress import note, progress
from hopfkit.core.settings import CircuitSettings, OscillatorSettings
from hopfkit.data.clip import Clip
from hopfkit.data.corpus import Corpus, Source, load_corpus
from hopfkit.data.manifest import write_manifest
from hopfkit.report.figures import accuracy_curves, new_figure, png
from hopfkit.reservoir.bench import SUPPLY_V, Bench, Faults
from hopfkit.reservoir.nodes import AUDIO_RATE_HZ
from hopfkit.results import Simulated, Sweep, SweepPoint
from hopfkit.train.evaluation import mark
from hopfkit.train.options import TrainOptions
from hopfkit.train.scoring import Scorer, as_audio
from hopfkit.training import load_training_data

FORMATS = ("csv", "wav", "npz")
QUIET_S = 0.5
SWEPT_RATES_HZ, SWEPT_NODES = (9000, 12_500, 25_000), (2, 3, 5)


def _bench(settings: Mapping[str, float] | None, faults: Mapping[str, float]) -> Bench:
    try:
        return Bench(OscillatorSettings.model_validate(settings or {}), Faults.model_validate(faults))
    except ValidationError as error:
        raise InputError(f"{first_fault(error)}. See docs/captures.md.") from None


def _save(path: Path, capture: Array, rate_hz: float) -> None:
    if path.suffix == ".csv":
        rows = "%.9g,%.5f,%.5f\n" * len(capture) % tuple(capture.ravel().tolist())
        path.write_text(f"Simulated by hopfkit\nTime (s),State,Activation\n{rows}")
    elif path.suffix == ".npz":
        np.savez(path, rate_hz=rate_hz, state=capture[:, 1].astype("f"), activation=capture[:, 2].astype("f"))
    else:
        soundfile.write(path, capture[:, 1] / SUPPLY_V * 2 - 1, round(rate_hz), "PCM_24")


def _write_captures(folder: Path, corpus: Corpus, bench: Bench, file_format: str) -> None:
    (folder / "captures").mkdir()
    _save(
        folder / f"quiet.{file_format}",
        bench.capture(np.zeros(int(QUIET_S * AUDIO_RATE_HZ), "f")),
        bench.faults.rate_hz,
    )
    names = [f"captures/{number:05}.{file_format}" for number in range(len(corpus))]
    for name, sound in progress(zip(names, corpus.sounds, strict=True), "Simulating", len(names)):
        _save(folder / name, bench.capture(as_audio(sound)), bench.faults.rate_hz)
    rows = (
        (name, clip.label, clip.group, clip.split, clip.fold) for name, clip in zip(names, corpus.clips, strict=True)
    )
    write_manifest(folder / "manifest.csv", rows)


def simulate(
    data: PathLike,
    output: PathLike,
    *,
    split: str | None = None,
    format: str = "csv",
    settings: Mapping[str, float] | None = None,
    **faults: float,
) -> Simulated:
    """Write a data set of captures, from a data set of sound or from one file.

    `faults` are rate_hz, tolerance, offset_v, noise_v, clip_v, drift_ppm, bits and seed.
    """
    data, bench = Path(data), _bench(settings, faults)
    if format not in FORMATS:
        raise InputError(f"`{format}` is not a format to simulate. Use one of {', '.join(FORMATS)}.")
    check_output(Path(output), "set of captures", ["manifest.csv"])
    source = Source(AUDIO_RATE_HZ)
    corpus = (
        Corpus(data, [Clip(data, data.stem)], source.read([data])[0], [""])
        if data.is_file()
        else load_corpus(data, source, split)
    )
    with output_folder(Path(output), "set of captures") as folder:
        _write_captures(folder, corpus, bench, format)
    return Simulated(str(output), len(corpus), bench.faults.rate_hz)


def _accuracy(captures: Path, nodes: int, steps: int) -> float | None:
    from hopfkit.train.trainer import train_model

    settings = CircuitSettings(nodes=nodes, volts=(0, SUPPLY_V))
    try:
        reservoir, corpus = load_training_data(captures, settings)
    except InputError as error:
        note(" ".join(str(error).splitlines()[:2]))
        return None
    model = train_model(corpus, reservoir, TrainOptions(reservoir=settings, steps=steps))
    return mark(Scorer(model), corpus.split("validation")).accuracy


def sweep_adc(
    data: PathLike,
    output: PathLike,
    *,
    rates_hz: Sequence[float] | None = None,
    nodes: Sequence[int] | None = None,
    steps: int = 2000,
    settings: Mapping[str, float] | None = None,
    **faults: float,
) -> Sweep:
    """Train at each ADC rate and number of virtual nodes, and plot the accuracy on validation clips."""
    rates_hz, nodes = rates_hz or SWEPT_RATES_HZ, nodes or SWEPT_NODES
    benches = [_bench(settings, {**faults, "rate_hz": rate_hz}) for rate_hz in rates_hz]
    if steps < 1 or not all(2 <= count <= 10 for count in nodes):
        raise InputError("Sweep 2 to 10 nodes, with at least one step.")
    check_output(Path(output), "sweep", ["sweep.png"])
    corpus = load_training_data(Path(data), OscillatorSettings())[1].where(lambda clip: clip.split != "test")
    if not corpus.split("validation"):
        raise InputError(f"{data} has no validation clips to compare on. Add some.")
    points = []
    for bench in benches:
        with tempfile.TemporaryDirectory() as scratch:
            _write_captures(Path(scratch), corpus, bench, "npz")
            points += [
                SweepPoint(bench.faults.rate_hz, count, _accuracy(Path(scratch), count, steps)) for count in nodes
            ]

    figure, (by_rate, by_nodes) = new_figure(1, 2, (10, 3.5), sharey=True)
    known = {(point.rate_hz, point.nodes): point.accuracy for point in points if point.accuracy is not None}
    pairs = [pair for pair in itertools.product(sorted(rates_hz), sorted(nodes)) if pair in known]
    accuracy_curves(
        by_rate, {f"{n} nodes": {r / 1000: known[r, m] for r, m in pairs if m == n} for n in nodes}, "ADC rate, kHz"
    )
    accuracy_curves(
        by_nodes, {f"{r / 1000:g} kHz": {n: known[q, n] for q, n in pairs if q == r} for r in rates_hz}, "Virtual nodes"
    )
    with output_folder(Path(output), "sweep") as folder:
        (folder / "sweep.png").write_bytes(png(figure))
    return Sweep(str(output), points)
