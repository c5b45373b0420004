"""The parts of a run's report that every experiment has."""

import pandas as pd

from experiments.checks import tally
from experiments.keys import flattened
from experiments.report import Checks, Report, Section, Table
from experiments.run_folder import Run

_MAIN_TABLES = ("learning", "values", "parameters", "engine", "interventions")


def run_report(run: Run) -> Report:
    configuration, checks = run.configuration, run.check_results
    sections = [*run.plan.experiment.sections(run)]
    if checks:
        sections.append(Section("Checks", [Checks(checks)]))
    sections.append(Section("Configuration", [Table(_settings(run), _SETTINGS_CAPTION)]))
    title = f"The {configuration.experiment} task, performed by the {configuration.agent}"
    return Report(title, _summary(run), sections)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _summary(run: Run) -> str:
    configuration = run.configuration
    sentences = [
        f"Simulated data: {counted(len(run.trials), 'trial')} in "
        f"{counted(len(run.sessions), 'session')} of {counted(configuration.animals, 'animal')}, "
        f"with seed {configuration.seed}.",
        f"The reference model is {run.record.reference}.",
    ]
    if configuration.agent == "circuit":
        sentences.append(
            "It is given the circuit's choices, outcomes and configured parameters, with no refit, "
            "and nothing that it computes reaches the circuit."
        )
    if configuration.lesion.name != "sham":
        sentences.append(f"The lesion is {configuration.lesion.name}.")
    if run.record.dictated:
        sentences.append("The choices are those of a paired intact animal.")
    if run.check_results:
        sentences.append(f"Checks: {tally(run.check_results)}.")
    return " ".join(sentences)


_SETTINGS_CAPTION = (
    "The main settings, and all that differ from their defaults. run.json has every one."
)


def _settings(run: Run) -> pd.DataFrame:
    configuration = run.configuration
    whole = run.record.configuration
    shown = configuration.model_dump(mode="json", exclude_defaults=True, exclude={"task"})
    shown |= {table: whole[table] for table in _MAIN_TABLES}
    shown["task"] = configuration.task.model_dump(mode="json", exclude_defaults=True)
    rows = [(k, str(v)) for k, v in flattened(shown).items() if v not in (None, [])]
    return pd.DataFrame(rows, columns=["key", "value"])
