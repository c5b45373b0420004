"""Random numbers as a pure function of the seed, the object's name, the time step and the cell.

Nothing is carried from draw to draw, so no object's noise depends on what else the network holds,
or on how a run is cut into calls.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from statistics import NormalDist

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from circuits.engine.mathematics import exp, polynomial
from circuits.engine.values import BOOL, F32, F64, I32, I64, Value

GOLDEN = 0x9E3779B97F4A7C15
ROOT_OFFSET = 1.0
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
        return (x ^ (x >> 15) ^ (self.key >> 32).to(I32)) * 0x846CA68B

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
    tail = ((bits & 0x7FFFFFFF) | 1).to(F32).bits_as(I32)
    octave, mantissa = tail >> 23, ((tail & 0x007FFFFF) | 0x3F800000).bits_as(F32)
    if bits.lanes == 16:
        size = reduce(
            lambda total, term: total * mantissa + term,
            (_from_registers(terms, octave) for terms in _terms_by_octave()[::-1]),
        )
    else:
        log2_terms, quantile_terms = _terms_by_root()
        octaves_down = (127 + 31 + ROOT_OFFSET) - octave.to(F32)
        root = (octaves_down - polynomial(mantissa - 1.5, log2_terms)).intrinsic("sqrt")
        size = polynomial(root - 3.0, quantile_terms)
    return (size.bits_as(I32) ^ (bits & 0x80000000)).bits_as(F32)


def _from_registers(table: np.ndarray, index: Value) -> Value:
    """Look each lane up in 32 numbers, which AVX-512 does in one instruction."""
    low, high = (index.kernel.constants(half, F32) for half in np.split(table, 2))
    return index.kernel.call("llvm.x86.avx512.vpermi2var.ps.512", F32, 16, low, index, high)


@cache
def _terms_by_octave() -> np.ndarray:
    """|z| as a quartic in the mantissa: a row for each power, a column for each exponent mod 32."""
    terms = np.zeros((5, 32))  # rounding can bring the tail to 1, in an octave of its own
    for octave in range(31):
        unit = 2.0 ** (octave - 31)
        terms[:, (octave + 127) % 32] = _fit(lambda m, unit=unit: _size_at(m * unit), 4, 1, 2)
    return terms


@cache
def _terms_by_root() -> tuple[list[float], list[float]]:
    """log2 over one octave, and |z| as a function of sqrt(offset - log2(tail)), which is smooth."""
    low, high = math.sqrt(ROOT_OFFSET) - 3, math.sqrt(ROOT_OFFSET + 31) - 3
    return (
        _fit(lambda m: math.log2(m + 1.5), 5, -0.5, 0.5),
        _fit(lambda root: _size_at(2 ** (ROOT_OFFSET - (root + 3) ** 2)), 9, low, high),
    )


def _size_at(tail: float) -> float:
    return -NormalDist().inv_cdf(tail / 2)


def _fit(function: Callable[..., float], degree: int, low: float, high: float) -> list[float]:
    series = Chebyshev.interpolate(np.vectorize(function), degree, domain=(low, high))
    return [float(term) for term in series.convert(kind=Polynomial).coef]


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
