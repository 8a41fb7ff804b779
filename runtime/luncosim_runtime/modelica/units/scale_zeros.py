"""Refuses a result that depends on where degC or degF has its zero.

Each expression has a weight, which is how far it moves when that zero does: 1 for a level, and 0 for a difference.
Sums add weights and factors scale them. Nothing else is linear, so nothing else may take an expression that has one.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import permutations, product

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.unit_slips import with_labels
from luncosim_core.units import has_levels
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.levels import added_in, is_offset, is_swing, value_of
from luncosim_runtime.modelica.units.measures import DisagreementError, Measure

_OFFSETS = (273.15, 459.67, 491.67)  # from degC to K, and to degR from degF and from 1.8 degC
_RESCALINGS = (1, 1.8, 1 / 1.8)
_PRESSURE = (("length", -1.0), ("mass", 1.0), ("time", -2.0))
_NONLINEAR = ("sqrt", "log", "log10", "asin", "acos", "atan", "atan2", *(it for it in t.SHAPES if it != "sign"))
_PER_DEGREE = re.compile(r"/.*(deg|°)[CF]|(deg|°)[CF]\^?-")
_MOST_LINKS = 12


class _Weight(Struct, frozen=True):
    scale: str
    size: float = 1.0  # only its sign, where a factor is not a number
    is_scaled: bool = False
    is_exact: bool = True
    is_ratio: bool = False  # to another temperature
    is_doubtful: bool = False  # a level less a constant, which may be a drop or a set point
    factors: frozenset[str] = frozenset()  # their units


class ScaleZeros:
    def __init__(
        self,
        of: Callable[[t.Term], Measure | None],
        may_hold_offset: Callable[[t.Term], bool],
        definitions: Mapping[t.Term, t.Term],
    ) -> None:
        self._of, self._may_hold_offset, self._definitions = of, may_hold_offset, definitions
        self._weights: dict[t.Term, _Weight | None] = {}
        self._links = 0

    def judge(self, left: t.Term, right: t.Term) -> None:
        """What is wrong wherever its result goes."""
        for side, other in ((left, right), (right, left)):
            if (weight := self._weight(side)) and weight.is_scaled and not self._weight_beside(other, side):
                units = (with_labels(it.unit) for it in _factors(other) if isinstance(it, t.Variable) and it.unit)
                if any(it.dimension == _PRESSURE for it in units):
                    raise _refusal("a gas law", weight)

    def judge_balance(self, left: t.Term, right: t.Term, is_passed_on: bool) -> None:
        """A multiple of a level must meet another, or make a temperature. A variable may carry it to where it does."""
        states = [state for it in t.operations(left, right) if it.name == "der" for state in it.operands]
        if is_passed_on or (states and (t.signed(right, False)[1:] or any(map(self._weight, states)))):
            return
        weight = self._weight(right) if left in self._definitions else self._balance(left, right)
        if not (weight and weight.is_scaled):
            return
        if isinstance(left, t.Variable) and left.unit:
            is_stray = not has_levels(left.unit)
        else:
            is_stray = any(with_labels(it).dimension for it in weight.factors) and not self._is_temperature(right)
        if is_stray:
            raise _refusal("a product that no other level balances", weight)

    def _weight_beside(self, term: t.Term, other: t.Term) -> _Weight | None:
        return None if self._definitions.get(term) is other else self._weight(term)

    def _balance(self, left: t.Term, right: t.Term) -> _Weight | None:
        return self._sum([*t.signed(left, False), *t.signed(right, True)], may_be_fit=False)

    def _is_temperature(self, term: t.Term) -> bool:
        measure = self._of(term)
        return bool(measure and measure.unit.dimension == (("temperature", 1.0),))

    def _weight(self, term: t.Term) -> _Weight | None:
        """None if it is 0, or is not known."""
        if term not in self._weights:
            self._weights[term] = self._weighed(term)
        return self._weights[term]

    def _weighed(self, term: t.Term) -> _Weight | None:
        if isinstance(term, t.Variable):
            return self._variable(term)
        if self._is_fit(term):
            self._weights |= dict.fromkeys(t.parts(term) if isinstance(term, t.Sum) else ())
            return None
        found = list(map(self._weight, t.parts(term)))
        match term:
            case t.Operation("^", [base, power]) if value_of(power) == 4 and (shifted := self._shifted(base)):
                if not any(map(is_offset, t.parts(base))):  # no reference makes a level fit to radiate
                    found[0] = self._weight(shifted)
        if not (first := next(filter(None, found), None)):
            return None
        match term:
            case t.Sum(summands):
                return self._sum(summands, may_be_fit=True)
            case t.Choice(options) | t.Operation("min" | "max", options):
                return next(filter(None, found[: len(options)]), None)
            case t.Operation("*", [one, other]):
                if all(found):
                    raise _refusal("a product of two levels", first)
                return _scaled(first, other if found[0] else one, 1)
            case t.Operation("/", [_, below]):
                if found[1]:
                    raise _refusal("a divisor", found[1])
                return _scaled(first, below, -1)
            case t.Operation("^", [_, power]):
                if value_of(power) != 1 or found[1]:
                    raise _refusal("a power", first)
                return first
            case t.Operation(name) if name in _NONLINEAR:
                raise _refusal(name, first)
            case t.Operation(name) if name in t.KEEPS_UNIT:
                return next(iter(found[t.KEEPS_UNIT[name] :]), None)
        return None  # a rate, a comparison, a table, or a function, which is judged by itself

    def _is_fit(self, term: t.Term) -> bool:
        """Whether it has constants of its own that take up the zero: a polynomial, or Magnus's or Antoine's form."""
        match term:
            case t.Operation("/", [above, below]):
                return self._pole(below) in list(_factors(above))
            case t.Sum([(constant, False), (t.Operation("/", [above, below]), True)]) if self._pole(below):
                return None not in (self._value(constant), self._value(above)) and self._value(above) != 1
            case t.Sum([_, _, *_]):
                levels = {it for it in t.within(term) if self._is_level(it)}
                # Without the square, a higher power beside a constant is radiation beside a load.
                return len(levels) == 1 and {0, 2} <= self._powers(term, levels.pop())
        return False

    def _is_level(self, term: t.Term) -> bool:
        return isinstance(term, t.Variable) and bool(self._weight(term))

    def _powers(self, term: t.Term, level: t.Term) -> set[float]:
        """Those that it has as a polynomial in the level. Empty if it is none."""
        if level not in t.within(term):
            return {0}
        match term:
            case t.Sum(summands) if not any(_is_offset(self._value(it)) for it, _ in summands):
                found = [self._powers(it, level) for it, _ in summands]
                return set[float]().union(*found) if all(found) else set()
            case t.Operation("*", [one, other]):
                return {sum(it) for it in product(self._powers(one, level), self._powers(other, level))}
            case t.Operation("/", [above, below]) if level not in t.within(below):
                return self._powers(above, level)
            case t.Operation("^", [base, power]) if (value := value_of(power)) and value > 0:
                return {value * max(found_in)} if (found_in := self._powers(base, level)) else set()
        return {1} if term is level else set()

    def _shifted(self, term: t.Term) -> t.Term | None:
        """The level, if it is one with a constant added or taken away."""
        parts = [it for it, _ in t.signed(term, False)]
        for level, constant in permutations(parts) if len(parts) == 2 else ():
            is_reference = self._is_level(constant) and not is_offset(constant)
            if self._is_level(level) and self._value(constant) is not None and not is_reference:
                return level
        return None

    def _pole(self, term: t.Term) -> t.Term | None:
        """The level, if it is one plus a fitted constant in the place of its scale's offset."""
        parts = t.signed(term, False)
        is_fitted = any(is_offset(it) and not (negated or _is_offset(value_of(it))) for it, negated in parts)
        return self._shifted(term) if is_fitted else None

    def _variable(self, variable: t.Variable) -> _Weight | None:
        is_declared = bool(variable.unit) and has_levels(variable.unit)
        if not is_declared and variable in self._definitions:
            return self._defined(variable)
        if not (measure := self._of(variable)):
            return None
        if is_declared and measure.zeros is None and variable.causality == "input":  # of a function
            return _Weight(variable.unit) if measure.unit.offset else None
        size = sum(count for zero, count in measure.zeros or () if zero)
        is_level = size and sum(count for _, count in measure.zeros or ())
        if not (is_level and self._is_temperature(variable)):
            return None
        return _Weight(measure.unit.text, size, is_doubtful=self._is_less_a_reference(variable))

    def _is_less_a_reference(self, variable: t.Variable) -> bool:
        value = self._definitions.get(variable, t.UNKNOWN)
        levels = [it for it, _ in t.signed(value, False) if (measure := self._of(it)) and measure.unit.offset]
        return isinstance(value, t.Sum) and bool(levels) and not self._defined(variable)

    def _defined(self, variable: t.Variable) -> _Weight | None:
        found = None
        if self._links < _MOST_LINKS:
            self._weights[variable] = None  # for a loop
            self._links += 1
            with suppress(DisagreementError):  # its own equation reports that
                found = self._weight(self._definitions[variable])
            self._links -= 1
        return found

    def _sum(self, summands: Sequence[tuple[t.Term, bool]], may_be_fit: bool) -> _Weight | None:
        signed = [(term, -1 if negated else 1, self._weight(term)) for term, negated in summands]
        if not (weights := [replace(it, size=sign * it.size) for _, sign, it in signed if it]):
            return None
        size, is_exact = sum(it.size for it in weights), all(it.is_exact for it in weights)
        if abs(size) < 1e-9 or not (is_exact or len({it.size > 0 for it in weights}) == 1):
            return None
        units = frozenset[str]().union(*(it.factors for it in weights))
        total = _Weight(weights[0].scale, size, any(it.is_scaled for it in weights), is_exact, factors=units)
        total = replace(total, is_ratio=any(it.is_ratio for it in weights))
        is_temperature = not total.is_scaled or (is_exact and any(math.isclose(abs(size), it) for it in _RESCALINGS))
        for term, sign, weight in signed:
            value = self._value(term)
            is_against = sign * size * (-1 if (value or 0) < 0 else 1) < 0
            if not is_against and _is_offset(value) and (not weight or weights[1:]):
                return None
            if weight:
                continue
            if is_temperature and self._moves_zero(term, is_against or (value is not None and sign * size < 0)):
                return None
            # The constant of a straight line takes up the zero. One beside a coefficient for each K may be a load.
            is_constant = value is not None and not (isinstance(term, t.Variable) and any("K" in it for it in units))
            if may_be_fit and is_constant and not (is_temperature or total.is_ratio):
                return None
        return total

    def _moves_zero(self, term: t.Term, is_against: bool) -> bool:
        """Whether it may be a reference that is taken away, or hold the scale's offset."""
        measure = self._of(term)
        if is_against and not is_swing(self._definitions.get(term, term)) and not (measure and measure.zeros == ()):
            return True
        parts = (part for it in added_in(term) for part in added_in(self._definitions.get(it, it)))
        return any(_is_offset(self._value(it)) or self._may_hold_offset(it) or _is_unread(it) for it in parts)

    def _value(self, term: t.Term) -> float | None:
        own = value_of(term)
        return value_of(self._definitions.get(term, term)) if own is None else own


