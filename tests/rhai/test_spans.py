"""What a condition gives for a span of numbers, it gives for each of them."""

from hypothesis import given, settings
from hypothesis import strategies as st

from luncosim_runtime.rhai import TICK_LIMITS, Engine, parse
from luncosim_runtime.rhai.spans import Span, UndecidedError

NUMBERS = st.sampled_from(["x()", "x()", "y()", "0.0", "1.5", "(-2.0)", "3.0"])
FORMS = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} % {})", "min({}, {})", "max({}, {})"]
FORMS += ["abs({})", "(-{})", "sqrt({})", "to_degrees({})", "{{ let a = 2.0 * {}; a - a * {} }}"]
TERMS = st.recursive(NUMBERS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=4)
ENDS = st.lists(st.integers(-16, 16).map(lambda it: it / 4), min_size=2, max_size=2).map(sorted)


@settings(max_examples=400)
@given(TERMS, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), TERMS, ENDS, ENDS)
def test_a_decided_comparison_holds_all_over_its_spans(left, symbol, right, xs, ys):
    now = {}
    engine = Engine({("x", 0): lambda: now["x"], ("y", 0): lambda: now["y"]}, TICK_LIMITS, print, strict=True)
    script = engine.load(parse(f"fn test() {{ ({left}) {symbol} ({right}) }}", "test.rhai"))
    now.update(x=Span(*xs), y=Span(*ys))
    try:
        decided = script.call("test", [])
    except UndecidedError:
        return
    for at in range(81):
        now.update(x=xs[0] + (xs[1] - xs[0]) * (at % 9) / 8, y=ys[0] + (ys[1] - ys[0]) * (at // 9) / 8)
        assert script.call("test", []) is decided


def test_a_clear_comparison_is_decided():
    engine = Engine({("x", 0): lambda: Span(1.0, 2.0)}, TICK_LIMITS, print, strict=True)
    assert engine.load(parse("abs(3 - 2 * x()) < 1.5 && x() % 5.0 > 0.5 && x() != 7", "test.rhai")).run() is True
