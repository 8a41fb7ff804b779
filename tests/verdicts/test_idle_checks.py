"""Checks that could not have failed, and values from before the first step."""

import pytest

from judged import judged_twin, verified
from twins import event, prim, problems, program, write_twin

SOLID = 'prepend apiSchemas = ["PhysicsCollisionAPI"]'
GROUND = prim("Ground", 'token axis = "Y"', kind="Plane", meta=SOLID)
ZONE = prim("Zone", "double size = 4", 'string lunco:triggerZone = "keepout"', kind="Cube", meta=SOLID)
DOWN = event("down", "/Ball.outputs:contact")
LOAD = 'model Load\n  input Real cmd = 0;\n  output Real p(unit = "W") = 100, on = 1;\nend Load;'


def moon(*lines):
    return prim("Moon", "float physics:gravityMagnitude = 1.62", *lines, kind="PhysicsScene")


def ball(height, *lines, solid=True):
    schemas = '["PhysicsRigidBodyAPI"' + ', "PhysicsCollisionAPI"' * solid + "]"
    placed = f"double3 xformOp:translate = (0, {height}, 0)", 'token[] xformOpOrder = ["xformOp:translate"]'
    sized = "double radius = 0.5", "float physics:mass = 10"
    return prim("Ball", *sized, *placed, *lines, kind="Sphere", meta=f"prepend apiSchemas = {schemas}")


def row(folder, scene, constraint, measure, until=1):
    return verified(judged_twin(folder, scene, {"Load.mo": LOAD}, constraint, measure, until))


@pytest.mark.parametrize(
    ("others", "name"), [(ZONE, '"enter:keepout"'), (GROUND, "COLLISION_START"), (GROUND + DOWN, "down")]
)
def test_that_a_body_never_touched_says_nothing_unless_it_has_a_collider(tmp_path, others, name):
    def status(solid):
        return row(
            tmp_path / str(solid), moon() + ball(50, solid=solid) + others, "s.x < 1", f"count_of: {name}"
        ).status

    assert (status(solid=False), status(solid=True)) == ("inconclusive", "pass")


@pytest.mark.parametrize("scene", [ball(50), ball(50, "bool physics:kinematicEnabled = 1") + GROUND])
def test_nor_unless_something_could_stop_it(tmp_path, scene):
    found = row(tmp_path, moon() + scene + DOWN, "s.x < 1", "count_of: down")
    assert (found.status, found.reason.partition(":")[0]) == ("inconclusive", "down could not come")


def test_an_event_on_an_input_that_nothing_writes_could_not_come(tmp_path):
    scene = program(
        "A",
        "Load.mo",
    ) + event("hot", "/A.inputs:cmd")
    assert "nothing writes /A.cmd" in row(tmp_path, scene, "s.x < 1", "count_of: hot").reason


@pytest.mark.parametrize("window", ["to: on", "from: 1"])
def test_a_sum_over_no_time_is_no_pass(tmp_path, window):
    scene = program("A", "Load.mo", "double outputs:on") + event("on", "/A.outputs:on")
    window = window.replace("on", '"on"')
    found = row(tmp_path, scene, "s.x <= 10 [J]", f"port: /A.p, take: integral, {window}")
    assert (found.status, found.reason) == ("inconclusive", "empty window: s.x")


@pytest.mark.parametrize(
    ("height", "lines", "status"),
    [(0.3, [], "inconclusive"), (0.501, ["vector3f physics:velocity = (0, -2, 0)"], "pass")],
)
def test_a_lander_that_starts_in_the_ground_has_not_landed(tmp_path, height, lines, status):
    scene = moon() + ball(height, *lines) + GROUND + DOWN
    assert row(tmp_path, scene, "s.x <= 5 [m/s]", "port: /Ball.speed, take: last, to: down").status == status


@pytest.mark.parametrize("planar", [0, 1])
def test_what_tells_of_the_last_tick_starts_with_its_first_real_value(tmp_path, planar):
    scene = moon(f"bool lunco:physics:planar = {planar}") + GROUND
    falling = row(
        tmp_path / "a", scene + ball(50), "s.x <= 1 [m/s^2]", "port: /Ball.acceleration_y, abs: true, take: first"
    )
    assert (falling.status, falling.observed) == ("fail", pytest.approx(1.62))
    assert row(tmp_path / "b", scene + ball(0.5), "s.x >= 1", "port: /Ball.contact").status == "pass"


@pytest.mark.parametrize(("port", "status"), [("/Ball.pitch", "inconclusive"), ("[/Ball.pitch, /Ball.roll]", "pass")])
def test_a_planar_scene_shows_nothing_of_the_third_dimension(tmp_path, port, status):
    scene = moon("bool lunco:physics:planar = 1") + ball(50)
    assert row(tmp_path, scene, "s.x <= 0.1 [rad]", f"port: {port}, take: max").status == status


@pytest.mark.parametrize(("velocity", "status"), [(0, "inconclusive"), (0.5, "pass")])
def test_a_kinematic_body_that_nothing_moves_keeps_no_speed_limit(tmp_path, velocity, status):
    scene = moon() + ball(5, "bool physics:kinematicEnabled = 1", f"vector3f physics:velocity = ({velocity}, 0, 0)")
    assert row(tmp_path, scene, "s.x <= 1 [m/s]", "port: /Ball.speed").status == status


@pytest.mark.parametrize(("emitted", "codes"), [('"go"', ["unheard-event"]), ('"go", "go"', [])])
def test_an_events_name_is_not_its_value(tmp_path, capsys, emitted, codes):
    script = f'fn on_start(me) {{ emit({emitted}); }}\nfn on_event(me, e) {{ if e.value == "go" {{ print(1); }} }}'
    twin = write_twin(tmp_path, program("S", "s.rhai"), {"s.rhai": script})
    assert [code for code, *_ in problems(capsys, twin)] == codes
