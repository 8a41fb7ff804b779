"""Descriptions and archives. None of this runs an FMU."""

import subprocess
import sys

import pytest

from luncosim_core.diagnostics import InputError, Location
from luncosim_runtime.fmi import archive, description, load_fmu
from twins import command, problems

AT = Location("scene.usda", 7)
XML = "modelDescription.xml"


def refused(file):
    with pytest.raises(InputError) as caught:
        load_fmu(file, AT)
    (problem,) = caught.value.diagnostics
    assert problem.location == AT
    assert problem.message.startswith("probe.fmu ")
    return problem.message


def test_variables_have_roles_units_and_defaults(kit, version):
    variables = load_fmu(kit.pack(kit.entries(version)), AT).variables
    assert {name: (variables[name].role, variables[name].unit, variables[name].default) for name in "uknx"} == {
        "u": ("input", "m/s", 0),
        "k": ("parameter", "", 1),
        "n": ("input", "", 4),
        "x": ("output", "m", None),
    }
    assert (variables["on"].default, variables["steps"].role) == (1, "local")


def test_what_cannot_be_set_says_why(kit):
    more = """
        <UInt64 name="size" valueReference="50" causality="structuralParameter" variability="fixed" start="2"/>
        <Float64 name="v" valueReference="51" causality="input" start="7"><Dimension valueReference="50"/></Float64>
        <Float64 name="area" valueReference="52" causality="calculatedParameter"/>
        <String name="label" valueReference="53" causality="parameter"><Start value="a"/></String>
        <Float64 name="w" valueReference="54" causality="input" start="0"><Alias name="omega"/></Float64>
    """
    fmu = load_fmu(kit.pack(kit.entries(3, more=more)), AT)
    assert [fmu.variables[name].default for name in ("v[1]", "v[2]", "gains[2,1]")] == [7, 7, 3]
    reasons = {"size": "structural", "area": "calculates", "label": "String", "omega": "another name for w"}
    assert fmu.fixed.keys() == reasons.keys()
    assert all(reason in fmu.fixed[name] and name not in fmu.variables for name, reason in reasons.items())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<CoSimulation", "<ModelExchange", "offers only model exchange"),
        ("<CoSimulation", "<ScheduledExecution", "offers only scheduled execution"),
        ("</ModelV", '<Clock name="beat" valueReference="60" causality="input"/></ModelV', "has the clock beat"),
        ("</fmiModelDescription>", "", "not valid"),
        ('fmiVersion="3.0"', 'fmiVersion="4.0"', "4.0"),
        ('start="1 2 3 4"', 'start="1 2 3"', "gains has 3 start values for 4 elements"),
        ('name="y"', 'name="x"', "two variables are named x"),
        ('Dimension start="2"', 'Dimension start="99999"', "more than 1000000 values"),
        ("<fmiModelDescription", "<!DOCTYPE a><fmiModelDescription", "DOCTYPE"),
    ],
)
def test_an_unsupported_description_is_refused(kit, old, new, words):
    entries = kit.entries(3)
    assert words in refused(kit.pack(entries | {XML: entries[XML].replace(old, new)}))


def test_a_missing_binary_is_refused_with_those_that_there_are(kit, version):
    message = refused(kit.pack({XML: kit.entries(version)[XML], "binaries/win32/probe.dll": ""}))
    assert "has no binary for" in message
    assert "it has win32" in message


def test_a_binary_for_another_processor_is_refused(kit):
    entries = kit.entries(2)
    other = b"\x7fELF".ljust(18, b"\0") + (243).to_bytes(2, "little")
    assert "built for another processor" in refused(kit.pack(entries | {list(entries)[1]: other}))


@pytest.mark.parametrize("name", ["../outside", "/outside", "resources/../../outside", "..\\outside"])
def test_a_path_that_leaves_the_archive_is_refused(kit, name):
    assert "leads out of it" in refused(kit.pack(kit.entries(3) | {name: ""}))


def test_bad_archives_are_refused(kit, monkeypatch):
    assert "not an FMU" in refused(kit.pack({"readme.txt": ""}))
    file = kit.pack(kit.entries(3))
    with monkeypatch.context() as patch:
        patch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
        assert "unpacks to more than" in refused(file)
    file.write_bytes(file.read_bytes()[:500])
    assert "cannot be unpacked" in refused(file)


def test_unpacking_is_cached_by_content_and_repaired(kit):
    file = kit.pack(kit.entries(3) | {"resources/table": "1"})
    table = archive.unpack(file, AT) / "resources/table"
    first = table.stat().st_ino
    assert (archive.unpack(file, AT) / "resources/table").stat().st_ino == first
    table.unlink()
    assert archive.unpack(file, AT) == table.parents[1]
    changed = archive.unpack(kit.pack(kit.entries(3) | {"resources/table": "2"}), AT)
    assert (table.read_text(), (changed / "resources/table").read_text()) == ("1", "2")


def test_without_trust_the_wires_are_checked_and_nothing_runs(kit, capsys):
    twin = kit.twin(3, kit.prim("double inputs:gain = 1"))
    assert ("unknown-input", "scene.usda", "double inputs:gain = 1") in problems(capsys, twin)
    code, report = command(capsys, "run", kit.twin(3, kit.prim()), "--until", 1)
    assert code == 2
    assert "--trust" in report["diagnostics"][0]["message"]
    assert not (kit.folder / "calls").exists()


def test_without_fmpy_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(description, "find_spec", lambda name: None)
    assert "install luncosim-tui[fmi]" in refused(tmp_path / "probe.fmu")


def test_importing_the_package_does_not_load_fmpy():
    script = "import sys; from luncosim_runtime.fmi import *; print({'fmpy', 'OMPython'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
