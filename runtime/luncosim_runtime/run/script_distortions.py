"""The ways in which a replay changes what a script is told. Each stays within what the scene could tell it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, combinations, islice, pairwise, product
from random import Random

from msgspec.structs import replace

from luncosim_core.diagnostics import Location
from luncosim_core.readings import Event
from luncosim_runtime.policy.idle_checks import GIVEN
from luncosim_runtime.policy.replay import Distortion
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.transcript import Key, Transcript, floats_of
from luncosim_runtime.rhai import Value
from luncosim_runtime.run.possible_events import possible_events
from luncosim_runtime.run.script_readings import ReadingRange, SceneReadings
from luncosim_runtime.run.setup import Setup

_HUGE = 1e9
_MOST_PAIRS = 200
MISSING: dict[object, Value] = {"find": -1, "find_or_none": None, "children": []}

_Level = Callable[[int, int], float]  # by tick and part


class Distortions:
    def __init__(self, setup: Setup, script: PolicyScript, transcript: Transcript, channel: str) -> None:
        self._setup, self._script, self._transcript, self._channel = setup, script, transcript, channel
        self._parsed = setup.assembly.scripts.parsed[script.program]
        self._numbers = sorted({sign * it for each in self._parsed for it in each.numbers for sign in (1, -1)})
        self._readings = SceneReadings(setup, script, transcript)
        self._spans = cache(self._readings.spans)

    def of(self, read: Sequence[Key], *, with_events: bool = True) -> Iterator[Distortion]:
        """The likeliest to tell come first."""
        keys = [it for it in read if it[0] not in MISSING]
        singles = [self.at([key], level) for level in (_high, _low, _zero, _one) for key in keys]
        events = list(self._of_events()) if with_events else []
        yield from chain(singles[: 2 * len(keys)], events, singles[2 * len(keys) :])
        yield from (self.at([key], self._wandering(key)) for key in keys)
        for key in (it for it in read if it[0] in MISSING):
            yield Distortion({key: partial(self._other_prims, key[0])})
        if self._script.world.arrivals:
            yield from (Distortion(arrives=lambda _, tick: tick), Distortion(arrives=lambda *_: math.inf))
        # Some failures take two things at once.
        scene = [it for it in keys if it[0] not in GIVEN]
        yield from (self.at(scene, level) for level in (_high, _low, _zero) if scene[1:])
        yield Distortion({key: self.at([key], self._wandering(key)).readings[key] for key in scene})
        ends = singles[: 2 * len(keys)]
        pairs = chain(product(events, ends), combinations(ends, 2))
        yield from islice((a | b for a, b in pairs if a.readings.keys() != b.readings.keys()), _MOST_PAIRS)

    def lasting(self, keys: Sequence[Key], end: int) -> Iterator[Distortion]:
        """Slow enough for a debounce or a dwell: each reading held within a band, then all held, or swinging."""
        bands = [sum(it) / 2 for it in pairwise(self._numbers)]
        for rounds, sign in product((2, 5, 20), (1, -1)):
            level = partial(_swinging, max(1, end // (2 * rounds)), sign)
            yield from (self.at(each, level) for each in (*([it] for it in keys), *[keys] * (len(keys) > 1)))
        bands += (sum(it) / 2 for key in keys for it in pairwise(self._levels(key)))
        yield from islice((self.held(key, it) for it in bands for key in keys), _MOST_PAIRS)
        levels, draw = [-_HUGE, _HUGE] * (1 + len(bands)) + bands, Random(0).choice
        for drawn in dict.fromkeys(tuple(draw(levels) for _ in keys) for _ in range(_MOST_PAIRS if keys[1:] else 0)):
            yield Distortion({key: self.held(key, it).readings[key] for key, it in zip(keys, drawn, strict=False)})

    def ramps(self, key: Key, end: int) -> list[Distortion]:
        """Up and down from 0, through any band that the script's numbers and the true readings can make."""
        tracks = (it for (own, _), it in self._transcript.tracks.items() if own == key)
        first = (abs(it) for track in tracks for it in floats_of(track.answers[0][0]))
        reach = 2 * (max(first, default=0.0) + max(self._numbers, default=1.0))
        return [self.at([key], partial(_ramp, sign * reach / max(end, 1))) for sign in (1, -1)]

    def _levels(self, key: Key) -> list[float]:
        """In the port's own unit, where the script converts it."""
        slot = self._readings.slot(key)
        return [] if slot is None else sorted({it.level for it in self._readings.levels(slot)})

    def _other_prims(self, name: object, found: Value, *_: object) -> Value:
        """None for those that are there, and one for one that is not."""
        return next(iter(self._script.world.by_id)) if found in (None, -1) else MISSING[name]

    def at(self, keys: Sequence[Key], level: _Level) -> Distortion:
        prims = list(self._script.world.by_id)

        def change(spans: Sequence[ReadingRange], value: Value, tick: int, _at: Location) -> Value:
            def possible(tick: int, part: int) -> float:
                return spans[min(part, len(spans) - 1)].nearest(level(tick, part))

            return _distorted(value, possible, tick, prims)

        return Distortion({key: partial(change, self._spans(key)) for key in keys})

    def ends(self, key: Key) -> list[Distortion]:
        return [self.at([key], it) for it in (_high, _low, _zero)]

    def held(self, key: Key, value: float) -> Distortion:
        return self.at([key], partial(_fixed, min(max(value, -_HUGE), _HUGE)))

    def milder(self, key: Key) -> list[Distortion]:
        """Just either side of each of the script's numbers, for a script that raises an error on a wild value."""
        return [self.held(key, it * by) for it in self._numbers for by in (1.01, 0.99)][:_MOST_PAIRS]

    def _wandering(self, key: Key) -> _Level:
        """Through the bands between the script's numbers. A mode takes those numbers too, as a quantity never does."""
        numbers = self._numbers
        tracks = (it for (own, _), it in self._transcript.tracks.items() if own == key)
        is_mode = all(it.is_integer() for track in tracks for each in track.answers for it in floats_of(each[0]))
        levels = [-_HUGE, _HUGE, *(sum(it) / 2 for it in pairwise(numbers)), *(numbers if is_mode else ())]
        drawn = Random(str(key)).choices(levels, k=4999)
        return lambda tick, part: drawn[(7 * tick + part) % len(drawn)]

    def forcing(self, name: str) -> list[Distortion]:
        """Each way in which the scene could raise that event."""
        came, tick_s = [it for each in self._transcript.events.values() for it in each], self._script.world.clock.tick_s
        possible = possible_events(self._setup, self._script, self._parsed, came, self._channel)
        own = (each for each in possible if any(it.name == name for it in each))
        return [Distortion(events=partial(_forced, each, tick_s)) for each in own]

    def absent(self, spoke: int) -> list[Event]:
        """One of each name that the scene could raise, and had not by that tick."""
        events = self._transcript.events
        came, early = ([it for tick, each in events.items() if tick <= end for it in each] for end in (math.inf, spoke))
        possible = possible_events(self._setup, self._script, self._parsed, came, self._channel)
        named = {it.name: it for it in chain(*possible, came)}
        return [named[it] for it in sorted(named.keys() - {it.name for it in early})]

    def _of_events(self) -> Iterator[Distortion]:
        came = [it for each in self._transcript.events.values() for it in each]
        if not ("on_event" in self._script.hooks or self._script.tree or self._script.objectives):
            return
        for name in dict.fromkeys(it.name for it in came):
            yield Distortion(events=partial(_without, name))
            for level in (_high, _low) if any(it.name == name and type(it.value) is float for it in came) else ():
                yield Distortion(events=partial(_with_value, name, level))
        tick_s = self._script.world.clock.tick_s
        possible = list(possible_events(self._setup, self._script, self._parsed, came, self._channel))
        for events in (*possible, *([[it for each in possible for it in each]] if possible[1:] else ())):
            yield Distortion(events=partial(_forced, events, tick_s))


