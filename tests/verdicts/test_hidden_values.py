"""Passes that rest on an impossible state or a script's stale reading, beside their sound twins."""

import pytest

from judged import judged_twin, ran
from luncosim_core.diagnostics import InputError
from twins import MANIFEST, prim, program, run, ticking, write_twin

# It rises from 280 K to 300 K at 1 s, and is back at 2 s.
PLATE = """model Plate output Real T(unit = "K", start = 280, fixed = true); parameter Real rate(unit = "K/s") = 20;
  equation der(T) = if time < 1 then rate else -rate; end Plate;"""
READ = 'get(find("/A"), "T")'


def says(row, why):
    """No reason means that it passes."""
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def measured(folder, model, constraint, measure, script=""):
    scene = ticking(0.1) + program("A", "A.mo") + (program("P", "p.rhai") if script else "")
    return ran(judged_twin(folder, scene, {"A.mo": model, "p.rhai": script}, constraint, measure, 2))


@pytest.mark.parametrize(
    ("name", "unit", "rate", "window", "why"),
    [
        ("fuel", "kg", -1, "", "/A.fuel is a mass, and was negative at 0.6 s"),
        ("fuel", "kg", -1, ", to: 0.4", ""),
        ("fuel", "kg", -0.25, "", ""),
        ("mass_margin", "kg", -1, "", ""),
        ("soc", "1", 1, "", "/A.soc is a state of charge, and was above 1 at 0.6 s"),
        ("soc", "1", 0.25, "", ""),
    ],
)
def test_a_state_behind_the_measure_stays_in_its_range(tmp_path, name, unit, rate, window, why):
    model = f"""model A Real {name}(unit = "{unit}", start = 0.5, fixed = true); output Real y = sin(time);
      equation der({name}) = {rate}; end A;"""
    says(measured(tmp_path, model, "s.x <= 2", f"port: /A.y, take: max{window}"), why)


@pytest.mark.parametrize(
    ("name", "test", "why"),
    [
        ("temp", "temp > 291.0", "reads temp once, as the task is built, and /A.T passed 291 at 0.6 s"),
        ("temp", "temp > 310.0", ""),
        ("temp", f"{READ} > temp + 30.0", ""),
        ("start_temp", "start_temp > 291.0", ""),
    ],
)
def test_a_reading_from_when_a_task_was_built_is_not_live(tmp_path, name, test, why):
    script = f"fn task(me) {{ let {name} = {READ}; seq([wait(1.0), once(|me| {{ if {test} {{ print(1); }} }})]) }}"
    says(measured(tmp_path, PLATE.replace("Plate", "A"), "s.x <= 305 [K]", "port: /A.T", script), why)


def tracker(update, start="0.0"):
    return f"fn on_start(me) {{ this.peak = {start}; }} fn on_tick(me) {{ let x = {READ}; {update} }}"


LEAST = "this.peak = min(this.peak, x);"
RISING = tracker("if x > this.peak { this.peak = x; }")


@pytest.mark.parametrize(
    ("asked", "hooks", "check", "why"),
    [
        ("291 K", RISING, 't_max(this.peak, 305.0, "peak")', "allows 305, and read 300"),
        ("18 degC", RISING, 't_range(this.peak, 0.0, 305.0, "peak")', "allows 305, and read 300"),
        ("302 K", RISING, 't_max(this.peak, 305.0, "peak")', ""),
        ("291 W", RISING, 't_max(this.peak, 305.0, "peak")', "nothing in W is judged"),
        ("291 K", tracker("if x < this.peak { this.peak = x; }"), 't_max(this.peak, 291.0, "a")', "never left 0"),
        ("291 K", tracker("this.peak = min(this.peak, x);"), 't_max(this.peak, 291.0, "a")', "never left 0"),
        ("291 K", tracker(f"if elapsed_seconds() > 1.0 {{ {LEAST} }}", "1e9"), 't_max(this.peak, 291.0, "a")', ""),
        ("291 K", "", f't_max({READ}, 291.0, "peak")', "single reading, and /A.T was over 291 at 0.6 s"),
        ("291 K", "", f't_max({READ}, 291.0, "cooled")', ""),
        ("305 K", "", f't_max({READ}, 305.0, "peak")', ""),
    ],
)
def test_a_scripts_check_follows_its_port_and_its_text(tmp_path, asked, hooks, check, why):
    case = '[[verification.cases]]\nname = "Q::C"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
    model = f"""package Q {{ requirement <R> r {{ doc /* It shall not exceed {asked}. */ }}
      verification def C {{ objective {{ verify r; }} }} }}"""
    script = f'{hooks} fn task(me) {{ seq([wait(2.0), once(|me| report_verdict([{check}], "t", "V"))]) }}'
    scene = ticking(0.1) + program("A", "Plate.mo") + prim("W", program("P", "p.rhai"), kind="Xform")
    files = {"Plate.mo": PLATE.replace("else -rate", "elseif time < 2 then -rate else 0 * rate"), "q.sysml": model}
    twin = write_twin(tmp_path, scene, {**files, "twin.toml": MANIFEST + case, "p.rhai": script})
    says(run(twin, 2000).requirements[0], why)


@pytest.mark.parametrize(("sign", "why"), [("+", "subtract the margin"), ("-", "")])
def test_a_margin_lies_on_the_side_that_the_text_says(tmp_path, sign, why):
    scene, constraint = ticking(0.1) + program("A", "Plate.mo"), f"s.x <= 310 [K] {sign} 5 [K]"
    twin = judged_twin(tmp_path, scene, {"Plate.mo": PLATE}, constraint, "port: /A.T", 2)
    text = "doc /* It shall stay at least 5 K below its 310 K limit. */ subject"
    (tmp_path / "r.sysml").write_text((tmp_path / "r.sysml").read_text().replace("subject", text))
    says(ran(twin), why)


def test_an_over_that_could_be_a_new_prim_is_told_to_be_a_def(tmp_path):
    lost = program("Pol", "p.rhai").replace("def Scope", "over").replace("def ", "over ")
    twin = write_twin(tmp_path, prim("Mission", prim("Ehot"), lost, kind="Xform"), {"p.rhai": ""})
    with pytest.raises(InputError, match="write `def`"):
        run(twin)
