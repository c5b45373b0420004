"""The monkeys' behavioural patterns, as claims that any cohort's tables meet or miss."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from experiments.behaviour.trial_table import SESSION
from experiments.behaviour.values import WINNER
from rl_reference.trial_level.models import PAPER_MODELS, Model

MONKEYS = ("ya", "ym")
LEVEL = 0.05
_Z = 1.96
FEWEST_SESSIONS = 6
"""Wilcoxon's test cannot reach P < 0.05 with fewer."""
_HIGH_SUGAR, _LOW_SUGAR = ["LFHS", "HFHS"], ["LFLS", "HFLS"]

Measured = tuple[float, str, bool]
"""The deciding number, the measurement in words, and whether the claim holds."""


@dataclass(frozen=True)
class Pattern:
    figure: str
    claim: str
    paper: str
    table: str
    measure: Callable[[pd.DataFrame], Measured]
    monkeys: tuple[str, ...] = MONKEYS
    over_sessions: bool = False


def _follows_reversals(curves: pd.DataFrame) -> Measured:
    rise = curves[curves["change"] == "rise"]
    before, after = rise[rise["trials_since"] < 0], rise[rise["trials_since"] > 0]
    gains = after.groupby("option")["chosen"].mean() - before.groupby("option")["chosen"].mean()
    error = np.hypot(before["sem"].mean(), after["sem"].mean())
    return gains.mean(), f"choice rises by {gains.mean():.2f}", gains.mean() > _Z * error


def _prefers_sugar(preferences: pd.DataFrame) -> Measured:
    shares = preferences.set_index("option")["chosen"]
    high, low = shares[_HIGH_SUGAR], shares[_LOW_SUGAR]
    gap, within = high.min() - low.max(), max(np.ptp(high), np.ptp(low))
    return gap, f"sugar adds at least {gap:.2f}, fat at most {within:.2f}", gap > within


def _prefers_both(preferences: pd.DataFrame) -> Measured:
    shares = preferences.set_index("option")["chosen"][["LFLS", "HFLS", "LFHS", "HFHS"]]
    middle = shares[["HFLS", "LFHS"]]
    step = min(middle.min() - shares["LFLS"], shares["HFHS"] - middle.max())
    return step, ", ".join(f"{name} {share:.2f}" for name, share in shares.items()), step > 0


def _learns_sooner(latencies: pd.DataFrame) -> Measured:
    rise = latencies[latencies["change"] == "rise"].set_index("option")["latency_trials"].dropna()
    rich, plain = rise.loc[["HFHS"]], rise.loc[["LFLS"]]
    p = stats.mannwhitneyu(rich, plain).pvalue
    words = f"median HFHS {rich.median():g}, LFLS {plain.median():g} trials, P = {p:.2g}"
    return plain.median() - rich.median(), words, rich.median() < plain.median() and p < LEVEL


def _overmatches_sugar(matching: pd.DataFrame) -> Measured:
    ends = (
        matching.groupby([*SESSION, "option"])
        .last()
        .groupby("option")[["choices", "matching"]]
        .sum()
    )
    ratio = ends["choices"] / ends["matching"]
    high, low = ratio[_HIGH_SUGAR].min(), ratio[_LOW_SUGAR].max()
    return (
        high,
        f"high sugar at least {high:.2f} times matching, low at most {low:.2f}",
        high > 1 > low,
    )


def _ratios(larger: str, smaller: str | None = None) -> Callable[[pd.DataFrame], Measured]:
    def measure(regression: pd.DataFrame) -> Measured:
        terms = regression.set_index("term")
        named = [larger, smaller] if smaller else [larger]
        words = ", ".join(
            f"{n} {terms.at[n, 'weight']:.2f} ± {terms.at[n, 'se']:.2f}" for n in named
        )
        margin = terms.at[larger, "weight"] - (terms.at[smaller, "weight"] if smaller else 0)
        return margin, words, margin > _Z * np.linalg.norm(terms.loc[named, "se"])

    return measure


def _repeats_rewarded(repeats: pd.DataFrame) -> Measured:
    shares = repeats.pivot(index="option", columns="after", values="chosen")
    offer, choice, reward = shares[["offer", "choice", "reward"]].mean()
    words = f"after an offer {offer:.2f}, a choice {choice:.2f}, a reward {reward:.2f}"
    return reward - offer, words, offer < choice < reward


