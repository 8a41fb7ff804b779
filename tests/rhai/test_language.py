"""The language, against results that the Rhai book states or that follow from it."""

import pytest

from luncosim_runtime.rhai import NO_LIMITS, TICK_LIMITS, Engine, ParseError, RhaiError, parse, to_debug


def run(source, limits=NO_LIMITS):
    return Engine({}, limits, print).load(parse(source, "t.rhai")).run()


VALUE_SEMANTICS = [
    ("fn f(a) { a.push(1); a } let x = []; let y = f(x); [x, y]", "[[], [1]]"),
    ("fn same(a) { a } let x = [1]; let y = same(x); y[0] = 2; x", "[1]"),
    ("fn f(a) { a += 1; } let x = []; f(x); x", "[]"),
    ("fn f(a) { push(a, 1); } let x = []; f(x); x", "[]"),
    ("fn f(m) { m.len(); m.n } let m = #{ n: 0, len: || this.n += 1 }; [f(m), m.n, m.len(), m.n]", "[1, 0, (), 1]"),
    ("let a = [[1]]; for x in a { x.push(2); } a", "[[1]]"),
    ("let a = [1, 2]; for x in a { a.push(x); } a", "[1, 2, 1, 2]"),
    ("let a = [1, 2]; let grow = || a.push(0); for x in a { grow.call(); } a", "[1, 2, 0, 0]"),
    ("fn first(a) { for x in a { return x; } } let a = [[1]]; first(a).push(2); a", "[[1]]"),
    ("let a = [1]; [a, a.pop(), a]", "[[1], 1, []]"),
    ("let a = [1]; a + { a.push(2); [3] }", "[1, 3]"),
    ("fn f(a, g) { g.call(); a } let x = [1]; f(x, || x.push(2))", "[1]"),
    ("fn f(a) { this.push(1); a } let x = []; [x.f(x), x]", "[[], [1]]"),
    ("let a = [1]; a.push(a); a += a; a", "[1, [1], 1, [1]]"),
    ("let m = #{ a: [] }; let b = m.a ?? 0; b.push(1); let c = m?.a; c.push(2); m", '#{"a": []}'),
    ("let a = [[1]]; let b = a.filter(|x| true); b[0].push(2); a", "[[1]]"),
    ("let a = [1]; try { throw a; } catch (e) { e.push(2); } a", "[1]"),
    ("let m = #{ s: [\" ab \"] }; m.s[0].trim(); m.s[0][1] = 'x'; m", '#{"s": ["ax"]}'),
    ("const A = [1]; push(A, 2); A", "[1]"),
    ("let a = [1]; let b = a.take(); let n = 1; take(n); [a, b, n]", "[(), [1], ()]"),
]
FUNCTIONS = [
    ('fn set() { this = "s"; } let x = 1; x.set(); x + 1', '"s1"'),
    ("fn f() { this = 2; throw 0; } let x = 1; try { x.f(); } catch {} x", "2"),
    ("fn int.f() { 1 } fn f() { 2 } [0.f(), true.f()]", "[1, 2]"),
    ("fn add(x) { this += x; } let x = 41; x.call(add, 1); x", "42"),
    ("fn sub(a, b) { a - b } [1, 2].map(sub.curry(10))", "[9, 8]"),
    ("let o = #{ n: 1, up: |d| this.n += d }; o.up(2); o.n", "3"),
    ("let fs = []; for i in 0..3 { let j = i; fs.push(|| [i, j]); } fs[0].call()", "[2, 0]"),
    ("let a = 1; let f = || || a += 1; f.call().call(); [a, a.is_shared()]", "[2, true]"),
    ('Fn("len").call("abc")', "3"),
    ("fn contains(a, b) { true } 1 in 2", "true"),
    ("const K = 2; fn f() { global::K } f()", "2"),
    ('let x = 1; eval("x += 1; let y = 5"); x + y', "7"),
    ("fn f(y) { x += y; let z = 0; } let x = 1; f!(2); [x, is_def_var(`z`)]", "[3, false]"),
    ("fn f() { exit(3); } try { f(); } catch {} 4", "3"),
]
CONTROL = [
    ("let n = 0; let s = 0; do { n += 1; if n == 2 { continue; } s += n; } while n < 2; s", "1"),
    ("[for x in 0..3 { if x == 1 { break x; } }, for x in 0..3 {}, while false {}]", "[1, (), ()]"),
    ("let s = 0; for x in [1, (), 2] { s += x ?? continue; } s", "3"),
    ("[1, 1.0, true, 7.5, [1]].map(|v| switch v { 1 => 0, true | [1] => 1, 5..9 => 2, _ => 3 })", "[0, 3, 1, 2, 1]"),
    ("let r; try { try { 1 / 0; } catch { throw; } } catch (e) { r = [e.error, e.line]; } r", '["ErrorArithmetic", 1]'),
    (
        "let r; try { [1, 2][5]; } catch (e) { r = [e.error, e.index, e.length]; } r",
        '["ErrorArrayBounds", 5, 2]',
    ),
    ('let r; try { eval("1 +"); } catch (e) { r = e.function; } r', '"eval"'),
    ("let m = (); m?.a.b = 1; [m?.a.b.len(), m?[0]]", "[(), ()]"),
    ("let x = 1; let y = 1; for i in 0..3 { y = x; x = x / 2.0; } [x, y]", "[0.125, 0.25]"),
    ("false && { throw 1; } || true", "true"),
]
NUMBERS = [
    ("[-2 ** 2, 2 ** 3 ** 2, -7 % 3, 7.5 % -2, 1 << 63, 8 << -2]", "[4, 512, -1, 1.5, -9223372036854775808, 2]"),
    ("[0.1 + 0.2 == 0.3, 1e-16 > 0, 1e-19 < 1e-18, 1.0 / 0.0 > 1e308, 1 == 1.0]", "[true, false, true, true, true]"),
    ('[1 < "2", 1 != "1", () == (), 0.0 / 0.0 == 0.0 / 0.0]', "[false, true, true, false]"),
    (
        "`${1e13} ${1.5e14} ${1e-7} ${-2e-14} ${1e300} ${[1e-7]}`",
        '"1e13 1.5e14 0.0000001 -2e-14 1e300 [1e-7]"',
    ),
    (
        "[2.5.round(), -2.5.round(), 0.49999999999999994.round(), -1.5.int, 1.25.fraction]",
        "[3.0, -3.0, 0.0, -1.0, 0.25]",
    ),
    ("[ln(0.0), exp(1e9), 0.0 ** -1, -8.0 ** 0.5, log(8.0, 2.0)]", "[-inf, inf, inf, NaN, 3.0]"),
    ('[parse_int("-ff", 16), parse_float("1e3"), 0xffffffffffffffff, 0b101]', "[-255, 1000.0, -1, 5]"),
    ("let x = 10; x[0] = true; x[4..8] = 15; [x, x[-1], x.get_bits(1, 3)]", "[251, false, 5]"),
]
LIBRARY = [
    ('let s = "ab"; s.pad(5, "xy"); s.replace(\'x\', "--"); s.crop(1); s', '"b--y--"'),
    ('["a,b,c".split_rev(",", 2), "ab".split(""), "hello"[1..-1]]', '[["c", "a,b"], ["", "a", "b", ""], "ell"]'),
    ('#"a"b"# + "c""d" + `e``f`', r'"a\"bc\"de`f"'),
    ("let a = [1, 2, 3, 4, 5]; [a.drain(1, 2), a.retain(|v| v > 1), a]", "[[2, 3], [1], [4, 5]]"),
    ("let a = [2, 3, 3, 1]; a.dedup(); a.sort(|x, y| y - x); a.for_each(|i| this += i); a", "[3, 3, 3]"),
    (
        "[[1, 2].reduce(|s, v, i| s + v * i, 10), [1, 2].zip([3], |a, b| a + b), [4].index_of(|| this == 4)]",
        "[12, [4], 0]",
    ),
    ("let m = #{ a: 1, b: 2 }; [m.drain(|k, v| v > 1), m]", '[#{"b": 2}, #{"a": 1}]'),
    ("let b = blob(3); b.write_be(0, 2, 0x0102 << 48); b += 255; [b, b.parse_le_int(0..2)]", "[[010200ff], 513]"),
    ('parse_json(`{"a": [1, 2.5, null]}`)', '#{"a": [1, 2.5, ()]}'),
]


