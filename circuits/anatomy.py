"""The whole circuit at a glance: its populations and the pathways between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from circuits.parameters import CircuitParameters
from rl_reference.tasks.protocol import Layout

SCALAR_CHANNEL = "common"


class State(NamedTuple):
    """A post-choice state. One without an option is shared by all of them."""

    option: str | None
    moment: str

    @property
    def name(self) -> str:
        return f"{self.option or 'shared'}:{self.moment}"


@dataclass(frozen=True)
class Population:
    """Cells of one kind, in equal pools that are each tuned to one thing."""

    name: str
    pools: tuple[str, ...]
    pool_size: int
    options: tuple[str | None, ...] = ()
    """The option that each pool belongs to, if any. Empty where the pools' names say it."""

    @property
    def size(self) -> int:
        return len(self.pools) * self.pool_size

    @property
    def tuned_to(self) -> tuple[str, ...]:
        """For each cell."""
        return tuple(pool for pool in self.pools for _ in range(self.pool_size))


@dataclass(frozen=True)
class Pathway:
    """Synapses from one population to another."""

    source: str
    target: str
    receptor: Literal["ampa", "nmda", "gaba", "dopamine"]
    in_degree: int | None = None
    """Synapses onto a cell from each pool that it listens to. None: from all of the pool."""
    matched: bool = False
    """Whether a pool listens only to the pool of its own option."""
    taught_by: str | None = None

    @property
    def name(self) -> str:
        if self.receptor == "dopamine":
            return self.source.removesuffix("dopamine") + "release"
        return f"{self.source}_to_{self.target}"


@dataclass(frozen=True)
class Anatomy:
    """The circuit that one task needs."""

    channels: tuple[str, ...]
    states: tuple[State, ...]
    populations: tuple[Population, ...]
    pathways: tuple[Pathway, ...]

    def population(self, name: str) -> Population:
        return next(population for population in self.populations if population.name == name)

    def pathway(self, name: str) -> Pathway:
        return next(pathway for pathway in self.pathways if pathway.name == name)


def _channel_pathways(channel: str) -> tuple[Pathway, ...]:
    taste, value, gaba, dopamine = (
        f"{channel}_{kind}" for kind in ("taste", "value", "gaba", "dopamine")
    )
    return (
        Pathway("sensory", taste, "ampa"),
        Pathway(taste, dopamine, "ampa", in_degree=8),
        Pathway("cue", value, "ampa", in_degree=4, taught_by=dopamine),
        Pathway("state", value, "ampa", in_degree=4, taught_by=dopamine),
        Pathway(value, gaba, "ampa", in_degree=20),
        Pathway(value, dopamine, "ampa", in_degree=20),
        Pathway(gaba, dopamine, "gaba", in_degree=10),
        Pathway(dopamine, value, "dopamine"),
        Pathway(value, "reward_value", "nmda", in_degree=12),
    )


_OFC_PATHWAYS = (
    Pathway("ofc", "ofc", "nmda", in_degree=20, matched=True),
    Pathway("ofc", "state", "nmda", in_degree=1, matched=True),
    Pathway("ofc", "ofc_gaba", "ampa", in_degree=1),
    Pathway("ofc_gaba", "state", "gaba", in_degree=1, matched=True),
)
_OFFER_PATHWAYS = (
    Pathway("cue", "offer", "ampa", in_degree=10, matched=True),
    Pathway("reward_value", "offer", "ampa", in_degree=15),
    Pathway("offer", "offer", "nmda", in_degree=5, matched=True),
    Pathway("offer", "decision", "ampa", in_degree=5, matched=True),
)
_DECISION_PATHWAYS = (
    Pathway("decision", "decision", "nmda", matched=True),
    Pathway("decision", "decision_gaba", "ampa"),
    Pathway("decision_gaba", "decision", "gaba"),
)


def channels_of(layout: Layout, parameters: CircuitParameters) -> tuple[str, ...]:
    return layout.nutrients if parameters.errors == "nutrient" else (SCALAR_CHANNEL,)


def anatomy(layout: Layout, parameters: CircuitParameters) -> Anatomy:
    """Offer pools are built where cues stand for options, and an actor where they call for one."""
    channels = channels_of(layout, parameters)
    shared = dict.fromkeys(filter(None, layout.moments.values()))
    states = (
        *(State(option, moment) for option in layout.options for moment in layout.moments),
        *(State(None, moment) for moment in shared),
    )

    def scaled(
        name: str, pools: Iterable[str], cells: int, options: Iterable[str | None] = ()
    ) -> Population:
        return Population(name, tuple(pools), round(cells * parameters.scale), tuple(options))

    senses = dict.fromkeys(sense for food in layout.foods for sense in food.senses)
    populations = [
        scaled("sensory", senses, parameters.senses.sensory_cells),
        scaled("cue", layout.cues, parameters.states.cells),
        scaled(
            "state",
            (state.name for state in states),
            parameters.states.cells,
            (state.option for state in states),
        ),
        scaled("ofc", layout.options, parameters.states.cells),
        scaled("ofc_gaba", ["shared"], parameters.states.cells, [None]),
    ]
    pathways = list(_OFC_PATHWAYS)
    for channel in channels:
        populations += [
            scaled(f"{channel}_taste", [channel], parameters.senses.cells),
            scaled(f"{channel}_value", [channel], parameters.value.cells),
            scaled(f"{channel}_gaba", [channel], parameters.dopamine.gaba_cells),
            scaled(f"{channel}_dopamine", [channel], parameters.dopamine.cells),
        ]
        pathways += _channel_pathways(channel)
    populations.append(scaled("reward_value", ["reward"], parameters.value.reward_cells))
    if layout.offers:
        populations.append(scaled("offer", layout.offers, parameters.choice.offer_cells))
        pathways += _OFFER_PATHWAYS
    if layout.action_cues:
        teacher = f"{channels[0]}_dopamine"
        pathways.append(Pathway("cue", "decision", "ampa", in_degree=5, taught_by=teacher))
    # The decision pools' size sets their noise, and so beta and reaction times: it is not scaled.
    populations += [
        Population("decision", layout.options, parameters.choice.cells),
        Population("decision_gaba", ("any",), parameters.choice.cells),
    ]
    return Anatomy(channels, states, tuple(populations), (*pathways, *_DECISION_PATHWAYS))
