"""The decision network: pools that hold the offers, and pools that compete for the choice.

While a cue is in view, its offer pool follows the reward-value cells. Afterwards its recurrent
excitation, of gain 1, holds that rate. At the go signal each target's decision pool excites itself
and inhibits the others, so one pool's lead diffuses with a drift set by the difference between the
offers. The first passage of such a diffusion gives softmax choices.
"""

import math

import numpy as np
from brian2 import second

from circuits import plasticity
from circuits.parameters import Choice
from circuits.ranges import full_worth, pools_beta
from circuits.states import CLEAR_TAU, FOLLOWER
from circuits.tissue import Tissue, assign
from rl_reference.tasks.animal import Animal
from rl_reference.tasks.protocol import STEP_S, Layout

OFFER = """
I_input = in_view * (I_ampa + I_offset) + (1 - in_view) * I_nmda : amp
in_view = clip(I_cue / I_gate - 1, 0, 1) : 1
dI_ampa/dt = -I_ampa / tau_ampa : amp
dI_cue/dt = -I_cue / tau_cue : amp
dI_nmda/dt = -I_nmda / tau_nmda - ended * I_nmda / tau_clear : amp
I_offset : amp (constant)
ended : 1 (shared)
"""
DECISION = """
I_input = target * (I_go + I_ampa + I_recurrent) : amp
dI_ampa/dt = -I_ampa / tau_ampa : amp
dI_recurrent/dt = -I_recurrent / tau_recurrent : amp
dchosen/dt = -ended * chosen / tau_clear : 1
target : 1
movement : 1
ended : 1 (shared)
"""
# The postsynaptic half of the actor's trace: spikes fired during the pool's own movement.
DECISION_SPIKE = "chosen += 0.5 * (1 - chosen) * movement"

_OFFER_BASELINE_HZ = 10.0
_OFFER_GAIN_HZ = 40.0
_CUE_TAU_S = 0.01
_DECISION_REST_HZ = -30.0
_DECISION_FLOOR = 2.0
_NEUTRAL_PREFERENCE = 2.0
_SURE_LOGIT = 12.0


def drive_per_logit_hz(choice: Choice) -> float:
    """The difference in two pools' drives that multiplies the odds of one's winning by e.

    A lead that drifts at d / tau, with variance 2 * noise / (cells * tau^2) a second, reaches +lead
    before -lead with log odds d * lead * cells * tau / noise.
    """
    ideal_hz = choice.noise_hz / (choice.lead_hz * choice.cells * choice.recurrent_s)
    return ideal_hz / choice.efficiency


def build_decision(tissue: Tissue, layout: Layout, animal: Animal) -> None:
    choice = tissue.parameters.choice
    tissue.grow(
        "decision",
        DECISION,
        {
            "I_go": tissue.current(choice.rate_hz - _DECISION_REST_HZ),
            "tau_recurrent": choice.recurrent_s * second,
            "tau_clear": CLEAR_TAU,
        },
        gain_hz=1.0,
        tonic_hz=_DECISION_REST_HZ,
        noise_hz=choice.noise_hz,
        floor=_DECISION_FLOOR,
        on_spike=DECISION_SPIKE,
    )
    # These signals are rates themselves. The interneurons fire at the mean of two pools, so the
    # recurrent current is half of a pool's lead over the other.
    tissue.grow("decision_gaba", FOLLOWER, {}, gain_hz=1.0)
    tissue.project("decision_to_decision_gaba", "I_ampa", 0.5)
    for source in ("decision", "decision_gaba"):
        tissue.project(
            f"{source}_to_decision", "I_recurrent", choice.recurrence, choice.recurrent_s
        )
    if layout.offers:
        _build_offers(tissue, pools_beta(layout, animal, tissue.parameters))
    if layout.action_cues:
        _build_actor(tissue, layout, animal)


def winning_current(tissue: Tissue) -> float:
    """The recurrent current, in amperes, of a pool that has the winning lead."""
    choice = tissue.parameters.choice
    return choice.recurrence * choice.lead_hz / 2 * tissue.amps_per_hz


def _build_offers(tissue: Tissue, beta: float) -> None:
    choice = tissue.parameters.choice
    offer = tissue.grow(
        "offer",
        OFFER,
        {
            "I_gate": tissue.current(0.15),
            "tau_cue": _CUE_TAU_S * second,
            "tau_nmda": choice.hold_s * second,
            "tau_clear": CLEAR_TAU,
        },
        gain_hz=_OFFER_GAIN_HZ,
        noise_hz=0.1,
        floor=2.0,
    )
    tissue.project("cue_to_offer", "I_cue", 1.0, _CUE_TAU_S)
    tissue.project("offer_to_offer", "I_nmda", _OFFER_GAIN_HZ, choice.hold_s)
    resting_hz = tissue.project("reward_value_to_offer", "I_ampa", _OFFER_GAIN_HZ)
    assign(offer.group, I_offset=(_OFFER_BASELINE_HZ - resting_hz) * tissue.amps_per_hz)
    gain_hz = beta * drive_per_logit_hz(choice) / _share_loaded(tissue)
    tissue.project("offer_to_decision", "I_ampa", gain_hz)


def _share_loaded(tissue: Tissue) -> float:
    """How much of an offer's value its pool has taken up after a step's viewing."""
    parameters = tissue.parameters
    time_s, step_s = np.linspace(0, STEP_S, 500, retstep=True)
    product = (1 - np.exp(-time_s / parameters.value.dendrite_s)) ** len(tissue.anatomy.channels)
    kept = np.exp((time_s - STEP_S) / parameters.choice.hold_s) / parameters.choice.hold_s
    return float(product @ kept * step_s)


def _build_actor(tissue: Tissue, layout: Layout, animal: Animal) -> None:
    """A free cue's synapses learn a preference for each option; an instruction's are fixed."""
    learning, channels = animal.learning, tissue.anatomy.channels
    credit = " + ".join(f"{channel}_drops * {channel}_credit_pre" for channel in channels)
    drops = {f"{n}_drops": layout.largest_return * full_worth(n, layout, animal) for n in channels}
    projection = tissue.wire(
        "cue_to_decision",
        plasticity.ACTOR_SYNAPSE,
        on_pre={
            "pre": plasticity.ACTOR_TRANSMISSION,
            "learn": plasticity.ACTOR_LEARNING.format(credit=credit),
        },
        namespace={
            **drops,
            "decay": learning.actor_decay,
            "w_neutral": _NEUTRAL_PREFERENCE,
        },
        **plasticity.PLASTIC,
    )
    cue = np.array(tissue.cells["cue"].population.tuned_to)[projection.contacts.pre]
    option = np.array(tissue.cells["decision"].population.tuned_to)[projection.contacts.post]
    free = np.isin(cue, [name for name, called in layout.action_cues.items() if called is None])
    instructed = np.array([layout.action_cues.get(name) for name in cue]) == option
    obedience = math.log(1 / learning.lapse - 1) if learning.lapse else _SURE_LOGIT
    logit_hz = drive_per_logit_hz(tissue.parameters.choice)
    tissue.scale(
        "cue_to_decision",
        logit_hz,
        tissue.parameters.membrane.ampa_s,
        factor=np.where(free, learning.beta, 1.0),
    )
    assign(
        projection.synapses,
        w=free * _NEUTRAL_PREFERENCE + instructed * obedience,
        learning_rate=free * tissue.parameters.plasticity,
    )
