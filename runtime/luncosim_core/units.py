"""One meaning for unit text, whether it comes from Modelica, USD or SysML.

Pint says what a symbol means. It is slow to import, so its answers are cached and a warm start never loads it.
"""

import math
import re
from contextlib import suppress
from functools import cache
from typing import Any, Literal

import msgspec

from luncosim_core.folders import read_cache, write_cache

Dimension = tuple[tuple[str, float], ...]
Rotation = Literal["", "radians", "turns", "cycles"]

LEAST_LEVEL = 100  # kelvins; a smaller constant is as likely to be a difference
GRAVITIES = (9.81, 1.62, 3.71)  # of the Earth, the Moon and Mars, in m/s2
_CACHE = ("units", "v5.json")
_MAX_LENGTH = 80
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_TERM = r"((?:[^\W\d]|[°%])+)(?:(?:\^|\*\*)?([+-]?\d{1,2}))?"
_SYNTAX = re.compile(rf"\(*(?:{_TERM}|1)\)*(?:[./*·⋅ ]\(*{_TERM}\)*)*")
# Symbols that Pint lacks, or reads as something no engineer means.
_SPELLINGS = {"Nm": "(newton*meter)", "Nms": "(newton*meter*second)", "Ns": "(newton*second)", "rev": "revolution"}
_SPELLINGS |= {"°C": "degC", "°F": "degF", "°": "degree", "%": "percent", "degRk": "degR", "AU": "au"}
_SPELLINGS |= {"amps": "ampere", "pu": "dimensionless", "bool": "dimensionless"}
_LOGARITHMIC = re.compile(r"dB\w*|Np")
DECIBEL_ZEROS = {"dBW": 0.0, "dBm": -30.0}  # of each level, in dBW
DECIBEL_GAINS = ("dB", "dBi")
_DIFFERENCE = "delta_"
_TEMPERATURE = (("temperature", 1.0),)
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]\d+)?"
_DEFINED = re.compile(rf"[^=]*=(?:\?|({_NUMBER}) (\S+)(?: \+ ({_NUMBER}))?)")
_TORQUE = re.compile(r"[mkM]?N[.*·⋅ ]?[cm]?m|lbf[.*·⋅ ](ft|in)")
_ENERGY = re.compile(r"[mkMG]?(J|W[.*·⋅ ]?[hs])|k?cal|Btu|[kM]?eV")
_TURNS = {"degree", "turn", "revolutions_per_minute", "revolutions_per_second", "arcminute", "arcsecond", "grade"}


class UnitError(ValueError):
    """The text is not a unit, or two units do not convert."""


class Unit(msgspec.Struct, frozen=True):
    """A value in this unit is `value * scale + offset` in SI."""

    text: str
    dimension: Dimension
    scale: float = 1.0
    offset: float = 0.0
    # SI calls an angle a pure number, which would turn 60 rpm into 6.28 Hz.
    rotation: Rotation = ""
    # A rate such as 1/min that does not say what it counts. One that is computed, as from v / r, is none.
    is_count: bool = False


def parse_unit(text: str) -> Unit:
    """Read Modelica's syntax (`W/(m2.K)`) or the common spellings (`m/s^2`, `N*m`, `°C`).

    Also what `as_difference`, `defined` and `undefined` write.
    """
    if text.startswith(_DIFFERENCE):
        return msgspec.structs.replace(parse_unit(level_of(text)), text=text, offset=0.0)
    if definition := _DEFINED.fullmatch(text):
        return _as_defined(text, *definition.groups())
    known = _known_units()
    if text not in known:
        plain = _plain(text)
        try:
            known[text] = _ask_pint(text, plain)
        except UnitError as problem:
            known[text] = str(problem)
        write_cache(*_CACHE, msgspec.json.encode(_cached_units() | known))  # another process may have added some
    if isinstance(answer := known[text], str):
        raise UnitError(answer)
    return answer


def conversion(source: Unit, target: Unit, *, difference: bool = False) -> tuple[float, float]:
    """The factor and offset that take a value in `source` to `target`. A difference ignores the scales' zeros."""
    if source.dimension != target.dimension:
        raise UnitError(f"{source.text} does not convert to {target.text}{gram_note(source, target)}")
    rotations = {source.rotation, target.rotation}
    is_rate = [name for name, _ in source.dimension] == ["time"]
    if rotations & {"radians", "turns"} and (source.is_count or target.is_count):
        count, angular = (source, target) if source.is_count else (target, source)
        fix = "name its angle, as rpm and rad/s do"
        raise UnitError(f"{count.text} may count turns or radians, so it is not set against {angular.text} ({fix})")
    if rotations in ({"cycles", "radians"}, {"cycles", "turns"}) or (is_rate and rotations == {"turns", ""}):
        raise UnitError(f"{source.text} and {target.text} mix angular and cyclic frequency")
    offset = 0.0 if difference else (source.offset - target.offset) / target.scale
    return source.scale / target.scale, offset


def require_one_kind(one: str, other: str) -> None:
    """For values that are handed over whole. Inside a formula, a force times a length may well be work."""
    for torque, energy in ((one, other), (other, one)):
        if _TORQUE.fullmatch(torque) and _ENERGY.fullmatch(energy):
            raise UnitError(f"{torque} is a torque and {energy} is an energy")


