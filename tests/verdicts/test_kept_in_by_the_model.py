"""Checks that a model's own equations keep from failing, beside their sound twins."""

import pytest

from judged import judged_twin, ran
from twins import prim, program, ticking

# One model for all, so that it is compiled once. x falls from 1 to -1.
MODEL = """model A parameter Real stop = 0, top = 5, rating = 3; Real x(start = 1, fixed = true);
  output Real floored = max(0, x), chosen = if x < 0 then 0 else x, held = min(max(x, 0.2), 5), capped = min(x, 0.5);
  output Real stopped = max(stop, x), rated = rating, size = abs(x) + 1, stub = 0;
  output Real profile = if time < 1 then 2 * time else 2, load = if x < 0 then 5 else 20, wave = sin(time);
  output Boolean never = x < -3 and x > 3, outside = x < -3 or x > 3, always = x < 3 or x > -3, heavy = load > 30;
  output Integer mode = if x > top then 1 elseif x > top + 2 then 2 else 0;
  output Real on = if x > 5 then 1 else 0, weak = 0.4 * on; output Boolean over = on > 1;
  output Boolean third = (if x > 5 then 1 else 3) == 2;
  output Integer trips(start = 0, fixed = true), faults(start = 0, fixed = true);
  output Boolean latched(start = false, fixed = true);
  equation der(x) = -1;
  when never then trips = pre(trips) + 1; latched = true; end when;
  when outside then faults = pre(faults) + 1; end when;
end A;"""
WIRED = """model B input Real u; output Real y = 2 * u, floored = max(0, u), cut = min(u, 0.5);
  output Real command = min(50, max(0, 100 * (1 - u))); end B;"""
STOPPED = """model C parameter Real w = 300, top = 1; output Real x(start = 0, fixed = true),
  left(start = 10, fixed = true), soc(start = 0.9, fixed = true), own(start = 0.9, fixed = true),
  turn(start = 0, fixed = true), slow(start = 0, fixed = true), n(start = 0, fixed = true);
  output Real wrapped = mod(w * time + 180, 360) - 180, angle = 57.3 * atan2(sin(w * time / 99), cos(w * time / 99));
  output Real sine = sin(x), arc = acos(cos(x)), saw = mod(time, 1), wave = sin(w * time / 99), lit = 100 * cos(x);
  output Real shifted = x - 5; output Boolean cool = x < 1, late = time > 1, hot = x > 1, past = x > top;
  equation der(x) = 1; der(turn) = w; der(left) = if left > 0 then -w else 0; der(slow) = if slow < 9 then 1 else 0;
  der(soc) = (if soc >= 1 and w > 0 or soc <= 0 and w < 0 then 0 else w) / 900; der(own) = if own < top then 1 else 0;
  when turn >= 360 then reinit(turn, 0); end when; when x > 1 and pre(n) > 0 then n = pre(n) + 1; end when;
end C;"""
FILES = {"A.mo": MODEL, "B.mo": WIRED, "C.mo": STOPPED}


def says(folder, constraint, measure, why, more=""):
    """No reason means that it passes."""
    row = ran(judged_twin(folder, ticking(0.1) + program("A", "A.mo") + more, FILES, constraint, measure, 2))
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


@pytest.mark.parametrize(
    ("port", "constraint", "why"),
    [
        ("floored", "s.x >= 0", "is at least 0 in any run, by the equation of /A.floored (A.mo:2)"),
        ("chosen, take: mean", "s.x >= 0", "is at least 0 in"),
        ("held", "s.x >= 0.1 and s.x <= 6", "from 0.2 to 5"),
        ("held", "s.x >= 0.1 and s.x <= 2", "from 0.2 to 5"),
        ("capped, take: max", "s.x <= 0.6", "at most 0.5"),
        ("size", "s.x >= 0", "at least 1"),
        ("stub", "s.x <= 10", "is 0 in any run"),
        ("never", "s.x < 0.5", "is 0 in any run"),
        ("always", "s.x > 0.5", "is 1 in any run"),
        ("mode", "s.x != 2", "`x > top + 2` can never run"),
        ("trips", "s.x == 0", "`never` can never run"),
        ("latched", "s.x < 0.5", "`never` can never run"),
        ("floored", "s.x >= 0 and s.x <= 2", ""),
        ("capped", "s.x >= -2", ""),
        ("stopped", "s.x >= 0", ""),
        ("rated", "s.x <= 4", ""),
        ("profile", "s.x <= 3", ""),
        ("load", "s.x <= 30", ""),
        ("wave", "s.x <= 2", ""),
        ("faults", "s.x == 0", ""),
    ],
)
def test_a_limit_that_no_value_could_break(tmp_path, port, constraint, why):
    says(tmp_path, constraint, f"port: /A.{port}", why)


