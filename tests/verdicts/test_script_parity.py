"""A script's check is doubted where the same limit on a measure would be."""

import pytest

from twins import HEADER, MANIFEST, command, prim, program, write_twin

CASE = '[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
MODEL = """package P {{ requirement <R> r {{ doc /* {} */ }} requirement <M> m {{ doc /* It runs. */ }}
    verification def V {{ objective {{ verify r; }} }} }}"""
SPAN = "case: Span\nscene: scene.usda\nuntil: 0.4\ncriteria: {M: t <= 320 K}\nmeasures: {t: {port: /A.T%s}}"
PLANT = """model A
    output Real T(unit = "K", start = 290, fixed = true); output Real p(unit = "kW"); output Real v(unit = "m/s");
    output Real turn(start = 0, fixed = true); parameter Real air(unit = "K") = 340, tau(unit = "s") = 0.2;
    output Real soc(start = 0.5, fixed = true);
equation
    der(soc) = if soc < 1 then 4 else 0;
    tau * der(T) = air - T; p = 1 + time; v = -30 * time; der(turn) = 2000;
    when turn >= 360 then reinit(turn, 0); end when;
end A;"""
BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]'
INERT = "float physics:mass = 10", "float3 physics:diagonalInertia = (1, 1, 1)"
WELD = prim("W", "rel physics:body0 = </B>", "rel physics:body1 = </B/C>", kind="PhysicsFixedJoint")
DRIVE = (f"float drive:angular:physics:{it}" for it in ("stiffness = 50", "targetPosition = 60", "maxForce = 5"))
HINGE = prim(
    "J",
    "rel physics:body1 = </B>",
    'uniform token physics:axis = "Y"',
    *DRIVE,
    kind="PhysicsRevoluteJoint",
    meta='prepend apiSchemas = ["PhysicsDriveAPI:angular"]',
)
ARM = prim("B", *INERT, prim("C", *INERT, kind="Xform", meta=BODY), kind="Xform", meta=BODY) + WELD + HINGE


def row_of(capsys, folder, name, script, text="It works.", scene="", window="", case=CASE, header=HEADER):
    files = {"twin.toml": MANIFEST + case, "p.rhai": script, "r.sysml": MODEL.format(text), "A.mo": PLANT}
    files |= {"m.verify.yaml": SPAN % window, "e.csv": "Item,On [W],Duty\nA,10,100%\nHeater,100,30%\n"}
    write_twin(folder, program("A", "A.mo") + program("P", "p.rhai") + scene, files, header)
    _, result = command(capsys, "verify", folder, "--all", "--jobs", "1")
    return next(it for it in result["requirements"] if it["name"] == name)


@pytest.mark.parametrize(
    ("check", "text", "reason"),
    [
        ('t_true(get(a, "T") > -20.0, "T")', "", "absolute zero"),
        ('t_range(get(a, "T"), -20.0, 400.0, "T")', "", "absolute zero"),
        ('t_true(get(a, "T") >= 0.0, "T")', "", "absolute zero"),
        ('t_range(get(a, "T") - 273.15, -20.0, 90.0, "T")', "It shall stay above -20 °C.", ""),
        ('t_range(get(a, "T"), -1e9, 400.0, "T"), t_max(get(a, "T") - 300.0, 350.0, "T")', "", ""),
        ('t_true(get(a, "T") > 5.0, "T")', "It shall stay above 5 °C.", "write 278.15"),
        ('t_max(get(a, "p"), 500.0, "p")', "It shall not exceed 500 W.", "write 0.5"),
        ('t_max(get(a, "p") * 1000.0, 1500.0, "p")', "It shall not exceed 1500 W.", ""),
        ('t_max(get(find("/J"), "angle"), 45.0, "a")', "It shall not exceed 45 deg.", "write 0.785398"),
        ('t_max(get(find("/J"), "angle"), 0.785, "a")', "It shall not exceed 45 deg.", ""),
        ('t_max(speed(find("/B")), 5.0, "v")', "It shall not exceed 5 km/h.", "write 1.38889"),
        ('t_max(get(find("/J"), "angle"), 0.5, "a")', "", "the stop of /J"),
        ('t_max(get(find("/B"), "mass"), 15.0, "m")', "", "leaves out the 10 kg"),
        ('t_max(get(find("/B"), "mass"), 25.0, "m")', "", ""),
        ('t_max(get(a, "turn"), 540.0, "turn")', "", "held at 360"),
        ('t_true(get(a, "v") <= 3.0, "v")', "", "never positive"),
        ('t_true(get(a, "v") <= 30.0, "v")', "", ""),
    ],
)
def test_a_check_is_doubted_as_a_measure_is(capsys, tmp_path, check, text, reason):
    act = f'let a = find("/A"); report_verdict([{check}], "t", "V")'
    script = f"fn task(me) {{ seq([wait(0.3), once(|me| {{ {act} }})]) }}"
    stops = "float physics:lowerLimit = 0\nfloat physics:upperLimit = 2\n" * ("stop" in reason)
    scene = ARM.replace("uniform token physics:axis", f"{stops}uniform token physics:axis") * ("find" in check)
    row = row_of(capsys, tmp_path, "P::r", script, text or "It works.", scene)
    assert (row["status"], reason in row.get("reason", "")) == ("inconclusive" if reason else "pass", True), row


