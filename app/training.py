"""Training a model, and writing its folder."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hopfkit.core.body import Body
from hopfkit.core.errors import InputError
from hopfkit.core.model import MAX_CLASSES, MODEL_FILES, Model, load_model
from hopfkit.core.outputs import PathLike, check_output, output_folder
from hopfkit.core.progress import note
from hopfkit.core.settings import MelSettings, RawSettings, ReservoirSettings
from hopfkit.data.background import Background, load_background
from hopfkit.data.clip import SPLITS
from hopfkit.data.corpus import Corpus, load_corpus
from hopfkit.data.splits import overlaps
from hopfkit.reporting import held_out, write_report
from hopfkit.reservoir.base import Reservoir
from hopfkit.reservoir.circuit import Circuit
from hopfkit.reservoir.kinds import make_reservoir
from hopfkit.results import Trained
from hopfkit.sources import circuit_settings, source_for
from hopfkit.train.evaluation import Marks, mark
from hopfkit.train.options import TrainOptions, train_options
from hopfkit.train.scoring import Scorer


def load_training_data(
    data: Path, settings: ReservoirSettings, frozen: Model | None = None
) -> tuple[Reservoir, Corpus]:
    """Make the reservoir and read a data set for it, refusing one that nothing can be learnt from."""
    reservoir = make_reservoir(settings, frozen.spec.tables if frozen else None)
    corpus = load_corpus(data, source_for(settings, reservoir, data))
    if len(corpus.labels) < 2:
        raise InputError(f"{data} has only one label, `{corpus.labels[0]}`. Add clips of at least one more.")
    if len(corpus.labels) >= MAX_CLASSES:
        raise InputError(f"{data} has {len(corpus.labels)} labels, over the limit of {MAX_CLASSES - 1}. Merge some.")
    if missing := sorted({*corpus.labels} - {*corpus.split("train").labels}):
        raise InputError(f"{data} has no train clips of {', '.join(missing)}. Add some, or remove those labels.")
    if isinstance(reservoir, Circuit) and corpus.baseline is not None and not frozen:
        reservoir.fit(corpus.split("train").sounds, corpus.baseline)
    return reservoir, corpus


def _notes(corpus: Corpus) -> list[str]:
    notes = []
    if unseen := sorted({*corpus.labels} - {*corpus.split("test").labels}):
        notes.append(f"No test clip has the label {', '.join(unseen[:10])}. Add more speakers or recordings.")
    notes += overlaps(corpus.clips, corpus.keys)
    for text in notes:
        note(f"Note: {text}")
    return notes


def _baselines(data: Path, options: TrainOptions, own_readout: Any) -> dict[str, Marks]:
    from hopfkit.train.trainer import train_model

    marks: dict[str, Marks] = {}
    for settings in (MelSettings(), RawSettings()):
        if settings.kind != options.reservoir.kind:
            note(f"Comparing with --reservoir {settings.kind}")
            reservoir, corpus = load_training_data(data, settings)
            model = train_model(corpus, reservoir, options.model_copy(update={"reservoir": settings}), own_readout)
            marks[settings.kind] = mark(Scorer(model), held_out(corpus))
    return marks


def _frozen(from_model: PathLike | None, head_only: bool, compare: bool) -> Model | None:
    if head_only != (from_model is not None):
        raise InputError("--from and --head-only go together: they retrain the MLP of a trained model.")
    if from_model is None:
        return None
    if compare:
        raise InputError("--compare trains whole models. Leave it out with --head-only.")
    model = load_model(Path(from_model))
    Body.of(model.network)
    return model


def save_model(
    model: Model,
    corpus: Corpus,
    output: Path,
    notes: list[str],
    baselines: dict[str, Marks],
    background: Background | None = None,
    extras: Mapping[str, Callable[[Path], None]] | None = None,
) -> Trained:
    """Score a new model on its held-out clips, and write its folder with the report and any other files."""
    scorer = Scorer(model)
    marks = {name: mark(scorer, part) for name in SPLITS[1:] if (part := corpus.split(name))}
    with output_folder(output, "model") as folder:
        model.write(folder)
        for name, write in (extras or {}).items():
            write(folder / name)
        write_report(folder / "report.html", model, corpus, notes, baselines, background)
    counts = Counter(clip.split for clip in corpus.clips)
    return Trained(
        output=str(output),
        labels=model.spec.labels,
        clips={name: counts[name] for name in SPLITS},
        window_s=model.spec.windowing.window_frames / scorer.reservoir.frame_rate_hz,
        pooling=model.spec.windowing.pooling,
        validation_accuracy=marks["validation"].accuracy if "validation" in marks else None,
        accuracy=marks["test"].accuracy if "test" in marks else None,
        baselines={name: each.accuracy for name, each in baselines.items()},
        notes=notes,
    )


def train(
    data: PathLike,
    output: PathLike,
    *,
    reservoir: str = "bank",
    settings: Mapping[str, float] | None = None,
    readout: Any = "cnn",
    seed: int = 0,
    steps: int | None = None,
    window_s: float | None = None,
    width: float = 1,
    from_model: PathLike | None = None,
    head_only: bool = False,
    compare: bool = False,
    background: PathLike | None = None,
    captures: bool = False,
    channel: str = "",
    activation_channel: str = "",
    rate_hz: float | None = None,
    volts: tuple[float, float] | None = None,
) -> Trained:
    """Train an int8 model on a folder per label or a manifest, and write its folder.

    `settings` changes the reservoir's, such as {"compression": 1000}. `readout` is a name, a Keras
    model, or a function from ((frames, channels), classes) to a Keras model. With `captures`, the
    files are a real oscillator's recorded state; docs/captures.md explains the options after it.
    """
    data, output, frozen = Path(data), Path(output), _frozen(from_model, head_only, compare)
    name, own_readout = (readout.lower(), None) if isinstance(readout, str) and readout != "own" else ("own", readout)
    if isinstance(own_readout, str):
        raise InputError("Pass your own readout from Python, as a Keras model.")
    choices = {"readout": name, "seed": seed, "steps": steps, "window_s": window_s, "width": width}
    options = train_options(reservoir, None if captures else settings, **choices)
    if captures and (compare or background):
        raise InputError("--compare and --background need sound. Leave them out with --captures.")
    if not captures and (channel or activation_channel or rate_hz or volts):
        raise InputError("--channel, --activation-channel, --rate-hz and --volts describe captures. Add --captures.")
    if captures and not frozen:
        reading = {"channel": str(channel), "activation_channel": str(activation_channel), "file_rate_hz": rate_hz}
        options = options.model_copy(
            update={"reservoir": circuit_settings(data, {**(settings or {}), **reading}, volts)}
        )
    if frozen:
        options = options.model_copy(update={"reservoir": frozen.spec.reservoir})
    check_output(output, "model", MODEL_FILES)
    made, corpus = load_training_data(data, options.reservoir, frozen)
    negatives = load_background(Path(background), made.audio_rate_hz) if background else None
    notes = _notes(corpus)

    from hopfkit.train.trainer import train_model  # TensorFlow loads only once the input is known to be good.

    model = train_model(corpus, made, options, own_readout, frozen, negatives)
    return save_model(
        model, corpus, output, notes, _baselines(data, options, own_readout) if compare else {}, negatives
    )
