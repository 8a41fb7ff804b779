"""FMI 2 co-simulation."""

import ctypes
import sys
import time
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import fmpy
from fmpy import fmi2

from luncosim_runtime.fmi.host.instance import DISCARD, PENDING, WARNING, Doubles, FailedError, Instance
from luncosim_runtime.fmi.protocol import Plan

_POLL_S = 0.0005
_MESSAGE_BYTES = 4096
# Every argument register of AArch64 that a call with five fixed arguments leaves, and then stack words.
_VARIADIC: tuple[Any, ...] = (*[c_double] * 8, *[c_size_t] * 24)


class Fmi2(Instance):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan, fmi2.FMU2Slave)
        self._callbacks = fmi2.fmi2CallbackFunctions()
        self._callbacks.allocateMemory = ctypes.cast(fmpy.calloc, fmi2.fmi2CallbackAllocateMemoryTYPE)
        self._callbacks.freeMemory = ctypes.cast(fmpy.free, fmi2.fmi2CallbackFreeMemoryTYPE)
        self._connect_logger()

    def _connect_logger(self) -> None:
        """The logger is variadic, which ctypes cannot express, and FMPy's native proxy is not built for Arm Linux.

        glibc's checked snprintf also has five fixed arguments and ends in the format, so the rest passes straight on.
        """
        snprintf = getattr(ctypes.CDLL(None), "__snprintf_chk", None)
        if snprintf and sys.platform == "linux" and fmpy.architecture == "aarch64":
            snprintf.argtypes = [c_char_p, c_size_t, c_int, c_size_t, c_char_p, *_VARIADIC]

            def logger(_environment: int, _name: int, status: int, _category: int, form: bytes, *rest: float) -> None:
                text = ctypes.create_string_buffer(_MESSAGE_BYTES)
                snprintf(text, _MESSAGE_BYTES, 0, _MESSAGE_BYTES, form or b"", *rest)
                self.log(status, text.value)

            self._logger = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_int, c_void_p, c_char_p, *_VARIADIC)(logger)
            self._callbacks.logger = ctypes.cast(self._logger, fmi2.fmi2CallbackLoggerTYPE)
            return
        self._callbacks.logger = fmi2.fmi2CallbackLoggerTYPE(lambda *given: self.log(given[2], given[4]))
        if hasattr(fmi2, "addLoggerProxy"):
            fmi2.addLoggerProxy(byref(self._callbacks))

    def instantiate(self) -> None:
        self.slave.instantiate(callbacks=self._callbacks)

    def enter_initialisation(self) -> None:
        self.call("fmi2SetupExperiment", True, self.plan.tolerance, 0.0, False, 0.0)
        self.call("fmi2EnterInitializationMode")

    def exit_initialisation(self) -> None:
        self.call("fmi2ExitInitializationMode")

    def step(self, start: float, end: float, inputs: Doubles) -> None:
        self.time = start
        for batch in self.changed(inputs):
            self.set(batch, inputs)
        status = self.attempt("fmi2DoStep", start, self.step_size(start, end), True)
        if status == PENDING:
            status = self._await_step()
        if status == DISCARD:
            self._discarded(end)
        else:
            self.check("fmi2DoStep", status)
            self.time = end

    def _await_step(self) -> int:
        status = c_int(PENDING)
        while status.value == PENDING:
            time.sleep(_POLL_S)
            if (answer := self.attempt("fmi2GetStatus", fmi2.fmi2DoStepStatus, byref(status))) != PENDING:
                self.check("fmi2GetStatus", answer)
        self.note_status("fmi2DoStep", status.value)
        return status.value

    def _discarded(self, end: float) -> None:
        """The FMU stopped part of the way. FMI 2 lets it go on only from a saved state."""
        terminated, reached = c_int(), c_double()
        if self.attempt("fmi2GetRealStatus", fmi2.fmi2LastSuccessfulTime, byref(reached)) <= WARNING:
            self.time = reached.value
        if self.attempt("fmi2GetBooleanStatus", fmi2.fmi2Terminated, byref(terminated)) > WARNING or not terminated:
            raise FailedError(
                f"returned discard from fmi2DoStep, at {self.time:.9g} s on its way to {end:.9g} s; "
                "shorten its communication period"
            )
        self.terminate()
