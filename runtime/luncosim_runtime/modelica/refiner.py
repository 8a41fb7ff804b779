"""One instance over one period, in as many steps as its error and its events need."""

from collections import defaultdict, deque
from functools import cached_property
from math import inf, isfinite, ulp

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.delays import HeldHistory, History, VaryingHistory, fit
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.program import (
    DELAY_NODES,
    DELAY_SIZE,
    END_TIME,
    EVENT_RESOLUTION_S,
    INDICATOR_NOISE,
    NOISE_SHARE,
    SAMPLE_SLACK,
    SLIDING,
    STEP,
    TIME,
    Named,
)

MAX_ATTEMPTS = 200_000  # for a period, or for each second of a longer one
# A relation that switches this often in this time chatters. So does a ball whose bounces shrink to nothing.
CHATTER_SWITCHES, CHATTER_WINDOW_S = 5, 2e-6
# So does a state that slides along a jump with no event, as it does under `sign(v)` friction at rest.
SLIDING_STEPS, SLIDING_WINDOW_S = 500, 0.02
_MAX_CLEAN_STEPS = 5  # between two crossings of a slide; an oscillation, however fast, has more
_MAX_NEAR_STOPS = 8  # at corners that the step began on, after which a state is taken to slide along one
_MAX_LAG_ROUNDS = 6
_LEAP = 10  # in units of the resolution of events
# Shorter steps are not searched for a pair of crossings.
_SHORTEST_PULSE_S = 1e-8
_SHORTEST_STEP_S = 1e-20
_SHRINK, _GROW, _SAFETY, _STRETCH = 0.2, 6.0, 0.85, 1.05

# An accepted step: its two times, and the work vector that it began with.
Stretch = tuple[float, float, Values]


def step_factor(error: float) -> float:
    """By how much to change a step, given its squared error as a share of the tolerance."""
    return min(_GROW, max(_SHRINK, _SAFETY * float((error + 1e-30) ** -0.125))) if error < inf else _SHRINK


