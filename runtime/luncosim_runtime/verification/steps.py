"""Gives a clause's rows the moments between them that its verdict depends on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from luncosim_runtime.verification.between import PARTS, Landmarks, Whole
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.spans import Columns, Span, Values, exact
from luncosim_runtime.verification.timeline import Flags, Floats


class Rows(NamedTuple):
    signals: list[Floats]
    inside: Flags
    sure: Flags
    ticks: Floats
    lengths: Values  # since the row before, in parts of a tick


def with_landmarks(
    rows: Rows, before: Sequence[float], probes: Sequence[MeasureProbe], landmarks: Landmarks, fixed: Mapping[str, Span]
) -> tuple[Rows, bool]:
    """Also whether some were lost. `before` has the signals of the row before the first, and whether it was sure."""
    after = np.array(rows.signals)
    start = np.column_stack((before[:-1], after[:, :-1]))
    is_moving, is_hiding = np.array([(it.continuous, it.hides_jumps) for it in probes]).T[:, :, np.newaxis]
    differs = start != after
    # Whole numbers are a flag's or a mode's, which passes through nothing between them. A stride's held port climbs.
    jumps = differs & ((is_hiding & (start % 1 == 0) & (after % 1 == 0)) | (~is_moving & (rows.lengths > PARTS)))
    is_path = (differs & is_moving).any(axis=0) & ~(jumps | np.isnan(after - start)).any(axis=0)
    at = np.flatnonzero(is_path & rows.inside & (rows.lengths > 2))
    move = np.where(is_moving, after - start, 0.0)
    ends = np.rint(rows.ticks * PARTS).astype(np.int64)
    begins = ends - rows.lengths.astype(np.int64)

    def along(steps: Whole, times: Whole) -> list[Floats]:
        share = (times - begins[steps]) / rows.lengths[steps]
        return [first[steps] + share * by[steps] for first, by in zip(start, move, strict=True)]

    def named(signals: Iterable[Floats]) -> Columns:
        return {**fixed, **{it.measure.key: exact(values) for it, values in zip(probes, signals, strict=True)}}

    found = landmarks.find(begins[at], ends[at], lambda steps, times: named(along(at[steps], times)))
    if not len(steps := at[found.steps]):
        return rows, found.is_lost
    is_sure = rows.sure & np.concatenate(((before[-1] > 0,), rows.sure[:-1])) & ~(differs & is_hiding).any(axis=0)
    # A row that is not sure takes no time from the next.
    times = np.where(is_sure[steps], found.times, begins[steps])
    lengths = np.diff(np.insert(ends, steps, times), prepend=begins[0])
    inner = along(steps, found.times)
    if any(it.continuous and it.is_polled for it in probes):
        # A script answers a crossing at the next tick, and is read as it then left its ports, as it is at an event.
        is_answer = np.array([[it.is_commanded and not it.continuous] for it in probes])
        answered = np.where(is_answer & ~landmarks.holds(named(inner)), after[:, steps], inner)
        is_still_due = ~landmarks.holds(named(np.where(is_moving, after, start)))[steps]
        inner = list(np.where(is_still_due, answered, inner))
    signals = [np.insert(own, steps, more) for own, more in zip(rows.signals, inner, strict=True)]
    inside, sure = np.insert(rows.inside, steps, True), np.insert(rows.sure, steps, is_sure[steps])
    return Rows(signals, inside, sure, np.insert(rows.ticks, steps, found.times / PARTS), lengths), found.is_lost
