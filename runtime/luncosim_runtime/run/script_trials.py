"""Could a script's PASS have been a FAIL? Replays the script with its readings distorted, and its events too."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, combinations, islice, pairwise, product
from random import Random
from statistics import median

from msgspec.structs import replace

from luncosim_core.diagnostics import Location, place
from luncosim_core.readings import Event
from luncosim_runtime.policy.idle_checks import remarks
from luncosim_runtime.policy.replay import Distortion, Outcome, Replay
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.tape import Key, Tape, Track, floats_of
from luncosim_runtime.rhai import Value
from luncosim_runtime.rhai.uses import COMPARED, DROPPED, KEPT, Use
from luncosim_runtime.run.possible_events import possible_events, silent_events
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.facts import Intervals, PortRange
from luncosim_runtime.verification.foregone import in_words

_HUGE = 1e9
_MOST_TICKS = 1_000_000  # of all the replays of one script
_MOST_PAIRS = 200
_FEW_SAMPLES = 8  # a task may read a port at as many chosen moments
_EXTREMES = {Use("passed", "max"), Use("passed", "min")}
_MISSING: dict[object, Value] = {"find": -1, "find_or_none": None, "children": []}
_SIZES = ("speed", "distance", "tilt_deg")  # never negative
_GIVEN = ("param", "get_twin_setting")  # as a limit, these can fail any check
_TRIED = "even with its readings and events distorted"

_Level = Callable[[int, int], float]  # by tick and part


class _OutOfTicksError(Exception):
    pass


def tried(setup: Setup, script: PolicyScript, channel: str) -> str:
    """Why its PASS shows nothing, if its replays say so."""
    if not (script.tape and script.tape.is_whole) or script.generation:
        return ""
    try:
        trials = _Trials(setup, script, script.tape, channel)
        return (trials.missed_extreme() or trials.foregone() or trials.cut_off()) if trials.true.passes else ""
    except _OutOfTicksError:
        return ""


class _Trials:
    def __init__(self, setup: Setup, script: PolicyScript, tape: Tape, channel: str) -> None:
        self._setup, self._script, self._tape, self._channel = setup, script, tape, channel
        self._parsed = next(it for program, it in setup.assembly.scripts.parsed.items() if program.path == script.path)
        self._ticks_left = _MOST_TICKS
        self.true = self._run(Distortion())
        self._keys = [key for key, uses in self.true.read.items() if uses != {DROPPED}]

    def _run(self, distortion: Distortion, *, to_end: bool = False) -> Outcome:
        if self._ticks_left < 0:
            raise _OutOfTicksError
        outcome = Replay(self._script, self._tape, self._channel, distortion).run(to_end=to_end)
        self._ticks_left -= outcome.ticks
        return outcome

    def missed_extreme(self) -> str:
        """Shows it, at each sample, the extreme that the reading had until the next."""
        for ((key, at), track), side in product(self._tape.tracks.items(), (max, min)):
            peaks = _hidden_peaks(track, side) or self._between_ticks(key, track, side)
            if not (peaks := peaks or self._never_renewed(key, track, side)):
                continue
            outcome = self._run(Distortion({key: partial(_with_peaks, peaks, at)}))
            if "FAIL" in outcome.said:
                worst = side(it for each in peaks.values() for it in floats_of(each))
                reached = f"reached {worst:.6g}" if type(track.answers[0][0]) is float else "went further"
                what = f"{place(at)} samples {self._name(key)}, which {reached} outside its samples"
                return f"{what}, and that would have failed; read it on every tick, or measure it in a case file"
        return ""

    def _never_renewed(self, key: Key, track: Track, side: Callable[..., float]) -> dict[int, Value]:
        """The extreme that came after the only reading, where the script keeps the extreme of that."""
        is_only = track.ticks == [0] and sum(own == key for own, _ in self._tape.tracks) == 1
        if not (is_only and track.gaps and track.uses & _EXTREMES and type(track.answers[0][0]) is float):
            return {}
        return {0: (track.gaps[0].high if side is max else track.gaps[0].low)[0]}

    def _between_ticks(self, key: Key, track: Track, side: Callable[..., float]) -> dict[int, Value]:
        """A port's extreme, if it came before the PASS, between two ticks in which the script read it."""
        slot, grounds = self._slot(key), self._script.world.conduct.grounds
        peaks = self._setup.facts.observed.extremes.peaks
        if slot is None or not grounds or not (peak := peaks.get((slot, int(side(1, -1))))):
            return {}
        value, tick = peak[0], math.ceil(peak[1])
        is_watched = {tick - 1, tick} <= {*track.ticks} and tick <= grounds.speakers[self._script.path, self._channel]
        return {tick: value} if is_watched else {}

    def _slot(self, key: Key) -> int | None:
        world = self._script.world
        entity = world.entity(key[1]) if key[0] == "get" else None
        return world.table.readable(entity.path).get(str(key[2])) if entity else None

    def foregone(self) -> str:
        true = self.true
        idle = dict.fromkeys(it for it in true.values if it not in remarks(self._parsed))
        unreached: dict[Location, Key] = {}
        can_fail, moved, withheld = False, set[Location](), set[Location]()
        known, later = set(true.read), list[Distortion]()
        for distortion in chain(self._distortions(), later):
            if can_fail and not idle:
                return ""
            outcome = self._run(distortion, to_end=not can_fail)
            fresh = (it for it, uses in outcome.read.items() if it not in known and uses != {DROPPED})
            for new in [it for it in fresh if it[0] not in _MISSING]:  # read only when something else is amiss
                known.add(new)
                later += (distortion | self._at([new], it) for it in (_high, _low, _zero))
            names = {key[0] for key in distortion.readings}
            is_structure = not names.isdisjoint(_MISSING)
            can_fail |= "FAIL" in outcome.said or not (outcome.passes or is_structure)
            for at in list(idle):
                has_moved = bool(outcome.values.get(at, set()) - true.values[at])
                if has_moved and (key := self._only_then(at, distortion, outcome)):
                    unreached.setdefault(at, key)
                    continue
                moved.update([at] if has_moved else ())
                is_unmade = at not in outcome.values and not is_structure
                withheld.update([at] if is_unmade else ())
                has_failed = at in outcome.failed and (has_moved or names.isdisjoint(_GIVEN))
                # A time to land cannot be too long if the landing is withheld, but then there is no PASS.
                if has_failed or at in moved & withheld or (is_unmade and _stopped_before(outcome, true.values[at])):
                    del idle[at]
        silent = "".join(f"; {it}" for it in islice(silent_events(self._setup, self._parsed), 1))
        for at in idle:
            if key := unreached.get(at):
                what = f"the check at {place(at)} is of {self._name(key)}, but no reading of that reached it"
                return f"{what}; make what it waits for happen in the case, or check that it did"
            how = "it holds" if at in moved else f"its value stays {str(min(true.values[at], key=str)).lower():.40}"
            what = f"the check at {place(at)} could not have failed: {how} {_TRIED}"
            return f"{what}{silent or '; give it a value that follows the scene'}"
        what = f"{self._script.path} could not have failed: it says PASS {_TRIED}"
        return "" if can_fail else f"{what}{silent or '; check a reading, and report the result'}"

    def cut_off(self) -> str:
        """A port that would fail it, if its model's equations did not keep it from such values."""
        for key, slot in ((it, self._slot(it)) for it in self._keys):
            found = PortRange() if slot is None else self._setup.facts.range_of(slot, math.inf)
            if not found.cause or found.cause.is_command or found.possible == found.written:
                continue
            if self._fails_within(key, found.written) and not self._fails_within(key, found.possible):
                what = f"{self._name(key)} is {in_words(found.possible)} in any run"
                fix = "mend that, or check what it cuts off; if the design has that number, make it a parameter"
                return f"{what}, by the equation of {found.cause.output}, so its check could not fail; {fix}"
        return ""

    def _fails_within(self, key: Key, values: Intervals) -> bool:
        ends = {min(max(it, -_HUGE), _HUGE) for each in (values[0], values[-1]) for it in each}
        return not all(self._run(self._at([key], partial(_fixed, it)), to_end=True).passes for it in ends)

    def _only_then(self, at: Location, situation: Distortion, outcome: Outcome) -> Key | None:
        """A sample that the check rests on in that situation, and that had no way to it in the run."""
        is_quantity = float in map(type, self.true.values[at])
        for key, uses in outcome.read.items():
            is_sample = not uses.isdisjoint({KEPT, *_EXTREMES}) and (is_quantity or COMPARED not in uses)
            if not is_sample or key[0] in (*_MISSING, *_GIVEN):
                continue
            is_alone = situation.readings.keys() == {key} and not situation.events
            if not is_alone and self._follows(at, situation, key) and not self._follows(at, Distortion(), key):
                return key
        return None

    def _follows(self, at: Location, situation: Distortion, key: Key) -> bool:
        outcomes = (self._run(situation | self._at([key], it)) for it in (_high, _low, _zero))
        return len({frozenset(it.values[at]) for it in outcomes if at in it.values}) > 1

    def _distortions(self) -> Iterator[Distortion]:
        """The likeliest to tell come first."""
        keys = [it for it in self._keys if it[0] not in _MISSING]
        singles = [self._at([key], level) for level in (_high, _low, _zero, _one) for key in keys]
        events = list(self._of_events())
        yield from chain(singles[: 2 * len(keys)], events, singles[2 * len(keys) :])
        yield from (self._at([key], self._wandering(key)) for key in keys)
        for key in (it for it in self._keys if it[0] in _MISSING):
            yield Distortion({key: partial(self._other_prims, key[0])})
        if self._script.world.arrivals:
            yield from (Distortion(arrives=lambda _, tick: tick), Distortion(arrives=lambda *_: math.inf))
        # Some failures take two things at once.
        together = [self._at(keys, level) for level in (_high, _low, _zero)] if keys[1:] else []
        yield from together
        yield Distortion({key: self._at([key], self._wandering(key)).readings[key] for key in keys})
        ends = singles[: 2 * len(keys)]
        pairs = chain(product(events, ends), combinations(ends, 2))
        yield from islice((a | b for a, b in pairs if a.readings.keys() != b.readings.keys()), _MOST_PAIRS)

    def _other_prims(self, name: object, found: Value, *_: object) -> Value:
        """None for those that are there, and one for one that is not."""
        return next(iter(self._script.world.by_id)) if found in (None, -1) else _MISSING[name]

    def _at(self, keys: Sequence[Key], level: _Level) -> Distortion:
        prims = list(self._script.world.by_id)

        def change(own: _Level, value: Value, tick: int, _at: Location) -> Value:
            return _distorted(value, own, tick, prims)

        def size(tick: int, part: int) -> float:
            return max(level(tick, part), 0.0)

        return Distortion({key: partial(change, size if self._is_size(key) else level) for key in keys})

    def _is_size(self, key: Key) -> bool:
        entity = self._script.world.entity(key[1]) if key[0] == "get" else None
        return key[2] == "speed" and entity.body == entity.path if entity else key[0] in _SIZES

    def _wandering(self, key: Key) -> _Level:
        """Through the bands between the script's numbers. A mode takes those numbers too, as a quantity never does."""
        numbers = sorted({sign * it for script in self._parsed for it in script.numbers for sign in (1, -1)})
        tracks = (it for (own, _), it in self._tape.tracks.items() if own == key)
        is_mode = all(it.is_integer() for track in tracks for each in track.answers for it in floats_of(each[0]))
        levels = [-_HUGE, _HUGE, *(sum(it) / 2 for it in pairwise(numbers)), *(numbers if is_mode else ())]
        drawn = Random(str(key)).choices(levels, k=4999)
        return lambda tick, part: drawn[(7 * tick + part) % len(drawn)]

    def _of_events(self) -> Iterator[Distortion]:
        came = [it for each in self._tape.events.values() for it in each]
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

    def _name(self, key: Key) -> str:
        world = self._script.world
        name, *given = (found.path if type(it) is int and (found := world.entity(it)) else str(it) for it in key)
        return ".".join(given) if name == "get" else f"{name}({', '.join(given)})"


