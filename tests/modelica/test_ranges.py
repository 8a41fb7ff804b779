"""Conditions that a function's range rules out, and the variables that a model shows to be fractions."""

import casadi as ca
import numpy as np
import pytest

from luncosim_runtime.modelica import intervals
from luncosim_runtime.modelica.ranges import output_of
from modelica.bench import compile_texts

NEVER = [
    "sin(time) > 30", "cos(x) < -1.5", "mod(time, 10) > 12", "mod(time, 10) >= 10", "mod(x, 2) > 2", "mod(x, 1) < 0",
    "mod(time + 5, 5400) / 60 > 100", "rem(x, 10) < -11", "atan(x) > 45", "atan2(x, time) > 90", "asin(sin(x)) > 30",
    "acos(cos(x)) < 0", "floor(mod(time, 4)) > 3", "ceil(sin(x)) > 1", "div(mod(time, 60), 10) > 5", "cosh(x) < 0.5",
    "exp(-time) < -1", "abs(x)^1.5 < 0", "log(2 + sin(x)) > 2", "log10(2 + sin(x)) > 1", "sinh(cos(x)) > 2",
    "tan(sin(x)) > 2", "1 / (2 + sin(x)) > 1", "2^sin(x) > 3", "noEvent(mod(time, 10) > 12)",
]  # fmt: skip
MAYBE = [
    "sin(time) > 0.5", "mod(time, 10) > 9", "mod(time, p) > 12", "rem(x, 10) < -9", "mod(x, -10) < -9", "tan(x) > 30",
    "p * sin(time) > 30", "floor(mod(time, 4)) > 2", "x - floor(time / 10) * 10 > 12", "atan2(x, time) < -3",
]  # fmt: skip


def compiled(declarations):
    model = compile_texts(f"model M {declarations} end M;")["M"]
    assert not isinstance(model, Exception), model
    return model


def test_a_condition_beyond_a_functions_range_never_holds():
    flags = "".join(f"output Real y{at} = if {it} then 1 else 0;" for at, it in enumerate(NEVER + MAYBE))
    model = compiled(f"parameter Real p = 5; input Real x = 0; output Real wave = 5 + sin(time); {flags}")

    def reach(name, as_written=False):
        return output_of(model, name).range(
            lambda _: intervals.ANY, lambda _: intervals.ANY[0], 100, as_written=as_written
        )

    found = {it: (reach(f"y{at}"), reach(f"y{at}", True)) for at, it in enumerate(NEVER + MAYBE)}
    assert [it for it in NEVER if found[it] != (intervals.ZERO, intervals.EITHER)] == []
    assert [it for it in MAYBE if found[it][0] != intervals.EITHER] == []
    assert reach("wave") == intervals.ANY


def test_each_range_holds_what_casadi_computes():
    random = np.random.default_rng(1)
    unary = "INV LOG SIN COS TAN ASIN ACOS ATAN SINH COSH FLOOR".split()  # noqa: SIM905
    for name in (*unary, "POW", "ATAN2", "FMOD"):
        operation = getattr(ca, f"OP_{name}")
        for _ in range(60):
            ends = np.sort(random.normal(0, random.choice([0.5, 4]), (2, 2)))
            ends[1] = ends[1] if random.random() < 0.5 else round(ends[1, 0]) or 2
            found = intervals.apply(operation, *((tuple(it),) for it in ends.tolist()))
            x, y = (ca.DM(np.linspace(*it, 9)) for it in ends)
            values = (ca.DM.unary(operation, x) if name in unary else ca.DM.binary(operation, x, y)).full().ravel()
            for it in values[np.isfinite(values)]:
                slack = 1e-9 * (1 + abs(it))
                assert intervals.within(found, (it - slack, it + slack)), (name, ends, it)


def state(start, rate):
    return f"Real y#(start = {start}, fixed = true); equation {rate}; public "


FRACTIONS = [
    "Real y#(min = 0, max = 1) = u;", "Real y# = max(0, min(1, u));", "Real y# = min(max(u, 0), 1);",
    "Real y# = E / cap;", "Real y# = if u > 2 then 1 else 0;",
    "Real y# = 1 - E / cap;", "Real y# = max(0, E / cap);", "Real y# = E / (1000 * big);",
    "Real s# = E / cap, y# = s#;",
    state(0.9, "der(y#) = -P / (cap * 3600)"), state("eta", "der(y#) = (eta * P - P) / cap / 3600"),
    state(1, "3600 * cap * der(y#) = -P"), state(1, "der(y#) = if time > 1 then -P / J else 0"),
]  # fmt: skip
OTHERS = [
    "Real y#(min = 0, max = 100) = u;", "Real y# = max(0, min(100, u));", "Real y# = max(0, u);", "Real y# = u;",
    "Real y# = 100 * E / cap;", "Real y# = E / cap * hundred;", "Real y# = 100 * (1 - E / cap);", "Real y# = E / big;",
    "Real y# = E / P;", "Real y# = u * E / cap;", "Real y# = 100 * max(0, min(1, u));", "Real y# = 0.7;",
    "Real y# = if time > 1 then 80 else E / cap;", "Real y# = 50 + E / cap;", "Real y# = max(20, E / cap);",
    state(90, "der(y#) = -P / J"), state(0, "der(y#) = 100 * P / J"), state(0, "der(y#) = P / (36 * cap)"),
    state(0.5, "der(y#) = 0.1"), "Real y# = if u > 2 then 100 else 0;",
]  # fmt: skip


def test_a_model_shows_what_is_a_fraction():
    head = """input Real u = 0, E(unit = "W.h") = 1; parameter Real cap(unit = "W.h") = 9, big(unit = "kW.h") = 1,
      P(unit = "W") = 1, J(unit = "J") = 5, eta = 0.9, hundred = 100;"""
    cases = FRACTIONS + OTHERS
    model = compiled(head + "".join(it.replace("#", str(at)) for at, it in enumerate(cases)))
    assert [it for at, it in enumerate(cases) if model.variables[f"y{at}"].is_fraction != (it in FRACTIONS)] == []


@pytest.mark.parametrize(
    ("test", "moves"),
    [
        ("x + max(0, u) == 300", True),
        ("2 * (x - min(u, 1)) == 300", True),
        ("x == max(x, 0)", False),
        ("max(0, x) + u == 0", False),
        ("x * max(0, u) == 0", False),
    ],
)
def test_a_clamp_on_one_term_does_not_hold_a_sum_still(test, moves):
    head = "model M input Real u = 0; Real x(start = 0, fixed = true); Integer n(start = 0, fixed = true);"
    model = compile_texts(f"{head} equation der(x) = 1; when {test} then n = 1; end when; end M;")["M"]
    assert isinstance(model, Exception) == moves
    assert ("misses the moment" in str(model)) == moves


@pytest.mark.parametrize(("start", "is_fraction"), [(0.9, True), (90, False), (0, False)])
def test_a_state_of_charge_that_starts_within_one_is_a_fraction(start, is_fraction):
    model = compiled(state(start, "der(soc) = -0.1").replace("y#", "soc"))
    assert model.variables["soc"].is_fraction == is_fraction
