"""Damaged, hostile and Windows-saved files, through the command line."""

import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pxr import Sdf

from luncosim_core.diagnostics import Location
from luncosim_core.folders import cache_path, read_cache, write_cache
from luncosim_runtime.fmi.archive import unpack
from luncosim_runtime.fmi.omc_files import gather
from luncosim_runtime.modelica.model import ModelSource
from twins import MANIFEST, command, write_twin

USD = "#usda 1.0\n"
CASE = "case: C\nscene: scene.usda\nverifies: R\n"
MODEL = "requirement <R> r;"


def link(target):
    return lambda path: path.symlink_to(target)


def scenes(pattern):
    return f"{MANIFEST}scenes = ['{pattern}']"


def referencing(count, *names):
    def children(at):
        return " ".join(f'def "{name}" (references = </A{at + 1}>) {{}}\n' for name in names)

    return USD + "".join(f'def "A{at}" {{ {children(at)} }}\n' for at in range(count)) + f'def "A{count}" {{}}'


def binary(damage):
    def write(path):
        layer = Sdf.Layer.CreateAnonymous()
        layer.ImportFromString(USD + 'def Xform "A" {}')
        layer.Export(str(whole := path.with_suffix(".usdc")))
        path.write_bytes(damage(whole.read_bytes()))

    return write


CLIQUE = "".join(f'def "A{at}" (inherits = [{", ".join(f"</A{to}>" for to in range(12))}]) {{}}\n' for at in range(12))
GRIDS = "case: C\nvary:\n" + "".join(f"  /A.{it}: {{grid: {{from: 0, to: 1, count: 1e6}}}}\n" for it in "abc")
ALIASES = f"a: &a [{'x, ' * 99}]\nb: &b [{'*a, ' * 99}]\nc: [{'*b, ' * 99}]"
# A file, what it holds or what makes it, the line (None for any), and words of the message.
REFUSED = [
    ("twin.toml", "", 1, "lacks"),
    ("twin.toml", MANIFEST[:-5], 5, "Unterminated"),
    ("twin.toml", MANIFEST + "[usd]", 6, "twice"),
    ("twin.toml", MANIFEST + "scenes = 3", 6, "Expected `array`"),
    ("twin.toml", MANIFEST + "scens = []", 6, "did you mean scenes"),
    ("twin.toml", MANIFEST + "a" + ".a" * 100 + " = 1", 6, "over 64 parts"),
    ("twin.toml", MANIFEST + "a = " + "9" * 5000, 6, "digits"),
    ("twin.toml", "a = " + "[" * 5000, 1, "nests"),
    ("twin.toml", "#" * (2**20 + 1), 1, "1 MiB"),
    ("twin.toml", MANIFEST.encode("utf-16"), 1, "UTF-8"),
    ("twin.toml", scenes("**/" * 5 + "a"), 6, "over 4 times"),
    ("twin.toml", scenes("..\\*"), 6, "not inside"),
    ("twin.toml", os.mkfifo, 0, "pipe"),
    ("twin.toml", link("twin.toml"), 0, "cannot read"),
    ("twin.toml", link("../outside.usda"), 0, "outside"),
    ("a.verify.yaml", "", 1, "no 'case'"),
    ("a.verify.yaml", CASE + "set: {", None, "not valid YAML"),
    ("a.verify.yaml", CASE + "case: D", 4, "also given"),
    ("a.verify.yaml", CASE + "until: [1]", 4, "single value"),
    ("a.verify.yaml", CASE + "until: \x01", 4, "character"),
    ("a.verify.yaml", CASE + "set: &a {/A.b: *a}", 4, "inside what it names"),
    ("a.verify.yaml", CASE + "set: " + "[" * 50, 4, "over 16 deep"),
    ("a.verify.yaml", CASE + "set: !!python/name:os.getpid", 4, "tags"),
    ("a.verify.yaml", ALIASES, 3, "over 200000 values"),
    ("a.verify.yaml", "#" * (4 * 2**20 + 1), 1, "4 MiB"),
    ("a.verify.yaml", CASE.replace("scene.usda", "..\\outside.usda"), 2, "outside"),
    ("a.verify.yaml", Path.mkdir, 1, "folder"),
    ("a.verify.yaml", CASE.replace(" ", "\xa0", 1), 2, "no-break space"),
    ("a.verify.YAML", CASE, 1, "rename it"),
    ("signoffs.yml", "", 1, "rename it"),
    ("signoffs.yaml", os.mkfifo, 1, "pipe"),
    ("a.study.yaml", GRIDS, 4, "points in all"),
    ("scene.usda", "", 1, "not a USD layer"),
    ("scene.usda", USD + 'def "A" {}\ndef "A" {}', 2, "Duplicate"),
    ("scene.usda", USD + 'def "A" (references = </A>) {}', 2, "Cycle detected: scene.usda</A>"),
    ("scene.usda", USD + "(subLayers = [@scene.usda@])", 2, "cycles"),
    ("scene.usda", USD + 'def "A" {\n' * 20_000, 130, "over 128 deep"),
    ("scene.usda", USD + 'def "A" { float[] a = [' + "(" * 20_000 + "]", 2, "over 128 deep"),
    ("scene.usda", USD + 'def "A" { rel a = <' + "/a.b[" * 20_000 + ">", 2, "over 128 deep"),
    ("scene.usda", referencing(100, "a"), None, "over 128 deep"),
    ("scene.usda", referencing(30, "a", "b"), None, "over 250000"),
    ("scene.usda", USD + CLIQUE, None, "over 250000"),
    ("scene.usda", USD + 'def "A" (payload = @../outside.usda@) {}', 2, "outside"),
    ("scene.usda", USD + 'def "A" (references = @`"../outside.usda"`@) {}', 2, "expression"),
    ("scene.usda", USD + '(subLayers = [@`"../outside.usda"`@])', 2, "expression"),
    ("scene.usda", USD + 'def "A" (variants = { string a = "\\xff" }) {}', 1, "UTF-8"),
    ("scene.usda", binary(lambda whole: whole[:100]), 1, "cannot read"),
    ("a.mo", "model a\nReal x = " + "(" * 20_000, 2, "over 200 deep"),
    ("a.mo", "model a\nReal x = time * sum(ones(100000, 100000));\nend a;", 2, "over 1000000"),
    ("a.mo", os.mkfifo, 0, "pipe"),
]