def definitions(stated: Sequence[t.Statement]) -> dict[t.Term, t.Term]:
    """Of the variables that stand alone on the left of an equation, or are only connected to one that does."""
    lasting = [it for it in stated if not (it.is_ruled_out or it.is_initial)]
    found: dict[t.Term, t.Term] = {}
    for it in lasting:
        if it.kind in ("equation", "binding") and isinstance(it.left, t.Variable) and not is_port(it.left, "input"):
            found.setdefault(it.left, it.right)
    for it in (it for it in lasting if it.kind == "connection"):
        for one, other in ((it.left, it.right), (it.right, it.left)):
            if other in found:
                found.setdefault(one, other)
    return found


def passed_on(stated: Sequence[t.Statement], defined: Mapping[t.Term, t.Term]) -> set[t.Term]:
    """The variables that another equation reads, and that do not leave the model."""
    uses = Counter(
        it for each in stated if each.kind not in ("start", "bound") for it in t.within(each.left, each.right)
    )
    return {it for it in defined if uses[it] > 1 and not is_port(it, "output")}


def is_port(term: t.Term, causality: str) -> bool:
    return isinstance(term, t.Variable) and (term.home, term.causality) == ("model", causality) and "." not in term.name


def _is_unread(term: t.Term) -> bool:
    return isinstance(term, t.Variable) and term.is_constant and term.value is None


