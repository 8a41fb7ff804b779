"""Numbers that convert what needs no conversion, and the 2 pi between cycles and radians in a phase."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from luncosim_core.units import Unit
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.factors import may_convert, unconverted_rate
from luncosim_runtime.modelica.units.levels import value_of
from luncosim_runtime.modelica.units.measures import DisagreementError, Measure
from luncosim_runtime.modelica.units.products import Powers, Product, tidy

_RATE, _SPEED = (("time", -1.0),), (("length", 1.0), ("time", -1.0))
_TIME = (("time", 1.0),)
_STORES = ((("current", 1.0), ("time", 1.0)), (("length", 2.0), ("mass", 1.0), ("time", -2.0)))  # charge and energy
_OF_TIMES = (3600, 86400, 3.6e6)
_OF_SPANS = (24, 60, 1440, 3600, 86400)
_OF_ANGLES = (180 / math.pi, 30 / math.pi)
_MAY_BE_GAINS = (3.6, math.tau, 10, 24, 60, 100, 1e3, 1e5, 1e6, 1e9)
_MOST_NUMBERS = 10
_LARGEST_COUNT = 50  # a larger parameter with no unit may be a conversion
_COUNTED_CYCLES = ((Unit("Hz", (("time", -1.0),), rotation="cycles"), 1.0),)  # in the integral of a frequency
_LARGEST_COEFFICIENT = math.log(150)  # as the 100 of a percentage


def check_surplus(part: Product, wanted: Unit) -> Iterator[tuple[str, float]]:
    """Gives each variable with a factor that may be a gain, until a value comes in the unit that it converts from."""
    unit = part.measure.unit
    for term, own, power in part.factors:
        span = value_of(term) if own.dimension == _TIME else None
        if span in _OF_TIMES and span and unit.dimension != wanted.dimension and span**power in part.numbers:
            raise DisagreementError(f"the factor {span:g} is there twice, as a number and as a time; remove the time")
    if not part.numbers or unit.dimension != wanted.dimension:
        return
    need = unit.scale / wanted.scale
    is_undone = any(not 1 / _LARGEST_COUNT < abs(it) < _LARGEST_COUNT for it in part.gains)
    if not is_undone and (number := _surplus(part.numbers, part.powers, wanted, need)):
        raise _converts_nothing(number)
    is_alike = math.isclose(need, 1) and {unit.rotation, wanted.rotation} != {"cycles", "radians"}
    for number in _among(part.numbers, _MAY_BE_GAINS) if is_alike else ():
        for term, _, power in part.factors:
            if isinstance(term, t.Variable) and term.home != "function" and abs(power) == 1:
                yield term.name, number**power


def check_prefix(left: t.Term, right: t.Term, of: Callable[[t.Term], Measure | None]) -> None:
    """A quantity by itself, scaled by a thousand, is being converted."""
    match right:
        case t.Operation("*" | "/", [whole, t.Number(number)]) | t.Operation("*", [t.Number(number), whole]):
            own, wanted = of(whole), of(left)
            is_lone = isinstance(left, t.Variable) and not isinstance(whole, t.Sum) and number in (1e3, 1e-3)
            if not (is_lone and own and wanted and own.unit.dimension) or own.is_time:
                return
            if own.unit.dimension == wanted.unit.dimension and math.isclose(own.unit.scale, wanted.unit.scale):
                raise _converts_nothing(number)


def check_natural_frequency(
    left: t.Term, right: t.Term, of: Callable[[t.Term], Measure | None], products: Callable[[t.Term], list[Product]]
) -> None:
    """The root of a stiffness over a mass, or the like, counts radians."""
    match right:
        case t.Operation("sqrt", [square]) | t.Operation("/", [t.Number(1), t.Operation("sqrt", [square])]):
            wanted, inner = of(left), (of(it) for it in t.within(square) if isinstance(it, t.Variable))
            if wanted and wanted.unit.rotation == "cycles" and not any(it and it.unit.rotation for it in inner):
                for part in products(right):
                    is_rate = part.measure.unit.dimension == wanted.unit.dimension
                    if is_rate and all(_is_round(it * it) for it in (*part.numbers, *part.gains) if it):
                        raise DisagreementError(f"this root is in rad/s, not {wanted.unit.text}; divide it by 2 * pi")


def check_phase(function: str, part: Product) -> None:
    pure = [(value_of(it), unit) for it, unit, _ in part.factors if not unit.dimension]  # one may hold the 2 pi
    if any(it is None and not unit.rotation for it, unit in pure) or part.measure.unit.dimension:
        return
    powers = _COUNTED_CYCLES if re.fullmatch(r"Hz\.s", tidy(part).text) else part.powers
    numbers = (*part.numbers, *part.gains, *(it or 1.0 for it, _ in pure))
    if slip := _phase_slip(numbers, powers, part.measure.unit.scale):
        raise DisagreementError(f"{function} takes radians, and {slip}")


def _converts_nothing(number: float) -> DisagreementError:
    return DisagreementError(
        f"the declared units agree without the factor {max(number, 1 / number):.6g}, so it converts nothing; "
        'remove it, declare the unit that it converts from, or if it is a gain make it a parameter with unit = "1"'
    )


def check_rate(found: Product) -> None:
    if number := _surplus_hour(found.numbers, found.powers, found.measure.unit):
        raise _converts_nothing(number)
    if factor := unconverted_rate(unit := tidy(found), (*found.numbers, *found.gains)):
        raise DisagreementError(
            f"a derivative is for each second, but 1 {unit.text} is {factor:.6g} 1/s; write that factor"
        )


def _surplus(numbers: Sequence[float], factors: Powers, wanted: Unit, need: float) -> float | None:
    """In a product that is the right quantity, and that `need` converts: a further conversion that is hardly a gain."""
    units = [unit for unit, _ in factors]
    known: list[float] = [*_OF_TIMES] if any(it.dimension for it in units) else []
    if math.isclose(need, 1):
        known += _OF_ANGLES if wanted.rotation and any(it.rotation for it in units) else ()
        known += _OF_ANGLES[1:] if wanted.dimension and any(it.rotation and it.dimension for it in units) else ()
        match factors:
            case [(unit, 1)] if unit.dimension == _SPEED:
                known.append(3.6)
            case [(unit, 1)] if unit.dimension == _RATE and "" != unit.rotation == wanted.rotation:
                known.append(math.tau)
            case [(unit, 1)] if unit.text == "%":
                known.append(100)
    elif not any(it.rotation for it in units) and any(math.isclose(max(need, 1 / need), it) for it in _OF_SPANS):
        spare = math.prod(map(abs, numbers)) / need  # one step too many, as in hours / 3600 / 24
        if any(math.isclose(spare, it if need > 1 else 1 / it) for it in (24, 60)):
            return spare
    return next(_among(numbers, known, need), None)


def _surplus_hour(numbers: Sequence[float], factors: Powers, whole: Unit) -> float | None:
    """In a share of a store for each second, whose state has no unit."""
    is_share = whole.dimension == _RATE and math.isclose(whole.scale, 1)
    is_share &= any(unit.dimension in _STORES and power < 0 for unit, power in factors)
    return next((it for it in _among(numbers, _OF_TIMES) if is_share and it < 1), None)


def _among(numbers: Sequence[float], known: Sequence[float], need: float = 1) -> Iterator[float]:
    """Each, or its inverse, that some of the numbers make and the rest do not undo."""
    sizes = [math.log(abs(it)) for it in numbers if 0 < abs(it) < math.inf]
    if len(sizes) == len(numbers) <= _MOST_NUMBERS:
        made = [sum(it) for count in (1, 2, 3) for it in combinations(sizes, count)]
        spare = sum(sizes) - math.log(need)
        for size in (sign * math.log(it) for it in known for sign in (1, -1)):
            if abs(spare - size) < min(abs(spare), _LARGEST_COEFFICIENT) and any(abs(it - size) < 1e-3 for it in made):
                yield math.exp(size)


def _phase_slip(numbers: Sequence[float], factors: Powers, scale: float) -> str:
    """What is wrong with a product that is taken as radians, if one angle or frequency makes it."""
    turning = [(unit, power) for unit, power in factors if unit.rotation]
    is_usable = all(0 < abs(it) < math.inf for it in numbers) and len(numbers) <= _MOST_NUMBERS
    if [(unit.text, power) for unit, power in turning] == [("rad", 1)] and any(_among(numbers, _OF_ANGLES[:1])):
        return "the angle is in rad already; remove the conversion, or declare it in deg"
    if not is_usable or [(unit.dimension, power) for unit, power in turning] != [(_RATE, 1)]:
        return ""
    rate = turning[0][0]
    if rate.rotation == "radians":
        odd = [it for it in numbers if not _is_round(it)]
        is_doubled = len(odd) == 1 and any(math.isclose(odd[0], it, rel_tol=1e-3) for it in (math.pi, math.tau))
        if is_doubled:
            return f"{rate.text} counts radians already; remove the 2 * pi, or declare the frequency in Hz"
        need = scale
    else:
        need = scale * (math.tau if rate.rotation == "cycles" else 1)
    lacks_pi = rate.rotation != "radians" and all(map(_is_round, numbers))
    lacks_pi &= not math.isclose(abs(math.prod(numbers)), need, rel_tol=0.02)
    if lacks_pi or not (math.isclose(scale, 1) or may_convert([math.log(abs(it)) for it in numbers], math.log(need))):
        return f"the term in {rate.text} needs a factor of {need:.6g} to give them; write it, as in 2 * pi * f * time"
    return ""


def _is_round(number: float) -> bool:
    """Whether it holds no pi: it or its inverse has two digits."""
    sizes = (abs(number), 1 / abs(number))
    return any(math.isclose(it, float(f"{it:.2g}")) for it in sizes)
