"""Mistakes that settle a verdict before the run, each beside its sound twin."""

import pytest

from judged import judged_twin, ran
from luncosim_core.launch import WireFault
from twins import event, prim, problems, program, run, wire, write_twin

RIG = """model Rig
  input Real on(unit = "1") = 0;
  output Real p(unit = "W") = 100 * on, ramp(unit = "W") = 10 * time, t(unit = "K") = 300 + time;
  output Real rise(unit = "K") = time, wall(unit = "K") = 300;
  output Real a = if time > 0.2 then 1 else 0, b = if time > 0.6 then 1 else 0;
end Rig;"""
EVENTS = event("a", "/R.outputs:a") + event("b", "/R.outputs:b")
KILOWATTS = 'double outputs:kw (customData = {string unit = "kW"})'
RISE = 'double outputs:rise (customData = {string unit = "delta_K"})'
FORWARD = prim(
    "F",
    wire("outputs:a", "/R.outputs:a"),
    wire("outputs:p", "/R.outputs:ramp"),
    KILOWATTS,
    wire("outputs:kw", "/R.outputs:ramp"),
)
BALL = prim("Ball", "float physics:mass = 1", kind="Sphere", meta='prepend apiSchemas = ["PhysicsRigidBodyAPI"]')
ON, OFF = 'set(find("/R"), "on", 1.0)', 'set(find("/R"), "on", 0.0)'


def rig(folder, constraint, measures, *scripts, kind="", lines=(), scene=""):
    files = {"Rig.mo": RIG} | {f"s{index}.rhai": text for index, text in enumerate(scripts)}
    scene += program("R", "Rig.mo", RISE, *lines) + EVENTS + FORWARD
    scene += "".join(program(f"S{index}", f"s{index}.rhai") for index in range(len(scripts)))
    attributes = f"attribute x {kind and ':'} {kind}; attribute y {kind and ':'} {kind};"
    return judged_twin(folder, scene, files, constraint, measures, 1, attributes)


def says(twin, why):
    """No reason means that it passes."""
    row = ran(twin)
    assert (row.status == "pass") == (not why), row
    assert why in row.reason


@pytest.mark.parametrize(
    ("kind", "measure", "why"),
    [
        ("TemperatureDifferenceValue", "port: /R.t", "is a temperature level"),
        ("TemperatureValue", "port: /R.t, difference: true", "is a temperature level"),
        ("TemperatureDifferenceValue", "port: /R.rise", ""),
        ("TemperatureDifferenceValue", "port: /R.t, minus: /R.wall", ""),
    ],
)
def test_a_level_is_no_difference(tmp_path, kind, measure, why):
    says(rig(tmp_path, "s.x >= 0.5 [K]", f"{measure}, take: last", kind=kind), why)


@pytest.mark.parametrize(
    ("constraint", "measures", "why"),
    [
        ("s.x <= 50 [W]", "port: /R.ramp, minus: /R.ramp", "from itself"),
        ("s.x <= 50 [W]", "port: /R.ramp, minus: /F.kw", "from itself"),
        ("s.x <= 50 [W]", "port: /R.ramp, minus: /R.p", "nothing writes /R.on"),
        ("s.x <= 50", "port: [/R.a, /F.a]", "twice in its norm"),
        ("s.x <= 50", "port: [/R.a, /R.b]", ""),
        ("s.x <= s.y", {"x": "port: /R.ramp", "y": "port: /F.p"}, "against itself"),
        ("s.x <= s.y", {"x": "port: /R.ramp", "y": "port: /F.p, take: max"}, "cannot disagree"),
        ("s.x <= s.y", {"x": "port: /R.ramp", "y": "port: /F.p, take: last, to: 1"}, ""),
        ("s.x >= 0 [W]", "port: /R.ramp, abs: true", "cannot be negative"),
        ("abs(s.x) > -1 [W]", "port: /R.ramp", "cannot be negative"),
        ("s.x > -1 [W]", "port: /R.ramp", ""),
        ("s.x >= -1", "count_of: a", "cannot be negative"),
        ("s.x >= 0 and s.x <= 1", "count_of: a", ""),
        ("s.x >= -1 [s] and s.y <= 1", {"x": "take: duration, from: a, to: b", "y": "count_of: a"}, "negative"),
        ("s.x >= -20 [K] and s.x <= 350 [K]", "port: /R.t", "absolute zero"),
        ("s.x >= -20 ['°C_abs']", "port: /R.t", ""),
        ("s.x >= -20 [K]", "port: /R.rise", ""),
        ("s.x - s.y <= 1 [s]", {"x": "time_of: a", "y": "time_of: b"}, "a came before b"),
        ("s.y - s.x <= 1 [s]", {"x": "time_of: a", "y": "time_of: b"}, ""),
        ("s.x <= s.y + 1 [s]", {"x": "time_of: a", "y": "time_of: b"}, ""),
    ],
)
def test_a_constraint_must_be_able_to_break(tmp_path, constraint, measures, why):
    says(rig(tmp_path, constraint, measures), why)


