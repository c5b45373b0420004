"""The engine's front: run a Brian2 network, again and again, from Python."""

from collections.abc import Callable, Mapping
from typing import Any

import brian2
import numpy as np

from circuits.engine import arguments, internals
from circuits.engine.changes import Snapshot
from circuits.engine.noise import key_of
from circuits.engine.program import Program

EVERY = 10 * brian2.ms


class Simulator:
    """Runs a network as compiled code on Brian2's own arrays.

    `namespace` is as for `Network.run`: by default, the caller's variables. `lean=True` is for
    many short runs. The caller then changes nothing but state variables between runs, and reads
    spikes with `take_spikes`; of a spike monitor, only `count` is kept up to date.
    """

    def __init__(
        self,
        network: brian2.Network,
        seed: int | None = None,
        namespace: Mapping[str, Any] | None = None,
        *,
        lean: bool = False,
    ) -> None:
        self.network = network
        self._lean = lean
        self._key = np.array([key_of(str(arguments.whole_seed(seed)))])
        self._names = arguments.Names(namespace)
        self._build(self._names.at_first)

    def run(
        self,
        duration: brian2.Quantity,
        until: Callable[[], object] | None = None,
        every: brian2.Quantity = EVERY,
    ) -> brian2.Quantity:
        """Advance by `duration`, and return the time run.

        `until` is asked after each `every` from the start of this run, and ends it if true.
        """
        duration_s = arguments.seconds("duration", duration)
        every_s = duration_s if until is None else arguments.interval(every)
        if self._snapshot:
            if not self._snapshot.is_current(namespace := self._names.now()):
                self._build(namespace)
            internals.refuse_stock_spikes(self._program.runners)
        start_s, elapsed_s, checks = self.network.t_, 0.0, 0
        while elapsed_s < duration_s and not (checks and until and until()):
            checks += 1
            elapsed_s = min(checks * every_s, duration_s)
            self._advance_to(start_s + elapsed_s)
        return duration if elapsed_s == duration_s else brian2.Quantity(elapsed_s, dim=duration.dim)

    def restart(self, seed: int | None = None) -> None:
        """Go back to time 0 with new noise, empty monitors and no spikes on their way.

        State variables stay as they are, `lastspike` and `lastupdate` among them.
        """
        self._key[0] = key_of(str(arguments.whole_seed(seed)))
        for recording in self._program.recordings.values():
            recording.take()
        internals.rewind(self.network)

    def take_spikes(self, monitor: brian2.EventMonitor) -> tuple[np.ndarray, np.ndarray]:
        """The monitor's cell indices and times in seconds. It is left empty, its counts at 0."""
        arguments.check_records_spikes(monitor)
        if not self._lean:
            return internals.take_spikes(monitor)
        rows = self._program.recordings[monitor.name].take()
        monitor.variables["count"].get_value()[:] = 0
        return rows["i"], rows["t"]

    def _advance_to(self, end_s: float) -> None:
        try:
            self._program.advance(self.network.t_, end_s)
        except BaseException:
            end_s = self._program.time_s
            raise
        finally:
            self.network.t_ = end_s
            for recording in self._handed_over:
                recording.hand_over()

    def _build(self, namespace: Mapping[str, Any]) -> None:
        self._program = Program(self.network, namespace, self._key)
        runners = self._program.runners
        self._snapshot = None if self._lean else Snapshot(self.network, runners, namespace)
        self._handed_over = [
            recording
            for recording in self._program.recordings.values()
            if not (self._lean and isinstance(recording.monitor, brian2.EventMonitor))
        ]
