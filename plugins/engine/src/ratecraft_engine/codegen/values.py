"""Values of the generated code. Their operators emit LLVM instructions.

Python numbers and scalars mix freely with vectors, so numerical code reads like its formulas.
"""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from ratecraft_engine.codegen.code import Code

REAL, INDEX, SHORT_INDEX, FLAG = "double", "i64", "i32", "i1"


class Value:
    """A real, an index or a flag: either one, or one for each lane."""

    __slots__ = ("code", "element", "is_vector", "ref")

    def __init__(self, code: Code, element: str, is_vector: bool, ref: str) -> None:
        self.code, self.element, self.is_vector, self.ref = code, element, is_vector, ref

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    def __bool__(self) -> bool:
        raise TypeError("a generated value is not known yet: use `code.when`")

    @property
    def type(self) -> str:
        return self.code.type_of(self.element, self.is_vector)

    def like(self, other: Operand) -> Value:
        """`other` as a value that can be combined with this one."""
        if isinstance(other, Value):
            return other.spread() if self.is_vector else other
        return constant(self.code, other, self.element, self.is_vector)

    def spread(self) -> Value:
        """The same in every lane."""
        if self.is_vector:
            return self
        vector, order = self.code.type_of(self.element, True), self.code.type_of("i32", True)
        first = self.code.emit(self.element, True, f"insertelement {vector} poison, {self}, i32 0")
        return first.derive(f"shufflevector {first}, {vector} poison, {order} zeroinitializer")

    def derive(self, instruction: str, element: str | None = None) -> Value:
        return self.code.emit(element or self.element, self.is_vector, instruction)

    def _combine(self, other: Operand, real: str, index: str, element: str | None = None) -> Value:
        right = self.like(other)
        left = right.like(self)
        opcode = real if self.element == REAL else index
        return left.derive(f"{opcode} {left}, {right.ref}", element)

    def _convert(self, opcode: str, element: str) -> Value:
        target = self.code.type_of(element, self.is_vector)
        return self.derive(f"{opcode} {self} to {target}", element)

    # `contract` permits fused multiply-add and nothing else: every lane rounds alike.
    def __add__(self, other: Operand) -> Value:
        return self._combine(other, "fadd contract", "add")

    def __sub__(self, other: Operand) -> Value:
        return self._combine(other, "fsub contract", "sub")

    def __mul__(self, other: Operand) -> Value:
        return self._combine(other, "fmul contract", "mul")

    def __truediv__(self, other: Operand) -> Value:
        return self._combine(other, "fdiv", "sdiv")

    def __mod__(self, other: Operand) -> Value:
        return self._combine(other, "frem", "srem")

    def __and__(self, other: Operand) -> Value:
        return self._combine(other, "", "and")

    def __or__(self, other: Operand) -> Value:
        return self._combine(other, "", "or")

    def __xor__(self, other: Operand) -> Value:
        return self._combine(other, "", "xor")

    def __lshift__(self, other: Operand) -> Value:
        return self._combine(other, "", "shl")

    def __rshift__(self, other: Operand) -> Value:
        return self._combine(other, "", "lshr")

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    def __neg__(self) -> Value:
        return self.derive(f"fneg {self}")

    def __invert__(self) -> Value:
        return self ^ True

    def __abs__(self) -> Value:
        return self.intrinsic("fabs")

    def __lt__(self, other: Operand) -> Value:
        return self._combine(other, "fcmp olt", "icmp slt", FLAG)

    def __le__(self, other: Operand) -> Value:
        return self._combine(other, "fcmp ole", "icmp sle", FLAG)

    def __gt__(self, other: Operand) -> Value:
        return self._combine(other, "fcmp ogt", "icmp sgt", FLAG)

    def __ge__(self, other: Operand) -> Value:
        return self._combine(other, "fcmp oge", "icmp sge", FLAG)

    def equals(self, other: Operand) -> Value:
        return self._combine(other, "fcmp oeq", "icmp eq", FLAG)

    def differs(self, other: Operand) -> Value:
        return self._combine(other, "fcmp une", "icmp ne", FLAG)

    def intrinsic(self, name: str) -> Value:
        """An LLVM function of one real, such as `sqrt`."""
        suffix = f"v{self.code.width}f64" if self.is_vector else "f64"
        return self.code.call_external(f"llvm.{name}.{suffix}", self)

    def real(self) -> Value:
        """An index or a flag as a real."""
        if self.element == REAL:
            return self
        return where(self, 1.0, 0.0) if self.element == FLAG else self._convert("sitofp", REAL)

    def index(self) -> Value:
        return self._convert("fptosi" if self.element == REAL else "zext", INDEX)

    def flag(self) -> Value:
        return self if self.element == FLAG else self.differs(0)

    def reinterpret(self) -> Value:
        """A real's bits as an index, or the reverse."""
        return self._convert("bitcast", INDEX if self.element == REAL else REAL)

    def lane(self, lane: Value) -> Value:
        return self.code.emit(self.element, False, f"extractelement {self}, {lane}")

    def packed(self) -> Value:
        """The lanes' flags as the bits of one index."""
        bits = f"i{self.code.width}"
        return self.code.emit(bits, False, f"bitcast {self} to {bits}").index()

    def any(self) -> Value:
        return self.packed().differs(0)


