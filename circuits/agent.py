"""The circuit as an agent: Python tells it what it senses, and reads which pool has won."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from brian2 import Quantity, SpikeMonitor, StateMonitor, second
from numpy.typing import NDArray

from circuits.anatomy import anatomy
from circuits.cells import Floats
from circuits.decision import winning_current
from circuits.engine import Simulator, StockSimulator
from circuits.experimenter import Experimenter
from circuits.inputs import inputs_of
from circuits.interventions import Intervention
from circuits.network import build_circuit, network_of
from circuits.parameters import POLL_S, CircuitParameters, EngineParameters
from circuits.plasticity import LEARNED
from circuits.tissue import Projection
from rl_reference.tasks.animal import Animal
from rl_reference.tasks.protocol import Decision, Layout, Scene


class Unit(NamedTuple):
    """One cell."""

    population: str
    tuned_to: str


class CircuitAgent:
    """One animal's circuit. `voltage_of` lists the units whose membrane potential is recorded."""

    def __init__(
        self,
        layout: Layout,
        animal: Animal,
        parameters: CircuitParameters,
        engine: EngineParameters,
        wiring_seed: int = 0,
        interventions: Sequence[Intervention] = (),
        voltage_of: Sequence[int] = (),
    ) -> None:
        for intervention in interventions:
            intervention.check_against(anatomy(layout, parameters))
        self.layout = layout
        self.tissue = build_circuit(layout, animal, parameters, engine, wiring_seed)
        self.network = network_of(self.tissue)
        self.units: list[Unit] = []
        self._dt_s = engine.dt_s
        self._spikes: list[tuple[int, SpikeMonitor]] = []
        self._voltages: list[tuple[list[int], StateMonitor]] = []
        for population in self.tissue.anatomy.populations:
            name, first = population.name, len(self.units)
            group = self.tissue.cells[name].group
            self.units += [Unit(name, tuning) for tuning in population.tuned_to]
            self._spikes.append((first, SpikeMonitor(group, name=f"{name}_spikes")))
            if watched := [unit for unit in voltage_of if first <= unit < len(self.units)]:
                cells = [unit - first for unit in watched]
                monitor = StateMonitor(group, "v", record=cells, name=f"{name}_voltage")
                self._voltages.append((watched, monitor))
        self.network.add(monitor for _, monitor in (*self._spikes, *self._voltages))
        self._experimenter = Experimenter(self.tissue, interventions)
        self._state = self._state_arrays()
        self._as_built = [
            (array, array.copy())
            for array in (*self._state.values(), *self._learned_arrays().values())
        ]
        backend = Simulator if engine.backend == "fused" else StockSimulator
        self._simulator = backend(self.network, seed=wiring_seed, namespace={}, lean=True)
        self._now_s = 0.0

    def begin_session(self, noise_seed: int) -> None:
        """Go back to time 0 and to the state as built. `restore_learned` carries learning over."""
        for array, as_built in self._as_built:
            array[:] = as_built
        self._simulator.restart(noise_seed)
        self._experimenter.begin_session()
        self._now_s = 0.0

    def experience(self, scene: Scene, duration_s: float) -> None:
        self._sense(scene)
        self._simulator.run(self._steps_covering(duration_s))
        self._now_s += duration_s

    def decide(self, scene: Scene, limit_s: float) -> Decision:
        self._sense(scene)
        pools = self.tissue.cells["decision"]
        # All cells of a pool get the same recurrent current, so one speaks for each.
        lead = pools.group.variables["I_recurrent"].get_value()[:: pools.population.pool_size]
        targets = np.isin(self.layout.options, scene.targets)
        threshold = winning_current(self.tissue)

        def crossed() -> bool:
            return bool(lead[targets].max() >= threshold)

        ran = self._simulator.run(self._steps_covering(limit_s), crossed, POLL_S * second)
        after_s = round(float(ran), 9)
        self._now_s += after_s
        winner = self.layout.options[np.argmax(np.where(targets, lead, -np.inf))]
        return Decision(winner if crossed() else None, after_s)

    def take_spikes(self) -> tuple[NDArray[np.int32], Floats]:
        """Units and times of all spikes since the last call, population by population."""
        taken = [(first, *self._simulator.take_spikes(monitor)) for first, monitor in self._spikes]
        units = np.concatenate([cells + first for first, cells, _ in taken], dtype=np.int32)
        return units, np.concatenate([times_s for _, _, times_s in taken])

    def take_voltages(self) -> tuple[Floats, dict[int, Floats]]:
        """Times, and each watched unit's potential in millivolts, since the last call."""
        times_s = np.zeros(0)
        voltages_mv: dict[int, Floats] = {}
        for units, monitor in self._voltages:
            times_s = np.array(monitor.t_)
            voltages_mv |= dict(zip(units, np.array(monitor.v_) * 1e3, strict=True))
            monitor.resize(0)
        return times_s, voltages_mv

    def take_perturbed(self) -> bool:
        """Whether an intervention has acted since the last call."""
        perturbed, self._experimenter.perturbed = self._experimenter.perturbed, False
        return perturbed

    def mean_weights(self) -> dict[tuple[str, str, str], float]:
        """The mean plastic weight, by pathway and by the tunings of its source and target pools."""
        means: dict[tuple[str, str, str], float] = {}
        for name, projection in self._plastic():
            pathway = self.tissue.anatomy.pathway(name)
            source, target = (
                self.tissue.cells[end].population for end in (pathway.source, pathway.target)
            )
            pre, post, _ = projection.contacts
            pair = pre // source.pool_size * len(target.pools) + post // target.pool_size
            weights = projection.synapses.variables["w"].get_value()
            keys = [(name, start, end) for start in source.pools for end in target.pools]
            means |= dict(zip(keys, np.bincount(pair, weights) / np.bincount(pair), strict=True))
        return means

    def learned(self) -> dict[str, NDArray[np.floating]]:
        """A copy of all that the circuit has learned."""
        return {name: array.copy() for name, array in self._learned_arrays().items()}

    def restore_learned(self, arrays: Mapping[str, NDArray[np.floating]]) -> None:
        own = self._learned_arrays()
        for name, array in arrays.items():
            own[name][:] = array

    def _sense(self, scene: Scene) -> None:
        self._experimenter.attend(scene)
        for name, value in inputs_of(scene, self.layout, self.tissue.anatomy).items():
            self._state[name][:] = value

    def _steps_covering(self, duration_s: float) -> Quantity:
        """Whole steps up to the scene's end on the task's clock, so rounding never adds up."""
        end, now = (round(t_s / self._dt_s) for t_s in (self._now_s + duration_s, self.network.t_))
        return Quantity((end - now) * self._dt_s, dim=second.dim)

    def _plastic(self) -> Iterator[tuple[str, Projection]]:
        for pathway in self.tissue.anatomy.pathways:
            if pathway.taught_by:
                yield pathway.name, self.tissue.projections[pathway.name]

    def _learned_arrays(self) -> dict[str, NDArray[np.floating]]:
        return {
            f"{name}.{variable}": projection.synapses.variables[variable].get_value()
            for name, projection in self._plastic()
            for variable in LEARNED
            if variable in projection.synapses.equations.names
        }

    def _state_arrays(self) -> dict[tuple[str, str], NDArray[np.floating]]:
        """Every group's own variables, by its name and theirs."""
        tissue = self.tissue
        return {
            (group.name, name): group.variables[name].get_value()
            for group in (*(cells.group for cells in tissue.cells.values()), *tissue.pools.values())
            for name, equation in group.equations.items()
            if equation.type != "subexpression" and "linked" not in equation.flags
        }
