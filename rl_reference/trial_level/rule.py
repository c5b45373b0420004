"""The one learning rule behind every trial-level model, and the compiled loops that run it.

A model is a choice of which entries of a parameter vector are free. The search for the most
likely entries is here too, because Numba's cache notices changes only to a function's own file.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

(
    ALPHA_REWARDED,
    ALPHA_UNREWARDED,
    BETA,
    FORGETTING,
    SIDE_BIAS,
    INITIAL_VALUE,
    SEPARATE_NUTRIENTS,
    SHIFT_UNREWARDED,
    MIXTURE_VALUE,
    MIXTURE_SHIFT,
    NUTRIENTS,
) = range(11)
"""Places in the parameter vector. From `NUTRIENTS` on, each nutrient has the next three."""
VALUE, SHIFT, HUNGER, EACH_NUTRIENT = range(4)

MISSED = -1
_NUDGE = 1e-7
_LONGEST_STEP = 1.5
_TOLERANCE = 1e-8
_MOST_STEPS = 300

_compiled = njit(cache=True, nogil=True, error_model="numpy")
_inlined = njit(cache=True, error_model="numpy", inline="always")


class Trials(NamedTuple):
    """Trials in order, with options as rows of `richness`."""

    left: Integers
    right: Integers
    chosen: Integers
    """`MISSED` on a trial without a choice."""
    size: Floats
    """1 for the large amount, else the worth of the small one."""
    opens_session: Flags
    richness: Floats
    """For each option and nutrient, from 0 (low) to 1 (high)."""


class Search(NamedTuple):
    """How a point of the search space becomes a parameter vector."""

    vector: Floats
    """Holds the entries that are not searched."""
    source: Integers
    """For each entry, the coordinate that sets it, or -1."""
    logarithmic: Flags
    """For each coordinate, whether it is the logarithm of its parameter."""


@_compiled
def appraise(vector: Floats, richness: Floats) -> tuple[Floats, Floats]:
    """Each liquid's worth in each value channel, and its learning rates (small, large amount)."""
    liquids, nutrients = richness.shape
    separate = vector[SEPARATE_NUTRIENTS] > 0
    worth = np.ones((liquids, nutrients if separate else 1))
    rates = np.empty((liquids, 2))
    for i in range(liquids):
        # The shares of the liquid that are high in no nutrient and in just one; the rest is mixed.
        plain, single, shift = 1.0, 0.0, 0.0
        for n in range(nutrients):
            high, place = richness[i, n], NUTRIENTS + EACH_NUTRIENT * n
            tasted = (1 - high) / vector[place + VALUE] + high * vector[place + HUNGER]
            worth[i, n if separate else 0] *= tasted
            shift = shift * (1 - high) + plain * high * vector[place + SHIFT]
            single = single * (1 - high) + plain * high
            plain *= 1 - high
        mixed = 1 - plain - single
        worth[i, 0] *= mixed + (1 - mixed) / vector[MIXTURE_VALUE]
        shift += mixed * vector[MIXTURE_SHIFT]
        rates[i, 0] = _shift_logit(vector[ALPHA_UNREWARDED], shift * vector[SHIFT_UNREWARDED])
        rates[i, 1] = _shift_logit(vector[ALPHA_REWARDED], shift)
    return worth, rates


@_inlined
def _shift_logit(alpha: float, shift: float) -> float:
    odds = alpha * np.exp(shift)
    return odds / (1 - alpha + odds)


@_inlined
def learn(
    values: Floats,
    expected: Floats,
    chosen: int,
    size: float,
    worth: Floats,
    rates: Floats,
    forgetting: float,
) -> None:
    """Move the chosen option's values by their errors, and let all others fade (HG Fig. 4A).

    `expected` is `values` as read out, which differs only under hunger or satiety.
    """
    rate = rates[chosen, 1] if size >= 1 else rates[chosen, 0]
    for channel in range(values.shape[1]):
        error = size * worth[chosen, channel] - expected[chosen, channel]
        learned = values[chosen, channel] + rate * error
        if forgetting != 0:
            for option in range(values.shape[0]):
                values[option, channel] *= 1 - forgetting
        values[chosen, channel] = learned


@_inlined
def left_logit(values: Floats, left: int, right: int, beta: float, side_bias: float) -> float:
    """The log odds of taking the left option. An option's value is the product of its channels."""
    left_value, right_value = 1.0, 1.0
    for channel in range(values.shape[1]):
        left_value *= values[left, channel]
        right_value *= values[right, channel]
    return beta * (left_value - right_value) + side_bias


@_compiled
def follow(vector: Floats, trials: Trials, logits: Floats, history: Floats) -> None:
    """Live through `trials`, filling `logits` and, unless it is empty, the values before each."""
    left, right, chosen, size, opens_session, richness = trials
    worth, rates = appraise(vector, richness)
    values = np.empty_like(worth)
    beta, side_bias, forgetting = vector[BETA], vector[SIDE_BIAS], vector[FORGETTING]
    for t in range(len(left)):
        if opens_session[t]:
            values.fill(vector[INITIAL_VALUE])
        if len(history):
            for option, channel in np.ndindex(values.shape):
                history[t, option, channel] = values[option, channel]
        logits[t] = left_logit(values, left[t], right[t], beta, side_bias)
        if chosen[t] != MISSED:
            learn(values, values, chosen[t], size[t], worth, rates, forgetting)


