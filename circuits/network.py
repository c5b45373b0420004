"""Puts the parts of the circuit together."""

from collections.abc import Iterator
from contextlib import contextmanager

from brian2 import Network, prefs

from circuits.anatomy import anatomy
from circuits.critic import build_critic
from circuits.decision import build_decision
from circuits.parameters import CircuitParameters, EngineParameters
from circuits.reward_value import build_reward_value
from circuits.states import build_states
from circuits.taste import build_pools, build_taste
from circuits.tissue import Tissue, assign
from rl_reference.tasks.animal import Animal
from rl_reference.tasks.protocol import Layout

SILENCING_HZ = -1000.0
"""A tonic drive that no input overcomes."""


def build_circuit(
    layout: Layout,
    animal: Animal,
    parameters: CircuitParameters,
    engine: EngineParameters,
    wiring_seed: int,
) -> Tissue:
    """The circuit for one task and one animal, before any learning."""
    if animal.lesion.name == "ofc-clock":
        raise ValueError("the circuit has no ofc-clock lesion; only the reference agent has")
    tissue = Tissue(anatomy(layout, parameters), parameters, engine, wiring_seed)
    with _no_compiler():
        build_pools(tissue)
        build_states(tissue, animal.learning, has_actor=bool(layout.action_cues))
        build_taste(tissue, layout, animal)
        for channel in tissue.anatomy.channels:
            build_critic(tissue, channel, animal)
        build_reward_value(tissue)
        build_decision(tissue, layout, animal)
    if animal.lesion.name == "ofc":
        _lesion_ofc(tissue, animal.lesion.fraction)
    for cells in tissue.cells.values():
        drives_hz = {"I_tonic": cells.tonic_hz, **cells.resting_hz}
        assign(cells.group, **{name: hz * tissue.amps_per_hz for name, hz in drives_hz.items()})
    return tissue


def network_of(tissue: Tissue) -> Network:
    return Network(
        *(cells.group for cells in tissue.cells.values()),
        *tissue.pools.values(),
        *(projection.synapses for projection in tissue.projections.values()),
    )


def _lesion_ofc(tissue: Tissue, fraction: float) -> None:
    """Cells that share an interneuron go together, as neighbours in the tissue would.

    Otherwise each choice would release other shared cells, and those would still tell it.
    """
    pre, post, _ = tissue.projections["ofc_to_ofc_gaba"].contacts
    lesioned = pre[tissue.sample("ofc_gaba", fraction, "lesion")[post]]
    tissue.cells["ofc"].tonic_hz[lesioned] = SILENCING_HZ


@contextmanager
def _no_compiler() -> Iterator[None]:
    """Brian2 would otherwise compile C++ just to copy in each pathway's contacts."""
    target, prefs.codegen.target = prefs.codegen.target, "numpy"
    try:
        yield
    finally:
        prefs.codegen.target = target
