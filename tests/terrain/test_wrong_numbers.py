"""Files that can be read, but whose numbers would be wrong."""

import math

import numpy as np
import pytest
import rasterio

from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.globe import SiteFrame, outward
from luncosim_runtime.terrain.ground import disagreement
from luncosim_runtime.terrain.raster import RasterError
from luncosim_runtime.terrain.skyline import Skyline
from luncosim_runtime.terrain.surface import Surface
from terrain.rasters import DEM, GLOBE, R, ground, pds, source, standing, tiff
from twins import prim, problems

SLOPE = 1200 + np.tile(np.arange(-16.0, 17), (33, 1))
RANGE = "  UNIT", "  MINIMUM = 0\n  MAXIMUM = 7.75\n  UNIT"
BOUNDS = "  MAP_SCALE", "  WESTERNMOST_LONGITUDE = 0 <deg>\n  MAXIMUM_LATITUDE = 90 <deg>\n  MAP_SCALE"
PDS3 = '^IMAGE = "{}"\nOBJECT = IMAGE\n SCALING_FACTOR = 0.5\n UNIT = METER\nEND_OBJECT = IMAGE\nEND\n'
ISIS = "^Core = a.tif\nGroup = Pixels\n Base = 0.0\n Multiplier = 0.5\nEnd_Group\n"
PDS4 = "<file_name>a.tif</file_name><Array_2D_Image><scaling_factor>0.5</scaling_factor></Array_2D_Image>"


def labelled(folder, image=GLOBE, *changes):
    label = pds(folder)
    for change in (RANGE, BOUNDS, *changes):
        label.write_text(label.read_text().replace(*change))
    (folder / "G.IMG").write_bytes(image.tobytes())
    return label


def tagged(file, **tags):
    with rasterio.open(file, "r+") as raster:
        raster.update_tags(1, **tags)
    return file


def beside(file, text):
    file.with_name("a.tif.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1">{text}</PAMRasterBand></PAMDataset>'
    )
    return file


def linked(file):
    file.with_name("a.tif.aux.xml").symlink_to("elsewhere")
    return file


def described(file, text, name="a.lbl"):
    file.with_name(name).write_text(text)
    return file


def masked(file):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(file, "r+") as raster:
        raster.write_mask(SLOPE.min() < SLOPE)
    return file


def smeared():
    values = SLOPE.copy()
    values[3:8, 3:8], values[4:7, 4:7] = -2000, -9999
    return values


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda at: labelled(at, np.tile(GLOBE, (2, 2))), "10368 bytes, but G.LBL describes 2592"),
        (lambda at: labelled(at, GLOBE - 2), "MINIMUM and MAXIMUM"),
        (lambda at: labelled(at, GLOBE, ("= 180", "= 0")), "WESTERNMOST_LONGITUDE = 0"),
        (lambda at: labelled(at, GLOBE, ("= 8.5", "= -8.5")), "MAXIMUM_LATITUDE = 90"),
        (lambda at: tiff(at / "a.tif", SLOPE / 1000), "look like km"),
        (lambda at: tiff(at / "a.tif", (SLOPE + R) / 1000, dtype="float64"), "look like km"),
        (lambda at: tagged(tiff(at / "a.tif", SLOPE), scale_factor=0.5), "Scale 0.5 in its tag scale_factor"),
        (lambda at: tagged(tiff(at / "a.tif", SLOPE), add_offset=9), "Offset 9"),
        (lambda at: tagged(tiff(at / "a.tif", SLOPE, units="m"), units="ft"), "ft by its tag units"),
        (lambda at: beside(tiff(at / "a.tif", SLOPE), "<Scale>0.5</Scale>"), "Scale 0.5 in a.tif.aux.xml"),
        (lambda at: beside(tiff(at / "a.tif", SLOPE), "<UnitType>ft</UnitType>"), "ft by a.tif.aux.xml"),
        (lambda at: tagged(tiff(at / "a.tif", SLOPE), SCALE=0.5), "Scale 0.5 in its tag SCALE"),
        (lambda at: described(tiff(at / "a.tif", SLOPE), PDS3.format("A.TIF")), "Scale 0.5 in a.lbl"),
        (lambda at: described(tiff(at / "a.tif", SLOPE), ISIS), "Scale 0.5 in a.lbl"),
        (lambda at: described(tiff(at / "a.tif", SLOPE), PDS4, "a.xml"), "Scale 0.5 in a.xml"),
        (lambda at: masked(tiff(at / "a.tif", SLOPE)), "a.tif.msk marks holes"),
        (lambda at: linked(tiff(at / "a.tif", SLOPE)), "is a link"),
        (lambda at: tiff(at / "a.tif", SLOPE * 10), "no ground on the Moon"),
        (lambda at: tiff(at / "a.tif", smeared(), nodata=-9999), "beside a hole"),
    ],
)
def test_a_file_that_contradicts_itself_or_the_moon_is_refused(tmp_path, make, words):
    with pytest.raises(RasterError, match=words):
        ground(make(tmp_path))


