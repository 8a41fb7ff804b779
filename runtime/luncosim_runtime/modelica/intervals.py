"""Arithmetic on sets of numbers, each a few closed intervals in rising order. A result holds all that could come."""

import math
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import casadi as ca
import numpy as np

Interval = tuple[float, float]
Values = tuple[Interval, ...]
_Rule = Callable[[float, float, float, float], Values]

ANY: Values = ((-math.inf, math.inf),)
ZERO: Values = ((0.0, 0.0),)
ONE: Values = ((1.0, 1.0),)
EITHER: Values = ZERO + ONE
# With one of these, a moving value can rest at a constant.
LEVELLING = {ca.OP_FMIN, ca.OP_FMAX, ca.OP_SIGN, ca.OP_FLOOR, ca.OP_CEIL, ca.OP_IF_ELSE_ZERO, ca.OP_LT, ca.OP_LE}
MOD = -3  # CasADi has only `rem`, as OP_FMOD
_MOST_INTERVALS = 12
_MOST_EXPONENT = 709


def union(intervals: Iterable[Interval]) -> Values:
    found: list[Interval] = []
    for low, high in sorted(intervals):
        if not (low < math.inf and high > -math.inf):  # it overflowed, or is no number
            return ANY
        if found and low <= found[-1][1]:
            found[-1] = found[-1][0], max(high, found[-1][1])
        else:
            found.append((low, high))
    return hull(tuple(found)) if len(found) > _MOST_INTERVALS else tuple(found)


def hull(values: Values) -> Values:
    return ((values[0][0], values[-1][1]),)


def within(values: Values, cell: Interval) -> Values:
    cut = ((max(low, cell[0]), min(high, cell[1])) for low, high in values)
    return tuple(it for it in cut if it[0] <= it[1])


def around(level: float) -> list[Interval]:
    """The numbers below it, itself, and those above."""
    return [(-math.inf, math.nextafter(level, -math.inf)), (level, level), (math.nextafter(level, math.inf), math.inf)]


def is_one_number(values: Values) -> bool:
    return values[0][0] == values[-1][1]


def weighted(offset: float, terms: Iterable[tuple[float, Values]]) -> Values:
    found: Values = ((offset, offset),)
    for weight, values in terms:
        found = apply(ca.OP_ADD, found, apply(ca.OP_MUL, values, ((weight, weight),)))
    return found


def truths(values: Values) -> Values:
    """As a condition."""
    return _flag(values != ZERO, any(low <= 0 <= high for low, high in values))


def apply(operation: int, left: Values, right: Values) -> Values:
    """An operation on one number takes it as `left`. One that is not known here may give anything."""
    if operation in (ca.OP_NOT, ca.OP_AND, ca.OP_OR):
        left, right = truths(left), truths(right)
    if not (rule := _RULES.get(operation)):
        return ANY
    return union(it for one, other in product(left, right) for it in rule(*one, *other))


def _flag(may_hold: bool, may_not: bool) -> Values:
    return ZERO * may_not + ONE * may_hold


def _product(a: float, b: float, c: float, d: float) -> Values:
    corners = [one * other if one and other else 0.0 for one in (a, b) for other in (c, d)]
    return ((min(corners), max(corners)),)


def _quotient(a: float, b: float, c: float, d: float) -> Values:
    if c <= 0 <= d:
        return ANY
    corners = [one / other if math.isfinite(other) else 0.0 for one in (a, b) for other in (c, d)]
    return ((min(corners), max(corners)),)


def _size(a: float, b: float, *_: float) -> Values:
    return ((max(a, -b, 0.0), max(-a, b)),)


def _square(a: float, b: float, *_: float) -> Values:
    return tuple((low * low, high * high) for low, high in _size(a, b))


def _exp(x: float) -> float:
    return math.exp(x) if x < _MOST_EXPONENT else math.inf


def _sine(a: float, b: float, *_: float) -> Values:
    if not b - a < math.tau:
        return ((-1.0, 1.0),)
    peaks = (it for it in (-1.0, 1.0) if (it * math.pi / 2 - a) % math.tau <= b - a)
    found = math.sin(a), math.sin(b), *peaks
    return ((min(found), max(found)),)


def _rising(function: Callable[[Any], Any], least: float = -math.inf, most: float = math.inf) -> _Rule:
    """For a function that rises all through its domain."""

    def rule(a: float, b: float, *_: float) -> Values:
        with np.errstate(all="ignore"):
            low, high = function(np.clip([a, b], least, most)).tolist()
        return ((low, high),)

    return rule


