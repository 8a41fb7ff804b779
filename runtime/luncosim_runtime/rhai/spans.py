"""A number that is only known to lie between two bounds, so that one run of a condition can answer for many.

Arithmetic widens the bounds, and a comparison answers if all numbers between them agree. Any other use of a span
raises UndecidedError, which no script can catch.
"""

import math
import operator
from collections.abc import Callable
from typing import NoReturn

_HAIR = 1e-14  # of its size: more than rounding, and more than Rhai's comparisons take for equal


class UndecidedError(Exception):
    """The result may differ from one number to another."""


class Span:
    __slots__ = ("high", "low")

    def __init__(self, low: float, high: float) -> None:
        if not -math.inf < low <= high < math.inf:
            raise UndecidedError
        self.low, self.high = low, high

    def _undecided(self) -> NoReturn:
        raise UndecidedError

    rhai_type = property(_undecided)  # whatever shows a value, switches on it or refuses it asks for this
    __float__ = __bool__ = _undecided

    def __lt__(self, other: "Span | float") -> bool:
        return order(self, other) < 0

    def __gt__(self, other: "Span | float") -> bool:
        return order(self, other) > 0

    __le__, __ge__ = __lt__, __gt__

    def __add__(self, other: "Span | float") -> "Span":
        return _corners(operator.add, self, other)

    def __sub__(self, other: "Span | float") -> "Span":
        return _corners(operator.sub, self, other)

    def __rsub__(self, other: float) -> "Span":
        return _corners(operator.sub, other, self)

    def __mul__(self, other: "Span | float") -> "Span":
        return _corners(operator.mul, self, other)

    def __truediv__(self, other: "Span | float") -> "Span":
        return _quotient(self, other)

    def __rtruediv__(self, other: float) -> "Span":
        return _quotient(other, self)

    def __neg__(self) -> "Span":
        return Span(-self.high, -self.low)

    def __abs__(self) -> "Span":
        return Span(max(self.low, -self.high, 0.0), max(self.high, -self.low))

    __radd__, __rmul__ = __add__, __mul__


def _ends(value: Span | float) -> tuple[float, float]:
    if isinstance(value, Span):
        return value.low, value.high
    if type(value) not in (int, float) or not math.isfinite(value):
        raise UndecidedError
    return value, value


def _corners(apply: Callable[[float, float], float], left: Span | float, right: Span | float) -> Span:
    """For a function whose extremes are at the ends of its arguments."""
    found = [float(apply(one, other)) for one in _ends(left) for other in _ends(right)]
    return Span(min(found), max(found))


def _quotient(left: Span | float, right: Span | float) -> Span:
    order(right, 0.0)
    return _corners(operator.truediv, left, right)


def _remainder(left: Span | float, right: Span | float) -> Span:
    turns = _quotient(left, right)
    if turns.low < 0 or math.floor(turns.low * (1 - _HAIR)) != math.floor(turns.high * (1 + _HAIR)):
        raise UndecidedError
    return _corners(math.fmod, left, right)


def order(left: Span | float, right: Span | float) -> float:
    """Negative if the left one is surely the less, and positive if it is surely the greater."""
    (low, high), (other_low, other_high) = _ends(left), _ends(right)
    gap = max(low - other_high, other_low - high)
    if not gap > _HAIR * max(-low, high, -other_low, other_high, 1e-1):
        raise UndecidedError
    return low - other_high


def _root(span: Span) -> Span:
    if span.low < 0:
        raise UndecidedError
    return Span(math.sqrt(span.low), math.sqrt(span.high))


ARITHMETIC: dict[str, Callable[[Span | float, Span | float], Span]] = {
    "+": lambda left, right: _corners(operator.add, left, right),
    "-": lambda left, right: _corners(operator.sub, left, right),
    "*": lambda left, right: _corners(operator.mul, left, right),
    "/": _quotient,
    "%": _remainder,
    "min": lambda left, right: _corners(min, left, right),
    "max": lambda left, right: _corners(max, left, right),
}
FUNCTIONS: dict[str, Callable[[Span], Span]] = {
    "abs": abs,
    "sqrt": _root,
    "to_float": lambda span: span,
    "to_degrees": lambda span: span * math.degrees(1),
    "to_radians": lambda span: span * math.radians(1),
}
