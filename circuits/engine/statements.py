"""Runs an object's statements in a kernel, for one element or one span of them."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from brian2.codegen.statements import Statement
from brian2.core.variables import ArrayVariable

from circuits.engine.expressions import Number, as_value, constant, evaluate
from circuits.engine.internals import Runner
from circuits.engine.kernel import Kernel
from circuits.engine.machine import processor
from circuits.engine.memory import Array, Index, Span
from circuits.engine.noise import Stream, key_of
from circuits.engine.values import BOOL, F64, FLOATS, I32, I64, KINDS, Value
from circuits.engine.workspace import Workspace


class Code:
    """An object's kernel under construction, begun with the statements that run once a step."""

    def __init__(self, runner: Runner, workspace: Workspace, seed: np.ndarray) -> None:
        self.runner, self.kernel, self.seed = runner, Kernel(), seed
        self.workspace = workspace
        self.real = KINDS[runner.dtype]
        self.shared: dict[str, Number] = {}
        self._arrays: dict[ArrayVariable, Array] = {}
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
        return self.array_of(self.runner.variables[name])

    def array_of(self, variable: ArrayVariable) -> Array:
        if variable not in self._arrays:
            self._arrays[variable] = self.kernel.array(self.workspace[variable])
        return self._arrays[variable]

    def is_shared(self, name: str) -> bool:
        return self.runner.indices[name] == "0" or self.runner.variables[name].scalar

    def is_own(self, name: str) -> bool:
        """Whether a name stands for an array with one value for each of the object's elements."""
        is_array = isinstance(self.runner.variables[name], ArrayVariable)
        return is_array and self.runner.indices[name] == "_idx" and not self.is_shared(name)

    def size(self, name: str = "N") -> Value:
        return self.kernel.parameter(np.asarray(self.runner.values(name)).item())

    def at(self, element: Span | Value, given: Mapping[str, Span] | None = None) -> "Element":
        """Run the statements for an element. `given` holds the values of indices already known."""
        span = element if isinstance(element, Span) else Span(element)
        scope = Element(self, span, given or {})
        scope.execute(self.runner.vector_code)
        return scope

    def everywhere(self) -> Iterator["Element"]:
        """Run the statements for all the object's elements, several at once where that is safe."""
        runner = self.runner
        # A group's size is a constant, and all of its arrays are in the workspace.
        padded = not isinstance(runner.variables["N"], ArrayVariable)
        for span in self.kernel.spans(self.size(), self.lanes("_idx"), padded):
            yield self.at(span)

    def lanes(self, *distinct: str) -> int:
        """How many elements can run at once, if the named indices differ from one to the next."""
        indices: dict[ArrayVariable, set[str]] = {}
        for name in names_in(self.runner.vector_code):
            if (
                variable := self.runner.variables.get(name)
            ) is not None and variable in self._changing:
                indices.setdefault(variable, set()).add(self.runner.indices[name])
        independent = all(len(each) == 1 and each <= set(distinct) for each in indices.values())
        return processor().lanes if independent else 1

    def event_list(self) -> tuple[Array, Value]:
        """The cells that have an event in this step, and their number."""
        listed = self.array_of(self.runner.events)
        return listed, listed[self.kernel.parameter(self.runner.events.size - 1)].to(I64)

    def events(self) -> Iterator[Value]:
        listed, count = self.event_list()
        for position in self.kernel.range(0, count):
            yield listed[position].to(I64)


class Element:
    """The variables as one element sees them: read at first use, and written back at the end."""

    def __init__(self, code: Code, span: Span, given: Mapping[str, Span]) -> None:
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
        # Keyed by the variable assigned, so that other statements can come and go.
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
            return constant(np.asarray(variable.get_value()).item())
        if name in self.given:
            return self.given[name].numbers()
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
