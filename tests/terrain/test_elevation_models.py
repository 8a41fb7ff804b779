import math
from pathlib import Path

import numpy as np
import pytest
import rasterio.shutil
from rasterio.warp import transform

from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.ground import NoGroundError
from luncosim_runtime.terrain.raster import RasterError
from terrain.rasters import GLOBE, LABEL, LEVEL, R, ground, pds, tiff

DATA = Path(__file__).parents[3] / "shared" / "data"
FLAT = np.full((9, 9), 250.0)
RAMP = 3.0 * np.arange(9) + 100 * np.arange(9)[:, None]
ROUGH = np.random.default_rng(1).uniform(-3, 3, (9, 9))


@pytest.mark.parametrize(
    ("crs", "latitude", "longitude", "spacing"),
    [
        ("IAU_2015:30135", -88, 222, 50),
        ("IAU_2015:30130", 85, -40, 50),
        ("IAU_2015:30100", 20, -30, 0.01),
        ("IAU_2015:30115", -30, 300, 50),
        (f"+proj=stere +lat_0=-90 +lat_ts=-80 +lon_0=30 +x_0=1000 +R={R}", -84, 10, 50),
        (f"+proj=stere +lat_0=40 +lon_0=100 +k=0.99 +R={R}", 43, 95, 50),
        (f"+proj=eqc +lat_ts=26 +lat_0=10 +lon_0=180 +R={R}", 26, 3.6, 50),
        (f"+proj=eqc +units=km +R={R}", 5, 5, 0.05),
        (f"+proj=tmerc +lon_0=20 +R={R}", 40, 22, 50),
        (f"+proj=ortho +lat_0=10 +lon_0=20 +R={R}", 15, 22, 50),
        (f"+proj=sinu +R={R}", -50, 100, 50),
    ],
)
def test_a_place_falls_on_the_pixel_that_proj_gives(tmp_path, crs, latitude, longitude, spacing):
    (x,), (y,) = transform("IAU_2015:30100", crs, [longitude], [latitude])
    found = ground(tiff(tmp_path / "a.tif", RAMP, spacing, crs, (x, y)))
    east, north = np.radians(transform(crs, "IAU_2015:30100", [x + 1.25 * spacing], [y + 2.5 * spacing]))[:, 0]
    expected = 3 * 5.25 + 100 * 1.5
    assert [found.height(north, east), *found.heights([north], [east + math.tau])] == pytest.approx([expected] * 2)
    assert found.models[0].places(1.5, 5.25)[0] == pytest.approx(north, abs=1e-12)
    assert np.isnan(found.heights(-north, [east + math.pi] * 30)).all()


@pytest.mark.parametrize(
    "written",
    [
        {"values": FLAT * 2, "dtype": "int16", "scales": 0.5, "offsets": R},
        {"values": FLAT + R, "dtype": "float64"},
        {"values": FLAT / 1000, "units": "km"},
        {"values": FLAT, "units": "Meters above datum"},
        {"values": FLAT / 1000, "units": "Elevation (km)"},
        {"values": FLAT / 1000, "offsets": R / 1000},
        {"values": (FLAT + R) / 1000, "dtype": "float64", "units": "Kilometers"},
        {"values": FLAT - 600, "crs": "+proj=eqc +R=1738000"},
    ],
)
def test_heights_are_metres_above_the_datum_however_they_are_stored(tmp_path, written):
    assert ground(tiff(tmp_path / "a.tif", **written)).height(0.0, 0.0) == pytest.approx(250, abs=1e-3)


def test_a_cog_of_points_has_its_heights_at_its_tie_points(tmp_path):
    plain = tiff(tmp_path / "a.tif", RAMP, tags={"AREA_OR_POINT": "Point"})
    rasterio.shutil.copy(plain, cog := tmp_path / "a b é#?.TIF", driver="COG")
    assert np.array([-40.0, 40.0]).tobytes() in cog.read_bytes()  # the middle of the first pixel
    assert ground(cog).height(40 / R, -40 / R) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("value", "nodata"), [(-32768, None), (-3.4e38, None), (-9999, None), (np.nan, None), (7, 7)])
def test_a_hole_reaches_no_further_than_its_neighbours(tmp_path, value, nodata):
    values = FLAT.copy()
    values[4, 5] = value
    found = ground(tiff(tmp_path / "a.tif", values, nodata=nodata))
    assert found.heights(0.0, np.array([0, 20]) / R).tolist() == [250, 250]
    for east, kind in ((1, "terrain-hole"), (46, "terrain-edge")):
        with pytest.raises(NoGroundError) as caught:
            found.known_heights(0.0, east / R)
        assert caught.value.kind == kind


@pytest.mark.parametrize("form", ["detached", "attached", "degrees"])
def test_a_global_model_has_no_seam_and_one_height_at_each_pole(tmp_path, form):
    (tmp_path / "A.IMG").write_bytes(LABEL.format(pointer=11).encode().ljust(1440) + GLOBE.tobytes())
    degrees = tiff(tmp_path / "a.tif", GLOBE * 1000, 10, "IAU_2015:30100", (180, 0))
    found = ground({"detached": pds(tmp_path), "attached": tmp_path / "A.IMG", "degrees": degrees}[form])
    heights = found.heights(math.radians(85), np.radians([15, -15, 0, 360, -1e-9, 2.5]))
    assert heights == pytest.approx([100, 3400, 1750, 1750, 1750, 875], abs=0.01)
    assert found.heights(np.radians([[90], [-90]]), [0, 1, 4]) == pytest.approx(np.repeat([[1750], [6000]], 3, 1))


