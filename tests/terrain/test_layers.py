import math

import numpy as np
import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.run.setup import set_up
from terrain.rasters import DEM, SITE, R, pds, source, standing, tiff
from twins import prim, problems

RAMP = 500 + np.tile(np.arange(-10.0, 11), (21, 1))
A = source("a.tif")
NORTH = "double lunco:anchor:lat = 0.001"
SCALED = "double3 xformOp:scale = (1, 2, 1)", 'uniform token[] xformOpOrder = ["xformOp:scale"]'
MOVED = "double3 xformOp:translate = (0, 5, 0)", 'uniform token[] xformOpOrder = ["xformOp:translate"]'


def mission(twin):
    return set_up(Launch(str(twin))).assembly.mission


def test_luncosims_folder_is_in_local_metres_around_its_standard_parallel(tmp_path, capsys):
    tiff(tmp_path / "site/materials/textures/heightmap.tif", RAMP, crs=f"+proj=eqc +lat_ts=26 +lon_0=3.6 +R={R}")
    site = "double lunco:anchor:lat = 26", "double lunco:anchor:lon = 3.6"
    layer = source("site"), "float lunco:layer:windowM = 100", "int lunco:layer:targetRes = 4"
    twin = standing(tmp_path, DEM, *layer, site=site)
    assert problems(capsys, twin) == []
    found = mission(twin)
    heights = found.surroundings.ground().under(found.site_frame(), [0, 45, 55], 0)
    assert heights == pytest.approx([0, 4.5, math.nan], abs=0.01, nan_ok=True)


@pytest.mark.parametrize(
    ("layer", "others", "code", "line"),
    [
        ((DEM, A, "float lunco:layer:windowm = 5"), {}, "unknown-attribute", "float lunco:layer:windowm = 5"),
        ((DEM, A, "float lunco:layer:windowM = -5"), {}, "bad-value", "float lunco:layer:windowM = -5"),
        ((DEM, A, "float lunco:layer:reliefScale = 2"), {}, "unknown-attribute", "float lunco:layer:reliefScale = 2"),
        ((DEM, A), {"terrain": [source("b.tif")]}, "unknown-attribute", source("b.tif")),
        ((DEM, A), {"terrain": MOVED}, "bad-value", MOVED[1]),
        ((DEM, A), {"terrain": ['token lunco:layer = "craters"']}, "unsupported", 'token lunco:layer = "craters"'),
        ((DEM, A), {"terrain": (NORTH, SITE[1])}, "bad-value", NORTH),
        ((DEM, A), {"site": (*SITE, *SCALED)}, "bad-value", SCALED[1]),
        ((A,), {}, "missing-prim", 'string lunco:assetMode = "layered"'),
        ((DEM,), {}, "missing-asset", 'def Scope "Ground"'),
        ((DEM, source("site")), {}, "missing-asset", source("site")),
        ((DEM, A), {"site": ()}, "bad-value", 'def Scope "Ground"'),
        ((DEM, A), {"site": ("double lunco:anchor:lat = 1", SITE[1])}, "terrain-edge", "double lunco:anchor:lat = 1"),
        *(
            ((DEM, A), {"site": (*SITE, line)}, "bad-value", line)
            for line in ("double lunco:anchor:height = 0", "double lunco:anchor:height = 600")
        ),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, capsys, layer, others, code, line):
    tiff(tmp_path / "a.tif", RAMP)
    assert (code, "scene.usda", line) in problems(capsys, standing(tmp_path, *layer, **others))


def test_an_image_may_not_be_a_link_out_of_the_twin(tmp_path, capsys):
    pds(tmp_path / "twin", image="../G.IMG")
    (tmp_path / "twin/G.IMG").symlink_to(tmp_path / "G.IMG")
    twin = standing(tmp_path / "twin", DEM, source("G.LBL"))
    assert problems(capsys, twin) == [("missing-asset", "scene.usda", source("G.LBL"))]


@pytest.mark.parametrize(
    ("spacing", "middle", "refused"),
    [(10, (0, 0), True), (10, (330, 0), False), (2, (9e5, 0), True), (2, (0, 0), False)],
)
def test_a_layer_that_is_never_used_is_refused(tmp_path, capsys, spacing, middle, refused):
    tiff(tmp_path / "a.tif", np.full((33, 33), 1200))
    tiff(tmp_path / "b.tif", np.full((33, 33), 1210), spacing, middle=middle)
    twin = standing(tmp_path, DEM, source("a.tif"), terrain=[prim("Other", DEM, source("b.tif"))])
    assert [code for code, *_ in problems(capsys, twin)] == ["bad-value"] * refused
