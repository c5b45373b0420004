"""All that the engine reads of Brian2's internals.

Brian2 prepares the network as for a run of its own, with all its checks. Only the last stage, in
which each object would generate code for a target, is replaced by taking down its statements.
"""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import brian2
import numpy as np
from brian2.codegen.statements import Statement
from brian2.codegen.translation import get_identifiers_recursively, make_statements
from brian2.core.base import BrianObject
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice
from brian2.equations.unitcheck import check_units_statements
from brian2.groups.group import CodeRunner
from brian2.input.timedarray import _find_K
from brian2.parsing.statements import parse_statement
from brian2.synapses.synapses import SynapticPathway

from circuits.engine import history
from circuits.engine.errors import UnsupportedError
from circuits.engine.naming import stable_names

TIMES = ("t", "dt", "lastspike", "lastupdate")  # float64 whatever the network's type


@dataclass(frozen=True)
class Runner:
    """One entry of the schedule: a state updater, a thresholder, a pathway, a monitor..."""

    source: Any
    stable_name: str
    template: str
    options: dict[str, Any]
    variables: dict[str, Any]
    indices: dict[str, str]
    guards: dict[str, str]
    scalar_code: list[Statement]
    vector_code: list[Statement]
    dtype: np.dtype
    used: frozenset[str]
    external: frozenset[str]

    def values(self, name: str) -> Any:
        return self.variables[name].get_value()

    @property
    def events(self) -> ArrayVariable:
        """The cells with an event in this step, with their number in the last element."""
        if self.template == "synapses":
            return self.source.source.variables[self.source.eventspace_name]
        return self.options.get("eventspace_variable", self.variables.get("_spikespace"))

    @property
    def used_indices(self) -> dict[str, ArrayVariable]:
        """For each variable that is reached through an index, that index."""
        indices = {name: self.indices[name] for name in self.used}
        return {name: self.variables[by] for name, by in indices.items() if by not in ("_idx", "0")}

    @cached_property
    def written(self) -> dict[str, ArrayVariable]:
        names = [statement.var for statement in self.scalar_code + self.vector_code]
        variables = {name: self.variables.get(name) for name in names}
        return {name: each for name, each in variables.items() if isinstance(each, ArrayVariable)}


def schedule(network: brian2.Network, namespace: Mapping[str, Any]) -> list[Runner]:
    """The network's active objects in the order in which they run."""
    if not isinstance(brian2.get_device(), RuntimeDevice):
        raise UnsupportedError.naming(network.name, "it was built for a standalone device")
    objects = network.sorted_objects
    for each in objects:
        _refuse_if_foreign(each)
    sources = [each for each in objects if isinstance(each, CodeRunner)]
    runners: list[Runner] = []
    names = stable_names(objects)
    network._clocks = {each.clock for each in objects}
    for clock in network._clocks:
        clock.set_interval(network.t, network.t)
    try:
        for source in sources:
            vars(source)["create_code_objects"] = lambda run_namespace, source=source: (
                runners.extend(_take_down(source, names[source.name], run_namespace))
            )
        network.before_run(namespace)
    finally:
        for source in sources:
            del vars(source)["create_code_objects"]
    for runner in runners:
        _check(runner)
    return runners


def clocks(network: brian2.Network) -> list[brian2.Clock]:
    return list(dict.fromkeys(each.clock for each in network.sorted_objects))


def timed_array_grid(array: brian2.TimedArray, clock: brian2.Clock) -> int:
    """Into how many parts Brian2 divides the array's step, to look up a time without rounding."""
    return _find_K(clock.dt_, array.dt)


def binomial_parameters(function: brian2.BinomialFunction) -> tuple[float, float, bool]:
    """(n, p, False), or (mean, deviation, True) where Brian2 uses the normal approximation."""
    sampler = function.implementations["numpy"].get_code(None)
    held = inspect.getclosurevars(sampler).nonlocals
    if "loc" in held:
        return float(held["loc"]), float(held["scale"]), True
    return float(held["n"]), float(held["p"]), False


def empty_monitor(monitor: Any) -> None:
    monitor.resize(0)
    for name in {"N", "count"} & set(monitor.variables):
        monitor.variables[name].get_value()[:] = 0


def take_spikes(monitor: brian2.EventMonitor) -> tuple[np.ndarray, np.ndarray]:
    cells, times_s = (monitor.variables[name].get_value().copy() for name in ("i", "t"))
    empty_monitor(monitor)
    return cells, times_s


