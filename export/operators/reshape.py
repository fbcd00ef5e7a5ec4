"""RESHAPE and its relatives. The file's static shapes stand in for any that the network computes."""

from hopfkit.core.nodes import Node, require
from hopfkit.export.graph import Operator, View
from hopfkit.export.operators import imports
from hopfkit.export.passes.folding import RESHAPES


@imports(*RESHAPES)
def reshape(node: Node) -> Operator:
    source = node.inputs[0]
    require((source.size, source.dtype) == (node.output.size, node.output.dtype), "it changes the size or type")
    return View(node.kind, [source], node.output)
