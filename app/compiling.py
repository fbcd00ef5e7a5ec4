"""Compiling a network, and measuring the result."""

import tempfile
from pathlib import Path

import numpy as np

from hopfkit.core.arrays import Array
from hopfkit.core.nodes import Tensor
from hopfkit.core.outputs import PathLike, output_folder
from hopfkit.export.network import read_network, write_network
from hopfkit.export.toolchain import find_tool, link_library
from hopfkit.renode.bench import Bench
from hopfkit.renode.image import load_image
from hopfkit.results import Compiled, LayerCost


def random_input(tensor: Tensor, seed: int = 0) -> Array:
    """Values across a tensor's whole range, or around zero for floats."""
    rng = np.random.default_rng(seed)
    if tensor.dtype == "float32":
        return rng.standard_normal(tensor.size, np.float32)
    return np.frombuffer(rng.bytes(tensor.size), tensor.dtype)


def compile(network: PathLike, output: PathLike, *, name: str = "net") -> Compiled:
    """Turn an int8 .tflite file into a C library whose symbols start with `name`."""
    path, output = Path(network), Path(output)
    content = read_network(path)
    find_tool("gcc")
    with output_folder(output, "library") as folder, tempfile.TemporaryDirectory() as scratch:
        graph, program = write_network(content, name, folder, path)
        elf = Path(scratch, "library.elf")
        link_library(folder, f"{name}_invoke", elf)
        image = load_image(elf)
        bench = Bench(image)
        buffers = (random_input(graph.input).tobytes(), bytes(graph.output.bytes), bytes(program.arena_bytes))
        bench.call(f"{name}_invoke", *map(bench.put, buffers))
        cost = bench.count([layer.function for layer in program.layers])
    layers = [
        LayerCost(
            operator=layer.operator.kind,
            output_shape=list(layer.operator.output.shape),
            macs=layer.kernel.macs,
            cycles=cost.by_function[layer.function],
            flash_bytes=sum(each.size for key, each in image.symbols.items() if key.startswith(layer.scope)),
            ram_bytes=layer.ram_bytes,
        )
        for layer in program.layers
    ]
    return Compiled(
        output=str(output),
        cycles=cost.cycles,
        instructions=cost.instructions,
        macs=sum(layer.macs for layer in layers),
        flash_bytes=len(image.flash),
        ram_bytes=program.arena_bytes + cost.stack_bytes,
        arena_bytes=program.arena_bytes,
        stack_bytes=cost.stack_bytes,
        input_bytes=graph.input.bytes,
        output_bytes=graph.output.bytes,
        layers=layers,
    )
