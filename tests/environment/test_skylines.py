"""Terrain against the Sun, the Earth and links. On a sphere, each horizon has a closed form."""

import math

import numpy as np
import pytest

from environment.places import date, probe, radio
from luncosim_core.diagnostics import InputError
from luncosim_runtime.scene.surroundings import GM, MOON
from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.globe import outward
from luncosim_runtime.terrain.ground import Ground
from luncosim_runtime.terrain.skyline import Skyline, horizon_map
from physics.stages import prim
from physics.tiles import R, site, write_tile
from twins import run, samples, write_twin

EAST = math.pi / 2


def rise(eye, height, distance):
    arc = distance / R
    return math.atan2((R + height) * math.cos(arc) - R - eye, (R + height) * math.sin(arc))


def flat(east, south):
    return 0 * east


def ridge(east, south):
    return np.where(np.abs(east - 21_000) < 2500, 1000.0, 0.0)  # its first pixel is 19 km off


def world(folder, height=ridge):
    return write_tile(folder / "dem.tif", height, 2000, 300)


def skyline(*files):
    return Skyline(Ground(model for file in files for model in elevation_models(file)))


def write(folder, *lines):
    return write_twin(folder, prim("Xform", "W", *lines))


def sun(elevation):
    """In the east."""
    angles = {"azimuth": EAST, "elevation": math.radians(elevation)}
    knob = prim("Scope", "Knob", *(f"double outputs:{name} = {it}" for name, it in angles.items()))
    wires = (f"double inputs:sun_{name}.connect = </W/Knob.outputs:{name}>" for name in angles)
    return knob + "\n" + prim("DistantLight", "Sun", *wires)


def outcome(folder, *prims, scene=None):
    return run(write(folder, scene or site(), date(), *prims), 0)


def lit(folder, elevation, at=(0, 2, 0), scene=None):
    return samples(outcome(folder, probe(at=at), sun(elevation), scene=scene))["/W/Probe.sun_visible"][0]


def test_a_ridge_in_the_coarse_model_and_the_curve_of_the_plain_make_the_horizon(tmp_path):
    found = skyline(write_tile(tmp_path / "fine.tif", flat, 5), world(tmp_path))
    found = [found.along((1, 0, 0), (0, east, 0), 10, -1).known for east in (1, -1)]
    assert found == pytest.approx([rise(10, 1000, 19_000), -math.acos(R / (R + 10))], abs=1e-4)


def test_the_skyline_stands_on_the_same_ground_as_the_bodies(tmp_path):
    def holed(east, south):
        return np.where(np.hypot(east, south) < 40, np.nan, 30 + 0.02 * east)

    found = skyline(write_tile(tmp_path / "fine.tif", holed, 5), write_tile(tmp_path / "coarse.tif", flat, 100))
    north, east = np.random.default_rng(1).uniform(-1200, 1200, (2, 2000)) / R
    assert found.heights_under(outward(north, east)) == pytest.approx(found.ground.heights(north, east), abs=0.3)


@pytest.mark.parametrize("azimuth", [0, 0.5, 1.2, 2, 3, 4, 5.5])
def test_a_tilted_grid_has_its_own_slope_for_a_horizon(azimuth):
    down, across = np.mgrid[:50, :60]
    found = horizon_map(0.1 * 2 * across + 0.2 * 3 * down, (3, 2), azimuth, math.inf)
    assert math.tan(found[25, 30]) == pytest.approx(0.1 * math.sin(azimuth) - 0.2 * math.cos(azimuth))


@pytest.mark.parametrize("lift", [0, 15])
def test_a_horizon_map_is_the_steepest_of_all_pairs_on_the_sphere(lift):
    heights = np.random.default_rng(2).normal(0, 20, (3, 80))
    pairs = [
        [max(rise(it[at] + lift, it[to], 400 * (to - at)) for to in range(at + 1, 80)) for at in range(79)]
        for it in heights
    ]
    assert horizon_map(heights, (400, 400), EAST, lift=lift)[:, :-1] == pytest.approx(np.array(pairs), abs=2e-5)


def test_a_wall_shades_as_far_as_its_height_says():
    heights = np.zeros((3, 40))
    heights[:, 30] = 10.5
    assert np.flatnonzero(horizon_map(heights, (1, 1), EAST)[1] > math.pi / 4).tolist() == list(range(20, 30))


@pytest.mark.parametrize(("above", "share"), [(-0.3, 0), (0, 0.5), (0.3, 1)])
def test_the_sun_rises_over_the_ridge(tmp_path, above, share):
    world(tmp_path)
    assert lit(tmp_path, math.degrees(rise(2, 1000, 19_000)) + above) == pytest.approx(share, abs=0.02)


