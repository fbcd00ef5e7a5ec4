"""A model as a C library: features, readout, streaming and clip scoring."""

from dataclasses import dataclass
from pathlib import Path

from hopfkit.core.body import HEAD
from hopfkit.core.errors import InputError
from hopfkit.core.model import Model
from hopfkit.core.nodes import UnsupportedError, require
from hopfkit.device.learnt import SPARE_SLOTS
from hopfkit.export.arithmetic import Multiplier
from hopfkit.export.emitter import Program, emit_layer, emit_program, write_library
from hopfkit.export.features import feature_path
from hopfkit.export.frontend import load_graph
from hopfkit.export.graph import Graph
from hopfkit.export.kernels.events import event_driven
from hopfkit.export.learning import logit_step
from hopfkit.export.operators.softmax import FRACTION_BITS, softmax_row
from hopfkit.export.passes.memory import aligned
from hopfkit.export.passes.streaming import History, Stream, split_stream
from hopfkit.export.unit import Unit
from hopfkit.reservoir.base import Reservoir
from hopfkit.reservoir.gate import Gate
from hopfkit.reservoir.kinds import make_reservoir


def _tail(history: History, period: int) -> str:
    """Where a writer that runs every `period` frames appends, in the frame numbered `phase`."""
    start, chunks = f"history + {history.offset + history.kept}", history.period // period
    return start if chunks == 1 else f"{start} + phase / {period} % {chunks} * {history.new // chunks}"


def _front(history: History) -> str:
    return f"history + {history.offset + history.skipped}"


def _forget(history: History) -> list[str]:
    start = history.offset
    return [f"hk_copy(history + {start}, history + {start + history.new}, {history.kept});"] * (history.kept > 0)


def _stages(unit: Unit, stream: Stream) -> tuple[dict[int, list[str]], int]:
    """Statements by the period in frames at which they run, and the scratch space that they need."""
    statements: dict[int, list[str]] = {}
    scratch_bytes = 0
    for number, operator in enumerate(stream.stages):
        source, target = stream.histories[number : number + 2]
        layer = emit_layer(unit, f"stage{number}", operator)
        call = layer.call([_front(source)], _tail(target, source.period), "arena")
        statements.setdefault(source.period, []).extend([call, *_forget(source)])
        scratch_bytes = max(scratch_bytes, aligned(layer.kernel.scratch_bytes))
    return statements, scratch_bytes


def _readout(model: Model, reservoir: Reservoir) -> Graph:
    graph, spec = load_graph(model.network), model.spec
    ends = [(tensor.dtype, tensor.size) for tensor in (graph.input, graph.output)]
    fitting = [("int8", spec.windowing.window_frames * reservoir.channels), ("int8", len(spec.labels))]
    require(ends == fitting, "it does not take this model's features to its labels. Train again")
    require(spec.is_its_network, "among spiking models, only those from --code ttfs run on the chip")
    return event_driven(graph) if spec.spiking else graph


@dataclass(frozen=True)
class _Learning:
    factory: Program  # The trained head, from the embedding to the scores.
    embedding: int
    softmax: str  # For a learnt head, of any `count`.
    spare: int = SPARE_SLOTS


def _without_head(unit: Unit, graph: Graph) -> tuple[Graph, _Learning]:
    body, head = graph.operators[: -len(HEAD)], graph.operators[-len(HEAD) :]
    embedding = head[0].inputs[0]
    factory = emit_program(
        unit, "factory", Graph(head, embedding, graph.output), {embedding: "embedding", graph.output: "scores"}
    )
    unit.scope = "learnt"
    softmax = softmax_row(unit, Multiplier.of(logit_step(float(embedding.scale)) * 2**FRACTION_BITS), "count")
    return Graph(body, graph.input, embedding), _Learning(factory, embedding.size, softmax)


def write_model_library(model: Model, name: str, folder: Path, learn: bool = False) -> None:
    """Write <name>.h and the sources behind it. With `learn`, firmware may put its own head on the body."""
    unit, spec = Unit(name), model.spec
    reservoir = make_reservoir(spec.reservoir, spec.tables)
    front = feature_path(unit, reservoir)
    try:
        graph = _readout(model, reservoir)
        graph, learning = _without_head(unit, graph) if learn else (graph, None)
        result = "(int8_t *)state->embedding" if learn else "scores"
        whole = emit_program(unit, "layer", graph, {graph.input: "map", graph.output: result})
        stream = split_stream(graph, reservoir.channels, spec.windowing.decision_frames)
        stages, scratch_bytes = _stages(unit, stream)
        first, last = stream.histories[0], stream.histories[-1]
        head = emit_program(unit, "head", stream.head, {stream.head.input: _front(last), graph.output: result})
    except UnsupportedError as error:
        raise InputError(f"The model's readout cannot be compiled: {error}.") from None
    write_library(
        unit,
        folder,
        "model",
        f"model {model.digest[:16]}, at {reservoir.rate_hz} Hz",
        spec=spec,
        reservoir=reservoir,
        front=front,
        learning=learning,
        reservoir_gate=Gate.of(reservoir, spec.windowing),
        whole=whole.calls,
        frame=_tail(first, 1),
        stages=stages,
        head=head.calls,
        forget=_forget(last),
        history_bytes=last.end,
        arena_bytes=max(
            whole.arena_bytes, head.arena_bytes, scratch_bytes, learning.factory.arena_bytes if learning else 0
        ),
    )
