"""Whatever a scene authors is read, is harmless, or is refused."""

import msgspec
import pytest
from pxr import Gf, Sdf, Usd

from luncosim_core.diagnostics import InputError
from luncosim_runtime.kinds.table import kinds_for
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.read import Stage
from luncosim_runtime.scene.twin import read_twin
from twins import HEADER, MODELS, over, prim, problems, program, wire, write_twin


def api(*names):
    return f"prepend apiSchemas = {list(names)}".replace("'", '"')


BODY = api("PhysicsRigidBodyAPI", "PhysicsCollisionAPI")
MOVED = 'uniform token[] xformOpOrder = ["xformOp:translate"]'
GAIN = {"Gain.mo": MODELS["Gain.mo"]}
LOAD = "lunco://models/Lunar/Electrical/Load.mo"


def ball(*lines):
    return prim("Ball", *lines, kind="Sphere", meta=BODY)


def gain(name, *lines):
    return program(name, "Gain.mo", *lines)


SAMPLE = "".join(
    [
        prim("World", "float physics:gravityMagnitude = 1.5", "vector3f physics:gravityDirection = (0, -1, 0)",
             "double lunco:physics:tick = 0.01", "uint physxScene:timeStepsPerSecond = 60", kind="PhysicsScene"),
        prim("Site", "double lunco:anchor:lat = 10", "double lunco:anchor:lon = 20", "double lunco:anchor:height = 5",
             "double lunco:time:epochJd = 2461395.5", kind="Xform"),
        prim("Rubber", "float physics:dynamicFriction = 0.4", "float physics:staticFriction = 0.6",
             "float physics:restitution = 0.2", kind="Material", meta=api("PhysicsMaterialAPI")),
        ball("double radius = 0.5", "float physics:mass = 2", "float physics:density = 50", MOVED,
             "double3 xformOp:translate = (0, 2, 0)", "vector3f physics:velocity = (1, 0, 0)",
             "vector3f physics:angularVelocity = (0, 0, 9)", "point3f physics:centerOfMass = (0.1, 0, 0)",
             "float3 physics:diagonalInertia = (1, 1, 1)", "float physxRigidBody:linearDamping = 0.1",
             "bool physics:collisionEnabled = true", "bool physics:kinematicEnabled = false", "bool doubleSided = true",
             "rel material:binding:physics = </Rubber>", "custom double cost = 3",
             prim("Flag", "double size = 0.1", kind="Cube"),
             prim("Radio", "bool lunco:linkNode = true", "double lunco:link:maxRangeM = 900",
                  'string lunco:link:class = "relay"', "double lunco:link:minElevationDeg = 3", kind="Xform")),
        prim("Hinge", "rel physics:body1 = </Ball>", "point3f physics:localPos0 = (0, 2, 0)",
             'uniform token physics:axis = "Z"', "float physics:lowerLimit = -20", "float physics:upperLimit = 20",
             "float drive:angular:physics:stiffness = 4", "float drive:angular:physics:targetPosition = 5",
             "float physics:breakForce = 100", kind="PhysicsRevoluteJoint",
             meta='prepend apiSchemas = ["PhysicsDriveAPI:angular"]'),
        gain("Gain", "double inputs:k = 2", wire("inputs:u", "/Ball.outputs:speed"), "double lunco:factor:u = 3",
             "double lunco:offset:u = 1", "double lunco:program:communicationPeriod = 0.1",
             "double lunco:program:tolerance = 1e-5", "double lunco:limit:warningHigh:y = 7",
             "double lunco:param:a = 1"),
        prim("Fast", wire("inputs:trigger", "/Gain.outputs:y"), 'token lunco:event:name = "fast"',
             "bool lunco:event:latched = true", "double lunco:event:qualificationTime = 1", kind="LunCoEvent"),
        prim("Eye", "float focalLength = 35", kind="Camera"),
    ]
)  # fmt: skip
HARMLESS = {
    "/World.physxScene:timeStepsPerSecond",
    "/Ball.physics:density",  # its mass is given
    "/Ball.doubleSided",
    "/Ball.cost",
    "/Ball/Flag.size",
    "/Eye.focalLength",
}


