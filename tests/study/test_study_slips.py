"""Slips in a study's file that would quietly make other runs than were meant."""

import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.study.studyfile import read_study_file


def read(folder, text):
    (file := folder / "a.study.yaml").write_text(f"case: C\n{text}\n")
    return read_study_file(file)


@pytest.mark.parametrize("grid", ["[500, 1,000]", "[500,1,000]", "[2,5, 3,5]", "[1,5 W, 2 W]"])
def test_a_comma_within_a_number_is_refused(tmp_path, grid):
    with pytest.raises(InputError, match="is read as two values"):
        read(tmp_path, f"vary:\n  /A.inputs:p: {{grid: {grid}}}")


@pytest.mark.parametrize("grid", ["[1,20,300]", "[1, 20, 300]", "[1.0,20, 300]"])
def test_a_list_needs_no_spaces(tmp_path, grid):
    assert read(tmp_path, f"vary:\n  /A.inputs:p: {{grid: {grid}}}").vary[0].draw.values == (1, 20, 300)


@pytest.mark.parametrize("changes", ["", ", set: {/A.inputs:p: 3}"])
def test_two_variants_that_are_alike_are_refused(tmp_path, changes):
    with pytest.raises(InputError, match="hot changes just what cold does"):
        read(tmp_path, f"variants:\n- {{name: cold{changes}}}\n- {{name: hot{changes}}}")


@pytest.mark.parametrize(("mean", "deviation"), [("50 W", 1), ("-4 kW", 0.08), ("50 %", 2)])
def test_a_deviation_in_percent_is_of_the_mean_unless_that_is_in_percent(tmp_path, mean, deviation):
    (varied,) = read(tmp_path, f"runs: 2\nvary:\n  /A.inputs:p: {{normal: [{mean}, 2 %]}}").vary
    assert varied.draw.deviation == pytest.approx(deviation)


@pytest.mark.parametrize("mean", ["20 degC", "290 K", "30 dBm", "50"])
def test_a_level_or_a_bare_mean_takes_no_deviation_in_percent(tmp_path, mean):
    with pytest.raises(InputError, match=r"/A\.inputs:p"):
        read(tmp_path, f"runs: 2\nvary:\n  /A.inputs:p: {{normal: [{mean}, 2 %]}}")


@pytest.mark.parametrize("second", ["set: {/A.inputs:P: 90}", "set: {/A.inputs:Q: 25}"])
def test_some_variant_must_keep_the_studys_own_value(tmp_path, second):
    path = tmp_path / "a.study.yaml"
    text = "case: C\nset: {/A.inputs:P: 90}\nvariants:\n- {name: a, set: {/A.inputs:P: 20}}\n- {name: b, %s}\n"
    path.write_text(text % second)
    assert len(read_study_file(path).variants) == 2
    path.write_text(text % "set: {/A.inputs:P: 25}")
    with pytest.raises(InputError, match=r"every variant sets /A\.inputs:P too"):
        read_study_file(path)
