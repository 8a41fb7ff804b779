"""Finds where a tick's time goes. It is put in only while a run lags, so other ticks pay nothing for it."""

from collections.abc import Callable
from time import perf_counter

from luncosim_runtime.cosim.participant import Participant


class Stopwatch:
    def __init__(self) -> None:
        self.spent: dict[str, float] = {}

    def time(self, name: str, work: Callable[..., None], *arguments: int) -> None:
        began = perf_counter()
        work(*arguments)
        self.spent[name] = self.spent.get(name, 0.0) + perf_counter() - began

    def slowest(self) -> str:
        return max(self.spent, key=self.spent.__getitem__, default="")


class Timed:
    SAVED = None  # the participant inside is what is saved

    def __init__(self, name: str, inner: Participant, stopwatch: Stopwatch) -> None:
        self.period = inner.period
        self.initialise, self.start, self.close = inner.initialise, inner.start, inner.close
        self._name, self._inner, self._stopwatch = name, inner, stopwatch

    def step(self, tick: int) -> None:
        self._stopwatch.time(self._name, self._inner.step, tick)

    def publish(self) -> None:
        self._stopwatch.time(self._name, self._inner.publish)