@pytest.mark.parametrize("port", ["never", "stub", "weak", "over", "third", "outside", "heavy"])
def test_an_event_that_could_not_come(tmp_path, port):
    body = f'token lunco:event:name = "trip"\nfloat inputs:trigger.connect = </A.outputs:{port}>'
    why = f"trip could not come in any run, by the equation of /A.{port}" * (port not in ("outside", "heavy"))
    says(tmp_path, "s.x == 0", "count_of: trip", why, prim("Trip", body, kind="LunCoEvent"))


@pytest.mark.parametrize(
    ("source", "port", "constraint", "why"),
    [
        ("floored", "y", "s.x >= 0", "/A.floored"),
        ("x", "floored", "s.x >= 0", "/B.floored"),
        ("x", "cut", "s.x <= 0.6", "/B.cut"),
        ("x", "command", "s.x <= 50", "/B.command"),
        ("x", "command", "s.x >= -1", "/B.command"),
        ("x", "command", "s.x >= 0 and s.x <= 60", ""),
        ("stopped", "y", "s.x >= 0", ""),
    ],
)
def test_a_clamp_is_followed_through_wires(tmp_path, source, port, constraint, why):
    wired = program("B", "B.mo", f"float inputs:u.connect = </A.outputs:{source}>")
    says(tmp_path, constraint, f"port: /B.{port}", why, wired)


@pytest.mark.parametrize(
    ("port", "constraint", "why"),
    [
        ("turn", "s.x <= 540", "came to 360, where the equations of /C.turn (C.mo:3)"),
        ("wrapped", "s.x <= 270", "from -180 to 180"),
        ("angle", "s.x <= 270", "from -180.013 to 180.013"),
        ("sine", "s.x <= 5", "from -1 to 1"),
        ("arc", "s.x <= 5", "from 0 to 3.14159"),
        ("left", "s.x >= -0.001", "came to 0,"),
        ("soc", "s.x <= 1.005", "came to 1,"),
        ("x, while: /C.cool", "s.x <= 1.5", "at most 1 whenever /C.cool (C.mo:6) is up"),
        ("x, while: /C.shifted < -4", "s.x <= 1.5", "ties it to /C.shifted"),
        ("shifted, while: /C.x < 1", "s.x <= -3.5", "ties it to /C.x"),
        ("x, while: /C.shifted > -4", "s.x <= 2.5", ""),
        ("x, while: /C.saw < 0.5", "s.x <= 2.5", ""),
        ("n", "s.x <= 0", "is 0 in any run"),
        ("arc", "s.x <= 3", ""),
        ("saw", "s.x <= 2", ""),
        ("wave", "s.x <= 2", ""),
        ("lit", "s.x <= 150", ""),
        ("soc, take: last", "s.x >= 0.99", ""),
        ("soc", "s.x >= 0.5 and s.x <= 1.005", ""),
        ("soc", "s.x <= 1.5", ""),
        ("own", "s.x <= 1.005", ""),
        ("slow", "s.x <= 9.01", ""),
        ("x, while: /C.cool", "s.x >= -1", ""),
        ("x, while: /C.late", "s.x <= 3", ""),
    ],
)
def test_a_wrap_a_stop_or_a_flag_of_the_models_own(tmp_path, port, constraint, why):
    says(tmp_path, constraint, f"port: /C.{port}", why, program("C", "C.mo"))


@pytest.mark.parametrize(
    ("flag", "take", "limit", "why"),
    [
        ("hot", "max", 1.5, "at most 1 whenever /C.hot"),
        ("hot", "last", 1.5, ""),
        ("past", "max", 1.5, ""),
        ("late", "max", 1.5, ""),
    ],
)
def test_a_window_that_its_own_value_closes_could_not_fail(tmp_path, flag, take, limit, why):
    body = f'token lunco:event:name = "up"\nfloat inputs:trigger.connect = </C.outputs:{flag}>'
    scene = program("C", "C.mo") + prim("Up", body, kind="LunCoEvent")
    says(tmp_path, f"s.x <= {limit}", f"port: /C.x, take: {take}, to: up", why, scene)


@pytest.mark.parametrize(
    ("flag", "constraint", "status"),
    [
        ("hot", "s.on implies s.x >= 0.5", "inconclusive"),
        ("hot", "not s.on implies s.x <= 1.5", "inconclusive"),
        ("hot", "s.on implies s.x <= 2.5", "pass"),
        ("past", "s.on implies s.x >= 0.5", "pass"),
    ],
)
def test_a_condition_that_tests_the_value_itself_could_not_fail(tmp_path, flag, constraint, status):
    measures, attributes = {"x": "port: /C.x", "on": f"port: /C.{flag}"}, "attribute x; attribute on : Boolean;"
    twin = judged_twin(tmp_path, ticking(0.1) + program("C", "C.mo"), FILES, constraint, measures, 2, attributes)
    assert (row := ran(twin)).status == status, row.reason
