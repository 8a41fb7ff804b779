"""Free bodies under central gravity, by Runge and Kutta's fourth-order rule, on the 3D engine's own state."""

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.gravity import HeavensLine, acceleration, torque
from luncosim_runtime.physics.rotations import composed, rotated
from luncosim_runtime.physics.spatial.state import FIELDS, fields_of
from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.mechanics import Body, Mechanics

_WIDTH = 13  # for each body: its centre of mass, its turn, its velocity and its spin
# For each stage: how far through the step it is, how far the next one is, and its weight.
_STAGES = ((0.0, 0.5, 1 / 6), (0.5, 0.5, 1 / 3), (0.5, 1.0, 1 / 3), (1.0, 0.0, 1 / 6))


class Flight:
    """`kernels` take one step of `state`. The stages share one function, since a gravity field makes it long."""

    def __init__(
        self, mechanics: Mechanics, central: Central, tick_s: float, state: Values, masses: Values, wrenches: Values
    ) -> None:
        self.heavens = HeavensLine(central)
        self.tick = np.zeros(1)
        self.span = np.array([0.0, tick_s])  # of the step: its start within the tick, and its length
        begin, end = _conversions(mechanics, len(state))
        self.kernels = [Kernel(begin, state, masses)]
        start = point = total = self.kernels[0].results["start"]
        stage, shared = _stage(mechanics, central, tick_s), (masses, wrenches, self.heavens.line, self.tick, self.span)
        for shares in _STAGES:
            self.kernels.append(kernel := Kernel(stage, start, point, total, np.array(shares), *shared))
            point, total = kernel.results.values()
        self.kernels.append(Kernel(end, total, masses))
        self.kernels[-1].write_into(state, [slice(None)])


def _offset(body: Body, turn: Expression, row: Expression) -> Expression:
    """From the engine's frame for a body, which is at its authored centre of mass, to the present one."""
    return rotated(turn, (row[4:].T - ca.DM(body.centre_of_mass).T) @ ca.DM(body.pose.axes))


def _conversions(mechanics: Mechanics, state_size: int) -> tuple[ca.Function, ca.Function]:
    bodies = mechanics.bodies
    state, masses = ca.SX.sym("state", state_size), ca.SX.sym("masses", 7, len(bodies))
    point = ca.SX.sym("point", _WIDTH, len(bodies))
    places, turns, twists, _, pivots = fields_of(mechanics, state)
    starts, fields = list[Expression](), [ca.SX.zeros(len(bodies) + 1, width) for width in FIELDS.values()]
    fields[1][-1, 0] = 1  # the world's turn
    for at, body in enumerate(bodies):
        centre, spin = places[at, :] + _offset(body, turns[at, :], masses[:, at]), twists[at, :3]
        starts += centre, turns[at, :], twists[at, 3:] + ca.cross(spin, centre - pivots[at, :]), spin
        centre, turn, velocity, spin = ca.horzsplit(point[:, at].T, [0, 3, 7, 10, _WIDTH])
        turn /= ca.norm_2(turn)
        rows = centre - _offset(body, turn, masses[:, at]), turn, ca.horzcat(spin, velocity), centre, centre
        for field, row in zip(fields, rows, strict=True):
            field[at, :] = row
    after = ca.vertcat(*(ca.vec(field.T) for field in fields))
    return (
        ca.Function("begin", [state, ca.vec(masses)], [ca.horzcat(*starts).T], ["state", "masses"], ["start"]),
        ca.Function("end", [ca.vec(point), ca.vec(masses)], [after], ["point", "masses"], ["state"]),
    )


def _stage(mechanics: Mechanics, central: Central, tick_s: float) -> ca.Function:
    count = len(mechanics.bodies)
    sizes = dict.fromkeys(("start", "point", "total"), _WIDTH * count)
    sizes |= {"shares": 3, "masses": 7 * count, "wrenches": 6 * count, "line": HeavensLine.SIZE, "tick": 1, "span": 2}
    arguments = [ca.SX.sym(name, size) for name, size in sizes.items()]
    start, point, total, shares, masses, wrenches, line, tick, span = arguments
    heavens, rates = HeavensLine.at(line, tick * tick_s + span[0] + shares[0] * span[1]), list[Expression]()
    for body, own, row, wrench in zip(
        mechanics.bodies, ca.vertsplit(point, _WIDTH), ca.vertsplit(masses, 7), ca.vertsplit(wrenches, 6), strict=True
    ):
        centre, turn, velocity, spin = ca.vertsplit(own, [0, 3, 7, 10, _WIDTH])
        axes = rotated(ca.repmat(turn.T / ca.norm_2(turn), 3, 1), ca.SX(ca.DM(body.pose.axes)))
        upright = ca.sparsify(ca.DM(body.inertia - np.diag(np.diag(body.inertia))))
        upright = upright * body.inertia_scale(row[0]) + ca.diag(row[1:4])
        inertia = axes.T @ upright @ axes
        twist = wrench[3:] + torque(central, centre, spin, inertia, heavens) - ca.cross(spin, inertia @ spin)
        rates += velocity, composed(ca.horzcat(0, spin.T / 2), turn.T).T
        rates += (
            acceleration(central, centre, velocity, heavens) + wrench[:3] / row[0],
            axes.T @ ca.solve(upright, axes @ twist),
        )
    change = ca.vertcat(*rates) * span[1]
    results = [ca.densify(start + shares[1] * change), ca.densify(total + shares[2] * change)]
    return ca.Function("stage", arguments, results, list(sizes), ["next", "sum"], {"cse": True})
