from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

import experiments
from experiments.prediction.classification import LEVEL, Classifier

CODES = {
    "fat_value": "fat_value",
    "sugar_value": "sugar_value",
    "reward_value": "reward_value",
    "fat_dopamine": "fat_error",
    "sugar_dopamine": "sugar_error",
    "cue": "option",
    "sugar_taste": "amount",
}


def labelled(recording, rates, events=None):
    events = recording.events if events is None else events
    return Classifier(recording, events).classify(rates)


def allowed(units):
    return LEVEL + 3 * np.sqrt(LEVEL / units)


@pytest.mark.parametrize(("population", "label"), CODES.items())
def test_units_are_labelled_by_what_they_were_built_to_code(predicted, population, label):
    units = predicted.tables["units"]
    assert (units.loc[units["population"] == population, "label"] == label).mean() >= 0.9


def test_shuffled_trials_leave_under_one_unit_in_twenty_with_a_label(predicted):
    shuffled = predicted.findings.shuffled["label"]
    assert len(shuffled) >= 1000
    assert (shuffled != "none").mean() <= 0.05


def test_labels_ignore_populations_and_the_checks_do_not(predicted, recording, tmp_path):
    kept = recording.only("population", ["fat_value", "sugar_value"])
    swapped = replace(
        kept, units=kept.units.assign(population=kept.units["population"].values[::-1])
    )
    result = experiments.predict(swapped, out=tmp_path, report=False)
    before = predicted.tables["units"].set_index("unit")["label"]
    after = result.tables["units"].set_index("unit")["label"]
    assert after.equals(before[after.index])
    assert (
        not result.checks.set_index("check")
        .filter(like="units labelled fat", axis=0)["passed"]
        .any()
    )


def test_drifting_units_that_code_nothing_are_not_labelled(recording, rng):
    events, units = recording.events, 1500
    drift = signal.lfilter([1], [1, -0.97], rng.normal(size=(400, units)), axis=0)
    rates = rng.poisson(5 * np.exp(0.15 * drift[events["row"]])) * 2.0
    assert (labelled(recording, rates)["label"] != "none").mean() <= allowed(units)
    first = (events["event"] == "first_cue").to_numpy()
    naive = stats.pearsonr(events.loc[first, ["fat_value"]].to_numpy(), rates[first], axis=0)
    assert (naive.pvalue <= LEVEL).mean() > 2 * allowed(units)


def test_events_that_most_trials_lack_add_no_false_labels(recording, rng):
    events = recording.events[rng.random(len(recording.events)) < 0.3]
    rates = rng.poisson(5, (len(events), 1500)) * 2.0
    assert (labelled(recording, rates, events)["label"] != "none").mean() <= allowed(1500)


def test_rival_codes_and_falling_rates_get_their_own_labels(recording, rng):
    events = recording.events
    valued = events["event"].isin(recording.scheme.value_events)
    slopes = {"blind_value": 40, "common_value": 40, "fat_value": -40, "reward_error": 30}
    signals = [
        slope * events[name].where(valued == name.endswith("value")).fillna(0)
        for name, slope in slopes.items()
    ]
    rates = np.column_stack([*(rng.poisson(50 + each) for each in signals), np.zeros(len(events))])
    table = labelled(recording, rates)
    assert list(table["label"]) == [*slopes, "none"]
    assert list(table["sign"][:4]) == [1, 1, -1, 1]


def test_variables_that_a_preset_makes_equal_share_one_label(lab_spikes, lab_trials, true_fits):
    fits = true_fits.assign(v_fat=1, v_sugar=6)
    recording = experiments.read_recording(lab_spikes, lab_trials, fits=fits)
    assert list(recording.variables("error", rivals=True)) == [
        "fat_error or blind_error",
        "sugar_error or reward_error",
    ]


@settings(derandomize=True, max_examples=8, deadline=None)
@given(scale=st.floats(0.1, 50), offset=st.floats(0, 100), seed=st.integers(0, 99))
def test_labels_do_not_depend_on_a_units_baseline_or_scale(recording, scale, offset, seed):
    value = recording.events[["sugar_value"]].fillna(0).to_numpy()
    rates = np.random.default_rng(seed).poisson(8 + value * [0, 1, 3, 20]).astype(float)
    pd.testing.assert_frame_equal(
        labelled(recording, rates), labelled(recording, offset + scale * rates), atol=1e-6
    )
