"""TensorFlow and Keras, imported quietly and set up to give the same result on every run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from hopfkit.core.progress import stderr_into

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")


@contextmanager
def silenced() -> Iterator[None]:
    """Hide what TensorFlow's C++ and its converter print whatever their log level."""
    with Path(os.devnull).open("w") as sink, stderr_into(sink), redirect_stdout(sink), redirect_stderr(sink):
        yield


with silenced():
    import keras
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2 as freeze

    # These networks are too small to share out, and one thread sums in one order. This fails,
    # harmlessly, in a program that has already used TensorFlow.
    with suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.set_visible_devices([], "GPU")

__all__ = ["freeze", "keras", "silenced", "tf"]
