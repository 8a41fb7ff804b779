"""Drives, servos, motors, actuators, springs, friction and crushable struts, each as one row of MuJoCo's solver.

A row of dry friction gives `weight * (aim - acceleration)`, up to a limit. With the right weight and aim, that is a
spring and a damper that are stable at any stiffness, and that saturate exactly, whatever else holds their bodies.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.model import ENDLESS, Model, Role
from luncosim_runtime.physics.spatial.soft import friction_law
from luncosim_runtime.scene.mechanics import Drive, Freedom, servo_drive

_Key = tuple[int, Freedom, Role]
_IDLE = Drive(0.0, 0.0, 0.0, 0.0, 0.0, False)
_GRIP = Drive(0.0, 1e7, 0.0, 0.0, 0.0, True)  # dry friction is a damper so stiff that it is always at its limit
_LEAST = 1e-12  # MuJoCo drops a row whose limit is zero
_SWING_A_SUBSTEP = 0.1  # radians
_DECAY_A_SUBSTEP = 0.2  # by a joint's own damping
_FINEST = 2000.0  # substeps a second. A spring that is stiffer still is stable, but rings too slowly


class Drives:
    SAVED = ("&_IDLE_LAW", "_laws", "_steady", "_rest", "_pull", "_drag", "_speed", "_give", "_inertias", "_substep_s")
    _IDLE_LAW = (_IDLE,)

    def __init__(self, model: Model, earlier: "Drives | None") -> None:
        self._model = model
        self.count = count = len(model.drives)
        self.rows = {(joint, role): row for row, (joint, _, role) in enumerate(model.drives)}
        kept = earlier.laws() if earlier else {}
        self._laws = [kept.get(key) or self._first_law(*key[1:]) for key in model.drives]
        self._actuated = {role: row for (_, role), row in self.rows.items() if isinstance(role, int)}
        self._steady = np.zeros(count)  # the part of an actuator's force that its row does not give
        self.rows_of: dict[int, list[int]] = defaultdict(list)  # by joint
        for (joint, _), row in self.rows.items():
            self.rows_of[joint].append(row)
        axes = [model.axes[joint, freedom] for joint, freedom, _ in model.drives]
        self._dofs = model.mj.jnt_dofadr[axes].tolist()
        self._rest = np.array([law.target_position for law in self._laws])
        self._pull, self._drag, self._speed = np.zeros((3, count))
        self._give = np.full(count, math.inf)  # how far a spring is compressed before it yields
        self._crushes = any(law.yield_force < math.inf for law in self._laws)
        self._limits, self._softness = model.mj.tendon_frictionloss, model.mj.tendon_invweight0
        self._inertias: list[float] = []
        self._substep_s = 0.0

    def _first_law(self, freedom: Freedom, role: Role) -> Drive:
        if isinstance(role, int):
            actuator = self._model.mechanics.actuators[role]
            least, most = actuator.forces
            return Drive(actuator.stiffness, actuator.damping, 0.0, 0.0, (most - least) / 2, False)
        friction = replace(_GRIP, max_force=freedom.friction)
        return {"drive": freedom.drive, "motor": None, "spring": freedom.spring, "friction": friction}[role] or _IDLE

    def laws(self) -> dict[_Key, Drive]:
        rows = zip(self._model.drives, self._laws, self._rest.tolist(), strict=True)
        return {key: replace(law, target_position=rest) for key, law, rest in rows}

    def weigh(self) -> None:
        """Gains for each unit of mass take the load that they first find."""
        mj = self._model.mj
        self._inertias = (1 / mj.dof_invweight0[self._dofs]).tolist()
        self._laws = [_absolute(law, inertia) for law, inertia in zip(self._laws, self._inertias, strict=True)]
        for index, joint in enumerate(self._model.mechanics.joints):
            if any(joint.damping):
                dofs = [
                    (mj.jnt_dofadr[self._model.axes[index, freedom]], freedom.angular)
                    for freedom in joint.freedoms
                    if (index, freedom) in self._model.axes
                ]
                if index in self._model.balls:
                    dofs += [(mj.jnt_dofadr[self._model.balls[index]] + axis, True) for axis in range(3)]
                for dof, angular in dofs:
                    mj.dof_damping[dof] = joint.damping[angular] / mj.dof_invweight0[dof]

    def substep_rate(self) -> float:
        """Enough to follow each spring's swing with the heavier of its ends. One that is overdamped has none."""
        rate, mj = 0.0, self._model.mj
        for (joint, freedom, _), law, inertia in zip(self._model.drives, self._laws, self._inertias, strict=True):
            ends = [end for end in self._model.ends[joint] if end >= 0]
            ids = [self._model.ids[end] for end in ends if not self._model.mechanics.bodies[end].kinematic]
            load = max([inertia, *(mj.body_inertia[ids].min(axis=1) if freedom.angular else mj.body_mass[ids])])
            if law.damping**2 < 4 * law.stiffness * load:
                rate = max(rate, math.sqrt(law.stiffness / load) / _SWING_A_SUBSTEP)
        damping = max((max(joint.damping) for joint in self._model.mechanics.joints), default=0.0)
        for (
            joint,
            ball,
        ) in self._model.balls.items():  # these are MuJoCo's own springs, which a long substep would blow up
            dofs = slice(mj.jnt_dofadr[ball], mj.jnt_dofadr[ball] + 3)
            lightness = 3 * mj.dof_invweight0[dofs].max()  # it is the mean of three axes
            swing = math.sqrt(mj.jnt_stiffness[ball] * lightness)
            if self._model.mechanics.joints[joint].freedoms[-1].spring:
                damping = max(damping, mj.dof_damping[dofs].max() * lightness, swing)
        return max(min(rate, _FINEST), damping / _DECAY_A_SUBSTEP)

    def tune(self, substep_s: float) -> None:
        self._substep_s = substep_s
        for row, law in enumerate(self._laws):
            self._set(row, law.stiffness, law.damping, law.target_velocity, law.max_force)
            self._give[row] = law.yield_force / law.stiffness if law.stiffness else math.inf
        for row, (_, freedom, role) in enumerate(self._model.drives):
            if role == "friction" and freedom.soft_friction:
                least = self._model.mechanics.soft_rules.least_time_constant
                weight, self._drag[row] = friction_law(freedom.soft_friction, least)
                self._softness[row] = 1 / (weight * self._inertias[row])

    def servo(self, joint: int, target: float) -> None:
        row = self.rows[joint, "drive"]
        self._rest[row], law = target, self._laws[row]
        if not law.stiffness:
            most = math.inf if law is _IDLE else law.max_force
            self._laws[row] = law = _absolute(servo_drive(target, most), self._inertias[row])
            self._set(row, law.stiffness, law.damping, 0.0, most)

    def motor(self, joint: int, speed: float, gain: float, most: float) -> None:
        row = self.rows[joint, "motor"]
        law = self._laws[row]
        if (law.target_velocity, law.damping, law.max_force) != (speed, gain, most):
            self._laws[row] = Drive(0.0, gain, 0.0, speed, most, False)
            self._set(row, 0.0, min(gain, ENDLESS), speed, most)

    def actuate(self, commands: Sequence[float], applied: Values) -> None:
        """A row's limit is the same both ways, so the middle of an actuator's range goes into `applied`."""
        for number, row in self._actuated.items():
            actuator, law = self._model.mechanics.actuators[number], self._laws[row]
            force = (
                actuator.gain * min(max(commands[number], actuator.commands[0]), actuator.commands[1]) + actuator.bias
            )
            least, most = actuator.forces
            steady = (least + most) / 2 if law.max_force < math.inf else 0.0
            if law.stiffness:
                self._rest[row] = (force - steady) / law.stiffness
            elif law.damping:
                self._speed[row] = (force - steady) / law.damping
                self._laws[row] = replace(law, target_velocity=self._speed[row])
            else:
                steady = min(max(force, least), most)
            self._steady[row] = steady
        applied[:] = np.bincount(self._dofs, self._steady, len(applied))

    def limit(self, row: int, most: float) -> None:
        self._laws[row] = replace(self._laws[row], max_force=most)
        self._limits[row] = min(max(most, _LEAST), ENDLESS)

    def aims(self, positions: Values, speeds: Values) -> Values:
        if self._crushes:
            np.minimum(self._rest, positions + self._give, out=self._rest)
        aims: Values = self._pull * (self._rest - positions) + self._drag * (self._speed - speeds)
        return aims

    def _set(self, row: int, stiffness: float, damping: float, speed: float, most: float) -> None:
        step, inertia = self._substep_s, self._inertias[row]
        # A damper acts on the substep's mean velocity, or on a later one where that would ring.
        weight = max(damping * step / 2, damping * step - inertia) + stiffness * step * step / 4
        weight = max(weight, _LEAST)
        self._pull[row], self._drag[row], self._speed[row] = stiffness / weight, damping / weight, speed
        self._softness[row], self._limits[row] = 1 / weight, min(max(most, _LEAST), ENDLESS)


def _absolute(law: Drive, inertia: float) -> Drive:
    if not law.per_mass:
        return law
    return replace(law, stiffness=law.stiffness * inertia, damping=law.damping * inertia, per_mass=False)
