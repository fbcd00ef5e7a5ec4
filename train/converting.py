"""From a trained model to a spiking one."""

from dataclasses import replace

from hopfkit.core.model import Model
from hopfkit.core.settings import Spiking
from hopfkit.data.background import Background
from hopfkit.data.corpus import Corpus
from hopfkit.reservoir.kinds import make_reservoir
from hopfkit.spikes.layers import Layer
from hopfkit.spikes.networks import peaks_of
from hopfkit.train.evaluation import class_numbers
from hopfkit.train.quantise import quantise
from hopfkit.train.readouts.spiking import rank_network, sparse_network
from hopfkit.train.recipe import choose_recipe
from hopfkit.train.trainer import CALIBRATION_EXAMPLES, new_task, with_negatives


def convert_model(
    source: Model,
    layers: list[Layer],
    corpus: Corpus,
    spiking: Spiking,
    steps: int | None,
    seed: int,
    background: Background | None,
) -> Model:
    """Fine-tune on the corpus's train split. The reservoir, windows and labels stay as they are."""
    spec, clips = source.spec, corpus.split("train")
    reservoir, nothing = make_reservoir(spec.reservoir, spec.tables), spec.detection.nothing
    recipe = choose_recipe(len(clips), len(spec.labels), spec.windowing, reservoir)
    sounds, classes = clips.sounds, class_numbers(clips, spec.labels)
    if background and nothing is not None:
        sounds, classes, recipe = with_negatives(
            sounds, classes, recipe, background, nothing, reservoir, spec.windowing
        )
    recipe = replace(recipe, steps=steps or recipe.steps)
    task = new_task(sounds, classes, len(spec.labels), nothing, reservoir, spec.windowing, recipe, seed)
    if spiking.code == "rank":
        network = quantise(*rank_network(task))
    else:
        maps = task.augmenter(recipe).examples(CALIBRATION_EXAMPLES)[0]
        network = quantise(sparse_network(layers, task, spiking.sparsity, maps), maps)
        spiking = spiking.model_copy(update={"peaks": peaks_of(network, maps)})
    provenance = spec.provenance | {"converted_from": source.digest[:16], "steps": recipe.steps, "seed": seed}
    changes = {"spiking": spiking, "provenance": provenance, "examples": {}, "watched": []}
    return Model(spec.model_copy(update=changes | {"readout": f"spiking {spiking.code}"}), network)
