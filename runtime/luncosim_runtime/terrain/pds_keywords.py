"""Each keyword of a PDS3 image or of its map is used, agrees with the others, or is refused.

GDAL passes over what it does not know, takes 0 for what is missing or is no number, and reads few units.
"""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.terrain.globe import Array
from luncosim_runtime.terrain.raster import RasterError

_STATEMENT = re.compile(
    r'/\*.*?(?:\*/|\Z)|"[^"]*+"?|^[ \t]*+(END)[ \t\r]*+$'
    r'|([\w^:]++)(?:\s*+=\s*+("[^"]*+"?|[^\s<"/]++(?:/A\b\'?)?)(?:\s*+<([^<>]*+)>)?)?',
    re.DOTALL | re.MULTILINE,
)
_REAL = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)(E[-+]?\d++)?")
_BASED = re.compile(r"(2|8|16)#([0-9A-F]{1,64})#")
_IMAGE, _MAP = "IMAGE", "IMAGE_MAP_PROJECTION"
_ABSENT = ("N/A", "UNK", "NULL", "NONE")
_HOLE = re.compile(r"(MISSING|INVALID|NULL|UNKNOWN|NOT_APPLICABLE)(_CONSTANT)?|CORE_NULL|DUMMY|\w+_SATURATION")
_ANGLE, _PIXELS, _KM = r"DEG(REES?)?", r"PIX(ELS?)?", r"KM|KILOMETERS?"
# The keywords that hold a number, with the units that each is read in.
_UNITS = {
    r"(CENTER|REFERENCE|MINIMUM|MAXIMUM|\w+MOST)_(LATITUDE|LONGITUDE)|\w+_PARALLEL|MAP_PROJECTION_ROTATION": _ANGLE,
    r"(LINE|SAMPLE)_(PROJECTION_OFFSET|FIRST_PIXEL|LAST_PIXEL)|LINES|LINE_SAMPLES|FIRST_LINE(_SAMPLE)?": _PIXELS,
    r"[ABC]_AXIS_RADIUS": _KM,
    r"MAP_SCALE": rf"({_KM}|M|METERS?)/{_PIXELS}",
    r"MAP_RESOLUTION": rf"{_PIXELS}/{_ANGLE}",
    r"LINE_(PREFIX|SUFFIX)_BYTES|SAMPLE_BITS|SAMPLE_BIT_MASK|BANDS": r"BYTES?|BITS?",
    r"OFFSET|SCALING_FACTOR": r".*",  # held against UNIT
    rf"(CORE_)?VALID_(MINIMUM|MAXIMUM)|{_HOLE.pattern}": r"DN",
}
_NOTES = re.compile(r"(DERIVED_)?(MINIMUM|MAXIMUM)|MEAN|MEDIAN|STANDARD_DEVIATION|\w*(CHECKSUM|NAME|_ID|DESCRIPTION)")
_NEEDED = ("MAP_SCALE", "CENTER_LATITUDE", "CENTER_LONGITUDE", "LINE_PROJECTION_OFFSET", "SAMPLE_PROJECTION_OFFSET")
# GDAL has the other names' bytes the wrong way round, and takes every sample of 32 bits for a real.
_INTEGERS = r"(LSB|MSB|SUN|MAC)_((UN)?SIGNED_)?INTEGER|(PC_|VAX_)?INTEGER"
_REALS = r"((PC|IEEE|SUN|MAC)_)?REAL|FLOAT"
_ONLY = {"LINE_DISPLAY_DIRECTION": "DOWN", "SAMPLE_DISPLAY_DIRECTION": "RIGHT", "TARGET_NAME": "MOON"}
_SAME = 0.01  # the share by which two statements of a scale may differ


class Value(NamedTuple):
    text: str  # in capitals, with any quotes
    unit: str
    line: int

    @property
    def word(self) -> str:
        return self.text.strip("\"' ")


