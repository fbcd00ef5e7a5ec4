"""The training loop. One thread renders examples while another takes gradient steps."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from hopfkit.core.progress import progress
from hopfkit.train.augment import Augmenter
from hopfkit.train.framework import keras, silenced, tf
from hopfkit.train.layers import Tensor
from hopfkit.train.recipe import Recipe

FEATURE_SCALE = 1 / 128  # A network's input is the int8 features times this.
ROUND_BATCHES = 32


def _masked(x: Tensor, draws: Tensor) -> Tensor:
    """Flatten a stretch of time and a band of channels in each map, so that no one place is relied on."""
    for axis in (1, 2):
        place, size, count = draws[axis - 1, 0], draws[axis - 1, 1], x.shape[axis]
        hidden = tf.abs(tf.range(count, dtype=tf.float32) / count - place[:, None]) < size[:, None] * 0.1
        hidden = hidden[:, :, None] if axis == 1 else hidden[:, None, :]
        x = tf.where(hidden, tf.reduce_mean(x, axis=(1, 2), keepdims=True), x)
    return x


def fit(network: Any, augmenter: Augmenter, recipe: Recipe, seed: int) -> None:
    """Train a Keras model from (batch, frames, 1, channels) to logits."""
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, recipe.steps * 0.95, warmup_target=recipe.learning_rate, warmup_steps=recipe.steps * 0.05
    )
    optimiser = keras.optimizers.AdamW(schedule, weight_decay=recipe.weight_decay, beta_2=0.99)
    optimiser.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    optimiser.build(network.trainable_variables)

    def step(maps: Tensor, targets: Tensor, draws: Tensor, blend: Tensor) -> None:
        x = tf.cast(maps, tf.float32) * FEATURE_SCALE
        x += blend[:, None, None] * (x[::-1] - x)
        targets += blend[:, None] * (targets[::-1] - targets)
        for mask in range(recipe.masks):
            x = _masked(x, draws[mask])
        targets += recipe.label_smoothing * (1 / targets.shape[1] - targets)
        with tf.GradientTape() as tape:
            logits = network(x[:, :, None, :], training=True)
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))
        optimiser.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)

    compiled_step = tf.function(step, jit_compile=True, autograph=False)
    rng = np.random.default_rng([seed, 1])
    round_steps, round_examples = ROUND_BATCHES * recipe.passes, ROUND_BATCHES * recipe.batch
    starts = range(0, recipe.steps, round_steps)
    with ThreadPoolExecutor(1) as renderer:
        upcoming = renderer.submit(augmenter.examples, round_examples)
        for start in progress(starts, "Training", len(starts)):
            maps, targets = upcoming.result()
            if start != starts[-1]:
                upcoming = renderer.submit(augmenter.examples, round_examples)
            order = np.concatenate([rng.permutation(round_examples) for _ in range(recipe.passes)])
            with silenced():
                for rows in order.reshape(round_steps, -1)[: recipe.steps - start]:
                    draws = rng.random((recipe.masks, 2, 2, recipe.batch), np.float32)
                    blend = rng.beta(recipe.blend, recipe.blend, recipe.batch) if recipe.blend else np.zeros(recipe.batch)
                    compiled_step(maps[rows], targets[rows], draws, np.minimum(blend, 1 - blend).astype(np.float32))
