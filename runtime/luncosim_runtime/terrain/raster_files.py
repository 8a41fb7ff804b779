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
from luncosim_runtime.terrain.pds_labels import read_label, require_as_labelled
from luncosim_runtime.terrain.plausible import (
    SAY_UNIT,
    require_lunar,
    require_no_zero_fill,
    require_not_km,
    require_not_sheer,
)
from luncosim_runtime.terrain.projections import projection_of
from luncosim_runtime.terrain.raster import MAP_MAKER, Raster, RasterError
from luncosim_runtime.terrain.side_notes import ALWAYS_HOLES, mask_of, noted_units, side_files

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
_AROUND_UNIT = re.compile(r"(?i)^(?:height|elevation)s?(?: in | ?[(\[])|[)\]]$| \(?(?:above|relative to) .*")
_METRES = {
    r"m|met(er|re)s?": 1.0,
    r"km|kilomet(er|re)s?": 1000.0,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"ft|foot|feet": 0.3048,
}
_MOST_HEIGHT = 20_000.0  # a value beyond this marks a hole
_SENTINELS = (-32768, -32767, -9999, 32767, 65535)
_PROBED_WHOLE, _PROBE = 2**20, 32  # in pixels
_ONE_AT_A_TIME = threading.RLock()  # an open file is for one thread


def images_of(file: Path) -> tuple[str, ...]:
    """The names of the files beside it that opening it would read."""
    return read_label(file).images if DRIVERS.get(file.suffix.lower()) == "PDS" else ()


def open_raster(file: Path) -> Raster:
    status = file.stat()
    label = read_label(file) if DRIVERS[file.suffix.lower()] == "PDS" else None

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
            if label:
                raw[label.keywords.holes(raw, np.dtype(opened(os.getpid()).dtypes[0]))] = np.nan
            elif (raw == 0).any():
                _mark_unwritten(opened(os.getpid()), rows, columns, raw)
        return raw

    with _reading(file):
        source = opened(os.getpid())
        _require_heights(file, source)
        terms, radius = _projection(file, source)
        scale, offset = source.scales[0], source.offsets[0]
        units = {"the raster itself": (label and label.unit) or source.units[0], **noted_units(file, source)}
        units |= label.keywords.units() if label else {}
        spacing = math.hypot(source.transform.b, source.transform.e)
        spacing *= math.radians(radius) if terms["proj"] == "longlat" else source.crs.linear_units_factor[1]
        declares_holes = source.nodata is not None
        has_fill = declares_holes and math.isfinite(source.nodata)
    # Where the values are scaled, only the ends of their range cannot be heights.
    sentinels = _SENTINELS if abs(scale) >= 1 else ALWAYS_HOLES
    raws = [numbers(*window) for window in _probes(source.height, source.width)]
    windows = [np.where((np.abs(it) < 1e30) & ~np.isin(it, sentinels), it, np.nan) for it in raws]
    probed = np.concatenate([it[~np.isnan(it)] for it in windows])
    if label:
        require_as_labelled(file, label, source, projection_of(terms, radius), probed)
    if not (metres := _metres(file, units, offset)):
        shift = offset if offset < MOON_RADIUS / 2 else 0.0  # a radius in metres says nothing of the values' unit
        require_not_km(file, [it * scale + shift for it in windows], spacing, spacing * source.width)
        metres = 1.0
    scale, offset = scale * metres, offset * metres
    typical = float(np.median(probed)) * scale + offset if len(probed) else offset
    offset += (0 if typical > MOON_RADIUS / 2 else radius) - MOON_RADIUS  # the values may be radii
    if len(probed) and (np.abs(probed * scale + offset) > _MOST_HEIGHT).all():
        raise RasterError(f"{file.name} has values near {typical:g} m, which no ground on the Moon has; {SAY_UNIT}")

    require_not_sheer(file, [it * scale for it in windows], spacing)

    def in_metres(raw: Array) -> Array:
        with np.errstate(all="ignore"):
            found: Array = raw * scale + offset
        found[~(np.abs(found) <= _MOST_HEIGHT) | np.isin(raw, sentinels)] = np.nan
        require_lunar(file, found, has_fill or bool((np.isnan(found) & ~np.isnan(raw)).any()), spacing)
        if not declares_holes:
            require_no_zero_fill(file, np.where(np.isnan(found), np.nan, raw) * scale, spacing)
        return found

    def heights(rows: range, columns: range) -> Array:
        return unmasked(in_metres(numbers(rows, columns)), rows, columns)

    def unmasked(found: Array, rows: range, columns: range) -> Array:
        if mask:
            _require_unmasked(file, mask, source.shape, found, rows, columns)
        return found

    mask = mask_of(file)
    for raw, window in zip(raws, _probes(source.height, source.width), strict=True):
        unmasked(in_metres(raw), *window)
    return Raster(file, source.height, source.width, terms, radius, source.transform[:6], heights)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    import rasterio  # a scene with no such file does not load it

    if data := rasterio.env.PROJDataFinder().search_wheel():
        os.environ.setdefault("PROJ_DATA", data)  # the GeoTIFF reader's own PROJ looks only there, and complains aloud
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
    if source.tags().get("TIFFTAG_SOFTWARE") == MAP_MAKER:
        raise RasterError(f"{file.name} is a map that `windows` wrote, and holds no heights; name the elevation model")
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


