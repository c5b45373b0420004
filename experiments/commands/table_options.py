"""The options of every command that reads a trial table."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from experiments.keys import assignments

if TYPE_CHECKING:
    from experiments.behaviour.trial_table import TrialTable

Pairs = Annotated[tuple[str, ...], Parameter(json_list=False, show_default=False, negative=())]


@Parameter(name="*", negative=())
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    column: Pairs = ()
    """name=HEADER, where the table heads a column otherwise; name= ignores it. Repeatable."""
    liquid: Pairs = ()
    """NAME=LIQUID, where the table calls a liquid otherwise. Repeatable."""
    sheet: str | None = None
    """The sheet of an xlsx file."""
    animal: str | None = None
    """Read this animal's trials alone."""

    def read(self, source: Path) -> "TrialTable":
        from experiments.behaviour.trial_table import read_trials

        columns = dict(assignments(self.column, "--column"))
        aliases = dict(assignments(self.liquid, "--liquid"))
        table = read_trials(source, columns, sheet=self.sheet, aliases=aliases)
        return table if self.animal is None else table.of_animal(self.animal)
