"""A record's ports as they were at one tick. The work for one does not grow with the record's length."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from luncosim_core.commands import CommandError, ReleasePort, SetPort, SetPorts, Target
from luncosim_core.readings import Description, PortReading, WireInfo
from luncosim_runtime.control.readers.history import peak_or_sample, ticks_a_sample
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.record.changes import LastChanges
from luncosim_runtime.record.reader import Record

_SAMPLING = ("body", "joint", "actuator", "sensor", "model")
_ROWS_KEPT = 300  # more than the longest trend


def tick_at(time: float, tick_s: float) -> int:
    """The last tick at or before a time."""
    return math.floor(min(max(time / tick_s + 1e-6, 0), 2.0**62))


class Moments:
    """Holds no record open, since a run cannot tidy one that is. Each call is given the same record."""

    def __init__(self, record: Record) -> None:
        self._ports = record.ports
        self._slots = {port.name: slot for slot, port in enumerate(record.ports)}
        self._sources: dict[int, list[int]] = defaultdict(list)
        for wire in record.fact("wires", list[WireInfo], list[WireInfo]()):
            if not wire.problem and wire.sink in self._slots and wire.source in self._slots:
                self._sources[self._slots[wire.sink]].append(self._slots[wire.source])
        described: Description | None = record.fact("description", Description, None)  # format 1 has none
        self._sampling = {node.path for node in (described.nodes if described else ()) if node.kind in _SAMPLING}
        self._stride = ticks_a_sample(record.tick_s, record.fact("until", float | None, None))
        self._changes = LastChanges(len(record.ports))
        self._trend: dict[int, Values] = {}  # by tick, the last used last
        self._last_row = -1, np.empty(0)
        self._switches: dict[int, list[int]] = defaultdict(list)  # the ticks at which overrides began and ended
        self._commands_read = 0
        self._prims: dict[Target, str] = {}
        self.unplaced = False  # an override's port could not be told

    def readings(
        self, record: Record, tick: int, slots: Sequence[int], history: int, ahead: Values | None = None
    ) -> dict[int, PortReading]:
        """`ahead` is the row of a tick that is past the record's last."""
        if not all(0 <= slot < len(self._ports) for slot in slots):
            raise CommandError(f"slots run from 0 to {len(self._ports) - 1}; take them from Describe")
        if not slots or tick < 0:
            return {}
        known = tick if ahead is None else record.last_tick()
        trend = range(0, known + 1, self._stride)[-history:] if history else ()
        columns = list(slots)
        past = [self._trend_row(record, each)[columns].tolist() for each in trend]
        row = self._row(record, known)
        now = (row if ahead is None else ahead)[columns].tolist()
        held = self.overridden(tick)
        sampled = {slot: at for slot in slots if (at := self._sampled_at(slot, tick, held)) is not None}
        since = ({} if ahead is None else {slot: tick for slot in slots if ahead[slot] != row[slot]}) | sampled
        since |= self._changes.last(record, [slot for slot in slots if slot not in since], known)
        ages = {slot: round((tick - at) * record.tick_s, 12) for slot, at in since.items()}
        return {
            slot: PortReading(now[at], [row[at] for row in past], ages[slot], slot in held)
            for at, slot in enumerate(slots)
        }

    def overridden(self, tick: int) -> set[int]:
        return {slot for slot, switches in self._switches.items() if bisect_right(switches, tick) % 2}

    def catch_up(self, record: Record) -> None:
        """With the samples, and the commands that have reached one, since the last call."""
        self._changes.catch_up(record)
        last_tick = record.last_tick()
        for number, tick, command in record.commands((SetPort, SetPorts, ReleasePort), after=self._commands_read):
            if tick > last_tick:
                break
            self._commands_read = number
            for target, port, value in _writes(command):
                slot = self._slot(self._prim(record, tick, target, port, value), port)
                self.unplaced |= slot is None and value is not None
                if slot is not None and len(self._switches[slot]) % 2 == (value is None):
                    self._switches[slot].append(tick)

    def _prim(self, record: Record, tick: int, target: Target, port: str, value: float | None) -> str:
        """A record has no entity ids, so an id stands for the only prim whose port then took the value."""
        if isinstance(target, str) and target.startswith("/"):
            return target
        if target not in self._prims and value is not None:
            row = self._row(record, tick)
            slots = ((prim, self._slot(prim, port)) for prim in {each.prim for each in self._ports})
            found = [prim for prim, slot in slots if slot is not None and row[slot] == value]
            if len(found) == 1:
                self._prims[target] = found[0]
        return self._prims.get(target, "")

    def _slot(self, prim: str, port: str) -> int | None:
        bare = port.removeprefix("inputs:")
        names = f"{prim}.inputs:{bare}", f"{prim}.{bare.removeprefix('outputs:')}"
        return next((self._slots[name] for name in names if name in self._slots), None)

    def _sampled_at(self, slot: int, tick: int, held: set[int]) -> int | None:
        """Of the oldest sample in a port's value. None if it keeps its value until it is set."""
        ticks, seen, pending = [], {slot}, [slot]
        while pending:
            if (each := pending.pop()) in held:
                continue
            port, sources = self._ports[each], set(self._sources.get(each, ()))
            if not sources and port.direction == "out" and port.prim in self._sampling:
                ticks.append(tick - tick % max(1, port.period))
            pending += sources - seen
            seen |= sources
        return min(ticks, default=None)

    def _row(self, record: Record, tick: int) -> Values:
        if self._last_row[0] != tick:
            self._last_row = tick, record.row(tick)
        return self._last_row[1]

    def _trend_row(self, record: Record, tick: int) -> Values:
        row = self._trend.pop(tick, None)
        self._trend[tick] = row = _peaks(record, max(0, tick - self._stride), tick) if row is None else row
        if len(self._trend) > _ROWS_KEPT:
            del self._trend[next(iter(self._trend))]
        return row


def _peaks(record: Record, since: int, tick: int) -> Values:
    """What the live trends show for the stretch between those two samples."""
    before, start = record.row(since), min(since + 1, tick)
    low = high = np.full(len(before), np.nan)
    for part in record.envelopes(start, tick + 1):
        low, high = np.fmin(low, np.fmin.reduce(part.lows)), np.fmax(high, np.fmax.reduce(part.highs))
    return peak_or_sample(before, record.row(tick), low, high)


def _writes(command: object) -> list[tuple[Target, str, float | None]]:
    """None releases."""
    match command:
        case SetPort():
            return [(command.api_id, command.name, command.value)]
        case SetPorts():
            return [(command.target, port, value) for port, value in command.writes]
        case ReleasePort():
            return [(command.api_id, command.name, None)]
    return []
