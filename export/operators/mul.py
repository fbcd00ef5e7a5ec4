"""MUL."""

from hopfkit.core.nodes import Node
from hopfkit.export.arithmetic import Limits, Multiplier
from hopfkit.export.graph import Operator
from hopfkit.export.kernels.elementwise import Formula, elementwise
from hopfkit.export.operators import imports


def _product(node: Node) -> Formula:
    (first, second), result, limits = node.inputs, node.output, Limits.of(node)
    rescale = Multiplier.of(float(first.scale) * float(second.scale) / float(result.scale))

    def formula(a: str, b: str) -> str:
        product = f"({a} + {-first.zero_point}) * ({b} + {-second.zero_point})"
        return limits.applied(f"{rescale.applied(product)} + {result.zero_point}")

    return formula


@imports("MUL")
def mul(node: Node) -> Operator:
    return elementwise(node, _product)
