"""Looking for a reference sound in a recording."""

from pathlib import Path

import numpy as np

from hopfkit.core.body import Body, has_mlp
from hopfkit.core.errors import InputError
from hopfkit.core.model import load_model
from hopfkit.core.outputs import PathLike
from hopfkit.report.figures import check_plot_path, save_plot
from hopfkit.report.plots import distance_plot
from hopfkit.results import Match
from hopfkit.sources import read_files
from hopfkit.train.distance import distances, windows
from hopfkit.train.scoring import Scorer

STEP_S = 0.04
MAX_REFERENCE_S = 60


def match(
    model: PathLike, reference: PathLike, recording: PathLike, *, output: PathLike | None = None, on: str | None = None
) -> Match:
    """Distances `on` "features" or on the readout's "embedding", which is the default where there is one."""
    loaded = load_model(Path(model))
    on = on or ("embedding" if has_mlp(loaded.network) else "features")
    if on not in ("features", "embedding"):
        raise InputError(f"`{on}` cannot be compared. Use features or embedding.")
    if output:
        check_plot_path(Path(output))
    scorer, windowing = Scorer(loaded), loaded.spec.windowing
    reservoir = scorer.reservoir
    sounds = read_files(scorer, [Path(reference), Path(recording)])
    if len(sounds[0]) > MAX_REFERENCE_S * reservoir.audio_rate_hz:
        raise InputError(f"{reference} is over {MAX_REFERENCE_S} s long. Give the short reference first.")
    wanted, heard = (scorer.features([samples])[0] for sound in sounds for samples in scorer.sense([sound]))
    references = windows(wanted, windowing, windowing.decision_frames)
    if windowing.pooling == "loudest":
        references = references[[scorer.loudness(wanted).argmax()]]
    step = round(STEP_S * reservoir.frame_rate_hz)
    body = Body.of(loaded.network) if on == "embedding" else None
    found = distances(references, windows(heard, windowing, step), windowing, body)
    times_s = (np.arange(len(found)) * step + windowing.window_frames / 2) / reservoir.frame_rate_hz
    if output:
        title = f"{Path(recording).name} against {Path(reference).name}"
        save_plot(distance_plot(heard, len(heard) / reservoir.frame_rate_hz, times_s, found, title, on), Path(output))
    plot = str(output) if output else None
    return Match(plot, on, times_s.tolist(), found.round(4).tolist(), float(times_s[found.argmin()]))
