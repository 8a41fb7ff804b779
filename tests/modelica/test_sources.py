"""Which files a model reads, and when a change to the disk makes it compile again."""

import shutil
from pathlib import Path

import pytest

from luncosim_runtime.modelica import ModelSource, compile_models, sources
from luncosim_runtime.modelica.compiler import cached
from luncosim_runtime.modelica.outline import outline
from luncosim_runtime.modelica.sources import Finder
from modelica.bench import Bench

FILES = {
    "Top.mo": "model Top extends Kit.Deep.Part; Real Spare = 1; end Top;",
    "lib/Kit/package.mo": "package Kit constant Real g = 3; end Kit;",
    "lib/Kit/Deep/package.mo": "within Kit; package Deep end Deep;",
    "lib/Kit/Deep/Part.mo": "within Kit.Deep; model Part output Real y = g * Scale.k; end Part;",
    "lib/Kit/Spare.mo": "within Kit; model Spare what a mess",
    "lib/Scale.mo": "package Scale constant Real k = 2; end Scale;",
}
WITHINS = ("Kit.Deep", "Kit", "Kat.Deep")
USED = {"Top.mo", *(name for name in FILES if "Spare" not in name)}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def source_in(folder, name="Top.mo", class_name=""):
    return ModelSource(folder / name, (folder / "first", folder / "lib"), class_name)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("compiled"), FILES)
    (model,) = compile_models([source_in(folder)]).values()
    assert {str(file.relative_to(folder)) for file in model.files} == USED
    return folder


@pytest.fixture
def twin(compiled, tmp_path):
    return shutil.copytree(compiled, tmp_path / "moved")


def test_a_model_in_the_cache_reads_only_the_files_that_it_uses(twin, monkeypatch):
    read = []
    monkeypatch.setattr(sources, "read_source", lambda file: read.append(file) or file.read_text())
    assert cached(source_in(twin), Finder())
    assert sorted(str(file.relative_to(twin)) for file in read) == sorted(USED)


@pytest.mark.parametrize(
    ("name", "matters"),
    [
        *((name, True) for name in sorted(USED)),
        ("Scale.mo", True),
        ("first/Scale.mo", True),
        ("first/Kit 2.0/package.mo", True),
        ("lib/Kit/Scale.mo", True),
        ("lib/Kit/Deep/Scale/package.mo", True),
        ("lib/Kit/Deep/Scale/notes.txt", False),
        ("lib/Kit/Deep/New.mo", False),
        ("lib/Kit/Spare.mo", False),
        ("Spare.mo", False),
    ],
)
def test_a_changed_or_new_file_matters_only_if_a_name_could_lead_to_it(twin, name, matters):
    write(twin, {name: "changed"})
    assert bool(cached(source_in(twin), Finder())) != matters


def test_a_class_that_hides_another_takes_effect_and_both_versions_stay_compiled(twin, compiled):
    write(twin, {"lib/Kit/Scale.mo": "within Kit; package Scale constant Real k = 5; end Scale;"})
    assert Bench(compile_models([source_in(twin)])[source_in(twin)])["y"] == 15
    assert cached(source_in(twin), Finder()).content != cached(source_in(compiled), Finder()).content


def test_the_files_that_it_lists_are_enough(twin):
    (twin / "lib/Kit/Spare.mo").unlink()
    assert cached(source_in(twin), Finder())
    (twin / "lib/Scale.mo").unlink()
    assert not cached(source_in(twin), Finder())