def test_a_summit_sees_the_sun_below_its_level(tmp_path):
    world(tmp_path, lambda east, south: np.where(np.hypot(east, south) < 2000, 0.0, -3000.0))
    assert lit(tmp_path, -2, at=(0, 100, 0)) == 1


def test_a_small_tile_answers_for_a_high_sun_and_names_its_edge_for_a_low_one(tmp_path):
    write_tile(tmp_path / "dem.tif", flat, 20)
    assert lit(tmp_path, 50) == 1
    assert lit(tmp_path, -5) == 0
    low = outcome(tmp_path, probe(at=(0, 2, 0)), sun(2))
    assert (low.status, low.diagnostics[-1].code) == ("fault", "terrain-edge")
    assert "past the edge of dem.tif" in low.diagnostics[-1].message


def test_a_stated_plain_lies_beyond_the_edge_but_fills_no_hole(tmp_path):
    scene = site().replace(
        "uniform token lunco:layer =", "double lunco:layer:plainHeightM = 0\nuniform token lunco:layer ="
    )
    write_tile(tmp_path / "dem.tif", flat, 20)
    assert lit(tmp_path, -math.degrees(math.acos(R / (R + 50))), (0, 50, 0), scene) == pytest.approx(0.5, abs=0.01)
    write_tile(tmp_path / "dem.tif", lambda east, south: np.where(np.abs(east - 500) < 200, np.nan, 0), 20)
    assert outcome(tmp_path, probe(at=(0, 2, 0)), sun(2), scene=scene).diagnostics[-1].code == "terrain-hole"


@pytest.mark.parametrize(
    ("at", "words"), [((20_000, 0, 0), "under the ground"), ((400_000, -46_000, 0), "past the edge")]
)
def test_a_probe_that_is_not_over_the_ground_is_refused(tmp_path, at, words):
    world(tmp_path)
    with pytest.raises(InputError, match=rf"scene.usda:\d+: /W/Probe.*{words}"):
        outcome(tmp_path, probe(at=at))


@pytest.mark.parametrize(
    ("away", "mast", "is_up"), [(-5.1, 2, 1), (-5.5, 2, 0), (15, 200, 1), (30, 200, 0), (30, 2500, 1)]
)
def test_the_curve_and_the_ridge_cut_links(tmp_path, away, mast, is_up):
    """Two masts of 2 m see each other for 5.27 km."""
    world(tmp_path)
    place = "double lunco:anchor:lat = 0", f"double lunco:anchor:lon = {math.degrees(away * 1000 / R)}"
    ports = samples(outcome(tmp_path, radio("A", "a", at=(0, 2, 0)), radio("B", "b", *place, at=(0, mast, 0))))
    assert ports["/W/A.link_b_connected"][0] == is_up


@pytest.mark.parametrize(("above", "share"), [(-0.3, 0), (0.3, 1)])
def test_a_probe_in_flight_sees_the_limb_of_the_datum(tmp_path, above, share):
    scene = "double lunco:anchor:lat = 0\ndouble lunco:anchor:lon = 0\ndouble lunco:anchor:height = 5000"
    assert lit(tmp_path, above - math.degrees(math.acos(R / (R + 100e3))), (0, 95e3, 0), scene) == share


def test_an_orbiter_has_its_night_and_its_passes_by_the_round_moon(tmp_path):
    world(tmp_path, flat)
    size = R + 100e3
    speed = math.sqrt(GM[MOON] / size)
    clock = prim(
        "PhysicsScene", "Moon", 'uniform token lunco:physics:gravity = "central"', "double lunco:physics:tick = 20"
    )
    craft = prim(
        "Xform", "Craft", "float physics:mass = 500", "float3 physics:diagonalInertia = (9, 9, 9)",
        f"vector3f physics:velocity = ({speed - size * 2.6617e-6}, 0, 0)",
        probe(), radio("Radio", "relay"), api=["PhysicsRigidBodyAPI", "PhysicsMassAPI"], at=(0, 100e3, 0),
    )  # fmt: skip
    scene = site().replace(
        "uniform token lunco:layer =", "double lunco:layer:plainHeightM = 0\nuniform token lunco:layer ="
    )
    write(tmp_path, scene, date(), clock, craft, radio("Base", "base", at=(0, 0.1, 0)))
    ports = samples(run(tmp_path, math.tau * size / speed))
    assert 1 - np.mean(ports["/W/Craft/Probe.sun_visible"]) == pytest.approx(math.asin(R / size) / math.pi, abs=0.005)
    assert np.mean(ports["/W/Base.link_relay_connected"]) == pytest.approx(math.acos(R / size) / math.pi, abs=0.005)