def as_written(unit: Unit) -> Unit:
    """Marks a rate that names no angle and no cycle as a count."""
    is_rate = [(name, power < 0) for name, power in unit.dimension] == [("time", True)]
    return msgspec.structs.replace(unit, is_count=is_rate and not unit.rotation)


def gram_note(*units: Unit) -> str:
    """To add to a mismatch, where `g` is set against an acceleration."""
    is_meant = any(it.dimension == (("length", 1.0), ("time", -2.0)) for it in units)
    return " (g is the gram, and standard gravity is g_n)" * (is_meant and any(it.text == "g" for it in units))


def same_unit(first: str, second: str) -> bool:
    """Whether a value needs no conversion between them. No unit at all matches any."""
    if not first or second in ("", first):
        return True
    try:
        return conversion(parse_unit(first), parse_unit(second)) == (1, 0)
    except UnitError:
        return False


def has_levels(text: str) -> bool:
    """Whether a level and a difference in this unit convert differently, as temperatures and gauge pressures do."""
    with suppress(UnitError):
        unit = parse_unit(level_of(text))
        return unit.dimension == _TEMPERATURE or bool(unit.offset)
    return False


def as_difference(text: str) -> str:
    """`delta_degC` for `degC`. Most units need no such mark."""
    return _DIFFERENCE + level_of(text) if text and has_levels(text) else text


def is_difference(text: str) -> bool:
    return text.startswith(_DIFFERENCE) and has_levels(text)


def level_of(text: str) -> str:
    return re.sub(rf"\A(?:{_DIFFERENCE})+", "", text)


def is_logarithmic(text: str) -> bool:
    return bool(_LOGARITHMIC.search(text))


def decibel_shift(source: str, target: str) -> float:
    """What to add to a level to count it from the other reference. 0 unless both are such levels."""
    return DECIBEL_ZEROS[source] - DECIBEL_ZEROS[target] if {source, target} <= DECIBEL_ZEROS.keys() else 0.0


def defined(name: str, factor: float, base: str, offset: float) -> str:
    """A unit that carries its own meaning, such as `ton=1000 kg`."""
    return f"{name.replace('=', '')}={factor:.15g} {base}" + f" + {offset:.15g}" * bool(offset)


def in_si(text: str) -> str:
    """The unit of a value that was converted to SI from this one. Raises UnitError."""
    unit = parse_unit(text)
    if (unit.scale, unit.offset) == (1, 0):
        return text
    return defined("SI", 1 / unit.scale, level_of(text), -unit.offset / unit.scale if unit.offset else 0.0)


def undefined(name: str) -> str:
    """A unit that converts to nothing but itself, whatever its name suggests."""
    return f"{name.replace('=', '')}=?"


def _as_defined(text: str, factor: str | None, base: str, offset: str | None) -> Unit:
    if factor is None:
        return Unit(text, ((text, 1.0),))
    unit = parse_unit(base)
    scale, zero = float(factor) * unit.scale, float(offset or 0) * unit.scale + unit.offset
    if not (scale and math.isfinite(scale) and math.isfinite(zero)):
        raise UnitError(f"{text!r} is not a usable unit")
    rotation = "turns" if unit.rotation == "radians" and scale != 1 else unit.rotation
    return Unit(text, unit.dimension, scale, zero, rotation, unit.is_count)


@cache
def _known_units() -> dict[str, Unit | str]:
    return _cached_units()


def _cached_units() -> dict[str, Unit | str]:
    """Each text's unit, or why it has none."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(read_cache(*_CACHE) or b"{}", type=dict[str, Unit | str])
    return {}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _plain(text: str) -> str:
    plain = re.sub(r"\s*([./*·⋅])\s*", r"\1", text.strip().translate(_SUPERSCRIPTS))
    if len(plain) > _MAX_LENGTH or not _SYNTAX.fullmatch(plain) or plain.count("(") != plain.count(")"):
        raise UnitError(f"{text!r} is not a unit")
    return plain


def _ask_pint(text: str, plain: str) -> Unit:
    import pint

    if is_logarithmic(plain):
        return Unit(text, ((plain, 1.0),))  # a level converts to nothing but itself
    registry = _registry()
    try:
        unit = registry.parse_units(re.sub(rf"{_TERM}|[.·⋅ ]", _pint_spelling, plain))
        scale, _ = registry.get_base_units(unit, check_nonmult=False)
        offset = registry.Quantity(0.0, unit).to_base_units().magnitude
    except (pint.PintError, ValueError, SyntaxError, TypeError, ArithmeticError):
        raise UnitError(f"{text!r} is not a known unit") from None
    if not 0 < scale < math.inf:
        raise UnitError(f"{text!r} is not a usable unit")
    powers = unit.dimensionality.items()
    dimension = tuple(sorted((name.strip("[]"), float(power)) for name, power in powers))
    return as_written(Unit(text, dimension, float(scale), float(offset), _rotation(format(unit, "C"))))


def _pint_spelling(match: re.Match[str]) -> str:
    symbol, power = match.groups()
    if not symbol:
        return "*"
    return _SPELLINGS.get(symbol, symbol.replace("Ohm", "ohm")) + (f"**{power}" if power else "")


def _rotation(full_names: str) -> Rotation:
    if "hertz" in full_names:
        return "cycles"
    if _TURNS.intersection(re.findall(r"\w+", full_names)):
        return "turns"
    return "radians" if re.search(r"(?<!ste)radian", full_names) else ""
