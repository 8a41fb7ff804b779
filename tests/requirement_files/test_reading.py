import io
import zipfile

import pytest
from lxml import etree
from openpyxl import Workbook

from exports import OBJECTS, OUTLINE, ROVER, export, shall
from luncosim_runtime.control.readers.review import excerpt
from luncosim_runtime.requirement_files.xhtml import plain_text
from luncosim_runtime.verification import load_plan
from luncosim_runtime.verification.gaps import gaps
from luncosim_runtime.verification.statements import statements
from twins import command, program, write_twin

BUS = 'model Bus\n  output Real power(unit = "W") = 80;\n  output Real volts(unit = "V") = 22;\nend Bus;'
CASE = (
    "case: {0}\nverifies: [{1}]\nscene: scene.usda\nuntil: 0.1\ncriteria:\n  {1}: {2}\nmeasures:\n  x: {{port: {3}}}\n"
)


def plan_with(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_plan(folder, [folder])


def described(plan):
    return {element.id: statement for element, statement in statements(plan).items()}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def book(hidden=(), **sheets):
    made = Workbook()
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    made.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.reqif", ROVER),
        ("a.reqif", ROVER.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.reqif", ROVER.replace("UTF-8", "UTF-16").encode("utf-16")),
        ("a b.reqifz", zipped({"in/a.reqif": ROVER, "picture.png": "x"})),
    ],
    ids=["plain", "windows", "utf-16", "archive"],
)
def test_reqif_gives_ids_text_hierarchy_attributes_links_and_lines(tmp_path, name, content):
    plan = plan_with(tmp_path, {name: content})
    found, load = described(plan), plan.catalog.named("PWR-1")[0]
    assert not plan.diagnostics
    assert list(found) == ["PWR", "PWR-1", "PWR-2", "OPS-1"]
    assert (load.doc, load.heading) == ("The rover shall draw at most 100 W.", "Load")
    assert (found["PWR-1"].parent, found["PWR-1"].section, found["PWR-1"].metadata) == (
        "PWR",
        "Power",
        ("Status: Draft",),
    )
    assert [(it.kind, it.other) for it in found["OPS-1"].relations] == [("links to (Satisfies)", "PWR::PWR-1")]
    assert found["OPS-1"].methods == ("test",)
    shown = excerpt(tmp_path / name, load.at.line)
    assert '<SPEC-OBJECT IDENTIFIER="a-load"' in shown.lines[load.at.line - shown.first]


def test_lines_are_right_in_a_long_file(tmp_path):
    text = ROVER.replace("<SPEC-OBJECTS>", "<SPEC-OBJECTS>" + "\n" * 70_000)
    line = plan_with(tmp_path, {"a.reqif": text}).catalog.named("PWR-2")[0].at.line
    assert 'IDENTIFIER="a-bus"' in text.split("\n")[line - 1]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("at most 10<sup>3</sup> Pa of O<sub>2</sub>", "at most 10^3 Pa of O_2"),
        ('under <del>100</del><span style="text-decoration: line-through">90</span> 80&#160;W', "under 80 W"),
        ("<p>1</p><p>2<br/>3<!-- 4 --></p><ul><li>a\n b</li></ul>", "1\n2\n3\n- a b"),
        ("<table><tr><td>1</td><td>2</td></tr><tr><td>3</td><td>4</td></tr></table>", "1 | 2\n3 | 4"),
        ('see <object data="a.png">the curve</object>', "see [attachment] the curve"),
    ],
)
def test_formatted_text_keeps_its_meaning(markup, text):
    assert plain_text(etree.fromstring(f"<div>{markup}</div>")) == text


