"""Detecting sounds in a long recording, on the host or through a build's emulated input."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hopfkit.core.arrays import Int16
from hopfkit.core.build import is_build
from hopfkit.core.errors import CheckError, InputError
from hopfkit.core.model import Model, load_model
from hopfkit.core.outputs import PathLike, check_output_file, output_file
from hopfkit.data.audacity import label_text
from hopfkit.device import inputs
from hopfkit.device.inputs import Input, Stretch
from hopfkit.device.protocol import Message, Reply, after_start, restart_cause
from hopfkit.device.reports import Levels
from hopfkit.emulating import open_build
from hopfkit.reservoir.base import Reservoir
from hopfkit.reservoir.kinds import make_reservoir
from hopfkit.reservoir.nodes import NodeReservoir
from hopfkit.results import Event, Listening
from hopfkit.sources import read_files
from hopfkit.train.detection import detect, hear, with_quiet_tail
from hopfkit.train.scoring import Scorer, as_audio

START_BLOCKS = inputs.SETTLING_BLOCKS + inputs.CALIBRATION_BLOCKS


def input_stretches(sound: Int16, reservoir: Reservoir, source: Input, family: str) -> Iterator[Stretch]:
    """What an input makes of a sound. A circuit is first given silence, while the firmware calibrates."""
    sound = with_quiet_tail(sound, reservoir.audio_rate_hz)
    if not isinstance(reservoir, NodeReservoir):
        yield from inputs.through_microphone(sound, source, family)
        return
    block = reservoir.audio_rate_hz // inputs.BLOCK_HZ
    codes = reservoir.sense(as_audio(np.pad(sound, (START_BLOCKS * block, -len(sound) % block)))[None])[0]
    yield Stretch(codes.astype("<u2").tobytes(), codes)


def _on_host(model: Model, recording: Path, source: Input) -> list[Event]:
    scorer = Scorer(model)
    reservoir, (sound,) = scorer.reservoir, read_files(scorer, [recording])
    samples = np.concatenate([stretch.samples for stretch in input_stretches(sound, reservoir, source, "f4")])
    if isinstance(reservoir, NodeReservoir):
        block = reservoir.rate_hz // inputs.BLOCK_HZ
        quiet, samples = samples[inputs.SETTLING_BLOCKS * block : START_BLOCKS * block], samples[START_BLOCKS * block :]
        reservoir.tables["baseline"] = inputs.mean_periods(quiet, reservoir.nodes)
    events = detect(hear(scorer, samples), model.spec.detection)
    return [Event(round(event.time_s, 2), scorer.labels[event.label], event.share / 256) for event in events]


def event_of(report: Message, skipped_blocks: int = 0) -> Event:
    """Reply.EVENT, unpacked."""
    blocks, slot, share = struct.unpack_from("<IiI", report.payload)
    label = report.payload[12:].decode(errors="replace")
    return Event(round((blocks - skipped_blocks) / inputs.BLOCK_HZ, 2), label, share / 256 if slot >= 0 else None)


def _in_renode(build: Path, recording: Path) -> tuple[list[Event], int]:
    record, model, emulator = open_build(build)
    reservoir, source = make_reservoir(model.spec.reservoir, model.spec.tables), Input[record.input.upper()]
    (sound,) = read_files(Scorer(model), [recording])
    raw = b"".join(each.raw for each in input_stretches(sound, reservoir, source, emulator.board.family))
    replies = after_start(emulator.play(raw, source, reservoir.rate_hz))
    for restart in (reply for reply in replies if reply.type == Reply.STARTED):
        raise CheckError(f"{build} restarted in Renode after {restart_cause(restart)}.")
    last = Levels.of([reply for reply in replies if reply.type == Reply.LEVELS][-1], record.input)
    sent_s = len(raw) // inputs.raw_block_bytes(source, emulator.board.family, reservoir.rate_hz) / inputs.BLOCK_HZ
    skipped = START_BLOCKS * (source == Input.CIRCUIT)
    events = [event_of(reply, skipped) for reply in replies if reply.type == Reply.EVENT]
    return events, round((last.lost_s + abs(sent_s - last.time_s)) * reservoir.rate_hz)


def listen(
    target: PathLike, recording: PathLike, *, input: str | None = None, labels: PathLike | None = None
) -> Listening:
    """The events that a board would raise. `labels` is a file to write them to, for Audacity."""
    target, model = Path(target), load_model(Path(target))
    if labels:
        check_output_file(Path(labels))
    if not is_build(target):
        events, lost = _on_host(model, Path(recording), inputs.choose_input(input, model.spec.reservoir.kind, None)), 0
    elif input:
        raise InputError(f"{target} is a build, whose input was chosen at export. Leave out --input.")
    else:
        events, lost = _in_renode(target, Path(recording))
    if labels:
        reservoir = make_reservoir(model.spec.reservoir, model.spec.tables)
        window_s = model.spec.windowing.window_frames / reservoir.frame_rate_hz
        text = label_text((max(event.time_s - window_s, 0), event.time_s, event.label) for event in events)
        with output_file(Path(labels)) as staged:
            staged.write_text(text, encoding="utf-8")
    failures = [f"The firmware lost {lost} samples. Train a smaller model, or choose a faster --board."] * (lost > 0)
    return Listening(events, lost, failures)
