"""What listening firmware says, unpacked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from hopfkit.core.errors import InputError
from hopfkit.device.inputs import BLOCK_HZ
from hopfkit.device.protocol import VERSION, Message, Reply, Request, Target

QUIET_DB, CLIPPED_SHARE = -75, 0.001


@dataclass(frozen=True)
class Identity:
    """What a board is running."""

    digest: str
    board: str
    input: str
    rate_hz: int
    labels: list[str]

    @classmethod
    def of(cls, replies: Iterable[Message], place: str) -> Self:
        parts = {Reply.IDENTITY.value: b"", Reply.LABELS.value: b""}
        for reply in replies:
            parts[reply.type] = parts.get(reply.type, b"") + reply.payload
        version, *fields = parts[Reply.IDENTITY].decode(errors="replace").split(" ")
        if version != str(VERSION) or len(fields) != 4 or not fields[3].isdecimal():
            raise InputError(f"{place} runs firmware from another version of hopfkit. Export and flash it again.")
        labels = parts[Reply.LABELS].decode(errors="replace").split("\0")[:-1]
        return cls(fields[0], fields[1], fields[2], int(fields[3]), labels)


def identify(target: Target, place: str) -> Identity:
    """Ask."""
    return Identity.of(target.exchange([Message(Request.HELLO)]), place)


@dataclass(frozen=True)
class Levels:
    """Counts since the firmware started, and the input since its last report. Levels are in dB of full scale."""

    time_s: float
    lost_s: float
    damaged_frames: int
    samples: int
    clipped: int
    peak_db: float
    mean_db: float

    @classmethod
    def of(cls, report: Message, source: str) -> Self:
        blocks, lost_blocks, damaged, samples, clipped, peak, total = report.words()
        full_scale = 2048 if source == "circuit" else 32768
        peak_db, mean_db = (
            round(20 * math.log10(max(size, 0.1) / full_scale), 1) for size in (peak, total / (samples or 1))
        )
        return cls(blocks / BLOCK_HZ, lost_blocks / BLOCK_HZ, damaged, samples, clipped, peak_db, mean_db)

    @property
    def advice(self) -> str:
        if not self.samples:
            return "no input: check the microphone's clock and wiring"
        if self.clipped > CLIPPED_SHARE * self.samples:
            return "clipping: lower the gain"
        return "silent: check the microphone's power, wiring and gain" if self.peak_db < QUIET_DB else ""
