"""Small elevation models about latitude 0 and longitude 0, where a pixel's place has a closed form."""

import numpy as np
import rasterio

from physics.stages import prim

R = 1_737_400.0


def write_tile(file, height, spacing=1.0, size=200, east=0.0):
    """`height` takes metres east and south of the site, along the datum."""
    along = (np.arange(size) - (size - 1) / 2) * spacing
    heights = np.broadcast_to(height(east + along, along[:, None]), (size, size))
    place = rasterio.Affine(spacing, 0, east - size * spacing / 2, 0, -spacing, size * spacing / 2)
    crs = f"+proj=eqc +R={R} +units=m"
    with rasterio.open(file, "w", "GTiff", size, size, 1, crs, place, "float32", nodata=-32768) as raster:
        raster.write(np.nan_to_num(heights, nan=-32768).astype("float32"), 1)
        raster.units = ["m"]
    return file


def site(*files, lines=()):
    layers = [
        prim("Xform", f"Layer{number}", 'uniform token lunco:layer = "dem"', f"asset lunco:layer:demSource = @{file}@",
             api=["LunCoTerrainLayerAPI"])
        for number, file in enumerate(files or ["dem.tif"])
    ]  # fmt: skip
    anchor = "double lunco:anchor:lat = 0", "double lunco:anchor:lon = 0", "double lunco:anchor:height = 0"
    return "\n".join([*anchor, prim("Xform", "Terrain", *lines, *layers, api=["LunCoTerrainAPI"])])


def on_datum(x, y, z):
    """East, south and height of a point of the scene."""
    radius = np.sqrt(x**2 + (R + y) ** 2 + z**2)
    return R * np.arctan2(x, R + y), R * np.arcsin(z / radius), radius - R