@pytest.mark.parametrize("limits", [NO_LIMITS, TICK_LIMITS], ids=["plain", "tick"])
@pytest.mark.parametrize(("source", "expected"), VALUE_SEMANTICS + FUNCTIONS + CONTROL + NUMBERS + LIBRARY)
def test_result(source, expected, limits):
    assert to_debug(run(source, limits)) == expected


@pytest.mark.parametrize(
    ("source", "column", "words"),
    [
        ("let a = [1]; a[2] = 0;", 15, "index 2 is outside the 1 items"),
        ("let a = [1]; a[true]", 15, "an integer index"),
        ("const A = [1]; A.push(2)", 18, "`A` is a constant"),
        ("const A = #{}; A.x = 1", 16, "`A` is a constant"),
        ("fn f() { this += 1; } const N = 1; N.f()", 38, "`N` is a constant"),
        ("fn f() { this } f()", 10, "`this` is not bound"),
        ("let m = #{}; m.a.b = 1", 18, "() has no property `b`"),
        ("let a = 1; let f = || this += a; a.call(f)", 36, "captures the variable"),
        ("let a = [1]; a.map(|| this += 1)", 16, "with for_each"),
        ("const B = blob(1); fn f() { this[0] = 1; } B.f()", 46, "`B` is a constant"),
        ("prnt(1)", 1, "did you mean print?"),
        ("2 ** 9999999999", 3, "integer overflow"),
        ("let m = #{}; for x in m {}", 23, "keys() or values()"),
        ("let x = 1; x.set_tag(2)", 14, "tags are not supported"),
    ],
)
def test_a_failure_says_what_and_where(source, column, words):
    with pytest.raises(RhaiError) as raised:
        run(source)
    assert words in raised.value.message
    assert str(raised.value.location) == f"t.rhai:1:{column}"


@pytest.mark.parametrize(
    ("source", "place"),
    [
        ('let s = "open', "1:9"),
        ("let x = 1;\nif x = 1 {}", "2:6"),
        ("/* /* */", "1:1"),
        ("let new = 1;", "1:5"),
        ("fn f() { fn g() {} }", "1:10"),
        ("loop { || break; }", "1:11"),
        ("switch 1 { _ => 1, 2 => 2 }", "1:20"),
        ("#{ a: 1, a: 2 }", "1:10"),
        ("`${ 1 `", "1:7"),
        ("f() = 1", "1:5"),
    ],
)
def test_a_syntax_error_is_located(source, place):
    with pytest.raises(ParseError) as raised:
        parse(source, "t.rhai")
    assert str(raised.value.location) == f"t.rhai:{place}"


def test_byte_order_mark_and_crlf_change_nothing():
    source = 'let a = `\né\nb`; // note\nlet b = "c\\\n         d";\na + b'
    assert run("\ufeff" + source.replace("\n", "\r\n")) == run(source) == "é\nbcd"
