"""Audacity's label files: lines of start, end and text, with tabs between."""

import re
from collections.abc import Iterable
from pathlib import Path

from hopfkit.core.errors import InputError
from hopfkit.data.clip import Clip, label_of

LINE = re.compile(r"(\d+(?:[.,]\d+)?)\t(\d+(?:[.,]\d+)?)(?:\t(.*))?")
POINT_REACH_S = 0.5  # A label with no length stands for this much on each side.


def labelled_parts(recording: Path, labels: Path) -> list[Clip]:
    """A clip for each label. There are none if the file is some other text, such as a transcript."""
    lines = labels.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    # A line that starts with a backslash gives the frequencies of the one above.
    rows = [
        (n, line, LINE.fullmatch(line.strip())) for n, line in enumerate(lines, 1) if line.strip() and line[0] != "\\"
    ]
    clips = []
    for number, line, found in rows if any(found for _, _, found in rows) else ():
        if not found or not found[3] or "\ufffd" in line:
            raise InputError(f"{labels}, line {number} is not a start, an end and a UTF-8 label. Correct or remove it.")
        start, end = sorted(float(text.replace(",", ".")) for text in found.group(1, 2))
        reach = POINT_REACH_S * (start == end)
        clips.append(
            Clip(recording, label_of(found[3].strip()), str(recording), span_s=(max(start - reach, 0), end + reach))
        )
    return clips


def label_text(labels: Iterable[tuple[float, float, str]]) -> str:
    """A label file's content."""
    return "".join(f"{start:.6f}\t{end:.6f}\t{' '.join(text.split())}\n" for start, end, text in labels)
