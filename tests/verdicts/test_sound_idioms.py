"""Sound checks that look like slips, each beside its slip. A plate cools as 290 + 30 e^(-10 t) K, and uses 60 W."""

import pytest

from twins import MANIFEST, command, program, write_twin

PLATE = """model Plate
  parameter Real k(unit="1/s") = 10; parameter Real Ta(unit="K") = 290; parameter Real P(unit="W") = 60;
  parameter Real G(unit="W/K") = 1; parameter Real rise(unit="K") = 40; parameter Real late(unit="s") = 0.4;
  output Real T(unit="K", start=320, fixed=true), energy(unit="J", start=0, fixed=true);
  output Real again(unit="K", start=320, fixed=true), inrush(unit="W") = G * (T - Ta);
equation
  der(T) = k * (Ta - T); der(energy) = P;
  der(again) = k * (Ta - again + (if time > late and time < 1.25 * late then rise else 0));
end Plate;"""
MODEL = """package P {{ private import ISQ::*; private import SI::*;
  part def Plate {{ attribute {0} : {1}; }} part plate : Plate;
  requirement <R> r {{ doc /* {3} */ subject plate : Plate; {2} }} satisfy r by plate;
  requirement <M> m {{ doc /* It is warm. */ }}
  verification def V {{ subject plate : Plate; objective {{ verify r; }} }} }}"""
CASE = '[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
SPAN = "case: Span\nscene: scene.usda\nuntil: 0.8\ncriteria: {M: m >= 200 K}\nmeasures: {m: {port: /A.T}}"
KINDS = {"K": "ThermodynamicTemperatureValue", "J": "EnergyValue", "W": "PowerValue"}


def judged(capsys, folder, limit, files, text="It shall stay within its limit."):
    required = limit and f"require constraint {{ plate.{limit} }}"
    model = MODEL.format(*((limit.split()[0], KINDS[limit[-2]]) if limit else ("x", KINDS["K"])), required, text)
    scene = program("A", "Plate.mo") + program("S", "p.rhai") * ("p.rhai" in files)
    write_twin(folder, scene, {"twin.toml": MANIFEST, "Plate.mo": PLATE, "r.sysml": model} | files)
    rows = command(capsys, "verify", folder, "--all", "--jobs", "1")[1]["requirements"]
    return next(it["status"] for it in rows if it["name"] == "P::r")


@pytest.mark.parametrize(
    ("limit", "port", "text", "status"),
    [
        ("x <= 300 [K]", "T", "It shall stay within its limit.", "pass"),
        ("x <= 300 [K]", "T", "It shall never be too warm.", "inconclusive"),
        ("x <= 300 [K]", "again", "It shall stay within its limit.", "inconclusive"),
        ("x <= 10 [W]", "inrush", "It shall stay within its limit.", "inconclusive"),
    ],
)
def test_a_window_may_leave_out_only_the_way_in_from_the_start(capsys, tmp_path, limit, port, text, status):
    case = f"case: P::V\nscene: scene.usda\nuntil: 0.8\nmeasures: {{plate.x: {{port: /A.{port}, from: 0.7}}}}"
    assert judged(capsys, tmp_path, limit, {"m.verify.yaml": case}, text) == status


@pytest.mark.parametrize(
    ("limit", "tick", "check", "status"),
    [
        ("finalTemp <= 300 [K]", "", 't_max(get(a, "T"), 300.0, "cool")', "pass"),
        ("finalTemp <= 300 [K]", "", 't_max(get(a, "again"), 300.0, "cool")', "inconclusive"),
        ("temp <= 300 [K]", "", 't_max(get(a, "T"), 300.0, "cool")', "inconclusive"),
        ("used <= 70 [J]", "", 't_max(get(a, "energy") - this.e0, 70.0, "used")', "pass"),
        ("temp <= 300 [K]", "", 't_max(get(a, "T") - this.t0, 300.0, "warm")', "inconclusive"),
        ("", 'this.x += get(a, "T"); this.n += 1;', "MEAN", "pass"),
        ("", 'this.x += get(a, "T"); if get(a, "T") > -1.0 { this.n += 1; }', "MEAN", "inconclusive"),
    ],
)
def test_a_script_may_judge_an_end_a_change_or_a_mean(capsys, tmp_path, limit, tick, check, status):
    check = check.replace("MEAN", 't_true(this.n > 0, "sampled"), t_max(this.x / this.n, 315.0, "mean")')
    script = f"""fn on_start(me) {{ this.x = 0.0; this.n = 0;
            this.e0 = get(find("/A"), "energy"); this.t0 = get(find("/A"), "T"); }}
        fn on_tick(me) {{ let a = find("/A"); {tick} }}
        fn task(me) {{ let a = find("/A"); seq([wait(0.3), once(|me| report_verdict([{check}], "t", "V"))]) }}"""
    files = {"twin.toml": MANIFEST + CASE, "p.rhai": script, "m.verify.yaml": SPAN}
    assert judged(capsys, tmp_path, limit, files) == status
