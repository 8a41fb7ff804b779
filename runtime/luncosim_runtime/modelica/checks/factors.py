"""Whether the numbers in a product could be the conversion that its units need."""

import math
import re
from collections.abc import Sequence

from luncosim_core.units import Unit, UnitError, conversion

_COEFFICIENT = math.log(3)  # how far a conversion may be off, when one number holds it and a coefficient too
_MOST_NUMBERS = 10
_ANGLE, _CYCLE = re.compile(r"rad|deg(?![CFR])|°(?![CFR])|arc|rev|rpm|sr"), re.compile(r"Hz|rev|rpm")


def missing_factor(unit: Unit, numbers: Sequence[float], wanted: Unit) -> float | None:
    """What converts `unit` to `wanted`, if these factors of the product cannot be doing so."""
    if not all(0 < abs(it) < math.inf for it in numbers) or len(numbers) > _MOST_NUMBERS:
        return None
    if not wanted.dimension and bool(_ANGLE.search(unit.text)) != bool(_ANGLE.search(wanted.text)):
        return None  # a slope for each degree
    try:
        factor, _ = conversion(unit, wanted)
    except UnitError:  # the numbers carry a unit
        return None
    # A formula may count turns or radians.
    turns = (0, 1, -1) if _CYCLE.search(f"{unit.text} {wanted.text}") else (0,)
    needs = [math.log(factor) + turn * math.log(math.tau) for turn in turns]
    sizes = [math.log(abs(it)) for it in numbers]
    return None if any(_may_convert(sizes, need) for need in needs) else factor


def _may_convert(sizes: Sequence[float], need: float) -> bool:
    """In logarithms: some of them come near the need, or together they are nearer to it than to 1."""
    chosen: list[float] = []
    for size in sizes:
        chosen += [size, *(it + size for it in chosen)]
    whole = sum(sizes)
    return abs(need) < 1e-6 or abs(whole - need) < abs(whole) or any(abs(it - need) < _COEFFICIENT for it in chosen)
