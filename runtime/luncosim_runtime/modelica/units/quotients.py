"""A quotient of like quantities is a pure number only once their scales are converted."""

import math
from collections.abc import Iterable

from luncosim_core.units import Unit
from luncosim_runtime.modelica.units.factors import missing_factor
from luncosim_runtime.modelica.units.measures import DisagreementError
from luncosim_runtime.modelica.units.products import Product, tidy

_PURE = Unit("1", ())


def check_quotients(parts: Iterable[Product], beside: float = 1) -> None:
    """Of a term that is taken as a pure number. `beside` is a number that it meets, which may hold the conversion."""
    for part in parts:
        unit, units = tidy(part), [it for it, _ in part.powers]
        # A percentage or an angle among them says which scale the result is in.
        is_plain = all(not it.rotation and (it.dimension or it.scale == 1) for it in units)
        if not is_plain or unit.dimension or math.isclose(unit.scale, 1):
            continue
        if factor := missing_factor(unit, (*part.numbers, *part.gains, 1 / beside), _PURE):
            raise DisagreementError(
                f"a quotient in {unit.text} is no pure number (1 {unit.text} is {factor:.6g}); "
                "write that factor, or use one unit"
            )
