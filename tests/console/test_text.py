import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from luncosim_tui.console.text.lines import fit, wrap
from luncosim_tui.console.text.numbers import VALUE_WIDTH, clock, short_number, sparkline


@given(st.text(), st.integers(0, 30), st.sampled_from(["end", "middle"]))
def test_any_text_fits_its_width_exactly(text, width, cut):
    fitted = fit(text, width, cut)
    assert cell_len(fitted) == width
    assert not {"\x1b", "\n", "\r", "\x9b"} & set(fitted)


@given(st.text("ab 月\n"), st.integers(2, 12))
def test_wrapping_loses_nothing(text, width):
    lines = wrap(text, width)
    assert all(cell_len(line) <= width for line in lines)
    assert "".join("".join(lines).split()) == "".join(text.split())


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_short_number_fits_and_keeps_its_size(value):
    text = short_number(value)
    assert len(text) <= VALUE_WIDTH
    if 0 < abs(value) < 1e-30:
        assert text == "~0"
    else:
        assert float(text) == pytest.approx(value, rel=0.005 if 0.01 < abs(value) < 1e6 else 0.34, abs=0)


@pytest.mark.parametrize(
    ("seconds", "text"), [(41.3, "00:41.3"), (59.99, "00:59.9"), (3600, "1:00:00.0"), (14 * 86400 + 61, "14d00:01:01")]
)
def test_clock(seconds, text):
    assert clock(seconds) == text


def test_sparkline():
    assert sparkline(range(7)) == "▁▂▃▄▅▆▇"
    assert sparkline([5.0, 5.0 + 1e-12]) == "▁▁"
    assert sparkline([-1e308, math.nan, 1e308]) == "▁!▇"
