"""Comparisons that no recording has made yet: a lesion off the odor task, or an intervention."""

from collections.abc import Iterator

import pandas as pd

from experiments.checks import Check, shown
from experiments.keys import flattened
from experiments.lesion import figures
from experiments.lesion.agreement import (
    LEAST_R,
    channels_of,
    error_agreement,
    offer_events,
    rejudged,
    value_agreement,
)
from experiments.lesion.analysis import Analysis, Pair, estimate_in, of_group
from experiments.lesion.decoding import decoding_checks, with_choices
from experiments.lesion.effects import (
    CHOICE,
    effects_table,
    first_moments,
    main_value,
    observe,
)
from experiments.lesion.expectation import AT_CUE, AT_HOLD, AT_OUTCOME, expectations, slopes_table
from experiments.lesion.state_diagram import state_space_section
from experiments.lesion.statistics import correlation
from experiments.report import Plot, Section, Table

_FEWEST_TRIALS = 100
_ROUNDING = 1e-9
_WHY_OFC = (
    "During the blank hold only memory says which liquid is coming. Without the OFC the critic "
    "expects the average of recent trials, whatever was chosen. So as the hold begins, dopamine "
    "cells should dip after a good choice and burst after a poor one, which they do not do in "
    "sham; and at the outcome they should report the liquid and its amount, with little regard "
    "to how likely it was. Cue values and choices are spared as long as eligibility traces bridge "
    "the hold (learning.trace_decay = 1); with weaker traces the cues' values draw together."
)


def lesion_analysis(pair: Pair) -> Analysis:
    layout, observed = pair.control.layout, observe(pair)
    alpha = pair.control.configuration.learning.alpha
    expected = {
        name: expectations(
            events, pair.events["sham"] if pair.share_choices else events, layout, alpha
        )
        for name, events in pair.events.items()
    }
    tables = {"slopes": slopes_table(expected), "effects": effects_table(observed)}
    checks = [*_equals_npe_rl(pair), *_sham_holds(pair)]
    for name, run in pair.runs.items():
        checks += _agreement(pair, name, list(layout.nutrients))
        if run.configuration.agent == "circuit":
            events = with_choices(pair.events[name])
            held = events[first_moments(events, layout)]
            checks += of_group(
                name, decoding_checks(run.configuration.lesion, held, held, ["state"])
            )
    checks += pair.rival_checks()
    few = len(pair.control.trials) < _FEWEST_TRIALS
    checks = [check.too_little_data(few, f"{_FEWEST_TRIALS} trials") for check in checks]
    predictions = list(_predictions(tables["slopes"], pair.control.configuration.agent))

    def sections() -> list[Section]:
        treated = pair.treated.configuration
        why = [_WHY_OFC] if (treated.experiment, treated.lesion.name) == ("nutrient", "ofc") else []
        plot = Plot(
            "expectation",
            figures.draw_expectations(expected, pair.control.configuration.agent),
            "Responses against the reference's value of the chosen cue, after allowing for the "
            "option, the amount and the running mean of all recent outcomes. A falling line is "
            "that option's own expectation being subtracted. Bars are 95% intervals over animals.",
        )
        slopes = Table(
            _readable(tables["slopes"], pair),
            "The slopes of those lines, with 95% intervals over animals and a paired t-test. "
            "The circuit's are in Hz for each unit of value.",
        )
        return [
            Section("What a recording would show", [*why, *predictions, plot, slopes]),
            *state_space_section(pair),
            _effects_section(pair, observed, tables["effects"]),
            *figures.agreement_section(pair),
        ]

    return Analysis(
        " ".join(predictions) or "Cue values did not vary enough to predict anything.",
        tables,
        checks,
        sections,
    )


def intervention_analysis(pair: Pair) -> Analysis:
    trials, layout = pair.treated.trials, pair.control.layout
    acted = trials.loc[trials["perturbed"] == 1, "trial"]
    first = int(acted.min()) if len(acted) else 1
    observed = observe(pair)
    effects = effects_table(observed, first)
    interventions = pair.treated.configuration.interventions
    targets = [each.target.split("_") for each in interventions]
    confined = all(set(target) & set(layout.nutrients) for target in targets)
    spared = [n for n in layout.nutrients if confined and not any(n in each for each in targets)]
    control, treated = pair.runs
    agreement = [
        *_agreement(pair, control, list(layout.nutrients)),
        *_agreement(pair, treated, spared),
    ]
    few = len(trials) < _FEWEST_TRIALS
    checks = [
        Check.above("trials on which an intervention acted", len(acted), 0),
        *(check.too_little_data(few, f"{_FEWEST_TRIALS} trials") for check in agreement),
    ]

    def sections() -> list[Section]:
        listed = pd.DataFrame(
            flattened(each.model_dump(mode="json", exclude_none=True)) for each in interventions
        )
        note = (
            f"Effects are measured from trial {first} on. The reference lives through each group's "
            "choices and outcomes but feels no intervention. So a change in the reference comes "
            "from changed choices, and what the circuit shows beyond it is the direct effect."
        )
        return [
            Section("The intervention", [Table(listed.fillna("")), note]),
            _effects_section(pair, observed, effects),
            *figures.agreement_section(pair),
        ]

    return Analysis(_clear_changes(effects), {"effects": effects}, checks, sections)


