"""A measure passes nothing if what was written to put it to the test never did."""

import pytest

from judged import judged_twin, ran, verified
from twins import MODELS, event, prim, program, ticking

ON, OFF, BOOT = "once(|me| load(20.0))", "once(|me| load(0.0))", 'once(|me| emit("up"))'
OTHER = 'once(|me| set(find("/W/Apart"), "w", 1.0))'
NEVER, NO = "wait_until(|me| elapsed_seconds() > 50.0)", "check(|me| false)"
LOAD = 'fn load(v) { put("u", v) } fn put(port, v) { let k = find("/W/K"); set(k, port, v) }'
SCENE = ticking(0.1) + prim(
    "W",
    program("K", "Gain.mo", "double inputs:u = 0"),
    prim("Apart", "double inputs:w = 0"),
    program("P", "p.rhai"),
    kind="Xform",
)


def late(step):
    return f"seq([{BOOT}, wait(0.4), {BOOT}, wait(0.4), wait(5), {step}])"


def with_load(script):
    """A function that nothing calls is a doubt of its own."""
    return f"{script}\n{LOAD}" if "load(" in script else script


def check(result, reason):
    assert result.status == ("inconclusive" if reason else "pass"), result.reason
    assert reason in result.reason


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        (late(ON), "never changed /W/K.u"),
        (late(OFF), ""),
        (late(OTHER), ""),
        (late(f"repeat(3, seq([{ON}, wait(1), {OFF}]))"), "never changed"),
        (late(f"forever(seq([{NEVER}, {ON}]))"), ""),
        (late(f"sel([{NO}, {ON}])"), ""),
        (late('once(|me| cmd("SetPorts", #{target: "/W/K", writes: [["u", 20.0]]}))'), "never changed"),
        (late('once(|me| cmd("SetPort", #{api_id: "/W/K", name: "u", value: 20.0}))'), "never changed"),
        (f"forever({late(ON)})", "never changed"),
        (f"par_all([{OTHER}, {late(ON)}])", "never changed"),
        (f"par_all([seq([{OTHER}, wait(5)]), forever(seq([{NEVER}, {ON}]))])", ""),
        (f"par_race([seq([wait(0.2), {BOOT}]), seq([wait(0.5), {ON}])])", "cut short"),
        (f"par_race([wait_until(|me| true), seq([wait(0.5), {ON}])])", "cut short"),
        (f"par_race([{BOOT}, seq([wait(0.5), {ON}])])", "cut short"),
        (
            f"seq([{ON}, par_race([{BOOT}, seq([wait(0.5), {OFF}])])])".replace("20.0", "2.0"),
            "wins its par_race at once",
        ),
        (f"sel([wait(0.2), {ON}])", "never runs once(p.rhai:1), since wait(0.2)"),
        (f"reactive_sel([force_ok({NO}), {ON}])", "cannot fail"),
        (f"sel([seq([check(|me| true), {BOOT}]), {ON}])", ""),
        (f"repeat(6 / 10, {ON})", "has no rounds in repeat(0), so it never changed /W/K.u"),
        (f"seq([{BOOT}, force_ok(retry(1 - 2, {ON}))])", "no rounds in retry(-1)"),
        (f"repeat(6 / 10, {OTHER})", ""),
        (f"let all = []; for i in 0..6 / 10 {{ all.push({ON}) }} seq(all)", "has no steps in seq"),
        (f"if dt() > 1.0 {{ {ON} }} else {{ seq([]) }}", ""),
        (f"seq([wait(0.2), {ON}, {OFF}])", "overwrote it"),
        (f"forever(seq([{ON}, {OFF}]))", "overwrote it"),
    ],
)
def test_steps_that_never_drove_the_load(tmp_path, tree, reason):
    files = {**MODELS, "p.rhai": with_load(f"fn task(me) {{ {tree} }}")}
    check(ran(judged_twin(tmp_path, SCENE, files, "s.x < 10", "port: /W/K.y, take: max", 1)), reason)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("if elapsed_seconds() > 5.0 { load(20.0) }", "waits for 5 s"),
        ("let t = elapsed_seconds(); if t >= 5.0 && t < 9.0 { load(20.0) }", "waits for 5 s"),
        ("if elapsed_seconds() > 5.0 { load(0.0) }", ""),
        ("if elapsed_seconds() > 5.0 { load(20.0) } else { load(1.0) }", "yet to change"),
        ("if elapsed_seconds() < 2.5 * 2.0 { load(1.0) } else { load(20.0) }", "waits for 5 s"),
        ("load(1.0); if elapsed_seconds() < 5.0 { return; } load(20.0)", "waits for 5 s"),
        ('let u = if sim_tick() > 50 { 20.0 } else { 1.0 }; set(find("/W/K"), "u", u)', "waits for 5 s"),
        ("load(1.0); if elapsed_seconds() > 5.0 { this.on = true; } if this.on == true { load(20.0) }", "for 5 s"),
        ("load(1.0); if elapsed_seconds() > 5.0 { this.late = true; }", ""),
        ("if elapsed_seconds() < 0.5 { load(2.0) } else if elapsed_seconds() < 5.0 { load(1.0) }", ""),
    ],
)
def test_a_time_beyond_the_case(tmp_path, body, reason):
    files = {**MODELS, "p.rhai": f"fn on_tick(me) {{ {body} }}\n{LOAD}"}
    check(ran(judged_twin(tmp_path, SCENE, files, "s.x < 10", "port: /W/K.y, take: max", 1)), reason)


