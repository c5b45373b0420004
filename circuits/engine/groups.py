"""Lowerings of what groups do: integrate, cross thresholds, reset, sum and replay spikes."""

from circuits.engine.machine import processor
from circuits.engine.memory import Array, Cell, Span
from circuits.engine.statements import Code
from circuits.engine.values import BOOL, I32, I64, Value


def state_update(code: Code) -> None:
    if code.runner.vector_code:
        for _ in code.everywhere():
            pass


def threshold(code: Code) -> None:
    kernel = code.kernel
    events = code.array_of(code.runner.events)
    count = kernel.cell(kernel.constant(0, I64))
    for cells in code.everywhere():
        _append(events, count, cells.span, cells.span.only(cells.value("_cond", BOOL)))
    events[code.size()] = count.get()
    if code.runner.options["_uses_refractory"]:
        for cell in code.events():
            code.array("not_refractory")[cell] = False
            code.array("lastspike")[cell] = code.array("t")[0]


def reset(code: Code) -> None:
    for cell in code.events():
        code.at(cell)


def summed_variable(code: Code) -> None:
    kernel, options = code.kernel, code.runner.options
    total = code.array_of(options["_target_var"])
    targets = code.array_of(options["_index_var"])
    own = total.starting_at(kernel.parameter(options["_target_start"]))
    for cell in kernel.range(0, code.size(options["_target_size_name"])):
        own[cell] = 0
    for synapses in code.everywhere():
        span = synapses.span
        # Masked lanes add 0 to cell 0.
        present = span.only(kernel.constant(True, BOOL))
        terms = present.where(synapses.value("_synaptic_var", total.kind), 0)
        cells = targets[span]
        for lane in range(span.lanes):
            total[cells.lane(lane)] += terms.lane(lane)


def spike_generator(code: Code) -> None:
    kernel = code.kernel
    events, bins, cursor = (code.array(name) for name in ("_spikespace", "_timebins", "_lastindex"))
    period, step = code.array("_period_bins")[0], code.array("t_in_timesteps")[0]
    now = (period > 0).where(step.remainder(period.at_least(1)), step)
    with kernel.when((period > 0) & (cursor[0] > 0)), kernel.when(bins[cursor[0] - 1] >= now):
        cursor[0] = 0
    first, listed = cursor[0], kernel.parameter(len(bins.data))
    going = kernel.cell(first < listed)
    with kernel.repeat(going):
        here = cursor[0]
        going.set((bins[here] <= now) & (here - first < code.size()))
        with kernel.when(going.get()):
            events[here - first] = code.array("neuron_index")[here]
            cursor[0] = here + 1
            going.set(here + 1 < listed)
    events[code.size()] = cursor[0] - first


def _append(events: Array, count: Cell, span: Span, fired: Value) -> None:
    """Add the cells that fired to the list."""
    kernel, bits = fired.kernel, fired.packed()
    if span.lanes > 1 and processor().has("avx512vl"):
        # No branch to mispredict. The lanes past the last spike land in unused places.
        blank = kernel.constant(0, I32).spread(span.lanes)
        cells = span.numbers().intrinsic("experimental.vector.compress", fired, blank)
        events[span.moved_to(count.get())] = cells
        count.set(count.get() + bits.intrinsic("ctpop"))
        return
    left, going = kernel.cell(bits), kernel.cell(bits.differs(0))
    with kernel.repeat(going):
        events[count.get()] = span.start + left.get().intrinsic("cttz", kernel.constant(1, BOOL))
        count.set(count.get() + 1)
        left.set(left.get() & (left.get() - 1))
        going.set(left.get().differs(0))
