"""Sensory channels, and the taste cells that turn them into what a liquid is worth."""

import numpy as np
from brian2 import linked_var, second

from circuits.ranges import full_worth, worth_of_foods
from circuits.tissue import Tissue, assign
from rl_reference.tasks.animal import Animal
from rl_reference.tasks.protocol import Layout
from rl_reference.tasks.senses import TOUCH

SENSORY = """
I_input = stimulus * I_full : amp
dstimulus/dt = -stimulus / tau_taste : 1
I_full : amp (constant)
"""
# Every taste cell of a channel hears all sensory cells, so their sums are taken once, in a pool
# that also holds the dopamine around the channel's plastic synapses.
POOL = """
dliquid/dt = -liquid / tau_ampa : amp
drich/dt = -rich / tau_ampa : amp
ddopamine_level/dt = -dopamine_level / tau_clearance : hertz
"""
SENSE_SYNAPSE = """
jump : amp
signals_liquid : 1 (constant)
signals_rich : 1 (constant)
"""
SENSE_TRANSMISSION = """
liquid_post += jump * signals_liquid
rich_post += jump * signals_rich
"""
TASTE = """
I_input = excitability * (lean_worth * (liquid - rich) + hunger * rich) : amp
liquid : amp (linked)
rich : amp (linked)
excitability : 1 (constant)
hunger : 1 (shared)
"""


def build_pools(tissue: Tissue) -> None:
    constants = {
        "tau_ampa": tissue.parameters.membrane.ampa_s * second,
        "tau_clearance": tissue.parameters.dopamine.clearance_s * second,
    }
    for channel in tissue.anatomy.channels:
        tissue.pool(f"{channel}_pool", POOL, constants)


def build_taste(tissue: Tissue, layout: Layout, animal: Animal) -> None:
    """The signal of these cells is worth for each second, so a drop's worth is its integral."""
    senses = tissue.parameters.senses
    spikes = senses.spikes * tissue.spread("sensory", "gain", 0.3)
    sensory = tissue.grow(
        "sensory", SENSORY, {"tau_taste": senses.decay_s * second}, gain_hz=spikes
    )
    assign(sensory.group, I_full=spikes * tissue.amps_per_hz / senses.decay_s)
    channels = sensory.population.pools
    levels = np.array(
        [[food.senses.get(sense, 0.0) for sense in channels] for food in layout.foods]
    )
    for channel in tissue.anatomy.channels:
        lean_worth, richness = worth_of_foods(channel, layout, animal)
        if tissue.parameters.taste == "blind":
            richness = np.full_like(richness, richness.mean())
        name, pool = f"{channel}_taste", tissue.pools[f"{channel}_pool"]
        excitability = tissue.spread(name, "gain", 0.3)
        taste = tissue.grow(
            name,
            TASTE,
            {"lean_worth": lean_worth},
            gain_hz=senses.spikes * excitability,
            baseline_hz=3.0 * tissue.spread(name, "baseline", 0.3),
            noise_hz=0.1,
        ).group
        assign(taste, excitability=excitability / full_worth(channel, layout, animal), hunger=1)
        taste.liquid, taste.rich = linked_var(pool, "liquid"), linked_var(pool, "rich")
        pathway = f"sensory_to_{name}"
        projection = tissue.wire(pathway, SENSE_SYNAPSE, pool, on_pre=SENSE_TRANSMISSION)
        tissue.scale(pathway, senses.spikes, tissue.parameters.membrane.ampa_s)
        sense = projection.contacts.bundle
        assign(
            projection.synapses,
            signals_liquid=sense == channels.index(TOUCH),
            signals_rich=np.linalg.lstsq(levels, richness)[0][sense],
        )
