"""How an instance answers small changes about its present state. Nothing is worked out until it is asked for."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.member import Member
from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.program import HEADER_SIZE, TIME
from luncosim_runtime.modelica.ramps import Ramps

_ROUNDING = 1e-6  # of a start value: a drift that its last digit may have begun, as that of pi does
_RINGS = 3  # a mode's frequency over its decay, from which it has a resonance


class Response:
    def __init__(self, member: Member, values: Values, state: Values, period_s: float, ramps: Ramps | None) -> None:
        """`state` is its group's."""
        self._member, self._state, self._ramps = member, state[member.state], ramps
        self.inputs, self.outputs, self.period_s = member.input_slots, member.output_slots, period_s
        self._values = values
        self.order = len(member.machine.program.states)

    @property
    def resonance(self) -> float:
        """In Hz, the lowest that its period is too long for, or 0."""
        modes = (it.imag for it in self._member.modes if it.imag > max(_RINGS * abs(it.real), 1 / self.period_s))
        return min(modes, default=0.0) / (2 * np.pi)

    @property
    def is_still(self) -> bool:
        """Whether every state is just where it began."""
        return len(self._still) == self.order

    @property
    def _still(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._state[: self.order] == self._member.first_state[: self.order])

    @property
    def is_linear(self) -> bool:
        """In its inputs, with gains that the time does not change."""
        model, n = self._member.machine.model, self.order
        (work,) = (jacobian := _jacobian(model)).sx_in()
        moving = work[[TIME, *range(HEADER_SIZE, model.program.layout.slopes)], :]
        return not ca.depends_on(jacobian(work)[:, n : n + len(self.inputs)], moving)

    @property
    def ramped(self) -> dict[int, float]:
        """The places of the inputs that it gets as straight lines, each with the tick at which it last left rest."""
        own = self._ramps.onsets(self._member.ramp_rows) if self._ramps and self._member.ramped else {}
        return {self._member.ramped[row]: tick for row, tick in own.items()}

    def gains(self, rate: complex) -> NDArray[np.complex128]:
        """From each input to each output, for a change that goes as exp(rate * time)."""
        matrix, n = self._matrix, self.order
        states = np.linalg.solve(rate * np.eye(n) - matrix[:n, :n], matrix[:n, n:])
        return np.asarray(matrix[n:, :n] @ states + matrix[n:, n:], complex)

    def balanced(self, seconds: float) -> dict[int, str]:
        """By output, a state behind it that has never moved, though the least push would grow within that time."""
        first = np.abs(self._member.first_state[: self.order])
        drift = np.abs(self._state[: self.order] - self._member.first_state[: self.order])
        near = np.flatnonzero(drift <= _ROUNDING * first.max(initial=0.0))
        if not len(near) or max((it.real for it in self._member.modes), default=np.inf) * seconds <= 1:
            return {}
        found: dict[int, str] = {}
        for still in (near, self._still):
            rates, shapes = np.linalg.eig(self._matrix[np.ix_(still, still)])
            for shape in shapes.T[rates.real * seconds > 1]:
                moved = still[np.flatnonzero(shape)].tolist()
                if drift[moved].max() <= _ROUNDING * first[moved].max():
                    found |= dict.fromkeys(self._reached(moved), self._member.machine.program.states[moved[0]].name)
        return found

    def _reached(self, states: Sequence[int]) -> list[int]:
        """The outputs that those may bear on. Any held value or algebraic loop is taken to follow them."""
        machine, n = self._member.machine, self.order
        layout, reads = machine.program.layout, ca.DM(machine.model.function("motion").jac_sparsity(0, 0), 1).full()
        moves = np.zeros(layout.size, bool)
        moves[layout.tears :] = moves[layout.states + np.array(states)] = True
        while ((rows := reads[:, moves].any(axis=1))[:n] > moves[layout.states : layout.tears]).any():
            moves[layout.states : layout.tears] |= rows[:n]
        return [slot for at, slot in enumerate(self.outputs) if rows[n + at]]

    @cached_property
    def _matrix(self) -> Values:
        """Rates, then outputs, by states, then inputs, with the algebraic loops kept solved."""
        machine = self._member.machine
        layout, work = machine.program.layout, machine.work.copy()
        work[HEADER_SIZE : layout.slopes], work[layout.states : layout.delays] = self._values[self.inputs], self._state
        whole = np.nan_to_num(_jacobian(machine.model)(work).full(), posinf=0.0, neginf=0.0)
        rows, columns = self.order + len(self.outputs), self.order + len(self.inputs)
        following = np.linalg.pinv(whole[rows:, columns:]) @ whole[rows:, :columns]
        return np.asarray(whole[:rows, :columns] - whole[:rows, columns:] @ following)


@lru_cache(maxsize=64)
def _jacobian(model: CompiledModel) -> ca.Function:
    function, layout = model.function("motion"), model.program.layout
    (work,) = function.sx_in()
    by = [*range(layout.states, layout.tears), *range(HEADER_SIZE, layout.slopes), *range(layout.tears, layout.memory)]
    return ca.Function("response", [work], [ca.jacobian(function(work), work[by, :])])
