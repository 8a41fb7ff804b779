"""A script's PASS stands for a formal constraint only if the run bears it out. A level less a difference is a level."""

import pytest

from judged import judged_twin, ran
from luncosim_tui.cli import main
from twins import MANIFEST, prim, program, run, ticking, write_twin

CASE = '[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
MODEL = """package P {{
    private import ISQ::*; private import SI::*;
    part def Rig {{ attribute t : ThermodynamicTemperatureValue; attribute p : PowerValue;
        attribute q : PowerValue; }}
    requirement <R> r {{ subject s : Rig; require constraint {{ {} }} }}
    verification def V {{ subject s : Rig; objective {{ verify r; }} }}
}}"""
VALUES = {"T = 300": "K", "C = 20": "degC", "p = 0.05": "kW", "d = 5": "delta_K"}
PORTS = prim(
    "A", *(f'double outputs:{it} (\ncustomData = {{\nstring unit = "{unit}"\n}}\n)' for it, unit in VALUES.items())
)


@pytest.mark.parametrize(
    ("constraint", "check", "status"),
    [
        ("s.t <= 305 [K]", 't_max(get(a, "T"), 315.0, "T")', "inconclusive"),
        ("s.t <= 305 [K]", 't_max(get(a, "T"), 305.0, "T")', "pass"),
        ("s.t <= 305 [K]", 't_max(get(a, "T"), 302.0, "T")', "inconclusive"),
        ("s.t <= 305 [K]", 't_max(get(a, "C"), 305.0, "T")', "inconclusive"),
        ("s.t <= 25 ['°C']", 't_max(get(a, "C"), 25.0, "T")', "pass"),
        ("s.t >= 305 [K]", 't_max(get(a, "T"), 305.0, "T")', "inconclusive"),
        ("s.p <= 100 [W]", 't_max(get(a, "p"), 100.0, "p")', "inconclusive"),
        ("s.p <= 100 [W]", 't_true(get(a, "p") <= 0.1, "p")', "pass"),
        ("s.p <= 100 [W] and s.t <= 305 [K]", 't_max(get(a, "p"), 0.1, "p")', "inconclusive"),
        ("s.t <= 295 [K]", 't_true(get(a, "T") >= 295.0, "T")', "inconclusive"),
        ("s.t <= 305 [K]", 't_max(get(a, "T") - 273.15, 31.85, "T")', "pass"),
        ("s.p <= 100 [W]", 't_max(get(a, "p") * 1000.0, 100.0, "p")', "pass"),
        ("s.p <= 100 [W] and s.q <= 100 [W]", 't_max(get(a, "p"), 0.1, "p")', "inconclusive"),
        ("s.t >= 290 [K] and s.t <= 305 [K]", 't_range(get(a, "T"), 290.0, 305.0, "T")', "pass"),
    ],
)
def test_a_pass_needs_a_check_with_each_limit(tmp_path, constraint, check, status):
    script = f'fn task(me) {{ once(|me| {{ let a = find("/A"); report_verdict([{check}], "t", "V") }}) }}'
    files = {"twin.toml": MANIFEST + CASE, "p.rhai": script, "r.sysml": MODEL.format(constraint)}
    [row] = run(write_twin(tmp_path, ticking(100) + PORTS + program("P", "p.rhai"), files), 1e8).requirements
    assert row.status == status, row.reason


@pytest.mark.parametrize(("limit", "status"), [(21, "fail"), (22, "pass")])
def test_a_level_less_a_difference_is_a_level(tmp_path, limit, status):
    scene = ticking(0.5) + PORTS
    row = ran(judged_twin(tmp_path, scene, {}, f"s.x <= {limit} ['°C']", "port: /A.T, minus: /A.d", 1))
    assert row.status == status, row.reason


@pytest.mark.parametrize(("calls", "is_refused"), [(3, False), (40, True)])
def test_units_are_followed_or_the_script_is_refused(tmp_path, capsys, calls, is_refused):
    chain = "".join(f"fn f{it}(x) {{ f{it + 1}(x) }}\n" for it in range(calls))
    last = f"fn f{calls}(x) {{ if x > 1.0 {{ f{calls}(x / 2.0) }} else {{ x }} }}\n"
    script = chain + last + 'fn on_start(me) { print(f0(get(find("/A"), "p"))); }'
    twin = write_twin(tmp_path, PORTS + program("P", "p.rhai"), {"p.rhai": script})
    assert main(["check", str(twin)]) == (2 if is_refused else 0)
    assert ("units cannot be followed" in "".join(capsys.readouterr())) == is_refused