def _require_unmasked(
    file: Path, mask: Path, shape: tuple[int, int], found: Array, rows: range, columns: range
) -> None:
    """A record does not hold the mask beside a file, so that may only agree with the file's own holes."""
    import rasterio

    with _reading(mask), rasterio.open(mask, driver="GTiff") as source:
        if source.shape != shape:
            raise RasterError(f"{mask.name} is not the size of {file.name}; remove it if it is left from another file")
        valid = source.read(1, window=((rows.start, rows.stop), (columns.start, columns.stop)))
    if not np.isnan(found[valid == 0]).all():
        fix = "put it inside with `gdal_translate --config GDAL_TIFF_INTERNAL_MASK YES`, or remove it"
        raise RasterError(f"{file.name} has heights where {mask.name} marks holes; {fix}")


def _mark_unwritten(source: Any, rows: range, columns: range, raw: Array) -> None:
    """GDAL reads a block that a sparse file leaves out as zeros."""
    down, across = source.block_shapes[0]
    for band in range(rows.start // down, (rows.stop - 1) // down + 1):
        for stack in range(columns.start // across, (columns.stop - 1) // across + 1):
            top, left = band * down - rows.start, stack * across - columns.start
            part = raw[max(top, 0) : top + down, max(left, 0) : left + across]
            if not part.any() and not source.get_tag_item(f"BLOCK_OFFSET_{stack}_{band}", "TIFF", bidx=1):
                part[:] = np.nan


def _probes(rows: int, columns: int) -> Iterator[tuple[range, range]]:
    """All of a small file, or else windows from corner to corner. A file that is cut short lacks the last."""
    if rows * columns <= _PROBED_WHOLE:
        yield range(rows), range(columns)
        return
    down, across = min(_PROBE, rows), min(_PROBE, columns)
    for top in ((rows - down) * it // 4 for it in range(5)):
        for left in ((columns - across) * it // 4 for it in range(5)):
            yield range(top, top + down), range(left, left + across)


def _metres(file: Path, units: dict[str, str], offset: float) -> float | None:
    """In one of the file's units, which are given by where they are stated. None if nothing tells."""
    found = {}
    for where, unit in ((where, unit.strip()) for where, unit in units.items() if unit):
        bare = _AROUND_UNIT.sub("", unit)
        found[where] = next((it for names, it in _METRES.items() if re.fullmatch(names, bare, re.IGNORECASE)), None)
        if not found[where]:
            raise RasterError(f"{file.name} is in {unit!r:.40}, which is no unit of height; give heights in m or km")
    # A record does not hold the file beside it, so that one may only agree.
    beside = {it.name for it in side_files(file)}
    inside = (metres for where, metres in found.items() if where not in beside)
    own = next(inside, 1000.0 if abs(offset - MOON_RADIUS / 1000) < 1 else None)
    for where in (where for where, metres in found.items() if metres != (own or 1)):
        raise RasterError(f"{file.name} is in {units[where]} by {where}, but not by the raster itself; {SAY_UNIT}")
    return own
