"""A PASS that rests on the last of a script's readings, though an earlier one that it stored broke the check."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import dropwhile

from luncosim_core.diagnostics import Location
from luncosim_runtime.policy.replay import Distortion, Replayed
from luncosim_runtime.policy.transcript import Key, Transcript, floats_of
from luncosim_runtime.rhai import Value

_FAR = 1e9
_SLACK = 2  # ticks, from one step of a task to the next
_Call = tuple[Key, Location]
_Polled = Mapping[_Call, Mapping[int, Value]]  # by tick


def forgotten(
    transcript: Transcript, calls: frozenset[Location], spoke: int, run: Callable[[Distortion], Replayed]
) -> Iterator[tuple[Key, Location, int, float]]:
    """Each reading of those calls, with a tick and its value then. `spoke` is the tick of the PASS."""
    every = (
        ((key, at), {tick: each[0] for tick, each in zip(it.ticks, it.answers, strict=True) if tick <= spoke})
        for (key, at), it in transcript.tracks.items()
        if at in calls and floats_of(it.answers[0][0])
    )
    polled = {call: taken for call, taken in every if _is_polled(list(taken), spoke)}
    lasts = {call: max(taken) for call, taken in polled.items()}

    def breaks(tick: int) -> bool:
        """All are moved together, as a check may be of their difference."""
        return "FAIL" in run(Distortion({key: partial(_moved, polled, lasts, key, tick) for key, _ in polled})).said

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
                if run(Distortion({key: partial(_far_before, last, part, sign * _FAR)})).passes:
                    yield key, at, worst, values[worst]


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


def _far_before(last: int, part: int, far: float, value: Value, tick: int, _at: Location) -> Value:
    if tick >= last:
        return value
    return [far if index == part else it for index, it in enumerate(value)] if type(value) is list else far
