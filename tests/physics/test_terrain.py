"""Bodies, wheels and rays on elevation models."""

import json
import math
import re
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import open_run, run_scene
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.globe import SiteFrame
from luncosim_runtime.terrain.ground import Ground
from luncosim_runtime.terrain.rays import meet_ground
from luncosim_runtime.terrain.surface import Surface
from physics.stages import BODY, ON_BOTH_ENGINES, SOLID, G, ball, box, material, moving, prim, program, ray, world
from physics.tiles import R, on_datum, site, write_tile
from saving.restoring import assert_restores
from twins import HEADER, run, samples, write_twin
from vehicles.rovers import Rover, commands, scene

EPOCH = 'string lunco:time:epoch = "2027-01-01T00:00:00Z"'
ROOTED = HEADER.replace("(\n", '(\n    defaultPrim = "W"\n')


def bound(name):
    return f"rel material:binding:physics = </W/{name}>"


@pytest.fixture
def on_tile(tmp_path, planar):
    numbers = count()

    def write(height, *prims, tile=None, terrain=(), files=None, central=False):
        text = prim("Xform", "W", EPOCH, site(lines=terrain), world(*prims, planar=planar))
        if central:
            text = text.replace(f"float physics:gravityMagnitude = {G}", 'token lunco:physics:gravity = "central"')
        folder = write_twin(tmp_path / str(next(numbers)), text, files, ROOTED)
        write_tile(folder / "dem.tif", height, **tile or {})
        return folder

    return write


def ports(folder, until):
    outcome = run(folder, until)
    assert outcome.status == "finished", outcome.diagnostics
    return {name.removeprefix("/W/"): its for name, its in samples(outcome).items()} | {"events": outcome.events}


def place(found, body):
    return [found[f"{body}.position_{axis}"] for axis in "xyz"]


def flat(east, south):
    return 0 * east


@ON_BOTH_ENGINES
@pytest.mark.parametrize(("friction", "spacing"), [(0.2, 1), (0.2, 400), (0.5, 1)])
def test_a_block_on_a_slope_slides_or_holds_by_its_friction(on_tile, friction, spacing):
    angle = math.radians(20)
    block = box("Box", bound("M"), at=(0.5 * math.sin(angle), 0.5 * math.cos(angle), 0), turn=-20)
    prims = material("M", friction, friction), block
    tile = {"spacing": spacing, "size": 200 if spacing == 1 else 100}  # within the Moon's own heights
    folder = on_tile(lambda east, _: -east * math.tan(angle), *prims, tile=tile, terrain=[bound("M")])
    found = ports(folder, 12)  # it crosses from one patch to the next
    gain = max(G * (math.sin(angle) - friction * math.cos(angle)), 0)
    assert found["Box.speed"][30:] == pytest.approx(gain * found["time"][30:], abs=0.01)
    assert found["Terrain.contact_force"][30:] == pytest.approx(10 * G * math.cos(angle), rel=0.02)
    assert len([it for it in found["events"] if "COLLISION" in it.name.upper()]) == 1


@pytest.mark.parametrize(("planar", "distance"), [(True, 15e3), (False, 50e3), (False, 600e3)])
def test_a_dropped_box_rests_at_the_height_of_the_model_far_from_the_site(on_tile, planar, distance):
    angle = distance / R
    at = (R + 125) * math.sin(angle), (R + 125) * math.cos(angle) - R, 0
    tile = {"spacing": 400, "east": distance, "size": 20}
    prims = ball("Ball", at=at), box("Box", at=(at[0] + 3, at[1], 0), turn=-math.degrees(angle))
    found = ports(on_tile(lambda east, _: 123 + 0 * east, *prims, tile=tile, central=not planar), 4)
    for body in ("Ball", "Box"):
        assert on_datum(*place(found, body))[2][-1] == pytest.approx(123.5, abs=0.003)


def waves(east, south):
    return 0.3 * np.sin(east / 3) + 0.2 * np.cos(south / 4)


@ON_BOTH_ENGINES
def test_a_ball_rolls_over_rough_ground_and_gains_no_energy(on_tile):
    prims = material("M"), ball("Ball", bound("M"), moving(1.5), radius=0.3, at=(0, 0.502, 0))
    found = ports(on_tile(waves, *prims, terrain=[bound("M")]), 30)
    east, south, height = on_datum(*place(found, "Ball"))
    assert east[-1] > 40
    assert height - waves(east, south) == pytest.approx(0.3, abs=0.012)
    energy = found["Ball.speed"] ** 2 / 2 + G * found["Ball.position_y"]
    assert 0.9 * energy[0] < energy.min() <= energy.max() < 1.005 * energy[0]


