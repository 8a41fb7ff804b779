"""Strides keep each shadow and each loss of a link that a follower drives through."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from environment.places import DATE, anchor, date, probe, radio
from luncosim_runtime.environment.glimpses import Glimpses
from luncosim_runtime.environment.solids import Solids
from luncosim_runtime.scene.mechanics import Pose, Shape
from luncosim_runtime.scene.vectors import WORLD, pointing
from luncosim_runtime.terrain.globe import level_axes
from luncosim_runtime.terrain.skyline import Skyline
from physics.stages import prim
from terrain.rasters import LEVEL, R, ground, tiff
from traverse.grounds import follower, site, task, write_ground
from traverse.test_following import events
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
    found, expected = changes(twin, 1900, SUN if cause == "collider" else LINK)
    assert (found, len(expected)) == (expected, 2)


def changes(twin, until, port):
    """The ticks at which it passes a half: with strides, and with every tick."""
    runs = (run(twin, until, values=it) for it in ({}, {"/Clock.lunco:physics:everyTick": "true"}))
    return [np.flatnonzero(np.diff(samples(it)[port] > 0.5)).tolist() for it in runs]


@pytest.mark.parametrize("north", [162, 176])
def test_the_tip_of_a_near_peak_cuts_a_link_as_with_every_tick(tmp_path, north):
    write_ground(tmp_path, lambda x, y: 2.08 * (x == 4) * (y == north))
    scene = site(follower(radio("Radio", "driver", at=(0, 1.6, 0))), radio("Lander", "lander", at=(80, 2, -north)))
    found, expected = changes(write_twin(tmp_path, scene, task("drive_to(me, [0, 0, -200], 1.0, 0.0)")), 1800, LINK)
    assert (found, len(expected)) == (expected, 2)


@pytest.mark.parametrize("is_notch", [False, True])
def test_the_turning_sky_brings_a_brief_shadow_or_glimpse_as_with_every_tick(tmp_path, is_notch):
    tick, when = 5, 1300
    pole = site(follower(script=False), probe(at=(0, 2, 0)), tick=tick)
    pole = pole.replace("lat = 0", "lat = -90").replace("2027-03-22", "2026-12-20")
    pole = pole.replace("asset ", "double lunco:layer:plainHeightM = 0\nasset ")
    south = f"+proj=stere +lat_0=-90 +R={R}"
    tiff(tmp_path / "ground.tif", np.zeros((81, 81)), 100, south)
    azimuth = samples(run(write_twin(tmp_path, pole), when * tick))["/Site/Probe.sun_azimuth"][-1]
    east, _, behind = pointing(azimuth, 0)
    sunward = f"{south} +lon_0={np.degrees(np.arctan2(east, -behind))}"
    is_high = (np.arange(61) == 30) != is_notch  # a fin, or a gap in a wall, that is 0.02 degrees wide
    tiff(tmp_path / "peak.tif", np.pad(np.tile(150 * is_high, (40, 1)), 1), 1, sunward, (0, 3000))
    peak = prim("Xform", "Peak", 'token lunco:layer = "dem"', "asset lunco:layer:demSource = @peak.tif@")
    twin = write_twin(tmp_path, pole.replace('def Xform "Probe"', f'{peak}\ndef Xform "Probe"'))
    found, expected = changes(twin, (when + 200) * tick, "/Site/Probe.sun_visible")
    assert len([it for it in expected if abs(it - when) < 60]) == 2
    assert found == expected


@pytest.mark.parametrize("crs", [LEVEL, f"+proj=stere +R={R}"])
def test_the_bounds_of_a_skyline_hold_for_every_ray_near_it(tmp_path, crs):
    random = np.random.default_rng(3)
    sky = Skyline(ground(tiff(tmp_path / "a.tif", 30 * random.random((100, 100)) ** 30, 10, crs)))

    def ray(east, north, azimuth):
        (across, up, south) = level_axes(north / R, east / R)
        return up, np.sin(azimuth) * across - np.cos(azimuth) * south, 31.0, -1.0, 400.0

    for azimuth, near, turn in random.uniform(0, (6, 8, 0.02), (40, 3)):
        low, high = (sky.along(*ray(0, 0, azimuth), (side * near, side * turn)).known for side in (-1, 1))
        assert high - low < 0.1
        for east, north, share in random.uniform(-1, 1, (10, 3)) * (0.7 * near, 0.7 * near, turn):
            assert low - 1e-4 <= sky.along(*ray(east, north, azimuth + share)).known <= high + 1e-4


def test_a_skyline_meets_a_far_wall_of_one_pixel(tmp_path):
    east, up, _ = level_axes(0.0, 0.0)
    for column in range(1800, 1805):
        heights = np.zeros((5, 2001))
        heights[:, column] = 20
        found = Skyline(ground(tiff(tmp_path / f"{column}.tif", heights, 1, LEVEL))).along(up, east, 2.0, -1.0, 990.0)
        assert found.known == pytest.approx(np.arctan(18 / (column - 1000)), rel=0.02)


def test_no_leap_passes_a_spike_a_fine_tile_or_a_hole(tmp_path):
    """Each lies far below a high eye's level, where steps are longest."""
    east, up, _ = level_axes(0.0, 0.0)
    for at in (700, 811, 959):
        spiked, holed = np.zeros((2, 601, 2001))
        spiked[:, 1000 + at], holed[:, 1000 + at : 1008 + at] = 400, np.nan
        files = [
            tiff(tmp_path / f"{at}{name}.tif", it, 10, LEVEL) for name, it in zip("ab", (spiked, holed), strict=True)
        ]
        tile = tiff(tmp_path / f"{at}c.tif", np.pad(np.full((8, 8), 400.0), 30), 2, LEVEL, (10 * at, 0))
        level = tiff(tmp_path / f"{at}d.tif", np.zeros((601, 2001)), 10, LEVEL)
        for models in (files[:1], [tile, level]):
            found = Skyline(ground(*models)).along(up, east, 300.0, 0.0, 9900.0).known
            assert found == pytest.approx(100 / (10 * at) - 10 * at / (2 * R), rel=0.03)
        assert Skyline(ground(files[1])).along(up, east, 300.0, 0.0, 9900.0).gap == pytest.approx(10 * at, abs=70)


