"""Evaluates terms over many rows at once, with bounds for the values that may still change.

A condition is true, false or, where the bounds allow both or a value is missing, neither.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from luncosim_sysml import Term

# Values that differ by no more than converting a unit or adding ticks can round are equal.
TOLERANCE = 1e-12

Values = Any  # a NumPy array or scalar; the two broadcast together


class Span(NamedTuple):
    """A value so far, and the bounds within which it must end. For a settled value all three are one object."""

    value: Values
    low: Values
    high: Values

    @property
    def is_exact(self) -> bool:
        return self.low is self.high


class Truth(NamedTuple):
    true: Values
    false: Values


class Comparison(NamedTuple):
    truth: Truth
    left: Values
    right: Values
    margin: Values


Columns = Mapping[str, Span]

_NEITHER = Truth(np.False_, np.False_)
_FUNCTIONS: dict[str, Callable[..., Values]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.fmod,
    "**": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "floor": np.floor,
    "round": lambda value: np.floor(value + 0.5),
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "cot": lambda value: 1 / np.tan(value),
    "arcsin": np.arcsin,
    "arccos": np.arccos,
    "arctan": np.arctan,
}


def exact(value: Values) -> Span:
    return Span(value, value, value)


def number(term: Term, columns: Columns) -> Span:
    if term.operator == "measure":
        return columns[term.name]
    if term.operator in ("constant", "unbound") or term.sort == "any":
        return exact(np.float64(term.value))
    if term.operator == "if":
        return _choice(truth(term.operands[0], columns), *(number(operand, columns) for operand in term.operands[1:]))
    operands = [number(operand, columns) for operand in term.operands]
    function = _FUNCTIONS[term.operator]
    value = function(*(operand.value for operand in operands))
    if term.operator in ("/", "**"):
        value = np.where(np.isinf(value), np.nan, value)
    if all(operand.is_exact for operand in operands):
        return exact(value)
    low, high = _bounds(term.operator, function, operands)
    settled = np.logical_and.reduce(np.broadcast_arrays(*(operand.low == operand.high for operand in operands)))
    return Span(value, np.where(settled, value, low), np.where(settled, value, high))


def truth(term: Term, columns: Columns) -> Truth:
    if term.sort == "any" or term.operator == "unbound":
        return _NEITHER
    if not term.operands:
        span = number(term, columns)
        return Truth(span.low >= 0.5, span.high < 0.5)
    if is_comparison(term):
        return compare(term, columns).truth
    left, *others = (truth(operand, columns) for operand in term.operands)
    if term.operator == "not":
        return Truth(left.false, left.true)
    (right,) = others
    if term.operator == "and":
        return both(left, right)
    if term.operator == "xor":
        return Truth(
            (left.true & right.false) | (left.false & right.true), (left.true & right.true) | (left.false & right.false)
        )
    return either(Truth(left.false, left.true) if term.operator == "implies" else left, right)


def both(left: Truth, right: Truth) -> Truth:
    return Truth(left.true & right.true, left.false | right.false)


def either(left: Truth, right: Truth) -> Truth:
    return Truth(left.true | right.true, left.false & right.false)


def is_comparison(term: Term) -> bool:
    return term.operator in ("<", "<=", ">", ">=", "==", "!=")


def compare(term: Term, columns: Columns) -> Comparison:
    left, right = (number(operand, columns) for operand in term.operands)
    lesser, greater = (right, left) if term.operator in (">", ">=") else (left, right)
    gap = greater.value - lesser.value
    least, most = (gap, gap) if left.is_exact and right.is_exact else _difference_bounds(greater, lesser)
    slack = np.where(np.isfinite(gap), TOLERANCE * np.maximum(np.abs(left.value), np.abs(right.value)), np.nan)
    margin = np.where(np.abs(gap) <= slack, 0.0, gap)
    if term.operator in ("<=", ">="):
        outcome = Truth(least >= -slack, most < -slack)
    elif term.operator in ("<", ">"):
        outcome = Truth(least > slack, most <= slack)
    else:
        equal, unequal = (least >= -slack) & (most <= slack), (most < -slack) | (least > slack)
        outcome = Truth(equal, unequal) if term.operator == "==" else Truth(unequal, equal)
        margin = 0.0 - np.abs(margin) if term.operator == "==" else np.abs(margin)
    return Comparison(outcome, left.value, right.value, margin)


def _difference_bounds(left: Span, right: Span) -> tuple[Values, Values]:
    return left.low - right.high, left.high - right.low


def _bounds(name: str, function: Callable[..., Values], operands: list[Span]) -> tuple[Values, Values]:
    """NaN, which bounds nothing, where the function is not monotonic."""
    left, right = operands[0], operands[-1]
    if name in ("+", "min", "max", "floor", "round", "arcsin", "arctan"):
        return function(*(span.low for span in operands)), function(*(span.high for span in operands))
    if name == "-":
        return _difference_bounds(left, right)
    if name == "abs":
        return np.maximum(np.maximum(left.low, -left.high), 0.0), np.maximum(-left.low, left.high)
    if name in ("*", "/"):
        corners = np.broadcast_arrays(*(function(a, b) for a in left[1:] for b in right[1:]))
        defined = (right.low > 0) | (right.high < 0) | (name == "*")
        return np.where(defined, np.min(corners, axis=0), np.nan), np.where(defined, np.max(corners, axis=0), np.nan)
    if name in ("sin", "cos"):  # their slope is at most 1
        middle, reach = function((left.low + left.high) / 2), (left.high - left.low) / 2
        return middle - reach, middle + reach
    # The others are monotonic in their first operand, between the places where they turn or jump.
    ends = [function(end, *(it.value for it in operands[1:])) for end in (left.low, left.high)]
    low, high = np.minimum(*ends), np.maximum(*ends)
    defined = np.isfinite(left.high - left.low) & ((right.low == right.high) | (right is left))
    if name == "**":
        low = np.where((left.low < 0) & (left.high > 0), np.minimum(low, 0.0), low)
        defined &= (right.value > 0) | (left.low > 0) | (left.high < 0)
    elif name != "arccos":
        length, shift = (np.abs(right.value), 0.0) if name == "%" else (np.pi, 0.5 * (name == "tan"))
        defined &= np.floor(left.low / length + shift) == np.floor(left.high / length + shift)
    return np.where(defined, low, np.nan), np.where(defined, high, np.nan)


def _choice(condition: Truth, chosen: Span, otherwise: Span) -> Span:
    value, low, high = (
        np.where(condition.true, one, np.where(condition.false, other, np.nan))
        for one, other in zip(chosen, otherwise, strict=True)
    )
    return exact(value) if chosen.is_exact and otherwise.is_exact else Span(value, low, high)
