"""Could a measured pass that rests on a script have failed? Replays the script on what its readings could become."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import chain, product

from luncosim_core.diagnostics import Location, place
from luncosim_core.readings import Event
from luncosim_core.units import parse_unit
from luncosim_runtime.policy.events import TIMELINES, awaited_events, script_events
from luncosim_runtime.policy.idle_checks import GIVEN
from luncosim_runtime.policy.replay import Distortion, Replay, Replayed
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.tasks import DRIVING_TASKS
from luncosim_runtime.policy.transcript import CallAnswers, Key, Transcript, floats_of
from luncosim_runtime.policy.usage import calls_any
from luncosim_runtime.preflight.influence import changed_by
from luncosim_runtime.rhai import Value
from luncosim_runtime.rhai.uses import DROPPED
from luncosim_runtime.run.counts import ONCE, is_count_ceiling
from luncosim_runtime.run.declared_ranges import declared_range
from luncosim_runtime.run.polls import Side, heeds_at_intervals, hidden_peaks, with_values
from luncosim_runtime.run.script_distortions import MISSING, Distortions
from luncosim_runtime.run.script_readings import SceneReadings
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.stake_authors import (
    Stake,
    acts,
    authors,
    events_named,
    original,
    relays_behind,
    triggers_of,
    unlagged,
)
from luncosim_runtime.verification.foregone import in_words
from luncosim_runtime.verification.measures import EventName
from luncosim_runtime.verification.stakes import EventStake, PortStake

_FEW_TICKS, _FEW_REPLAYS = 50, 4
_LISTENING = {"wait_for", "wait_for_from", "act_until_event", "ask", *TIMELINES, *DRIVING_TASKS}
_NO_FLOOR = -273.15  # a number that is too low on every scale only marks a value as unset
_FAR = 1e6
_NATURAL_ENDS = (0.0, 1.0)
_AT_ANY_TIME = ("", "min", "max")
_COMMANDS = ("cmd", "drive", "brake")
_SAMPLED = "'lunco:program:sampled = true'"
_TOLD = "whatever it reads after the start"


def why_foregone(setup: Setup, scripts: Sequence[PolicyScript]) -> Callable[[Sequence[Stake]], str]:
    """Gives, for the stakes of a requirement, why its pass shows nothing."""
    by_path = {it.path: it for it in scripts}

    @cache
    def trials(path: str) -> _Trials | None:
        """None if it does not repeat without the scene, as when a task drives a vehicle."""
        script = by_path[path]
        if script.generation or not script.transcript or 0 not in script.transcript.events:
            return None
        found = _Trials(setup, script, script.transcript, why_silent)
        return None if found.true.is_broken else found

    asked: dict[tuple[Stake, bool], str] = {}

    def why(stake: Stake, is_band: bool = False) -> str:
        if (stake, is_band) not in asked:
            asked[stake, is_band] = ""  # for scripts that answer each other
            found = list(reasons(stake, is_band))
            asked[stake, is_band] = found[0] if found and all(found) else ""
        return asked[stake, is_band]

    def reasons(stake: Stake, is_band: bool) -> Iterator[str]:
        """One for each thing that could break it, which is empty if that can."""
        own, triggers = authors(setup, stake), triggers_of(setup, stake)
        for path, at in own.items():
            if not (tried := trials(path)):
                yield ""
            elif isinstance(stake, PortStake):
                yield from tried.kept(stake, is_band, at)
            else:
                yield tried.too_few(stake.event.name, 1 if len(own) + len(triggers) > 1 else stake.times, at)
        for it in triggers:
            found = setup.facts.range_of(it.slot, math.inf)
            if found.cause and found.possible != found.written and it.holds(-math.inf, found.possible[-1][1]):
                yield f"its trigger is kept down by the equation of {found.cause.output}; mend its condition"
            else:
                yield why(it) or (why_latched(it) if len(own) + len(triggers) == 1 and _needs_two(stake) else "")

    def why_latched(trigger: PortStake) -> str:
        setters = authors(setup, trigger)
        found = (tried.latched(trigger, at) for path, at in setters.items() if (tried := trials(path)))
        return next(found, "") if len(setters) == 1 else ""

    def why_silent(name: str) -> str:
        return why(EventStake(EventName(name), 1))

    def why_missed(stake: Stake) -> str:
        """Of the scripts on the way to it, nearest first."""
        since, last = setup.monitors.span(stake.probe) if stake.probe else (0.0, math.inf)
        if isinstance(stake, EventStake) and not stake.times:
            return ""
        is_silent = isinstance(stake, PortStake) or not stake.allows(1)
        pending, seen = [stake, *relays_behind(setup, stake) * is_silent], set[str]()
        for it in pending:
            for path in authors(setup, own := unlagged(setup, it), relays_too=True):
                if (tried := trials(path)) and (why := tried.missed(own, since, last)):
                    return why
                if tried and is_silent and path not in seen:
                    seen.add(path)
                    pending += tried.passed_on(own)
            pending += triggers_of(setup, it) * is_silent
        return ""

    def of_requirement(stakes: Sequence[Stake]) -> str:
        def is_band(stake: Stake) -> bool:
            others = (it for it in stakes if it is not stake and isinstance(it, PortStake))
            return isinstance(stake, PortStake) and any(it.slot == stake.slot and not why(it) for it in others)

        foregone = (why(it) and why(it, is_band(it)) for it in stakes)
        return next(filter(None, chain(foregone, map(why_missed, stakes))), "")

    return of_requirement


class _Trials:
    def __init__(
        self, setup: Setup, script: PolicyScript, transcript: Transcript, why_silent: Callable[[str], str]
    ) -> None:
        self._why_silent = why_silent
        self._setup, self._script, self._transcript = setup, script, transcript
        self._readings = SceneReadings(setup, script, transcript)
        self._distortions = Distortions(setup, script, transcript, "")
        # A run that strides leaves few ticks, and a transcript may end before the case does.
        self._end = end = script.world.clock.tick
        eventful = [tick for tick, events in transcript.events.items() if events][: 4 * _FEW_TICKS]
        spread = (end * it // _FEW_TICKS for it in range(_FEW_TICKS + 1))
        self._few = sorted({0, min(1, end), *eventful, *spread})
        self._all = sorted({*self._few, *transcript.events})
        self.true = self._run(Distortion(), self._all)
        self._keys = _told(self.true)

    def _run(
        self, distortion: Distortion, ticks: Sequence[int], is_enough: Callable[[Replayed], bool] = lambda _: False
    ) -> Replayed:
        return Replay(self._script, self._transcript, "", distortion).over(ticks, is_enough)

    def _search(
        self, is_enough: Callable[[Replayed], bool], *, given_too: bool = False, briefly: bool = False
    ) -> list[Replayed] | None:
        """None if some replay was enough. Each is first tried on few ticks, which serves most monitors."""
        outcomes = [self.true]
        if is_enough(self.true):
            return None
        given = [it for it in self.true.read if it[0] in GIVEN and given_too]
        keys, later = [*self._keys], list[Distortion]()
        lasting = partial(self._distortions.lasting, keys, self._end)
        brief = self._distortions.of(self._keys, with_events=self._listens)
        counting: dict[int, Distortion] = {}
        every = map(self._possible, chain(brief, _growing(later), lasting(), _growing(later)))
        for distortion in chain(*map(self._distortions.ends, given), every):
            if is_enough(outcome := self._run(distortion, self._few, is_enough)):
                return None
            outcomes.append(outcome)
            counting.setdefault(outcome.counted, distortion)
            for new in (it for it in _told(outcome) if it not in keys):  # read only when something else is amiss
                keys.append(new)
                later += (distortion | it for it in self._distortions.ends(new))
        # A script that counts ticks, or looks at chosen ones, needs them all. So does a narrow band.
        furthest = (counting[it] for it in sorted(counting, reverse=True)[:_FEW_REPLAYS])
        own = ((*self._distortions.ends(key)[:2], *self._distortions.ramps(key, self._end)) for key in keys)
        ends = map(self._possible, chain.from_iterable(own))
        for distortion in chain(ends, furthest) if self._all != self._few and not briefly else ():
            if is_enough(outcome := self._run(distortion, self._all, is_enough)):
                return None
            outcomes.append(outcome)
        return outcomes

    @property
    def _listens(self) -> bool:
        parsed = self._setup.assembly.scripts.parsed[self._script.program]
        awaits = calls_any(parsed, _LISTENING) or any(it for each in parsed for it in awaited_events(each))
        return awaits or "on_event" in self._script.hooks

    @cached_property
    def _silent(self) -> dict[str, str]:
        """The events of others that it names, and that could not come."""
        came = {it.name for each in self._transcript.events.values() for it in each}
        own = set(script_events(self._setup.assembly.scripts.parsed[self._script.program]))
        named = (it for it in events_named(self._setup, self._script.path) if it not in came and it not in own)
        return {name: why for name in named if (why := self._why_silent(name))}

    def _possible(self, distortion: Distortion) -> Distortion:
        """The start stays as it was."""

        def change(distort: Callable[[Value, int, Location], Value], value: Value, tick: int, at: Location) -> Value:
            return distort(value, tick, at) if tick else value

        def heard(events: Sequence[Event], tick: int) -> Sequence[Event]:
            assert distortion.events
            return [it for it in distortion.events(events, tick) if it.name not in self._silent]

        readings = {key: partial(change, it) for key, it in distortion.readings.items()}
        return Distortion(readings, heard if distortion.events else None, distortion.arrives)

    def _stray_level(self, at: Location) -> str:
        """One side of its test may be dead, though the other is not."""
        for it in self._setup.assembly.carried.script_levels.get(self._script.path, ()):
            low, high = declared_range(self._setup.facts.graph, it.slot)
            if it.is_written and not it.is_size and it.level > _NO_FLOOR and not low - 1 <= it.level <= high + 1:
                info = self._setup.assembly.ports[it.slot].info
                what = f"the script of {place(at)} compares {info.name} with {in_words(((it.level,) * 2,), info.unit)}"
                return f"{what}, which it can never be; check the unit and the sign"
        return ""

    def missed(self, stake: Stake, since: float, last: float) -> str:
        """Shows a script that only observes, at each sample, the extreme that the reading had until the next."""
        ticks = [it for it in self._all if it <= last]

        def replayed(distortion: Distortion, *, stops: bool = False) -> Replayed:
            clock = iter(ticks)

            def is_enough(outcome: Replayed) -> bool:
                if next(clock) < since:
                    outcome.raised.clear()
                    outcome.written.clear()
                return stops and self._breaks(stake, outcome)

            return self._run(distortion, ticks, is_enough)

        def breaks(distortion: Distortion) -> bool:
            return self._breaks(stake, replayed(distortion))

        def first_break(key: Key, worst: float, start: float, stop: float) -> int | None:
            spike = Distortion({key: lambda value, tick, _: worst if start <= tick <= stop else value})
            outcome = replayed(spike, stops=True)
            return ticks[outcome.ticks - 1] if self._breaks(stake, outcome) else None

        def unheeded(key: Key, track: CallAnswers, side: Side) -> dict[int, Value]:
            """The worst of a reading that is taken on every tick, at each of them."""
            if track.hook != "on_tick" or track.gaps or type(track.answers[0][0]) is not float:
                return {}
            taken = zip(track.ticks, track.answers, strict=True)
            values = [it for tick, each in taken if since <= tick <= last for it in floats_of(each[0])]
            if len(set(values)) < 2 or not heeds_at_intervals(partial(first_break, key, side(values))):
                return {}
            return dict.fromkeys(track.ticks, side(values))

        tracks = {} if self._script.program.sampled else self._transcript.tracks
        for ((key, at), track), side in product(tracks.items(), (max, min)):
            slot = self._readings.slot(key)
            if key not in self._keys or track.hook == "on_event":
                continue
            reach = None if slot is None else self._setup.facts.origins.reach(slot)
            peaks = hidden_peaks(track, side, self._script.tree, is_shown=True, reach=reach)
            # The gap after the last sample may reach beyond the measure's end.
            final = max((it for it in track.ticks if it <= last), default=-1)
            peaks = {tick: it for tick, it in peaks.items() if tick < final or last >= self._end - 1 or final < 0}
            peaks = peaks or unheeded(key, track, side)
            if not peaks or not breaks(Distortion({key: partial(with_values, {at: peaks})})):
                continue
            if breaks(Distortion()) or self._steers_by(key):
                continue
            worst = side(it for each in peaks.values() for it in floats_of(each))
            reached = f"reached {worst:.6g}" if type(track.answers[0][0]) is float else "went further"
            what = f"{place(at)} samples {self._readings.name(key)}, which {reached} outside its samples"
            fix = f"use it on every tick, or if that rate is the design's, give {self._script.path} {_SAMPLED}"
            return f"{what}, and that would have failed; {fix}"
        return ""

    def _breaks(self, stake: Stake, outcome: Replayed) -> bool:
        if isinstance(stake, EventStake):
            return not stake.allows(outcome.raised[stake.event.name])
        slot, gain, offset = original(self._setup, stake.slot)
        take, keys = stake.probe.measure.take if stake.probe else "", outcome.written.keys()
        own = [it for it in keys if self._written(it) == slot]
        ends = [end for it in own for end in outcome.written[it]] if take in _AT_ANY_TIME else []
        ends += (outcome.left[it] for it in own if take == "last")
        values = [gain * it + offset for it in ends]
        return bool(values) and not stake.holds(min(values), max(values))

    def _steers_by(self, key: Key) -> bool:
        """Whether what it does to the scene follows that reading. A controller's rate is the design's."""

        relayed = {it for it in self.true.written if self._relays(key, it)}

        def effects(distortion: Distortion) -> object:
            outcome = self._run(distortion, self._all)
            written = ((self._written(key), ends) for key, ends in outcome.written.items() if key not in relayed)
            commands = {it for it in outcome.read if it[0] in _COMMANDS}
            return commands, {slot: ends for slot, ends in written if slot is not None and acts(self._setup, slot)}

        high, low, _ = map(effects, self._distortions.ends(key))
        return high != low

    def _relays(self, read: Key, written: Key) -> bool:
        """Whether it only copies or shifts the reading to that port, which leads neither back to it nor to a body."""
        source, slot, assembly = self._readings.slot(read), self._written(written), self._setup.assembly
        if source is None or slot is None or acts(self._setup, slot, on_bodies=True):
            return False
        info = assembly.ports[source].info
        if {info.name, info.prim} & changed_by(assembly, slots=[slot]):
            return False

        def left(level: float) -> float:
            return self._run(Distortion({read: lambda *_: level}), self._all).left.get(written, math.nan)

        return math.isclose(left(_FAR) - left(_FAR / 2), _FAR / 2)

    def passed_on(self, stake: Stake) -> list[Stake]:
        """The events of others that never came, and of which one would make it break that."""
        came = {it.name for each in self._transcript.events.values() for it in each}
        names = [it for it in events_named(self._setup, self._script.path) if it not in came and self._listens]
        if not names or self._breaks(stake, self.true):
            return []
        forced = ((name, self._distortions.forcing(name)) for name in names)
        return [
            EventStake(EventName(name), 1)
            for name, each in forced
            if any(self._breaks(stake, self._run(it, self._few)) for it in each)
        ]

    def too_few(self, name: str, times: int, at: Location) -> str:
        if not (outcomes := self._search(lambda it: it.raised[name] >= times)):
            return "" if self.true.raised[name] else self._stray_level(at)
        if not any(it.raised[name] for it in outcomes):
            fix = self._hint(outcomes) or "test a fresh reading on every tick, with < or >"
            return f"{name} could not come: {place(at)} does not raise it {_TOLD}; {fix}"
        if all(it.raised[name] == 1 for it in outcomes if not it.is_broken):
            return ""  # it comes by the clock, so its count is a fact about the plan
        return f"{place(at)} emits {name} at most once {_TOLD}, {ONCE}"

    def latched(self, trigger: PortStake, at: Location) -> str:
        """A flag that it raises once at most, and not by the clock."""
        slot, gain, offset = original(self._setup, trigger.slot)

        def rises(outcome: Replayed) -> int:
            return sum(times for key, times in outcome.rises.items() if self._written(key) == slot)

        outcomes = self._search(lambda it: rises(it) > 1) if (gain, offset) == (1, 0) else None
        if {rises(it) for it in outcomes or () if not it.is_broken} != {0, 1}:
            return ""
        return f"{place(at)} raises {self._setup.assembly.ports[slot].info.name} at most once {_TOLD}, {ONCE}"

    def kept(self, stake: PortStake, is_band: bool, at: Location) -> Iterator[str]:
        """Nothing if it sets only another prim's port of that name."""
        slot = original(self._setup, stake.slot)[0]
        name = self._setup.facts.graph.name(slot)
        set_ = {it for key in self.true.written if (it := self._written(key)) is not None}
        if slot in set_ or not any(self._setup.facts.graph.name(it) == name for it in set_):
            yield self._kept(stake, is_band, at)
        elif not self._search(lambda it: slot in map(self._written, it.written), briefly=True):
            yield ""

    def _kept(self, stake: PortStake, is_band: bool, at: Location) -> str:
        slot, gain, offset = original(self._setup, stake.slot)
        port, extremes = self._setup.assembly.ports[slot], self._setup.facts.observed.extremes
        keys: set[Key] = set()

        def span(*outcomes: Replayed) -> tuple[float, float] | None:
            keys.update(key for it in outcomes for key in it.written if self._written(key) == slot)
            ends = [end for it in outcomes for key in keys for end in it.written.get(key, ())]
            return (min(ends), max(ends)) if ends else None

        def breaks(outcome: Replayed) -> bool:
            ends = span(outcome)
            return bool(ends and not holds(*ends))

        @cache
        def holds(*ends: float) -> bool:
            return stake.holds(*sorted(gain * it + offset for it in ends))

        low, high = span(self.true) or (port.initial, port.initial)
        is_alone = min(low, port.initial) <= extremes.low[slot] and extremes.high[slot] <= max(high, port.initial)
        is_count = not is_band and {low, high} <= {0, 1} and is_count_ceiling(self._setup, stake)
        is_worked_out = low != high and not is_count and not self._shows_a_reading(slot, keys)
        if is_worked_out or not (is_alone and self._keys and (outcomes := self._search(breaks, given_too=True))):
            return ""
        least, most = span(*outcomes) or (low, high)
        if not holds(min(least, port.initial), max(most, port.initial)):
            return ""
        if is_count and (least, most) == (0, 1):
            return f"{place(at)} takes {port.info.name} no higher than 1 {_TOLD}, {ONCE}"
        if is_count and low != high:
            return ""
        if least != most:
            clamp, reached = (most, high) if holds(-math.inf, most) else (least, low)
            sat_on_clamp = clamp == reached and clamp not in _NATURAL_ENDS
            if not self._shows_a_reading(slot, keys) or (is_band and not sat_on_clamp):
                return ""
        elif (is_band or least not in (0, port.initial)) and not self._follows_start(span):
            return ""  # a plain number is a fact about the design
        what = f"{place(at)} leaves {port.info.name} {in_words(((least, most),), port.info.unit)} {_TOLD}"
        fix = "measure what it is computed from; if the design has that number, make it a lunco:param"
        return f"{what}, so this could not fail; {self._hint(outcomes) * (least == most) or fix}"

    def _follows_start(self, span: Callable[[Replayed], object]) -> bool:
        ends = chain.from_iterable(map(self._distortions.ends, self._keys))
        return any(span(self._run(it, self._few)) != span(self.true) for it in ends)

    def _shows_a_reading(self, slot: int, written: set[Key]) -> bool:
        """It is of a quantity that the script reads, or is at times a copy of a reading. Else it is worked out."""
        ports, values = self._setup.assembly.ports, {it for key in written for it in self.true.written.get(key, ())}
        read = [it for key in self._keys if (it := self._readings.slot(key)) not in (None, slot)]
        units = [parse_unit(ports[it].info.unit or "1").dimension for it in (slot, *read) if it is not None]
        tracks = (it for (key, _), it in self._transcript.tracks.items() if key in self._keys)
        told = (it for track in tracks for each in track.answers for it in floats_of(each[0]))
        return bool(units[0] and units[0] in units[1:]) or any(it in values and it not in _NATURAL_ENDS for it in told)

    def _written(self, key: Key) -> int | None:
        return self._readings.slot(("get", *key[1:]))

    def _hint(self, outcomes: Sequence[Replayed]) -> str:
        for name, why in self._silent.items():
            return f"it listens for {name}, and {why}"
        tracks = self._transcript.tracks.items()
        early = (key for key in self._keys if all(it.ticks == [0] for (own, _), it in tracks if own == key))
        if key := next(early, None):
            fix = "read it on every tick, or if the start is meant, measure it with 'take: first'"
            return f"it reads {self._readings.name(key)} only at the start; {fix}"
        keys = dict.fromkeys(key for it in outcomes for key in _told(it))
        ranges = ", and ".join([*filter(None, map(self._readings.range_in_words, keys))][:2])
        return ranges and f"correct its condition, and test with < or >; {ranges}"


def _needs_two(stake: Stake) -> bool:
    return isinstance(stake, EventStake) and stake.times > 1


def _told(outcome: Replayed) -> list[Key]:
    """What the scene told it, and it used."""
    return [key for key, uses in outcome.read.items() if uses != {DROPPED} and key[0] not in (*MISSING, *GIVEN, "set")]


def _growing(later: list[Distortion]) -> Iterator[Distortion]:
    while later:
        yield later.pop(0)
