"""Holds back actuators' commands, by times that need not be whole ticks."""

import math
from collections import deque
from collections.abc import Sequence


class Delays:
    SAVED = ("_past",)

    def __init__(self, delays_s: Sequence[float], tick_s: float) -> None:
        self._ticks = [delay_s / tick_s for delay_s in delays_s]
        self._past: deque[Sequence[float]] = deque(maxlen=math.ceil(max(self._ticks)) + 1)  # the newest first

    def add(self, commands: Sequence[float]) -> None:
        """Once in each tick."""
        self._past.appendleft(commands)

    def during(self, substep: int, substeps: int) -> list[float]:
        """Each command's mean over this substep of the tick. The first command stands for all the time before it."""
        means, oldest = [], len(self._past) - 1
        for number, ticks in enumerate(self._ticks):
            whole, part = divmod(ticks, 1)
            newer, older = (self._past[min(int(whole) + back, oldest)][number] for back in (0, 1))
            means.append(newer + (older - newer) * min(max(part * substeps - substep, 0.0), 1.0))
        return means
