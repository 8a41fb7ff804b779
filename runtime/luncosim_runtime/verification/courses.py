"""How a measure's ports went over a whole case, where that bears on whether its window was the one meant."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from luncosim_core.units import is_logarithmic, parse_unit
from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.limits import Bound
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.series import Series, WindowRow
from luncosim_runtime.verification.verdicts import Verdict

_OFF = 0.05  # of a gate's peak: what it may read on average while it is down
_STEADY = 0.1  # of a rate: it changes by less in the length of a case
_TURNS = 4  # lengths of a case
_SETTLED = 0.01  # of a value's range: what its last rate may come to over the length of the case
_NOTHING = 1e-3  # of a value's peak
_JITTER = 0.02  # of a limit: as a rover rocks back before it drives off
_LONG = 0.05  # of the case
# A ceiling asks for a stop if it is below this share of the peak, and for a speed also below this many m/s or rad/s.
_STOP_SHARE, _STOP_SPEED = 0.25, 0.5
_DRIFTING = 0.25  # of the case: for how long a flag may move between off and on
_FLOWS = ("W", "A", "kg/s", "m3/s", "m/s", "rad/s", "N", "N.m")  # whose sign is only a direction


class ShareLevels:
    """The range of a port that may be a fraction."""

    SAVED = ("_least", "_most", "_is_whole")

    def __init__(self, slot: int) -> None:
        self._slot = slot
        self._least, self._most, self._is_whole = float("inf"), float("-inf"), True

    def feed(self, block: Block) -> None:
        column = block.stretch.columns[self._slot]
        self._least = float(np.fmin.reduce(column, initial=self._least))
        self._most = float(np.fmax.reduce(column, initial=self._most))
        self._is_whole = self._is_whole and not (column % 1 > 0).any()

    def doubt(self, name: str, limit: float) -> str:
        """The port stays on one side of the limit, and looks like a fraction."""
        if self._is_whole or self._most > 1.001:
            return ""
        if limit > max(1, self._most):
            return f"{name} is a fraction, and 'while' compares it with {limit:g}; write {limit:g} % if that is meant"
        if limit < self._least <= 100 * limit:
            what = f"{name} never falls to the {100 * limit:g} % in 'while'"
            return f"{what}; write {1e4 * limit:g} % if that is meant, or else {limit:g}"
        return ""


class GateLevels:
    """Tells a port that is on or off from a quantity that only happens to pass 0.5."""

    SAVED = ("_peak", "_up", "_down", "_left_out")

    def __init__(self, slot: int, level: float) -> None:
        self._slot, self._level = slot, level
        self._peak = self._up = self._down = 0.0
        self._left_out = 0.0  # its integral while it was down

    def feed(self, block: Block) -> None:
        column, lengths = block.stretch.columns[self._slot], np.diff(block.ticks)
        is_down = column[:-1] < self._level
        self._peak = max(self._peak, float(column.max()))
        self._up += float(lengths[~is_down].sum())
        self._down += float(lengths[is_down].sum())
        self._left_out += float((np.maximum(column[:-1], 0.0) * lengths)[is_down].sum())

    @property
    def is_quantity(self) -> bool:
        return self._left_out > _OFF * self._peak * min(self._up, self._down)


class FlagLevels:
    """Tells what a Boolean may stand for from a fraction that drifts between 0 and 1."""

    SAVED = ("_drifting",)

    def __init__(self, probe: MeasureProbe) -> None:
        self._probe, self._drifting = probe, 0.0

    def feed(self, block: Block) -> None:
        values = self._probe.samples(block.stretch)
        is_between = (values > _OFF) & (values < 1 - _OFF)
        self._drifting += float(np.diff(block.ticks)[is_between[1:] & is_between[:-1] & (np.diff(values) != 0)].sum())

    def is_fraction(self, end: float) -> bool:
        return self._drifting > _DRIFTING * end


class Crossing:
    """Finds where the sides of a `!=` pass each other between two rows. A jump passes through no value."""

    SAVED = ("_gaps", "tick")

    def __init__(self, clause: Clause, guards: tuple[Clause, ...], series: Mapping[str, Series]) -> None:
        self._clause, self._guards, self._series = clause, guards, series
        self._gaps = [math.nan]  # at the last row
        self.tick = math.inf

    def feed(self, block: Block) -> None:
        columns = {key: spans.exact(it.signals[key]) for key, it in self._series.items()}
        _, decides, compared = self._clause.evaluate(columns)
        counts = decides.true
        for guard in self._guards:
            counts = counts & guard.evaluate(columns)[0].true
        for term, comparison in compared:
            counts = counts if term.operator == "!=" else counts & comparison.truth.false
        sides = next(it for term, it in compared if term.operator == "!=")
        gaps = np.concatenate((self._gaps, np.where(counts, sides.left - sides.right, np.nan)))
        is_whole = (gaps[:-1] % 1 == 0) & (gaps[1:] % 1 == 0)
        for row in np.flatnonzero((gaps[:-1] * gaps[1:] < 0) & (np.diff(block.ticks) > 2 * SHARP) & ~is_whole)[:1]:
            share = gaps[row] / (gaps[row] - gaps[row + 1])
            self.tick = min(self.tick, float(block.ticks[row] + share * (block.ticks[row + 1] - block.ticks[row])))
        self._gaps = [float(gaps[-1])]


class Settling:
    """Whether a value began outside a clause's limit, never went further out, and came in once and for good."""

    SAVED = ("_outside", "_entered", "_has_left")

    def __init__(self, clause: Clause, probe: MeasureProbe) -> None:
        self._clause, self._probe = clause, probe
        self._outside: list[float] = []  # its first value, and the least and the most before it came in
        self._entered, self._has_left = math.inf, False

    def feed(self, block: Block) -> None:
        values = self._probe.samples(block.stretch)
        holds = self._clause.evaluate({self._probe.measure.key: spans.exact(values)})[0].true
        self._entered = min([self._entered, *block.ticks[holds][:1].tolist()])
        self._has_left |= bool((~holds & (block.ticks > self._entered)).any())
        if early := [*self._outside, *values[block.ticks < self._entered].tolist()]:
            self._outside = [early[0], min(early), max(early)]

    def is_done_by(self, tick: float) -> bool:
        if not self._outside or self._has_left or self._entered > tick:
            return False
        first, least, most = self._outside
        return min(first - least, most - first) <= _SETTLED * (most - least)


