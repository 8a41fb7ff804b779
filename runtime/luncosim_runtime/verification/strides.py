"""Finds the ticks inside a stride that a verdict depends on, so that it is the same as if every tick had a row.

Ports are straight across a stride, but a norm, a product or a condition of them is not. A stride is looked at in a few
places, and is cut there unless nothing happens in it. Its pieces are then looked at in the same way.
"""

from collections.abc import Callable, Iterator

import numpy as np

from luncosim_runtime.verification.spans import Values
from luncosim_runtime.verification.timeline import Flags, Floats

# Takes some ticks of each stride, as a column that runs from its first to its last. Says which need no more rows.
IsPlain = Callable[[Floats], Flags]

_SHARES = np.linspace(0, 1, 9)[:, np.newaxis]
_MOST_AT_ONCE = 4096
_ROUNDING = 1e-14  # of the numbers that a value is made from
_STRAIGHT = 1e-7  # of a value's size


def pieces(ticks: Floats, is_plain: IsPlain) -> Iterator[Floats]:
    """Those ticks and more, in order and in bounded parts. Each part starts with the last tick of the one before."""
    pending = [(ticks, np.diff(ticks) > 1)]
    while pending:
        ticks, unseen = pending.pop()
        if not unseen.any():
            yield ticks
        elif (half := len(unseen) // 2) > _MOST_AT_ONCE:
            pending += [(ticks[half:], unseen[half:]), (ticks[: half + 1], unseen[:half])]
        else:
            start, stop = ticks[:-1][unseen], ticks[1:][unseen]
            # The ticks next to its ends show which way a value leaves and arrives.
            places = np.vstack((start, start + 1 + np.rint(_SHARES * (stop - start - 2)), stop))
            cuts = places[:, ~is_plain(places)]
            ticks = np.union1d(ticks, cuts)
            pending.append((ticks, np.isin(ticks[:-1], cuts[:-1]) & (np.diff(ticks) > 1)))


def is_steady(values: Values) -> Values:
    """Whether each column has one value all through."""
    return (values == values[0]).all(axis=0) if np.ndim(values) else np.True_


def never_turns(values: Values, size: Values) -> Values:
    """Whether each column only rises or only falls, but for the rounding of numbers of that size."""
    if not np.ndim(values):
        return np.True_
    steps, slack = np.diff(values, axis=0), _ROUNDING * np.max(np.broadcast_to(size, values.shape), axis=0)
    return ~((steps > slack).any(axis=0) & (steps < -slack).any(axis=0))


def is_straight(places: Floats, values: Floats, size: Floats) -> Values:
    chord = values[0] + (values[-1] - values[0]) * (places - places[0]) / (places[-1] - places[0])
    return ~(np.abs(values - chord) > np.max(_STRAIGHT * np.abs(values) + _ROUNDING * size, axis=0)).any(axis=0)
