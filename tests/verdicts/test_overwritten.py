"""A command or a check that is overwritten before it can act passes nothing. A default may be overwritten."""

import pytest

from judged import judged_twin, ran
from luncosim_runtime import rhai
from luncosim_runtime.policy.dead_stores import dead_stores
from twins import MODELS, prim, program, ticking

HOT, T = 'get(find("/W/K"), "y") < 99.0', "elapsed_seconds()"


def put(value, path="K"):
    return f'set(find("/W/{path}"), "u", {value});'


def task(*steps):
    parts = (it if str(it).startswith(("wait", "act", "once")) else f"once(|me| {{ {put(it)} }})" for it in steps)
    return f"fn task(me) {{ seq([{', '.join(parts)}]) }}"


def tick(*statements):
    return f"fn on_tick(me) {{ {' '.join(statements)} }}"


def result(folder, *scripts):
    files = {**MODELS, **{f"p{index}.rhai": it for index, it in enumerate(scripts)}}
    parts = [program(it, "Gain.mo", "double inputs:u = 0") for it in "KL"]
    parts += [program(f"P{index}", f"p{index}.rhai") for index in range(len(scripts))]
    scene = ticking(0.1) + prim("W", *parts, kind="Xform")
    return ran(judged_twin(folder, scene, files, "s.x < 19", "port: /W/K.y, take: max", 1))


@pytest.mark.parametrize(
    "script",
    [
        task(1.0, "wait(0.3)", 50.0, 1.0),
        task(1.0, "wait(0.3)", 0.0, 1.0),
        task(1.0, "wait(0.3)", 'once(|me| cmd("SetPorts", #{target: "/W/K", writes: [["u", 50.0]]}))', 2.0),
        tick(put(50.0), put(1.0)),
        tick(put(f"50.0 + {T}"), put(f"1.0 + {T}")),
        tick(f"for v in [50.0, 1.0] {{ {put('v')} }}"),
        tick(f"if {T} > 0.5 {{ {put(50.0)} }} if {T} > 0.2 {{ {put(1.0)} }}"),
        tick(put(50.0), f"if {T} > 0.5 {{ {put(2.0)} }} else {{ {put(1.0)} }}"),
        tick("load(50.0); load(1.0);") + f"fn load(v) {{ {put('v')} }}",
        tick(put(1.0)) + task("wait(0.3)", 'once(|me| emit("go"))') + f"fn on_event(me, e) {{ {put(50.0)} }}",
        f"fn on_start(me) {{ {put(50.0)} {put(1.0)} }}",
        f"fn load(v) {{ once(|me| {{ {put('v')} }}) }}"
        "fn task(me) { seq([load(1.0), wait(0.3), load(50.0), load(1.0)]) }",
    ],
)
def test_a_command_that_never_held(tmp_path, script):
    row = result(tmp_path, script)
    assert (row.status, "never reached /W/K.u" in row.reason) == ("inconclusive", True), row.reason


@pytest.mark.parametrize(
    "script",
    [
        tick(put(3.0), f"if {HOT} {{ {put(1.0)} }}"),
        tick(put(3.0), f"if !({HOT}) {{ return; }}", put(1.0)),
        tick(put(0.0), put(f"1.0 + {T}")),
        tick(put(3.0), put('get(find("/W/K"), "u") + 1.0')),
        tick(f"if {T} > 0.21 {{ {put(2.0)} }} if {T} > 0.22 {{ {put(1.0)} }}"),
        tick('for it in ["/W/K", "/W/L"] { set(find(it), "u", 3.0); }', put(1.0)),
        tick(put(3.0)) + task(f"act_for(|me| {{ {put(1.0)} }}, 1.0)"),
        f"fn on_start(me) {{ {put(3.0)} }}" + task(1.0),
        task(1.0, "wait(0.2)", 0.5, 2.0, "wait(0.2)", 0.5),
        task(f"act_for(|me| {{ {put(f'1.0 + {T}')} }}, 0.5)", 0.5),
    ],
)
def test_a_value_that_is_there_to_be_replaced(tmp_path, script):
    assert (row := result(tmp_path, script)).status == "pass", row.reason


@pytest.mark.parametrize(
    ("other", "status"),
    [
        (f'if get(find("/W/K"), "y") > 0.5 {{ {put(0.0)} }}', "pass"),
        (f"if {T} > 0.5 {{ {put(1.0)} }}", "inconclusive"),
        (f"if {T} > 0.5 {{ {put(1.0)} }} else {{ {put(0.0)} }}", "inconclusive"),
    ],
)
def test_a_supervisor_may_cut_a_script_off(tmp_path, other, status):
    assert (row := result(tmp_path, tick(put(3.0)), tick(other))).status == status, row.reason


def test_a_dead_store_costs_the_pass(tmp_path):
    row = result(tmp_path, tick("let p = 50.0; p = 1.0;", put("p")))
    assert (row.status, "overwritten before it is read" in row.reason) == ("inconclusive", True), row.reason