def _stopped_before(outcome: Outcome, values: set[object]) -> bool:
    """Whether the script may have stopped at the very thing that a check of those values would have found."""
    return outcome.is_broken or ("FAIL" in outcome.said and values == {True})


def _high(tick: int, part: int) -> float:
    """It grows, for a script that looks only at a change."""
    return _HUGE * (1 + tick + part)


def _low(tick: int, part: int) -> float:
    return -_high(tick, part)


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


def _hidden_peaks(track: Track, side: Callable[..., float]) -> dict[int, Value]:
    """By the tick of the sample before. Only of a reading that is polled, and not where the polling paused."""
    steps = [after - before for before, after in pairwise(track.ticks)]
    is_kept = not track.uses.isdisjoint(_EXTREMES)
    if len(steps) < (2 if is_kept or track.hook == "on_tick" else _FEW_SAMPLES) or (usual := median(steps)) <= 1:
        return {}
    found: dict[int, Value] = {}
    for index, gap in track.gaps.items():
        is_last = index == len(steps)
        if (not (is_kept or COMPARED in track.uses)) if is_last else abs(steps[index] - usual) > 2:
            continue
        if is_last and gap.ticks > usual:
            continue
        before, after = (floats_of(track.answers[it][0]) for it in (index, index + (not is_last)))
        ends = zip(before, after, gap.high if side is max else gap.low, strict=False)
        peak = [it if side(a, b, it) != side(a, b) else a for a, b, it in ends]
        if peak != before:
            found[track.ticks[index]] = peak if type(track.answers[index][0]) is list else peak[0]
    return found


def _with_peaks(peaks: dict[int, Value], own: Location, value: Value, tick: int, at: Location) -> Value:
    return peaks.get(tick, value) if at == own else value
