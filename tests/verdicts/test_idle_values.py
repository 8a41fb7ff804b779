"""Values that reach nothing, checks that cannot fail, and what a solver or a sample rate could hide."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from judged import judged_twin, ran, verified
from luncosim_runtime.study.bench import Bench
from luncosim_tui.cli import study as study_command
from twins import command, program, ticking, wire

BOX = """model Box
  parameter Real V = 10, Q = V^2 / 10, Q2 = 10, Q3 = 1, extra = if heater then Q3 else 0, Qn = 3, G = 0.5, first = 0;
  parameter Real level = 1, side = 1; parameter Boolean heater = false, high = level > 5; parameter Real Q4 = 2;
  input Real u = Qn; output Real y(start = first, fixed = true), apart = side * time;
equation
  der(y) = Q + u + extra + (if heater then Q2 else 0) + (if high then Q4 else 0) - G * y;
end Box;"""
SHAPES = """model S Real x(start = 1, fixed = true); output Real y = x, soft = 5 * tanh(x), grown = exp(x);
  output Real sense = sign(x), square = x^2, product = x * x, size = abs(x), floored = max(0, x), capped = min(0, x);
  output Real never = if time < 0 then 9 else 1;
  output Real late = if time > 500 then 9 else 1, soon = if time > 1 then 2 else 1, decay = 3 + exp(-time);