class Keywords:
    def __init__(self, file: Path, text: str) -> None:
        self._file, self._found = file, dict[str, Value]()
        inside, line, last = [""], 1, 0
        for match in _STATEMENT.finditer(text := text.upper()):
            line, last = line + text.count("\n", last, match.start()), match.start()
            if match[1]:
                break
            key, value = match[2], Value(match[3] or "", (match[4] or "").replace(" ", ""), line)
            if key == "OBJECT":
                inside.append(value.word)
            elif key == "END_OBJECT":
                inside = inside[:-1] or [""]
            elif value.text and (inside[-1] in (_IMAGE, _MAP) or key == "TARGET_NAME"):
                self._take(key, value)

    def _take(self, key: str, value: Value) -> None:
        if value.word in _ABSENT and key not in ("OFFSET", "SCALING_FACTOR"):
            return
        before, self._found[key] = self._found.get(key, value), value
        if _NOTES.fullmatch(key) and key not in _ONLY:
            return
        if before[:2] != value[:2]:
            raise self._refusal(key, f"is also given at line {before.line}; keep one")
        if _ONLY.get(key, value.word) != value.word:
            raise self._refusal(key, f"is not supported; use a product that has {_ONLY[key]}")
        units = next((it for keys, it in _UNITS.items() if re.fullmatch(keys, key[:100])), None)
        is_number = _REAL.fullmatch(value.text) or _BASED.fullmatch(value.word)
        if units is None and is_number:
            raise self._refusal(key, "is not applied; remove it if it changes no height or place")
        if units and not is_number:
            raise self._refusal(key, "is no plain number; give one, or remove it")
        if units and value.unit and not re.fullmatch(units, value.unit):
            raise self._refusal(key, f"is in <{value.unit:.20}>, which is not applied; convert it")

    def units(self) -> dict[str, str]:
        """Of heights, by where each is stated."""
        stated = ((key, self._found[key].unit) for key in ("OFFSET", "SCALING_FACTOR") if key in self._found)
        return {f"its {key}": unit.removesuffix("/DN").lower() for key, unit in stated}

    def require_agreement(self, pixel_m: float) -> None:
        """`pixel_m` is the scale as GDAL has read it."""
        found, number = self._found, self._number
        for key in (it for it in (*_NEEDED, "SAMPLE_TYPE") if it not in found):
            raise RasterError(f"{self._file.name} has no {key}; add it")
        bits = int(number("SAMPLE_BITS"))
        if not re.fullmatch(_INTEGERS if bits == 16 else _REALS, found["SAMPLE_TYPE"].word):
            raise self._refusal("SAMPLE_TYPE", f"is not supported with {bits} bits; use 16-bit integers, or IEEE reals")
        if number("SAMPLE_BIT_MASK", 2**bits - 1) != 2**bits - 1 and bits == 16:
            raise self._refusal("SAMPLE_BIT_MASK", "is not applied; clear the other bits, and remove it")
        if number("LINE_SUFFIX_BYTES"):
            raise self._refusal("LINE_SUFFIX_BYTES", "is not supported; use an image with nothing after its lines")
        radius = number("A_AXIS_RADIUS")
        for key in (it for it in ("B_AXIS_RADIUS", "C_AXIS_RADIUS") if abs(number(it, radius) - radius) > 1e-3):
            raise self._refusal(key, "differs from A_AXIS_RADIUS; use a product on a sphere")
        degree = math.radians(radius * 1000) / pixel_m
        if abs(number("MAP_RESOLUTION", degree) / degree - 1) > _SAME:
            raise self._refusal("MAP_RESOLUTION", f"does not fit MAP_SCALE, which gives {degree:.6g}; correct one")
        for axis, count in (("LINE", "LINES"), ("SAMPLE", "LINE_SAMPLES")):
            last = number(f"{axis}_FIRST_PIXEL", 1) + number(count) - 1
            if abs(number(f"{axis}_LAST_PIXEL", last) - last) > 1:  # some count from 0
                raise self._refusal(f"{axis}_LAST_PIXEL", f"does not fit {count}; use the label of this image")

    def holes(self, raw: Array, kind: np.dtype[np.generic]) -> NDArray[np.bool_]:
        """Where stored values of that kind are marked as no measurement."""
        found = np.zeros(raw.shape, bool)
        for key in self._found:
            if key.endswith("VALID_MINIMUM"):
                found |= raw < self._stored(key, kind)
            elif key.endswith("VALID_MAXIMUM"):
                found |= raw > self._stored(key, kind)
            elif _HOLE.fullmatch(key):
                found |= raw == self._stored(key, kind)
        return found

    def _stored(self, key: str, kind: np.dtype[np.generic]) -> float:
        """A based number is a sample's bits."""
        if not _BASED.fullmatch(self._found[key].word):
            with np.errstate(over="ignore"):
                return float(np.array(self._number(key), kind)) if kind.kind == "f" else self._number(key)
        if (bits := int(self._number(key))) >> 8 * kind.itemsize:
            raise self._refusal(key, "has more bits than a sample; correct it")
        return float(np.array(bits, f"u{kind.itemsize}").view(kind))

    def _number(self, key: str, default: float = 0.0) -> float:
        if key not in self._found:
            return default
        if not (based := _BASED.fullmatch(word := self._found[key].word)):
            return float(word)
        try:
            return int(based[2], int(based[1]))
        except ValueError:
            raise self._refusal(key, "has a digit that its base lacks; correct it") from None

    def _refusal(self, key: str, problem: str) -> RasterError:
        value = self._found[key]
        return RasterError(f"{self._file.name}:{value.line}: {key:.60} = {value.text:.40} {problem}")
