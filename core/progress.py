"""Progress and notes, always on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def note(text: str) -> None:
    """Tell the user something, as plain text."""
    print(text, file=sys.stderr)


def progress(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Iterate with a bar on a terminal, and with one line in a log."""
    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, description, total=total, console=console, transient=True)
    else:
        note(f"{description}...")
        yield from items
