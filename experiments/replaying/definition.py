"""What a replay has in place of the nutrient experiment's checks and report."""

from dataclasses import replace

from experiments.nutrient.definition import NUTRIENT
from experiments.registry import deferred

REPLAY = replace(
    NUTRIENT,
    name="replay",
    checks=deferred("experiments.replaying.report:checks"),
    sections=deferred("experiments.replaying.report:sections"),
)
