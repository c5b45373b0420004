"""A kernel: one LLVM function, and the table of addresses and numbers that it runs on.

Everything particular to a network is in the table, so that objects of one form share a function and
new parameters, sizes or wiring need no new compilation. `for ... in kernel.range(...)` runs its
Python body once, to write the loop.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from circuits.engine.memory import Array, Cell, Span
from circuits.engine.values import (
    BOOL,
    DTYPES,
    F64,
    FLOATS,
    I32,
    I64,
    KINDS,
    PROMOTION,
    Operand,
    Value,
    literal,
    llvm_type,
)


@dataclass(frozen=True)
class Function:
    """A finished kernel. It keeps alive the arrays whose addresses are in its table."""

    name: str
    definitions: dict[str, str]
    table: np.ndarray
    arrays: list[np.ndarray]


class Kernel:
    def __init__(self) -> None:
        self._entry: list[str] = []
        self._body: list[str] = []
        self._count = 0
        self._slots: list[bytes] = []
        self._arrays: dict[int, Array] = {}
        self._floats: dict[tuple[int, str], tuple[float, Value]] = {}
        self._definitions: dict[str, str] = {}
        self._kept: list[np.ndarray] = []

    def emit(self, instruction: str) -> None:
        self._body.append(instruction)

    def compute(self, instruction: str, kind: str, lanes: int = 1) -> Value:
        ref = self._fresh("%v")
        self.emit(f"{ref} = {instruction}")
        return Value(self, ref, kind, lanes)

    def call(self, name: str, kind: str, lanes: int, *arguments: Value) -> Value:
        """Call an LLVM intrinsic or a function of the C library."""
        result = llvm_type(kind, lanes)
        types = ", ".join(argument.type for argument in arguments)
        self._definitions[name] = f"declare {result} @{name}({types}) nounwind"
        instruction = f"call {result} @{name}({', '.join(map(str, arguments))})"
        if kind != "void":
            return self.compute(instruction, kind, lanes)
        self.emit(instruction)
        return Value(self, "", kind)

    def run(self, function: Function) -> None:
        """Call another kernel."""
        self.keep(function.arrays)
        self._definitions |= function.definitions
        self.emit(f"call void @{function.name}({self.array(function.table).address})")

    def keep(self, arrays: list[np.ndarray]) -> None:
        """Keep alive memory that the kernel reaches through other tables."""
        self._kept += arrays

    def constant(self, number: float, kind: str) -> Value:
        """A number that is part of the code."""
        return Value(self, literal(number, kind), kind)

    def parameter(self, number: float, kind: str = I64) -> Value:
        """A number that is read from the table. The same object is given one place there.

        Floats are read where they are used, which is free, and spares the vector registers.
        """
        if kind == BOOL:
            return self.parameter(bool(number)).to(BOOL)
        content = np.array(number).astype(DTYPES[kind]).tobytes()
        if kind not in FLOATS:
            return self._slot(content, kind)
        if (id(number), kind) not in self._floats:
            self._floats[id(number), kind] = number, self._slot(content, kind)
        return self.compute(f"load {kind}, ptr {self._floats[id(number), kind][1].ref}.at", kind)

    def array(self, data: np.ndarray) -> Array:
        """Access to a numpy array's own memory."""
        if id(data) not in self._arrays:
            if data.dtype not in KINDS or not data.flags.c_contiguous:
                raise NotImplementedError(f"it has a variable of type {data.dtype}")
            address = self._slot(np.uint64(data.ctypes.data).tobytes(), "ptr")
            self._arrays[id(data)] = Array(address, KINDS[data.dtype], data)
        return self._arrays[id(data)]

    def cell(self, initial: Value) -> Cell:
        """A local variable, for what changes within a loop or a branch."""
        ref = self._fresh("%c")
        self._entry.append(f"{ref} = alloca {initial.type}")
        cell = Cell(Value(self, ref, "ptr"), initial.kind, initial.lanes)
        cell.set(initial)
        return cell

    def alike(self, *operands: Operand, lanes: int = 1) -> list[Value]:
        """The operands in one type and width. Python numbers take the type of the rest."""
        values = [each for each in operands if isinstance(each, Value)]
        kind = max((each.kind for each in values), key=PROMOTION.index, default=I64)
        if kind not in FLOATS and any(isinstance(each, float) for each in operands):
            kind = F64
        lanes = max([lanes, *(each.lanes for each in values)])
        return [
            (each.to(kind) if isinstance(each, Value) else self.constant(each, kind)).spread(lanes)
            for each in operands
        ]

    def constants(self, numbers: np.ndarray, kind: str) -> Value:
        """A number for each lane that is part of the code."""
        listed = ", ".join(str(self.constant(number, kind)) for number in numbers)
        return Value(self, f"<{listed}>", kind, len(numbers))

    def lane_numbers(self, lanes: int) -> Value:
        return self.constants(np.arange(lanes), I32) if lanes > 1 else self.constant(0, I32)

    @contextmanager
    def on_entry(self) -> Iterator[None]:
        body, self._body = self._body, self._entry
        yield
        self._body = body

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        then, after = self._fresh("then"), self._fresh("after")
        self.emit(f"br {condition}, label %{then}, label %{after}\n{then}:")
        yield
        self.emit(f"br label %{after}\n{after}:")

    @contextmanager
    def repeat(self, going: Cell) -> Iterator[None]:
        """Loop for as long as `going` holds true."""
        top = self._fresh("top")
        self.emit(f"br label %{top}\n{top}:")
        with self.when(going.get()):
            yield
            self.emit(f"br label %{top}\n{self._fresh('unreached')}:")

    def range(self, start: Operand, stop: Operand, step: int = 1) -> Iterator[Value]:
        first, last = (each.to(I64) for each in self.alike(start, stop))
        position, going = self.cell(first), self.cell(first < last)
        with self.repeat(going):
            here = position.get()
            yield here
            position.set(here + step)
            going.set(position.get() < last)

    def spans(self, size: Value, lanes: int, padded: bool = False) -> Iterator[Span]:
        """Cover 0 to `size` in vectors. Unless the arrays are padded, the last one is masked."""
        size = size.to(I64)
        whole = size if padded else size & -lanes
        for start in self.range(0, whole, lanes):
            yield Span(start, lanes, stop=size if padded else None)
        if lanes > 1 and not padded:
            with self.when(whole < size):
                yield Span(whole, lanes, self.lane_numbers(lanes) < (size - whole).to(I32))

    def finish(self) -> Function:
        body = "\n".join([*self._entry, *self._body, "ret void"])
        name = "kernel_" + hashlib.sha256(body.encode()).hexdigest()[:24]
        text = f"define void @{name}(ptr %table) #0 {{\n{body}\n}}"
        arrays = self._kept + [array.data for array in self._arrays.values()]
        table = np.frombuffer(b"".join(self._slots), np.int64).copy()
        return Function(name, self._definitions | {name: text}, table, arrays)

    def _slot(self, content: bytes, kind: str) -> Value:
        ref = self._fresh("%p")
        self._entry.append(f"{ref}.at = getelementptr i64, ptr %table, i64 {len(self._slots)}")
        self._entry.append(f"{ref} = load {kind}, ptr {ref}.at")
        self._slots.append(content.ljust(8, b"\0"))
        return Value(self, ref, kind)

    def _fresh(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"