def mission_of(folder, variants=None, libraries=()):
    """None if it is refused."""
    try:
        mission = Stage(
            folder / "scene.usda", Assets(read_twin(folder), libraries), variants or {}, (), kinds_for
        ).read({})
    except InputError:
        return None
    return None if any(item.severity == "error" for item in mission.diagnostics) else mission


def change(spec):
    if isinstance(spec, Sdf.RelationshipSpec):
        spec.targetPathList.explicitItems = ["/Site"]
    elif spec.HasInfo("connectionPaths"):
        spec.connectionPathList.explicitItems = ["/Ball.outputs:mass"]
    elif isinstance(old := spec.default, bool):
        spec.default = not old
    elif isinstance(old, int | float):
        spec.default = old + 1
    elif isinstance(old, Gf.Vec3f | Gf.Vec3d):
        spec.default = old + type(old)(0.5, 0.25, 0.25)
    else:
        spec.default = (
            Sdf.AssetPath("Other.mo") if isinstance(old, Sdf.AssetPath) else "X" if isinstance(old, str) else []
        )


def test_each_attribute_changes_the_mission_or_is_refused_or_is_harmless(tmp_path):
    write_twin(tmp_path, SAMPLE, GAIN | {"Other.mo": MODELS["Gain.mo"]})
    before = mission_of(tmp_path)
    assert before
    assert mission_of(tmp_path) == before
    layer = Sdf.Layer.CreateAnonymous("sample.usda")
    layer.ImportFromString(HEADER + SAMPLE)
    stage = Usd.Stage.Open(layer)
    paths = [its.GetPath() for each in stage.Traverse() for its in each.GetAuthoredProperties()]
    assert len(paths) > 50
    idle = set()
    for path in paths:
        layer.ImportFromString(HEADER + SAMPLE)
        change(layer.GetPropertyAtPath(path))
        (tmp_path / "scene.usda").write_text(layer.ExportToString())
        after = mission_of(tmp_path)
        if after and msgspec.structs.replace(after, diagnostics=before.diagnostics) == before:
            idle.add(str(path))
    assert idle == HARMLESS


@pytest.mark.parametrize(
    "line",
    [
        "float mass = 3",
        "custom float Mass = 3",
        "float physic:mass = 3",
        "float physics:mas = 3",
        "double height = 3",
        "double3 xformOp:translate = (0, 1, 0)",
        "double lunco:link:maxRangeM = 5",
        "custom double lunco:whatever = 5",
        "float physics:gravityMagnitude = 1",
        "custom float mine.connect = </Ball.outputs:speed>",
        "float lunco:factor:speed = 2",
        "double mjc:damping = 2",
    ],
)
def test_an_attribute_that_nothing_reads_is_refused_at_its_line(tmp_path, capsys, line):
    assert [found[2] for found in problems(capsys, write_twin(tmp_path, ball(line)))] == [line]


@pytest.mark.parametrize(
    ("line", "is_note"),
    [("custom float k = 2", False), ("float param:k = 2", False), ("custom float cost = 2", True),
     ("float budget:cost = 2", True), ('custom string k = "a gain"', True)],
)  # fmt: skip
def test_a_note_is_allowed_unless_it_is_named_like_a_value_of_the_model(tmp_path, capsys, line, is_note):
    found = problems(capsys, write_twin(tmp_path, gain("G", "float inputs:u = 1", line), GAIN))
    assert found == ([] if is_note else [("unknown-attribute", "scene.usda", line)])


WIRED = prim("A", "double outputs:y = 1", "double outputs:z = 1") + prim("B", wire("inputs:u", "/A.outputs:y"))
SUM = wire("inputs:u", "/A.outputs:y", "/A.outputs:z")


