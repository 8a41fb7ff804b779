"""Opens a GeoTIFF or a PDS3 image, and works out what its numbers mean."""

import math
import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from luncosim_runtime.terrain.globe import MOON_RADIUS, Array
from luncosim_runtime.terrain.pds_labels import read_label
from luncosim_runtime.terrain.raster import Raster, RasterError

# Naming the driver keeps out formats that can lead to other files or to the network.
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".lbl": "PDS", ".img": "PDS"}
_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_GEOREF_SOURCES": "INTERNAL",
    "GDAL_CACHEMAX": 64 * 2**20,
    "GDAL_ONE_BIG_READ": "NO",  # which would fill a short file with zeros
    "PROJ_NETWORK": "OFF",
}
_METRES = {
    r"m|met(er|re)s?": 1.0,
    r"km|kilomet(er|re)s?": 1000.0,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"ft|foot|feet": 0.3048,
}
_MOST_HEIGHT = 20_000.0  # the Moon's are from -9.2 to 10.8 km
_SENTINELS = (-32768, -32767, -9999, 32767, 65535)
_NOT_FLAT = 50_000.0  # over so many metres, real ground has more relief than the Moon has in km
_ONE_AT_A_TIME = threading.RLock()  # an open file is for one thread
_SAY_UNIT = "state its unit, as with `gdal_edit -units km` or `-units m`"


def images_of(file: Path) -> tuple[str, ...]:
    """The names of the files beside it that opening it would read."""
    return read_label(file).images if DRIVERS.get(file.suffix.lower()) == "PDS" else ()


def open_raster(file: Path) -> Raster:
    status = file.stat()
    is_label = DRIVERS[file.suffix.lower()] == "PDS"
    unit = read_label(file).unit if is_label else ""

    @lru_cache(1)
    def opened(_process: int) -> Any:
        """A forked process must not share a position in the file."""
        import rasterio

        if file.stat().st_mtime_ns != status.st_mtime_ns:
            raise RasterError(f"{file.name} has changed since the run began; start again")
        return rasterio.open(file, driver=DRIVERS[file.suffix.lower()])

    def numbers(rows: range, columns: range) -> Array:
        with _reading(file):
            window = (rows.start, rows.stop), (columns.start, columns.stop)
            raw: Array = opened(os.getpid()).read(1, window=window, masked=True, out_dtype="float64").filled(np.nan)
        return raw

    with _reading(file):
        source = opened(os.getpid())
        _require_heights(file, source)
        terms, radius = _projection(file, source)
        scale, offset = source.scales[0], source.offsets[0]
        unit = unit or source.units[0] or ""
        width = math.hypot(source.transform.a, source.transform.d) * source.width
    width *= math.radians(radius) if terms["proj"] == "longlat" else 1
    # Where the values are scaled, only the ends of their range cannot be heights.
    sentinels = _SENTINELS if abs(scale) >= 1 else (-32768, 32767, 65535)
    probed = np.concatenate([numbers(*window).ravel() for window in _probes(source.height, source.width)])
    probed = probed[(np.abs(probed) < 1e30) & ~np.isin(probed, sentinels)]
    metres = _metres(file, unit, offset, probed * scale + offset, width)
    scale, offset = scale * metres, offset * metres
    typical = float(np.median(probed)) * scale + offset if len(probed) else offset
    offset += (0 if typical > MOON_RADIUS / 2 else radius) - MOON_RADIUS  # the values may be radii
    if len(probed) and (np.abs(probed * scale + offset) > _MOST_HEIGHT).all():
        raise RasterError(f"{file.name} has values near {typical:g} m, which no ground on the Moon has; {_SAY_UNIT}")

    def heights(rows: range, columns: range) -> Array:
        raw = numbers(rows, columns)
        with np.errstate(all="ignore"):
            found: Array = raw * scale + offset
        found[~(np.abs(found) <= _MOST_HEIGHT) | np.isin(raw, sentinels)] = np.nan
        return found

    return Raster(file, source.height, source.width, terms, radius, source.transform[:6], heights)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    import rasterio  # a scene with no such file does not load it

    try:
        with _ONE_AT_A_TIME, rasterio.Env(**_SETTINGS), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            yield
    except (rasterio.errors.RasterioError, rasterio.errors.CRSError, OSError) as problem:
        reason = str(problem.__cause__ or problem).replace(f"{file.parent}/", "").rstrip(".")
        raise RasterError(
            f"{file.name} is cut short, damaged or of another format ({reason}); fetch it again"
        ) from None


