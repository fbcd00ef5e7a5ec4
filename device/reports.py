"""What listening firmware says, unpacked."""

import math
import re
from dataclasses import dataclass
from typing import Self

from hopfkit.core.errors import InputError
from hopfkit.device.inputs import BLOCK_HZ
from hopfkit.device.learnt import FINDINGS
from hopfkit.device.protocol import VERSION, Message, Reply, Request, Status, Target

QUIET_DB, CLIPPED_SHARE = -75, 0.001


@dataclass(frozen=True)
class Identity:
    """What a board is running."""

    digest: str
    board: str
    input: str
    rate_hz: int
    learns: bool


def identify(target: Target, place: str) -> Identity:
    """Ask."""
    text = b"".join(
        reply.payload for reply in target.exchange([Message(Request.HELLO)]) if reply.type == Reply.IDENTITY
    )
    if not (
        fields := re.fullmatch(rf"{VERSION} (\w{{16}}) ([\w-]+) (\w+) (\d+) ([01])", text.decode(errors="replace"))
    ):
        raise InputError(f"{place} runs firmware from another version of hopfkit. Export and flash it again.")
    return Identity(fields[1], fields[2], fields[3], int(fields[4]), fields[5] == "1")


def store_report(report: Message) -> str:
    """Reply.STORE in words."""
    status, found, examples, _ = report.words()
    findings = [f"It passed over {text}." for bit, text in FINDINGS.items() if found & bit]
    refusal = [f"The last change was dropped: {Status(status).name.lower().replace('_', ' ')}."] * bool(status)
    return " ".join([*refusal, f"The board holds {examples} taught examples.", *findings])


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
