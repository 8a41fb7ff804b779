"""A model's input is set against the output that belongs to it, however many models lie between the two."""

import pytest

from judged import judged_twin, ran, verified
from twins import program, ticking, wire

FILES = {
    "A.mo": "model A output Real p = if time > 3.3 and time < 9 then 50 else 0; end A;",
    "B.mo": "model B input Real p = 0; output Real load = p + 5; end B;",
    "C.mo": "model C input Real u = 0; output Real y = u; end C;",
    "M.mo": "model M input Real u = 0; input Real v = 0; output Real y = u - v; end M;",
    "seq.rhai": """fn task(me) { seq([once(|me| { set(find("/B"), "p", 50.0); }), wait(3.0),
        once(|me| { set(find("/B"), "p", 51.0); }), wait(3.0), once(|me| { set(find("/B"), "p", 0.0); })]) }""",
}
SCRIPTED = program("B", "B.mo") + program("Seq", "seq.rhai")
WIRED = program("A", "A.mo") + program("B", "B.mo", wire("inputs:p", "/A.outputs:p"))
CHAIN = WIRED + program("C", "C.mo", wire("inputs:u", "/B.outputs:load"))
FORK = CHAIN + program("D", "C.mo", wire("inputs:u", "/A.outputs:p"))


def twin(folder, scene, constraint, **measures):
    attributes = "".join(f"attribute {name};" for name in measures)
    return judged_twin(folder, ticking(1) + scene, FILES, constraint, measures, 15, attributes)


@pytest.mark.parametrize(
    ("scene", "late", "early"),
    [(SCRIPTED, "/B.load", "/B.p"), (WIRED, "/B.load", "/B.p"), (CHAIN, "/C.y", "/A.p"), (FORK, "/C.y", "/D.y")],
    ids=["scripted", "wired", "chain", "fork"],
)
def test_a_difference_is_the_same_through_every_step(tmp_path, scene, late, early):
    row = ran(twin(tmp_path, scene, "abs(s.a - s.b - 5) <= 0.5", a=f"port: {late}", b=f"port: {early}"))
    assert (row.status, row.reason, row.observed) == ("pass", "", pytest.approx(0, abs=1e-9))


def test_the_finer_run_pairs_an_input_as_it_gave_it(tmp_path):
    row = verified(twin(tmp_path, WIRED, "s.x <= 6", x="port: /B.load, minus: /B.p, take: max"))
    assert (row.status, row.observed, row.uncertainty) == ("pass", pytest.approx(5), pytest.approx(0, abs=1e-9))


def test_a_condition_that_cannot_hold_opens_no_window(tmp_path):
    row = ran(twin(tmp_path, WIRED, "s.x <= 100", x="port: /B.load, while: /B.p > 40 and /B.load < 10"))
    assert (row.status, row.reason[:9]) == ("inconclusive", "no window")


@pytest.mark.parametrize(("limit", "status"), [(6, "inconclusive"), (4, "fail")])
def test_a_step_that_comes_to_one_model_by_two_ways_decides_nothing(tmp_path, limit, status):
    scene = WIRED + program("C", "M.mo", wire("inputs:u", "/B.outputs:load"), wire("inputs:v", "/A.outputs:p"))
    assert verified(twin(tmp_path, scene, f"s.x <= {limit}", x="port: /C.y")).status == status
