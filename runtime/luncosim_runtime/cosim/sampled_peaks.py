"""How far a smooth port that is only sampled may have gone between its samples. Two runs can miss a peak alike."""

from collections.abc import Iterable

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curve

_JUMP = 4  # a change that is so many times those beside it is a jump, which says nothing of a peak
_BRIEF = np.array([1e-4, 2e-4])  # ticks after a sample, so that a peak adds nothing to an integral


class SampledPeaks:
    """Gives a finer run's monitors each such peak, for a moment after the sample beside it."""

    SAVED = ("_ticks", "_rows")

    def __init__(self, slots: Iterable[int]) -> None:
        self._slots = sorted(slots)
        self._ticks, self._rows = np.zeros(0, np.int64), np.zeros((0, len(self._slots)))  # the last three

    def of_block(self, ticks: Ticks, rows: Values) -> dict[int, Curve]:
        known = len(self._ticks)
        ticks, rows = np.append(self._ticks, ticks), np.vstack((self._rows, rows[:, self._slots]))
        self._ticks, self._rows = ticks[-3:], rows[-3:]
        if len(ticks) < 3:
            return {}
        with np.errstate(all="ignore"):
            # In one tick, since a stride that bows is held against the limits as it is taken.
            beyond = _beyond(np.diff(rows, axis=0) / np.diff(ticks)[:, np.newaxis])
        beyond[: max(known - 2, 0)] = 0
        curves = {}
        for column in np.flatnonzero(beyond.any(axis=0)).tolist():
            at = np.flatnonzero(beyond[:, column])
            samples = rows[at + 1, column]
            values = np.column_stack((samples + beyond[at, column], samples))
            curves[self._slots[column]] = Curve(np.add.outer(ticks[at + 1], _BRIEF).ravel(), values.ravel())
        return curves


def _beyond(changes: Values) -> Values:
    """From the middle of each three samples to a peak or a trough among them, or 0."""
    is_tie = (changes[1:-1] == 0) & (changes[:-2] * changes[2:] < 0)  # a turn midway between two equal samples
    sizes = np.abs(changes)
    earlier = np.vstack((np.full_like(sizes[:1], np.inf), sizes[:-2]))
    into = np.sign(changes[:-1]) * np.minimum(sizes[:-1], _JUMP * np.maximum(earlier, sizes[1:]))
    out = np.sign(changes[1:]) * np.minimum(sizes[1:], _JUMP * np.maximum(earlier, sizes[:-1]))
    into[1:][is_tie] = changes[:-2][is_tie]
    # A pass overhead is sharper than a parabola, but rises no further than the steeper side would take it.
    turn = np.sign(into) * np.maximum(np.abs(into), np.abs(out))
    # With no turn in the samples, as at a run's two ends, the parabola through them may still have one.
    slope, bend = (into + out) / 2, out - into
    vertex = np.where((np.abs(slope) < np.abs(bend)) & (into * out > 0), -slope * slope / (2 * bend), 0.0)
    return np.nan_to_num(np.where(into * out < 0, turn, vertex), posinf=0.0, neginf=0.0)
