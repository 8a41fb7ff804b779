"""A runaway script stops at a located error, and a long one still compiles."""

import pytest
from msgspec.structs import replace

from luncosim_runtime.rhai import NO_LIMITS, TICK_LIMITS, Engine, LimitError, ParseError, RhaiError, parse

SHORT = replace(TICK_LIMITS, operations=100_000)
BIG_ARRAY = "let a = []; a.pad(10000, 1);"


def load(source, limits=SHORT, functions=None):
    return Engine(functions or {}, limits, lambda _: None).load(parse(source, "t.rhai"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("loop {}", "operations"),
        ("for i in 0..9223372036854775807 { continue; }", "operations"),
        ("for x in range(1e30, 2e30, 1.0) {}", "operations"),
        ("let a = [1]; loop { a = [a, a]; }", "operations"),
        ("try { throw 1; } catch { loop { try { throw; } catch {} } }", "operations"),
        ('loop { eval("1"); }', "operations"),
        (BIG_ARRAY + "for i in 0..100 { let b = a; }", "operations"),
        (BIG_ARRAY + "for i in 0..100 { 2 in a; }", "operations"),
        (BIG_ARRAY + "for i in 0..100 { a == a; }", "operations"),
        (BIG_ARRAY + "for i in 0..100 { try { a.reduce(|x, y| throw 1); } catch {} }", "operations"),
        ('let f = Fn("f"); for i in 0..60 { f = Fn("f").curry(f, f); }', "operations"),
        (BIG_ARRAY + "for i in 0..100 { host(a); }", "operations"),
        ("let s = \"\"; s.pad(60000, 'x'); let a = []; a.pad(1000, s); host(#{ k: a });", "operations"),
        ("let f; f = || f.call(); f.call();", "nested more than 64"),
        ('let s = "x"; loop { s += s; }', "65,536 bytes"),
        ("let s = \"\"; s.pad(40000, 'é');", "65,536 bytes"),
        ("let a = []; for i in 0..10001 { a.push(i); }", "10,000 items"),
    ],
)
def test_try_cannot_swallow_a_limit(source, words):
    with pytest.raises(LimitError, match=words) as raised:
        load(f"try {{\n{source}\n}} catch {{}}", functions={("host", 1): lambda _: None}).run()
    assert raised.value.location.line == 2


@pytest.mark.parametrize(
    "source",
    [
        "fn f() { try { f(); } catch {} } f()",
        "fn f() { [1].map(|x| f()) } f()",
        "let a = []; a.pad(9223372036854775807, 0)",
        "let s = \"\"; s.pad(9223372036854775807, 'x')",
        "blob(9223372036854775807)",
        "let a = []; for i in 0..5000 { a = [a.take()]; } print(a)",
        "let f = || 0; for i in 0..50000 { let g = f; f = || g.call(); } f.call()",
    ],
)
def test_a_plain_script_cannot_exhaust_python(source):
    with pytest.raises(LimitError) as raised:
        load(source, NO_LIMITS).run()
    assert raised.value.location.line == 1


def test_endless_eval_is_a_located_error():
    with pytest.raises(RhaiError, match=r"t.rhai:1:\d+: .* nested too deeply"):
        load('let s = "try { eval(s) } catch {}"; eval(s)', NO_LIMITS).run()


def test_each_call_has_its_own_budget_and_depth():
    script = load("fn work() { for i in 0..10000 {} 1 } fn down(n) { if n > 1 { down(n - 1) } else { n } }")
    assert [script.call("work", []) for _ in range(10)] == [1] * 10
    with pytest.raises(LimitError):
        script.call("down", [65])
    assert script.call("down", [64]) == 1


def test_a_call_back_from_the_host_does_not_renew_the_budget():
    script = load("loop { apply(|| 1); }", functions={("apply", 1): lambda fn: script.bound(fn, [])()})
    with pytest.raises(LimitError):
        script.run()


@pytest.mark.parametrize("source", ["timestamp()", "sleep(1)"])
def test_a_tick_cannot_use_the_wall_clock(source):
    with pytest.raises(RhaiError, match="wall clock"):
        load(source).run()


@pytest.mark.parametrize(
    "source",
    [
        "(" * 5000 + "1" + ")" * 5000,
        "{" * 5000 + "}" * 5000,
        "!" * 5000 + "true",
        "|| " * 5000 + "1",
        "`${" * 5000,
        "x" + "?.a" * 5000,
        "loop {" * 17 + "}" * 17,
        "fn f() {" + "[" * 33 + "]" * 33 + "}",
    ],
    ids=lambda source: source[:9],
)
def test_deep_nesting_is_refused(source):
    with pytest.raises(ParseError, match="nested"):
        load(source)


def test_the_deepest_loops_compile():
    inner = "try { a[0].f(); } catch { a[0] += 1; }"
    assert load("let a = [1];" + "for i in 0..1 {" * 15 + inner + "}" * 15 + "a").run() == [2]
    assert load("fn f() { this += 1 } let a = [1];" + "for i in 0..1 {" * 16 + "a[0].f()" + "}" * 16 + "a").run() == [2]


LONG = 1200


@pytest.mark.parametrize(
    "source",
    [
        "let x = 1; " + " + ".join(["x"] * LONG),
        "let x = true; if " + " && ".join(["x"] * LONG) + f" {{ {LONG} }}",
        f"let x = {LONG}; " + " else ".join(f"if x == {n} {{ {n} }}" for n in range(LONG + 1)),
        f"switch {LONG} {{" + ", ".join(f"{n} => {n}" for n in range(LONG + 1)) + "}",
        f"{LONG}" + ".abs()" * LONG,
    ],
    ids=["sum", "and", "else if", "switch", "methods"],
)
def test_long_flat_code_runs(source):
    assert load(source).run() == LONG
