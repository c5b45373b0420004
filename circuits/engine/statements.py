"""Runs an object's statements in a kernel, for one element or one span of them."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from brian2.codegen.statements import Statement
from brian2.core.variables import ArrayVariable

from circuits.engine.expressions import Number, as_value, evaluate
from circuits.engine.internals import Runner
from circuits.engine.kernel import Kernel
from circuits.engine.machine import processor
from circuits.engine.memory import Array, Index, Span
from circuits.engine.noise import Stream, key_of
from circuits.engine.values import BOOL, F64, FLOATS, I32, I64, KINDS, Value


class Code:
    """An object's kernel under construction, begun with the statements that run once a step."""

    def __init__(self, runner: Runner, seed: np.ndarray) -> None:
        self.runner, self.kernel, self.seed = runner, Kernel(), seed
        self.real = KINDS[runner.dtype]
        self.shared: dict[str, Number] = {}
        self._arrays: dict[int, Array] = {}
        self._changing = [runner.written.get(statement.var) for statement in runner.vector_code]
        once = Element(self, Span(self.kernel.constant(0, I64)), {})
        once.execute(runner.scalar_code)
        # Read before the loop, where the compiler cannot tell that no store changes them.
        for name in names_in(runner.vector_code):
            variable = runner.variables.get(name)
            if (
                isinstance(variable, ArrayVariable)
                and self.is_shared(name)
                and variable not in self._changing
            ):
                once[name]
        self.shared = once.values

    def array(self, name: str) -> Array:
        variable = self.runner.variables[name]
        if id(variable) not in self._arrays:
            self._arrays[id(variable)] = self.kernel.array(variable.get_value())
        return self._arrays[id(variable)]

    def is_shared(self, name: str) -> bool:
        return self.runner.indices[name] == "0" or self.runner.variables[name].scalar

    def size(self, name: str = "N") -> Value:
        return self.kernel.parameter(np.asarray(self.runner.values(name)).item())

    def at(self, element: Span | Value, given: Mapping[str, Index] | None = None) -> "Element":
        """Run the statements for an element. `given` holds the values of indices already known."""
        span = element if isinstance(element, Span) else Span(element)
        scope = Element(self, span, given or {})
        scope.execute(self.runner.vector_code)
        return scope

    def everywhere(self) -> Iterator["Element"]:
        """Run the statements for all the object's elements, several at once where that is safe."""
        runner = self.runner
        entangled = any(
            runner.indices[name] != "_idx" and runner.variables[name] in self._changing
            for name in names_in(runner.vector_code)
            if name in runner.variables
        )
        lanes = 1 if entangled else processor().lanes(self.real)
        for span in self.kernel.spans(self.size(), lanes):
            yield self.at(span)

    def events(self, listed: Array | None = None) -> Iterator[Value]:
        """The cells that have an event in this step, or those in another list of that form."""
        listed = listed or self.kernel.array(self.runner.events)
        for position in self.kernel.range(
            0, listed[self.kernel.parameter(len(self.runner.events) - 1)]
        ):
            yield listed[position].to(I64)


class Element:
    """The variables as one element sees them: read at first use, and written back at the end."""

    def __init__(self, code: Code, span: Span, given: Mapping[str, Index]) -> None:
        self.code, self.span, self.given = code, span, given
        self.kernel, self.runner, self.real = code.kernel, code.runner, code.real
        self.values = dict(code.shared)
        self._target = ""
        self._draws: Counter[str] = Counter()

    def __getitem__(self, name: str) -> Number:
        if name not in self.values:
            self.values[name] = self._read(name)
        return self.values[name]

    def value(self, name: str, kind: str) -> Value:
        return as_value(self[name], kind, self.kernel)

    def index_of(self, name: str) -> Index:
        index = self.runner.indices[name]
        if self.code.is_shared(name):
            return 0
        if index == "_idx":
            return self.span
        return self.given[index] if index in self.given else self.value(index, I32)

    def next_draw(self) -> tuple[Stream, Value]:
        # Keyed by the variable assigned, because Brian2 orders noise terms by their hashes.
        self._draws[self._target] += 1
        kernel, source = self.kernel, self.runner.source
        name = key_of(f"{self.runner.stable_name} {self._target} {self._draws[self._target]}")
        step = kernel.array(source.clock.variables["timestep"].get_value()).unchanging(0)
        key = kernel.array(self.code.seed).unchanging(0) ^ kernel.parameter(name)
        return Stream(key).branch(step), self.span.numbers()

    def execute(self, statements: list[Statement]) -> None:
        stored = self.runner.written
        for statement in statements:
            name = self._target = statement.var
            result = evaluate(_expression(statement), self)
            if name in stored:
                result = as_value(result, self.code.array(name).kind, self.kernel)
                if name in self.runner.guards:
                    guard = self.value(self.runner.guards[name], BOOL)
                    result = guard.where(result, self.value(name, result.kind))
            elif isinstance(result, Value) and np.dtype(statement.dtype).kind == "f":
                result = result if result.kind in FLOATS else result.to(self.real)
            self.values[name] = result
        for name in dict.fromkeys(statement.var for statement in statements):
            if name in stored:
                array = self.code.array(name)
                array[self.index_of(name)] = self.value(name, array.kind)

    def _read(self, name: str) -> Number:
        variable = self.runner.variables[name]
        if not isinstance(variable, ArrayVariable) or variable.name == "dt":
            number = np.asarray(variable.get_value()).item()
            return np.asarray(number)[()]  # type: ignore[return-value]
        if name in self.given:
            index = self.given[name]
            return index.numbers() if isinstance(index, Span) else self.kernel.alike(index)[0]
        value = self.code.array(name)[self.index_of(name)]
        return value.to(F64) if value.kind in FLOATS and self.real == F64 else value


def names_in(statements: list[Statement]) -> list[str]:
    """Every name that the statements read or write."""
    read = [
        node.id
        for statement in statements
        for node in ast.walk(_expression(statement))
        if isinstance(node, ast.Name)
    ]
    return list(dict.fromkeys(read + [statement.var for statement in statements]))


def _expression(statement: Statement) -> ast.expr:
    text = str(statement.expr).strip()
    return _parse(f"{statement.var} {statement.op[:-1]} ({text})" if statement.inplace else text)


@cache
def _parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body
