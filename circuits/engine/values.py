"""Numbers inside a kernel. Arithmetic on them writes LLVM instructions, scalar or SIMD alike."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from circuits.engine.kernel import Kernel

BOOL, I8, I16, I32, I64, F32, F64 = "i1", "i8", "i16", "i32", "i64", "float", "double"
PROMOTION = (BOOL, I8, I16, I32, I64, F32, F64)
DTYPES: dict[str, np.dtype] = dict(zip(PROMOTION, map(np.dtype, "?bhiqfd"), strict=True))
KINDS = {dtype: kind for kind, dtype in DTYPES.items()}
FLOATS = (F32, F64)

Operand: TypeAlias = "Value | float"


def llvm_type(kind: str, lanes: int) -> str:
    return kind if lanes == 1 else f"<{lanes} x {kind}>"


def literal(number: float, kind: str) -> str:
    if kind in FLOATS:
        return "0x" + struct.pack(">d", DTYPES[kind].type(number)).hex()
    return str(int(number))


def _arithmetic(on_ints: str, on_floats: str = "", swap: bool = False) -> Callable[..., Value]:
    def method(self: Value, other: Operand) -> Value:
        a, b = self.kernel.alike(*((other, self) if swap else (self, other)))
        # Fusing a multiply with an add changes rounding; float64 keeps to Brian2's.
        name = {F32: f"{on_floats} contract", F64: on_floats}.get(a.kind, on_ints)
        return a.like(f"{name} {a}, {b.ref}")

    return method


def _comparison(on_ints: str, on_floats: str) -> Callable[..., Value]:
    def method(self: Value, other: Operand) -> Value:
        a, b = self.kernel.alike(self, other)
        name = f"fcmp {on_floats}" if a.kind in FLOATS else f"icmp {on_ints}"
        return a.like(f"{name} {a}, {b.ref}", BOOL)

    return method


@dataclass(frozen=True, eq=False)
class Value:
    """One number, or one in each of several lanes."""

    kernel: Kernel
    ref: str
    kind: str
    lanes: int = 1

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("sdiv", "fdiv"), _arithmetic("sdiv", "fdiv", swap=True)
    __and__, __or__, __xor__ = _arithmetic("and"), _arithmetic("or"), _arithmetic("xor")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("lshr")
    __lt__, __le__ = _comparison("slt", "olt"), _comparison("sle", "ole")
    __gt__, __ge__ = _comparison("sgt", "ogt"), _comparison("sge", "oge")
    equals, differs = _comparison("eq", "oeq"), _comparison("ne", "une")
    remainder = _arithmetic("srem", "frem")

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    def __neg__(self) -> Value:
        return self.like(f"fneg {self}") if self.kind in FLOATS else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    @property
    def type(self) -> str:
        return llvm_type(self.kind, self.lanes)

    def like(self, instruction: str, kind: str | None = None) -> Value:
        """The result of an instruction that keeps this value's lanes."""
        return self.kernel.compute(instruction, kind or self.kind, self.lanes)

    def to(self, kind: str, unsigned: bool = False) -> Value:
        """Convert as C does."""
        if kind == self.kind:
            return self
        if kind == BOOL:
            return self.differs(0)
        wider = PROMOTION.index(kind) > PROMOTION.index(self.kind)
        unsigned = unsigned or self.kind == BOOL
        if self.kind in FLOATS:
            name = ("fpext" if wider else "fptrunc") if kind in FLOATS else "fptosi"
        elif kind in FLOATS:
            name = "uitofp" if unsigned else "sitofp"
        else:
            name = ("zext" if unsigned else "sext") if wider else "trunc"
        result = self.like(f"{name} {self} to {llvm_type(kind, self.lanes)}", kind)
        # A float out of range converts to poison, which must not reach a branch or an address.
        return result.like(f"freeze {result}") if name == "fptosi" else result

    def bits_as(self, kind: str) -> Value:
        return self.like(f"bitcast {self} to {llvm_type(kind, self.lanes)}", kind)

    def spread(self, lanes: int) -> Value:
        """The same number in every lane."""
        if lanes == self.lanes:
            return self
        compute, wide = self.kernel.compute, llvm_type(self.kind, lanes)
        first = compute(f"insertelement {wide} poison, {self}, i32 0", self.kind, lanes)
        return first.like(f"shufflevector {first}, {wide} poison, <{lanes} x i32> zeroinitializer")

    def lane(self, number: int) -> Value:
        if self.lanes == 1:
            return self
        return self.kernel.compute(f"extractelement {self}, i32 {number}", self.kind)

    def packed(self) -> Value:
        """A mask's lanes as the bits of one integer."""
        if self.lanes == 1:
            return self.to(I64)
        bits = self.kernel.compute(f"bitcast {self} to i{self.lanes}", f"i{self.lanes}")
        return bits.like(f"zext {bits} to i64", I64)

    def any(self) -> Value:
        return self.packed().differs(0)

    def where(self, then: Operand, otherwise: Operand) -> Value:
        a, b = self.kernel.alike(then, otherwise, lanes=self.lanes)
        return a.like(f"select {self}, {a}, {b}")

    def at_least(self, floor: Operand) -> Value:
        return (self < floor).where(floor, self)

    def at_most(self, ceiling: Operand) -> Value:
        return (self > ceiling).where(ceiling, self)

    def intrinsic(self, name: str, *more: Value) -> Value:
        """Apply one of LLVM's own functions that returns its first argument's type."""
        return self.kernel.call(f"llvm.{name}.{self.suffix}", self.kind, self.lanes, self, *more)

    @property
    def suffix(self) -> str:
        element = {F32: "f32", F64: "f64"}.get(self.kind, self.kind)
        return element if self.lanes == 1 else f"v{self.lanes}{element}"
