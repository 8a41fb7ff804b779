"""What LunCoSim's files hold that ours do not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pxr import Sdf

from luncosim_core.diagnostics import error
from luncosim_runtime.scene.read.repeats import lost_statements
from twins import HEADER, command, line_of, over, prim, problems, run, write_twin

PART = '#usda 1.0\n(\ndefaultPrim = "Part"\n)\n' + prim("Part", "float outputs:v = 3")


def said(capsys, *words):
    return command(capsys, "check", *words)[1]["diagnostics"]


def applying(schema, *lines):
    return prim("A", *lines, meta=f'prepend apiSchemas = ["{schema}"]')


def test_a_repeated_reference_is_refused(tmp_path, capsys):
    scene = prim("A", meta="prepend references = @lost.usda@\nprepend references = @kept.usda@")
    twin = write_twin(tmp_path, scene, {"lost.usda": PART.replace(":v", ":w"), "kept.usda": PART})
    (found,) = said(capsys, twin)
    assert (found["code"], line_of(found)) == ("repeated-statement", "prepend references = @lost.usda@")
    assert f"line {found['line'] + 1}" in found["message"]
    assert found["severity"] == "error"


EDITS = st.lists(st.sampled_from(["prepend", "append", "delete"]), max_size=4)


@given(EDITS, EDITS, st.lists(st.sampled_from("xyz"), max_size=4))
def test_exactly_what_openusd_drops_is_named(arcs, wires, values):
    lines = [f"{edit} double inputs:u.connect = </Mark{at}_.y>" for at, edit in enumerate(wires, 10)]
    lines += [f'string {name} = "Mark{at}_ {name} = (" # {name} = 1' for at, name in enumerate(values, 20)]
    meta = "\n".join(f"{edit} references = @Mark{at}_.usda@" for at, edit in enumerate(arcs))
    text = HEADER + prim("A", *lines, prim("B", "double x = 1"), meta=meta)
    layer = Sdf.Layer.CreateAnonymous("a.usda")
    layer.ImportFromString(text)
    marks = {at: line.partition("Mark")[2].partition("_")[0] for at, line in enumerate(text.split("\n"), 1)}
    dropped = [at for at, mark in marks.items() if mark and f"Mark{mark}_" not in layer.ExportToString()]
    assert sorted(found.line for found in lost_statements("a.usda", text, error)) == dropped


@pytest.mark.parametrize(
    "line",
    [
        'over "B" { float mass = 1 }',
        'over "B" { over "C" {\nfloat mass = 1\n} }',
        "float x = 1 (customData = { double min = 0 double max = 1 })",
    ],
)
def test_crowded_lines_are_refused_with_the_cure(tmp_path, capsys, line):
    (found,) = said(capsys, write_twin(tmp_path, prim("A", line)))
    assert (found["code"], line_of(found)) == ("bad-usd", line.split("\n")[0])
    assert "a line of its own" in found["message"]


def test_what_only_draws_is_quiet_though_its_files_are_missing(tmp_path, capsys):
    scene = [
        prim("Sky", "asset inputs:texture:file = @lunco://textures/sky.hdr@", kind="DomeLight"),
        prim("Eye", "float lunco:zoom = 2", kind="Camera", meta="references = @lunco://eye.usda@"),
        prim("Look", prim("Paint", "asset info:sourceAsset = @paint.wgsl@", kind="Shader"), kind="Material"),
        prim("Hull", kind="Xform", meta="payload = @lunco://models/hull.glb@"),
        prim("Box", kind="Cube", meta='payload = @box.gltf@\napiSchemas = ["PhysicsCollisionAPI"]'),
        applying("LunCoAvatarAPI", 'token lunco:cameraMode = "orbit"', "int lunco:ui:schemaRow = 1"),
    ]
    assert said(capsys, write_twin(tmp_path, "".join(scene))) == []


@pytest.mark.parametrize(
    ("scene", "line"),
    [
        (applying("PhysxVehicleEngineAPI"), 'def Scope "A" ('),
        (applying("PhysxTendonAxisAPI:first"), 'def Scope "A" ('),
        (applying("LunCoAerofoilAPI"), 'def Scope "A" ('),
        (prim("A", kind="LunCoPolicy"), 'def LunCoPolicy "A"'),
        (prim("A", kind="PhysxPhysicsRackAndPinionJoint"), 'def PhysxPhysicsRackAndPinionJoint "A"'),
        *(
            (prim("A", line), line)
            for line in (
                'token lunco:layer = "rocks"',
                'string lunco:assetMode = "dem"',
                'token lunco:synthesizer = "hydraulic"',
                "bool physxRigidBody:disableGravity = true",
                "float physxRigidBody:maxLinearVelocity = 2",
            )
        ),
    ],
)
def test_what_would_change_the_run_is_refused_at_its_line(tmp_path, capsys, scene, line):
    assert problems(capsys, write_twin(tmp_path, scene)) == [("unsupported", "scene.usda", line)]


def test_what_is_switched_off_or_only_tunes_is_quiet(tmp_path, capsys):
    lines = 'token lunco:layer = "rocks"', "bool lunco:layer:enabled = false", "bool physxRigidBody:disableGravity = 0"
    scene = applying("PhysicsArticulationRootAPI", *lines, "int physxRigidBody:solverPositionIterationCount = 8")
    assert said(capsys, write_twin(tmp_path, scene)) == []


def test_the_advice_lifts_the_refusal_of_a_schema(tmp_path, capsys):
    base = {"base.usda": HEADER + applying("LunCoAerofoilAPI")}
    header = "#usda 1.0\n(\nsubLayers = [@base.usda@]\n)\n"
    (found,) = said(capsys, write_twin(tmp_path, "", base, header))
    cure = found["message"].partition("write ")[2].removesuffix(" over it")
    assert said(capsys, write_twin(tmp_path, over("A", meta=cure), base, header)) == []


@pytest.mark.parametrize("line", ["float lunco:motor:stalTorque = 1", "float physics:mas = 1"])
def test_an_unknown_attribute_is_named_once(tmp_path, capsys, line):
    (found,) = said(capsys, write_twin(tmp_path, prim("A", line) + prim("B", meta="references = </A>")))
    assert (found["severity"], found["code"], line_of(found)) == ("error", "unknown-attribute", line)


@pytest.mark.parametrize("library", ["checkout", "checkout/assets"])
def test_the_library_is_the_checkout_or_its_assets(tmp_path, capsys, library):
    (tmp_path / "checkout/assets/vessels").mkdir(parents=True)
    (tmp_path / "checkout/assets/vessels/cart.usda").write_text(PART)
    twin = write_twin(tmp_path / "twin", prim("A", meta="references = @lunco://vessels/cart.usda@"))
    assert "LunCoSim's checkout, with --library" in said(capsys, twin)[0]["message"]
    outcome = run(twin, 0, libraries=[str(tmp_path / library)])
    assert outcome.ports == {"/A.v": 3}
    assert command(capsys, "replay", outcome.record)[0] == 0
