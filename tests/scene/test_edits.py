import pytest

from twins import MODELS, command, event, prim, program, run, wire, write_twin

NESTED = """variantSet "outer" = {
"plain" {
}
"rich" (
prepend variantSets = "inner"
) {
variantSet "inner" = {
"one" {
float outputs:v = 1
}
"two" {
float outputs:v = 2
}
}
}
}"""


@pytest.fixture
def twin(tmp_path):
    scene = (
        prim("A", "float outputs:v = 3", "int inputs:n = 1", "double lunco:param:rate = 1", "custom float note = 1")
        + prim(
            "X", "double3 xformOp:translate = (0, 0, 0)", 'token[] xformOpOrder = ["xformOp:translate"]', kind="Xform"
        )
        + program("G", "Gain.mo", wire("inputs:u", "/A.outputs:v"), "float outputs:y")
        + program("S", "s.rhai")
        + event("high", "/G.outputs:y")
        + prim("V", NESTED, meta='prepend variantSets = "outer"\nvariants = {string outer = "plain"}')
        + prim("Off", NESTED, meta='active = false\nprepend variantSets = "outer"')
    )
    return write_twin(tmp_path, scene, MODELS | {"s.rhai": 'emit("p", param(find("/A"), "extra", 0));'})


def test_set_changes_values_parameters_and_scaling(twin):
    values = {"/A.outputs:v": "4", "/G.inputs:k": "0.1", "/G.lunco:factor:u": "5", "/A.lunco:param:extra": "7"}
    outcome = run(twin, 0, values=values | {"/High.lunco:event:severity": "critical"})
    assert outcome.ports["/G.y"] == 2
    assert [(item.severity, item.value) for item in outcome.events] == [("critical", 2), ("info", 7)]
    assert outcome.what_if and not run(twin, 0).what_if


def test_nested_variants_are_chosen_in_any_order(twin):
    assert run(twin, 0, variants={"/V:inner": "two", "/V:outer": "rich"}).ports["/V.v"] == 2


SETS = """/G.inputs:k /G.inputs:k= /G.inputs:k=abc /G.inputs:k=nan /G.inputs:k=1e999 /G.inputs:k=3kg /G.inputs:k=1,5
/G.inputs:kk=1 /G.k=1 /G=1 G.inputs:k=1 /Gone.inputs:k=1 /.x=1 =1 /G.inputs:u=1 /G.outputs:y=1 /G.inputs:y=1 /G.a.b=1
/A.inputs:n=1.5 /A.inputs:n=1e30 /A.outputs:v=1e39 /A.note=2 /A.inputs:new=1 /A.outputs:new=1 /A.lunco:param:rat=2
/A.lunco:factor:v=2 /S.lunco:program:communicationPeriod=1 /Off.inputs:x=1 /X.xformOp:translate=1
/X.xformOp:translate=1, /X.xformOp:translate=1,2 /X.xformOp:scale=1,2,3 /V{outer=rich}.outputs:v=1
/High.lunco:event:severity=loud /High.lunco:event:latch=true"""
VARIANTS = (
    "/V:outer /V:outer= /V:outer=poor /V:outer=a/b /V:other=rich /V=rich /V.outer=rich V:outer=rich /Gone:outer=rich"
)
VARIANTS += " /Off:outer=rich /V:inner=one /A:outer=rich /:outer=rich"


@pytest.mark.parametrize(
    "option", [f"--set={text}" for text in SETS.split()] + [f"--variant={text}" for text in VARIANTS.split()]
)
def test_an_edit_that_would_do_nothing_is_refused(twin, capsys, option):
    code, report = command(capsys, "run", twin, "--until", 0, option)
    assert (code, report["status"]) == (2, "refused")


def test_an_allowed_problem_does_not_hide_an_idle_edit(tmp_path, capsys):
    twin = write_twin(tmp_path, prim("E", kind="LunCoEvent"))
    assert command(capsys, "check", twin, "--allow", "unconnected-input")[0] == 0
    assert command(capsys, "check", twin, "--allow", "unconnected-input", "--set", "/E.x=1")[0] == 2
