"""Results on their way out, read back with the reqif library, the standard's schema and the workbook's own XML."""

import zipfile
from functools import cache
from pathlib import Path

import pytest
import reqif
from lxml import etree
from openpyxl import load_workbook
from reqif.parser import ReqIFParser
from xmlschema import XMLSchema

from exports import ROVER, export, shall
from twins import command, program, write_twin

FILES = {
    "Bus.mo": 'model Bus\n  output Real power(unit = "W") = 80;\nend Bus;',
    "rover.reqif": ROVER.replace("<SPEC-OBJECTS>", "<SPEC-OBJECTS><!-- kept -->"),
    "a.verify.yaml": "case: C\nverifies: [PWR-1]\nscene: scene.usda\nuntil: 0.1\ncriteria: {PWR-1: 'x <= 100 [W]'}\n"
    "measures: {x: {port: /M.power}}",
    "more.requirements.csv": "ID,Text,Parent,=Owner\nS-1,It shall\x1b _x0041_.,,@me\nS-2,It shall <b>.,S-1,\n",
    "more.sysml": "package P { requirement r { doc /* Prose. */ } }",
}


@cache
def schema():
    folder = Path(reqif.__file__).parent / "reqif_schema"
    return XMLSchema(folder / "reqif.xsd", allow="local")


def holds(whole, part):
    """Whether `whole` is `part` with elements added."""
    same = whole.tag, dict(whole.attrib), (whole.text or "").strip(), (whole.tail or "").strip()
    rest = iter(whole)
    return same == (part.tag, dict(part.attrib), (part.text or "").strip(), (part.tail or "").strip()) and all(
        any(holds(other, child) for other in rest) for child in part
    )


def objects_in(file):
    content = ReqIFParser.parse(str(file)).core_content.req_if_content
    definitions = (it for kind in content.spec_types for it in getattr(kind, "attribute_definitions", None) or ())
    names = {it.identifier: it.long_name for it in definitions}
    return {it.identifier: {names[a.definition_ref]: a.value for a in it.attributes} for it in content.spec_objects}


@pytest.fixture
def twin(tmp_path, capsys):
    write_twin(tmp_path, program("M", "Bus.mo"), FILES)
    command(capsys, "verify", tmp_path)
    return tmp_path


def test_reqif_goes_back_whole_and_valid_with_its_results(twin, capsys):
    for _ in range(2):  # the first, in the Twin, is not taken for a source
        code, reply = command(capsys, "report", twin, "--out", out := twin / "results.reqif")
        assert (code, reply["diagnostics"]) == (0, [])
    before, after = etree.parse(twin / "rover.reqif"), etree.parse(out)
    schema().validate(before)
    schema().validate(after)
    assert holds(after.getroot(), before.getroot())
    assert not holds(before.getroot(), after.getroot())
    out.write_text(out.read_text().replace("<!-- kept -->", ""))
    found = objects_in(out)
    assert (found["a-load"]["luncosim.Status"], found["a-load"]["luncosim.Margin"]) == ("pass", "20 W")
    assert found["a-bus"]["luncosim.Status"] == "unverified"
    assert "luncosim.Status" not in found["a-power"] | found["a-note"]
    assert {it["ReqIF.ForeignID"] for it in found.values()} >= {"S-1", "S-2", "P::r"}


def test_results_that_come_back_in_an_export_are_replaced(twin, capsys):
    for name in ("more.sysml", "more.requirements.csv"):
        (twin / name).unlink()
    command(capsys, "report", twin, "--out", twin / "back.reqif")
    (twin / "rover.reqif").unlink()
    (twin / "back.reqif").write_text((twin / "back.reqif").read_text().replace("100 W", "90 W"))
    assert command(capsys, "report", twin, "--out", twin / "back.reqif")[0] == 2  # it is the source now
    command(capsys, "report", twin, "--out", out := twin / ".again.reqif")
    schema().validate(etree.parse(out))
    out.write_text(out.read_text().replace("<!-- kept -->", ""))
    assert objects_in(out)["a-load"]["luncosim.Status"] == "stale"
    assert "luncosim.Margin" not in objects_in(out)["a-load"]


