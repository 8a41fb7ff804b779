"""What lies between two steps of a moving ray or of a shaken body, and rays that see only their own craft."""

import pytest

from judged import judged_twin, ran, verified
from physics.stages import (
    ON_BOTH_ENGINES,
    SOLID,
    ball,
    box,
    drive,
    ground,
    joint,
    moving,
    prim,
    program,
    ray,
    spinning,
    terrain,
    world,
)

RANGE = "port: /B/Ray.ray_distance"
READER = 'model M input Real u(unit="m"); output Real y(unit="m"); equation y = u - 0.1; end M;'


def block(name, at, scale):
    return prim("Cube", name, "double size = 1", api=[SOLID], at=at, scale=scale)


FLIER = ball("B", moving(30), ray(), at=(0, 5, 0))
MAST = block("Mast", (2.03, 2, 0), (0.004, 4, 1))
WIRE = prim("Cylinder", "Wire", "double radius = 0.002", api=[SOLID], at=(2.03, 3.998, 0))
SLABS = block("A", (-7.97, 1, 0), (20, 2, 4)), block("C", (12.034, 1, 0), (20, 2, 4))
SLOT = terrain((-9, 2), (2.03, 2), (2.031, 0), (2.033, 0), (2.034, 2), (20, 2))
SHARD = box("Shard", moving(-30), at=(2.03, 3.95, 0), scale=(0.004, 0.1, 0.1))


@ON_BOTH_ENGINES
@pytest.mark.parametrize(
    ("prims", "constraint", "truth"),
    [
        ((ground(), FLIER, MAST), "s.x >= 2 [m]", 1),
        ((ground(), FLIER, WIRE), "s.x >= 2 [m]", 1),
        ((ground(), FLIER, *SLABS), "s.x <= 4 [m]", 5),
        ((FLIER, SLOT), "s.x <= 4 [m]", 5),
        ((ground(), FLIER, SHARD), "s.x >= 2 [m]", 1),
        ((ground(), ball("B", ray(), at=(0, 5, 0)), SHARD), "s.x >= 2 [m]", 1),
        ((ground(), ball("B", spinning(170), ray(), at=(0.03, 5.998, 0)), WIRE), "s.x >= 3 [m]", 8**0.5),
    ],
    ids=["mast", "wire", "gap", "slot", "both-move", "barrier", "scan"],
)
def test_a_ray_meets_what_lies_between_its_substeps(tmp_path, planar, prims, constraint, truth):
    row = ran(judged_twin(tmp_path, world(*prims, g=0, planar=planar), {}, constraint, RANGE, 0.3))
    assert (row.status, row.observed) == ("fail", pytest.approx(truth, abs=0.01))


@ON_BOTH_ENGINES
@pytest.mark.parametrize(
    ("thin", "status"),
    [(MAST, "inconclusive"), (SHARD, "inconclusive"), (block("Stub", (2.03, 0.1, 0), (0.004, 0.2, 1)), "pass")],
    ids=["mast", "shard", "stub"],
)
def test_a_model_is_shown_what_its_ray_skipped(tmp_path, planar, thin, status):
    reader = program("M", "M.mo", "float inputs:u.connect = </B/Ray.outputs:ray_distance>")
    scene = world(ground(), FLIER, thin, reader, g=0, planar=planar)
    row = verified(judged_twin(tmp_path, scene, {"M.mo": READER}, "s.x >= 2 [m]", "port: /M.y", 0.1))
    assert (row.status, "becomes fail" in row.reason) == (status, status != "pass"), row.reason


@pytest.mark.parametrize(("x", "status"), [(2.03, "inconclusive"), (-2, "pass")])
def test_a_script_is_shown_the_mast_that_its_own_ray_skipped(tmp_path, x, status):
    script = 'fn on_tick(me) { let p = world_pos(find("/B")); if terrain_height(p[0], p[2]) > 3.5 { emit("low"); } }'
    scene = world(ground(), FLIER, block("Mast", (x, 2, 0), (0.004, 4, 1)), program("S", "s.rhai"), g=0)
    row = verified(judged_twin(tmp_path, scene, {"s.rhai": script}, "s.x == 0", "count_of: low", 0.2))
    assert (row.status, "becomes fail" in row.reason) == (status, status != "pass"), row.reason


