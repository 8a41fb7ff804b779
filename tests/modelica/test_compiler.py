"""Finding a model's files, and the cache."""

import shutil
import subprocess
import sys

import pytest

from forked_compiler import fresh_compilers
from luncosim_core.diagnostics import InputError
from luncosim_core.folders import cache_path
from luncosim_runtime.modelica import ModelSource, compile_models
from modelica.bench import Bench

FILES = {
    "lib/Parts/package.mo": "package Parts constant Real g = 1.62; end Parts;",
    "lib/Parts/Deep/package.mo": "within Parts; package Deep end Deep;",
    "lib/Parts/Deep/Base.mo": "within Parts.Deep;\nmodel Base\n  output Real y = Parts.g * Other.k;\nend Base;",
    "lib/Parts/Child.mo": "within Parts; model Child extends Deep.Base; end Child;",
    "lib/Parts/Unused.mo": "within Parts; model Unused what a mess",
    "lib/Other.mo": "package Other constant Real k = 2; end Other;",
    "Top.mo": "model Top\n  extends Parts.Child;\n  Real Namesake = 1;\nend Top;",
    "Namesake.mo": "model Namesake what a mess",
    "Stray.mo": "model Stray what a mess",
    "Two.mo": "model A Real y = 1; end A;\nmodel B Real y = 2; end B;",
}


@pytest.fixture(autouse=True)
def compilers_start_as_they_do_for_users():
    with fresh_compilers():
        yield


@pytest.fixture
def twin(tmp_path):
    folder = tmp_path / "mission à deux"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def build(twin, name="Top.mo", **options):
    """The result, and the names that had to be compiled."""
    source, compiled = ModelSource(twin / name, (twin, twin / "lib"), **options), []
    return compile_models([source], compiled.append)[source], compiled


def test_packages_are_found_and_unrelated_files_do_not_matter(twin):
    model, _ = build(twin)
    assert Bench(model)["y"] == 3.24
    assert {path.name for path in model.files} == {"Top.mo", "package.mo", "Child.mo", "Base.mo", "Other.mo"}
    assert str(model.variables["y"].location) == f"{twin}/lib/Parts/Deep/Base.mo:3"
    assert build(twin, "lib/Parts/Child.mo")[0].name == "Parts.Child"


def test_the_cache_follows_content_and_nothing_else(twin):
    build(twin)
    moved = shutil.copytree(twin, twin.with_name("moved"))
    (moved / "Stray.mo").write_text("changed")
    (moved / "Top.mo").write_bytes(b"\xef\xbb\xbf" + FILES["Top.mo"].replace("\n", "\r\n").encode())
    model, compiled = build(moved)
    assert (compiled, model.variables["Namesake"].location.file) == ([], str(moved / "Top.mo"))
    (moved / "lib/Other.mo").write_text("package Other constant Real k = 4; end Other;")
    model, compiled = build(moved)
    assert (compiled, Bench(model)["y"]) == (["compiling Top"], 6.48)


def test_a_damaged_cache_entry_is_replaced(twin, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # or every later test compiles its models again
    build(twin)
    for entry in cache_path("modelica", "").iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert Bench(build(twin)[0])["y"] == 3.24


def test_an_error_in_a_package_points_there(twin):
    (twin / "Namesake.mo").unlink()
    (twin / "lib/Parts/Deep/Base.mo").write_text("within Parts.Deep;\nmodel Base\n  Real y = ;\nend Base;")
    assert str(build(twin)[0]).startswith(f"{twin}/lib/Parts/Deep/Base.mo:3")


def test_a_link_out_of_a_root_is_not_followed(twin, tmp_path):
    (twin / "Namesake.mo").unlink()
    (twin / "lib/Other.mo").rename(tmp_path / "Other.mo")
    (twin / "lib/Other.mo").symlink_to(tmp_path / "Other.mo")
    assert "Other" in str(build(twin)[0].diagnostics[0])


def test_choosing_among_classes(twin):
    assert "name one of A, B" in str(build(twin, "Two.mo")[0])
    assert "has no model C" in str(build(twin, "Two.mo", class_name="C")[0])
    assert Bench(build(twin, "Two.mo", class_name="B")[0])["y"] == 2
    assert isinstance(build(twin, "Absent.mo")[0], InputError)


def test_a_compiler_that_dies_fails_only_the_model_that_it_was_on(twin, monkeypatch):
    start, processes = subprocess.Popen, []

    def spy(*words, **options):
        processes.append(start(*words, **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", spy)
    sources = [
        ModelSource(twin / f"{name}.mo", text=f"model {name} Real y = 7; end {name};") for name in ("Lost", "Kept")
    ]
    lost, kept = compile_models(sources, lambda message: "Lost" in message and processes[-1].kill()).values()
    assert str(lost).startswith(f"{twin}/Lost.mo:1: the compiler crashed on Lost")
    assert str(lost).endswith('lunco:program:compiler = "openmodelica"')
    assert Bench(kept)["y"] == 7


def test_compiling_is_silent_and_keeps_the_front_end_out_of_the_caller(twin):
    script = (
        "import sys, pathlib; from luncosim_runtime.modelica import *;"
        "[model] = compile_models([ModelSource(pathlib.Path('Two.mo'), class_name='A')]).values();"
        "print(model.name, 'luncosim_runtime.modelica.language.flatten' in sys.modules)"
    )
    (twin / "casadi.py").write_text("raise SystemExit('a Twin must not be on the import path')")
    reply = subprocess.run([sys.executable, "-P", "-c", script], cwd=twin, capture_output=True, text=True, check=True)
    assert (reply.stdout, reply.stderr) == ("A False\n", "")
