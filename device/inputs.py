"""Each input: what its hardware would deliver for a sound, and what firmware/chain.c makes of that."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from hopfkit.core.arrays import Array, Int16, Int64, compiled
from hopfkit.core.errors import InputError
from hopfkit.device.board import Board

RATE_HZ, BLOCK_HZ = 8000, 100
FILTER_TAPS, FILTER_CUTOFF_HZ, FILTER_BETA = 24, 3950, 3.0
MEAN_SHIFT = 7  # DC is removed below about 10 Hz.
DIGITAL_GAIN_BITS = 4  # Digital microphones put speech about 60 dB below full scale.
PDM_BITS, PDM_SPAN_BYTES = 64, 24  # Bits to a sample at twice the rate, and the filter's length.
SETTLING_BLOCKS, CALIBRATION_BLOCKS = 5, 25  # Of a circuit, at start-up.
CHUNK_SAMPLES = 10 * RATE_HZ


class Input(IntEnum):
    """Where the firmware's sound comes from."""

    ADC = 0
    CIRCUIT = 1
    I2S = 2
    PDM = 3


def choose_input(name: str | None, reservoir: str, board: Board | None) -> Input:
    """The named input, or the usual one. For the oscillator, `adc` means its circuit."""
    name, circuit = (name or "adc").upper(), reservoir not in ("bank", "mel")
    if name not in Input.__members__:
        raise InputError(f"`{name.lower()}` is not an input. Use adc, i2s, pdm or circuit.")
    chosen = Input.CIRCUIT if circuit and name == "ADC" else Input[name]
    if circuit != (chosen == Input.CIRCUIT):
        raise InputError("The oscillator reads --input circuit, and the bank reads a microphone: adc, i2s or pdm.")
    if chosen == Input.PDM and board and not board.pdm_microphone:
        raise InputError(f"The {board.name} has no PDM microphone. Use --input i2s, or --board stm32f4discovery.")
    return chosen


def raw_block_bytes(kind: Input, family: str, rate_hz: int) -> int:
    """What DMA stores in one block."""
    sample_bytes = {Input.ADC: 8, Input.CIRCUIT: 2, Input.I2S: 16 if family == "f4" else 8, Input.PDM: PDM_BITS // 4}
    return sample_bytes[kind] * rate_hz // BLOCK_HZ


@cache
def filter_taps() -> Int64:
    """The low-pass before the last halving of the rate, Q15."""
    taps = np.sinc((np.arange(FILTER_TAPS) - (FILTER_TAPS - 1) / 2) * FILTER_CUTOFF_HZ / RATE_HZ)
    taps *= np.kaiser(FILTER_TAPS, FILTER_BETA)
    return np.asarray(np.rint(taps / taps.sum() * 2**15), np.int64)


@cache
def pdm_table() -> Int64:
    """(byte's place in memory, its value): its part in three moving sums of 64 bits."""
    ones = np.ones(PDM_BITS, np.int64)
    kernel = np.pad(np.convolve(np.convolve(ones, ones), ones), 1).reshape(PDM_SPAN_BYTES, 8)
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    return np.asarray(kernel[np.arange(PDM_SPAN_BYTES) ^ 1] @ bits.T)  # A halfword's later byte is stored first.


@compiled
def _modulate(signal: Array, state: Array) -> Array:
    """A second-order sigma-delta modulator, as in a PDM microphone. Each value lasts eight bits."""
    octets, (first, second, fed_back) = np.zeros(len(signal), np.uint8), state
    for n in range(len(signal)):
        for _ in range(8):
            first += signal[n] - fed_back
            second += first - fed_back
            fed_back = 1.0 if second >= 0 else -1.0
            octets[n] = octets[n] << 1 | (second >= 0)
    state[:] = np.array([first, second, fed_back])
    return octets


@compiled
def _remove_mean(values: Int64, mean: Int64) -> Int16:
    out = np.empty(len(values), np.int16)
    for n in range(len(values)):
        mean[0] += (values[n] * 256 - mean[0]) >> MEAN_SHIFT
        out[n] = min(max(values[n] - (mean[0] >> 8), -32768), 32767)
    return out


@dataclass(frozen=True)
class Stretch:
    """Some whole blocks, as DMA stores them and as the model receives them."""

    raw: bytes
    samples: Int16


class _Microphone:
    def __init__(self, kind: Input, family: str) -> None:
        self.kind, self.family = kind, family
        self.modulator, self.mean = np.zeros(3), np.zeros(1, np.int64)
        self.previous: Array = np.full(2, 2048) if kind == Input.ADC else np.full(PDM_SPAN_BYTES - 8, 0x55)
        self.history = np.zeros(FILTER_TAPS - 2, np.int64)

    def _windows(self, fresh: Array, width: int) -> Array:
        joined, kept = np.concatenate([self.previous, fresh]), len(self.previous)
        self.previous = joined[-kept:]
        return sliding_window_view(joined, width)[:: width - kept]

    def _first_stage(self, signal: Array) -> tuple[Array, Array]:
        if self.kind == Input.ADC:
            codes = np.clip(np.rint(signal * 2048) + 2048, 0, 4095).astype("<u2")
            return codes, self._windows(codes, 4) @ np.array([2, 6, 6, 2]) - 32768
        if self.kind == Input.I2S:
            words = np.rint(signal * 2 ** (23 - DIGITAL_GAIN_BITS)).astype("<i4") << 8
            halves = np.column_stack([words >> 16, words, 0 * words, 0 * words]).astype("<u2")
            return halves if self.family == "f4" else words, words >> 16 - DIGITAL_GAIN_BITS
        octets = _modulate(signal / 2**DIGITAL_GAIN_BITS, self.modulator).view(">u2").astype("<u2").view(np.uint8)
        sums = pdm_table()[np.arange(PDM_SPAN_BYTES), self._windows(octets, PDM_SPAN_BYTES)].sum(axis=1)
        return octets, (sums - 2**17) << DIGITAL_GAIN_BITS - 2

    def convert(self, signal: Array) -> Stretch:
        raw, doubled = self._first_stage(signal)
        joined = np.concatenate([self.history, doubled.clip(-32768, 32767)])
        self.history = joined[-len(self.history) :]
        filtered = (np.correlate(joined, filter_taps())[::2] + 2**14) >> 15
        return Stretch(raw.tobytes(), _remove_mean(filtered, self.mean))


def through_microphone(sound: Int16, kind: Input, family: str) -> Iterator[Stretch]:
    """An 8 kHz sound, cut to whole blocks. The microphone's level is taken to be such that the chain's gain is 1."""
    factor = {Input.ADC: 4, Input.I2S: 2, Input.PDM: PDM_BITS // 4}[kind]
    microphone, resampler = _Microphone(kind, family), soxr.ResampleStream(RATE_HZ, factor * RATE_HZ, 1)
    block, pending = factor * RATE_HZ // BLOCK_HZ, np.zeros(0, np.float32)
    for start in range(0, len(sound), CHUNK_SAMPLES):
        audio = sound[start : start + CHUNK_SAMPLES] / np.float32(32768)
        pending = np.append(pending, resampler.resample_chunk(audio, start + CHUNK_SAMPLES >= len(sound)))
        if whole := len(pending) // block * block:
            yield microphone.convert(pending[:whole])
            pending = pending[whole:]


def mean_periods(codes: Int16, nodes: int) -> Int64:
    """Each node's mean code, rounded as the firmware's calibration rounds it."""
    periods = codes.reshape(-1, nodes)
    return np.asarray((periods.sum(axis=0, dtype=np.int64) + len(periods) // 2) // len(periods))
