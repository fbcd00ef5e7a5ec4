"""manifest.csv, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hopfkit.core.errors import InputError

# Each column, and the headings that it may have, best first.
HEADINGS: Mapping[str, Sequence[str]] = {
    "path": ("path", "file", "filename", "file name", "filepath"),
    "label": ("label", "class", "category"),
    "group": ("group", "speaker"),
    "split": ("split",),
    "fold": ("fold",),
}
SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 50
FORMULA = r"'*[=+\-@]"  # A spreadsheet would run a cell that starts so. An apostrophe in front keeps it text.

Row = dict[str, str]


def _text(cell: str) -> str:
    return re.sub(f"^'(?={FORMULA})", "", cell.strip())


def _table(path: Path, headings: Mapping[str, Sequence[str]]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the numbered rows below it. The separator is the one that makes a header."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for _, cells in zip(range(HEADER_SEARCH_ROWS), reader, strict=False):
                header = [cell.strip().lower() for cell in cells]
                if all({*header} & {*headings[column]} for column in ("path", "label")):
                    return header, [(reader.line_num, list(map(_text, row))) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None
    wanted = f"`{headings['path'][0]}` and `{headings['label'][0]}`"
    raise InputError(f"{path} has no header row with the columns {wanted}. Add one.")


def read_manifest(path: Path, headings: Mapping[str, Sequence[str]] | None = None) -> list[tuple[int, Row]]:
    """Each clip's line number and its value in every column of HEADINGS, empty where not given."""
    headings = {**HEADINGS, **(headings or {})}
    header, lines = _table(path, headings)
    chosen = {column: next((name for name in names if name in header), None) for column, names in headings.items()}
    if repeated := [name for name in chosen.values() if name and header.count(name) > 1]:
        raise InputError(f"{path} has two columns named `{repeated[0]}`. Rename one.")
    rows = []
    for number, cells in lines:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {number} has more cells than the header. Quote or remove one.")
        given = dict(zip(header, cells, strict=False))
        row = {column: given.get(name, "") if name else "" for column, name in chosen.items()}
        for column in ("path", "label"):
            if not row[column]:
                raise InputError(f"{path}, line {number} has no {column}. Fill it in, or remove the line.")
        rows.append((number, row))
    return rows


def write_manifest(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """Each row has a cell for every column of HEADINGS."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([HEADINGS, *([re.sub(f"^(?={FORMULA})", "'", c) for c in row] for row in rows)])