class Total:
    """The sum of what a measure takes from each of its windows. Those that overlap close together, and count once."""

    SAVED = ("_closed",)

    def __init__(self, key: str, series: Series) -> None:
        self._key, self._series, self._closed = key, series, 0.0

    def feed(self, block: Block) -> None:
        self._closed = sum(self._widest(self._series.closed), self._closed)

    @property
    def value(self) -> float:
        return self._closed + sum(self._widest(self._series.unclosed(True)))

    def _widest(self, rows: Iterable[WindowRow]) -> list[float]:
        by_end = {row.rows.stop: row for row in sorted(rows, key=lambda row: row.length)}
        return [by_end[end].readings[self._key].value for end in sorted(by_end)]


def is_flow(probe: MeasureProbe) -> bool:
    """Whether the sign of its port is only a direction."""
    unit = None if probe.measure.minus else probe.source.unit
    return probe.jolt == "load" or any(unit and parse_unit(it).dimension == unit.dimension for it in _FLOWS)


class Course(NamedTuple):
    ticks: float  # until it breaks its limit
    is_steady: bool
    is_turning: bool  # its peak is in sight


class Trend:
    """Which way a measure was going when the case ended. Times are in ticks."""

    SAVED = ("_least", "_most", "_last", "_changed_at", "_step", "_change", "_latest", "_first", "_active_at")

    def __init__(self, probe: MeasureProbe) -> None:
        self._probe = probe
        self._least, self._most, self._last = math.inf, -math.inf, 0.0
        self._changed_at, self._step, self._change = 0.0, 0.0, 0.0  # the last change, and the time since the one before
        self._latest: list[tuple[float, float]] = []  # the last three whole ticks, with its value at each
        self._first, self._active_at = math.nan, 0.0  # the last time at which it was more than nothing

    def feed(self, block: Block) -> None:
        values, peak = self._probe.samples(block.stretch), max(self._most, -self._least)
        self._least = float(np.fmin.reduce(values, initial=self._least))
        self._most = float(np.fmax.reduce(values, initial=self._most))
        self._last = float(values[-1])
        self._first = float(values[0]) if math.isnan(self._first) else self._first
        peaks = np.fmax(np.fmax.accumulate(np.abs(values)), peak)
        for row in np.flatnonzero(np.abs(values) > _NOTHING * peaks)[-1:]:
            self._active_at = float(block.ticks[row])
        for row in np.flatnonzero(np.abs(np.diff(values)) > 0)[-2:] + 1:
            tick = float(block.ticks[row])
            self._changed_at, self._step = tick, tick - self._changed_at
            self._change = float(values[row] - values[row - 1])
        whole = ((float(block.ticks[it]), float(values[it])) for it in np.flatnonzero(block.ticks % 1 == 0)[-4:])
        self._latest = sorted(dict([*self._latest, *whole]).items())[-3:]

    def is_long_over(self, bound: Bound, end: float) -> bool:
        """Whether it broke a limit on its size that asks for no stop, and then lay at 0. Draining is sound."""
        limit, is_speed = abs(bound.limit), self._probe.jolt == "speed"
        peak = self._most if bound.is_ceiling and bound.side.operator == "measure" else max(self._most, -self._least)
        peak = peak if bound.is_ceiling else -self._least
        if peak <= limit or (bound.limit > 0) != bound.is_ceiling or end - self._active_at <= _LONG * end:
            return False
        if is_speed:
            return limit >= min(_STOP_SHARE * peak, _STOP_SPEED)
        return limit >= _STOP_SHARE * peak and not self._last and abs(self._first) <= limit

    @property
    def is_still(self) -> bool:
        return math.isclose(self._least, self._most, rel_tol=_NOTHING, abs_tol=1e-9)

    @property
    def size(self) -> float:
        return max(self._most, -self._least)

    def is_never_negative(self, bound: Bound) -> bool:
        """Whether it only ever went against the sign of a floor below 0, and by more than that floor."""
        return not bound.is_ceiling and self._least >= -_NOTHING * self._most and 0 < -bound.limit < self._most

    def is_reversed(self, bound: Bound) -> bool:
        """Whether it only ever went against its ceiling's sign, and by more than that ceiling.

        A place or an error that begins far below 0 is sound: its ceiling limits an overshoot.
        """
        jitter = max(_NOTHING * -self._least, _JITTER * bound.limit)
        if not (bound.is_ceiling and self._most <= jitter and 0 < bound.limit < -self._least):
            return False
        unit = self._probe.source.unit
        return not (unit and is_logarithmic(unit.text)) and (self._first >= -bound.limit or is_flow(self._probe))

    def course(self, bound: Bound, end: float) -> Course | None:
        """How it would break the limit within the case's length again, if it kept its rate's rate of change."""
        sign = 1.0 if bound.is_ceiling else -1.0
        flip = math.copysign(1.0, self._last) if bound.side.operator == "abs" else 1.0
        if len(self._latest) < 3:
            return None
        (first, _), (middle, _), (last, _) = self._latest
        before, after = (sign * flip * (to[1] - of[1]) / (to[0] - of[0]) for of, to in pairwise(self._latest))
        room, bend = sign * (bound.limit - flip * self._last), 2 * (after - before) / (last - first)
        rate = after + bend * (end - (middle + last) / 2)
        if not (room > 0 and rate > 0) or (square := rate**2 + 2 * bend * room) < 0:
            return None
        ticks, is_steady = 2 * room / (rate + math.sqrt(square)), abs(bend) * end < _STEADY * rate
        return None if ticks > end else Course(ticks, is_steady, is_turning=bend < 0 and rate < -bend * _TURNS * end)

    def is_closing_in(self, verdict: Verdict, end: float, is_alone: bool) -> bool:
        """Whether it gave its worst value last, and had not settled. With other measures, either way may be worse."""
        if not verdict.margin or verdict.time is None:
            return False
        take, worst_at = self._probe.measure.take, verdict.time / self._probe.tick_s
        if take == "integral":
            rate = self._last
        elif end - self._changed_at > self._step or (take != "mean" and worst_at < self._changed_at - 1):
            return False
        else:
            rate = self._change * (abs(self._change) * end > _SETTLED * (self._most - self._least) * self._step)
        return bool(rate) and (
            not (take and is_alone) or (rate > 0) == (verdict.margin.observed < verdict.margin.limit)
        )
