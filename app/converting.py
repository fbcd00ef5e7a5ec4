"""`hopfkit spikes convert`: a trained model as a spiking one, with the work that each does."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hopfkit.core.arrays import Int8
from hopfkit.core.errors import InputError, first_fault
from hopfkit.core.model import MODEL_FILES, Model, load_model
from hopfkit.core.outputs import PathLike, check_output
from hopfkit.core.settings import Spiking
from hopfkit.costs import measure_model
from hopfkit.data.background import load_background
from hopfkit.data.corpus import Corpus
from hopfkit.device.board import DEFAULT_BOARD, load_board
from hopfkit.reporting import held_out
from hopfkit.results import Converted
from hopfkit.sources import read_data
from hopfkit.spikes.layers import layers_of
from hopfkit.spikes.networks import SteppedNetwork, Work, first_spike_work
from hopfkit.spikes.rank_readout import RANK_NEURONS
from hopfkit.train.evaluation import class_numbers, mark
from hopfkit.train.options import train_options
from hopfkit.train.scoring import Scorer
from hopfkit.training import save_model

NIR_FILE = "network.nir"


def _work(model: Model, maps: Int8) -> Work:
    assert model.spec.spiking
    if model.spec.spiking.code == "ttfs":
        return first_spike_work(model, maps)
    if model.spec.spiking.code == "rank":
        inputs, neurons = maps[0].size, RANK_NEURONS * len(model.spec.labels)
        return Work(inputs * neurons, inputs + neurons, inputs)
    network = SteppedNetwork(model)
    return Work(*np.mean([astuple(network.run(each)[1]) for each in maps], axis=0).tolist())


def _loudest_maps(scorer: Scorer, corpus: Corpus) -> Int8:
    return np.array([scorer.loudest_window(scored.features) for scored in scorer.score(corpus.sounds)])


def _readout_cycles(model: Model) -> int:
    costs, _ = measure_model(model, load_board(DEFAULT_BOARD))
    return costs.window_cycles - costs.feature_cycles


def convert_spikes(
    model: PathLike,
    data: PathLike,
    output: PathLike,
    *,
    code: str = "ttfs",
    sparsity: float = 1,
    time_steps: int = 128,
    threshold: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    background: PathLike | None = None,
) -> Converted:
    """Write a spiking model folder. docs/spikes.md explains the options."""
    source, output = load_model(Path(model)), Path(output)
    train_options("bank", None, seed=seed, steps=steps)
    try:
        chosen = {"code": code.lower(), "sparsity": sparsity, "steps": time_steps, "threshold": threshold}
        spiking = Spiking.model_validate(chosen)
    except ValidationError as error:
        raise InputError(f"{first_fault(error)}. See docs/spikes.md.") from None
    if source.spec.spiking or source.spec.reservoir.kind != "bank":
        raise InputError(f"{model} is already spiking, or is not on the bank. Give a model from `hopfkit train`.")
    scorer, layers = Scorer(source), layers_of(source.network, source.spec.windowing.window_frames)
    check_output(output, "model", (*MODEL_FILES, NIR_FILE))
    corpus = read_data(scorer, Path(data), None)
    class_numbers(corpus, scorer.labels)
    taught, nothing = {*corpus.split("train").labels}, source.spec.detection.nothing
    if background and nothing is not None:
        taught.add(scorer.labels[nothing])
    if missing := [label for label in scorer.labels if label not in taught]:
        raise InputError(f"{data} has no train clips of {', '.join(missing)}. Give the model's data and --background.")
    negatives = load_background(Path(background), scorer.reservoir.audio_rate_hz) if background else None

    from hopfkit.train.converting import convert_model

    made, test = convert_model(source, layers, corpus, spiking, steps, seed, negatives), held_out(corpus)
    extras = {NIR_FILE: SteppedNetwork(made).write_nir} if spiking.code == "rate" else {}
    trained = save_model(made, corpus, output, [], {}, negatives, extras)
    work = _work(made, _loudest_maps(scorer, test))
    return Converted(
        output=str(output),
        code=spiking.code,
        validation_accuracy=trained.validation_accuracy,
        accuracy=mark(Scorer(made), test).accuracy if trained.accuracy is None else trained.accuracy,
        source_accuracy=mark(scorer, test).accuracy,
        operations=round(work.synaptic_events + work.neuron_updates),
        source_operations=sum(layer.operations for layer in layers),
        synaptic_events=round(work.synaptic_events),
        time_steps=round(work.steps),
        cycles=_readout_cycles(made) if made.spec.is_its_network else None,
        source_cycles=_readout_cycles(source),
    )
