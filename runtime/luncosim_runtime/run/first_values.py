"""A PASS that rests on what a script began with: the first of its readings, or a time that it never noted.

Or on a time between two moments that is taken backwards.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import isclose

from msgspec.structs import replace

from luncosim_core.diagnostics import Location
from luncosim_core.readings import Event
from luncosim_runtime.policy.moments import Moment
from luncosim_runtime.policy.replay import Distortion, Replayed
from luncosim_runtime.policy.transcript import Key, Transcript, floats_of
from luncosim_runtime.rhai import Value
from luncosim_runtime.run.polls import FEW_SAMPLES

_FAR = 10**9
_Run = Callable[[Distortion], Replayed]
_Change = Callable[[Value, int, Location], Value]


def unnoted(moments: Mapping[str, Moment], true: Replayed, tick_s: float, run: _Run) -> Iterator[str]:
    """Each that kept its first value, which the verdict took for a time.

    A script that asks for it never to come fails on an early one.
    """
    for name, moment in moments.items():
        first = true.began.get(name)
        if type(first) in (int, float) and true.held.get(name) == first:
            times = (tick_s, float(_FAR), -float(_FAR)) if type(first) is float else (1, _FAR, -_FAR)
            early, *far = (run(Distortion(starts={name: it})).passes for it in times)
            if (early and not all(far)) or (moment.is_end and not early):
                yield name


def reversed_spans(
    moments: Mapping[str, Moment], true: Replayed, tick_s: float, run: _Run
) -> Iterator[tuple[str, float]]:
    """Each time between two moments that came out negative, where the verdict has a deadline for it and no floor."""
    for name, moment in moments.items():
        for start in moment.starts:
            end, since = true.held.get(name), true.held.get(start, 0)
            if not (isinstance(end, int | float) and isinstance(since, int | float)):
                continue
            if end < since and end != true.began.get(name):
                spans = (-_FAR, tick_s if type(end) is float else 1, _FAR)
                outcomes = (run(Distortion(pinned={name: type(end)(since + it)})).passes for it in spans)
                if next(outcomes) and next(outcomes) and not next(outcomes):
                    yield f"this.{name}" + f" - this.{start}" * bool(start), end - since


def untimed(absent: Iterable[Event], true: Replayed, tick_s: float, run: _Run) -> Iterator[tuple[str, Location]]:
    """Each event that had not come, with a check whose value is its time, or a span from or to it, when it does."""
    for event in absent if any(_number(true, at) is not None for at in true.values) else ():
        for tick in (1, true.spoke - 2):
            one = run(Distortion(events=partial(_once, event, tick, tick_s)))
            if moved := [at for at in true.values if _number(one, at) not in (None, _number(true, at))]:
                other = run(Distortion(events=partial(_once, event, tick + 1, tick_s)))
                for at in moved if one.passes or other.passes else ():
                    if isclose(abs((_number(one, at) or 0.0) - (_number(other, at) or 0.0)), tick_s, rel_tol=1e-6):
                        yield event.name, at


def _number(outcome: Replayed, at: Location) -> float | None:
    return next((it for it in outcome.values.get(at, ()) if type(it) is float), None)


def _once(event: Event, due: int, tick_s: float, events: Sequence[Event], tick: int) -> Sequence[Event]:
    return [*events, replace(event, tick=tick, time=tick * tick_s)] if tick == due else events


def first_only(
    transcript: Transcript,
    stored: Mapping[str, frozenset[Location]],
    true: Replayed,
    ends: Callable[[Key], list[Distortion]],
    run: _Run,
) -> Iterator[tuple[Key, Location]]:
    """Each call whose later readings are all stored, though a check that its first could break never heeds them."""

    def broken(outcome: Replayed) -> set[Location | None]:
        """With None for the verdict. An error, or a check that is left out, may come of what it would have found."""
        unmade = () if outcome.passes else (None, *(it for it in true.values if it not in outcome.values))
        return {*outcome.failed, *unmade} - true.failed

    for (key, at), track in transcript.tracks.items():
        names = [it.removeprefix("this.") for it, calls in stored.items() if at in calls and it.startswith("this.")]
        if not (names and floats_of(first := track.answers[0][0]) and track.ticks[FEW_SAMPLES:]):
            continue
        changes, start = [it.readings[key] for it in ends(key)[:2]], track.ticks[0]
        moved = next((tick for tick, it in zip(track.ticks, track.answers, strict=True) if it[0] != first), start + 1)
        later, unheeded = list[Replayed](), set[Location | None](true.values or [None])
        for change in changes:
            if unheeded:
                later.append(run(Distortion({key: partial(_from, at, moved, change)})))
                unheeded -= broken(later[-1])
        # A property that holds the first reading alone is meant for the start.
        if unheeded and all(any(it.held.get(name) != true.held.get(name) for it in later) for name in names):
            every = (run(Distortion({key: partial(_from, at, start, it)})) for it in changes)
            unheeded &= {each for it in every if not it.is_broken for each in broken(it)}
            # A check of a change breaks on any reading that stands still.
            if unheeded and unheeded - broken(run(Distortion({key: partial(_from, at, start, partial(_held, first))}))):
                yield key, at


def _from(own: Location, start: int, change: _Change, value: Value, tick: int, at: Location) -> Value:
    return change(value, tick, at) if at == own and tick >= start else value


def _held(value: Value, *_: object) -> Value:
    return value
