"""What every reservoir offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from hopfkit.core.arrays import Floats, Int8, Int16, Int64, to_pcm
from hopfkit.core.errors import InputError

Tables = dict[str, Int64]


class Reservoir(ABC):
    """Sound becomes samples (`sense`, outside the chip), and samples become features (on it)."""

    audio_rate_hz: int  # of the sound
    rate_hz: int  # of the samples that reach the chip
    hop_samples: int  # samples in one frame
    channels: int  # features in one frame
    rest_feature: int  # every feature's value in silence
    planes = 1  # signals that are interleaved in the audio

    def __init__(self, stored: Mapping[str, Sequence[int]] | None) -> None:
        self.tables = self.design()
        if stored is None:
            return
        for name, table in self.tables.items():
            if len(stored.get(name, ())) != table.size or max(map(abs, stored[name])) >> 32:
                raise InputError(f"model.json has a damaged table, `{name}`. Restore it, or train again.")
            self.tables[name] = np.array(stored[name], np.int64).reshape(table.shape)

    @abstractmethod
    def design(self) -> Tables:
        """The integer tables that the host and the device share."""

    @abstractmethod
    def features(self, samples: Int16) -> Int8:
        """(clips, samples) to (clips, frames, channels), each clip from rest."""

    def sense(self, audio: Floats) -> Int16:
        """(clips, audio samples) at full scale ±1 to (clips, samples)."""
        return to_pcm(audio)

    @property
    def silence(self) -> Int16:
        """The samples of one silent frame."""
        return np.zeros(self.hop_samples, np.int16)

    @property
    def frame_rate_hz(self) -> int:
        return self.rate_hz // self.hop_samples
