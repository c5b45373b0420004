"""One nutrient's channel: value cells, local GABA cells and dopamine cells.

Value cells excite dopamine cells at once, and inhibit them as strongly but more slowly through the
GABA cells. What is left is the change in value. With taste added, it is a TD error.
"""

import numpy as np
from brian2 import second

from circuits import plasticity
from circuits.cells import Floats
from circuits.states import FOLLOWER
from circuits.tissue import Tissue, assign
from rl_reference.tasks.animal import Animal
from rl_reference.tasks.protocol import STEP_S

VALUE = FOLLOWER + "hunger : 1 (shared)\n"
DOPAMINE = """
I_input = I_ampa + I_gaba : amp
dI_ampa/dt = -I_ampa / tau_ampa : amp
dI_gaba/dt = -I_gaba / tau_gaba : amp
"""

_GABA_BASELINE_HZ = 15.0
_GABA_GAIN_HZ = 45.0


def build_critic(tissue: Tissue, channel: str, animal: Animal) -> None:
    _build_value(tissue, channel, animal)
    gaba = f"{channel}_gaba"
    cells = tissue.grow(
        gaba,
        FOLLOWER,
        {},
        baseline_hz=_GABA_BASELINE_HZ * tissue.spread(gaba, "baseline", 0.3),
        gain_hz=_GABA_GAIN_HZ * tissue.spread(gaba, "gain", 0.2),
    )
    tissue.relay(f"{channel}_value_to_{gaba}", "I_ampa", cells.gain_hz)
    _build_dopamine(tissue, channel, animal)


def _build_value(tissue: Tissue, channel: str, animal: Animal) -> None:
    name, value, lesion = f"{channel}_value", tissue.parameters.value, animal.lesion
    cells = tissue.grow(
        name,
        VALUE,
        {},
        baseline_hz=value.baseline_hz * tissue.spread(name, "baseline", value.spread),
        gain_hz=value.gain_hz * tissue.spread(name, "gain", value.spread),
        noise_hz=value.noise_hz,
    )
    assign(cells.group, hunger=1)
    rate_left = {"no-value": 0.0, "slow-critic": lesion.slowing}.get(lesion.name, 1.0)
    lesioned = tissue.sample(name, lesion.fraction, "lesion")
    learning_rate = animal.learning.alpha * np.where(lesioned, rate_left, 1.0)
    for source in ("cue", "state"):
        pathway = f"{source}_to_{name}"
        projection = tissue.wire(
            pathway,
            plasticity.VALUE_SYNAPSE,
            on_pre={
                "pre": plasticity.VALUE_TRANSMISSION,
                "learn": plasticity.VALUE_LEARNING.format(n=channel),
            },
            **plasticity.PLASTIC,
        )
        tissue.scale(pathway, cells.gain_hz, tissue.parameters.membrane.ampa_s)
        rates = learning_rate[projection.contacts.post] * tissue.parameters.plasticity
        assign(projection.synapses, learning_rate=rates)


def _build_dopamine(tissue: Tissue, channel: str, animal: Animal) -> None:
    name, dopamine, lesion = f"{channel}_dopamine", tissue.parameters.dopamine, animal.lesion
    # One factor sets a cell's idle rate and its gain, so all cells' pauses end at the same time.
    excitability = tissue.spread(name, "excitability", dopamine.spread)
    spikes = dopamine.burst_hz * STEP_S * excitability
    tissue.grow(
        name,
        DOPAMINE,
        {"tau_gaba": dopamine.gaba_s * second},
        baseline_hz=dopamine.baseline_hz * excitability,
        gain_hz=spikes,
    )
    cut_off = lesion.cut_off * lesion.fraction if lesion.name == "mixed" else 0.0
    in_critic = ~tissue.sample(name, cut_off, "lesion")
    # A step in value, less its copy filtered with time constant tau, has an integral of tau.
    change_hz = in_critic * spikes / dopamine.gaba_s
    discount_hz = in_critic * spikes * (1 - animal.learning.gamma) / STEP_S
    delay_s = dopamine.latency_s
    tissue.relay(f"{channel}_taste_to_{name}", "I_ampa", spikes, delay_s=delay_s)
    tissue.relay(f"{channel}_value_to_{name}", "I_ampa", change_hz - discount_hz, delay_s=delay_s)
    tissue.relay(f"{channel}_gaba_to_{name}", "I_gaba", change_hz, dopamine.gaba_s, delay_s)
    _build_release(tissue, channel, in_critic / (in_critic @ excitability))


def _build_release(tissue: Tissue, channel: str, share: Floats) -> None:
    """The dopamine level is the releasing cells' mean rate, filtered by clearance."""
    projection = tissue.wire(
        f"{channel}_release",
        "jump : hertz",
        tissue.pools[f"{channel}_pool"],
        on_pre="dopamine_level_post += jump",
    )
    assign(projection.synapses, jump=share / tissue.parameters.dopamine.clearance_s)
