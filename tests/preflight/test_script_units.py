"""A unit is not lost on its way through a script, in an attribute's metadata, or where a number is a flag."""

import pytest

from luncosim_core.commands.catalogue import command_types
from luncosim_core.units import parse_unit
from luncosim_runtime.policy.functions import REGISTRY, refused
from luncosim_runtime.policy.functions.signatures import BY_NAME, COMMAND_SIGNATURES, SIGNATURES, units_in
from twins import prim, problems, program, wire, write_twin


def stated(attribute, unit, key="unit"):
    return f'double {attribute} (\ncustomData = {{\nstring {key} = "{unit}"\n}}\n)'


@pytest.fixture
def refusals(tmp_path, capsys):
    def check(scene, **files):
        found = problems(capsys, write_twin(tmp_path, scene, files))
        return {code for code, *_ in found} - {"unraisable-event"}

    return check


def test_every_function_has_its_units():
    runnable = {name for (name, _), it in REGISTRY.items() if it.__module__ != refused.__name__}
    assert runnable == {*SIGNATURES, *BY_NAME}
    assert COMMAND_SIGNATURES.keys() <= command_types().keys()
    for name, it in SIGNATURES.items():
        assert len(it.takes) <= max(arity for other, arity in REGISTRY if other == name)
        assert all(map(parse_unit, units_in([*it.takes, it.gives]) - {""}))


READ, OTHER = 'get(find("/A"), "v")', 'get(find("/A"), "other")'


def put(value):
    return f'set(find("/C"), "u", {value});'


def tick(body):
    return f"fn on_tick(me) {{ {body} }}"


def scripted(refusals, script, source, sink):
    scene = (
        prim("A", stated("outputs:v = 2", source), stated("outputs:other = 2", "degC"))
        + prim("C", stated("inputs:u = 0", sink))
        + program("P", "p.rhai", stated("lunco:param:load = 2", source))
    )
    return refusals(scene, **{"p.rhai": script, "lib.rhai": "fn same(x) { x }"})


@pytest.mark.parametrize(
    "script",
    [
        tick(f'emit("a", {READ}); emit("b", {OTHER});')
        + f'fn on_event(me, e) {{ if e.name == "a" {{ {put("e.value")} }} }}',
        tick(f'emit("a", {READ});') + f"fn on_event(me, e) {{ {put('e.value')} }}",
        tick('let s = 0.0; for p in ["/A", "/A"] { s += get(find(p), "v"); }' + put("s")),
        tick('let s = 0.0; for p in children(me) { s += get(p, "v"); }' + put("s")),
        tick(f"let a = [{OTHER}, {READ}];" + put("a[1]")),
        tick(put("this.a.pop()") + f"this.a = []; this.a.push({READ});"),
        tick(f"let m = #{{}}; m.x = {READ}; m.y = {OTHER};" + put("m.x")),
        tick(put('["/A"].map(|p| get(find(p), "v")).reduce(|sum, x| sum + x, 0.0)')),
        'import "lib" as lib;' + tick(put(f"lib::same({READ})")),
        tick(put('param(me, "load")')),
        tick(put(f"clamp({READ}, 0.0, 9.0)")),
        tick(put('query("GetPort", #{api_id: "/A", name: "v"})')),
        tick(f'cmd("SetPorts", #{{target: "/C", writes: [["u", {READ}]]}});'),
        f'fn task(me) {{ timeline_step(#{{cmd: "SetPort", params: #{{api_id: "/C", name: "u", value: {READ}}}}}) }}',
    ],
)
def test_a_unit_is_followed(refusals, script):
    assert scripted(refusals, script, "kW", "W") == {"unit-mismatch"}
    assert not scripted(refusals, script, "kW", "kW")


@pytest.mark.parametrize(
    ("script", "wrong", "right"),
    [
        (tick(put("speed(me)")), "km/h", "m/s"),
        (tick(put("vlen(vsub(world_pos(me), [0, 0, 0]))")), "km", "m"),
        (tick(put("tilt_deg(me)")), "rad", "deg"),
        (f"fn task(me) {{ wait({READ}) }}", "min", "s"),
        (f"fn task(me) {{ seq(compile_timeline([#{{wait: {READ}}}])) }}", "h", "s"),
    ],
)
def test_functions_have_units(refusals, script, wrong, right):
    assert scripted(refusals, script, wrong, wrong) == {"unit-mismatch"}
    assert not scripted(refusals, script, right, right)