@pytest.mark.parametrize(
    ("make", "height"),
    [
        (lambda at: tagged(tiff(at / "a.tif", SLOPE), SCALE="1:50000"), 1200),
        (lambda at: described(tiff(at / "a.tif", SLOPE), PDS3.format("a.img")), 1200),
        (lambda at: described(tiff(at / "a.tif", SLOPE, scales=0.5), PDS3.format("a.tif")), 600),
        (lambda at: masked(tiff(at / "a.tif", SLOPE, nodata=SLOPE.min())), 1200),
        (labelled, 1750 + 8.5 * 250),
        (lambda at: tagged(tiff(at / "a.tif", SLOPE / 1000), units="km"), 1200),
        (lambda at: tagged(tiff(at / "a.tif", SLOPE, scales=0.5), scale_factor=0.5), 600),
        (lambda at: beside(tiff(at / "a.tif", SLOPE), '<Scale>1</Scale><MDI key="STATISTICS_MEAN">9</MDI>'), 1200),
        (lambda at: tiff(at / "a.tif", SLOPE / 1000, units="m"), 1.2),
        (lambda at: tiff(at / "a.tif", (SLOPE - 1200) / 1000), 0),
        (lambda at: tiff(at / "a.tif", SLOPE + 537.4), 1737.4),
    ],
)
def test_a_file_that_agrees_with_itself_is_read(tmp_path, make, height):
    assert ground(make(tmp_path)).height(0.0, 0.0) == pytest.approx(height, abs=0.01)


