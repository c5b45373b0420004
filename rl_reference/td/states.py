"""A task's state space, with and without the OFC (Wilson et al. 2014, Fig. 5)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from rl_reference.tasks.animal import Lesion
from rl_reference.tasks.protocol import Layout

Activity = Mapping[str, float]
"""The states that are on, and how far. It is empty once the critic takes the trial to be over."""


@dataclass(frozen=True)
class StateSpace:
    """What the critic makes of each thing that a task can present."""

    cues: Mapping[str, Activity]
    actions: Mapping[tuple[str, str], Activity]
    """By cue and the option taken, for the learners that value actions (T11 Fig. S4a)."""
    moments: Mapping[tuple[str, str], Activity]
    """By the option taken and the moment since."""
    drops: tuple[Activity, ...] = ()
    """A trial's first drop, its second and so on, for a critic that goes by stimuli."""
    clockless: float = 0.0
    """The share of the critic that has no moments, and only the latest cue or drop to go by."""
    fading: float = 0.0
    """The share of that stimulus that is left after each step."""

    def waiting(self, option: str, moment: str, stimulus: Activity, steps_since: int) -> Activity:
        """The states that are on at a `moment`, some steps after the latest cue or drop."""
        left = self.clockless * self.fading**steps_since
        traces = {state: left * share for state, share in stimulus.items() if left}
        return {**self.moments[option, moment], **traces}

    @property
    def states(self) -> dict[str, float]:
        """Every state that can be on, with the share of a whole state's cells that it has."""
        activities = (*self.cues.values(), *self.actions.values(), *self.moments.values())
        sizes = {state: share for activity in activities for state, share in activity.items()}
        return sizes | {state: self.clockless for drop in self.drops for state in drop}


def state_space(layout: Layout, lesion: Lesion) -> StateSpace:
    """One chain of states for each option, which an `ofc` lesion merges into a shared one.

    A partial lesion leaves both on, the shared state in proportion to the cells lost.
    `ofc-clock` leaves no chain at all: without a clock, the critic has only what it last sensed.
    """
    lost = lesion.fraction if lesion.name in ("ofc", "ofc-clock") else 0.0
    clockless = lost if lesion.name == "ofc-clock" else 0.0
    drops = math.ceil(layout.largest_return) if clockless else 0

    def blend(specific: str, shared: str | None) -> Activity:
        shares = {specific: 1 - lost} | ({} if shared is None else {f"shared {shared}": lost})
        return {state: share for state, share in shares.items() if share > 0}

    return StateSpace(
        cues={cue: {cue: 1.0} for cue in layout.cues},
        actions={
            (cue, option): blend(f"{cue} then {option}", cue)
            if instructed is None
            else {f"{cue} then {option}": 1.0}
            for cue, instructed in layout.action_cues.items()
            for option in layout.options
        },
        moments={
            (option, moment): blend(f"{option} {moment}", None if clockless else shared)
            for option in layout.options
            for moment, shared in layout.moments.items()
        },
        drops=tuple({f"drop {number + 1}": 1.0} for number in range(drops)),
        clockless=clockless,
        fading=lesion.fading,
    )
