"""What a script's readings stand for in the scene: their names, what they can be, and what an impact hid of them."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from luncosim_core.readings import Event
from luncosim_core.units import parse_unit
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.transcript import CallAnswers, Impact, Key, Transcript, floats_of
from luncosim_runtime.preflight.script_levels import ComparedLevel
from luncosim_runtime.rhai import Value
from luncosim_runtime.run.declared_ranges import declared_range
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.causes import CONTACT_S, HANDOVER
from luncosim_runtime.verification.facts import PortRange
from luncosim_runtime.verification.foregone import in_words
from luncosim_runtime.verification.saturation import is_at_cap
from luncosim_runtime.verification.stand_ins import joint_itself, upward, whole_mass, why_averaged


class ReadingRange(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    is_flag: bool = False

    def nearest(self, value: float) -> float:
        return float(value > 0) if self.is_flag else min(max(value, self.low), self.high)


ANYTHING, _SIZE, _ANGLE, _OF_A_UNIT = (
    ReadingRange(),
    ReadingRange(0.0),
    ReadingRange(0.0, 180.0),
    ReadingRange(-1.0, 1.0),
)
_OF_FUNCTIONS: Mapping[object, ReadingRange] = {
    **dict.fromkeys(("speed", "distance"), _SIZE),
    **dict.fromkeys(("tilt_deg", "joint_lock_error_deg"), _ANGLE),
    **dict.fromkeys(("world_up", "world_forward", "world_right", "world_rotation"), _OF_A_UNIT),
}
# The parts of a body's velocity that each is made of. One that has several is their size.
_SPEEDS = {"speed": "xyz", "horizontal_speed": "xz", "vertical_speed": "y"} | {f"velocity_{it}": it for it in "xyz"}
_LOADS = ("N", "N.m", "m/s2")


class SceneReadings:
    def __init__(self, setup: Setup, script: PolicyScript, transcript: Transcript) -> None:
        self._setup, self._facts, self._world, self._transcript = setup, setup.facts, script.world, transcript
        self._path = script.path

    def name(self, key: Key) -> str:
        entity = self._world.entity
        name, *given = (found.path if type(it) is int and (found := entity(it)) else str(it) for it in key)
        return ".".join(given) if name == "get" else f"{name}({', '.join(given)})"

    def slot(self, key: Key) -> int | None:
        entity = self._world.entity(key[1]) if key[0] == "get" else None
        return self._world.table.readable(entity.path).get(str(key[2])) if entity else None

    def spans(self, key: Key) -> list[ReadingRange]:
        """Of each part, of which the last stands for any more. Each takes in what the run showed."""
        answers = [it for (own, _), track in self._transcript.tracks.items() if own == key for it in track.answers]
        spans = self._spans(key)
        for part, span in enumerate(spans):
            if span != ANYTHING and (seen := [it for each in answers for it in floats_of(each[0])[part : part + 1]]):
                spans[part] = span._replace(low=min(span.low, *seen), high=max(span.high, *seen))
        return spans

    def _spans(self, key: Key) -> list[ReadingRange]:
        if (slot := self.slot(key)) is not None:
            return [self._of_port(slot)]
        if key[0] == "world_pos" and key[1:] and (entity := self._world.entity(key[1])):
            return [ANYTHING, ReadingRange(self._facts.graph.touching.lowest(entity.path)), ANYTHING]
        return [_OF_FUNCTIONS.get(key[0], ANYTHING)]

    def _of_port(self, slot: int) -> ReadingRange:
        port, possible = self._facts.port(slot), self._cut_off(slot).possible
        if port.is_boolean:
            return ReadingRange(0.0, 1.0, True)
        spans = [ReadingRange(port.least, port.most), ReadingRange(possible[0][0], possible[-1][1])]
        spans += ReadingRange(*declared_range(self._facts.graph, slot)), *(span for span, _ in self._held(slot))
        low, high = max(it.low for it in spans), min(it.high for it in spans)
        sizes = [it.is_size for it in self.levels(slot) if it.is_written]
        # `t_max` takes the size, but of a port that was never negative it is meant as a ceiling.
        is_ceiling = sizes and all(sizes) and self._facts.observed.extremes.low[slot] >= 0
        return ReadingRange(max(low, -high) if is_ceiling else low, high)

    def _held(self, slot: int) -> Iterator[tuple[ReadingRange, str]]:
        """As for a measure: each cap of physics and each stop of a model that the port came to."""
        extremes = self._facts.observed.extremes
        low, high = float(extremes.low[slot]), float(extremes.high[slot])
        for cap in self._facts.origins.caps(slot):
            is_low, is_high = (is_at_cap(cap, *it) for it in ((low, cap.low), (high, cap.high)))
            if cap.low == -cap.high:  # a check may be of its size
                is_low = is_high = is_low or is_high
            if is_low or is_high:
                yield ReadingRange(cap.low if is_low else -math.inf, cap.high if is_high else math.inf), cap.what
        for stop in self._facts.stops_of(slot):
            is_about_it = any(0 <= (it.level - stop.level) / stop.reach <= 1 for it in self.levels(slot))
            if is_about_it and abs((high if stop.reach > 0 else low) - stop.level) <= stop.blur:
                span = ReadingRange(high=stop.level) if stop.reach > 0 else ReadingRange(low=stop.level)
                yield span, f"{stop.level:g} by the equations of {stop.output}"

    def levels(self, slot: int) -> list[ComparedLevel]:
        """That the script compares the port with."""
        return [it for it in self._setup.assembly.carried.script_levels.get(self._path, ()) if it.slot == slot]

    def _cut_off(self, slot: int) -> PortRange:
        """As for a measure: a value that is small as written, or a command that saturates, is the design's own."""
        found = self._facts.range_of(slot, math.inf)
        return found if found.cause and not found.cause.is_command and found.possible != found.written else PortRange()

    def range_in_words(self, key: Key) -> str:
        span = self._spans(key)[0]
        plain = "is 0 or 1" if span.is_flag else "is a size, and never negative" if span == _SIZE else ""
        return self.limit_in_words(key) or (plain and f"{self.name(key)} {plain}")

    def limit_in_words(self, key: Key) -> str:
        """But for a size's and a flag's, which nobody mistakes."""
        spans = self._spans(key)
        span, slot = spans[len(spans) // 2], self.slot(key)
        if slot is not None and (cause := (found := self._cut_off(slot)).cause):
            values = in_words(found.possible, self._setup.assembly.ports[slot].info.unit)
            what = f"{self.name(key)} is {values} in any run, by the equation of {cause.output}"
            return f"{what}; mend that, or check what it cuts off; if the design has that number, make it a parameter"
        for _, what in self._held(slot) if slot is not None else ():
            return f"{self.name(key)} was held at {what}; move that beyond the limit, or check what it held back"
        if slot is not None and self._facts.port(slot).is_level:
            return f"{self.name(key)} is in {self._facts.port(slot).unit}, and never below absolute zero"
        if span in (ANYTHING, _SIZE) or span.is_flag:
            return ""
        unit = "" if slot is None else self._setup.assembly.ports[slot].info.unit
        ends = (
            f"{word} {round(end, 5) + 0.0:.4g}"
            for word, end in (("below", span.low), ("above", span.high))
            if math.isfinite(end)
        )
        name = f"the height in {self.name(key)}" if spans[1:] else self.name(key)
        return f"{name} is never {' or '.join(ends)} {'' if unit == '1' else unit}".rstrip()

    def stand_ins(self, key: Key) -> Iterator[tuple[float, str]]:
        """As for a measure: a value past a level that the port kept, which it may be meant for, and why."""
        if (slot := self.slot(key)) is None:
            return
        facts, name, levels = self._facts, self.name(key), [it.level for it in self.levels(slot)]
        extremes, origins = facts.observed.extremes, facts.origins
        low, high = float(extremes.low[slot]), float(extremes.high[slot])
        ceiling = min((it for it in levels if it >= high), default=math.inf)
        floor = max((it for it in levels if it <= low), default=-math.inf)
        read = [it for each in self._transcript.tracks if (it := self.slot(each[0])) is not None]
        if (mass := whole_mass(origins, slot, name, "read", read)) and mass.high > ceiling:
            yield mass.high, mass.why
        if (peak := facts.port(slot).peak) and (own := peak / parse_unit(facts.port(slot).unit or "W").scale) > ceiling:
            yield own, why_averaged(name, peak, "read")
        if (joint := joint_itself(origins, slot, name, "read")) and (joint.low > ceiling or joint.high < floor):
            yield joint.low if joint.low > ceiling else joint.high, joint.why
        if (up := upward(origins, slot, name, "read")) and (up.high > ceiling or up.low < floor):
            yield up.high if up.high > ceiling else up.low, up.why
        if high <= 0 < min(levels, default=0.0) and -high <= ceiling < -low:
            what = f"{name} was never positive, and its size of {-low:.6g} would have failed"
            yield -low, f"{what}; check its abs, or give it a floor too"

    def at_impacts(self, key: Key, track: CallAnswers) -> dict[int, Value]:
        """By each tick at which it may be meant for an impact's: the speed before that, or the load in it."""
        found: dict[int, Value] = {}
        entity = self._world.entity(key[1]) if key[1:] and self._transcript.impacts else None
        slot = self.slot(key)
        if entity and key[0] in ("speed", "velocity"):
            slot = self._world.table.readable(entity.body).get("speed")
        if slot is None:
            return found
        read = {tick: answers[0] for tick, answers in zip(track.ticks, track.answers, strict=True)}
        bodies = self._facts.port(slot).bodies
        for tick, impact in self._transcript.impacts.items():
            if not bodies.isdisjoint(impact.sources) and (value := self._in_impact(key, slot, impact)) is not None:
                for then in (it for it in self._reported(tick) if it in read):
                    if _size(value) > _size(found.get(then, read[then])):
                        found[then] = value
        return found

    def _in_impact(self, key: Key, slot: int, impact: Impact) -> Value:
        graph, ports = self._facts.graph, self._setup.assembly.ports
        if ports[slot].info.unit in _LOADS and not ports[slot].writable:
            return float(impact.values[slot])
        made = graph.made_of(slot)
        if not made.weights or not all(it in graph.of_bodies and graph.name(it) in _SPEEDS for it in made.weights):
            return None
        if key[0] == "velocity":
            return self._velocity_before(slot, "xyz", impact)
        parts = ((by, self._velocity_before(it, _SPEEDS[graph.name(it)], impact)) for it, by in made.weights.items())
        return made.offset + sum(by * (math.hypot(*it) if it[1:] else it[0]) for by, it in parts)

    def _velocity_before(self, slot: int, parts: str, impact: Impact) -> list[float]:
        """A body's acceleration is its mean over the tick, so it leads back to the tick before."""
        ports, values = self._world.table.readable(self._setup.assembly.ports[slot].info.prim), impact.values
        pairs = ((ports[f"velocity_{it}"], ports[f"acceleration_{it}"]) for it in parts)
        return [float(values[speed] - values[rate] * self._world.clock.tick_s) for speed, rate in pairs]

    def _reported(self, tick: int) -> Iterator[int]:
        """The ticks around an impact, and around each later event that comes of a contact."""
        yield from range(tick, tick + HANDOVER + 1)
        for then in self._reports:
            if tick < then <= tick + CONTACT_S / self._world.clock.tick_s:
                yield from range(then - 1, then + HANDOVER + 1)

    @cached_property
    def _reports(self) -> list[int]:
        return [tick for tick, events in self._transcript.events.items() if any(map(self._tells_of_contact, events))]

    def _tells_of_contact(self, event: Event) -> bool:
        sources = [slot for it in self._facts.triggers.get((event.name, event.source), ()) for slot in it.sources]
        behind = (slot for stage in self._facts.stages_behind(sources) for slot in stage.inputs)
        return any(self._facts.port(it).is_contact for it in (*sources, *behind))


def _size(value: Value) -> float:
    return math.hypot(*floats_of(value))
