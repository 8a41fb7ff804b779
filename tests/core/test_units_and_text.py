import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from luncosim_core.diagnostics import Adviser, advice
from luncosim_core.text import printable, printable_json
from luncosim_core.units import UnitError, conversion, parse_unit


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (36, "km/h", "m/s", 10),
        (20, "degC", "K", 293.15),
        (212, "degF", "°C", 100),
        (2, "degC/s", "K/min", 120),
        (1, "J/(kg.degC)", "J/(kg.K)", 1),
        (60, "rpm", "rad/s", 2 * math.pi),
        (60, "rev/min", "deg/s", 360),
        (1, "kW.h", "J", 3.6e6),
        (1, "A.h", "C", 3600),
        (50, "%", "1", 0.5),
        (1, "m/s2", "m/s^2", 1),
        (1, "Nm", "N.m", 1),
        (1, "kOhm", "V/A", 1000),
        (1, "kHz", "1/s", 1000),
    ],
)
def test_compatible_units_convert(value, source, target, expected):
    factor, offset = conversion(parse_unit(source), parse_unit(target))
    assert value * factor + offset == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("pair", [("rpm", "Hz"), ("rad/s", "Hz"), ("rpm", "1/s"), ("N", "W"), ("dB", "1")])
def test_others_do_not_in_either_direction(pair):
    for source, target in (pair, pair[::-1]):
        with pytest.raises(UnitError):
            conversion(parse_unit(source), parse_unit(target))


@given(st.text("mskgNK/.*^()-12 °%", max_size=10))
def test_any_text_is_a_unit_or_is_refused(text):
    try:
        unit = parse_unit(text)
    except UnitError as problem:
        assert repr(text) in str(problem)
    else:
        assert conversion(unit, unit) == (1, 0)


@given(st.text(st.sampled_from('a\\"\x1b\x07\r\x7f\x9b\u202eé\n')))
def test_nothing_printed_can_steer_a_terminal(text):
    as_json = printable_json(json.dumps(text, ensure_ascii=False))
    assert json.loads(as_json) == text
    assert as_json.isprintable()
    assert printable(text).replace("\n", "").isprintable()


def test_advice_finds_a_near_name_among_thousands():
    names = [f"/Rig/Part{number}" for number in range(5000)] + ["/Rig/Battery"]
    assert advice("/Rig/Batery", names, "") == "did you mean /Rig/Battery?"


def test_an_adviser_stops_searching():
    advise = Adviser()
    answers = [advise("lod", ["load"], "fix it") for _ in range(100)]
    assert (answers[0], answers[-1]) == ("did you mean load?", "fix it")
