"""`nutrispike replay`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from experiments.commands.options import RunOptions
from experiments.commands.verdicts import print_verdicts
from experiments.keys import assignments

_Pairs = Annotated[tuple[str, ...], Parameter(json_list=False, show_default=False, negative=())]
_FromTheTable = Annotated[int | None, Parameter(show=False)]


@Parameter(name="*", negative=())
@dataclass(frozen=True, kw_only=True)
class ReplayOptions(RunOptions):
    animals: _FromTheTable = None
    sessions: _FromTheTable = None
    trials: _FromTheTable = None


def command(
    table: Path,
    /,
    *,
    fits: Path | None = None,
    model: str | None = None,
    column: _Pairs = (),
    liquid: _Pairs = (),
    sheet: str | None = None,
    times: bool = True,
    experiment: str = "nutrient",
    options: ReplayOptions | None = None,
) -> None:
    """Put the circuit through recorded offers, choices and outcomes, and write a run folder.

    Example: nutrispike replay trials.csv --fits fits.csv

    Parameters
    ----------
    table
        A CSV, TSV or xlsx file with left, right, choice and rewarded, or a run folder.
    fits
        The fits.csv that fit wrote, by session or pooled.
    model
        The model to take from it. Default: npe, or basic for options that are not liquids.
    column
        name=HEADER, where the table heads a column otherwise. Repeatable.
    liquid
        NAME=LIQUID, where the table calls a liquid otherwise. Repeatable.
    sheet
        The sheet of an xlsx file.
    times
        Whether events come at the table's times, where it has them.
    experiment
        A TOML file with your own liquids or other settings.
    """
    from experiments.replaying.replayer import replay

    result = replay(
        table,
        fits=fits,
        model=model,
        columns=dict(assignments(column, "--column")),
        aliases=dict(assignments(liquid, "--liquid")),
        sheet=sheet,
        times=times,
        experiment=experiment,
        **(options or ReplayOptions()).arguments(),
    )
    for note in result.record.replay.notes if result.record.replay else ():
        print(f"Note: {note}")
    print_verdicts(result.check_results, result.folder)
