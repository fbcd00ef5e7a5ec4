"""Array types, and the decorator that compiles a numeric loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Int8 = NDArray[np.int8]
Int16 = NDArray[np.int16]
Int64 = NDArray[np.int64]

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile with numba. Fast maths stays off, so a result never depends on its batch."""
    import numba

    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy")(loop))


def saturate_int8(values: Array) -> Int8:
    """Round to the nearest int8."""
    return cast(Int8, np.clip(np.rint(values), -128, 127).astype(np.int8))


def rounded(values: Array, scale: int, low: int, high: int) -> Int16:
    """values * scale, to the nearest 16-bit integer from `low` to `high`."""
    scaled = values * scale
    return cast(Int16, np.rint(scaled, out=scaled).clip(low, high, out=scaled).astype(np.int16))


def to_pcm(audio: Array) -> Int16:
    """Full-scale ±1 audio as 16-bit samples."""
    return rounded(audio, 32768, -32768, 32767)
