"""Temperature levels and differences on wires."""

import pytest

from twins import prim, problems, program, run, samples, wire, write_twin

FILES = {
    "Kinds.mo": """package Kinds
          type Rise = Real(final unit = "K") annotation(absoluteValue = false);
          type Level = Real(final unit = "K") annotation(absoluteValue = true);
        end Kinds;""",
    "Source.mo": """model Source "é"
          type Small = Kinds.Rise(max = 10);
          output Kinds.Rise first = 5, second(start = 1) = 5;
          output Small derived[2] = {5, 5};
          output Real marked(unit = "K") = 5 annotation(absoluteValue = false), plain(unit = "K") = 300;
          output Kinds.Level level = 5;
        end Source;""",
    "Sink.mo": """model Sink
          input Real plain(unit = "degC") = 0;
          input Kinds.Rise rise = 0;
          input Kinds.Level level = 0;
        end Sink;""",
}


def twin(folder, source, sink, *lines, on_source=""):
    sink = program("B", "Sink.mo", wire(f"inputs:{sink}", f"/A.outputs:{source}"), *lines)
    return write_twin(folder, program("A", "Source.mo", on_source) + sink, FILES)


@pytest.mark.parametrize(
    ("source", "expected"), [("first", 5), ("second", 5), ("derived_2", 5), ("marked", 5), ("plain", 26.85)]
)
def test_a_difference_takes_no_offset(tmp_path, source, expected):
    assert samples(run(twin(tmp_path, source, "plain"), 0))["/B.plain"][0] == pytest.approx(expected)


def test_a_difference_stays_one_through_other_ports(tmp_path):
    def port(name, unit, source):
        return prim(name, f'double outputs:v (customData = {{string unit = "{unit}"}})', wire("outputs:v", source))

    chain = port("B", "degC", "/A.outputs:first") + port("C", "", "/B.outputs:v") + port("D", "degF", "/C.outputs:v")
    folder = write_twin(tmp_path, program("A", "Source.mo") + chain, FILES)
    assert samples(run(folder, 0))["/D.v"][0] == pytest.approx(9)


@pytest.mark.parametrize(("source", "sink", "offset"), [("level", "rise", -2), ("first", "level", 290)])
def test_levels_and_differences_meet_only_through_a_reference(tmp_path, capsys, source, sink, offset):
    assert [code for code, *_ in problems(capsys, twin(tmp_path, source, sink))] == ["unit-mismatch"]
    mended = twin(tmp_path, source, sink, f"double lunco:offset:{sink} = {offset}")
    assert samples(run(mended, 0))[f"/B.{sink}"][0] == 5 + offset


def test_the_scene_can_say_what_the_model_left_unsaid(tmp_path, capsys):
    said = 'double outputs:{} (customData = {{string unit = "delta_K"}})'
    assert problems(capsys, twin(tmp_path, "plain", "rise"))
    assert not problems(capsys, twin(tmp_path, "plain", "rise", on_source=said.format("plain")))
    assert len(problems(capsys, twin(tmp_path, "level", "plain", on_source=said.format("level")))) == 1
