"""A measure tied to a scene's ports: its unit, and its values in SI over some rows."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct

from luncosim_core.units import parse_unit
from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.verification import clause_strides, spans
from luncosim_runtime.verification.between import PARTS, Landmarks, Whole
from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.causes import Impacts, Occurrence
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.conditions import doubtful_shares
from luncosim_runtime.verification.delays import Delay
from luncosim_runtime.verification.measures import WHOLE_RUN, Measure
from luncosim_runtime.verification.strides import is_steady, is_straight, never_turns
from luncosim_runtime.verification.timeline import Flags, Floats, Stretch, Timeline
from luncosim_sysml import Source, Term

# How an impact shows in a port: a speed is lost in it, and a load peaks in it.
Jolt = Literal["", "speed", "load"]

SPEED = parse_unit("m/s").dimension
_BENDS = 0.1  # of a norm: a vector that moves further than this in a step needs rows inside it
_ALONG_A_BEND = np.arange(1, 16)[:, np.newaxis] / 16


class PortColumn(Struct, frozen=True):
    slot: int
    scale: float
    offset: float
    delay: Delay | None = None

    def read(self, stretch: Stretch) -> Floats:
        return stretch.columns[self.delay or self.slot] * self.scale + self.offset


class Gate(Struct, frozen=True, eq=False, dict=True):
    """The port or the condition of `while`."""

    flags: Mapping[int, str]  # by slot, the ports that are read as on or off
    continuous: bool
    lateness: float
    condition: Term | None = None
    parts: tuple["MeasureProbe", ...] = ()  # one for each port of the condition
    scales: Mapping[int, float] = {}  # of the flags' units, as they are read in SI
    delay: Delay | None = None  # of a flag that stands alone

    def level(self, slot: int) -> float:
        """From which a flag is on, in its own unit."""
        return ACTIVE / self.scales.get(slot, 1.0)

    @property
    def slots(self) -> set[int]:
        return {*self.flags, *(slot for it in self.parts for slot in it.slots)}

    @property
    def shares(self) -> list[tuple[int, str, float]]:
        """The slot, the name and the limit of each comparison whose limit may be out by a factor of 100."""
        slots = {it.measure.key: slot for it in self.parts for slot in it.slots}
        return [(slots[name], name, limit) for name, limit in doubtful_shares(self.condition)] if self.condition else []

    def is_up(self, stretch: Stretch) -> Flags:
        if not self.condition:
            return stretch.columns[self.delay or min(self.flags)] >= self.level(min(self.flags))
        return np.broadcast_to(spans.truth(self.condition, self._columns(stretch)).true, stretch.ticks.shape)

    def is_undefined(self, stretch: Stretch) -> Flags | np.bool_:
        if not self.condition:
            return np.False_
        return np.asarray(~np.logical_or(*spans.truth(self.condition, self._columns(stretch))))

    def is_plain(self, stretch: Stretch) -> spans.Values:
        """For each stride, whose rows are a column: that it does not switch there."""
        if not self.condition:
            return is_steady(self.is_up(stretch))
        columns = self._columns(stretch)
        return clause_strides.is_plain(Clause((self.condition,), ()), (), columns, columns.keys())

    @property
    def has_path(self) -> bool:
        return bool(self.condition and self.continuous and not self.parts[0].is_logged)

    def switches(self, ticks: Floats, timeline: Timeline) -> Floats:
        """The instants on both sides of each switch between those rows."""
        rows = np.flatnonzero(np.diff(ticks) > 2 * SHARP)
        before, after = ticks[rows], ticks[rows + 1]

        def read(steps: Whole, places: Whole) -> spans.Columns:
            return self._columns(timeline.at(np.clip(places / PARTS, before[steps], after[steps])))

        starts, stops = np.floor(before * PARTS).astype(np.int64), np.ceil(after * PARTS).astype(np.int64)
        if not len(found := self._landmarks.find(starts, stops, read).times / PARTS):
            return found
        times = np.union1d(ticks, found)
        switched = np.flatnonzero(np.diff(self.is_up(timeline.at(times))))
        return np.intersect1d(found, times[np.concatenate((switched, switched + 1))])

    @cached_property
    def _landmarks(self) -> Landmarks:
        assert self.condition
        return Landmarks(Clause((self.condition,), ()), (), self.condition.measures)

    def _columns(self, stretch: Stretch) -> spans.Columns:
        return {it.measure.key: spans.exact(it.samples(stretch)) for it in self.parts}


class MeasureProbe(Struct, frozen=True, eq=False):
    measure: Measure
    source: Source
    tick_s: float
    gate: Gate | None = None
    columns: tuple[PortColumn, ...] = ()
    minus: tuple[PortColumn, ...] = ()
    floor: float = -sys.float_info.max  # a value below this means that the wrong thing was measured
    continuous: bool = False
    jolt: Jolt = ""
    bodies: frozenset[str] = frozenset()  # whose impacts jolt it
    valid: tuple[int, ...] = ()  # the flags without which it means nothing
    lag: float = 0.0  # for `first`, `min` and `max`: how many ticks its models may be behind what opens the window
    held_by: str = ""  # the vehicle whose handover makes it a placeholder
    least: float = -np.inf  # that it could ever give
    most: float = np.inf
    is_level: bool = False  # of temperature
    is_logged: bool = False
    hides_jumps: bool = False
    is_polled: bool = False
    is_commanded: bool = False
    may_be_celsius: bool = False  # a level in K less 273.15, which is a difference or a level on the wrong scale
    wraps: bool = False  # it is an angle that stays within `most` however far a body turns

    @property
    def skips_leftover(self) -> bool:
        """Whether a value that ends at the instant when its window opens would decide it."""
        return (
            self.continuous
            and not self.is_logged
            and self.measure.take in ("", "min", "max")
            and self.measure.window != WHOLE_RUN
        )

    @property
    def slots(self) -> set[int]:
        return {*(it.slot for it in self.columns + self.minus), *(self.gate.slots if self.gate else ()), *self.valid}

    @property
    def delays(self) -> list[Delay]:
        found = [it.delay for it in (*self.columns, *self.minus)]
        if self.gate:
            found += [self.gate.delay, *(it for part in self.gate.parts for it in part.delays)]
        return [it for it in found if it]

    @property
    def unusable(self) -> str:
        """Why a sample could not be used."""
        if self.held_by:
            what = f"{self.measure.key} is only a placeholder while {self.held_by} is handed over"
            return f"{what}; keep it on its wheels, or measure 'while: {self.held_by}.on_wheels'"
        if self.valid and any("ground_altitude" in port for port in self.measure.ports):
            return f"off the terrain: {self.measure.key}; extend it, or measure 'while' ground_altitude_valid"
        if self.valid:
            return f"the ray missed: {self.measure.key}; lengthen it, or measure 'while' its ray_hit_valid"
        if self.floor > -1:
            return f"negative speed or mass: {self.measure.key}; measure its size, with 'abs: true'"
        return f"not finite: {self.measure.key}"

    def samples(self, stretch: Stretch) -> Floats:
        """One value for each row; NaN where it cannot be used."""
        parts = self._components(stretch)
        values = parts[0]
        if self.measure.norm:
            values = np.abs(values) if len(parts) == 1 else np.sqrt(sum(part * part for part in parts))
        floor = -sys.float_info.max if self.measure.take == "integral" else self.floor
        usable = (values >= floor) & (values < np.inf)
        for flag in self.valid:
            usable &= stretch.columns[flag] >= 1
        return np.where(usable, values, np.nan)

    def dips(self, ticks: Floats, timeline: Timeline) -> Floats:
        """For a norm: where it is least between two of those rows, and more rows where it bends sharply."""
        rows = np.flatnonzero((np.diff(ticks) > 2 * SHARP) & (np.diff(ticks) <= 1))
        before, after = ticks[rows], ticks[rows + 1]
        ends = np.vstack((before, np.nextafter(after, -np.inf)))  # a held component has not changed by then
        start, stop = np.array(self._components(timeline.at(ends))).swapaxes(0, 1)
        move = stop - start
        share = -(start * move).sum(axis=0) / (move * move).sum(axis=0)
        is_inside = (share * (after - before) > SHARP) & ((1 - share) * (after - before) > SHARP)
        least = np.linalg.norm(start + np.clip(share, 0, 1) * move, axis=0)
        is_bent = (np.linalg.norm(move, axis=0) > _BENDS * least) & (len(start) > 1)
        if self.hides_jumps:
            is_inside &= (is_drift := ((start % 1 != 0) | (stop % 1 != 0)).any(axis=0))
            is_bent &= is_drift
        along = before[is_bent] + _ALONG_A_BEND * (after - before)[is_bent]
        return np.concatenate(((before + share * (after - before))[is_inside], along.ravel()))

    def _components(self, stretch: Stretch) -> list[Floats]:
        parts = [column.read(stretch) for column in self.columns]
        if self.minus:
            parts = [part - column.read(stretch) for part, column in zip(parts, self.minus, strict=True)]
        return parts

    def rows(self, block: Block) -> Floats:
        """Its samples, or for an event its count or its time at each row."""
        if not self.measure.event:
            return self.samples(block.stretch)
        is_time = self.measure.take == "time_of"
        values = np.full(len(block.ticks), np.inf if is_time else 0.0)
        for found in self.occurrences(block):
            row = block.row_at(found.moment)
            values[row] = found.moment * self.tick_s if is_time else values[row] + 1
        return values

    def occurrences(self, block: Block, raised: bool = True) -> list[Occurrence]:
        """Of its event: those that were raised, or those that were not."""
        event = self.measure.event
        return [it for it in block.occurrences if event and event.matches(it.event) and (it.kind == "raised") == raised]

    def areas(self, ticks: Floats, values: Floats) -> Floats:
        """From each row to the next."""
        left, right = values[:-1], values[1:]
        lengths = np.diff(ticks)
        if self.continuous:
            return lengths * np.where(np.isnan(right), left, (left + right) / 2)
        # Across a stride it climbs the straight line in steps of one tick.
        return lengths * left + np.where((lengths > 1) & ~np.isnan(right), (right - left) * (lengths - 1) / 2, 0.0)


def are_plain(probes: Iterable[MeasureProbe], stretch: Stretch) -> Flags:
    """For each stride, whose rows are a column: no gate switches in it, and each probe is straight or unusable."""
    plain = np.ones(stretch.ticks.shape[1], np.bool_)
    for probe in probes:
        if probe.gate:
            plain &= probe.gate.is_plain(stretch)
        if probe.columns:
            plain &= is_steady(np.isnan(values := probe.samples(stretch)))
            if probe.measure.norm:
                size = np.sum([np.abs(it.read(stretch)) for it in (*probe.columns, *probe.minus)], axis=0)
                plain &= is_straight(stretch.ticks, values, size) & never_turns(values, size)
    return plain


def moments_between(probes: Sequence[MeasureProbe], stretch: Stretch, timeline: Timeline) -> list[Floats]:
    """Where a condition switches or a norm is least, while their ports move between the rows."""
    moving = [it for it in probes if not it.is_logged]  # a log does not say what happened between two rows
    gates = {(it.measure.window.gate, *it.delays): it.gate for it in probes}.values()
    found = [it.switches(stretch.ticks, timeline) for it in gates if it and it.has_path]
    found += (it.dips(stretch.ticks, timeline) for it in moving if it.measure.norm and it.continuous)
    return [it for it in found if len(it)]


def impacts_on(probes: Iterable[MeasureProbe]) -> Impacts:
    jolted = [probe for probe in probes if probe.jolt and probe.measure.events]
    return (
        "in rows" if any(it.jolt == "load" and not it.measure.take for it in jolted) else "in takes" if jolted else ""
    )
