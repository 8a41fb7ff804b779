"""The band within which the sides of one of the standard library's relations are equal."""

from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.solving import Solution, order_discretes
from luncosim_runtime.modelica.translate.symbolic import both, choose, key

# The standard library counts on sides that differ only by rounding being equal. An open clutch compares a sum of
# accelerations that cancel with a torque of zero, and would chatter.
BAND = 1e-13


def overlap_looped_modes(flat: Flat, solution: Solution) -> None:
    """A relation that decides its own sides leaves its strict mode only once they meet.

    Otherwise the band moves a diode's switch off its knee, and for a small current neither mode holds.
    """
    for at in order_discretes(flat.discretes, solution).guessed if flat.banded else ():
        if (strict := flat.banded.get(key((item := flat.discretes[at]).symbol))) is not None:
            ((high, low),) = item.margins
            is_strict = item.symbol if strict else 1 - item.symbol
            low = low - BAND * is_strict
            definition = choose(both(is_strict, high > low), SX(strict), item.definition)
            flat.discretes[at] = replace(item, definition=definition, margins=((high, low),))
