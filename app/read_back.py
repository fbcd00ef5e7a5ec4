"""A device's learnt record as an ordinary model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hopfkit.core.arrays import Array
from hopfkit.core.body import Body, activation, dense_node, softmax_node
from hopfkit.core.errors import InputError
from hopfkit.core.model import Model, unpack_model
from hopfkit.device import learnt
from hopfkit.device.protocol import Message, Reply
from hopfkit.export.learning import learning_shape, logit_step


@dataclass(frozen=True)
class ReadBack:
    """`model` gives the scores that the device gives in `slots`."""

    factory: Model
    model: Model
    slots: list[int]
    method: str
    examples: int
    ram_bytes: int = 0  # As a device reports it.


def _network(factory: Model, record: Array) -> bytes:
    body, outputs = Body.of(factory.network), int(record["outputs"])
    source, nodes = body.embedding, []
    scale, step = float(source.scale), logit_step(float(source.scale))
    layers = (("hidden", activation(len(record["hidden"]), scale, -128)), ("output", activation(outputs, step, 0)))
    for name, result in layers:
        weights = record[name][: result.size]
        bias = record[f"{name}_bias"][: result.size] + source.zero_point * weights.sum(axis=1, dtype=np.int64)
        weight_scale = float(result.scale) / float(source.scale) / 2 ** int(record[f"{name}_shift"])
        nodes.append(dense_node(source, weights, np.array([weight_scale]), bias, result, relu=name == "hidden"))
        source = result
    return body.with_nodes([*nodes, softmax_node(source)])


def read_back(factory: Model, content: bytes) -> ReadBack:
    """From the bytes of a record."""
    record, spec = learning_shape(factory).read(content), factory.spec
    if not record["method"]:
        return ReadBack(factory, factory, list(range(len(spec.labels))), learnt.METHODS[0], 0)
    slots, taught = record["output_slot"][: record["outputs"]].tolist(), record["example"][: record["examples"]]
    names = [*spec.labels, *(label.decode(errors="replace") for label in record["labels"])]
    examples = {
        names[slot]: spec.examples.get(names[slot], "") + taught["embedding"][taught["slot"] == slot].tobytes().hex()
        for slot in slots
    }
    nothing = slots.index(spec.detection.nothing) if spec.detection.nothing in slots else None
    changes = {
        "labels": list(examples),
        "examples": examples,
        "watched": [names[slot] for slot in slots if record["flags"][slot] & learnt.WATCHED],
        "detection": spec.detection.model_copy(update={"nothing": nothing}),
        "provenance": spec.provenance | {"body": factory.digest[:16], "taught_examples": len(taught)},
    }
    model = Model(spec.model_copy(update=changes), _network(factory, record))
    return ReadBack(factory, model, slots, learnt.METHODS[int(record["method"])], len(taught))


def from_replies(replies: Iterable[Message], place: str) -> ReadBack:
    """From the answer to Request.READ."""
    parts = {Reply.MODEL.value: b"", Reply.LEARNT.value: b""}
    for reply in replies:
        parts[reply.type] = parts.get(reply.type, b"") + reply.payload
    if not parts[Reply.LEARNT]:
        raise InputError(f"{place} cannot learn, or is busy learning. Flash a build from `export-firmware --learn`.")
    found = read_back(unpack_model(parts[Reply.MODEL], place), parts[Reply.LEARNT])
    return replace(found, ram_bytes=int.from_bytes(parts[Reply.STORE][-4:], "little"))
