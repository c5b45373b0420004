"""`nutrispike run`."""

from experiments.commands.options import RunOptions


def command(experiment: str, /, *, options: RunOptions | None = None) -> None:
    """Simulate an experiment, check it against the reference, and write a run folder.

    Example: nutrispike run nutrient --preset ya --sessions 12 --set learning.alpha=0.3

    Parameters
    ----------
    experiment
        nutrient, odor or a TOML file.
    """
    from experiments.checks import shown, tally
    from experiments.runner import run

    result = run(experiment, **(options or RunOptions()).arguments())
    print(f"Checks: {tally(result.check_results)}")
    for check in result.check_results:
        if check.passed is False:
            print(f"  failed: {check.check}: {shown(check.value)}, target {check.target}")
    print(f"Report: {result.folder / 'report.html'}")
    print(result.folder)
