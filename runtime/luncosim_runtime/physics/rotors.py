"""The gyroscopic torque of wheels that spin inside a body. A model works out their speeds."""

import casadi as ca
import numpy as np

from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.ports import INERTIAS
from luncosim_runtime.physics.rotations import constants, cross, rotated
from luncosim_runtime.physics.symbols import Symbols
from luncosim_runtime.scene.moon_motion import moon_motion


def gyroscopic(symbols: Symbols, half_step: Expression, torque: Expression) -> Expression:
    """On each body, given its other torques. It is taken halfway through the tick, or momentum would leak away."""
    mechanics, half_s, found = symbols.mechanics, symbols.tick_s / 2, ca.SX.zeros(*torque.shape)
    central, rotors = mechanics.central, [mount for mount in mechanics.mounts if mount.has_rotor]
    turning = central.frame().axes @ moon_motion(central.epoch_jd, 0.0).spin if central else np.zeros(3)
    for body in dict.fromkeys(mount.body for mount in rotors):
        row, stored = symbols.row[body], ca.SX.zeros(1, 3)
        for mount in (mount for mount in rotors if mount.body == body):
            momentum, command = ca.horzsplit(symbols.read([mount.path], "in", ["momentum", "torque_command"]))
            # A model that gives this torque has already taken the whole tick's worth of it from its wheel.
            stored += constants([mount.direction]) * (momentum + half_s * command)
        stored = rotated(half_step[row, :], rotated(symbols.motion.turn[row, :], stored))
        attitude, moments = symbols.attitude[row, :], symbols.read([body], "in", INERTIAS)
        back, spin = ca.horzcat(attitude[0], -attitude[1:]), symbols.motion.spin[row, :] + constants([turning.tolist()])
        own = rotated(attitude, rotated(back, spin) * moments)
        gain = rotated(attitude, rotated(back, torque[row, :] - cross(spin, own + stored)) / moments)
        found[row, :] = -cross(spin + half_s * gain, stored)
    return found
