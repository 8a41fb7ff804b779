"""A tick's work as data: kernels and copies on fixed arrays, which machine code can repeat without Python."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values


class Copy(NamedTuple):
    source: Values
    target: Values
    slots: Iterable[int] | None = None  # of the target, if it is not filled whole


class Stamp(NamedTuple):
    """Writes the clock's tick."""

    target: Values


class Require(NamedTuple):
    """Unless the first number is at most this, the tick is taken back and left to Python."""

    values: Values
    most: float = 0.0


class RequireSame(NamedTuple):
    """Likewise, unless these are as they were when the burst began."""

    values: Values
    slots: Iterable[int] | None = None


Action: TypeAlias = Kernel | Copy | Stamp | Require | RequireSame


class Routine(NamedTuple):
    """What a participant's `step` and `publish` do in a tick in which nothing happens."""

    step: Sequence[Action] = ()
    publish: Sequence[Action] = ()
    state: Sequence[Values] = ()  # what those change and read again, beside the ports
    until: int = NEVER  # the last tick that it may lead to


class HasRoutine(Protocol):
    def routine(self, tick: int) -> Routine | None:
        """For the ticks from this one. None if it needs Python."""
