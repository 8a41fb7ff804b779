"""A place of a route as it was written, before it is stood on the ground."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.durations import duration
from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.scene.routes import DWELL, is_time_unit
from luncosim_runtime.tables.notes import agree, cannot_matter, could_matter, is_remark, unit_in

MOST_PLACES = 200_000
NAME_KEYS = (
    "name",
    "station",
    "waypoint",
    "label",
    "title",
    "wp",
    "wpt",
)  # a file's first names its stations
_ORDER = re.compile(
    r"(visit|stop|route)?[ _]?(order|seq|sequence)[ _.]*(no\.?|num|number|id)?"
    r"|(vertex|point|waypoint)[ _]?(index|ind|idx|order|seq)|index|leg",
    re.IGNORECASE,
)
_ROUTE = re.compile(r"(route|traverse|variant|alternative)[ _]?(name|id|no\.?|num|number)?|track_fid", re.IGNORECASE)
_LOCATING = re.compile(
    r"f?id|objectid|wpt?|vertex_part(_index)?|([xyz]|height|elev(ation)?|alt(itude)?)([ _]k?m)?", re.IGNORECASE
)
_STYLE = re.compile(  # of simplestyle, and of KML as GIS tools convert it
    r"stroke(-width|-opacity)?|fill(-opacity)?|marker-(color|size|symbol)"
    r"|tessellate|extrude|visibility|drawOrder|icon|style(Url|Hash|MapHash)"
)
_DESCRIPTIONS = ("descriptio", "desc", "cmt")  # as a shapefile cuts it, and as GPX has it
NOTHING = ("-", "--", "\u2013", "\u2014", "n/a", "none")  # in place of a number
_TIMES = {"s": r"s|sec(ond)?s?", "min": r"min(ute)?s?", "h": r"h|hrs?|hours?", "d": r"d|days?"}
_DWELL_TITLE = re.compile(rf"{DWELL}(?:[ _]?time)?[ _]?({'|'.join(_TIMES.values())})?", re.IGNORECASE)
_FLAGS = {
    "true": True,
    "yes": True,
    "y": True,
    "on": True,
    "x": True,
    "false": False,
    "no": False,
    "n": False,
    "off": False,
}
_UNIT_OF = re.compile(r"(.*?)[ _.]?(units?|uom)", re.IGNORECASE)
_TITLE = re.compile(r"(.*?)\s?[\[(]([^\[\]()]*)[\])]")


class Place(Struct, frozen=True):
    latitude: float  # in degrees, and not yet checked
    longitude: float
    locate: Callable[[], Location]
    name: str = ""
    parameters: Mapping[str, float | str | bool] = {}
    units: Mapping[str, str] = {}  # that its file writes them in


def dwell_of(place: Place) -> float | str | bool | None:
    return next((it for key, it in place.parameters.items() if key.lower() == DWELL), None)


def refusal(message: str, file: Path, line: int, code: str = "bad-route") -> InputError:
    return InputError(error(code, message, Location(str(file), line)))


def in_order(places: list[Place]) -> list[Place]:
    """A route runs as its file does, so a numbering that says otherwise is refused."""
    last: dict[str, float] = {}
    visited: set[tuple[str, float, float, float]] = set()  # a station that is come to again may keep its number
    for before, place in zip(places[:1] + places, places, strict=False):
        is_joint = (before.latitude, before.longitude) == (place.latitude, place.longitude)
        for key, written in place.parameters.items():
            value = float(written) if isinstance(written, str) and written.isdecimal() else written
            if isinstance(value, float) and _ORDER.fullmatch(key):
                if (visit := (key, value, place.latitude, place.longitude)) in visited and not is_joint:
                    continue
                visited.add(visit)
                if value < last.get(key, value) and not (is_joint and value == 0):  # each line counts its own corners
                    message = f"{key} is {value:g} after {last[key]:g}, but a route runs as its file does; sort it"
                    raise InputError(error("bad-route", message, place.locate()))
                last[key] = value
    return places


def figures_of(places: list[Place]) -> set[str]:
    """The keys of whatever holds a digit or could matter, but for those that only count or locate the places."""
    found = {pair for place in places for pair in place.parameters.items() if _is_figure(*pair)}
    counting = set(filter(_is_counting, {key for key, _ in found}))
    keys = {key for key, it in found if key not in counting or _is_duration(it)} | _switches(places)
    return {key for key in keys if not _STYLE.fullmatch(key)}


def _switches(places: list[Place]) -> set[str]:
    """The keys of flags that set some stations apart from the others, or some corners."""
    found = set()
    for kin in ([it for it in places if it.name], [it for it in places if not it.name]):
        flags: dict[str, list[bool | None]] = defaultdict(list)
        for place in kin:
            for key, value in place.parameters.items():
                flags[key].append(_FLAGS.get(str(value).lower()))
        for key, its in flags.items():
            if None not in its and (len(set(its)) > 1 or len(its) < len(kin)):
                found.add(key)
    return found


def _is_figure(key: str, value: float | str | bool) -> bool:
    if not isinstance(value, str):
        return type(value) is float and value != 0
    key = "description" if key.lower() in _DESCRIPTIONS else key
    return could_matter(key, value) or (has_digit(value) and not (is_remark(key) and cannot_matter(key, value)))


def has_digit(text: str) -> bool:
    return any(map(str.isnumeric, text))


def _is_counting(key: str) -> bool:
    return any(it.fullmatch(key) for it in (_ORDER, _ROUTE, _LOCATING))


def _is_duration(value: float | str | bool) -> bool:
    return isinstance(value, str) and not value.isdecimal() and bool(duration(value))


def require_one_dwell(places: list[Place]) -> None:
    for place in places:
        if len(keys := [key for key in place.parameters if key.lower() == DWELL]) > 1:
            message = f"this station has both {keys[0]} and {keys[1]}; spell it in one way"
            raise InputError(error("bad-route", message, place.locate()))


def require_one_route(places: list[Place]) -> None:
    keys = dict.fromkeys(key for place in places for key in place.parameters)
    for key in filter(_ROUTE.fullmatch, keys):
        first, *others = (place for place in places if key in place.parameters)
        for place in (place for place in others if place.parameters[key] != first.parameters[key]):
            what = f"{key} is {place.parameters[key]!r:.40} after {first.parameters[key]!r:.40}"
            message = f"{what}, but a file is one route; give each its own file, or head the parts of one as `leg`"
            raise InputError(error("bad-route", message, place.locate()))


def require_no_unit_column(places: list[Place]) -> None:
    """The numbers beside one would be taken for SI."""
    keys = dict.fromkeys(key for place in places for key in place.parameters)
    numbers = {key.lower() for place in places for key, it in place.parameters.items() if type(it) is float}
    for key, of in ((key, match[1].lower()) for key in keys if (match := _UNIT_OF.fullmatch(key[:100]))):
        for unit, place in {str(it.parameters[key]): it for it in reversed(places) if key in it.parameters}.items():
            if of in numbers or (DWELL in numbers and of in ("", "time") and is_time_unit(unit)):
                heading = f"{of if of in numbers else DWELL} [{unit:.20}]"
                message = f"{key} is not applied; remove it, and give the unit in the heading, as in `{heading}`"
                raise InputError(error("bad-route", message, place.locate()))


def is_unit_of(key: str, units: Mapping[str, str], path: str, text: str) -> bool:
    """Whether a text at a path such as `units.dwell` gives the numbers of a key a unit that they are not read in."""
    is_time = is_time_unit(text) or any(re.fullmatch(it, text.lower()) for it in _TIMES.values())
    is_labelled = bool(re.search(r"(?i)unit|uom", path))
    is_named = bool(re.search(rf"(?<![^\W_])(?i:{re.escape(key)})(?![a-z])", path))
    is_for_it = (is_named and (is_labelled or is_time or bool(unit_in(text)))) or (
        key.lower() == DWELL and is_time and is_labelled
    )
    return is_for_it and not agree(unit_in(units.get(key) or "s" * (key.lower() == DWELL)), unit_in(text))


def name_and_unit(title: str) -> tuple[str, str]:
    """Of `dwell [min]`, `dwell (min)`, `dwell_min` or `dwell`."""
    title = " ".join(title.split())
    match = _TITLE.fullmatch(title[:200])
    name, unit = (match[1], match[2].strip()) if match else (title, "")
    if name.lower() != DWELL and (dwell := _DWELL_TITLE.fullmatch(name)) and not (dwell[1] and unit):
        return DWELL, unit or next((it for it in _TIMES if re.fullmatch(_TIMES[it], (dwell[1] or "").lower())), "")
    return name, unit


def in_si(value: float, title: str) -> float:
    """Raises ValueError."""
    name, written = name_and_unit(title)
    if text := written.strip("-"):
        try:
            unit = parse_unit(text)
        except UnitError as problem:
            raise ValueError(f"{title!r:.60} cannot be converted: {problem}; correct the unit") from None
        if name.lower() == DWELL and not is_time_unit(text):
            raise ValueError(f"{title!r:.60} is not in a unit of time; use s, min, h or d")
        if _is_counting(name) and unit.dimension != parse_unit("m").dimension:
            raise ValueError(f"{title!r:.60} has the name of a count or a place, which nothing reads; rename it")
        value = value * unit.scale + unit.offset
    if not math.isfinite(value):
        raise ValueError(f"{title!r:.60} is {value}; give a finite number")
    return float(value)
