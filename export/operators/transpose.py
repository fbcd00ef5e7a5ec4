"""TRANSPOSE."""

from dataclasses import dataclass

from hopfkit.core.nodes import Node, require
from hopfkit.export.graph import Kernel, Operator, View
from hopfkit.export.kernels import strided
from hopfkit.export.operators import imports
from hopfkit.export.unit import Unit, nest


@dataclass(eq=False)
class Transpose(Operator):
    space: list[strided.Dimension]

    def lower(self, unit: Unit) -> Kernel:
        return Kernel(nest(*strided.copy(self.space, "in", "out")))


@imports("TRANSPOSE")
def transpose(node: Node) -> Operator:
    source, shape = node.inputs[0], node.output.shape
    node.require_int8(source)
    order, strides = node.inputs[1].constant.tolist(), strided.strides_of(source.shape)
    fits = sorted(order) == list(range(len(source.shape))) and shape == tuple(source.shape[a] for a in order)
    require(fits, "its output's shape does not follow from its input's")
    space = strided.dimensions(shape, [strides[axis] for axis in order], strided.strides_of(shape))
    if len(space) == 1:
        return View(node.kind, [source], node.output)
    return Transpose(node.kind, [source], node.output, space)