LISTED = program("S", "e.csv", 'token lunco:table:kind = "equipment"')
FALLING = prim("B", *INERT, kind="Xform", meta=BODY)


@pytest.mark.parametrize(
    ("check", "scene", "reason"),
    [
        ('t_true(get(find("/J"), "inputs:angle") > 0.5, "a")', ARM, "only a target"),
        ('t_max(get(find("/B"), "velocity_z"), 0.1, "v")', FALLING, "Z-up stage"),
        ('t_max(get(find("/S"), "power"), 100.0, "p")', LISTED, "duty cycle"),
        ('t_max(get(find("/S"), "power"), 120.0, "p")', LISTED, ""),
        ('t_max(get(find("/A"), "soc"), 1.005, "soc")', "", "held at 1"),
    ],
    ids=["target", "z-up", "duty", "duty-sound", "cut-rate"],
)
def test_a_check_of_a_port_that_hides_the_value(capsys, tmp_path, check, scene, reason):
    script = f'fn task(me) {{ seq([wait(0.3), once(|me| report_verdict([{check}], "t", "V"))]) }}'
    script += 'fn on_start(me) { set(find("/J"), "angle", 1.0); }' * (scene == ARM)
    header = HEADER.replace('"Y"', '"Z"') if "Z-up" in reason else HEADER
    row = row_of(capsys, tmp_path, "P::r", script, scene=scene, header=header)
    assert (row["status"], reason in row.get("reason", "")) == ("inconclusive" if reason else "pass", True), row


@pytest.mark.parametrize(
    ("tick", "status"),
    [
        ('set(f, "ok", if t < 315.0 { 1.0 } else { 0.0 });', "inconclusive"),
        ('if t > 280.0 && t < 315.0 { set(f, "ok", 1.0); } else { set(f, "ok", 0.0); }', "inconclusive"),
        ('let hot = t > 315.0; if hot { set(f, "ok", 0.0); }', "inconclusive"),
        ('set(f, "ok", if t < 325.0 && elapsed_seconds() < 0.1 { 1.0 } else { 0.0 });', "pass"),
        ('set(f, "ok", if t < 295.0 || elapsed_seconds() < 0.1 { 1.0 } else { 0.0 });', "pass"),
    ],
)
def test_a_window_on_a_scripts_test_of_the_measured_port(capsys, tmp_path, tick, status):
    script = f'fn on_tick(me) {{ let f = find("/F"); let t = get(find("/A"), "T"); {tick} }}'
    row = row_of(
        capsys, tmp_path, "P::m", script, scene=prim("F", "float inputs:ok = 1"), window=", while: /F.ok", case=""
    )
    assert (row["status"], "whenever /F.ok" in row.get("reason", "")) == (status, status != "pass"), row
