"""Numbers that convert what needs no conversion, and the 2 pi between cycles and radians in a phase."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from luncosim_core.units import Unit
from luncosim_runtime.modelica.units.factors import may_convert

Powers = Sequence[tuple[Unit, float]]  # the factors of a product that have units
_RATE, _SPEED = (("time", -1.0),), (("length", 1.0), ("time", -1.0))
_STORES = ((("current", 1.0), ("time", 1.0)), (("length", 2.0), ("mass", 1.0), ("time", -2.0)))  # charge and energy
_OF_TIMES = (3600, 86400, 3.6e6)
_OF_ANGLES = (180 / math.pi, 30 / math.pi)
_MAY_BE_GAINS = (3.6, math.tau, 10, 24, 60, 100, 1e3, 1e5, 1e6, 1e9)
_MOST_NUMBERS = 10
_LARGEST_COEFFICIENT = math.log(150)  # as the 100 of a percentage


def surplus(numbers: Sequence[float], factors: Powers, wanted: Unit, need: float) -> float | None:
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
    return next(_among(numbers, known, need), None)


def surplus_hour(numbers: Sequence[float], factors: Powers, whole: Unit) -> float | None:
    """In a share of a store for each second, whose state has no unit."""
    is_share = whole.dimension == _RATE and math.isclose(whole.scale, 1)
    is_share &= any(unit.dimension in _STORES and power < 0 for unit, power in factors)
    return next((it for it in _among(numbers, _OF_TIMES) if is_share and it < 1), None)


def possible_conversions(numbers: Sequence[float]) -> Iterator[float]:
    """Those that may as well be gains, until a value is given in the unit that they convert from."""
    return _among(numbers, _MAY_BE_GAINS)


def _among(numbers: Sequence[float], known: Sequence[float], need: float = 1) -> Iterator[float]:
    """Each, or its inverse, that some of the numbers make and the rest do not undo."""
    sizes = [math.log(abs(it)) for it in numbers if 0 < abs(it) < math.inf]
    if len(sizes) == len(numbers) <= _MOST_NUMBERS:
        made = [sum(it) for count in (1, 2, 3) for it in combinations(sizes, count)]
        spare = sum(sizes) - math.log(need)
        for size in (sign * math.log(it) for it in known for sign in (1, -1)):
            if abs(spare - size) < min(abs(spare), _LARGEST_COEFFICIENT) and any(abs(it - size) < 1e-3 for it in made):
                yield math.exp(size)


def phase_slip(numbers: Sequence[float], factors: Powers, scale: float) -> str:
    """What is wrong with a product that is taken as radians, if one angle or frequency makes it."""
    turning = [(unit, power) for unit, power in factors if unit.rotation]
    is_usable = all(0 < abs(it) < math.inf for it in numbers) and len(numbers) <= _MOST_NUMBERS
    if [(unit.text, power) for unit, power in turning] == [("rad", 1)] and any(_among(numbers, _OF_ANGLES[:1])):
        return "the angle is in rad already; remove the conversion, or declare it in deg"
    if not is_usable or [(unit.dimension, power) for unit, power in turning] != [(_RATE, 1)]:
        return ""
    rate = turning[0][0]
    if rate.rotation == "radians":
        odd = [it for it in numbers if not is_round(it)]
        is_doubled = len(odd) == 1 and any(math.isclose(odd[0], it, rel_tol=1e-3) for it in (math.pi, math.tau))
        if is_doubled:
            return f"{rate.text} counts radians already; remove the 2 * pi, or declare the frequency in Hz"
        need = scale
    else:
        need = scale * (math.tau if rate.rotation == "cycles" else 1)
    lacks_pi = rate.rotation != "radians" and all(map(is_round, numbers))
    lacks_pi &= not math.isclose(abs(math.prod(numbers)), need, rel_tol=0.02)
    if lacks_pi or not (math.isclose(scale, 1) or may_convert([math.log(abs(it)) for it in numbers], math.log(need))):
        return f"the term in {rate.text} needs a factor of {need:.6g} to give them; write it, as in 2 * pi * f * time"
    return ""


def is_round(number: float) -> bool:
    """Whether it holds no pi: it or its inverse has two digits."""
    sizes = (abs(number), 1 / abs(number))
    return any(math.isclose(it, float(f"{it:.2g}")) for it in sizes)
