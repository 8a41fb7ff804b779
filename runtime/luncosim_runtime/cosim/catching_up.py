"""Brings the participants that cannot save to a moment of a run, by stepping them alone through its samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.participant import Participant, Values
from luncosim_runtime.cosim.rows import Ticks

# Blocks of ticks and their rows, from the block that holds the last row at or before a tick.
Samples = Callable[[int], Iterable[tuple[Ticks, Values]]]


def step_alone(
    participants: Sequence[Participant],
    samples: Samples,
    spans: Sequence[tuple[int, int]],
    clock: Clock,
    values: Values,
    before_step: Callable[[int], None],
) -> None:
    """To the end of the last span of ticks. Between two spans, their steps must change nothing.

    Outside a finer run, a sample is just what every participant sees as it steps from that tick.
    """
    calls = [(participant.period, participant.step, participant.publish) for participant in participants]
    last_tick = spans[-1][1]
    with np.errstate(all="ignore"):
        for tick, row in _rows_in(spans, samples):
            clock.tick = tick
            for period, _, publish in calls:
                if tick and not tick % period:
                    publish()
            values[:] = row
            before_step(tick)
            if tick == last_tick:
                return
            for period, step, _ in calls:
                if not tick % period:
                    step(tick)
    raise ValueError(f"there is no sample of tick {last_tick}")


def _rows_in(spans: Sequence[tuple[int, int]], samples: Samples) -> Iterator[tuple[int, Values]]:
    """Each once, from the last at or before a span's first tick."""
    given = -1
    for first, last in spans:
        for ticks, rows in samples(first):
            start, after_given, stop = np.searchsorted(ticks, (first, given, last), side="right").tolist()
            chosen = slice(max(start - 1, after_given), stop)
            yield from zip(ticks[chosen].tolist(), rows[chosen], strict=True)
            given = min(int(ticks[-1]), last)
            if given == last:
                break