def test_a_workbook_gives_each_sheet_and_says_which_it_leaves_out(tmp_path):
    power = [
        ["Rover requirements"],
        ["Req. ID", "Title", "Text", "Parent", "Type", "Derived from", "Owner"],
        [None, "Battery"],
        ["N", None, "For background.", None, "Information"],
        [7, "Depth", "It shall keep a reserve.", "T-1", None, "M-1; X-9", "Power team"],
    ]
    thermal = [["ID", "Text"], ["T-1", "It shall last."]]
    content = book(["Old"], Cover=[["Issue", "Date"], ["A", "May"]], Power=power, Thermal=thermal, Old=thermal)
    model = "package M { requirement <'M-1'> m; part rover; satisfy '7' by rover; }"
    plan = plan_with(tmp_path, {"a.requirements.xlsx": content, "~$a.requirements.xlsx": "lock", "m.sysml": model})
    found = described(plan)
    assert sorted(found) == ["7", "M-1", "T-1"]
    assert (found["7"].parent, found["7"].section, found["7"].metadata) == ("T-1", "Battery", ("Owner: Power team",))
    assert {(it.kind, it.other) for it in found["7"].relations} >= {
        ("derived from", "M::m"),
        ("satisfied by", "M::rover"),
    }
    assert [it.line for it in gaps(plan) if it.kind == "dangling" and "X-9" in it.message] == [5]
    assert [(it.severity, it.message.partition(":")[0]) for it in plan.diagnostics] == [
        ("warning", "sheet Cover"),
        ("warning", "sheet Old"),
    ]
    assert "keep a reserve" in excerpt(tmp_path / "a.requirements.xlsx", 5).lines[4]


SHEET = "a.requirements.csv"
ENTITY = '?><!DOCTYPE REQ-IF [<!ENTITY e SYSTEM "secret.txt">]>'


@pytest.mark.parametrize(
    ("files", "line", "words"),
    [
        ({SHEET: "Idd,Text\nA,It shall.\n"}, 1, "no column ID"),
        ({SHEET: "ID,Txet\nA,It shall.\n"}, 1, "no column Text"),
        ({SHEET: "ID,Text\nA,It shall.\n,It also must.\n"}, 3, "has no ID"),
        ({SHEET: "ID,Text\nA,It shall.\nTotal,\n"}, 3, "has no Text"),
        ({SHEET: "ID,Text\nA,It shall.\nA,It shall too.\n"}, 3, "also the id at"),
        ({SHEET: "ID,Text,Parent\nA,It shall.,Z\n"}, 2, "no requirement's id"),
        ({SHEET: "ID,Text,Parent\nA,It shall.,B\nB,It shall.,A\n"}, 2, "its own ancestor"),
        ({SHEET: "ID,Text\nPWR-1,It shall.\n", "a.reqif": ROVER}, 2, "also the id at"),
        ({SHEET: "ID,Text\nA,It shall.\n", "a.sysml": "requirement <A> a;"}, 2, "also the id at"),
        ({"requirements.csv": "ID,Text\n"}, 1, "mission.requirements.csv"),
        ({"a.requirement.csv": "ID,Text\n"}, 1, SHEET),
        ({"a.Requirements.CSV": "ID,Text\n"}, 1, SHEET),
        ({"a_requirements.xls": "x"}, 1, "a.requirements.xlsx"),
        ({"a.xml": ROVER}, 1, "a.reqif"),
        ({"a.reqif.zip": zipped({"a.reqif": ROVER})}, 1, "a.reqifz"),
        ({"a.reqif": ROVER.replace("?>", ENTITY).replace("100 W", "&e;"), "secret.txt": "<unclosed"}, 1, "DOCTYPE"),
        ({"a.reqif": ROVER.replace("</TITLE>", "")}, 5, "not well-formed"),
        ({"a.reqifz": zipped({"../a.reqif": ROVER})}, 1, "leads outside"),
        ({"a.reqifz": zipped({"a.txt": ""})}, 1, "holds no .reqif"),
        ({"a.reqifz": ROVER}, 1, "not a ZIP"),
    ],
)
def test_what_would_be_lost_is_refused(tmp_path, files, line, words):
    (problem,) = plan_with(tmp_path, files).diagnostics
    assert (problem.severity, problem.line) == ("error", line)
    assert words in problem.message


@pytest.mark.parametrize(
    ("files", "ids", "words"),
    [
        ({SHEET: "ID,Text,Type\nA,It shall.,Info\nB,It shall.,\n"}, ["B"], "says 'shall'"),
        ({SHEET: "ID,Text,Parnet\nA,It shall.,\n"}, ["A"], "did you mean parent"),
        ({"a.reqif": export({"x": shall("7"), "y": shall("7")})}, ["a-x", "a-y"], "an id is repeated"),
    ],
)
def test_what_looks_like_a_slip_is_told(tmp_path, files, ids, words):
    plan = plan_with(tmp_path, files | {"power_reqs.csv": "time [s],load [W]\n0,1\n"})
    assert list(described(plan)) == ids
    assert [(it.severity, words in it.message) for it in plan.diagnostics] == [("warning", True)]


