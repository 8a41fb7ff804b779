"""A number keeps its unit along a wire, and only flows and loads add."""

import math

import pytest

from twins import MODELS, event, prim, problems, program, run, wire, write_twin


def port(name, unit):
    return f"double {name}" + (f' (\ncustomData = {{\nstring unit = "{unit}"\n}}\n)' if unit else "")


def scaling(factor=None, offset=None):
    given = {"factor": factor, "offset": offset}
    return "\n".join(f"double lunco:{kind}:u = {value}" for kind, value in given.items() if value is not None)


def chain(source, sink, scaled, scaled_on):
    """The number 2 goes from /A.v through /B.u, which has no unit, to /C.u."""
    return (
        prim("A", port("outputs:v = 2", source))
        + prim("B", wire("inputs:u", "/A.outputs:v"), scaled * (scaled_on == "B"))
        + prim("C", port("inputs:u", sink), wire("inputs:u", "/B.inputs:u"), scaled * (scaled_on == "C"))
    )


def summed(units, sink="", *lines):
    sources = prim("A", *(port(f"outputs:v{at} = {at + 1}", unit) for at, unit in enumerate(units)))
    both = wire("inputs:u", *(f"/A.outputs:v{at}" for at in range(len(units))))
    return sources + prim("B", port("inputs:u = 9", sink), both, *lines)


@pytest.fixture
def refusals(tmp_path, capsys):
    return lambda scene: [code for code, *_ in problems(capsys, write_twin(tmp_path, scene, MODELS))]


@pytest.mark.parametrize("scaled_on", "BC")
@pytest.mark.parametrize(
    ("source", "sink", "factor", "offset", "expected"),
    [
        ("kW", "W", -1, None, -2000),
        ("kW", "W", 1, None, 2000),
        ("kW", "W", -1000, None, -2000),
        ("kW", "W", 1000, 5, 2005),
        ("rad", "deg", 57.3, None, 114.6),
        ("deg", "rad", -1, None, -math.radians(2)),
        ("degC", "K", None, 273, 275),
        ("degC", "degF", 1.8, 32, 35.6),
        ("W", "W", 0.5, 1, 2),
        ("W/m2", "W", 0.25, None, 0.5),
        ("kW/m2", "kW", 2, None, 4),
        ("rpm", "Hz", 0.5, None, 1),
        ("1", "deg", 30, None, 60),
        ("%", "1", None, None, 0.02),
        ("%", "1", 0.01, None, 0.02),
        ("ppm", "1", -1, None, -2e-6),
    ],
)
def test_a_scaled_wire_converts_once(tmp_path, source, sink, factor, offset, expected, scaled_on):
    twin = write_twin(tmp_path, chain(source, sink, scaling(factor, offset), scaled_on))
    assert run(twin, 0).ports["/C.u"] == pytest.approx(expected)


@pytest.mark.parametrize("scaled_on", "BC")
@pytest.mark.parametrize(
    ("source", "sink", "factor", "offset"),
    [
        ("kW", "W", 900, None),
        ("kW", "W", 500, None),
        ("kW", "W", None, 5),
        ("degC", "K", None, 5),
        ("N", "W", -1, None),
        ("kW/m2", "W", 2, None),
        ("mA", "W", 28, None),
        ("A", "kW", 28, None),
        ("A.h", "J", 28, None),
        ("rpm", "Hz", -1, None),
        ("%", "1", 0.5, None),
        ("", "%", None, None),
    ],
)
def test_a_scaling_that_leaves_the_unit_in_doubt_is_refused(refusals, source, sink, factor, offset, scaled_on):
    assert refusals(chain(source, sink, scaling(factor, offset), scaled_on)) == ["unit-mismatch"]


@pytest.mark.parametrize(
    ("unit", "factor", "refused"), [("%", None, 1), ("ppm", None, 1), ("%", -1, 1), ("%", 0.01, 0), ("m", None, 0)]
)
def test_a_percentage_needs_a_unit_or_a_factor_to_enter_a_model(refusals, unit, factor, refused):
    model = program("G", "Gain.mo", wire("inputs:u", "/A.outputs:v"), scaling(factor))
    assert refusals(prim("A", port("outputs:v = 50", unit)) + model) == ["unit-mismatch"] * refused


def test_a_percentage_is_no_trigger(refusals):
    assert refusals(prim("A", port("outputs:v = 1", "%")) + event("full", "/A.outputs:v")) == ["unit-mismatch"]


@pytest.mark.parametrize("unit", ["N", "kN", "N.m", "W", "A", "kg", "kg/s", "L/min", "kbit/s", "W/m2"])
def test_flows_and_loads_add(tmp_path, unit):
    assert run(write_twin(tmp_path, summed([unit, unit])), 0).ports["/B.u"] == 3


@pytest.mark.parametrize("unit", ["V", "K", "degC", "m", "m/s", "Pa", "%", "1", "", "J", "A.h", "Hz", "rad"])
def test_levels_do_not_add(refusals, unit):
    assert refusals(summed([unit, unit])) == ["summed-sources"]


def test_levels_have_a_mean(tmp_path):
    assert run(write_twin(tmp_path, summed(["K", "K"], "K", scaling(0.5))), 0).ports["/B.u"] == 1.5


def test_each_term_of_a_sum_is_converted(tmp_path, refusals):
    assert run(write_twin(tmp_path, summed(["kW", "W"], "W", scaling(-1))), 0).ports["/B.u"] == -1002
    assert refusals(summed(["kW", "W"], "W", scaling(1000))) == ["unit-mismatch"]
    model = program("G", "Gain.mo", wire("inputs:u", "/A.outputs:v0", "/A.outputs:v1"))
    assert refusals(summed(["kW", "W"], "W") + model) == ["unit-mismatch"]


@pytest.mark.parametrize(("name", "expected"), [("force_y", []), ("com_x", ["summed-sources"])])
def test_a_sum_with_no_unit_is_judged_by_the_port_that_it_reaches(refusals, name, expected):
    plane = prim("World", "uniform bool lunco:physics:planar = true", kind="PhysicsScene")
    meta = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
    ball = prim("Ball", wire(f"inputs:{name}", "/B.inputs:u"), kind="Sphere", meta=meta)
    assert refusals(plane + summed(["", ""]) + ball) == expected


@pytest.mark.parametrize(("second", "expected"), [("v0", ["summed-sources"]), ("v1", [])])
def test_one_force_pushes_a_body_in_one_frame(refusals, second, expected):
    plane = prim("World", "uniform bool lunco:physics:planar = true", kind="PhysicsScene")
    meta = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
    wires = wire("inputs:force_y", "/A.outputs:v0"), wire("inputs:force_local_y", f"/A.outputs:{second}")
    forces = prim("A", port("outputs:v0 = 1", "N"), port("outputs:v1 = 1", "N"))
    assert refusals(plane + forces + prim("Ball", *wires, kind="Sphere", meta=meta)) == expected
