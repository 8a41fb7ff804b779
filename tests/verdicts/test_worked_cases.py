from pathlib import Path

from expected import check_case, worked_cases


@worked_cases(Path(__file__).parent / "cases")
def test_an_ordinary_mistake_gets_no_pass_and_its_sound_twin_does(twin, case, tmp_path, monkeypatch, capsys):
    check_case(twin, case, tmp_path, monkeypatch, capsys)
