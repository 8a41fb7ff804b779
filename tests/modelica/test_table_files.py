import io
from contextlib import suppress

import numpy as np
import pytest
from scipy.io import savemat

from luncosim_runtime.modelica.translate.table_files import TableFileError, read_table

ROWS = [[0, 1.5], [1, -2e4], [2, 3]]
FORMATS = pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True}])


def saved(variables, **options):
    savemat(buffer := io.BytesIO(), variables, **options)
    return buffer.getvalue()


def test_a_row_of_numbers_is_not_dropped_as_a_header():
    with pytest.raises(TableFileError, match=r"t\.csv:1: this row of numbers would be dropped"):
        read_table(b"0,10\r\n1,20\r\n", "t.csv", "x", ",", 1)
    for heading in (b"t,2030", b"1"):
        assert read_table(heading + b"\n1,20\n", "t.csv", "x", ",", 1).tolist() == [[1, 20]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it(encoding, newline):
    def content(text):
        return text.replace("\n", newline).encode(encoding)

    text = "#1\ndouble a(1,1)\n9\n\nfloat tab( 3, 2 ) # °C\n0, +1.5; 1\n\t-2.e4 # é\n2 3\ndouble b(1,1)\n7"
    assert read_table(content(text), "t.txt", "tab").tolist() == ROWS
    assert read_table(content('t;"T; °C"\n0;1.5\n1; -2e4;\n2;"3"\n;\n'), "t.CSV", "NoName", ";", 1).tolist() == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.txt", b"double tab(1,1)\n1", "t.txt:1: .*#1"),
        ("t.txt", b"#1\ndouble tab(2,2)\n1 2\n3", "t.txt:2: .* 3 numbers"),
        ("t.txt", b"#1\ndouble tab(1,2)\n1 2\n3 4", "t.txt:2: .* 4 numbers"),
        ("t.txt", b"#1\ndouble tab(1,2)\n\n1 x", "t.txt:4: 'x'"),
        ("t.txt", b"#1\ndouble tab1(1,1)\n1", "no table tab.*tab1"),
        ("t.csv", b"t,y\n0,1", "t.csv:1: .*nHeaderLines"),
        ("t.csv", b"0,1\n1\n", "t.csv:2: .* 1 numbers"),
        ("t.csv", b"0,1,2\n1,,3\n", "t.csv:2: ''"),
        ("t.csv", "0,1".encode("utf-16"), "UTF-8"),
        ("t.mat", b"MATLAB 7.3 MAT-file", "-v7"),
        ("t.mat", saved({"tab": np.array([[1j]])}), "real numbers"),
    ],
)
def test_a_mistake_is_named_with_its_line(name, content, message):
    with pytest.raises(TableFileError, match=message):
        read_table(content, name, "tab")


@FORMATS
def test_matlab_files(options):
    content = saved({"note": "text", "whole": np.array([[1, 2]], np.int16), "tab": np.array(ROWS)}, **options)
    assert read_table(content, "t.mat", "tab").tolist() == ROWS
    assert read_table(content, "t.mat", "whole").tolist() == [[1, 2]]


def test_a_field_of_a_struct():
    assert read_table(saved({"s": {"a": 1, "t": {"tab": np.array(ROWS)}}}), "t.mat", "s.t.tab").tolist() == ROWS


@FORMATS
def test_a_file_that_is_cut_short_never_gives_other_numbers(options):
    content = saved({"tab": np.array(ROWS)}, **options)
    for size in range(len(content)):
        with suppress(TableFileError):
            assert read_table(content[:size], "t.mat", "tab").tolist() == ROWS
