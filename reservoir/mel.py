"""The usual front end, for comparison on the host: a log-mel spectrogram in int8."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from hopfkit.core.arrays import Int8, Int16, saturate_int8
from hopfkit.core.settings import MelSettings
from hopfkit.reservoir.base import Reservoir, Tables

FFT_SAMPLES = 256
LOWEST_HZ, HIGHEST_HZ = 40, 4000
MEL_BREAK_HZ = 700
FLOOR_POWER = 100.0  # A few times that of 16-bit rounding noise in a band.
STEPS_PER_DB = 2.3  # As in the bank's features.


class Mel(Reservoir):
    """Hann windows of 32 ms, every 20 ms."""

    audio_rate_hz = rate_hz = 8000
    hop_samples = 160
    rest_feature = -128

    def __init__(self, settings: MelSettings, stored: Mapping[str, Sequence[int]] | None = None) -> None:
        self.channels = settings.bands
        edges = np.geomspace(LOWEST_HZ + MEL_BREAK_HZ, HIGHEST_HZ + MEL_BREAK_HZ, settings.bands + 2)
        bins = np.fft.rfftfreq(FFT_SAMPLES, 1 / self.rate_hz) + MEL_BREAK_HZ
        triangles = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(settings.bands)]
        self.triangles = np.array(triangles, np.float32).T
        super().__init__(stored)

    def design(self) -> Tables:
        return {}

    def features(self, samples: Int16) -> Int8:
        padded = np.pad(samples, ((0, 0), (FFT_SAMPLES - self.hop_samples, 0)))
        frames = sliding_window_view(padded, FFT_SAMPLES, axis=1)[:, :: self.hop_samples]
        spectrum = rfft(frames * np.hanning(FFT_SAMPLES).astype(np.float32))
        power = (spectrum.real**2 + spectrum.imag**2) @ self.triangles
        return saturate_int8(10 * STEPS_PER_DB * np.log10(1 + power / FLOOR_POWER) + self.rest_feature)
