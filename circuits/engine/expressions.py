"""Evaluates Brian2's expressions in a kernel.

What depends only on constants is worked out here, in Python, and reaches the kernel as data.
"""

import ast
import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import brian2
import numpy as np
from brian2.core.functions import DEFAULT_FUNCTIONS

from circuits.engine import internals, mathematics
from circuits.engine.kernel import Kernel
from circuits.engine.noise import Stream
from circuits.engine.values import BOOL, F32, F64, FLOATS, I32, I64, Value

Number: TypeAlias = Value | np.generic

BUILT_IN = {id(function): name for name, function in DEFAULT_FUNCTIONS.items()}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: np.float_power,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
}
ON_VALUES: dict[type, Callable[..., Value]] = OPERATORS | {
    ast.FloorDiv: mathematics.floor_divide,
    ast.Mod: mathematics.modulo,
    ast.Pow: lambda a, b: mathematics.from_c_library("pow", a, b),
    ast.Eq: Value.equals,
    ast.NotEq: Value.differs,
    ast.And: lambda a, b: a.to(BOOL) & b.to(BOOL),
    ast.Or: lambda a, b: a.to(BOOL) | b.to(BOOL),
}


class Scope(Protocol):
    kernel: Kernel
    runner: internals.Runner
    real: str

    def __getitem__(self, name: str) -> Number: ...

    def next_draw(self) -> tuple[Stream, Value]:
        """A fresh stream of noise, and the cells to draw for."""


def evaluate(node: ast.expr, scope: Scope) -> Number:
    match node:
        case ast.Constant(value=number):
            return np.asarray(number)[()]  # type: ignore[return-value]
        case ast.Name(id=name):
            return scope[name]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            x = evaluate(operand, scope)
            return ~x.to(BOOL) if isinstance(x, Value) else np.logical_not(x)
        case ast.UnaryOp(op=sign, operand=operand):
            x = _countable(evaluate(operand, scope))
            return -x if isinstance(sign, ast.USub) else x
        case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int() | float() as n)) if (
            n in range(1, 17)
        ):
            x = _countable(evaluate(left, scope))
            return mathematics.whole_power(x, int(n))
        case (
            ast.BinOp(left=left, op=op, right=right)
            | ast.Compare(left=left, ops=[op], comparators=[right])
        ):
            return _apply(type(op), evaluate(left, scope), evaluate(right, scope), scope)
        case ast.BoolOp(op=junction, values=[first, *others]):
            x = evaluate(first, scope)
            for other in others:
                x = _apply(type(junction), x, evaluate(other, scope), scope)
            return x
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _call(name, [evaluate(each, scope) for each in arguments], scope)
    raise NotImplementedError(f"it uses the expression '{ast.unparse(node)}'")


def as_value(number: Number, kind: str, kernel: Kernel) -> Value:
    return number.to(kind) if isinstance(number, Value) else kernel.parameter(number.item(), kind)


def _countable(number: Number) -> Any:
    """True and False count as 1 and 0 in arithmetic, and small integers widen, as in C."""
    if isinstance(number, Value):
        return number if number.kind in (I64, *FLOATS) else number.to(I32)
    return np.int64(number) if isinstance(number, np.bool_) else number


def _in_kernel(numbers: list[Number], scope: Scope, floats: bool = False) -> list[Value]:
    """Constants and times take the type of the variables beside them, so float32 stays float32."""
    kinds = {each.kind for each in numbers if isinstance(each, Value)}
    if F64 in kinds and F32 not in kinds:
        kind = F64
    elif floats or kinds & set(FLOATS) or any(isinstance(each, np.floating) for each in numbers):
        kind = scope.real
    else:
        small = all(isinstance(each, Value) or abs(each.item()) < 2**31 for each in numbers)
        kind = I32 if small and I64 not in kinds else I64
    return [as_value(each, kind, scope.kernel) for each in numbers]


def _apply(op: type, a: Number, b: Number, scope: Scope) -> Number:
    if not isinstance(a, Value) and not isinstance(b, Value):
        with np.errstate(all="ignore"):
            return OPERATORS[op](_countable(a), _countable(b))
    return ON_VALUES[op](*_in_kernel([a, b], scope, floats=op in (ast.Div, ast.Pow)))


def _call(name: str, arguments: list[Number], scope: Scope) -> Number:
    function, kernel = scope.runner.variables[name], scope.kernel
    if isinstance(function, brian2.TimedArray):
        return _look_up(function, arguments, scope)
    if isinstance(function, brian2.BinomialFunction):
        return _binomial(function, scope)
    built_in = BUILT_IN.get(id(function))
    if built_in in ("rand", "randn", "poisson"):
        stream, cell = scope.next_draw()
        if built_in == "poisson":
            return stream.poisson(cell, as_value(arguments[0], F64, kernel))
        draw = stream.uniform(cell, scope.real) if built_in == "rand" else stream.normal(cell)
        return draw.to(scope.real)
    lowered = (mathematics.OF_FLOATS | mathematics.OF_ANY_NUMBERS).get(built_in or "")
    if lowered is None:
        raise NotImplementedError(f"it calls '{name}', which is not one of Brian2's own functions")
    if not any(isinstance(each, Value) for each in arguments):
        with np.errstate(all="ignore"):
            return np.asarray(function.pyfunc(*arguments))[()]  # type: ignore[return-value]
    if built_in == "timestep":
        return lowered(*(as_value(each, F64, kernel) for each in arguments))
    if built_in == "int" and isinstance(arguments[0], Value):
        return lowered(arguments[0])
    return lowered(*_in_kernel(arguments, scope, floats=built_in in mathematics.OF_FLOATS))


def _look_up(array: brian2.TimedArray, arguments: list[Number], scope: Scope) -> Value:
    kernel = scope.kernel
    parts = internals.timed_array_grid(array, scope.runner.source.group.clock)
    fine = as_value(arguments[0], F64, kernel) / kernel.parameter(array.dt / parts, F64)
    row = ((fine + 0.5) * kernel.parameter(1 / parts, F64)).to(I64)
    position = row.at_least(0).at_most(kernel.parameter(len(array.values) - 1))
    values = kernel.array(np.ascontiguousarray(array.values))
    if array.values.ndim == 1:
        return values[position].to(scope.real)
    column, columns = as_value(arguments[1], I64, kernel), kernel.parameter(array.values.shape[1])
    inside = (column >= 0) & (column < columns)
    found = values[position * columns + inside.where(column, 0)]
    return inside.where(found.to(scope.real), np.nan)


def _binomial(function: brian2.BinomialFunction, scope: Scope) -> Value:
    kernel = scope.kernel
    stream, cell = scope.next_draw()
    n, p, approximated = internals.binomial_parameters(function)
    if approximated:
        mean, deviation = (kernel.parameter(each, scope.real) for each in (n, p))
        return mean + deviation * stream.normal(cell)
    rarer = min(p, 1 - p)
    if (none := (1 - rarer) ** n) < 1e-300:
        raise NotImplementedError("it draws from an exact binomial with a mean of many hundreds")
    tries, chance, first = (kernel.parameter(each, F64) for each in (n, rarer, none))
    count = stream.binomial(cell, tries, chance, first).to(scope.real)
    return tries.to(scope.real) - count if p > 0.5 else count
