"""Sets the unit that a measure states against the quantities and numbers from which its port is computed."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from math import isclose, prod
from typing import NamedTuple

from luncosim_core.units import Unit, UnitError, parse_unit
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.levels import value_of
from luncosim_runtime.preflight.judged_units import LARGEST_GAIN

_ICE_POINT = 273.15
_MOST_DEPTH = 100


class _Implied(NamedTuple):
    """The unit that a term would have, if its numbers were all conversions."""

    dimension: tuple[tuple[str, float], ...] = ()
    scale: float = 1.0
    offset: float = 0.0


def is_at_odds(port: t.Term, stated: Unit, definitions: Mapping[t.Term, t.Term]) -> bool:
    """As W is with `P / 1000`, and K with `T - 273.15`. Numbers may make any other kind of quantity."""
    found = _Tracer(definitions).implied(port, 0)
    if not stated.dimension or dict(found.dimension) != dict(stated.dimension):
        return False
    is_alike = 1 / LARGEST_GAIN <= found.scale / stated.scale <= LARGEST_GAIN
    return not (is_alike and bool(round(found.offset)) == bool(stated.offset))


class _Tracer:
    def __init__(self, definitions: Mapping[t.Term, t.Term]) -> None:
        self._definitions, self._known = definitions, dict[t.Term, _Implied]()

    def implied(self, term: t.Term, depth: int) -> _Implied:
        if term not in self._known:
            self._known[term] = _Implied()  # a loop adds nothing
            if depth < _MOST_DEPTH:
                with suppress(UnitError, ArithmeticError):
                    self._known[term] = self._of(term, depth + 1)
        return self._known[term]

    def _of(self, term: t.Term, depth: int) -> _Implied:
        if term is t.TIME or (isinstance(term, t.Variable) and term.unit):
            unit = parse_unit(term.unit if isinstance(term, t.Variable) else "s")
            return _Implied(unit.dimension, unit.scale, unit.offset)
        if number := value_of(term):
            return _Implied(scale=1 / abs(number))
        match term:
            case t.Variable() if term in self._definitions:
                return self.implied(self._definitions[term], depth)
            case t.Operation("*" | "/" as name, operands):
                each = [(self.implied(it, depth), -1 if at and name == "/" else 1) for at, it in enumerate(operands)]
                powers = defaultdict[str, float](float)
                for it, sign in each:
                    for base, power in it.dimension:
                        powers[base] += sign * power
                return _Implied(tuple(it for it in powers.items() if it[1]), prod(it.scale**sign for it, sign in each))
            case t.Sum(summands):
                found = self._first([it for it, _ in summands], depth)
                numbers = ((value_of(it) or 0) * (-1 if negated else 1) for it, negated in summands)
                shift = sum(it for it in numbers if isclose(abs(it), _ICE_POINT, rel_tol=1e-3))
                return found._replace(offset=found.offset - shift)
            case t.Choice(options) | t.Operation("min" | "max" | "abs" | "noEvent" | "pre", options):
                return self._first(list(options), depth)
        return _Implied()

    def _first(self, terms: list[t.Term], depth: int) -> _Implied:
        """Of alternatives or summands, which share a unit."""
        return next((found for it in terms if (found := self.implied(it, depth)).dimension), _Implied())
