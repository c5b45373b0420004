"""Maximum-likelihood fits, their profile-likelihood intervals and their cross-validation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rl_reference.trial_level import rule
from rl_reference.trial_level.choices import Choices, negative_log_likelihood
from rl_reference.trial_level.models import Model
from rl_reference.trial_level.rule import Flags, Floats

STARTS = 10
_Z_95 = 1.959964
_AT_BOUND = 1e-3


@dataclass(frozen=True)
class Fit:
    """A model's most likely parameters."""

    model: str
    parameters: dict[str, float]
    """The free ones."""
    fixed: dict[str, float]
    nll: float
    n_trials: int
    """Trials with a choice."""
    at_bound: tuple[str, ...]

    @property
    def aic(self) -> float:
        return 2 * self.nll + 2 * len(self.parameters)

    @property
    def bic(self) -> float:
        return 2 * self.nll + math.log(self.n_trials) * len(self.parameters)


class _Space:
    """A model's free parameters as coordinates: logarithms, but for those that may be zero."""

    def __init__(self, choices: Choices, model: str, fixed: Mapping[str, float]) -> None:
        self.model = Model.named(model)
        vector = choices.vector(self.model, fixed)
        free = [p for p in self.model.parameters(choices.nutrients) if p.name not in fixed]
        source = np.full(len(vector), -1, dtype=np.int64)
        for k, parameter in enumerate(free):
            source[list(parameter.entries)] = k
        self.names = [p.name for p in free]
        self.logarithmic = np.array([p.range.logarithmic for p in free], dtype=bool)
        self.lower = self.point([p.range.lower for p in free])
        self.upper = self.point([p.range.upper for p in free])
        self.usual = [self.point([p.range.usual[end] for p in free]) for end in (0, 1)]
        self.default = self.point([p.range.default for p in free])
        self._search = rule.Search(vector, source, self.logarithmic)
        self._trials = choices.trials

    def point(self, values: list[float]) -> Floats:
        point = np.array(values, dtype=float)
        return np.log(point, out=point, where=self.logarithmic)

    def parameters(self, point: Floats) -> dict[str, float]:
        values = np.where(self.logarithmic, np.exp(point), point)
        return dict(zip(self.names, values.tolist(), strict=True))

    def descend(
        self, start: Floats, scored: Flags, pinned: int | None = None
    ) -> tuple[Floats, float]:
        lower, upper = self.lower, self.upper
        if pinned is not None:
            lower, upper = lower.copy(), upper.copy()
            lower[pinned] = upper[pinned] = start[pinned]
        return rule.descend(start, lower, upper, self._search, self._trials, scored)

    def starts(self, count: int) -> list[Floats]:
        """The defaults, then a Latin hypercube over the usual ranges, the same on every call."""
        strata = np.tile(np.arange(count - 1) + 0.5, (len(self.names), 1)) / max(count - 1, 1)
        shares = np.random.default_rng(0).permuted(strata, axis=1).T
        low, high = self.usual
        return [self.default, *(low + share * (high - low) for share in shares)]


def fit_model(
    choices: Choices,
    model: str = "npe",
    fixed: Mapping[str, float] | None = None,
    starts: int = STARTS,
    scored: Flags | None = None,
) -> Fit:
    """One set of parameters for all the sessions in `choices`.

    `fixed` may hold `initial_value` and any parameter that is not to be fitted.
    """
    fixed = dict(fixed or {})
    scored = choices.made if scored is None else scored & choices.made
    if not scored.any():
        raise ValueError("there is no trial with a choice to fit")
    space = _Space(choices, model, fixed)
    ends = (space.descend(start, scored) for start in space.starts(starts))
    point, nll = min(ends, key=lambda end: end[1])
    stuck = np.minimum(point - space.lower, space.upper - point) < _AT_BOUND * np.where(
        space.logarithmic, 1, 1e-3
    )
    at_bound = tuple(name for name, flag in zip(space.names, stuck, strict=True) if flag)
    return Fit(space.model.name, space.parameters(point), fixed, nll, int(scored.sum()), at_bound)


def intervals(choices: Choices, fit: Fit) -> dict[str, tuple[float, float]]:
    """95% profile-likelihood intervals. One that the data leave open ends at the search bound."""
    space = _Space(choices, fit.model, fit.fixed)
    best = space.point(list(fit.parameters.values())).clip(space.lower, space.upper)
    low, high = (
        space.parameters(
            np.array(
                [
                    _profile_end(space, choices.made, best, fit.nll, k, b)
                    for k, b in enumerate(bounds)
                ]
            )
        )
        for bounds in (space.lower, space.upper)
    )
    return {name: (low[name], high[name]) for name in space.names}


def _profile_end(
    space: _Space, scored: Flags, best: Floats, nll: float, k: int, bound: float
) -> float:
    """How far coordinate `k` can go towards `bound`, with the others refitted, before rejection.

    The root of the deviance is nearly linear in the distance, so a few secant steps find it.
    """
    reach, direction = abs(bound - best[k]), math.copysign(1, bound - best[k])
    inside, inside_root, start = 0.0, 0.0, best
    outside, outside_root = math.inf, math.inf
    distance = min(reach, 0.1 if space.logarithmic[k] else 0.02)
    for _ in range(40):
        point = start.copy()
        point[k] = best[k] + direction * distance
        point, cost = space.descend(point, scored, pinned=k)
        root = math.sqrt(2 * max(cost - nll, 0))
        if root < _Z_95:
            inside, inside_root, start = distance, root, point
        else:
            outside, outside_root = distance, root
        if abs(root - _Z_95) < 0.005 or inside == reach or outside - inside < 1e-5:
            break
        if outside == math.inf:
            distance = min(reach, distance * _Z_95 / max(root, _Z_95 / 6))
        else:
            share = (_Z_95 - inside_root) / (outside_root - inside_root)
            distance = inside + (outside - inside) * min(max(share, 0.1), 0.95)
    return best[k] + direction * distance


def cross_validated_nll(
    choices: Choices,
    model: str,
    fixed: Mapping[str, float] | None = None,
    folds: int = 5,
    starts: int = 3,
) -> float:
    """Minus the log likelihood of every choice, under a fit that left that choice out.

    Several sessions are held out whole. In a single one every `folds`-th choice is held out: it
    is not scored, though the model still learns from its outcome.
    """
    made = choices.made
    session = np.cumsum(choices.trials.opens_session)[made]
    _, unit = np.unique(session, return_inverse=True)
    if not unit.any():
        unit = np.arange(len(session))
    if len(unit) < 2:
        return math.nan
    fold = np.full(len(made), -1)
    fold[made] = unit % folds
    total = 0.0
    for held_out in (fold == k for k in range(fold.max() + 1)):
        fit = fit_model(choices, model, fixed, starts, ~held_out)
        total += negative_log_likelihood(choices, model, fit.parameters | fit.fixed, held_out)
    return total