def shaken(folder, formula, unit, prims, constraint, port):
    model = f'model M output Real y(unit="{unit}"); Real w = 6.28318530717959 * time; equation y = {formula}; end M;'
    scene = world(program("M", "M.mo"), *prims, g=0)
    return verified(judged_twin(folder, scene, {"M.mo": model}, constraint, f"port: /B.{port}", 0.1))


@pytest.mark.parametrize(("hertz", "why"), [(60, "only its samples"), (480, "only its samples"), (2, "")])
def test_a_table_that_is_shaken_in_time_with_the_tick(tmp_path, hertz, why):
    table = ball("B", "bool physics:kinematicEnabled = true", "float inputs:position_x.connect = </M.outputs:y>")
    row = shaken(tmp_path, f"0.001 * sin({hertz} * w)", "m", [table], "s.x <= 1 [m/s]", "speed")
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


PUSHED = ball("B", "float inputs:force_x.connect = </M.outputs:y>", mass=1)


@pytest.mark.parametrize(("stiffness", "why"), [(568489, "may ring at 120 Hz"), (1000, "")])
def test_a_load_that_keeps_time_with_a_spring(tmp_path, stiffness, why):
    spring = joint("Prismatic", "", "B", drive("linear", stiffness=stiffness, damping=1), axis="X")
    row = shaken(tmp_path, "10 * sin(120 * w)", "N", [PUSHED, spring], "s.x <= 2 [m/s]", "speed")
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def test_both_sides_of_a_fast_swing_are_shown(tmp_path):
    formula = "10 * sin(240 * w) + 3 * sin(240 * w) ^ 2"
    assert shaken(tmp_path, formula, "N", [PUSHED], "s.x >= -5 [m/s^2]", "acceleration_x").status == "inconclusive"


@ON_BOTH_ENGINES
@pytest.mark.parametrize(
    ("reach", "aside", "push", "port", "why"),
    [
        (100, 0, 50, RANGE, "only ever hit /F"),
        (100, 0, 50, "port: /M.y", "only ever hit /F"),
        (100, 2, 50, RANGE, ""),
        (2, 0, 50, "port: /M.y", ""),
        (100, 0, 0, RANGE, ""),
    ],
    ids=["altimeter", "read", "clear", "gauge", "rig"],
)
def test_a_ray_on_its_own_sprung_foot(tmp_path, planar, reach, aside, push, port, why):
    sensor = ray(f"float lunco:raycast:maxDistance = {reach}")
    hull = box("B", f"float inputs:force_y = {push}", sensor, at=(0, 5, 0))
    foot = box("F", moving(0, -0.5), mass=1, at=(aside, 3, 0))
    spring = drive("linear", stiffness=100, damping=1)
    strut = joint("Prismatic", "B", "F", spring, axis="Y", anchors=[(aside, -2, 0), (0, 0, 0)])
    reader = program("M", "M.mo", "float inputs:u.connect = </B/Ray.outputs:ray_distance>")
    scene = world(ground(), hull, foot, strut, reader, g=0, planar=planar)
    row = ran(judged_twin(tmp_path, scene, {"M.mo": READER}, "s.x >= 0.5 [m]", port, 1))
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def radio(name, **place):
    return prim("Xform", name, "bool lunco:linkNode = true", f'string lunco:link:class = "{name.lower()}"', **place)


@pytest.mark.parametrize(("x", "status"), [(1.3, "inconclusive"), (-1.3, "pass")])
@pytest.mark.parametrize("port", ["/B/Sky.sun_visible", "/B/Car.link_base_connected"])
def test_a_line_of_sight_is_followed_between_its_looks(tmp_path, x, status, port):
    overhead = prim("DistantLight", "Sun", turn=(-90, 0, 0))
    car = ball("B", moving(3), prim("Xform", "Sky", api=["LunCoEnvironmentProbeAPI"]), radio("Car"), radius=0.01)
    beam = prim("Cube", "Beam", "bool lunco:occluder = true", at=(x, 0.2, 0), scale=(0.005, 0.005, 1))
    scene = world(overhead, car, radio("Base", at=(1.3, 50, 0)), beam, g=0)
    row = verified(judged_twin(tmp_path, scene, {}, "s.x >= 0.5", f"port: {port}", 1))
    assert (row.status, "with finer steps" in row.reason) == (status, status != "pass"), row.reason
