"""Shows whether a program's outputs follow from its inputs and its seed alone, by taking its steps again.

The same steps, with other values than its prim gives it, show whether those have any effect.
"""

import time
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import Any, Protocol, cast

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_core.text import printable
from luncosim_runtime.cosim.saving import CannotSaveError, restore, save
from luncosim_runtime.kinds.dead_values import UNEXERCISED, Build, Given, Trials, given_to
from luncosim_runtime.kinds.kind import Host, Instance
from luncosim_runtime.kinds.stepped import Stepped, Stepper, names_of

_MOST_STEPS = 20_000
_MOST_STEPS_VARIED = 250_000  # of a program that is given something
_MOST_NUMBERS = 2_000_000
_ROUNDING = 1e-9  # of an output's largest size, as threads may add up in any order
_COARSE_S = 0.02  # by which C's `time` may lag


class Program(Stepper, Protocol):
    def finish(self) -> None:
        """End its process, if it has one. Raises FaultError if that goes badly. `start` may follow."""

    def has_drawn(self) -> bool:
        """From the run's seed."""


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
        self._began, self._world = 0.0, host.world
        self._unexercised = host.unexercised
        self._instance, self._ports = instance, host.mission.ports
        self._values: list[Given] = []

    def try_other_values(self, build: Build, defaults: Mapping[str, Any]) -> None:
        """`defaults` are of the settings that the program itself is to read."""
        self._build = build
        if self._room and (values := given_to(self._instance, self._ports, defaults)):
            self._values, self._room = values, min(_MOST_STEPS_VARIED, self._most_steps)

    def start(self) -> None:
        super().start()
        if self._room and self._started_with is not None:
            self._given, self._answers = [array("d", self._started_with)], [array("d", self._outputs)]
            self._advance, self._began = self._keeping, time.time()

    def finish(self) -> None:
        if self._world.is_finer and self._stepper.has_drawn():
            self._world.drawers.add(self._program.path)
        self._stepper.finish()
        if self._given:
            self._check()

    def _check(self) -> None:
        self._compare(self._repeat())
        if not self._values:
            return
        self._release()
        with closing(Trials(self._instance, self._build, self._steps, self._answers)) as trials:
            names = ", ".join(trials.dead_among(self._values))
        if names:
            path, end = self._program.path, self._time_of(len(self._given) - 1)
            span = f" in the first {end:g} s, which is all that was tried" * (len(self._given) > self._room)
            self._unexercised[path] = printable(
                f"the case did not exercise {names}{span}: with very different values, {path} gives the same outputs; "
                f'check that its code uses it, or set {UNEXERCISED} = "{names}"'
            )

    def _release(self) -> None:
        """Its process may hold what only one can have, such as a port."""
        self._stepper.close()

    def _steps(self) -> Iterator[tuple[float, float, Sequence[float]]]:
        """The first is its start."""
        return ((self._time_of(step), self._dt, tuple(inputs)) for step, inputs in enumerate(self._given, -1))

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
        first = array("d", self._stepper.start(tuple(self._given[0])))
        return [first, *(array("d", self._stepper.step(*it)) for it in islice(self._steps(), 1, 1 + _MOST_STEPS))]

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
