"""Reading sound files as mono 16-bit samples at a chosen rate."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

from hopfkit.core.arrays import Int16, to_pcm
from hopfkit.core.errors import InputError, listing

AUDIO_SUFFIXES = {".aif", ".aiff", ".au", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".w64", ".wav"}
MAX_SECONDS = 4 * 3600
MIN_RATE_HZ, MAX_RATE_HZ = 1000, 1_000_000
BLOCK_VALUES = 1 << 18


def _blocks(sound: soundfile.SoundFile, rate_hz: int) -> Iterator[Int16]:
    """Convert a block at a time, so that memory follows the result and never the header."""
    resampler = soxr.ResampleStream(sound.samplerate, rate_hz, 1) if sound.samplerate != rate_hz else None
    last = False
    while not last:
        block = sound.read(BLOCK_VALUES // sound.channels, dtype="float32", always_2d=True).mean(axis=1)
        if not np.isfinite(block).all():
            raise ValueError("some samples are NaN or infinite")
        last = not len(block)
        yield to_pcm(resampler.resample_chunk(block, last) if resampler else block)


def _decode(path: Path, rate_hz: int) -> Int16:
    if not path.is_file():
        raise ValueError("it is a folder" if path.is_dir() else "there is no such file")
    if not path.stat().st_size:
        raise ValueError("the file is empty")
    with soundfile.SoundFile(os.fsencode(path)) as sound:
        if not MIN_RATE_HZ <= sound.samplerate <= MAX_RATE_HZ:
            raise ValueError(f"its rate, {sound.samplerate} Hz, is outside {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
        if sound.frames > MAX_SECONDS * sound.samplerate:
            raise ValueError(f"its header gives a length above the limit of {MAX_SECONDS // 3600} hours")
        samples = np.concatenate(list(_blocks(sound, rate_hz)))
    if not len(samples):
        raise ValueError("it holds no samples")
    return samples


def read_clips(paths: Sequence[Path], rate_hz: int) -> list[Int16]:
    """Read every file, or name all that cannot be read."""
    clips, faults = [], []
    for path in paths:
        try:
            clips.append(_decode(path, rate_hz))
        except soundfile.LibsndfileError as error:
            faults.append(f"{path}: not readable as audio ({error.error_string.rstrip('.')})")
        except ValueError as error:
            faults.append(f"{path}: {error}")
    if faults:
        raise InputError(f"Replace or remove these clips (WAV, FLAC, OGG and MP3 are read):{listing(faults)}")
    return clips
