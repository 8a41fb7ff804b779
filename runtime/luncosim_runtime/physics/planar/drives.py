"""UsdPhysics drives on Chipmunk's springs and motors."""

import math
from typing import Protocol

import pymunk

from luncosim_runtime.scene.mechanics import Drive

_FEEBLE = 1e-6  # the stiffness that carries a constant force where the drive has none
# A substep may cover this many radians of a spring's swing, and this many time constants of a damper.
_SWING_A_SUBSTEP = 0.2
_DAMPING_A_SUBSTEP = 1.0


class Axis(Protocol):
    """One freedom of a joint, as its drive sees it."""

    def position(self) -> float: ...

    def velocity(self) -> float: ...

    def inertia(self) -> float:
        """The mass or moment that Chipmunk's spring works against."""

    def load(self) -> float:
        """The mass or moment that moves, given the rest of the joint."""

    def rest_at(self, position: float) -> None: ...


class Spring:
    def __init__(self, drive: Drive, axis: Axis, spring: pymunk.DampedSpring | pymunk.DampedRotarySpring) -> None:
        self.drive = drive
        self.constraint = spring
        self._axis = axis
        self._pushing = 0.0
        self._damping = 0.0

    @property
    def needs_each_substep(self) -> bool:
        return self.drive.max_force < math.inf

    def substep_rate(self) -> float:
        inertia = self._axis.inertia()
        swing = math.sqrt(self.drive.stiffness / inertia)
        return max(swing / _SWING_A_SUBSTEP, self.drive.damping / inertia / _DAMPING_A_SUBSTEP)

    def tune(self, substep_s: float) -> None:
        # Chipmunk's damper decays exponentially and acts again in each iteration, which overdamps a light foot
        # that the ground holds still. With this coefficient it converges on the true force whatever holds the bodies.
        inertia = self._axis.inertia()
        rate = self.drive.damping * substep_s / inertia
        self._damping = inertia * math.log1p(rate) / substep_s if rate else 0.0
        self._configure()

    def before_substep(self) -> None:
        """Chipmunk limits the spring and the damper apart, so their sum is limited here."""
        drive, axis = self.drive, self._axis
        demand = drive.stiffness * (drive.target_position - axis.position())
        demand += drive.damping * (drive.target_velocity - axis.velocity())
        pushing = math.copysign(drive.max_force, demand) if abs(demand) > drive.max_force else 0.0
        if pushing != self._pushing:
            self._pushing = pushing
            self._configure()

    def _configure(self) -> None:
        drive = self.drive
        if self._pushing:
            stiffness, damping, steady_force = _FEEBLE, 0.0, self._pushing
        else:
            stiffness, damping = drive.stiffness or _FEEBLE, self._damping
            steady_force = drive.damping * drive.target_velocity
        self.constraint.stiffness, self.constraint.damping = stiffness, damping
        self._axis.rest_at(drive.target_position + steady_force / stiffness)


class Motor:
    """An angular drive without stiffness. A motor cannot overshoot, so any damping is stable at any substep."""

    needs_each_substep = True

    def __init__(self, drive: Drive, axis: Axis, motor: pymunk.SimpleMotor) -> None:
        self.drive = drive
        self.constraint = motor
        self._axis = axis

    def substep_rate(self) -> float:
        return 0.0

    def tune(self, substep_s: float) -> None:
        pass

    def before_substep(self) -> None:
        shortfall = abs(self.drive.target_velocity - self._axis.velocity())
        self.constraint.max_force = min(self.drive.max_force, self.drive.damping * shortfall)