def test_a_parent_follows_its_children_and_a_new_export_makes_only_changes_stale(tmp_path, capsys):
    def statuses(verb="coverage"):
        return [
            row["status"] for row in sorted(command(capsys, verb, tmp_path)[1]["requirements"], key=lambda it: it["id"])
        ]

    def export_again(**changes):
        objects = {key: given | changes.get(key, {}) for key, given in reversed(OBJECTS.items())}
        outline = {"cover": {}, "power": {"top": {"bus": {}, "load": {}}, "note": {}}}
        (tmp_path / "may.reqif").unlink(missing_ok=True)
        (tmp_path / "june.reqif").write_text(export(objects, outline, salt="b", day=2))

    files = {"Bus.mo": BUS, "may.reqif": export(OBJECTS, OUTLINE)}
    files["a.verify.yaml"] = CASE.format("Load", "PWR-1", "x <= 100 [W]", "/M.power")
    write_twin(tmp_path, program("M", "Bus.mo"), files)
    assert statuses("verify") == ["unverified", "unverified", "pass", "unverified"]  # OPS-1, PWR, PWR-1, PWR-2
    (tmp_path / "b.verify.yaml").write_text(CASE.format("Bus", "PWR-2", "x >= 20 [V]", "/M.volts"))
    assert statuses("verify") == ["unverified", "pass", "pass", "pass"]
    for method, status in (("inspection", "inconclusive"), ("test", "pass")):
        signing = "--status", "pass", "--method", method, "--by", "QA", "--reason", "seen"
        assert command(capsys, "sign", "OPS-1", tmp_path, *signing)[0] == 0
        assert statuses()[0] == status
    export_again(load={"Status": "Approved", "ReqIF.Text": "The rover shall\n draw at most 100 W."})
    assert statuses() == ["pass"] * 4
    export_again(bus={"ReqIF.Text": "The bus shall stay at 24 V or above."})
    assert statuses() == ["pass", "stale", "pass", "stale"]
    export_again(cover={"Limit": "4 d"})
    assert statuses() == ["stale", "pass", "pass", "pass"]
    (tmp_path / "b.verify.yaml").write_text(CASE.format("Bus", "PWR-2", "x >= 23 [V]", "/M.volts"))
    assert statuses("verify")[1:] == ["fail", "pass", "fail"]


def test_a_parent_with_a_criterion_of_its_own_still_needs_its_children(tmp_path, capsys):
    def statuses():
        return [row["status"] for row in command(capsys, "verify", tmp_path)[1]["requirements"]]

    files = {"Bus.mo": BUS, SHEET: "ID,Text,Parent\nA,It shall.,\nB,It shall.,A\nC,It shall.,B\n"}
    files["a.verify.yaml"] = CASE.format("Top", "A", "x <= 90 [W]", "/M.power")
    write_twin(tmp_path, program("M", "Bus.mo"), files)
    assert statuses() == ["unverified"] * 3
    (tmp_path / "c.verify.yaml").write_text(CASE.format("Leaf", "C", "x >= 20 [V]", "/M.volts"))
    assert statuses() == ["pass"] * 3
    (tmp_path / "a.verify.yaml").write_text(CASE.format("Top", "A", "x <= 70 [W]", "/M.power"))
    assert statuses() == ["fail", "pass", "pass"]


def test_a_file_outside_the_paths_is_told_of_and_is_read_when_named(tmp_path, capsys):
    manifest = 'name = "t"\nversion = "1"\n[sysml]\npaths = ["model"]\n'
    write_twin(tmp_path, "", {"twin.toml": manifest, "model/a.sysml": "", "a.reqif": ROVER})
    assert "outside [sysml] paths" in command(capsys, "coverage", tmp_path)[1]["diagnostics"][0]["message"]
    assert len(command(capsys, "coverage", tmp_path / "a.reqif")[1]["requirements"]) == 4
