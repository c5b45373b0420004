from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import experiments
from experiments import cli
from experiments.prediction.one_error import LEVEL, OneErrorTest

DRAWS = 600


@pytest.fixture(scope="module")
def ya(tmp_path_factory):
    out = tmp_path_factory.mktemp("power")
    sizes = {"sessions": 1, "trials": 300, "neuron_counts": [4, 32], "trial_counts": [60, 300]}
    return experiments.power(preset="ya", out=out, jobs=1, progress=False, draws=300, **sizes)


def found(recording, rng, errors, shared_hz=0.0):
    """How often each claim is made of 12 new Poisson cells. Half follow one of `errors`."""
    events = recording.events.query("event == 'outcome'")
    signals = errors(events).to_numpy()
    signals = signals[:, rng.integers(signals.shape[1], size=12 * DRAWS)]
    gains, dips = rng.uniform(5, 20, 12 * DRAWS), rng.uniform(0, 0.5, 12 * DRAWS)
    gains *= rng.random(12 * DRAWS) < 0.5
    common = rng.normal(0, shared_hz, (len(events), DRAWS)).repeat(12, axis=1)
    rates_hz = 6 + gains * np.where(signals > 0, signals, dips * signals)
    rates = rng.poisson((rates_hz + common * rng.uniform(-1, 2, 12 * DRAWS)).clip(0) / 2) * 2.0
    test = OneErrorTest([(events, rates)], recording.richness)
    return (test.p_values(np.arange(12 * DRAWS).reshape(DRAWS, 12)) <= LEVEL).mean()


@pytest.mark.parametrize(
    ("errors", "shared_hz"),
    [
        (lambda events: events[["reward_error"]], 0),
        (lambda events: events[["reward_error"]], 2),
        (lambda events: events[["blind_error"]], 0),
        (lambda events: np.tanh(2 * events[["reward_error"]]), 0),
    ],
    ids=["scalar", "shared noise", "not the behavioural error", "saturating"],
)
def test_cells_that_share_any_one_error_pass_for_more_at_the_nominal_rate(
    recording, rng, errors, shared_hz
):
    assert found(recording, rng, errors, shared_hz).max() <= LEVEL + 2.5 * np.sqrt(LEVEL / DRAWS)


def test_cells_with_an_error_for_each_nutrient_are_found(recording, rng):
    shares = found(recording, rng, lambda events: events[["fat_error", "sugar_error"]])
    assert shares["any"] > 0.7
    assert shares["each"] > 4 * LEVEL


def test_power_grows_with_the_recording_and_the_scalar_circuit_stays_at_chance(ya):
    table = ya.table.set_index(["neurons", "trials"])
    assert table.at[(32, 300), "power"] > 0.9
    assert table.at[(4, 60), "power"] < 0.4
    assert table["false_positives"].mean() <= LEVEL
    assert {path.name for path in ya.folder.iterdir()} == {
        *("power.csv", "power.json", "checks.csv", "report.html", "figures")
    }
    pd.testing.assert_frame_equal(pd.read_csv(ya.folder / "power.csv"), ya.table)


def test_an_unvalued_nutrient_cannot_be_shown_to_have_its_own_error(ya):
    assert ya.table["power_each"].max() < 0.15
    assert ya.distinguishable
    assert "sugar error is indistinguishable from the scalar error" in ya._repr_html_()


@pytest.mark.parametrize(("value", "said"), [(1.0, True), (2.0, False)])
def test_power_says_when_the_circuits_are_indistinguishable(ya, value, said):
    values = {"fat": value, "sugar": value}
    result = replace(ya, configuration=ya.configuration.model_copy(update={"values": values}))
    assert result.distinguishable != said
    assert ("indistinguishable" in result.conclusion) == said


def test_the_false_positive_check_can_fail(ya):
    assert not replace(ya, scalar=ya.nutrient).checks["passed"].iloc[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["odor"], "two or more nutrients"),
        (["nutrient", "--agent", "reference"], "--agent circuit"),
        (["nutrient", "--responding", "50"], "--responding"),
        (["nutrient", "--trial-counts", "800"], "--trials sets"),
        (["nutrient", "--trials", "40"], "must be from 50"),
        (["nutrient", "--neuron-counts", "500"], "More --sessions"),
        (["nutrient", "--neuron-counts", "ten"], "whole numbers"),
        (["nutrient", "--set", "circuit.errors=scalar"], "both circuits"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, capsys, arguments, message):
    assert cli.main(["power", *arguments, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
