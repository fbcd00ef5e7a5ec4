"""A real circuit, known only through its captures."""

from collections.abc import Mapping, Sequence

import numpy as np

from hopfkit.core.arrays import Floats, Int16, Int64, rounded
from hopfkit.core.settings import CircuitSettings
from hopfkit.reservoir.base import Tables
from hopfkit.reservoir.nodes import ADC_MAX, ADC_MIDDLE, NodeReservoir

SPAN_QUANTILE = 0.95  # Of the most sensitive node's swings. Larger ones saturate the features.
SENSITIVITY_ONE = 1 << 15
SURVEYED_CLIPS = 500


class Circuit(NodeReservoir):
    """Its "audio" is each node's distance from its baseline, in codes, with the nodes interleaved."""

    def __init__(self, settings: CircuitSettings, stored: Mapping[str, Sequence[int]] | None = None) -> None:
        self.baseline, self.span_codes = np.full(settings.nodes, ADC_MIDDLE), 1.0
        self.sensitivity = np.ones(settings.nodes, np.float32)
        super().__init__(settings.nodes, stored)
        self.audio_rate_hz, self.planes = self.rate_hz, settings.nodes
        self.sensitivity = (self.tables["sensitivity"] / SENSITIVITY_ONE).astype(np.float32)

    def calibrate(self) -> tuple[Int64, float]:
        return self.baseline, self.span_codes

    def design(self) -> Tables:
        return super().design() | {"sensitivity": np.rint(self.sensitivity * SENSITIVITY_ONE).astype(np.int64)}

    def fit(self, swings: Sequence[Int16], baseline: Int64) -> None:
        """Take from captures the direction in which sound moves the nodes, and how far it does."""
        surveyed = swings[:: len(swings) // SURVEYED_CLIPS + 1]
        periods = (
            np.concatenate([each[: 10 * self.rate_hz] for each in surveyed]).reshape(-1, self.nodes).astype(np.float64)
        )
        direction = np.linalg.eigh(periods.T @ periods)[1][:, -1]
        strongest = np.abs(direction).argmax()
        self.sensitivity = (direction / direction[strongest]).astype(np.float32)
        self.baseline, self.span_codes = (
            baseline,
            max(4.0, float(np.quantile(np.abs(periods[:, strongest]), SPAN_QUANTILE))),
        )
        self.tables = self.design()

    def sense(self, audio: Floats) -> Int16:
        baseline = np.resize(self.tables["baseline"], audio.shape[1]).astype(np.int16)
        return np.asarray((rounded(audio, 32768, -ADC_MAX, ADC_MAX) + baseline).clip(0, ADC_MAX))
