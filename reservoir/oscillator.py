"""The paper's forced Hopf oscillator, simulated as a circuit and its converter."""

from collections.abc import Mapping, Sequence

import numpy as np

from hopfkit.core.arrays import Array, Floats, Int16, Int64, compiled
from hopfkit.core.settings import OscillatorSettings
from hopfkit.reservoir.nodes import ADC_MIDDLE, NodeReservoir, adc_codes

OMEGA = 40 * np.pi  # Of the oscillator and of its activation signal.
PERIOD = 2 * np.pi / OMEGA  # One activation period lasts one audio sample.
STEPS = 10  # Runge-Kutta steps in a period, before rounding up to a multiple of the nodes.
SETTLING_PERIODS = 4000
LANES = 64  # Clips that advance together.


class Oscillator(NodeReservoir):
    """One oscillator whose state x is sampled at `nodes` phases of each activation period."""

    def __init__(
        self, settings: OscillatorSettings, stored: Mapping[str, Sequence[int]] | None = None
    ) -> None:
        self.settings = settings
        self.steps = -(-STEPS // settings.nodes) * settings.nodes
        # The state is v = z*exp(-i*W*t), in which the carrier stands still and long steps stay accurate.
        half_steps = np.pi * np.arange(2 * self.steps + 1) / self.steps
        self.carrier = np.column_stack([np.cos(half_steps), np.sin(half_steps)]).astype(np.float32)
        self.rest = np.array([[0], [-np.sqrt(settings.mu)]], np.float32)
        self._integrate(np.zeros((1, SETTLING_PERIODS), np.float32), self.rest)
        self.full_scale = 1.05 * float(np.abs(self.trajectory(np.ones((1, 100), np.float32))).max())
        quiet = np.zeros((1, 100), np.float32)
        self.quiet_codes = self.sense(quiet)[0, -settings.nodes :]
        swing = self.trajectory(quiet + np.float32(settings.span)) - self.trajectory(quiet)
        self.sensitivity = swing[0, -settings.nodes :] / np.float32(self.full_scale)
        super().__init__(settings.nodes, stored)

    def _integrate(self, audio: Floats, state: Floats) -> Floats:
        x = np.empty((audio.shape[1] * self.settings.nodes, len(audio)), np.float32)
        mu, activation = np.float32(self.settings.mu), np.float32(self.settings.activation)
        force = np.ascontiguousarray(1 + np.clip(audio.T, -1, 1))
        _runge_kutta(force, mu, activation, self.carrier, state, x)
        return x.T

    def trajectory(self, audio: Floats) -> Floats:
        """(clips, audio samples) to x at the end of each node's share of each period, from rest."""
        batches = (audio[start : start + LANES] for start in range(0, len(audio), LANES))
        return np.concatenate([self._integrate(b, np.repeat(self.rest, len(b), axis=1)) for b in batches])

    def sense(self, audio: Floats) -> Int16:
        return np.ascontiguousarray(adc_codes(self.trajectory(audio) / np.float32(self.full_scale)))

    def calibrate(self) -> tuple[Int64, float]:
        return self.quiet_codes.astype(np.int64), float(np.abs(self.sensitivity).max()) * ADC_MIDDLE


@compiled
def _slope(
    re: np.float32, im: np.float32, growth: np.float32, drive: np.float32, cos: np.float32, sin: np.float32
) -> tuple[np.float32, np.float32]:
    radial, push = growth - re * re - im * im, drive * sin
    return radial * re + push * cos, radial * im - push * sin


@compiled
def _runge_kutta(
    force: Floats, mu: np.float32, activation: np.float32, carrier: Array, state: Floats, x: Floats
) -> None:
    steps, nodes = len(carrier) // 2, len(x) // len(force)
    h, half, sixth = (
        np.float32(PERIOD / steps),
        np.float32(PERIOD / steps / 2),
        np.float32(PERIOD / steps / 6),
    )
    real, imaginary = state[0], state[1]
    for period in range(len(force)):
        f = force[period]
        for step in range(steps):
            cos0, sin0 = carrier[2 * step, 0], carrier[2 * step, 1]
            cos1, sin1 = carrier[2 * step + 1, 0], carrier[2 * step + 1, 1]
            cos2, sin2 = carrier[2 * step + 2, 0], carrier[2 * step + 2, 1]
            out = x[period * nodes + step * nodes // steps]  # A node's last step overwrites its others.
            for lane in range(len(f)):
                re, im, growth, drive = real[lane], imaginary[lane], mu * f[lane], activation * f[lane]
                a, b = _slope(re, im, growth, drive, cos0, sin0)
                c, d = _slope(re + half * a, im + half * b, growth, drive, cos1, sin1)
                p, q = _slope(re + half * c, im + half * d, growth, drive, cos1, sin1)
                r, s = _slope(re + h * p, im + h * q, growth, drive, cos2, sin2)
                re, im = re + sixth * (a + c + c + p + p + r), im + sixth * (b + d + d + q + q + s)
                real[lane], imaginary[lane], out[lane] = re, im, re * cos2 - im * sin2
