"""Passes that rest on a range, a default, a weak trigger, a short total or a cut quotient, beside their sound twins."""

import pytest

from judged import judged_twin, ran
from luncosim_runtime import rhai
from luncosim_runtime.policy.slips import cut_quotients
from twins import event, program, ticking, wire

RIG = """model Rig
  input Real on(unit = "1") = 0;
  output Real p(unit = "W") = 10 * (1 + on), share = time / 10, quiet = if share > 0.5 then 1 else 0;
  output Real a = if time > 0.2 and time < 0.6 then 1 else 0, weak = if time > 0.2 then 0.4 else 0;
  output Boolean flag = time > 0.2;
end Rig;"""
BOX = """model Box input Real q(unit = "W") = 5; output Real e(unit = "J", start = 0, fixed = true);
  equation der(e) = q; end Box;"""


def says(folder, why, constraint, measures, scene="", attributes="attribute x; attribute y;", script=""):
    """No reason means that it passes."""
    scene = ticking(0.1) + program("R", "Rig.mo", "double inputs:on = 0") + event("a", "/R.outputs:a") + scene
    files = {"Rig.mo": RIG, "Box.mo": BOX, "s.rhai": script}
    row = ran(judged_twin(folder, scene, files, constraint, measures, 1, attributes))
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


@pytest.mark.parametrize(
    ("constraint", "measures", "why"),
    [
        ("s.x <= 1", "occurred: a", "never above 1"),
        ("s.x < 3 and s.y < 20 [W]", {"x": "occurred: a", "y": "port: /R.p"}, "never above 1"),
        ("s.x >= 1 and s.x <= 1", "occurred: a", ""),
        ("s.x <= 1", "count_of: a", ""),
        ("s.x >= 0", "count_of: a", "always holds"),
        ("s.x >= 0 [s]", "take: duration, while: /R.a", "always holds"),
        ("s.x <= 0.7 [s]", "take: duration, while: /R.a, from: 0.1, to: 0.8", "its window of 0.7 s"),
        ("s.x <= 0.6 [s]", "take: duration, while: /R.a, from: 0.1, to: 0.8", ""),
        ("s.x <= 2 [s]", "take: duration, while: /R.a", ""),
        ("s.x <= 2 [s]", "take: duration, while: /R.flag", "still growing"),
        ("s.x <= 1", "port: /R.flag, take: max", "never above 1"),
        ("s.x >= 0", "port: /R.flag", "always holds"),
        ("s.x <= 0.9", "port: /R.flag, take: mean", ""),
    ],
)
def test_a_limit_must_lie_within_its_measures_range(tmp_path, constraint, measures, why):
    kind = ": Integer" if "occurred" in str(measures) else ""
    says(tmp_path, why, constraint, measures, attributes=f"attribute x {kind}; attribute y;")


@pytest.mark.parametrize(
    ("lines", "why"),
    [((), "give it the value 5"), (("double inputs:q = 5",), ""), ((wire("inputs:q", "/R.outputs:p"),), "")],
)
def test_a_default_load_does_not_stand_for_a_wire(tmp_path, lines, why):
    says(tmp_path, why, "s.x < 20 [J]", "port: /B.e", program("B", "Box.mo", *lines))


@pytest.mark.parametrize(("port", "why"), [("weak", "switched to 0.4"), ("quiet", ""), ("share", "")])
def test_a_trigger_must_be_able_to_fire(tmp_path, port, why):
    says(tmp_path, why, "s.x == 0", "count_of: hot", event("hot", f"/R.outputs:{port}"))


@pytest.mark.parametrize(
    ("name", "terms", "limit", "why"),
    [
        ("total", "a.mass + b.mass", 10, "leaves out"),
        ("mass", "1.1 * (a.mass + b.mass)", 10, "leaves out"),
        ("total", "a.mass + b.mass", 12, ""),
        ("dryMass", "a.mass + b.mass", 10, ""),
        ("total", "a.mass + b.mass + 0.5 * d.mass", 10, ""),
    ],
)
@pytest.mark.parametrize("load", ["0 [kg]", "s.x * 0.01 [kg]"])
def test_a_total_takes_in_every_part(tmp_path, name, terms, limit, why, load):
    why = why or ("" if "s.x" in load else "nothing reads s.x")
    masses = {"a": 4, "b": 3, "d": 4.9}
    parts = "".join(f"part {part} {{ attribute mass = {mass} [kg]; }} " for part, mass in masses.items())
    attributes = f"attribute x; {parts} attribute {name} = {terms};"
    says(tmp_path, why, f"s.{name} + {load} <= {limit} [kg]", "port: /R.share", attributes=attributes)


@pytest.mark.parametrize(("value", "why"), [("99 / 50 * 0.6", "99 / 50 is 1"), ("99.0 / 50 * 0.6", "")])
def test_a_port_is_not_given_a_cut_quotient(tmp_path, value, why):
    script = f'fn heat(v) {{ set(find("/R"), "on", v); }} fn on_start(me) {{ heat({value}); }}'
    says(tmp_path, why, "s.x < 30 [W]", "port: /R.p", program("S", "s.rhai"), script=script)


@pytest.mark.parametrize(
    ("body", "is_cut"),
    [
        ('let w = 99; let k = w / 50; set(x, "on", -k)', True),
        ('let t = get(x, "t"); if t > 99 / 50 && x { }', True),
        ('99 / 50 < get(x, "t")', True),
        ('set(x, "on", 100 / 50)', False),
        ('set(x, "on", x[99 / 50]); print(99 / 50); x > 99 / 50', False),
    ],
)
def test_only_a_ports_value_may_not_lose_a_remainder(body, is_cut):
    assert [it[:2] for it in cut_quotients(rhai.parse(f"fn g(x) {{ {body} }}", "a"))] == [("99 / 50", 1)] * is_cut
