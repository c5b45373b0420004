"""Recorded choices in the form that the rule reads, and what a model makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rl_reference.tasks.nutrient import LIQUIDS
from rl_reference.trial_level import rule
from rl_reference.trial_level.models import Model
from rl_reference.trial_level.rule import Flags, Floats, Trials

Liquids = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Choices:
    """One or more sessions of offers, choices and outcomes."""

    trials: Trials
    options: tuple[str, ...]
    nutrients: tuple[str, ...]
    """Empty unless the make-up of every option is known."""
    small_amount: float = 0.0

    @classmethod
    def from_table(
        cls, table: pd.DataFrame, liquids: Liquids = LIQUIDS, small_amount: float = 0.0
    ) -> Self:
        """From `left`, `right`, `choice` and `rewarded`. Each `session` or `animal` is new."""
        left, right, choice = (table[column].to_numpy() for column in ("left", "right", "choice"))
        codes, names = pd.factorize(np.concatenate([left, right, choice]))
        left, right, chosen = codes.astype(np.int64).reshape(3, -1)
        stray = (left < 0) | (right < 0) | ((chosen >= 0) & (chosen != left) & (chosen != right))
        if stray.any():
            row = table.iloc[stray.argmax()]
            raise ValueError(
                f"each trial needs two offers and a choice of one of them, or none; row {row.name} "
                f"offers {row['left']!r} and {row['right']!r}, with choice {row['choice']!r}"
            )
        options = tuple(names)
        known = bool(options) and set(options) <= set(liquids)
        nutrients = tuple(liquids[options[0]]) if known else ()
        richness = np.array([[liquids[o][n] for n in nutrients] for o in options], dtype=float)
        opens = np.arange(len(table)) == 0
        for label in table.filter(["animal", "session"]).to_numpy().T:
            opens[1:] |= label[1:] != label[:-1]
        size = np.where(table["rewarded"].to_numpy(float, na_value=0) > 0, 1.0, small_amount)
        trials = Trials(left, right, chosen, size, opens, richness)
        return cls(trials, options, nutrients, small_amount)

    @property
    def made(self) -> Flags:
        """Which trials have a choice."""
        return self.trials.chosen != rule.MISSED

    def sessions(self) -> list[Self]:
        """Each session by itself."""
        edges = np.flatnonzero(self.trials.opens_session)[1:]
        columns = (np.split(column, edges) for column in self.trials[:-1])
        return [
            replace(self, trials=Trials._make((*session, self.trials.richness)))
            for session in zip(*columns, strict=True)
        ]

    def vector(self, model: Model, parameters: Mapping[str, float]) -> Floats:
        """The rule's parameter vector for these options."""
        if model.knows_nutrients and not self.nutrients:
            raise ValueError(
                f"model {model.name} needs each option's nutrients, "
                f"and the options are {', '.join(map(str, self.options[:8]))}"
            )
        return model.vector(self.nutrients, parameters)


def left_logits(choices: Choices, model: str, parameters: Mapping[str, float]) -> Floats:
    """The model's log odds of going left on each trial."""
    logits = np.empty(len(choices.made))
    vector = choices.vector(Model.named(model), parameters)
    rule.follow(vector, choices.trials, logits, np.empty((0, 0, 0)))
    return logits


def value_history(choices: Choices, model: str, parameters: Mapping[str, float]) -> Floats:
    """Values as each trial begins, by trial, option and channel (`npe` has one a nutrient)."""
    vector = choices.vector(Model.named(model), parameters)
    worth, _ = rule.appraise(vector, choices.trials.richness)
    history = np.empty((len(choices.made), *worth.shape))
    rule.follow(vector, choices.trials, np.empty(len(history)), history)
    return history


def negative_log_likelihood(
    choices: Choices, model: str, parameters: Mapping[str, float], scored: Flags | None = None
) -> float:
    """Of all choices, or of the `scored` ones. The model learns from every trial either way."""
    logits = left_logits(choices, model, parameters)
    scored = choices.made if scored is None else scored & choices.made
    return rule.surprise(logits, choices.trials, scored, np.empty_like(logits))


def simulate(
    design: Choices,
    probabilities: Floats,
    model: str,
    parameters: Mapping[str, float],
    rng: np.random.Generator,
) -> Choices:
    """The model's own choices among the offers of `design`.

    `probabilities` has a row for each trial: the left and right options' chances of paying.
    """
    trials = design.trials
    trials = trials._replace(chosen=trials.chosen.copy(), size=trials.size.copy())
    on_offer = np.where(rng.random(probabilities.shape) < probabilities, 1.0, design.small_amount)
    vector = design.vector(Model.named(model), parameters)
    rule.play(vector, trials, np.ascontiguousarray(on_offer), rng.logistic(size=len(on_offer)))
    return replace(design, trials=trials)
