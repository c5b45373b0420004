"""Reward-value cells, whose dendrites multiply the nutrients' values.

Each nutrient's value cells depolarise a dendritic compartment of their own, in which tonic
inhibition cancels their baseline firing. The compartments gate each other, as NMDA receptors gate
coincident input, so the current that reaches the soma is their product.
"""

from brian2 import mV, second

from circuits.tissue import Tissue, assign

COMPARTMENT = """
dv_{n}/dt = -(v_{n} + R_dendrite * I_{n}_inhibition) / tau_dendrite : volt
I_{n}_inhibition : amp (constant)
"""
SOMA = """
I_input = I_full * {product} : amp
I_full : amp (constant)
"""
TRANSMISSION = "v_{n}_post += R_dendrite * jump"

_FULL_DEPOLARISATION = 10 * mV


def build_reward_value(tissue: Tissue) -> None:
    name, value, channels = "reward_value", tissue.parameters.value, tissue.anatomy.channels
    dendrite = {"R_dendrite": _FULL_DEPOLARISATION / tissue.current(value.gain_hz)}
    product = " * ".join(f"(v_{channel} / v_full)" for channel in channels)
    cells = tissue.grow(
        name,
        SOMA.format(product=product) + "".join(COMPARTMENT.format(n=n) for n in channels),
        {"tau_dendrite": value.dendrite_s * second, "v_full": _FULL_DEPOLARISATION, **dendrite},
        baseline_hz=value.baseline_hz * tissue.spread(name, "baseline", value.spread),
        gain_hz=value.gain_hz * tissue.spread(name, "gain", value.spread),
        noise_hz=value.noise_hz,
    )
    assign(cells.group, I_full=cells.gain_hz * tissue.amps_per_hz)
    for n in channels:
        pathway = f"{n}_value_to_{name}"
        tissue.wire(pathway, "jump : amp", on_pre=TRANSMISSION.format(n=n), namespace=dendrite)
        resting_hz = tissue.scale(pathway, value.gain_hz, value.dendrite_s)
        assign(cells.group, **{f"I_{n}_inhibition": resting_hz * tissue.amps_per_hz})
