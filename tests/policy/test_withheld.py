"""A run that is not the one that was written passes nothing, and its sound neighbour passes."""

import pytest

from judged import judged_twin, ran
from luncosim_core.spelling import misspelt
from twins import MANIFEST, MODELS, prim, problems, program, run, ticking, wire, write_twin

SET = 'set(find("/W/K"), "u", 2.0)'
CASE = '[[verification.cases]]\nname = "Q::C"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
MODEL = """package Q { part def S; requirement <R> r { subject s : S; }
    verification def C { subject s : S; objective { verify r; } } }"""
PASS = 'report_verdict([t_max(1, 2, "a")], "t", "V")'


def scene(*settings, u="double inputs:u = 1"):
    parts = program("K", "Gain.mo", u), prim("Feed", "double outputs:x = 1"), program("P", "p.rhai", *settings)
    return ticking(0.1) + prim("W", *parts, kind="Xform")


def measured(folder, script, *settings, **inputs):
    files = {**MODELS, "p.rhai": script}
    return judged_twin(folder, scene(*settings, **inputs), files, "s.x < 9", "port: /W/K.y, take: max", 1)


def assert_judged(result, reason):
    assert result.status == ("inconclusive" if reason else "pass"), result.reason
    assert reason in result.reason


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ('once(|me| report_verdict([], "t", "V"))', "p.rhai:1 says PASS with no check"),
        ('once(|me| { let c = []; for x in [] { c.push(t_max(x, 1, "a")) } report_verdict(c, "t", "V") })', "no check"),
        ('once(|me| { let c = []; if dt() > 1 { c.push("slow") } report_verdict(c, "t", "V") })', ""),
        ('once(|me| if dt() > 1 { fail_fast("slow", "t", "V") } else { report_verdict([], "t", "V") })', ""),
        (f'once(|me| {{ t_max(3, 2, "a"); {PASS} }})', "the check at p.rhai:1 failed"),
        (f'once(|me| {{ let c = []; c.push(t_max(3, 2, "b")); print(c); {PASS} }})', "b: it is 3"),
        (f'wait_until(|me| t_max(3 - sim_tick(), 0, "b") == ""), once(|me| {PASS})', ""),
        (f'once(|me| {{ {PASS}; fail_fast("hot", "t", "v") }})', "FAIL on v"),
        (f'once(|me| {{ emit("V", false); {PASS} }})', "neither PASS nor FAIL"),
        ('once(|me| report_verdict([t_max(0.01, dt(), "a")], "t", "V"))', "a fixed number as its value"),
        ('once(|me| report_verdict([t_range(0.0, -dt(), dt(), "a")], "t", "V"))', ""),
        (f"once(|me| {PASS}), check(|me| false)", "TASK_FAILED"),
    ],
)
def test_a_scripted_pass_needs_checks_that_could_fail_and_did_not(tmp_path, steps, reason):
    files = {"twin.toml": MANIFEST + CASE, "q.sysml": MODEL, "p.rhai": f"fn task(me) {{ seq([{steps}]) }}"}
    twin = write_twin(tmp_path, ticking(0.1) + prim("W", program("P", "p.rhai"), kind="Xform"), files)
    assert_judged(run(twin, 2000).requirements[0], reason)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (f"fn on_start(me) {{\n{SET} }}", "p.rhai:2 overwrites the value given for /W/K.u"),
        ('fn on_start(me) { let k = find("/W/K"); set(k, "u", get(k, "u") / 2) }', ""),
        (f"fn task(me) {{ seq([wait(0.5), once(|me| {SET})]) }}", ""),
    ],
)
def test_a_given_value_must_be_used_before_a_script_replaces_it(tmp_path, script, reason):
    assert_judged(run(measured(tmp_path, script), values={"/W/K.inputs:u": "5"}).requirements[0], reason)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (f"once(|me| {{ {SET}; {SET} }})", "sets /W/K.u once"),
        (f"once(|me| {SET}), wait(0.3), act_for(|me| {SET}, 0.3)", "sets /W/K.u once"),
        (f"act_for(|me| {SET}, 0.3)", ""),
    ],
)
def test_a_wired_input_must_be_set_on_more_than_one_tick(tmp_path, steps, reason):
    twin = measured(tmp_path, f"fn task(me) {{ seq([{steps}]) }}", u=wire("inputs:u", "/W/Feed.outputs:x"))
    assert_judged(ran(twin), reason)


@pytest.mark.parametrize(
    ("name", "reason"), [('"power"', "no script read /W/P.lunco:param:load"), ('"lo" + "ad"', ""), ('"load"', "")]
)
def test_an_authored_parameter_must_be_read(tmp_path, name, reason):
    twin = measured(tmp_path, f"fn on_start(me) {{ param(me, {name}, 1.0) }}", "double lunco:param:load = 3")
    assert_judged(ran(twin), reason)


