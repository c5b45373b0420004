"""A network's whole schedule as one compiled loop over time steps."""

import math
import operator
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
from circuits.engine.memory import Array
from circuits.engine.statements import Code
from circuits.engine.values import BOOL, F64, I64, Value
from circuits.engine.workspace import Workspace

UPDATES_A_CALL = 50_000_000  # of elements; between calls Python sees Ctrl-C and NaN
MOST_STEPS_A_CALL = 2000


class Program:
    def __init__(
        self,
        network: brian2.Network,
        namespace: Mapping[str, Any],
        seed: np.ndarray,
    ) -> None:
        self.runners = internals.schedule(network, namespace)
        internals.refuse_stock_spikes(self.runners)
        self.clocks = internals.clocks(network)
        self.recordings: dict[str, monitors.Recording] = {}
        self._interval_s = np.zeros(2)
        self._starting = np.zeros(1, bool)
        self._pause, self._unfinished = np.zeros(1, bool), np.zeros(1, bool)
        self._broken = np.zeros(1, bool)
        self._workspace = Workspace()
        functions = [self._lower(runner, seed) for runner in self.runners]
        self._watched = _watched(self.runners)
        self._executable = Executable(self._loop(functions))

    def advance(self, start_s: float, end_s: float) -> None:
        self._interval_s[0], self._interval_s[1] = start_s, end_s
        self._starting[0] = True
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

    def _lower(self, runner: internals.Runner, seed: np.ndarray) -> Function:
        lowerings = {
            "stateupdate": groups.state_update,
            "threshold": groups.threshold,
            "reset": groups.reset,
            "summed_variable": groups.summed_variable,
            "spikegenerator": groups.spike_generator,
            "synapses": pathways.pathway,
            "spikemonitor": partial(monitors.event_monitor, pause=self._pause),
            "statemonitor": partial(monitors.state_monitor, pause=self._pause),
            "ratemonitor": partial(monitors.rate_monitor, pause=self._pause),
        }
        name = runner.source.name
        if runner.template not in lowerings:
            raise UnsupportedError.naming(name, f"it uses the template '{runner.template}'")
        try:
            code = Code(runner, self._workspace, seed)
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
        start_s, end_s = (kernel.array(self._interval_s)[n] for n in (0, 1))
        ends = [_step_at(end_s, clock) for clock in self.clocks]
        # Another network may have moved a clock that it shares with this one.
        with kernel.when(kernel.array(self._starting)[0]):
            kernel.array(self._starting)[0] = False
            for clock in self.clocks:
                _set_clock(clock, _step_at(start_s, clock))
        with self._workspace.loaded(kernel), subnormals_flushed(kernel), kernel.repeat(going):
            due = dict(zip(self.clocks, self._due(kernel, ends), strict=True))
            unfinished = reduce(operator.or_, due.values(), kernel.constant(0, BOOL))
            kernel.array(self._unfinished)[0] = unfinished
            for runner, function in zip(self.runners, functions, strict=True):
                with kernel.when(due[runner.source.clock]):
                    kernel.run(function)
            for clock, ticked in due.items():
                _set_clock(clock, _clock_array(kernel, clock, "timestep")[0] + ticked.to(I64))
            left.set(left.get() - 1)
            going.set(unfinished & (left.get() > 0) & ~kernel.array(self._pause)[0])
        for variable in self._watched:
            kernel.run(_finite_check(variable.get_value(), self._broken))
        return kernel.finish()

    def _due(self, kernel: Kernel, ends: list[Value]) -> list[Value]:
        """Which clocks tick next: those at the earliest time, unless they have reached the end."""
        steps = [_clock_array(kernel, clock, "timestep")[0] for clock in self.clocks]
        times = [_clock_array(kernel, clock, "t")[0] for clock in self.clocks]
        running = [step < end for step, end in zip(steps, ends, strict=True)]
        if len(running) == 1:
            return running
        times = [on.where(t, math.inf) for on, t in zip(running, times, strict=True)]
        earliest = reduce(Value.at_most, times, kernel.constant(math.inf, F64))
        slack = kernel.parameter(
            brian2.Clock.epsilon_dt * min((clock.dt_ for clock in self.clocks), default=0), F64
        )
        return [t - earliest < slack for t in times]


def _clock_array(kernel: Kernel, clock: brian2.Clock, name: str) -> Array:
    return kernel.array(clock.variables[name].get_value())


def _step_at(time_s: Value, clock: brian2.Clock) -> Value:
    """The first step that is not before a time."""
    steps = time_s / time_s.kernel.parameter(clock.dt_, F64) - clock.epsilon_dt
    return steps.intrinsic("ceil").to(I64)


def _set_clock(clock: brian2.Clock, step: Value) -> None:
    kernel = step.kernel
    _clock_array(kernel, clock, "timestep")[0] = step
    _clock_array(kernel, clock, "t")[0] = step.to(F64) * kernel.parameter(clock.dt_, F64)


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
    lanes = processor().lanes
    finite = kernel.cell(kernel.constant(True, BOOL).spread(lanes))
    for span in kernel.spans(kernel.parameter(len(values)), lanes):
        finite.set(finite.get() & (absolute(kernel.array(values)[span]) < math.inf))
    kernel.array(broken)[0] |= (~finite.get()).any()
    return kernel.finish()
