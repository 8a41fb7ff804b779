"""A value that a `when` never assigned is no measurement. A count or a flag that stays put is one."""

import pytest

from judged import judged_twin, ran, verified
from twins import MODELS, event, prim, program, run, ticking, wire

MODEL = """model Fall
  parameter Real height = 100;
  Real h(start = height, fixed = true);
  Real v(start = 0, fixed = true);
  discrete output Real speed(start = 0, fixed = true);
  discrete output Real begun;
  output Real energy = speed ^ 2 / 2;
  discrete output Real count(start = 0, fixed = true);
  discrete output Real peak(start = 0, fixed = true);
  discrete output Real record_(start = 0, fixed = true);
  discrete output Real flag(start = 0, fixed = true);
  discrete output Real held;
  discrete output Real pair[2](each start = 0, each fixed = true);
  discrete output Real guarded(start = 0, fixed = true);
  discrete output Real first(start = -1, fixed = true);
  discrete output Real polled(start = 0, fixed = true);
  discrete output Real highest(start = 0, fixed = true);
  output Real gated = if flag > 0 then speed else 0;
  output Real change = speed - held;
  output Boolean hard(start = false, fixed = true);
  output Real down = if h < 0 then 1 else 0;
equation
  der(h) = -v;
  der(v) = 1;
  when h < 0 then
    speed = v;
    count = pre(count) + 1;
    peak = max(pre(peak), v);
    flag = 1;
    hard = v > 2;
  end when;
  when initial() then begun = 0; elsewhen h < 0 then begun = v; end when;
  when {initial(), h < 0} then held = v; end when;
  when v > pre(record_) + 5 then record_ = v; end when;
  when h < 0 then pair = {v, h}; end when;
  when h < 0 and pre(first) < 0 then first = v; end when;
  when sample(0, 0.25) then polled = if h < 0 then v else pre(polled); end when;
  when h < 0 then highest = if v > pre(highest) then v else pre(highest); end when;
algorithm
  when h < 0 then
    guarded := v;
  end when;
end Fall;"""


def twin(folder, port, height=100, take="take: last"):
    parts = (
        program("F", "Fall.mo", f"double inputs:height = {height}"),
        program("K", "Gain.mo", wire("inputs:u", "/W/F.outputs:speed")),
        event("touchdown", "/W/F.outputs:down"),
    )
    scene, files = ticking(0.1) + prim("W", *parts, kind="Xform"), {**MODELS, "Fall.mo": MODEL}
    limit = 0.5 if port == "F.hard" else 2  # a Boolean could not reach 2
    return judged_twin(folder, scene, files, f"s.x < {limit}", f"port: '/W/{port}', {take}", 2)


@pytest.mark.parametrize(
    ("port", "named"),
    [
        ("F.speed", "speed (Fall.mo:5)"),
        ("F.begun", "begun (Fall.mo:6)"),
        ("F.energy", "speed (Fall.mo:5)"),
        ("F.pair[1]", "pair[1] (Fall.mo:13)"),
        ("F.guarded", "guarded (Fall.mo:14)"),
        ("F.first", "first (Fall.mo:15)"),
        ("F.polled", "polled (Fall.mo:16)"),
        ("F.peak", "peak (Fall.mo:9)"),
        ("F.highest", "highest (Fall.mo:17)"),
        ("F.gated", "speed (Fall.mo:5)"),
        ("F.change", "speed (Fall.mo:5)"),
        ("K.u", "speed (Fall.mo:5)"),
        ("K.y", "speed (Fall.mo:5)"),
    ],
)
def test_a_latch_that_never_fired(tmp_path, port, named):
    result = ran(twin(tmp_path / "a", port))
    assert result.status == "inconclusive"
    assert named in result.reason
    assert verified(twin(tmp_path / "b", port, height=0.55)).status == "pass"


@pytest.mark.parametrize("port", ["count", "record_", "flag", "held", "hard"])
def test_what_stays_at_its_start_is_a_result(tmp_path, port):
    assert ran(twin(tmp_path, f"F.{port}")).status == "pass"


@pytest.mark.parametrize(
    ("take", "status"),
    [
        ("take: first", "inconclusive"),
        ("take: max, to: 1", "inconclusive"),
        ("take: last, to: touchdown", "inconclusive"),
        ("take: first, from: touchdown", "pass"),
        ("take: max", "pass"),
        ("from: 0", "pass"),
    ],
)
def test_a_latch_must_fire_before_it_is_read(tmp_path, take, status):
    result = ran(twin(tmp_path, "F.speed", height=0.55, take=take))
    assert result.status == status, result.reason


@pytest.mark.parametrize(
    ("attributes", "rest", "status"),
    [
        ('unit = "W"', "equation when time > 9 then P = 1; end when;", "inconclusive"),
        ('unit = "W"', "equation when time > 9 then P = pre(P) + 1; end when;", "inconclusive"),
        ('unit = "W"', "equation when time > 1 then P = 1; end when;", "pass"),
        ('unit = "W"', "equation when initial() then P = 0; elsewhen time > 9 then P = 1; end when;", "pass"),
        ('unit = "W"', "initial equation P = 0; equation when time > 9 then P = 1; end when;", "pass"),
        ('unit = "W", start = 0', "equation when time > 9 then P = 1; end when;", "pass"),
    ],
)
def test_a_quantity_with_no_start_value_waits_for_its_when(tmp_path, attributes, rest, status):
    files = {"Load.mo": f"model Load output Real P({attributes}); {rest} end Load;"}
    scene = ticking(0.1) + program("L", "Load.mo")
    result = ran(judged_twin(tmp_path, scene, files, "s.x < 2 [W]", "port: /L.P, take: last", "2\ncomplete_on: until"))
    assert result.status == status, result.reason
    assert ("no `when` had yet assigned P" in result.reason) == (status == "inconclusive")


def test_a_latch_that_fires_after_the_case_ends(tmp_path):
    assert run(twin(tmp_path, "F.speed", height=8), 5).requirements[0].status == "inconclusive"


@pytest.mark.parametrize(
    ("start", "rest", "status"),
    [
        (0, "when T < 300 then on = 1; end when;", "inconclusive"),
        (0, "when T > 310 then on = 0; elsewhen T < 300 then on = 1; end when;", "inconclusive"),
        (1, "when T > 310 then on = 0; elsewhen T < 300 then on = 1; end when;", "pass"),
        (0, "when {initial(), T < 300} then on = 1; end when;", "pass"),
        (0, "when initial() then on = 0; elsewhen T < 300 then on = 1; end when;", "pass"),
        (0, "when T < 300 then on = 1; end when; initial equation on = 0;", "pass"),
        (0, "when cos(5 * time) > 0 then on = 1; end when;", "pass"),
    ],
)
def test_a_when_that_holds_from_the_start_and_never_fires(tmp_path, start, rest, status):
    head = f"model Box output Real T(start = 293, fixed = true); Real on(start = {start}); equation der(T) = on;"
    files = {"Box.mo": f"{head}\n{rest} end Box;"}
    scene = ticking(0.1) + program("B", "Box.mo")
    result = ran(judged_twin(tmp_path, scene, files, "s.x < 320", "port: /B.T, take: max", 2))
    assert result.status == status, result.reason
    assert ("(Box.mo:2) had not set on" in result.reason) == (status == "inconclusive")
