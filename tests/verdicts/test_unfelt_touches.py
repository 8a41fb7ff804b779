"""Shapes that cannot collide and went through each other, beside their sound twins."""

import pytest

from judged import judged_twin, ran
from physics.stages import BODY, SOLID, ball, box, ground, joint, mesh, moving, prim, world
from twins import program
from vehicles.rovers import Rover, commands, scene
from verdicts.test_unmet_events import says

FILTERED = "rel physics:filteredPairs = </Wall>"
NEVER = "port: /B.contact, take: max"


def judged(folder, text, measure, constraint="s.x == 0", files=None, until=1):
    return ran(judged_twin(folder, text, files or {}, constraint, measure, until))


def solid(name, at, scale, *lines):
    return prim("Cube", name, "double size = 1", *lines, api=[SOLID], at=at, scale=scale)


def flight(wall, *more, speed=3, planar=False):
    return world(
        ground(), ball("B", FILTERED, moving(speed), radius=0.1, at=(0, 2, 0)), wall, *more, g=0, planar=planar
    )


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    ("at", "speed", "why"),
    [
        ((1, 2, 0), 3, "/B went through /Wall at 0.3"),
        ((1, 2, 0), 90, "/B went through /Wall"),  # within one tick
        ((1, 2.59, 0), 3, "/B went through /Wall"),
        ((1, 2.61, 0), 3, ""),
        ((0, 2, 0), 3, ""),
    ],
)
def test_a_filtered_wall(tmp_path, planar, at, speed, why):
    says(judged(tmp_path, flight(solid("Wall", at, (0.02, 1, 1)), speed=speed, planar=planar), NEVER), why)


@pytest.mark.parametrize("measure", ["count_of: COLLISION_START", "port: /Ground.contact, take: max"])
def test_only_those_that_would_have_touched_are_doubted(tmp_path, measure):
    says(judged(tmp_path, flight(solid("Wall", (1, 2, 0), (0.2, 1, 1))), measure), "through" * ("count" in measure))


@pytest.mark.parametrize(("until", "why"), [(0.5, ""), (1, "/B went through /Wall at 0.7")])
def test_a_body_that_falls_back_into_what_it_started_in(tmp_path, until, why):
    thrown = ball("B", FILTERED, moving(0, 4), radius=0.1, at=(0, 5, 0))
    text = world(ground(), thrown, solid("Wall", (0, 5, 0), (1, 0.2, 1)), g=10)
    says(judged(tmp_path, text, NEVER, until=until), why)


@pytest.mark.parametrize(("height", "why"), [(2, "collisionEnabled of /Wall"), (4, "")])
def test_a_collider_that_is_switched_off(tmp_path, height, why):
    wall = solid("Wall", (1, height, 0), (0.2, 1, 1), "bool physics:collisionEnabled = false")
    says(judged(tmp_path, flight(wall).replace(FILTERED, ""), NEVER), why)


def test_a_mesh(tmp_path):
    wall = mesh([(1, 0, -1), (1, 4, -1), (1, 4, 2), (1, 0, 2)], [4], [0, 1, 2, 3])
    text = flight(prim("Mesh", "Wall", *wall, api=[SOLID]))
    says(judged(tmp_path, text, NEVER), "/B went through")


@pytest.mark.parametrize(
    "script",
    [
        'fn on_tick(me) { if get(find("/B"), "contact") > 0.5 { emit("hit"); } }',
        'fn on_event(me, e) { if e.name == "COLLISION_START" { emit("hit"); } }',
    ],
)
def test_through_a_script(tmp_path, script):
    text = flight(solid("Wall", (1, 2, 0), (0.2, 1, 1)), program("P", "p.rhai"))
    says(judged(tmp_path, text, "count_of: hit", files={"p.rhai": script}), "/B went through /Wall")


@pytest.mark.parametrize(("sinks", "why"), [(-3, "/J joins them"), (0.3, "")])
def test_an_arm_that_swings_through_its_hull(tmp_path, sinks, why):
    arm = ball("B", moving(0, sinks), mass=1, radius=0.1, at=(1, 3, 0))
    hinge = joint("Revolute", "Hull", "B", axis="Z", anchors=((0, 1, 0), (-1, 0, 0)))
    hull = prim("Cube", "Hull", "double size = 1", "float physics:mass = 900", api=[BODY, SOLID], at=(0, 2, 0))
    says(judged(tmp_path, world(ground(), hull, arm, hinge, g=0), NEVER), why)


@pytest.mark.parametrize(("height", "why"), [(2, "rolled into /Post"), (0.1, "")])
def test_a_wheel_through_a_post(tmp_path, height, why):
    post = solid("Post", (1.5, 0, 0.8), (0.05, height, 0.1))
    text = scene(False, ground(), Rover().text(commands(throttle=1)), post)
    says(judged(tmp_path, text, "count_of: COLLISION_START", until=2), why)


@pytest.mark.parametrize(("height", "why"), [(9, "since enter:lane never did"), (2, "")])
@pytest.mark.parametrize("event", ["exit:lane", "strayed"])
def test_a_zone_that_nothing_was_in_is_not_kept_to(tmp_path, event, height, why):
    script = 'fn on_event(me, e) { if e.name == "exit:lane" { emit("strayed"); } }'
    zone = solid("Zone", (0, height, 0), (20, 2, 2), 'string lunco:triggerZone = "lane"')
    text = world(ball("B", moving(1), at=(0, 2, 0)), zone, program("P", "p.rhai"), g=0)
    says(judged(tmp_path, text, f'count_of: "{event}"', files={"p.rhai": script}), why)


@pytest.mark.parametrize("kind", ["Revolute", "Spherical"])
@pytest.mark.parametrize(("port", "limit", "why"), [("position_y", "m", "cannot change"), ("speed", "m/s", "")])
def test_an_origin_on_its_hinge(tmp_path, kind, port, limit, why):
    boom = prim("Xform", "B", solid("S", (0.5, 0, 0), (1, 0.1, 0.1)), api=[BODY], at=(0, 2, 0))
    text = world(boom, joint(kind, "", "B", axis="Z", anchors=((0, 2, 0), (0, 0, 0))), planar=False)
    says(judged(tmp_path, text, f"port: /B.{port}", f"s.x <= 9 [{limit}]"), why)


@pytest.mark.parametrize("event", ["COLLISION_START", "down"])
def test_a_speed_at_the_touch_of_another(tmp_path, event):
    script = 'fn on_tick(me) { if get(find("/C"), "contact") > 0.5 { emit("down"); } }'
    text = world(ground(), box("B", at=(0, 9, 0)), box("C", at=(4, 0.55, 0)), program("P", "p.rhai"))
    measure = f"port: /B.speed, take: last, to: {event}"
    says(judged(tmp_path, text, measure, "s.x <= 2 [m/s]", {"p.rhai": script}), "another body raised")
