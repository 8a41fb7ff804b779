"""The schemas, and `check --watch`."""

import json
import re
import tomllib
from pathlib import Path

import yaml
from jsonschema import Draft202012Validator

from luncosim_tui.cli import check_watch, main

ROOT = Path(__file__).parents[2]
KINDS = {"twin.toml": "twin", "*.verify.yaml": "case", "*.study.yaml": "study", "*signoffs.yaml": "signoffs"}


def test_shipped_files_validate_and_a_misspelt_key_does_not(tmp_path):
    assert main(["init", str(tmp_path)]) == main(["schemas", str(tmp_path)]) == 0
    for file in (tmp_path / "twin.toml", tmp_path / "requirements/descent.verify.yaml"):
        assert (file.parent / re.search(r"schema[ =](\S+)", file.read_text())[1]).is_file()
    for pattern, kind in KINDS.items():
        schema = Draft202012Validator(json.loads((tmp_path / f".schemas/{kind}.schema.json").read_text()))
        folders = (tmp_path, ROOT / "requirements", ROOT / "scenarios")
        for file in (*ROOT.glob(pattern), *(it for folder in folders for it in folder.rglob(pattern))):
            text = file.read_text()  # to an editor, as to the reader, `on` is a word
            content = tomllib.loads(text) if kind == "twin" else yaml.load(text, yaml.BaseLoader)
            schema.validate(content)
            assert not schema.is_valid([{"mispelt": 1}] if kind == "signoffs" else content | {"mispelt": 1})


def test_watch_checks_once_for_each_change(tmp_path, monkeypatch, capsys):
    (file := tmp_path / "a.sysml").write_text("package P;")
    steps = [lambda: None, lambda: file.write_text("package P { part }}")]

    def sleep(_):
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    monkeypatch.setattr(check_watch.time, "sleep", sleep)
    assert main(["check", "--watch", str(file)]) == 2
    assert capsys.readouterr().err.count("watching for changes") == 2
