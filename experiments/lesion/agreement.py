"""How closely a circuit follows its own reference, and any other that is put through its trials."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from experiments.lesion.statistics import correlation
from experiments.references import new_reference
from experiments.run_folder import Run
from experiments.session_files import SessionFiles
from rl_reference.tasks.protocol import Decision, Layout, Scene
from rl_reference.tasks.rig import Rig

LEAST_R = 0.9
LEAST_NEGATIVE_R = 0.8


class _Bystander:
    """Lets a task play out another's decisions."""

    def experience(self, scene: Scene, duration_s: float) -> None:
        pass

    def decide(self, scene: Scene, limit_s: float) -> Decision:
        return Decision(None, limit_s)


def rejudged(run: Run, changes: Mapping[str, Mapping[str, object]]) -> dict[str, pd.DataFrame]:
    """The errors of other references, row for row with `run.events()`.

    Each of `changes` replaces some fields of the configuration. Its reference lives through the
    run's choices and outcomes, training included.
    """
    plan, rng = run.plan, np.random.default_rng(0)
    changed = {name: run.configuration.model_copy(update=own) for name, own in changes.items()}
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in changes}
    for sessions in plan.sequences():
        judges = {name: new_reference(own, run.layout, rng) for name, own in changed.items()}
        for session in sessions:
            task = plan.task(session)
            rig = Rig(_Bystander(), SessionFiles(run.folder, session).decisions())
            for trial in range(1, task.trials + 1):
                task.play_trial(rig, trial)
            epochs = rig.take_epochs()
            for name, judge in judges.items():
                errors = []
                for scene, _, duration_s in epochs:
                    judge.experience(scene, duration_s)
                    errors.append(judge.readout.errors)
                if session.number is not None:
                    parts[name].append(pd.DataFrame(errors).add_suffix("_error"))
    return {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}


def channels_of(events: pd.DataFrame, layout: Layout) -> list[str]:
    """The nutrients that have dopamine cells of their own."""
    return [nutrient for nutrient in layout.nutrients if f"{nutrient}_dopamine_hz" in events]


def error_events(events: pd.DataFrame, layout: Layout) -> pd.Series:
    """Where dopamine is judged: at each drop and, where cues call for actions, at each step.

    Trial onset is left out, since any circuit gets it right.
    """
    if not layout.action_cues:
        return events["drop"].notna()
    moving = events["movement"].notna()
    called = events["cue"].isin(list(layout.action_cues)) & ~moving
    return called | moving.shift(fill_value=False) | events[["moment", "drop"]].notna().any(axis=1)


def offer_events(events: pd.DataFrame, layout: Layout) -> pd.Series:
    """Where an option's cue is looked at before the choice."""
    return events["cue"].isin(layout.options) & events["movement"].isna()


def error_agreement(
    events: pd.DataFrame, layout: Layout, channel: str, errors: pd.Series | None = None
) -> float:
    """r between dopamine rates and `errors` (by default the run's own), over all animals."""
    errors = events[f"{channel}_error"] if errors is None else errors
    picked = error_events(events, layout)
    return correlation(errors[picked], events.loc[picked, f"{channel}_dopamine_hz"])


def value_agreement(events: pd.DataFrame, layout: Layout, channel: str) -> float:
    """r between value cells' rates and the values of the offers."""
    offers = events[offer_events(events, layout)]
    return correlation(offers[f"{channel}_value"], offers[f"{channel}_value_hz"])
