"""What must be known of a PDS3 label before GDAL follows it, and the unit that GDAL leaves out."""

import re
from pathlib import Path

from msgspec import Struct

from luncosim_runtime.terrain.raster import RasterError

_MOST_BYTES = 2**20
_START = r"\d+(?:\s*<BYTES>)?"
_POINTER = re.compile(
    rf'\s*=\s*(?:{_START}|"([^"\n]+)"|\(\s*"([^"\n]+)"\s*(?:,\s*{_START}\s*)?\))(?=\s)', re.IGNORECASE
)
_PLAIN_NAME = re.compile(r"[^/\\:]+")
_REFUSED = {
    r"\bCOMPRESSED_FILE\b": "points to a compressed image; use the label of the product's .IMG",
    r"POSITIVE_LONGITUDE_DIRECTION\s*=\s*\W?WEST": "counts longitude westward; convert it to a GeoTIFF",
    r"COORDINATE_SYSTEM_NAME\s*=\s*\W?PRINCIPAL": "is in the principal-axis frame; use a mean-Earth product",
}


class Label(Struct, frozen=True):
    images: tuple[str, ...]  # the names of files beside it; none if the image follows the label
    unit: str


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
    return Label(tuple(dict.fromkeys(names)), unit[1] if unit and unit[1] != "N/A" else "")


def _require_beside(label: Path, name: str) -> None:
    if not _PLAIN_NAME.fullmatch(name):
        raise RasterError(f"{label.name} points to {name}; keep the image beside the label, and give only its name")
    present = sorted(it.name for it in label.parent.iterdir() if it.name.lower() == name.lower())
    if name not in present:
        fix = f"rename {present[0]} to that" if present else "put it beside the label"
        raise RasterError(f"{label.name} points to {name}, which does not exist; {fix}")
