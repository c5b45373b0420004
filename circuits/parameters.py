"""The circuit's parameters. Synaptic strengths are absent: they are derived from these."""

from typing import Literal

from pydantic import field_validator

from rl_reference.tasks.settings import Hertz, Millivolts, Picofarads, Seconds, Settings, setting

POLL_S = 0.01
"""How often the decision pools are checked for a winner."""

_ENOUGH = "tuned: enough to average out spiking noise"
_TYPICAL = "assumed: a typical figure"


class EngineParameters(Settings):
    """How the network is simulated."""

    dt_s: Seconds = setting(
        0.001, "time step", "assumed: a fifth of the fastest synapse", ge=1e-5, le=0.001
    )
    backend: Literal["fused", "brian2"] = setting(
        "fused", "the compiled engine, or stock Brian2", "assumed: the faster"
    )
    precision: Literal["float32", "float64"] = setting(
        "float32", "float type of the state", "assumed: rounding is far below the noise"
    )

    @field_validator("dt_s")
    @classmethod
    def _divides_the_poll(cls, dt_s: float) -> float:
        steps = POLL_S / dt_s
        if abs(steps - round(steps)) > 1e-6:
            raise ValueError(f"must divide {POLL_S * 1e3:g} ms evenly, as 1, 0.5 and 0.1 ms do")
        return dt_s


class Membrane(Settings):
    """The integrate-and-fire cell of every population."""

    capacitance_pf: Picofarads = setting(200.0, "membrane capacitance", _TYPICAL, gt=0)
    threshold_mv: Millivolts = setting(-50.0, "spike threshold", _TYPICAL)
    reset_by_mv: Millivolts = setting(
        5.0, "fall after a spike", "assumed: with the capacitance, 1 pA drives 1 Hz", gt=0
    )
    ampa_s: Seconds = setting(0.005, "decay of fast excitation", _TYPICAL, ge=0.002, le=0.02)


class States(Settings):
    """Cue cells, post-choice state cells and the OFC pools that gate them."""

    cells: int = setting(20, "cells for each cue, state and OFC pool", _ENOUGH, ge=5, le=2000)
    rate_hz: Hertz = setting(
        80.0, "rate of an active cell", "tuned: bursts that end sharply", ge=60, le=200
    )
    ofc_rate_hz: Hertz = setting(
        40.0, "rate of a latched OFC pool", "tuned: opens its gate in 0.15 s", ge=25, le=100
    )


class Taste(Settings):
    """Sensory channels, and the nutrient representations that they drive."""

    sensory_cells: int = setting(30, "cells for each sensory channel", _ENOUGH, ge=5, le=2000)
    cells: int = setting(40, "taste cells for each nutrient", _ENOUGH, ge=5, le=2000)
    spikes: float = setting(10.0, "spikes that a full drop evokes", _ENOUGH, ge=2, le=20)
    decay_s: Seconds = setting(
        0.07, "decay of the response", "derived: matches the GABA signal", ge=0.02, le=0.2
    )


class Value(Settings):
    """Nutrient-value and reward-value cells."""

    cells: int = setting(200, "value cells for each nutrient", _ENOUGH, ge=10, le=20000)
    reward_cells: int = setting(150, "reward-value cells", _ENOUGH, ge=10, le=20000)
    baseline_hz: Hertz = setting(8.0, "mean rate at zero value", _TYPICAL, ge=2, le=50)
    gain_hz: Hertz = setting(25.0, "mean added rate at full value", _TYPICAL, ge=5, le=100)
    spread: float = setting(
        0.35, "half-range of baselines and gains, as a share", _TYPICAL, ge=0, le=0.9
    )
    noise_hz: Hertz = setting(
        10.0, "spike-count variance for each second", "tuned: ISI CV above 0.5", ge=0, le=100
    )
    dendrite_s: Seconds = setting(
        0.04, "decay of the currents that are multiplied", "assumed: NMDA-like", ge=0.005, le=0.2
    )


class Dopamine(Settings):
    """Dopamine cells and their local GABA cells."""

    cells: int = setting(150, "dopamine cells for each nutrient", _ENOUGH, ge=10, le=20000)
    gaba_cells: int = setting(100, "GABA cells for each nutrient", _ENOUGH, ge=10, le=20000)
    baseline_hz: Hertz = setting(
        5.0, "mean idle rate", "assumed: within the 6.4 +/- 3.2 Hz of Dabney 2020", ge=1, le=20
    )
    burst_hz: Hertz = setting(
        11.0,
        "added rate over 0.5 s for the largest error",
        "tuned: twice the deepest dip; Dabney 2020 has about 9 Hz",
        ge=1,
        le=40,
    )
    spread: float = setting(
        0.35, "half-range of the cells' excitability, as a share", _TYPICAL, ge=0, le=0.9
    )
    gaba_s: Seconds = setting(
        0.08, "decay of inhibition", "tuned: an error is over within a step", ge=0.02, le=0.2
    )
    latency_s: Seconds = setting(
        0.05, "delay of the inputs", "tuned: the last state is eligible by then", ge=0, le=0.2
    )
    clearance_s: Seconds = setting(
        0.03, "decay of released dopamine", "tuned: gone within a step", ge=0.005, le=0.5
    )


class Choice(Settings):
    """The pools that hold the offers, and those that compete. Beta is derived from these."""

    offer_cells: int = setting(20, "cells that hold each offer", _ENOUGH, ge=5, le=2000)
    hold_s: Seconds = setting(
        0.15, "decay of their recurrent excitation", "assumed: NMDA-like", ge=0.05, le=0.3
    )
    cells: int = setting(20, "cells in each decision pool", "tuned: reaction time", ge=5, le=2000)
    rate_hz: Hertz = setting(35.0, "rate as the competition starts", _TYPICAL, ge=20, le=100)
    noise_hz: Hertz = setting(
        30.0, "spike-count variance for each second", "assumed: nearly Poisson", gt=0, le=200
    )
    recurrent_s: Seconds = setting(
        0.05, "decay of recurrent currents", "assumed: NMDA-like", ge=0.02, le=0.2
    )
    recurrence: float = setting(
        1.35, "gain of a pool's lead on itself", "tuned: few missed trials", ge=1, le=2
    )
    lead_hz: Hertz = setting(
        22.0, "lead over the other pool that wins", "tuned: reaction time", gt=0, le=100
    )
    efficiency: float = setting(
        0.79,
        "slope of the pools' choices over an ideal diffusion's",
        "tuned: measured on the circuit's choices",
        gt=0,
    )
    value_noise: float = setting(
        0.045,
        "standard deviation of the value difference that reaches the pools",
        "tuned: measured on the offer pools",
        gt=0,
    )


class CircuitParameters(Settings):
    """The whole circuit."""

    scale: float = setting(
        1.0, "multiplies the numbers of cells, but for choice", "assumed: none", ge=0.25, le=100
    )
    plasticity: bool = setting(True, "whether synapses learn", "HG Fig. 6A")
    taste: Literal["specific", "blind"] = setting(
        "specific", "blind: every liquid tastes alike, as a control", "HG Fig. 6C"
    )
    errors: Literal["nutrient", "scalar"] = setting(
        "nutrient", "one error for each nutrient, or one in all", "HG Fig. 6A"
    )
    membrane: Membrane = Membrane()
    states: States = States()
    senses: Taste = Taste()
    value: Value = Value()
    dopamine: Dopamine = Dopamine()
    choice: Choice = Choice()
