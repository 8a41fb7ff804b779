"""Substeps of second order, out of the two halves of MuJoCo's Euler step.

It changes a velocity and then moves by it. So its positions are kept half a substep ahead of the clock, which makes it
the leapfrog, and it is shown the velocity of that same instant for its gyroscopic terms.
"""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.axes import Axes
from luncosim_runtime.physics.spatial.contacts import Contacts
from luncosim_runtime.physics.spatial.drives import Drives
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.physics.spatial.soft import soft_substep_rate
from luncosim_runtime.physics.spatial.treads import Treads

_MENDED_A_SUBSTEP, _MENDING_SPEED = 0.5, 1.0  # of a loop's or a gear's error
_MOST_TRIALS, _SETTLED_SPEED = 12, 1e-4
_STOP_ROW = int(mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT)


class Stepper:
    SAVED = ("substep_s", "_before")

    def __init__(
        self, model: Model, data: Any, drives: Drives, contacts: Contacts, treads: Treads | None, axes: Axes
    ) -> None:
        mj, mechanics = model.mj, model.mechanics
        # MuJoCo keeps a time constant above two of its steps, so it is shown the step that the model was written for.
        self._authored_step_s = mechanics.soft_rules.least_time_constant / 2 if soft_substep_rate(mechanics) else None
        self._rigid_equalities = None if all(model.rigid_equalities) else np.array(model.rigid_equalities)
        self._axes = axes if axes.are_needed else None
        self._treads = treads
        self._mj, self._data, self._drives, self._contacts = mj, data, drives, contacts
        self._velocity = data.qvel
        self._before = data.qvel.copy()
        self._lengths = data.ten_length[: drives.count]
        self.substep_s = 0.0
        self.before_substep: Callable[[], None] | None = None
        self.follow_ground: Callable[[Any], None] | None = None
        self.after_substep: Callable[[], None] | None = None
        self.is_overloaded: Callable[[], bool] | None = None

    def divide(self, substep_s: float) -> None:
        mujoco.mj_integratePos(self._mj, self._data.qpos, self._velocity, (substep_s - self.substep_s) / 2)
        self._mj.opt.timestep = self.substep_s = substep_s
        self._before = self._velocity.copy()
        self._drives.tune(substep_s)

    def steer(self, first: int, velocity: Values) -> None:
        """Sets a free body's velocity as from the clock's time."""
        change = np.zeros(len(self._velocity))
        change[first : first + 6] = velocity - self._velocity[first : first + 6]
        mujoco.mj_integratePos(self._mj, self._data.qpos, change, self.substep_s / 2)
        self._velocity += change
        self._before += change

    def run(self, substeps: int) -> int:
        """Gives how many it took. One that overloads a joint is taken back, and is the last."""
        mj, data, velocity, contacts = self._mj, self._data, self._velocity, self._contacts
        if treads := self._treads:
            treads.tune(self.substep_s)
        for done in range(substeps):
            if self.before_substep:
                self.before_substep()
            if self.follow_ground:
                self.follow_ground(data)
            now = velocity.copy()
            place = data.qpos.copy() if self.is_overloaded else None
            velocity += (now - self._before) * 0.5
            if axes := self._axes:
                axes.before(self.substep_s)
            if self._authored_step_s is None:
                mujoco.mj_step1(mj, data)
            else:
                mj.opt.timestep = self._authored_step_s
                mujoco.mj_step1(mj, data)
                mj.opt.timestep = self.substep_s
            velocity[:] = self._before = now
            if axes:
                axes.brake(self.substep_s)
            mended = None
            if data.nefc:
                mended = self._aim()
            else:
                contacts.clear()
            mujoco.mj_step2(mj, data)
            if axes:
                axes.after()
            if mended is not None:
                mujoco.mj_integratePos(mj, data.qpos, mended - data.qacc, self.substep_s**2)
            if treads:
                treads.put_back()
            if self.is_overloaded and self.is_overloaded():
                data.qpos, velocity[:] = place, now
                return done
            contacts.gather()
            if self.after_substep:
                self.after_substep()
        return substeps

    def joint_forces(self) -> tuple[list[float], dict[int, float]]:
        """In the last substep: each drive's, and that of the stops which push, by their axis."""
        data = self._data
        forces, first = data.efc_force.tolist(), data.ne + data.nf
        rows = slice(first, first + data.nl)
        stops = zip(data.efc_type[rows].tolist(), data.efc_id[rows].tolist(), forces[rows], strict=True)
        return forces[data.ne : first], {axis: force for kind, axis, force in stops if force and kind == _STOP_ROW}

    def _aim(self) -> Values | None:
        """The rows are equalities, drives, treads, stops and contacts. Gives accelerations that undo overlaps."""
        mj, data, step = self._mj, self._data, self.substep_s
        speeds, aims, equalities = data.efc_vel, data.efc_aref, data.ne
        mujoco.mj_mulJacVec(mj, data, speeds, self._velocity)
        if equalities:
            wanted = np.clip(data.efc_pos[:equalities] * (-_MENDED_A_SUBSTEP / step), -_MENDING_SPEED, _MENDING_SPEED)
            rigid = True if self._rigid_equalities is None else self._rigid_equalities[data.efc_id[:equalities]]
            np.copyto(aims[:equalities], (wanted - speeds[:equalities]) / step, where=rigid)
        first = equalities + self._drives.count
        if first > equalities:
            aims[equalities:first] = self._drives.aims(self._lengths, speeds[equalities:first])
        if self._treads:
            rows = slice(first, first := first + self._treads.rows)
            aims[rows] = speeds[rows] / -step
        if first == len(aims):
            self._contacts.clear()
            return None
        if self._contacts.aim(first, speeds[first:], aims[first:], step):
            self._try_impact(first, aims)
        return None if self._contacts.mending is None else self._try_mending(aims[first:], self._contacts.mending)

    def _try_mending(self, aims: Values, mending: Values) -> Values:
        mj, data, kept = self._mj, self._data, aims.copy()
        aims += mending
        for stage in (mujoco.mj_fwdActuation, mujoco.mj_fwdAcceleration, mujoco.mj_fwdConstraint):
            stage(mj, data)
        aims[:] = kept
        return np.array(data.qacc)

    def _try_impact(self, first: int, aims: Values) -> None:
        mj, data, after = self._mj, self._data, np.empty(len(aims))
        mujoco.mj_fwdActuation(mj, data)
        mujoco.mj_fwdAcceleration(mj, data)
        for _ in range(_MOST_TRIALS):
            mujoco.mj_fwdConstraint(mj, data)
            mujoco.mj_mulJacVec(mj, data, after, self._velocity + self.substep_s * data.qacc)
            if self._contacts.slip(after[first:], aims[first:], self.substep_s) < _SETTLED_SPEED:
                return