Operand: TypeAlias = Value | float


def constant(code: Code, number: float, element: str, is_vector: bool) -> Value:
    text = f"0x{struct.pack('>d', number).hex()}" if element == REAL else str(int(number))
    return Value(code, element, is_vector, f"splat ({element} {text})" if is_vector else text)


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    given = [choice for choice in (if_true, if_false) if isinstance(choice, Value)]
    is_vector = any(value.is_vector for value in (condition, *given))
    shape = Value(condition.code, given[0].element if given else REAL, is_vector, "")
    return shape.derive(f"select {condition}, {shape.like(if_true)}, {shape.like(if_false)}")


def larger(first: Value, second: Operand) -> Value:
    """`first` if either is NaN."""
    return where(first < second, second, first)


def smaller(first: Value, second: Operand) -> Value:
    """`first` if either is NaN."""
    return where(first > second, second, first)


class Memory:
    """An array in the generated code."""

    def __init__(self, code: Code, pointer: str, element: str, is_vector: bool = False) -> None:
        self.code, self.pointer, self.element, self.is_vector = code, pointer, element, is_vector
        self.type = code.type_of(element, is_vector)

    def __str__(self) -> str:
        return f"ptr {self.pointer}"

    def __add__(self, offset: Value | int) -> Memory:
        if isinstance(offset, int) and offset == 0:
            return self
        index = offset if isinstance(offset, Value) else f"i64 {offset}"
        moved = self.code.emit("ptr", False, f"getelementptr inbounds {self.type}, {self}, {index}")
        return Memory(self.code, moved.ref, self.element, self.is_vector)

    def __getitem__(self, offset: Value | int) -> Value:
        value = self.code.emit(self.element, self.is_vector, f"load {self.type}, {self + offset}")
        return value.index() if self.element == SHORT_INDEX else value

    def __setitem__(self, offset: Value | int, value: Operand) -> None:
        stored = Value(self.code, self.element, self.is_vector, "").like(value)
        self.code.lines.append(f"store {stored}, {self + offset}")

    def publish(self, value: Value) -> None:
        """Stores the first element so that a thread that sees it sees all earlier stores."""
        self.code.lines.append(f"store atomic {value}, {self} release, align 8")

    def exchange(self, expected: Value, new: Value) -> Value:
        """Atomically replaces the first real if it is as expected, and tells whether it was."""
        operands = f"{self}, {expected.reinterpret()}, {new.reinterpret()}"
        pair = self.code.emit("{i64, i1}", False, f"cmpxchg {operands} acquire monotonic")
        return pair.derive(f"extractvalue {pair}, 1", FLAG)

    def scalars(self) -> Memory:
        """An array of vectors as the flat array of their elements."""
        return Memory(self.code, self.pointer, self.element)


class Cell:
    """One element of an array, used as a variable. A cell of vectors is indexed by lane."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    @property
    def value(self) -> Value:
        return self.memory[0]

    @value.setter
    def value(self, new: Operand) -> None:
        self.memory[0] = new

    def put(self, condition: Value, new: Operand) -> None:
        self.value = where(condition, new, self.value)

    def __getitem__(self, lane: Value) -> Value:
        return self.memory.scalars()[lane]

    def __setitem__(self, lane: Value, new: Operand) -> None:
        self.memory.scalars()[lane] = new.real() if isinstance(new, Value) else new
