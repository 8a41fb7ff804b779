"""Scalars that are plain numbers while they are constant, and CasADi expressions otherwise. A Boolean is 1 or 0."""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import casadi as ca
import numpy as np
from casadi import SX

from luncosim_runtime.modelica.translate.symbolic import plus, times

Scalar = Any  # a number or an SX


def plain(value: Scalar) -> Scalar:
    return float(value) if type(value) is SX and value.is_constant() else value


def symbolic(value: Scalar) -> SX:
    return value if type(value) is SX else SX(float(value))


def lifted(of_numbers: Callable[..., Any], of_symbols: Callable[..., SX]) -> Callable[..., Scalar]:
    """Like CasADi, it gives an infinity or a NaN where Python would raise."""

    def apply(*operands: Scalar) -> Scalar:
        if SX in map(type, operands):
            return plain(of_symbols(*map(symbolic, operands)))
        with np.errstate(all="ignore"):
            return float(of_numbers(*map(float, operands)))

    return apply


def add(left: Scalar, right: Scalar) -> Scalar:
    if type(left) is not SX:
        return (plus(symbolic(left), right) if type(right) is SX else left + right) if left else right
    return plus(left, symbolic(right)) if type(right) is SX or right else left


def subtract(left: Scalar, right: Scalar) -> Scalar:
    return left if type(right) is not SX and not right else plain(left - right)


def multiply(left: Scalar, right: Scalar) -> Scalar:
    if type(left) is SX:
        if type(right) is SX:
            return times(left, right)
        left, right = right, left
    if type(right) is not SX:
        return left * right
    return 0 if left == 0 else right if left == 1 else times(symbolic(left), right)


_quotient = lifted(np.divide, operator.truediv)
power = lifted(np.power, operator.pow)
floor = lifted(np.floor, ca.floor)
smaller, larger = lifted(np.fmin, ca.fmin), lifted(np.fmax, ca.fmax)


def divide(left: Scalar, right: Scalar) -> Scalar:
    return left / right if type(left) is not SX and type(right) is not SX and right else _quotient(left, right)


def compare(test: Callable[[Scalar, Scalar], Any], left: Scalar, right: Scalar) -> Scalar:
    return plain(test(left, right)) if SX in (type(left), type(right)) else int(test(left, right))


def negate(condition: Scalar) -> Scalar:
    return ca.logic_not(condition) if type(condition) is SX else int(not condition)


def both(left: Scalar, right: Scalar) -> Scalar:
    if type(left) is not SX:
        return right if left else 0
    return ca.logic_and(left, right) if type(right) is SX else both(right, left)


def either(left: Scalar, right: Scalar) -> Scalar:
    if type(left) is not SX:
        return 1 if left else right
    return ca.logic_or(left, right) if type(right) is SX else either(right, left)


def any_of(conditions: Iterable[Scalar]) -> Scalar:
    return reduce(either, conditions, 0)


def total(terms: Iterable[Scalar]) -> Scalar:
    return reduce(add, terms, 0)


def is_same(left: Scalar, right: Scalar) -> bool:
    if type(left) is SX and type(right) is SX:
        return bool(ca.is_equal(left, right))
    return type(left) is not SX and type(right) is not SX and (left is right or left == right)


def choose(condition: Scalar, then: Scalar, otherwise: Scalar) -> Scalar:
    if type(condition) is not SX:
        return then if condition else otherwise
    return then if is_same(then, otherwise) else ca.if_else(condition, symbolic(then), symbolic(otherwise))


def is_false(condition: Scalar) -> bool:
    """Whatever the variables are."""
    return type(condition) is not SX and not condition


def is_true(condition: Scalar) -> bool:
    return type(condition) is not SX and bool(condition)
