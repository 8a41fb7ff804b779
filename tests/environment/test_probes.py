"""Probes under a Sun light: their frames, and the shadows that fall on them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from environment.places import probe, sampled, sun, vector, wall
from luncosim_runtime.environment.solids import Solids
from luncosim_runtime.scene.mechanics import Pose, Shape
from physics.stages import ball, box, moving, prim, spinning, terrain, world
from twins import wire

SUN_RADIUS = 0.26645  # degrees, at 1 au
PLANAR = "uniform bool lunco:physics:planar = true"


@pytest.fixture(params=["planar", "spatial"])
def on_engine(request):
    return lambda *prims, **options: world(*prims, **options).replace(PLANAR, PLANAR * (request.param == "planar"))


def test_a_probe_gives_gravity_and_the_sun_in_its_own_frame(tmp_path):
    dim = prim("DistantLight", "Earthshine", "float inputs:intensity = 3")
    ports = sampled(tmp_path, world(dim, sun(30, 90), probe(), probe(name="Turned", turn=(0, 90, 0)), g=3.7))
    assert (ports["/Probe.gravity_accel"][0], vector(ports, "/Probe.gravity")) == (3.7, [0, -3.7, 0])
    assert vector(ports, "/Probe.sun_mount") == approx([math.sqrt(0.75), 0.5, 0])
    assert vector(ports, "/Turned.sun_mount") == approx([0, 0.5, math.sqrt(0.75)])
    assert vector(ports, "/Probe.earth_mount") == [0, 0, 0]
    assert "/Probe.earth_elevation" not in ports


def test_a_probe_turns_with_the_body_that_it_is_inside(tmp_path, on_engine):
    carried = ball("Ball", spinning(90), probe(at=(0, -0.1, 0)), at=(0, 5, 0))
    ports = sampled(tmp_path, on_engine(sun(90, 0), carried, g=0), until=2)
    assert ports["/Ball/Probe.sun_mount_x"] == approx(np.sin(ports["time"] * math.pi / 2), abs=1e-4)
    assert ports["/Ball/Probe.sun_mount_y"] == approx(np.cos(ports["time"] * math.pi / 2), abs=1e-4)


def test_a_passing_body_casts_a_shadow(tmp_path, on_engine):
    ports = sampled(tmp_path, on_engine(sun(90, 0), probe(), box("Box", moving(1), at=(-1.6, 3, 0)), g=0), until=3)
    dark = ports["time"][ports["/Probe.sun_visible"] == 0]
    assert (dark.min(), dark.max()) == approx((1.1 + 0.125, 2.1 + 0.125), abs=0.125)


@pytest.mark.parametrize("ridge", [wall(at=(100.5, 0, 0), scale=(1, 20, 8)), terrain((-9, 0), (99, 0), (100, 10))])
@pytest.mark.parametrize(("radii", "share"), [(-1.1, 0), (-0.5, 0.1955), (0, 0.5), (0.5, 0.8045), (1.1, 1)])
def test_a_ridge_cuts_a_segment_from_the_sun(tmp_path, ridge, radii, share):
    ports = sampled(tmp_path, sun(math.degrees(math.atan(0.1)) + radii * SUN_RADIUS, 90), probe(), ridge)
    assert ports["/Probe.sun_visible"][0] == approx(share, abs=0.004)
    assert ports["/Probe.sun_irradiance"][0] == approx(1361 * ports["/Probe.sun_visible"][0])
    elevation, shown = math.atan(0.1) + math.radians(radii * SUN_RADIUS), ports["/Probe.sun_visible"][0]
    x, y, _ = vector(ports, "/Probe.sun_mount")  # in the dark, nothing is left for a model to normalise
    assert (x, y) == approx((shown * math.cos(elevation), shown * math.sin(elevation)), rel=1e-6, abs=0)


def test_a_script_turns_the_light_with_no_body_in_the_scene(tmp_path):
    script = 'fn on_start(me) { cmd("SetEnvironmentLight", #{sun_yaw: 1.0, sun_pitch: -0.5}); }'
    ports = sampled(tmp_path, sun(30, 0), probe(), script=script, until=0.02)
    expected = [math.cos(0.5) * math.sin(1), math.sin(0.5), math.cos(0.5) * math.cos(1)]
    assert vector(ports, "/Probe.sun_mount", 1) == approx(expected)
    assert (ports["/Sun.sun_azimuth"][1], ports["/Sun.sun_elevation"][1]) == (1, 0.5)


def test_a_wire_turns_the_light(tmp_path):
    light = sun(30, 0, "float inputs:intensity = 9", wire("inputs:sun_azimuth", "/Ball.outputs:roll"))
    ports = sampled(tmp_path, world(light, probe(), ball("Ball", spinning(30), at=(0, -5, 0)), g=0), until=1)
    assert ports["/Probe.sun_mount_x"][1:] == approx(math.sqrt(0.75) * np.sin(ports["/Ball.roll"][:-1]))
    assert ports["/Sun.sun_azimuth"][-1] == approx(math.radians(29.5))


UPRIGHT = Pose((0, 0, 0), ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
# Each is below zero inside a shape whose half size is (1, 1, 2).
DEPTHS = {
    "box": lambda x, y, z: np.maximum(np.maximum(abs(x), abs(y)) - 1, abs(z) - 2),
    "cylinder": lambda x, y, z: np.maximum(np.hypot(x, y) - 1, abs(z) - 2),
    "capsule": lambda x, y, z: np.hypot(np.hypot(x, y), np.maximum(abs(z) - 2, 0)) - 1,
    "cone": lambda x, y, z: np.maximum(np.hypot(x, y) - (2 - z) / 4, -2 - z),
    "sphere": lambda x, y, z: np.hypot(np.hypot(x, y), z) - 1,
    "plane": lambda x, y, z: z,
}
POINTS = st.tuples(*[st.integers(-40, 40).map(lambda tenths: tenths / 10)] * 3)


@pytest.mark.parametrize("kind", DEPTHS)
@settings(max_examples=80)
@given(start=POINTS, end=POINTS)
def test_a_ray_is_stopped_if_a_point_of_it_is_inside(kind, start, end):
    depths = DEPTHS[kind](*np.linspace(start, end, 2000).T)
    if depths[0] > 0.02 and abs(depths.min()) > 0.02 and (reach := math.dist(start, end)):
        way = tuple((np.subtract(end, start) / reach).tolist())
        assert Solids([Shape(kind, UPRIGHT, (1, 1, 2))], False).stops(start, way, reach) == (depths.min() < 0)


def test_no_ray_slips_through_a_mesh_of_many_patches():
    size = 30
    points = tuple((x, math.sin(x) * math.cos(z), z) for x in range(size) for z in range(size))
    corners = [x * size + z for x in range(size - 1) for z in range(size - 1)]
    triangles = tuple((at, at + side, at + size + 1) for at in corners for side in (1, size))
    solids = Solids([Shape("mesh", UPRIGHT, points=points, triangles=triangles)], False)
    for x, y, z in points:
        assert solids.stops((x, 5, z), (0, -1, 0), 5.01 - y)
        assert not solids.stops((x, 5, z), (0, -1, 0), 4.99 - y)
