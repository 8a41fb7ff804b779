"""Values that a model, a sum or a lag only passes on, and values that stand for others, beside their sound twins."""

import pytest

from judged import judged_twin, ran
from physics.stages import BODY, SOLID, ball, box, drive, joint, moving, prim, program, world
from physics.test_orbits import PLATEAU, TERRAIN, moon, site
from verdicts.test_blind_readings import says
from verdicts.test_unheeded_values import space

HOIST = joint("Prismatic", "", "B", drive("linear", stiffness=1000, damping=200, maxForce=10), axis="Y")


def reading(**sources):
    return program("M", "M.mo", *(f"float inputs:{name}.connect = <{it}>" for name, it in sources.items()))


CHAIN = "\n".join([program("A", "A.mo"), reading(u="/A.outputs:y")])
PLANE = prim("Plane", "Ground", 'uniform token axis = "Y"', api=[SOLID])


@pytest.mark.parametrize(
    ("formula", "constraint", "measure", "why"),
    [
        ("T - 273.15", "s.x <= 330 [K]", "", "less 273.15"),
        ("T - ice", "s.x <= 330 [K]", ", take: last", "less 273.15"),
        ("max(T, 280) - 273.15", "330 [K] - s.x >= 5 [K]", "", "less 273.15"),
        ("T - 273.15", "s.x <= 400 [K]", "", ""),
        ("T - 273.15", "s.x >= 5 [K]", "", ""),
        ("T - ice", "s.x <= 120 [K]", "", ""),
        ("T - 273.15", "s.x <= 330 [K]", ", difference: true", ""),
        ("T - bare", "s.x <= 330 [K]", "", "less 273.15"),
        ("273.15 + 0.9 * (T - 273.15)", "s.x <= 390 [K]", "", ""),
        ("T - 32", "s.x <= 350 [K]", "", ""),
        ("T - 60", "s.x <= 330 [K]", "", ""),
    ],
)
def test_a_level_less_the_ice_point_must_hold_as_a_level_too(tmp_path, formula, constraint, measure, why):
    model = f"""model M parameter Real ice(unit = "K") = 273.15, bare = 273.15;
      Real T(unit = "K", start = 300, fixed = true);
      output Real y(unit = "K") = {formula}; equation der(T) = 80; end M;"""
    says(tmp_path, why, program("M", "M.mo"), constraint, f"port: /M.y{measure}", **{"M.mo": model})


def test_so_must_a_cold_one_that_is_wired_on(tmp_path):
    files = {
        "A.mo": 'model A Real T(unit = "K") = 100 + time; output Real y(unit = "K") = T - 273.15; end A;',
        "M.mo": 'model M input Real u(unit = "K"); output Real y(unit = "K") = u; end M;',
    }
    says(tmp_path, "less 273.15", CHAIN, "s.x <= 90 [K]", "port: /M.y", **files)


@pytest.mark.parametrize(
    ("formula", "limit", "why"),
    [("k * u", 25, "the maxForce of /J"), ("u + u + k", 25, "the maxForce of /J"), ("k * u + time", 25, "")],
)
def test_a_cap_is_followed_through_a_model(tmp_path, formula, limit, why):
    model = f'model M parameter Real k = 2; input Real u(unit = "N"); output Real y(unit = "N") = {formula}; end M;'
    scene = space(box("B"), HOIST, reading(u="/J.outputs:force"))
    says(tmp_path, why, scene, f"s.x <= {limit} [N]", "port: /M.y", **{"M.mo": model})


@pytest.mark.parametrize(("most", "why"), [(10, "/J and the maxForce of /K"), (100, "")])
def test_a_sum_is_capped_if_each_term_is(tmp_path, most, why):
    second = joint("Prismatic", "", "C", drive("linear", stiffness=99, damping=99, maxForce=most), axis="Y", name="K")
    model = 'model M input Real u(unit = "N"), v(unit = "N"); output Real y(unit = "N") = u + v; end M;'
    scene = space(box("B"), box("C", "bool physics:collisionEnabled = false"), HOIST, second)
    scene += reading(u="/J.outputs:force", v="/K.outputs:force")
    says(tmp_path, why, scene, "s.x <= 120 [N]", "port: /M.y", **{"M.mo": model})


