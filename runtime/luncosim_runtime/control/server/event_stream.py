"""A client's stream of events and ports, as server-sent events.

Nothing is queued for a client. It has a place in the run's own list of events, and ports are read when it is ready
for them. So one that falls behind misses samples, but no event, and costs no memory.
"""

from typing import Annotated, get_args

import msgspec
import numpy as np
from msgspec import Meta, Struct

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import advice
from luncosim_core.readings import EventSeverity, RunState
from luncosim_runtime.control.session import Session

_SEVERITIES = get_args(EventSeverity)
_EVENTS_AT_ONCE = 200  # so that catching up does not hold up the ticks
_MOST_PREFIXES = 64
_POLL_S = 0.05

Names = Annotated[list[str], Meta(max_length=10_000)]


class StreamFilter(Struct, frozen=True, forbid_unknown_fields=True):
    ports: Names = []  # a final * stands for any ending
    names: Names = []  # of ports to sample, or of the only events to send
    min_severity: str | None = None
    rate_hz: Annotated[float, Meta(ge=0.01, le=60)] | None = None


class EventStream:
    def __init__(self, session: Session, wanted: StreamFilter, first_event: int = 0) -> None:
        self._session, self._run = session, session.run
        known = self._known_ports()
        self._patterns = [*wanted.ports, *filter(known.__contains__, wanted.names)]
        self._slots = np.array(_slots(known, self._patterns), np.intp)
        self._names = set(wanted.names) - known.keys()
        lowest = (wanted.min_severity or _SEVERITIES[0]).lower()
        if lowest not in _SEVERITIES:
            raise CommandError(f"min_severity is one of {', '.join(_SEVERITIES)}")
        self._severities = _SEVERITIES[_SEVERITIES.index(lowest) :]
        self._period_s = 1 / (wanted.rate_hz or 10)
        self._earlier = session.earlier_events  # ids go on counting through restarts
        self._next_event = max(0, first_event - self._earlier)
        self._due = 0.0
        self._sampled_tick = -1
        self._state: RunState | None = None

    def opening(self) -> bytes:
        ports = self._run.simulation.table.ports
        return _message("ports", [ports[slot].info for slot in self._slots.tolist()])

    def take(self, now: float) -> tuple[bytes, float]:
        """What is new, and the seconds until it is worth asking again."""
        run, first = self._run, self._next_event
        events = run.events[first : first + _EVENTS_AT_ONCE]
        self._next_event += len(events)
        parts = [
            b"id: %d\n" % count + _message("event", event)
            for count, event in enumerate(events, self._earlier + first + 1)
            if event.severity in self._severities and (not self._names or event.name in self._names)
        ]
        if self._next_event < len(run.events):
            return b"".join(parts), 0.0
        if self._session.run is not run:
            self._follow_restart()
            return b"".join([*parts, self.opening()]), 0.0
        changed = self._session.state != self._state  # a pause or an ending comes with its last values
        if changed or now >= self._due:
            parts.append(self._sample())
        if now >= self._due:
            self._due = (self._due if now < self._due + self._period_s else now) + self._period_s
        if changed:
            self._state = self._session.state
            parts.append(_message("status", self._session.status()))
        return b"".join(parts), min(_POLL_S, self._due - now)

    def _known_ports(self) -> dict[str, int]:
        return {port.info.name: slot for slot, port in enumerate(self._run.simulation.table.ports)}

    def _follow_restart(self) -> None:
        """Without the ports that the scene no longer has."""
        self._run, self._earlier = self._session.run, self._session.earlier_events
        known = self._known_ports()
        found = (slot for pattern in self._patterns for slot in _matching(known, pattern))
        self._slots = np.array(list(dict.fromkeys(found)), np.intp)
        self._next_event, self._sampled_tick, self._state = 0, -1, None

    def _sample(self) -> bytes:
        clock = self._run.clock
        if not len(self._slots) or clock.tick == self._sampled_tick:
            return b""
        self._sampled_tick = clock.tick
        values = self._run.simulation.table.values.take(self._slots).tolist()
        return _message("sample", {"tick": clock.tick, "time": clock.time, "values": values})


def _slots(known: dict[str, int], patterns: list[str]) -> list[int]:
    if sum(pattern.endswith("*") for pattern in patterns) > _MOST_PREFIXES:
        raise CommandError(f"at most {_MOST_PREFIXES} names may end in *; use shorter ones")
    slots: dict[int, None] = {}
    for pattern in patterns:
        if not (found := _matching(known, pattern)):
            shown = pattern[:200]
            raise CommandError(f"there is no port {shown}; {advice(shown, known, 'take the names from Describe')}")
        slots |= dict.fromkeys(found)
    return list(slots)


def _matching(known: dict[str, int], pattern: str) -> list[int]:
    if pattern.endswith("*"):
        return [slot for name, slot in known.items() if name.startswith(pattern[:-1])]
    return [known[pattern]] if pattern in known else []


def _message(kind: str, data: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), msgspec.json.encode(data))
