"""Learning: a trace of a state cell's spikes, times the dopamine that dopamine cells release.

The product builds up at the cell's terminals during a trial, and enters its synapses' weights as
the trial ends.
"""

import math
from collections.abc import Iterable

from brian2 import Hz, NeuronGroup, linked_var, ms, second

from circuits.tissue import Tissue
from rl_reference.tasks.protocol import STEP_S

# A state must not take credit for the error at its own onset, so the trace counts only once the
# cell has fallen silent, or has gone on firing for longer than a step.
TRACE = """
dsince_spike/dt = 1 : second
dtrace/dt = -trace * trace_loss * int(since_spike > error_lag) : 1
dtrace_age/dt = int(trace > 0) : second
eligible = trace * int(since_spike > burst_gap or trace_age > onset_over) : 1
fixating : 1 (shared)
ended : 1 (shared)
"""
# Only spikes within a burst set the trace, and none do while a cue is merely on offer.
ON_SPIKE = """
trace += 0.3 * (1 - trace) * int(since_spike < burst_gap) * (1 - fixating)
since_spike = 0 * second
"""
TERMINALS = """
{n}_dopamine_level : hertz (linked)
{n}_liquid : amp (linked)
{n}_rich : amp (linked)
{n}_exposure = eligible * {n}_dopamine_level / resting_dopamine : 1
d{n}_credit/dt = eligible * ({n}_dopamine_level - resting_dopamine) / full_error : 1
d{n}_drunk/dt = {n}_exposure * {n}_liquid / full_drop : 1
d{n}_drunk_rich/dt = {n}_exposure * {n}_rich / full_drop : 1
"""
# Reaches 1 in any trial in which the cell was eligible and dopamine was released.
EXPOSED = "dexposed/dt = {n}_exposure * (1 - exposed) / (200 * ms) : 1\n"
CONSOLIDATE = {"consolidate": "ended > 0 and trace_age > 0 * second"}
PLASTIC = {"on_event": {"pre": "spike", "learn": "consolidate"}}

# `w` is the state's value. `richness` is how high in the nutrient its liquid tasted, and so how
# much of the synapse's transmission hunger scales.
VALUE_SYNAPSE = """
w : 1
richness : 1
jump : amp
learning_rate : 1
"""
VALUE_TRANSMISSION = "I_ampa_post += jump * w * (1 + (hunger_post - 1) * richness)"
VALUE_LEARNING = """
w = clip(w + learning_rate * {n}_credit_pre, 0, 4)
surprise = ({n}_drunk_rich_pre - richness * {n}_drunk_pre) / ({n}_drunk_pre + 0.1)
richness = clip(richness + int(learning_rate > 0) * surprise, 0, 1)
"""

ACTOR_SYNAPSE = """
w : 1
jump : amp
learning_rate : 1
"""
ACTOR_TRANSMISSION = "I_ampa_post += jump * w"
ACTOR_LEARNING = """
change = chosen_post * ({credit}) - decay * exposed_pre * (w - w_neutral)
w = clip(w + learning_rate * change, 0, 2 * w_neutral)
"""

LEARNED = ("w", "richness")

_ERROR_LAG_S = 0.15
"""How long after a change of state the dopamine signal has its centre."""
_FASTEST_LOSS_HZ = 20.0


def trace_model(channels: Iterable[str]) -> str:
    return TRACE + "".join(TERMINALS.format(n=channel) for channel in channels)


def trace_constants(tissue: Tissue, trace_decay: float) -> dict[str, object]:
    dopamine, senses = tissue.parameters.dopamine, tissue.parameters.senses
    loss_hz = -math.log(trace_decay) / STEP_S if trace_decay else math.inf
    return {
        "trace_loss": min(loss_hz, _FASTEST_LOSS_HZ) * Hz,
        "error_lag": _ERROR_LAG_S * second,
        "burst_gap": 35 * ms,
        "onset_over": (STEP_S + 0.05) * second,
        "resting_dopamine": dopamine.baseline_hz * Hz,
        "full_error": dopamine.burst_hz * STEP_S,
        "full_drop": tissue.current(senses.spikes) * second,
    }


def bathe(tissue: Tissue, group: NeuronGroup) -> None:
    """Let a group's terminals read each channel's pool, and clear them once they have learned."""
    cleared = ["trace = 0", "trace_age = 0 * second"]
    for channel in tissue.anatomy.channels:
        pool = tissue.pools[f"{channel}_pool"]
        for signal in ("dopamine_level", "liquid", "rich"):
            setattr(group, f"{channel}_{signal}", linked_var(pool, signal))
        cleared += [f"{channel}_{total} = 0" for total in ("credit", "drunk", "drunk_rich")]
    if "exposed" in group.variables:
        cleared.append("exposed = 0")
    group.run_on_event("consolidate", "\n".join(cleared))
