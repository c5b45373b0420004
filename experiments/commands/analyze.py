"""`nutrispike analyze`."""

from pathlib import Path

from experiments.commands.table_options import Pairs, TableOptions
from experiments.keys import assignments


def command(
    trials: Path,
    /,
    *,
    monkey: str | None = None,
    lags: int = 10,
    set: Pairs = (),
    out: Path | None = None,
    table: TableOptions | None = None,
) -> None:
    """Run the behavioural analyses of Huang & Grabenhorst on a trial table or a run.

    Example: nutrispike analyze trials.csv --column choice=Picked

    Parameters
    ----------
    trials
        A CSV, TSV or xlsx file with left, right, choice and rewarded, or a run folder.
    monkey
        ya or ym: also check that monkey's own patterns. Default: a run's preset.
    lags
        Past offers in the history regressions.
    set
        key=value for initial_value, small_amount or a parameter to hold fixed. Repeatable.
    out
        A new folder for the results. Default: one under results/.
    """
    from experiments.behaviour.analysis import analyze

    result = analyze(
        (table or TableOptions()).read(trials),
        monkey=monkey,
        lags=lags,
        settings=dict(assignments(set, "--set")),
        out=out,
    )
    print(result.trials.summary, *(f"Note: {note}" for note in result.notes), sep="\n")
    for reason in dict.fromkeys(result.skipped.values()):
        names = [name for name, own in result.skipped.items() if own == reason]
        print(f"Skipped ({reason}): {', '.join(names)}")
    patterns = result.patterns
    counts = patterns["verdict"].value_counts()
    print("The paper's patterns:", ", ".join(f"{n} {verdict}" for verdict, n in counts.items()))
    for missed in patterns[patterns["verdict"] == "missed"].itertuples():
        print(f"  missed: Fig. {missed.figure}, {missed.claim}: {missed.measured}")
    print(f"Report: {result.folder / 'report.html'}")
    print(result.folder)
