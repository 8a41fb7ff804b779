"""One instance at one instant: its parameters, its initial values and its events."""

from collections.abc import Mapping
from functools import cached_property
from math import inf, isfinite, nan, ulp

import numpy as np
from numpy.typing import NDArray

from luncosim_core.diagnostics import FaultError, InputError, Location, advice, error, raise_errors
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.lookups import Pieces
from luncosim_runtime.modelica.loops import NoSolutionError, changed, solve_loops
from luncosim_runtime.modelica.model import CompiledModel, ModelInstance, Notice
from luncosim_runtime.modelica.program import CLOCK_TIME, EVENT_RESOLUTION_S, HEADER_SIZE, TIME, TOLERANCE, Named

MAX_EVENT_PASSES = 100
TOLERANCE_RANGE = (1e-12, 1e-2)


class Machine:
    SAVED = ("work", "outputs", "notices", "terminated")

    def __init__(self, instance: ModelInstance) -> None:
        self.instance = instance
        self.model = instance.model
        self.program = instance.model.program
        layout = self.program.layout
        self.work = np.zeros(layout.size)
        self.work[TOLERANCE] = instance.tolerance
        self.inputs = self.work[HEADER_SIZE : layout.slopes]
        self.slopes = self.work[layout.slopes : layout.parameters]
        self.parameters = self.work[layout.parameters : layout.states]
        self.state = self.work[layout.states : layout.delays]
        self.memory = self.work[layout.memory : layout.limits]
        self.notices: dict[int, Notice] = {}  # by action
        self.terminated = False
        self._given, self.delay_durations = _parameter_values(instance)
        self._guessed = np.array(self.program.guessed, dtype=np.intp)
        self._event = Kernel(
            self.model.function("event"),
            self.work,
            self.work[layout.tears : layout.memory],
            np.zeros(len(self._guessed)),
        )
        self._limits = self.work[layout.limits : layout.delays]
        self.pieces = Pieces(self.program.lookups, self._limits)
        self.pieces.attach(self._event)
        self.outputs = self._event.results["outputs"]
        self.table_arguments = self._event.results["arguments"]
        self.lags = self._event.results["lags"]  # the length of each delay that varies
        self.delay_sources = self._event.results["sources"]
        self.delay_slopes = self._event.results["source_slopes"]

    def follow_ramps(self, seconds: float) -> None:
        if any(self.slopes.data):
            self.inputs += seconds * self.slopes

    def fault(self, kind: str, message: str, about: Named | None = None) -> FaultError:
        about = about or Named("", self.program.at)
        return FaultError(kind, self.instance.path, message, self.model.locate(about.at), about.name)

    @cached_property
    def _initial(self) -> tuple[Kernel, Kernel]:
        known = self.work[: self.program.layout.states]
        guess = Kernel(self.model.function("guess"), known)
        initial = Kernel(self.model.function("initial"), known, *guess.results.values(), self._limits)
        self.pieces.attach(initial)
        return guess, initial

    def initialise(self) -> None:
        """Solve the initial problem afresh for the present inputs. A fault still leaves the best outputs to be had."""
        guess, initial = self._initial
        self.work[TIME] = 0.0
        self.parameters[:] = self._given
        self.notices.clear()
        self.terminated = False
        self._limits[:] = 0.0
        self.pieces.clear()
        guess.run()
        try:
            self._solve(initial, self.program.initial_tears, (), "the initial equations")
            self._act(initial, settled=False)
        finally:
            self.work[self.program.layout.parameters :] = initial.results["state"]
            self._event.arguments[2][:] = self.memory[self._guessed]
            self.work[CLOCK_TIME] = -inf
            self._event.run()
        self.settle(0.0, -inf)

    def settle(self, time: float, clock_time: float) -> float:
        """Run passes until nothing changes, which leaves the outputs current. Returns the time of the next sample."""
        program, event = self.program, self._event
        layout, result = program.layout, event.results["state"]
        self.work[TIME], self.work[CLOCK_TIME] = time, clock_time
        size = layout.limits - layout.states
        for _ in range(MAX_EVENT_PASSES):
            if program.guessed or program.tears:
                self._solve_event(time)
            else:
                event.run()
            old, new = self.state[:size], result[:size]
            settled = old.tobytes() == new.tobytes() or not (moved := changed(new, old))
            if program.actions:
                self._act(event, settled)
            self.state[:] = result
            if settled:
                if program.lookups:
                    self._check_pieces()
                return min(event.results["next_samples"].tolist(), default=inf)
        restless = (*program.states, *program.tears, *program.memory)[moved[0]]
        message = (
            f"`{restless.name}` keeps changing within one event; make it depend on `pre` of something that settles"
        )
        raise self.fault("chattering", message, restless)

    @property
    def has_samples(self) -> bool:
        return len(self._event.results["next_samples"]) > 0

    def next_sample(self, time: float) -> float:
        self.work[TIME], self.work[CLOCK_TIME] = time, -inf
        self._event.arguments[2][:] = self.memory[self._guessed]
        self._event.run()
        return float(self._event.results["next_samples"].min())

    def mode(self, work: Values) -> bytes:
        """What only an event changes in a work vector: the memory, and each table's piece."""
        layout = self.program.layout
        pieces = (work[layout.limits + it.start : layout.limits + it.stop] for it in self.program.lookups)
        return np.concatenate((work[layout.memory : layout.limits], *pieces)).tobytes()

    def _check_pieces(self) -> None:
        results = self._event.results
        if results["strays"].any() and np.isfinite(self.table_arguments).all():
            about = self.program.memory[self.program.lookups[int(results["strays"].argmax())].switch]
            message = f"no row of the table in `{about.name}` agrees with its own result; break the loop with a state"
            raise self.fault("solver", message, about)

    def _solve_event(self, time: float) -> None:
        """At the very instant when a diode turns, rounding can rule out both its modes. Just after it, one holds."""
        program, (tears, guesses) = self.program, self._event.arguments[1:3]
        before = tears.copy()
        guesses[:] = self.memory[self._guessed]
        try:
            self._solve(self._event, program.tears, program.guessed, "the equations")
        except FaultError:
            if not program.guessed:
                raise
            self.work[TIME] = time + max(EVENT_RESOLUTION_S, 8 * ulp(time))
            tears[:], guesses[:] = before, self.memory[self._guessed]
            self._solve(self._event, program.tears, program.guessed, "the equations")

    def _solve(self, kernel: Kernel, tears: tuple[Named, ...], guessed: tuple[int, ...], what: str) -> None:
        try:
            solve_loops(kernel, from_afar=kernel is not self._event)
        except NoSolutionError as failure:
            self.check_inputs()
            if failure.discrete:
                about = self.program.memory[guessed[failure.position]] if guessed else None
                message = f"{what} have no consistent discrete values; break the loop with `pre` or with hysteresis"
                raise self.fault("solver", message, about) from None
            about = tears[failure.position]
            message = f"{what} have no solution for {about.name} near its last value; check the inputs and start values"
            raise self.fault("solver", message, about) from None

    def _act(self, kernel: Kernel, settled: bool) -> None:
        active = kernel.results["active"].tolist()
        if not any(active):
            return
        numbers = iter(kernel.results["numbers"].tolist())
        for index, action in enumerate(self.program.actions):
            text = "".join(f"{next(numbers):g}" if part is None else part for part in action.message)
            if not active[index] or not (settled or action.momentary):
                continue
            if action.kind == "error":
                self.check_inputs()
                text = text if action.bounded else f"assertion failed: {text}"
                fault = self.fault("assertion", text, Named(action.bounded, action.at))
                fault.time = float(self.work[TIME])
                raise fault
            ends = action.kind == "terminate"
            self.terminated |= ends
            notice = Notice(ends, self.instance.path, text, float(self.work[TIME]), self.model.locate(action.at))
            self.notices.setdefault(index, notice)

    def check_inputs(self) -> None:
        self._check(self.inputs, self.program.inputs, "check the port that feeds it")

    def check_finite(self) -> None:
        states = self.state[: len(self.program.states)]
        if not isfinite(sum(self.outputs.tolist()) + sum(states.tolist())):
            self.check_inputs()
            remedy = "look for a division by zero, or a root or logarithm of a negative number"
            self._check(states, self.program.states, remedy)
            # Whether an infinite local matters depends on what reads it, which the master knows.
            self._check(np.where(self._locals & np.isinf(self.outputs), 0, self.outputs), self.program.outputs, remedy)

    @cached_property
    def _locals(self) -> NDArray[np.bool_]:
        return np.array([self.model.variables[item.name].role == "local" for item in self.program.outputs], bool)

    def _check(self, values: Values, names: tuple[Named, ...], remedy: str) -> None:
        for value, name in zip(values.tolist(), names, strict=True):
            if not isfinite(value):
                raise self.fault("non-finite", f"{name.name} is {value}; {remedy}", name)


