"""A single run weighs what its wires did not carry, and a case's values must act while its measures read."""

import pytest

from twins import command, program, ticking, wire, write_twin

PULSE = """model A parameter Real high(unit = "W") = 20000, at(unit = "s") = 5.002; input Real base(unit = "W") = 10;
  output Real p(unit = "W");
equation p = base + (if time > at and time < at + 0.01 then high else 0); end A;"""
READER = """model B input Real u(unit = "W"); output Real e(unit = "J", start = 0, fixed = true), copy(unit = "W");
equation der(e) = u; copy = u; end B;"""
LATE = """model L parameter Real p = 40, at = 7, rate = 1; output Real y, go, x(start = 0, fixed = true);
equation y = 10 + (if time > at then p else 0); go = if time > 3 then 1 else 0; der(x) = rate; end L;"""
BASE = 'model C output Real p(unit = "W"); equation p = 10 + 0.01 * time; end C;'
WIRED = wire("inputs:base", "/C.outputs:p")
GO = 'def LunCoEvent "Go"\n{\ntoken lunco:event:name = "go"\nfloat inputs:trigger.connect = </L.outputs:go>\n}\n'


def twin(folder, scene, criterion, measure, more=""):
    case = f"case: C\nscene: scene.usda\nuntil: 10\ncriteria:\n  R1: {criterion}\nmeasures:\n  x: {{{measure}}}\n{more}"
    files = {"A.mo": PULSE, "B.mo": READER, "C.mo": BASE, "L.mo": LATE, "c.verify.yaml": case}
    write_twin(folder, ticking(0.1) + scene, files | {"r.sysml": "package Q { requirement R1 { doc /* Sound. */ } }"})
    return folder / "scene.usda"


@pytest.mark.parametrize(
    ("line", "criterion", "measure", "status"),
    [
        ("", "x <= 150 J", "port: /B.e", "inconclusive"),  # the truth is 300 J
        (WIRED, "x <= 150 J", "port: /B.e", "inconclusive"),
        ("double inputs:high = 100", "x <= 150 J", "port: /B.e", "pass"),  # 101 J
        ("double inputs:high = 100", "x <= 50 W", "port: /B.copy", "inconclusive"),  # 110 W
        ("", "x <= 150 J", "port: /B.e, to: 4", "pass"),
        ("double inputs:at = 4.995", "x >= 1000 J", "port: /B.e, take: last", "inconclusive"),  # held for a whole tick
    ],
)
def test_a_pulse_that_a_wire_missed_makes_no_pass(tmp_path, capsys, line, criterion, measure, status):
    scene = program("A", "A.mo", line) + program("B", "B.mo", wire("inputs:u", "/A.outputs:p"))
    scene += program("C", "C.mo") * (line == WIRED)
    code, report = command(capsys, "run", twin(tmp_path, scene, criterion, measure))
    (row,) = report["requirements"]
    assert (code, row["status"]) == (int(status != "pass"), status)
    assert ("than its wire carried" in row.get("reason", "")) == (status != "pass")


@pytest.mark.parametrize(
    ("value", "measure", "is_idle"),
    [
        ("p: 45", "port: /L.y, to: 5", True),
        ("p: 45", "port: /L.y, to: go", True),
        ("p: 45", "port: /L.y, to: 8", False),
        ("at: 8", "port: /L.y, to: 5", True),
        ("at: 2", "port: /L.y, to: 5", False),
        ("rate: 2", "port: /L.x, take: first", True),
        ("rate: 2", "port: /L.x, to: go", False),
    ],
)
def test_a_value_must_act_before_its_window_closes(tmp_path, capsys, value, measure, is_idle):
    twin(tmp_path, program("L", "L.mo") + GO, "x <= 60", measure, f"set:\n  /L.inputs:{value}\n")
    (row,) = command(capsys, "verify", tmp_path)[1]["requirements"]
    assert row["status"] == ("inconclusive" if is_idle else "pass")
    assert ("within its windows" in row.get("reason", "")) == is_idle


def test_a_port_with_no_unit_has_that_of_its_equation(tmp_path, capsys):
    scene = twin(tmp_path, program("V", "V.mo"), "x <= 50 W", "port: /V.y", "jira: ROV-122\n")
    model = 'model V parameter Real v(unit = "V") = 20, i(unit = "A") = 2; output Real y; equation y = v * i; end V;'
    (tmp_path / "V.mo").write_text(model)
    (row,) = command(capsys, "run", scene)[1]["requirements"]
    assert (row["status"], row["margin"]) == ("pass", 10)
