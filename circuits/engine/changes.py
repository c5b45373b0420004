"""Notices when a network is no longer the one that was compiled."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import brian2
import numpy as np
from brian2.core.variables import ArrayVariable, DynamicArrayVariable

from circuits.engine.history import stored_history
from circuits.engine.internals import Runner


class Snapshot:
    """All that compiled code takes as fixed: objects, time steps, constants, wiring and delays."""

    def __init__(
        self, network: brian2.Network, runners: list[Runner], namespace: Mapping[str, Any]
    ) -> None:
        self._network = network
        self._objects = network.sorted_objects
        self._clocks = {each.clock for each in self._objects}
        self._external = [(each.source.group, sorted(each.external)) for each in runners]
        self._resizable = {
            variable
            for each in runners
            for variable in each.variables.values()
            if isinstance(variable, DynamicArrayVariable) and not variable.read_only
        }
        fixed = {variable for each in runners for variable in _fixed_arrays(each)}
        self._fixed = [(variable, variable.get_value().copy()) for variable in fixed]
        pathways = [each.source for each in runners if each.template == "synapses"]
        self._resizable |= {index for each in runners for index in each.used_indices.values()}
        self._resizable |= fixed | {
            each for each in map(stored_history, pathways) if each is not None
        }
        self._description = self._describe(namespace)

    def is_current(self, namespace: Mapping[str, Any]) -> bool:
        return self._description == self._describe(namespace) and all(
            np.array_equal(variable.get_value(), values) for variable, values in self._fixed
        )

    def _describe(self, namespace: Mapping[str, Any]) -> list[object]:
        return [
            set(self._network.objects),
            self._network.schedule,
            [clock.dt_ for clock in self._clocks],
            [
                (each.active, each.when, each.order, len(each.contained_objects))
                for each in self._objects
            ],
            [vars(each).get("_spikes_changed") for each in self._objects],
            [_place(variable.get_value()) for variable in self._resizable],
            [
                _comparable(space.get(name))
                for group, names in self._external
                for name in names
                for space in [group.namespace if name in (group.namespace or ()) else namespace]
            ],
        ]


def _fixed_arrays(runner: Runner) -> list[ArrayVariable]:
    """A pathway's delays and senders, a generator's spikes, and the indices that users can set."""
    fixed = [variable for variable in runner.used_indices.values() if not variable.read_only]
    if runner.template == "synapses":
        fixed += [runner.variables["delay"], runner.source.synapse_sources]
    if runner.template == "summed_variable":
        fixed.append(runner.options["_index_var"])
    if runner.template == "spikegenerator":
        fixed += [runner.variables[name] for name in ("_timebins", "neuron_index")]
    return fixed


def _place(values: np.ndarray) -> tuple[int, int]:
    return values.ctypes.data, values.size


def _comparable(constant: object) -> object:
    if isinstance(constant, Number | np.ndarray | np.generic):
        return np.asarray(constant).tobytes(), getattr(constant, "dim", None)
    return constant
