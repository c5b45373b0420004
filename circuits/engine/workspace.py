"""Working copies of the groups' arrays, laid out for vector instructions.

numpy's arrays start anywhere and end anywhere. The copies start on a cache line and are padded to
whole vectors, so a loop over them splits no access and needs no masked tail. They are filled as a
call begins, and written back as it ends.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from brian2.core.variables import ArrayVariable, DynamicArrayVariable

from circuits.engine.kernel import Kernel
from circuits.engine.values import BOOL

LINE_BYTES = 64
PADDING = 16  # elements; no vector is longer
BLOCK_BYTES = 1 << 20


class Workspace:
    def __init__(self) -> None:
        self._copies: dict[Any, np.ndarray] = {}
        self._free = np.zeros(0, np.uint8)

    @staticmethod
    def pads(variable: Any) -> bool:
        return (
            isinstance(variable, ArrayVariable)
            and not isinstance(variable, DynamicArrayVariable)
            and not variable.scalar
        )

    def __getitem__(self, variable: Any) -> np.ndarray:
        """The memory that kernels use for a variable."""
        values = variable.get_value()
        if not self.pads(variable):
            return values
        if variable not in self._copies:
            self._copies[variable] = self._allocate(len(values) + PADDING, values.dtype)[
                : len(values)
            ]
        return self._copies[variable]

    @contextmanager
    def loaded(self, kernel: Kernel) -> Iterator[None]:
        originals = [variable.get_value() for variable in self._copies]
        rows = [
            (original.ctypes.data, copy.ctypes.data, copy.nbytes)
            for original, copy in zip(originals, self._copies.values(), strict=True)
        ]
        table = kernel.array(np.array(rows, np.int64))
        kernel.keep(originals)

        def copy(source: int, target: int) -> None:
            for row in kernel.range(0, kernel.parameter(3 * len(rows)), 3):
                ends = [table[row + column] for column in (target, source)]
                to, start = (end.like(f"inttoptr {end} to ptr", "ptr") for end in ends)
                volatile = kernel.constant(False, BOOL)
                kernel.call("llvm.memcpy.p0.p0.i64", "void", 1, to, start, table[row + 2], volatile)

        copy(0, 1)
        yield
        copy(1, 0)

    def _allocate(self, length: int, dtype: np.dtype) -> np.ndarray:
        """Neighbours in use are neighbours in memory, so they do not compete for cache sets."""
        size = -(-length * dtype.itemsize // LINE_BYTES) * LINE_BYTES
        if size > len(self._free):
            block = np.zeros(max(size, BLOCK_BYTES) + LINE_BYTES, np.uint8)
            self._free = block[-block.ctypes.data % LINE_BYTES :]
        taken, self._free = self._free[:size], self._free[size:]
        return taken.view(dtype)