@pytest.mark.parametrize(
    ("body", "is_dead"),
    [
        ("let ok = t < 3.0; ok = t > 1.0; say(ok)", True),
        ("let ok = t < 3.0; let ok = t > 1.0; say(ok)", True),
        ("this.ok = t < 3.0; this.ok = t > 1.0; say(this.ok)", True),
        ("let ok = true; if t > 3.0 { ok = false; } ok = t > 1.0; say(ok)", True),
        ("let ok = t < 3.0; if t > 1.0 { ok = true; } else { ok = false; } say(ok)", True),
        ("let c = [t_max(t, 3.0, 1)]; c = [t_max(t, 9.0, 2)]; say(c)", True),
        ("let ok = true; for b in t { ok = b < 3.0; } say(ok)", True),
        ("let sum = 0.0; for b in t { let p = get(b, 1); sum = p; } say(sum)", True),
        ("let p = t; p += 5.0; p = 2.0 * t; say(p)", True),
        ("once(|me| { let ok = t < 3.0; ok = t > 1.0; say(ok) })", True),
        ("let a = t < 3.0; let b = t > 1.0; say(b)", True),
        ("this.cool = t < 3.0;", True),
        ("cool(t); say(true)", True),
        ("let m = #{}; m.ok = t < 3.0; m.ok = t > 1.0; say(m)", True),
        ("let c = []; c.push(t_max(t, 3.0, 1)); say([])", True),
        ("this.a = max(this.a, t); this.b = max(this.b, t); say(this.b)", True),
        ("this.e = t * dt(); say(t_max(this.e, 3.0, 1))", True),
        ("let e = t - 3.0; e.abs(); say(e)", True),
        ("clamp(t, 0.0, 1.0); say(t)", True),
        ("let d = 0.3; for x in t { d + x; } say(d)", True),
        ("let d = 0.3; if t > 1.0 { d * 2.0 } say(d)", True),
        ("let d = 0.3; + t; say(d)", True),
        ("let d = 0.3; - t; say(d)", True),
        ("this.stop; say(t)", True),
        ("for x in t { x *= 2.5; } say(t)", True),
        ("for x in t { if x.on { say(1); } x.load = 2.5; } say(t)", True),
        ("let d = 0.3; say(d); d += t;", True),
        ("let d = 0.3; if t > 1.0 { d = 0.5; } say(t)", True),
        ("for x in t { x *= 2.5; say(x); }", False),
        ("for i in 0..2 { t[i] *= 2.5; } say(t)", False),
        ("let n = 0; say(n); n += 1; say(n); n += 1;", False),
        ("let n = 0; while next(n) { n += 1; }", False),
        ("let n = 0; let g = || n; n += 1; say(g)", False),
        ("let m = t; say(m); m = ();", False),
        ("t.sort(); t.pop(); t.reverse(); t > 1 && say(t);; if t { 1 } else { t.abs() }", False),
        ("try { t.to_int(); } catch { say(0); } say(t)", False),
        ("let m = #{start: || say(1)}; m.start(); say(t)", False),
        ("this.e += t * dt(); say(t_max(this.e, 3.0, 1))", False),
        ("this.d = t * dt(); this.e += this.d; say(t_max(this.e, 3.0, 1))", False),
        ("let m = t; say(m.ok); m = 2; say(m)", False),
        ("let m = #{}; m.ok = t < 3.0; say(m); m.ok = t > 1.0; say(m)", False),
        ("let c = []; c.push(t_max(t, 3.0, 1)); c", False),
        ("let ok = t < 3.0; ok = ok && t > 1.0; say(ok)", False),
        ("let ok = t < 3.0; ok &= t > 1.0; say(ok)", False),
        ("let ok = t < 3.0; say(ok); ok = t > 1.0; say(ok)", False),
        ("let ok = false; ok = t > 1.0; say(ok)", False),
        ("let p = 5.0; if t > 1.0 { p = 1.0; } else { p = 2.0; } say(p)", False),
        ("let p = t; if t > 1.0 { p = 1.0; } say(p)", False),
        ("let p = t; { let p = 2.0; say(p); } say(p)", False),
        ("this.p = t; if t > 1.0 { return; } this.p = 2.0;", False),
        ("this.p = t; this.cool(1.0) && say(1); this.p = 2.0;", False),
        ("let p = t; let g = || p; say(g); p = 2.0; say(g)", False),
        ("let last = 0.0; for b in t { say(b - last); last = b; }", False),
        ("let it = 0; for b in t { it = b; if b > 1 { break; } } say(it)", False),
        ("let on = t > 1.0; while on { on = next() > 1.0; }", False),
        ("let r = set(t, 1, 2); r = set(t, 2, 3); say(r)", False),
        ("let hot = t > 1.0; say(`${hot}`); say(cool(t))", False),
    ],
)
def test_dead_stores(body, is_dead):
    script = rhai.parse(f"fn cool(t) {{ t < 3.0 }} fn f(t) {{ {body} }}", "p.rhai")
    assert bool(list(dead_stores((script,)))) == is_dead
