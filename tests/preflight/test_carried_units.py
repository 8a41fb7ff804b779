"""A unit is followed into and through a model's ports that have none, and through scripts."""

import pytest

from twins import MODELS, prim, problems, program, wire, write_twin

# One model, since each costs a compilation.
BLOCKS = """model Blocks
  input Real copy = 0, lag = 0, rate = 0, power = 0, hot = 0, angle = 0, a = 0, b = 0, gated = 0, implicit = 0;
  parameter Real tau = 2;
  parameter Real sigma(unit = "W/K4") = 5e-8;
  Real own(unit = "kN") = time;
  output Real copied = copy, lagged, total, solved, sum = a + b, passed, force = own, height = sin(angle);
  output Real watts(unit = "W") = power, radiated(unit = "W") = sigma * hot ^ 4;
equation
  tau * der(lagged) = lag - lagged;
  der(total) = rate;
  implicit + time * 0 = solved;
  if time > 1 then passed = gated; else passed = 0; end if;
end Blocks;"""


def port(name, unit):
    return f'double {name} (\ncustomData = {{\nstring unit = "{unit}"\n}}\n)'


@pytest.fixture
def refusals(tmp_path, capsys):
    def check(scene, **files):
        twin = write_twin(tmp_path, scene, {**MODELS, "Blocks.mo": BLOCKS, "p.rhai": "", **files})
        return [code for code, *_ in problems(capsys, twin)]

    return check


def through(source, model, taken, given, sink, *lines):
    return (
        prim("A", port("outputs:v = 300", source))
        + program("M", model, wire(f"inputs:{taken}", "/A.outputs:v"), *lines)
        + (prim("C", port("inputs:u", sink), wire("inputs:u", f"/M.outputs:{given}")) if given else "")
    )


@pytest.mark.parametrize(
    ("taken", "given", "sink", "wrong", "right"),
    [
        ("copy", "copied", "W", "kW", "W"),
        ("copy", "copied", "deg", "rad", "deg"),
        ("copy", "copied", "K", "degC", "K"),
        ("copy", "copied", "Hz", "rad/s", "Hz"),
        ("copy", "copied", "N", "kN", "N"),
        ("copy", "copied", "W", "N.m", "J/s"),
        ("power", "", "", "A", "watts"),
        ("lag", "lagged", "W", "kW", "W"),
        ("gated", "passed", "W", "kW", "W"),
        ("rate", "total", "W.h", "W", "W.h/s"),
        ("power", "", "", "kW", "W"),
        ("implicit", "solved", "W", "kW", "W"),
        ("hot", "", "", "degC", "K"),
        ("angle", "", "", "deg", "rad"),
    ],
)
def test_a_port_with_no_unit_carries_that_of_its_wire(refusals, taken, given, sink, wrong, right):
    assert refusals(through(wrong, "Blocks.mo", taken, given, sink)) == ["unit-mismatch"]
    assert refusals(through(right, "Blocks.mo", taken, given, sink)) == []


@pytest.mark.parametrize(("sink", "refused"), [("N", 1), ("kN", 0)])
def test_an_output_with_no_unit_carries_that_of_its_equation(refusals, sink, refused):
    assert refusals(through("W", "Blocks.mo", "copy", "force", sink)) == ["unit-mismatch"] * refused


def test_a_chain_of_any_length_carries_it(refusals):
    links = "".join(program(f"G{at + 1}", "Gain.mo", wire("inputs:u", f"/G{at}.outputs:y")) for at in range(60))
    ends = prim("G0", port("outputs:y = 1", "kW")) + prim(
        "C", port("inputs:u", "W"), wire("inputs:u", "/G60.outputs:y")
    )
    assert refusals(links + ends) == ["unit-mismatch"]


@pytest.mark.parametrize(("unit", "refused"), [("kW", 1), ("W", 0)])
def test_two_wires_meet_in_a_model(refusals, unit, refused):
    scene = through("W", "Blocks.mo", "a", "", "", wire("inputs:b", "/B.outputs:v"))
    assert refusals(scene + prim("B", port("outputs:v = 1", unit))) == ["unit-mismatch"] * refused


