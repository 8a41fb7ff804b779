from pathlib import Path

from expected import check_case, worked_cases


@worked_cases(Path(__file__).parent / "cases")
def test_what_is_authored_is_simulated_or_refused(twin, case, tmp_path, monkeypatch, capsys):
    check_case(twin, case, tmp_path, monkeypatch, capsys)
