"""Could a measured pass that rests on a script have failed? Replays the script on what its readings could become."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from luncosim_core.diagnostics import Location, place
from luncosim_core.units import parse_unit
from luncosim_runtime import rhai
from luncosim_runtime.policy.events import script_events
from luncosim_runtime.policy.idle_checks import GIVEN
from luncosim_runtime.policy.replay import Distortion, Replay, Replayed
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.transcript import Key, Transcript, floats_of
from luncosim_runtime.policy.usage import argument
from luncosim_runtime.rhai import Value
from luncosim_runtime.rhai.uses import DROPPED
from luncosim_runtime.run.script_distortions import MISSING, Distortions
from luncosim_runtime.run.script_readings import SceneReadings
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.foregone import in_words
from luncosim_runtime.verification.stakes import EventStake, PortStake

Stake = EventStake | PortStake

_MOST_TICKS = 300_000  # of the replays of one script for one clause
_FEW_TICKS = 200
_NATURAL_ENDS = (0.0, 1.0)
_TOLD = "whatever it reads after the start"


def scripts_at_stake(setup: Setup) -> frozenset[str]:
    """Those whose transcripts a finer run must keep."""
    stakes = (it for each in setup.monitors.stakes().values() for it in each)
    return frozenset(path for it in stakes for path in _authors(setup, it))


def _authors(setup: Setup, stake: Stake) -> dict[str, Location]:
    """The scripts that alone raise the event or set the port, each with the place where it does."""
    assembly, scripts = setup.assembly, setup.assembly.scripts.parsed.items()
    if isinstance(stake, PortStake):
        slot = setup.facts.original(stake.slot)[0]
        if not assembly.ports[slot].writable or slot in setup.facts.graph.sums or _acts(setup, slot):
            return {}
        name = setup.facts.graph.name(slot).rpartition(":")[2]
        return {program.path: at for program, parsed in scripts if (at := _call(parsed, "set", 1, name))}
    event = stake.event
    if any(event.names(it.name, it.source) for it in assembly.mission.events):
        return {}
    raisers = {it: parsed for it, parsed in scripts if event.source in ("", it.owner)}
    return {
        program.path: at
        for program, parsed in raisers.items()
        if event.name in script_events(parsed) and (at := _call(parsed, "emit", 0, event.name))
    }


def _call(parsed: Sequence[rhai.ParsedScript], function: str, index: int, name: str) -> Location | None:
    """One that spells the name, or else one that may compute it."""
    calls = [(argument(it, index), it.location) for each in parsed for it in each.calls if it.name == function]
    spelt = (at for given, at in calls if isinstance(given, str) and name in (given, given.partition("puts:")[2]))
    computed = (at for given, at in calls if not isinstance(given, str) and any(name in it.strings for it in parsed))
    return next(chain(spelt, computed), None)


def _acts(setup: Setup, slot: int) -> bool:
    """Whether it drives a state or a body. It is then a command, and where it saturates is the design's rating."""
    assembly, graph = setup.assembly, setup.facts.graph
    stateful = {it.model.program.path for it in assembly.models if it.model.definition.states}
    reached, waiting = {slot}, list(assembly.flow.steppers)
    while fed := [it for it in waiting if not reached.isdisjoint(graph.sources_of(it.inputs))]:
        if any(it.is_physics or it.path in stateful for it in fed):
            return True
        reached.update(*(it.outputs for it in fed))
        waiting = [it for it in waiting if it not in fed]
    return slot in assembly.physics_slots.values()


def why_foregone(setup: Setup, scripts: Sequence[PolicyScript]) -> Callable[[Sequence[Stake]], str]:
    """Gives, for the stakes of a requirement, why its pass shows nothing."""
    by_path = {it.path: it for it in scripts}

    @cache
    def trials(path: str) -> _Trials | None:
        """None if it does not repeat without the scene, as when a task drives a vehicle."""
        script = by_path[path]
        if script.generation or not script.transcript or 0 not in script.transcript.events:
            return None
        found = _Trials(setup, script, script.transcript)
        return None if found.true.is_broken else found

    @cache
    def why(stake: Stake, is_band: bool) -> str:
        authors = [(trials(path), at) for path, at in _authors(setup, stake).items()]
        if isinstance(stake, EventStake):
            times = 1 if authors[1:] else stake.times
            found = [own.too_few(stake.event.name, times, at) if own else "" for own, at in authors]
        else:
            found = [own.kept(stake, is_band, at) if own else "" for own, at in authors]
        return found[0] if found and all(found) else ""

    def of_requirement(stakes: Sequence[Stake]) -> str:
        def is_band(stake: Stake) -> bool:
            others = (it for it in stakes if it is not stake and isinstance(it, PortStake))
            return isinstance(stake, PortStake) and any(it.slot == stake.slot and not why(it, False) for it in others)

        return next(filter(None, (why(it, False) and why(it, is_band(it)) for it in stakes)), "")

    return of_requirement


