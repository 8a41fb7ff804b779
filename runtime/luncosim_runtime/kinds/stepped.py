"""A participant made of plain functions from inputs to outputs."""

import math
import struct
from array import array
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any, Protocol

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.child import TIMED_OUT
from luncosim_runtime.cosim.getters import getter
from luncosim_runtime.cosim.saving import Saved
from luncosim_runtime.cosim.traces import Trace
from luncosim_runtime.kinds.kind import Definition, Host, Instance


class Stepper(Protocol):
    """Inputs, and outputs with locals, are in the order of the definition's variables. Each may raise FaultError."""

    @property
    def SAVED(self) -> Saved:
        """The names of the attributes that change as it runs. None if it cannot save; it is then stepped again."""

    def start(self, inputs: Sequence[float], /) -> Sequence[float]:
        """Begin afresh, and give the outputs at time zero. It is called again for other inputs while ports settle."""

    def step(self, time: float, dt: float, inputs: Sequence[float], /) -> Sequence[float]:
        """Advance from `time` by `dt` seconds with the inputs held, and give the outputs at the end, in a new list."""

    def close(self) -> None: ...


def names_of(definition: Definition[Any], *roles: str) -> list[str]:
    return [name for name, variable in definition.variables.items() if variable.role in roles]


def parameters_of(instance: Instance[Any]) -> dict[str, float]:
    """Each one's value: the scene's, or else its default."""
    variables = instance.definition.variables
    names = names_of(instance.definition, "parameter")
    return {name: instance.parameters.get(name, variables[name].default or 0.0) for name in names}


class Stepped:
    def __init__(self, stepper: Stepper, instance: Instance[Any], host: Host) -> None:
        definition, world = instance.definition, host.world
        self.period = instance.period
        self._stepper, self._advance = stepper, stepper.step
        # As a ratio, so that three ticks of 0.1 s read 0.3. Rounding each time would cost a fifth of a step.
        self._seconds, self._ticks = map(
            float, Fraction(world.clock.tick_s).limit_denominator(10**9).as_integer_ratio()
        )
        self._dt = instance.period * self._seconds / self._ticks
        self._cells = world.table.cells
        outputs = names_of(definition, "output", "local")
        self._read = getter([instance.slots[name] for name in names_of(definition, "input")])
        self._output_slots = [instance.slots[name] for name in outputs]
        first = next(iter(self._output_slots), 0)
        assert self._output_slots == list(range(first, first + len(outputs)))
        self._write = partial(struct.Struct(f"{len(outputs)}d").pack_into, self._cells, first * self._cells.itemsize)
        self._outputs: Sequence[float] = [0.0] * len(outputs)
        self._started_with: bytes | None = None
        self._fault: FaultError | None = None
        self._keep = host.tracing.keep
        self._watched = [at for at, slot in enumerate(self._output_slots) if slot in host.tracing.slots]
        self._holds = np.array([definition.motions.get(outputs[at]) == "stepwise" for at in self._watched], bool)
        # The samples of one tick are joined by straight lines anyway.
        self._is_traced = bool(self._watched) and (self.period > 1 or bool(self._holds.any()))

    @property
    def SAVED(self) -> Saved:
        return None if self._stepper.SAVED is None else ("_stepper", "_outputs")

    def initialise(self) -> None:
        inputs = self._read(self._cells)
        bits = array("d", inputs).tobytes()
        if bits != self._started_with and all(map(math.isfinite, inputs)):  # the master reports the others
            self._started_with = self._fault = None
            try:
                self._outputs = self._stepper.start(inputs)
            except FaultError as fault:
                # Inputs that have not settled may be to blame, but a second wait is too dear.
                if fault.kind == TIMED_OUT:
                    raise
                self._fault = fault
            self._started_with = bits
        self.publish()

    def start(self) -> None:
        if self._fault:
            raise self._fault

    def step(self, tick: int) -> None:
        before = self._outputs
        self._outputs = self._advance(tick * self._seconds / self._ticks, self._dt, self._read(self._cells))
        if self._is_traced:
            self._trace(tick, before)

    def publish(self) -> None:
        self._write(*self._outputs)

    def close(self) -> None:
        self._stepper.close()

    def _trace(self, tick: int, before: Sequence[float]) -> None:
        """A stepwise output holds until the period ends. The others go there in a straight line."""
        first, last = [before[at] for at in self._watched], [self._outputs[at] for at in self._watched]
        if first == last and self.period == 1:
            return
        held, end = np.where(self._holds, first, last).tolist(), tick + self.period
        ticks, rows = ([tick, end], [first, last]) if held == last else ([tick, end, end], [first, held, last])
        if self.period > 1 or held != last:
            slots = [self._output_slots[at] for at in self._watched]
            self._keep(Trace(slots, np.array(ticks, float), np.array(rows, float)))