equation der(x) = -1; end S;"""
FILES = {"Box.mo": BOX, "S.mo": SHAPES}
FIXED_Q, WIRED = "double inputs:Q = 1", wire("inputs:u", "/S.outputs:y")


def box(folder, *lines, files=()):
    scene = ticking(0.5) + program("S", "S.mo", "double outputs:y") + program("B", "Box.mo", *lines)
    return judged_twin(folder, scene, FILES | dict(files), "s.x < 999", "port: /B.y, take: last", 2)


def codes(report):
    return [it["code"] for it in report.get("diagnostics", [])]


@pytest.mark.parametrize(
    ("values", "lines", "is_idle"),
    [
        ("V=30", [FIXED_Q], True),
        ("V=30", [], False),
        ("V=30 Q=2", [], True),
        ("Qn=9", [WIRED], True),
        ("Qn=9", ["double inputs:u = 1"], True),
        ("Qn=9", [], False),
        ("Q2=9", [], True),
        ("Q3=9", [], True),
        ("Q2=9 Q3=9", ["bool inputs:heater = true"], False),
        ("Q2=9 heater=true", [], False),
        ("level=2 Q4=1", [], False),
        ("first=2 G=1", [FIXED_Q, "double inputs:V = 3"], False),
    ],
)
def test_a_given_parameter_must_reach_an_equation(tmp_path, capsys, values, lines, is_idle):
    options = [part for it in values.split() for part in ("--set", f"/B.inputs:{it}")]
    _, report = command(capsys, "run", box(tmp_path, *lines), *options)
    assert codes(report).count("idle-input") == is_idle


def test_a_what_if_may_overrule_the_cases_value(tmp_path, capsys):
    case = box(tmp_path) / "r.verify.yaml"
    case.write_text(case.read_text() + "set: {/B.inputs:V: 30}\n")
    assert command(capsys, "run", tmp_path, "--set", "/B.inputs:Q=1")[0] == 0


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    def in_this_process(job, _count):
        return SimpleNamespace(run=partial(map, Bench(job).run), close=lambda: None)

    monkeypatch.setattr(study_command, "LocalWorkers", in_this_process)

    def study(text):
        monkeypatch.chdir(box(tmp_path, files={"a.study.yaml": f"case: Trial\nruns: 2\n{text}"}))
        return command(capsys, "study", Path("a.study.yaml"))

    return study


@pytest.mark.parametrize(
    ("name", "more", "expected"),
    [
        ("Q2", "", (2, ["no-effect"])),
        ("Q2", "variants: [{name: cold}, {name: lit, set: {/B.inputs:heater: true}}]", (0, [])),
        ("side", "", (2, ["no-effect"])),
        ("level", "", (0, ["unfelt-input"])),
        ("first", "", (0, [])),
    ],
)
def test_a_study_says_which_input_moved_nothing(study, name, more, expected):
    code, report = study(f"vary: {{/B.inputs:G: {{uniform: [1, 2]}}, /B.inputs:{name}: {{uniform: [1, 2]}}}}\n{more}")
    assert (code, codes(report)) == expected


def shapes(folder, constraint, measures):
    measures = {name: f"port: /S.{it}" for name, it in zip("xz", measures, strict=False)}
    attributes = "".join(f"attribute {it};" for it in measures)
    return ran(judged_twin(folder, ticking(0.5) + program("S", "S.mo"), FILES, constraint, measures, 2, attributes))


@pytest.mark.parametrize(
    ("low", "high", "can_fail"),
    [
        ("min", "max", False),
        ("max", "min", True),
        ("mean", "max", False),
        ("min", "last", False),
        ("first", "last", True),
        ("max, from: 0.5, to: 1", "max, to: 1.5", False),
        ("max, from: 0.5", "max, to: 1.5", True),
        ("min, from: 1", "max, to: 0.5", True),
        ("integral, abs: true, to: 1", "integral, abs: true", False),
        ("integral, to: 1", "integral", True),
    ],
)
def test_measures_of_one_port_keep_their_order(tmp_path, low, high, can_fail):
    limit = "20 [s]" if "integral" in low else "20"
    row = shapes(tmp_path, f"s.x - s.z <= {limit}", [f"y, take: {low}", f"y, take: {high}"])
    assert (row.status, "no value could" in row.reason) == ("pass" if can_fail else "inconclusive", not can_fail)


@pytest.mark.parametrize(
    ("port", "constraint", "why"),
    [
        ("soft", "s.x <= 6", "from -5 to 5"),
        ("soft", "s.x <= 4.5", ""),
        ("grown", "s.x >= -1", "at least 0"),
        ("sense", "s.x <= 2", "-1 or 0 or 1"),
        ("square", "s.x >= -1", "at least 0"),
        ("product", "s.x >= -1", "at least 0"),
        ("size", "s.x >= -1", "at least 0"),
        ("never", "s.x <= 5", "is 1 in"),
        ("late", "s.x <= 5", "is 1 in"),
        ("soon", "s.x <= 5", ""),
        ("decay", "s.x >= 2", ""),
        ("floored, minus: /S.capped", "s.x >= -1", "at least 0"),
        ("floored, minus: /S.y", "s.x >= -1", ""),
        ("y, while: /S.y < 0.5", "s.x <= 0.6", "no value could"),
        ("y, take: min, while: /S.y > 0 and /S.soft > 0", "s.x >= -0.5", "no value could"),
        ("y, while: /S.y < 0.5", "s.x >= -2", ""),
        ("y, while: /S.soft < 1", "s.x <= 0.6", "ties it to /S.soft"),
        ("y, while: /S.soft < 1", "s.x >= -2", ""),
    ],
)
def test_functions_the_clock_and_a_gate_bound_a_measure(tmp_path, port, constraint, why):
    row = shapes(tmp_path, constraint, [port])
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def test_the_error_bar_holds_the_solvers_error(tmp_path):
    """A pendulum that starts from 1 rad at rest never goes beyond it."""
    model = """model P output Real y(start = 1, fixed = true); Real v(start = 0, fixed = true);
      equation der(y) = v; der(v) = -400 * sin(y); end P;"""
    scene = ticking(10) + program("P", "P.mo", "double lunco:program:tolerance = 1e-3")
    row = verified(judged_twin(tmp_path, scene, {"P.mo": model}, "s.x >= 1.001", "port: /P.y, take: max, from: 30", 40))
    assert row.status == "inconclusive" and "tolerance of /P" in row.reason
    assert 0 < row.observed - 1 <= row.uncertainty


def test_a_sampled_program_does_not_hide_its_states(tmp_path):
    model = "model W output Real y(start = 0, fixed = true); equation der(y) = 6.2832 * cos(6.2832 * time); end W;"
    scene = ticking(0.5) + program("W", "W.mo", "bool lunco:program:sampled = true")
    row = ran(judged_twin(tmp_path, scene, {"W.mo": model}, "s.x <= 0.5", "port: /W.y", 2))
    assert (row.status, row.observed) == ("fail", pytest.approx(1, abs=1e-3))
