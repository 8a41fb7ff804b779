"""Properties of generated scripts."""

import operator
from fractions import Fraction

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from luncosim_runtime.rhai import TICK_LIMITS, Engine, LimitError, ParseError, RhaiError, parse, to_debug
from luncosim_runtime.rhai.library.registry import OVERLOADS
from luncosim_runtime.rhai.spans import Span

LIMITS = replace(TICK_LIMITS, operations=5000)


def outcome(source):
    """What the script prints and gives. Any exception but a located script error fails the test."""
    printed = []
    try:
        return printed, to_debug(Engine({}, LIMITS, printed.append).load(parse(source, "t.rhai")).run())
    except RhaiError as error:
        assert error.location.line >= 1
        return printed, type(error)


TOKENS = """let const fn if else switch do while loop for in break return throw try catch import export as this x f _
    1 2.5 1e 0x "s" 'c' ` ${ #{ #" { } ( ) [ ] , ; : :: . ?. ?? .. => = += + - ** < == ! | || /* // \\ " ' é""".split()  # noqa: SIM905


@settings(max_examples=300)
@given(st.text(max_size=30) | st.lists(st.sampled_from(TOKENS), max_size=12).map(" ".join))
def test_any_text_runs_or_is_a_located_error(source):
    _, result = outcome(source)
    assert isinstance(result, str) or issubclass(result, RhaiError)


EDGES = [0, 1, -1, 2**30, -(2**30), 2**32, 2**63 - 1, -(2**63)]
INTEGERS = st.sampled_from(EDGES) | st.integers(-(2**63), 2**63 - 1)
EXACT = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: int(Fraction(a, b)),
    "%": lambda a, b: a - b * int(Fraction(a, b)),
}


@settings(max_examples=200)
@given(INTEGERS, st.sampled_from(sorted(EXACT)), INTEGERS)
def test_integer_arithmetic_is_exact_or_an_error(a, symbol, b):
    undefined = symbol in "/%" and (b == 0 or (a, b) == (-(2**63), -1))
    exact = None if undefined else EXACT[symbol](a, b)
    expected = str(exact) if exact is not None and -(2**63) <= exact < 2**63 else RhaiError
    for source in (f"let a = {a}; a {symbol} {b}", f"fn f(a, b) {{ a {symbol}= b; a }} f({a}, {b})"):
        assert outcome(source)[1] == expected


SAMPLES = {
    "int": ["0", "2", "-1", "64", "9223372036854775807", "-9223372036854775808"],
    "float": ["0.0", "-2.5", "1e308", "(1.0 / 0.0)", "(0.0 / 0.0)"],
    "str": ['""', '"a é"', '"12"'],
    "Char": ["'ß'"],
    "bool": ["true"],
    "list": ["[]", "[3, 1, 2]", "[[1], (), #{}]"],
    "bytearray": ["blob()", "blob(9, 200)"],
    "dict": ["#{}", "#{ a: [1], b: 2 }"],
    "Range": ["(0..2)", "(5..=-5)", "(-9..)"],
    "FnPtr": ["(|| true)", "(|a| a)", "(|a, b| a == b)", 'Fn("abs")'],
    "Timestamp": ["()"],
}


@settings(max_examples=12)
@given(st.randoms(use_true_random=True))
def test_no_standard_function_raises_a_python_error(random):
    for (name, _), overloads in OVERLOADS.items():
        kinds = random.choice([it for it in overloads if (Span,) not in it.kinds]).kinds  # no script can write one
        names = [random.choice([kind.__name__ for kind in choices] or list(SAMPLES)) for choices in kinds]
        args = ", ".join(random.choice(SAMPLES[name]) for name in names)
        assert outcome(f"{name}({args})")[1] is not ParseError


ATOMS = ["a", "b", "c", "a", "b", "c", "0", "1", "-1", "2.5", '"s"', "true", "()", "[1, [2]]", "#{ k: [1] }"]
EXPRESSIONS = [
    *(f"(@ {symbol} @)" for symbol in ("+", "+", "-", "*", "/", "%", "==", "<", "??", "|", "in")),
    "(same(@) && same(@))",
    *("[@, @]", "#{ k: @ }", "$[0]", "$.k", "$?.k", "$.len()", "$.pop()", "$.push(@)", "$.take()", "$.swap(@)"),
    *("same(@)", "grow(@)", "`${@}`", "(- @)", "({ %; @ })", "(|| { %; @ }).call()", "(if @ == @ { @ } else { @ })"),
]
STATEMENTS = [
    *("$ = @", "$ = @", "$ += @", "$[0] = @", "$.k = @", "$[-1] += @", "push($, @)", "let $ = @", "print(@)"),
    *("for $ in $ { %; % }", "for i in 0..2 { %; % }", "for $ in 0..2 { % }", "switch @ { 1 => { % }, _ => { % } }"),
]
HELPERS = "fn same(x) { x } fn grow(x) { x += 1; x } fn swap(x) { let old = this; this = x; old }"


def generated(random, pattern, depth):
    """Fill in `@` with an expression, `%` with a statement and `$` with a variable."""
    text = ""
    for index, mark in enumerate(pattern):
        if mark == "@":
            simple = depth <= 0 or random.random() < 0.4
            text += random.choice(ATOMS) if simple else generated(random, random.choice(EXPRESSIONS), depth - 1)
        elif mark == "%" and pattern[index + 1 : index + 3] != " @":
            text += generated(random, random.choice(STATEMENTS), depth - 1) if depth > 0 else "()"
        else:
            text += random.choice("abc") if mark == "$" and pattern[index + 1 : index + 2] != "{" else mark
    return text


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_type_inference_and_copy_elision_change_nothing(random):
    """`is_def_var` makes a function keep its variables by name, with no types and no borrowing."""
    steps = "".join(generated(random, "try { %; } catch { print(0); } print([a, b, c]);", 3) for _ in range(4))
    body = f'let b = {random.choice(ATOMS[6:])}; let c = [1, [2], "x"]; {steps} a'
    script = HELPERS + " fn main(a) { PROBE " + body + " } let x = [[1], 2]; [main(x), x]"
    fast = outcome(script.replace("PROBE", ""))
    plain = outcome(script.replace("PROBE", 'is_def_var("a");'))
    assume(LimitError not in (fast[1], plain[1]))  # copies cost operations, so the two run out at different places
    assert fast == plain
    assert fast[1].endswith(", [[1], 2]]")
