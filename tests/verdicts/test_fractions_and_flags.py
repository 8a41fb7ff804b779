"""Fractions with no unit against a percentage, a window at the last instant, and `==` on what a wire brings."""

import pytest

from judged import judged_twin, ran
from twins import command, program, ticking, wire

RIG = """model Rig parameter Real cap(unit = "J") = 10; Real E(unit = "J", start = 10, fixed = true);
  output Real soc = E / cap, percent = 100 * E / cap, step = floor(time), capped = min(1, time), saw = mod(time, 2);
  output Boolean tx = mod(time, 2) < 0.5; equation der(E) = -1; end Rig;"""
TRIP = "model Trip input Real u = 0;\n output Real y = if u == 1 then 1 else 0; end Trip;"


def twin(folder, constraint, measure, scene=""):
    scene = ticking(0.25) + program("R", "Rig.mo") + scene
    return judged_twin(folder, scene, {"Rig.mo": RIG, "Trip.mo": TRIP}, constraint, measure, 4)


@pytest.mark.parametrize(
    ("constraint", "measure", "status"),
    [
        ("s.x >= 55 ['%']", "port: /R.soc", "pass"),
        ("s.x >= 65 ['%']", "port: /R.soc", "fail"),
        ("s.x >= 65 ['%']", "port: /R.percent", "error"),
        ("s.x <= 30 ['%']", "port: /R.tx, take: mean", "pass"),
        ("s.x <= 20 ['%']", "port: /R.tx, take: mean", "fail"),
        ("s.x <= 0.8 [s] and s.x >= 0.2 [s]", "take: duration, while: /R.tx", "pass"),
        ("s.x <= 0.2 [s]", "take: duration, while: /R.tx", "fail"),
    ],
)
def test_verdicts(tmp_path, constraint, measure, status):
    row = ran(twin(tmp_path, constraint, measure))
    assert row.status == status, row.reason


def test_a_parameter_is_said_to_be_no_port(tmp_path, capsys):
    assert "is a parameter" in str(
        command(capsys, "verify", twin(tmp_path, "s.x < 1 [J]", "port: /R.E, minus: /R.cap"))
    )


@pytest.mark.parametrize(("source", "moves"), [("soc", True), ("saw", True), ("step", False), ("capped", False)])
def test_a_wire_may_not_bring_a_moving_value_to_an_exact_test(tmp_path, capsys, source, moves):
    scene = program("T", "Trip.mo", wire("inputs:u", f"/R.outputs:{source}"))
    _, report = command(capsys, "run", twin(tmp_path, "s.x < 2", "port: /T.y", scene))
    assert [it["line"] for it in report.get("diagnostics", []) if it["code"] == "modelica-exact-test"] == [2] * moves
