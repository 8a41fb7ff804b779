"""What a script's readings stand for in the scene: their names, what they can be, and what an impact hid of them."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from luncosim_core.readings import Event
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.transcript import CallAnswers, Impact, Key, Transcript, floats_of
from luncosim_runtime.rhai import Value
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.causes import CONTACT_S, HANDOVER
from luncosim_runtime.verification.facts import PortRange
from luncosim_runtime.verification.foregone import in_words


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
_OF_PHYSICS = {
    **dict.fromkeys(("contact_force", "ray_distance", "mass"), _SIZE),
    **dict.fromkeys(("quat_w", *axes("quat"), *axes("ray_hit_normal")), _OF_A_UNIT),
}
# The parts of a body's velocity that each is made of. One that has several is their size.
_SPEEDS = {"speed": "xyz", "horizontal_speed": "xz", "vertical_speed": "y"} | {f"velocity_{it}": it for it in "xyz"}
_LOADS = ("N", "N.m", "m/s2")


class SceneReadings:
    def __init__(self, setup: Setup, script: PolicyScript, transcript: Transcript) -> None:
        self._setup, self._facts, self._world, self._transcript = setup, setup.facts, script.world, transcript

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
        port, graph = self._facts.port(slot), self._facts.graph
        if port.is_boolean:
            return ReadingRange(0.0, 1.0, True)
        possible = self._cut_off(slot).possible
        made, low, high = graph.made_of(slot), 0.0, 0.0
        for source, by in (it for it in made.weights.items() if it[1]):
            own = self._of_physics(source)
            ends = by * own.low, by * own.high
            low, high = low + min(ends), high + max(ends)
        lows = (made.offset + low if made.weights else -math.inf, 0.0 if port.is_size else -math.inf)
        highs = made.offset + high if made.weights else math.inf, port.wraps_at
        return ReadingRange(max(*lows, -port.wraps_at, possible[0][0]), min(*highs, possible[-1][1]))

    def _cut_off(self, slot: int) -> PortRange:
        """As for a measure: a value that is small as written, or a command that saturates, is the design's own."""
        found = self._facts.range_of(slot, math.inf)
        return found if found.cause and not found.cause.is_command and found.possible != found.written else PortRange()

    def _of_physics(self, slot: int) -> ReadingRange:
        port, graph = self._setup.assembly.ports[slot], self._facts.graph
        if port.owner != "physics":
            return ANYTHING
        if graph.name(slot) == "position_y":
            return ReadingRange(graph.touching.lowest(port.info.prim))
        return _OF_PHYSICS.get(graph.name(slot), ANYTHING)

    def limit_in_words(self, key: Key) -> str:
        """But for a size's and a flag's, which nobody mistakes."""
        spans = self._spans(key)
        span, slot = spans[len(spans) // 2], self.slot(key)
        if slot is not None and (cause := (found := self._cut_off(slot)).cause):
            values = in_words(found.possible, self._setup.assembly.ports[slot].info.unit)
            what = f"{self.name(key)} is {values} in any run, by the equation of {cause.output}"
            return f"{what}; mend that, or check what it cuts off; if the design has that number, make it a parameter"
        if span in (ANYTHING, _SIZE) or span.is_flag:
            return ""
        unit = "" if slot is None else self._setup.assembly.ports[slot].info.unit
        ends = (f"{word} {end:.4g}" for word, end in (("below", span.low), ("above", span.high)) if math.isfinite(end))
        name = f"the height in {self.name(key)}" if spans[1:] else self.name(key)
        return f"{name} is never {' or '.join(ends)} {'' if unit == '1' else unit}".rstrip()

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
