"""What FMI 2 and 3 share: statuses, logging, the order of initialisation, and moving values in and out."""

import ctypes
import math
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from fmpy.fmi1 import FMICallException
from numpy.typing import NDArray

from luncosim_runtime.fmi.protocol import Kind, Plan, Report, SavedInstance, Signal, misfit, number_type

OK, WARNING, DISCARD, ERROR, FATAL, PENDING = range(6)
_STATUS_NAMES = {DISCARD: "discard", ERROR: "error", FATAL: "fatal", PENDING: "pending"}
_MOST_WARNINGS = 20
_LONGEST_MESSAGE = 1000

Doubles = NDArray[np.float64]


class FailedError(Exception):
    """The message follows the FMU's name, and ends in `; what to do`."""

    def __init__(self, message: str, variable: str = "") -> None:
        super().__init__(message)
        self.report = Report(message, variable=variable)


class Batch:
    """The variables that one get or set call moves, with that call's arguments made once."""

    def __init__(self, version: int, signals: Sequence[Signal], places: Sequence[int]) -> None:
        self.type, self.discrete = signals[0].type, signals[0].discrete
        self.getter, self.setter = f"fmi{version}Get{self.type}", f"fmi{version}Set{self.type}"
        self.names = [name for signal in signals for name in signal.names]
        self.places = np.array(places, dtype=np.intp)
        self.buffer = np.zeros(len(places), dtype=number_type(version, self.type))
        self.held = b""  # what was last set
        references = (ctypes.c_uint32 * len(signals))(*(signal.reference for signal in signals))
        self.arguments = (references, len(signals), np.ctypeslib.as_ctypes(self.buffer), len(places))[: version + 1]

    def fill(self, values: Doubles) -> None:
        self.held = values.tobytes()
        if "Int" in self.type:  # as for a Modelica model's input
            values = np.where(values % 1 < 0.5, np.floor(values), np.ceil(values))
        if self.buffer.dtype != np.float64:
            for name, value in zip(self.names, values.tolist(), strict=True):
                if problem := misfit(name, self.type, value):
                    raise FailedError(f"cannot take its input: {problem}", name)
        self.buffer[:] = values >= 0.5 if self.type == "Boolean" else values


def _batches(version: int, signals: Iterable[Signal]) -> list[Batch]:
    members, places, count = defaultdict(list), defaultdict[tuple[str, bool], list[int]](list), 0
    for signal in signals:
        members[signal.type, signal.discrete].append(signal)
        places[signal.type, signal.discrete] += range(count, count := count + len(signal.names))
    return [Batch(version, members[key], places[key]) for key in members]


