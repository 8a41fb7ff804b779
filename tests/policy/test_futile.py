"""Code that cannot do what it says is refused or is a fault, and its sound neighbour runs."""

import pytest

from luncosim_runtime import rhai
from luncosim_runtime.preflight.futile import futile_code
from luncosim_runtime.run.verdict import scripted_rows
from luncosim_runtime.verification.plan import load_plan
from luncosim_runtime.verification.script_limits import ComparedPort
from luncosim_runtime.verification.scripted import ScriptedCase
from luncosim_runtime.verification.verdicts import Verdict


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("fn on_start(me) { wait(2.0); f() }", "unused-result"),
        ("fn on_tick(me) { if dt() > 0 { seq([wait(1.0)]) } }", "unused-result"),
        ("fn task(me) { once(|me| wait(1.0)) }", "unused-result"),
        ("fn f() { wait(1.0) } fn g() { f() } fn on_start(me) { let t = g(); }", "unused-result"),
        ("fn task(me) { once(|me| dt() < 1 && dt() > 0) }", "unused-result"),
        ("fn on_tick(me) { this.on == true; f() }", "unused-result"),
        ("fn f() { wait(1.0) } fn on_start(me) { this.task = f(); }", None),
        ("fn task(me) { let all = []; all.push(wait(1.0)); seq(all); }", None),
        ("fn task(me) { step(|me| dt() > 0 && f(), |me| dt() < 1) }", None),
        ("export const T = wait(1.0);", None),
        ('fn f(me) { get(me, "y") == true }', "unlike-types"),
        ('fn f(me) { switch get(me, "y") { 1 => 2, _ => 3 } }', "unlike-types"),
        ('fn f(me) { get(me, "y") == () }', None),
        ("fn on_event(me, e) { f(e) } fn f(x) { print(x.val) }", "unknown-property"),
        ("fn on_event(me, e) { print(e.value); for e in [#{a: 1}] { print(e.a) } }", None),
        ("fn f() { this.peak = 0; if this.peak < 1 { this.peek = 1 } }", "unknown-property"),
        ("fn f() { this.armed = true; this.armed && this.arned }", "unknown-property"),
        ("fn f() { this.max_x = 0; this.max_y = this.max_x }", None),
        ('fn f() { emit("V", "FAILED"); emit("V", "PASS") }', "bad-verdict"),
        ('fn f() { emit("pump", "failed"); emit("V", "PASS") }', None),
    ],
)
def test_futile_code_is_refused(source, code):
    assert [problem.code for problem in futile_code([rhai.parse(source, "p.rhai")])] == ([code] if code else [])


def compared(left, symbol, right, strict):
    program = rhai.parse(f"fn f(a) {{ a {symbol} {right} }}\nf({left})", "p.rhai")
    return rhai.Engine({}, rhai.TICK_LIMITS, print, strict=strict).load(program).run()


@pytest.mark.parametrize("symbol", ["==", "!=", "<", ">="])
def test_a_strict_comparison_agrees_with_rhai_or_refuses_unlike_types(symbol):
    kinds = {"1": "number", "1.0": "number", "2.5": "number", "true": "flag", '"1"': "text", "'1'": "text", "()": ""}
    for left, right in ((left, right) for left in kinds for right in kinds):
        plain, pair = compared(left, symbol, right, strict=False), {kinds[left], kinds[right]}
        if symbol in ("==", "!=") if "" in pair else len(pair) == 1:
            assert compared(left, symbol, right, strict=True) is plain
        else:
            with pytest.raises(rhai.RhaiError, match=f"p.rhai:1.* is {str(plain).lower()} whatever"):
                compared(left, symbol, right, strict=True)


@pytest.mark.parametrize(
    ("value", "body", "status", "reason"),
    [
        ("", "doc /* Prose. */", "pass", ""),
        (
            "",
            "require constraint { s.x < 9 }",
            "pass",
            "its script said PASS, and /A.x kept the constraint's limits throughout",
        ),
        ("= 10", "require constraint { s.x < 9 }", "fail", "the model refutes its script's PASS"),
    ],
)
def test_a_scripts_pass_says_that_it_stands_for_a_constraint(tmp_path, value, body, status, reason):
    (tmp_path / "q.sysml").write_text(
        f"""package Q {{ part def S {{ attribute x : ScalarValues::Real {value}; }}
        requirement <R> r {{ subject s : S; {body} }}
        verification def C {{ subject s : S; objective {{ verify r; }} }} }}"""
    )
    plan = load_plan(tmp_path, [tmp_path], [ScriptedCase("Q::C", tmp_path, None, "V", None)])
    [row] = scripted_rows(
        plan, plan.scripted[0], Verdict("pass"), False, [ComparedPort("/A.x", None, 9.0, False, 0.0, 8.0)]
    )
    assert (row.status, row.reason.partition(":")[0]) == (status, reason)
