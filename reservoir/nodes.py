"""The paper's feature path: reshape ADC codes into rows, normalise, inverse tanh."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from hopfkit.core.arrays import Floats, Int8, Int16, Int64, compiled, rounded, saturate_int8
from hopfkit.core.settings import RawSettings
from hopfkit.reservoir.base import Reservoir, Tables

AUDIO_RATE_HZ = 4000
ROW_PERIODS = 20
ADC_MAX = 4095
ADC_MIDDLE = 2048
ATANH_LIMIT = 0.9  # Normalised values stop here, short of the pole.


class NodeReservoir(Reservoir):
    """A reservoir whose samples are 12-bit codes, `nodes` of them to each audio sample."""

    audio_rate_hz = AUDIO_RATE_HZ
    rest_feature = 0
    sensitivity: Floats  # Each node's answer to a small, steady input, on any common scale.

    def __init__(self, nodes: int, stored: Mapping[str, Sequence[int]] | None) -> None:
        self.nodes = nodes
        self.rate_hz = AUDIO_RATE_HZ * nodes
        self.hop_samples = self.channels = ROW_PERIODS * nodes
        super().__init__(stored)

    @abstractmethod
    def calibrate(self) -> tuple[Int64, float]:
        """Each node's code in silence, and the distance from it that fills the feature range."""

    def design(self) -> Tables:
        baseline, span_codes = self.calibrate()
        normalised = np.clip(np.arange(-ADC_MAX, ADC_MAX + 1) / span_codes, -1, 1) * ATANH_LIMIT
        feature = saturate_int8(np.arctanh(normalised) / np.arctanh(ATANH_LIMIT) * 127)
        return {"baseline": baseline, "feature": feature.astype(np.int64)}

    @property
    def silence(self) -> Int16:
        return np.tile(self.tables["baseline"], ROW_PERIODS).astype(np.int16)

    def features(self, samples: Int16) -> Int8:
        frames = samples.shape[1] // self.hop_samples
        features = np.empty((len(samples), frames, self.hop_samples), np.int8)
        _look_up(samples, ADC_MAX - self.silence, self.tables["feature"].astype(np.int8), features)
        return features


@compiled
def _look_up(samples: Int16, offsets: Int16, table: Int8, features: Int8) -> None:
    clips, frames, row = features.shape
    for clip in range(clips):
        for frame in range(frames):
            codes, out = samples[clip, frame * row :], features[clip, frame]
            for column in range(row):
                out[column] = table[np.uint16(min(max(codes[column] + offsets[column], 0), 2 * ADC_MAX))]


def adc_codes(signal: Floats) -> Int16:
    """What a 12-bit converter makes of a signal whose full range is ±1."""
    return rounded(signal, ADC_MIDDLE, -ADC_MIDDLE, ADC_MAX - ADC_MIDDLE) + np.int16(ADC_MIDDLE)


class Raw(NodeReservoir):
    """No reservoir: the converter sees the audio itself."""

    def __init__(self, settings: RawSettings, stored: Mapping[str, Sequence[int]] | None = None) -> None:
        self.settings, self.sensitivity = settings, np.ones(1, np.float32)
        super().__init__(1, stored)

    def calibrate(self) -> tuple[Int64, float]:
        return np.array([ADC_MIDDLE]), self.settings.span * ADC_MIDDLE

    def sense(self, audio: Floats) -> Int16:
        return adc_codes(audio)
