"""Whether the numbers in a product could be the conversion that its units need."""

import math
import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from luncosim_core.units import GRAVITIES, Unit, UnitError, conversion

_COEFFICIENT = math.log(3)  # how far a conversion may be off, when one number holds it and a coefficient too
_MOST_NUMBERS = 10
_ANGLE, _CYCLE = re.compile(r"rad|deg(?![CFR])|°(?![CFR])|arc|rev|rpm|sr"), re.compile(r"Hz|rev|rpm")
_TURN, _PER_RADIAN = re.compile(r"rev|rpm"), re.compile(r"rad|N[.*]?m\b")  # a torque is work for each radian
_CONVERSIONS = tuple(map(math.log, (3.6, 24, 60, 180, 1e3, 1440, 3600, 86400, 1e6, 3.6e6, 1e9)))
_PARTS = (*_CONVERSIONS, math.log(math.pi), math.log(math.tau))
_EXACT = 0.003  # as in 57.3 or 0.105
_ROUNDED = 0.02  # as in 6.28 or 57
_SMALL = math.log(10)  # a number up to this is a coefficient, with no conversion folded into it
_PER_MINUTE = re.compile(r"\(?(?:1/min|min-1)\)?")
_LONE = re.compile(r"[^\W\d]+")  # one symbol
_PER_SECOND = Unit("1/s", (("time", -1.0),))


def without_gravity(unit: Unit, numbers: Sequence[float], wanted: Unit) -> tuple[Unit, Sequence[float]]:
    """A well-known gravity is in m/s2, if that makes the product the right quantity."""
    have, want = dict(unit.dimension), dict(wanted.dimension)
    lack = {it: size for it in {*have, *want} if (size := want.get(it, 0) - have.get(it, 0))}
    if (power := lack.get("length")) and lack == {"length": power, "time": -2 * power} and abs(power) <= 1:
        for at, number in enumerate(numbers):
            if any(math.isclose(number, it**power, rel_tol=4e-3) for it in GRAVITIES):
                text = f"{unit.text}{'.' if power > 0 else '/'}(m/s2)" + f"^{abs(power):g}" * (abs(power) != 1)
                return Unit(text, wanted.dimension, unit.scale), (*numbers[:at], *numbers[at + 1 :])
    return unit, numbers


def unconverted_rate(unit: Unit, numbers: Sequence[float]) -> float | None:
    """The factor that a rate for each hour, minute or day lacks. Its state may count degrees, or thousandths."""
    if _ANGLE.search(unit.text) or not all(numbers) or not (factor := missing_factor(unit, (), _PER_SECOND)):
        return None
    sizes = [math.log(abs(it)) for it in numbers]
    if _is_decimal(need := math.log(factor), 1e-6) or not all(map(math.isfinite, sizes)):
        return None
    if all(abs(it) < _SMALL for it in sizes):
        return missing_factor(unit, numbers, _PER_SECOND)
    if len(sizes) > _MOST_NUMBERS or not all(abs(it) < _SMALL or _is_decimal(it, 1e-6) for it in _coefficients(sizes)):
        return None  # one may have the factor folded into it
    return None if any(_is_decimal(it - need, _ROUNDED) for it in _subsets(sizes)) else factor


def _is_decimal(size: float, slack: float) -> bool:
    """Whether it is the logarithm of a power of ten."""
    return abs(math.remainder(size, math.log(10))) < slack


def missing_factor(unit: Unit, numbers: Sequence[float], wanted: Unit, gains: Sequence[float] = ()) -> float | None:
    """What converts `unit` to `wanted`, if these factors of the product cannot be doing so.

    `gains` are parameters. One is a count or a share unless it is the very factor, or a plain part of one.
    """
    numbers = [it for it in numbers if abs(it) != 1]
    if not all(0 < abs(it) < math.inf for it in (*numbers, *gains)) or len(numbers) > _MOST_NUMBERS:
        return None
    if not wanted.dimension and bool(_ANGLE.search(unit.text)) != bool(_ANGLE.search(wanted.text)):
        return None  # a slope for each degree
    is_rate = bool(unit.rotation and wanted.rotation)
    try:
        factor, _ = conversion(replace(unit, rotation=""), replace(wanted, rotation="") if is_rate else wanted)
    except UnitError:  # the numbers carry a unit
        return None
    if wanted.rotation and _PER_MINUTE.fullmatch(unit.text):
        factor *= math.tau  # data sheets write rpm so
    # A formula may count turns or radians.
    both = f"{unit.text} {wanted.text}"
    is_open = _CYCLE.search(both) and not (_TURN.search(both) and _PER_RADIAN.search(both))
    turns: tuple[int, ...] = (0, 1, -1) if is_open else (0,)
    if is_rate:  # but here both say which
        turns = ((unit.rotation == "cycles") - (wanted.rotation == "cycles"),)
    is_lone = is_rate or bool(wanted.dimension and _LONE.fullmatch(unit.text))
    needs = [math.log(factor) + turn * math.log(math.tau) for turn in turns]
    sizes = [math.log(abs(it)) for it in numbers]
    of_gains = [math.log(abs(it)) for it in gains]
    plain = [it for it in of_gains if any(abs(abs(it) - part) < _EXACT for part in _PARTS)][:_MOST_NUMBERS]
    for need in needs:
        if (_converts if is_lone else may_convert)(sizes, need) or any(abs(it - need) < _EXACT for it in of_gains):
            return None
        if plain and any(abs(it - need) < _ROUNDED for it in _subsets([*sizes, *plain][-_MOST_NUMBERS:])):
            return None
    return math.exp(needs[0])


def _converts(sizes: Sequence[float], need: float) -> bool:
    """A quantity by itself takes the very number. A divisor may also halve it, as from a diameter to a radius."""
    needs = (need, need - math.log(2)) if need < 0 else (need,)
    turns = [it for it in sizes if abs(abs(it) - math.log(math.pi)) < _EXACT]  # as in `4 * pi * f`
    chosen = [0, *_subsets(sizes), *(it + math.copysign(math.log(2), it) for it in turns)]
    return any(abs(it - each) < _ROUNDED for it in chosen for each in needs)


def _subsets(sizes: Sequence[float]) -> list[float]:
    """The sum of each."""
    chosen: list[float] = []
    for size in sizes:
        chosen += [size, *(it + size for it in chosen)]
    return chosen


def may_convert(sizes: Sequence[float], need: float) -> bool:
    """In logarithms: some of them come near the need, or together they are nearer to it than to 1."""
    chosen = _subsets(sizes)
    if abs(need) < 1e-6:
        return True
    others = list(_coefficients(sizes))
    if len(others) < len(sizes) and all(abs(it) < _SMALL for it in others):  # it is written out, so it must be right
        return any(abs(it - need) < _ROUNDED for it in chosen)
    whole = sum(sizes)
    return abs(whole - need) < abs(whole) or any(abs(it - need) < _COEFFICIENT for it in chosen)


def _coefficients(sizes: Iterable[float]) -> Iterable[float]:
    """Those that are not the plain numbers of conversions, such as 60 and 1000."""
    return (size for size in sizes if not any(math.isclose(abs(size), it) for it in _CONVERSIONS))