def _run_parameters(model: CompiledModel, given: Mapping[str, float]) -> Kernel:
    values = np.array([given.get(item.name, nan) for item in model.program.parameters], dtype=float)
    kernel = Kernel(model.function("parameters"), values)
    kernel.run()
    return kernel


def derived_parameters(model: CompiledModel, given: Mapping[str, float]) -> dict[str, float]:
    """Each parameter's value, with the defaults that follow from those given."""
    values = _run_parameters(model, given).results["values"].tolist()
    return {item.name: value for item, value in zip(model.program.parameters, values, strict=True)}


def _parameter_values(instance: ModelInstance) -> tuple[Values, list[float]]:
    """Every parameter's value, and the length of each delay."""
    model, program = instance.model, instance.model.program

    def problem(message: str, at: Location = model.location) -> InputError:
        return InputError(error("bad-parameter", f"{instance.path}: {message}", at))

    if not TOLERANCE_RANGE[0] <= instance.tolerance <= TOLERANCE_RANGE[1]:
        raise problem(
            f"the tolerance is {instance.tolerance:g}; give one from {TOLERANCE_RANGE[0]} to {TOLERANCE_RANGE[1]}"
        )
    for name, value in instance.parameters.items():
        if model.structural.get(name) == value:
            continue
        if name in model.fixed:
            raise problem(model.fixed[name])
        if name not in model.variables or model.variables[name].role != "parameter":
            known = [item.name for item in model.variables.values() if item.role == "parameter"]
            raise problem(f"{model.name} has no parameter {name}; {advice(name, known, 'remove it')}")
        if not isfinite(value):
            raise problem(f"{name} is {value}; give it a finite value", model.variables[name].location)
    kernel = _run_parameters(model, instance.parameters)
    *columns, durations = (result.tolist() for result in kernel.results.values())
    problems: list[InputError] = []
    for item, value, lowest, highest, integral, missing in zip(program.parameters, *columns, strict=True):
        if missing and item.name not in instance.parameters:
            message = f"the parameter {item.name} has no value; give it one here or on the prim"
        elif value < lowest or value > highest:
            message = f"{item.name} is {value:g}; give it a value from {lowest:g} to {highest:g}"
        elif integral and value % 1:
            message = f"{item.name} is {value:g}; give it a whole number"
        else:
            continue
        given_at = instance.given_at.get(item.name)
        problems.append(problem(message, given_at() if given_at else model.locate(item.at)))
    for item, duration in zip(program.delays, durations, strict=True):
        if not duration > 0:
            problems.append(problem(f"this delay is {duration:g} s; make it positive", model.locate(item.at)))
    raise_errors(found for each in problems for found in each.diagnostics)
    return kernel.results["values"], durations
