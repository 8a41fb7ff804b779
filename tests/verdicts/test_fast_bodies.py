"""Bodies that turn or move far in a tick, under loads that are held and scripts that only sample."""

import pytest

from judged import judged_twin, ran, verified
from luncosim_runtime.policy.functions import REGISTRY
from luncosim_runtime.policy.functions.between import FINER, UNCHANGED
from twins import event, prim, program, wire

RIGID = 'prepend apiSchemas = ["PhysicsRigidBodyAPI"]'
COPY = "model Copy\n  input Real u;\n  output Real y = u;\nend Copy;"
READER = program("C", "Copy.mo", wire("inputs:u", "/B.outputs:roll"))


def at(*place):
    return f"double3 xformOp:translate = {place}", 'uniform token[] xformOpOrder = ["xformOp:translate"]'


def ball(*lines, gravity=0, tick=1):
    lines = "float physics:mass = 10", "double radius = 0.5", *at(0, 10, 0), *lines
    settings = f"float physics:gravityMagnitude = {gravity}", f"double lunco:physics:tick = {tick}"
    return prim("World", *settings, kind="PhysicsScene") + prim("B", *lines, kind="Sphere", meta=RIGID)


@pytest.mark.parametrize(
    ("degrees", "line", "more", "why"),
    [
        (738, "float inputs:force_local_x = 10", "", "force_local"),
        (738, "", READER, ""),
        (738, "float inputs:force_x = 10", "", ""),
        (30, "float inputs:force_local_x = 10", "", ""),
    ],
)
def test_what_is_fixed_to_a_body_that_spins_in_a_tick_shows_nothing(tmp_path, degrees, line, more, why):
    scene = ball(f"vector3f physics:angularVelocity = (0, 0, {degrees})", "vector3f physics:velocity = (1, 0, 0)", line)
    for name, constraint, status in ("floor", "s.x >= 0.5 [m/s]", "pass"), ("ceiling", "s.x <= 0.5 [m/s]", "fail"):
        files, measure = {"Copy.mo": COPY}, "port: /B.speed, take: max"
        row = ran(judged_twin(tmp_path / name, scene + more, files, constraint, measure, 5))
        assert (row.status, why in row.reason) == ("inconclusive" if why else status, True)


def test_nor_does_a_model_that_samples_its_attitude(tmp_path):
    scene = ball("vector3f physics:angularVelocity = (0, 0, 720)") + READER
    row = ran(judged_twin(tmp_path, scene, {"Copy.mo": COPY}, "s.x <= 0.5", "port: /C.y, take: max", 5))
    assert (row.status, "its attitude" in row.reason) == ("inconclusive", True)


def test_a_trigger_that_keeps_lapsing_is_not_awaited(tmp_path):
    model = "model Lock\n  output Real h = if mod(time, 0.5) > 0.2 and mod(time, 0.5) < 0.21 then 0 else 1;\nend Lock;"
    scene = program("L", "Lock.mo") + event("lock", "/L.outputs:h", "double lunco:event:qualificationTime = 2")
    assert ran(judged_twin(tmp_path, scene, {"Lock.mo": model}, "s.x >= 1", "count_of: lock", 4)).status == "fail"


def test_each_script_function_is_shown_what_lies_between_ticks_or_needs_no_such_thing():
    own = {name for (name, _), it in REGISTRY.items() if not it.__module__.endswith((".refused", ".display"))}
    assert sorted([*FINER, *" ".join(UNCHANGED.values()).split()]) == sorted(own)


def watched(folder, scene, condition):
    script = f'fn on_tick(me) {{ let b = find("/B"); let w = find("/W"); if {condition} {{ emit("seen"); }} }}'
    twin = judged_twin(folder, scene + program("S", "s.rhai"), {"s.rhai": script}, "s.x <= 0", "count_of: seen", 0.5)
    return verified(twin).status


# Steps of 1/120 s are 14 m long. The ball passes 0.5 m from the post's centre, between two of them.
POST = prim("W", "double size = 0.6", *at(502.77, 10, 0.5), kind="Cube", meta='apiSchemas = ["PhysicsCollisionAPI"]')
FLYBY = ball("vector3f physics:velocity = (1700, 0, 0)", tick=1 / 60) + POST
# Its top is 10 + 0.33 ** 2 / 3.24 = 10.033611 m, at 0.2037 s. The nearest finer sample is 10.033594 m.
HOP = ball("vector3f physics:velocity = (0, 0.33, 0)", gravity=1.62, tick=1 / 60) + POST


@pytest.mark.parametrize(
    ("scene", "condition", "broken", "kept"),
    [
        (FLYBY, "distance(b, w) < {}", 0.6, 0.4),
        (FLYBY, "vlen(vsub(world_pos(b), world_pos(w))) < {}", 0.6, None),
        (FLYBY, "arrived(b, world_pos(w), {})", 0.6, 0.4),
        (FLYBY, "entities_in_radius(world_pos(w), {}).contains(b)", 0.6, None),
        (FLYBY, "world_pos(b)[0] > 50.05 && world_pos(b)[0] < {}", 50.2, None),
        (FLYBY, "raycast(world_pos(b), [0, 0, 1], {}).hit", 1.0, 0.1),
        (FLYBY, "(ground_height(world_pos(b)[0], 0.5) ?? 0) > {}", 10.1, None),
        (HOP, "world_pos(b)[1] > {}", 10.0336, 10.04),
        (HOP, 'get(b, "position_y") > {}', 10.0336, None),
        (HOP, 'get(b, "Transform.translation.y") > {}', 10.0336, None),
    ],
    ids=lambda it: "" if it in (FLYBY, HOP) else None,
)
def test_a_script_is_shown_what_it_would_miss_of_a_body(tmp_path, scene, condition, broken, kept):
    assert watched(tmp_path / "broken", scene, condition.format(broken)) == "inconclusive"
    assert kept is None or watched(tmp_path / "kept", scene, condition.format(kept)) == "pass"
