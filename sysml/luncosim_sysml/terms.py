"""Checked expressions. Names are resolved, every number is in SI, and the units are known to agree.

A term is what the runtime evaluates. `operations` combines terms.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.units import Unit
from luncosim_sysml.elements import ModelError
from luncosim_sysml.quantities import ONE

MAX_DEPTH = 200
MAX_SIZE = 5000
NEAR_ZERO = 1e-9

# `any` is the sort of a value that nothing supplies, and of whatever is computed from one.
Sort = Literal["number", "boolean", "symbol", "any"]
# `unstated` is a temperature whose feature allows either reading; empty is a literal or no temperature at all.
Temperature = Literal["", "absolute", "difference", "unstated"]
# How a number without a dimension is written. `bare` has no unit at all, so 90 may mean 90 %. `parts` is in percent,
# ppm or the like. `hundredfold` has been multiplied by 100, and is bare once its units cancel.
Notation = Literal["", "bare", "parts", "hundredfold"]

_FOLDS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
}


class Term(Struct, frozen=True, eq=False):
    operator: str  # constant, measure, unbound, or an operator or function of the operands
    sort: Sort
    operands: tuple[Term, ...] = ()
    value: float = math.nan  # of a constant; true is 1
    name: str = ""  # of a measure or a symbol
    unit: Unit = ONE  # gives the dimension, and how to show the value
    temperature: Temperature = ""
    zero: float = 0.0  # kelvins still to add if this Celsius or Fahrenheit value turns out to be absolute
    reference: float = 0.0  # untyped kelvins that were taken from a level, and may be a level or a margin
    levels: float | None = None  # how many temperature levels a sum or a multiple holds: 2 in a + b, 1 in their mean
    is_multiple: bool = False  # of a Celsius or Fahrenheit value, so that as a level it depends on the scale's zero
    holds_level: bool = False  # a product or an integral that a temperature level entered, in kelvins
    measures: frozenset[str] = frozenset()
    unbound: frozenset[str] = frozenset()
    defaults: frozenset[str] = frozenset()  # features whose `default` stands in for a measure
    design: frozenset[str] = frozenset()  # features of a part whose value the model alone gives
    notation: Notation = ""
    is_product: bool = False  # of a constant, so that its N*m may be work
    size: int = 1
    depth: int = 1
    quantity: str = ""  # of an unbound feature, its type's name in ISQ


def constant(value: float, unit: Unit = ONE) -> Term:
    return Term("constant", "number", value=value, unit=unit)


def literal(value: float) -> Term:
    return replace(constant(value), notation="bare")


def boolean(value: bool) -> Term:
    return Term("constant", "boolean", value=float(value))


def symbol(name: str) -> Term:
    """A string or an enumeration's literal."""
    return Term("constant", "symbol", name=name)


def unbound(name: str, sort: Sort = "any", unit: Unit = ONE) -> Term:
    return Term("unbound", sort, unit=unit, unbound=frozenset({name}))


def is_bare_zero(term: Term) -> bool:
    return term.sort == "number" and term.value == 0 and not term.unit.text and not term.unit.dimension


def like(term: Term, other: Term) -> Term:
    kept = ("unit", "temperature", "zero", "reference", "levels", "is_multiple", "holds_level", "notation")
    return replace(term, **{name: getattr(other, name) for name in kept})


def described(term: Term) -> str:
    if term.sort != "number":
        return {"boolean": "a Boolean", "symbol": "text or an enumeration"}.get(term.sort, "an unknown value")
    return f"a value in {term.unit.text}" if term.unit.text else "a plain number"


def build(name: str, sort: Sort, *operands: Term, unit: Unit = ONE) -> Term:
    defaults = frozenset().union(*(term.defaults for term in operands))
    design = frozenset().union(*(term.design for term in operands))
    if name in _FOLDS and all(term.operator == "constant" for term in operands):
        try:
            value = _FOLDS[name](*(term.value for term in operands))
        except (ArithmeticError, ValueError):
            value = math.nan
        if not math.isfinite(value):
            raise ModelError("undefined-value", f"this '{name}' has no finite result; correct its operands")
        is_product = any(it.is_product for it in operands) or (name == "*" and all(it.unit.text for it in operands))
        return Term(
            "constant", "number", value=value, unit=unit, defaults=defaults, design=design, is_product=is_product
        )
    size = 1 + sum(term.size for term in operands)
    depth = 1 + max(term.depth for term in operands)
    if size > MAX_SIZE or depth > MAX_DEPTH:
        message = f"the expression has more than {MAX_SIZE} terms or {MAX_DEPTH} levels; split the constraint"
        raise ModelError("too-deep", message)
    measures = frozenset().union(*(term.measures for term in operands))
    unbound_names = frozenset().union(*(term.unbound for term in operands))
    return Term(
        name,
        sort,
        operands,
        unit=unit,
        measures=measures,
        unbound=unbound_names,
        defaults=defaults,
        design=design,
        size=size,
        depth=depth,
    )
