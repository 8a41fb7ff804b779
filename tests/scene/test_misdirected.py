"""An opinion that misses what it is meant for is refused, and its sound neighbour is not."""

import math

import pytest

from twins import HEADER, MODELS, over, prim, problems, program, wire, write_twin


def gain(name, *lines):
    return program(name, "Gain.mo", "double inputs:u = 1", *lines)


def varied(*lines, select='string m = "hot"', listed='variantSets = "m"', hot="", nom="", arcs=("", "")):
    choices = f'variantSet "m" = {{\n"nom" {arcs[0]} {{\n{nom}\n}}\n"hot" {arcs[1]} {{\n{hot}\n}}\n}}'
    return prim("W", *lines, choices, meta=f"{listed}\nvariants = {{\n{select}\n}}")


def radio(name, role, *lines, meta=""):
    return prim(name, "bool lunco:linkNode = true", f'string lunco:link:class = "{role}"', *lines, meta=meta)


def jointed(kind, degrees, *lines):
    half = math.radians(degrees) / 2
    turn = f"quatf physics:localRot0 = ({math.cos(half)}, 0, 0, {math.sin(half)})"
    ball = prim("Ball", kind="Sphere", meta='prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]')
    schemas = sorted({f"PhysicsLimitAPI:{line.split(':')[1]}" for line in lines if " limit:" in line})
    meta = f"prepend apiSchemas = {schemas}" if schemas else ""
    return ball + prim("J", "rel physics:body1 = </Ball>", turn, *lines, kind=f"Physics{kind}Joint", meta=meta)


def locking(axis):
    names = ("transX", "transY", "transZ", axis)
    return [f"float limit:{name}:physics:{end}" for name in names for end in ("low = 1", "high = -1")]


def reader_of(path):
    return program("K", "Gain.mo", wire("inputs:u", f"{path}.inputs:power"))


PARTS = (
    prim("Part", "double inputs:power = 0", reader_of("/Part"))
    + prim("Nom", gain("A", "double inputs:k = 1", "double inputs:b = 0"))
    + prim("Hot", gain("A", "double inputs:k = 5", "double inputs:b = 0"))
    + radio("Radio", "x", 'string lunco:link:peers = "lander"')
)
PART, RADIO = "references = @parts.usda@</Part>", "references = @parts.usda@</Radio>"
ARCS = "(references = @parts.usda@</Nom>)", "(references = @parts.usda@</Hot>)"
K, LOAD, POWER = "double inputs:k = 9", "double inputs:load = 9", "double inputs:power = 0"
SOURCE, SLIP = gain("S"), wire("inputs:powr", "/S.outputs:y")
SELECTS = 'variants = {\nstring m = "hot"\n}'
NESTED = prim("F", 'variantSet "n" = {\n"a" {\n}\n}', meta='variantSets = "n"')
ON, OFF = "active = true", "active = false"
PEERS = 'string lunco:link:peers = "base"'
REQUIREMENT = """package D {
    part def Thing { attribute x : ScalarValues::Real; }
    requirement def Low {
        subject a : Thing;
        require constraint { a.x <= 100 }
    }
    requirement <R1> low : Low;
    verification def V {
        subject a : Thing;
        objective { verify low; }
    }
}"""
REFUSED = [
    (SOURCE + prim("F", POWER, SLIP, reader_of("/F")), "unknown-input", SLIP),
    (prim("F", LOAD, meta=PART), "unknown-input", LOAD),
    (prim("F", K, gain("A")), "unknown-input", K),
    (prim("F", K, prim("G", gain("A", "double inputs:k = 2"))), "unknown-input", K),
    (prim("F", K) + gain("A"), "unknown-input", K),
    (varied(select='string M = "hot"'), "bad-composition", 'def Scope "W" ('),
    (varied(select='string m = "hto"'), "bad-composition", 'def Scope "W" ('),
    (varied(listed=""), "bad-composition", 'def Scope "W" ('),
    (varied(prim("F", meta=SELECTS)), "bad-composition", 'def Scope "F" ('),
    (varied() + over("V", meta=SELECTS), "missing-prim", 'over "V" ('),
    (varied(over("A", K), arcs=ARCS), "hidden-opinion", K),
    (varied(prim("F", meta=ON), hot=over("F", meta=OFF)), "hidden-opinion", 'def Scope "F" ('),
    (varied(prim("F", meta=OFF), hot=over("F", meta=ON)), "hidden-opinion", 'def Scope "F" ('),
    (radio("R", "x", PEERS) + radio("Q", "bse"), "bad-value", PEERS),
    (jointed("Fixed", 30), "bad-joint", 'def PhysicsFixedJoint "J"'),
    (jointed("Revolute", 30), "bad-joint", 'def PhysicsRevoluteJoint "J"'),
    (jointed("", 30, *locking("rotZ")), "bad-joint", 'def PhysicsJoint "J" ('),
]
SOUND = [
    SOURCE + prim("F", POWER, wire("inputs:power2", "/S.outputs:y"), reader_of("/F")),
    SOURCE + prim("F", wire("inputs:u", "/S.outputs:y")),
    prim("F", wire("inputs:k", "/F/A.inputs:k"), gain("A")),
    prim("F", K, "double lunco:limit:warningHigh:k = 10", gain("A")),
    prim("F", "double inputs:power = 9", "double outputs:load = 9", meta=PART),
    prim("F", meta=f"{PART}\ninstanceable = true"),
    varied(over("A", "double inputs:b = 3"), arcs=ARCS),
    varied(hot=over("A", K), arcs=ARCS),
    varied(prim("F"), hot=over("F", meta=OFF)),
    varied(prim("F", meta='variants = {\nstring n = "a"\n}'), nom=NESTED),
    radio("R", "x", PEERS) + radio("Q", "base", meta=OFF),
    prim("R", meta=RADIO),
    jointed("Fixed", 0.5),
    jointed("Revolute", 30, 'uniform token physics:axis = "Z"'),
    jointed("", 30, *locking("rotX")),
]


def twin(folder, scene):
    return write_twin(folder, scene, {"Gain.mo": MODELS["Gain.mo"], "parts.usda": HEADER + PARTS})


@pytest.mark.parametrize(("scene", "code", "line"), REFUSED, ids=range(len(REFUSED)))
def test_what_misses_is_refused_at_its_line(tmp_path, capsys, scene, code, line):
    assert problems(capsys, twin(tmp_path, scene)) == [(code, "scene.usda", line)]


@pytest.mark.parametrize("scene", SOUND, ids=range(len(SOUND)))
def test_its_sound_neighbour_is_accepted(tmp_path, capsys, scene):
    assert problems(capsys, twin(tmp_path, scene)) == []


def test_a_port_that_a_case_measures_is_read(tmp_path, capsys):
    folder = twin(tmp_path, prim("F", K, gain("A")))
    (folder / "r.sysml").write_text(REQUIREMENT)
    case = "case: D::V\nscene: scene.usda\nuntil: 1\nmeasures:\n  a.x: {port: %s, take: last}\n"
    for port, expected in (("/F.k", []), ("/F/A.y", [("unknown-input", "scene.usda", K)])):
        (folder / "c.verify.yaml").write_text(case % port)
        assert problems(capsys, folder) == expected