def _high(tick: int, part: int) -> float:
    """It grows, for a script that looks only at a change."""
    return _HUGE * (1 + tick + part)


def _low(tick: int, part: int) -> float:
    return -_high(tick, part)


def _ramp(slope: float, tick: int, _part: int) -> float:
    return slope * tick


def _swinging(ticks: int, sign: int, tick: int, _part: int) -> float:
    return _HUGE * sign * (-1 if tick // ticks % 2 else 1)


def _fixed(level: float, _tick: int, _part: int) -> float:
    return level


_zero, _one = partial(_fixed, 0.0), partial(_fixed, 1.0)


def _distorted(value: Value, level: _Level, tick: int, prims: list[int], part: int = 0) -> Value:
    number = level(tick, part)
    if type(value) is dict:
        return {name: _distorted(it, level, tick, prims, part) for name, it in value.items()}
    if type(value) is list and all(type(it) in (int, str) for it in value):
        return list(prims) if number > 1 and str not in map(type, value) else []
    if type(value) is list:
        return [_distorted(it, level, tick, prims, at) for at, it in enumerate(value)]
    others = {bool: number > 0, int: int(number), float: number, str: "" if number > 0 else value, type(None): number}
    return others.get(type(value), value)


def _without(name: str, events: Sequence[Event], _tick: int) -> list[Event]:
    return [it for it in events if it.name != name]


def _with_value(name: str, level: _Level, events: Sequence[Event], tick: int) -> list[Event]:
    return [replace(it, value=level(tick, 0)) if it.name == name else it for it in events]


def _forced(forced: Sequence[Event], tick_s: float, events: Sequence[Event], tick: int) -> list[Event]:
    return [*events, *(replace(it, tick=tick, time=tick * tick_s) for it in forced if tick)]
