"""Carries a group of models through a stride. Each half is one fused step, with propagators for that length."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from math import inf

import casadi as ca
import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.cosim.kernel import Kernel, Workload
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.member import Member
from luncosim_runtime.modelica.program import NOISE_SHARE, SAMPLE_SLACK, SPLIT, TIME
from luncosim_runtime.modelica.propagators import frozen_jacobian, propagator_table, table_size
from luncosim_runtime.modelica.refiner import Refiner, Stretch
from luncosim_runtime.modelica.straightness import Scale
from luncosim_runtime.modelica.sweeps import THRESHOLDS
from luncosim_runtime.modelica.tracer import Tracer
from luncosim_runtime.modelica.watching import SAMPLE_COUNT
from luncosim_runtime.scene.recent import Recent

_TOLERANCE = 2.5e-4  # of an output's scale
_ROUNDING, _TINY = 1e-16, 1e-100
_TICKS_A_CALL = 256  # in a run that is mostly strides
_FUNCTIONS = Recent[ca.Function](16)


class LongSteps(Strider):
    """`state` and `table` are the group's own, and change only when a stride is taken or a Jacobian is frozen anew."""

    def __init__(
        self,
        members: Sequence[Member],
        values: Values,
        state: Values,
        table: Values,
        time_of: Callable[[int], float],
        makeup: Callable[[], Hashable],  # which holds the parameters only once the run has started
        workload: Workload,
    ) -> None:
        self.inputs = [slot for member in members for slot in member.input_slots]
        self._members, self._values, self._state, self._table = members, values, state, table
        self._time_of, self._makeup = time_of, makeup
        self._workload = Workload(workload.calls // _TICKS_A_CALL, workload.repeats)
        self._slots = np.array([slot for member in members for slot in member.output_slots], np.intp)
        self._times, self._earlier, self._most_errors = np.zeros(4), values.copy(), np.zeros(len(self._slots))
        self._from, self._long_table = state.copy(), table.copy()
        self._tables = Recent[Values](32)
        self._frozen = b""
        self._fallbacks: dict[int, _Fallback] = {}
        self._sampled = [member for member in members if member.machine.has_samples]

    @cached_property
    def _kernel(self) -> Kernel:
        arrays = self._times, self._values, self._earlier, self._from, self._long_table, self._most_errors
        function = _FUNCTIONS.get(self._makeup(), lambda: _half(self._members, arrays))
        return Kernel(function, *arrays, workload=self._workload)

    def reach(self, tick: int) -> int:
        due = inf
        for member in self._sampled:
            member.load(self._values, self._state)
            due = min(due, member.machine.next_sample(self._time_of(tick)))
        return NEVER if due == inf else int(due / self._time_of(1) + SAMPLE_SLACK)

    def depart(self, stride: Stride) -> bool:
        self._from[:], self._earlier[:] = self._state, stride.before
        np.multiply(stride.scales[self._slots], _TOLERANCE / stride.fineness, out=self._most_errors)
        if not self._step(stride, stride.start):
            return False
        self._from[:] = self._kernel.results["state"]
        return True

    def arrive(self, stride: Stride) -> bool:
        is_sound = self._step(stride, stride.start + stride.ticks // 2)
        self._values[self._slots] = self._kernel.results["outputs"]
        return is_sound

    def end(self, is_taken: bool) -> None:
        if is_taken:
            self._state[:] = self._kernel.results["state"]

    def _step(self, stride: Stride, tick: int) -> bool:
        kernel, ticks = self._kernel, stride.ticks // 2
        start, end = self._time_of(tick), self._time_of(tick + ticks)
        self._times[:] = start, end, self._time_of(ticks), start + SAMPLE_SLACK * self._time_of(1)
        self._load_table(ticks)
        kernel.run()
        is_stopped, is_doubted = kernel.results["verdict"].tolist()
        if is_doubted and not is_stopped and self._refreeze(start):
            self._load_table(ticks)
            kernel.run()
            is_stopped, is_doubted = kernel.results["verdict"].tolist()
        if is_stopped or not is_doubted:
            return not is_stopped
        return all(self._refine(at, stride, start, end) for at in np.flatnonzero(kernel.results["doubts"]).tolist())

    def _load_table(self, ticks: int) -> None:
        if (frozen := self._table.tobytes()) != self._frozen:
            self._frozen, self._tables = frozen, Recent(32)
        self._long_table[:] = self._tables.get(ticks, lambda: self._table_for(self._time_of(ticks)))

    def _table_for(self, step_s: float) -> Values:
        table = self._table.copy()
        for member in self._members:
            if fusion := member.machine.program.fusion:
                own = table[member.table]
                own[: table_size(fusion)] = propagator_table(fusion, frozen_jacobian(fusion, own), step_s)
        return table

    def _refreeze(self, time: float) -> bool:
        """Whether any doubted member's Jacobian is new."""
        for at in np.flatnonzero(self._kernel.results["doubts"]).tolist():
            if (member := self._members[at]).jacobian:
                member.load(self._values, self._from)
                member.machine.work[TIME] = time
                member.freeze(self._table, self._time_of(1))
        return self._table.tobytes() != self._frozen

    def _refine(self, at: int, stride: Stride, start: float, end: float) -> bool:
        member, results = self._members[at], self._kernel.results
        if at not in self._fallbacks:
            self._fallbacks[at] = _Fallback(member.machine)
        member.load(self._values, self._from)
        fallback, slots = self._fallbacks[at], member.output_slots
        errors = fallback.step(start, end, stride.before[slots], stride.scales[slots])
        results["state"][member.state], results["outputs"][member.outputs] = fallback.copy.state, fallback.copy.outputs
        return bool(np.all(errors <= self._most_errors[member.outputs]))


class _Fallback:
    """The refined step, on a copy of one instance."""

    def __init__(self, machine: Machine) -> None:
        self._real, self.copy = machine, Machine(machine.instance)
        self._scale = Scale(machine.outputs.tolist(), machine.instance.tolerance)
        self._tracer = Tracer(self.copy, range(len(machine.outputs)), self._scale)

    def step(self, start: float, end: float, outputs: Values, scales: Values) -> Values | float:
        """The error of each output. Infinite if anything happens."""
        real, copy, scale, taken = self._real, self.copy, self._scale, list[Stretch]()
        copy.work[:], copy.notices, copy.terminated = real.work, dict(real.notices), False
        scale.low, scale.high, scale.noise = outputs.tolist(), (outputs + scales).tolist(), [0.0] * len(outputs)
        try:
            Refiner(copy, end - start).advance(start, end, taken)
            modes = {copy.mode(work) for work in (real.work, copy.work, *(work for *_, work in taken))}
            if len(modes) > 1 or len(copy.notices) > len(real.notices):
                return inf
            times, rows = map(np.array, self._tracer.follow(taken, copy.outputs.tolist(), end))
        except FaultError:  # an ordinary tick meets it again, at its own time
            return inf
        first, last = rows[0], rows[-1]
        inside = np.array([np.interp(start + SPLIT * (end - start), times, column) for column in rows.T])
        beyond = np.fmax(rows.max(axis=0) - np.maximum(first, last), np.minimum(first, last) - rows.min(axis=0))
        errors = _error(*map(ca.DM, (first, inside, last))).full().ravel()
        return np.asarray(np.nan_to_num(np.fmax(errors, beyond)), np.float64)


def _error(first: ca.SX | ca.DM, inside: ca.SX | ca.DM, last: ca.SX | ca.DM) -> ca.SX | ca.DM:
    """What an output is off by for having been given a step in place of a ramp, from its samples in one half.

    That is about its bend, unless it settled early. It then lacks only its lag, which what was left at SPLIT tells.
    """
    change = ca.fabs(last - first)
    time_constants = ca.log((change + _TINY) / (ca.fabs(last - inside) + _ROUNDING * change + _TINY))
    lag = SPLIT / 2 * change / ca.fmax(time_constants, _ROUNDING)
    return ca.fmin(ca.fabs(inside - first - SPLIT * (last - first)), lag + (time_constants <= 0) / _TINY)


def _half(members: Sequence[Member], arrays: Sequence[Values]) -> ca.Function:
    """`verdict` says whether an event or an error stops the stride, and whether any member needs the refined step."""
    arguments = [ca.SX.sym("argument", len(array)) for array in arrays]
    times, values, earlier = arguments[0], arguments[1].nonzeros(), arguments[2].nonzeros()
    shares = ([it.state for it in members], [it.table for it in members], [it.outputs for it in members])
    own = (
        ca.vertsplit(whole, [0, *(it.stop for it in each)]) for whole, each in zip(arguments[3:], shares, strict=True)
    )
    states, outputs, doubts, stops = [], [], [], []
    for member, state, table, most_errors in zip(members, *own, strict=True):
        machine, layout = member.machine, member.machine.program.layout
        accuracy = machine.instance.tolerance, NOISE_SHARE * machine.instance.tolerance, 0
        rest = ca.SX.zeros(len(machine.slopes)), machine.parameters, state
        work, work_before = (
            ca.vertcat(times, *accuracy, *(ports[slot] for slot in member.input_slots), *rest)
            for ports in (values, earlier)
        )
        delays = ca.SX.zeros(layout.size - layout.delays)
        if THRESHOLDS in machine.program.functions:
            now, then = (
                machine.model.function(THRESHOLDS).call([ca.vertcat(it, delays)], True)[0] for it in (work, work_before)
            )
            stops.append(ca.ne(ca.sign(now), ca.sign(then)))
        if not machine.program.fusion:
            after, shown, doubt = state, ca.SX.zeros(len(machine.outputs)), ca.SX(1)
        else:
            after, shown, doubt, samples = machine.model.function("watched").call([work, table], True)
            first, inside, last, is_rough = (samples[at::SAMPLE_COUNT, :] for at in range(SAMPLE_COUNT))
            doubt = ca.mmax(ca.vertcat(doubt, is_rough))
            memory = slice(layout.memory - layout.states, layout.limits - layout.states)
            found = ca.vertcat(ca.ne(after[memory, :], state[memory, :]), _error(first, inside, last) > most_errors)
            stops.append(ca.logic_and(ca.logic_not(doubt), ca.sum1(found)))
        states.append(after)
        outputs.append(shown)
        doubts.append(doubt)
    verdict = [ca.sum1(ca.vertcat(0, *stops)), ca.sum1(ca.vertcat(*doubts))]
    results = {"state": states, "outputs": outputs, "doubts": doubts, "verdict": verdict}
    names = [f"argument{at}" for at in range(len(arguments))], list(results)
    return ca.Function("half", arguments, [ca.densify(ca.vertcat(*it)) for it in results.values()], *names)
