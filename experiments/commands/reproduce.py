"""`nutrispike reproduce`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(negative=())]


def command(
    *,
    quick: Flag = False,
    seed: int = 1,
    out: Path | None = None,
    resume: Flag = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Reproduce both papers, as one report with a scorecard.

    Example: nutrispike reproduce --quick

    Parameters
    ----------
    quick
        Smaller cohorts, which miss some weak effects.
    seed
        The same seed gives the same results.
    out
        A new folder for the results. Default: one under results/.
    resume
        Finish what the same command began.
    jobs
        Processes. Default: one for each core.
    scheduler
        The address of a Dask scheduler, to run on its workers.
    """
    from experiments.reproduction.reproducer import reproduce
    from experiments.reproduction.scorecard import tally

    found = reproduce(
        quick=quick, seed=seed, out=out, resume=resume, jobs=jobs, scheduler=scheduler
    )
    print(f"Claims: {tally(found.scorecard)}")
    print(f"Report: {found.folder / 'report.html'}")
    print(found.folder)
