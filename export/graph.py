"""The compiler's data: tensors, the nodes that a file holds, and the operators that they become."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from hopfkit.core.arrays import Array, Floats, Int64
from hopfkit.export.unit import Unit

C_TYPES = {"int8": "int8_t", "uint8": "uint8_t", "float32": "float"}


class UnsupportedError(Exception):
    """Why a network cannot be compiled. The compiler adds the file's name."""


def require(condition: object, fault: str) -> None:
    """Refuse the network unless `condition` holds."""
    if not condition:
        raise UnsupportedError(fault)


@dataclass(eq=False)
class Tensor:
    """An array in row-major order. Its real values are scale * (value - zero point)."""

    shape: tuple[int, ...]
    dtype: str = "int8"
    scales: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    zero_points: Int64 = field(default_factory=lambda: np.zeros(0, np.int64))
    data: Array | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.size * np.dtype(self.dtype).itemsize

    @property
    def scale(self) -> np.float32:
        require(len(self.scales) == 1, "an activation does not have exactly one scale")
        return np.float32(self.scales[0])

    @property
    def zero_point(self) -> int:
        require(len(self.zero_points) == 1, "an activation does not have exactly one zero point")
        return int(self.zero_points[0])

    @property
    def constant(self) -> Array:
        if self.data is None:
            raise UnsupportedError("an operand that must be constant is computed")
        return self.data

    def shaped(self, *shape: int) -> Self:
        """A new tensor with the same type and quantisation."""
        return replace(self, shape=shape)


@dataclass(eq=False)
class Node:
    """One operation as a .tflite file states it. An input that the file leaves out is dropped."""

    kind: str
    inputs: list[Tensor]
    output: Tensor
    options: Any = None  # the schema's options object
    # Explicit padding (top, left) and its value, where a pass has worked them out.
    padding: tuple[int, int, int] | None = None

    def require_int8(self, *tensors: Tensor) -> None:
        """Refuse unless `tensors` and the output are int8."""
        for tensor in (*tensors, self.output):
            require(tensor.dtype == "int8", f"it works on {tensor.dtype}, not int8")


@dataclass(frozen=True)
class Kernel:
    """The body of a C function of `in` (then `in1`, `in2`...), `out` and `scratch`."""

    body: str
    scratch_bytes: int = 0
    # The output may overlap an input of which this is the last use, if it starts this much earlier.
    lead: int | None = None
    macs: int = 0


@dataclass(frozen=True)
class Reach:
    """Output column n, of `column` bytes, depends only on `span` input bytes from n * `step`."""

    step: int
    span: int
    column: int


@dataclass(eq=False)
class Operator(ABC):
    """A step of the compiled program."""

    kind: str
    inputs: list[Tensor]
    output: Tensor

    @abstractmethod
    def lower(self, unit: Unit) -> Kernel:
        """Choose a kernel, adding its tables and assembly to `unit`."""

    def reach(self) -> Reach | None:
        """How the operator slides along time, if it can run on a stream."""
        return None

    def over(self, columns: int) -> Self:
        """The same operator, giving only `columns` columns. For operators that have a reach."""
        reach = self.reach()
        assert reach is not None
        source = self.inputs[0].shaped((columns - 1) * reach.step + reach.span)
        return replace(self, inputs=[source], output=self.output.shaped(columns * reach.column))


@dataclass(eq=False)
class View(Operator):
    """The same bytes under another shape. It is copied only when the memory plan cannot share them."""

    def lower(self, unit: Unit) -> Kernel:
        return Kernel(f"hk_copy((int8_t *)out, (const int8_t *)in, {self.output.bytes});", lead=0)


@dataclass
class Graph:
    """Operators in running order, with one input and one output."""

    operators: list[Operator]
    input: Tensor
    output: Tensor

    def readers(self, tensor: Tensor) -> list[Operator]:
        return [operator for operator in self.operators if tensor in operator.inputs]

    def sole_source(self, operator: Operator) -> Operator | None:
        """The operator that makes this one's first input, if nothing else needs that tensor."""
        tensor = operator.inputs[0]
        if tensor is self.output or len(self.readers(tensor)) != 1:
            return None
        return next((source for source in self.operators if source.output is tensor), None)