@ON_BOTH_ENGINES
def test_a_fast_body_from_past_the_edge_does_not_pass_through(on_tile):
    found = ports(
        on_tile(flat, ball("Ball", moving(1000, -1000), at=(-2000, 2000, 0)), tile={"spacing": 10, "size": 300}), 2.5
    )
    assert 0.2 < on_datum(*place(found, "Ball"))[2].min() < 0.6


@ON_BOTH_ENGINES
@pytest.mark.parametrize("kind", ["terrain-hole", "terrain-edge"])
def test_a_body_that_comes_to_unknown_ground_faults(on_tile, kind):
    def height(east, south):
        return np.where((kind == "terrain-hole") & (abs(east - 11) < 1), np.nan, 0)

    prims = material("M"), ball("Ball", bound("M"), moving(5), at=(0, 0.5, 0))
    outcome = run(on_tile(height, *prims, tile={"size": 40}, terrain=[bound("M")]), 10)
    (problem,) = outcome.diagnostics
    assert (problem.code, "/W/Ball" in problem.message, "longitude 0.000" in problem.message) == (kind, True, True)
    assert samples(outcome)["/W/Ball.position_x"][-1] == pytest.approx(9 if kind == "terrain-hole" else 19.5, abs=1)


@ON_BOTH_ENGINES
def test_a_body_under_the_ground_is_refused_with_the_height_there(on_tile):
    with pytest.raises(InputError, match=r"ground at x = 30 m, z = 0 m is at y = 3\.000 m"):
        run(on_tile(lambda east, _: east / 10, ball("Ball", at=(30, 0, 0))), 1)


@ON_BOTH_ENGINES
def test_an_altimeter_sees_the_ground_from_far_up(on_tile):
    probe = ball("Ball", ray("double lunco:raycast:maxDistance = 1e5"), at=(30, 8000, 0))
    found = ports(on_tile(lambda east, _: east / 10, probe), 0.2)
    assert found["Ball.position_y"] - found["Ball/Ray.ray_distance"] == pytest.approx(3 - 30**2 / 2 / R, abs=1e-3)


@pytest.mark.parametrize("planar", [False])
@pytest.mark.parametrize(
    ("kind", "turn"), [("Cylinder", None), ("Cylinder", (90, 0, 0)), ("Capsule", None), ("Cone", (-90, 0, 0))]
)
def test_each_shape_rests_on_the_ground(on_tile, kind, turn):
    shape = prim(kind, "It", "double radius = 1", "double height = 2", api=[BODY, SOLID], at=(0, 1.1, 0), turn=turn)
    assert ports(on_tile(flat, shape), 1.5)["It.position_y"][-1] == pytest.approx(1, abs=0.002)


@ON_BOTH_ENGINES
@pytest.mark.parametrize("has_body", [False, True])
def test_scripts_see_the_terrain(on_tile, has_body):
    script = """fn task(me) { once(|me| {
        let hit = raycast([-90.0, 2.0, 0.0], [1.0, 0.0, 0.0], 5000.0);
        let seen = [terrain_height(30.0, 0.0), ground_height(-50.0, 0.0), hit.distance, hit.normal[0]];
        let unseen = terrain_height(500.0, 0.0) == () && !raycast([0.0, 1.0, 0.0], [-1.0, 0.0, 0.0], 1e9).hit;
        print(`seen ${seen} ${unseen} ${hit.entity == find("/W/Terrain")}`);
    }) }"""
    prims = program("P", "p.rhai"), ball("Ball", at=(80, 20, 0)) * has_body
    lines = []
    run_scene(Launch(str(on_tile(lambda east, _: east / 10, *prims, files={"p.rhai": script})), 0.1), lines.append)
    ((seen, rest),) = re.findall(r"seen (\[.*?\]) (\w+ \w+)", str(lines))
    assert (json.loads(seen), rest) == (pytest.approx([3, -5, 110, -0.1 / math.hypot(1, 0.1)], abs=0.002), "true true")


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.tuples(*[st.floats(-60, 60)] * 4), st.floats(1, 40), st.sampled_from([0.5, 7, 400]))
def test_a_ray_stops_where_it_first_meets_the_heights_of_the_model(tmp_path_factory, ends, up, spacing):
    file = tmp_path_factory.getbasetemp() / f"rough-{spacing}.tif"
    if not file.exists():
        write_tile(file, lambda *_: np.random.default_rng(1).uniform(-1, 0, (300, 300)) * min(spacing, 9), spacing, 300)
    surface = Surface(Ground(elevation_models(file)), SiteFrame(0, 0, 0))
    start, end = np.array([ends[0], up, ends[1]]), np.array([ends[2], -10, ends[3]])
    way = (end - start) / math.dist(start, end)
    distance, _ = meet_ground(surface, start.tolist(), way.tolist(), 1e4)
    points = start + np.linspace(0, distance, 500)[:, None] * way
    gaps = surface.far_gaps(points)
    assert surface.gaps(points) == pytest.approx(gaps, abs=1e-3)
    assert abs(gaps[-1]) < 1e-3
    assert gaps.min() > -spacing / 4  # it may graze a crest between two looks


