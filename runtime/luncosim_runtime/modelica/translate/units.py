"""Finds the equations whose declared units disagree.

A number may carry any unit, and so may a variable that declares none. So a product with either in it fits anything, and
a sum is judged by the rest of its terms.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.units import Dimension, Unit, UnitError, conversion, is_logarithmic, parse_unit
from luncosim_runtime.modelica.translate.dae import Dae, Json, tagged
from luncosim_runtime.modelica.translate.statements import Statement, name_of, number_of, variable_of

_SIGNS = {"Add": 1, "Sub": -1}
_POWERS = {"Mul": 1, "Div": -1}
_RELATIONS = ("Lt", "Le", "Gt", "Ge", "Eq", "Neq")
# The result has the unit of this argument.
KEEPS_UNIT = dict.fromkeys(("Pre", "Previous", "NoEvent", "Delay", "Fill", "Transpose", "Vector", "Homotopy"), 0)
KEEPS_UNIT |= {"Smooth": 1, "Abs": 0, "Sum": 0}
CHOOSES = ("Min", "Max")
_OF_PURE_NUMBERS = ("Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Exp", "Asin", "Acos", "Atan")


class _Term(Struct, frozen=True):
    """The unit of an expression."""

    unit: Unit
    # How many levels it adds up, on each scale's zero. None if a term that could hold a zero is not known.
    levels: tuple[tuple[float, int], ...] | None = ()
    is_time: bool = False  # `time` alone, which people use as a ramp of any quantity


class _DisagreementError(Exception):
    pass


_PURE, _SECOND = Unit("1", ()), Unit("s", (("time", 1.0),))


def disagreements(dae: Dae, stated: Iterable[Statement], differences: Collection[str]) -> Iterator[Diagnostic]:
    units = _Units(dae.flat, differences)
    for statement in stated:
        try:
            if statement.left is None:
                units.of(statement.right)
            else:
                units.equate(statement.left, statement.right)
        except _DisagreementError as problem:
            provenance = {"span": statement.span}
            place = "this connection" if statement.is_connection else f"`{dae.spelling(provenance)}`"
            yield error("equation-units", f"in {place}, {problem}", dae.locate(provenance))


class _Units:
    def __init__(self, flat: Json, differences: Collection[str]) -> None:
        self._flat, self._differences = flat, differences

    def equate(self, left: Json, right: Json) -> None:
        kind, fields = tagged(right)
        if (options := self._options(kind, fields)) is None:
            _sum([self.of(left), _negated(self.of(right))], is_closed=True)
        else:
            for option in options:
                self.equate(left, option)

    def of(self, expression: Json) -> _Term | None:
        """None if it may have any unit."""
        kind, fields = tagged(expression)
        if (options := self._options(kind, fields)) is not None:
            return _one_of(list(map(self.of, options)))
        if kind in ("VarRef", "Index") and (name := name_of(expression)):
            return self._variable(name)
        if kind == "Attribute":
            return self.of(fields["of"])
        if kind == "Unary":
            return _negated(self.of(fields["rhs"])) if "Minus" in fields["op"] else self.of(fields["rhs"])
        if kind == "Binary":
            return self._binary(fields["op"].removesuffix("Elem"), expression, fields["lhs"], fields["rhs"])
        if kind == "BuiltinCall":
            return self._builtin(fields["function"], list(map(self.of, fields["args"])))
        if kind == "ArrayComprehension":
            return self.of(fields["expr"])
        if kind == "FunctionCall":
            terms = list(map(self.of, fields["args"]))
            package, _, function = fields["name"]["name"].rpartition(".")
            return self._builtin(function.title(), terms) if package == "Modelica.Math" else None
        return None

    def _options(self, kind: str, fields: Json) -> list[Json] | None:
        """The branches of an `if`, or the elements of an array."""
        if kind == "If":
            for condition, _ in fields["branches"]:
                self.of(condition)
            return [*(value for _, value in fields["branches"]), fields["else_branch"]]
        return list(fields["elements"]) if kind == "Array" else None

    def _variable(self, name: str) -> _Term | None:
        variable = variable_of(self._flat, name)
        if not variable:
            return _Term(_SECOND, is_time=True) if name == "time" else None
        with suppress(UnitError):
            if variable["unit"] and not is_logarithmic(variable["unit"]):
                unit = parse_unit(variable["unit"])
                return _Term(unit, () if variable["name"] in self._differences else ((round(unit.offset, 6), 1),))
        return None

    def _binary(self, operator: str, whole: Json, left: Json, right: Json) -> _Term | None:
        if operator in _SIGNS:
            return _sum(list(self._summands(whole)), is_closed=False)
        if operator in _RELATIONS:
            self.equate(left, right)
            return None
        first, second = self.of(left), self.of(right)
        if operator in _POWERS:
            return _product(first, second, _POWERS[operator])
        if operator == "Exp" and first and (power := number_of(right)) is not None:
            return _power(first, power)
        return None

    def _summands(self, expression: Json) -> Iterator[_Term | None]:
        kind, fields = tagged(expression)
        if kind == "Binary" and (sign := _SIGNS.get(fields["op"].removesuffix("Elem"))):
            yield from self._summands(fields["lhs"])
            yield from (term if sign > 0 else _negated(term) for term in self._summands(fields["rhs"]))
        else:
            yield self.of(expression)

    def _builtin(self, function: str, terms: Sequence[_Term | None]) -> _Term | None:
        if function in CHOOSES:
            return _one_of(terms)
        if function in ("Mod", "Rem", "Atan2"):
            both = _one_of(terms)
            return both if function != "Atan2" else _Term(replace(_PURE, text="rad")) if all(terms) else None
        if not (first := terms[KEEPS_UNIT.get(function, 0)] if terms else None):
            return None
        if function in KEEPS_UNIT:
            return first
        if function == "Der":
            return _product(replace(first, levels=()), _Term(_SECOND), -1)
        if function == "Sqrt":
            return _power(first, 0.5)
        if function in _OF_PURE_NUMBERS and not first.is_time:
            if first.unit.dimension or not math.isclose(first.unit.scale, 1):
                wanted = "radians" if function in ("Sin", "Cos", "Tan") else "a pure number"
                raise _DisagreementError(f"{function.lower()} takes {wanted}, not {first.unit.text}; convert it")
            return _Term(replace(_PURE, text="rad") if function.startswith("A") else _PURE)
        return None


def _negated(term: _Term | None) -> _Term | None:
    return replace(term, levels=tuple((zero, -count) for zero, count in term.levels)) if term and term.levels else term


def _one_of(terms: Sequence[_Term | None]) -> _Term | None:
    known = [term for term in terms if term]
    for other in known[1:]:
        _sum([known[0], _negated(other)], is_closed=True)
    return min(known, key=lambda term: term.is_time, default=None)


def _sum(terms: Sequence[_Term | None], is_closed: bool) -> _Term | None:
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


def _product(first: _Term | None, second: _Term | None, power: int) -> _Term | None:
    if not (first and second):
        return None
    one, other = first.unit, second.unit
    text = f"{one.text}{'.' if power > 0 else '/'}{_grouped(other)}"
    dimension = _dimension([*one.dimension, *((name, power * size) for name, size in other.dimension)])
    unit = Unit(text, dimension, one.scale * other.scale**power)
    # A gain leaves a temperature on its scale.
    scaled = first if not other.dimension else second if not one.dimension and power > 0 else None
    return _Term(unit, scaled.levels if scaled else ())


def _power(term: _Term, power: float) -> _Term | None:
    unit = term.unit
    if power == 4 and any(zero and count for zero, count in term.levels or ()):
        raise _DisagreementError(f"a fourth power needs an absolute temperature, not {unit.text}; convert it to K")
    with suppress(OverflowError):
        if scale := unit.scale**power:
            dimension = _dimension((name, size * power) for name, size in unit.dimension)
            return _Term(Unit(f"{_grouped(unit)}^{power:g}", dimension, scale))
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
