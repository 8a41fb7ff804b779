"""One FMU instance as a participant."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

import msgspec
import numpy as np
from msgspec.structs import replace

from luncosim_core.diagnostics import FaultError, error, raise_errors
from luncosim_core.text import printable
from luncosim_runtime.cosim.child import Child, LostError
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.saving import CannotSaveError, Saved
from luncosim_runtime.cosim.traces import UNTRACED, Trace, Tracing
from luncosim_runtime.fmi.archive import unpack
from luncosim_runtime.fmi.description import Fmu
from luncosim_runtime.fmi.protocol import SPAN, Kind, Plan, Report, Signal, misfit
from luncosim_runtime.modelica.model import Notice
from luncosim_runtime.modelica.program import BOUND_SLACK, LEAST_BOUND

_STARTUP_S = 60.0  # for Python and FMPy to load, which is not the FMU's time
_CLOSING_S = 5.0
_SUBSTEP_S, _FEWEST_SUBSTEPS, _MOST_SUBSTEPS = 1e-3, 8, 256
_STRAIGHT = 1e-6  # of an output's size: a point this near to the line between its neighbours adds nothing


class FmuParticipant:
    """`step` sends the inputs to the FMU's process and `publish` collects the outputs, so FMUs step at the same time.

    `notices` gains an entry when the FMU warns or asks to terminate. After the latter it holds its outputs.
    """

    def __init__(
        self,
        path: str,
        fmu: Fmu,
        parameters: Mapping[str, float],
        slots: Mapping[str, int],
        tolerance: float,
        timeout_s: float,
        period: int,
        tick_s: float,
        values: Values,
        tracing: Tracing = UNTRACED,
        is_sampled: bool = False,
    ) -> None:
        self.period = period
        self.notices: list[Notice] = []
        self._path, self._fmu, self._timeout_s, self._values = path, fmu, timeout_s, values
        self._time_of = Clock(tick_s).time_of
        inputs, outputs = _having(fmu, "input"), _having(fmu, "output", "local")
        self._input_slots, self._output_slots = (
            np.array([slots[name] for signal in signals for name in signal.names], dtype=np.intp)
            for signals in (inputs, outputs)
        )
        given = _given(path, fmu, parameters)
        folder = str(unpack(fmu.archive, fmu.location))
        watched = tuple(at for at, slot in enumerate(self._output_slots.tolist()) if slot in tracing.slots)
        substeps = _substeps(fmu, period * tick_s) if (watched or fmu.misses_events) and not is_sampled else 1
        self._plan = Plan(
            fmu.interface, folder, path, tolerance, period * tick_s, given, inputs, outputs, watched, substeps
        )
        self._input_names = [name for signal in inputs for name in signal.names]
        self._bounds = np.array([fmu.bounds_of(name) for name in self._input_names]).reshape(-1, 2).T
        self._is_bounded = bool(np.isfinite(self._bounds).any())
        self._keep, self._watched = tracing.keep, np.array(watched, dtype=np.intp)
        self._discrete = np.array([item.discrete for item in outputs for _ in item.names], dtype=bool)[self._watched]
        self._tick, self._rows = 0, b""
        self._child: Child | None = None
        self._initial_inputs: bytes | None = None
        self._outputs = np.zeros(len(self._output_slots))
        self._fault: FaultError | None = None
        self._stepping = self._terminated = False
        self._ahead: list[tuple[int, bytes]] = []  # the answer to a step, which saving had to take out of the way
        self._lost: LostError | None = None  # how the process went meanwhile
        self._saves = True

    @property
    def SAVED(self) -> Saved:
        own = ("_state", "_ahead", "_shown", "_tick", "_rows", "_stepping", "_terminated", "notices")
        return own if self._fmu.interface.serialises else None

    @property
    def _shown(self) -> bytes:
        return self._outputs.tobytes()

    @_shown.setter
    def _shown(self, outputs: bytes) -> None:
        self._outputs = np.frombuffer(outputs)

    @property
    def _state(self) -> bytes:
        """What goes wrong here is no fault of the run's, until the FMU next has to answer."""
        assert self._child is not None
        try:
            while self._stepping and not (self._ahead and self._ahead[-1][0] in (Kind.DONE, Kind.FAILED)):
                self._ahead.append(self._receive(self._timeout_s))
            if self._saves and not (self._fault or self._lost) and all(it[0] != Kind.FAILED for it in self._ahead):
                self._child.send(Kind.SAVE)
                kind, body = self._child.receive(self._timeout_s)
                if kind == Kind.DONE:
                    return body
        except LostError as lost:
            self._lost = lost
        self._saves = False
        raise CannotSaveError(f"FMU {self._fmu.name} did not give its state")

    @_state.setter
    def _state(self, state: bytes) -> None:
        assert self._child is not None
        self._child.send(Kind.RESTORE, state)
        self._collect("while restoring its state", self._timeout_s)

    def initialise(self) -> None:
        """FMI initialises an instance once, so other inputs take a new instance."""
        inputs = self._inputs(are_settled=False)
        # Inputs that stay non-finite are the master's to report.
        if inputs.tobytes() != self._initial_inputs and np.isfinite(inputs).all():
            self._initial_inputs = inputs.tobytes()
            if self._child is None or self._fault or self._fmu.interface.once_per_process:
                self._launch()
            assert self._child is not None
            self._fault, self._terminated = None, False
            self.notices.clear()
            self._child.send(Kind.INITIALISE, self._initial_inputs)
            try:
                self._outputs = np.frombuffer(self._collect("while initialising", self._timeout_s))
            except FaultError as fault:
                # Inputs that have not settled may be to blame, but a second wait is too dear.
                if fault.kind == "fmu-timeout":
                    raise
        self._values[self._output_slots] = self._outputs

    def start(self) -> None:
        if self._fault:
            raise self._fault
        self._inputs(are_settled=True)
        for caveat in _caveats(self._fmu, self._plan):
            self.notices.append(Notice(False, self._path, printable(caveat), 0.0, self._fmu.location, False))

    def step(self, tick: int) -> None:
        if self._fault:
            raise self._fault
        self._tick, self._rows = tick, b""
        if not self._terminated:
            assert self._child is not None
            span = SPAN.pack(self._time_of(tick), self._time_of(tick + self.period))
            if not self._lost:
                self._child.send(Kind.STEP, span + self._inputs(are_settled=True).tobytes())
            self._stepping = True

    def publish(self) -> None:
        before = self._outputs
        if self._stepping:
            self._stepping = False
            self._outputs = np.frombuffer(self._collect("in a step", self._timeout_s))
        self._values[self._output_slots] = self._outputs
        if self._plan.watched:
            self._trace(before[self._watched], self._outputs[self._watched])

    def _inputs(self, are_settled: bool) -> Values:
        """FMI leaves it to the importer to keep them within their `min` and `max`."""
        inputs = self._values[self._input_slots]
        if not self._is_bounded:
            return inputs
        low, high = self._bounds
        within = np.where(np.isfinite(inputs), np.clip(inputs, low, high), inputs)
        if are_settled and (within != inputs).any():
            size = np.nan_to_num(np.abs([low, high]), posinf=0).max(axis=0)
            size = np.where(np.abs(within) > LEAST_BOUND, np.abs(within), size)
            scale = np.where(size > LEAST_BOUND, np.minimum(size, 1), 1)
            for at in np.flatnonzero(np.abs(inputs - within) > BOUND_SLACK * (scale + np.abs(within))):
                name = self._input_names[at]
                message = f"the input {name} is {inputs[at]:.6g}; keep it from {low[at]:.6g} to {high[at]:.6g}"
                raise FaultError("assertion", self._path, printable(message), self._fmu.location, name)
        return within

    def _trace(self, first: Values, last: Values) -> None:
        """Join what the FMU showed. A discrete output holds until the moment at which it shows another value."""
        if self.period == 1 and not self._rows and (first == last)[self._discrete].all():
            return
        shown = np.frombuffer(self._rows).reshape(-1, 1 + len(first))
        start, end = self._time_of(self._tick), self._time_of(self._tick + self.period)
        shares = np.maximum.accumulate(np.clip((shown[:, 0] - start) / (end - start), 0, 1))
        ticks, rows = [float(self._tick)], [first]
        for share, row in zip([*shares.tolist(), 1.0], [*shown[:, 1:], last], strict=True):
            tick, held = self._tick + share * self.period, np.where(self._discrete, rows[-1], row)
            if share == 0:
                rows[0] = row
                continue
            for each in (held, row) if tick > ticks[-1] else (row,):
                if tick > ticks[-1] or (each != rows[-1]).any():
                    ticks.append(tick)
                    rows.append(each)
        all_ticks, all_rows = np.array(ticks), np.array(rows)
        kept = _corners(all_ticks, all_rows)
        if self.period > 1 or len(kept) > 2 or (all_rows[0] != first).any():
            self._keep(Trace(self._output_slots[self._watched].tolist(), all_ticks[kept], all_rows[kept]))

    def close(self) -> None:
        child, self._child = self._child, None
        if child is None:
            return
        try:
            if child.alive:
                # Let it finish its own files. The results are in, so a failure here changes nothing.
                child.send(Kind.CLOSE)
                with suppress(LostError):
                    while child.receive(min(self._timeout_s, _CLOSING_S))[0] != Kind.CLOSE:
                        pass
        finally:
            child.close()

    def _launch(self) -> None:
        self.close()
        self._child = Child("luncosim_runtime.fmi.host")
        self._collect("before it was loaded", _STARTUP_S)
        self._child.send(Kind.LOAD, msgspec.msgpack.encode(self._plan))
        self._collect("while loading", self._timeout_s)

    def _collect(self, when: str, timeout_s: float) -> bytes:
        assert self._child is not None
        while True:
            try:
                kind, body = self._ahead.pop(0) if self._ahead else self._receive(timeout_s)
            except LostError as lost:
                raise self._fail("fmu-timeout" if lost.hung else "fmu-crash", f"{lost} {when}; {lost.remedy}") from None
            if kind == Kind.DONE:
                return body
            if kind == Kind.ROWS:
                self._rows = body
                continue
            report = msgspec.msgpack.decode(body, type=Report)
            if kind == Kind.FAILED:
                raise self._fail("fmu-error", report.message, report.variable)
            self._terminated |= kind == Kind.TERMINATE
            message = printable(f"FMU {self._fmu.name} {report.message}")
            self.notices.append(
                Notice(kind == Kind.TERMINATE, self._path, message, report.time, self._fmu.location, False)
            )

    def _receive(self, timeout_s: float) -> tuple[int, bytes]:
        assert self._child is not None
        if self._lost:
            raise self._lost
        return self._child.receive(timeout_s)

    def _fail(self, kind: str, problem: str, variable: str = "") -> FaultError:
        assert self._child is not None
        wrong, _, remedy = problem.rpartition("; ")
        message = printable(f"FMU {self._fmu.name} {wrong}{self._child.last_words()}; {remedy}")
        self._fault = FaultError(kind, self._path, message, self._fmu.location, variable)
        return self._fault