class _Trials:
    def __init__(self, setup: Setup, script: PolicyScript, transcript: Transcript) -> None:
        self._setup, self._script, self._transcript = setup, script, transcript
        self._readings = SceneReadings(setup, script, transcript)
        self._distortions = Distortions(setup, script, transcript, "")
        # A run that strides leaves few ticks, and a transcript may end before the case does.
        self._end = end = script.world.clock.tick
        self._few = sorted({0, min(1, end), *(end * it // _FEW_TICKS for it in range(_FEW_TICKS + 1))})
        self._all = sorted({*self._few, *transcript.events})
        self.true = self._run(Distortion(), self._all)
        self._keys = _told(self.true)

    def _run(
        self, distortion: Distortion, ticks: Sequence[int], is_enough: Callable[[Replayed], bool] = lambda _: False
    ) -> Replayed:
        return Replay(self._script, self._transcript, "", distortion).over(ticks, is_enough)

    def _search(self, is_enough: Callable[[Replayed], bool], *, given_too: bool = False) -> list[Replayed] | None:
        """None if some replay was enough. Each is first tried on few ticks, which serves most monitors."""
        outcomes = [self.true]
        if is_enough(self.true):
            return None
        first = [it for it in self._all if self._transcript.events.get(it) or it <= _FEW_TICKS]
        for ticks in (sorted({*self._few, *first[: 3 * _FEW_TICKS]}), self._all):
            keys, later, left = [*self._keys], list[Distortion](), _MOST_TICKS
            given = [it for it in self.true.read if it[0] in GIVEN and given_too]
            chosen = chain.from_iterable(map(self._distortions.ends, given))
            lasting = self._distortions.lasting(keys, self._end)
            every = chain(self._distortions.of(self._keys), _growing(later), lasting, _growing(later))
            for distortion in chain(chosen, map(_after_start, every)):
                if is_enough(outcome := self._run(distortion, ticks, is_enough)):
                    return None
                outcomes.append(outcome)
                for new in (it for it in _told(outcome) if it not in keys):  # read only when something else is amiss
                    keys.append(new)
                    later += (distortion | it for it in self._distortions.ends(new))
                if (left := left - outcome.ticks) < 0:
                    break
        return outcomes

    def too_few(self, name: str, times: int, at: Location) -> str:
        if not (outcomes := self._search(lambda it: it.raised[name] >= times)):
            return ""
        if not any(it.raised[name] for it in outcomes):
            fix = self._hint(outcomes) or "test a fresh reading on every tick, with < or >"
            return f"{name} could not come: {place(at)} does not emit it {_TOLD}; {fix}"
        if all(it.raised[name] == 1 for it in outcomes if not it.is_broken):
            return ""  # it comes by the clock, so its count is a fact about the plan
        what = f"{place(at)} emits {name} at most once {_TOLD}, so its count could not break the limit"
        return f"{what}; let it come again, or limit the count to 0"

    def kept(self, stake: PortStake, is_band: bool, at: Location) -> str:
        slot, gain, offset = self._setup.facts.original(stake.slot)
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
        if not (is_alone and self._keys and (outcomes := self._search(breaks, given_too=True))):
            return ""
        least, most = span(*outcomes) or (low, high)
        if not holds(min(least, port.initial), max(most, port.initial)):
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
        tracks = self._transcript.tracks.items()
        early = (key for key in self._keys if all(it.ticks == [0] for (own, _), it in tracks if own == key))
        if key := next(early, None):
            fix = "read it on every tick, or if the start is meant, measure it with 'take: first'"
            return f"it reads {self._readings.name(key)} only at the start; {fix}"
        keys = dict.fromkeys(key for it in outcomes for key in _told(it))
        ranges = ", and ".join([*filter(None, map(self._readings.range_in_words, keys))][:2])
        return ranges and f"correct its condition, and test with < or >; {ranges}"


def _told(outcome: Replayed) -> list[Key]:
    """What the scene told it, and it used."""
    return [key for key, uses in outcome.read.items() if uses != {DROPPED} and key[0] not in (*MISSING, *GIVEN, "set")]


def _growing(later: list[Distortion]) -> Iterator[Distortion]:
    while later:
        yield later.pop(0)


def _after_start(distortion: Distortion) -> Distortion:
    def change(distort: Callable[[Value, int, Location], Value], value: Value, tick: int, at: Location) -> Value:
        return distort(value, tick, at) if tick else value

    readings = {key: partial(change, it) for key, it in distortion.readings.items()}
    return Distortion(readings, distortion.events, distortion.arrives)
