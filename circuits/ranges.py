"""What the circuit's firing rates stand for, and what lies beyond their range."""

import math

import numpy as np
from numpy.typing import NDArray

from circuits.anatomy import SCALAR_CHANNEL, channels_of
from circuits.parameters import CircuitParameters
from rl_reference.tasks.animal import Animal
from rl_reference.tasks.protocol import Layout

_LOGISTIC_SD = math.pi / math.sqrt(3)
_LEAST_LEFT_TO_POOLS = 0.5


def worth_of_foods(
    channel: str, layout: Layout, animal: Animal
) -> tuple[float, NDArray[np.float64]]:
    """The worth of a lean liquid, and how far each food is from there to a worth of 1."""
    if channel != SCALAR_CHANNEL:
        richness = np.array([food.richness[channel] for food in layout.foods])
        return 1 / animal.values[channel], richness
    parts = [worth_of_foods(nutrient, layout, animal) for nutrient in layout.nutrients]
    return 0.0, np.prod([lean + (1 - lean) * richness for lean, richness in parts], axis=0)


def full_worth(channel: str, layout: Layout, animal: Animal) -> float:
    """The worth of a drop that fills a channel's range: 1, unless some drop can be worth more.

    Beyond that range, a dopamine pause would outlast the trial and teach too little.
    """
    lean, richness = worth_of_foods(channel, layout, animal)
    hungriest = layout.hungriest.get(channel, 1.0)
    return max(1.0, round(float(np.max(lean * (1 - richness) + hungriest * richness)), 9))


def pools_beta(layout: Layout, animal: Animal, parameters: CircuitParameters) -> float:
    """How sharply the decision pools must follow the reward-value cells' signal.

    Noise in that signal already makes choices vary, so the pools supply the rest of the variance.
    """
    full_value, sharpest = _full_value(layout, animal, parameters), _sharpest(parameters)
    beta = min(animal.learning.beta * full_value, sharpest)
    return beta / math.sqrt(1 - (1 - _LEAST_LEFT_TO_POOLS) * (beta / sharpest) ** 2)


def sharpest_beta(layout: Layout, animal: Animal, parameters: CircuitParameters) -> float:
    """The largest beta that the circuit's own choices between offers can have."""
    return _sharpest(parameters) / _full_value(layout, animal, parameters)


def _full_value(layout: Layout, animal: Animal, parameters: CircuitParameters) -> float:
    return math.prod(
        layout.largest_return * full_worth(channel, layout, animal)
        for channel in channels_of(layout, parameters)
    )


def _sharpest(parameters: CircuitParameters) -> float:
    value_noise = parameters.choice.value_noise / math.sqrt(parameters.scale)
    return _LOGISTIC_SD * math.sqrt(1 - _LEAST_LEFT_TO_POOLS) / value_noise
