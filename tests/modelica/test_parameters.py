"""A parameter that is offered must act exactly as an edit to the source would."""

import pytest
from pytest import approx

from modelica.bench import Bench

# Each is the body of a model with a parameter p, whose value is 2 or 3.
USES = {
    "Start": "parameter Real p = #; Real y(start = sqrt(p)); equation der(y) = 0;",
    "Call": "function f input Real x; output Real y; algorithm y := x^2; end f;"
    "parameter Real p = #; parameter Real q = f(p); Real y = q;",
    "Component": "model C parameter Real k = 1; final parameter Real j = 2 * k; Real y = j; end C;"
    "parameter Real p = #; C c(k = p); Real y = c.y;",
    "Fields": "record R Real a; Real b; end R; parameter Real p = #; parameter R r = R(p, 2 * p); Real y = r.b;",
    "Elements": "parameter Real p = #; parameter Real v[3] = {p * i for i in 1:3}; Real y = sum(v);",
    "Branch": "parameter Real p = #; Real y; equation if p > 2.5 then y = 1; else y = 2; end if;",
    "Choice": "parameter Real p = #; parameter Real q = if p > 2.5 then 1 else 2; Real y = q;",
    "Order": "parameter Real p = #; Real y(start = 0); equation if p > 2.5 then der(y) = 1; else y = 2; end if;",
    "Opening": "parameter Real p = #; Real y; initial equation if p > 2.5 then y = 1; else y = 2; end if;"
    "equation der(y) = 0;",
    "Deadline": "parameter Real p = #; discrete Real y(start = 0); equation "
    "when time > p / 10 then y = time; end when;",
    "Lateness": "parameter Real p = #; Real y = delay(time, p / 10);",
    "Sampling": "parameter Real p = #; Integer y(start = 0); Boolean due = sample(0, p / 10);"
    "equation when due then y = pre(y) + 1; end when;",
    "Subscript": "parameter Integer p = #; Real v[3] = {1, 2, 3} * time; Real y = v[p];",
    "Span": "parameter Integer p = #; Real y = sum(i * time for i in 1:p);",
    "Passes": "function f input Real x; input Integer n; output Real y; algorithm y := 1;"
    "for i in 1:n loop y := y * x + 1; end for; end f; parameter Integer p = #; Real y = f(time, p);",
    "Filled": "parameter Integer p = #; Real y = sum(fill(time, p));",
    "Slice": "parameter Real p = #; parameter Integer q = integer(p); Real v[3] = {1, 2, 3} * time;"
    "Real y = sum(v[1:q]);",
    "Inner": "model C parameter Integer n = 1; Real y = sum(i * time for i in 1:n); end C;"
    "parameter Integer p = #; C c[2](each n = p); Real y = c[2].y;",
    "Rounded": "parameter Real p = #; parameter Integer n = integer(p); Real v[n] = ones(n); Real y = sum(v);",
    "Optional": "model C Real x = 1; end C; parameter Real p = #; C c if p > 2.5; Real y = p;",
    "Statements": "parameter Real p = #; Real y; algorithm y := 1; if p > 2.5 then y := time + 5; end if;",
    "Primed": "parameter Real p = #; discrete Real y; initial algorithm y := 2 * p;"
    "equation when time > 9 then y = 0; end when;",
}
SOURCES = "\n\n".join(
    f"model {name}{value} {body.replace('#', str(value))} end {name}{value};"
    for name, body in USES.items()
    for value in (2, 3)
)


@pytest.mark.parametrize("name", USES)
def test_a_parameter_acts_or_is_refused(models, name):
    original, edited = models[f"{name}2"], models[f"{name}3"]
    expected = Bench(edited).run(1)["y"]
    assert Bench(original).run(1)["y"] != approx(expected)
    if "p" in original.variables:
        assert Bench(original, parameters={"p": 3}).run(1)["y"] == approx(expected)
    else:
        assert "p cannot be set" in original.fixed["p"]
