"""Shares a wanted force and torque among thrusters."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.physics.bounded import BoundedLeastSquares
from luncosim_runtime.physics.planar.plane import across_plane, in_plane
from luncosim_runtime.physics.ports import PhysicsPort, axes
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.allocators import Allocator
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.mission import Mission

_DEMANDS = (*axes("desired_force"), *axes("desired_torque"))


def allocation_ports(mission: Mission) -> Iterator[PhysicsPort]:
    for allocator in mission.allocators:
        for row in _rows(mission, allocator):
            unit = "N" if row < 3 else "N.m"
            yield PhysicsPort(allocator.path, "in", _DEMANDS[row], unit, "body", 0.0, allocator.origin)
        for name in allocator.actuators:
            yield PhysicsPort(allocator.path, "out", name, "1", "", 0.0, allocator.origin)


class Allocation(Strider):
    """Like a model's outputs, the commands answer the demand of the tick before."""

    SAVED = ("_clusters", "_thrusts")
    period = 1

    def __init__(self, mission: Mission, table: PortTable, slots: Slots) -> None:
        self._values = table.values
        self._clusters = [_Cluster(mission, allocator, table, slots) for allocator in mission.allocators]
        outputs = [slots[item.path, "out", name] for item in mission.allocators for name in item.actuators]
        self._outputs = np.array(outputs, np.intp)
        self._limits = np.array([limit for cluster in self._clusters for limit in cluster.limits])
        self._thrusts: list[float] = []
        self.inputs = [slot for cluster in self._clusters for slot in cluster.inputs]

    def initialise(self) -> None:
        self.step(0)
        self.publish()

    def start(self) -> None:
        """There is no state to keep."""

    def step(self, tick: int) -> None:
        self._thrusts = [thrust for cluster in self._clusters for thrust in cluster.thrusts()]

    def publish(self) -> None:
        self._values[self._outputs] = np.divide(self._thrusts, self._limits)

    def strider(self) -> Strider:
        return self

    def arrive(self, stride: Stride) -> bool:
        self.initialise()
        return True

    def close(self) -> None:
        """Nothing lives outside this process."""


class _Cluster:
    SAVED = ("_solver",)

    def __init__(self, mission: Mission, allocator: Allocator, table: PortTable, slots: Slots) -> None:
        rows = _rows(mission, allocator)
        wrenches, self.limits = _thrusters(mission.mechanics, allocator)
        self._solver = BoundedLeastSquares(np.transpose(wrenches)[rows], self.limits)
        self.inputs = [slots[allocator.path, "in", _DEMANDS[row]] for row in rows]
        self._cells = table.cells

    def thrusts(self) -> list[float]:
        demand = [self._cells[slot] for slot in self.inputs]
        # A demand may be undefined until the ports settle. If it stays so, the master faults on it.
        return self._solver.solve(demand) if isfinite(sum(demand)) else [0.0] * len(self.limits)


def _rows(mission: Mission, allocator: Allocator) -> list[int]:
    """Which of the six demands the body can follow."""
    if not mission.mechanics.planar:
        return list(range(6))
    own = mission.entities[allocator.body].pose.axes
    return [row for row, possible in enumerate([*map(in_plane, own), *map(across_plane, own)]) if possible]


def _thrusters(mechanics: Mechanics, allocator: Allocator) -> tuple[list[list[float]], list[float]]:
    """The force and torque of one newton from each, in the body's frame and about its centre of mass, and its limit."""
    body = next(body for body in mechanics.bodies if body.path == allocator.body)
    by_path = {mount.path: mount for mount in mechanics.mounts if mount.kind == "force"}
    mounts = [by_path[path] for path in allocator.actuators.values()]
    to_body = np.transpose(body.pose.axes)
    directions = np.array([mount.direction for mount in mounts]) @ to_body
    arms = (np.array([mount.position for mount in mounts]) - body.pose.position) @ to_body - body.centre_of_mass
    return np.hstack([directions, np.cross(arms, directions)]).tolist(), [mount.limit for mount in mounts]
