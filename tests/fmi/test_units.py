"""An FMU's own units and bounds."""

import re
import zipfile

import pytest

from twins import MODELS, prim, problems, program, run, samples, ticking, wire, write_twin


def twin(kit, version, definition, attributes, sink="", *lines, types=""):
    """The probe's y, which is 5, with these attributes and wired to a port in the sink's unit."""
    entries = kit.entries(version)
    text = entries["modelDescription.xml"].replace(
        "<TypeDefinitions>", f"<UnitDefinitions>{definition}</UnitDefinitions><TypeDefinitions>{types}"
    )
    rows = [
        row.replace("/>", f" {attributes}/>", 1) if 'name="y"' in row or 'name="k"' in row else row
        for row in text.split("\n")
    ]
    kit.pack(entries | {"modelDescription.xml": "\n".join(rows)})
    end = prim("End", f'double outputs:v (customData = {{string unit = "{sink}"}})', wire("outputs:v", "/P.outputs:y"))
    return write_twin(kit.folder, ticking(0.1) + program("P", "probe.fmu", "double inputs:offset = 5", *lines) + end)


def unit(name, base):
    return f'<Unit name="{name}"><BaseUnit {base}/></Unit>'


@pytest.mark.parametrize(
    ("definition", "attributes", "sink", "expected"),
    [
        (unit("ton", 'kg="1" factor="1000"'), 'unit="ton"', "kg", 5000),
        (unit("C", 'K="1" offset="273.15"'), 'unit="C"', "K", 278.15),
        (unit("C", 'K="1" offset="273.15"'), 'unit="C" relativeQuantity="true"', "K", 5),
        ("", 'unit="K" relativeQuantity="true"', "degF", 9),
        (unit("U/min", 's="-1" rad="1" factor="0.10471975511966"'), 'unit="U/min"', "rpm", 5),
        ('<Unit name="km"/>', 'unit="km"', "m", 5000),
    ],
)
def test_the_definition_decides(kit, version, definition, attributes, sink, expected):
    ports = samples(run(twin(kit, version, definition, attributes, sink), 0, trust=True))
    assert ports["/End.v"][0] == pytest.approx(expected)


def test_a_declared_type_gives_a_difference(kit, version):
    said = 'unit="K" relativeQuantity="true"'
    types = f'<SimpleType name="D"><Real {said}/></SimpleType>' if version == 2 else f'<Float64Type name="D" {said}/>'
    for own, expected in ("", 5), ('relativeQuantity="false"', -268.15):
        folder = twin(kit, version, "", f'declaredType="D" {own}', "degC", types=types)
        assert samples(run(folder, 0, trust=True))["/End.v"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("definition", "name", "sink"),
    [("", "ton", "kg"), (unit("m", 's="1" factor="60"'), "m", "m"), (unit("Hz", 's="-1"'), "Hz", "rpm")],
)
def test_a_name_does_not_convert_against_its_definition(kit, capsys, definition, name, sink):
    folder = twin(kit, 2, definition, f'unit="{name}"', sink)
    assert [code for code, *_ in problems(capsys, folder, "--trust")] == ["unit-mismatch"]


def test_a_parameter_keeps_to_its_bounds(kit, version, capsys):
    for value, is_refused in (-1, True), (0, False), (2, False), (2.5, True):
        line = f"double inputs:k = {value}"
        folder = twin(kit, version, "", 'min="0" max="2"', "", line)
        assert problems(capsys, folder, "--trust") == [("bad-parameter", "scene.usda", line)] * is_refused


def test_only_a_local_that_nothing_reads_may_be_infinite(kit):
    entries = kit.entries(2)
    scene = program("P", "probe.fmu", "double inputs:k = 1e190", "double inputs:u = 1e190")
    for causality, codes in ("local", []), ("output", ["non-finite"]):
        said = r'(name="[xy]" valueReference="\d+" causality=)"output"'
        kit.pack(entries | {"modelDescription.xml": re.sub(said, rf'\1"{causality}"', entries["modelDescription.xml"])})
        outcome = run(write_twin(kit.folder, ticking(0.1) + scene), 1, trust=True)
        assert [it.code for it in outcome.diagnostics or ()] == codes


def bounded(kit, version, *lines):
    entries = kit.entries(version)
    text = entries["modelDescription.xml"].replace('declaredType="Speed"', 'declaredType="Speed" min="0" max="0.25"')
    kit.pack(entries | {"modelDescription.xml": text})
    scene = ticking(0.1) + program("R", "Ramp.mo") + program("P", "probe.fmu", *lines)
    return write_twin(kit.folder, scene, MODELS)


def test_an_input_that_leaves_its_bounds_is_a_fault_at_its_wire(kit, version):
    folder = bounded(kit, version, wire("inputs:u", "/R.outputs:y"))
    assert run(folder, 0.2, trust=True).status == "finished"
    (fault,) = run(folder, 1, trust=True).diagnostics
    assert "the input u is 0.3; keep it from 0 to 0.25" in fault.message
    assert fault.file.endswith("scene.usda")


def test_rounding_past_a_bound_does_not_reach_the_fmu(kit, version):
    assert samples(run(bounded(kit, version, "double inputs:u = 0.25001"), 0.1, trust=True))["/P.y"][-1] == 0.25


def test_what_an_fmu_makes_of_a_difference_must_be_said(kit, version, capsys):
    for attributes, given, expected in (
        ('unit="K"', "K", []),
        ('unit="K"', "delta_K", ["unit-mismatch"]),
        ('unit="K" relativeQuantity="true"', "delta_K", []),
    ):
        folder = twin(
            kit, version, "", attributes, "degC", f'double inputs:u = 2 (customData = {{string unit = "{given}"}})'
        )
        with zipfile.ZipFile(folder / "probe.fmu") as archive:
            entries = {name: archive.read(name) for name in archive.namelist()}
        kit.pack(entries | {"modelDescription.xml": entries["modelDescription.xml"].replace(b'"m/s"', b'"K"')})
        assert [code for code, *_ in problems(capsys, folder, "--trust")] == expected
