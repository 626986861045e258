"""Common functions on whole vectors. LLVM would call the C library lane by lane."""

import math
import sys
from collections.abc import Callable, Sequence

from ratecraft_engine.codegen.values import (
    REAL,
    Cell,
    Memory,
    Operand,
    Value,
    larger,
    smaller,
    where,
)

# Adding this rounds a real to a whole number, which then stands in the low bits.
_ROUNDER = 1.5 * 2**52
_BIAS = 1023
_LN2_HIGH = 0.693145751953125  # short, so that its multiples are exact
_LN2_LOW = 1.4286068203094173e-06
_PI_HIGH = 3.1415926218032837
_PI_MIDDLE, _PI_LOW = math.pi - _PI_HIGH, 1.2246467991473532e-16
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def _polynomial(x: Value, coefficients: Sequence[Operand]) -> Value:
    """Estrin's scheme, whose chain of dependent operations is shorter than Horner's."""
    pairs = [
        x * coefficients[at + 1] + coefficients[at]
        if at + 1 < len(coefficients)
        else coefficients[at]
        for at in range(0, len(coefficients), 2)
    ]
    return x.like(pairs[0]) if len(pairs) == 1 else _polynomial(x * x, pairs)


def _two_to(whole: Value) -> Value:
    return ((whole + (_ROUNDER + _BIAS)).reinterpret() << 52).reinterpret()


def exp(x: Value) -> Value:
    x = smaller(larger(x, -746.0), 710.0)
    twos = (x * math.log2(math.e) + _ROUNDER) - _ROUNDER
    rest = x - twos * _LN2_HIGH - twos * _LN2_LOW
    half = (twos * 0.5 + _ROUNDER) - _ROUNDER  # two factors overflow and underflow gracefully
    series = _polynomial(rest, [1 / math.factorial(order) for order in range(14)])
    return series * _two_to(half) * _two_to(twos - half)


def log(x: Value) -> Value:
    is_subnormal = x < sys.float_info.min
    bits = where(is_subnormal, x * 2.0**54, x).reinterpret() + ((_BIAS << 52) - _SQRT_HALF_BITS)
    mantissa = ((bits & (2**52 - 1)) + _SQRT_HALF_BITS).reinterpret()  # in [√½, √2)
    biased = ((bits >> 52) + x.like(_ROUNDER).reinterpret()).reinterpret()
    twos = biased - where(is_subnormal, _ROUNDER + _BIAS + 54, _ROUNDER + _BIAS)
    s = (mantissa - 1) / (mantissa + 1)
    result = twos * math.log(2) + s * _polynomial(s * s, [2 / odd for odd in range(1, 21, 2)])
    result = where(x < math.inf, result, x)
    return where(x > 0, result, where(x.equals(0), -math.inf, math.nan))


def log10(x: Value) -> Value:
    return log(x) * math.log10(math.e)


def power(base: Value, exponent: Value) -> Value:
    size = abs(base)
    result = exp(where(exponent.equals(0) | size.equals(1), 0.0, exponent * log(size)))
    half = exponent * 0.5
    rest = half - half.intrinsic("floor")
    sign = where(rest.equals(0), 1.0, where(rest.equals(0.5), -1.0, math.nan))
    return where(base < 0, sign * result, result)


def tanh(x: Value) -> Value:
    near_zero = x * _polynomial(x * x, [1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835, -1382 / 155925])
    return where(abs(x) < 0.06, near_zero, 1 - 2 / (exp(2 * x) + 1))


def sin(x: Value) -> Value:
    return _shifted_sine(x, 0.0)


def cos(x: Value) -> Value:
    return _shifted_sine(x, 0.5)


def _shifted_sine(x: Value, half_turns: float) -> Value:
    """sin(x + π·half_turns); NaN where x is too large to say which turn it is in."""
    rounded = (x * (1 / math.pi) + half_turns) + _ROUNDER
    nearest = (rounded - _ROUNDER) - half_turns
    rest = x - nearest * _PI_HIGH - nearest * _PI_MIDDLE - nearest * _PI_LOW
    series = [(-1) ** order / math.factorial(2 * order + 1) for order in range(11)]
    size = rest * _polynomial(rest * rest, series)
    signed = (size.reinterpret() ^ (rounded.reinterpret() << 63)).reinterpret()
    return where(abs(x) < 1e15, signed, math.nan)


def whole_power(base: Value, exponent: int) -> Value:
    if exponent < 1:
        return 1 / whole_power(base, -exponent) if exponent else base.like(1)
    if exponent == 1:
        return base
    even = whole_power(base * base, exponent // 2)
    return even * base if exponent % 2 else even


def by_lane(function: str, *arguments: Value) -> Value:
    """A function of the C library, for what is rare or has to be exact."""

    def body(cells: list[Cell]) -> None:
        for lane in arguments[0].code.range(arguments[0].code.width):
            cells[0][lane] = lane.code.call_external(function, *(cell[lane] for cell in cells))

    return _call(f"each_{function}", body, arguments)


def out_of_line(function: Callable[..., Value], *arguments: Value) -> Value:
    """Calls one shared copy of a function, where a copy at every use would take long to compile."""

    def body(cells: list[Cell]) -> None:
        cells[0].value = function(*(cell.value for cell in cells))

    return _call(f"vector_{function.__name__}", body, arguments)


def _call(name: str, body: Callable[[list[Cell]], None], arguments: Sequence[Value]) -> Value:
    """Arguments go by address, and the result comes back in the first."""
    code = arguments[0].code
    if name not in code:
        pointers = [f"%argument{at}" for at in range(len(arguments))]
        with code.function(name, ", ".join(f"ptr {pointer}" for pointer in pointers)):
            body([Cell(Memory(code, pointer, REAL, True)) for pointer in pointers])
    cells = [code.variable(argument) for argument in arguments]
    code.call(f"@{name}", *(cell.memory for cell in cells))
    return cells[0].value