def test_a_slip_in_a_parameters_name_is_refused(tmp_path, capsys):
    script = 'fn on_start(me) { param(me, "laod", 1.0) }'
    twin = measured(tmp_path, script, "double lunco:param:load = 3")
    assert problems(capsys, twin) == [("unknown-parameter", "p.rhai", script)]


@pytest.mark.parametrize(
    "listener",
    [
        'fn on_event(me, e) { if dt() > 0 && e.name == "NAME" {} }',
        'fn on_event(me, e) { let n = e.name; switch n { "NAME" => 1, _ => 2 } }',
        'fn on_event(me, e) { f(e) } fn f(x) { x.name in ["NAME"] }',
        'const N = "NAME"; fn on_event(me, e) { f(e.name) } fn f(x) { global::N != x }',
        'fn task(me) { wait_for("NAME") }',
    ],
)
def test_a_script_may_listen_only_for_what_can_be_raised(tmp_path, capsys, listener):
    def twin(name):
        return measured(tmp_path, 'fn on_start(me) { emit("heater_on") }\n' + listener.replace("NAME", name))

    assert_judged(ran(twin("heater_on")), "")
    assert_judged(ran(twin("abort")), "p.rhai:2 listens for abort")
    assert [code for code, *_ in problems(capsys, twin("heater_om"))] == ["unraisable-event"]


def test_a_slip_is_not_a_sibling():
    known = ["heater_on", "leg_a", "wp1"]
    assert {misspelt(name, known) for name in ("HeaterOn", "haeter_on", "heatr_on", "heater_onn")} == {"heater_on"}
    assert {misspelt(name, known) for name in ("heater_off", "leg_b", "wp2", "wp12", "heater_on")} == {None}


@pytest.mark.parametrize(
    ("waits", "reason"),
    [('wait(0.5), wait_for("go")', "came before it began to wait"), ('wait_for("go"), wait_for("go")', "")],
)
def test_a_wait_for_an_event_that_has_gone_by_withholds_passes(tmp_path, waits, reason):
    script = f'fn task(me) {{ par_all([seq([wait(0.1), once(|me| emit("go"))]), seq([{waits}])]) }}'
    assert_judged(ran(measured(tmp_path, script)), reason)


@pytest.mark.parametrize("beside", ["", "fn on_start(me) {}"])
def test_an_unknown_hook_is_refused(tmp_path, capsys, beside):
    found = problems(capsys, measured(tmp_path, f"fn on_update(me) {{ {SET}; }} {beside}"))
    assert [code for code, *_ in found] == ["idle-hook"]


@pytest.mark.parametrize(
    ("law", "on", "power", "reason"),
    [
        ("on * power", 0, "4.0", "as /W/K.on was 0 until then"),
        ("if on > 0.5 then power else 0", 0, "4.0", "before it has had any effect"),
        ("on * power", 1, "4.0", ""),
        ("on + power", 0, "4.0", ""),
        ("on * power", 0, 'get(k, "power") / 2.0', ""),
    ],
)
def test_a_given_value_has_no_effect_while_its_load_is_off(tmp_path, law, on, power, reason):
    step = f'once(|me| {{ let k = find("/W/K"); set(k, "power", {power}); set(k, "on", 1.0) }})'
    files = {
        "K.mo": f"model K input Real on = {on}, power = 1; output Real y; equation y = {law}; end K;",
        "p.rhai": f"fn task(me) {{ seq([wait(2), {step}]) }}",
    }
    parts = ticking(0.5) + prim("W", program("K", "K.mo"), program("P", "p.rhai"), kind="Xform")
    twin = judged_twin(tmp_path, parts, files, "s.x < 9", "port: /W/K.y, take: max", 4)
    assert_judged(run(twin, values={"/W/K.inputs:power": "5"}).requirements[0], reason)


CLEAR = 'set(find("/W/K"), "u", 0.0);'


@pytest.mark.parametrize(
    ("tick", "step", "reason"),
    [
        (CLEAR, f"once(|me| {SET})", "on_tick undoes that"),
        (CLEAR, f"act_for(|me| {SET}, 0.3)", ""),
        (f"if elapsed_seconds() > 0.35 {{ {CLEAR} }}", f"once(|me| {SET})", ""),
        (f'this.seen = get(find("/W/K"), "u"); {CLEAR}', f"once(|me| {SET})", ""),
    ],
)
def test_on_tick_must_leave_what_a_task_sets(tmp_path, tick, step, reason):
    script = f"fn on_tick(me) {{ {tick} }} fn task(me) {{ seq([wait(0.3), {step}]) }}"
    assert_judged(ran(measured(tmp_path, script)), reason)