def rewind(network: brian2.Network) -> None:
    """Set the time to 0, and forget the recordings and the spikes on their way."""
    network.t_ = 0.0
    for each in network.sorted_objects:
        if isinstance(
            each, brian2.EventMonitor | brian2.StateMonitor | brian2.PopulationRateMonitor
        ):
            empty_monitor(each)
        elif isinstance(
            each, brian2.NeuronGroup | brian2.PoissonGroup | brian2.SpikeGeneratorGroup
        ):
            for event in each.events:
                each.variables[f"_{event}space"].get_value()[-1] = 0
        elif isinstance(each, SynapticPathway):
            each.queue._restore_from_full_state(None)
            history.forget(each)
        if isinstance(each, brian2.SpikeGeneratorGroup):
            each.variables["_lastindex"].set_value(0)
    for clock in clocks(network):
        for name in ("timestep", "t"):
            clock.variables[name].set_value(0)


def refuse_stock_spikes(runners: list[Runner]) -> None:
    for runner in runners:
        if runner.template == "synapses" and any(runner.source.queue._full_state()[1]):
            reason = "it holds spikes that were on their way when a stock Brian2 run ended"
            raise UnsupportedError.naming(runner.source.name, reason)


def _check(runner: Runner) -> None:
    """What Brian2 checks only as it generates code, or leaves to numpy's indexing."""
    name = runner.source.name
    for written, variable in runner.written.items():
        if runner.template != "stateupdate" and (variable.scalar or runner.indices[written] == "0"):
            raise SyntaxError(f"'{name}' may not write to the shared variable '{written}'.")
    for linked, index in runner.used_indices.items():
        if not isinstance(runner.variables[linked], ArrayVariable) or index.read_only:
            continue
        if index in runner.written.values():
            raise UnsupportedError.naming(name, f"it changes the index of the linked '{linked}'")
        size, chosen = len(runner.values(linked)), index.get_value()
        if np.any((chosen < 0) | (chosen >= size)):
            raise IndexError(f"In '{name}', the index of '{linked}' must be from 0 to {size - 1}.")


def _refuse_if_foreign(each: BrianObject) -> None:
    if not each.active:
        return
    if type(each).run is not BrianObject.run:
        raise UnsupportedError.naming(each.name, "it runs Python code during the time step")
    if isinstance(each, brian2.SpatialNeuron):
        raise UnsupportedError.naming(each.name, "it is not a point neuron")
    if not isinstance(each.clock, brian2.Clock):
        raise UnsupportedError.naming(each.name, "its clock has no regular time step")
    if "gsl" in repr(getattr(each, "method_choice", "")).lower():
        raise UnsupportedError.naming(each.name, "its integration method is one of the GSL's")


def _take_down(source: Any, stable_name: str, namespace: Mapping[str, Any]) -> list[Runner]:
    source.update_abstract_code(run_namespace=namespace)
    code, group = _noise_in_order(source.abstract_code), source.group
    if not code.strip() and source.template == "stateupdate":
        return []
    if source.template == "synapses" and not source.synapses._connect_called:
        raise TypeError(f"Synapses '{group.name}' has no synapses: call its connect method first.")
    own = getattr(source, "variables", None)
    known = {**group.variables, **(own or {})}
    indices = group.variables.indices.copy()
    indices.update(own.indices if own else {})
    parsed = [parse_statement(line) for line in re.split("[;\n]", code) if line.strip()]
    temporary = {name for name, op, *_ in parsed if op == "=" and name not in known}
    names = get_identifiers_recursively(
        [f"{name} + ({value})" for name, _, value, _ in parsed], known
    )
    used_here = group.resolve_all(
        sorted(names - temporary), namespace, user_identifiers=set(), additional_variables=own
    )
    guards = {}
    for name, variable in list(used_here.items()):
        guard = getattr(variable, "conditional_write", None)
        if guard is not None and guard.name not in (source.override_conditional_write or ()):
            # A name of its own for each guard, since a synapse can write to both of its cells.
            own_guard = indices[name] == "_idx" and known.get(guard.name) is guard
            guards[name] = guard.name if own_guard else f"_guard_of_{name}"
            known[guards[name]], indices[guards[name]] = guard, indices[name]
    if source.check_units:
        check_units_statements(code, used_here)
    dtype = _float_type(used_here)
    scalar_code, vector_code = make_statements(code, used_here, dtype.type)
    return [
        Runner(
            source,
            stable_name,
            source.template,
            source.template_kwds or {},
            known | used_here,
            indices,
            guards,
            scalar_code,
            vector_code,
            dtype,
            frozenset(used_here),
            frozenset(used_here) - set(known),
        )
    ]


def _noise_in_order(code: str) -> str:
    """Brian2 lists noise terms in an order that changes from one process to the next."""
    draw = re.compile(r"^xi\w* = .*randn\(\)$", re.MULTILINE)
    in_order = iter(sorted(draw.findall(code)))
    return draw.sub(lambda _: next(in_order), code)


def _float_type(variables: Mapping[str, Any]) -> np.dtype:
    types = [
        variable.dtype
        for variable in variables.values()
        if isinstance(variable, ArrayVariable)
        and np.dtype(variable.dtype).kind == "f"
        and variable.name not in TIMES
    ]
    return np.result_type(*types or [np.float64])
