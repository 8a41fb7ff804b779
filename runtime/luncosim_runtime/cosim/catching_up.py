"""Brings the participants that cannot save to a moment of a run, by stepping them alone through its samples."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.participant import Participant, Values
from luncosim_runtime.cosim.rows import Ticks

Samples = Iterable[tuple[Ticks, Values]]


def step_alone(
    participants: Sequence[Participant],
    samples: Samples,
    last_tick: int,
    clock: Clock,
    values: Values,
    before_step: Callable[[int], None],
) -> None:
    """Outside a finer run, a sample is just what every participant sees as it steps from that tick."""
    calls = [(participant.period, participant.step, participant.publish) for participant in participants]
    with np.errstate(all="ignore"):
        for ticks, rows in samples:
            for tick, row in zip(ticks.tolist(), rows, strict=True):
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