def test_a_block_that_was_never_written_is_a_hole(tmp_path):
    with rasterio.open(tiff(tmp_path / "a.tif", SLOPE)) as whole:
        profile = whole.profile | {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    with rasterio.open(tmp_path / "b.tif", "w", **profile) as sparse:
        sparse.write(np.eye(16, dtype="f4") * 2, 1, window=((0, 16), (0, 16)))
    heights = ground(tmp_path / "b.tif").heights(100 / R, np.array([-100, -50, 100]) / R)
    assert heights == pytest.approx([2, 0, math.nan], abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(("lift", "codes"), [(150, []), (1200, ["bad-value"])])
def test_layers_may_differ_by_what_the_coarse_pixels_explain(tmp_path, capsys, lift, codes):
    tiff(tmp_path / "fine.tif", SLOPE + lift)
    tiff(tmp_path / "coarse.tif", SLOPE, 400)
    twin = standing(tmp_path, DEM, source("fine.tif"), terrain=[prim("Wide", DEM, source("coarse.tif"))])
    assert [it[0] for it in problems(capsys, twin)] == codes


def rise(eye, heights, distances):
    arcs = distances / R
    return np.arctan2((R + heights) * np.cos(arcs) - R - eye, (R + heights) * np.sin(arcs))


@pytest.mark.parametrize("west", [0.0, 3.3, 7.1])
@pytest.mark.parametrize("reach", [503, 900])
def test_the_horizon_is_the_very_crest_of_the_highest_ridge(tmp_path, west, reach):
    values = np.zeros((5, 101))
    values[:, 60], values[:, 75] = 11.9, 30  # 200 and 500 m east, and nearly in line
    sky = Skyline(ground(tiff(tmp_path / "a.tif", values, 20)))
    level = math.sin(west / R), math.cos(west / R), 0
    found = sky.along(outward(0.0, -west / R), level, 0.01, -1, reach + west).known
    assert found == pytest.approx(rise(0.01, 30, 500 + west), abs=0.02 / 500)


@pytest.mark.parametrize("lift", [-60, 60])
def test_the_skyline_sees_the_coarse_ground_as_it_is_bent_to_a_fine_tile(tmp_path, lift):
    both = ground(tiff(tmp_path / "a.tif", np.full((33, 33), lift)), tiff(tmp_path / "b.tif", np.zeros((33, 33)), 200))
    distances = np.arange(0.5, 2000, 0.25)
    for east in (-1100, -500, -170, 0, 160):
        eye, level = both.height(0.0, east / R) + 2, (-math.sin(east / R), math.cos(east / R), 0)
        expected = rise(eye, both.heights(0.0, (east + distances) / R), distances).max()
        found = Skyline(both).along(outward(0.0, east / R), level, eye, -1, 2000).known
        assert found == pytest.approx(expected, abs=1e-3)


ROUGH = 1900 + np.random.default_rng(1).normal(0, 20, (33, 33))
HALF_ZERO = np.where(np.arange(33) < 20, ROUGH, 0)


@pytest.mark.parametrize(
    ("values", "facts", "says"),
    [
        (2 * ROUGH, {"tags": {"SCALING_FACTOR": "0.5"}}, "SCALING_FACTOR"),
        (ROUGH - 100, {"tags": {"OFFSET": "100"}}, "OFFSET"),
        (ROUGH / 1000, {"offsets": R}, "look like km"),
        (ROUGH, {"spacing": 0.25}, "in degrees"),
        (HALF_ZERO, {}, "a_nodata 0"),
        (HALF_ZERO.T[::-1], {}, "a_nodata 0"),
    ],
)
def test_a_file_that_belies_its_own_numbers_is_refused(tmp_path, values, facts, says):
    with pytest.raises(RasterError, match=says):
        ground(tiff(tmp_path / "a.tif", values, **{"spacing": 400.0, **facts}))


@pytest.mark.parametrize(
    ("values", "facts"),
    [
        (ROUGH / 0.3048, {"tags": {"units": "ft"}}),
        (2 * ROUGH, {"tags": {"SCALING_FACTOR": "0.5", "OFFSET": "1737400"}, "scales": 0.5}),
        (ROUGH, {"offsets": R}),
        (HALF_ZERO, {"nodata": -9999}),
        (np.where(HALF_ZERO, ROUGH[16, 16], 0), {}),
    ],
)
def test_one_that_agrees_with_itself_is_read(tmp_path, values, facts):
    found = ground(tiff(tmp_path / "a.tif", values, 400.0, **facts))
    assert found.height(0.0, 0.0) == pytest.approx(ROUGH[16, 16], abs=0.01)


@pytest.mark.parametrize("scale", [1, 2])
def test_a_lost_scale_shows_against_a_coarse_file_whose_pixels_it_spans(tmp_path, scale):
    waves = np.sin(np.arange(80) * 2 * math.pi / 20)
    hills = 1900 + 700 * (waves + waves[:, None])  # each coarse pixel holds a whole wave
    (fine,) = elevation_models(tiff(tmp_path / "a.tif", scale * hills, 400.0))
    (coarse,) = elevation_models(tiff(tmp_path / "b.tif", np.full((8, 8), 1900), 8000.0))
    assert disagreement(fine, coarse) == pytest.approx(1900 * (scale - 1), rel=0.05)


@pytest.mark.parametrize(("scale", "is_refused"), [(1.3, False), (2, True)])
def test_a_lost_scale_shows_in_the_relief_of_ground_near_the_datum(tmp_path, scale, is_refused):
    fine, coarse = (
        elevation_models(tiff(tmp_path / f"{n}.tif", np.tile(rise * (np.arange(n) - (n - 1) / 2), (n, 1)), spacing))[0]
        for n, spacing, rise in ((80, 400.0, 40 * scale), (8, 8000.0, 800))
    )
    assert bool(disagreement(fine, coarse)) == is_refused


@pytest.mark.parametrize("pole", [-1, 1])
def test_bodies_feel_the_ground_itself_where_a_maps_meridians_meet(tmp_path, pole):
    random, spacing = np.random.default_rng(1), math.tau * R / 1440
    cap = tiff(tmp_path / "a.tif", random.normal(0, 30, (4, 1440)), spacing, middle=(0, pole * 358 * spacing))
    surface = Surface(ground(cap), SiteFrame(pole * math.pi / 2, 0, 0))
    points = random.normal(size=(40, 3)) * np.geomspace(1, 8000, 40)[:, None] * (1, 0, 1)
    assert surface.gaps(points) == pytest.approx(surface.far_gaps(points), abs=0.01)
    assert [surface.gap(*it) for it in points] == pytest.approx(surface.far_gaps(points), abs=0.01)


@pytest.mark.parametrize(("height", "hill", "is_refused"), [(3800, 0, True), (900, 0, False), (3800, 900, False)])
def test_a_tile_inside_one_coarse_pixel_must_fit_the_relief_around_it(tmp_path, height, hill, is_refused):
    (fine,) = elevation_models(tiff(tmp_path / "a.tif", np.full((20, 20), height)))
    (coarse,) = elevation_models(tiff(tmp_path / "b.tif", np.tile(1900 + hill * np.arange(-4, 5), (9, 1)), 7580.0))
    assert bool(disagreement(fine, coarse)) == is_refused


def test_the_plain_lies_around_a_fine_tile_that_is_past_the_coarse_one(tmp_path):
    tiles = (
        tiff(tmp_path / "a.tif", np.zeros((9, 9)), 100),
        tiff(tmp_path / "b.tif", np.zeros((9, 9)), middle=(3000, 0)),
    )
    known, possible, _ = Skyline(ground(*tiles), 0.0).along((1, 0, 0), (0, 1, 0), 2, -1)
    assert known == possible == pytest.approx(-math.acos(R / (R + 2)), abs=1e-5)
