import pytest
from pxr import Sdf

from twins import HEADER, MODELS, command, over, prim, problems, program, run, wire, write_twin


def part(value, *lines):
    return '#usda 1.0\n(\ndefaultPrim = "Part"\n)\n' + prim("Part", f"float outputs:v = {value}", *lines)


def using(address, arc="references"):
    return prim("A", meta=f"prepend {arc} = @{address}@")


def layered(*files):
    return f"#usda 1.0\n(\nsubLayers = [{', '.join(f'@{file}@' for file in files)}]\n)\n"


@pytest.mark.parametrize("arc", ["references", "payload"])
@pytest.mark.parametrize("address", ["a b/p.usda", "./a b/../a b/p.usda", "twin://test/a%20b/p.usda"])
def test_arcs_resolve_and_floats_widen_through_their_decimal(tmp_path, arc, address):
    assert run(write_twin(tmp_path, using(address, arc), {"a b/p.usda": part(16.2)}), 0).ports == {"/A.v": 16.2}


def test_a_double_keeps_its_digits_where_the_schema_says_float(tmp_path):
    scene = prim("Moon", "bool lunco:physics:planar = true", kind="PhysicsScene")
    schemas = 'apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]'
    for name, line in (("A", "double physics:mass = 1.23456789012"), ("B", "float physics:mass = 16.2")):
        scene += prim(name, line, "rel physics:filteredPairs = [</A>, </B>]", kind="Sphere", meta=schemas)
    ports = run(write_twin(tmp_path, scene), 0).ports
    assert (ports["/A.mass"], ports["/B.mass"]) == (1.23456789012, 16.2)


def test_wires_and_sources_follow_references_and_instances(tmp_path):
    component = part(3, program("G", "Gain.mo", "float inputs:k = 2", wire("inputs:u", "/Part.outputs:v")))
    scene = prim("A", "float outputs:v = 5", meta="references = @c/p.usda@\ninstanceable = true")
    scene += prim("B", meta="references = @c/p.usda@\ninstanceable = true")
    ports = run(write_twin(tmp_path, scene, {"c/p.usda": component, "c/Gain.mo": MODELS["Gain.mo"]}), 0).ports
    assert (ports["/A/G.y"], ports["/B/G.y"]) == (10, 6)


def test_the_first_sublayer_is_the_stronger_and_inactive_prims_are_gone(tmp_path):
    files = {"a.usda": part(1), "b.usda": part(2, program("Gone", "none.mo"))}
    twin = write_twin(tmp_path, over("Part", over("Gone", meta="active = false")), files, layered("a.usda", "b.usda"))
    assert run(twin, 0).ports == {"/Part.v": 1}


def test_libraries_are_searched_in_order(tmp_path):
    twin = write_twin(tmp_path / "twin", using("lunco://p.usda"))
    libraries = [str(write_twin(tmp_path / str(n), "", {"p.usda": part(n)})) for n in (1, 2)]
    assert run(twin, 0, libraries=libraries).ports == {"/A.v": 1}
    assert run(twin, 0, libraries=[str(twin), *libraries[::-1]]).ports == {"/A.v": 2}


@pytest.mark.parametrize("arc", ["references", "payload"])
@pytest.mark.parametrize(
    "address",
    ["../p.usda", "{}/p.usda", "link.usda", "twin://test/../p.usda", "twin://test/%2e%2e/p.usda", "lunco://{}/p.usda"],
)
def test_no_path_leaves_the_twin(tmp_path, capsys, arc, address):
    (tmp_path / "p.usda").write_text(part(1))
    twin = write_twin(tmp_path / "twin", using(address.format(tmp_path), arc))
    (twin / "link.usda").symlink_to(tmp_path / "p.usda")
    code, report = command(capsys, "check", twin)
    (found,) = report["diagnostics"]
    assert (code, found["code"], found["line"]) == (2, "missing-asset", 7)
    assert "outside the Twin" in found["message"]


def test_nor_does_a_script_or_its_import(tmp_path, capsys):
    (tmp_path / "s.rhai").write_text("")
    twin = write_twin(
        tmp_path / "twin", program("A", "../s.rhai") + program("B", "b.rhai"), {"b.rhai": 'import "../s";'}
    )
    assert [found[:2] for found in problems(capsys, twin)] == [
        ("missing-asset", "scene.usda"),
        ("missing-asset", "b.rhai"),
    ]


def test_value_clips_are_refused_before_usd_opens_them(tmp_path, capsys):
    clips = 'clips = {\ndictionary default = {\nasset[] assetPaths = [@../p.usda@]\nstring primPath = "/Part"\n}\n}'
    assert problems(capsys, write_twin(tmp_path, prim("A", meta=clips))) == [
        ("unsupported", "scene.usda", 'def Scope "A" (')
    ]


