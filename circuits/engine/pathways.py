"""The lowering of a synaptic pathway: `on_pre` or `on_post`, with its delays.

In place of a queue of synapses, a pathway remembers which cells fired in each recent step. For each
distinct delay, it delivers the spikes of that many steps ago to the synapses with that delay.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from circuits.engine.history import history_of, stored_history
from circuits.engine.machine import processor
from circuits.engine.memory import Array, Span
from circuits.engine.statements import Code
from circuits.engine.values import I64, Value

INDICES = {
    "pre": ("_presynaptic_idx", "_postsynaptic_idx"),
    "post": ("_postsynaptic_idx", "_presynaptic_idx"),
}
SHORTEST_MEAN_RUN = 12  # of neighbouring targets, for which vectors beat single synapses
LOOK_AHEAD = 2  # spikes; a large network's synapses have to come from far in memory


class Layout(NamedTuple):
    """A pathway's synapses row by row, as single items or as runs onto neighbouring cells."""

    rows: np.ndarray
    synapses: Callable[[Value], Iterable[tuple[Span, Span]]]
    """From an item to its synapses and their targets."""
    by_item: list[Array]
    """The arrays that are read at the item's own position."""


def pathway(code: Code) -> None:
    kernel, source = code.kernel, code.runner.source
    senders, receivers = source.synapse_sources.get_value(), source.synapse_targets.get_value()
    if len(senders) == 0:
        return
    delay_steps = _delay_steps(source)
    # The longest delay first, as the oldest spikes are first in Brian2's queue.
    delays = np.flatnonzero(np.bincount(delay_steps))[::-1]
    n_cells = code.runner.events.size - 1
    rows = np.searchsorted(-delays, -delay_steps) * n_cells + senders
    sender, receiver = INDICES[source.prepost]
    layout = _layout(code, rows, receivers, code.lanes("_idx", receiver))
    counts = np.bincount(layout.rows, minlength=len(delays) * n_cells)
    starts = _table(code, np.r_[0, np.cumsum(counts)])
    for rank, spikes, count in _arrivals(code, delays, delay_steps):
        for position in kernel.range(0, count):
            cell = spikes[position].to(I64)
            row = rank * kernel.parameter(n_cells) + cell
            coming = starts[row - cell + spikes[(position + LOOK_AHEAD).at_most(count - 1)]]
            for array in layout.by_item:
                array.prefetch(coming)
                array.prefetch(coming + 15)
            for item in kernel.range(starts[row], starts[row + 1]):
                for synapses, targets in layout.synapses(item):
                    code.at(synapses, {sender: Span(cell), receiver: targets})


def _delay_steps(source: Any) -> np.ndarray:
    delays_s = source.variables["delay"].get_value().astype(float)
    if not np.all((delays_s >= 0) & (delays_s < np.inf)):
        raise ValueError(f"'{source.name}' has a delay that is negative or not finite.")
    return (delays_s / source.clock.dt_ + 0.5).astype(np.int32)


def _layout(code: Code, rows: np.ndarray, receivers: np.ndarray, lanes: int) -> Layout:
    if np.any(rows[1:] < rows[:-1]):
        order = np.argsort(rows, kind="stable")
        synapses, targets = _table(code, order), _table(code, receivers[order])
        return Layout(
            rows, lambda item: [(Span(synapses[item]), Span(targets[item]))], [synapses, targets]
        )
    run_starts = np.flatnonzero(np.r_[True, (np.diff(rows) != 0) | (np.diff(receivers) != 1)])
    if lanes == 1 or len(rows) < SHORTEST_MEAN_RUN * len(run_starts):
        targets = code.kernel.array(receivers)
        own = [code.array(name) for name in sorted(code.runner.used) if code.is_own(name)]
        return Layout(rows, lambda item: [(Span(item), Span(targets[item]))], [targets, *own])
    firsts, targets = (
        _table(code, np.r_[run_starts, len(rows)]),
        _table(code, receivers[run_starts]),
    )

    def run(item: Value) -> Iterator[tuple[Span, Span]]:
        first, target = firsts[item], targets[item]
        for span in code.kernel.spans(firsts[item + 1] - first, lanes):
            yield span.moved_to(first + span.start), span.moved_to(target + span.start)

    return Layout(rows[run_starts], run, [])


def _table(code: Code, numbers: np.ndarray) -> Array:
    return code.kernel.array(np.asarray(numbers, np.int32))


def _arrivals(
    code: Code, delays: np.ndarray, delay_steps: np.ndarray
) -> Iterator[tuple[Value, Array, Value]]:
    """For each delay: its rank, the cells whose spikes arrive now, and their number."""
    kernel, source = code.kernel, code.runner.source
    events, count = code.event_list()
    if not delays.any() and stored_history(source) is None:
        yield kernel.constant(0, I64), events, count
        return
    ring = history_of(source, delay_steps, len(events.data) - 1)
    last_row, width = kernel.parameter(len(ring) - 1), kernel.parameter(ring.shape[1])

    def row_of(step: Value) -> Array:
        return kernel.array(ring).starting_at((step & last_row) * width)

    now = kernel.array(source.clock.variables["timestep"].get_value())[0]
    newest = row_of(now)
    newest[0], newest[1] = now, count
    # At least one vector, even of no spikes, so that the processor can predict the loop.
    for span in kernel.spans(count.at_least(1), processor().lanes, padded=True):
        newest[span.moved_to(span.start + 2)] = events[span]
    for rank in kernel.range(0, kernel.parameter(len(delays))):
        then = now - _table(code, delays)[rank]
        row = row_of(then)
        row_of(then + 1).prefetch(0)
        # A row left from before the network was set back in time has another step.
        arriving = row[0].equals(then.to(row.kind)).where(row[1], 0)
        yield rank, row.starting_at(kernel.constant(2, I64)), arriving.to(I64)
