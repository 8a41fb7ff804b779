"""The orders behind the pause, step, rate and scrub keys."""

import math

from luncosim_core.commands import RATES, SetTimeTransport, StepPhysics
from luncosim_core.commands.playback import SeekTime
from luncosim_core.readings import RunStatus

_FAST_ENOUGH = 1000.0
_MOST_TICKS_A_SECOND = 10_000  # about what a small scene can do
_SCRUBS = {"[": -0.01, "]": 0.01, "{": -0.1, "}": 0.1}  # of the record's length


def toggle_pause(status: RunStatus) -> SetTimeTransport:
    return SetTimeTransport(playing=status.state != "running")


def step(_: RunStatus) -> StepPhysics:
    return StepPhysics()


def change_rate(press: str, tick_s: float, status: RunStatus) -> SetTimeTransport:
    if press in "+=":
        fastest = max(_FAST_ENOUGH, _MOST_TICKS_A_SECOND * tick_s)
        further = [rate for rate in RATES if status.rate < rate <= fastest]
    else:
        further = [rate for rate in reversed(RATES) if rate < status.rate]
    return SetTimeTransport(rate=further[0] if further else status.rate)


def scrub(press: str, tick_s: float, status: RunStatus) -> SeekTime:
    length = status.recorded_time or 0.0
    stride = math.copysign(max(abs(_SCRUBS[press]) * length, tick_s), _SCRUBS[press])
    return SeekTime(status.time + stride)
