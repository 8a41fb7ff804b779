"""What keeps large models quick to compile must not change their results."""

import casadi as ca
import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from luncosim_core.diagnostics import FaultError
from modelica.bench import Bench, compile_texts
from modelica.flats import NAME, Model


def test_a_long_rod_with_a_switch_and_a_loop_agrees_with_scipy():
    model, count = Model(), 300
    states, rates = zip(*(model.state(f"T{at}", np.sin(at)) for at in range(count)), strict=True)
    heat, on = model.variable("heat"), ca.SX.sym("on")
    model.flat.add_switch(NAME, on, model.flat.time >= 0.31, ((2 * on - 1) * model.flat.time, (2 * on - 1) * 0.31))
    model.equal(heat**3 + heat, 10 * on)
    for left, state, right, rate in zip([heat, *states], states, [*states[1:], 0], rates, strict=False):
        model.equal(rate, 30 * (left - 2 * state + right) - state**3)
    compiled = model.compiled()
    assert compiled.function("attempt").is_a("MXFunction")

    def slopes(_, values, heat):
        return 30 * np.diff([heat, *values, 0], 2) - values**3

    expected = np.sin(np.arange(count))
    for span, heat in (((0, 0.31), 0), ((0.31, 0.5), 2)):
        expected = solve_ivp(slopes, span, expected, args=(heat,), rtol=1e-9, atol=1e-10).y[:, -1]
    bench = Bench(compiled, traced=["T0"]).run(0.5)
    assert [bench[f"T{at}"] for at in range(count)] == approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_equal_and_opposite_unknowns_keep_their_names_signs_and_starts(seed):
    random, model = np.random.default_rng(seed), Model()
    state, rate = model.state("x", None, fixed=False)
    chain, signs = [state], [1]
    for at in range(12):
        other, sign = int(random.integers(len(chain))), int(random.choice([-1, 1]))
        signs.append(sign * signs[other])
        chain.append(model.variable(f"v{at}", *((3.0 * signs[-1], True) if at == 7 else ())))
        sides = [(chain[-1], sign * chain[other]), (0, chain[other] - sign * chain[-1])]
        model.equal(*sides[random.integers(2)])
    model.equal(rate, -signs[-1] * chain[-1])
    random.shuffle(model.flat.equations)
    bench = Bench(model.compiled()).run(1)
    assert len(model.flat.aliases) == 11
    assert [bench[f"v{at}"] for at in range(12)] == approx(3 / np.e * np.array(signs[1:]))


@pytest.mark.parametrize("started", ["a", "b"])
def test_a_start_value_picks_the_root_whichever_equal_unknown_has_it(started):
    model = Model()
    a, b = (model.variable(name, -3.0 if name == started else None) for name in "ab")
    model.equal(a, b)
    model.equal(a * b, 4)
    assert Bench(model.compiled())["a"] == approx(-2)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_singular_start_is_left_on_either_side(sign):
    model = Model()
    a, b = map(model.variable, "ab")
    model.equal(a, sign * b)
    model.equal(ca.log(b), 1)
    assert Bench(model.compiled())["b"] == approx(np.e)


def test_a_long_loop_with_offsets_between_its_unknowns():
    model, count = Model(), 40
    (state, rate), flow = model.state("x", 1.0), model.variable("flow")
    level = state
    for at in range(count):
        raised, after = model.variable(f"raised{at}"), model.variable(f"after{at}")
        model.equal(raised, level + 0.01)
        model.equal(raised - after, 0.05 * flow)
        level = after
    model.equal(level, 0)
    model.equal(rate, -flow)
    assert Bench(model.compiled()).run(1)["x"] == approx((expm(np.array([[-0.5, -0.2], [0, 0]])) @ [1, 1])[0])


def test_a_call_that_is_repeated_is_written_out_once():
    """Written out at each call, these would be 2^40 of them. An assertion still counts in each branch."""
    (model,) = compile_texts("""
model Twice
  function f
    input Real x; input Integer n; output Real y;
  algorithm
    assert(x < 5, "too large"); y := if n == 0 then x else f(x, n - 1) + f(x, n - 1);
  end f;
  input Real u = 1; output Real y = if u < 3 then f(u, 40) else 0; output Real z = if u > 7 then f(u, 40) else 0;
end Twice;
""").values()
    assert Bench(model).step(u=2)["y"] == 2**41
    assert Bench(model).step(u=6)["y"] == 0
    with pytest.raises(FaultError, match="too large"):
        Bench(model).step(u=8)
