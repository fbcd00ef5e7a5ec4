"""The verbs that need a board."""

import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from hopfkit.core.build import load_build
from hopfkit.core.errors import CheckError, InputError
from hopfkit.core.model import load_model
from hopfkit.core.outputs import PathLike, output_file
from hopfkit.core.progress import note
from hopfkit.device.board import FLASH_BASE, Board
from hopfkit.device.flashing import copy_to_drive, read_store, run_openocd
from hopfkit.device.learnt import STORE_END, STORE_OFFSET, stored_owners
from hopfkit.device.protocol import Message, Reply, Request, restart_cause
from hopfkit.device.reports import Identity, Levels, identify, store_report
from hopfkit.device.serial_port import SerialBoard, connect, find_port
from hopfkit.emulating import compare_with_host
from hopfkit.listening import event_of
from hopfkit.read_back import from_replies
from hopfkit.results import Flashed, Monitoring, Recorded, Verification

MAX_RECORDING_S = 3600


def _learnt_on_serial_port() -> bool:
    """A drive cannot be read, so this asks the firmware, if an ST-Link's port is there and answers."""
    with suppress(InputError), connect(find_port(adapters=False)) as board:
        return from_replies(board.exchange([Message(Request.READ)]), board.name).method != "factory"
    return False


def flash(
    build: PathLike, *, drive: PathLike | None = None, probe: str | None = None, discard_learnt: bool = False
) -> Flashed:
    """Write a build to its board through OpenOCD or, with `drive`, through the board's USB drive.

    The same model, exported with `learn`, keeps what the board has learnt. Anything that would lose it is refused.
    """
    build, built, digest = Path(build), load_build(Path(build)), bytes.fromhex(load_model(Path(build)).digest[:16])
    board, save = (
        Board.model_validate(built.board),
        "Save it with `hopfkit teach PORT -o MODEL`, then add --discard-learnt",
    )
    if drive:
        if not discard_learnt and (built.learn or _learnt_on_serial_port()):
            raise InputError(f"The USB drive erases whatever a board has learnt. {save}, or leave out --drive.")
        copy_to_drive(build / "firmware.bin", Path(drive), board)
        return Flashed(board.name, "drive")
    if not discard_learnt and stored_owners(read_store(board, probe)) - ({digest} if built.learn else set()):
        raise InputError(f"The board has learnt sounds that {build} would lose. {save}.")
    erase = [f"flash erase_address pad {FLASH_BASE + STORE_OFFSET:#x} {STORE_END - STORE_OFFSET:#x}"] * discard_learnt
    run_openocd(board, probe, [*erase, "program firmware.elf verify"], build)
    return Flashed(board.name, "openocd")


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)


def monitor(
    *,
    port: str | None = None,
    seconds: float | None = None,
    calibrate: bool = False,
    show: Callable[[str], None] = note,
) -> Monitoring:
    """Show a board's events and levels until Ctrl-C, or for so many seconds of its time."""
    seen = Monitoring([], [], 0, 0)
    with connect(port) as board, suppress(KeyboardInterrupt):
        identity, reports = identify(board, board.name), 0
        show(f"{board.name}: {identity.board}, listening by {identity.input}. Ctrl-C ends this.")
        if calibrate and any([*board.exchange([Message(Request.CALIBRATE)])][-1].payload):
            raise InputError(f"{board.name} has no circuit to calibrate. Leave out --calibrate.")
        for reply in board.exchange([Message(Request.READ)] * identity.learns):
            if reply.type == Reply.STORE:
                show(store_report(reply))
        while seconds is None or reports < seconds:
            message = board.receive()
            if message.type == Reply.EVENT:
                seen.events.append(event := event_of(message))
                show(
                    f"{event.time_s:9.2f} s  {_printable(event.label)}"
                    + (f" ({event.probability:.0%})" if event.probability else "")
                )
            elif message.type == Reply.STARTED:
                seen.restarts.append(restart_cause(message))
                show(f"The board restarted after {seen.restarts[-1]}.")
            elif message.type == Reply.STORE:
                show(store_report(message))
            elif message.type == Reply.BASELINE:
                show(f"The circuit's baseline is {np.frombuffer(message.payload, '<i2').tolist()}.")
            elif message.type == Reply.LEVELS:
                levels, reports = Levels.of(message, identity.input), reports + 1
                losses = f"{levels.lost_s - seen.lost_s:.2f} s of sound lost" * (levels.lost_s > seen.lost_s)
                garbage = "damaged serial frames" * (levels.damaged_frames > seen.damaged_frames)
                level = f"level {levels.mean_db:.0f} dB, peak {levels.peak_db:.0f} dB"
                show(f"{levels.time_s:9.2f} s  {'; '.join(filter(None, (level, levels.advice, losses, garbage)))}")
                seen = replace(seen, lost_s=levels.lost_s, damaged_frames=levels.damaged_frames)
    return seen