def test_a_value_among_others_of_another_unit_must_fit(refusals):
    script = tick(f"let a = [{OTHER}, {READ}];" + put("a[sim_tick() % 2] + 1.0"))
    assert scripted(refusals, script, "K", "K") == {"unit-mismatch"}
    assert not scripted(refusals, script.replace(OTHER, OTHER + " + 273.15"), "K", "K")


def test_a_goal_may_be_a_map_that_holds_angles(refusals):
    goal = f"#{{lat: {READ}, pos: world_pos(me)}}"
    assert not scripted(refusals, f"fn task(me) {{ {put('0.0')} drive_to(me, {goal}, 1.0, 2.0) }}", "deg", "W")


def event(*lines):
    trigger = 'token lunco:event:name = "e"', wire("inputs:trigger", "/A.outputs:v")
    return 'def LunCoEvent "E"\n{\n' + "\n".join((*trigger, *lines)) + "\n}\n"


WAIT = "lunco:event:qualificationTime = 2"


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        (stated(WAIT, "min"), True),
        (stated(WAIT, "s"), False),
        (stated(WAIT, "s", "units"), True),
        (f'double {WAIT} (\nunit = "min"\n)', True),
        (stated(WAIT, "body", "frame"), True),
        (stated("lunco:offset:trigger = 0", "kW"), True),
        (stated("mine:note = 2", "min"), False),
    ],
)
def test_a_unit_on_what_is_no_port(refusals, line, is_refused):
    assert refusals(prim("A", "double outputs:v = 0") + event(line)) == ({"unit-mismatch"} if is_refused else set())


@pytest.mark.parametrize(("unit", "codes"), [("degC", set()), ("K", {"bad-value"}), ("W", {"unit-mismatch"})])
def test_a_limit_is_converted(refusals, unit, codes):
    limits = "double lunco:limit:warningLow:v = 290", stated("lunco:limit:warningHigh:v = 30", unit)
    assert refusals(prim("A", stated("outputs:v = 295", "K"), *limits)) >= codes
    assert bool(refusals(prim("A", stated("outputs:v = 295", "K"), *limits))) == bool(codes)


def test_a_trigger_takes_no_prefix_unless_its_wire_sets_the_level(refusals):
    source = prim("A", stated("outputs:v = 0.04", "kN"))
    assert refusals(source + event()) == {"unit-mismatch"}
    assert not refusals(source + event("double lunco:factor:trigger = 100"))


@pytest.mark.parametrize(("unit", "codes"), [("kW", {"unit-mismatch"}), ("W", set())])
def test_a_sheet_gives_a_parameter_in_si(refusals, unit, codes):
    scene = prim("C", stated("inputs:u = 0", unit), "asset lunco:parameters:source = @v.csv@")
    scene += program("P", "p.rhai", "double lunco:param:load = 0")
    files = {"p.rhai": tick(put('param(me, "load")')), "v.csv": "prim,attribute,value,unit\n/P,load,2,kW\n"}
    assert refusals(scene, **files) == codes


BARE = """model M
  parameter Real k = 1;
  input Boolean on = true;
  output Real p(unit = "W") = if on then k else 0;
end M;"""


@pytest.mark.parametrize("name", ["k", "on"])
def test_a_bare_parameter_and_a_boolean_take_only_si(refusals, name):
    for unit, codes in (("kW", {"unit-mismatch"}), ("W", set())):
        assert refusals(program("M", "M.mo", stated(f"inputs:{name} = 1", unit)), **{"M.mo": BARE}) == codes


@pytest.mark.parametrize("name", ["p", "outputs:p"])
@pytest.mark.parametrize(("unit", "codes"), [("kW", {"unit-mismatch"}), ("W", set())])
def test_a_port_is_followed_under_its_long_name(refusals, name, unit, codes):
    scene = program("M", "M.mo") + prim("C", stated("inputs:u = 0", "W")) + program("P", "p.rhai")
    model = f'model M output Real p(unit = "{unit}") = 2; end M;'
    assert refusals(scene, **{"M.mo": model, "p.rhai": tick(put(f'get(find("/M"), "{name}")'))}) == codes


@pytest.mark.parametrize(("depth", "codes"), [(3, set()), (70, {"unit-mismatch"})])
def test_a_script_in_si_that_cannot_be_followed_is_refused(refusals, depth, codes):
    scene = prim("C", stated("inputs:u = 0", "W")) + program("P", "p.rhai")
    calls = "".join(f"fn f{at}(x) {{ f{at + 1}(x) }}\n" for at in range(depth)) + f"fn f{depth}(x) {{ x }}\n"
    assert refusals(scene, **{"p.rhai": calls + tick(put("f0(1.0)"))}) == codes
