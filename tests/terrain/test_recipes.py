import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from terrain.rasters import DEM, R, ground, source, standing
from twins import problems

PLACE = "latitude = 0\nlongitude = 0\nheight = 100\n[[tile]]\nsize = 4000\nspacing = 5\n"
HILLS = "[hills]\nlongest = 800\nslope = 0.05\n"
CRATERS = "[craters]\nlargest = 300\ncover = 0.1\n"


def generated(folder, text):
    (folder / "t.toml").write_text(text)
    return ground(folder / "t.toml")


def test_placed_features_have_their_stated_sizes(tmp_path):
    hill = "[[hill]]\neast = 1000\nnorth = 0\ndiameter = 400\nheight = 50\n"
    found = generated(tmp_path, PLACE + hill + "[[crater]]\neast = 0\nnorth = 1000\ndiameter = 400\ndepth = 50\n")
    assert found.heights(0.0, np.array([1000, 1100, 1200]) / R) == pytest.approx([150, 125, 100], abs=0.01)
    assert found.heights(np.array([1000, 1200, 1400]) / R, 0.0) == pytest.approx([60, 110, 100], abs=0.01)


def test_each_halving_of_the_hills_adds_the_stated_slope(tmp_path):
    heights = generated(tmp_path, PLACE + HILLS).models[0].read(0, 0, 801, 801)
    slope = np.sqrt(np.mean(np.square(np.diff(heights, axis=0))) + np.mean(np.square(np.diff(heights, axis=1)))) / 5
    assert slope == pytest.approx(0.05 * math.sqrt(6), rel=0.15)  # from 800 m to 25 m


def test_a_flat_is_level_and_a_seed_changes_the_rest(tmp_path):
    text = PLACE + HILLS + CRATERS + "[[flat]]\neast = 0\nnorth = 0\ndiameter = 100\n"
    one, two = (generated(tmp_path, f"seed = {seed}\n{text}").models[0].read(300, 300, 201, 201) for seed in (1, 20))
    assert np.ptp(one[94:107, 94:107]) == 0
    assert np.std(one - two) > 1


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 199), st.integers(0, 199), st.integers(1, 100))
def test_a_height_does_not_depend_on_the_window_that_holds_it(tmp_path_factory, top, left, size):
    (model,) = generated(tmp_path_factory.mktemp("recipe"), PLACE + HILLS + CRATERS).models
    assert (model.read(top, left, size, size) == model.read(0, 0, 300, 300)[top:, left:][:size, :size]).all()


@pytest.mark.parametrize("line", ["spacng = 1", "spacing = 0", "spacing = nan", 'spacing = "5 m"'])
def test_a_mistake_is_refused_at_its_line(tmp_path, capsys, line):
    twin = standing(tmp_path, DEM, source("t.toml"), files={"t.toml": f"{PLACE}[[tile]]\nsize = 9\n{line}\n"})
    assert problems(capsys, twin) == [("bad-terrain", "t.toml", line)]
