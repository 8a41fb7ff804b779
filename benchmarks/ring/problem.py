"""What every contender solves: DC motors that each turn a fan, and follow the speed of the one before.

The winding settles in about 1 ms and the rotor in about 0.5 s. The voltage is the one that would hold the neighbour's
speed, so a wave travels round the ring and nothing comes to rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp  # type: ignore[import-untyped]

Array = NDArray[np.float64]

STEP = 1 / 60
TICKS = 1200
PARAMETERS = ("R", "L", "k", "J", "b", "c", "w0")  # in the order of motor.c
_TYPICAL = (1.0, 1e-3, 0.05, 1.5e-3, 2e-4, 2e-6, 100.0)
_WAVELENGTH = 25  # motors


class Result(NamedTuple):
    seconds: float
    speeds: Array  # a row for the end of each tick, and a column for each motor


@dataclass(frozen=True)
class Ring:
    motors: Array  # a row of PARAMETERS for each
    linear: bool

    @property
    def start(self) -> Array:
        """Every current, then every speed."""
        return np.stack([np.zeros(len(self.motors)), self.motors[:, -1]])


def make_ring(count: int, *, linear: bool = False) -> Ring:
    motors = np.random.default_rng(0).uniform(0.8, 1.2, (count, len(PARAMETERS))) * _TYPICAL
    motors[:, -1] += 50 * np.sin(2 * np.pi * np.arange(count) / _WAVELENGTH)
    if linear:
        motors[:, PARAMETERS.index("c")] = 0
    return Ring(motors, linear)


def rates_of(motors: Array) -> Callable[[Array], Callable[[Array], Array]]:
    """Given the held inputs, the rates of the currents and speeds."""
    resistance, inductance, k, inertia, b, c, _ = np.ascontiguousarray(motors.T)
    by_current = np.stack([-resistance / inductance, k / inertia])
    by_speed = np.stack([-k / inductance, -b / inertia])
    fan = c / inertia

    def holding(u: Array) -> Callable[[Array], Array]:
        drive = (k * u + resistance / k * (b * u + c * u * u)) / inductance

        def rates(state: Array) -> Array:
            current, speed = state
            result: Array = by_current * current + by_speed * speed
            result[0] += drive
            result[1] -= fan * speed * speed
            return result

        return rates

    return holding


def reference(ring: Ring) -> Array:
    """The speeds of the same held-input scheme, solved far more tightly than any contender does."""
    holding, state, speeds = rates_of(ring.motors), ring.start, []

    def flat(_time: float, values: Array, rates: Callable[[Array], Array]) -> Array:
        return rates(values.reshape(2, -1)).ravel()

    for _ in range(TICKS):
        rates = holding(np.roll(state[1], 1))
        solution = solve_ivp(flat, (0, STEP), state.ravel(), "DOP853", args=(rates,), rtol=1e-10, atol=1e-8)
        state = solution.y[:, -1].reshape(2, -1)
        speeds.append(state[1].copy())
    return np.array(speeds)


def error(speeds: Array, truth: Array) -> float:
    """The worst relative error of any motor at any tick."""
    return float(np.abs(speeds / truth[: len(speeds)] - 1).max())
