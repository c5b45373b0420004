"""Kinds of argument that several commands take."""

from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(negative=())]
Repeated = Annotated[tuple[str, ...], Parameter(json_list=False, show_default=False, negative=())]


def listed(typed: Iterable[str]) -> list[str]:
    """An option may be repeated, or list its values with commas."""
    return [name.strip() for each in typed for name in each.split(",") if name.strip()]
