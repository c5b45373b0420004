"""The one kind of cell: a noisy integrate-and-fire neuron without a leak.

Its rate is its mean current over the charge that one spike resets. So a population passes a signal
on linearly, and synaptic strengths can be derived. An inward rectifier bounds how far it is
hyperpolarised: near the reset it makes the cell answer promptly after silence, and far below it
lets the cell repay inhibition with a pause.
"""

from dataclasses import dataclass, field

import numpy as np
from brian2 import NeuronGroup
from numpy.typing import NDArray

from circuits.anatomy import Population

Floats = NDArray[np.float64]

MEMBRANE = """
dv/dt = (I_tonic + I_input) / C + clip(v_floor - v, 0 * volt, 1 * volt) / tau_floor{noise} : volt
I_tonic : amp
"""
NOISE = " + sigma * xi"
THRESHOLD = "v > v_threshold"
RESET = "v -= v_reset_by"

FLOOR_TAU_S = 0.002
DEEP_FLOOR = 9.0
"""In spikes' worth below threshold: -95 mV by default, about potassium's reversal potential."""
SHALLOW_FLOOR = 1.0


@dataclass
class Cells:
    """A population's Brian2 group, with the linear code that the cells were built to carry."""

    population: Population
    group: NeuronGroup
    baseline_hz: Floats
    """Each cell's rate when its signal is 0."""
    gain_hz: Floats
    """What each cell adds to that when its signal is 1."""
    tonic_hz: Floats
    """Each cell's constant current, as the rate that it would drive alone."""
    resting_hz: dict[str, Floats] = field(default_factory=dict)
    """The synaptic currents at rest, where they start so that a session opens without a jolt."""


def spread(cells: int, half_range: float, rng: np.random.Generator) -> Floats:
    """Factors that cover 1 +/- `half_range` evenly, in random order, with a mean of exactly 1."""
    return 1 + half_range * rng.permutation(np.linspace(-1, 1, cells))
