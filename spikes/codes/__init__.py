"""Every code, by name."""

from typing import Any

from numpy.typing import ArrayLike

from hopfkit.core.errors import InputError
from hopfkit.spikes.codes import contrast, filters, gamma, patterns, population, rate
from hopfkit.spikes.codes.base import Code

CODES: dict[str, type[Code]] = {
    "poisson": rate.Poisson,
    "rate": rate.Regular,
    "ttfs": patterns.FirstSpike,
    "ttfs-inverse": patterns.InverseFirstSpike,
    "ttfs-reversed": patterns.ReversedFirstSpike,
    "phase": patterns.Phase,
    "binary": patterns.BinaryPresence,
    "binary-timing": patterns.BinaryTiming,
    "isi": patterns.Interval,
    "burst": patterns.Burst,
    "rank": population.RankOrder,
    "synchrony": population.Synchrony,
    "sdr": population.SparseDistributed,
    "amplitude": population.Amplitude,
    "grf": population.ReceptiveFields,
    "hsa": filters.Hough,
    "mhsa": filters.ModifiedHough,
    "bsa": filters.Bens,
    "gagamma": gamma.GaGamma,
    "tbr": contrast.ThresholdBased,
    "sf": contrast.StepForward,
    "mw": contrast.MovingWindow,
}


def code_named(name: str) -> type[Code]:
    """In any letter case."""
    if not (kind := CODES.get(name.lower().replace("_", "-"))):
        raise InputError(f"`{name}` is not a spike code. Use one of {', '.join(CODES)}.")
    return kind


def make(name: str, /, **parameters: Any) -> Code:
    """A code with these parameters, and defaults for values from 0 to 1."""
    return code_named(name).checked(**parameters)


def fit(name: str, data: ArrayLike, /, **parameters: Any) -> Code:
    """A code that suits (time,) or (time, channels) data. Parameters that are given are kept."""
    return code_named(name).fit(data, **parameters)