@pytest.mark.parametrize(
    ("source", "sink", "line", "refused"),
    [
        ("kW", "W", "double inputs:k = 0.9", 1),
        ("kW", "W", "double inputs:k = 1000", 0),
        ("kW", "W", "double lunco:factor:u = 1000", 0),
        ("degC", "K", "double inputs:b = 273.15", 0),
        ("degC", "K", "double inputs:k = 1\ndouble inputs:b = 5", 1),
        ("kW", "W", "double inputs:k = 500", 1),
    ],
)
def test_the_scene_may_give_the_conversion(refusals, source, sink, line, refused):
    assert refusals(through(source, "Gain.mo", "u", "y", sink, line)) == ["unit-mismatch"] * refused


@pytest.mark.parametrize(
    ("body", "refused"),
    [
        ('set(find("/C"), "W", get(find("/A"), "kW"));', 1),
        ('set(find("/C"), "W", get(find("/A"), "kW") * 1000.0);', 0),
        ('set(find("/C"), "W", get(find("/A"), "kW") * 0.9);', 1),
        ('let a = find("/A"); let p = a.get("kW"); find("/C").set("W", -p.abs());', 1),
        ('let p = get(find("/A"), "kW"); p *= 1000.0; set(find("/C"), "W", p);', 0),
        ('let p = get(find("/A"), "kW"); let p = p * 1000.0; set(find("/C"), "W", p);', 0),
        ('let p = 0.0; p += get(find("/A"), "kW"); set(find("/C"), "W", p);', 1),
        ('set(find("/C"), "W", this.top); this.top = max(this.top, get(this.a, "kW")); this.a = find("/A");', 1),
        ('set(find("/C"), "W", read("kW"));', 1),
        ('set(find("/C"), "W", read("W"));', 0),
        ('set(find("/C"), "W", read("W") + read("kW"));', 1),
        ('if read("W") > read("kW") { emit("over", 1); }', 1),
        ('if read("W") > 1000.0 * read("kW") { emit("over", 1); }', 0),
        ('set(find("/C"), "K", read("degC"));', 1),
        ('set(find("/C"), "K", read("degC") + 273.15);', 0),
        ('let x = read("degC"); x += 273.15; set(find("/C"), "K", x);', 0),
        ('let p = read("kW"); print(p > 1.0); p = read("W"); print(p > 1.0);', 0),
        ('let p = read("W"); if p > 1.0 { p = read("kW"); } set(find("/C"), "W", p);', 1),
        ('set(find("/M"), "power", read("kW"));', 1),
        ('set(find("/C"), "W", read("A"));', 1),
        ('set(find("/C"), "W", read("A") * 28.0);', 0),
        ('set(find("/C"), "W", read("mA") * 28.0);', 1),
        ('set(find("/C"), "W", read("mA") / 1000.0 * 28.0);', 0),
    ],
)
def test_a_script_carries_units(refusals, body, refused):
    scene = (
        prim("A", *(port(f"outputs:{it} = 300", it) for it in ("kW", "W", "degC", "A", "mA")))
        + prim("C", *(port(f"inputs:{it} = 300", it) for it in "WK"))
        + program("M", "Blocks.mo")
        + program("P", "p.rhai")
    )
    script = f'fn read(name) {{ get(find("/A"), name) }}\nfn on_tick(me) {{ {body} }}'
    assert refusals(scene, **{"p.rhai": script}) == ["unit-mismatch"] * refused


@pytest.mark.parametrize(("source", "refused"), [("A", 0), ("N", 1)])
def test_a_product_with_no_number_carries_its_quantity(refusals, source, refused):
    model = 'model P input Real u; parameter Real v(unit = "V") = 28; output Real y = u * v; end P;'
    assert refusals(through(source, "P.mo", "u", "y", "W"), **{"P.mo": model}) == ["unit-mismatch"] * refused
