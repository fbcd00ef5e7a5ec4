"""manifest.csv, as people and spreadsheets save it."""

import csv
import io
from pathlib import Path

from hopfkit.core.errors import InputError

COLUMNS = ("path", "label", "group", "split", "fold")
SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 50

Row = dict[str, str]


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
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
                if "path" in header and "label" in header:
                    return header, [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None
    raise InputError(f"{path} has no header row with the columns `path` and `label`. Add one.")


def read_manifest(path: Path) -> list[tuple[int, Row]]:
    """Each clip's line number and its value for every one of COLUMNS, empty where not given."""
    header, lines = _table(path)
    if repeated := [column for column in COLUMNS if header.count(column) > 1]:
        raise InputError(f"{path} has two columns named `{repeated[0]}`. Rename one.")
    rows = []
    for number, cells in lines:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {number} has more cells than the header. Quote or remove one.")
        row = dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
        for column in ("path", "label"):
            if not row[column]:
                raise InputError(f"{path}, line {number} has no {column}. Fill it in, or remove the line.")
        rows.append((number, row))
    return rows
