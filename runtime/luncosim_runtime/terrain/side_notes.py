"""What tags, or an .aux.xml or a label beside the file, say of its numbers. They must agree with the raster."""

import math
import re
from pathlib import Path
from typing import Any

from luncosim_runtime.terrain.globe import MOON_RADIUS
from luncosim_runtime.terrain.raster import RasterError

_MOST_BYTES = 2**22
_TAGS = {
    **dict.fromkeys(("scale", "scale_factor", "scaling_factor", "z_scale", "z_factor", "multiplier"), "Scale"),
    **dict.fromkeys(("add_offset", "offset", "value_offset", "z_offset", "base"), "Offset"),
    **dict.fromkeys(("_fillvalue", "missing_value", "missing_constant", "nodata", "nodata_value"), "NoDataValue"),
    **dict.fromkeys(("units", "unit", "z_units", "zunits", "vertical_units", "elevation_units"), "UnitType"),
}
_OPTIONS = {"Scale": "-scale", "Offset": "-offset", "NoDataValue": "-a_nodata", "GeoTransform": "-a_ullr"}
_ELEMENT = re.compile(rf"<({'|'.join(_OPTIONS)}|UnitType)\b[^<>]{{0,200}}>\s*+([^<]++)")
_NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)(e[-+]?\d++)?", re.IGNORECASE)
_VAGUE = ("scale", "base")  # with no plain number, these are of a printed map
# Of PDS3, ISIS and PDS4: the part of a label that describes the values, and a statement in it.
_VALUES = re.compile(
    r"(?:\bOBJECT\s*+=\s*+IMAGE\s|\bGROUP\s*+=\s*+PIXELS\s|<Array_2D\w*+>).*?(?:END_OBJECT|END_GROUP|</Array_2D|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_STATEMENT = re.compile(r"""(?:^[ \t]*+|<)(\w++)(?:[ \t]*+=[ \t]*+["']?|>\s*+)([^\s<"']++)""", re.MULTILINE)
ALWAYS_HOLES = (-32768, 32767, 65535)


def side_files(file: Path) -> list[Path]:
    """Those beside a raster that may speak of its numbers."""
    names = [f"{file.name}{it}" for it in (".aux.xml", ".msk", ".MSK")]
    if file.suffix.lower() in (".tif", ".tiff"):
        names += [
            f"{stem}{it}" for stem in (file.name, file.stem, f"{file.stem}_pds3") for it in (".lbl", ".LBL", ".xml")
        ]
    return [it for it in map(file.with_name, names) if it.is_symlink() or it.is_file()]


def mask_of(file: Path) -> Path | None:
    return next((_no_link(it) for it in side_files(file) if it.suffix.lower() == ".msk"), None)


def _no_link(side: Path) -> Path:
    if side.is_symlink():  # it might lead out of the Twin
        raise RasterError(f"{side.name} is a link, which is not followed; copy the file there, or remove it")
    return side


def _notes_in(side: Path, file: Path) -> list[tuple[str, str]]:
    with _no_link(side).open("rb") as stream:
        text = stream.read(_MOST_BYTES).decode(errors="replace")
    if side.name.endswith(".aux.xml"):
        return _ELEMENT.findall(text)
    if not re.search(rf"(?:\^\w++[\s=(\"']++|<file_name>\s*+){re.escape(file.name)}(?![\w.])", text, re.IGNORECASE):
        return []  # it is the label of the image that this one was made from
    stated = ((_TAGS.get(key.lower()), it) for part in _VALUES.findall(text) for key, it in _STATEMENT.findall(part))
    return [
        (name, it) for name, it in stated if name and (it != "N/A" if name == "UnitType" else _NUMBER.fullmatch(it))
    ]


def noted_units(file: Path, source: Any) -> dict[str, str]:
    """By where each is stated. Any number that is stated must be the raster's own."""
    notes = [
        (f"{whose} tag {key}", _TAGS[key.lower()], text)
        for whose, tags in (("its", source.tags(1)), ("the file's", source.tags()))
        for key, text in tags.items()
        if key.lower() in _TAGS and text.strip() and (key.lower() not in _VAGUE or _NUMBER.fullmatch(text.strip()))
    ]
    for side in (it for it in side_files(file) if it.suffix.lower() != ".msk"):
        notes += [(side.name, name, text) for name, text in _notes_in(side, file)]
    own = {"Scale": source.scales, "Offset": source.offsets, "GeoTransform": source.transform.to_gdal()}
    own["NoDataValue"] = [math.nan if source.nodata is None else source.nodata]
    for where, name, text in notes:
        if name == "Offset" and not source.offsets[0] and _agree(text, [MOON_RADIUS]):
            continue  # it would only turn heights into radii
        if name == "NoDataValue" and any(_agree(text, [it]) for it in ALWAYS_HOLES):
            continue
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
