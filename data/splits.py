"""Train, validation and test splits that never share a known speaker or recording."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hopfkit.core.arrays import Int16
from hopfkit.data.clip import Clip

HELD_OUT_SHARE = 0.15


def clip_key(samples: Int16) -> str:
    """Identifies a clip by its sound, wherever the file moves."""
    return hashlib.sha256(samples.tobytes()).hexdigest()[:16]


def _families(clips: Sequence[Clip], keys: Sequence[str]) -> list[list[int]]:
    """Indices of clips tied together by a group or by identical sound, in a scrambled, stable order."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while parent.setdefault(name, name) != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for clip, key in zip(clips, keys, strict=True):
        if clip.group:
            parent[root(key)] = root(f"group {clip.group}")
    families = defaultdict(list)
    for index, key in enumerate(keys):
        families[root(key)].append(index)
    return sorted(families.values(), key=lambda family: min(keys[index] for index in family))


def _hold_out(clips: list[Clip], keys: Sequence[str], split: str) -> list[Clip]:
    """Move whole families from train to `split`, until each label has about its share there."""
    wanted = {label: max(1, HELD_OUT_SHARE * n) for label, n in Counter(c.label for c in clips).items()}
    training = Counter(clip.label for clip in clips if clip.split == "train")
    held: Counter[str] = Counter()
    clips = list(clips)
    for whole_family in _families(clips, keys):
        family = [index for index in whole_family if clips[index].split == "train"]
        sizes = Counter(clips[index].label for index in family)
        gain = sum(abs(wanted[k] - held[k]) - abs(wanted[k] - held[k] - n) for k, n in sizes.items())
        helps = gain > 0 or not any(held[label] for label in sizes)
        if helps and all(2 * n <= training[label] - held[label] for label, n in sizes.items()):
            held += sizes
            training -= sizes
            for index in family:
                clips[index] = replace(clips[index], split=split)
    return clips


def with_splits(clips: Sequence[Clip], keys: Sequence[str], earlier: Mapping[str, str]) -> list[Clip]:
    """The clips with the splits that `earlier` made for them, or else with new ones.

    A clip that `earlier` does not know was never trained on, and counts as a test clip.
    """
    if any(key in earlier for key in keys):
        return [replace(clip, split=earlier.get(key, "test")) for clip, key in zip(clips, keys, strict=True)]
    everything = [replace(clip, split="train") for clip in clips]
    return _hold_out(_hold_out(everything, keys, "test"), keys, "validation")


def overlaps(clips: Sequence[Clip], keys: Sequence[str]) -> list[str]:
    """Why held-out scores on these splits may be optimistic."""
    notes = []
    for what, names in (("groups", [clip.group for clip in clips]), ("identical sounds", keys)):
        splits = defaultdict(set)
        for name, clip in zip(names, clips, strict=True):
            splits[name].add(clip.split)
        if shared := sum(len(found) > 1 for name, found in splits.items() if name):
            notes.append(f"{shared} {what} are in more than one split, so held-out scores are optimistic.")
    return notes
