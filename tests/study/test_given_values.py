"""A value that a run is given, or a fault, either acts or is doubted. One with a unit is converted."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from judged import judged_twin
from luncosim_core.diagnostics import InputError, raise_errors
from luncosim_core.launch import Launch
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.studyfile import read_study_file
from luncosim_runtime.verification.casefile import read_case_file
from luncosim_tui.cli import study as study_command
from twins import command, prim, program, ticking, wire, write_twin

BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]'
DRIVE = "drive:angular:physics:"
SITE = ("double lunco:anchor:lat = 0", "double lunco:anchor:lon = 0", 'string lunco:time:epoch = "2026-12-24"')
PASS = 'model Pass\n input Real u(unit="K") = 300;\n output Real y(unit="K");\nequation\n y = u;\nend Pass;'
STEP = 'model Step\n output Real y(unit="K");\nequation\n y = if time > 1.1 then 10 else 0;\nend Step;'


def scene(hinge=(), top=()):
    turned = ("float xformOp:rotateX = -45", 'uniform token[] xformOpOrder = ["xformOp:rotateX"]')
    return prim(
        "W",
        *top,
        prim("B", "float physics:mass = 1", kind="Sphere", meta=BODY),
        prim(
            "H",
            "rel physics:body1 = </W/B>",
            f"float {DRIVE}stiffness = 2",
            *hinge,
            kind="PhysicsRevoluteJoint",
            meta='prepend apiSchemas = ["PhysicsDriveAPI:angular"]',
        ),
        prim("Sun", *turned, kind="DistantLight"),
        prim("Sky", kind="Xform", meta='prepend apiSchemas = ["LunCoEnvironmentProbeAPI"]'),
        kind="Xform",
    )


def mission(folder, text, values):
    setup = set_up(Launch(str(write_twin(folder, text)), 1.0, values={f"/W/{k}": v for k, v in values.items()}))
    raise_errors(setup.diagnostics)
    return setup.authored


@pytest.mark.parametrize(
    ("text", "values", "said"),
    [
        (scene(["float inputs:angle = 0.2"]), {f"H.{DRIVE}targetPosition": "80"}, "inputs:angle"),
        (scene(["float inputs:angle = 0.2", f"float {DRIVE}targetPosition = 10"]), {}, "remove one"),
        (scene(), {"B.physics:mass": "3", "B.inputs:mass": "2"}, "inputs:mass"),
        (scene(top=SITE), {"Sun.xformOp:rotateX": "-5"}, "the site and the date"),
        (scene(), {"Sun.inputs:intensity": "590"}, "would change nothing"),
        (scene(), {"B.physics:mass": "3 W"}, "kg"),
    ],
)
def test_an_overruled_value_is_refused(tmp_path, text, values, said):
    with pytest.raises(InputError) as refusal:
        mission(tmp_path, text, values)
    assert said in refusal.value.diagnostics[0].message


@pytest.mark.parametrize(("said", "is_idle"), [("custom double mine:note = 5", True), ("double radius = 2", False)])
def test_a_variant_must_change_the_mission(tmp_path, said, is_idle):
    choices = f'variantSet "size" = {{\n"usual" {{\n}}\n"other" {{\n{said}\n}}\n}}'
    meta = f'{BODY}\nprepend variantSets = "size"\nvariants = {{string size = "usual"}}'
    twin = write_twin(tmp_path, prim("B", choices, kind="Sphere", meta=meta))
    problems = set_up(Launch(str(twin), 1.0, variants={"/B:size": "other"})).diagnostics
    assert [it.file for it in problems if it.severity == "error"] == ["--variant /B:size"] * is_idle


def test_values_that_act_are_taken_in_their_units(tmp_path):
    values = {"B.physics:mass": "2500 g", "Sun.xformOp:rotateX": "-0.5 rad", f"H.{DRIVE}targetPosition": "0"}
    read = mission(tmp_path, scene(), values)
    assert read.mechanics.bodies[0].mass == 2.5
    assert read.surroundings.light.elevation == pytest.approx(0.5)


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    def in_this_process(job, _count):
        return SimpleNamespace(run=partial(map, Bench(job).run), close=lambda: None)

    monkeypatch.setattr(study_command, "LocalWorkers", in_this_process)
    parts = (
        program("Step", "Step.mo"),
        program("Sink", "Pass.mo", wire("inputs:u", "/W/Step.outputs:y")),
        program("Free", "Pass.mo"),
    )

    def study(text, port="Sink.y", limit=400):
        files = {"Pass.mo": PASS, "Step.mo": STEP, "a.study.yaml": f"case: Trial\n{text}"}
        twin = judged_twin(tmp_path, ticking(0.25) + prim("W", *parts), files, "s.x < 1", f"port: /W/{port}", 2)
        case = next(twin.rglob("*.verify.yaml"))
        case.write_text(
            f"case: Trial\nscene: scene.usda\nuntil: 2\ncriteria: {{Q: x < {limit} K}}\n"
            f"measures: {{x: {{port: /W/{port}}}}}"
        )
        next(twin.rglob("*.sysml")).write_text("package P { requirement <'Q'> q { doc /* It stays cool. */ } }")
        monkeypatch.chdir(twin)
        return command(capsys, "study", Path("a.study.yaml"))

    return study


@pytest.mark.parametrize(
    ("fault", "port", "code", "said"),
    [
        ("cut: /W/Sink.u, at: 0.25, lasts: 0.5", "Sink.y", 1, "changed no value"),
        ("stuck: /W/Sink.u, at: 1.5", "Sink.y", 1, "changed no value"),
        ("stuck: /W/Sink.u, at: 0.5", "Sink.y", 1, "hides the real value"),
        ("stuck: /W/Sink.u, at: 0.5", "Sink.u", 1, "hides the real value"),
        ("biased: /W/Sink.u, value: 1, lasts: 0.1", "Sink.y", 2, "last 0.25 s, not 0.1 s"),
        ("biased: /W/Sink.u, value: 1, at: 0.3", "Sink.y", 0, "begin at 0.5 s, not 0.3 s"),
        ("biased: /W/Sink.u, value: 200 degC", "Sink.y", 0, ""),
        ("stuck: /W/Sink.u, value: 200 degC", "Sink.y", 1, "fail"),
    ],
)
def test_a_fault_acts_as_written_or_is_doubted(study, fault, port, code, said):
    found, report = study(f"faults: [{{{fault}}}]", port)
    assert found == code and said in str(report)


def test_a_study_converts_its_values_and_searches_the_written_range(study):
    _, report = study("worst: {requirement: Q, runs: 10}\n" + VARY, "Free.y")
    assert report["worst"]["margin"] == pytest.approx(400 - 373.15)


VARY = "vary: {/W/Free.inputs:u: {normal: [20 degC, 2 K], min: 273.15 K, max: 100 degC}}"


def test_a_deviation_is_a_difference(tmp_path):
    (path := tmp_path / "a.study.yaml").write_text(f"case: C\n{VARY}")
    draw = read_study_file(path).vary[0].draw
    assert (draw.mean, draw.deviation, draw.low) == pytest.approx((20, 2, 0))


def test_a_case_takes_merge_keys_and_text_for_readers(tmp_path):
    write_twin(tmp_path, "")
    (path := tmp_path / "a.verify.yaml").write_text(
        "case: C\nname: Hot\ndate: 2026-11-02\nnotes: soon\nscene: scene.usda\nmeasures:\n"
        "  a: &a {port: /A.x, take: max, description: peak}\n  b: {port: /A.y, <<: [*a, {take: min}]}"
    )
    second = read_case_file(path, tmp_path, None).measures[1]
    assert (second.ports, second.take) == (("/A.y",), "max")


@pytest.mark.parametrize(("mass", "code"), [("= 40 [kg]", 0), ("= 60 [kg]", 1), ("", 1)])
def test_an_analysis_needs_no_scene(tmp_path, capsys, mass, code):
    limit = "requirement <'Q'> q { require constraint { r.m < 50 [kg] } }"
    model = f"package P {{ part r {{ attribute m {mass}; }} {limit} }}"
    judged_twin(tmp_path, "", {}, "s.x < 1", "port: /A.x", 2)
    next(tmp_path.rglob("*.sysml")).write_text(model)
    next(tmp_path.rglob("*.verify.yaml")).write_text("case: Sum\nverifies: Q")
    assert command(capsys, "verify", tmp_path)[0] == code
