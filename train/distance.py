"""How far each window of a recording is from a reference sound."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hopfkit.core.arrays import Array, Int8
from hopfkit.core.body import Body
from hopfkit.core.settings import Windowing

BATCH = 256


def _points(maps: Int8, windowing: Windowing, body: Body | None) -> Array:
    """Windows as points. Features lose their mean, so that level does not count, and a lasting sound its timing."""
    if body:
        return body.real(body.embed(maps)).astype(np.float64)
    points = maps.mean(axis=1) if windowing.pooling == "mean" else maps.reshape(len(maps), -1)
    return np.asarray((points - points.mean(axis=1, keepdims=True)) / np.sqrt(points.shape[1]))


def windows(features: Int8, windowing: Windowing, step: int) -> Int8:
    """A view of (windows, frames, channels), `step` frames apart."""
    return sliding_window_view(features, windowing.window_frames, axis=0)[::step].transpose(0, 2, 1)


def distances(references: Int8, maps: Int8, windowing: Windowing, body: Body | None) -> Array:
    """The Euclidean distance from each of `maps` to the nearest of `references`."""
    wanted, found = _points(references, windowing, body), []
    for start in range(0, len(maps), BATCH):
        points = _points(maps[start : start + BATCH], windowing, body)
        squares = (points**2).sum(axis=1)[:, None] - 2 * points @ wanted.T + (wanted**2).sum(axis=1)
        found.append(np.sqrt(squares.min(axis=1).clip(0)))
    return np.concatenate(found)