HIGH = 'get(find("/W/K"), "y") > 30.0'


@pytest.mark.parametrize(
    ("start", "script", "until", "reason"),
    [
        (0, f"fn on_tick(me) {{ if {HIGH} {{ load(20.0) }} }}", 1, "on_tick (p.rhai:1) set no new value"),
        (0, f"fn on_tick(me) {{ if {HIGH} {{ load(20.0) }} }}", "1\ncomplete_on: until", ""),
        (0, f"fn on_start(me) {{ if {HIGH} {{ load(20.0) }} }}", 1, "never changed /W/K.u"),
        (0, f"fn on_tick(me) {{ load(if {HIGH} {{ 20.0 }} else {{ 0.0 }}) }}", 1, "never changed /W/K.u"),
        (0, f"fn task(me) {{ seq([once(|me| load(80 / 100)), wait(0.2), {OFF}]) }}", 1, "set no new value"),
        (0, f"fn on_tick(me) {{ if {HIGH} {{ load(20.0) }} else {{ load(1.0) }} }}", 1, ""),
        (1, f"fn on_tick(me) {{ if {HIGH} {{ load(0.0) }} }}", 1, ""),
        (1, f"fn on_tick(me) {{ load(if {HIGH} {{ 0.0 }} else {{ 1.0 }}) }}", 1, ""),
        (0, f"fn on_event(me, e) {{ if {HIGH} {{ load(20.0) }} }}", 1, ""),
        (0, f"fn on_start(me) {{ this.task = sel([check(|me| true), {ON}]); }}", 1, ""),
        (0, f'fn on_tick(me) {{ if {HIGH} {{ set(find("/W/Apart"), "w", 1.0) }} }}', 1, ""),
    ],
)
def test_scripts_that_changed_nothing(tmp_path, start, script, until, reason):
    scene, files = SCENE.replace("u = 0", f"u = {start}"), {**MODELS, "p.rhai": with_load(script)}
    check(ran(judged_twin(tmp_path, scene, files, "s.x < 10", "port: /W/K.y, take: max", until)), reason)


def test_a_flag_that_a_script_never_had_to_raise(tmp_path):
    files = {**MODELS, "p.rhai": f'fn on_tick(me) {{ if {HIGH} {{ set(find("/W/Apart"), "w", 1.0) }} }}'}
    check(ran(judged_twin(tmp_path, SCENE, files, "s.x < 1", "port: /W/Apart.w, take: max", 1)), "")


@pytest.mark.parametrize(("wait", "reason"), [(0.1, "after only 0.1 s"), (4, "")])
def test_a_given_value_that_is_soon_overwritten(tmp_path, wait, reason):
    files = {**MODELS, "p.rhai": f"fn task(me) {{ seq([wait({wait}), {OFF}]) }}\n{LOAD}"}
    until = "10\nset: {/W/K.inputs:u: 20}"
    check(verified(judged_twin(tmp_path, SCENE, files, "s.x < 10", "port: /W/K.y, take: last", until)), reason)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ('output Real y(unit="kg/s"); equation y = 0.01 * time;', "reaches 0.5 kg/s"),
        ("output Real y(start=1, fixed=true); equation der(y) = -0.1;", "starts above 0.5"),
        ("output Real y; equation y = if time < 0.5 then 1 else 0;", ""),
    ],
)
def test_a_trigger_that_is_a_quantity(tmp_path, model, reason):
    scene = ticking(0.1) + prim("W", program("X", "X.mo"), event("go", "/W/X.outputs:y"), kind="Xform")
    check(ran(judged_twin(tmp_path, scene, {"X.mo": f"model X {model} end X;"}, "s.x < 2", "count_of: go", 1)), reason)


@pytest.mark.parametrize(
    ("total", "reason"), [("s.x + 1 + s.x", "takes s.x twice"), ("s.x + s.x + s.y", ""), ("s.x * s.x", "")]
)
def test_a_repeated_term_beside_an_unread_measure(tmp_path, total, reason):
    measures = {"x": "port: /W/K.y, take: max", "y": "port: /W/K.y, take: mean"}
    files = {**MODELS, "p.rhai": ""}
    check(ran(judged_twin(tmp_path, SCENE, files, f"{total} < 9", measures, 1, "attribute x; attribute y;")), reason)
