"""What tags, or an .aux.xml beside the file, say of its numbers. They must agree with the raster."""

import math
import re
from pathlib import Path
from typing import Any

from luncosim_runtime.terrain.globe import MOON_RADIUS
from luncosim_runtime.terrain.raster import RasterError

_MOST_BYTES = 2**22
_TAGS = {
    **dict.fromkeys(("scale_factor", "scaling_factor"), "Scale"),
    **dict.fromkeys(("add_offset", "offset"), "Offset"),
    **dict.fromkeys(("_fillvalue", "missing_value", "missing_constant", "nodata", "nodata_value"), "NoDataValue"),
    **dict.fromkeys(("units", "unit", "z_units", "zunits", "vertical_units", "elevation_units"), "UnitType"),
}
_OPTIONS = {"Scale": "-scale", "Offset": "-offset", "NoDataValue": "-a_nodata", "GeoTransform": "-a_ullr"}
_ELEMENT = re.compile(rf"<({'|'.join(_OPTIONS)}|UnitType)\b[^<>]{{0,200}}>\s*+([^<]++)")


def sidecar_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.aux.xml")


def noted_units(file: Path, source: Any) -> dict[str, str]:
    """By where each is stated. Any number that is stated must be the raster's own."""
    notes = [
        (f"{whose} tag {key}", _TAGS[key.lower()], text)
        for whose, tags in (("its", source.tags(1)), ("the file's", source.tags()))
        for key, text in tags.items()
        if key.lower() in _TAGS and text.strip()
    ]
    if (sidecar := sidecar_of(file)).is_symlink():  # it might lead out of the Twin
        raise RasterError(f"{sidecar.name} is a link, which is not followed; copy the file there, or remove it")
    if sidecar.is_file():
        with sidecar.open("rb") as stream:
            notes += [
                (sidecar.name, name, text)
                for name, text in _ELEMENT.findall(stream.read(_MOST_BYTES).decode("latin-1"))
            ]
    own = {"Scale": source.scales, "Offset": source.offsets, "GeoTransform": source.transform.to_gdal()}
    own["NoDataValue"] = [math.nan if source.nodata is None else source.nodata]
    for where, name, text in notes:
        if name == "Offset" and not source.offsets[0] and _agree(text, [MOON_RADIUS]):
            continue  # it would only turn heights into radii
        if name in own and not _agree(text, own[name]):
            found = f"has the {name} {text.strip():.60} in {where}, but not in the raster itself"
            raise RasterError(f"{file.name} {found}; put it there with `gdal_edit {_OPTIONS[name]}`, or remove it")
    return {where: text.strip() for where, name, text in notes if name == "UnitType"}


def _agree(text: str, own: Any) -> bool:
    try:
        pairs = list(zip(map(float, text.split(",")), own, strict=True))
    except ValueError:
        return False
    return all(math.isclose(a, b, rel_tol=1e-6) or (math.isnan(a) and math.isnan(b)) for a, b in pairs)
