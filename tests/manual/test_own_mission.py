"""The files of docs/own-mission.md, on generated ground."""

import json
import re
from pathlib import Path

import pytest

from luncosim_tui.cli import main

PAGE = Path(__file__).resolve().parents[2] / "docs" / "own-mission.md"
GROUND = """latitude = -89.45
longitude = 222.8
seed = 3
tile = [{ size = 1000, spacing = 20 }, { size = 600000, spacing = 5000 }]
[hills]
longest = 30000
slope = 0.02
"""


def test_the_pages_files_verify(tmp_path, capsys, monkeypatch):
    named = r"`([\w.]+\.(?:csv|toml|usda|yaml))`[^`]*```\w+\n(.*?)```"
    for name, text in re.findall(named, PAGE.read_text(encoding="utf-8"), re.DOTALL):
        (tmp_path / name).write_text(text.replace("terrain.tif", "ground.toml"))
    (tmp_path / "ground.toml").write_text(GROUND)
    monkeypatch.chdir(tmp_path)
    assert main(["verify"]) == 0
    assert "R-3  The rover shall take two samples." in capsys.readouterr().out
    assert main(["report", "--out", "report.json"]) == 0
    rows = json.loads((tmp_path / "report.json").read_text())["requirements"]
    found = {it["id"]: (it["observed"], bool(it["thin"])) for it in rows}
    assert found["R-3"] == (2, False)
    assert found["R-4"] == (pytest.approx((15 + 2 * 4) * 1.1 + 50 * 1.2), False)
