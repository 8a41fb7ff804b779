import math
from itertools import product

import casadi as ca
import numpy as np
import pytest

from luncosim_runtime.cosim import machine_code
from luncosim_runtime.cosim.kernel import Kernel, Workload

HEAVY = Workload(10**9)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, math.inf, -math.inf, math.nan, 5e-324, 1e308]


def bits(values):
    return np.where(np.isnan(values), np.nan, values).tobytes()


def test_every_operation_gives_the_bits_of_casadis_own_machine():
    pair = ca.SX.sym("pair", 2)
    x, y = pair.nonzeros()
    results = [x * y + x, x**2.5, x / 3, ca.fmin(0, x), ca.fmax(x, 0)]
    for operation, text in machine_code._OPERATIONS.items():
        results.append(ca.SX.binary(operation, x, y) if "{1}" in text else ca.SX.unary(operation, x))
    function, given = ca.Function("every", [pair], [ca.vertcat(*results)], ["pair"], ["all"]), np.zeros(2)
    plain, compiled = Kernel(function, given), Kernel(function, given, workload=HEAVY)
    assert compiled._code
    for given[:] in (*product(SPECIAL, repeat=2), *np.random.default_rng(1).normal(size=(2000, 2)) ** 3):
        plain.run(), compiled.run()
        assert bits(compiled.results["all"]) == bits(plain.results["all"]), given


def test_kernels_that_together_repay_the_compiler_are_all_compiled():
    x, workload = ca.SX.sym("x", 100), Workload(30_000)
    function = ca.Function("some", [x], [ca.sin(x)], ["x"], ["y"])  # 9 million operations in all
    tiny = Kernel(ca.Function("tiny", [x], [x[0] + 1], ["x"], ["y"]), np.zeros(100), workload=workload)
    first = Kernel(function, values := np.full(100, 0.5), workload=workload)
    first.write_into(values, [slice(0, 100)])
    assert first._addresses is None
    second = Kernel(function, values, workload=workload)
    assert first.addresses() and second.addresses() and tiny._addresses is None
    first.run()
    assert values.tolist() == [math.sin(0.5)] * 100


def test_results_can_go_straight_into_an_argument():
    given, values = ca.SX.sym("given", 3), np.array([2.0, 0, 0])
    function = ca.Function("spread", [given], [ca.vertcat(given[0] + 1, given[0] * 4)], ["given"], ["rest"])
    kernel = Kernel(function, values, workload=HEAVY)
    kernel.write_into(values, [slice(1, 3)])
    kernel.run()
    assert values.tolist() == [2, 3, 8]


def test_an_operation_with_no_instruction_stays_with_casadi():
    x = ca.SX.sym("x")
    kernel = Kernel(ca.Function("rare", [x], [ca.erfinv(x)], ["x"], ["y"]), np.array([math.erf(0.3)]), workload=HEAVY)
    kernel.run()
    assert kernel.results["y"] == pytest.approx([0.3])