def _is_offset(value: float | None) -> bool:
    return any(math.isclose(abs(value or 0), it, rel_tol=1e-3) for it in _OFFSETS)


def _scaled(weight: _Weight, factor: t.Term, power: int) -> _Weight | None:
    if weight.is_doubtful:
        return None
    if number := t.number_of(factor):
        return replace(weight, size=weight.size * number**power, is_scaled=True)
    units = {it.unit for it in t.within(factor) if isinstance(it, t.Variable) and it.unit}
    if power > 0 and any(map(_PER_DEGREE.search, units)):  # it is declared for each degree of that scale
        return None
    size = math.copysign(1, weight.size) * (-1 if (value_of(factor) or 0) < 0 else 1)
    is_ratio = weight.is_ratio or (power < 0 and units == {"K"} and not _is_offset(value_of(factor)))
    return _Weight(weight.scale, size, True, is_exact=False, is_ratio=is_ratio, factors=weight.factors | units)


def _factors(term: t.Term) -> Iterator[t.Term]:
    """Those that it is proportional to."""
    match term:
        case t.Operation("*" | "/" as name, operands):
            yield from (it for operand in operands[: 2 if name == "*" else 1] for it in _factors(operand))
        case _:
            yield term


def _refusal(use: str, weight: _Weight) -> DisagreementError:
    return DisagreementError(
        f"{use} needs an absolute temperature, not {weight.scale}; convert it to K, subtract a reference as in "
        "`T - T0`, or mark a difference with annotation(absoluteValue = false)"
    )
