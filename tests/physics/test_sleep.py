"""Bodies at rest sleep, and nothing that should move does."""

import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.run.setup import set_up
from twins import prim, program, write_twin

SOLID = 'prepend apiSchemas = ["PhysicsCollisionAPI"]'
BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]'
ENGINES = pytest.mark.parametrize("planar", ["true", "false"])


def cube(name, meta, size, height, *lines):
    place = f"double3 xformOp:translate = (0, {height}, 0)", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    return prim(name, f"double size = {size}", *place, *lines, kind="Cube", meta=meta)


def start(folder, planar, gravity, scene, task="wait(1e9)"):
    lines = f"uniform bool lunco:physics:planar = {planar}", f"float physics:gravityMagnitude = {gravity}"
    scene += prim("World", *lines, kind="PhysicsScene") + program("Policy", "p.rhai")
    twin = write_twin(folder, scene, {"p.rhai": f"fn task(me) {{ {task} }}"})
    live = open_run(set_up(Launch(str(twin), 1e6)), recorded=False)
    return live, lambda name: live.simulation.table.cells[live.simulation.table.to_read("/Box", name)]


@ENGINES
def test_a_box_sleeps_for_a_day_and_then_takes_a_push(tmp_path, planar):
    scene = cube("Ground", SOLID, 20, -10) + cube("Box", BODY, 1, 0.5, "float physics:mass = 10")
    live, port = start(
        tmp_path, planar, 1.62, scene, 'seq([wait(86400.0), once(|me| set(find("/Box"), "force_y", 26.2))])'
    )
    live.advance(86_400 * 60)
    assert (port("speed"), port("contact_force")) == (0, pytest.approx(16.2, rel=1e-3))
    live.advance(120)
    assert port("position_y") == pytest.approx(2.5, abs=0.05)


@ENGINES
def test_a_hanging_box_falls_when_it_is_let_go(tmp_path, planar):
    hook = prim("Hook", "rel physics:body1 = </Box>", kind="PhysicsFixedJoint")
    scene = cube("Box", BODY, 1, 0, "float physics:mass = 10") + hook
    live, port = start(tmp_path, planar, 1.62, scene, 'seq([wait(86400.0), once(|me| detach_joint(find("/Hook")))])')
    live.advance(86_401 * 60)
    assert port("velocity_y") == pytest.approx(-1.62, rel=0.02)


@ENGINES
def test_the_least_force_moves_a_free_body(tmp_path, planar):
    push = 'seq([wait(100.0), once(|me| set(find("/Box"), "force_x", 1e-10))])'
    live, port = start(tmp_path, planar, 0, cube("Box", BODY, 1, 0, "float physics:mass = 10"), push)
    live.advance(200 * 60)
    assert port("velocity_x") == pytest.approx(1e-9, rel=1e-3)


@ENGINES
def test_a_body_that_turns_whole_turns_between_looks_stays_awake(tmp_path, planar):
    spinning = cube("Box", BODY, 1, 0, "float physics:mass = 10", "vector3f physics:angularVelocity = (0, 0, 72)")
    live, port = start(tmp_path, planar, 0, spinning)
    live.advance(61 * 60)
    assert port("roll") == pytest.approx(1.2566, abs=0.01)
