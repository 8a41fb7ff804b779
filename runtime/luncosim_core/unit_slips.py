"""Near misses of units. A word of the user's own, such as `ticks`, is none: it is a label."""

import re
from contextlib import suppress

from luncosim_core.spelling import misspelt
from luncosim_core.units import Unit, UnitError, parse_unit

_SYMBOLS = {it.lower(): it for it in ("Ah", "degC", "degF", "Hz", "kg", "kHz", "kJ", "km", "kPa", "kW", "kWh", "Wh")}
_SYMBOLS |= {it.lower(): it for it in ("deg", "J", "Pa", "rad", "rpm", "sec", "V", "W")}
_NAMES = "amperes", "celsius", "degrees", "joules", "kelvin", "kilograms", "newtons", "radians", "seconds", "watts"
_COMPOUND = re.compile(r"([KkMm]?)([NWJVAnwjv])((?i:hr?s?))?")  # such as KN and Whr
_WORD = re.compile(r"[^\W\d]+")
LABEL = "label "  # starts the name of a label's dimension
_SHORTEST = 4  # shorter words, such as DN, are often units by chance


def unit_slip(name: str, unit: str) -> str:
    """What to tell the user, if the unit is a near miss."""
    if _is_unknown(unit) and not _is_unknown(meant := re.sub(r"[A-Za-z]+", lambda word: _meant(word[0]), unit)):
        return f"{name} is in {unit!r}, which is not a known unit; did you mean {meant}?"
    return ""


def with_labels(unit: str) -> Unit:
    """A word that is no unit is a quantity of its own, so that `m/ticks` times `ticks` is a length."""
    labels = {it for it in _WORD.findall(unit) if _is_unknown(it)} if _is_unknown(unit) else set()
    with suppress(UnitError):
        if not labels:
            return parse_unit(unit)
        if len(labels) == 1:
            # The candela stands in for it, since no other unit here is made of that.
            known = parse_unit(_WORD.sub(lambda word: "cd" if word[0] in labels else word[0], unit))
            powers = ((f"{LABEL}{min(labels)}" if name == "luminosity" else name, it) for name, it in known.dimension)
            return Unit(unit, tuple(sorted(powers)), known.scale)
    return Unit(unit, ((LABEL + unit, 1.0),))


def _meant(word: str) -> str:
    lower = word.lower()
    if not _is_unknown(word):
        return word
    if lower not in _SYMBOLS and (parts := _COMPOUND.fullmatch(word)):
        prefix, symbol, hours = parts.groups()
        return prefix.replace("K", "k") + symbol.upper() + "h" * bool(hours)
    if lower in _SYMBOLS or len(word) < _SHORTEST:
        return _SYMBOLS.get(lower, word)
    return (misspelt(lower, _NAMES) or word) if _is_unknown(lower) else lower


def _is_unknown(unit: str) -> bool:
    try:
        parse_unit(unit or "1")
    except UnitError:
        return True
    return False
