"""One instance as part of a group, whose arrays hold its state."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TypeVar

import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.propagators import modes, propagator_table
from luncosim_runtime.modelica.refiner import Refiner
from luncosim_runtime.modelica.watching import SAMPLE_COUNT, Watch

_T = TypeVar("_T")


@dataclass
class Member:
    SAVED = ("machine", "watch", "refiner", "first_state", "last_refined", "streak")

    machine: Machine
    input_slots: list[int]
    output_slots: list[int]
    outputs: slice  # this and the next two are its share of the group's arrays
    state: slice
    table: slice
    watch: Watch | None = None
    refiner: Refiner | None = None
    jacobian: Kernel | None = None
    ramped: Sequence[int] = ()  # in a finer run, the places of the inputs that may be given a slope
    ramp_rows: slice = field(default_factory=lambda: slice(0, 0))  # and theirs among the group's ramps
    first_state: Values = field(default_factory=lambda: np.zeros(0))
    last_refined: int = -(2**62)
    streak: int = 0  # how many periods in a row it has been refined

    def makeup(self) -> Hashable:
        machine = self.machine
        given = machine.model, machine.parameters.tobytes(), machine.instance.tolerance
        return *given, tuple(self.samples), (self.ramp_rows.start, *self.ramped), *self.input_slots

    @property
    def samples(self) -> list[int]:
        """Which of the fused step's samples its watch reads."""
        columns = self.watch.columns if self.watch else []
        return [SAMPLE_COUNT * column + at for column in columns for at in range(SAMPLE_COUNT)]

    def own_slopes(self, slopes: Sequence[_T], held: _T) -> list[_T]:
        """Of each input, from those of the group's ramps."""
        own = dict(zip(self.ramped, slopes[self.ramp_rows], strict=True))
        return [own.get(at, held) for at in range(len(self.input_slots))]

    @property
    def speed(self) -> float:
        """Its fastest rate when it was last frozen. With a delay, or samples of its own within a period, it has any."""
        if self.streak and self.machine.has_samples:
            return inf
        return max(map(abs, self.modes), default=0.0) if self.jacobian else inf

    @property
    def modes(self) -> tuple[complex, ...]:
        """When it was last frozen. There are none where that is not known."""
        return modes(self.jacobian.results["jacobian"].tobytes()) if self.jacobian else ()

    def load(self, values: Values, state: Values) -> None:
        """Give the machine its inputs from the ports, and its state from the group's."""
        self.machine.inputs[:], self.machine.state[:] = values[self.input_slots], state[self.state]

    def freeze(self, table: Values, period_s: float) -> None:
        """Put the propagators for the machine's present Jacobian in the group's table."""
        fusion = self.machine.program.fusion
        assert fusion is not None and self.jacobian is not None
        self.jacobian.run()
        own = propagator_table(fusion, self.jacobian.results["jacobian"].tobytes(), period_s)
        table[self.table][: len(own)] = own
