"""Which cell contacts which."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.anatomy import Pathway, Population

Indices = NDArray[np.int64]


class Contacts(NamedTuple):
    """A pathway's synapses, sorted by source cell."""

    pre: Indices
    post: Indices
    bundle: Indices
    """Shared by the synapses that one cell gets from one pool."""


def draw_contacts(
    pathway: Pathway, source: Population, target: Population, rng: np.random.Generator
) -> Contacts:
    """Random contacts in which all of a pool's cells send, as nearly as may be, equally many.

    Equal out-degrees make a pathway carry its source's true mean, so that spiking noise which
    reaches dopamine cells by two routes cancels there.
    """
    in_degree = min(pathway.in_degree or source.pool_size, source.pool_size)
    target_options = np.repeat(np.array(target.options or target.pools, object), target.pool_size)
    pre, post = [], []
    for pool, option in enumerate(source.options or source.pools):
        listening = target_options == option if pathway.matched else np.ones(target.size, bool)
        listeners = np.repeat(np.flatnonzero(listening), in_degree)
        rounds = -(-len(listeners) // source.pool_size)
        senders = rng.permuted(np.tile(np.arange(source.pool_size), (rounds, 1)), axis=1)
        pre.append(senders.ravel()[: len(listeners)] + pool * source.pool_size)
        post.append(listeners)
    i, j = np.concatenate(pre), np.concatenate(post)
    order = np.lexsort((j, i))
    i, j = i[order], j[order]
    return Contacts(i, j, i // source.pool_size * target.size + j)
