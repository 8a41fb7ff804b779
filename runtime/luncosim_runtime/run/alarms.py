"""Watches the ports against their limits, at and between ticks, a block of samples at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec import Struct

from luncosim_core.commands.alarms import Alarm
from luncosim_core.readings import AlarmLevel, Event, LogLine
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import (
    LeadIn,
    Ticks,
    crossings,
    has_strides,
    points_of,
    rows_at,
    ticks_around,
    with_ticks,
)
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.record.curves import envelope
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.run.latch import AlarmChange, AlarmLatch
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.simulation import Simulation

# The journal's topics. Each port has its own, so that a change costs the same however many alarms there are.
LIMITS_TOPIC = "limits"
TOTALS_TOPIC = "alarms"
PORT_TOPIC = "alarm {}"  # a list of its one alarm, or of none
BLOCK_TOPIC = "longest block"  # in rows: a worst value is journalled once a block, so is at most this much behind


class Totals(Struct, frozen=True):
    count: int = 0  # latched or active, and not shelved
    worst: AlarmLevel | None = None  # of those that no one has acknowledged


def by_urgency(alarms: Iterable[Alarm]) -> list[Alarm]:
    # Not by whether one is active, or a chattering port's row would never hold still.
    return sorted(
        alarms,
        key=lambda it: (bool(it.shelved_by), bool(it.acknowledged_by), it.level != "critical", it.raised, it.port),
    )


class Alarms:
    SAVED = ("_columns", "count", "worst", "_longest_block", "_standing", "_tally", "_shelves", "_waiting", "_lead_in")

    def __init__(self, setup: Setup, simulation: Simulation, log: Callable[[LogLine], None]) -> None:
        self.count = 0
        self.worst: AlarmLevel | None = None
        self._clock = simulation.clock
        self._tape = simulation.master.tape
        self._log = log
        self._longest_block = 0
        self._lead_in = LeadIn()
        self._changes: list[AlarmChange] = []
        self._standing: dict[str, str] = {}  # by port: its level, "acknowledged", or "" if it is not counted
        self._tally: Counter[str] = Counter()
        self._shelves: dict[AlarmLatch, int] = {}  # the tick at which each ends
        ports, by_slot = setup.assembly.ports, setup.assembly.limits
        self.limits = {ports[slot].info.name: limits for slot, limits in by_slot.items()}
        self._columns = [
            AlarmLatch(ports[slot].info, it, self._clock, self._changes.append) for slot, it in by_slot.items()
        ]
        self._latches = dict(zip(self.limits, self._columns, strict=True))
        self._slots = np.array(list(by_slot), np.intp)
        self._column_of = {slot: column for column, slot in enumerate(by_slot)}
        self._waiting = np.zeros(len(by_slot), bool)
        # A limit that is not set becomes NaN, which nothing is beyond.
        bounds = [(it.critical_low, it.warning_low, it.warning_high, it.critical_high) for it in by_slot.values()]
        self._bounds = np.array(bounds, float).reshape(-1, 4).T[:, :, np.newaxis]

    def keep_in(self, record: RecordWriter) -> None:
        """No sample is checked before this."""
        self._record = record
        if self.limits:
            record.journal(LIMITS_TOPIC, 0, self.limits)
            self._tape.consumers.append(self._feed)
            self._tape.previewers.append(self._feed)

    def listed(self) -> list[Alarm]:
        return by_urgency(latch.alarm for latch in self._columns if latch.alarm)

    def of(self, port: str) -> Alarm | None:
        return self._latches[port].alarm

    def acknowledge(self, ports: Iterable[str], sender: str) -> None:
        for port in ports:
            self._latches[port].acknowledge(self._clock.tick, sender)
        self._publish()

    def shelve(self, port: str, seconds: float, sender: str) -> None:
        latch, tick = self._latches[port], self._clock.tick
        if seconds:
            self._shelves[latch] = tick + max(1, ticks_in(seconds, self._clock.tick_s))
            latch.shelve(tick, sender, self._shelves[latch])
        else:
            del self._shelves[latch]
            latch.unshelve(tick, sender)
        self._publish()

    def _feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], curves: Curves) -> None:
        first_tick, ticks, rows = self._lead_in.joined(ticks, rows[:, self._slots])
        if not len(rows):
            return
        if len(rows) > self._longest_block:
            self._longest_block = len(rows)
            self._record.journal(BLOCK_TOPIC, first_tick, len(rows))
        traced = {self._column_of[slot]: curve for slot, curve in curves.items() if slot in self._column_of}
        if has_strides(ticks):
            ticks, rows = self._across_strides(first_tick, ticks, rows, traced)
        series = self._readings(ticks, rows, traced)
        while len(ticks):
            # Cut where a shelf ends, so that what happens does not depend on where the blocks were cut.
            count = int(np.searchsorted(ticks, min(self._shelves.values(), default=ticks[-1]), side="right"))
            self._check(ticks[:count], series[:, :count])
            first_tick, ticks, series = int(ticks[count - 1]) + 1, ticks[count:], series[:, count:]
            for latch, end in list(self._shelves.items()):
                if not (latch.alarm and latch.alarm.shelved_by):  # it got worse
                    del self._shelves[latch]
                elif end < first_tick:
                    del self._shelves[latch]
                    latch.unshelve(end)
        self._publish()

    def _across_strides(self, first_tick: int, ticks: Ticks, rows: Values, traced: Curves) -> tuple[Ticks, Values]:
        """With a row on each side of every tick at which a port changes zone or a shelf ends."""
        shelves = np.add.outer(list(self._shelves.values()), (0, 1))
        wanted = with_ticks(ticks, first_tick, shelves, ticks_around(points_of(traced.values())))
        bounds = self._bounds.transpose(0, 2, 1)
        wanted = with_ticks(wanted, crossings(wanted, rows_at(wanted, ticks, rows, traced), bounds))
        wanted = wanted[wanted >= first_tick]
        return wanted, rows_at(wanted, ticks, rows, traced)

    def _readings(self, ticks: Ticks, rows: Values, traced: Curves) -> Values:
        """By port and tick: any extreme since the tick before that is beyond a limit, and then the value at the tick.

        Only that last one can be within the limits, so a port returns only at a tick.
        """
        samples = rows.T
        series = np.repeat(samples[:, :, np.newaxis], 3 if traced else 1, axis=2)
        for column, curve in traced.items():
            lows, highs, true = envelope(curve, ticks, samples[column])
            critical_low, warning_low, warning_high, critical_high = self._bounds[:, column, 0]
            floor, ceiling = np.fmax(critical_low, warning_low), np.fmin(warning_high, critical_high)
            low = np.where(lows < floor, lows, np.where(highs > ceiling, highs, true))
            high = np.where(highs > ceiling, highs, low)
            # If it broke both, the side on which it ends comes last.
            series[column] = np.where(true < floor, [high, low, true], [low, high, true]).T
        return series

    def _check(self, ticks: Ticks, readings: Values) -> None:
        series, in_a_tick = readings.reshape(len(readings), -1), readings.shape[2]
        critical_low, warning_low, warning_high, critical_high = self._bounds
        zones = (series > warning_high).astype(np.int8) - (series < warning_low)
        zones[series > critical_high] = 2
        zones[series < critical_low] = -2
        columns = np.flatnonzero(zones.any(axis=1) | self._waiting)
        if not columns.size:
            return
        zones, length, tick_at = zones[columns], series.shape[1], np.repeat(ticks, in_a_tick).tolist()
        # With the sign of its zone, so that the worst of each stretch is its greatest.
        signed = (series[columns] * np.sign(zones)).ravel()
        starts = np.flatnonzero(np.diff(zones, prepend=np.int8(3)))
        ends = [*starts[1:].tolist(), zones.size]
        peaks = np.maximum.reduceat(signed, starts).tolist()
        for start, end, zone, peak in zip(starts.tolist(), ends, zones.ravel()[starts].tolist(), peaks, strict=True):
            column, sign = columns[start // length], 1 if zone > 0 else -1
            latch = self._columns[column]
            first, last = tick_at[start % length], tick_at[(end - 1) % length]
            if not zone:
                latch.within(first, last)
            else:
                latch.beyond(first, last, zone, sign * float(signed[start]))
                if latch.is_worst(zone, sign * peak):
                    latch.peak(tick_at[start % length + int(signed[start:end].argmax())], sign * peak)
            if not end % length:
                latch.report_peak(unless_at=last)  # one that is still getting worse is in the samples
                self._waiting[column] = latch.is_waiting

    def _publish(self) -> None:
        for change in sorted(self._changes, key=lambda change: change.tick):
            self._record.journal(PORT_TOPIC.format(change.port), change.tick, [change.alarm] if change.alarm else [])
            if change.line:
                self._count(change)
                self._log(change.line)
        self._changes.clear()

    def _count(self, change: AlarmChange) -> None:
        alarm, tally = change.alarm, self._tally
        standing = "" if not alarm or alarm.shelved_by else "acknowledged" if alarm.acknowledged_by else alarm.level
        tally[self._standing.get(change.port, "")] -= 1
        tally[standing] += 1
        self._standing[change.port] = standing
        worst: AlarmLevel | None = "critical" if tally["critical"] else "warning" if tally["warning"] else None
        totals = Totals(tally["critical"] + tally["warning"] + tally["acknowledged"], worst)
        if totals != Totals(self.count, self.worst):
            self.count, self.worst = totals.count, totals.worst
            self._record.journal(TOTALS_TOPIC, change.tick, totals)
