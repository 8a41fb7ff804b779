"""A PASS that rests on the last or the best of a script's readings, though another that it stored broke the check."""

from collections.abc import Callable, Container, Iterator, Mapping
from functools import partial
from itertools import dropwhile

from luncosim_core.diagnostics import Location
from luncosim_runtime.policy.replay import Distortion, Replayed
from luncosim_runtime.policy.transcript import Key, Transcript, floats_of
from luncosim_runtime.rhai import Value

_FAR, _HAIR = 1e9, 1e-6
_SLACK = 2  # ticks, from one step of a task to the next
_Run = Callable[[Distortion], Replayed]
_Call = tuple[Key, Location]
_Polled = Mapping[_Call, Mapping[int, Value]]  # by tick


def forgotten(
    transcript: Transcript, calls: frozenset[Location], spoke: int, run: _Run
) -> Iterator[tuple[Key, Location, int, float]]:
    """Each reading of those calls, with a tick and its value then. `spoke` is the tick of the PASS."""
    polled = _polled(transcript, calls, spoke)
    lasts = {call: max(taken) for call, taken in polled.items()}

    def breaks(tick: int) -> bool:
        """All are moved together, as a check may be of their difference."""
        return "FAIL" in run(Distortion({key: partial(_moved, polled, lasts, key, tick) for key, _ in polled})).said

    def passes(key: Key, part: int, until: int, far: float, but: Mapping[int, float]) -> bool:
        return run(Distortion({key: partial(_far_before, until, part, far, but)})).passes

    for (key, at), taken in polled.items():
        last = lasts[key, at]
        for part in range(len(floats_of(taken[last]))):
            values = {tick: number for tick, it in taken.items() for number in floats_of(it)[part : part + 1]}
            for sign in (1, -1):
                worst = max(values, key=lambda it: sign * values[it])
                if values[worst] == values[last] or not breaks(worst):
                    continue
                if _settles(list(values.values())) and breaks(min(values)):
                    continue
                far, first = sign * _FAR, min(values)
                # Behind `else if x > this.lo`, the last reading is stored only if an earlier one was lower.
                best = sign * (min(sign * it for it in values.values()) - _HAIR)
                if passes(key, part, last, far, {}) or (
                    passes(key, part, last, far, {first: best}) and passes(key, part, first + 1, far, {})
                ):
                    yield key, at, worst, values[worst]


def kindest(
    transcript: Transcript, calls: frozenset[Location], ceilings: Container[Location], true: Replayed, run: _Run
) -> Iterator[tuple[Key, Location, int, float]]:
    """As `forgotten`, where one good reading satisfies a check whenever it comes, as when `min` stands for `max`.

    That shows a level to be reached, unless the port began there or the check is one of the `ceilings`.
    """

    def broken(key: Key, value: float, but: Mapping[int, float]) -> set[Location | None]:
        """The checks that do not come out as in the run, with None for the verdict."""
        outcome = run(Distortion({key: lambda _value, tick, _at: but.get(tick, value)}))
        found = {at for at in true.values if at in outcome.failed or (but and outcome.values[at] != true.values[at])}
        return {*found, *[None] * ("FAIL" in outcome.said)}

    for (key, at), taken in _polled(transcript, calls, true.spoke).items():
        values = {tick: it for tick, it in taken.items() if type(it) is float}
        if 0 not in values or min(values.values()) < 0 < max(values.values()):  # its least may be its greatest size
            continue
        ends = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
        for best, worst in (ends, ends[::-1]) if ends[0] != ends[1] else ():
            lenient = broken(key, values[worst], {})
            if lenient != {None}:  # a range may be meant for either extreme
                lenient = {it for it in lenient if it and (it in ceilings or true.values[it] == {True})}
            for tick in (0, sorted(values)[-2]):
                lenient = lenient and lenient - broken(key, values[worst], {tick: values[best]})
            if any(it in ceilings for it in lenient) or (lenient and lenient - broken(key, values[0], {})):
                yield key, at, worst, values[worst]


def _polled(transcript: Transcript, calls: frozenset[Location], spoke: int) -> _Polled:
    every = (
        ((key, at), {tick: each[0] for tick, each in zip(it.ticks, it.answers, strict=True) if tick <= spoke})
        for (key, at), it in transcript.tracks.items()
        if at in calls and floats_of(it.answers[0][0])
    )
    return {call: taken for call, taken in every if _is_polled(list(taken), spoke)}


def _settles(values: list[float]) -> bool:
    """Whether it never goes back to its start, once it has come as far as its end."""
    way = values[-1] - values[0]
    return all((it - values[0]) * way > 0 for it in dropwhile(lambda it: (it - values[-1]) * way < 0, values))


def _is_polled(ticks: list[int], spoke: int) -> bool:
    """Up to the PASS. A script that stops just before keeps the value from before an event."""
    step = ticks[-1] - ticks[-2] if ticks[2:] else 0
    return bool(step) and spoke - ticks[-1] <= (step + _SLACK if step > _SLACK else 0)


def _moved(
    polled: _Polled, lasts: Mapping[_Call, int], key: Key, source: int, value: Value, tick: int, at: Location
) -> Value:
    return polled[key, at].get(source, value) if tick == lasts.get((key, at)) else value


def _far_before(
    last: int, part: int, far: float, but: Mapping[int, float], value: Value, tick: int, _at: Location
) -> Value:
    if tick >= last:
        return value
    far = but.get(tick, far)
    return [far if index == part else it for index, it in enumerate(value)] if type(value) is list else far