def _corners(ticks: Values, rows: Values) -> list[int]:
    """The rows that straight lines need, with both sides of each jump and each column's extremes."""
    jumps = np.flatnonzero(np.diff(ticks) == 0)
    extremes = [
        at for at in (*rows.argmin(0), *rows.argmax(0)) if ((rows[at] != rows[0]) & (rows[at] != rows[-1])).any()
    ]
    kept = {0, len(ticks) - 1, *map(int, (*jumps, *jumps + 1, *extremes))}
    slack, spans = _STRAIGHT * np.abs(rows).max(0), list(pairwise(sorted(kept)))
    while spans:
        first, last = spans.pop()
        if last - first > 1:
            shares = (ticks[first + 1 : last, np.newaxis] - ticks[first]) / (ticks[last] - ticks[first])
            off = np.abs(rows[first + 1 : last] - rows[first] - shares * (rows[last] - rows[first]))
            if not (off <= slack).all():
                middle = (first + last) // 2
                kept.add(middle)
                spans += [(first, middle), (middle, last)]
    return sorted(kept)


def _substeps(fmu: Fmu, period_s: float) -> int:
    """Into how many steps a watched FMU's period is split. None is shorter than the FMU's own fixed step."""
    wanted = min(max(round(period_s / _SUBSTEP_S), _FEWEST_SUBSTEPS), _MOST_SUBSTEPS)
    if not fmu.internal_step_s:
        return wanted if fmu.interface.variable_step else 1
    own = period_s / fmu.internal_step_s
    if abs(own - round(own)) > 1e-6 * own:
        return max(1, min(wanted, int(own))) if fmu.interface.variable_step else 1
    divisors = (count for count in range(wanted, _MOST_SUBSTEPS + 1) if round(own) % count == 0)
    return round(own) if own <= wanted else next(divisors, wanted if fmu.interface.variable_step else 1)


