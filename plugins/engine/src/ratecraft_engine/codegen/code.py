"""Builds an LLVM module as text, with control flow as Python's `for` and `with`."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ratecraft_engine.codegen.values import (
    FLAG,
    INDEX,
    REAL,
    Cell,
    Memory,
    Value,
    constant,
)


class Code:
    """A module under construction, whose vectors have `width` lanes."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[str] = []
        self._entry: list[str] = []
        self._globals: dict[str, str] = {}
        self._names = (f"n{number}" for number in itertools.count())

    def __str__(self) -> str:
        return "\n".join(self._globals.values())

    def __contains__(self, name: str) -> bool:
        return name in self._globals

    def type_of(self, element: str, is_vector: bool) -> str:
        return f"<{self.width} x {element}>" if is_vector else element

    def emit(self, element: str, is_vector: bool, instruction: str) -> Value:
        ref = "%" + next(self._names)
        self.lines.append(f"{ref} = {instruction}")
        return Value(self, element, is_vector, ref)

    def vector(self, number: float) -> Value:
        return constant(self, number, FLAG if isinstance(number, bool) else REAL, True)

    def index(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else constant(self, number, INDEX, False)

    def real(self, number: float) -> Value:
        return constant(self, number, REAL, False)

    @contextmanager
    def function(self, name: str, parameters: str) -> Iterator[None]:
        """Defines a function that returns nothing. Definitions may nest."""
        outer = self.lines, self._entry
        self.lines, self._entry = [], []
        yield
        body = "\n".join([*self._entry, *self.lines])
        self._globals[name] = f"define void @{name}({parameters}) nounwind {{\n{body}\nret void\n}}"
        self.lines, self._entry = outer

    def call(self, function: str, *arguments: object) -> None:
        self.lines.append(f"call void {function}({', '.join(map(str, arguments))})")

    def call_external(self, name: str, *arguments: Value) -> Value:
        """An intrinsic or a C library function whose result has its first argument's type."""
        first, types = arguments[0], ", ".join(argument.type for argument in arguments)
        self._globals[name] = f"declare {first.type} @{name}({types})"
        return first.derive(f"call {first.type} @{name}({', '.join(map(str, arguments))})")

    def table(self, numbers: Sequence[int]) -> Memory:
        name = next(self._names)
        items = ", ".join(f"i32 {number}" for number in numbers)
        self._globals[name] = f"@{name} = private constant [{len(numbers)} x i32] [{items}]"
        return Memory(self, f"@{name}", "i32")

    def memory_at(self, address: Value, element: str) -> Memory:
        return Memory(self, self.emit("ptr", False, f"inttoptr {address} to ptr").ref, element)

    def variable(self, initial: Value) -> Cell:
        name = "%" + next(self._names)
        self._entry.append(f"{name} = alloca {initial.type}")
        cell = Cell(Memory(self, name, initial.element, initial.is_vector))
        cell.value = initial
        return cell

    def _branch(self, condition: Value, otherwise: str) -> None:
        """Goes on if the condition holds, in any lane."""
        holds, then = condition.any() if condition.is_vector else condition, next(self._names)
        self.lines.append(f"br {holds}, label %{then}, label %{otherwise}\n{then}:")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Runs the block if the condition holds, in any lane."""
        after = next(self._names)
        self._branch(condition, after)
        yield
        self.lines.append(f"br label %{after}\n{after}:")

    @contextmanager
    def loop(self) -> Iterator[Callable[[Value], None]]:
        """Repeats the block. It gives a function that leaves unless its condition holds."""
        top, after = next(self._names), next(self._names)
        self.lines.append(f"br label %{top}\n{top}:")
        yield lambda condition: self._branch(condition, after)
        self.lines.append(f"br label %{top}\n{after}:")

    def range(self, start: Value | int, stop: Value | int | None = None) -> Iterator[Value]:
        """A counted loop: the body of the Python `for` is run once, to emit it."""
        start, stop = (0, start) if stop is None else (start, stop)
        before, top, again, after, following = itertools.islice(self._names, 5)
        self.lines.append(f"br label %{before}\n{before}:\nbr label %{top}\n{top}:")
        count = self.emit(
            INDEX, False, f"phi i64 [{self.index(start).ref}, %{before}], [%{following}, %{again}]"
        )
        self._branch(count < stop, after)
        yield count
        self.lines.append(f"br label %{again}\n{again}:\n%{following} = add nsw {count}, 1")
        self.lines.append(f"br label %{top}\n{after}:")

    def lanes(self, mask: Value) -> Iterator[Value]:
        """A loop over the lanes in which a flag is set."""
        remaining = self.variable(mask.packed())
        with self.loop() as go_on_if:
            bits = remaining.value
            go_on_if(bits.differs(0))
            remaining.value = bits & (bits - 1)
            yield self.call_external("llvm.cttz.i64", bits, constant(self, True, FLAG, False))


def weighted_sum(weights: Sequence[float], values: Sequence[Value]) -> Value:
    terms = [v if w == 1 else w * v for w, v in zip(weights, values, strict=True) if w]
    return sum(terms[1:], terms[0])
