"""Turns bodies' poses and velocities into a model's coordinates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np
from msgspec import Struct

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.rotations import quaternion_of
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.physics.spatial.tree import chain_of
from luncosim_runtime.scene.mechanics import Freedom


class Snapshot(Struct, frozen=True):
    """One row for each body, then one for the world."""

    places: Values  # of the frames
    turns: Values  # matrices that take a row vector from the frame to the world
    velocities: Values  # of the centres of mass
    spins: Values
    coordinates: Mapping[tuple[int, Freedom], float]  # which keep a hinge's whole turns


def start(model: Model, data: Any) -> None:
    """As the bodies are authored, but for the joints that say where and how fast they start."""
    snapshot = _authored(model)
    place(model, data, snapshot)
    for (_, freedom), axis in model.axes.items():
        if freedom.start is not None:
            data.qpos[model.mj.jnt_qposadr[axis]] = freedom.start
    set_moving(model, data, snapshot)
    for (_, freedom), axis in model.axes.items():
        if freedom.start_speed is not None:
            data.qvel[model.mj.jnt_dofadr[axis]] = freedom.start_speed


def _authored(model: Model) -> Snapshot:
    bodies, still = model.mechanics.bodies, (0.0, 0.0, 0.0)
    return Snapshot(
        model.origins,
        np.tile(np.eye(3), (len(bodies) + 1, 1, 1)),
        np.array([*(body.velocity for body in bodies), still]),
        np.array([*(body.angular_velocity for body in bodies), still]),
        {},
    )


def taken(model: Model, view: Any) -> Snapshot:
    ids = model.ids
    spins, arms = view.cvel[ids, :3], view.xipos[ids] - view.subtree_com[model.mj.body_rootid[ids]]
    return Snapshot(
        view.xpos[ids],
        view.xmat[ids].reshape(-1, 3, 3).transpose(0, 2, 1),
        view.cvel[ids, 3:] + np.cross(spins, arms),
        spins,
        {key: view.qpos[model.mj.jnt_qposadr[axis]] for key, axis in model.axes.items()},
    )


def place(model: Model, data: Any, snapshot: Snapshot) -> None:
    """A body that its joint does not reach is moved onto it."""
    mj = model.mj
    for link, body in zip(model.links, model.link_ids, strict=True):
        if link.joint is None:
            start = mj.jnt_qposadr[mj.body_jntadr[body]]
            turn = quaternion_of(snapshot.turns[link.body].tolist())
            data.qpos[start : start + 7] = *snapshot.places[link.body], *turn
        else:
            _place_joint(model, data, snapshot, link.joint, link.side)


def set_moving(model: Model, data: Any, snapshot: Snapshot) -> None:
    """Velocities that the joints do not allow are shared out, keeping the momentum."""
    mj, armature = model.mj, model.mj.dof_armature.copy()
    mj.dof_armature[:] = 0
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_factorM):
        stage(mj, data)
    momentum = np.zeros(mj.nv)
    for link, body in zip(model.links, model.link_ids, strict=True):
        axes = data.ximat[body].reshape(3, 3)
        angular = axes @ (mj.body_inertia[body] * (snapshot.spins[link.body] @ axes))
        linear = mj.body_mass[body] * snapshot.velocities[link.body]
        mujoco.mj_applyFT(mj, data, linear, angular, data.xipos[body], body, momentum)
    mujoco.mj_solveM(mj, data, data.qvel[None], momentum[None])
    mj.dof_armature[:] = armature


def _place_joint(model: Model, data: Any, snapshot: Snapshot, index: int, side: int) -> None:
    joint, ends, addresses = model.mechanics.joints[index], model.ends[index], model.mj.jnt_qposadr
    first, second = (joint.frames[end].axes @ snapshot.turns[body] for end, body in enumerate(ends))
    near, far = (
        snapshot.places[body] + model.anchor(index, end) @ snapshot.turns[body] for end, body in enumerate(ends)
    )
    chain = chain_of(joint)
    angles = iter(_angles(first @ second.T, [each.axis for each in chain if each.angular]))
    for freedom in chain:
        if freedom.angular:
            value = next(angles)
            likely = snapshot.coordinates.get((index, freedom), min(max(value, freedom.low), freedom.high))
            value += math.tau * round((likely - value) / math.tau)
        else:
            value = first[freedom.axis] @ (far - near)
        data.qpos[addresses[model.axes[index, freedom]]] = value
    if index in model.balls:
        own, start = np.array(joint.frames[side].axes), addresses[model.balls[index]]
        between = second @ first.T if side else first @ second.T
        data.qpos[start : start + 4] = quaternion_of((own.T @ between @ own).tolist())


def _angles(turn: Values, axes: Sequence[int]) -> list[float]:
    """The turns about these axes, each carried by the one before, that make up a rotation of column vectors."""
    if not axes:
        return []
    i = axes[0]
    j = axes[1] if len(axes) > 1 else (i + 1) % 3
    k, sign = 3 - i - j, 1 if (j - i) % 3 == 1 else -1
    if len(axes) == 1:
        return [math.atan2(turn[k, j] - turn[j, k], turn[j, j] + turn[k, k])]
    if len(axes) == 2:
        return [math.atan2(sign * turn[k, j], turn[j, j]), math.atan2(sign * turn[i, k], turn[i, i])]
    return [
        math.atan2(-sign * turn[j, k], turn[k, k]),
        math.atan2(sign * turn[i, k], math.hypot(turn[j, k], turn[k, k])),
        math.atan2(-sign * turn[i, j], turn[i, i]),
    ]