def _floor(a: float, b: float, *_: float) -> Values:
    if not b - a < _MOST_INTERVALS:
        return _rising(np.floor)(a, b, 0, 0)
    return tuple((float(it), float(it)) for it in range(math.floor(a), math.floor(b) + 1))


def _modulo(_a: float, _b: float, c: float, d: float) -> Values:
    """It has the sign of the divisor, and never reaches it."""
    return ((math.nextafter(min(c, 0.0), 0), math.nextafter(max(d, 0.0), 0)),)


def _remainder(a: float, b: float, c: float, d: float) -> Values:
    """It has the sign of what is divided."""
    most = math.nextafter(max(-c, d), 0)
    return ((max(min(a, 0.0), -most), min(max(b, 0.0), most)),)


def _power(a: float, b: float, c: float, d: float) -> Values:
    if a < 0 and (c != d or c % 1 == 0):  # only a whole power takes a negative number
        return _power(*_size(a, b)[0], c, d) if c == d and c % 2 == 0 else ANY
    with np.errstate(all="ignore"):
        corners = np.power.outer(np.maximum([a, b], 0.0) + 0.0, [c, d])
    return ((float(corners.min()), float(corners.max())),)


_RULES: dict[int, _Rule] = {
    ca.OP_ADD: lambda a, b, c, d: ((a + c, b + d),),
    ca.OP_SUB: lambda a, b, c, d: ((a - d, b - c),),
    ca.OP_MUL: _product,
    ca.OP_DIV: _quotient,
    ca.OP_NEG: lambda a, b, _c, _d: ((-b, -a),),
    ca.OP_TWICE: lambda a, b, _c, _d: ((2 * a, 2 * b),),
    ca.OP_FABS: _size,
    ca.OP_SQ: _square,
    ca.OP_SQRT: lambda a, b, _c, _d: ((math.sqrt(max(a, 0.0)), math.sqrt(max(b, 0.0))),),
    ca.OP_EXP: lambda a, b, _c, _d: ((_exp(a), _exp(b)),),
    ca.OP_TANH: lambda a, b, _c, _d: ((math.tanh(a), math.tanh(b)),),
    ca.OP_INV: lambda a, b, _c, _d: _quotient(1.0, 1.0, a, b),
    ca.OP_POW: _power,
    ca.OP_CONSTPOW: _power,
    ca.OP_LOG: _rising(np.log, 0),
    ca.OP_SIN: _sine,
    ca.OP_COS: lambda a, b, _c, _d: _sine(a + math.pi / 2, b + math.pi / 2),
    ca.OP_TAN: lambda a, b, _c, _d: ((math.tan(a), math.tan(b)),) if max(-a, b) < math.pi / 2 else ANY,
    ca.OP_ASIN: _rising(np.arcsin, -1, 1),
    ca.OP_ACOS: lambda a, b, c, d: _rising(lambda it: np.arccos(-it), -1, 1)(-b, -a, c, d),
    ca.OP_ATAN: _rising(np.arctan),
    ca.OP_ATAN2: lambda *_: ((-math.pi, math.pi),),
    ca.OP_SINH: _rising(np.sinh),
    ca.OP_COSH: lambda a, b, c, d: _rising(np.cosh)(*_size(a, b)[0], c, d),
    ca.OP_FLOOR: _floor,
    MOD: _modulo,
    ca.OP_FMOD: _remainder,
    ca.OP_SIGN: lambda a, b, _c, _d: ((-1.0, -1.0),) * (a < 0) + ZERO * (a <= 0 <= b) + ONE * (b > 0),
    ca.OP_FMIN: lambda a, b, c, d: ((min(a, c), min(b, d)),),
    ca.OP_FMAX: lambda a, b, c, d: ((max(a, c), max(b, d)),),
    ca.OP_LT: lambda a, b, c, d: _flag(a < d, b >= c),
    ca.OP_LE: lambda a, b, c, d: _flag(a <= d, b > c),
    ca.OP_EQ: lambda a, b, c, d: _flag(a <= d and c <= b, not a == b == c == d),
    ca.OP_NE: lambda a, b, c, d: _flag(not a == b == c == d, a <= d and c <= b),
    ca.OP_NOT: lambda a, b, _c, _d: ((1 - b, 1 - a),),
    ca.OP_AND: lambda a, b, c, d: ((min(a, c), min(b, d)),),
    ca.OP_OR: lambda a, b, c, d: ((max(a, c), max(b, d)),),
}
