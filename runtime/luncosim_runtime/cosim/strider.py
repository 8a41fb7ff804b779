"""What a stride asks of each part of a run. A stride is many ticks taken at once, of which only the last is sampled."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.cosim.participant import Values


class Stride(Struct, frozen=True):
    start: int
    ticks: int  # an even number
    before: Values  # the ports at its start
    scales: Values  # the size against which each port's errors count
    fineness: int  # by which a finer run divides its steps

    @property
    def end(self) -> int:
        return self.start + self.ticks


class Strider:
    """Any False drops the stride, and a shorter one is tried. So whatever happens, happens in an ordinary tick.

    Call order: `reach`; then with the clock at the stride's end `depart`, `arrive` once or more, `allows`; then `end`.
    """

    inputs: Sequence[int] = ()  # the slots that it reads
    staleness = 0  # in ticks: how long its outputs may go without being worked out, between strides

    def reach(self, tick: int) -> int:
        """The last tick at which a stride from this one may end."""
        return NEVER

    def depart(self, stride: Stride) -> bool:
        """Go through the first half, with the inputs that the stride starts with."""
        return True

    def arrive(self, stride: Stride) -> bool:
        """Go from there to the end, with the inputs as they are now, and write the outputs."""
        return True

    def allows(self, stride: Stride, low: Values, high: Values) -> bool:
        """Whether nothing would happen while each port stays within those bounds."""
        return True

    def end(self, is_taken: bool) -> None:
        """Keep where it arrived, or be as before it departed."""


@runtime_checkable
class Striding(Protocol):
    """A participant that need not be stepped in each of its periods."""

    def strider(self) -> Strider | None: ...


class Periodic(Strider):
    """Stands for any other participant, which holds its outputs between its communication points."""

    def __init__(self, period: int) -> None:
        self._period = period

    def reach(self, tick: int) -> int:
        return tick if not tick % self._period else tick + -tick % self._period - 1
