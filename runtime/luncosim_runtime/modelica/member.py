"""One instance as part of a group, whose arrays hold its state."""

from collections.abc import Hashable
from dataclasses import dataclass

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.propagators import propagator_table
from luncosim_runtime.modelica.refiner import Refiner
from luncosim_runtime.modelica.watching import SAMPLE_COUNT, Watch


@dataclass
class Member:
    SAVED = ("machine", "watch", "refiner", "last_refined", "streak")

    machine: Machine
    input_slots: list[int]
    output_slots: list[int]
    outputs: slice  # this and the next two are its share of the group's arrays
    state: slice
    table: slice
    watch: Watch | None = None
    refiner: Refiner | None = None
    jacobian: Kernel | None = None
    last_refined: int = -(2**62)
    streak: int = 0  # how many periods in a row it has been refined

    def makeup(self) -> Hashable:
        machine = self.machine
        given = machine.model, machine.parameters.tobytes(), machine.instance.tolerance
        return *given, tuple(self.samples), *self.input_slots

    @property
    def samples(self) -> list[int]:
        """Which of the fused step's samples its watch reads."""
        columns = self.watch.columns if self.watch else []
        return [SAMPLE_COUNT * column + at for column in columns for at in range(SAMPLE_COUNT)]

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
