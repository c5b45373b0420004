"""Counts and verdicts in words."""

from collections import Counter
from collections.abc import Iterable

REPRODUCED, MISSED, NOT_MODELLED, NOT_JUDGED = "reproduced", "missed", "not modelled", "not judged"
CLAIM_VERDICTS = (REPRODUCED, MISSED, NOT_MODELLED, NOT_JUDGED)
"""What may become of a paper's claim."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tallied(verdicts: Iterable[str], order: Iterable[str] = CLAIM_VERDICTS) -> str:
    """How often each verdict came, such as "12 reproduced, 1 missed"."""
    counts = Counter(verdicts)
    return ", ".join(f"{counts[each]} {each}" for each in order if counts[each]) or "none"
