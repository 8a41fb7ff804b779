"""Constraints that no values could break, beside ones that only rare values do."""

import pytest

from verification.rig import judge, requirement


def reason(folder, constraint):
    text = constraint.replace("X", "s.ratio").replace("N", "s.n")
    measures = "s.ratio: {port: /A.x}" + "; s.n: {port: /A.n}" * ("N" in constraint)
    row = judge(folder, requirement(text), measures, {"x": [20, 21], "n": [30, 31]})["R"]
    return row.status, "could break" in row.reason or "always holds" in row.reason


@pytest.mark.parametrize(
    "constraint",
    [
        *("max(0, 2 * X) >= 0", "X >= X - 1", "X > X - 1", "X * 0 <= 1", "X ** 2 >= 0", "abs(X) >= X", "sin(X) <= 2"),
        *("(X - N) ** 2 >= 0", "max(X, N) >= min(X, N)", "2 * X > 3 or 2 * X < 5", "X > 5 implies X + 1 > 2"),
    ],
)
def test_a_constraint_that_no_values_break_is_no_pass(tmp_path, constraint):
    assert reason(tmp_path, constraint) == ("inconclusive", True)


@pytest.mark.parametrize(
    "constraint",
    [
        *("X ** 2 > 0", "X * X != 2", "abs(3 * X - 7) >= 0.000001", "X * 1e-12 <= 1e6", "X / N <= 1", "X + N != 17"),
        *("(3 * X - 700) ** 2 + (N / 7 + 11) ** 2 >= 0.0001", "3 * X < 100 or 3 * X > 100.001", "cos(X) > -0.99999"),
    ],
)
def test_one_that_few_values_break_still_passes(tmp_path, constraint):
    assert reason(tmp_path, constraint) == ("pass", False)
