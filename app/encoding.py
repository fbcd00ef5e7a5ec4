"""`hopfkit spikes encode`: a recording as event files and a raster."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from hopfkit.core.arrays import Array
from hopfkit.core.errors import InputError
from hopfkit.core.outputs import PathLike, output_folder
from hopfkit.core.settings import BankSettings
from hopfkit.data.audio import read_clips
from hopfkit.report.figures import png
from hopfkit.report.spike_plots import raster_plot
from hopfkit.reservoir.bank import Bank
from hopfkit.results import Encoded
from hopfkit.spikes.codes import code_named
from hopfkit.spikes.codes.population import RankOrder
from hopfkit.spikes.events import SUFFIXES, Events

MAX_CELLS = 2_000_000_000  # Steps times neurons, at a byte each.


def relative_error(rebuilt: Array, signal: Array) -> float:
    """RMS, over the signal's deviation."""
    return round(float(np.sqrt(np.mean(np.square(rebuilt - signal))) / signal.std()), 4)


def encode_spikes(
    recording: PathLike,
    output: PathLike,
    *,
    code: str = "sf",
    parameters: dict[str, Any] | None = None,
    raw: bool = False,
) -> Encoded:
    """Fit a code to a sound's bank features, or with `raw` to its 8 kHz samples, and write its spikes."""
    kind, bank = code_named(code), Bank(BankSettings())
    (sound,) = read_clips([Path(recording)], bank.rate_hz)
    signal, rate_hz = (sound[:, None], bank.rate_hz) if raw else (bank.features(sound[None])[0], bank.frame_rate_hz)
    try:
        fitted = kind.fit(signal, **(parameters or {}))
    except InputError as error:
        raise InputError(f"{recording}: {error}") from None
    if signal.size * np.prod(fitted.shape) > MAX_CELLS:
        raise InputError(f"{recording} would take over {MAX_CELLS:,} steps times neurons. Split it, or use fewer.")
    spikes = fitted.encode(signal)
    events = Events.of(spikes, 1 / (rate_hz * fitted.shape[0]))
    rebuilt = None if isinstance(fitted, RankOrder) else fitted.decode(spikes, signal[0])
    described = {"code": code.lower(), "parameters": fitted.model_dump(mode="json"), "step_s": events.step_s}
    with output_folder(Path(output), "spike train") as folder:
        for suffix in SUFFIXES:
            events.save(folder / f"spikes{suffix}")
        (folder / "code.json").write_text(json.dumps(described | {"first": signal[0].tolist()}, indent=1))
        (folder / "raster.png").write_bytes(png(raster_plot(signal, events, rebuilt, code.lower())))
    rate, error_size = len(events) * rate_hz / len(signal), None if rebuilt is None else relative_error(rebuilt, signal)
    return Encoded(
        str(output), code.lower(), fitted.model_dump(), events.neurons, len(events), round(rate, 1), error_size
    )
