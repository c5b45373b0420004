"""The lowering of a synaptic pathway: `on_pre` or `on_post`, with its delays.

In place of a queue of synapses, a pathway remembers which cells fired in each recent step. For each
distinct delay, it delivers the spikes of that many steps ago to the synapses with that delay.
"""

from collections.abc import Iterator

import numpy as np

from circuits.engine.history import history_of, stored_history
from circuits.engine.memory import Array
from circuits.engine.statements import Code
from circuits.engine.values import I64, Value


def pathway(code: Code) -> None:
    kernel, source = code.kernel, code.runner.source
    senders = source.synapse_sources.get_value()
    delay_steps = np.round(source.variables["delay"].get_value() / source.clock.dt_).astype(int)
    if delay_steps.min(initial=0) < 0:
        raise ValueError(f"'{source.name}' has a delay that is negative or not a number.")
    if len(senders) == 0:
        return
    # The longest delay first, as the oldest spikes are first in Brian2's queue.
    delays = np.flatnonzero(np.bincount(delay_steps))[::-1]
    n_cells = len(code.runner.events) - 1
    rows = np.searchsorted(-delays, -delay_steps) * n_cells + senders
    counts = np.bincount(rows, minlength=len(delays) * n_cells)
    starts = kernel.array(np.concatenate([[0], np.cumsum(counts)]).astype(np.int32))
    in_order = bool(np.all(rows[1:] >= rows[:-1]))
    order = None if in_order else kernel.array(np.argsort(rows, kind="stable").astype(np.int32))
    own_index = f"_{source.prepost}synaptic_idx"
    for rank, spikes in _arrivals(code, delays, delay_steps):
        for cell in code.events(spikes):
            row = rank * kernel.parameter(n_cells) + cell
            for position in kernel.range(starts[row], starts[row + 1]):
                code.at(position if order is None else order[position], {own_index: cell})


def _arrivals(
    code: Code, delays: np.ndarray, delay_steps: np.ndarray
) -> Iterator[tuple[Value, Array]]:
    """For each delay, its rank and the list of the cells whose spikes arrive now."""
    kernel, source, events = code.kernel, code.runner.source, code.runner.events
    if not delays.any() and stored_history(source) is None:
        yield kernel.constant(0, I64), kernel.array(events)
        return
    ring = history_of(source, delay_steps, len(events) - 1)
    history = kernel.array(ring)
    last_row, width = kernel.parameter(len(ring) - 1), kernel.parameter(ring.shape[1])
    now = kernel.array(source.clock.variables["timestep"].get_value())[0]
    present, newest = kernel.array(events), history.starting_at((now & last_row) * width)
    for position in kernel.range(0, present[width - 2]):
        newest[position] = present[position]
    newest[width - 2], newest[width - 1] = present[width - 2], now
    for rank in kernel.range(0, kernel.parameter(len(delays))):
        then = now - kernel.array(delays.copy())[rank]
        spikes = history.starting_at((then & last_row) * width)
        # A row left from before the network was set back in time has another step.
        with kernel.when(spikes[width - 1].equals(then.to(spikes.kind))):
            yield rank, spikes
