"""Choices, values and errors for each option and channel, on any task."""

from collections.abc import Iterator

import pandas as pd

from experiments.lesion.agreement import offer_events
from experiments.lesion.analysis import Pair, paired_effect
from experiments.lesion.decoding import with_choices
from rl_reference.tasks.protocol import Layout

CHOICE = "share of offers taken"
OFFER_VALUE = "value on offer"
HELD_VALUE = "value after the choice"
KEYS = ["measure", "channel", "level", "option"]


def variables(events: pd.DataFrame, layout: Layout, kind: str) -> Iterator[tuple[str, str, str]]:
    """The channel, level and column of each "value" or "error" that `events` has."""
    for nutrient in layout.nutrients:
        yield nutrient, "reference", f"{nutrient}_{kind}"
    cells = {"value": "_value_hz", "error": "_dopamine_hz"}[kind]
    for name in events:
        if name.endswith(cells) and ":" not in name:
            yield name.removesuffix(cells), "circuit", name


def first_moments(events: pd.DataFrame, layout: Layout) -> pd.Series:
    """The step straight after the choice."""
    return events["moment"] == next(iter(layout.moments), None)


def observations(events: pd.DataFrame, layout: Layout, agent: str) -> pd.DataFrame:
    """A row for each time that a measure was seen: `KEYS`, `animal`, `trial` and `seen`."""
    events = with_choices(events)
    instructions = [cue for cue, option in layout.action_cues.items() if option is not None]
    parts = []

    def add(rows: pd.DataFrame, seen: pd.Series, *keys: object) -> None:
        parts.append(
            rows[["animal", "trial"]].assign(**dict(zip(KEYS, keys, strict=True)), seen=seen)
        )

    for option in layout.options:
        offers = events[events[f"{option}_probability"].notna() & ~events["cue"].isin(instructions)]
        add(offers, (offers["choice"] == option).astype(float), CHOICE, "", agent, option)
    held = first_moments(events, layout)
    for measure, kind, picked, option_column in (
        (OFFER_VALUE, "value", offer_events(events, layout), "cue"),
        (HELD_VALUE, "value", held, "choice"),
        ("error after the choice", "error", held, "choice"),
        ("error at a full drop", "error", events["drop"] >= 1, "choice"),
        ("error at a lesser drop", "error", events["drop"] < 1, "choice"),
    ):
        rows = events[picked]
        for channel, level, column in variables(events, layout, kind):
            # A model that learns once a trial reports no error between outcomes: it has none.
            seen = rows[column].fillna(0) if kind == "error" else rows[column]
            add(rows, seen, measure, channel, level, rows[option_column])
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def observe(pair: Pair) -> dict[str, pd.DataFrame]:
    """Each group's `observations`."""
    layout, agent = pair.control.layout, pair.control.configuration.agent
    return {name: observations(events, layout, agent) for name, events in pair.events.items()}


def effects_table(observed: dict[str, pd.DataFrame], from_trial: int = 1) -> pd.DataFrame:
    """Each measure's `paired_effect`. The circuit's values and errors are rates in Hz."""
    control, treated = (
        own[own["trial"] >= from_trial].groupby([*KEYS, "animal"], sort=False)["seen"].mean()
        for own in observed.values()
    )
    return _paired(control, treated, KEYS).drop(columns=["share", "share_low", "share_high"])


def expectations(events: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A row for each trial with a choice, signal, channel and level.

    `expected` is the reference's value of the chosen cue, `seen` the response, and `outcome` the
    option and amount, which an expectation must be told apart from.
    """
    trial = ["animal", "session", "trial"]
    chosen = events[events["movement"].notna()].drop_duplicates(trial).set_index(trial)
    drops = events[events["drop"].notna()].drop_duplicates(trial).set_index(trial)
    held = events[first_moments(events, layout)].drop_duplicates(trial).set_index(trial)
    offers = with_choices(events)[offer_events(events, layout)].query("cue == choice")
    offers = offers.drop_duplicates(trial).set_index(trial)
    parts = [
        pd.DataFrame({"expected": chosen[f"{channel}_value"], "seen": rows[column].fillna(0)})
        .dropna()
        .assign(option=chosen["movement"], amount=drops["drop"])
        .assign(signal=signal, channel=channel, level=level)
        for signal, kind, rows in (
            ("value at the cue", "value", offers),
            ("error after the choice", "error", held),
            ("error at the outcome", "error", drops),
        )
        for channel, level, column in variables(events, layout, kind)
        if channel in layout.nutrients
    ]
    return pd.concat(parts).reset_index()


def slopes_table(expected: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """How each signal changes with the chosen cue's value, for one option and amount."""
    keys = ["signal", "channel", "level"]

    def slopes(table: pd.DataFrame) -> pd.Series:
        alike = table.groupby([*keys, "animal", "option", "amount"])[["expected", "seen"]]
        x, y = (table[["expected", "seen"]] - alike.transform("mean")).to_numpy().T
        sums = (
            table.assign(xy=x * y, xx=x * x)
            .groupby([*keys, "animal"], sort=False)[["xy", "xx"]]
            .sum()
        )
        return sums["xy"] / sums["xx"].where(sums["xx"] > 1e-9)

    control, treated = map(slopes, expected.values())
    return _paired(control, treated, keys)


def _paired(control: pd.Series, treated: pd.Series, keys: list[str]) -> pd.DataFrame:
    """A `paired_effect` for each value of `keys`, which index both series along with animal."""
    both = control.to_frame("control").assign(treated=treated)
    return pd.DataFrame(
        dict(zip(keys, own_keys, strict=True)) | paired_effect(own["control"], own["treated"])
        for own_keys, own in both.groupby(keys, sort=False)
    )
