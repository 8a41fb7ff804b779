"""Arrays, functions, records, loops, initial equations, index reduction, and what is refused."""

from math import cos, exp, sin

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import solve_ivp

from luncosim_core.diagnostics import FaultError, InputError
from modelica.bench import Bench

SOURCES = """
model Arrays
  parameter Real A[2, 3] = [1, 2, 3; 4, 5, 6]; input Real u[3] = {1, -2, 4};
  output Real y[2] = A * u; Real G[2, 2] = A * transpose(A); Real c[3] = cross(u, A[1, :]); Real dot = u * u;
  Real O[3, 3] = outerProduct(u, A[2, :]) + diagonal(u) + skew(u) + identity(3); Real r[3] = u[3:-1:1] .* u;
  Real top = max(u); Real p = product(u); Real s = sum(u[i]^2 * i for i in 1:3); Real B[2, 3];
  Real l[3] = linspace(0, u[3], 3) + fill(u[1], 3);
equation
  for i in 1:2 loop B[i, :] = i * u; end for;
end Arrays;

model Functions
  record Pair Real a; Real b[2]; end Pair;
  function make input Real x; output Pair p; algorithm p.a := x; p.b := {2 * x, 3 * x}; end make;
  function both input Real x; input Real k = 2; output Real sum; output Real gap;
  algorithm sum := x + k; if x > k then gap := x - k; else gap := k - x; end if; end both;
  function nested input Real x; output Real y; protected Real z;
  algorithm y := 1; z := 0;
    for i in 1:3 loop z := z + y; for j in 1:2 loop y := y * x + j + z; end for; end for; y := y + z;
  end nested;
  function root input Real x; output Real y; algorithm assert(x >= 0, "negative"); y := sqrt(x); end root;
  input Real u = 0.5; Pair p = make(u); Real s; Real g; Real n = nested(u);
  Real safe = if u > 0 then root(u) else 0; Real unsafe = root(u + 10);
equation
  (s, g) = both(u);
end Functions;

model Table
  function look input Real t[:, 2]; input Real x; output Real y; protected Integer k;
  algorithm k := 1;
    for i in 2:size(t, 1) - 1 loop if x >= t[i, 1] then k := i; end if; end for;
    y := t[k, 2] + (t[k + 1, 2] - t[k, 2]) * (x - t[k, 1]) / (t[k + 1, 1] - t[k, 1]);
  end look;
  parameter Real t[4, 2] = [0, 0; 1, 10; 3, 14; 4, 0]; input Real u = 0; input Integer row = 1;
  Real y = look(t, u);
  Real picked = t[row, 2];
end Table;

model Roundings
  input Real u = 0; Real x = u + 0 * time; Real y[5] = {floor(x), ceil(x), div(x, 2), mod(x, 2), rem(x, 2)};
end Roundings;

model Masked
  input Real u = 4;
  Real y = max(1, sqrt(u));
end Masked;

model Ledger
  type Mode = enumeration(idle, busy, done);
  Mode mode(start = Mode.idle); discrete Real total(start = 0); discrete Real twice(start = 0); Integer k(start = 0);
  Boolean past[3]; Integer seen(start = 0); Real grid[2, 3](each start = 0); Real none[0];
equation
  when time > 0.2 then mode = Mode.busy; elsewhen time > 0.4 then mode = Mode.done; end when;
  for i in 1:3 loop past[i] = time > 0.4 * i; end for;
  when {past[1], past[2], past[3]} then seen = pre(seen) + 1; end when;
  for i in 1:2, j in 1:3 loop der(grid[i, j]) = 10 * i + j; end for;
algorithm
  when sample(0, 0.25) then
    k := pre(k) + 1; total := pre(total) + k; twice := 2 * total;
    if total > 5 then total := total - 5; end if;
  end when;
end Ledger;

model Linear
  parameter Real a = 0; input Real u = 1; Real x; Real y; Real z;
equation
  a * x + 2 * y + 3 * z = u; 4 * x + a * y + 5 * z = 2; 6 * x + 7 * y + a * z = 3;
end Linear;

model Ladder
  parameter Integer n = 60; parameter Real R = 1; Real v[n]; Real i[n];
equation
  v[1] = 1 - R * i[1]; v[n] = R * i[n];
  for k in 2:n loop v[k] = v[k - 1] - R * i[k]; v[k - 1] = R * (i[k - 1] - i[k]); end for;
end Ladder;

model Steady
  parameter Real k(fixed = false, start = 1); parameter Real twice = 2 * k; input Real u = 8;
  Real x(start = 1); Real y(start = 3, fixed = true); Real seen = twice; discrete Real first;
initial equation
  der(x) = 0; der(y) = -6;
equation
  der(x) = u - x^3; der(y) = -k * y;
  when initial() then first = x; end when;
end Steady;

model Contradiction
  Real x(start = 1, fixed = true);
initial equation
  x = 2;
equation
  der(x) = 0;
end Contradiction;

model Geared
  connector Flange Real phi; flow Real tau; end Flange;
  model Inertia parameter Real J; Flange f; Real w; input Real drive;
  equation der(f.phi) = w; J * der(w) = f.tau + drive; end Inertia;
  model Gear Flange a; Flange b; equation a.phi = 100 * b.phi; 0 = 100 * a.tau + b.tau; end Gear;
  input Real u = 1; Inertia motor(J = 1e-4, drive = u); Inertia wheel(J = 3, drive = 0, w(start = 2)); Gear gear;
equation
  connect(motor.f, gear.a); connect(gear.b, wheel.f);
end Geared;

model Pendulum
  parameter Real x0 = 0.6; Real x(start = x0, fixed = true); Real y(start = -0.8);
  parameter Real v0 = 0; Real vx(start = v0, fixed = true); Real vy; Real pull;
equation
  der(x) = vx; der(y) = vy; der(vx) = -pull * x; der(vy) = -pull * y - 9.81;
  x^2 + y^2 = 1;
end Pendulum;

model Prescribed
  Real x; Real v; Real force;
equation
  x = sin(2 * time); v = der(x); 3 * der(v) = force;
end Prescribed;

model InputRate
  input Real u; Real x; Real v;
equation
  x = u;
  v = der(x);
end InputRate;

model Native
  function shell input Real x; output Real y; external "C" y = system(x); end shell;
  Real y = shell(time);
end Native;

model Ending
  discrete Real y;
equation
  when terminal() then y = 1; end when;
end Ending;

model Singular
  Real x;
  Real y;
equation
  x = 1;
  x = time;
end Singular;

model Unbalanced
  Real x;
end Unbalanced;

model Misspelt
  Real speed = 1; // sped
  Real y = sped;
end Misspelt;

model Homeless
  Real y = source.y;
  Absent.Sources.Ramp source;
end Homeless;

model Mistyped
  Real x[2];
equation
  x = {1, 2, 3};
end Mistyped;

model Garbled
  Real x;
equation
  x = ;
end Garbled;

model Huge
  Real x[300000] = zeros(300000);
end Huge;
"""