def _decays(history: str) -> Callable[[pd.DataFrame], Measured]:
    def measure(regression: pd.DataFrame) -> Measured:
        lags = regression[regression["history"] == history].set_index("lag")
        recent, remote = lags["weight"].iloc[:3].mean(), lags["weight"].iloc[-3:].mean()
        holds = recent > abs(remote) and lags.at[1, "weight"] > 0 and lags.at[1, "p"] < LEVEL
        return (
            recent,
            f"mean weight {recent:.2f} at the first three lags, {remote:.2f} at the last",
            holds,
        )

    return measure


def _sugar_history_leads(regression: pd.DataFrame) -> Measured:
    recent = regression[(regression["history"] == "reward") & (regression["lag"] <= 3)]
    sugar, fat = recent.groupby("nutrient")["weight"].mean()[["sugar", "fat"]]
    return sugar - fat, f"first three lags: sugar {sugar:.2f}, fat {fat:.2f}", sugar > max(fat, 0)


def _nutrient_history_wins(by_lag: pd.DataFrame) -> Measured:
    aic = by_lag[by_lag["lag"] > 0].pivot(index="lag", columns="model", values="aic")
    gain = aic["history"] - aic["nutrient"]
    words = f"lower AIC at {(gain > 0).sum()} of {len(gain)} lengths; least gain {gain.min():.0f}"
    return gain.min(), words, gain.min() > 0


def _valued(parameter: str, direction: int) -> Callable[[pd.DataFrame], Measured]:
    """Above 1, below 1, or with `direction` 0 not significantly different."""

    def measure(values: pd.DataFrame) -> Measured:
        own = values.set_index("parameter").loc[[parameter]]
        median, p = own["estimate"].median(), own["p"].iloc[0]
        found = np.sign(median - 1) if p < LEVEL else 0
        return median, f"median {parameter} {median:.2f}, P = {p:.2g}", found == direction

    return measure


def _nutrient_models_win(comparison: pd.DataFrame) -> Measured:
    knows = comparison["model"].map(lambda name: Model.named(name).knows_nutrients)
    aware, blind = comparison["aic_gain"][knows].max(), comparison["aic_gain"][~knows].max()
    return aware - blind, f"AIC better by {aware - blind:.1f} a session", aware > blind


def _winner_wins(comparison: pd.DataFrame) -> Measured:
    gains = comparison.set_index("model")["aic_gain"][list(PAPER_MODELS)]
    margin = gains[WINNER] - gains.drop(WINNER).max()
    return margin, f"{gains.idxmax()} is best; {WINNER} {margin:+.1f} a session", margin > 0


def _turns_clockwise(angles: pd.DataFrame) -> Measured:
    own = angles.set_index("option").loc[["HFLS"]]
    median, p = own["angle_deg"].median(), own["p"].iloc[0]
    return median, f"HFLS at {median:.0f}°, P = {p:.2g}", median < 45 and p < LEVEL


def _shares_one_rate(rates: pd.DataFrame) -> Measured:
    p = rates[rates["parameter"] != "forgetting"].groupby("parameter")["p"].first()
    return p.min(), f"lowest of {len(p)} tests: P = {p.min():.2g}", p.min() >= LEVEL / len(p)


