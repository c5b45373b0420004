"""What a command prints as it ends."""

from collections.abc import Iterable
from pathlib import Path


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}")


def print_folder(folder: Path) -> None:
    """The folder comes last and alone, for scripts to read."""
    print(f"Report: {folder / 'report.html'}")
    print(folder)