@pytest.mark.parametrize(("floor", "why"), [(-1, "where the ground holds it"), (0.5, "")])
def test_the_ground_is_followed_through_a_model(tmp_path, floor, why):
    model = 'model M parameter Real leg = 1; input Real u(unit = "m"); output Real y(unit = "m") = u - leg; end M;'
    scene = world(PLANE, ball("B", at=(0, 5, 0)), reading(u="/B.outputs:position_y"))
    says(tmp_path, why, scene, f"s.x >= {floor} [m]", "port: /M.y, from: 0.1", **{"M.mo": model})


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        ("k * mod(x, 360)", "y = u", "from 0 to 360"),
        ("mod(x, 360)", "y = k * u", "from 0 to 360"),
        ("mod(x, 360)", "der(y) = (u - y) / tau", "from 0 to 360"),
        ("57.3 * atan2(sin(x / 99), cos(x / 99))", "tau * der(y) + y = k * u", "in any run"),
        ("x", "der(y) = (mod(u, 360) - y) / tau", "from 0 to 360"),
        ("mod(x, 360)", "der(y) = u", ""),
        ("k * mod(x, 100)", "y = k * u", ""),
        ("x / 2", "der(y) = (u - y) / tau", ""),
    ],
)
def test_a_wrapped_angle_is_followed_through_a_gain_and_a_lag(tmp_path, first, second, why):
    files = {
        "A.mo": f"model A parameter Real k = 1; Real x; output Real y = {first}; equation der(x) = 800; end A;",
        "M.mo": f"model M parameter Real k = 1, tau = 0.1; input Real u; output Real y; equation {second}; end M;",
    }
    says(tmp_path, why, CHAIN, "s.x <= 540", "port: /M.y", **files)


@pytest.mark.parametrize(
    ("scene", "attributes", "status"),
    [
        (1.62, "attribute g = 9.81 [m/s^2];", "inconclusive"),
        (9.81, "attribute g = 1.625 [m/s^2]; attribute weight = 10 [kg] * g;", "inconclusive"),
        (1.62, "attribute pull = -3.72 [m/s^2];", "inconclusive"),
        (1.62, "attribute g = 1.625 [m/s^2];", "pass"),
        (1.62, "attribute g = 1.62 [m/s^2]; attribute home = 9.81 [m/s^2];", "pass"),
        (1.62, "attribute g0 = 9.81 [m/s^2]; attribute exhaust = 300 [s] * g0;", "pass"),
        (1.62, "attribute g0 = 9.80665 [m/s^2]; attribute braking = 4 [m/s^2];", "pass"),
    ],
)
def test_gravity_is_known_by_its_size(tmp_path, scene, attributes, status):
    falling = world(ball("B"), g=scene)
    row = ran(judged_twin(tmp_path, falling, {}, "s.x <= 20 [m/s]", "port: /B.speed", 1, f"attribute x; {attributes}"))
    assert (row.status, "gravityMagnitude" in row.reason) == (status, status != "pass"), row.reason


@pytest.mark.parametrize(
    ("own", "tank", "port", "why"),
    [
        ("float physics:mass = 10", "", "mass", "its shapes give 55 kg"),
        ("", "bool physics:collisionEnabled = false", "mass", "its shapes give 55 kg"),
        ("float physics:mass = 10\nfloat inputs:force_x = 9", "", "speed", "its shapes give 55 kg"),
        ("float physics:mass = 10", "", "speed", ""),
        ("float physics:mass = 58", "", "mass", ""),
    ],
)
def test_a_body_weighs_no_less_than_its_shapes(tmp_path, own, tank, port, why):
    api = [SOLID, "PhysicsMassAPI"]
    shapes = (
        prim("Cube", "Hull", "float physics:mass = 5", api=api),
        prim("Cube", "Tank", "float physics:mass = 50", tank, api=api),
    )
    scene = world(prim("Xform", "B", own, moving(1), *shapes, api=[BODY, "PhysicsMassAPI"]))
    says(tmp_path, why, scene, f"s.x <= 60 [{'kg' if port == 'mass' else 'm/s'}]", f"port: /B.{port}, take: max")


@pytest.mark.parametrize(("floor", "why"), [(0, "always holds"), (100, "")])
def test_a_terrain_is_a_floor_too(tmp_path, floor, why):
    scene = "\n".join([site(), moon(tick=0.1), TERRAIN, ball("B", at=(0, 500, 0))])
    says(tmp_path, why, scene, f"s.x >= {floor} [m]", "port: /B.ground_altitude", **PLATEAU)