def _caveats(fmu: Fmu, plan: Plan) -> Iterator[str]:
    internal, period = fmu.internal_step_s, plan.period_s
    if internal and abs(math.remainder(period, internal)) > 1e-6 * period:
        yield (
            f"{fmu.name} takes fixed steps of {internal:g} s, so with a period of {period:g} s its outputs "
            "can be off in time by one such step; make the period a multiple of it"
        )
    if plan.tolerance < fmu.tolerance:
        yield f"{fmu.name} is built for a tolerance of {fmu.tolerance:g}, not {plan.tolerance:g}; ask for no less"
    if fmu.misses_events:
        yield (
            f"OpenModelica's FMU tests the conditions in {fmu.name} only every {period / plan.substeps:.3g} s, so an "
            "event can be that late and a shorter one is missed; shorten the period, or remove lunco:program:compiler"
        )


def _having(fmu: Fmu, *roles: str) -> tuple[Signal, ...]:
    return tuple(signal for signal in fmu.signals if fmu.variables[signal.names[0]].role in roles)


def _given(path: str, fmu: Fmu, parameters: Mapping[str, float]) -> tuple[Signal, ...]:
    """The parameters that the scene sets. An array is set whole, so its other elements get their start values."""
    given, problems = [], []
    for signal in _having(fmu, "parameter"):
        if names := [name for name in signal.names if name in parameters]:
            problems += [misfit(f"{path}.{name}", signal.type, parameters[name]) for name in names]
            starts = zip(signal.names, signal.start or (math.nan,), strict=True)
            given.append(replace(signal, start=tuple(parameters.get(name, start) for name, start in starts)))
    raise_errors(error("bad-parameter", problem, fmu.location) for problem in problems if problem)
    return tuple(given)
