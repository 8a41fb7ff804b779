import zipfile

import pytest

from twins import MOON, command, prim, write_twin

BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]'
SCALED = ["float3 xformOp:scale = (0.01, 0.01, 0.01)", 'uniform token[] xformOpOrder = ["xformOp:scale"]']
CM, GRAMS = "metersPerUnit = 0.01", "metersPerUnit = 1\nkilogramsPerUnit = 0.001"


def errors(capsys, twin):
    _, report = command(capsys, "check", twin)
    return [(item["code"], item["message"]) for item in report["diagnostics"]]


def part(metadata, body="", joint="", kind="Prismatic"):
    drive = f'prepend apiSchemas = ["PhysicsDriveAPI:{"linear" if kind == "Prismatic" else "angular"}"]'
    box = prim("Box", "double size = 100", body, kind="Cube", meta=BODY)
    slide = prim("Joint", "rel physics:body1 = </Part/Box>", joint, kind=f"Physics{kind}Joint", meta=drive)
    return f'#usda 1.0\n(\ndefaultPrim = "Part"\n{metadata}\n)\n' + prim("Part", box, slide, kind="Xform")


def referencing(tmp_path, text, *lines, name="part.usda"):
    twin = write_twin(tmp_path, prim("Part", *lines, kind="Xform", meta=f"references = @{name}@") + MOON)
    file = tmp_path / name
    if name.endswith(".usdz"):
        with zipfile.ZipFile(file, "w") as package:
            package.writestr("part.usda", text)
    else:
        file.write_text(text)
    return twin


@pytest.mark.parametrize(
    ("units", "body", "joint"),
    [
        (CM, "float physics:density = 0.0027", ""),
        (CM, "float3 physics:diagonalInertia = (1, 1, 1)", ""),
        (CM, "vector3f physics:velocity = (100, 0, 0)", ""),
        (CM, "", "float drive:linear:physics:maxForce = 5000"),
        (CM, "", "float physics:upperLimit = 10"),
        (CM, "", "float newton:friction = 10"),
        (GRAMS, "", "float drive:linear:physics:stiffness = 10"),
    ],
)
def test_a_value_that_no_scale_converts_is_refused_by_name(tmp_path, capsys, units, body, joint):
    ((code, message),) = errors(capsys, referencing(tmp_path, part(units, body, joint), *SCALED))
    assert code == "unit-mismatch"
    assert f".{(body or joint).split()[1]} is read" in message


@pytest.mark.parametrize(
    ("body", "joint", "kind"),
    [
        ("float physics:mass = 2\nvector3f physics:velocity = (0, 0, 0)", "", "Prismatic"),
        ("", "float drive:linear:physics:stiffness = 9\nfloat drive:linear:physics:maxForce = inf", "Prismatic"),
        ("vector3f physics:angularVelocity = (1, 0, 0)", "float physics:upperLimit = 10", "Revolute"),
    ],
)
def test_a_scaled_part_may_have_values_with_no_length_in_them(tmp_path, capsys, body, joint, kind):
    assert errors(capsys, referencing(tmp_path, part(CM, body, joint, kind), *SCALED)) == []


@pytest.mark.parametrize(
    ("name", "metadata", "is_refused"),
    [
        ("part.usda", "", False),
        ("part.usda", 'upAxis = "Y"', True),
        ("part.usdz", "", True),
        ("part.usdz", "metersPerUnit = 1", False),
    ],
)
def test_a_stage_with_no_unit_is_in_centimetres(tmp_path, capsys, name, metadata, is_refused):
    found = errors(capsys, referencing(tmp_path, part(metadata), name=name))
    assert [code for code, _ in found] == ["unit-mismatch"] * is_refused


def test_a_parts_sublayer_has_the_parts_units(tmp_path, capsys):
    twin = referencing(tmp_path, f'#usda 1.0\n(\ndefaultPrim = "Part"\n{CM}\nsubLayers = [@inner.usda@]\n)\n')
    (tmp_path / "inner.usda").write_text(part(""))
    assert [code for code, _ in errors(capsys, twin)] == ["unit-mismatch"]


def material(*lines):
    return prim("Ice", *lines, kind="Material", meta='prepend apiSchemas = ["PhysicsMaterialAPI"]')


BOUND = "rel material:binding:physics = </Ice>"


@pytest.mark.parametrize(
    ("line", "meta", "is_refused"),
    [
        ("float newton:rollingFriction = 0.1", BODY, True),
        ("float newton:torsionalFriction = 0.1", BODY, True),
        ("float newton:contactAdhesion = 0.1", BODY, True),
        ("float newton:rollingFriction = 0.0001\nfloat newton:torsionalFriction = 0.005", BODY, False),
        ("float newton:rollingFriction = 0.1", BODY.replace("]", ', "MjcCollisionAPI"]'), False),
    ],
)
def test_rolling_friction_is_refused_where_it_would_act(tmp_path, capsys, line, meta, is_refused):
    found = errors(capsys, write_twin(tmp_path, material(line) + prim("Ball", BOUND, kind="Sphere", meta=meta)))
    assert [code for code, _ in found] == ["unsupported"] * is_refused


@pytest.mark.parametrize(
    ("on_mesh", "on_faces", "is_refused"), [("", BOUND, True), (BOUND, BOUND, False), (BOUND, "", False)]
)
def test_faces_cannot_have_a_material_of_their_own(tmp_path, capsys, on_mesh, on_faces, is_refused):
    ground = prim(
        "Ground",
        "point3f[] points = [(-9, 0, -9), (-9, 0, 9), (9, 0, 9), (9, 0, -9)]",
        "int[] faceVertexCounts = [3, 3]",
        "int[] faceVertexIndices = [0, 1, 2, 0, 2, 3]",
        on_mesh,
        prim("Patch", "int[] indices = [0]", on_faces, kind="GeomSubset"),
        kind="Mesh",
        meta='prepend apiSchemas = ["PhysicsCollisionAPI"]',
    )
    scene = (
        material("float physics:dynamicFriction = 0")
        + ground
        + prim("Ball", "rel physics:filteredPairs = </Ground>", kind="Sphere", meta=BODY)
    )
    assert [code for code, _ in errors(capsys, write_twin(tmp_path, scene))] == ["unsupported"] * is_refused
