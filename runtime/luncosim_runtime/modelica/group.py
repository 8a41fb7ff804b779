"""All the model instances that share a period, as one participant."""

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate, chain, pairwise

import casadi as ca
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_core.diagnostics import FaultError, InputError, raise_errors
from luncosim_runtime.cosim.headings import InputCourse
from luncosim_runtime.cosim.kernel import LIGHT, Kernel, Workload
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.routines import Copy, Require, Routine, Stamp
from luncosim_runtime.cosim.strider import Strider
from luncosim_runtime.cosim.traces import UNTRACED, Tracing
from luncosim_runtime.cosim.wires import Wiring
from luncosim_runtime.modelica.lanes import across
from luncosim_runtime.modelica.long_steps import LongSteps
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.member import Member
from luncosim_runtime.modelica.model import ModelInstance, Notice
from luncosim_runtime.modelica.program import NOISE_SHARE, SAMPLE_SLACK, Named
from luncosim_runtime.modelica.propagators import table_size
from luncosim_runtime.modelica.ramps import Ramps, ramps_of
from luncosim_runtime.modelica.refiner import Refiner, Stretch
from luncosim_runtime.modelica.response import Response
from luncosim_runtime.modelica.straightness import LIMIT_COUNT
from luncosim_runtime.modelica.sweeps import THRESHOLDS, Sweeps
from luncosim_runtime.modelica.watching import SAMPLE_COUNT, Watch
from luncosim_runtime.scene.recent import Recent

_MAX_REFREEZE_WAIT = 16
_CROWD = 12  # instances of one model, from which stepping them side by side is faster
_SAMPLES = 3  # their place among a step's results
_FUSED = Recent[ca.Function](16)


class _Symbols(Struct, frozen=True):
    """A group's arguments, and each member's latest step in terms of them. A new parameter rebuilds only one."""

    arguments: list[ca.SX]
    times: ca.SX
    values: list[ca.SX]
    states: list[ca.SX]
    tables: list[ca.SX]
    slopes: list[ca.SX]
    steps: list[Recent[Sequence[ca.SX]]]


_SYMBOLS = Recent[_Symbols](16)


