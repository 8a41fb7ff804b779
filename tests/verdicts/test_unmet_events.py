"""Runs in which the thing that was limited never had its chance, each beside its sound twin."""

import pytest

from judged import judged_twin, ran
from luncosim_core.launch import WireFault
from luncosim_runtime import rhai
from luncosim_runtime.policy.dead_code import dead_code
from luncosim_runtime.policy.slips import lost_updates
from physics.stages import BODY, ground, prim
from twins import command, program, run, wire, write_twin
from vehicles.rovers import Rover, commands, scene


def says(row, why):
    assert row.status == ("inconclusive" if why else "pass"), row.reason
    assert why in row.reason


@pytest.mark.parametrize(
    ("at", "scale", "given", "why"),
    [
        ((1.3, 0, 0), (0.4, 0.02, 2), {"throttle": 1}, "rolled into /Zone"),
        ((1.3, 0, 0), (0.4, 0.02, 1), {"throttle": 1}, ""),
        ((0, -4, 0), (1, 1, 1), {"throttle": 1}, "lies wholly under"),
        ((9, 0, 0), (1, 1, 1), {"throttle": 1, "brake": 1}, "only with its brake on"),
        ((9, 0, 0), (1, 1, 1), {}, "nothing drove it"),
        ((9, 0, 0), (1, 1, 1), {"throttle": 0}, ""),
    ],
)
def test_a_zone_that_nothing_entered(tmp_path, at, scale, given, why):
    zone = prim("Cube", "Zone", "double size = 1", 'string lunco:triggerZone = "out"', at=at, scale=scale)
    text = scene(False, ground(), Rover().text(commands(**given)), zone)
    says(ran(judged_twin(tmp_path, text, {}, "s.x == 0", 'count_of: "enter:out"', 1)), why)


def hoist(folder, strength, constraint, measure, ending="", side=1):
    crate = prim("Xform", "Crate", "float physics:mass = 50", api=[BODY])
    lines = f"rel physics:body{side} = </Crate>", 'uniform token physics:axis = "Y"'
    lines += "float drive:linear:physics:stiffness = 4000", f"float physics:breakForce = {strength}"
    joint = prim("PhysicsPrismaticJoint", "Hoist", *lines, api=["PhysicsDriveAPI:linear"])
    twin = judged_twin(folder, scene(False, crate, joint), {}, constraint, f"port: /Hoist.force, {measure}", 0.5)
    with (folder / "r.verify.yaml").open("a") as case:
        case.write(ending and f"complete_on: {ending}\n")
    return ran(twin)


@pytest.mark.parametrize(
    ("strength", "ending", "why"), [(50, "", "/Hoist broke"), (50, "joint.broken", ""), (5000, "", "")]
)
def test_a_broken_joint_keeps_no_limit(tmp_path, strength, ending, why):
    says(hoist(tmp_path, strength, "s.x <= 2000 [N]", "take: max", ending), why)


@pytest.mark.parametrize(("side", "why"), [("s.x", "never positive"), ("max(s.x, 0 [N])", "")])
def test_a_load_with_the_other_sign(tmp_path, side, why):
    says(hoist(tmp_path, 5000, f"{side} <= 30 [N]", "take: max", side=0), why)


@pytest.mark.parametrize(("lasts", "why"), [(5.0, "was to last until 5.5 s"), (0.2, ""), (None, "")])
def test_a_case_outlasts_its_fault(tmp_path, lasts, why):
    model = "model T input Real u; output Real zero = 0, x(start = 0, fixed = true); equation der(x) = u; end T;"
    text = program("A", "T.mo", "double inputs:u = 0") + program("B", "T.mo", wire("inputs:u", "/A.outputs:zero"))
    twin = judged_twin(tmp_path, text, {"T.mo": model}, "s.x <= 2", "port: /B.x, take: max", 1)
    fault = WireFault(kind="biased", port="/B.u", value=1.0, at=0.5, lasts=lasts)
    says(run(twin, faults=(fault,)).requirements[0], why)


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("t > 85.0 && t < 45.0", ["never"]),
        ("on && 85 < this.t && (up && this.t <= END)", ["never"]),
        ('get(me, "x") < -1.0 && get(me, "x") > 1.0', ["never"]),
        ('e.name == "a" && e.name == "b"', ["never"]),
        ('e.name != "a" || e.name != "b"', ["always"]),
        ("t > 5.0 || t < 45.0", ["always"]),
        ("t > 5.0 && t < 45.0", []),
        ("t >= 45.0 && t <= END", []),
        ("t > 85.0 && u < 45.0", []),
        ("t > 85.0 && t < moved", []),
        ("t > 85.0 && on || t < 45.0", []),
        ("next() > 85.0 && next() < 45.0", []),
        ("t < 0.0 || t >= 0.0", []),
    ],
)
def test_a_condition_with_one_answer(condition, found):
    script = rhai.parse(
        f"const END = 45.0; fn f() {{ this.t = g(); let moved = 1.0; moved += 99.0; if {condition} {{ }} moved }}", "a"
    )
    assert [what.split()[4] for what, _ in dead_code((script,))] == found


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("if x < this.least { let least = x; }", ["this.least"]),
        ("let n = 0; for i in 0..3 { let n = n + 1; } n", ["n"]),
        ("if x < this.least { let least = x; this.least = least; }", []),
        ("let least = this.least;", []),
        ("if x < this.least { let _least = x; }", []),
        ("if x { let r = g(); } if y { let r = g(); print(r); }", []),
        ("let n = 0; if x { let n = 1; print(`${n}`); } n", []),
    ],
)
def test_a_let_that_was_meant_as_an_update(body, found):
    assert [name for name, _ in lost_updates(rhai.parse(f"fn f(x) {{ {body} }}", "a"))] == found


@pytest.mark.parametrize(("body", "why"), [("let a = 1; { let a = 2; }", "leaves a as it was"), ("let a = me;", "")])
def test_such_a_script_keeps_a_run_from_passing(tmp_path, body, why):
    files = {"T.mo": "model T output Real x = time; end T;", "p.rhai": f"fn on_tick(me) {{ {body} }}"}
    text = program("A", "T.mo") + program("P", "p.rhai")
    says(ran(judged_twin(tmp_path, text, files, "s.x <= 2", "port: /A.x", 0.1)), why)


@pytest.mark.parametrize(("choice", "refusals"), [("eol", 1), ("bol", 0), ("worn", 0)])
def test_a_chosen_variant_changes_something(tmp_path, capsys, choice, refusals):
    blocks = '"bol" {\n}\n"eol" {\n}\n"worn" {\ndouble inputs:u = 1\n}'
    head = 'variants = { string life = "bol" }\nprepend variantSets = "life"'
    twin = write_twin(tmp_path, f'def Scope "A" (\n{head}\n)\n{{\nvariantSet "life" = {{\n{blocks}\n}}\n}}')
    code, report = command(capsys, "check", twin, "--variant", f"/A:life={choice}")
    assert (code, str(report).count("the same as with")) == (2 * refusals, refusals), report
