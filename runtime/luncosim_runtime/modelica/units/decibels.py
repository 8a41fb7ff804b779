"""A level in dBm or dBW counts from a reference, and a gain counts from none. The references must cancel."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, product

from luncosim_core.units import DECIBEL_GAINS, DECIBEL_ZEROS
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.levels import value_of
from luncosim_runtime.modelica.units.measures import DisagreementError
from luncosim_runtime.modelica.units.products import Product

_Signed = Sequence[tuple[t.Term, float]]
_Products = Callable[[t.Term], list[Product]]
WATTS = (("length", 2.0), ("mass", 1.0), ("time", -3.0))
_MOST_SUMS, _MOST_TERMS, _MOST_LINKS = 16, 64, 4


def check_references(left: t.Term, right: t.Term, definitions: Mapping[t.Term, t.Term], products: _Products) -> None:
    variables = (it for it in t.within(left, right) if isinstance(it, t.Variable))
    if not any(map(_reference, t.within(*(definitions.get(it, it) for it in variables)))):
        return
    for summands in _sums(t.Sum([(left, False), (right, True)]), 1, definitions, _MOST_LINKS):
        levels = [(name, sign) for it, sign in summands if (name := _reference(it))]
        rest = [(it, sign) for it, sign in summands if not _reference(it)]
        zeros = [sign * DECIBEL_ZEROS[name] for name, sign in levels]
        unmet = sum(sign for _, sign in levels)
        logs = [(zero, sign / 10) for it, sign in rest if (zero := _zero_of_logarithm(it, products)) is not None]
        if len(logs) == 1 and math.isclose(logs[0][1], -unmet):
            zeros.append(math.prod(logs[0]))
        elif abs(unmet) > 1e-9:
            # A number or a logarithm may be a level too.
            if all(isinstance(it, t.Variable) and it.unit in DECIBEL_GAINS for it, _ in rest):
                raise DisagreementError(
                    f"the levels in {levels[0][0]} do not balance; a level and a gain in dB make a level, "
                    "one level less another is in dB, and powers add only in W"
                )
            continue
        if need := round(sum(zeros), 9):
            numbers = [sign * (value_of(it) or 0) for it, sign in rest if not getattr(it, "unit", "")]
            if not any(math.isclose(it, need, rel_tol=1e-6) for it in (*numbers, sum(numbers))):
                raise DisagreementError(
                    f"the levels start from zeros that are {abs(need):g} dB apart; dBW counts from 1 W, and "
                    "dBm is dBW + 30, so write that number"
                )


def _zero_of_logarithm(term: t.Term, products: _Products) -> float | None:
    """In dBW, the power whose logarithm is 0: its unit, or the unit of power that it is divided by."""
    if not (isinstance(term, t.Operation) and term.name == "log10"):
        return None
    zeros = set()
    for part in products(term.operands[0]):
        below = [(value_of(it), unit) for it, unit, power in part.factors if power == -1 and unit.dimension == WATTS]
        match part.measure.unit.dimension, below:
            case (), [(1 | 1e-3 | 1e3 as value, unit)]:
                watts = value * unit.scale
            case dimension, _ if dimension == WATTS:
                watts = 1.0
            case _:
                return None
        # Other numbers are gains and losses, but a power of a thousand converts.
        steps = [math.log(abs(it), 1000) for it in (*part.numbers, *part.gains) if 0 < abs(it) < math.inf]
        if any(abs(it) > 0.5 and not math.isclose(it, round(it)) for it in steps):
            return None
        zeros.add(round(10 * math.log10(watts * part.measure.unit.scale) - 30 * sum(map(round, steps)), 6))
    return zeros.pop() if len(zeros) == 1 else None


def _reference(term: t.Term) -> str:
    """Also of a density, such as dBm/Hz."""
    name = re.split(r"\W", term.unit)[0] if isinstance(term, t.Variable) and term.unit.startswith("dB") else ""
    return name if name in DECIBEL_ZEROS else ""


def _sums(term: t.Term, sign: float, definitions: Mapping[t.Term, t.Term], links: int) -> list[_Signed]:
    """One for each branch that it may take."""
    match term:
        case t.Sum(summands):
            parts = [_sums(it, -sign if negated else sign, definitions, links) for it, negated in summands]
            sums = ([it for part in chosen for it in part] for chosen in islice(product(*parts), _MOST_SUMS))
            return [it if len(it) <= _MOST_TERMS else [(t.UNKNOWN, 1)] for it in sums]
        case t.Choice(options, [_, *_]) | t.Operation("min" | "max", [_, _] as options):
            return [it for option in options for it in _sums(option, sign, definitions, links)][:_MOST_SUMS]
        case t.Operation("*", [one, other]) if number := t.number_of(one) or t.number_of(other):
            return _sums(other if t.number_of(one) else one, sign * number, definitions, links)
        case t.Operation("/", [above, below]) if number := t.number_of(below):
            return _sums(above, sign / number, definitions, links)
        case t.Operation(name, operands) if name in t.KEEPS_UNIT and name not in ("abs", "sum"):
            return _sums(operands[t.KEEPS_UNIT[name]], sign, definitions, links)
        case t.Variable() if links and term in definitions and t.UNKNOWN not in t.parts(definitions[term]):
            return _sums(definitions[term], sign, definitions, links - 1)
    return [[(term, sign)]]
