from pathlib import Path

from expected import check_case, worked_cases


@worked_cases(Path(__file__).parent / "cases")
def test_a_python_program_runs_only_with_trust(twin, case, tmp_path, monkeypatch, capsys):
    check_case(twin, case, tmp_path, monkeypatch, capsys)
