"""A data set: a folder per label, or a folder with manifest.csv."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from hopfkit.core.errors import InputError, listing
from hopfkit.core.progress import note
from hopfkit.data.audio import AUDIO_SUFFIXES
from hopfkit.data.manifest import read_manifest

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {split: split for split in SPLITS} | {"training": "train", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(("val", "valid", "dev"), "validation")
UNDECODABLE_SUFFIXES = {".aac", ".m4a", ".webm", ".wma"}  # Sound, so never to be passed over in silence.
# File names that give a speaker or a source recording.
GROUP_PATTERNS = (
    r"([0-9a-f]{8})_nohash_\d+",  # Speech Commands
    r"\d_([a-z]+)_\d+",  # Free Spoken Digits
    r"(\d+)-\d-\d+-\d+",  # UrbanSound8K
    r"\d-(\d+)-[A-Z](?:-\d+)?",  # ESC
)


@dataclass(frozen=True)
class Clip:
    """One labelled file. Group, split and fold are empty when they are not known."""

    path: Path
    label: str
    group: str = ""
    split: str = ""
    fold: str = ""


def split_name(text: str) -> str:
    """One of SPLITS, from any usual spelling."""
    if text.lower() not in SPLIT_NAMES:
        raise InputError(f"`{text}` is not a split. Use train, validation or test.")
    return SPLIT_NAMES[text.lower()]


def _label(text: str) -> str:
    # macOS stores accents apart from their letters, and a folder's name need not be UTF-8 at all.
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def _named_group(path: Path) -> str:
    return next((found[1] for pattern in GROUP_PATTERNS if (found := re.fullmatch(pattern, path.stem))), "")


def _from_manifest(manifest: Path) -> list[Clip]:
    clips: dict[Path, Clip] = {}
    for number, row in read_manifest(manifest):
        place = f"{manifest}, line {number}"
        path = manifest.parent / row["path"].replace("\\", "/")
        try:
            split = row["split"] and split_name(row["split"])
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        clip = Clip(path, _label(row["label"]), row["group"] or _named_group(path), split, row["fold"])
        if clips.setdefault(path, clip) != clip:
            raise InputError(f"{place} lists {row['path']} again, with other values. Keep one of the lines.")
    unsplit = [str(clip.path) for clip in clips.values() if not clip.split]
    if 0 < len(unsplit) < len(clips):
        raise InputError(f"{manifest} gives most clips a split. Give these one too:{listing(unsplit)}")
    return list(clips.values())


def _is_sound(path: Path) -> bool:
    return not path.name.startswith(".") and path.suffix.lower() in AUDIO_SUFFIXES | UNDECODABLE_SUFFIXES


def _from_folders(root: Path) -> list[Clip]:
    clips, visited = [], set()
    for directory, folders, files in os.walk(root, followlinks=True):
        place = Path(directory)
        if place.resolve() in visited:
            folders.clear()
            continue
        visited.add(place.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        sounds = [place / name for name in sorted(files) if _is_sound(place / name)]
        parts = place.relative_to(root).parts
        if parts:
            speaker = parts[1] if len(parts) > 1 else ""
            clips += [Clip(path, _label(parts[0]), _named_group(path) or speaker) for path in sounds]
        elif sounds:
            note(f"Note: {len(sounds)} sound files directly in {root} have no label, and are left out.")
    return clips


def find_clips(root: Path) -> list[Clip]:
    """List a data set's clips, without reading them."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give one with a folder per label, or with manifest.csv.")
    manifest = next((path for path in sorted(root.iterdir()) if path.name.lower() == "manifest.csv"), None)
    clips = _from_manifest(manifest) if manifest else _from_folders(root)
    if not clips:
        raise InputError(f"{manifest or root} has no clips. Put them in a folder per label: yes/1.wav.")
    return clips
