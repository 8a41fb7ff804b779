"""Runs the worked cases: small Twins, each with an `expected.json` that gives the right answers and why."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from twins import command


def worked_cases(folder):
    files = sorted(folder.glob("*/expected.json"))
    cases = [(file.parent, case) for file in files for case in json.loads(file.read_text())]
    return pytest.mark.parametrize(("twin", "case"), cases, ids=[f"{twin.name}: {it['why']}" for twin, it in cases])


def check_case(twin, case, tmp_path, monkeypatch, capsys):
    twin = shutil.copytree(twin, tmp_path / "twin")
    for name, old, new in case.get("edit", []):
        text = (twin / name).read_text()
        assert old in text
        (twin / name).write_text(text.replace(old, new))
    if "shell" in case:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(["bash", "-c", case["shell"]], cwd=twin, env=os.environ | {"PATH": path}, capture_output=True)
    monkeypatch.chdir(twin / case.get("cwd", "."))
    code, report = command(capsys, *case["args"])
    assert not [name for name in case.get("no_files", []) if (twin / name).exists()]
    errors = [row for row in report.get("diagnostics", []) if row["severity"] == "error"]
    if code == 2 and ("no_pass" in case or case.get("or_refused")):
        assert any(row.get("line") for row in errors)
        return
    assert code == case["exit"] if "exit" in case else code < 2, errors
    first = {item["name"]: item["time"] for item in reversed(report.get("events", []))}
    assert first.keys().isdisjoint(case.get("absent", []))
    for key, found in (("events", first), ("ports", report.get("ports"))):
        for name, (value, tolerance) in case.get(key, {}).items():
            assert found[name] == pytest.approx(value, abs=tolerance)
    statuses = {row["id"]: row.get("status") for row in report.get("requirements", [])}
    for name, right in case.get("requirements", {}).items():
        assert statuses[name] in ([right] if isinstance(right, str) else right)
    assert all(statuses[name] not in ("pass", None) for name in case.get("no_pass", []))
    located = {(row["code"], Path(row["file"]).name) for row in report.get("diagnostics", []) if row.get("line")}
    assert set(case.get("diagnostics", {}).items()) <= located
