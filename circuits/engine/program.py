"""A network's whole schedule as one compiled loop over time steps."""

import math
from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

import brian2
import numpy as np

from circuits.engine import groups, internals, monitors, pathways
from circuits.engine.errors import NonFiniteStateError, UnsupportedError
from circuits.engine.kernel import Function, Kernel
from circuits.engine.machine import Executable, processor, subnormals_flushed
from circuits.engine.mathematics import absolute
from circuits.engine.statements import Code
from circuits.engine.values import BOOL, F64, I64, KINDS, Value

UPDATES_A_CALL = 50_000_000  # of elements; between calls Python sees Ctrl-C and NaN
MOST_STEPS_A_CALL = 2000


class Program:
    def __init__(
        self,
        network: brian2.Network,
        namespace: Mapping[str, Any],
        seed: np.ndarray,
        histories: dict[str, np.ndarray],
    ) -> None:
        self.runners = internals.schedule(network, namespace)
        self.clocks = internals.clocks(network)
        self.recordings: dict[str, monitors.Recording] = {}
        self._steps_s = [clock.dt_ for clock in self.clocks]
        self._ends = np.zeros(len(self.clocks), np.int64)
        self._pause, self._unfinished = np.zeros(1, bool), np.zeros(1, bool)
        self._broken = np.zeros(1, bool)
        functions = [self._lower(runner, seed, histories) for runner in self.runners]
        self._watched = _watched(self.runners)
        self._executable = Executable(self._loop(functions))

    def advance_to(self, end_s: float) -> None:
        for position, dt in enumerate(self._steps_s):
            self._ends[position] = math.ceil(end_s / dt - brian2.Clock.epsilon_dt)
        while True:
            self._executable()
            if self._broken[0]:
                self._broken[0] = False
                broken = next(
                    each for each in self._watched if not np.isfinite(each.get_value()).all()
                )
                raise NonFiniteStateError.naming(broken.owner.name, broken.name, self.time_s)
            if self._pause[0]:
                self._pause[0] = False
                for recording in self.recordings.values():
                    recording.make_room()
            if not self._unfinished[0]:
                return

    @property
    def time_s(self) -> float:
        """The time of the next step."""
        return min(clock.variables["t"].get_value().item() for clock in self.clocks)

    def _lower(
        self, runner: internals.Runner, seed: np.ndarray, histories: dict[str, np.ndarray]
    ) -> Function:
        lowerings = {
            "stateupdate": groups.state_update,
            "threshold": groups.threshold,
            "reset": groups.reset,
            "summed_variable": groups.summed_variable,
            "spikegenerator": groups.spike_generator,
            "synapses": partial(pathways.pathway, histories=histories),
            "spikemonitor": partial(monitors.event_monitor, pause=self._pause),
            "statemonitor": partial(monitors.state_monitor, pause=self._pause),
            "ratemonitor": partial(monitors.rate_monitor, pause=self._pause),
        }
        name = runner.source.name
        if runner.template not in lowerings:
            raise UnsupportedError.naming(name, f"it uses the template '{runner.template}'")
        try:
            code = Code(runner, seed)
            recording = lowerings[runner.template](code)  # type: ignore[operator]
        except NotImplementedError as reason:
            raise UnsupportedError.naming(name, str(reason)) from None
        if recording is not None:
            self.recordings[name] = recording
        return code.kernel.finish()

    def _loop(self, functions: list[Function]) -> Function:
        kernel = Kernel()
        updates = sum(
            len(each.source.group) for each in self.runners if each.template == "stateupdate"
        )
        budget = int(np.clip(UPDATES_A_CALL // (updates + 1), 1, MOST_STEPS_A_CALL))
        left, going = kernel.cell(kernel.parameter(budget)), kernel.cell(kernel.constant(1, BOOL))
        with subnormals_flushed(kernel), kernel.repeat(going):
            due = dict(zip(self.clocks, self._due(kernel), strict=True))
            unfinished = reduce(Value.__or__, due.values(), kernel.constant(0, BOOL))
            kernel.array(self._unfinished)[0] = unfinished
            for runner, function in zip(self.runners, functions, strict=True):
                with kernel.when(due[runner.source.clock]):
                    kernel.run(function)
            for clock, ticked in due.items():
                step, t = (
                    kernel.array(clock.variables[name].get_value()) for name in ("timestep", "t")
                )
                step[0] += ticked.to(I64)
                t[0] = step[0].to(F64) * kernel.parameter(clock.dt_, F64)
            left.set(left.get() - 1)
            going.set(unfinished & (left.get() > 0) & ~kernel.array(self._pause)[0])
        for variable in self._watched:
            kernel.run(_finite_check(variable.get_value(), self._broken))
        return kernel.finish()

    def _due(self, kernel: Kernel) -> list[Value]:
        """Which clocks tick next: those at the earliest time, unless they have reached the end."""
        steps = [kernel.array(clock.variables["timestep"].get_value())[0] for clock in self.clocks]
        times = [kernel.array(clock.variables["t"].get_value())[0] for clock in self.clocks]
        running = [step < kernel.array(self._ends)[n] for n, step in enumerate(steps)]
        times = [on.where(t, math.inf) for on, t in zip(running, times, strict=True)]
        earliest = reduce(Value.at_most, times, kernel.constant(math.inf, F64))
        slack = kernel.parameter(brian2.Clock.epsilon_dt * min(self._steps_s, default=0), F64)
        return [t - earliest < slack for t in times]


def _watched(runners: list[internals.Runner]) -> list[Any]:
    """The float variables that the network writes.

    Outside differential equations, infinity from the start is a placeholder and not a failure.
    """
    watched = {}
    for runner in runners:
        summed = [runner.options["_target_var"]] if runner.template == "summed_variable" else []
        integrated = hasattr(runner.source, "method_choice")
        for variable in [*runner.written.values(), *summed]:
            values = variable.get_value()
            if values.dtype.kind == "f" and (integrated or np.isfinite(values).all()):
                watched[id(variable)] = variable
    return list(watched.values())


def _finite_check(values: np.ndarray, broken: np.ndarray) -> Function:
    kernel = Kernel()
    lanes = processor().lanes(KINDS[values.dtype])
    finite = kernel.cell(kernel.constant(True, BOOL).spread(lanes))
    for span in kernel.spans(kernel.parameter(len(values)), lanes):
        finite.set(finite.get() & (absolute(kernel.array(values)[span]) < math.inf))
    kernel.array(broken)[0] |= (~finite.get()).any()
    return kernel.finish()
