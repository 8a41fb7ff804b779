"""What ports do between their samples. Times here are in ticks from the start of the run, and need not be whole."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

import numpy as np
from msgspec import Struct

from luncosim_runtime.cosim.participant import Values

_ROOM_BITS = 2**10  # between a period's start and its first point, for the points that share that time


class Trace(Struct, frozen=True):
    """Some outputs of one participant over one period, joined by straight lines.

    The first row is at the period's start, once its inputs are taken, and the last is what it will publish. Two rows
    at one time are a jump. An output with a period of one tick needs none while a straight line joins its samples.
    """

    slots: Sequence[int]
    ticks: Values
    rows: Values
    ends_in_mean: bool = False  # its samples are means over the tick, so the last row is no value that they took


class Tracing(Struct, frozen=True):
    """Which outputs something watches. Tracing them changes no sample, except through the substeps of an FMU."""

    slots: frozenset[int]
    keep: Callable[[Trace], None]  # with arrays that are not reused; from `step` if the period is over one tick
    only_read: frozenset[int] = frozenset()  # of those, the ones that are wanted just for what their readers miss


ACTIVE = 0.5  # from here up, a port that is read as a flag is true
UNTRACED = Tracing(frozenset(), lambda _trace: None)


class Curve(Struct, frozen=True):
    """The points of one port that its samples leave out, in strictly rising order. A jump is two points one bit apart.

    Each comes with the sample of tick `ceil(t)`. One on a whole tick is the true value of an output that is being held.
    Inside a stride, a port is on straight lines through its points. A held one has a point at the stride's first tick.
    """

    ticks: Values
    values: Values


Curves = Mapping[int, Curve]  # by slot
NO_CURVES: Curves = MappingProxyType({})


def merged(samples: Curve, curve: Curve | None) -> Curve:
    """All that is known of a port."""
    if curve is None:
        return samples
    ticks, firsts = np.unique(np.concatenate((curve.ticks, samples.ticks)), return_index=True)
    return Curve(ticks, np.concatenate((curve.values, samples.values))[firsts])


def values_at(ticks: Values, curve: Curve, continuous: bool) -> Values:
    """On straight lines between the points, or holding each until the next point or whole tick."""
    if not continuous:
        latest = curve.ticks[np.maximum(np.searchsorted(curve.ticks, ticks, side="right") - 1, 0)]
        ticks = np.maximum(latest, np.floor(ticks))
    return np.interp(ticks, curve.ticks, curve.values)


def once_begun(starts: Values) -> Values:
    """The first point of each period that starts then."""
    return np.asarray(starts + _ROOM_BITS * np.spacing(starts + 1))
