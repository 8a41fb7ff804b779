"""Parts of a Modelica model that can never act, beside sound idioms that look like them."""

import pytest

from judged import judged_twin, ran
from luncosim_core.diagnostics import InputError
from modelica.bench import compile_texts
from twins import prim, program, ticking

HEAD = """model M parameter Real lo = 1, hi = 2, last = 7; parameter Boolean on = true; input Real u = 0;
  function shadowed input Real v; output Real w;
  algorithm w := if v > 1 then 1 elseif v > 2 then 2 else 0; end shadowed;
  function guarded input Real v; output Real w; algorithm if v < 0 then w := 0; else w := v; end if; end guarded;
  Real x(start = 0, fixed = true), size = abs(x), twice[2], once[2], late, table[3] = {x, 1, 2};"""
DEAD = [
    "equation when time > 5 then y = lo; elsewhen time > 5 then y = hi; end when;",
    "equation when x > 5 and x < 3 then y = hi; end when;",
    "equation y = if time > 5 then lo elseif time > 10 then hi else 0;",
    "equation if x > lo then y = lo; elseif x > lo + 1 then y = hi; else y = 0; end if;",
    "equation y = if x > 1 or x < 3 then lo else hi;",
    "equation der(y) = if mod(time, 10) > 12 then hi else lo;",
    "equation y = noEvent(if u > 1 then (if u < 0 then hi else lo) else 0);",
    "equation y = shadowed(x);",
    "equation y = 300 + (x - x);",
    "equation y = 100 * x / x;",
    "algorithm y := hi; y := lo;",
    "algorithm if x > 1 then y := hi; end if; y := lo;",
    "algorithm y := 0; if x > 2 then y := hi; end if; if x > 1 then y := lo; end if;",
    "algorithm y := 0; for i in 1:3 loop y := i * x; end for;",
    "algorithm when x > 1 then y := hi; end when; when x > 1 then y := lo; end when;",
    "algorithm y := lo; for i in 3:1 loop y := y + hi; end for;",
    "equation y = sum(table[1] for i in 1:3);",
    "equation y = if x > 1 then lo else lo;",
    "equation der(y) = 1; when x > 3 then reinit(y, hi); end when; when x > 3 then reinit(y, lo); end when;",
    "algorithm twice[1] := hi; twice[2] := x * x; twice[1] := lo; equation y = twice[1];",
    "algorithm y := lo + late; late := hi;",
]
SOUND = [
    "algorithm y := lo; for i in 3:-1:1 loop y := y + hi; end for;",
    "equation y = sum(table[i] for i in 1:3) + sum(x for i in 1:3);",
    "equation der(y) = 1; when x > 3 then reinit(y, hi); end when; when x > 4 then reinit(y, lo); end when;",
    "algorithm once[1] := hi; once[2] := x; y := once[1] + once[2];",
    "equation when time > 10 then y = lo; elsewhen time > 5 then y = hi; end when;",
    "equation when initial() then y = lo; elsewhen sample(0, 1) then y = hi; end when;",
    "equation y = if x < 0 then lo elseif x >= 0 then hi else 0;",
    "equation y = if on then lo elseif x > 1 then hi else 0;",
    "equation if not on and x > 1 then y = lo; else y = hi; end if;",
    "equation y = if size < 0 then 0 else sqrt(size);",
    "equation y = guarded(abs(x)) + (if x > 1 then guarded(x) else 0);",
    "equation y = sum(if x > 1 and x < i then 1 else 0 for i in 1:3);",
    "algorithm y := lo; if x > 1 then y := hi; else y := x; end if;",
    "algorithm y := lo; if on then y := hi; end if;",
    "algorithm y := x; y := min(y, hi);",
    "algorithm y := x; if y > 1 then y := 1; end if;",
    "algorithm y := 0; for i in 1:3 loop if x > i then y := i; end if; end for;",
    "algorithm for i in 1:3 loop if i < last then y := i * x; end if; end for;",
]


def test_each_dead_part_is_found_and_leads_to_its_own_output():
    cases = DEAD + SOUND
    outputs = "".join(f"output Real y{at}(start = 0);" for at in range(len(cases)))
    body = "\n".join(it.replace(" y", f" y{at}").replace("(y", f"(y{at}") for at, it in enumerate(cases))
    model = compile_texts(f"{HEAD} {outputs} equation der(x) = 1;\n{body} end M;")["M"]
    assert not isinstance(model, Exception), model
    found = {output for it in model.program.dead_parts for output in it.outputs}
    assert [it for at, it in enumerate(cases) if (f"y{at}" in found) != (it in DEAD)] == []


FILES = {
    "A.mo": """model A parameter Real lo = 2, hi = 9, flux = 0, limit = 5; Real sun = 2 * flux, room = limit - x;
      output Real p = if time > 0.5 then lo elseif time > 1 then hi else 0, hot = if x > 1 then 1 else 0;
      output Real x(start = 0, fixed = true); equation der(x) = 1; end A;""",
    "C.mo": """model C output Real a(start = 3.141592653589793, fixed = true), w(start = 0, fixed = true);
      equation der(a) = w; der(w) = -9.81 * sin(a); end C;""",
    "B.mo": "model B input Real u; output Real y(start = 0, fixed = true); equation der(y) = u; end B;",
}
WIRED = program("B", "B.mo", "float inputs:u.connect = </A.outputs:p>") + program("C", "C.mo")


def judged(folder, measure, more="", given="", constraint="s.x <= 6"):
    return ran(judged_twin(folder, ticking(0.1) + program("A", "A.mo", given) + more, FILES, constraint, measure, 2))


@pytest.mark.parametrize(
    ("port", "why"),
    [
        ("A.p", "the branch on `time > 1` can never run (A.mo:2)"),
        ("B.y", "it rests on /A, where the branch"),
        ("C.a", "unstable balance"),
        ("A.x", ""),
    ],
)
def test_only_what_rests_on_it_is_doubted(tmp_path, port, why):
    row = judged(tmp_path, f"port: /{port}", WIRED)
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def test_a_value_for_a_term_that_no_equation_takes_up_is_refused(tmp_path):
    with pytest.raises(InputError, match="uses it only for sun, which nothing reads"):
        judged(tmp_path, "port: /A.x", given="float inputs:flux = 1")


@pytest.mark.parametrize(("port", "name"), [("sun", "flux"), ("x", "limit")])
def test_a_term_that_is_measured_or_shows_a_state_may_have_a_value(tmp_path, port, name):
    assert judged(tmp_path, f"port: /A.{port}", given=f"float inputs:{name} = 1").status == "pass"


def test_a_trigger_that_its_wire_keeps_down_names_the_factor(tmp_path):
    body = 'token lunco:event:name = "trip"\nfloat inputs:trigger.connect = </A.outputs:hot>\n'
    event = prim("Trip", body + "float lunco:factor:trigger = -1", kind="LunCoEvent")
    assert "from /A.hot has a factor of -1" in judged(tmp_path, "count_of: trip", event, "", "s.x == 0").reason
