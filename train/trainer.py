"""From a data set to a model."""

from dataclasses import replace
from importlib import metadata

import numpy as np

from hopfkit.core.arrays import Int16, Int64
from hopfkit.core.body import Body, has_mlp
from hopfkit.core.model import Model, ModelSpec
from hopfkit.core.progress import note
from hopfkit.core.settings import Windowing, uncalibrated_detection
from hopfkit.data.background import NOTHING, Background, pieces, varied
from hopfkit.data.corpus import Corpus
from hopfkit.reservoir.base import Reservoir
from hopfkit.train.augment import Augmenter
from hopfkit.train.calibration import Trial, calibrate
from hopfkit.train.evaluation import class_numbers
from hopfkit.train.examples import kept_examples
from hopfkit.train.framework import keras
from hopfkit.train.options import TrainOptions
from hopfkit.train.quantise import quantise
from hopfkit.train.readouts import closed_form, networks
from hopfkit.train.readouts.head_only import head_only
from hopfkit.train.readouts.own import OwnReadout, own
from hopfkit.train.recipe import Recipe, choose_recipe, for_listening
from hopfkit.train.scoring import Scorer
from hopfkit.train.task import Task
from hopfkit.train.windows import choose_windowing

CALIBRATION_EXAMPLES = 384
READOUTS = {
    "cnn": networks.cnn,
    "mlp": networks.mlp,
    "transformer": networks.transformer,
    "stride-ds": networks.stride_ds,
    "ridge": closed_form.ridge,
    "euclidean": closed_form.euclidean,
    "ssim": closed_form.ssim,
}


def with_negatives(
    sounds: list[Int16],
    classes: Int64,
    recipe: Recipe,
    background: Background,
    nothing: int,
    reservoir: Reservoir,
    windowing: Windowing,
) -> tuple[list[Int16], Int64, Recipe]:
    """The first three, with pieces of background as the class `nothing`."""
    size = 3 * windowing.window_frames * reservoir.audio_rate_hz // (2 * reservoir.frame_rate_hz)
    negatives = pieces(varied(background.train), size)
    return sounds + negatives, np.append(classes, [nothing] * len(negatives)), for_listening(recipe)


def new_task(
    sounds: list[Int16],
    classes: Int64,
    labels: int,
    nothing: int | None,
    reservoir: Reservoir,
    windowing: Windowing,
    recipe: Recipe,
    seed: int,
    width: float = 1,
) -> Task:
    """Also starts Keras afresh from the seed."""

    def augmenter(recipe: Recipe) -> Augmenter:
        return Augmenter(sounds, classes, reservoir, windowing, recipe, seed, nothing)

    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    return Task(reservoir, windowing.window_frames, labels, recipe, seed, width, augmenter)


def train_model(
    corpus: Corpus,
    reservoir: Reservoir,
    options: TrainOptions,
    own_readout: OwnReadout = None,
    frozen: Model | None = None,
    background: Background | None = None,
) -> Model:
    """Train on the corpus's train split. With `frozen`, keep that model's body and train only an MLP."""
    clips, labels = corpus.split("train"), corpus.labels
    windowing = choose_windowing(clips.sounds, reservoir, options.window_s)
    if frozen:
        windowing = frozen.spec.windowing.model_copy(update={"pooling": windowing.pooling})
    recipe = choose_recipe(len(clips), len(labels), windowing, reservoir)

    sounds, classes, nothing = clips.sounds, class_numbers(clips, labels), None
    if background:
        labels = labels if NOTHING in labels else [*labels, NOTHING]
        nothing = labels.index(NOTHING)
        sounds, classes, recipe = with_negatives(sounds, classes, recipe, background, nothing, reservoir, windowing)
    recipe = replace(recipe, steps=options.steps or recipe.steps, sketches=recipe.sketches or options.general)
    task = new_task(sounds, classes, len(labels), nothing, reservoir, windowing, recipe, options.seed, options.width)
    if frozen:
        network = head_only(Body.of(frozen.network), task)
    else:
        trained = own(own_readout, task) if options.readout == "own" else READOUTS[options.readout](task)
        network = quantise(trained, task.augmenter(recipe).examples(CALIBRATION_EXAMPLES)[0])
    spec = ModelSpec(
        labels=labels,
        readout=frozen.spec.readout if frozen else options.readout,
        reservoir=options.reservoir,
        windowing=windowing,
        detection=uncalibrated_detection(windowing),
        provenance={
            "hopfkit": metadata.version("hopfkit"),
            "data": corpus.root.resolve().name,
            "train_clips": len(clips),
            "seed": options.seed,
            "steps": recipe.steps,
            "width": options.width,
            "body": frozen.digest[:16] if frozen else None,
        },
        tables={name: table.ravel().tolist() for name, table in reservoir.tables.items()},
        splits={key: clip.split for key, clip in zip(corpus.keys, corpus.clips, strict=True) if corpus.made_splits},
    )
    if has_mlp(network):
        examples = kept_examples(Scorer(Model(spec, network)), sounds, classes, nothing)
        spec = spec.model_copy(update={"examples": examples})
    if background and nothing is not None:
        note("Calibrating the detector...")
        trial = Trial(
            Scorer(Model(spec, network)), corpus.split("validation") or clips, varied(background.validation), nothing
        )
        spec = spec.model_copy(update={"detection": calibrate(trial, nothing)})
    return Model(spec, network)
