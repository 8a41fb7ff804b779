"""What USD composes away without a word is refused, and the remedy that is given works."""

import pytest

from physics.stages import BODY, SOLID, ball, made_of, prim
from twins import HEADER, command, over, write_twin
from twins import prim as composed

PART = HEADER.replace("(", '(\ndefaultPrim = "P"', 1)
CUBE = prim("Cube", "P", api=[BODY, SOLID])
RIG = PART + prim("Xform", "P", prim("Cube", "Ballast", api=[SOLID]), api=[BODY])
SMALL = PART + prim("Cube", "P", api=[BODY, SOLID], scale=(0.1, 0.1, 0.1))
Z_UP = PART.replace('"Y"', '"Z"') + CUBE
PUSHED = PART + prim("Cube", "P", "vector3f physxForce:force = (1, 0, 0)", api=[BODY, SOLID, "PhysxForceAPI"])
HEAVY = 'class "Heavy"\n{\nfloat physics:mass = 90\n}\n'
CHOICES = 'variantSet "v" = {\n"a" {\n%s\n}\n"b" {\n}\n}'
ICE = prim("Material", "Ice", "float physics:dynamicFriction = 0.1", api=["PhysicsMaterialAPI"])
BALLS = ball("One") + "\n" + prim("Xform", "Far", ball("Two", at=(5, 0, 0))) + "\n"


def part(*lines, meta=""):
    return composed("A", *lines, kind="", meta=f"references = @p.usda@\n{meta}")


def placed(*names):
    return part("double3 xformOp:translate = (0, 1, 0)", f"token[] xformOpOrder = {[f'xformOp:{it}' for it in names]}")


def turned(axis, degrees):
    return part(f"float xformOp:rotate{axis} = {degrees}", f'token[] xformOpOrder = ["xformOp:rotate{axis}"]')


def varied(held, meta=""):
    return part(CHOICES % held, meta=f'prepend variantSets = "v"\n{meta}')


def group(*lines):
    return BALLS + prim("PhysicsCollisionGroup", "Group", *lines)


def iced(members, api=("CollectionAPI:k",), name="k"):
    binding = "rel material:binding:collection:physics:k = [</W.collection:k>, </Ice>]"
    return ICE + "\n" + prim("Xform", "W", f"rel collection:{name}:includes = {members}", binding, ball("B"), api=api)


def weld(first, second):
    return BALLS + prim("PhysicsFixedJoint", "J", f"rel physics:body0 = {first}", f"rel physics:body1 = {second}")


def matrix(rows):
    lines = f"matrix4d xformOp:transform = {rows}", 'token[] xformOpOrder = ["xformOp:transform"]'
    return prim("Xform", "Top", *lines, ball("B"))


def rubbing(*lines):
    static = prim("Material", "M", "float physics:staticFriction = 0.6", *lines, api=["PhysicsMaterialAPI"])
    return static + "\n" + ball("B", made_of("M"))


def decal(address):
    return part(composed("More", kind="", meta=f"references = @{address}@"), meta="instanceable = true")


