"""What a command that simulates prints as it ends."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from experiments.checks import Check


def print_verdicts(checks: Sequence[Check], folder: Path) -> None:
    from experiments.checks import shown, tally

    print(f"Checks: {tally(checks)}")
    for check in checks:
        if check.passed is False:
            print(f"  failed: {check.check}: {shown(check.value)}, target {check.target}")
    print(f"Report: {folder / 'report.html'}")
    print(folder)
