"""The signature of nutrient coding: how steeply firing follows reward, for each liquid."""

import numpy as np
import pandas as pd

from experiments.prediction.recording import KINDS, Kind, Recording
from experiments.prediction.regression import detrended_by, regress, weights_of

_PROBABILITY_BINS = 5


def session_gains(
    recording: Recording, events: pd.DataFrame, rates: pd.DataFrame
) -> pd.DataFrame | None:
    """For each column of `rates`, its slope for each liquid on a variable blind to nutrients.

    That is the learned reward probability for value cells, and its positive error for dopamine
    cells: their dips end at silence, which would flatten the gains. Each of the reference's
    variables goes through the same regression, and gives the slopes that its cells should have.
    """
    parts = []
    for kind in KINDS:
        own = _usable(recording, events, kind)
        if own.empty:
            continue
        liquids = pd.get_dummies(own["option"], dtype=float)
        blind = own[[f"blind_{kind}"]].to_numpy()
        x = np.hstack([liquids * blind.clip(min=0), liquids * blind.clip(max=0)])
        x, first = detrended_by(own["event"], x), slice(liquids.shape[1])
        fit = regress(x, detrended_by(own["event"], rates.loc[own.index].to_numpy()))
        weights = weights_of(x)[first]
        table = pd.DataFrame(
            {"slope_hz": fit.slope[first].ravel(), "error_hz": fit.error[first].ravel()},
            pd.MultiIndex.from_product([liquids.columns, rates.columns], names=["liquid", "of"]),
        )
        channels = [*recording.nutrients, "reward"]
        variables = detrended_by(own["event"], own[[f"{n}_{kind}" for n in channels]].to_numpy())
        expected = pd.DataFrame(weights @ variables, liquids.columns, channels).add_prefix("if_")
        expected["precision"] = 1 / (weights**2).sum(axis=1)
        parts.append(table.reset_index().join(expected, on="liquid").assign(kind=kind))
    return pd.concat(parts).dropna() if parts else None


def pooled_gains(slopes: pd.DataFrame, liquids: pd.Index, best: str) -> pd.DataFrame:
    """Each group's slopes over all sessions, as shares of that for the `best` liquid."""
    keys = ["group", "kind", "liquid"]
    slopes = slopes.assign(liquid=pd.Categorical(slopes["liquid"], liquids))
    weight = slopes["precision"] * slopes["units"]
    groups = [slopes[key] for key in keys]
    share = weight / weight.groupby(groups, observed=True).transform("sum")
    means = slopes.filter(regex="^slope_hz$|^if_").mul(share, axis=0)
    means["variance"] = (share * slopes["error_hz"]) ** 2
    means = means.groupby(groups, observed=True).sum().reset_index()
    top = means[keys[:2]].merge(means[means["liquid"] == best], how="left")
    gain = means["slope_hz"] / top["slope_hz"]
    variance = (means["variance"] + gain**2 * top["variance"]).where(means["liquid"] != best, 0)
    expected = {name: means[name] / top[name] for name in means.filter(regex="^if_")}
    error = np.sqrt(variance) / top["slope_hz"].abs()
    return means[[*keys, "slope_hz"]].assign(gain=gain, gain_error=error, **expected)


def session_tuning(recording: Recording, events: pd.DataFrame, rates: pd.DataFrame) -> pd.DataFrame:
    """A row for each value event and column of `rates`."""
    own = _usable(recording, events, "value")
    bins = (own["blind_value"] * _PROBABILITY_BINS // 1).clip(0, _PROBABILITY_BINS - 1)
    table = rates.loc[own.index].set_index([own["liquid"], bins.rename("bin"), own["blind_value"]])
    return table.melt(var_name="group", value_name="rate_hz", ignore_index=False).reset_index()


def pooled_tuning(samples: pd.DataFrame) -> pd.DataFrame:
    """Fig. 6B of Huang & Grabenhorst: rate against the learned reward probability, by liquid."""
    table = samples.groupby(["group", "liquid", "bin"]).agg(
        learned_probability=("blind_value", "mean"),
        rate_hz=("rate_hz", "mean"),
        error_hz=("rate_hz", "sem"),
        events=("rate_hz", "size"),
    )
    return table.reset_index().drop(columns="bin")


def _usable(recording: Recording, events: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    own = events[events["event"].isin(recording.scheme.events(kind))]
    return own.dropna(subset=["option", f"blind_{kind}"])
