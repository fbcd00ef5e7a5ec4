"""Codes in which neurons spike."""

import itertools
import math
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from hopfkit.core.arrays import Array, Int8, Int64, compiled
from hopfkit.core.errors import InputError
from hopfkit.spikes.codes.base import Code, Memory, Pattern, Ranged, nearest

LEVEL_BITS = 8  # Of the fraction, in an amplitude.
FAINTEST_RESPONSE = 0.1


def ranks(values: Array) -> Int64:
    """Along the last axis: 0 for the largest, with ties going to the lower index."""
    result = np.empty(values.shape, np.int64)
    order = np.argsort(-values.astype(np.float64), axis=-1, kind="stable")
    np.put_along_axis(result, order, np.arange(values.shape[-1]), axis=-1)
    return result


class RankOrder(Code):
    """The largest `steps` channels spike in turn. Decoding gives ranks, and `steps` for a silent channel."""

    steps: int = Field(default=16, ge=1, le=4096)

    @classmethod
    def _fit(cls, signal: Array, whole: bool, given: dict[str, Any]) -> Self:
        return cls.checked(**{"steps": signal.shape[1], **given})

    @property
    def shape(self) -> tuple[int, int]:
        return self.steps, 1

    def advance(self, signal: Array, memory: Memory) -> Int8:
        return np.asarray(ranks(signal)[:, None] == np.arange(self.steps)[:, None], np.int8).reshape(-1, len(signal.T))

    def _decode(self, spikes: Array, first: Array) -> Array:
        return np.where(spikes.any(axis=(1, 3)), spikes[..., 0].argmax(axis=1), self.steps).astype(np.float64)


class Synchrony(Pattern):
    """Each level has its own `group` of neurons, which spike together in the window's middle."""

    levels: int = Field(default=16, ge=2, le=1024)
    neurons: int = Field(default=8, ge=2, le=20)
    group: int = Field(default=3, ge=1)
    steps: int = Field(default=4, ge=1, le=256)
    delta: int = Field(default=2, ge=1)  # Spikes within so many steps are together.
    k_min: int = Field(default=2, ge=1)  # Fewer together decode as `low`.

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if math.comb(self.neurons, self.group) < self.levels or self.delta > self.steps or self.k_min > self.group:
            raise ValueError("there must be a group for each level, with delta at most steps and k_min at most group")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        return self.steps, self.neurons

    def _codebook(self) -> Array:
        groups = np.array(list(itertools.combinations(range(self.neurons), self.group)))
        return groups[nearest(np.linspace(0, len(groups) - 1, self.levels))]

    def firing(self, a: Array) -> tuple[Array, Array]:
        return np.full(a.shape, self.steps // 2), self._codebook()[nearest(a[:, 0] * (self.levels - 1))]

    def _estimate(self, spikes: Array) -> Array:
        together = sliding_window_view(spikes, self.delta, axis=1).max(axis=-1).astype(np.float32)
        votes = (together @ np.eye(self.neurons, dtype=np.float32)[self._codebook()].sum(axis=1).T).max(axis=1)
        return np.asarray((votes.max(axis=-1) >= self.k_min) * votes.argmax(axis=-1) / (self.levels - 1))


class SparseDistributed(Pattern):
    """A run of `active` neurons, so that near values share some."""

    neurons: int = Field(default=32, ge=2, le=4096)
    active: int = Field(default=3, ge=1)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.active >= self.neurons:
            raise ValueError("active must be below neurons")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.neurons

    def firing(self, a: Array) -> tuple[Array, Array]:
        return np.zeros(a.shape, np.int32), nearest(a * (self.neurons - self.active)) + np.arange(self.active)

    def _estimate(self, spikes: Array) -> Array:
        overlaps = sliding_window_view(spikes[:, 0], self.active, axis=-1).sum(axis=-1)
        return np.asarray(overlaps.argmax(axis=-1) / (self.neurons - self.active))


class ReceptiveFields(Pattern):
    """Overlapping Gaussian fields. The stronger a neuron's response, the earlier it spikes."""

    neurons: int = Field(default=8, ge=3, le=256)
    steps: int = Field(default=16, ge=2, le=4096)
    beta: float = Field(default=1.5, gt=0)

    @property
    def shape(self) -> tuple[int, int]:
        return self.steps, self.neurons

    def _centres(self) -> Array:
        return (np.arange(self.neurons) - 0.5) / (self.neurons - 2)

    def firing(self, a: Array) -> tuple[Array, Array]:
        response = np.exp(-np.square((a - self._centres()) * self.beta * (self.neurons - 2)) / 2)
        times = np.where(response < FAINTEST_RESPONSE, -1, nearest((1 - response) * (self.steps - 1)))
        return times, np.arange(self.neurons)

    def _estimate(self, spikes: Array) -> Array:
        response = np.einsum("tscn,s->tcn", spikes, np.linspace(1, 0, self.steps))
        return np.asarray(response @ self._centres() / np.maximum(response.sum(axis=-1), 1e-9))


class Amplitude(Ranged):
    """A neuron for each level, which spikes when the signal arrives there."""

    levels: int = Field(default=16, ge=2, le=256)
    hysteresis: float = Field(default=0, ge=0, le=16)  # In levels, past a boundary.

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.levels

    @property
    def reach(self) -> int:
        """How far a value may stray from its level, in the units of `fine_levels`."""
        return int((0.5 + self.hysteresis) * (1 << LEVEL_BITS))

    def fine_levels(self, a: Array) -> Int64:
        return np.asarray(a * (self.levels - 1) * (1 << LEVEL_BITS), np.int64)

    def advance(self, signal: Array, memory: Memory) -> Int8:
        if not memory.count:
            memory.values = np.full(memory.channels, -(1 << 20))
        spikes = np.zeros((*signal.shape, self.levels), np.int8)
        _arrive(self.fine_levels(self.unit(signal)), self.reach, memory.values, spikes)
        return spikes.reshape(len(signal), -1)

    def _estimate(self, spikes: Array) -> Array:
        latest = np.maximum.accumulate(spikes[:, 0].any(axis=-1) * np.arange(len(spikes))[:, None])
        return np.asarray(np.take_along_axis(spikes[:, 0].argmax(axis=-1), latest, axis=0) / (self.levels - 1))


@compiled
def _arrive(fine: Int64, reach: int, held: Int64, spikes: Int8) -> None:
    for t in range(len(fine)):
        for channel in range(len(held)):
            if not -reach <= fine[t, channel] - (held[channel] << LEVEL_BITS) < reach:
                held[channel] = (fine[t, channel] + (1 << LEVEL_BITS - 1)) >> LEVEL_BITS
                spikes[t, channel, held[channel]] = 1


def sparse_projection(vectors: Array, neurons: int, active: int, seed: int = 0) -> Int8:
    """A sparse code of whole vectors: the top `active` of a fixed random projection. It has no inverse."""
    if not 0 < active < neurons:
        raise InputError(f"{active} of {neurons} neurons cannot be active. Give a number between 0 and {neurons}.")
    projection = np.random.default_rng(seed).standard_normal((vectors.shape[-1], neurons))
    return np.asarray(ranks(vectors @ projection) < active, np.int8)
