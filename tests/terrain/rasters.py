"""Small elevation models, and scenes that stand on them."""

import numpy as np
import rasterio

from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.ground import Ground
from twins import prim, program, write_twin

R = 1_737_400.0
LEVEL = f"+proj=eqc +R={R}"
DEM = 'token lunco:layer = "dem"'
SITE = "double lunco:anchor:lat = 0", "double lunco:anchor:lon = 0"
LABEL = """PDS_VERSION_ID = PDS3
RECORD_TYPE = FIXED_LENGTH
RECORD_BYTES = 144
^IMAGE = {pointer}
TARGET_NAME = MOON
OBJECT = IMAGE
  LINES = 18
  LINE_SAMPLES = 36
  SAMPLE_TYPE = PC_REAL
  SAMPLE_BITS = 32
  UNIT = KILOMETER
  SCALING_FACTOR = 1
  OFFSET = 1737.4
END_OBJECT = IMAGE
OBJECT = IMAGE_MAP_PROJECTION
  MAP_PROJECTION_TYPE = "SIMPLE CYLINDRICAL"
  A_AXIS_RADIUS = 1737.4 <km>
  B_AXIS_RADIUS = 1737.4 <km>
  C_AXIS_RADIUS = 1737.4 <km>
  POSITIVE_LONGITUDE_DIRECTION = "EAST"
  CENTER_LATITUDE = 0 <deg>
  CENTER_LONGITUDE = 180 <deg>
  MAP_SCALE = 303233.5 <m/pix>
  LINE_PROJECTION_OFFSET = 8.5 <pix>
  SAMPLE_PROJECTION_OFFSET = 17.5 <pix>
END_OBJECT = IMAGE_MAP_PROJECTION
END
"""
GLOBE = (np.arange(36) / 10 + np.arange(18)[:, None] / 4).astype("<f4")  # in km


def tiff(file, values, spacing=10.0, crs=LEVEL, middle=(0, 0), dtype="float32", nodata=None, tags=None, **facts):
    values = np.array(values, dtype, ndmin=3)
    bands, rows, columns = values.shape
    grid = rasterio.Affine(spacing, 0, middle[0] - spacing * columns / 2, 0, -spacing, middle[1] + spacing * rows / 2)
    file.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(file, "w", "GTiff", columns, rows, bands, crs, grid, dtype, nodata) as raster:
        raster.update_tags(**tags or {})
        for name, value in facts.items():
            setattr(raster, name, [value])
        raster.write(values)
    return file


def pds(folder, pointer='"G.IMG"', image="G.IMG", size=None):
    folder.mkdir(exist_ok=True)
    (folder / image).write_bytes(GLOBE.tobytes()[:size])
    (folder / "G.LBL").write_text(LABEL.format(pointer=pointer), newline="\r\n")
    return folder / "G.LBL"


def ground(*files):
    return Ground(model for file in files for model in elevation_models(file))


def source(address):
    return f"asset lunco:layer:demSource = @{address}@"


def standing(folder, *layer, site=SITE, terrain=(), files=None):
    """A Twin with one layer, and a script that prints the ground's height 20 m east of the site."""
    layered = prim("Terrain", 'string lunco:assetMode = "layered"', *terrain, prim("Ground", *layer), kind="Xform")
    scene = prim("W", *site, 'string lunco:time:epoch = "2027-01-01"', layered, program("S", "s.rhai"), kind="Xform")
    return write_twin(folder, scene, {"s.rhai": "print(terrain_height(20.0, 0.0));", **(files or {})})
