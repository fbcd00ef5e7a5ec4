"""A labelled piece of a file."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from hopfkit.core.errors import InputError

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {split: split for split in SPLITS} | {"training": "train", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(("val", "valid", "dev"), "validation")
# File names that give a speaker or a source recording.
GROUP_PATTERNS = (
    r"([0-9a-f]{8})_nohash_\d+",  # Speech Commands
    r"\d_([a-z]+)_\d+",  # Free Spoken Digits
    r"(\d+)-\d-\d+-\d+",  # UrbanSound8K
    r"\d-(\d+)-[A-Z](?:-\d+)?",  # ESC
)


@dataclass(frozen=True)
class Clip:
    """Group, split and fold are empty when they are not known. Without a span, it is the whole file."""

    path: Path
    label: str
    group: str = ""
    split: str = ""
    fold: str = ""
    span_s: tuple[float, float] | None = None


def split_name(text: str) -> str:
    """One of SPLITS, from any usual spelling."""
    if text.lower() not in SPLIT_NAMES:
        raise InputError(f"`{text}` is not a split. Use train, validation or test.")
    return SPLIT_NAMES[text.lower()]


def label_of(text: str) -> str:
    """macOS stores accents apart from their letters, and a folder's name need not be UTF-8 at all."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode().replace("\0", ""))


def named_group(path: Path) -> str:
    """The speaker or recording that a file's name gives, if any."""
    return next((found[1] for pattern in GROUP_PATTERNS if (found := re.fullmatch(pattern, path.stem))), "")