@pytest.mark.parametrize(("other", "why"), [("/R.b, take: max", "cannot disagree"), ("/R.a", "")])
def test_a_flag_implies_its_own_maximum(tmp_path, other, why):
    says(rig(tmp_path, "s.x implies s.y", {"x": "port: /R.b", "y": f"port: {other}"}, kind="Boolean"), why)


def test_a_wire_with_a_fault_does_more_than_forward(tmp_path):
    twin = rig(
        tmp_path,
        "s.x <= 5 [W]",
        "port: /I.p, minus: /R.ramp, abs: true",
        scene=prim("I", wire("inputs:p", "/R.outputs:ramp")),
    )
    (row,) = run(twin, faults=(WireFault(kind="biased", port="/I.p", value=2.0, at=0.5),)).requirements
    assert (row.status, row.observed) == ("pass", pytest.approx(2))


@pytest.mark.parametrize(("limit", "why"), [(">= -2", "cannot be negative"), ("<= 2", "")])
def test_a_speed_has_no_sign(tmp_path, limit, why):
    says(rig(tmp_path, f"s.x {limit} [m/s]", "port: /Ball.speed", scene=BALL), why)


@pytest.mark.parametrize(("factor", "why"), [(0, "has a factor of 0"), (0.1, "")])
def test_a_factor_of_zero_cuts_a_wire(tmp_path, factor, why):
    lines = wire("inputs:on", "/R.outputs:a"), f"double lunco:factor:on = {factor}"
    says(rig(tmp_path, "s.x <= 50 [W]", "port: /R.p", lines=lines), why)


@pytest.mark.parametrize(
    ("rest", "is_called"),
    [
        ("fn on_tick(me) { }", False),
        ("fn outer() { act(); } fn on_tick(me) { }", False),
        ("fn on_tick(me) { act; }", False),
        ("fn outer() { act(); } fn on_tick(me) { outer(); }", True),
        ('fn on_tick(me) { Fn("a" + "ct").call(); }', True),
    ],
)
def test_a_function_must_be_called(tmp_path, rest, is_called):
    watch = 'fn act() { if get(find("/R"), "ramp") > 50.0 { emit("hot"); } }'
    says(rig(tmp_path / "a", "s.x < 1", "count_of: hot", watch + rest), "" if is_called else "nothing raises hot")
    switch = f"fn act() {{ {ON}; }}"
    says(rig(tmp_path / "b", "s.x < 150 [W]", "port: /R.p", switch + rest), "" if is_called else "nothing calls")


def test_a_spare_function_is_harmless_if_its_port_is_set_elsewhere(tmp_path):
    script = f"fn spare() {{ {ON}; }} fn on_start(me) {{ {OFF}; }}"
    says(rig(tmp_path, "s.x < 150 [W]", "port: /R.p", script), "")


@pytest.mark.parametrize(("action", "why"), [('Fn("act")', "faulted"), ("act()", "")])
def test_an_action_that_gives_a_function_has_not_called_it(tmp_path, action, why):
    script = f"fn act() {{ {ON}; }} fn task(me) {{ once(|me| {action}) }}"
    outcome = run(rig(tmp_path, "s.x < 150 [W]", "port: /R.p", script))
    assert outcome.requirements[0].status == ("error" if why else "pass")
    assert ("not called" in str(outcome)) == bool(why)


HOLD, LATER = f"act_for(|me| {ON}, 0.5)", f"seq([wait(0.5), once(|me| {OFF})])"


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        (f"forever(once(|me| {ON}))", f"forever(once(|me| {OFF}))", "/S0 and /S1 set different values at 0 s"),
        (f"forever(once(|me| {ON}))", LATER, "/S0 and /S1 set different values at 0.5 s"),
        (f"forever(once(|me| {ON}))", f"forever(once(|me| {ON}))", ""),
        (HOLD, LATER, ""),
        (LATER, HOLD, "/S0 and /S1"),
        (f"once(|me| {OFF})", HOLD, ""),
        (f"par_all([{LATER}, {HOLD}])", "wait(0.1)", "two branches of the task of /S0"),
        (f"par_race([{HOLD}, {LATER}])", "wait(0.1)", ""),
        (f"seq([par_all([once(|me| {OFF})]), par_all([wait(0.1), {HOLD}])])", "wait(0.1)", ""),
        (f"forever(once(|me| {{ {OFF}; {ON} }}))", "wait(0.1)", ""),
    ],
)
def test_one_writer_drops_the_value_of_another(tmp_path, first, second, why):
    says(rig(tmp_path, "s.x < 150 [W]", "port: /R.p", *(f"fn task(me) {{ {it} }}" for it in (first, second))), why)