_YA, _YM = ("ya",), ("ym",)
PATTERNS = (
    Pattern(
        "2B",
        "Choice follows a rise in probability",
        "it rose",
        "learning_curves",
        _follows_reversals,
    ),
    Pattern(
        "2C",
        "Sugar is preferred, whatever the fat",
        "strongly so",
        "preferences",
        _prefers_sugar,
        _YA,
    ),
    Pattern(
        "2C", "Preference is graded in fat and sugar", "graded", "preferences", _prefers_both, _YM
    ),
    Pattern(
        "2D",
        "Rich liquids are learned sooner",
        "shorter latencies",
        "learning_latencies",
        _learns_sooner,
        over_sessions=True,
    ),
    Pattern(
        "2F",
        "High sugar is over-matched, low under-matched",
        "significantly",
        "probability_matching",
        _overmatches_sugar,
        _YA,
    ),
    Pattern(
        "2H",
        "Probability drives choice ratios",
        "significant",
        "ratio_regression",
        _ratios("probability"),
    ),
    Pattern("2H", "Fat drives choice ratios", "significant", "ratio_regression", _ratios("fat")),
    Pattern(
        "2H", "Sugar drives choice ratios", "significant", "ratio_regression", _ratios("sugar")
    ),
    Pattern(
        "2H",
        "Sugar outweighs probability",
        "sugar dominated",
        "ratio_regression",
        _ratios("sugar", "probability"),
        _YA,
    ),
    Pattern(
        "2H",
        "Probability outweighs sugar",
        "slightly",
        "ratio_regression",
        _ratios("probability", "sugar"),
        _YM,
    ),
    Pattern(
        "3A",
        "A choice is repeated, most of all if it paid",
        "both raised repetition",
        "repeat_probabilities",
        _repeats_rewarded,
    ),
    Pattern(
        "3C",
        "Past rewards attract, less with lag",
        "positive, decaying",
        "history_regression",
        _decays("reward"),
    ),
    Pattern(
        "3C",
        "Past choices attract, less with lag",
        "positive, decaying",
        "history_regression",
        _decays("choice"),
    ),
    Pattern(
        "3E",
        "Sugar rewards weigh more than fat ones",
        "larger weights",
        "nutrient_history_regression",
        _sugar_history_leads,
    ),
    Pattern(
        "3F",
        "Nutrient history beats plain history",
        "at every length",
        "aic_by_lag",
        _nutrient_history_wins,
    ),
    Pattern(
        "4B",
        "Sugar is valued",
        "above 1",
        "fitted_values",
        _valued("v_sugar", 1),
        over_sessions=True,
    ),
    Pattern(
        "4B",
        "Fat is not valued",
        "no different from 1",
        "fitted_values",
        _valued("v_fat", 0),
        _YA,
        True,
    ),
    Pattern("4B", "Fat is valued", "above 1", "fitted_values", _valued("v_fat", 1), _YM, True),
    Pattern(
        "4D",
        "Nutrient models beat nutrient-blind ones",
        "lower AIC",
        "model_comparison",
        _nutrient_models_win,
    ),
    Pattern(
        "4D", f"{WINNER} is the best of the nine", "lowest AIC", "model_comparison", _winner_wins
    ),
    Pattern(
        "5D",
        "Low sugar turns a trajectory towards the fat axis",
        "under 45°",
        "value_angles",
        _turns_clockwise,
        over_sessions=True,
    ),
    Pattern(
        "S1",
        "Fat and sugar do not interact",
        "not supra-additive",
        "fitted_values",
        _valued("v_fat_sugar", 0),
        _YA,
        True,
    ),
    Pattern(
        "S1",
        "Fat and sugar interact negatively",
        "negative interaction",
        "fitted_values",
        _valued("v_fat_sugar", -1),
        _YM,
        True,
    ),
    Pattern(
        "S2",
        "Learning rates do not depend on nutrients",
        "no evidence that they do",
        "nutrient_learning_rates",
        _shares_one_rate,
        over_sessions=True,
    ),
)


def patterns(
    tables: Mapping[str, pd.DataFrame], sessions: int, monkey: str | None = None
) -> pd.DataFrame:
    """A row for each claim about `monkey`, or about both monkeys if there is none.

    `verdict` is "reproduced", "missed" or, where the tables cannot say, "not judged".
    """
    rows = []
    for pattern in PATTERNS:
        if pattern.monkeys == MONKEYS or monkey in pattern.monkeys:
            value, measured, verdict = _judged(pattern, tables, sessions)
            said = {"figure": pattern.figure, "claim": pattern.claim, "paper": pattern.paper}
            rows.append(said | {"measured": measured, "value": value, "verdict": verdict})
    return pd.DataFrame(rows)


def _judged(
    pattern: Pattern, tables: Mapping[str, pd.DataFrame], sessions: int
) -> tuple[float, str, str]:
    if pattern.table not in tables:
        return np.nan, "its analysis was skipped", "not judged"
    if pattern.over_sessions and sessions < FEWEST_SESSIONS:
        return np.nan, f"needs {FEWEST_SESSIONS} sessions", "not judged"
    try:
        value, measured, holds = pattern.measure(tables[pattern.table])
    except KeyError:
        value = np.nan
    if np.isnan(value):
        return np.nan, "the table lacks the liquids or trials to compare", "not judged"
    return float(value), measured, "reproduced" if holds else "missed"
