"""The tflite-micro interpreter, which defines every network's integers."""

import numpy as np

from hopfkit.core.arrays import Array

ARENA_BYTES = 1 << 24


class Oracle:
    """Runs a network with one input and one output."""

    def __init__(self, network: bytes) -> None:
        from tflite_micro.python.tflite_micro import runtime

        self._interpreter = runtime.Interpreter.from_bytes(network, arena_size=ARENA_BYTES)
        self._shape = self._interpreter.get_input_details(0)["shape"]

    def __call__(self, values: Array) -> Array:
        """The flat output for an input of the right size and type."""
        self._interpreter.set_input(np.ascontiguousarray(values).reshape(self._shape), 0)
        self._interpreter.invoke()
        return np.array(self._interpreter.get_output(0)).ravel()