@ON_BOTH_ENGINES
@pytest.mark.parametrize("physical", [False, True], ids=["raycast", "physical"])
def test_a_rover_climbs_as_it_does_on_a_flat_ground_under_leaning_gravity(on_tile, tmp_path, planar, physical):
    rover, angle = Rover(physical), 0.1
    level = write_twin(tmp_path / "level", scene(planar, rover.ground(), rover.text(commands(throttle=1)), slope=angle))
    tilted = prim(
        "Xform", "Tilt", rover.text(commands(throttle=1)).replace("</", "</W/Tilt/"), turn=math.degrees(angle)
    )
    soil = material("M", rover.friction, rover.friction)
    found = ports(on_tile(lambda east, _: east * math.tan(angle), tilted, soil, terrain=[bound("M")]), 6)
    expected = samples(run(level, 6))["/Rover.speed"]
    assert expected[-1] > 1
    assert found["Tilt/Rover.speed"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("planar", [False])
def test_saved_state_goes_on_with_the_same_bits(on_tile):
    rover = Rover(physical=True).text(commands(throttle=1), height=0.7).replace("</", "</W/")
    folder = on_tile(waves, rover, ball("Ball", moving(5, -40), at=(0, 60, 9)))
    assert_restores(Launch(str(folder), 2.5), [20, 80, 120])


@ON_BOTH_ENGINES
def test_a_box_sleeps_on_rough_ground(on_tile):
    live = open_run(set_up(Launch(str(on_tile(waves, box("Box", at=(4.2, 1.1, 0.3)))), 1e6)), recorded=False)
    live.advance(1900)
    assert "slept" in str(live.simulation.world.physics.interventions)


@ON_BOTH_ENGINES
def test_a_filtered_body_passes_through(on_tile):
    found = ports(on_tile(flat, ball("Ball", "rel physics:filteredPairs = </W/Terrain>", at=(0, 0.5, 0))), 2)
    assert found["Ball.position_y"][-1] == pytest.approx(0.5 - G * 2)


@pytest.mark.parametrize("planar", [False])
def test_a_raycast_wheel_over_a_hole_faults(on_tile):
    def height(east, south):  # under the left wheels, and clear of the hull
        return np.where((abs(east - 4) < 0.2) & (abs(south + 0.9) < 0.1), np.nan, 0)

    rover = Rover().text(commands(throttle=1)).replace("</", "</W/")
    (problem,) = run(on_tile(height, rover, tile={"spacing": 0.1}), 8).diagnostics
    assert (problem.code, "/W/Rover" in problem.message) == ("terrain-hole", True)


@ON_BOTH_ENGINES
@pytest.mark.parametrize(("slope", "middle"), [(0.2, 0.1 + 0.2 * 2), (-0.2, 0.1)], ids=["valley", "ridge"])
def test_a_plank_bridges_a_valley_and_lies_on_a_ridge(on_tile, slope, middle):
    plank = box("Plank", at=(0, middle + 0.02, 0), scale=(4, 0.2, 1))
    found = ports(on_tile(lambda east, _: slope * abs(east), plank, tile={"size": 41}), 1)
    assert found["Plank.position_y"][-1] == pytest.approx(middle, abs=0.004)


def test_terrain_that_is_told_not_to_collide_is_refused(on_tile):
    with pytest.raises(InputError, match="collisionEnabled is not supported on terrain"):
        run(on_tile(flat, ball("Ball", at=(0, 1, 0)), terrain=["bool physics:collisionEnabled = false"]), 1)
