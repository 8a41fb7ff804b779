"""Planned against actual, from a record's outline of its plans, its events and its ports."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from luncosim_core.commands.plots import GRAIN, Span
from luncosim_core.commands.timeline import STATE_AFTER, ActivityBar, Band, PlanOutline, PlanTimeline
from luncosim_core.readings import Event
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.scene.paths import is_within

PLANS = "plans"  # the journal's topic
_WINDOW = re.compile(r"(sun|earth)_visible|(link)_(\w+)_connected")
_RESOURCES = ("charge", "stored")
_MOST_BANDS = 4  # of windows, and of resources


def timeline_of(
    record: SeriesRecord, columns: int, outline: RecordOutline | None = None, at: float | None = None
) -> PlanTimeline:
    """In at most that many columns. It has no activities if the scene has no plan."""
    plans, tick_s = record.journal(PLANS, 0, list[PlanOutline]) or [], record.tick_s
    last = max(0, record.reach() - 1)
    tick = last if at is None else min(last, round(at / tick_s))
    events = defaultdict[tuple[str, str], list[Event]](list)
    for event in record.each_event() if plans else ():
        if event.tick <= tick and event.name.rpartition(".")[2] in STATE_AFTER:
            events[event.source, event.name.rpartition(".")[0]].append(event)
    bars = [_as_done(it, events[plan.owner, it.name], tick * tick_s) for plan in plans for it in plan.activities]
    ticks = 1 + max([last, *(math.ceil(it.planned[1] / tick_s) for it in bars if it.planned)])
    stride = math.ceil(ticks / columns)
    stride += -stride % GRAIN if stride > 8 * GRAIN else 0  # whole grains are kept from one reading to the next

    def bands(labels: dict[int, str]) -> list[Band]:
        slots = list(labels)[:_MOST_BANDS]
        found = (outline or RecordOutline()).finite_spans(record, slots, range(0, tick + 1, stride)) if slots else []
        return [Band(labels[slot], record.ports[slot].unit, spans) for slot, spans in zip(slots, found, strict=True)]

    windows, resources = (bands(dict(_shown(record, plans, are_windows=it))) for it in (True, False))
    return PlanTimeline(
        tick * tick_s, stride * tick_s, math.ceil(ticks / stride), record.epoch_jd, windows, resources, bars
    )


def _as_done(bar: ActivityBar, events: Sequence[Event], now: float) -> ActivityBar:
    state, worked = bar.state, list[Span]()
    for event in events:
        if state == "running":
            worked[-1] = worked[-1][0], event.time
        if (state := STATE_AFTER[event.name.rpartition(".")[2]]) == "running":
            worked.append((event.time, now))
    late = None
    if bar.planned and state == "done":
        late = events[-1].time - bar.planned[1]
    elif bar.planned and (behind := now - bar.planned[state != "waiting"]) > 0:
        late = behind
    return replace(bar, state=state, worked=worked, late=late)


def _shown(record: SeriesRecord, plans: Sequence[PlanOutline], *, are_windows: bool) -> Iterator[tuple[int, str]]:
    """The ports that conditions read, and those of the plans' owners that anyone would look for."""
    read = {port for plan in plans for port in plan.ports}
    for slot, port in sorted(enumerate(record.ports), key=lambda it: it[1].direction == "in"):
        name = port.name.partition(".")[2]
        window = _WINDOW.fullmatch(name)
        is_own = port.direction == "out" and any(is_within(port.prim, plan.owner) for plan in plans)
        if bool(window) == are_windows and (port.name in read or (is_own and (window or name in _RESOURCES))):
            words = " ".join(filter(None, window.groups())).capitalize() if window else ""
            yield slot, words or port.name.rpartition("/")[2]
