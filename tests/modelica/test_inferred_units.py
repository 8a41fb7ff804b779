"""Units are followed through variables that declare none, and through the columns of tables."""

import pytest

from luncosim_runtime.modelica import ModelSource, compile_models
from modelica.bench import compile_texts

PARTS = """
  block Lag input Real u; output Real y; parameter Real k = 1, T = 2; equation der(y) = (k * u - y) / T; end Lag;
  block Held parameter Real k; output Real y = k; end Held;
  function least input Real x, top; output Real y; algorithm y := min(x, top); end least;
  function copy input Real x; output Real y; protected Real t; algorithm t := x; y := t; end copy;
  function absolute input Real x; output Real y = x; algorithm y := y + 273.15; end absolute;
  function milli input Real x; output Real y; algorithm y := x; y := 1000 * y; end milli;
  parameter Real kw(unit = "kW") = 2, w(unit = "W") = 5, c(unit = "degC") = 20, d(unit = "degC") = 9;
  parameter Real kws[3](each unit = "kW") = {1, 2, 3}, g(unit = "W/K") = 1, k(unit = "K") = 300;
  parameter Real rise(unit = "degC") = 2 annotation(absoluteValue = false);"""
SUMMED = "Real s#, y#; algorithm s# := 0; for i in 1:3 loop s# := s# + kws[i]; end for; y# := s#; public"
# The unit that z must have and one that it must not, and the declarations that it is bound to.
CASES = [
    ("kW", "W", "Held b#(k = kw);", "b#.y"),
    ("kW", "W", "Lag b#(u = kw);", "b#.y"),
    ("W", "kW", "Lag b#(u = w, k = 0.9);", "b#.y"),
    ("degC", "K", "Lag b#(u = c);", "b#.y"),
    ("kW", "W", "Real s#[3] = kws;", "sum(s#)"),
    ("W", "kW", "Real s#[2] = {kw, w};", "s#[2]"),
    ("kW", "W", SUMMED, "y#"),
    ("kJ", "J", "Real e#; equation der(e#) = kw; public", "e#"),
    ("kW", "W", "Real x#; equation 0 = kw - x#; public", "x#"),
    ("kW", "W", "Real x#; equation x# * g = kw * g; public", "x#"),
    ("kW", "W", "Real x#; equation when time > 1 then x# = kw; end when; public", "x#"),
    ("W", "kW", "Real t#, x#; algorithm t# := kw; x# := t#; t# := w; public", "t#"),
    ("kW", "W", "", "copy(copy(kw))"),
    ("W", "kW", "", "least(w, 3)"),
]
WRONG = [
    "Real z# = least(kw, w);",
    "Real x# = kw, z# = if time > 1 then x# else w;",
    "Real x# = c, z# = x# - k;",
    'Real z#(unit = "Pa") = 1.2 * 287 * c;',
    "Real x# = c, z# = w / (2 * g * x#);",
    "Real z# = g * (c - d) + 1e-8 * (c^4 - d^4);",
    "Real z# = exp(-300 / c);",
    "Real z# = sqrt(c);",
    'input Real u#; Real z#(unit = "K") = c + u#;',
    'Real x# = 5 * sin(time), y# = c + x#, z#(unit = "K") = y#;',
    'Lag b#(u = kw, k = 700); Real z#(unit = "W") = b#.y;',
]
SOUND = [
    'Held b#(k = 273.15); Real y# = c + b#.y, z#(unit = "K") = y#;',
    'Held b#(k = -20); Real y# = c + b#.y, z#(unit = "K") = y#;',
    'Lag b#(u = kw, k = 1000); Real z#(unit = "W") = b#.y;',
    'Held b#(k = 0); Real y#(unit = "kW") = b#.y, z#(unit = "W") = b#.y;',
    'Real z#(unit = "W") = milli(kw);',
    'Real x# = c + 273.15, z#(unit = "W") = g * x#;',
    "parameter Real a# = 1e-9, b# = 10 * a#; Real y# = max(kw, b#), z# = max(w, b#);",
    'Real z#(unit = "K") = absolute(c);',
    "Real z# = g * c - g * d;",
    'Real a#(unit = "W") = g * c, b#(unit = "W") = g * d, z# = a# - b#;',
    "Real z# = g * (c - 20) + g * rise;",
    'Real z#(unit = "degC") = (w * c + w * d) / (w + w);',
    'Real z#(unit = "degF") = 1.8 * c + 32;',
]


