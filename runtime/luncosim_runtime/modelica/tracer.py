"""What one instance's watched outputs do within a period. It works on copies, so it cannot change a sample."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from math import isfinite, ulp

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.program import (
    CORNER_MONOTONIC,
    CORNER_REACH,
    END_TIME,
    EVENT_RESOLUTION_S,
    NOISE_SHARE,
    SAMPLE_SLACK,
    SPLIT,
    STEP,
    TIME,
)
from luncosim_runtime.modelica.refiner import Stretch, step_factor
from luncosim_runtime.modelica.straightness import Scale

MAX_POINTS = 2_000_000  # that are worked out for one period
_FINE_POINTS = 20_000  # after these, lines are fitted more loosely
_LOOSEST = 30
_WIDEST_HOLE = 0.05  # of a step
_NOISE_MARGIN = 20

# A time, the outputs, and for each corner its phase and the side that it is on.
_Point = tuple[float, list[float], list[float], list[float]]


@lru_cache(maxsize=32)
def _select(model: CompiledModel, columns: tuple[int, ...], corners: tuple[int, ...]) -> ca.Function:
    """`between`, for these outputs and corners alone."""
    whole = model.function("between")
    arguments = whole.sx_in()
    outputs, phases, sides = whole.call(arguments, True)
    point = ca.vertcat(outputs[list(columns), :], phases[list(corners), :], sides[list(corners), :])
    return ca.Function("between", arguments, [ca.densify(point)], whole.name_in(), ["point"])


class Tracer:
    """Made when the machine holds its initial values."""

    def __init__(self, machine: Machine, columns: Sequence[int], scale: Scale) -> None:
        self._real, self._columns = machine, tuple(columns)
        self._corners = tuple(sorted({at for column in columns for at in machine.program.output_corners[column]}))
        self._repeats = [at in machine.program.repeating_corners for at in self._corners]
        self._scale = scale
        self._noise = NOISE_SHARE * scale.tolerance
        self._resolution = EVENT_RESOLUTION_S
        self._spent = 0

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self._real.instance)

    @cached_property
    def _stride(self) -> Kernel:
        return Kernel(self._machine.model.function("stride"), self._machine.work)

    @cached_property
    def _between(self) -> Kernel:
        function = _select(self._real.model, self._columns, self._corners)
        return Kernel(function, self._machine.work, self._stride.results["dense"], np.zeros(1))

    def whole_period(self, inputs: Values, slopes: Values, state: Values, time: float, end: float) -> list[Stretch]:
        """A period that the fused step took, which therefore has no event after its start."""
        machine = self._machine
        machine.work[:] = self._real.work
        machine.inputs[:], machine.slopes[:], machine.state[:] = inputs, slopes, state
        machine.settle(time, time + SAMPLE_SLACK * (end - time))
        return [(time, end, machine.work.copy())]

    def follow(
        self, stretches: Sequence[Stretch], last: list[float], end: float
    ) -> tuple[list[float], list[list[float]]]:
        """Times and rows, from the start of the first stretch to `last` at `end`."""
        self._resolution, self._spent = max(EVENT_RESOLUTION_S, 8 * ulp(end)), 0
        self._scale.widen(last)
        times: list[float] = []
        rows: list[list[float]] = []

        def begin(time: float, row: list[float]) -> None:
            if rows and time == times[-1] and self._agree(rows[-1], row):
                del times[-1], rows[-1]
            times.append(time)
            rows.append(row)

        for stretch in stretches:
            for time, target in self._steps(*stretch):
                first = self._point(time)
                begin(time, first[1])
                for point in self._fill(first, self._point(target)):
                    times.append(point[0])
                    rows.append(point[1])
        begin(times[-1], last)
        if times[-1] < end:  # the model has terminated
            begin(end, last)
        return times, rows

    def _agree(self, before: list[float], after: list[float]) -> bool:
        """Whether two rows differ by no more than two ways of integrating would."""
        if before == after:
            return True
        motions = self._real.program.motions
        return all(
            abs(a - b) <= (0 if motions[column] == "stepwise" else 10 * self._scale.slack(at))
            for at, (a, b, column) in enumerate(zip(before, after, self._columns, strict=True))
        )

    def _steps(self, time: float, end: float, start: Values) -> Iterator[tuple[float, float]]:
        """Cover a stretch with steps that are accurate all along. The solver's need only be so at their ends."""
        machine, kernel = self._machine, self._stride
        work, step = machine.work, end - time
        work[:] = start
        while time < end:
            self._spend(time)
            target = end if time + 1.05 * step >= end else time + step
            length = target - time
            work[TIME], work[STEP], work[END_TIME] = time, length, target
            kernel.run()
            error = float(kernel.results["error"][0])
            if error <= 1 or length <= 1.1 * self._resolution:
                yield time, target
                machine.state[:], time = kernel.results["state"], target
                machine.follow_ramps(length)
            step = max(length * step_factor(error), self._resolution)

    def _spend(self, time: float) -> None:
        self._spent += 1
        if self._spent > MAX_POINTS:
            about = self._real.program.outputs[self._columns[0]]
            names = ", ".join(self._real.program.outputs[column].name for column in self._columns)
            message = f"{names} cannot be followed between samples at {time:.6g} s; shorten the period"
            raise self._real.fault("solver", message, about) from None

    def _point(self, time: float) -> _Point:
        self._spend(time)
        kernel, count = self._between, len(self._columns)
        kernel.arguments[2][0] = time
        kernel.run()
        found, sides = kernel.results["point"].tolist(), count + len(self._repeats)
        row = found[:count] if isfinite(sum(found[:count])) else self._nearby(time)
        self._scale.widen(row)
        return time, row, found[count:sides], found[sides:]

    def _nearby(self, time: float) -> list[float]:
        """An output may have a hole, as sin(x) / x has, or be undefined just past its event, as a root is."""
        kernel, work = self._between, self._machine.work
        row = kernel.results["point"][: len(self._columns)]
        at = int(np.argmax(~np.isfinite(row)))
        about, value, distance = self._real.program.outputs[self._columns[at]], row[at], self._resolution
        while distance <= max(_WIDEST_HOLE * work[STEP], 100 * self._resolution):
            for near in (time - distance, time + distance):
                kernel.arguments[2][0] = near
                kernel.run()
                if np.isfinite(row).all():
                    return list(row.tolist())
            distance *= 2
        message = (
            f"{about.name} is {value} at {time:.6g} s, between samples; "
            "look for a division by zero, or a root or logarithm of a negative number"
        )
        raise self._real.fault("non-finite", message, about)

    def _fill(self, left: _Point, last: _Point) -> Iterator[_Point]:
        """The points after `left`, up to `last`, that straight lines need."""
        ahead = [last]
        while ahead:
            right = ahead[-1]
            if (length := right[0] - left[0]) > self._resolution:
                if left[3] != right[3] and self._share_to_corner(left, right) is not None:
                    below, above = self._locate(left, right)
                    ahead += [point for point in (above, below) if point is not left and point is not right]
                    continue
                inside = self._point(left[0] + SPLIT * length)
                looseness = 1.0 if self._spent < _FINE_POINTS else min(_LOOSEST, (self._spent / _FINE_POINTS) ** 2)
                bent = self._scale.bent(left[1], inside[1], right[1], looseness)
                if bent or self._hides_corner(left[2], inside[2], right[2]):
                    if length <= 3 * self._resolution and left[3] == right[3]:
                        self._learn_noise(left[1], right[1])
                    ahead.append(inside)
                    continue
                yield inside
            yield (left := ahead.pop())

    def _learn_noise(self, before: list[float], after: list[float]) -> None:
        """A small jump where there is no corner is rounding, as in a balance that should be zero."""
        noise = self._scale.noise
        for at, (a, b) in enumerate(zip(before, after, strict=True)):
            if abs(b - a) < self._scale.tolerance:
                noise[at] = max(noise[at], _NOISE_MARGIN * abs(b - a))

    def _hides_corner(self, first: list[float], inside: list[float], last: list[float]) -> bool:
        for a, between, b, repeats in zip(first, inside, last, self._repeats, strict=True):
            bend = abs(between - a - SPLIT * (b - a))
            if abs(b - a) < CORNER_MONOTONIC * bend:
                near = min(abs((end + 0.5) % 1 - 0.5 if repeats else end) for end in (a, b))
                if near + self._noise < CORNER_REACH * bend:
                    return True
        return False

    def _share_to_corner(self, left: _Point, right: _Point) -> float | None:
        shares = [
            (side + (other > side) - a) / (b - a)
            for a, b, side, other in zip(left[2], right[2], left[3], right[3], strict=True)
            if side != other and abs(b - a) > self._noise
        ]
        return min((share if 0 <= share <= 1 else 0.5 for share in shares), default=None)

    def _locate(self, left: _Point, right: _Point) -> tuple[_Point, _Point]:
        """The points on both sides of a corner, by secants and halving in turn."""
        margin, rounds = self._resolution / 2, 0
        while (length := right[0] - left[0]) > self._resolution:
            rounds += 1
            share = self._share_to_corner(left, right) if rounds % 3 else None
            trial = self._point(left[0] + min(max(length * (0.5 if share is None else share), margin), length - margin))
            left, right = (trial, right) if trial[3] == left[3] else (left, trial)
        return left, right
