"""A value that the motion would not feel is refused or warned of, and its sound neighbour passes quietly."""

import pytest

from physics.stages import BODY, SOLID, ball, drive, ground, joint, moving, prim, world
from twins import command, write_twin
from twins import prim as composed

ASLEEP, OFF = "bool physics:startsAsleep = true", "bool physics:collisionEnabled = false"
INVERTED = ["bool physxScene:invertCollisionGroupFilter = true"]


def laden(*lines):
    load = prim("Cube", "Load", "float physics:mass = 40", OFF, api=[SOLID])
    return world(prim("Xform", "A", *lines, prim("Cube", "Hull", api=[SOLID]), load, api=[BODY]))


def servo(most):
    return world(
        ball("B"), joint("Revolute", "", "B", drive("angular", maxForce=most), "float inputs:angle = 1", axis="Z")
    )


def pair(height, *more, planar):
    balls = ball("A", at=(0, height, 0)), ball("B", at=(2, height, 0))
    weld = joint("Fixed", "A", "B", anchors=[(2, 0, 0), (0, 0, 0)])
    return world(ground(), *balls, weld, *more, planar=planar)


def rover(*drives):
    parts = []
    for at, line in enumerate(drives):
        source = "references = @lunco://components/wheel-3d.usda@</Corner/Wheel>"
        ratings = [f"float lunco:motor:{it}" for it in ("stallTorque = 1", "noLoadSpeed = 9", "rotorInertia = 0")]
        parts.append(composed(f"W{at}", line, kind="Cylinder", meta=source))
        parts.append(
            prim("Xform", f"M{at}", f"rel lunco:motor:drivenWheel = </R/W{at}>", *ratings, api=["LunCoMotorAPI"])
        )
    return world(ball("R", *parts), planar=False)


def note(statement):
    return prim("Scope", "N", f"custom {statement}")


def place(kind):
    return prim("Xform", "Site", f"{kind} lunco:anchor:lat = -89.46312", f"{kind} lunco:anchor:lon = 222.69514")


GO, STAY = "float inputs:drive = 1", "float inputs:drive = 0"
PINNED = joint("Fixed", "", "A", name="Pin", anchors=[(0, -0.2, 0), (0, 0, 0)])
# The mistake, its one diagnostic, and a scene like it that has none.
CASES = {
    "asleep in the air": (world(ball("B", ASLEEP)), "error unsupported", world(ball("B", ASLEEP), g=0)),
    "asleep and moving": (
        world(ball("B", ASLEEP, moving(1)), g=0),
        "error unsupported",
        world(ball("B", ASLEEP.replace("true", "false"), moving(1))),
    ),
    "inverted groups": (
        world(ball("B"), prim("PhysicsCollisionGroup", "G"), scene=INVERTED),
        "error unsupported",
        world(ball("B"), scene=INVERTED),
    ),
    "dropped mass": (laden(), "warning overruled-mass", laden("float physics:mass = 50")),
    "no force": (servo(0), "error idle-input", servo(5)),
    "inertia": (
        world(ball("B", "float inputs:inertia_xx = 2")),
        "warning out-of-plane",
        world(ball("B", "float inputs:inertia_xx = 2", "float inputs:inertia_zz = 2")),
    ),
    "centre": (
        world(ball("B", "float inputs:com_z = 0.1")),
        "warning out-of-plane",
        world(ball("B", "float inputs:com_z = 0.1"), planar=False),
    ),
    "buried in the plane": (pair(-0.2, planar=True), "warning buried", pair(0.5, planar=True)),
    "buried in space": (pair(-0.2, planar=False), "warning buried", pair(-0.2, PINNED, planar=False)),
    "idle motor": (rover(GO, ""), "warning idle-motor", rover(GO, STAY)),
    "array": (note("int[] n = [1,\n2.5]"), "error bad-value", note("int[] n = [1, # or 1.5\n2.0]")),
    "tuple": (note("int2 n = (1, 25e-1)"), "error bad-value", note("int2 n = (1, 2)")),
    "place": (place("half"), "error bad-value", place("float")),
}


@pytest.mark.parametrize(("wrong", "expected", "sound"), CASES.values(), ids=CASES)
def test_a_mistake_is_named_and_its_neighbour_is_not(tmp_path, capsys, wrong, expected, sound):
    def found(name, scene):
        _, report = command(capsys, "check", write_twin(tmp_path / name, scene + "\n"))
        return [f"{item['severity']} {item['code']}" for item in report["diagnostics"]]

    assert found("wrong", wrong) == [expected]
    assert found("sound", sound) == []
