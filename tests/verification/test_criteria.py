"""A criterion that is written in the case is judged as a SysML constraint is."""

import pytest

from verification.rig import case_text, judge, write_twin

PROSE = "requirement <R> r { doc /* %s */ subject s : Rover; }"
PORTS = {"p W": [70, 80, 75], "soc 1": [0.5, 0.4, 0.35], "up": [1, 1, 0], "t degC": [-13, -19, 0], "v m/s": [1, 2, 3]}
PORTS["rx dBm"] = [-80, -85, -81]
LOAD = "load: {port: /A.p}"


def head(criterion):
    return f"case: Bench\ncriteria:\n  R: {criterion}"


@pytest.mark.parametrize(
    ("criterion", "measures", "status"),
    [
        ("load <= 0.1 [kW]", LOAD, "pass"),
        ("load <= 0.079 kW", LOAD, "fail"),
        ("60 W <= load <= 90 W", LOAD, "pass"),
        ("72 W <= load <= 90 W", LOAD, "fail"),
        ("78 W > load >= 60 W", LOAD, "fail"),
        ("60 W <= load <= limit < 84 W", LOAD, "fail"),
        ("60 W <= load >= 50 W", LOAD, "error"),
        ("load <= limit", LOAD, "pass"),
        ("load <= limit - 6 W", LOAD, "fail"),
        ("load <= 100", LOAD, "error"),
        ("load <= 100 [V]", LOAD, "error"),
        ("load", LOAD, "error"),
        ("load <= 100 W or load > 50 W", LOAD, "inconclusive"),
        ("soc >= 30 [%]", "soc: {port: /A.soc}", "pass"),
        ("soc >= 36 % and soc < 1", "soc: {port: /A.soc}", "fail"),
        ("rx >= -90 dBm", "rx: {port: /A.rx}", "pass"),
        ("rx >= -82 [dBm]", "rx: {port: /A.rx}", "fail"),
        ("rx >= -114 dBW", "rx: {port: /A.rx}", "fail"),
        ("rx >= -116 dBW", "rx: {port: /A.rx}", "pass"),
        ("rx - -120 [dBW] >= 4 dB", "rx: {port: /A.rx}", "pass"),
        ("rx - -120 [dBW] >= 6 dB", "rx: {port: /A.rx}", "fail"),
        ("rx - 6 [dB] >= -90 dBm", "rx: {port: /A.rx}", "fail"),
        ("rx + rx <= 0 dBm", "rx: {port: /A.rx}", "error"),
        ("rx >= -90 dB", "rx: {port: /A.rx}", "error"),
        ("up", "up: {port: /A.up}", "fail"),
        ("not up implies load < 76 W", f"up: {{port: /A.up}}; {LOAD}", "pass"),
        ("m >= -20 °C", "m: {port: /A.t}", "pass"),
        ("m >= -18 [degC]", "m: {port: /A.t}", "fail"),
        ("m / 85 [degC] >= 1", "m: {port: /A.t, difference: false}", "error"),
        ("85 [degC] / m <= 1", "m: {port: /A.t, difference: false}", "error"),
        ("m / (1.1 * 85 [degC]) >= 1", "m: {port: /A.t, difference: false}", "error"),
        ("m * 2 [W] / (85 [degC] * 2 [W]) >= 1", "m: {port: /A.t, difference: false}", "error"),
        ("m ** 4 >= (85 [degC]) ** 4", "m: {port: /A.t, difference: false}", "error"),
        ("m / 358.15 [K] >= 0.71", "m: {port: /A.t, difference: false}", "fail"),
        ("m / 358.15 [K] >= 0.70", "m: {port: /A.t, difference: false}", "pass"),
        ("s.speed <= 11 km/h", "s.speed: {port: /A.v}", "pass"),
        ("s.speed <= 10 km/h", "s.speed: {port: /A.v}", "fail"),
    ],
)
def test_verdicts(tmp_path, criterion, measures, status):
    model = "attribute limit = 85 [W];" + PROSE % "It works."
    assert judge(tmp_path, model, measures, PORTS, head=head(criterion))["R"].status == status


def test_a_limit_that_the_text_contradicts_is_doubted(tmp_path):
    row = judge(tmp_path, PROSE % "It shall draw at most 100 W.", LOAD, PORTS, head=head("load <= 100 kW"))["R"]
    assert (row.status, "its text says 100 W" in row.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("model", "criterion", "said"),
    [
        (PROSE, "laod <= 1 W", "did you mean load"),
        (PROSE, "load = 1 W", "write '=='"),
        (PROSE, "load <=", "the end of the line"),
        (PROSE, "1 < 2", "reads nothing"),
        ("requirement <R> r { require constraint { 1 > 2 } }", "load < 1 W", "a constraint of its own"),
    ],
)
def test_mistakes_are_refused_on_their_line(tmp_path, model, criterion, said):
    (problem,) = write_twin(tmp_path, model, case_text(LOAD, head(criterion))).diagnostics
    assert (problem.line, said in problem.message) == (3, True), problem.message