# The part, the mistake, words of its one error, and a scene like it that is sound.
CASES = {
    "part in instance": (RIG, decal("p.usda"), "/A/More is inside an instance", decal("drawn.usda")),
    "active": (
        RIG,
        part(over("Balast", meta="active = false")),
        "did you mean /A/Ballast?",
        part(over("Ballast", meta="active = false")),
    ),
    "active in no variant": (
        RIG,
        part(over("Arm", meta="active = true")),
        "/A/Arm is an `over`",
        part(
            over("Arm", meta="active = false"),
            CHOICES % prim("Xform", "Arm"),
            meta='prepend variantSets = "v"\nvariants = {string v = "b"}',
        ),
    ),
    "schema on nothing": (
        RIG,
        part(over("Lid", meta=f'delete apiSchemas = ["{SOLID}"]')),
        f"so {SOLID} is lost",
        part(over("Lid", meta='prepend apiSchemas = ["ShadowAPI"]')),
    ),
    "inherits": (
        RIG,
        HEAVY + part(meta="inherits = </heavy>"),
        "mean /Heavy?",
        HEAVY + part(meta="inherits = </Heavy>"),
    ),
    "specializes": (RIG, part(meta="specializes = </Gone>"), "/Gone, which", part(meta="inherits = </_class_A>")),
    "no selection": (
        RIG,
        varied("float physics:mass = 5"),
        "physics:mass is lost",
        varied("float physics:mass = 5", 'variants = {string v = ""}'),
    ),
    "no selection of a child": (
        RIG,
        varied(prim("Cube", "Lid", api=[SOLID])),
        "selects nothing",
        varied(prim("Cube", "Lid")),
    ),
    "replaced schemas": (
        PART + CUBE,
        part(meta=f'apiSchemas = ["{BODY}"]'),
        f"loses {SOLID},",
        part(meta=f'delete apiSchemas = ["{SOLID}"]'),
    ),
    "unsupported schema": (PUSHED, part(), "delete apiSchemas", part(meta='delete apiSchemas = ["PhysxForceAPI"]')),
    "dropped scale": (SMALL, placed("translate"), "own xformOp:scale", placed("translate", "scale")),
    "up axis": (Z_UP, part(), "rotateX = -90", turned("X", -90)),
    "up axis with a heading": (Z_UP, turned("Y", 30), "lies on its side", turned("X", 0)),
    "group's member": (
        "",
        group("rel collection:colliders:includes = </one>"),
        "did you mean /One?",
        group("rel collection:colliders:includes = </One>"),
    ),
    "group's exception": (
        "",
        group("rel collection:colliders:excludes = </Far/Too>"),
        "/Far/Too, which",
        group("rel collection:colliders:excludes = </Far/Two>"),
    ),
    "group's collection": ("", group("rel collection:collider:includes = </One>"), "rename it", group()),
    "bound member": ("", iced("</W/b>"), "did you mean /W/B?", iced("</W/B>")),
    "bound collection": ("", iced("</W/B>", api=()), 'add "CollectionAPI:k"', iced("</W>")),
    "empty collection": ("", iced("</W/B>", name="j"), "no members", iced("</W/B>")),
    "two targets": ("", weld("</One>", "[</Far/Two>, </One>]"), "takes one", weld("</One>", "</Far/Two>")),
    "holder of a body": ("", weld("</Far>", "</One>"), "such as /Far/Two", weld("</Far>", "</Far/Two>")),
    "matrix": (
        "",
        matrix(((1, 0, 0, 0), (0, 1, 0, 3), (0, 0, 1, 0), (0, 0, 0, 1))),
        "/Top.xformOp:transform has",
        matrix(((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 3, 0, 1))),
    ),
    "mesh schema": (
        "",
        prim("Cube", "G", api=["PhysicsMeshCollisionAPI"]),
        f"no {SOLID}",
        prim("Cube", "G", api=["PhysicsMeshCollisionAPI", SOLID]),
    ),
    "static friction": ("", rubbing(), "no physics:dynamicFriction", rubbing("float physics:dynamicFriction = 0")),
    "type": ("", prim("cube", "A", api=[BODY, SOLID]), "did you mean Cube?", CUBE),
    "missing layer": (
        RIG,
        part().replace("p.usda", "gone.usda") + weld("</A/Ballast>", "</One>"),
        "gone.usda does not exist",
        part() + weld("</A/Ballast>", "</One>"),
    ),
    "mass model": (
        "",
        ball("B", 'token newton:massModel = "shell"'),
        "to run without it",
        ball("B", 'token newton:massModel = "solid"'),
    ),
}


def found(capsys, folder, scene, text="", *options):
    files = {"p.usda": text or PART, "drawn.usda": PART + prim("Cube", "P")}
    _, report = command(capsys, "check", write_twin(folder, scene + "\n", files), *options)
    return [item for item in report["diagnostics"] if item["severity"] == "error"]


@pytest.mark.parametrize(("text", "wrong", "words", "sound"), CASES.values(), ids=CASES)
def test_a_mistake_gives_one_error_and_its_neighbour_none(tmp_path, capsys, text, wrong, words, sound):
    (problem,) = found(capsys, tmp_path / "wrong", wrong, text)
    assert words in problem["message"]
    assert problem["line"] > 1
    assert not found(capsys, tmp_path / "sound", sound, text)


def test_a_published_part_may_name_a_class_that_nobody_fills_in(tmp_path, capsys):
    assert not found(capsys, tmp_path, part(), PART + composed("P", kind="Xform", meta="inherits = </Hook>"))


def test_a_setting_that_a_mass_overrules_says_what_to_set(tmp_path, capsys):
    scene = prim("Xform", "A", "float physics:mass = 5", prim("Cube", "K", api=[SOLID]), api=[BODY]) + "\n"
    scene += ball("B", at=(9, 0, 0))

    def errors(*settings):
        options = [word for setting in settings for word in ("--set", setting)]
        return [item["message"] for item in found(capsys, tmp_path, scene, "", *options)]

    for name in ("mass", "density"):
        (message,) = errors(f"/A/K.physics:{name}=400")
        assert "/A.physics:mass is that body's whole mass" in message
    (message,) = errors("/B.physics:density=2700")
    assert "add --set /B.physics:mass=0" in message
    assert not errors("/B.physics:density=2700", "/B.physics:mass=0")