@pytest.mark.parametrize(
    ("scene", "code", "line"),
    [
        (prim("A", kind="Xfrom"), "unsupported", 'def Xfrom "A"'),
        (prim("A", meta=api("NewtonMPMSceneAPI")), "unsupported", 'def Scope "A" ('),
        (prim("A", "double3 xformOp:translate = (1, 0, 0)", MOVED), "bad-value", MOVED),
        (ball(prim("Load", "float physics:mass = 4", kind="Xform")), "unknown-attribute", "float physics:mass = 4"),
        (ball() + over("Bal", "float physics:mass = 4"), "missing-prim", 'over "Bal"'),
        (WIRED + prim("C", "double inputs:u = 2", meta="references = </B>"), "hidden-opinion", "double inputs:u = 2"),
        (WIRED + prim("C", SUM, "double lunco:offset:u = 2"), "bad-value", "double lunco:offset:u = 2"),
        (ball("double radius = 1", "double radius = 2"), "repeated-statement", "double radius = 1"),
        (
            ball("double3 xformOp:translate = (5, 0, 0)", MOVED)
            + prim("Bolt", "rel physics:body1 = </Ball>", kind="PhysicsFixedJoint"),
            "bad-joint",
            'def PhysicsFixedJoint "Bolt"',
        ),
        (program("Lamp", LOAD), "unconnected-pin", 'def Scope "Lamp" ('),
    ],
)
def test_what_would_be_dropped_is_refused(tmp_path, capsys, scene, code, line):
    assert problems(capsys, write_twin(tmp_path, scene)) == [(code, "scene.usda", line)]


@pytest.mark.parametrize(
    "scene",
    [
        WIRED + prim("C", "double inputs:u = 2", "double inputs:u.connect = None", meta="references = </B>"),
        over("Parts", ball("float physics:mass = 4")) + prim("Copy", kind="", meta="references = </Parts/Ball>"),
        ball("bool physics:rigidBodyEnabled = false", "vector3f physics:velocity = (1, 0, 0)"),
        program("Cell", "lunco://models/Lunar/Electrical/Battery.mo", "token connectors:p.connect = None"),
    ],
)
def test_what_is_meant_is_accepted(tmp_path, capsys, scene):
    assert problems(capsys, write_twin(tmp_path, scene)) == []


def test_a_scene_may_override_a_variant_unless_a_run_selects_it(tmp_path):
    choices = 'variantSet "size" = {\n"small" {\ndouble radius = 1\n}\n"big" {\ndouble radius = 2\n}\n}'
    part = prim(
        "Ball", choices, kind="Sphere", meta=f'{BODY}\nvariantSets = "size"\nvariants = {{string size = "small"}}'
    )
    scene = prim("Ball", "double radius = 3", kind="", meta="references = @part.usda@</Ball>")
    write_twin(tmp_path, scene, {"part.usda": HEADER + part})
    assert mission_of(tmp_path).mechanics.colliders[0].shape.half_size[0] == 3
    assert not mission_of(tmp_path, {"/Ball:size": "big"})


def test_a_layer_in_other_units_needs_a_scale(tmp_path):
    part = {"part.usda": HEADER.replace("= 1", "= 0.01") + ball("double radius = 50")}
    used = prim("Ball", kind="", meta="references = @part.usda@</Ball>")
    scale = "double3 xformOp:scale = (0.01, 0.01, 0.01)", MOVED.replace("translate", "scale")
    assert not mission_of(write_twin(tmp_path, used, part))
    scaled = mission_of(write_twin(tmp_path, prim("Holder", *scale, used, kind="Xform"), part))
    assert scaled.mechanics.colliders[0].shape.half_size[0] == pytest.approx(0.5)


def test_only_luncosims_library_may_carry_an_idle_mass(tmp_path):
    part = HEADER + prim("Box", "float physics:mass = 4", kind="Xform")
    library = write_twin(tmp_path / "library", "", {"box.usda": part})
    twin = write_twin(tmp_path / "twin", ball(prim("Box", kind="", meta="references = @lunco://box.usda@</Box>")))
    assert not mission_of(twin, libraries=[library])
    write_twin(library, "", {"models/LunCo/package.mo": "package LunCo\nend LunCo;"})
    assert mission_of(twin, libraries=[library])
