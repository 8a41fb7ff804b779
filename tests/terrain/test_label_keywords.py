"""Keywords and tags that GDAL would pass over or misread."""

import numpy as np
import pytest
from pytest import approx

from luncosim_runtime.terrain.raster import MAP_MAKER, RasterError
from luncosim_runtime.terrain.raster_files import open_raster
from terrain.rasters import LABEL, tiff

HEIGHTS = 100 + 10 * np.arange(36) + 25 * np.arange(18)[:, None]
POLAR = {"SIMPLE CYLINDRICAL": "POLAR STEREOGRAPHIC", "LATITUDE = 0": "LATITUDE = -90", "303233.5": "400"}
SHORT = {"PC_REAL": "LSB_INTEGER", "BITS = 32": "BITS = 16"}


def first_two(folder, changes, kind="<f4"):
    text = LABEL.format(pointer='"G.IMG"').replace("KILOMETER", "METER").replace("= 1737.4\n", "= 1737400\n")
    for old, new in changes.items():
        text = text.replace(old, new)
    (folder / "G.LBL").write_text(text, newline="\r\n")
    (folder / "G.IMG").write_bytes(HEIGHTS.astype(kind).tobytes())
    return open_raster(folder / "G.LBL").heights(range(1), range(2))[0].tolist()


def image(line):
    return {"  UNIT": f"{line}\nUNIT"}


def mapped(line):
    return {"  MAP_SCALE": f"{line}\nMAP_SCALE"}


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        (SHORT | image("MISSING_CONSTANT = 16#0064#"), "<i2"),
        (SHORT | image("INVALID_CONSTANT = 100"), "<i2"),
        (image("CORE_NULL = 16#42C80000#"), "<f4"),
        (image("VALID_MINIMUM = 105"), "<f4"),
    ],
)
def test_a_marked_value_is_a_hole(tmp_path, changes, kind):
    assert first_two(tmp_path, changes, kind) == approx([np.nan, 110], nan_ok=True)


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"PC_REAL": "LSB_INTEGER"}, "G.LBL:9: SAMPLE_TYPE"),
        ({"PC_REAL": "IBM_REAL"}, "SAMPLE_TYPE"),
        ({"FACTOR = 1": 'FACTOR = "N/A"'}, "no plain number"),
        ({"= 1737400": "= 1737.4 <km>"}, "by its OFFSET"),
        ({"180 <deg>": "3.14159 <rad>"}, "not applied"),
        ({"LINE_PROJECTION_OFFSET = 8.5 <pix>": ""}, "has no LINE_PROJECTION_OFFSET"),
        ({"C_AXIS_RADIUS = 1737.4": "C_AXIS_RADIUS = 1736"}, "sphere"),
        (image("SCALING_FACTOR = 2"), "also given"),
        (image("CORE_MULTIPLIER = 2"), "not applied"),
        (image("LINE_SUFFIX_BYTES = 8"), "not supported"),
        (image("LINE_DISPLAY_DIRECTION = UP"), "DOWN"),
        (mapped("LINE_LAST_PIXEL = 720"), "does not fit LINES"),
        (POLAR | mapped("MAP_RESOLUTION = 126.3 <pix/deg>"), "does not fit MAP_SCALE"),
        (POLAR | mapped("MAXIMUM_LATITUDE = -89.5"), "MAXIMUM_LATITUDE"),
    ],
)
def test_a_keyword_that_would_be_lost_is_refused(tmp_path, changes, says):
    with pytest.raises(RasterError, match=says):
        first_two(tmp_path, changes)


@pytest.mark.parametrize(
    "changes",
    [
        POLAR | mapped("MAP_RESOLUTION = 75.808 <pix/deg>\nMINIMUM_LATITUDE = -90\nMAXIMUM_LATITUDE = -89.88"),
        image('DESCRIPTION = "with\nOFFSET = 3"\n/* GAIN = 2 */\nNULL = 16#FF7FFFFB#\nMEAN = 4'),
        mapped("FIRST_STANDARD_PARALLEL = 'N/A'\nREFERENCE_LATITUDE = N/A"),
        {"= 1737400": "= 1737400 <m>"},
    ],
)
def test_a_sound_label_is_read(tmp_path, changes):
    assert first_two(tmp_path, changes) == approx([100, 110])


@pytest.mark.parametrize(
    ("tags", "says"), [({"_FillValue": 100}, "a_nodata"), ({"TIFFTAG_SOFTWARE": MAP_MAKER}, "no h")]
)
def test_a_tag_that_would_be_lost_is_refused(tmp_path, tags, says):
    with pytest.raises(RasterError, match=says):
        open_raster(tiff(tmp_path / "g.tif", HEIGHTS, tags=tags))
