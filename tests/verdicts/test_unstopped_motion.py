"""Motion through what is solid, and values of a scene that act on nothing, beside their sound twins."""

import pytest

from luncosim_core.diagnostics import InputError
from physics.stages import BODY, SOLID, ball, ground, made_of, material, mesh, moving, prim, ray, world
from physics.tiles import site, write_tile
from twins import program
from vehicles.rovers import RADIUS, Rover, commands, scene
from verdicts.test_unfelt_touches import FILTERED, NEVER, flight, judged, solid
from verdicts.test_unmet_events import says

KINEMATIC = "bool physics:kinematicEnabled = true"
FAR = "port: /B.position_x, take: last", "s.x >= 2 [m]"
CORNERS = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]
CUBE = mesh(CORNERS, [4] * 6, [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3])


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(("height", "why"), [(1, "within one tick"), (1.3, "")])
def test_a_step_past_a_ball(tmp_path, planar, height, why):
    script = 'fn on_tick(me) { if elapsed_seconds() > 0.1 { set(find("/B"), "position_x", 2.0); } }'
    pusher, target = ball("B", KINEMATIC, radius=0.1, at=(0, 1, 0)), ball("C", radius=0.1, at=(1.01, height, 0))
    text = world(pusher, target, program("P", "p.rhai"), g=0, planar=planar)
    says(judged(tmp_path, text, "count_of: COLLISION_START", files={"p.rhai": script}, until=0.3), why)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (prim("Xform", "B", moving(3), "float physics:mass = 1", api=[BODY], at=(0, 2, 0)), "has no collider"),
        (prim("Xform", "B", moving(3), "float physics:mass = 1", api=[BODY], at=(0, 3, 0)), ""),
        (ball("B", KINEMATIC, moving(3), at=(0, 2, 0)), "kinematic or static"),
        (ball("B", KINEMATIC, FILTERED, moving(3), at=(0, 2, 0)), ""),
    ],
)
def test_a_distance_beyond_a_wall(tmp_path, body, why):
    says(judged(tmp_path, world(body, solid("Wall", (1, 2, 0), (0.2, 1, 1)), g=0), *FAR), why)


def test_a_zone_beyond_a_wall(tmp_path):
    goal = solid("Goal", (3, 2, 0), (1, 1, 1), 'string lunco:triggerZone = "goal"')
    text = world(ball("B", KINEMATIC, moving(3), at=(0, 2, 0)), solid("Wall", (1, 2, 0), (0.2, 1, 1)), goal, g=0)
    says(judged(tmp_path, text, 'time_of: "enter:goal"', "s.x <= 2 [s]"), "/B went through /Wall")


@pytest.mark.parametrize(("height", "width", "why"), [(3, 4, "/Wall"), (3, 0.1, "has no collider"), (0.04, 4, "")])
def test_a_rover_with_no_hull(tmp_path, height, width, why):
    rover = Rover().text(commands(throttle=1)).replace(f"(prepend apiSchemas = {[SOLID]})", "")
    text = scene(False, ground(), rover, solid("Wall", (1.6, 0, 0), (0.2, height, width)))
    says(judged(tmp_path, text, "port: /Rover.position_x, take: last", "s.x >= 0.5 [m]", until=2), why)


@pytest.mark.parametrize(
    ("wall", "why"),
    [
        (prim("Cube", "Wall", "double size = 1", at=(2, 2, 0)), "only drawn"),
        (prim("Cube", "Wall", "double size = 1", 'uniform token purpose = "guide"', at=(2, 2, 0)), ""),
        (prim("Mesh", "Wall", *CUBE, at=(2, 2.55, 0)), "only drawn"),
        (prim("Mesh", "Wall", *CUBE, at=(2, 2.65, 0)), ""),
        (prim("Mesh", "Wall", *CUBE, "bool physics:collisionEnabled = false", api=[SOLID], at=(2, 2, 0)), "is false"),
        (
            prim("Plane", "Wall", "bool physics:collisionEnabled = false", api=[SOLID], at=(2, 2, 0), turn=(0, -90, 0)),
            "is false",
        ),
    ],
)
def test_a_wall_that_is_not_solid(tmp_path, wall, why):
    says(judged(tmp_path, flight(wall).replace(FILTERED, ""), NEVER), why)


@pytest.mark.parametrize(("sinks", "why"), [(-1.8, "/B went through /Terrain"), (-1.3, "")])
def test_a_kinematic_body_in_the_terrain(tmp_path, sinks, why):
    write_tile(tmp_path / "dem.tif", lambda east, south: 0 * east, size=40)
    text = world(
        prim("Xform", "Site", site(tmp_path / "dem.tif")), ball("B", KINEMATIC, moving(3, sinks), at=(0, 2, 0))
    )
    says(judged(tmp_path, text, *FAR), why.replace("/Terrain", "/Site/Terrain"))


