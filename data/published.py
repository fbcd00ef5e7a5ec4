"""Public data sets in the layouts that they are published in, with their official splits."""

from dataclasses import replace
from pathlib import Path

from hopfkit.core.progress import note
from hopfkit.data.clip import Clip, label_of
from hopfkit.data.manifest import read_manifest

NOISE_FOLDER = "_background_noise_"
# The metadata file, the columns for path and label, the place of a clip, the group's column, and the last fold.
FOLDED_SETS = (
    ("meta/esc50.csv", ("filename", "category"), "audio/{path}", "src_file", 5),
    ("metadata/UrbanSound8K.csv", ("slice_file_name", "class"), "audio/fold{fold}/{path}", "fsid", 10),
)


def folded_clips(root: Path) -> list[Clip]:
    """ESC-50 or UrbanSound8K, if `root` is one. The last fold is for testing, and the one before for validation."""
    for metadata, (path, label), place, group, last in FOLDED_SETS:
        if (root / metadata).is_file():
            splits = {str(last): "test", str(last - 1): "validation"}
            rows = [
                row
                for _, row in read_manifest(root / metadata, {"path": (path,), "label": (label,), "group": (group,)})
            ]
            return [
                Clip(
                    root / place.format(**row),
                    label_of(row["label"]),
                    row["group"],
                    splits.get(row["fold"], "train"),
                    row["fold"],
                )
                for row in rows
            ]
    return []


def with_listed_splits(root: Path, clips: list[Clip]) -> list[Clip]:
    """Speech Commands lists its held-out files, and keeps its noise in a folder that is no label."""
    lists = {"validation": root / "validation_list.txt", "test": root / "testing_list.txt"}
    if not all(path.is_file() for path in lists.values()):
        return clips
    splits = {
        root / name: split for split, path in lists.items() for name in path.read_text("utf-8-sig", "replace").split()
    }
    if any(clip.label == NOISE_FOLDER for clip in clips):
        note(f"Note: {root / NOISE_FOLDER} is not a label. Give it as --background to use it.")
    return [replace(clip, split=splits.get(clip.path, "train")) for clip in clips if clip.label != NOISE_FOLDER]
