"""What a file, data set, model or build holds, and what is wrong with it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from hopfkit.core.build import is_build, load_build
from hopfkit.core.errors import InputError
from hopfkit.core.model import load_model
from hopfkit.core.nodes import UnsupportedError
from hopfkit.core.outputs import PathLike
from hopfkit.data.audio import AUDIO_SUFFIXES, audio_fault, open_sound, sound_blocks
from hopfkit.data.clip import Clip
from hopfkit.data.dataset import SOUND_SUFFIXES, find_clips
from hopfkit.data.signals.formats import READERS, read_signal
from hopfkit.data.splits import overlaps
from hopfkit.data.survey import Survey, survey_blocks
from hopfkit.results import ChannelFacts, DataFacts, ModelFacts, SignalFacts

LOPSIDED = 3  # times as many clips in the largest label as in the smallest


def _survey(path: Path, digest: Callable[[bytes], object] = len) -> list[Survey]:
    """`digest` is fed the samples."""
    if path.suffix.lower() not in AUDIO_SUFFIXES:
        channels = read_signal(path)
        digest(channels[0].values.tobytes())
        return [survey_blocks([c.name], [c.values[:, None]], len(c.values), c.rate_hz, False)[0] for c in channels]
    try:
        with open_sound(path) as sound:
            blocks = (block for block in sound_blocks(sound) if digest(block.tobytes()) or True)
            return survey_blocks(
                [str(n + 1) for n in range(sound.channels)], blocks, sound.frames, sound.samplerate, True
            )
    except (ValueError, soundfile.LibsndfileError) as error:
        raise InputError(f"{audio_fault(path, error)}. Copy or export it again.") from None


def _signal(path: Path, plot: Path | None) -> SignalFacts:
    surveys = _survey(path)
    first = surveys[0]
    problems = [f"Channel {each.name}: {problem}." for each in surveys for problem in each.problems]
    problems += ["It gives no steady rate."] * (first.rate_hz is None)
    problems += ["Its channels differ in rate or length. The figures above are the first one's."] * (
        len({(each.rate_hz, each.samples) for each in surveys}) > 1
    )
    if plot:
        from hopfkit.report import figures, plots

        figures.save_plot(
            plots.signal_plot(path.name, [(each.name, each.rate_hz, each.outline) for each in surveys]), plot
        )
    details = [ChannelFacts(s.name, s.rate_hz, s.samples, s.minimum, s.maximum, s.mean) for s in surveys]
    duration_s = first.samples / first.rate_hz if first.rate_hz else None
    return SignalFacts("signal", first.rate_hz, len(surveys), first.samples, duration_s, details, problems)


def _clips(root: Path) -> list[Clip]:
    try:
        return find_clips(root)
    except InputError:
        return find_clips(root, SOUND_SUFFIXES | READERS.keys())


def _data(root: Path, plot: Path | None) -> DataFacts:
    clips, problems, keys, lengths_s = _clips(root), [], {}, {}
    rates: Counter[str] = Counter()
    for path in dict.fromkeys(clip.path for clip in clips):
        digest = hashlib.sha256()
        try:
            surveys = _survey(path, digest.update)
        except InputError as error:
            problems.append(str(error))
            continue
        first, keys[path] = surveys[0], digest.hexdigest()
        lengths_s[path] = first.samples / first.rate_hz if first.rate_hz else 0
        rates[f"{first.rate_hz or 0:g}"] += 1
        problems += [f"{path}: {problem}." for problem in dict.fromkeys(p for each in surveys for p in each.problems)]
    sizes = Counter(clip.label for clip in clips)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for clip in clips:
        counts[clip.label][clip.split or "unsplit"] += 1
    (largest, most), (smallest, fewest) = sizes.most_common()[0], sizes.most_common()[-1]
    general = overlaps(clips, [f"{keys[c.path]}{c.span_s}" if c.path in keys else "" for c in clips])
    general += [f"The labels are lopsided: {largest} has {most} clips, and {smallest} has {fewest}."] * (
        most > LOPSIDED * fewest
    )
    general += ["There is only one label."] * (len(sizes) == 1)
    durations = [float(np.ptp(clip.span_s)) if clip.span_s else lengths_s.get(clip.path, 0) for clip in clips]
    if plot:
        from hopfkit.report import figures, plots

        figures.save_plot(plots.data_plot(sizes, durations), plot)
    labels = {label: dict(counts[label]) for label in sorted(counts)}
    return DataFacts("data set", len(clips), round(sum(durations), 2), labels, dict(rates), general + problems)


def _model(path: Path, plot: Path | None) -> ModelFacts:
    from hopfkit.core.tflite import read_nodes
    from hopfkit.export.frontend import load_graph
    from hopfkit.export.network import read_network

    if plot:
        raise InputError("Only a signal file or a data set has a plot. A model's are in its report.html.")
    model = load_model(path) if path.is_dir() else None
    network, problems = model.network if model else read_network(path), []
    try:
        operators = Counter(node.kind for node in read_nodes(network)[0])
    except UnsupportedError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    try:
        load_graph(network)
    except UnsupportedError as error:
        problems.append(f"It cannot be compiled: {error}.")
    facts: dict[str, Any] = (
        model.spec.model_dump(mode="json", exclude={"tables", "splits"}) | {"digest": model.digest[:16]}
        if model
        else {}
    )
    if is_build(path):
        from hopfkit.costs import against_budgets
        from hopfkit.renode.image import load_image

        firmware = against_budgets(path, load_build(path), load_image(path / "firmware.elf"))
        facts |= {
            name: getattr(firmware, name) for name in ("board", "input", "flash_bytes", "ram_bytes", "latency_ms")
        }
        problems += firmware.failures
    kind = "build" if is_build(path) else "model" if model else "network"
    return ModelFacts(kind, facts.pop("labels", []), dict(operators), facts, problems)


def inspect(path: PathLike, *, plot: PathLike | None = None) -> SignalFacts | DataFacts | ModelFacts:
    """Describe anything readable. Problems are reported, not raised. `plot` is a PNG file to write."""
    path, picture = Path(path), Path(plot) if plot else None
    if path.suffix.lower() == ".tflite" or is_build(path) or (path / "model.json").exists():
        return _model(path, picture)
    return _data(path, picture) if path.is_dir() else _signal(path, picture)