@pytest.mark.parametrize(("rock", "least"), [(0.8, 0.0), (0.2, 0.3)])
@pytest.mark.parametrize("kind", ["Cube", "Mesh"])
def test_a_ray_from_inside_a_rock(tmp_path, kind, rock, least):
    lines = CUBE if kind == "Mesh" else ["double size = 1"]
    buried = prim(kind, "Rock", *lines, api=[SOLID], at=(1.5, 0, 0), scale=(1, 2 * rock, 1))
    text = world(ground(), buried, ball("B", moving(3), ray(at=(0, -1.5, 0)), at=(0, 2, 0)), g=0, planar=False)
    row = judged(tmp_path, text, "port: /B/Ray.ray_distance, take: min", "s.x >= 0.1 [m]")
    assert row.status == ("pass" if least else "fail"), row.reason


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(("kind", "height"), [("mesh", 0.5), ("mesh", 1.5), ("terrain", -0.5), ("terrain", 0.5)])
def test_a_ray_from_inside_a_dented_rock_or_the_terrain(tmp_path, planar, kind, height):
    write_tile(tmp_path / "dem.tif", lambda east, south: 0 * east, size=40)
    dented = [line.replace("(0.5, 0.5, 0.5)", "(0.3, 0.3, 0.1)") for line in CUBE]
    rock = ground() + "\n" + prim("Mesh", "Rock", *dented, api=[SOLID], at=(0, 0.6, 0))
    scenery = rock if kind == "mesh" else prim("Xform", "Site", site(tmp_path / "dem.tif"))
    text = world(scenery, ball("B", moving(0.1), ray(at=(0, height - 3, 0)), at=(0, 3, 0)), g=0, planar=planar)
    row = judged(tmp_path, text, "port: /B/Ray.ray_distance, take: min", "s.x >= 0.1 [m]", until=0.2)
    assert row.status == ("fail" if (kind, height) in (("mesh", 0.5), ("terrain", -0.5)) else "pass"), row.reason


@pytest.mark.parametrize(("start", "why"), [(9, "only /C, which lay still"), (2, "")])
def test_only_another_body_is_in_the_zone(tmp_path, start, why):
    zone = solid("Zone", (0, 2, 0), (20, 2, 2), 'string lunco:triggerZone = "lane"')
    text = world(ball("B", moving(1), at=(0, start, 0)), ball("C", at=(-3, 2, 0)), zone, g=0)
    says(judged(tmp_path, text, 'count_of: "exit:lane"'), why)


@pytest.mark.parametrize(("wired", "why"), [("C", "is wired to /C.contact"), ("B", "")])
def test_a_touchdown_of_the_wrong_body(tmp_path, wired, why):
    lines = f"float inputs:trigger.connect = </{wired}.outputs:contact>", 'uniform token lunco:event:name = "down"'
    text = world(ground(), ball("B", prim("LunCoEvent", "E", *lines), at=(0, 0.7, 0)), ball("C", at=(3, 0.6, 0)))
    says(judged(tmp_path, text, "time_of: down", "s.x <= 2 [s]"), why)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (world(material("M"), ball("B"), prim("Scope", "S", made_of("M"))), "reaches no collider"),
        (world(material("M"), ball("B", made_of("M")), prim("Cube", "Drawn", made_of("M"))), "reaches no collider"),
        (world(material("M"), material("N"), prim("Xform", "G", made_of("M"), ball("B", made_of("N")))), "/M is bound"),
        (scene(False, Rover().text().replace(f"double radius = {RADIUS}", "double radius = 0.77")), "make them equal"),
    ],
)
def test_a_value_that_acts_on_nothing(tmp_path, text, why):
    with pytest.raises(InputError) as refusal:
        judged(tmp_path, text, NEVER)
    assert any(why in it.message for it in refusal.value.diagnostics)


@pytest.mark.parametrize("latch", ["", "bool lunco:event:latched = true"])
def test_only_a_latched_event_is_to_be_unlatched(tmp_path, latch):
    lines = "float inputs:trigger.connect = </B.outputs:contact>", 'uniform token lunco:event:name = "down"'
    event = prim("LunCoEvent", "E", *lines, "float lunco:event:qualificationTime = 0.2", latch)
    text = world(material("M", restitution=0.9), ground(), ball("B", made_of("M"), at=(0, 1.5, 0)), event, planar=False)
    row = judged(tmp_path, text, "port: /B.speed, take: last, to: down", "s.x <= 1 [m/s]", until=6)
    says(row, "shorten its qualification time")
    assert ("unlatch" in row.reason) == bool(latch)
