"""Finds the equations whose declared units disagree.

A number may carry any unit, and so may a variable that declares none. So a product with either in it fits anything, and
a sum is judged by the rest of its terms. But a product that is already the right quantity without its numbers must have
the right scale, or a number that converts it.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.units import Dimension, Unit, UnitError, conversion, is_logarithmic, parse_unit
from luncosim_runtime.modelica.checks import terms as t
from luncosim_runtime.modelica.checks.factors import missing_factor

_MOST_PRODUCTS = 64
_POWERS = {"*": 1, "/": -1}
_RELATIONS = ("<", "<=", ">", ">=", "==", "<>")
_OF_PURE_NUMBERS = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "asin", "acos", "atan")


class _Measure(Struct, frozen=True):
    """The unit of an expression."""

    unit: Unit
    # How many levels it adds up, on each scale's zero. None if a term that could hold a zero is not known.
    levels: tuple[tuple[float, int], ...] | None = ()
    is_time: bool = False  # `time` alone, which people use as a ramp of any quantity


class _Product(Struct, frozen=True):
    measure: _Measure  # without the numbers
    numbers: tuple[float, ...] = ()


class _DisagreementError(Exception):
    pass


_PURE, _SECOND = Unit("1", ()), Unit("s", (("time", 1.0),))


def disagreements(stated: Iterable[t.Statement], differences: Collection[str]) -> Iterator[Diagnostic]:
    units = _Units(differences)
    for statement in stated:
        try:
            units.equate(statement.left, statement.right)
        except _DisagreementError as problem:
            place = "this connection" if statement.kind in ("connection", "flow") else f"`{statement.at.text}`"
            yield error("equation-units", f"in {place}, {problem}", statement.at.location)


class _Units:
    def __init__(self, differences: Collection[str]) -> None:
        self._differences = differences
        self._measures: dict[t.Term, _Measure | None] = {}  # or nested sums would be read again at each depth

    def equate(self, left: t.Term, right: t.Term) -> None:
        if isinstance(right, t.Choice):
            for condition in right.conditions:
                self.of(condition)
            for option in right.options:
                self.equate(left, option)
        else:
            self._added([(left, False), (right, True)], is_closed=True)

    def _added(self, summands: Sequence[tuple[t.Term, bool]], is_closed: bool) -> _Measure | None:
        found = [_negated(self.of(it)) if sign else self.of(it) for it, sign in summands]
        if (whole := _sum(found, is_closed)) and not whole.is_time:
            for (term, _), measure in zip(summands, found, strict=True):
                for part in () if measure else self._products(term):
                    _check_numbers(part, whole.unit)
        return whole

    def _products(self, term: t.Term) -> list[_Product]:
        """Those that it multiplies out to, less any with a factor of unknown unit."""
        if (number := _plain_number(term)) is not None:
            return [_Product(_Measure(_PURE), (number,))]
        match term:
            case t.Operation(name, [left, right]) if name in _POWERS:
                pairs = islice(product(self._products(left), self._products(right)), _MOST_PRODUCTS)
                return [
                    _Product(measure, (*one.numbers, *_raised(other.numbers, _POWERS[name])))
                    for one, other in pairs
                    if (measure := _product(one.measure, other.measure, _POWERS[name]))
                ]
            case t.Operation("^", [base, exponent]) if (power := t.number_of(exponent)) is not None:
                return self._powers(base, power)
            case t.Operation("sqrt", [base]):
                return self._powers(base, 0.5)
        if measure := self.of(term):
            return [_Product(measure)]
        match term:
            case t.Sum(summands):
                parts: Sequence[t.Term] = [it for it, _ in summands]
            case t.Choice(parts, [_, *_]) | t.Operation("abs" | "min" | "max", parts):
                pass
            case _:
                return []
        # A number that is added has the unit of the rest.
        return [it for part in parts if _plain_number(part) is None for it in self._products(part)]

    def _powers(self, base: t.Term, power: float) -> list[_Product]:
        return [
            _Product(measure, _raised(it.numbers, power))
            for it in self._products(base)
            if (measure := _power(replace(it.measure, levels=()), power))
        ]

    def of(self, term: t.Term) -> _Measure | None:
        """None if it may have any unit."""
        if term not in self._measures:
            self._measures[term] = self._measure(term)
        return self._measures[term]

    def _measure(self, term: t.Term) -> _Measure | None:
        match term:
            case t.Variable():
                return self._variable(term)
            case t.Sum(summands):
                return self._added(summands, is_closed=False)
            case t.Choice(options, conditions):
                for condition in conditions:
                    self.of(condition)
                found = list(map(self.of, options))
                if conditions:
                    return _one_of(found)
                with suppress(_DisagreementError):  # an array may hold several quantities, as a state vector does
                    return _one_of(found)
            case t.Call(function, arguments, results):
                for taker, argument in arguments:
                    try:
                        self.equate(taker, argument)
                    except _DisagreementError as problem:
                        raise _DisagreementError(f"for an argument of {function}, {problem}") from None
                return self.of(results[0]) if results else None
            case t.Operation() if term is t.TIME:
                return _Measure(_SECOND, is_time=True)
            case t.Operation(name, [left, right]) if name in _RELATIONS:
                self.equate(left, right)
            case t.Operation(name, [left, right]) if name in _POWERS:
                return _product(self.of(left), self.of(right), _POWERS[name])
            case t.Operation("^", [left, right]):
                base, _, power = self.of(left), self.of(right), t.number_of(right)
                return _power(base, power) if base and power is not None else None
            case t.Operation("min" | "max" | "sum", [t.Choice(options, [])]):
                return _one_of(list(map(self.of, options)))
            case t.Operation(name, operands):
                return self._builtin(name, list(map(self.of, operands)))
        return None

    def _variable(self, variable: t.Variable) -> _Measure | None:
        with suppress(UnitError):
            if variable.unit and not is_logarithmic(variable.unit):
                unit = parse_unit(variable.unit)
                if variable.is_level is False or variable.name in self._differences:
                    return _Measure(unit)
                # Only the model's own variables are traced, to tell levels from differences.
                is_known = variable.is_level or variable.home == "model"
                return _Measure(unit, ((round(unit.offset, 6), 1),) if is_known else None)
        return None

    def _builtin(self, function: str, terms: Sequence[_Measure | None]) -> _Measure | None:
        if function in t.CHOOSES:
            return _one_of(terms)
        if function in ("mod", "rem", "atan2"):
            both = _one_of(terms)
            return both if function != "atan2" else _Measure(replace(_PURE, text="rad")) if all(terms) else None
        kept = t.KEEPS_UNIT.get(function, 0)
        if not (first := terms[kept] if kept < len(terms) else None):
            return None
        if function in t.KEEPS_UNIT:
            return first
        if function == "der":
            return _product(replace(first, levels=()), _Measure(_SECOND), -1)
        if function == "sqrt":
            return _power(first, 0.5)
        if function in _OF_PURE_NUMBERS and not first.is_time:
            if first.unit.dimension or not math.isclose(first.unit.scale, 1):
                wanted = "radians" if function in ("sin", "cos", "tan") else "a pure number"
                raise _DisagreementError(f"{function} takes {wanted}, not {first.unit.text}; convert it")
            return _Measure(replace(_PURE, text="rad") if function.startswith("a") else _PURE)
        return None


def _negated(term: _Measure | None) -> _Measure | None:
    return replace(term, levels=tuple((zero, -count) for zero, count in term.levels)) if term and term.levels else term


def _one_of(terms: Sequence[_Measure | None]) -> _Measure | None:
    known = [term for term in terms if term]
    for other in known[1:]:
        _sum([known[0], _negated(other)], is_closed=True)
    return min(known, key=lambda term: term.is_time, default=None)


def _sum(terms: Sequence[_Measure | None], is_closed: bool) -> _Measure | None:
    """`is_closed` if it is the two sides of an equation or a relation."""
    known = sorted((term for term in terms if term), key=lambda term: term.is_time)
    if not known:
        return None
    for other in known[1:]:
        if not other.is_time or other.unit.dimension == known[0].unit.dimension:
            _check_alike(known[0].unit, other.unit)
    if len(known) < len(terms) or any(term.levels is None for term in known):
        return replace(known[0], levels=None)
    counts: dict[float, int] = {}
    for zero, count in (level for term in known for level in term.levels or ()):
        counts[zero] = counts.get(zero, 0) + count
    # Levels that cancel leave a difference, and then what is on another scale may be one too.
    if len(counts) > 1 and all(counts.values()) and (is_closed or not sum(counts.values())):
        names = " and ".join(dict.fromkeys(term.unit.text for term in known))
        raise _DisagreementError(
            f"{names} start from different zeros; add the offset between them, "
            "or mark each difference with annotation(absoluteValue = false)"
        )
    return replace(known[0], levels=tuple(counts.items()))


def _check_alike(first: Unit, second: Unit) -> None:
    try:
        factor, _ = conversion(second, first)
    except UnitError:
        message = f"{first.text} and {second.text} are different quantities; correct the equation, or a unit"
        raise _DisagreementError(message) from None
    if not math.isclose(factor, 1, rel_tol=1e-6):
        raise _DisagreementError(
            f"{first.text} and {second.text} differ in scale (1 {second.text} is {factor:.6g} {first.text}); "
            "write that factor, or use one unit"
        )


def _check_numbers(found: _Product, wanted: Unit) -> None:
    # With no unit left to convert, the numbers are the value.
    unit = replace(found.measure.unit, text=re.sub(r"^(1\.)+|[./]1\b", "", found.measure.unit.text))
    if re.search(r"[^\d.^/()e+-]", unit.text) and (factor := missing_factor(unit, found.numbers, wanted)):
        raise _DisagreementError(
            f"{wanted.text} and {unit.text} differ in scale (1 {unit.text} is {factor:.6g} {wanted.text}), "
            "and no number in the term converts them; write that factor, or use one unit"
        )


def _plain_number(term: t.Term) -> float | None:
    is_pi = isinstance(term, t.Variable) and term.is_constant and term.name.rpartition(".")[2].lower() == "pi"
    return math.pi if is_pi else term.value if isinstance(term, t.Number) else None


def _raised(numbers: Iterable[float], power: float) -> tuple[float, ...]:
    with suppress(ArithmeticError):
        return tuple(abs(float(it)) ** power for it in numbers)
    return (math.inf,)


def _product(first: _Measure | None, second: _Measure | None, power: int) -> _Measure | None:
    if not (first and second):
        return None
    one, other = first.unit, second.unit
    text = f"{one.text}{'.' if power > 0 else '/'}{_grouped(other)}"
    dimension = _dimension([*one.dimension, *((name, power * size) for name, size in other.dimension)])
    unit = Unit(text, dimension, one.scale * other.scale**power)
    # A gain leaves a temperature on its scale.
    scaled = first if not other.dimension else second if not one.dimension and power > 0 else None
    return _Measure(unit, scaled.levels if scaled else ())


def _power(term: _Measure, power: float) -> _Measure | None:
    unit = term.unit
    if power == 4 and any(zero and count for zero, count in term.levels or ()):
        raise _DisagreementError(f"a fourth power needs an absolute temperature, not {unit.text}; convert it to K")
    with suppress(OverflowError):
        if scale := unit.scale**power:
            dimension = _dimension((name, size * power) for name, size in unit.dimension)
            return _Measure(Unit(f"{_grouped(unit)}^{power:g}", dimension, scale))
    return None


def _grouped(unit: Unit) -> str:
    return unit.text if unit.text.isalnum() else f"({unit.text})"


def _dimension(powers: Iterable[tuple[str, float]]) -> Dimension:
    total: dict[str, float] = {}
    for name, size in powers:
        total[name] = total.get(name, 0.0) + size
    # Thirds must add up to a whole.
    whole = {name: float(round(size)) if abs(size - round(size)) < 1e-6 else size for name, size in total.items()}
    return tuple(sorted((name, size) for name, size in whole.items() if size))
