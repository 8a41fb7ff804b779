"""What gives way by MuJoCo's own law. Its rows of the solver keep the aims that MuJoCo gave them."""

import math
from typing import Any

import mujoco
import numpy as np

from luncosim_core.diagnostics import InputError, error
from luncosim_runtime.physics.buried import DEEP, refuse_buried_bodies
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.scene.mechanics import Mechanics, Softness

_SUBSTEPS_A_TIME_CONSTANT = 20


def soft_substep_rate(mechanics: Mechanics) -> float:
    """0 if nothing is soft."""
    least = mechanics.soft_rules.least_time_constant
    return _SUBSTEPS_A_TIME_CONSTANT * max((_pace(each, least) for each in mechanics.soft_laws()), default=0.0)


def friction_law(softness: Softness, least_time_constant: float) -> tuple[float, float]:
    """A row's weight for each unit of inertia, and the rate at which it aims to take away a slip."""
    (first, second), (at_rest, most) = softness.reference, np.clip(softness.impedance[:2], 1e-4, 0.9999).tolist()
    return at_rest / (1 - at_rest), (2 / max(first, least_time_constant) if first > 0 else -second) / most


def refuse_buried(mechanics: Mechanics, model: Model, view: Any) -> None:
    """MuJoCo's converter leaves out contype and conaffinity, which keep such shapes apart in the original."""
    mj = model.mj
    mujoco.mj_collision(mj, view)
    trees, halves = mj.body_rootid[mj.geom_bodyid], mj.geom_aabb[:, 3:].min(axis=1)
    contacts = list(zip(view.contact.geom.tolist(), view.contact.dist.tolist(), strict=True))
    for (one, other), distance in contacts:
        first, second = model.colliders[one], model.colliders[other]
        is_ground = "plane" in (first.shape.kind, second.shape.kind)
        is_one_robot = trees[one] == trees[other] or not (is_ground or (first.body and second.body))
        if first.surface and second.surface and is_one_robot and -distance > DEEP * min(halves[one], halves[other]):
            message = (
                f"{first.path} starts {-distance:.3g} m inside {second.path}, and would jam or be thrown out; "
                "move it, or name that shape in its physics:filteredPairs if the MJCF's contype keeps them apart"
            )
            raise InputError(error("bad-value", message, first.origin.locate()))
    colliders = model.colliders
    refuse_buried_bodies(mechanics, ((colliders[one], colliders[other], -gap) for (one, other), gap in contacts))


def _pace(softness: Softness, least_time_constant: float) -> float:
    """The faster of its swing and its decay, in 1/s."""
    first, second = softness.reference
    if first > 0:
        return 1 / (max(first, least_time_constant) * min(second, 1.0))
    return max(math.sqrt(-first), -second / 2)