STATION = {"minElevationDeg": -57.2, "maxRangeM": -48.7}  # longitudes at which each is best after 3,000 s
CLOCK = prim("PhysicsScene", "Clock", "double lunco:physics:tick = 1", "bool lunco:physics:everyTick = false")


def turning(folder, *prims, until):
    """With strides from the first 1,024 ticks on, and with every tick."""
    twin = write_twin(folder, "\n".join([CLOCK, *prims]))
    with patch("luncosim_runtime.cosim.strides._FIRST_TICK", 1024):
        return [samples(run(twin, until, values=it)) for it in ({}, {"/Clock.lunco:physics:everyTick": "true"})]


def test_a_thin_shape_casts_its_brief_shadow_while_nothing_drives(tmp_path):
    place = prim("Xform", "Site", anchor(0, 0), date(DATE + 8), probe())
    ports = turning(tmp_path, place, until=3000)[1]
    azimuth, elevation = (ports[f"/Site/Probe.sun_{it}"][2810] for it in ("azimuth", "elevation"))
    at = 1000 * np.array(pointing(azimuth, elevation + 0.00465))  # on the Sun's upper rim
    ball = prim("Sphere", "Ball", "double radius = 0.06", api=["PhysicsCollisionAPI"], at=tuple(at.tolist()))
    place = prim("Xform", "Site", anchor(0, 0), date(DATE + 8), probe(), ball)
    found, expected = (np.flatnonzero(it["/Site/Probe.sun_visible"] < 1) for it in turning(tmp_path, place, until=3000))
    assert 0 < len(expected) < 200
    assert found.tolist() == expected.tolist()


def test_a_plane_hides_the_sun_in_strides_too(tmp_path):
    """One of the two walls is on the Sun's side."""

    def wall(east, turn):
        moved = f"double3 xformOp:translate = ({east}, 0, 0)", f"double xformOp:rotateY = {turn}"
        order = 'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateY"]'
        return prim("Plane", f"Wall{turn}", 'token axis = "X"', *moved, order, api=["PhysicsCollisionAPI"])

    walls = wall(-5, 0), wall(5, 180)
    found, _ = turning(tmp_path, prim("Xform", "Site", anchor(0, 0), date(DATE + 8), probe(), *walls), until=1300)
    assert found["/Site/Probe.sun_elevation"].min() > 0.1
    assert not found["/Site/Probe.sun_visible"].any()


@pytest.mark.parametrize("key", ["minElevationDeg", "maxRangeM"])
def test_a_brief_pass_over_a_far_station_is_kept(tmp_path, key):
    def linked(longitude, *lines):
        station = radio("Far", "earth", anchor(30, longitude, body=399), *lines)
        near = prim("Xform", "Site", anchor(0, 0), date(), radio("Radio", "lander"))
        return turning(tmp_path, near, station, until=4000)

    name, sign = ("elevation_deg", 1) if key == "minElevationDeg" else ("range_m", -1)
    seen = linked(STATION[key])[1][f"/Far.link_lander_{name}"]
    best = int(np.argmax(sign * seen))
    assert 2000 < best < 3900
    both = linked(STATION[key], f"double lunco:link:{key} = {seen[best + 5]:.17g}")
    found, expected = (np.flatnonzero(it["/Far.link_lander_connected"]).tolist() for it in both)
    assert (found, 0 < len(expected) < 60) == (expected, True)


@pytest.mark.parametrize("tick", [200, 600])
@pytest.mark.parametrize(("above", "count"), [(-1e-5, 1), (1e-3, 0)])
def test_a_pass_within_one_tick_is_found_while_nothing_moves(tmp_path, tick, above, count):
    def linked(tick, *lines):
        clock = prim("PhysicsScene", "Clock", f"double lunco:physics:tick = {tick}")
        station = radio("Far", "earth", anchor(30, STATION["minElevationDeg"], body=399), *lines)
        near = prim("Xform", "Site", anchor(0, 0), date(), radio("Radio", "lander"))
        return run(write_twin(tmp_path, "\n".join([clock, near, station])), 4200)

    highest = samples(linked(10))["/Far.link_lander_elevation_deg"].max()
    outcome = linked(tick, f"double lunco:link:minElevationDeg = {highest + above:.17g}")
    assert not samples(outcome)["/Far.link_lander_connected"].any()
    assert [len(events(outcome, it)) for it in ("link.aos", "link.los")] == [count, count]


@pytest.mark.parametrize("seed", range(8))
def test_a_wire_is_glimpsed_after_a_long_clear_way(seed):
    """What is remembered of the clear way must not hide it, nor make it show twice."""
    draw = np.random.default_rng(seed)
    at, step = draw.uniform(5, 40), draw.uniform(0.05, 0.3)
    wire = Solids([Shape("box", Pose((at, 5.0, 0.0), WORLD.axes), (1e-3, 1e-3, 1.0))], False)
    scene, glimpses = SimpleNamespace(sets=lambda _: [("", wire, WORLD)]), Glimpses()
    places = np.arange(0, 50, step).tolist()
    seen = [x for x in places if glimpses.passed("eye", [scene], (x, 0.0, 0.0), (0.0, 1.0, 0.0), 10.0, frozenset())]
    assert seen == [next(x for x in places if x > at)]
