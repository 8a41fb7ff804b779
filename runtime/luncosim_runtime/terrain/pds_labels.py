"""What must be known of a PDS3 label before GDAL follows it, and what GDAL leaves out or does not check."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from luncosim_runtime.terrain.globe import Array
from luncosim_runtime.terrain.pds_keywords import Keywords
from luncosim_runtime.terrain.projections import Projection
from luncosim_runtime.terrain.raster import RasterError

_MOST_BYTES = 2**20
_START = r"\d+(?:\s*<BYTES>)?"
_POINTER = re.compile(
    rf'\s*=\s*(?:{_START}|"([^"\n]+)"|\(\s*"([^"\n]+)"\s*(?:,\s*{_START}\s*)?\))(?=\s)', re.IGNORECASE
)
_PLAIN_NAME = re.compile(r"[^/\\:]+")
_NUMBER = re.compile(
    r"(?m)^[ \t]*+(\w++)[ \t]*+=[ \t]*+([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?![\w#:-])", re.MULTILINE
)
_PADDING = 4096  # bytes
_SLACK = 0.02  # of a stated range, since labels round
_REFUSED = {
    r"\bCOMPRESSED_FILE\b": "points to a compressed image; use the label of the product's .IMG",
    r"POSITIVE_LONGITUDE_DIRECTION\s*=\s*\W?WEST": "counts longitude westward; convert it to a GeoTIFF",
    r"COORDINATE_SYSTEM_NAME\s*=\s*\W?PRINCIPAL": "is in the principal-axis frame; use a mean-Earth product",
}


class Label(Struct, frozen=True):
    images: tuple[str, ...]  # the names of files beside it; none if the image follows the label
    unit: str
    numbers: dict[str, float]  # by keyword, with those of the image before any other
    is_alone: bool  # the image is all that the label points to in its file
    keywords: Keywords


def read_label(file: Path) -> Label:
    with file.open("rb") as stream:
        start = stream.read(_MOST_BYTES)
    text = start.partition(b"\0")[0].decode(errors="replace")
    if "PDS_VERSION_ID" not in text[:1024] and "ODL_VERSION_ID" not in text[:1024]:
        fix = "name its .LBL file" if file.suffix.lower() == ".img" else "download it again"
        raise RasterError(f"{file.name} does not begin with a PDS3 label; {fix}")
    if not re.search(r"\nEND\s*(\n|$)", text) or (len(text) == _MOST_BYTES and file.suffix.lower() == ".lbl"):
        raise RasterError(f"{file.name} has a label with no END in its first MiB; download it again")
    for pattern, message in _REFUSED.items():
        if re.search(pattern, text, re.IGNORECASE):
            raise RasterError(f"{file.name} {message}")
    names = []
    for key in re.finditer(r"\^(IMAGE|SPECTRAL_QUBE)\b", text, re.IGNORECASE):  # in comments too, so none is missed
        if not (pointer := _POINTER.match(text, key.end())):
            raise RasterError(f'{file.name} has a pointer that is not understood; write ^IMAGE = "NAME.IMG"')
        if name := pointer[1] or pointer[2]:
            _require_beside(file, name)
            names.append(name)
    image = re.search(r"\bOBJECT\s*=\s*IMAGE\s(.*?)\bEND_OBJECT", text, re.DOTALL)
    unit = re.search(r"^\s*UNIT\s*=\s*[\"']?([^\"'\r\n]*?)[\"']?\s*(/\*.*)?$", image[1] if image else "", re.MULTILINE)
    others = [it for it in _NUMBER.findall(text) if it[0] not in ("MINIMUM", "MAXIMUM")]
    numbers = {key: float(value) for key, value in others + _NUMBER.findall(image[1] if image else "")}
    is_alone = len(re.findall(r"\^\w+\s*=\s*(?:\d|\(|\"[^\"\n]*\.IMG\")", text, re.IGNORECASE)) <= 1
    if first := re.search(r'\^IMAGE\s*=\s*(?:\(\s*"[^"\n]+"\s*,\s*)?(\d+)(\s*<BYTES>)?', text, re.IGNORECASE):
        numbers["^IMAGE"] = (float(first[1]) - 1) * (1 if first[2] else numbers.get("RECORD_BYTES", 1))
    return Label(
        tuple(dict.fromkeys(names)),
        unit[1] if unit and unit[1] != "N/A" else "",
        numbers,
        is_alone,
        Keywords(file, text),
    )


def require_as_labelled(file: Path, label: Label, source: Any, projection: Projection, values: Array) -> None:
    """`values` are some of those stored. GDAL reads any bytes as the label says, though the label can tell."""
    image, stated = file.parent / next(iter(label.images), file.name), label.numbers
    label.keywords.require_agreement(math.hypot(source.transform.b, source.transform.e))
    remedy = "fetch the label and the image again, from one product"
    record, line = stated.get("RECORD_BYTES", 0), source.width * np.dtype(source.dtypes[0]).itemsize
    line += stated.get("LINE_PREFIX_BYTES", 0) + stated.get("LINE_SUFFIX_BYTES", 0)
    size = stated.get("^IMAGE", 0) + source.height * line if label.is_alone else 0
    size = max(size, stated.get("FILE_RECORDS", 0) * record)
    if size and (found := image.stat().st_size) > size + max(record, _PADDING):
        raise RasterError(f"{image.name} has {found} bytes, but {file.name} describes {size:.0f}; {remedy}")
    if len(values) and (span := stated.get("MAXIMUM", -math.inf) - stated.get("MINIMUM", math.inf)) > 0:
        least, most = stated["MINIMUM"] - _SLACK * span, stated["MAXIMUM"] + _SLACK * span
        scaled = values * source.scales[0]  # products differ in which of these the range is of
        if not any(((least <= it) & (it <= most)).all() for it in (values, scaled, scaled + source.offsets[0])):
            message = f"has values from {values.min():g} to {values.max():g}, past the MINIMUM and MAXIMUM of its label"
            raise RasterError(f"{image.name} {message}; check SAMPLE_TYPE, or {remedy}")
    if projection.turn < math.inf:  # on other maps, the stated bounds are not the sides of the image
        _require_bounds(file, stated, source, projection)
    elif source.crs.to_dict()["proj"] == "stere":
        _require_latitudes(file, stated, source, projection)


def _require_latitudes(file: Path, stated: dict[str, float], source: Any, projection: Projection) -> None:
    """They may be those of its corners, of its sides or of the data within, so they need only lie on the image."""
    columns, rows = (it.ravel() for it in np.meshgrid(*(np.linspace(0, it, 65) for it in source.shape[::-1])))
    latitudes = np.degrees(
        projection.inverse(*(np.reshape(source.transform[:6], (2, 3)) @ (columns, rows, np.ones_like(rows))))[0]
    )
    south, north = latitudes.min(), latitudes.max()
    slack = max(0.01, 2 * _SLACK * (north - south))
    for name in ("MINIMUM_LATITUDE", "MAXIMUM_LATITUDE"):
        if not south - slack <= stated.get(name, south) <= north + slack:
            message = f"has {name} = {stated[name]:g}, but its projection puts it from {south:.6g} to {north:.6g}"
            raise RasterError(f"{file.name} {message}; check its CENTER_LATITUDE, MAP_SCALE and offsets")


def _require_bounds(file: Path, stated: dict[str, float], source: Any, projection: Projection) -> None:
    left, bottom, right, top = source.bounds
    (south, north), (west, east) = np.degrees(projection.inverse(np.array([left, right]), np.array([bottom, top])))
    for span, pixels, sides in (
        (north - south, source.height, {"MINIMUM_LATITUDE": south, "MAXIMUM_LATITUDE": north}),
        (east - west, source.width, {"WESTERNMOST_LONGITUDE": west, "EASTERNMOST_LONGITUDE": east}),
    ):
        for name, found in sides.items():
            if abs(math.remainder(stated.get(name, found) - found, 360)) > max(0.01, span * max(_SLACK, 2 / pixels)):
                message = f"has {name} = {stated[name]:g}, but its projection puts that side at {found:.6g}"
                raise RasterError(f"{file.name} {message}; check its CENTER_LONGITUDE, MAP_SCALE and offsets")


def _require_beside(label: Path, name: str) -> None:
    if not _PLAIN_NAME.fullmatch(name):
        raise RasterError(f"{label.name} points to {name}; keep the image beside the label, and give only its name")
    present = sorted(it.name for it in label.parent.iterdir() if it.name.lower() == name.lower())
    if name not in present:
        fix = f"rename {present[0]} to that" if present else "put it beside the label"
        raise RasterError(f"{label.name} points to {name}, which does not exist; {fix}")