@_compiled
def play(vector: Floats, trials: Trials, on_offer: Floats, noise: Floats) -> None:
    """Make the choices of `trials` afresh, in place. Missed trials stay missed.

    `on_offer` is what the left and right options would pay; `noise` is standard logistic.
    """
    left, right, chosen, size, opens_session, richness = trials
    worth, rates = appraise(vector, richness)
    values = np.empty_like(worth)
    for t in range(len(left)):
        if opens_session[t]:
            values.fill(vector[INITIAL_VALUE])
        if chosen[t] != MISSED:
            went_left = (
                left_logit(values, left[t], right[t], vector[BETA], vector[SIDE_BIAS]) > noise[t]
            )
            chosen[t] = left[t] if went_left else right[t]
            size[t] = on_offer[t, 0 if went_left else 1]
            learn(values, values, chosen[t], size[t], worth, rates, vector[FORGETTING])


@_compiled
def _logits_at(point: Floats, search: Search, trials: Trials, logits: Floats) -> None:
    vector = search.vector.copy()
    for entry, k in enumerate(search.source):
        if k >= 0:
            vector[entry] = np.exp(point[k]) if search.logarithmic[k] else point[k]
    follow(vector, trials, logits, np.empty((0, 0, 0)))


@_compiled
def surprise(logits: Floats, trials: Trials, scored: Flags, p_other: Floats) -> float:
    """Minus the log likelihood of the scored choices. Fills in the other side's probability."""
    total = 0.0
    for t in range(len(logits)):
        p_other[t] = 0.0
        if scored[t]:
            margin = logits[t] if trials.chosen[t] == trials.left[t] else -logits[t]
            odds = np.exp(-abs(margin))
            total += np.log(1 + odds) + max(-margin, 0.0)
            p_other[t] = (odds if margin > 0 else 1.0) / (1 + odds)
    return total


@njit(cache=True, fastmath={"reassoc", "contract"})
def _add_trials(
    slopes: Floats, p_other: Floats, trials: Trials, gradient: Floats, information: Floats
) -> None:
    chosen, left = trials.chosen, trials.left
    for j in range(len(slopes)):
        total = 0.0
        for t in range(len(p_other)):
            total += slopes[j, t] * (-p_other[t] if chosen[t] == left[t] else p_other[t])
        gradient[j] = total
        for k in range(j + 1):
            total = 0.0
            for t in range(len(p_other)):
                total += slopes[j, t] * slopes[k, t] * p_other[t] * (1 - p_other[t])
            information[j, k] = information[k, j] = total


@_compiled
def _damped_step(information: Floats, gradient: Floats, damping: float, free: Flags) -> Floats:
    """Solves (information + damping) step = -gradient for the free coordinates."""
    n = len(gradient)
    system = np.zeros((n, n + 1))
    for j in range(n):
        for k in range(n):
            system[j, k] = information[j, k] * (free[j] and free[k])
        system[j, j] += damping * (information[j, j] * 1e-3 + abs(gradient[j])) + 1e-12
        system[j, n] = -gradient[j] * free[j]
    for j in range(n):
        for row in range(n):
            factor = system[row, j] / system[j, j] * (row != j)
            for k in range(j, n + 1):
                system[row, k] -= factor * system[j, k]
    step = np.empty(n)
    for j in range(n):
        step[j] = system[j, n] / system[j, j]
    return step


@_compiled
def descend(
    start: Floats, lower: Floats, upper: Floats, search: Search, trials: Trials, scored: Flags
) -> tuple[Floats, float]:
    """The nearest maximum of the likelihood within bounds, by damped Fisher scoring."""
    n, count = len(start), len(scored)
    point, logits, p_other = start.copy(), np.empty(count), np.empty(count)
    slopes, gradient, information = np.zeros((n, count)), np.empty(n), np.empty((n, n))
    free = np.empty(n, np.bool_)
    _logits_at(point, search, trials, logits)
    cost, damping = surprise(logits, trials, scored, p_other), 1.0
    for _ in range(_MOST_STEPS):
        for k in range(n):
            if lower[k] < upper[k]:
                nudged = point.copy()
                nudged[k] += _NUDGE
                _logits_at(nudged, search, trials, slopes[k])
                for t in range(count):
                    slopes[k, t] = (slopes[k, t] - logits[t]) * (1 / _NUDGE)
        _add_trials(slopes, p_other, trials, gradient, information)
        for k in range(n):
            free[k] = point[k] > lower[k] if gradient[k] > 0 else point[k] < upper[k]
        while True:
            tried = _damped_step(information, gradient, damping, free)
            for k in range(n):
                step = min(max(tried[k], -_LONGEST_STEP), _LONGEST_STEP)
                tried[k] = min(max(point[k] + step, lower[k]), upper[k])
            _logits_at(tried, search, trials, logits)
            gain = cost - surprise(logits, trials, scored, p_other)
            if gain >= 0:
                break
            damping *= 5
            if damping > 1e8:
                return point, cost
        point, cost, damping = tried, cost - gain, max(damping / 4, 1e-6)
        if gain < _TOLERANCE:
            break
    return point, cost
