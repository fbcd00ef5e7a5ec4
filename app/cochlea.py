"""`hopfkit spikes cochlea`: firmware that sends the bank's features as address events."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hopfkit.core.arrays import Int8, Int16
from hopfkit.core.errors import CheckError
from hopfkit.core.outputs import PathLike, output_folder
from hopfkit.core.settings import BankSettings
from hopfkit.data.audio import read_clips
from hopfkit.data.corpus import Source, load_corpus
from hopfkit.device.board import DEFAULT_BOARD, Board, load_board
from hopfkit.device.inputs import Input, choose_input, through_microphone
from hopfkit.device.protocol import BAUD, Reply, after_start, restart_cause
from hopfkit.export.firmware import build_cochlea
from hopfkit.export.spikes import write_encoder_library
from hopfkit.export.toolchain import link_library
from hopfkit.renode.bench import IDLE_FUNCTION, Bench
from hopfkit.renode.image import load_image
from hopfkit.renode.runner import Emulator
from hopfkit.reservoir.bank import Bank
from hopfkit.results import Cochlea
from hopfkit.spikes.codes import code_named
from hopfkit.spikes.codes.base import Code
from hopfkit.spikes.events import Events

FITTED_FRAMES, TIMED_FRAMES, CHECKED_S = 20_000, 100, 20
BITS_A_SPIKE = 44  # Four bytes on the UART, with their share of the framing.


def encoder_cycles(code: Code, frames: Int8) -> float:
    """The mean for a frame, modelled. Each spike goes to a function that only returns."""
    with tempfile.TemporaryDirectory() as scratch:
        write_encoder_library(code, frames.shape[1], "net", Path(scratch))
        link_library(Path(scratch), "net_init", Path(scratch, "library.elf"))
        bench = Bench(load_image(Path(scratch, "library.elf")))
    state, timed = bench.put(bytes(1 << 22)), frames[:TIMED_FRAMES]
    bench.call("net_init", state, IDLE_FUNCTION, 0)
    bench.trace.clear()
    for frame in timed:
        bench.call("net_encode", state, bench.put(frame.astype("<i2").tobytes()))
    return bench.count().cycles / len(timed)


def _check(elf: Path, board: Board, source: Input, bank: Bank, code: Code, sound: Int16) -> tuple[int, int]:
    """The spikes that Renode sends for a sound at the input, and how many differ from the host's."""
    stretches = list(through_microphone(sound, source, board.family))
    replies = after_start(Emulator(elf, board).play(b"".join(each.raw for each in stretches), source, bank.rate_hz))
    sent = []
    for reply in replies:
        if reply.type != Reply.SPIKES:
            raise CheckError(f"The cochlea restarted in Renode after {restart_cause(reply)}.")
        first_step = reply.words()[0] * code.shape[0]
        sent += [(first_step + step, at) for step, at in np.frombuffer(reply.payload[8:], "<i2,<u2").tolist()]
    features = bank.features(np.concatenate([each.samples for each in stretches])[None])[0]
    events = Events.of(code.stream().push(features), 1)
    wanted = set(zip(events.steps.tolist(), events.addresses.tolist(), strict=True))
    return len(sent), len(wanted.symmetric_difference(sent)) + len(sent) - len(set(sent))


def export_cochlea(
    data: PathLike,
    output: PathLike,
    *,
    code: str = "sf",
    parameters: dict[str, Any] | None = None,
    board: str = DEFAULT_BOARD,
    input: str | None = None,
    check: bool = True,
) -> Cochlea:
    """Fit a code to a recording or a data set, build the firmware, and check its spikes in Renode."""
    data, kind, target, bank = Path(data), code_named(code), load_board(board), Bank(BankSettings())
    source = choose_input(input, "bank", target)
    sounds = read_clips([data], bank.rate_hz) if data.is_file() else load_corpus(data, Source(bank.rate_hz)).sounds
    sound = np.concatenate(sounds[:: sum(map(len, sounds)) // (FITTED_FRAMES * bank.hop_samples) + 1])
    features = bank.features(sound[None])[0]
    fitted = kind.fit(features, **(parameters or {}))
    with output_folder(Path(output), "cochlea") as folder:
        write_encoder_library(fitted, bank.channels, "cochlea", folder / "lib", bank)
        (folder / "code.json").write_text(fitted.model_dump_json(indent=1))
        build_cochlea("cochlea", target, source, bank.rate_hz, folder)
        elf, heard = folder / "firmware.elf", sound[: CHECKED_S * bank.rate_hz]
        spikes, mismatches = _check(elf, target, source, bank, fitted, heard) if check else (None, None)
        image = load_image(elf)
    rate = (
        np.count_nonzero(fitted.encode(features[:FITTED_FRAMES]))
        / min(len(features), FITTED_FRAMES)
        * bank.frame_rate_hz
    )
    failures = [f"{mismatches} spikes differ from the host's. Choose a sparser code, or a faster --board."] * bool(
        mismatches
    )
    if rate * BITS_A_SPIKE > BAUD:
        failures.append(f"{rate:,.0f} spikes a second overflow the UART's {BAUD // BITS_A_SPIKE:,}. Use fewer steps.")
    if len(image.flash) > 1024 * target.flash_kb or image.ram_bytes > 1024 * target.ram_kb:
        failures.append(f"The firmware does not fit the {target.name}. Use a smaller code.")
    cycles = round(encoder_cycles(fitted, features) * bank.frame_rate_hz)
    sizes = len(image.flash), image.ram_bytes
    return Cochlea(str(output), code.lower(), target.name, *sizes, round(rate, 1), cycles, spikes, mismatches, failures)
