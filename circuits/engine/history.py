"""The spikes that are on their way along a pathway."""

import zlib
from typing import Any

import numpy as np

from circuits.engine.errors import UnsupportedError
from circuits.engine.workspace import PADDING

HEADER = 2  # the longest delay, and a checksum of the delays and time step


def history_of(pathway: Any, delay_steps: np.ndarray, n_cells: int) -> np.ndarray:
    """A ring with a row for each recent step: the step, how many cells fired, and which.

    It is kept as a variable of the Synapses, so that `Network.store` and `restore` cover it.
    """
    variables, name = pathway.synapses.variables, _name(pathway)
    longest_delay = int(delay_steps.max())
    checksum = zlib.crc32(np.r_[delay_steps, pathway.clock.dt_].tobytes())
    if name not in variables:
        variables.add_dynamic_array(name, size=0, dtype=np.int32)
    variable, width = variables[name], 2 + n_cells + PADDING
    header = [longest_delay, checksum >> 1]
    if (stored := variable.get_value())[:HEADER].tolist() != header:
        now = pathway.clock.variables["timestep"].get_value()[0]
        steps, counts = stored[HEADER:].reshape(-1, width)[:, :2].T
        if stored.size and counts[(steps < now) & (steps + stored[0] >= now)].any():
            raise UnsupportedError.naming(
                pathway.name, "its delays or time step changed while spikes were on their way"
            )
        variable.resize(HEADER + width * (1 << longest_delay.bit_length()))
        variable.get_value()[:] = 0
        variable.get_value()[:HEADER] = header
    return variable.get_value()[HEADER:].reshape(-1, width)


def stored_history(pathway: Any) -> Any | None:
    """The Brian2 variable behind the ring, if the pathway has ever had delays."""
    return pathway.synapses.variables.get(_name(pathway))


def forget(pathway: Any) -> None:
    if (variable := stored_history(pathway)) is not None:
        variable.get_value()[HEADER:] = 0


def _name(pathway: Any) -> str:
    return f"_{pathway.objname}_history"