@pytest.mark.parametrize("call", ["speed({})", "vlen(velocity({}))", "tilt_deg({})"])
@pytest.mark.parametrize(("target", "is_fault"), [("me", True), ('find("/Ball")', False)])
def test_only_a_body_moves(tmp_path, call, target, is_fault):
    script = f'fn on_start(me) {{ if {call.format(target)} > 1.0 {{ emit("fast"); }} }}'
    outcome = run(write_twin(tmp_path, BALL + program("S", "s.rhai"), {"s.rhai": script}), 0.1)
    assert ("no body carries /S" in str(outcome)) == is_fault


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ('if evt.name == "a" && evt.value == "1" { }', ["unlike-types"]),
        ('if evt.name != "a" { return; } if evt.value == true { }', ["unlike-types"]),
        ('switch evt.name { "said" => evt.value == 1, _ => () };', ["unlike-types"]),
        ('if evt.name == "a" && evt.value == 1.0 { }', []),
        ('if evt.name == "said" && evt.value == "1" { }', []),
        ('if evt.name == "a" || evt.value == "1" { }', []),
    ],
)
def test_an_events_value_has_a_type(tmp_path, capsys, body, codes):
    script = f'fn on_start(me) {{ emit("said", "1"); }} fn on_event(me, evt) {{ {body} }}'
    found = problems(capsys, rig(tmp_path, "s.x < 150 [W]", "port: /R.ramp", script))
    assert [code for code, *_ in found if code != "unused-result"] == codes


@pytest.mark.parametrize("test", ['from_entity(evt, find("{}"))', 'evt.source == find("{}")'])
@pytest.mark.parametrize(("source", "why"), [("/A", "listens for a from /A"), ("/R", "")])
def test_an_event_has_its_sources(tmp_path, test, source, why):
    script = f'fn on_event(me, evt) {{ if evt.name == "a" && {test.format(source)} {{ {ON}; }} }}'
    says(rig(tmp_path, "s.x < 150 [W]", "port: /R.p", script), why)


@pytest.mark.parametrize(
    ("to", "is_short"), [("C.connectors:a", True), ("W.connectors:port", True), ("M.connectors:port", False)]
)
def test_a_part_is_not_joined_to_itself(tmp_path, capsys, to, is_short):
    def part(name, model, *lines):
        return program(name, f"lunco://models/Lunar/Thermal/{model}.mo", *lines)

    members = (
        part("W", "Boundary", "float inputs:temperature = 400", "token connectors:port.connect = </N/C.connectors:a>"),
        part("C", "Conductor", f"token connectors:b.connect = </N/{to}>"),
        part("M", "ThermalMass", "token connectors:port.connect = None"),
    )
    meta = 'prepend apiSchemas = ["CollectionAPI:components"]'
    twin = write_twin(tmp_path, prim("N", "rel collection:components:includes = </N>", *members, meta=meta))
    assert [code for code, *_ in problems(capsys, twin)] == ["shorted-part"] * is_short


@pytest.mark.parametrize(("hook", "why"), [("", "nothing calls watch"), ("fn on_tick(me) { watch(); }", "")])
def test_a_scripts_pass_needs_its_checks_to_be_called(tmp_path, hook, why):
    watch = 'fn watch() { if elapsed_seconds() > 1e9 { fail_fast("late", "T", "V"); } }'
    start = 'fn on_start(me) { report_verdict([t_max(dt(), 1.0, "tick")], "T", "V"); }'
    twin = rig(tmp_path, "s.x < 150 [W]", "port: /R.ramp", watch + start + hook)
    (twin / "v.sysml").write_text("package Q { requirement <Q> q; verification def V { objective { verify q; } } }")
    case = '\n[[verification.cases]]\nname = "Q::V"\nscene = "scene.usda"\nscript = "s0.rhai"\nverdict_channel = "V"\n'
    (twin / "twin.toml").write_text((twin / "twin.toml").read_text() + case)
    row = next(it for it in run(twin, 1).requirements if it.id == "Q")
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True)


def test_an_unmarked_difference_of_levels_is_one(tmp_path):
    model = 'model D Real a(unit = "K", start = 310, fixed = true), b(unit = "K", start = 300, fixed = true);'
    model += ' output Real d(unit = "K") = a - b; equation der(a) = 1; der(b) = -1; end D;'
    kind = "attribute x : TemperatureDifferenceValue;"
    says(judged_twin(tmp_path, program("D", "D.mo"), {"D.mo": model}, "s.x <= 20 [K]", "port: /D.d", 1, kind), "")
