"""Checks on the ports that a user's own code declares, whatever its language."""

import re
from collections.abc import Iterable, Iterator

from luncosim_core.diagnostics import InputError, error
from luncosim_core.spelling import misspelt
from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.kinds.kind import Request
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.scene.mission import AuthoredPort

_SYMBOLS = {it.lower(): it for it in ("Ah", "degC", "degF", "Hz", "kg", "kHz", "kJ", "km", "kPa", "kW", "kWh", "Wh")}
_SYMBOLS |= {it.lower(): it for it in ("deg", "J", "Pa", "rad", "rpm", "sec", "V", "W")}
_NAMES = "amperes", "celsius", "degrees", "joules", "kelvin", "kilograms", "newtons", "radians", "seconds", "watts"
_SHORTEST = 4  # shorter words, such as DN, are often units by chance


def valued_outputs(request: Request) -> Iterator[AuthoredPort]:
    """A 0 is only how scenes declare an output."""
    return (it for it in request.ports if it.address.direction == "out" and it.value and not it.sources)


def check_units(request: Request, variables: Iterable[Variable]) -> None:
    """A word of the user's own, such as `ticks`, is a label. A near miss of a unit would never be converted."""
    stated = [(it.name, it.unit, it.location) for it in variables if it.unit]
    stated += ((it.address.name, it.unit, it.unit_origin.locate()) for it in request.ports if it.unit)
    for name, unit, at in (it for it in stated if _is_unknown(it[1])):
        if not _is_unknown(meant := re.sub(r"[A-Za-z]+", lambda word: _meant(word[0]), unit)):
            message = f"{name} is in {unit!r}, which is not a known unit; did you mean {meant}?"
            raise InputError(error("unit-mismatch", message, at))


def _meant(word: str) -> str:
    lower = word.lower()
    if not _is_unknown(word):
        return word
    if lower in _SYMBOLS or len(word) < _SHORTEST:
        return _SYMBOLS.get(lower, word)
    return (misspelt(lower, _NAMES) or word) if _is_unknown(lower) else lower


def _is_unknown(unit: str) -> bool:
    try:
        parse_unit(unit or "1")
    except UnitError:
        return True
    return False
