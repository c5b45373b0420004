"""The cells that say where in a trial the animal is, and the OFC that remembers its choice.

Cue cells fire while their cue is sensed. State cells are told only how much time has passed since
the choice. The latched OFC pool lets those of the chosen option fire, and silences the shared ones
through interneurons. So without the OFC, all choices lead to the same states.
"""

import numpy as np
from brian2 import ms, second

from circuits import plasticity
from circuits.cells import SHALLOW_FLOOR
from circuits.tissue import Tissue, assign
from rl_reference.tasks.animal import Learning

CUE = """
I_input = sensed * I_active : amp
I_active : amp (constant)
sensed : 1
"""
STATE = """
I_input = sensed * I_active * clip(unprompted + I_ofc / I_gate, 0, 1) : amp
dI_ofc/dt = -I_ofc / tau_gate : amp
I_active : amp (constant)
unprompted : 1 (constant)
sensed : 1
"""
# The dendritic plateau saturates, so a pool fires at one rate from ignition to the trial's end, and
# stays latched with most of its cells gone.
OFC = """
I_input = I_plateau * clip(movement + clip(I_nmda / I_ignite - 1, 0, 1), 0, 1) * (1 - ended) : amp
dI_nmda/dt = -I_nmda / tau_nmda - ended * I_nmda / tau_clear : amp
movement : 1
ended : 1 (shared)
"""
FOLLOWER = """
I_input = I_ampa : amp
dI_ampa/dt = -I_ampa / tau_ampa : amp
"""

CLEAR_TAU = 20 * ms
"""How fast the trial's end clears what a pool holds."""

_SILENCED_HZ = 20.0
_GATE_TAU_S = 0.2
_GATE_OPENS = 0.3
"""The share of a latched OFC cell's input at which a gate starts to open, or to shut."""
_GATE_WIDTH = 0.1
_OFC_TAU_S = 0.1
_OFC_REST_HZ = -6.0
_OFC_IGNITES = 0.1
"""The share of a pool's latched rate above which it keeps itself going."""


def build_states(tissue: Tissue, learning: Learning, has_actor: bool) -> None:
    states, channels = tissue.parameters.states, tissue.anatomy.channels
    gate = {"I_gate": tissue.current(_GATE_WIDTH), "tau_gate": _GATE_TAU_S * second}
    actor = plasticity.EXPOSED.format(n=channels[0]) if has_actor else ""
    for name, model in (("cue", CUE + actor), ("state", STATE)):
        rate_hz = states.rate_hz * tissue.spread(name, "rate", 0.2)
        cells = tissue.grow(
            name,
            model + plasticity.trace_model(channels),
            plasticity.trace_constants(tissue, learning.trace_decay) | gate,
            gain_hz=rate_hz,
            tonic_hz=-_SILENCED_HZ,
            noise_hz=2.0,
            floor=SHALLOW_FLOOR,
            on_spike=plasticity.ON_SPIKE,
            events=plasticity.CONSOLIDATE,
        )
        assign(cells.group, I_active=(rate_hz + _SILENCED_HZ) * tissue.amps_per_hz, since_spike=1)
        plasticity.bathe(tissue, cells.group)
    opens = _GATE_OPENS / _GATE_WIDTH
    unprompted = [1 + opens if state.option is None else -opens for state in tissue.anatomy.states]
    state = tissue.cells["state"]
    assign(state.group, unprompted=np.repeat(unprompted, state.population.pool_size))
    _build_ofc(tissue)


def _build_ofc(tissue: Tissue) -> None:
    rate_hz = tissue.parameters.states.ofc_rate_hz
    constants = {
        "I_plateau": tissue.current(rate_hz - _OFC_REST_HZ),
        "I_ignite": tissue.current(_OFC_IGNITES),
        "tau_nmda": _OFC_TAU_S * second,
        "tau_clear": CLEAR_TAU,
    }
    tissue.grow(
        "ofc",
        OFC,
        constants,
        gain_hz=rate_hz,
        tonic_hz=_OFC_REST_HZ,
        noise_hz=4.0,
        floor=SHALLOW_FLOOR,
    )
    tissue.grow("ofc_gaba", FOLLOWER, {}, gain_hz=rate_hz)
    tissue.project("ofc_to_ofc", "I_nmda", 1.0, _OFC_TAU_S)
    tissue.project("ofc_to_ofc_gaba", "I_ampa", rate_hz)
    # One OFC cell stands behind each gate, so a partial lesion hands whole cells from the chosen
    # option's states to the shared ones, and as many state cells fire as before.
    tissue.project("ofc_to_state", "I_ofc", 1.0, _GATE_TAU_S)
    tissue.project("ofc_gaba_to_state", "I_ofc", 1.0, _GATE_TAU_S)
