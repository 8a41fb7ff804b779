"""Traces an event back to when its cause first held, through debounce and the delay of models. Times are in ticks."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from luncosim_core.readings import Event
from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.verification.facts import MOST_STAGES, SceneFacts, Trigger, TriggerStage
from luncosim_runtime.verification.measures import EventName
from luncosim_runtime.verification.timeline import Timeline, just_after, just_before

COLLISION = "COLLISION_START"
HANDOVER = 2  # a script may take this long to pass on an event that it hears
# A script or a model may be reporting an impact this long ago. One that reads a contact is likely to.
_IMPACT_S, CONTACT_S = 1.0, 10.0

# Whether a measure reads a port that an impact jolts: not at all, in what it takes, or in rows judged one by one.
Impacts = Literal["", "in takes", "in rows"]


class Occurrence(Struct, frozen=True, eq=False):
    """An event, with when it really came and when its cause did."""

    event: Event
    moment: float
    earliest: float  # with `latest`, where sampling leaves the moment
    latest: float
    before: float  # the cause had not come yet
    first: float  # it may have held from here
    held: float  # it surely held by here
    is_traced: bool = True  # the cause is one change, just after `before`
    collisions: tuple[Event, ...] = ()  # that may be the cause
    # A latched prim kept it back, or its trigger was still waiting out the qualification time when the case ended.
    kind: Literal["raised", "relapse", "bounce", "unfinished"] = "raised"  # a bounce is a contact's relapse

    @property
    def is_sharp(self) -> bool:
        return self.moment - self.before < SHARP and not self.collisions

    def impacts_on(self, bodies: frozenset[str]) -> list[float]:
        """The sample before each of those collisions that moved them."""
        return sorted({max(0.0, it.tick - 1.0) for it in self.collisions if it.source in bodies})


class _Cause(Struct, frozen=True):
    before: float
    held: float
    is_traced: bool = True
    is_hidden: bool = False  # something on the way may have a delay of its own


class Causes:
    SAVED = ("_recent",)

    def __init__(self, names: Sequence[EventName], facts: SceneFacts, tick_s: float, impacts: Impacts) -> None:
        self._names = names
        self._facts = facts
        self._named = {key: each for key, each in facts.triggers.items() if any(name.names(*key) for name in names)}
        own = [trigger for each in self._named.values() for trigger in each]
        self._recent = deque[Event]()
        sources = [source for trigger in own for source in trigger.sources]
        self.slots = {*self._upstream(sources), *(trigger.slot for trigger in own if trigger.wait)}
        self.patience = max((stage.period - 1 for stage in self._stages(sources)), default=0)
        polled = any(facts.is_polled(name.name, name.source) for name in names)
        heard = [it for (name, _), each in facts.triggers.items() if polled and name in facts.heard for it in each]
        self._delays = {trigger: self._delay(trigger.sources) for trigger in (*own, *heard)}
        late = max((facts.lateness(name.name, name.source) for name in names), default=0.0)
        traced = max((trigger.wait + delay + 1 for trigger, delay in self._delays.items()), default=0.0)
        self._second = 1 / tick_s if impacts else 0.0
        horizons = [self._horizon(each) for each in self._named.values() if self._may_hide(each)]
        horizon = max((*horizons, self._horizon(()) if polled else 0.0))
        # How far before its tick an event can bear on what is taken at it, and on rows that are judged one by one.
        self.memory = max(late, traced + HANDOVER * polled) + (horizon and horizon + 2)
        self.reach = self.memory if impacts == "in rows" else max(late, traced + HANDOVER * polled)

    def occurrences(
        self, events: Iterable[Event], relapses: Iterable[Event], timeline: Timeline
    ) -> Iterator[Occurrence]:
        every = [*((event, False) for event in events), *((event, True) for event in relapses)]
        for event, is_relapse in sorted(every, key=lambda pair: pair[0].tick):
            while self._recent and self._recent[0].tick < event.tick - self.memory:
                self._recent.popleft()
            if any(name.matches(event) for name in self._names):
                found = self._occurrence(event, timeline)
                is_bounce = is_relapse and self._reads_contact(self._named[event.name, event.source])
                yield replace(found, kind="bounce" if is_bounce else "relapse") if is_relapse else found
            if self.memory and not is_relapse and (event.name == COLLISION or event.name in self._facts.heard):
                self._recent.append(event)

    def unfinished(self, end: float, timeline: Timeline) -> Iterator[Occurrence]:
        for (name, source), triggers in self._named.items():
            for trigger in (trigger for trigger in triggers if trigger.wait):
                stretch = timeline.between(end - trigger.wait + SHARP, end)
                high = stretch.columns[trigger.slot] >= ACTIVE
                is_waiting = high[-1] and (end < trigger.wait - SHARP or not high.all())
                if is_waiting and not _has_lapsed_before(stretch.ticks, high):
                    event = Event(math.ceil(end), math.nan, name, source)
                    yield Occurrence(event, end, end, end, end, end, end, kind="unfinished")

    def _occurrence(self, event: Event, timeline: Timeline) -> Occurrence:
        tick, key = float(event.tick), (event.name, event.source)
        if event.cause and event.moment is not None:
            low, high = event.cause
            triggers = self._facts.triggers.get(key, ())
            cause = _either(self._behind(it, low, high, timeline, ()) for each in triggers for it in each.sources)
            cause = cause or _Cause(low, high)
            latest = max(event.moment, high + max((it.wait for it in triggers), default=0.0))
            before = min(cause.before, just_before(cause.held))
            first = cause.held if cause.is_traced and cause.held - before < SHARP else just_after(before)
            times = event.moment, max(0.0, before), latest, before, first, cause.held
            # A body that bounces touches before the touch that lasts.
            is_late = cause.is_hidden or (any(it.wait for it in triggers) and self._reads_contact(triggers))
            collisions = self._collisions(before - self._horizon(triggers), before + cause.is_hidden) if is_late else ()
            return Occurrence(event, *times, cause.is_traced, collisions)
        late = min(tick, self._facts.lateness(*key))
        if not late:
            return Occurrence(event, tick, tick, tick, just_before(tick), tick, tick)
        if not self._facts.is_polled(*key):
            return Occurrence(event, tick, tick - late, tick, tick - late, just_after(tick - late), tick)
        heard = (it for it in self._recent if it.tick >= tick - HANDOVER and it.name in self._facts.heard)
        before = min((tick - late, *map(self._surely_before, heard)))
        collisions = self._collisions(tick - self._horizon(()), tick)
        return Occurrence(event, tick, tick - late, tick, before, min(tick, before + late), tick, False, collisions)

    def _surely_before(self, event: Event) -> float:
        triggers = self._facts.triggers.get((event.name, event.source), ()) if event.cause else ()
        delay = max((self._delays.get(trigger, 0.0) for trigger in triggers), default=0.0)
        return max(0.0, event.cause[0] - delay if event.cause else event.tick - 1.0)

    def _collisions(self, start: float, stop: float) -> tuple[Event, ...]:
        return tuple(it for it in self._recent if self._second and it.name == COLLISION and start <= it.tick <= stop)

    def _horizon(self, triggers: Sequence[Trigger]) -> float:
        """For an event prim's triggers, or with none for a script."""
        is_likely = self._reads_contact(triggers) if triggers else self._facts.watches_contact
        return self._second * (CONTACT_S if is_likely else _IMPACT_S)

    def _reads_contact(self, triggers: Sequence[Trigger]) -> bool:
        slots = self._upstream([source for trigger in triggers for source in trigger.sources])
        return any(self._facts.port(slot).is_contact for slot in slots)

    def _may_hide(self, triggers: Sequence[Trigger]) -> bool:
        return any(it.wait or any(stage.inputs for stage in self._stages(it.sources)) for it in triggers)

    def _behind(
        self, slot: int, low: float, high: float, timeline: Timeline, passed: tuple[TriggerStage, ...]
    ) -> _Cause:
        """The cause of a change of that output, between those times."""
        stage = self._facts.port(slot).stage
        if not stage or not stage.inputs or stage in passed or len(passed) == MOST_STAGES or not high:
            return _Cause(low, high)
        taken = math.floor(low / stage.period) * stage.period  # when the model last read its inputs
        changes = (self._change(it, taken - stage.period, taken, timeline, (*passed, stage)) for it in stage.inputs)
        cause = _either(filter(None, changes)) if low - taken < SHARP else None
        if not cause:
            return _Cause(low, high, is_hidden=True)
        if high - low > SHARP:  # it did not jump as the inputs came, so it may have moved by itself
            return _Cause(cause.before, high, False, True)
        return _Cause(cause.before, cause.held, cause.is_traced, cause.is_hidden or not cause.is_traced)

    def _change(
        self, slot: int, start: float, stop: float, timeline: Timeline, passed: tuple[TriggerStage, ...]
    ) -> _Cause | None:
        """The cause of what a reader found new in that output, between two of its readings."""
        period = stage.period if (stage := self._facts.port(slot).stage) else 1
        start, stop = (max(0, math.floor(tick / period) * period) for tick in (start, stop))
        stretch = timeline.between(start, stop)
        ticks, values = stretch.ticks.tolist(), stretch.columns[slot]
        if values[0] == values[-1]:
            return None
        if ((values == values[0]) | (values == values[-1])).all():
            row = int((values != values[0]).argmax())
            return self._behind(slot, ticks[row - 1], ticks[row], timeline, passed)
        found = self._behind(slot, ticks[0], ticks[-1], timeline, passed)
        return _Cause(found.before, ticks[-1], False, found.is_hidden)

    def _stages(self, slots: Iterable[int]) -> set[TriggerStage]:
        return {stage for slot in slots if (stage := self._facts.port(slot).stage)}

    def _upstream(self, slots: Sequence[int]) -> set[int]:
        return {*slots, *(slot for stage in self._facts.stages_behind(slots) for slot in stage.inputs)}

    def _delay(self, slots: Sequence[int]) -> float:
        """A model may read a change a period late, and shows it a period after that."""
        return float(sum(2 * stage.period for stage in self._facts.stages_behind(slots)))


def _either(causes: Iterable[_Cause]) -> _Cause | None:
    """Where it is not known which of several it was."""
    found = list(causes)
    if len(found) < 2:
        return found[0] if found else None
    is_traced = all(it.is_traced and (it.before, it.held) == (found[0].before, found[0].held) for it in found)
    before, held = min(it.before for it in found), max(it.held for it in found)
    return _Cause(before, held, is_traced, any(it.is_hidden for it in found))


def _has_lapsed_before(ticks: NDArray[np.float64], high: NDArray[np.bool_]) -> bool:
    """Whether the trigger has twice held for as long as it now has, and each time fell too soon."""
    edges = np.flatnonzero(np.diff(high, prepend=False, append=False))
    lengths = ticks[edges[1::2] - 1] - ticks[edges[::2]]
    return bool((lengths[:-1] >= lengths[-1]).sum() >= 2)
