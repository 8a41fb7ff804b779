"""FMI 3 co-simulation, with event mode and early return."""

import math
from contextlib import suppress
from ctypes import byref, c_bool, c_double
from functools import partial

from fmpy import fmi3

from luncosim_runtime.fmi.host.instance import DISCARD, Doubles, FailedError, Instance
from luncosim_runtime.fmi.protocol import Plan

_MOST_ROUNDS = 1000  # of events at one time
_SHORTEST_RETRY = 2.0**-10  # of the period
_SLACK = 1e-9  # of the period: what is left of a step is rounding


class Fmi3(Instance):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan, fmi3.FMU3Slave)
        self._event_mode = plan.interface.event_mode
        self._event, self._stop, self._early, self._reached = c_bool(), c_bool(), c_bool(), c_double()
        self._answers = [byref(item) for item in (self._event, self._stop, self._early, self._reached)]

    def instantiate(self) -> None:
        instantiate = partial(
            self.slave.instantiate,
            earlyReturnAllowed=self.plan.interface.early_return,
            logMessage=lambda _environment, status, _category, message: self.log(status, message),
        )
        if self._event_mode:
            with suppress(Exception):  # FMPy raises the base class
                instantiate(eventModeUsed=True)
                return
        # Some FMUs declare event mode and then refuse it. Without it, an FMU handles its events itself.
        self._event_mode = False
        instantiate(eventModeUsed=False)

    def enter_initialisation(self) -> None:
        self.call("fmi3EnterInitializationMode", True, self.plan.tolerance, 0.0, False, 0.0)

    def exit_initialisation(self) -> None:
        self.call("fmi3ExitInitializationMode")
        if self._event_mode:
            self._finish_event()

    def step(self, start: float, end: float, inputs: Doubles) -> None:
        self.time = start
        changed = self.changed(inputs)
        event = self._event_mode and any(batch.discrete for batch in changed)
        if event:
            self.call("fmi3EnterEventMode")
        for batch in changed:
            self.set(batch, inputs)
        if not event or self._finish_event():
            self._advance(end)

    def _advance(self, end: float) -> None:
        interface, period = self.plan.interface, self.plan.period_s
        slack, longest, stalls = _SLACK * period + 4 * math.ulp(end), 2 * period, 0
        while end - self.time > slack:
            before = self.time
            target = end if end - before < longest + slack else before + longest
            if interface.variable_step and before + slack < self.next_event < target - slack:
                target = self.next_event
            self._event.value = self._stop.value = self._early.value = False
            self._reached.value = target
            status = self.attempt("fmi3DoStep", before, self.step_size(before, target), True, *self._answers)
            if status == DISCARD:  # in FMI 3 the FMU is then as it was before the call
                longest = (target - before) / 2
                if not interface.variable_step or longest < _SHORTEST_RETRY * period:
                    raise FailedError(
                        f"returned discard from fmi3DoStep for a step of {target - before:.6g} s at {before:.9g} s; "
                        "shorten its communication period, or check its inputs"
                    )
                continue
            self.check("fmi3DoStep", status)
            self.time = self._reached.value if self._early or self._stop else target
            if self._stop:
                self.terminate()
                return
            if self._early and not before - slack <= self.time <= target + slack:
                raise FailedError(
                    f"returned early at {self.time:.9g} s, outside its step from {before:.9g} s to {target:.9g} s; "
                    "report this to its maker"
                )
            if self._early and not interface.variable_step and end - self.time > slack:
                raise FailedError(
                    f"returned early at {self.time:.9g} s though not allowed to; report this to its maker"
                )
            if before + slack < self.next_event <= self.time + slack:
                self._event.value = True  # a time event is the importer's to notice
            if self._event or end - self.time > slack:
                self.mark()
            if self._event and self._event_mode:
                self.call("fmi3EnterEventMode")
                if not self._finish_event():
                    return
            stalls = stalls + 1 if self.time - before <= slack else 0
            if stalls > _MOST_ROUNDS:
                raise self._chattering()

    def _finish_event(self) -> bool:
        """Iterate in event mode and leave it. False if the FMU asks to terminate instead."""
        again, stop = c_bool(), c_bool()
        is_timed, next_event = c_bool(), c_double()
        rest = [byref(item) for item in (c_bool(), c_bool(), is_timed, next_event)]
        for _ in range(_MOST_ROUNDS):
            self.call("fmi3UpdateDiscreteStates", byref(again), byref(stop), *rest)
            if stop:
                self.terminate()
                return False
            if not again:
                self.next_event = next_event.value if is_timed else math.inf
                self.mark()
                self.call("fmi3EnterStepMode")
                return True
        raise self._chattering()

    def _chattering(self) -> FailedError:
        return FailedError(f"is stuck in events at {self.time:.9g} s; give its switching conditions some hysteresis")
