"""A virtual bench: an imperfect oscillator, and an instrument that records it."""

import numpy as np
from pydantic import Field
from scipy import ndimage

from hopfkit.core.arrays import Array, Floats
from hopfkit.core.settings import OscillatorSettings, Record
from hopfkit.reservoir.nodes import AUDIO_RATE_HZ
from hopfkit.reservoir.oscillator import Oscillator

SUPPLY_V, ACTIVATION_V = 3.3, 1.32
FINE_NODES = 10
MARGIN_PERIODS = 8
MIN_PERIODS = 240


class Faults(Record):
    """How a bench departs from the ideal."""

    rate_hz: float = Field(default=25_000, ge=1000, le=10_000_000)
    tolerance: float = Field(default=0, ge=0, le=0.5)  # Growth, activation, frequency and gain are each off by this.
    offset_v: float = Field(default=0, ge=-SUPPLY_V, le=SUPPLY_V)
    noise_v: float = Field(default=0, ge=0, le=SUPPLY_V)  # RMS
    clip_v: float = Field(default=SUPPLY_V / 2, gt=0, le=SUPPLY_V / 2)  # From mid-supply.
    drift_ppm: float = Field(default=0, ge=-100_000, le=100_000)  # Of the instrument's clock, against the generator's.
    bits: int = Field(default=16, ge=4, le=24)
    seed: int = Field(default=0, ge=0, lt=2**32)  # Chooses which way each component is off.


class Bench:
    """One circuit. Each capture starts at a phase of its own."""

    def __init__(self, settings: OscillatorSettings, faults: Faults) -> None:
        self.faults, self.rng = faults, np.random.default_rng(faults.seed)
        mu, activation, frequency, gain = 1 + faults.tolerance * self.rng.choice([-1, 1], 4)
        built = {"mu": settings.mu * mu, "activation": settings.activation * activation, "nodes": FINE_NODES}
        self.oscillator = Oscillator(settings.model_copy(update=built), detuning=frequency - 1)
        self.volts = gain * SUPPLY_V / 2 / Oscillator(settings).full_scale

    def capture(self, audio: Floats) -> Array:
        """(samples, 3): the instrument's time, and the state and the activation signal in volts."""
        faults, ends = self.faults, MARGIN_PERIODS + max(0, MIN_PERIODS - len(audio)) // 2
        x = self.oscillator.trajectory(np.pad(audio, ends)[None])[0]
        count = int((len(x) / FINE_NODES - 4) / AUDIO_RATE_HZ * faults.rate_hz / (1 + faults.drift_ppm * 1e-6))
        times_s = np.arange(count) / faults.rate_hz
        periods = 1 + self.rng.random() + times_s * AUDIO_RATE_HZ * (1 + faults.drift_ppm * 1e-6)
        state = self.volts * ndimage.map_coordinates(x, [periods * FINE_NODES - 1], float, order=5, mode="mirror")
        state = np.clip(state + faults.offset_v, -faults.clip_v, faults.clip_v)
        volts = np.column_stack([state, ACTIVATION_V * np.sin(2 * np.pi * periods)]) + SUPPLY_V / 2
        step = SUPPLY_V / 2**faults.bits
        volts = (
            np.rint((volts + self.rng.normal(0, faults.noise_v, volts.shape)) / step).clip(0, 2**faults.bits - 1) * step
        )
        return np.column_stack([times_s, volts])
