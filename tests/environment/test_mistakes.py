"""Angles in the wrong unit, rounded dates, misplaced radios, and ports that the scene cannot compute."""

import pytest

from environment.places import anchor, date, orbit, probe, radio, site, sun
from twins import command, prim, problems, program, run, wire, write_twin

MADRID = "double lunco:anchor:lat = 40.4\ndouble lunco:anchor:lon = -4.2"
SITE = site(0, 0) + "\n"


@pytest.mark.parametrize(
    ("scene", "line"),
    [
        (sun(0, 0, "LINE"), "float inputs:sun_elevation = -5"),
        (sun(0, 0, "LINE"), "float inputs:sun_azimuth = 90"),
        (probe(anchor(0, 0), "LINE"), "float lunco:time:epochJd = 2461391.62"),
        (probe(date(), "double lunco:orbit:semiMajorAxisM = 2e6", "LINE"), "float lunco:orbit:epochJd = 2461391.5"),
        (probe(date(), "LINE"), "float lunco:orbit:semiMajorAxisM = 384400123"),
        (probe(date(), orbit(2e6), "LINE"), "double lunco:orbit:inclinationDeg = 270"),
        (probe(date(), "LINE"), "double lunco:anchor:lon = 30"),
        (SITE + radio("G", "earth", MADRID), "double lunco:anchor:lat = 40.4"),
        (SITE + radio("G", "dsn", MADRID), "double lunco:anchor:lat = 40.4"),
        (SITE + prim("G", MADRID, radio("Dish", "dsn"), kind="Xform"), "double lunco:anchor:lat = 40.4"),
        (SITE + radio("G", "earth"), 'string lunco:link:class = "earth"'),
        (SITE + radio("G", "relay", orbit(2e6), "LINE"), "double lunco:link:minElevationDeg = 5"),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, capsys, scene, line):
    assert problems(capsys, write_twin(tmp_path, scene.replace("LINE", line))) == [("bad-value", "scene.usda", line)]


@pytest.mark.parametrize(
    ("scene", "codes"),
    [
        (sun(0, 0, "float inputs:sun_elevation = 1.5708"), []),
        (probe(date(), "float lunco:anchor:lat = -90"), []),
        (probe(date(), "float lunco:orbit:semiMajorAxisM = 1837400"), []),
        (SITE + radio("G", "earth", MADRID, "int lunco:anchor:body = 399"), []),
        (SITE + radio("G", "base", MADRID, "int lunco:anchor:body = 301"), []),
        (site(40, -4) + "\n" + radio("G", "base", MADRID), []),
        (SITE + radio("G", "relay"), ["no-place"]),
        (
            probe(date(), "double lunco:orbit:semiMajorAxisM = 2e6", "double lunco:orbit:meanAnomalyDeg = 9"),
            ["no-date"],
        ),
    ],
)
def test_what_may_be_meant_is_read(tmp_path, capsys, scene, codes):
    code, report = command(capsys, "check", write_twin(tmp_path, scene))
    assert (code, [it["code"] for it in report["diagnostics"]]) == (0, codes)


@pytest.mark.parametrize(
    ("port", "value", "is_wired", "status"),
    [
        ("sun_elevation", "-5.0", False, "fault"),
        ("sun_elevation", "-5.0", True, "fault"),
        ("sun_azimuth", "90.0", True, "fault"),
        ("sun_azimuth", "elapsed_seconds() * 100.0", True, "finished"),
    ],
)
def test_degrees_in_a_run_are_a_fault(tmp_path, port, value, is_wired, status):
    light = sun(30, 0, *[wire(f"inputs:{port}", f"/Knob.outputs:{port}")] * is_wired)
    knob = [prim("Knob", f"double outputs:{port} = 0")] * is_wired
    script = f'fn on_tick(me) {{ set(find("{"/Knob" if is_wired else "/Sun"}"), "{port}", {value}); }}'
    scene = "\n".join([light, probe(), *knob, program("S", "s.rhai")])
    outcome = run(write_twin(tmp_path, scene, {"s.rhai": script}), 0.2)
    assert outcome.status == status
    assert any(" rad" in it.message for it in outcome.diagnostics or ()) == (status == "fault")


def test_a_port_that_the_scene_cannot_compute_gives_no_pass(tmp_path, capsys):
    ports = {"e": "/Probe.earth_mount_y", "s": "/Probe.sun_mount_y", "m": "/M.y"}
    model = "".join(
        f"requirement <{it}> r{it} {{ attribute {it}x; require constraint {{ {it}x < 2 }} }}" for it in "esm"
    )
    measures = "".join(f"  r{it}.{it}x: {{port: {ports[it]}}}\n" for it in "esm")
    files = {
        "m.sysml": f"package P {{ {model} verification def V {{ objective {{ verify re; verify rs; verify rm; }} }} }}",
        "c.verify.yaml": f"case: P::V\nscene: scene.usda\nuntil: 0.1\nmeasures:\n{measures}",
        "M.mo": "model M\n  input Real u;\n  output Real y = u;\nend M;\n",
    }
    scene = [probe(), program("M", "M.mo", wire("inputs:u", "/Probe.outputs:sun_mount_y"))]
    for sky, passed in [("", ""), (sun(30, 0, "float inputs:intensity = 0"), "sm"), (SITE, "esm")]:
        rows = command(capsys, "run", write_twin(tmp_path, "\n".join([sky, *scene]), files))[1]["requirements"]
        assert {it["id"]: it["status"] for it in rows} == dict.fromkeys("esm", "inconclusive") | dict.fromkeys(
            passed, "pass"
        )
