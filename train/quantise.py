"""From a trained Keras model to a fully int8 .tflite."""

import warnings
from typing import Any

from hopfkit.core.arrays import Int8
from hopfkit.train.fit import FEATURE_SCALE, network_input
from hopfkit.train.framework import freeze, silenced, tf

PROBABILITIES = "probabilities"  # The name of a network that ends in its own softmax.


def quantise(network: Any, maps: Int8) -> bytes:
    """Add a softmax and convert, with `maps` setting each layer's range. The input is the features, as is."""
    examples = network_input(maps)[:, None]
    # The two extremes fix the input's scale at FEATURE_SCALE and its zero point at 0.
    examples[0].flat[:2] = -128 * FEATURE_SCALE, 127 * FEATURE_SCALE

    def probabilities(features: Any) -> Any:
        result = network(features, training=False)
        return result if network.name == PROBABILITIES else tf.nn.softmax(result)

    with silenced(), warnings.catch_warnings(action="ignore"):
        # Traced here, because the converter's own route from Keras reopens the batch size for some layers.
        traced = tf.function(probabilities, autograph=False).get_concrete_function(tf.TensorSpec(examples.shape[1:]))
        converter = tf.lite.TFLiteConverter.from_concrete_functions([freeze(traced)])
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([example] for example in examples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        return bytes(converter.convert())
