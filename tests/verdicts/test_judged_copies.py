"""A unit that reaches a port with none is followed into measures, `while` and alarm limits."""

from pathlib import Path

import pytest

from luncosim_runtime.record.reader import Record
from twins import command, prim, program, run, wire, write_twin

RELAY = """model Relay
  input Real u;
  output Real copy = u, lossy = 0.95 * u, kilo = 1000 * u, share = u / 4, shifted = u + 273.15;
end Relay;"""
SOURCE = "model Source\n  parameter Real v = 1;\n  output Real y = v * (1 + 0.01 * sin(time));\nend Source;"
SYSML = """package Q {
  private import SI::*;
  part def Sys { attribute x; attribute y; }
  requirement <'R1'> r1 { subject s : Sys; require constraint { %s } }
  part sys : Sys;
  satisfy r1 by sys;
  verification def V { subject s : Sys; objective { verify r1; } }
}"""
SCRIPT = 'fn on_tick(me) { set(find("/T"), "a", get(find("/A"), "y")); set(find("/T"), "b", get(find("/B"), "y")); }'


def source(name, amount, *lines):
    value, unit = amount.split()
    stated = f'double outputs:y (\ncustomData = {{\nstring unit = "{unit}"\n}}\n)'
    relay = program(f"R{name}", "Relay.mo", wire("inputs:u", f"/{name}.outputs:y"), *lines)
    return program(name, "Source.mo", f"double inputs:v = {value}", stated) + relay


def verified(folder, capsys, amounts, constraint, *measures):
    scene = "".join(source(name, it) for name, it in zip("AB", amounts.split(", "), strict=False))
    if any("/T." in it for it in measures):
        scene += prim("T", "double inputs:a = 0", "double inputs:b = 0") + program("P", "p.rhai")
    listed = "".join(f"  s.{name}: {{port: {it}}}\n" for name, it in zip("xy", measures, strict=False))
    case = f"case: Q::V\nscene: scene.usda\nuntil: 2\nmeasures:\n{listed}"
    files = {"Relay.mo": RELAY, "Source.mo": SOURCE, "r.sysml": SYSML % constraint, "c.verify.yaml": case}
    code, report = command(capsys, "verify", write_twin(folder, scene, files | {"p.rhai": SCRIPT}))
    return code, str(report)


@pytest.mark.parametrize(
    ("amounts", "constraint", "measures", "expected"),
    [
        ("1 kW, 500 W", "s.x <= s.y", ["/RA.copy", "/RB.copy"], "fail"),
        ("1 kW, 500 W", "s.x >= s.y", ["/RA.copy", "/RB.copy"], "pass"),
        ("1 kW, 500 W", "s.x <= s.y", ["/T.a", "/T.b"], "fail"),
        ("1 kW, 500 W", "s.x <= s.y", ["/RA.lossy", "/RB.lossy"], "from /A."),
        ("1 kW, 500 W", "s.x <= 0", ["/RA.lossy, minus: /RB.lossy"], "from /A."),
        ("1 kW, 500 W", "s.x <= 0 [W]", ["/RA.copy, minus: /RB.copy"], "fail"),
        ("1 rad, 30 deg", "s.x <= s.y", ["/RA.lossy", "/RB.lossy"], "from /B."),
        ("60 degC, 300 K", "s.x <= s.y", ["/RA.lossy", "/RB.lossy"], "from /A."),
        ("1 A, 500 W", "s.x <= s.y", ["/RA.copy", "/RB.copy"], "cannot be set against"),
        ("1 kW", "s.x <= 500", ["/RA.copy"], "from /A."),
        ("1 kW", "s.x <= 500", ["/RA.lossy"], "from /A."),
        ("1 kW", "s.x <= 1500 [W]", ["/RA.copy"], "pass"),
        ("1 kW", "s.x <= 1500", ["/RA.kilo"], "pass"),
        ("2 kW", "s.x >= 0.3", ["/RA.share"], "pass"),
        ("400 W", "s.x <= 500", ["/RA.copy"], "pass"),
        ("600 W", "s.x <= 500", ["/RA.copy"], "fail"),
        ("0.5 1", "s.x >= 0.3", ["/RA.copy"], "pass"),
        ("20 %", "s.x >= 0.3", ["/RA.copy"], "/A.y [%]"),
        ("60 degC", "s.x <= 320 [K]", ["/RA.copy"], "fail"),
        ("20 degC", "s.x <= 320 [K]", ["/RA.copy"], "pass"),
        ("20 degC", "s.x <= 320", ["/RA.shifted"], "pass"),
        ("300 K", "s.x <= 320", ["/RA.copy"], "pass"),
        ("400 W, 20 degC", "s.x <= 500 [W]", ["/A.y, while: /RB.copy < 273.15"], "from /B."),
        ("400 W, 20 degC", "s.x <= 500 [W]", ["/A.y, while: /RB.copy > 273.15 K"], "pass"),
        ("400 W, 300 K", "s.x <= 500 [W]", ["/A.y, while: /RB.copy > 273.15"], "pass"),
    ],
)
def test_a_copy_is_judged_in_the_unit_that_reaches_it(tmp_path, capsys, amounts, constraint, measures, expected):
    code, report = verified(tmp_path, capsys, amounts, constraint, *measures)
    assert (code == 0) == (expected == "pass"), report
    assert (f"'status': '{expected}'" if expected in ("pass", "fail") else expected) in report


def test_an_alarm_limit_is_converted_to_the_unit_that_reaches_its_port(tmp_path):
    limit = 'double lunco:limit:warningHigh:copy = 1500 (\ncustomData = {\nstring unit = "W"\n}\n)'
    folder = write_twin(tmp_path, source("A", "2 kW", limit), {"Relay.mo": RELAY, "Source.mo": SOURCE})
    with Record(Path(run(folder, 1).record)) as record:
        assert any("> 1.5 kW" in str(it) for it in [*record.each_log_line(), *record.events()])
