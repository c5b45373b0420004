"""All that the task tells the circuit: a scene, as the values of its input variables."""

import numpy as np

from circuits.anatomy import Anatomy
from circuits.cells import Floats
from rl_reference.tasks.protocol import Layout, Scene

Inputs = dict[tuple[str, str], Floats | float]
"""By population and variable."""


def inputs_of(scene: Scene, layout: Layout, anatomy: Anatomy) -> Inputs:
    """What to set as `scene` begins. Only a drop's stimulus then changes by itself: it fades."""

    def pools(name: str, levels: list[bool] | list[float]) -> Floats:
        return np.array(levels, float).repeat(anatomy.population(name).pool_size)

    moving = [option == scene.movement for option in layout.options]
    # The pool of a movement under way stays active, which marks it for the actor.
    driven = [option in (*scene.targets, scene.movement) for option in layout.options]
    shared_moment = None if scene.moment is None else layout.moments[scene.moment]
    timed = [
        state.moment == (shared_moment if state.option is None else scene.moment)
        for state in anatomy.states
    ]
    inputs: Inputs = {
        ("cue", "sensed"): pools("cue", [cue == scene.cue for cue in layout.cues]),
        ("state", "sensed"): pools("state", timed),
        ("ofc", "movement"): pools("ofc", moving),
        ("decision", "movement"): pools("decision", moving),
        ("decision", "target"): pools("decision", driven),
    }
    for name in ("cue", "state"):
        inputs[name, "fixating"] = float(scene.fixating)
    for population in anatomy.populations:
        if population.name in ("cue", "state", "ofc", "offer", "decision"):
            inputs[population.name, "ended"] = float(scene.ended)
    for channel in anatomy.channels:
        for kind in ("taste", "value"):
            inputs[f"{channel}_{kind}", "hunger"] = scene.hunger.get(channel, 1.0)
    if scene.drop is not None:
        # The cells' range is matched to the most that a trial can pay.
        size, senses = scene.drop.size / layout.largest_return, scene.drop.senses
        channels = anatomy.population("sensory").pools
        inputs["sensory", "stimulus"] = pools(
            "sensory", [size * senses.get(c, 0) for c in channels]
        )
    return inputs
