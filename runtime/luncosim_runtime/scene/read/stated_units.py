"""What an attribute's metadata says of its value's unit or frame is honoured, or refused."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import isclose
from typing import Any

from luncosim_core.regexes import regex
from luncosim_core.spelling import misspelt
from luncosim_core.units import UnitError, conversion, parse_unit
from luncosim_runtime.scene.read.prims import Prim, Reading

_KEYS = ("unit", "frame")
# The readers of these take the key themselves.
_TAKEN = {"unit": ("inputs:", "outputs:", "lunco:param:", "lunco:limit:"), "frame": ("inputs:", "outputs:")}
# The unit that others are read in, and whether the stage's length and mass are known to replace its m and kg.
_READ_IN = (
    ("kg", True, regex(r"physics:mass")),
    ("kg/m3", True, regex(r"physics:density")),
    ("kg.m2", True, regex(r"physics:diagonalInertia")),
    ("m", True, regex(r"radius|height|size|xformOp:translate.*|physics:(centerOfMass|localPos.|m..Distance)")),
    ("m/s", True, regex(r"physics:velocity")),
    ("m/s2", True, regex(r"physics:gravityMagnitude")),
    ("N", True, regex(r"physics:breakForce")),
    ("N.m", True, regex(r"physics:breakTorque")),
    ("deg/s", False, regex(r"physics:angularVelocity|lunco:follower:turnRateDeg")),
    ("deg", False, regex(r"xformOp:rotate.*|physics:coneAngle.Limit|lunco:(.*Deg|anchor:(lat|lon)|route:latLon)")),
    (
        "s",
        False,
        regex(r"lunco:(physics:tick|event:qualificationTime|program:(.*Period|timeout|startTime))"),
    ),
    ("kg", False, regex(r"physxVehicleWheel:mass")),
    ("m", False, regex(r"physxVehicleWheel:(radius|width)|lunco:(.*M|anchor:height|raycast:(maxDistance|offset))")),
    ("m", False, regex(r"lunco:(follower:(wheelbase|track|clearance)|plan:radius|suspension:restLength)")),
    ("m/s", False, regex(r"lunco:(.*Mps|follower:topSpeed)")),
    ("N", False, regex(r"lunco:.*:(max|yield)Force")),
    ("N.m", False, regex(r"(lunco|physxVehicleWheel):.*Torque")),
    ("1", False, regex(r"physics:(.*Friction|restitution)|lunco:(factor:.*|gearbox:(ratio|efficiency))")),
)


def stated_unit(prim: Prim, name: str) -> str:
    if unit := str(prim.usd.GetProperty(name).GetCustomData().get("unit", "")):
        try:
            parse_unit(unit)
        except UnitError as problem:
            raise prim.refusal(name, f"has a unit that cannot be read: {problem}", "unit-mismatch") from None
    return unit


def unit_read_in(reading: Reading, name: str) -> tuple[str, float] | None:
    """Of an attribute that is no port: a unit, and how many of it are in one of the attribute's numbers."""
    for unit, is_of_stage, names in _READ_IN:
        if names.fullmatch(name) and not name.startswith(_TAKEN["unit"]):
            size = _size(reading, unit)
            return (unit, size) if is_of_stage or size == 1 else None
    return None


def _size(reading: Reading, unit: str) -> float:
    powers = dict(parse_unit(unit).dimension)
    return float(reading.metres ** powers.get("length", 0) * reading.kilograms ** powers.get("mass", 0))


def refuse_lost_units(prim: Prim) -> None:
    """After every reader has run, so that it is known which attributes they read."""
    for name, problem in prim.reading.once(_problems)(prim):
        if name in prim.asked:
            prim.reading.diagnostics += prim.refusal(name, problem, "unit-mismatch").diagnostics


def _problems(prim: Prim) -> list[tuple[str, str]]:
    said = ((name, prim.usd.GetProperty(name).GetAllAuthoredMetadata()) for name in sorted(prim.authored))
    return [(name, it) for name, metadata in said for key in _keys(metadata) if (it := _problem(prim, name, *key))]


def _keys(metadata: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, str, str]]:
    """Each that is or nearly is one of ours, at any depth: its path, the one that it means, and its text."""
    for key, value in metadata.items():
        if isinstance(value, dict):
            yield from _keys(value, f"{above}{key}.")
        elif meant := leaf if (leaf := key.rpartition(":")[2]) in _KEYS else misspelt(leaf, _KEYS):
            yield above + key, meant, str(getattr(value, "value", value)).strip('"')


def _problem(prim: Prim, name: str, path: str, key: str, text: str) -> str:
    if not text:
        return ""
    if path != f"customData.{key}":
        return f'has {path}, which is not read; write customData = {{string {key} = "{text}"}}'
    if name.startswith(_TAKEN[key]):
        return ""
    if key == "frame":
        return "has a frame, which only a port takes; remove it, and give the value in the attribute's own frame"
    for unit, is_of_stage, names in _READ_IN:
        if names.fullmatch(name):
            return _mismatch(prim, text, unit, is_of_stage)
    return f"is said to be in {text}, but takes no unit; remove that, and give the value as the manual has it"


def _mismatch(prim: Prim, stated: str, unit: str, is_of_stage: bool) -> str:
    size = _size(prim.reading, unit)
    if size != 1 and not is_of_stage:
        return f"is said to be in {stated}, but takes no unit on a stage that is not in m and kg; remove that"
    with suppress(UnitError):
        if isclose(conversion(parse_unit(stated), parse_unit(unit))[0], size, rel_tol=1e-6):
            return ""
    read = unit if size == 1 else f"the stage's unit of {size:g} {unit}"
    return f"is said to be in {stated}, but is read in {read}; convert the value, and correct or remove its unit"