def _require_heights(file: Path, source: Any) -> None:
    if source.tags(ns="OVERVIEWS"):
        raise RasterError(f"{file.name} names another file for its overviews; export it again without them")
    if source.count != 1:
        raise RasterError(
            f"{file.name} has {source.count} bands, so it is no elevation model; give one band of heights"
        )
    if (kind := source.dtypes[0]) in ("uint8", "int8") or kind.startswith("complex"):
        raise RasterError(f"{file.name} holds {kind} values, as a picture or a hillshade does; give the heights")
    if not source.crs or source.transform.is_identity or source.transform.is_degenerate:
        raise RasterError(f"{file.name} does not say where it is; export it with its projection inside")


def _projection(file: Path, source: Any) -> tuple[dict[str, Any], float]:
    text = source.crs.to_wkt()
    if not (body := re.search(r'(?:SPHEROID|ELLIPSOID)\["([^"]*)",([^,]+),([^,\]]+)', text)):
        raise RasterError(f"{file.name} has a projection that is on no body; export it with a lunar one")
    if abs((radius := float(body[2])) - MOON_RADIUS) > 5000:
        message = f"is on {body[1]}, of radius {radius / 1000:g} km, not on the Moon"
        raise RasterError(f"{file.name} {message}; give it a lunar system, such as IAU_2015:30135")
    if float(body[3]):
        raise RasterError(f"{file.name} is on an ellipsoid; warp it to a sphere, such as IAU_2015:30100")
    if "MOON_PA" in text:
        raise RasterError(f"{file.name} is in the principal-axis frame, 875 m from maps; use a mean-Earth product")
    if "proj" not in (terms := source.crs.to_dict()):
        raise RasterError(f"{file.name} has a projection that PROJ cannot compute; warp it to another")
    x, y = np.reshape(source.transform[:6], (2, 3)) @ (source.width / 2, source.height / 2, 1)
    if terms["proj"] == "eqc" and file.name == "heightmap.tif" and math.hypot(x, y) < 1e-3 and not terms.get("lat_0"):
        # LunCoSim's crops are in local metres from their middle, whose latitude they give as the standard parallel.
        terms = {"proj": "stere", "lat_0": terms.get("lat_ts", 0), "lon_0": terms.get("lon_0", 0), "R": radius}
    if terms["proj"] == "longlat" and abs(y) > 90:
        raise RasterError(f"{file.name} says that it is in degrees, but lies at latitude {y:g}; fix its projection")
    return terms, radius


def _probes(rows: int, columns: int) -> Iterator[tuple[range, range]]:
    """The corners, the sides and the middle. A file that is cut short lacks the last."""
    down, across = min(8, rows), min(8, columns)
    for top in (0, (rows - down) // 2, rows - down):
        for left in (0, (columns - across) // 2, columns - across):
            yield range(top, top + down), range(left, left + across)


def _metres(file: Path, unit: str, offset: float, values: Array, width: float) -> float:
    """In one of the file's units."""
    if unit:
        for names, metres in _METRES.items():
            if re.fullmatch(names, unit.strip(), re.IGNORECASE):
                return metres
        raise RasterError(f"{file.name} is in {unit!r}, which is no unit of height; give heights in m or km")
    if abs(offset - MOON_RADIUS / 1000) < 1:
        return 1000.0
    is_rough = len(np.unique(values)) > 50 and width > _NOT_FLAT
    if is_rough and any((np.abs(values - middle) < 11).all() for middle in (0, MOON_RADIUS / 1000)):
        message = (
            f"has values from {values.min():g} to {values.max():g} across {width / 1000:.0f} km, which look like km"
        )
        raise RasterError(f"{file.name} {message}; {_SAY_UNIT}")
    return 1.0
