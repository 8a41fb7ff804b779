"""What a reference leaves in its layer is refused if the part depends on it, and the remedies work."""

import pytest

from physics.stages import BODY, SOLID, ball, prim, world
from twins import HEADER, command, write_twin
from twins import prim as composed

PART = HEADER.replace("(", '(\ndefaultPrim = "P"', 1)
ICE = prim("Material", "Ice", "float physics:dynamicFriction = 0.1", api=["PhysicsMaterialAPI"])
WELD = prim("PhysicsFixedJoint", "J", "rel physics:body1 = </P/B>")
PLAIN = "rel material:binding = </Ice>"


def rig(*lines, beside=(), api=()):
    body = prim("Cube", "B", *lines, api=[BODY, SOLID, "MaterialBindingAPI", *api])
    return "\n".join([PART, prim("Xform", "P", body), *beside, ""])


def use(*lines, arc="references = @p.usda@"):
    return composed("A", *lines, kind="", meta=arc)


def group(member):
    lines = f"rel collection:colliders:includes = <{member}>", "rel physics:filteredGroups = </G>"
    return prim("PhysicsCollisionGroup", "G", *lines)


def errors(capsys, folder, scene, part):
    files = {
        "p.usda": part,
        "outer.usda": PART + composed("P", kind="", meta="references = @p.usda@"),
        "layered.usda": PART.replace("(", "(\nsubLayers = [@p.usda@]", 1),
        "looks.usda": PART + prim("Scope", "P", ICE),
    }
    _, report = command(capsys, "check", write_twin(folder, scene + "\n", files))
    return [item for item in report["diagnostics"] if item["severity"] == "error"]


COLLECTED = "rel collection:k:includes = </P/B>", "rel material:binding:collection:k = [</P/B.collection:k>, </Ice>]"
LOOKS = composed("Looks", kind="Scope", meta="references = @looks.usda@")
LOST = {
    "plain binding": (use(), rig(PLAIN, beside=[ICE])),
    "physics binding": (use(), rig("rel material:binding:physics = </Ice>", beside=[ICE])),
    "collection binding": (use(), rig(*COLLECTED, beside=[ICE], api=["CollectionAPI:k"])),
    "referenced material": (use(), rig("rel material:binding = </Looks/Ice>", beside=[LOOKS])),
    "binding above": (
        use(arc="references = @p.usda@</W/P>"),
        "\n".join([PART, ICE, prim("Xform", "W", PLAIN, prim("Xform", "P", ball("B"))), ""]),
    ),
    "instance": (use(arc="references = @p.usda@\ninstanceable = true"), rig(PLAIN, beside=[ICE])),
    "joint": (use(), rig(beside=[WELD])),
    "joint in a scope": (use(), rig(beside=[prim("Scope", "Joints", WELD)])),
    "payload": (use(arc="payload = @p.usda@"), rig(beside=[WELD])),
    "nested": (use(arc="references = @outer.usda@"), rig(beside=[WELD])),
    "sublayer": (use(arc="references = @layered.usda@"), rig(beside=[WELD])),
    "group": (use(), rig(beside=[group("/P/B")])),
    "group of all": (use(arc="references = @p.usda@</P/B>"), rig(beside=[group("/P")])),
    "actuator": (use(), rig(beside=[prim("MjcActuator", "M", "rel mjc:target = </P/B>")])),
    "wire in": (use(), rig(beside=[prim("Scope", "S", "float inputs:x.connect = </P/B.outputs:speed>")])),
    "wire out": (use(), rig("float inputs:force_x.connect = </S.outputs:speed>", beside=[ball("S")])),
    "filter in": (use(), rig(beside=[ball("S", "rel physics:filteredPairs = </P/B>")])),
    "filter out": (use(), rig("rel physics:filteredPairs = </S>", beside=[ball("S")], api=["PhysicsFilteredPairsAPI"])),
}
SCENERY = [
    prim("PhysicsScene", "Scene"),
    prim("Plane", "Ground", "rel physics:filteredPairs = </P/B>", "rel material:binding = </Ice>", api=[SOLID]),
    prim("SphereLight", "Lamp", "rel collection:lightLink:includes = </P>"),
    prim("Camera", "Eye", "rel lunco:camera:target = </P>"),
    prim("Material", "Paint"),
    group("/Ground"),
    ICE,
]
SOUND = {
    "scenery": (world(use(), planar=False), rig("rel material:binding = </Paint>", beside=SCENERY)),
    "joint anew": (use(WELD.replace("/P/", "/A/")), rig(beside=[WELD])),
    "joint declined": (use(composed("J", kind="PhysicsFixedJoint", meta="active = false")), rig(beside=[WELD])),
    "joint off": (use(), rig(beside=[WELD.replace("rel ", "bool physics:jointEnabled = 0\nrel ")])),
    "bound anew": (ICE + "\n" + use("rel material:binding:physics = </Ice>"), rig(PLAIN, beside=[ICE])),
    "bound anew above": (
        ICE + "\n" + use("rel material:binding:physics = </Ice>", arc="references = @p.usda@</W/P>"),
        LOST["binding above"][1],
    ),
}


@pytest.mark.parametrize(("scene", "part"), LOST.values(), ids=LOST)
def test_what_the_part_depends_on_is_refused_in_its_layer(tmp_path, capsys, scene, part):
    (problem,) = errors(capsys, tmp_path, scene, part)
    assert "left behind" in problem["message"] or "outside the prim" in problem["message"]
    assert problem["file"].endswith("p.usda")
    assert "</" in part.splitlines()[problem["line"] - 1]


@pytest.mark.parametrize(("scene", "part"), SOUND.values(), ids=SOUND)
def test_scenery_and_remedies_pass(tmp_path, capsys, scene, part):
    assert not errors(capsys, tmp_path, scene, part)
