"""Bands and edges that a model or a script finds in a value that reaches it only as samples."""

import pytest

from judged import judged_twin, ran, verified
from twins import prim, program, ticking, wire

UNTIL = 4500  # long enough that the finer run only halves the tick of 1 s
RAMP = "model Ramp\n  output Real y = time;\nend Ramp;"
GAIN = "model Gain\n  input Real u;\n  output Real y = u;\nend Gain;"
STEP = "model Step\n  output Real y = if time > 10.1 then 5 else 0;\nend Step;"


def reading(body, *, source="/A.outputs:y", lines=()):
    scene = ticking(1) + program("A", "Ramp.mo", *lines) + program("G", "Gain.mo", wire("inputs:u", "/A.outputs:y"))
    reader = f"model Reader\n  input Real u;\n{body}\nend Reader;"
    return scene + program("B", "Reader.mo", wire("inputs:u", source)), {
        "Ramp.mo": RAMP,
        "Gain.mo": GAIN,
        "Reader.mo": reader,
    }


def scripted(condition):
    script = f"""fn on_tick(me) {{
        let u = get(find("/A"), "y"); let t = elapsed_seconds();
        if {condition} {{ set(find("/B"), "y", 80.0); }}
    }}"""
    scene = ticking(1) + program("A", "Ramp.mo") + prim("B", "double inputs:y = 0") + program("S", "s.rhai")
    return scene, {"Ramp.mo": RAMP, "s.rhai": script}


def status(folder, twin, constraint, measure="port: /B.y, take: max", until=UNTIL):
    return verified(judged_twin(folder, *twin, constraint, measure, until)).status


BANDS = {
    "relations": "output Real y = if u > 50.1 and u < 50.2 then 80 else 0;",
    "distance": "output Real y = if abs(u - 50.15) < 0.01 then 80 else 0;",
    "peak": "output Real y = 80 * max(0, 1 - abs(u - 50.15) / 0.01);",
    "bell": "output Real y = 80 * exp(-((u - 50.15) / 0.01)^2);",
    "turns": "output Real y = if mod(u, 360) > 90.1 and mod(u, 360) < 90.2 then 80 else 0;",
    "rate": "output Real y(start = 0, fixed = true);\nequation der(y) = if u > 50.1 and u < 50.2 then 800 else 0;",
    "latch": "output Real y(start = 0);\nequation when u > 50.1 and u < 50.2 then y = pre(y) + 80; end when;",
}


@pytest.mark.parametrize("band", BANDS)
def test_a_band_between_two_finer_samples_keeps_a_limit_from_passing(tmp_path, band):
    assert status(tmp_path / "tight", reading(BANDS[band]), "s.x <= 50") == "inconclusive"
    assert status(tmp_path / "roomy", reading(BANDS[band]), "s.x <= 1000") == "pass"


@pytest.mark.parametrize(
    "way", [{"source": "/G.outputs:y"}, {"lines": ["double lunco:program:communicationPeriod = 6"]}]
)
def test_so_does_one_of_a_value_that_is_passed_on_or_sampled_slowly(tmp_path, way):
    until = 20_000  # so that the finer run's period is still several ticks
    assert status(tmp_path, reading(BANDS["relations"], **way), "s.x <= 50", until=until) == "inconclusive"


def test_a_value_that_jumps_over_a_band_was_never_in_it(tmp_path):
    scene, files = reading("output Real y = if u > 2 and u < 3 then 80 else 0;")
    assert status(tmp_path, (scene, files | {"Ramp.mo": STEP}), "s.x <= 50") == "pass"


@pytest.mark.parametrize("value", "ut")
@pytest.mark.parametrize("band", ["X > 50.1 && X < 50.2", "abs(X - 50.15) < 0.01", "X > 50.0 && X < 50.2"])
def test_a_script_is_shown_the_band_too(tmp_path, value, band):
    assert status(tmp_path, scripted(band.replace("X", value)), "s.x <= 50") == "inconclusive"


@pytest.mark.parametrize(
    "twin", [reading("output Real y = if u > 50.6 then 80 else 0;"), scripted("u > 50.6"), scripted("t > 50.6")]
)
def test_an_edge_that_both_runs_would_meet_late_is_met_early_in_one(tmp_path, twin):
    measure = "port: /B.y, take: integral, to: 60"  # truly 752, and 720 if the edge comes at 51 s
    assert status(tmp_path / "tight", twin, "s.x <= 740 [s]", measure) == "inconclusive"
    assert status(tmp_path / "roomy", twin, "s.x <= 850 [s]", measure) == "pass"


@pytest.mark.parametrize(
    ("measure", "constraint", "expected"),
    [
        ("port: /A.y, minus: /G.y, take: max", "s.x >= 4", "fail"),  # truly 0
        ("port: /A.y, minus: /G.y, take: max", "s.x <= 4", "pass"),
        ("port: /A.y, minus: /G.y, take: max", "s.x <= 20", "pass"),
        ("port: /G.y, take: max", "s.x >= 4", "pass"),
        ("port: [/A.y, /G.y], take: max", "s.x >= 6", "pass"),
    ],
)
def test_a_peak_that_only_a_models_delay_makes_decides_nothing(tmp_path, measure, constraint, expected):
    scene, files = reading("output Real y = u;")
    assert status(tmp_path, (scene, files | {"Ramp.mo": STEP}), constraint, measure) == expected


@pytest.mark.parametrize(("first", "second"), [((40, 50.7), (50.3, 60)), ((50.4, 50.6), (40, 60))])
def test_an_overlap_across_a_finer_sample_is_not_averaged_away(tmp_path, first, second):
    files = {
        "On.mo": "model On\n  parameter Real a, b;\n  output Real y = if time > a and time < b then 1 else 0;\nend On;",
        "Sum.mo": "model Sum\n  input Real u, v;\n  output Real y = u + v;\nend Sum;",
    }
    scene = ticking(1) + program("B", "Sum.mo", wire("inputs:u", "/U.outputs:y"), wire("inputs:v", "/V.outputs:y"))
    for name, (start, end) in zip("UV", (first, second), strict=True):
        scene += program(name, "On.mo", f"double inputs:a = {start}", f"double inputs:b = {end}")
    assert status(tmp_path, (scene, files), "s.x <= 1.9") == "inconclusive"


@pytest.mark.parametrize(("unit", "off", "on"), [("W", 0, 40), ("kW", 0, 0.04), ("%", 1, 100)])
def test_a_gate_means_the_same_in_any_unit(tmp_path, unit, off, on):
    model = f"""model A
  output Real g(unit = "{unit}") = if time > 2 and time < 4 then {on} else {off};
  output Real y = if time > 1 and time < 5 then 80 else 0;
end A;"""
    scene = ticking(0.1) + program("A", "A.mo")
    row = ran(judged_twin(tmp_path, scene, {"A.mo": model}, "s.x >= 50", "port: /A.y, take: min, while: /A.g", 6))
    assert (row.status, row.observed) == ("pass", 80)
