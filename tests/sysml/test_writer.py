import pytest

from luncosim_sysml import parse_text
from luncosim_sysml.writer import expression_text


@pytest.mark.parametrize(
    "text",
    [
        "a - (b - c) <= (a + b) * c",
        "a - b - c > 1.5e-07 [m / s ** 2]",
        "(a ** b) ** c == a ** b ** c",
        "-(a ** 2) < (-a) ** 2",
        "not (a and b) or (c implies d)",
        "(if a ? 1 else 2) + max((1, 2)) != P::f(x = 1, 'y z' = true)",
        "'it\\'s'.'part' == \"a \\\"b\\\"\"",
        "(a + b) ['°C_abs'] > -20 ['°C_abs']",
        "forAll(xs, { in x; x#(1) > 0 })",
    ],
)
def test_an_expression_is_written_back_as_it_was_read(text):
    root, problems = parse_text(f"constraint c {{ {text} }}", "a.sysml")
    assert problems == []
    assert expression_text(root.members[0].result) == text
