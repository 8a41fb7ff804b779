"""The search for consistent discrete values."""

import casadi as ca
import numpy as np
import pytest

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.modelica.loops import NoSolutionError, solve_loops
from luncosim_runtime.modelica.translate.index import _independent_columns


def search(rule):
    """From two false guesses, to a pair that the rule returns unchanged."""
    arguments = [ca.SX.sym("argument", size) for size in (0, 0, 2)]
    better, nothing = ca.vertcat(*rule(*ca.vertsplit(arguments[2]))), ca.SX(0, 1)
    function = ca.Function("pass_", arguments, [better, nothing], ["work", "tears", "given"], ["guesses", "residuals"])
    guesses = np.zeros(2)
    solve_loops(Kernel(function, np.zeros(0), np.zeros(0), guesses))
    return guesses.tolist()


def test_the_search_backs_out_of_a_cycle():
    assert search(lambda a, b: (1 - (1 - a) * b, 1 - a * b)) == [0, 1]


def test_a_contradiction_has_no_solution():
    with pytest.raises(NoSolutionError):
        search(lambda a, b: (1 - a, b))


def test_weak_pivots_do_not_let_rounding_choose_a_dependent_column():
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    # The third is a combination of the first two, which are all but parallel. Only the fourth completes them.
    columns = turn @ np.array([[1, 1, 0, 0], [0, 1e-8, 1, 0], [0, 0, 0, 1]])
    assert _independent_columns(columns, [False] * 4, [0] * 4) == [0, 1, 3]
