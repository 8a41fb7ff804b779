"""A place of a route as it was written, before it is stood on the ground."""

import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.units import UnitError, parse_unit

MOST_PLACES = 200_000
NAME_KEYS = ("name", "station", "waypoint", "label", "title")  # the first that a file has names its stations
_ORDER = re.compile(r"(visit|stop|route)?[ _]?(order|seq|sequence)[ _.]*(no\.?|num|number|id)?", re.IGNORECASE)
_TITLE = re.compile(r"(.*?)\s?[\[(]([^\[\]()]*)[\])]")


class Place(Struct, frozen=True):
    latitude: float  # in degrees, and not yet checked
    longitude: float
    locate: Callable[[], Location]
    name: str = ""
    parameters: Mapping[str, float | str | bool] = {}


def refusal(message: str, file: Path, line: int, code: str = "bad-route") -> InputError:
    return InputError(error(code, message, Location(str(file), line)))


def in_order(places: list[Place]) -> list[Place]:
    """A route runs as its file does, so a numbering that says otherwise is refused."""
    last: dict[str, float] = {}
    for place in places:
        for key, value in place.parameters.items():
            if isinstance(value, float) and _ORDER.fullmatch(key):
                if value < last.get(key, value):
                    message = f"{key} is {value:g} after {last[key]:g}, but a route runs as its file does; sort it"
                    raise InputError(error("bad-route", message, place.locate()))
                last[key] = value
    return places


def name_and_unit(title: str) -> tuple[str, str]:
    """Of `dwell [min]`, `dwell (min)` or `dwell`."""
    title = " ".join(title.split())
    match = _TITLE.fullmatch(title[:200])
    return (match[1], match[2].strip()) if match else (title, "")


def in_si(value: float, title: str) -> float:
    """Raises ValueError."""
    if text := name_and_unit(title)[1].strip("-"):
        try:
            unit = parse_unit(text)
        except UnitError as problem:
            raise ValueError(f"{title!r:.60} cannot be converted: {problem}; correct it, or remove it") from None
        value = value * unit.scale + unit.offset
    if not math.isfinite(value):
        raise ValueError(f"{title!r:.60} is {value}; give a finite number")
    return float(value)
