"""Where neither run is near the truth, their difference is no error bar."""

import pytest

from judged import judged_twin, verified
from twins import program, ticking, wire


def store(rate):
    return f"output Real y(start = 0, fixed = true); equation der(y) = {rate};"


def result(folder, a, b, constraint, measure="port: /A.y, take: last", tick=0.5, until=2, is_loop=True):
    files = {"A.mo": f"model A input Real u; {a} end A;", "B.mo": f"model B input Real u; {b} end B;"}
    files["C.mo"] = "model C input Real u; output Real y = 2 * u, apart = time; end C;"
    scene = ticking(tick) + program("A", "A.mo", wire("inputs:u", "/B.outputs:y") if is_loop else "double inputs:u = 1")
    scene += program("B", "B.mo", wire("inputs:u", "/A.outputs:y"))
    scene += program("C", "C.mo", wire("inputs:u", "/A.outputs:y")) + program("D", "C.mo", "double inputs:u = 1")
    return verified(judged_twin(folder, scene, files, constraint, measure, until))


@pytest.mark.parametrize(("offset", "limit"), [(0, 40), (300, 340)])
def test_a_resonance_of_50_that_both_runs_undersample_does_not_pass(tmp_path, offset, limit):
    drive = "output Real y = u * sin(2 * 3.14159265 * 64 * time);"
    mode = f"""output Real y = {offset} + x; Real x(start = 0, fixed = true), v(start = 0, fixed = true);
        equation der(x) = v; der(v) = 402.1239^2 * (u + 0.1 - x) - 0.02 * 402.1239 * v;"""
    row = result(tmp_path, drive, mode, f"s.x <= {limit}", "port: /B.y, take: max", tick=1, until=1, is_loop=False)
    assert row.status == "inconclusive"
    assert "/B rings at 64 Hz" in row.reason


@pytest.mark.parametrize(("gain", "port", "limit"), [(1e6, "/A.y", 0.5), (1e6, "/C.y", 1)])
def test_stiffly_coupled_stores_that_reach_1_do_not_pass(tmp_path, gain, port, limit):
    a, b = store(f"1 + {gain} * (u - y)"), store(f"{gain} * (u - y)")
    row = result(tmp_path, a, b, f"s.x <= {limit}", f"port: {port}, take: last")
    assert row.status == "inconclusive"
    assert "/A and /B feed each other" in row.reason


def test_a_stiff_loop_leaves_the_rest_of_the_scene_alone(tmp_path):
    a, b = store("1 + 1e6 * (u - y)"), store("1e6 * (u - y)")
    assert result(tmp_path, a, b, "s.x <= 11", "port: /D.apart, take: last").status == "pass"


@pytest.mark.parametrize(
    "plant",
    [store("u - y"), f"Real v(start = 0, fixed = true); {store('v - y')} der(v) = 1e4 * (u - v);"],
    ids=["slow", "with a fast actuator"],
)
def test_a_fast_filter_round_a_slow_plant_passes(tmp_path, plant):
    row = result(tmp_path, plant, store("1e4 * (1 - u - y)"), "s.x <= 0.8")
    assert (row.status, row.observed) == ("pass", pytest.approx(0.5, rel=0.3))