def test_each_wrong_line_is_named_and_no_sound_one():
    sound, wrong = ([f'{it[2]} Real z#(unit = "{it[side]}") = {it[3]};' for it in CASES] for side in (0, 1))
    cases = [*sound, *SOUND, *wrong, *WRONG]
    lines = "\n".join(it.replace("#", str(at)) for at, it in enumerate(cases))
    model = compile_texts(f"model M {' '.join(PARTS.split())}\n{lines}\nend M;")["M"]
    assert not isinstance(model, Exception), model
    assert {cases[it.line - 2] for it in model.unit_errors} == {*wrong, *WRONG}


STANDARD = """package Modelica
  class Handle
    extends ExternalObject;
    function constructor
      input String fileName; input Integer nHeaderLines; input Real table[:, :]; input String tableName = "rows";
      input Integer columns[:] = {2}; input Integer smoothness = 1; output Handle handle;
      external "C" handle = ModelicaStandardTables_CombiTimeTable_init3(
        fileName, tableName, table, columns, smoothness, nHeaderLines);
    end constructor;
    function destructor input Handle handle; external "C" ModelicaStandardTables_CombiTimeTable_close(handle);
    end destructor;
  end Handle;
  function read input Handle handle; input Integer column; input Real u; output Real y;
    external "C" y = ModelicaStandardTables_CombiTimeTable_getValue(handle, column, u);
  end read;
  model CombiTimeTable
    parameter String fileName = "NoName"; parameter Boolean tableOnFile = fileName <> "NoName";
    parameter Integer n = 1; parameter Real timeScale = 1, table[:, :] = [0, 0];
    parameter Handle handle = Handle(fileName, n, table); Real y = read(handle, 1, time / timeScale);
  end CombiTimeTable;
end Modelica;"""


@pytest.fixture
def tabled(tmp_path):
    (tmp_path / "Modelica.mo").write_text(STANDARD)
    headings = {"h": "t [h],P [W]", "kw": "t (s),P (kW)", "row": "t,P\\nmin,W", "sol": "t [sols],P", "bare": "t,P"}
    headings |= {"slash": "t / s,P / kW", "suffix": "time_h,power_W"}
    for name, heading in headings.items():
        (tmp_path / f"{name}.csv").write_text(heading.replace("\\n", "\n") + "\n0,1\n2,3\n")

    def compiled(*modifiers):
        lines = (
            f'Modelica.CombiTimeTable t{at}({it}); Real y{at}(unit = "W") = t{at}.y;' for at, it in enumerate(modifiers)
        )
        (tmp_path / "M.mo").write_text('model M parameter Real late(unit = "h") = 2; ' + "\n".join(lines) + " end M;")
        return compile_models([source := ModelSource(tmp_path / "M.mo", (tmp_path,))])[source]

    return compiled


def test_a_table_has_the_units_of_its_headings_and_cells(tabled):
    hours = ['fileName = "h.csv"', "table = [0, 0; late, 1]"]
    wrong = [*hours, 'fileName = "kw.csv"', 'fileName = "row.csv", n = 2', 'fileName = "slash.csv"']
    wrong.append('fileName = "suffix.csv"')
    model = tabled(*wrong, *(f"{it}, timeScale = 3600" for it in hours), 'fileName = "bare.csv"')
    assert sorted(it.line for it in model.unit_errors) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("header", "is_refused"), [("t,P", True), ("t,P,", True), ("Loads", False), ("# a, b", False)])
def test_a_row_with_more_numbers_than_headings_is_refused(tabled, tmp_path, header, is_refused):
    (tmp_path / "wide.csv").write_text(f"{header}\n0,1,200\n1,1,500\n")
    found = tabled('fileName = "wide.csv"')
    assert "3 numbers under 2 headings" in str(found) if is_refused else not found.unit_errors


def test_a_time_column_in_no_known_unit_is_refused(tabled):
    assert "sols" in str(tabled('fileName = "sol.csv"'))
