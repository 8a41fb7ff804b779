"""One scalar use of a clocked operator. Its symbol stands for its result until the clocks are known."""

from collections.abc import Sequence
from fractions import Fraction

from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.language.syntax import Span


class Use(Struct, frozen=True, eq=False):
    name: str
    symbol: SX
    at: Span
    joined: Sequence[SX]  # the expressions that are on the same clock as its result


class Solver(Use, frozen=True):
    """`Clock(c, solverMethod)`"""

    method: str


class Sample(Use, frozen=True):
    source: SX


class Hold(Use, frozen=True):
    source: SX


class Conversion(Use, frozen=True):
    """From one clock to another. Each reads the latest value of its source."""

    source: SX  # a variable, a clock, or a fresh symbol for `value`
    value: SX | None
    amount: Fraction | None  # a factor, or a shift in periods. None if it is left to be inferred


class Periodic(Use, frozen=True):
    period: Fraction | SX


class Varying(Use, frozen=True):
    """The variable that it is joined to says at each tick how far off the next one is."""

    resolution: int


class Triggered(Use, frozen=True):
    condition: SX
    start_interval: SX


Source = Periodic | Varying | Triggered
