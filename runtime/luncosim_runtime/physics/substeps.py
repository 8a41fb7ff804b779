"""What an engine keeps of the last tick's substeps, for the ports that are traced."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.mechanics import Collider

APART = -1.0  # in place of a force, for a substep in which two shapes do not touch
EVEN = 0.005  # a force that stays within this share of itself has no peak to show
# In so few substeps no spring swings a quarter of a cycle, so only a blow can hide between two samples.
FEW_SUBSTEPS = 8

Pulses = tuple[Collider, Collider, list[float]]  # the normal force between them in each substep


@dataclass(slots=True)
class SubstepLog:
    colliders: frozenset[str]  # whose contacts are wanted
    after_substep: Callable[[], None] | None  # called when `state`, the rays and the joints' forces are the substep's
    # The leading part of `state`, which alone changes within a tick, after each substep but the last.
    states: Values = field(default_factory=lambda: np.zeros((0, 0)))
    jolted: bool = True  # false if the engine knows that the tick held no blow
    uneven: bool = False  # the engine sets this when a wanted contact begins, ends or varies within a tick