def _shares(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _span(share: slice) -> range:
    return range(share.start, share.stop)


class ModelGroup:
    """A step is one CasADi call. Only an instance whose result that call doubts is stepped again, by its refiner.

    `notices` gains an entry when a model reaches a `terminate` or first breaks a warning-level `assert`.
    `terminated` is the first `terminate`; that model holds its outputs from then on. Both change at `publish`.
    """

    SAVED = (
        *("_members", "_state", "_outputs", "_table", "_unfused", "_sweeps", "_unpublished", "notices", "terminated"),
        *("refinements", "_ramps"),
    )

    def __init__(
        self,
        instances: Sequence[ModelInstance],
        period: int,
        tick_s: float,
        values: Values,
        tracing: Tracing = UNTRACED,
        workload: Workload = LIGHT,
    ) -> None:
        self.period = period
        self._workload = workload
        self.notices: list[Notice] = []
        self.terminated: Notice | None = None
        self.refinements = dict.fromkeys((instance.path for instance in instances), 0)
        self._values = values
        # A product with a rounded 1/60 would miss round times such as 0.35 by a bit, and `time >= 0.35` by a tick.
        tick = Fraction(tick_s).limit_denominator(10**9)
        self._numerator, self._denominator = (tick if float(tick) == tick_s else Fraction(tick_s)).as_integer_ratio()
        self._period_s = self._time(period)

        machines = _machines(instances)
        programs = [machine.program for machine in machines]
        outputs = _shares([len(program.outputs) for program in programs])
        states = _shares([len(machine.state) for machine in machines])
        tables = _shares([table_size(item.fusion) + len(item.actions) if item.fusion else 0 for item in programs])
        inputs = [[item.instance.slots[port.name] for port in item.program.inputs] for item in machines]
        written = [[item.instance.slots[port.name] for port in item.program.outputs] for item in machines]
        self._members = [Member(*it) for it in zip(machines, inputs, written, outputs, states, tables, strict=True)]
        slots = list(chain.from_iterable(written))
        self._output_slots = np.array(slots, dtype=np.intp)
        self._outputs = np.zeros(len(slots))
        self._state = np.zeros(states[-1].stop if states else 0)
        self._watched: list[tuple[int, Member, Watch]] = []
        for at, member in enumerate(self._members):
            if not tracing.slots.isdisjoint(slots[member.outputs]):
                member.watch = Watch(member.machine, tracing, period)
                self._watched.append((at, member, member.watch))
        self._firsts = _shares([len(watch.columns) for _, _, watch in self._watched])
        self._watched_slots = [slot for *_, watch in self._watched for slot in watch.slots]
        self._table = np.zeros(tables[-1].stop if tables else 0)
        self._unfused = {at for at, program in enumerate(programs) if program.fusion is None}
        self._unfused |= {at for at, it in enumerate(machines) if it.instance.is_alone and it.has_samples}
        self._unpublished: list[Notice] = []
        self._input_slots = np.array([slot for own in inputs for slot in own], dtype=np.intp)
        self._input_owners = np.array([at for at, own in enumerate(inputs) for _ in own], dtype=np.intp)
        self._initial_inputs: NDArray[np.int64] | None = None
        self._initial_faults: dict[int, FaultError] = {}
        self._ramps: Ramps | None = None
        self._courses: tuple[Mapping[int, InputCourse], Wiring] | None = None

    def _time(self, tick: int) -> float:
        return float(tick) * self._numerator / self._denominator

    def initialise(self) -> None:
        """Solve each member whose inputs are new. Along a chain that is about one member a round."""
        inputs = self._values[self._input_slots].view(np.int64)  # as bits, so that a NaN equals itself
        known, self._initial_inputs = self._initial_inputs, inputs
        stale = range(len(self._members)) if known is None else sorted({*self._input_owners[inputs != known].tolist()})
        for at in stale:
            member = self._members[at]
            machine = member.machine
            machine.inputs[:] = self._values[member.input_slots]
            self._initial_faults.pop(at, None)
            try:
                machine.initialise()
                machine.check_finite()
            except FaultError as fault:
                self._initial_faults[at] = fault
            self._outputs[member.outputs] = machine.outputs
        self._values[self._output_slots] = self._outputs

    def start(self) -> None:
        if self._initial_faults:
            raise self._initial_faults[min(self._initial_faults)]
        if self._courses:
            courses, wiring = self._courses
            self._ramps = ramps_of(self._members, courses, wiring, self.period, self._time(1), self._values)
        self._slopes = self._ramps.slopes if self._ramps else np.zeros(0)
        for at, member in enumerate(self._members):
            machine = member.machine
            member.refiner = Refiner(machine, self._period_s)
            self._state[member.state] = member.first_state = machine.state.copy()
            if machine.program.fusion:
                member.jacobian = Kernel(machine.model.function("jacobian"), machine.work)
                member.freeze(self._table, self._period_s)
            self._note_speed(member)
            self._collect_notices(at, 0)
        tick, limits = np.zeros(1), np.zeros(LIMIT_COUNT * len(self._watched_slots))
        for (*_, watch), share in zip(self._watched, self._firsts, strict=True):
            watch.start(self._values, limits[LIMIT_COUNT * share.start : LIMIT_COUNT * share.stop])
        function = _FUSED.get(self._makeup(), self._fuse)
        arrays = tick, self._values, self._state, self._table, self._slopes, limits
        self._fused = Kernel(function, *arrays, workload=self._workload)
        self._fused.results["outputs"][:] = self._outputs
        self._outputs = self._fused.results["outputs"]
        # Memory views index and copy several times faster than arrays do.
        self._tick, self._doubted = tick.data, self._fused.results["doubted"].data
        self._state_view, self._next_view = self._state.data, self._fused.results["state"].data
        self._run = self._fused.run
        self._sweeps = self._start_sweeps(*self._courses) if self._courses else None
        self._always = bool(self._watched) and self.period > 1
        self.publish()

    def sweep(self, courses: Mapping[int, InputCourse], wiring: Wiring) -> None:
        """From its start, also show each model what lies between the samples of those inputs."""
        self._courses = courses, wiring

    def _start_sweeps(self, courses: Mapping[int, InputCourse], wiring: Wiring) -> Sweeps | None:
        members = [it for it in self._members if THRESHOLDS in it.machine.program.functions]
        own = [(it.machine, it.input_slots, it.state) for it in members if courses.keys() & it.input_slots]
        moving = [courses[slot] for _, slots, _ in own for slot in slots if slot in courses]
        return Sweeps(own, moving, wiring, self.period, self._time(1), self._values, self._state) if own else None

    def _note_speed(self, member: Member) -> None:
        if self._ramps and member.ramped:
            self._ramps.note_speed(member.ramp_rows, member.speed)

    def _slopes_of(self, member: Member) -> Values:
        return np.array(member.own_slopes(self._slopes.tolist(), 0.0))

    def step(self, tick: int) -> None:
        if self._ramps and self._ramps.are_in_use:
            self._ramps.show(tick)
        if self._sweeps:
            self._sweeps.show(tick)
        self._tick[0] = tick
        self._run()
        if self._doubted[0] or self._unfused or self._always:
            self._mend(tick)
        self._state_view[:] = self._next_view

    def _mend(self, tick: int) -> None:
        """Refine what the fused step doubts, and trace what it does not find straight."""
        results = self._fused.results
        refined = self._unfused.union(results["doubts"].nonzero()[0].tolist())
        for at in sorted(refined):
            self._refine(at, tick)
        shapes = results["jumps"].tolist(), results["bends"].tolist()
        for (at, member, watch), jumps, bends, first in zip(self._watched, *shapes, self._firsts, strict=True):
            if at in refined:
                continue
            if bends:
                times = self._time(tick), self._time(tick + self.period)
                inputs = self._values[member.input_slots], self._slopes_of(member)
                whole = watch.tracer.whole_period(*inputs, self._state[member.state], *times)
                watch.curve(tick, whole, times[1], self._outputs[member.outputs])
            elif jumps or self._always:
                watch.line(tick, results["firsts"][first], self._outputs[member.outputs])

    def publish(self) -> None:
        self._values[self._output_slots] = self._outputs
        if self._unpublished:
            self.notices += self._unpublished
            self.terminated = next((notice for notice in self.notices if notice.terminates), None)
            self._unpublished.clear()

    def routine(self, tick: int) -> Routine | None:
        ramps = self._ramps.routine() if self._ramps else Routine()
        if self._sweeps or self._unfused or self._unpublished or ramps is None:
            return None
        fused = self._fused
        step = *ramps.step, Stamp(fused.arguments[0]), fused, Require(fused.results["doubted"])
        publish = Copy(self._outputs, self._values, self._output_slots)
        state = [*ramps.state, self._state, self._outputs]
        return Routine((*step, Copy(fused.results["state"], self._state)), [publish], state)

    def strider(self) -> Strider | None:
        """A `delay` keeps a history, which a dropped stride could not take back."""
        if self.period > 1 or any(member.machine.program.delays for member in self._members):
            return None
        arrays = self._values, self._state, self._table
        return LongSteps(self._members, *arrays, self._time, self._makeup, self._workload)

    def latches(self, slot: int, peaks: bool) -> list[tuple[Named, float]]:
        """Those that an output follows from alone, each with the time at which it was first assigned, or infinity."""
        found = []
        for member in self._members:
            machine, layout = member.machine, member.machine.program.layout
            memory = self._state[member.state][layout.memory - layout.states :]
            for name, latches in machine.program.latches.items():
                if machine.instance.slots[name] != slot or (not peaks and any(it.is_peak for it in latches)):
                    continue
                for latch in latches:
                    named, time = latch.variable, float(memory[latch.memory])
                    found.append((Named(named.name, machine.model.locate(named.at)), np.inf if time < 0 else time))
        return found

    def missed_starts(self, time: float) -> list[tuple[str, Named]]:
        """With its model's path, each `when` that let the start go by and had not fired by that time."""
        found = []
        for member in self._members:
            machine, layout = member.machine, member.machine.program.layout
            memory = self._state[member.state][layout.memory - layout.states :]
            for latch in (it for it in machine.program.missed_starts if not 0 <= memory[it.memory] <= time):
                named = Named(latch.variable.name, machine.model.locate(latch.variable.at))
                found.append((machine.instance.path, named))
        return found

    def responses(self) -> dict[str, Response]:
        """By path, of those that have started."""
        own = self._values, self._state, self._period_s, self._ramps
        return {it.machine.instance.path: Response(it, *own) for it in self._members if it.refiner}

    def close(self) -> None:
        """Nothing lives outside this process."""

    def _makeup(self) -> Hashable:
        """All that `_fuse` depends on."""
        return self._layout(), tuple(self._watched_slots), *(member.makeup() for member in self._members)

    def _layout(self) -> Hashable:
        shares = ((member.state.stop, member.table.stop) for member in self._members)
        return self.period, self._numerator, self._denominator, len(self._values), len(self._slopes), *shares

    def _fuse(self) -> ca.Function:
        """Every instance's step in one function. A model with many instances steps them side by side."""
        kinds: dict[int, list[int]] = {}
        for at, member in enumerate(self._members):
            if member.machine.program.fusion:
                kinds.setdefault(id(member.machine.program), []).append(at)
        crowds = [places for places in kinds.values() if len(places) >= _CROWD]
        crowded = {at for places in crowds for at in places}
        rest = [at for at in range(len(self._members)) if at not in crowded]
        if crowds:
            arguments = self._arguments(ca.MX)
            each = ca.Function("each", *self._step_each(rest))
            parts = [each.call(arguments), *(self._step_crowd(places, arguments) for places in crowds)]
            results = self._in_order(parts, rest, crowds)
        else:
            arguments, results = self._step_each(rest)
        state, outputs, doubts, samples = results
        limits = (ca.MX if crowds else ca.SX).sym("limits", LIMIT_COUNT * len(self._watched_slots))
        jumps, bends, firsts = self._judge().call([samples, arguments[1][self._watched_slots, :], limits])
        named = {"state": state, "outputs": outputs, "doubts": doubts, "firsts": firsts}
        named |= {"jumps": jumps, "bends": bends, "doubted": ca.sum1(ca.vertcat(doubts, jumps, bends))}
        names = ["tick", "values", "before", "table", "slopes", "limits"], list(named)
        return ca.Function("group", [*arguments, limits], list(map(ca.densify, named.values())), *names)

    def _judge(self) -> ca.Function:
        """From the watched outputs' samples, previous values and limits: who jumps, who bends, and the first rows."""
        edges, widths = [0, *(share.stop for share in self._firsts)], (SAMPLE_COUNT, 1, LIMIT_COUNT)
        arguments = [ca.SX.sym("argument", width * edges[-1]) for width in widths]
        parts: list[Sequence[ca.SX]] = [[ca.SX(0, 1)] * 3]
        if self._watched:
            own = (
                ca.vertsplit(whole, [n * edge for edge in edges]) for whole, n in zip(arguments, widths, strict=True)
            )
            parts += map(Watch.judge, [watch for *_, watch in self._watched], *own)
        return ca.Function("judge", arguments, [ca.densify(ca.vertcat(*each)) for each in zip(*parts, strict=True)])

    def _in_order(
        self, parts: Sequence[Sequence[ca.MX]], rest: Sequence[int], crowds: Sequence[Sequence[int]]
    ) -> list[ca.MX]:
        # Where each row of the parts belongs: the rest go by instance, and so do samples, but a crowd by variable.
        samples = _shares([len(member.samples) for member in self._members])
        rows = [
            [_span(member.state), _span(member.outputs), [at], _span(samples[at])]
            for at, member in enumerate(self._members)
        ]
        results = []
        for result, pieces in enumerate(zip(*parts, strict=True)):
            order = [row for at in rest for row in rows[at][result]]
            for places in crowds:
                own = [rows[at][result] for at in places]
                order += chain(*own) if result == _SAMPLES else np.transpose(own).ravel().tolist()
            results.append(ca.densify(ca.vertcat(*pieces))[np.argsort(order).tolist(), :])
        return results

    def _arguments(self, kind: type[ca.SX | ca.MX]) -> list[ca.SX | ca.MX]:
        return [
            kind.sym("argument", size)
            for size in (1, *map(len, (self._values, self._state, self._table, self._slopes)))
        ]

    def _times(self, tick: ca.SX | ca.MX) -> list[ca.SX | ca.MX | ca.DM]:
        start, end = (at * float(self._numerator) / float(self._denominator) for at in (tick, tick + self.period))
        return [start, end, ca.DM(self._period_s), start + SAMPLE_SLACK * self._period_s]

    def _step_each(self, places: Sequence[int]) -> tuple[list[ca.SX], list[ca.SX]]:
        """The arguments and the results. Parameters enter as numbers, so what follows from them folds away."""
        symbols = _SYMBOLS.get(self._layout(), self._symbols)
        results: list[Sequence[ca.SX]] = [[ca.SX(0, 1)] * 4]
        for at in places:
            results.append(symbols.steps[at].get(self._members[at].makeup(), partial(self._step_one, at, symbols)))
        return symbols.arguments, [ca.densify(ca.vertcat(*parts)) for parts in zip(*results, strict=True)]

    def _symbols(self) -> _Symbols:
        arguments = self._arguments(ca.SX)
        return _Symbols(
            arguments,
            ca.vertcat(*self._times(arguments[0])),
            arguments[1].nonzeros(),
            # Slicing a CasADi vector costs its whole length; splitting it costs that once.
            ca.vertsplit(arguments[2], [0, *(member.state.stop for member in self._members)]),
            ca.vertsplit(arguments[3], [0, *(member.table.stop for member in self._members)]),
            arguments[4].nonzeros(),
            [Recent(1) for _ in self._members],
        )

    def _step_one(self, at: int, symbols: _Symbols) -> Sequence[ca.SX]:
        member, state = self._members[at], symbols.states[at]
        machine = member.machine
        if machine.program.fusion is None:
            return [state, ca.SX.zeros(len(machine.outputs)), ca.SX(0), ca.SX.zeros(len(member.samples))]
        tolerance = machine.instance.tolerance
        accuracy = ca.SX(tolerance), ca.SX(NOISE_SHARE * tolerance), ca.SX(0)
        inputs = (symbols.values[slot] for slot in member.input_slots)
        slopes = member.own_slopes(symbols.slopes, ca.SX(0))
        work = ca.vertcat(symbols.times, *accuracy, *inputs, *slopes, ca.SX(machine.parameters), state)
        step = machine.model.function("watched" if member.watch else "fused").call([work, symbols.tables[at]], True)
        return [*step[:_SAMPLES], step[_SAMPLES][member.samples, :] if member.watch else ca.SX(0, 1)]

    def _step_crowd(self, places: Sequence[int], arguments: Sequence[ca.MX]) -> list[ca.MX]:
        members = [self._members[at] for at in places]
        tick, values, state, table, slopes = arguments
        rows = [member.own_slopes(range(len(self._slopes)), len(self._slopes)) for member in members]  # or the 0 after

        def gather(source: ca.MX, slots: Sequence[Sequence[int]]) -> list[ca.MX]:
            return [source[list(column), :] for column in zip(*slots, strict=True)]

        tolerance = ca.DM([member.machine.instance.tolerance for member in members])
        work = [
            *self._times(tick),
            tolerance,
            NOISE_SHARE * tolerance,
            ca.DM(0),
            *gather(values, [member.input_slots for member in members]),
            *(gather(ca.vertcat(slopes, 0), rows) if self._ramps else [ca.DM(0)] * len(rows[0])),
            *map(ca.DM, np.transpose([member.machine.parameters for member in members])),
            *gather(state, [_span(member.state) for member in members]),
        ]
        tables = gather(table, [_span(member.table) for member in members])
        name = "watched" if any(member.watch for member in members) else "fused"
        results = across(members[0].machine.model.function(name), [work, tables], len(members))
        samples = [results[_SAMPLES][at][lane] for lane, member in enumerate(members) for at in member.samples]
        return [ca.vertcat(ca.MX(0, 1), *columns) for columns in (*results[:_SAMPLES], samples)]

    def _refine(self, at: int, tick: int) -> None:
        member = self._members[at]
        machine = member.machine
        taken: list[Stretch] = []
        end = self._time(tick + self.period)
        if not machine.terminated:
            self.refinements[machine.instance.path] += 1
            known = len(machine.notices)
            self._advance(member, self._time(tick), end, taken)
            self._collect_notices(at, known)
            member.streak = member.streak + 1 if member.last_refined == tick - self.period else 1
            member.last_refined = tick
            # If a fresh Jacobian did not help twice, it is not the Jacobian that is wrong.
            if member.jacobian and (member.streak <= 2 or member.streak % _MAX_REFREEZE_WAIT == 0):
                member.freeze(self._table, self._period_s)
                self._note_speed(member)
        self._fused.results["state"][member.state] = machine.state
        self._outputs[member.outputs] = machine.outputs
        if member.watch and taken:
            member.watch.curve(tick, taken, end, machine.outputs)
        elif member.watch:
            member.watch.hold(tick, machine.outputs)

    def _advance(self, member: Member, time: float, end: float, taken: list[Stretch]) -> None:
        machine = member.machine
        assert member.refiner is not None
        member.load(self._values, self._state)
        if member.ramped:
            machine.slopes[:] = self._slopes_of(member)
        is_ramped = any(machine.slopes.data)
        try:
            member.refiner.advance(time, end, taken if member.watch else None)
        except FaultError:
            if not is_ramped:
                raise
            # A ramp is a guess, and may lead where the source never goes, as below 0 under a root.
            self._slopes[member.ramp_rows] = 0.0
            taken.clear()
            self._advance(member, time, end, taken)
        machine.slopes[:] = 0.0

    def _collect_notices(self, at: int, known: int) -> None:
        member = self._members[at]
        machine = member.machine
        for action, notice in list(machine.notices.items())[known:]:
            self._unpublished.append(notice)
            if notice.terminates:
                self._unfused.add(at)
            elif machine.program.fusion:
                self._table[member.table][table_size(machine.program.fusion) + action] = 1.0


def _machines(instances: Sequence[ModelInstance]) -> list[Machine]:
    machines, problems = [], []
    for instance in instances:
        try:
            machines.append(Machine(instance))
        except InputError as problem:
            problems.append(problem)
    raise_errors(found for problem in problems for found in problem.diagnostics)
    return machines