class Refiner:
    """Made when the machine holds its initial values."""

    SAVED = ("_step", "_resolution", "_switch_times", "_delays", "_jump_times", "_clean_steps", "_last_leap")

    def __init__(self, machine: Machine, period_s: float) -> None:
        self._machine = machine
        self._program = machine.program
        self._period = period_s
        self._step = period_s
        self._resolution = EVENT_RESOLUTION_S
        self._switch_times: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=CHATTER_SWITCHES))
        slots = machine.work[self._program.layout.delays :].reshape(-1, DELAY_SIZE)
        self._delays: list[tuple[History, Values]] = []
        self._varying: dict[int, VaryingHistory] = {}
        self._held: dict[int, HeldHistory] = {}
        for at, (duration, row) in enumerate(zip(machine.delay_durations, slots, strict=True)):
            history = History(duration, float(row[2]), machine.instance.tolerance)
            if at in self._program.varying_delays:
                history = self._varying[at] = VaryingHistory(duration, float(row[2]), machine.instance.tolerance)
            elif at in self._program.held_delays:
                history = self._held[at] = HeldHistory(duration, float(row[2]), machine.instance.tolerance)
            self._delays.append((history, row))
        self._fitted = [at for at in range(len(slots)) if at not in self._held]
        # Going through many rows of a table in a short time is no chatter.
        self._passing = {item.switch for item in self._program.lookups if not item.may_chatter}
        self._passing.update(self._program.backed_up)
        self._jump_times: deque[float] = deque(maxlen=SLIDING_STEPS)
        self._switched = self._from_afar = self._jumped = 0.0
        self._clean_steps = 0
        self._last_leap = -inf

    @cached_property
    def _kernel(self) -> Kernel:
        return Kernel(self._machine.model.function("attempt"), self._machine.work)

    def advance(self, time: float, end: float, taken: list[Stretch] | None = None) -> None:
        """From the machine's state and inputs at `time`, to its state and outputs at `end`. `taken` gets the steps."""
        machine = self._machine
        self._resolution = max(EVENT_RESOLUTION_S, 8 * ulp(end))
        slack = SAMPLE_SLACK * self._period
        # A sample that is due at the end belongs to the next period, where it sees that period's inputs.
        last_sample = end - slack
        sample = self._settle(time, time + slack)
        after_event, near_stops = False, 0
        step = min(self._step, self._period)
        for _ in range(int(MAX_ATTEMPTS * max(1.0, self._period))):
            if time >= end or machine.terminated:
                break
            limit = sample if sample < last_sample else end
            for history, _ in self._delays:
                horizon = history.horizon(time, self._resolution)
                limit = horizon if horizon < limit - self._resolution else limit
            machine.work[INDICATOR_NOISE] = 0.0 if after_event else NOISE_SHARE * machine.instance.tolerance
            machine.work[SLIDING] = near_stops > _MAX_NEAR_STOPS
            target = limit if time + _STRETCH * step >= limit else time + step
            length = target - time if target == limit else step
            error, doubtful, flipped = self._attempt(time, length, target)
            factor = step_factor(error)
            if error <= 1 and not (doubtful and length > _SHORTEST_PULSE_S):
                step = max(step, length * factor) if target == limit else length * factor
                if flipped:
                    near_stops = 0 if self._from_afar else near_stops + (not self._switched)
                    length, target = self._locate(time, length, target)
                    if length > _SHORTEST_PULSE_S and self._attempt(time, length, target)[0] > 1:
                        # The shorter step sees what the longer one passed over, so first go to just before it.
                        step = (length - 4 * self._resolution) / _STRETCH
                        continue
                    self._count_switches(target)
                if target != limit and not self._switched:
                    self._count_jumps(time)
                if taken is not None and target > time:
                    taken.append((time, target, machine.work.copy()))
                self._accept(time, length)
                time, after_event = target, bool(self._switched)
                if (after_event or time == limit) and time < end:
                    sample = self._settle(time, min(time + self._resolution, last_sample))
                elif self._program.actions and time < end:
                    self._settle(time, -inf)  # for assertions that raise no events
            elif not isfinite(error) and length < self._resolution:
                time, step = self._cross_edge(time, end), self._period * 1e-3
            elif length < self._resolution and self._leaps(time, end):
                time, step = min(end, time + _LEAP * self._resolution), self._period * 1e-3
            elif (step := length * (factor if error > 1 else min(factor, 0.3))) < _SHORTEST_STEP_S:
                raise self._too_fast(time)
        else:
            raise self._too_fast(time)
        self._step = step
        if not machine.terminated:
            self._settle(end, end + slack if machine.instance.is_alone else -inf)

    def _settle(self, time: float, clock_time: float) -> float:
        machine = self._machine
        for _ in range(_MAX_LAG_ROUNDS):
            for history, slots in self._delays:
                history.load(slots, time, 0.0, self._resolution)
            sample = machine.settle(time, clock_time)
            lags = zip(self._varying.values(), machine.lags.tolist(), strict=True)
            if sum(history.revise(np.full(len(DELAY_NODES), lag)) for history, lag in lags) <= 1:
                break
        machine.check_finite()
        for at, held in self._held.items():
            held.hold(time, float(machine.delay_sources[at]), float(machine.delay_slopes[at]))
        return sample

    def _attempt(self, time: float, length: float, target: float) -> tuple[float, float, float]:
        """The squared error as a share of the tolerance, whether a crossing may be hidden, and whether one shows."""
        work, kernel = self._machine.work, self._kernel
        work[TIME], work[STEP], work[END_TIME] = time, length, target
        # What a varying delay reads depends on the step itself, so the two are iterated until they agree.
        for _ in range(_MAX_LAG_ROUNDS):
            misfits = [history.load(slots, time, length, self._resolution) for history, slots in self._delays]
            kernel.run()
            if not self._varying or (moved := self._revise_lags()) <= 1:
                break
        else:
            misfits.append(moved)
        error, doubtful, self._switched, cornered, self._from_afar, self._jumped = kernel.results["verdict"].tolist()
        # A jump that raises no event cannot be fitted, however short the step.
        if self._delays and length > _SHORTEST_PULSE_S:
            error += sum(misfits) + sum(misfit for _, misfit in self._fit_sources().values())
        return error, doubtful, self._switched + cornered

    def _revise_lags(self) -> float:
        lags, sources = self._kernel.results["lags"].reshape(len(DELAY_NODES), -1).T, self._fit_sources()
        return sum(
            history.revise(row, sources[at][0]) for (at, history), row in zip(self._varying.items(), lags, strict=True)
        )

    def _count_jumps(self, time: float) -> None:
        times = self._jump_times
        self._clean_steps = 0 if self._jumped else self._clean_steps + 1
        if self._jumped:
            times.append(time)
        elif self._clean_steps > _MAX_CLEAN_STEPS:
            times.clear()
        if len(times) == SLIDING_STEPS and time - times[0] < SLIDING_WINDOW_S:
            about = self._worst()
            message = (
                f"{about.name if about else 'the model'} chatters on a jump at {time:.6g} s; "
                "add a resting mode, or smooth the jump, such as `sign(v)` to `tanh(v / 1e-4)`"
            )
            raise self._machine.fault("chattering", message, about)

    def _worst(self) -> Named | None:
        names = (*self._program.states, *self._program.tears)
        return names[int(np.argmax(np.abs(self._kernel.results["errors"][: len(names)])))] if names else None

    def _fit_sources(self) -> dict[int, tuple[Values, float]]:
        samples = self._kernel.results["sources"].reshape(len(DELAY_NODES), -1).T
        return {at: fit(samples[at], self._machine.instance.tolerance) for at in self._fitted}

    def _accept(self, time: float, length: float) -> None:
        self._machine.state[:] = self._kernel.results["state"]
        self._machine.follow_ramps(length)
        if self._delays:
            for at, (weights, _) in self._fit_sources().items():
                self._delays[at][0].record(time, length, weights)

    def _locate(self, time: float, length: float, target: float) -> tuple[float, float]:
        """Shorten the step to end just after its first crossing, by regula falsi with Illinois' halving."""
        results, resolution = self._kernel.results, self._resolution
        low, high = 0.0, length
        above, below = results["margins_before"].tolist(), results["margins"].tolist()
        last_flipped, rounds = None, 0
        while high - low > resolution:
            shares = [a / (a - b) for a, b in zip(above, below, strict=True) if a >= 0 >= b and a > b]
            rounds += 1
            share = min(shares) if shares and rounds % 5 else 0.5
            trial = min(max(low + share * (high - low), low + resolution / 2), high - resolution / 2)
            flipped = bool(self._attempt(time, trial, time + trial)[2])
            margins = results["margins"].tolist()
            weight = 0.5 if flipped == last_flipped else 1.0
            if flipped:
                high, below, above = trial, margins, [value * weight for value in above]
            else:
                low, above, below = trial, margins, [value * weight for value in below]
            last_flipped = flipped
        # A little further, so that rounding in the new mode cannot put the relation back.
        for beyond in (high + resolution, high):
            found = (beyond, time + beyond) if beyond < length else (length, target)
            if self._attempt(time, *found)[2]:
                break
        return found

    def _count_switches(self, time: float) -> None:
        for owner in np.flatnonzero(self._kernel.results["flips"]).tolist():
            if self._program.watched[owner] in self._passing:
                continue
            times = self._switch_times[owner]
            times.append(time)
            if len(times) == CHATTER_SWITCHES and time - times[0] < CHATTER_WINDOW_S:
                about = self._program.memory[self._program.watched[owner]]
                message = (
                    f"`{about.name}` chatters at {time:.6g} s; add hysteresis or a resting mode, or smooth the switch"
                )
                raise self._machine.fault("chattering", message, about)

    def _cross_edge(self, time: float, end: float) -> float:
        """A branch may be undefined past its own relation, like a root of x under `if x > 0`. Step over blindly."""
        machine, rates = self._machine, self._kernel.results["rates"]
        failure, before = self._too_fast(time), machine.memory.tobytes()
        if np.isfinite(rates).all():
            target = min(end, time + _LEAP * self._resolution)
            machine.state[: len(rates)] += _LEAP * self._resolution * rates
            self._settle(target, -inf)
            if machine.memory.tobytes() != before:
                return target
        raise failure

    def _leaps(self, time: float, end: float) -> bool:
        """A loop's solution may end, as a latch's does with no event. Whether another was found just beyond."""
        machine, layout = self._machine, self._program.layout
        if self._worst() not in self._program.tears or time - self._last_leap < CHATTER_WINDOW_S * min(1, self._period):
            return False
        self._last_leap, before = time, machine.work.copy()
        rates = self._kernel.results["rates"]
        machine.work[layout.states : layout.tears] += _LEAP * self._resolution * rates
        try:
            self._settle(min(end, time + _LEAP * self._resolution), -inf)
        except FaultError:
            machine.work[:] = before
            return False
        return True

    def _too_fast(self, time: float) -> FaultError:
        self._machine.check_inputs()
        undefined = ~np.isfinite(self._kernel.results["rates"])
        if undefined.any():
            about = self._program.states[int(np.argmax(undefined))]
            message = f"der({about.name}) is not finite at {time:.6g} s; look for a division by zero or a blow-up"
            return self._machine.fault("non-finite", message, about)
        worst = self._worst()
        message = (
            f"{worst.name if worst else 'the model'} changes too fast to follow at {time:.6g} s; "
            "look for a blow-up, a value that leaves its domain, or a switch that chatters"
        )
        return self._machine.fault("solver", message, worst)