def _take(board: SerialBoard, identity: Identity, seconds: float) -> bytes:
    def switch(on: bool) -> Levels:
        replies = [*board.exchange([Message(Request.RECORD, bytes([on]))])]
        return Levels.of([reply for reply in replies if reply.type == Reply.LEVELS][-1], identity.input)

    audio, size, before = bytearray(), 2 * round(seconds * identity.rate_hz), switch(True)
    try:
        while len(audio) < size:
            message = board.receive()
            audio += message.payload * (message.type == Reply.AUDIO)
            if message.type == Reply.STARTED or (message.type == Reply.LEVELS and not message.words()[3]):
                raise CheckError(f"{board.name} has no input. Check it with `hopfkit monitor`.")
    finally:
        after = switch(False)
    if after.lost_s > before.lost_s:
        raise CheckError(f"{board.name} lost some sound, so this clip is not saved. Record it again.")
    return bytes(audio[:size])


def record(label: str, output: PathLike, *, port: str | None = None, clips: int = 10, seconds: float = 2) -> Recorded:
    """Save clips from a board's own input in `output`/`label`, after any that are there."""
    if not re.fullmatch(r"[^./\\\0][^/\\\0]{0,99}", label):
        raise InputError(f"`{label}` cannot name a folder. Use no slashes, and no leading dot.")
    if clips < 1 or not 0.1 <= seconds <= MAX_RECORDING_S:
        raise InputError(f"Record at least one clip, of 0.1 to {MAX_RECORDING_S} seconds.")
    names = (Path(output, label, f"{number:04}.wav") for number in itertools.count(1))
    paths = list(itertools.islice((path for path in names if not path.exists()), clips))
    with connect(port) as board:
        identity = identify(board, board.name)
        for number, path in enumerate(paths, 1):
            note(f"Recording {number} of {clips} for {seconds:g} s: make the sound `{label}` now.")
            samples = np.frombuffer(_take(board, identity, seconds), "<i2")
            with output_file(path) as staged:
                soundfile.write(staged, samples, identity.rate_hz)
    return Recorded(list(map(str, paths)), identity.rate_hz)


def verify(build: PathLike, data: PathLike, *, port: str | None = None, split: str | None = None) -> Verification:
    """Have a board score clips, compare its every byte with the host's, and read its cycle counter."""
    built, model = load_build(Path(build)), load_model(Path(build))
    with connect(port) as board:
        identity, slots = identify(board, board.name), list[int]()
        if not model.digest.startswith(identity.digest):
            raise InputError(f"{board.name} runs another model. Run `hopfkit flash {build}` first.")
        if identity.learns:
            found = from_replies(board.exchange([Message(Request.READ)]), board.name)
            model, slots = found.model, found.slots
        comparison = compare_with_host(board, model, Path(data), split, slots)
    cycles = max(answer.dwt_cycles for answer in comparison.answers)
    latency_ms = Board.model_validate(built.board).milliseconds(cycles / built.costs.window_s)
    late = [f"Latency is {latency_ms} ms, over its budget of {built.budget_ms:g}."] * (latency_ms > built.budget_ms)
    return Verification(
        accuracy=comparison.accuracy,
        clips=len(comparison.answers),
        mismatches=len(comparison.mismatches),
        cycles=cycles,
        modelled_cycles=built.costs.window_cycles + built.costs.window_stalls,
        latency_ms=latency_ms,
        stack_bytes=max(answer.stack_bytes for answer in comparison.answers),
        failures=comparison.failures + late,
    )
