"""A script's PASS needs ports that are there and mean something, and checks that were made and could fail."""

import pytest

from twins import MANIFEST, prim, program, run, ticking, write_twin

CASE = '[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
MODEL = """package P {{ part def Rig {{ attribute x : ScalarValues::Real; }}
    requirement <R> r {{ subject s : Rig; {} }}
    verification def V {{ subject s : Rig; objective {{ verify r; }} }} }}"""
PORTS = prim("A", "double outputs:T = 300", "double inputs:u = 1", "double inputs:idle")
SOUND = 'c.push(t_max(get(a, "T"), 310.0, "T"));'


def judged(folder, steps, rest="", constraint=""):
    act = f'let a = find("/A"); let c = [t_present(a, "a")]; {steps} report_verdict(c, "t", "V")'
    script = f"fn task(me) {{ once(|me| {{ {act} }}) }}\n{rest}"
    files = {"twin.toml": MANIFEST + CASE, "p.rhai": script, "r.sysml": MODEL.format(constraint)}
    [row] = run(write_twin(folder, ticking(100) + PORTS + program("P", "p.rhai"), files), 1e8).requirements
    return row


@pytest.mark.parametrize(
    ("steps", "rest", "reason"),
    [
        (SOUND, "", ""),
        ('c.push(t_max(get(a, "Temp") ?? 0.0, 310.0, "T"));', "", "has no port Temp"),
        ('let p = "t"; try { if get(a, p) > 310.0 { c.push("hot"); } } catch {}', "", "has no port t"),
        ('if get(a, "Temp") != () { c.push("hot"); }', "", "has no port Temp"),
        ('if get(find("/P"), "T") != () { c.push("hot"); }' + SOUND, "", ""),
        ('c.push(t_max(param(me, "T", 0.0), 310.0, "T"));', "", "no lunco:param T"),
        ('set(a, "u", param(me, "level", 2.0));' + SOUND, "", ""),
        ('c.push(t_max(get(a, "idle"), 310.0, "T"));', "", "/A.idle"),
        (f"for b in children(a) {{ {SOUND} }}", "", "never made"),
        (f"if dt() > 1.0 {{ {SOUND} }} else {{ {SOUND} }}", "", ""),
        ('if get(a, "T") > 310.0 { c.push(t_true(false, "hot")); }', "", ""),
        ('let r = t_max(get(a, "T"), 290.0, "T"); if r != "" { print(r); }', "", "failed"),
        ('c.push(t_true(t_max(get(a, "T"), 290.0, "T") != "", "trips"));', "", ""),
        ('try { if get(a, "T").value > 290.0 { c.push("hot"); } } catch {}', "", "drop an error"),
        ('try { if get(a, "T") > 310.0 { c.push("hot"); } } catch (e) { c.push(e); }', "", ""),
        ('for b in children(a) { if get(b, "T") > 290.0 { c.push("hot"); } }', "", "never made"),
        ("note(c);", 'fn note(all) { all.push("hot"); }', "a copy"),
        ("c = note(c);", 'fn note(all) { all.push(""); all }', ""),
        (SOUND, 'fn on_event(me, e) { if e.severity == "Critical" { emit("V", "FAIL"); } }', "severity Critical"),
        (SOUND, 'fn on_event(me, e) { if e.severity == "Warning" { emit("V", "FAIL"); } }', ""),
        (SOUND, 'fn on_event(me, e) { if e.name.starts_with("alarm") { emit("V", "FAIL"); } }', "nothing raises"),
    ],
)
def test_a_pass_needs_grounds(tmp_path, steps, rest, reason):
    row = judged(tmp_path, steps, rest)
    assert row.status == ("inconclusive" if reason else "pass"), row.reason
    assert reason in row.reason


@pytest.mark.parametrize(("later", "status"), [(4.0, "pass"), (6.0, "inconclusive")])
def test_a_constraint_holds_after_the_scripts_word(tmp_path, later, status):
    rest = f'fn on_event(me, e) {{ if e.name == "V" {{ set(find("/A"), "u", {later}); }} }}'
    row = judged(tmp_path, 'c.push(t_max(get(a, "u"), 5.0, "u"));', rest, "require constraint { s.x <= 5 }")
    assert row.status == status, row.reason
    assert ("/A.u reached 6" in row.reason) == (later > 5)
