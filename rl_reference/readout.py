"""What a reference model says about a scene, for the circuit's firing to be judged against."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from rl_reference.tasks.protocol import Agent

REACTION_S = 0.3
"""How long a reference model takes to choose. Assumed: about what the circuit takes."""


@dataclass(frozen=True)
class Readout:
    """A model's variables as the latest scene began. What does not apply is empty or None."""

    values: Mapping[str, float] = field(default_factory=dict)
    """For each nutrient, the value of the cue or state that the scene shows."""
    value: float | None = None
    """The same in a common currency."""
    errors: Mapping[str, float] = field(default_factory=dict)
    """For each nutrient (or "reward", for a model with one error), the prediction error."""
    probabilities: Mapping[str, float] = field(default_factory=dict)
    """For each of the scene's targets, the probability of choosing it."""


class Reference(Agent, Protocol):
    """An agent whose variables can be read."""

    @property
    def readout(self) -> Readout: ...
