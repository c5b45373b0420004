"""Reward-value cells, whose dendrites multiply the nutrients' values.

Each nutrient's value cells drive a dendritic compartment of their own, in which tonic inhibition
cancels their baseline firing. The compartments gate each other, as NMDA receptors gate coincident
input, so the current that reaches the soma is their product.
"""

from brian2 import second

from circuits.tissue import Tissue, assign

COMPARTMENT = """
dI_{n}/dt = -(I_{n} + I_{n}_inhibition) / tau_dendrite : amp
I_{n}_inhibition : amp (constant)
"""
SOMA = """
I_input = I_full * {product} : amp
I_full : amp (constant)
"""


def build_reward_value(tissue: Tissue) -> None:
    name, value, channels = "reward_value", tissue.parameters.value, tissue.anatomy.channels
    product = " * ".join(f"(I_{channel} / I_compartment)" for channel in channels)
    cells = tissue.grow(
        name,
        SOMA.format(product=product) + "".join(COMPARTMENT.format(n=n) for n in channels),
        {"tau_dendrite": value.dendrite_s * second, "I_compartment": tissue.current(value.gain_hz)},
        baseline_hz=value.baseline_hz * tissue.spread(name, "baseline", value.spread),
        gain_hz=value.gain_hz * tissue.spread(name, "gain", value.spread),
        noise_hz=value.noise_hz,
    )
    assign(cells.group, I_full=cells.gain_hz * tissue.amps_per_hz)
    for n in channels:
        projection = tissue.project(
            f"{n}_value_to_{name}", f"I_{n}", value.gain_hz, value.dendrite_s
        )
        assign(cells.group, **{f"I_{n}_inhibition": projection.resting_hz * tissue.amps_per_hz})
