"""Shows whether a program's outputs follow from its inputs and its seed alone, by taking its steps again.

The same steps, without one thing that its prim gives it, show whether that thing had any effect.
"""

import time
from array import array
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from typing import Any, Protocol, cast

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_core.text import printable
from luncosim_runtime.cosim.saving import CannotSaveError, restore, save
from luncosim_runtime.kinds.kind import Host, Instance
from luncosim_runtime.kinds.omissions import UNEXERCISED, Omission, excused
from luncosim_runtime.kinds.stepped import Stepped, Stepper, names_of

_MOST_STEPS = 20_000
_MOST_STEPS_WITHOUT = 250_000  # of a program that has something to leave out
_MOST_NUMBERS = 2_000_000
_ROUNDING = 1e-9  # of an output's largest size, as threads may add up in any order
_COARSE_S = 0.02  # by which C's `time` may lag


class Program(Stepper, Protocol):
    def finish(self) -> None:
        """End its process, if it has one. Raises FaultError if that goes badly. `start` may follow."""


class Repeated(Stepped):
    """In a finer run, it keeps its first steps, and takes them again once the run is over."""

    _stepper: Program

    def __init__(self, stepper: Program, instance: Instance[Any], host: Host, *, sees_clock: bool) -> None:
        super().__init__(stepper, instance, host)
        self._program, self._names = instance.program, names_of(instance.definition, "output", "local")
        self._sees_clock = sees_clock
        self._given: list[Sequence[float]] = []  # the inputs of its start, and then of each step
        self._answers: list[Sequence[float]] = []
        self._most_steps = _MOST_NUMBERS // (1 + len(instance.slots)) * host.world.is_finer
        self._room = min(_MOST_STEPS, self._most_steps)
        self._began = 0.0
        self._unexercised = host.unexercised
        self._omissions: list[Omission] = []

    def try_without(self, omissions: Iterable[Omission], build: Callable[[Instance[Any]], Stepper | None]) -> None:
        """`build` gives None where it knows that the thing was used."""
        self._build = build
        if self._room and (wanted := [it for it in omissions if it[0] not in excused(self._program)]):
            self._omissions, self._room = wanted, min(_MOST_STEPS_WITHOUT, self._most_steps)

    def start(self) -> None:
        super().start()
        if self._room and self._started_with is not None:
            self._given, self._answers = [array("d", self._started_with)], [array("d", self._outputs)]
            self._advance, self._began = self._keeping, time.time()

    def finish(self) -> None:
        self._stepper.finish()
        if self._given:
            self._check()

    def _check(self) -> None:
        self._compare(self._repeat())
        if not self._omissions:
            return
        self._release()
        if names := ", ".join(name for name, it in self._omissions if self._is_same_as(it)):
            path, end = self._program.path, self._time_of(len(self._given) - 1)
            span = f" in the first {end:g} s, which is all that was tried" * (len(self._given) > self._room)
            self._unexercised[path] = printable(
                f"the case did not exercise {names}{span}: without it, {path} gives the same outputs; "
                f'check that its code uses it, or set {UNEXERCISED} = "{names}"'
            )

    def _release(self) -> None:
        """Its process may hold what only one can have, such as a port."""
        self._stepper.close()

    def _is_same_as(self, other: Instance[Any]) -> bool:
        """It stops at the first output that differs. One that cannot run so has need of the thing."""
        with suppress(Exception):  # another package's code may raise anything
            if stepper := self._build(other):
                with closing(stepper):
                    pairs = zip(self._stepped(stepper, len(self._given)), self._answers, strict=True)
                    return all(array("d", after) == before for after, before in pairs)
        return False

    def _stepped(self, stepper: Stepper, count: int) -> Iterable[Sequence[float]]:
        yield stepper.start(tuple(self._given[0]))
        for number, inputs in enumerate(self._given[1:count]):
            yield stepper.step(self._time_of(number), self._dt, tuple(inputs))

    def _time_of(self, step: int) -> float:
        return step * self.period * self._seconds / self._ticks

    def _keeping(self, now: float, dt: float, inputs: Sequence[float]) -> Sequence[float]:
        outputs = self._stepper.step(now, dt, inputs)
        if len(self._given) <= self._room and now == self._time_of(len(self._given) - 1):
            self._given.append(array("d", inputs))
            self._answers.append(array("d", outputs))
        else:  # it has enough, or went on from saved state
            self._advance = self._stepper.step
        return outputs

    def _repeat(self) -> list[Sequence[float]]:
        if self._sees_clock:  # `srand(time(NULL))` draws the same all through one second
            time.sleep(min(max(0.0, int(self._began) + 1 + _COARSE_S - time.time()), 1 + _COARSE_S))
        return [array("d", it) for it in self._stepped(self._stepper, 1 + _MOST_STEPS)]

    def _compare(self, repeated: Sequence[Sequence[float]]) -> None:
        before, after = np.array(self._answers[: len(repeated)]), np.array(repeated)
        size = np.abs(before).max(axis=0, where=np.isfinite(before), initial=0)
        for step, at in np.argwhere(~np.isclose(after, before, rtol=0, atol=_ROUNDING * size, equal_nan=True))[:1]:
            program, values = self._program, f"{before[step, at]:.12g} and then {after[step, at]:.12g}"
            message = f"{program.file.name} gave {values} at {self._time_of(step):g} s for the same inputs and seed"
            fix = "seed its random draws from the run's seed, and keep the wall clock and other outside state out of it"
            text = printable(f"{message}; {fix}")
            raise FaultError("program-unrepeatable", program.path, text, program.origin.locate(), self._names[at])


class AddedStepped(Repeated):
    """`Stepped`, as other packages have it. Their steppers have no `finish`."""

    def __init__(self, stepper: Stepper, instance: Instance[Any], host: Host) -> None:
        super().__init__(cast(Program, stepper), instance, host, sees_clock=True)
        self._as_built = b""
        if self._room and stepper.SAVED is not None:
            with suppress(CannotSaveError, AttributeError):  # `start` may be the first to set its state
                self._as_built = save(stepper)

    @property
    def stepper(self) -> Stepper:
        return self._stepper

    def _release(self) -> None:
        """Another package's `close` is called only once."""

    def finish(self) -> None:
        if self._given:
            if self._as_built:
                restore(self._as_built, self._stepper)
            self._check()