def test_several_files_go_back_in_an_archive_with_their_attachments(twin, capsys):
    with zipfile.ZipFile(twin / "lander.reqifz", "w") as archive:
        archive.writestr("lander.reqif", export({"x": shall("L-1")}, salt="l"))
        archive.writestr("files/plot.png", b"\x89PNG")
    assert (
        "write a .reqifz" in command(capsys, "report", twin, "--out", twin / "r.reqif")[1]["diagnostics"][0]["message"]
    )
    for _ in range(2):
        assert command(capsys, "report", twin, "--out", twin / "r.reqifz")[0] == 0
    with zipfile.ZipFile(twin / "r.reqifz") as archive:
        assert archive.read("files/plot.png") == b"\x89PNG"
        for name in ("lander.reqif", "rover.reqif", "other-requirements.reqif"):
            schema().validate(etree.fromstring(archive.read(name)))
            assert b"luncosim.Status" in archive.read(name)


def test_a_workbook_has_numbers_as_numbers_and_text_as_text(twin, capsys):
    out = twin / "results.xlsx"
    for _ in range(2):
        assert command(capsys, "report", twin, "--out", out)[0] == 0
    with zipfile.ZipFile(out) as archive:
        parts = [etree.fromstring(archive.read(name)) for name in archive.namelist() if name.endswith(".xml")]
    assert not [formula for part in parts for formula in part.iter("{*}f")]
    assert "It shall\\x1b _x005F_x0041_." in [it.text for part in parts for it in part.iter("{*}t")]
    headings, *rows = load_workbook(out)["Requirements"].values
    found = {row[0]: dict(zip(headings, row, strict=True)) for row in rows}
    assert [found["PWR-1"][key] for key in ("status", "margin", "unit", "Status (given)")] == ["pass", 20, "W", "Draft"]
    assert (found["OPS-1"]["text"], found["S-1"]["=Owner"]) == ("=1+1 shall be covered.", "@me")


@pytest.mark.parametrize("name", ["rover.reqif", "more.requirements.csv", "new.requirements.xlsx"])
def test_no_report_takes_the_place_of_a_source(tmp_path, capsys, name):
    write_twin(tmp_path, "", FILES)
    assert command(capsys, "report", tmp_path, "--out", tmp_path / name)[0] == 2
    assert not (tmp_path / name).exists() or (tmp_path / name).read_text() == FILES[name]


@pytest.mark.parametrize("name", ["r.reqif", "r.reqifz"])
def test_links_of_sheets_and_sysml_become_relations(twin, capsys, name):
    (twin / "more.requirements.csv").write_text("ID,Text,Derived from,Traces to\nS-1,It shall.,PWR-1,GONE-1\n")
    model = "package P { requirement r; part box; satisfy r by box; #refinement dependency r to 'S-1'; }"
    (twin / "more.sysml").write_text(model)
    out = twin / name
    assert command(capsys, "report", twin, "--out", out)[0] == 0
    if name == "r.reqifz":
        with zipfile.ZipFile(out) as archive:
            out = Path(archive.extract("other-requirements.reqif", twin / ".out"))
    schema().validate(etree.parse(out))
    out.write_text(out.read_text().replace("<!-- kept -->", ""))
    content, objects = ReqIFParser.parse(str(out)).core_content.req_if_content, objects_in(out)
    names = {it.identifier: it.long_name for it in content.spec_types}
    names |= {key: it["ReqIF.ForeignID"] for key, it in objects.items() if key.startswith("luncosim")}
    added = (it for it in content.spec_relations if it.identifier.startswith("luncosim"))
    found = {tuple(names.get(key, key) for key in (it.source, it.relation_type_ref, it.target)) for it in added}
    assert found == {("S-1", "Derived from", "a-load"), ("P::r", "Refines", "S-1")}
    listed = "; ".join(it.get("luncosim.Links", "") for it in objects.values())
    assert "satisfied by P::box" in listed and "links to GONE-1" in listed
