"""Lowerings of monitors. Each fills a buffer of its own, which Python empties between calls."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from circuits.engine.statements import Code
from circuits.engine.values import F64, I64, Value

BUFFER_VALUES = 1 << 15

Rows = tuple[int, dict[str, np.ndarray]]
"""Their number, and each recorded variable's values."""


class Recording:
    """The rows that a monitor has recorded and not yet handed over."""

    def __init__(self, monitor: Any, names: list[str], rows_a_step: int) -> None:
        self.monitor = monitor
        empty = {name: monitor.variables[name].get_value() for name in names}
        widest = max((np.prod(each.shape[1:], dtype=int) for each in empty.values()), default=1)
        self.limit = BUFFER_VALUES // max(widest, 1)
        self.buffers = {
            name: np.empty((self.limit + rows_a_step, *each.shape[1:]), each.dtype)
            for name, each in empty.items()
        }
        self.used = np.zeros(1, np.int64)
        self._earlier: list[Rows] = []

    def make_room(self) -> None:
        if self.used[0] > self.limit:
            count, columns = self._drain()
            self._earlier.append((count, {name: rows.copy() for name, rows in columns.items()}))

    def take(self) -> dict[str, np.ndarray]:
        parts = self._all_parts()
        return {name: np.concatenate([part[name] for _, part in parts]) for name in self.buffers}

    def hand_over(self) -> None:
        """Append the rows to the Brian2 monitor."""
        if not self.used[0] and not self._earlier:
            return
        parts, total = self._all_parts(), self.monitor.variables["N"].get_value()
        start = int(total[0])
        stop = start + sum(count for count, _ in parts)
        self.monitor.resize(stop)
        total[0] = stop
        for name in self.buffers:
            end = self.monitor.variables[name].get_value()[start:]
            np.concatenate([part[name] for _, part in parts], out=end)

    def close_step(self, code: Code, used: Value, pause: np.ndarray) -> None:
        kernel = code.kernel
        kernel.array(self.used)[0] = used
        with kernel.when(used > kernel.parameter(self.limit)):
            kernel.array(pause)[0] = True

    def _all_parts(self) -> list[Rows]:
        parts, self._earlier = [*self._earlier, self._drain()], []
        return parts

    def _drain(self) -> Rows:
        used, self.used[0] = int(self.used[0]), 0
        return used, {name: buffer[:used] for name, buffer in self.buffers.items()}


def event_monitor(code: Code, pause: np.ndarray) -> Recording:
    kernel, monitor = code.kernel, code.runner.source
    recording = Recording(monitor, sorted(monitor.record_variables), code.runner.events.size)
    row = kernel.cell(kernel.array(recording.used)[0])
    for cell in _own_events(code):
        recorded = code.at(cell)
        for name, buffer in recording.buffers.items():
            column = kernel.array(buffer)
            column[row.get()] = recorded.value(f"_to_record_{name}", column.kind)
        code.array("count")[cell - code.size("_source_start")] += 1
        row.set(row.get() + 1)
    recording.close_step(code, row.get(), pause)
    return recording


def state_monitor(code: Code, pause: np.ndarray) -> Recording:
    kernel, monitor = code.kernel, code.runner.source
    recording = Recording(monitor, ["t", *monitor.record_variables], 1)
    row, width = kernel.array(recording.used)[0], kernel.parameter(monitor.n_indices)
    kernel.array(recording.buffers["t"])[row] = code.array("_clock_t")[0]
    for position in kernel.range(0, width):
        recorded = code.at(code.array("_indices")[position])
        for name in monitor.record_variables:
            column = kernel.array(recording.buffers[name])
            column[row * width + position] = recorded.value(f"_to_record_{name}", column.kind)
    recording.close_step(code, row + 1, pause)
    return recording


def rate_monitor(code: Code, pause: np.ndarray) -> Recording:
    kernel = code.kernel
    recording = Recording(code.runner.source, ["t", "rate"], 1)
    row, count = kernel.array(recording.used)[0], kernel.cell(kernel.constant(0, I64))
    for _ in _own_events(code):
        count.set(count.get() + 1)
    rate = count.get().to(F64) / code.array("_clock_dt")[0] / code.size("_num_source_neurons")
    kernel.array(recording.buffers["t"])[row] = code.array("_clock_t")[0]
    kernel.array(recording.buffers["rate"])[row] = rate
    recording.close_step(code, row + 1, pause)
    return recording


def _own_events(code: Code) -> Iterator[Value]:
    """The events within the monitored subgroup."""
    start, stop = code.size("_source_start"), code.size("_source_stop")
    for cell in code.events():
        with code.kernel.when((cell >= start) & (cell < stop)):
            yield cell