def test_the_spacing_is_that_on_the_ground_at_the_site(tmp_path):
    (model,) = elevation_models(tiff(tmp_path / "a.tif", FLAT, 500e3, "IAU_2015:30135"))
    assert model.around(math.radians(-30), 1.0, 0).spacing == pytest.approx(500e3 * (1 + 0.5) / 2, rel=1e-5)


@pytest.mark.skipif(not DATA.is_dir(), reason="the public data is absent")
def test_lola_and_gld100_agree_around_the_south_pole():
    north, east = np.meshgrid(np.radians(np.linspace(-89.5, -81, 40)), np.linspace(-3, 3, 90))
    lola, gld = (ground(DATA / name).heights(north, east) for name in ("LDEM_4.LBL", "south-pole-400m.tif"))
    assert abs(np.mean(lola - gld)) < 30
    assert np.std(lola - gld) < np.std(gld) / 8


def cut(file):
    file.write_bytes(file.read_bytes()[:-2000])
    return file


def virtual(folder):
    rasterio.shutil.copy(tiff(folder / "real.tif", FLAT), folder / "a.tif", driver="VRT")
    return folder / "a.tif"


def with_overviews(file):
    with rasterio.open(file, "r+") as raster:
        raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE="other.tif")
    return file


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda at: tiff(at / "a.tif", FLAT, 0.1, "EPSG:4326"), "WGS 84, of radius 6378.14 km"),
        (lambda at: tiff(at / "a.tif", FLAT, crs="IAU_2015:49910"), "Mars"),
        (lambda at: tiff(at / "a.tif", FLAT, crs=None), "does not say where it is"),
        (lambda at: tiff(at / "a.tif", FLAT, crs="+proj=eqc +a=1738100 +b=1736000"), "ellipsoid"),
        (lambda at: tiff(at / "a.tif", [FLAT] * 3), "3 bands"),
        (lambda at: tiff(at / "a.tif", FLAT, dtype="uint8"), "hillshade"),
        (lambda at: tiff(at / "a.tif", FLAT, units="degree"), "no unit of height"),
        (lambda at: tiff(at / "a.tif", FLAT * 100), "no ground on the Moon"),
        (lambda at: tiff(at / "a.tif", ROUGH, 10e3), "look like km"),
        (lambda at: cut(tiff(at / "a.tif", np.ones((99, 99)))), "cut short"),
        (lambda at: with_overviews(tiff(at / "a.tif", FLAT)), "names another file"),
        (virtual, "another format"),
        (lambda at: pds(at, size=2500), "cut short"),
        (lambda at: pds(at, image="other"), "G.IMG, which does not exist; put it beside"),
        (lambda at: pds(at, image="g.img"), "rename g.img"),
        (lambda at: pds(at).with_suffix(".IMG"), "name its .LBL"),
        (lambda at: pds(at / "in", '"../in/G.IMG"'), "keep the image beside the label"),
        (lambda at: pds(at, '/* */ "G.IMG"'), "not understood"),
        (lambda at: pds(at, '"G.IMG"\nOBJECT = COMPRESSED_FILE\nEND_OBJECT'), "compressed image"),
        (lambda at: at / "a.vrt", "give a .tif"),
    ],
)
def test_what_is_no_lunar_elevation_model_is_refused_in_silence(tmp_path, capfd, make, words):
    file = make(tmp_path)
    with pytest.raises(RasterError, match=words):
        elevation_models(file)
    assert capfd.readouterr() == ("", "")


def plane(size, spacing, lift, east=0):
    return np.tile(lift + 0.1 * (east + spacing * (np.arange(size) - (size - 1) / 2)), (size, 1))


@pytest.mark.parametrize("margin", [0, 20])
def test_a_fine_tile_keeps_its_heights_and_meets_the_coarse_one_with_no_cliff(tmp_path, margin):
    fine = np.pad(plane(100, 2, 30), margin, constant_values=np.nan)
    found = ground(tiff(tmp_path / "c.tif", plane(40, 50, 0), 50), tiff(tmp_path / "f.tif", fine, 2))
    east = np.arange(-600, 600, 0.5)
    lift = found.heights(0.0, east / R) - 0.1 * east
    assert lift == pytest.approx(30 * np.clip(1 - (np.abs(east) - 99.5) / 200, 0, 1), abs=0.2)
    assert lift[np.abs(east) <= 99] == pytest.approx(30, abs=1e-4)
    assert [found.height(0.0, it / R) - 0.1 * it for it in east[::20]] == pytest.approx(lift[::20], abs=1e-9)


def test_tiles_side_by_side_do_not_dip_to_the_coarse_one(tmp_path):
    tiles = [tiff(tmp_path / f"{x}.tif", plane(100, 2, 30, x), 2, LEVEL, (x, 0)) for x in (-100, 100)]
    found, east = ground(tiff(tmp_path / "c.tif", plane(40, 50, 0), 50), *tiles), np.arange(-190, 190, 0.3)
    assert found.heights(0.0, east / R) == pytest.approx(30 + 0.1 * east, abs=0.11)
