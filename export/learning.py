"""What firmware that learns needs to know about its model."""

import math

import numpy as np

from hopfkit.core.body import Body
from hopfkit.core.errors import InputError
from hopfkit.core.model import Model
from hopfkit.core.novelty import ALARM_NOVELTY, MIN_RADIUS
from hopfkit.device import learnt
from hopfkit.export.unit import braces


def learning_shape(model: Model) -> learnt.Shape:
    """Refuses a model that cannot learn."""
    embedding = Body.of(model.network).embedding
    if not model.spec.examples:
        raise InputError("This model keeps no examples of its classes, so it would forget them. Train it again.")
    return learnt.Shape.checked(len(model.spec.labels), embedding.size)


def logit_step(embedding_scale: float) -> float:
    """The embedding's scale times a power of two, which makes a learnt head's multipliers exact shifts."""
    return math.frexp(embedding_scale)[0] / 4


def learning_constants(model: Model) -> dict[str, int | str]:
    """For config.h, less the prefix FW_."""
    shape, spec = learning_shape(model), model.spec
    examples = [
        f"{{{slot}, {braces(embedding)}}}"
        for slot, label in enumerate(spec.labels)
        for embedding in model.examples_of(label, shape.embedding)
    ]
    shared = ("SPARE_SLOTS", "LABEL_BYTES", "MAX_EXAMPLES", "CLIP_EXAMPLES", "EXAMPLE_DECISIONS")
    return {
        **{name: getattr(learnt, name) for name in shared},
        "FACTORY_SLOTS": shape.classes,
        "EMBEDDING": shape.embedding,
        "HIDDEN": shape.hidden,
        "LOUDEST": int(spec.windowing.pooling == "loudest"),
        "LOGIT_STEP": f"{logit_step(float(Body.of(model.network).embedding.scale)).hex()}f",
        "MIN_RADIUS": MIN_RADIUS,
        "ALARM_NOVELTY": ALARM_NOVELTY,
        "MODEL_DIGEST": braces(np.frombuffer(bytes.fromhex(model.digest[:16]), np.uint8)),
        "FACTORY_FLAGS": braces(np.array([learnt.IN_USE | learnt.WATCHED * (x in spec.watched) for x in spec.labels])),
        "FACTORY_EXAMPLES": f"{{{', '.join(examples)}}}",
        "PACKED_MODEL": braces(np.frombuffer(model.packed(), np.uint8)),
    }
