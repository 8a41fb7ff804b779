"""A run against the log of a test."""

import numpy as np
import pytest

from luncosim_tui.cli import main
from twins import command, program, run, write_twin

PLATE = """model Plate output Real temp(unit="K", start=300, fixed=true); output Real load(unit="W") = 100 * time;
equation der(temp) = 2; end Plate;"""
TIMES = np.array([0.013, 0.21, 0.5, 0.777, 1.0, 1.4])
ERRORS = np.array([0.1, -0.2, np.nan, 0.4, 0.0, 9.0])


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    scene = program("Plate", "Plate.mo", "double outputs:temp", "double outputs:load")
    return run(write_twin(tmp_path_factory.mktemp("plate"), scene, {"Plate.mo": PLATE}), 1).record


def log_at(folder, late=0.0):
    cells = zip((TIMES + late) * 1000, 26.85 + 2 * TIMES - ERRORS, TIMES / 10, strict=True)
    rows = (f"{time},{temp},{load},1,2" for time, temp, load in cells)
    (folder / "log.csv").write_text("\n".join(["time [ms],Temp [degC],P1 [kW],load [V],wind [m/s]", *rows]))
    return folder / "log.csv"


def test_units_offset_and_gaps(tmp_path, capsys, record):
    code, found = command(capsys, "diff", record, log_at(tmp_path, 60), "--offset=-1min", "--pair", "P1=/Plate.load")
    temp, load = found["pairs"]
    assert (code, found["outside"], temp["port"], temp["rows"], temp["gaps"]) == (0, 1, "/Plate.temp", 4, 1)
    assert (temp["largest"], temp["time"], temp["rms"]) == pytest.approx((0.4, 0.777, (0.21 / 4) ** 0.5))
    assert abs(load["largest"]) < 1e-9
    assert [it["column"] for it in found["unmatched"]] == ["load", "wind"]


def test_a_run_agrees_with_its_export(tmp_path, capsys, record):
    main(["export", str(record), "--out", str(tmp_path / "own.csv")])
    capsys.readouterr()
    found = command(capsys, "diff", tmp_path / "own.csv", record)[1]
    assert [it["largest"] for it in found["pairs"]] == [0, 0]
    assert not found["unmatched"]


@pytest.mark.parametrize("option", ["--offset=1h", "--pair=wind=/Plate.load", "--pair=P2=/Plate.load", "--pair=P1"])
def test_what_cannot_be_compared_is_refused(tmp_path, capsys, record, option):
    assert command(capsys, "diff", record, log_at(tmp_path), option)[0] == 2
