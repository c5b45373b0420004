"""Random numbers as a pure function of the seed, the object's name, the time step and the cell.

Nothing is carried from draw to draw, so no object's noise depends on what else the network holds,
or on how a run is cut into calls.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from circuits.engine.mathematics import exp, polynomial
from circuits.engine.values import BOOL, F32, F64, I32, I64, Value

GOLDEN = 0x9E3779B97F4A7C15
ROOT_OFFSET = 2.0
LARGEST_PART = 256.0  # of a Poisson mean drawn at once; exp(-mean) must not underflow


def key_of(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


@dataclass(frozen=True)
class Stream:
    """The draws of one call of a random function in one time step, under a 64-bit key."""

    key: Value

    def branch(self, number: Value) -> "Stream":
        """An unrelated stream for each number (SplitMix64's mixing function)."""
        z = self.key + number.to(I64) * GOLDEN
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
        z = (z ^ (z >> 27)) * 0x94D049BB133111EB
        return Stream(z ^ (z >> 31))

    def bits(self, cell: Value) -> Value:
        """32 bits for each cell, by rounds of multiply and xor-shift that take in the key."""
        x = cell.to(I32) * 0x9E3779B1 + self.key.to(I32)
        x = (x ^ (x >> 16)) * 0x7FEB352D
        x = (x ^ (x >> 15) ^ (self.key >> 32).to(I32)) * 0x846CA68B
        x = (x ^ (x >> 16)) * 0x9E3779B1
        return x ^ (x >> 15)

    def uniform(self, cell: Value, kind: str) -> Value:
        unit = (self.bits(cell) >> 1).to(kind) * 2.0**-31 + 2.0**-32
        return unit.at_most(1 - 2.0**-24) if kind == F32 else unit

    def normal(self, cell: Value) -> Value:
        return normal_from(self.bits(cell))

    def binomial(self, cell: Value, n: Value, p: Value, none: Value) -> Value:
        """Successes in n tries, for a small mean. `none` is the probability of no success."""
        odds = p / (1 - p)
        return _invert(self.uniform(cell, F64), none, lambda k: (n - k + 1) * odds / k)

    def poisson(self, cell: Value, mean: Value) -> Value:
        kernel = cell.kernel
        left = kernel.cell(mean.to(F64).at_most(2.0**31).spread(cell.lanes))
        total = kernel.cell(kernel.constant(0, I32).spread(cell.lanes))
        parts, going = kernel.cell(kernel.constant(0, I64)), kernel.cell(kernel.constant(1, BOOL))
        with kernel.repeat(going):
            part = left.get().at_most(LARGEST_PART).at_least(0)
            draw = self.branch(parts.get()).uniform(cell, F64)
            total.set(total.get() + _invert(draw, exp(-part), lambda k: part / k))
            left.set(left.get() - part)
            parts.set(parts.get() + 1)
            going.set((left.get() > 0).any())
        return total.get()


def normal_from(bits: Value) -> Value:
    """The inverse normal CDF. The top bit is the sign, and the rest the two-tailed probability."""
    log2_terms, quantile_terms = _fitted_terms()
    tail = ((bits << 1 >> 1) | 1).to(F32).bits_as(I32)
    mantissa = ((tail & 0x007FFFFF) | 0x3F800000).bits_as(F32)
    octaves = (127 + 31 + ROOT_OFFSET) - (tail >> 23).to(F32)
    root = (octaves - polynomial(mantissa - 1.5, log2_terms)).intrinsic("sqrt")
    size = polynomial(root - 3.0, quantile_terms)
    return (size.bits_as(I32) ^ (bits & 0x80000000)).bits_as(F32)


@cache
def _fitted_terms() -> tuple[list[float], list[float]]:
    """log2 over one octave, and |z| as a function of sqrt(offset - log2(tail)), which is smooth."""

    def fit(f: Callable, degree: int, low: float, high: float, centre: float) -> list[float]:
        shifted = np.vectorize(lambda x: f(x + centre))
        series = Chebyshev.interpolate(shifted, degree, domain=(low - centre, high - centre))
        return series.convert(kind=Polynomial).coef.tolist()

    def quantile(root: float) -> float:
        return -NormalDist().inv_cdf(2 ** (ROOT_OFFSET - root**2) / 2)

    low, high = math.sqrt(ROOT_OFFSET), math.sqrt(ROOT_OFFSET + 31)
    return fit(math.log2, 5, 1, 2, 1.5), fit(quantile, 7, low, high, 3.0)


def _invert(draw: Value, first: Value, ratio: Callable[[Value], Value]) -> Value:
    """The count whose cumulative probability passes `draw`; P(k) = P(k - 1) * ratio(k)."""
    kernel = draw.kernel
    mass, left = kernel.cell(first), kernel.cell(draw - first)
    count = kernel.cell(kernel.constant(0, I32).spread(draw.lanes))
    k, going = kernel.cell(kernel.constant(0, F64)), kernel.cell((left.get() > 0).any())
    with kernel.repeat(going):
        count.set(count.get() + (left.get() > 0).to(I32))
        k.set(k.get() + 1)
        mass.set(mass.get() * ratio(k.get()))
        left.set((mass.get() > 0).where(left.get() - mass.get(), 0))
        going.set((left.get() > 0).any())
    return count.get()
