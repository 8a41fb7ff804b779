"""Central gravity as wrenches on the bodies, each held through one leg of a tick."""

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.gravity import Heavens, acceleration, gm_of, torque
from luncosim_runtime.physics.rotations import rotated
from luncosim_runtime.physics.spatial.state import centres_of, motion_of
from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.mechanics import Mechanics

LONGEST_LEG_S = 1.0


class Weights:
    """They are taken where each body will be halfway through the leg, which makes the leg of second order."""

    def __init__(self, mechanics: Mechanics, central: Central, leg_s: float, state: Values, masses: Values) -> None:
        self._heavens, self._leg_s = Heavens(central), leg_s
        self._now, self._pushes = np.zeros(9), np.zeros((len(mechanics.bodies), 6))
        function = _weights(mechanics, central, leg_s / 2, len(state))
        self._kernel = Kernel(function, state, masses.ravel(), self._pushes.ravel(), self._now)
        self._wrenches = self._kernel.results["wrenches"].reshape(-1, 6)

    def added_to(self, wrenches: Values, time: float) -> Values:
        """For the leg that starts at that time."""
        self._now[:], self._pushes[:] = self._heavens.at(time + self._leg_s / 2), wrenches
        self._kernel.run()
        return wrenches + self._wrenches


def _weights(mechanics: Mechanics, central: Central, half_s: float, state_size: int) -> ca.Function:
    bodies, moon = mechanics.bodies, central.frame().centre
    state, heavens = ca.SX.sym("state", state_size), ca.SX.sym("heavens", 9)
    masses, pushes = ca.SX.sym("masses", 7, len(bodies)), ca.SX.sym("pushes", 6, len(bodies))
    motion, centres = motion_of(mechanics, state), centres_of(mechanics, state)
    wrenches = ca.SX.zeros(6, len(bodies))
    for index, body in enumerate(bodies):
        if body.kinematic:
            continue
        mass, place, velocity = masses[0, index], centres[index, :].T, motion.velocity[index, :].T
        roughly = pushes[:3, index] / mass - (place - moon) * gm_of(central) / ca.norm_2(place - moon) ** 3
        place, velocity = place + half_s * (velocity + half_s / 2 * roughly), velocity + half_s * roughly
        # MuJoCo goes on applying the site's own gravity.
        wrenches[:3, index] = mass * (acceleration(central, place, velocity, heavens) - ca.DM(mechanics.gravity))
        spin = motion.spin[index, :]
        axes = rotated(ca.repmat(motion.turn[index, :], 3, 1), ca.SX(ca.DM(body.pose.axes)))
        ahead = ca.horzcat(1, spin * half_s / 2)
        axes = rotated(ca.repmat(ahead / ca.norm_2(ahead), 3, 1), axes)
        products = ca.DM(body.inertia - np.diag(np.diag(body.inertia))) * body.inertia_scale(masses[0, index])
        inertia = products + ca.diag(masses[1:4, index])
        wrenches[3:, index] = torque(central, place, spin.T, axes.T @ inertia @ axes, heavens)
    arguments = [state, ca.vec(masses), ca.vec(pushes), heavens]
    return ca.Function("weights", arguments, [ca.vec(wrenches)], ["state", "masses", "pushes", "heavens"], ["wrenches"])
