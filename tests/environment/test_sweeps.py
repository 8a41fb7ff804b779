"""Strides keep each shadow and each loss of a link that a follower drives through."""

import numpy as np
import pytest

from environment.places import probe, radio
from luncosim_runtime.environment.solids import Solids
from luncosim_runtime.scene.mechanics import Pose, Shape
from luncosim_runtime.scene.vectors import WORLD
from physics.stages import prim
from traverse.grounds import follower, site, task, write_ground
from twins import run, samples, write_twin

LINK, SUN = "/Site/Rover/Radio.link_lander_connected", "/Site/Rover/Probe.sun_visible"


def unit_and_length(vector):
    return tuple(vector / np.linalg.norm(vector)), float(np.linalg.norm(vector))


@pytest.mark.parametrize("enclosing", [False, True])
@pytest.mark.parametrize("kind", ["box", "sphere", "cylinder", "capsule", "cone"])
def test_a_sure_answer_holds_for_every_ray_of_the_sweep(kind, enclosing):
    random, answers = np.random.default_rng(1), set()
    solids = Solids([Shape(kind, Pose((0.0, 0.0, 0.0), WORLD.axes), (1.0, 1.0, 1.0))], enclosing)
    for _ in range(150):
        ends, slacks = random.normal(0, 2, (2, 3)), 10 ** random.uniform(-3, 0, 2)
        answers.add(answer := solids.always_stops(tuple(ends[0]), *unit_and_length(ends[1] - ends[0]), *slacks))
        for shifts in () if answer is None else random.normal(size=(8, 2, 3)):
            start, end = ends + shifts * (slacks / np.linalg.norm(shifts, axis=1))[:, None]
            assert solids.stops(tuple(start), *unit_and_length(end - start)) == answer
    assert answers == {True, False, None}


@pytest.mark.parametrize(("seed", "cause"), list(enumerate(["occluder", "collider", "relief", "reach"])))
def test_a_brief_change_comes_at_the_same_ticks_as_with_every_tick(tmp_path, cause, seed):
    north = np.random.default_rng(seed).uniform(160, 180)
    peak = 2 * round(north / 2)
    write_ground(tmp_path, lambda x, y: 2.4 * (x == 40) * (y == peak) * (cause == "relief"))
    lander = radio("Lander", "lander", at=(80, 2, -north))
    things = {
        "occluder": [
            lander,
            prim("Sphere", "Rock", "bool lunco:occluder = true", "double radius = 0.1", at=(20, 2, -north)),
        ],
        "collider": [prim("Cube", "Roof", "double size = 0.4", api=["PhysicsCollisionAPI"], at=(0, 2.25, -north))],
        "relief": [lander],
        "reach": [radio("Lander", "lander", "double lunco:link:maxRangeM = 5.01", at=(5, 2, -north))],
    }[cause]
    carried = probe(at=(0, 1.6, 0)) if cause == "collider" else radio("Radio", "driver", at=(0, 1.6, 0))
    scene = site(follower(carried), *things)
    twin = write_twin(tmp_path, scene, task("drive_to(me, [0, 0, -200], 1.0, 0.0)"))
    changes = []
    for values in ({}, {"/Clock.lunco:physics:everyTick": "true"}):
        seen = samples(run(twin, 1900, values=values))[SUN if cause == "collider" else LINK]
        changes.append(np.flatnonzero(np.diff(seen > 0.5)).tolist())
    assert len(changes[1]) == 2
    assert changes[0] == changes[1]