def array(bench, name, *shape):
    names = (f"{name}[{','.join(str(at + 1) for at in place)}]" for place in np.ndindex(shape))
    return np.reshape([bench[each] for each in names], shape)


def test_array_operations_match_numpy(models):
    bench = Bench(models["Arrays"])
    a, u = np.array([[1, 2, 3], [4, 5, 6]]), np.array([1, -2, 4])
    skew = np.cross(np.eye(3), u)
    assert array(bench, "y", 2) == approx(a @ u)
    assert array(bench, "G", 2, 2) == approx(a @ a.T)
    assert array(bench, "c", 3) == approx(np.cross(u, a[0]))
    assert array(bench, "O", 3, 3) == approx(np.outer(u, a[1]) + np.diag(u) + skew + np.eye(3))
    assert array(bench, "r", 3) == approx(u[::-1] * u)
    assert array(bench, "B", 2, 3) == approx(np.outer([1, 2], u))
    assert array(bench, "l", 3) == approx([1, 3, 5])
    assert [bench[name] for name in ("dot", "top", "p", "s")] == [21, 4, -8, 57]


def test_an_array_element_is_a_parameter(models):
    assert Bench(models["Arrays"], parameters={"A[2,1]": 0})["y[2]"] == 14


def test_functions_with_records_loops_and_several_outputs(models):
    y, z = 1, 0
    for _ in range(3):
        z += y
        for j in (1, 2):
            y = y * 0.5 + j + z
    bench = Bench(models["Functions"])
    assert [bench[name] for name in ("p.a", "p.b[2]", "s", "g", "n")] == approx([0.5, 1.5, 2.5, 1.5, y + z])


def test_a_functions_assertion_counts_only_where_it_is_called(models):
    bench = Bench(models["Functions"])
    assert bench.step(u=-1)["safe"] == 0
    with pytest.raises(FaultError, match="negative"):
        bench.step(u=-11)


@settings(max_examples=20)
@given(st.floats(0, 4))
def test_a_table(models, value):
    assert Bench(models["Table"]).step(u=value)["y"] == approx(np.interp(value, [0, 1, 3, 4], [0, 10, 14, 0]))


def test_a_maximum_does_not_hide_an_undefined_root(models):
    with pytest.raises(FaultError, match=r"Masked\.mo:3.*sqrt\(-4\) is undefined"):
        Bench(models["Masked"]).step(u=-4)