class Instance(ABC):
    def __init__(self, plan: Plan, slave_class: Any) -> None:
        self.plan = plan
        self.time, self.next_event = 0.0, math.inf
        version, library = plan.interface.version, Path(plan.folder, plan.interface.library)
        try:
            self.slave = slave_class(
                guid=plan.interface.token,
                modelIdentifier=plan.interface.identifier,
                unzipDirectory=plan.folder,
                instanceName=plan.instance_name,
                libraryPath=str(library),
            )
        except Exception as problem:  # FMPy raises the base class
            reason = str(problem).replace(f"{plan.folder}/", "")
            raise FailedError(f"cannot be loaded ({reason}); install what it needs, or export it again") from None
        self._prefix = f"fmi{version}"
        self._parameters, self._inputs, self._outputs = (
            _batches(version, signals) for signals in (plan.parameters, plan.inputs, plan.outputs)
        )
        self._given = [value for signal in plan.parameters for value in signal.start or ()]
        self._results = np.zeros(sum(len(signal.names) for signal in plan.outputs))
        self._notices: list[tuple[Kind, Report]] = []
        self.rows: list[list[float]] = []  # of the present step
        self._warned: set[str] = set()
        self._explained = False  # whether the present call has logged a warning
        self._worst = OK
        self._running = self._terminated = False

    @abstractmethod
    def instantiate(self) -> None: ...

    @abstractmethod
    def enter_initialisation(self) -> None: ...

    @abstractmethod
    def exit_initialisation(self) -> None: ...

    @abstractmethod
    def step(self, start: float, end: float, inputs: Doubles) -> None: ...

    def advance(self, start: float, end: float, inputs: Doubles) -> None:
        """One period, in substeps, at whose ends the watched outputs are kept."""
        count = self.plan.substeps
        times = [start + (end - start) * number / count for number in range(count)]
        for before, after in pairwise([*times, end]):
            if before > start:
                self.mark()
            self.step(before, after, inputs)
            if self._terminated:
                return

    def initialise(self, inputs: Doubles) -> None:
        self.close()  # a new instance, as many FMUs implement reset in part or not at all
        self._notices.clear()
        self._warned.clear()
        self._terminated = False
        try:
            self.instantiate()
        except Exception:  # FMPy raises the base class
            raise FailedError("could not be instantiated; check its licence and resources") from None
        if names := [name.encode() for name in self.plan.interface.log_categories]:
            # Some FMUs keep even their errors to themselves until asked. One that declines can still run.
            self.attempt(f"{self._prefix}SetDebugLogging", True, len(names), (ctypes.c_char_p * len(names))(*names))
        for batch in self._parameters:
            self.set(batch, np.array(self._given))
        self.enter_initialisation()
        for batch in self._inputs:
            self.set(batch, inputs)
        self.exit_initialisation()
        self._running = True

    def outputs(self) -> bytes:
        for batch in self._outputs:
            self.call(batch.getter, *batch.arguments)
            self._results[batch.places] = batch.buffer != 0 if batch.type == "Boolean" else batch.buffer
        return self._results.tobytes()

    def save(self) -> SavedInstance:
        try:
            handle = self.slave.getFMUState()
            state = self.slave.serializeFMUState(handle)
            self.slave.freeFMUState(handle)
        except FMICallException as failure:
            raise FailedError(f"could not save its state ({failure}); report this to its maker") from None
        held = [batch.held for batch in self._inputs]
        return SavedInstance(
            state, self._given, held, self.time, self.next_event, sorted(self._warned), self._terminated
        )

    def restore(self, saved: SavedInstance) -> None:
        if saved.parameters != self._given:
            raise FailedError("keeps its parameters in its saved state; leave them as they were")
        try:
            handle = self.slave.deserializeFMUState(saved.state)
            self.slave.setFMUState(handle)
            self.slave.freeFMUState(handle)
        except FMICallException as failure:
            raise FailedError(f"could not restore its state ({failure}); report this to its maker") from None
        for batch, held in zip(self._inputs, saved.held, strict=True):
            batch.held = held
        self.time, self.next_event = saved.time, saved.next_event
        self._warned, self._terminated = set(saved.warned), saved.terminated

    def mark(self) -> None:
        """Keep the watched outputs as they are now. FMI does not allow that between setting an input and a step."""
        if self.plan.watched:
            self.outputs()
            self.rows.append([self.time, *self._results[list(self.plan.watched)].tolist()])

    def close(self) -> None:
        """After an error FMI allows only freeing, and after a fatal one nothing."""
        if self.slave.component and self._running and self._worst < ERROR:
            self.attempt(f"{self._prefix}Terminate")
        if self.slave.component and self._worst != FATAL:
            getattr(self.slave, f"{self._prefix}FreeInstance")(self.slave.component)
        self.slave.component, self._running, self._worst = None, False, OK

    def changed(self, inputs: Doubles) -> list[Batch]:
        return [batch for batch in self._inputs if inputs[batch.places].tobytes() != batch.held]

    def set(self, batch: Batch, values: Doubles) -> None:
        batch.fill(values[batch.places])
        self.call(batch.setter, *batch.arguments)

    def step_size(self, start: float, end: float) -> float:
        return end - start if self.plan.interface.variable_step else self.plan.period_s / self.plan.substeps

    def attempt(self, function: str, *arguments: object) -> int:
        self._explained = False
        try:
            status: int = getattr(self.slave, function)(self.slave.component, *arguments)
        except FMICallException as failure:
            status = failure.status
        if status:
            self.note_status(function, status)
        return status

    def note_status(self, function: str, status: int) -> None:
        if status == WARNING and not self._explained:
            self._warn(f"returned a warning from {function}")
        elif status not in (OK, WARNING, DISCARD, PENDING):
            self._worst = max(self._worst, ERROR if status == ERROR else FATAL)

    def call(self, function: str, *arguments: object) -> None:
        if status := self.attempt(function, *arguments):
            self.check(function, status)

    def check(self, function: str, status: int) -> None:
        if status not in (OK, WARNING):
            name = _STATUS_NAMES.get(status, f"the unknown status {status}")
            raise FailedError(f"returned {name} from {function} at {self.time:.9g} s; check its inputs and parameters")

    def log(self, status: int, message: bytes | None) -> None:
        text = " ".join((message or b"").decode(errors="replace").split())[:_LONGEST_MESSAGE]
        os.write(2, f"{text}\n".encode())  # at once, as a crash may follow
        if status in (WARNING, ERROR, FATAL):  # of these, only a call that then succeeds leaves a notice
            self._explained = True
            self._warn(f"warns: {text}")

    def terminate(self) -> None:
        self.mark()
        self._terminated = True
        self._notices.append((Kind.TERMINATE, Report("asked to end the simulation", self.time)))

    def take_notices(self) -> list[tuple[Kind, Report]]:
        notices, self._notices = self._notices, []
        return notices

    def _warn(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(message)
            if len(self._warned) == _MOST_WARNINGS:
                message += " (further warnings are not shown)"
            self._notices.append((Kind.WARNING, Report(message, self.time)))
