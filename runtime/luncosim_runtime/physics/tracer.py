"""Traces the watched outputs through the substeps of each tick in which a line between two samples would mislead."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.kernel import LIGHT, Kernel, Workload
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.routines import Require, Routine
from luncosim_runtime.cosim.traces import Trace, Tracing
from luncosim_runtime.physics.engine import Engine
from luncosim_runtime.physics.ray_sweeps import RaySweeps
from luncosim_runtime.physics.substeps import APART, EVEN, FEW_SUBSTEPS, SubstepLog
from luncosim_runtime.physics.watched import RAY_WIDTH, Watched


class Tracer:
    """Its tables have a column for each of `Watched.slots`, and a row for the tick's start and each substep's end."""

    SAVED = ("_screened", "_aims")

    def __init__(
        self, watched: Watched, engine: Engine, values: Values, clock: Clock, tracing: Tracing, workload: Workload
    ) -> None:
        self._watched, self._engine, self._values, self._clock = watched, engine, values, clock
        self._keep = tracing.keep
        self._slots = np.array(watched.slots, np.intp)
        self._wanted = np.array([slot in tracing.slots for slot in watched.slots])
        self._sensed: list[list[float]] = []
        self._log = SubstepLog(frozenset(watched.contacts), self._sense if watched.rays or watched.struts else None)
        engine.keep_substeps(self._log)
        self._state = engine.state.copy()
        self._motion = Kernel(watched.motion, values, self._state)
        self._aiming = Kernel(watched.aiming, values, engine.state)
        self._sweeps = RaySweeps(watched.mechanics, engine) if watched.rays else None
        self._aims: list[Values] = []  # the rays and the poses, at the tick's start and after each substep
        count = len(watched.slots)
        self._screened = np.zeros(1 + 2 * count)
        self._stretches = [slice(0, 1), slice(1, 1 + count), slice(1 + count, None)]
        bend, self._before, self._samples = (self._screened[stretch] for stretch in self._stretches)
        self._bend = bend.data
        self._workload = workload
        self._screened_for = 0
        self._is_screened = False

    def start(self) -> None:
        self._samples[:] = self._values[self._slots]
        if self._sweeps:
            self._aiming.run()
            self._aims = [self._aiming.results["rays"].copy()]

    def publish(self, of_wheels: Mapping[int, float]) -> None:
        """After the samples are written. What raycast wheels add to a port holds for the whole tick."""
        if self._engine.substeps != self._screened_for:
            self._choose_screen()
        if self._is_screened:
            self._find_bend()
            if self._bend[0] <= 1 and not self._log.uneven:
                if self._log.jolted:
                    self._find_jolt()
                if self._bend[0] <= 1:
                    return
        else:
            self._before[:] = self._samples
            self._samples[:] = self._values[self._slots]
        self._log.uneven = False
        table = self._table()
        if of_wheels:
            table[1:] += [of_wheels.get(slot, 0.0) for slot in self._watched.slots]
            table[:, self._watched.flags] = np.minimum(table[:, self._watched.flags], 1.0)
        self._trace(table)

    def routine(self) -> Routine | None:
        """For ticks of one substep, which can hold no jolt."""
        if self._screened_for != 1 or not self._is_screened:
            return None
        return Routine(publish=(self._screens[0], Require(self._screened, 1.0)), state=[self._screened])

    def _choose_screen(self) -> None:
        self._screened_for = substeps = self._engine.substeps
        self._is_screened = substeps <= FEW_SUBSTEPS and not self._log.after_substep
        if self._is_screened:
            states = self._log.states
            arguments = self._values, self._engine.state, states.ravel(), self._samples
            of_bend, of_jolt = self._watched.screens(substeps, states.shape[1])
            # Only the first: substeps that change may do so in any tick.
            bend, self._workload = Kernel(of_bend, *arguments, workload=self._workload), LIGHT
            self._screens = bend, (jolt := Kernel(of_jolt, *arguments))
            bend.write_into(self._screened, self._stretches)
            jolt.write_into(self._screened, self._stretches[:1])
            self._find_bend, self._find_jolt = bend.run, jolt.run

    def _sense(self) -> None:
        engine, row = self._engine, list[float]()
        self._aiming.run()
        aims = self._aiming.results["rays"]
        if self._sweeps:
            self._aims.append(aims.copy())
        ends = aims[: 6 * len(self._watched.rays)].reshape(-1, 2, 3).tolist()
        for (mount, reach), (start, end) in zip(self._watched.rays, ends, strict=True):
            if hit := engine.cast(mount, start, end):
                share, normal = hit
                row += share * reach, 1.0, *(a + share * (b - a) for a, b in zip(start, end, strict=True)), *normal
            else:
                row += [0.0] * RAY_WIDTH
        places = self._aiming.results["displacements"].tolist()
        self._sensed.append(row + list(map(engine.joint_force, self._watched.struts, places)))

    def _table(self) -> Values:
        watched, substeps = self._watched, self._engine.substeps
        table = np.zeros((substeps + 1, len(self._slots)))
        moving, states = table[:, watched.moving], self._log.states
        if moving.size:
            self._state[:] = self._engine.state
            changing, run, ports = self._state[: states.shape[1]], self._motion.run, self._motion.results["ports"]
            for substep in range(1, substeps):
                changing[:] = states[substep - 1]
                run()
                moving[substep] = ports
        if self._sensed:
            table[1:, watched.sensed] = self._sensed
            self._sensed.clear()
        table[0], table[-1, : watched.held] = self._before, self._samples[: watched.held]
        for acceleration, velocity in watched.accelerations:
            table[1:, acceleration] = np.diff(table[:, velocity]) * (substeps / self._clock.tick_s)
        for first, second, pulses in self._engine.substep_forces():
            forces = np.array(pulses)
            for flag, total in (*watched.contacts.get(first.path, ()), *watched.contacts.get(second.path, ())):
                table[1:, flag][forces != APART] = 1.0
                table[1:, total] += np.maximum(forces, 0.0)
        return table

    def _trace(self, table: Values) -> None:
        watched, substeps, samples = self._watched, len(table) - 1, self._samples
        shares = np.arange(substeps + 1) / substeps
        off_line = np.abs(table - table[0] - shares[:, None] * (samples - table[0])).max(axis=0)
        held = watched.held
        # These keep one value through a substep, so any change is a step.
        off_line[held:] = np.ptp(table[:, held:], axis=0) - EVEN * np.abs(samples[held:])
        misleads = off_line > watched.tolerances
        leaps = self._leaps(table)
        for leaping, _, _ in leaps:
            misleads[leaping] = True
        misleads &= self._wanted
        for swept in self._sweep(table):
            misleads[swept] = False
        if not misleads.any():
            return
        ticks = self._clock.tick - 1 + shares
        if len(columns := np.flatnonzero(misleads[:held])):
            if leaps:
                rows = table.repeat(2, axis=0)
                for leaping, at, left in leaps:
                    rows[2 * at, leaping] = left
                self._hand_over(columns, ticks.repeat(2), rows)
            else:
                self._keep(Trace(self._slots[columns].tolist(), ticks, table[:, columns]))
        if len(columns := held + np.flatnonzero(misleads[held:])):
            # A sample of `contact` says that it touched in the tick. Falling just before it would add a false rise.
            for flag in watched.flags:
                if samples[flag] and not table[-1, flag]:
                    table[substeps - table[::-1, flag].argmax() :, flag] = 1.0
            # Each value holds from its substep's start, when the bodies still move as they did before the blow.
            self._hand_over(columns, ticks.repeat(2), np.vstack([table.repeat(2, axis=0)[1:], samples]), True)

    def _sweep(self, table: Values) -> Iterator[slice]:
        """Traces each ray that crossed an edge, and gives its columns."""
        if not self._sweeps:
            return
        watched, aims, self._aims = self._watched, np.array(self._aims), self._aims[-1:]
        poses = aims[:, 6 * len(watched.rays) :].reshape(len(aims), -1, 7)
        for ray, (mount, _) in enumerate(watched.rays):
            if not (
                more := dict(self._sweeps.readings(mount, aims[:, 6 * ray : 6 * ray + 6].reshape(-1, 2, 3), poses))
            ):
                continue
            first = watched.sensed.start + ray * RAY_WIDTH
            columns = slice(first, first + RAY_WIDTH)
            times, readings = zip(*sorted((more | dict(enumerate(table[:, columns].tolist()))).items()), strict=True)
            rows = np.zeros((2 * len(times), table.shape[1]))
            rows[:, columns] = np.repeat(readings, 2, axis=0)
            leaps = 2 + 2 * np.flatnonzero(np.diff(rows[::2, first + 1]))
            rows[leaps] = rows[leaps - 1]
            ticks = self._clock.tick - 1 + np.repeat(times, 2) / (len(table) - 1)
            self._hand_over(first + np.flatnonzero(self._wanted[columns]), ticks, rows)
            yield columns

    def _leaps(self, table: Values) -> list[tuple[slice, int, Values]]:
        """Where an angle wraps or a ray finds or loses its target: the columns, the row, and what they leap from."""
        found = []
        for column in self._watched.angles:
            angles = table[:, column].tolist()
            found += [
                (slice(column, column + 1), row, np.array([math.copysign(math.pi, angles[row - 1])]))
                for row in range(1, len(angles))
                if abs(angles[row] - angles[row - 1]) > math.pi
            ]
        for ray in range(len(self._watched.rays)):
            first = self._watched.sensed.start + ray * RAY_WIDTH
            columns = slice(first, first + RAY_WIDTH)
            rows: Sequence[int] = np.flatnonzero(np.diff(table[:, first + 1])).tolist()
            found += [(columns, row + 1, table[row, columns]) for row in rows]
        return found

    def _hand_over(self, columns: NDArray[np.intp], ticks: Values, rows: Values, are_means: bool = False) -> None:
        """The rows come in pairs of one time. A pair that is no jump becomes one row."""
        rows = rows[:, columns]
        kept = np.ones(len(rows), bool)
        kept[1::2] = (rows[1::2] != rows[::2]).any(axis=1)
        kept[:2] = False, True  # the last sample belongs to the tick before
        self._keep(Trace(self._slots[columns].tolist(), ticks[kept], rows[kept], are_means and bool(kept[-1])))
