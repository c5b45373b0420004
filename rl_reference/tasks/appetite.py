"""Hunger for each nutrient: set, changed within a session, or following intake."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from rl_reference.tasks.settings import Settings, setting

Hunger = Annotated[float, Field(ge=0, le=2)]
_NEUTRAL = "assumed: HG give no equation for physiological state"


class Change(Settings):
    """Hunger that holds from a trial on."""

    trial: int = Field(ge=1)
    hunger: dict[str, Hunger]


class Appetite(Settings):
    """The animal's physiological state over a session. 1 is neutral, and less is sated."""

    hunger: dict[str, Hunger] = setting({}, "hunger for each nutrient at the start", _NEUTRAL)
    changes: tuple[Change, ...] = setting((), "new levels from given trials on", _NEUTRAL)
    satiation: dict[str, Annotated[float, Field(ge=0, lt=1)]] = setting(
        {}, "share of hunger lost to each large amount high in the nutrient", _NEUTRAL
    )

    @property
    def nutrients(self) -> set[str]:
        """Those whose hunger is not simply neutral."""
        return {*self.hunger, *self.satiation}.union(*(change.hunger for change in self.changes))

    @property
    def hungriest(self) -> dict[str, float]:
        """The highest level of each nutrient for which hunger is ever above neutral."""
        levels = [self.hunger, *(change.hunger for change in self.changes)]
        highest = {n: max(level.get(n, 1.0) for level in levels) for n in sorted(self.nutrients)}
        return {nutrient: level for nutrient, level in highest.items() if level > 1}

    def hunger_on(self, trial: int, intake: Mapping[str, float]) -> dict[str, float]:
        """The level that was last set, lowered by all of the nutrient drunk in the session."""
        level = dict.fromkeys(sorted(self.nutrients), 1.0) | self.hunger
        for change in sorted(self.changes, key=lambda change: change.trial):
            if change.trial <= trial:
                level |= change.hunger
        return {n: s * (1 - self.satiation.get(n, 0.0)) ** intake[n] for n, s in level.items()}
