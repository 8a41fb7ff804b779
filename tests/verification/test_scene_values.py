"""A pass needs the model's values in scripts' parameters, in gravity and in scripted cases, and its part's prim."""

import pytest

from twins import MANIFEST, command, prim, program, write_twin

HEATER = """model H
 parameter Real P(unit="W") = 50;
 input Real on = 1;
 output Real y(unit="J", start = 0, fixed = true);
equation
 der(y) = on * P;
end H;"""
MODEL = """package D {
    private import ISQ::*; private import SI::*;
    part def Sys { attribute y; %s } part rover { part battery : Sys; part motor : Sys; }
    requirement <R> r { subject s : Sys; %s } satisfy r by rover.battery;
    verification def V { subject s : Sys; objective { verify r; } }
}"""
SCRIPTED = '\n[[verification.cases]]\nname = "D::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'


def judged(folder, capsys, scene, files):
    _, report = command(capsys, "verify", write_twin(folder, scene, {"H.mo": HEATER, **files}))
    (row,) = report["requirements"]
    return row["status"], row.get("reason", "")


def measured(port, attribute="", limit="900 [J]"):
    case = f"case: D::V\nscene: scene.usda\nuntil: 0.1\nmeasures: {{s.y: {{port: {port}}}}}"
    return {"d.sysml": MODEL % (attribute, f"require constraint {{ s.y <= {limit} }}"), "c.verify.yaml": case}


def expect(found, is_doubted, words="in the scene"):
    assert (found[0], words in found[1]) == ("inconclusive" if is_doubted else "pass", is_doubted), found


@pytest.mark.parametrize(
    ("owner", "duty", "is_doubted"), [("Policy", 1, True), ("Policy", 0.2, False), ("Motor", 1, False)]
)
def test_a_scripts_parameter(tmp_path, capsys, owner, duty, is_doubted):
    scene = program("Box", "H.mo") + program(owner, "p.rhai", "double lunco:param:duty = 0.2")
    script = 'fn on_start(me) { set(find("/Box"), "on", param(me, "duty")); }'
    files = measured("/Box.y", f"attribute duty = {duty};") | {"p.rhai": script}
    expect(judged(tmp_path, capsys, scene, files), is_doubted)


@pytest.mark.parametrize("gravity", [9.81, 1.62])
def test_gravity(tmp_path, capsys, gravity):
    schemas = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]'
    scene = prim("World", "float physics:gravityMagnitude = 1.62", kind="PhysicsScene")
    scene += prim("Ball", "float physics:mass = 1", kind="Sphere", meta=schemas)
    files = measured("/Ball.speed", f"attribute gravityMagnitude = {gravity} [m/s**2];", "2 [m/s]")
    expect(judged(tmp_path, capsys, scene, files), gravity != 1.62)


@pytest.mark.parametrize("power", [80, 50])
def test_a_scripted_case(tmp_path, capsys, power):
    check = 'report_verdict([t_max(get(find("/Box"), "y"), 900.0, "energy")], "t", "V")'
    files = {
        "d.sysml": MODEL % (f"attribute P = {power} [W];", ""),
        "p.rhai": f"fn task(me) {{ seq([wait(0.1), once(|me| {check})]) }}",
        "twin.toml": MANIFEST + SCRIPTED,
    }
    files["H.mo"] = HEATER.replace("end H", ' when time > 0.2 then terminate("done"); end when;\nend H')
    expect(judged(tmp_path, capsys, program("Box", "H.mo") + program("Policy", "p.rhai"), files), power != 50)
    (tmp_path / "d.sysml").write_text(MODEL % ("attribute P = 70 [W];", ""))
    assert command(capsys, "coverage", tmp_path)[1]["requirements"][0]["status"] == "stale"


@pytest.mark.parametrize(("read", "is_doubted"), [("MotorHeat", True), ("BatteryHeat", False), ("Cells", False)])
def test_a_prim_with_the_parts_name_in_its_own(tmp_path, capsys, read, is_doubted):
    scene = "".join(program(it, "H.mo") for it in ("MotorHeat", "BatteryHeat", "Cells"))
    expect(judged(tmp_path, capsys, scene, measured(f"/{read}.y")), is_doubted, "while the scene has")