@pytest.mark.parametrize(("name", "content", "line", "words"), REFUSED, ids=[f"{it[0]} {it[3]}" for it in REFUSED])
def test_a_bad_file_is_refused_at_its_line(tmp_path, capsys, name, content, line, words):
    (tmp_path / "outside.usda").write_text(USD)
    twin = write_twin(tmp_path / "twin", 'def "A" {}', {"r.sysml": MODEL})
    (file := twin / name).unlink(missing_ok=True)
    content(file) if callable(content) else file.write_bytes(content.encode() if isinstance(content, str) else content)
    code, report = command(capsys, "check", file if name.endswith((".mo", ".study.yaml")) else twin)
    (found,) = [item for item in report["diagnostics"] if item["severity"] == "error"]
    assert (code, Path(found["file"]).name) == (2, name)
    assert words in found["message"]
    assert found.get("line", 0) == line if line is not None else found["line"]


def test_sublayers_cannot_multiply_without_limit(tmp_path, capsys):
    layers = {
        f"{it}{at}.usda": f"{USD}(subLayers = [@a{at + 1}.usda@, @b{at + 1}.usda@])" for at in range(30) for it in "ab"
    }
    code, report = command(capsys, "check", write_twin(tmp_path, "", layers) / "a0.usda")
    assert code == 2
    assert "over 1000 sublayers" in report["diagnostics"][0]["message"]


def test_a_twin_saved_on_windows_is_read_whole(tmp_path, capsys):
    files = {
        "twin.toml": scenes("mes scènes\\*.usda"),
        "scene.usda": USD + 'def "A" {}',
        "r.sysml": MODEL,
        "a.verify.yaml": CASE.replace("scene.usda", ".\\scene.usda"),
        "mes scènes/é.usda": USD + 'def "A" (references = @..\\scene.usda@</Absent>) {}',
    }
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    _, report = command(capsys, "check", write_twin(tmp_path, "", saved))
    (found,) = [item for item in report["diagnostics"] if item["severity"] == "error"]
    assert (found["code"], Path(found["file"]).name, found["line"]) == ("bad-composition", "é.usda", 2)


def test_a_model_reaches_no_package_outside_its_twin(tmp_path):
    (tmp_path := tmp_path / "Above").mkdir()
    (tmp_path / "package.mo").write_text("package Above end Above;")
    (tmp_path / "Linked.mo").write_text("package Linked end Linked;")
    twin = write_twin(tmp_path / "twin", "", {"M.mo": "within Above.twin; model M Real x = Above.a + Linked.b; end M;"})
    (twin / "Linked").mkdir()
    (twin / "Linked/package.mo").symlink_to(tmp_path / "Linked.mo")
    assert gather(ModelSource(twin / "M.mo", (twin,))).paths == (twin / "M.mo",)
    assert len(gather(ModelSource(twin / "M.mo", (twin, tmp_path))).paths) == 3  # as with --library


@pytest.mark.parametrize("damage", [lambda it: it[:-1], lambda it: it.replace(b"1.62", b"1.63"), lambda it: b""])
def test_a_damaged_cache_entry_is_a_miss(damage):
    write_cache("test", "g", b"1.62")
    assert read_cache("test", "g") == b"1.62"
    cache_path("test", "g").write_bytes(damage(cache_path("test", "g").read_bytes()))
    assert read_cache("test", "g") is None


def test_writers_of_one_cache_entry_leave_it_whole():
    contents = [bytes([at]) * 100_000 for at in range(40)]

    def write_then_read(content):
        write_cache("test", "shared", content)
        return read_cache("test", "shared")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_then_read, contents)) <= set(contents)


def test_a_damaged_fmu_in_the_cache_is_unpacked_again(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.fmu", "w") as archive:
        archive.writestr("resources/g", "1.62")
    (unpack(tmp_path / "a.fmu", Location()) / "resources/g").write_text("1.63")
    assert (unpack(tmp_path / "a.fmu", Location()) / "resources/g").read_text() == "1.62"
