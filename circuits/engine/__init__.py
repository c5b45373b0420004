"""Runs a Brian2 network fast, by compiling its whole schedule to machine code."""

from circuits.engine.errors import NonFiniteStateError, UnsupportedError
from circuits.engine.simulator import Simulator
from circuits.engine.stock import StockSimulator

__all__ = ["NonFiniteStateError", "Simulator", "StockSimulator", "UnsupportedError"]
