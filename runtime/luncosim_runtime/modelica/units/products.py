"""One of the products that an expression multiplies out to."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.units import Unit
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.measures import Measure

Powers = Sequence[tuple[Unit, float]]  # the factors of a product that have units


class Product(Struct, frozen=True):
    measure: Measure  # without the numbers
    numbers: tuple[float, ...] = ()
    gains: tuple[float, ...] = ()  # the values of parameters with no unit
    factors: tuple[tuple[t.Term, Unit, float], ...] = ()  # those with units, and their powers

    @property
    def powers(self) -> Powers:
        return [(unit, power) for _, unit, power in self.factors]

    @property
    def is_open(self) -> bool:
        """Whether it holds a number, which may carry any unit."""
        return bool(self.numbers or self.gains)


def tidy(found: Product) -> Unit:
    text = re.sub(r"\([1./]+\)", "1", found.measure.unit.text)
    text = re.sub(r"^(1[./])*1\.|[./]1\b", "", text)
    return replace(found.measure.unit, text=text)
