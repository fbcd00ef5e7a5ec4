"""The Hopf bank, in the device's integers. docs/reservoirs.md derives the block form."""

from collections.abc import Mapping, Sequence

import numpy as np

from hopfkit.core.arrays import Array, Int8, Int16, Int64, compiled, saturate_int8
from hopfkit.core.settings import BankSettings
from hopfkit.reservoir.base import Reservoir, Tables

RATE_HZ = 8000
HOP_SAMPLES = 160
BLOCK = 8  # Samples in one step of an oscillator.
TIER_CEILINGS_HZ = (1500, 750)  # Below each of these, oscillators run at half the rate above.
TIERS = len(TIER_CEILINGS_HZ) + 1
OUTER_TAP, INNER_TAP = 10570, 22198  # The four-tap filter before each halving, Q16.
BLOCK_DECAY = 0.499  # Of a quiet oscillator. Under a half, it fits a signed Q32 factor.
TAP_SCALE = 2048  # At the top tier: the largest for which a hop's energy fits 63 bits.
ENERGY_SHIFT = 29
CODES = 512  # Energy is coded as 16 * its exponent + 4 bits of mantissa.
LEVEL_SHIFT = 2  # Codes to entries of the nonlinear tables.
SPACING_BREAK_HZ = 300  # Spacing is even below this and proportional above, as in the cochlea.
# The energy of |z| = 1, which is the answer to a full-scale tone at resonance without compression.
UNIT_ENERGY = HOP_SAMPLES / BLOCK * (2 * 32768 * TAP_SCALE / (1 - BLOCK_DECAY)) ** 2 / 2**ENERGY_SHIFT
FEATURE_SCALE, FEATURE_OFFSET = 39, 84  # Put the smallest energy at -128 and |z| = 0.9 at 127.


