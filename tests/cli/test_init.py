import shlex
from pathlib import Path

import pytest

from luncosim_runtime.scene.twin import read_twin
from luncosim_tui.cli import init, main
from twins import command


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_new_twin_lands_as_its_equations_say(tmp_path, capsys):
    twin = tmp_path / "new" / "mön [1] \"a\" 'b' @100% #2"
    code, made = command(capsys, "init", twin)
    assert code == 0
    assert {*made["files"]} == {*contents(twin)} > {*contents(Path(init.__file__).with_name("template"))}
    for name in ("check", "run", "verify"):
        code, report = command(capsys, name, twin)
        assert (code, report["diagnostics"]) == (0, [])
    (row,) = report["requirements"]
    # It settles where the engine's thrust equals its weight.
    assert (row["status"], row["margin"]) == ("pass", pytest.approx(2 - (1 + 20 * 1.62 / 100), abs=1e-4))


@pytest.mark.parametrize(
    ("folder", "name"), [("a b", "a-b"), ("月", "月"), ("...", "twin"), ('a\\"\nb', "a-b"), ("./-x", "x")]
)
def test_any_folder_gives_a_name(tmp_path, monkeypatch, capsys, folder, name):
    monkeypatch.chdir(tmp_path)
    assert main(["init", folder]) == 0
    assert read_twin(Path(folder)).manifest.name == name
    assert f"cd {shlex.quote(folder)}\n" in capsys.readouterr().out


@pytest.mark.parametrize("taken", ["twin.toml", "requirements/descent.verify.yaml", "models"])
def test_nothing_is_written_if_a_place_is_taken(tmp_path, capsys, taken):
    (tmp_path / taken).parent.mkdir(exist_ok=True)
    (tmp_path / taken).write_text("mine")
    code, report = command(capsys, "init", tmp_path)
    assert (code, [item["file"] for item in report["diagnostics"]]) == (2, [str(tmp_path / taken)])
    assert contents(tmp_path) == {taken: b"mine"}


def test_a_link_that_leads_nowhere_is_not_followed(tmp_path, capsys):
    (tmp_path / "descent.rhai").symlink_to(tmp_path / "elsewhere")
    assert command(capsys, "init", tmp_path)[0] == 2
    assert not contents(tmp_path)


def test_other_files_stay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    assert main(["init", "."]) == 0
    assert "cd " not in capsys.readouterr().out
    assert Path("notes.txt").read_text() == "mine"