@pytest.mark.parametrize(
    "address", ["none.usda", "lunco://none.usda", "twin://other/p.usda", "x://p.usda", "a" * 300 + "/b", "."]
)
def test_a_missing_layer_is_reported_where_it_is_named(tmp_path, capsys, address):
    expected = ("missing-asset", "scene.usda", f"prepend references = @{address}@")
    assert problems(capsys, write_twin(tmp_path, using(address))) == [expected]
    assert problems(capsys, write_twin(tmp_path, "", header=layered(address)))[0][:2] == expected[:2]


def test_a_missing_picture_does_not_block(tmp_path, capsys):
    assert problems(capsys, write_twin(tmp_path, using("hull.glb", "payload"))) == []
    solid = prim("A", meta='payload = @hull.glb@\napiSchemas = ["PhysicsCollisionAPI"]')
    assert ("missing-asset", "scene.usda", "payload = @hull.glb@") in problems(capsys, write_twin(tmp_path, solid))


def choosing(choice):
    choices = (
        'variantSet "s" = {\n"good" (\nreferences = @p.usda@\n) {\n}\n"bad" (\nreferences = @none.usda@\n) {\n}\n}'
    )
    return prim("A", choices, meta=f'variants = {{\nstring s = "{choice}"\n}}\nprepend variantSets = "s"')


def test_only_the_chosen_variant_must_resolve(tmp_path, capsys):
    twin = write_twin(tmp_path, choosing("good"), {"p.usda": part(1)})
    assert run(twin, 0).ports == {"/A.v": 1}
    assert problems(capsys, twin, "--variant", "/A:s=bad") == [
        ("missing-asset", "scene.usda", "references = @none.usda@")
    ]


def test_a_misspelt_selection_is_refused(tmp_path, capsys):
    assert problems(capsys, write_twin(tmp_path, choosing("god"))) == [
        ("bad-composition", "scene.usda", 'def Scope "A" (')
    ]


def test_cycles_and_missing_targets_are_refused(tmp_path, capsys):
    looped = write_twin(tmp_path / "1", prim("A"), {"b.usda": layered("scene.usda")}, layered("b.usda"))
    itself = write_twin(tmp_path / "2", prim("A", prim("B", meta="references = </A>")))
    absent = write_twin(tmp_path / "3", prim("A", meta="references = @p.usda@</None>"), {"p.usda": part(1)})
    for twin in (looped, itself, absent):
        assert {found[:2] for found in problems(capsys, twin)} == {("bad-composition", "scene.usda")}


def test_a_wire_that_leaves_its_reference_is_not_dropped(tmp_path, capsys):
    line = wire("inputs:u", "/Other.outputs:v")
    twin = write_twin(tmp_path, using("p.usda") + prim("Other", "float outputs:v = 1"), {"p.usda": part(1, line)})
    assert problems(capsys, twin) == [("missing-prim", "p.usda", line)]
    assert "</Other.outputs:v>" in command(capsys, "check", twin)[1]["diagnostics"][0]["message"]


def test_binary_layers(tmp_path, capsys):
    twin = write_twin(tmp_path, using("p.usdc"))
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(part(7))
    layer.Export(str(twin / "p.usdc"))
    assert run(twin, 0).ports == {"/A.v": 7}
    (twin / "p.usdc").write_bytes((twin / "p.usdc").read_bytes()[:100])
    assert [found[:2] for found in problems(capsys, twin)] == [("bad-usd", "p.usdc")]


def test_invalid_usd_has_its_line(tmp_path, capsys):
    twin = write_twin(tmp_path, using("p.usda"), {"p.usda": part(1, "float x = = 2")})
    assert problems(capsys, twin) == [("bad-usd", "p.usda", "float x = = 2")]


def test_windows_text_reads_the_same(tmp_path):
    twin = write_twin(tmp_path, "")
    (twin / "scene.usda").write_text(HEADER + prim("A", "float outputs:v = 2"), "utf-8-sig", newline="\r\n")
    assert run(twin, 0).ports == {"/A.v": 2}


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("float inputs:x.timeSamples = {0: 1, 1: 2}", "unsupported"),
        ("float inputs:x = nan", "bad-value"),
        ('string inputs:x = "1"', "bad-value"),
        ("int xformOpOrder = 3", "bad-value"),
        ("rel inputs:x = </A>", "bad-value"),
        ("float inputs:x.connect = </A>", "missing-port"),
        ("asset info:sourceAsset = @a.mo@", "bad-value"),
        ("token connectors:p.connect = </A.connectors:q>", "bad-network"),
    ],
)
def test_what_cannot_be_simulated_is_refused(tmp_path, capsys, line, code):
    assert problems(capsys, write_twin(tmp_path, prim("A", line, kind="Xform"))) == [(code, "scene.usda", line)]