def code_power(codes: Array) -> Array:
    """The mean |z|² that each energy code stands for."""
    return np.asarray(2.0 ** (codes // 16) * (1 + codes % 16 / 16) / UNIT_ENERGY)


class Bank(Reservoir):
    """Damped Hopf oscillators along a cochlea, each giving its RMS amplitude every 20 ms."""

    audio_rate_hz = rate_hz = RATE_HZ
    hop_samples = HOP_SAMPLES
    rest_feature = -128

    def __init__(self, settings: BankSettings, stored: Mapping[str, Sequence[int]] | None = None) -> None:
        self.settings = settings
        self.channels = settings.oscillators
        ends = np.add([settings.lowest_hz, settings.highest_hz], SPACING_BREAK_HZ)
        self.frequencies_hz = np.geomspace(ends[0], ends[1], self.channels) - SPACING_BREAK_HZ
        self.tiers = (self.frequencies_hz[:, None] < TIER_CEILINGS_HZ).sum(axis=1)
        super().__init__(stored)

    def design(self) -> Tables:
        turn = 2 * np.pi * self.frequencies_hz * 2.0**self.tiers / RATE_HZ
        phases = np.outer(turn, (BLOCK - 1) / 2 - np.arange(BLOCK // 2))
        # Slower tiers sum fewer blocks in a hop, so their taps are larger.
        scale = TAP_SCALE * np.sqrt(2.0**self.tiers)[:, None]
        levels = np.arange(0, CODES, 1 << LEVEL_SHIFT) + (1 << LEVEL_SHIFT) // 2
        damping = 1 + self.settings.compression * code_power(levels)
        decay = BLOCK_DECAY**damping
        # Stronger damping also forgets input inside a block. That is applied to the energy.
        gain = (1 - decay) / ((1 - BLOCK_DECAY) * damping)
        amplitude = np.minimum(np.sqrt(code_power(np.arange(CODES))), 0.999)
        tables = {
            "taps": np.hstack([np.cos(phases), np.sin(phases)]) * scale,
            "rotation": np.column_stack([np.cos(BLOCK * turn), np.sin(BLOCK * turn)]) * 2**16,
            "decay": decay * 2**16,
            "gain": gain**2 * (2**32 - 1),
            "feature": saturate_int8(np.arctanh(2 * amplitude - 1) * FEATURE_SCALE + FEATURE_OFFSET),
        }
        return {name: np.rint(table).astype(np.int64) for name, table in tables.items()}

    def energy_codes(self, samples: Int16) -> Int16:
        """(clips, samples) to (clips, frames, oscillators) codes; see `code_power`."""
        codes = np.empty((len(samples), samples.shape[1] // HOP_SAMPLES, self.channels), np.int16)
        taps, rotation, decay, gain = (self.tables[name] for name in ("taps", "rotation", "decay", "gain"))
        for start in range(0, len(samples), LANES):
            lanes = np.ascontiguousarray(samples[start : start + LANES].T)
            _run(lanes, self.tiers, taps, rotation, decay, gain, codes[start : start + LANES])
        return codes

    def features(self, samples: Int16) -> Int8:
        return self.tables["feature"].astype(np.int8)[self.energy_codes(samples)]


LANES = 32  # Clips that advance together. They are the last axis below, which lets loops vectorise.


@compiled
def _fold(signal: Array, folded: Array, blocks: int) -> None:
    """Differentiate, then pair samples from the two ends of each block. `signal` leads with two old rows."""
    for block in range(blocks):
        for i in range(BLOCK // 2):
            early, late = 2 + block * BLOCK + i, 1 + (block + 1) * BLOCK - i
            for lane in range(signal.shape[1]):
                first = min(max(signal[early, lane] - signal[early - 1, lane], -32768), 32767)
                second = min(max(signal[late, lane] - signal[late - 1, lane], -32768), 32767)
                folded[block, i, lane] = (first + second) >> 1
                folded[block, BLOCK // 2 + i, lane] = (first - second) >> 1


@compiled
def _halve(signal: Array, slower: Array, count: int) -> None:
    for m in range(count // 2):
        for lane in range(signal.shape[1]):
            outer = signal[2 * m, lane] + signal[2 * m + 3, lane]
            inner = signal[2 * m + 1, lane] + signal[2 * m + 2, lane]
            slower[2 + m, lane] = (outer * OUTER_TAP + inner * INNER_TAP + 32768) >> 16


@compiled
def _advance(folded: Array, blocks: int, taps: Int64, turn: Int64, z: Int64, energy: Int64) -> None:
    c0, c1, c2, c3, s0, s1, s2, s3 = taps
    for block in range(blocks):
        u = folded[block]
        for k in range(len(energy)):
            re, im, cos, sin = z[0, k], z[1, k], turn[0, k], turn[1, k]
            new_re = u[0, k] * c0 + u[1, k] * c1 + u[2, k] * c2 + u[3, k] * c3
            new_im = u[4, k] * s0 + u[5, k] * s1 + u[6, k] * s2 + u[7, k] * s3
            new_re += (re * cos >> 32) + (-im * sin >> 32)
            new_im += (re * sin >> 32) + (im * cos >> 32)
            z[0, k], z[1, k] = new_re, new_im
            energy[k] += new_re * new_re + new_im * new_im


@compiled
def _code(energy: int, gain: int) -> int:
    scaled = min(energy >> 32, (1 << ENERGY_SHIFT) - 1) << 3 | (energy >> ENERGY_SHIFT) & 7
    value = int(np.uint64(scaled) * np.uint64(gain) >> np.uint64(32)) + 1
    # A double holds the value exactly, and its top bits are the exponent and then the mantissa.
    return int(np.int64(np.float64(value).view(np.int64)) >> 48) - 1023 * 16


@compiled
def _run(samples: Int16, tiers: Int64, taps: Int64, rotation: Int64, decay: Int64, gain: Int64, codes: Int16) -> None:
    lanes, frames, oscillators = codes.shape
    signals = np.zeros((TIERS + 1, 2 + HOP_SAMPLES, lanes), np.int32)
    folded = np.empty((HOP_SAMPLES // BLOCK, BLOCK, lanes), np.int32)
    z, level = np.zeros((oscillators, 2, lanes), np.int64), np.zeros((oscillators, lanes), np.int64)
    turn, energy = np.empty((2, lanes), np.int64), np.empty(lanes, np.int64)
    for frame in range(frames):
        for n in range(HOP_SAMPLES):
            for lane in range(lanes):
                signals[0, 2 + n, lane] = samples[frame * HOP_SAMPLES + n, lane]
        for tier in range(TIERS):
            count, signal = HOP_SAMPLES >> tier, signals[tier]
            _fold(signal, folded, count // BLOCK)
            _halve(signal, signals[tier + 1], count)
            for lane in range(lanes):
                signal[0, lane], signal[1, lane] = signal[count, lane], signal[count + 1, lane]
            for k in range(oscillators):
                if tiers[k] != tier:
                    continue
                for lane in range(lanes):
                    shrink = decay[level[k, lane] >> LEVEL_SHIFT]
                    turn[0, lane], turn[1, lane] = rotation[k, 0] * shrink, rotation[k, 1] * shrink
                    energy[lane] = 0
                _advance(folded, count // BLOCK, taps[k], turn, z[k], energy)
                for lane in range(lanes):
                    code = _code(energy[lane], gain[level[k, lane] >> LEVEL_SHIFT])
                    codes[lane, frame, k] = code
                    # Followed at once, the level would swing from hop to hop under strong compression.
                    level[k, lane] = (level[k, lane] + code) >> 1