def _agreement(pair: Pair, name: str, nutrients: list[str]) -> Iterator[Check]:
    events, layout = pair.events[name], pair.control.layout
    for channel in (each for each in channels_of(events, layout) if each in nutrients):
        r = error_agreement(events, layout, channel)
        yield Check.at_least(f"{name}: {channel} dopamine follows its errors (r)", r, LEAST_R)
        if offer_events(events, layout).any():
            held = events[first_moments(events, layout)]
            if held[f"{channel}_error"].std() > _ROUNDING:
                r = correlation(held[f"{channel}_error"], held[f"{channel}_dopamine_hz"])
                claim = f"{name}: {channel} dopamine follows its errors after the choice (r)"
                yield Check.at_least(claim, r, LEAST_R)
            r = value_agreement(events, layout, channel)
            flat = not events[f"{channel}_value"].any()
            check = Check.at_least(f"{name}: {channel} value cells follow values (r)", r, LEAST_R)
            yield check.does_not_apply(flat, "the reference learns no values")


def _equals_npe_rl(pair: Pair) -> Iterator[Check]:
    if pair.control.record.reference == "npe":
        td = rejudged(pair.control, {"td": {"model": "td"}})["td"]
        gap = (td - pair.events["sham"][td.columns]).abs().max().max()
        yield Check.at_most(
            "intact TD equals NPE-RL: largest difference in an error", gap, _ROUNDING
        )


def _sham_holds(pair: Pair) -> Iterator[Check]:
    if own := pair.control.check_results:
        failed = sum(check.passed is False for check in own)
        yield Check.at_most(f"sham: failures among the run's own {len(own)} checks", failed, 0)


def _predictions(slopes: pd.DataFrame, level: str) -> Iterator[str]:
    """The slopes in words, as means over the channels."""
    unit = " Hz" if level == "circuit" else ""
    leads = {
        AT_CUE: "For each unit of the chosen cue's value, value cells' response to it changes",
        AT_HOLD: "Dopamine after the choice changes",
        AT_OUTCOME: "Dopamine at the outcome changes",
    }
    means = slopes[slopes["level"] == level].groupby("signal", sort=False)[["control", "treated"]]
    for signal, (sham, lesioned) in (means.mean().dropna().round(2) + 0.0).iterrows():
        yield f"{leads[signal]} by {sham:+.2f}{unit} in sham and {lesioned:+.2f}{unit} in lesion."


def _clear_changes(effects: pd.DataFrame) -> str:
    """The choices and value cells' rates whose difference has an interval without zero."""
    if effects["difference_low"].isna().all():
        return "One pair of animals gives no intervals: see the effects themselves."
    valued = main_value(effects)
    own = effects[effects["measure"].isin([CHOICE, valued]) & (effects["level"] == "circuit")]
    changes = [
        f"{row['option']}, {row['channel']} {row['measure']}".replace("  ", " ")
        + f", from {shown(row['control'])} to {shown(row['treated'])}"
        + ("" if row["measure"] == CHOICE else " Hz")
        for row in own[own["difference_low"] * own["difference_high"] > 0].to_dict("records")
    ]
    return f"Choices and values that changed, by the 95% interval: {'; '.join(changes) or 'none'}."


def _effects_section(
    pair: Pair, observed: dict[str, pd.DataFrame], effects: pd.DataFrame
) -> Section:
    level, options = pair.control.configuration.agent, pair.control.layout.options
    return Section(
        "Choices, values and errors",
        [
            Plot(
                "effects",
                figures.draw_effects(effects[effects["level"] == level], options),
                "The difference between the groups for each option, with 95% intervals over "
                "animals. An interval that crosses the line shows no clear effect.",
            ),
            Plot(
                "time_course",
                figures.draw_time_course(observed, level, options),
                "The difference between the groups over the session, with its standard error "
                "over animals. A lasting departure from zero is something learned.",
            ),
            Table(
                _readable(effects[effects["level"] == level].drop(columns="level"), pair),
                "The same with both groups' means and a paired t-test, uncorrected for the number "
                "of rows. The circuit's values and errors are rates in Hz. effects.csv also has "
                "the reference's.",
            ),
        ],
    )


def _readable(table: pd.DataFrame, pair: Pair) -> pd.DataFrame:
    """A table of paired effects, with each estimate and its interval in one cell."""
    titles = dict(
        zip(("control", "treated", "difference"), (*pair.runs, "difference"), strict=True)
    )
    rows = table.to_dict("records")
    cells = {title: [str(estimate_in(row, name)) for row in rows] for name, title in titles.items()}
    return table.loc[:, :"control"].iloc[:, :-1].assign(**cells, p=table["p"])