def test_enumerations_discrete_arrays_and_sampled_algorithms(models):
    bench = Bench(models["Ledger"]).run(1)
    assert [bench[name] for name in ("mode", "k", "total", "twice")] == [3, 4, 5, 10]
    assert (array(bench, "past", 3).tolist(), bench["seen"]) == ([1, 1, 0], 2)
    assert array(bench, "grid", 2, 3) == approx(np.array([[11, 12, 13], [21, 22, 23]]))


def test_a_subscript_out_of_range_is_a_fault(models):
    bench = Bench(models["Table"])
    assert bench.step(row=3)["picked"] == 14
    with pytest.raises(FaultError, match=r"Table\.mo:9.*out of range"):
        bench.step(row=5)


@pytest.mark.parametrize("value", [-4, -3.5, -0.5, 0, 2, 3.25])
def test_roundings(models, value):
    expected = [np.floor(value), np.ceil(value), np.trunc(value / 2), value % 2, np.fmod(value, 2)]
    assert array(Bench(models["Roundings"]).step(u=value), "y", 5) == approx(expected)


@pytest.mark.parametrize("diagonal", [0, 1e-14, 1, 1e6])
def test_a_linear_loop_pivots(models, diagonal):
    bench = Bench(models["Linear"], parameters={"a": diagonal}).step(u=5)
    expected = np.linalg.solve([[diagonal, 2, 3], [4, diagonal, 5], [6, 7, diagonal]], [5, 2, 3])
    assert [bench[name] for name in "xyz"] == approx(expected, rel=1e-12)


def test_a_long_linear_loop_keeps_its_digits(models):
    bench, ratio = Bench(models["Ladder"]).step(), (3 - 5**0.5) / 2
    assert [bench["v[1]"], bench["v[30]"]] == approx([ratio, ratio**30], rel=1e-9, abs=0)


def test_initial_equations_decide_states_and_free_parameters(models):
    bench = Bench(models["Steady"], inputs={"u": 27}).run(1)
    assert [bench[name] for name in ("x", "first", "seen", "y")] == approx([3, 3, 4, 3 * exp(-2)])
    assert set(models["Steady"].fixed) == {"k", "twice"}


def test_contradictory_initial_conditions_are_a_fault(models):
    with pytest.raises(FaultError, match=r"Contradiction\.mo:2.*contradicts"):
        Bench(models["Contradiction"])


def test_geared_inertias_share_their_states(models):
    bench = Bench(models["Geared"]).run(1)
    assert [bench["wheel.w"], bench["motor.w"], bench["wheel.f.phi"]] == approx([27, 2700, 14.5])
    assert bench.refinements == 0


def test_a_cartesian_pendulum_keeps_its_length(models):
    swing = solve_ivp(lambda _, y: [y[1], -9.81 * sin(y[0])], (0, 3), [np.arcsin(0.6), 0], rtol=1e-11, atol=1e-12)
    bench = Bench(models["Pendulum"]).run(3)
    assert [bench["x"], bench["y"]] == approx([sin(swing.y[0, -1]), -cos(swing.y[0, -1])], abs=1e-4)
    assert bench["x"] ** 2 + bench["y"] ** 2 == approx(1, abs=1e-9)


@pytest.mark.parametrize(("x0", "v0"), [(0.6, 3.5), (0, 7), (-0.9, -2)])
def test_a_cartesian_pendulum_swings_past_the_horizontal(models, x0, v0):
    start = [np.arcsin(x0), v0 / np.sqrt(1 - x0**2)]
    swing = solve_ivp(lambda _, y: [y[1], -9.81 * sin(y[0])], (0, 3), start, rtol=1e-11, atol=1e-12)
    bench = Bench(models["Pendulum"], parameters={"x0": x0, "v0": v0}).run(3)
    assert swing.y[0].max() > np.pi / 2
    assert [bench["x"], bench["y"]] == approx([sin(swing.y[0, -1]), -cos(swing.y[0, -1])], abs=2e-4)


def test_a_prescribed_motion_is_differentiated(models):
    assert Bench(models["Prescribed"]).run(1)["force"] == approx(-12 * sin(2))


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("InputRate", 4, "derivative of u"),
        ("Native", 3, "shell is an external function"),
        ("Ending", 4, "terminal"),
        ("Singular", 6, "no equation decides y"),
        ("Unbalanced", 1, "0 equations for 1 unknowns"),
        ("Misspelt", 3, "did you mean speed?"),
        ("Homeless", 3, "[modelica] paths"),
        ("Mistyped", 4, "dimension mismatch"),
        ("Garbled", 4, "unexpected `;`"),
        ("Huge", 2, "over 100000"),
    ],
)
def test_refusals_are_named_and_located(models, name, line, words):
    problem = models[name]
    assert isinstance(problem, InputError)
    assert (problem.diagnostics[0].file, problem.diagnostics[0].line) == (f"{name}.mo", line)
    assert words in str(problem)
    assert "; " in problem.diagnostics[0].message
