"""`hopfkit compile`: any int8 network as a C library with one function."""

import hashlib
from pathlib import Path

from hopfkit.core.errors import InputError
from hopfkit.core.nodes import UnsupportedError
from hopfkit.core.tflite import MAX_FILE_BYTES
from hopfkit.export.emitter import Program, emit_program, write_library
from hopfkit.export.frontend import load_graph
from hopfkit.export.graph import C_TYPES, Graph
from hopfkit.export.unit import Unit


def read_network(path: Path) -> bytes:
    """The bytes of a .tflite file, or of the one in a model folder."""
    path = path / "model.tflite" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a .tflite file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. No Cortex-M4 holds that.")
    return path.read_bytes()


def write_network(network: bytes, name: str, folder: Path, source: Path) -> tuple[Graph, Program]:
    """Write the library into `folder`. Errors name `source`."""
    unit = Unit(name)
    try:
        graph = load_graph(network)
        program = emit_program(unit, "layer", graph, {graph.input: "input", graph.output: "output"})
        origin = f"network {hashlib.sha256(network).hexdigest()[:16]}"
        write_library(unit, folder, "network", origin, graph=graph, program=program, types=C_TYPES)
    except UnsupportedError as error:
        raise InputError(f"{source} cannot be compiled: {error}.") from None
    return graph, program
