"""A data set in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hopfkit.core.arrays import Int16
from hopfkit.core.errors import InputError
from hopfkit.data.audio import read_clips
from hopfkit.data.dataset import Clip, find_clips, split_name
from hopfkit.data.splits import clip_key, with_splits


@dataclass(frozen=True)
class Corpus:
    """Clips, with their samples and the keys that identify those."""

    root: Path
    clips: list[Clip]
    sounds: list[Int16]
    keys: list[str]
    made_splits: bool = False

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def labels(self) -> list[str]:
        return sorted({clip.label for clip in self.clips})

    def where(self, keep: Callable[[Clip], bool]) -> Self:
        kept = [index for index, clip in enumerate(self.clips) if keep(clip)]
        clips, sounds = [self.clips[i] for i in kept], [self.sounds[i] for i in kept]
        return type(self)(self.root, clips, sounds, [self.keys[i] for i in kept], self.made_splits)

    def split(self, name: str) -> Self:
        return self.where(lambda clip: clip.split == name)


def load_corpus(
    root: Path, rate_hz: int, split: str | None = None, earlier_splits: Mapping[str, str] | None = None
) -> Corpus:
    """Read a data set, or one split of it. Every clip comes back with a split."""
    clips, wanted = find_clips(root), split and split_name(split)
    made_splits = not clips[0].split
    if wanted and not made_splits:
        clips = [clip for clip in clips if clip.split == wanted]
    sounds = read_clips([clip.path for clip in clips], rate_hz)
    keys = [clip_key(sound) for sound in sounds]
    if made_splits:
        clips = with_splits(clips, keys, earlier_splits or {})
    corpus = Corpus(root, clips, sounds, keys, made_splits)
    if wanted and not (corpus := corpus.split(wanted)):
        raise InputError(f"{root} has no clips in its {wanted} split. Name another split, or none.")
    return corpus