def test_a_needed_file_that_is_wrong_says_how(tmp_path):
    part, scale = "lib/Kit/Deep/Part.mo", "lib/Scale.mo"
    cases = [
        (part, "within Kit; model Part end Part;", "says `within Kit;`; start it with `within Kit.Deep;`"),
        (part, "model Part end Part;", "has no `within`"),
        (part, "within Kit.Deep; model Prat end Prat;", "Kit.Deep.Part should be in this file, but it defines Prat"),
        ("first/Scale.mo", "package Scales end Scales;", "it defines Scales"),
        (scale, "package Scale end Scale; model Top end Top;", "also defines Top"),
        (scale, f"package Scale constant Real k = {'(' * 201}1{')' * 201}; end Scale;", "nest over 200 deep"),
        (scale, "package Scale " * 30_000, "nests too deeply"),
    ]
    twins = [write(tmp_path / str(at), FILES | {name: text}) for at, (name, text, _) in enumerate(cases)]
    results = compile_models(list(map(source_in, twins))).values()
    for twin, (name, _, words), result in zip(twins, cases, results, strict=True):
        assert str(result).startswith(f"{twin / name}:1")
        assert words in str(result)


def test_a_model_with_the_wrong_within_is_told_so_when_a_name_is_not_found(tmp_path):
    part = "lib/Kit/Deep/Part.mo"
    twins = [write(tmp_path / it, FILES | {part: f"within {it}; model Part Gone x; end Part;"}) for it in WITHINS]
    right, outer, absent = map(str, compile_models([source_in(it, part) for it in twins]).values())
    assert "says `within" not in right
    assert "says `within Kit;`, but is in another package's folder" in outer
    assert "says `within Kat.Deep;`, and no such package was found" in absent


def test_a_library_in_one_file_and_a_model_inside_it(tmp_path):
    library = """package Lib constant Real g = 3;
      package A model M output Real y = g; end M; end A; package B model M extends A.M(y = 2 * g); end M; end B;
    end Lib;"""
    write(tmp_path, {"lib/Lib.mo": library, "Top.mo": "model Top extends Lib.A.M; end Top;"})
    wanted = [source_in(tmp_path), *(source_in(tmp_path, "lib/Lib.mo", name) for name in ("B.M", "Lib.A.M", ""))]
    *models, unnamed = compile_models(wanted).values()
    assert [(it.name, Bench(it)["y"]) for it in models] == [("Top", 3), ("Lib.B.M", 6), ("Lib.A.M", 3)]
    assert "name one of A.M, B.M" in str(unnamed)


def test_a_failure_says_when_the_model_asks_for_another_standard_library(tmp_path):
    files = {"lib/Modelica/package.mo": 'package Modelica annotation(version = "4.1.0"); end Modelica;'}
    for name, version in (("Old", "3.2.2"), ("New", "4.0.0")):
        uses = f'annotation(uses(Modelica(version = "{version}")));'
        files[f"{name}/package.mo"] = f"package {name} {uses} end {name};"
        files[f"{name}/M.mo"] = f"within {name}; model M Modelica.Gone x; end M;"
    write(tmp_path, files)
    old, new = map(str, compile_models([source_in(tmp_path, f"{it}/M.mo") for it in ("Old", "New")]).values())
    assert "Old uses version 3.2.2 of the standard library, and this is 4.1.0" in old
    assert "--fetch Modelica-3.2.3" in old
    assert "uses version" not in new


def test_an_outline_follows_types_and_inheritance_and_edits(tmp_path):
    kinds = """package Kinds
      connector Wire = input Boolean; connector Lead Real v; flow Real i; end Lead; type Count = Integer;
      connector Plug Lead leads[3]; end Plug; record FakeInput Real a; end FakeInput;
      model Base Wire on; Plug plug; protected Lead hidden; end Base;
    end Kinds;"""
    top = "model Top import Kinds.*; extends Base(on = true); parameter Count n[2]; FakeInput r; end Top;"
    source = source_in(write(tmp_path, {"Kinds.mo": kinds, "Top.mo": top}))
    for _ in ("read", "recalled"):
        found = outline(source, Finder()).declarations
        assert {name: (it.role, it.type, it.is_array, it.has_default, it.is_pin) for name, it in found.items()} == {
            "on": ("input", "Boolean", False, True, False),
            "plug": ("other", "Real", False, False, True),
            "n": ("parameter", "Integer", True, False, False),
            "r": ("other", "Real", False, False, False),
        }
    Path(tmp_path, "Kinds.mo").write_text(kinds.replace("flow ", ""))
    assert not outline(source, Finder()).declarations["plug"].is_pin
