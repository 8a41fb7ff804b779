"""The engine's state, laid out by body so that it outlasts a model, and what is worked out from it."""

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Expression, Motion
from luncosim_runtime.physics.rotations import constants, cross, rotated, scaled
from luncosim_runtime.physics.spatial.model import origins_of
from luncosim_runtime.scene.mechanics import Mechanics

# MjData's arrays, each with a row for every body and one for the world. Each joint's angle follows them.
FIELDS = {"xpos": 3, "xquat": 4, "cvel": 6, "xipos": 3, "subtree_com": 3}


def new_state(mechanics: Mechanics) -> tuple[Values, list[Values], Values]:
    """The whole, and its views: the fields, and the angles."""
    rows = len(mechanics.bodies) + 1
    ends = np.cumsum(list(FIELDS.values())) * rows
    state = np.zeros(ends[-1] + len(mechanics.joints))
    *fields, angles = np.split(state, ends)
    return state, [field.reshape(rows, -1) for field in fields], angles


def fields_of(mechanics: Mechanics, state: Expression) -> list[Expression]:
    rows, start, fields = len(mechanics.bodies) + 1, 0, []
    for width in FIELDS.values():
        fields.append(ca.reshape(state[start : start + rows * width], width, rows).T)
        start += rows * width
    return fields


def centres_of(mechanics: Mechanics, state: Expression) -> Expression:
    return fields_of(mechanics, state)[list(FIELDS).index("xipos")]


def motion_of(mechanics: Mechanics, state: Expression) -> Motion:
    place, turn, twist, centre, pivot = fields_of(mechanics, state)
    to_prim = np.array([*(body.pose.position for body in mechanics.bodies), (0, 0, 0)]) - origins_of(mechanics)
    spin = twist[:, :3]
    position = place + rotated(turn, constants(to_prim.tolist()))
    return Motion(position, turn, twist[:, 3:] + cross(spin, centre - pivot), spin)


def drag(mechanics: Mechanics, state_size: int) -> ca.Function:
    """From the state and the rows of masses: the force and torque of each body's own damping."""
    bodies = mechanics.bodies
    state, masses = ca.SX.sym("state", state_size), ca.SX.sym("masses", 7 * len(bodies))
    motion, rows = motion_of(mechanics, state), ca.reshape(masses, 7, -1).T
    turn = motion.turn[:-1, :]
    spin = rotated(ca.horzcat(turn[:, 0], -turn[:, 1:]), motion.spin[:-1, :])
    momenta = []
    for index, body in enumerate(bodies):
        axes, inertia = ca.DM(body.pose.axes), np.array(body.inertia)
        products = ca.DM(inertia - np.diag(inertia.diagonal())) * body.inertia_scale(rows[index, 0])
        momenta.append(spin[index, :] @ axes.T @ (products + ca.diag(rows[index, 1:4])) @ axes)
    rates = constants([(body.linear_damping, body.angular_damping) for body in bodies], 2)
    force = scaled(motion.velocity[:-1, :], -rates[:, 0] * rows[:, 0])
    torque = scaled(rotated(turn, ca.vertcat(*momenta)), -rates[:, 1])
    wrenches = ca.densify(ca.vec(ca.horzcat(force, torque).T))
    return ca.Function("drag", [state, masses], [wrenches], ["state", "masses"], ["wrenches"])
