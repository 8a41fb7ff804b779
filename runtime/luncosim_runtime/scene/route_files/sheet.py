"""A route in a table: a row of headings, and then a row for each station."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from luncosim_core.diagnostics import Location
from luncosim_core.regexes import regex
from luncosim_runtime.scene.route_files.places import (
    MOST_PLACES,
    NAME_KEYS,
    NOTHING,
    Place,
    in_order,
    in_si,
    name_and_unit,
    refusal,
)
from luncosim_runtime.scene.routes import DWELL
from luncosim_runtime.tables import Table, read_table
from luncosim_runtime.tables.numerals import readings
from luncosim_runtime.tables.table import TOTALS

Row = tuple[int, list[str]]  # with its line

_ANGLES = {"latitude": r"lat|latitude", "longitude": r"lon|long|lng|longitude"}
_SIDES = {"latitude": {"": 1, "n": 1, "s": -1}, "longitude": {"": 1, "e": 1, "w": -1}}
_ANGLE_UNIT = regex(r"(?:decimal)?(?:(rad|radians?)|degrees?|deg|dd|°)?(n|north|s|south|e|east|w|west)?")
_ANGLE = regex(r"([^°\sNSEW]++(?:E[-+]?\d++)?)\s*+°?\s*+([NSEW]?)", re.IGNORECASE)
_SIXTIETHS = regex(  # a side, a sign, degrees, minutes, seconds and a side
    r"([NSEW]?) *+([-+]?)(\d{1,3})(?: *+[°º:] *+| ++(?=\d++ ++\d))([0-5]?\d(?:[.,]\d++(?![\W]*+\d))?)"
    r"(?:(?: *+['′’:] *+| ++)([0-5]?\d(?:[.,]\d++)?) *+(?:[\"″”]|'')?| *+['′’])? *+([NSEW]?)",
    re.IGNORECASE,
)
_SIDE_NAMES = {"latitude": ("n", "north", "s", "south"), "longitude": ("e", "east", "w", "west")}
_SIDE_TITLE = regex(r"ns|sn|ew|we|northsouth|eastwest|.*hemi.*|hem|(lat|lon).*(hem|dir|direction|ref|side|ns|ew)")
_FLAGS = {"true": True, "false": False}


def read_sheet(file: Path, sheet: str = "") -> list[Place]:
    table = read_table(file, sheet, expect=("lat", "latitude", "lon", "long", "longitude", *NAME_KEYS))
    if not len(table):
        raise table.refusal("there are no places under the headings; add a row for each")
    if len(table) > MOST_PLACES:
        raise table.refusal(f"the route has more than {MOST_PLACES} rows; thin it", MOST_PLACES, code="too-large")
    titles, line = [it.heading for it in table.columns], table.heading_line
    written = zip(table.lines.tolist(), zip(*map(table.texts, table.columns), strict=True), strict=True)
    rows = _without_notes([(at, list(cells)) for at, cells in written], titles[0], file)
    try:
        (north, north_unit), (east, east_unit) = (_angle_column(titles, kind) for kind in _ANGLES)
        names = [name_and_unit(title)[0] for title in titles]
        lowered = [name.lower() for name in names]
        named_by = next((lowered.index(key) for key in NAME_KEYS if key in lowered), None)
        sides = {kind: _side_column(names, rows, kind, at) for kind, at in zip(_ANGLES, (north, east), strict=True)}
        readers: dict[int, Callable[[str], float | str | bool]] = {}
        for column, title in enumerate(titles):
            if column not in (north, east, named_by, *sides.values()) and (filled := _filled(rows, column, title)):
                if not names[column] or names.count(names[column]) > 1:
                    raise ValueError(f"column {column + 1} has no heading of its own; give it one")
                readers[column] = _reader(title, filled, partial(_number, table, column))
        places, units = [], dict(name_and_unit(titles[column]) for column in readers)
        for line, cells in rows:
            latitude, longitude = (
                _on_side(cells, sides[kind], kind, _angle(cells[at], kind, unit, partial(_number, table, at)))
                for kind, at, unit in (("latitude", north, north_unit), ("longitude", east, east_unit))
            )
            parameters = {names[column]: read(cells[column]) for column, read in readers.items() if cells[column]}
            name = "" if named_by is None else cells[named_by]
            if name.casefold() in TOTALS:
                raise ValueError(f"{name} is no station; remove the row")
            places.append(Place(latitude, longitude, partial(Location, str(file), line), name, parameters, units))
    except ValueError as problem:
        raise refusal(str(problem), file, line) from None
    return in_order(places)


def _without_notes(rows: list[Row], title: str, file: Path) -> list[Row]:
    """A row that begins with # is a note, but `#1` is a station's name unless the others begin with bare numbers."""
    plain = [cells[0] for _, cells in rows if cells[0] and not cells[0].startswith("#")]
    is_angle = any(re.match(rf"(?:{it})(?![a-z])", title.lower()) for it in _ANGLES.values())
    is_numeric = is_angle or (bool(plain) and all(map(readings, plain)))
    is_mixed = any(it[0].isdigit() for it in plain)
    kept = []
    for line, cells in rows:
        is_numbered = bool(re.match(r"#\s*\d", cells[0])) and any(cells[1:]) and not is_numeric
        is_lettered = bool(re.match(r"#[^\W\d]", cells[0])) and any(map(readings, cells[1:]))
        if is_lettered or (is_numbered and (is_mixed or cells[0][1].isspace())):
            what = f"{cells[0]!r:.40} may be a station or a note"
            raise refusal(f"{what}; take the # off a station, or begin a note with ##", file, line)
        if is_numbered or not cells[0].startswith("#"):
            kept.append((line, cells))
    if not kept:
        raise refusal("every row begins with #, which marks a note; take it off the stations", file, rows[0][0])
    return kept


def _filled(rows: list[Row], column: int, title: str) -> list[str]:
    """Its cells that hold something. Among numbers, a dash or the like is first emptied."""
    name, unit = name_and_unit(title)
    others = [it[column] for _, it in rows if it[column] and it[column].lower() not in NOTHING]
    if unit or name.lower() == DWELL or (others and all(map(readings, others))):
        for _, cells in rows:
            cells[column] = "" if cells[column].lower() in NOTHING else cells[column]
    return [it[column] for _, it in rows if it[column]]


def _angle_column(titles: list[str], kind: str) -> tuple[int, tuple[float, str]]:
    """Its place, the degrees in its unit, and the side that it counts towards."""
    pattern = re.compile(rf"(?:planetocentric[ _])?(?:{_ANGLES[kind]})(?![a-z])(.*)", re.DOTALL)
    matches = {column: match for column, title in enumerate(titles) if (match := pattern.fullmatch(title.lower()))}
    units = {column: _ANGLE_UNIT.fullmatch(re.sub(r"[\s_.,()\[\]]", "", it[1])) for column, it in matches.items()}
    known = {column: unit for column, unit in units.items() if unit and (unit[2] or "")[:1] in _SIDES[kind]}
    if len(known) > 1:
        raise ValueError(f"{len(known)} columns hold a {kind}; keep one")
    for column, unit in known.items():
        return column, (math.degrees(1) if unit[1] else 1.0, (unit[2] or "")[:1])
    if matches:
        raise ValueError(f"the heading {titles[min(matches)]!r:.60} has no unit of a {kind}; use deg or rad")
    raise ValueError(f"no heading is {kind[:3]} or {kind}, among {', '.join(titles):.120}; add a row like name,lat,lon")


def _side_column(names: list[str], rows: list[Row], kind: str, angles: int) -> int | None:
    """The column that gives the hemisphere, if there is one."""
    found = []
    for column, name in enumerate(names):
        is_side = [cells[column].lower() in _SIDE_NAMES[kind] for _, cells in rows if cells[column]]
        if any(is_side) and _SIDE_TITLE.fullmatch(re.sub(r"[\W_]", "", name.lower()[:60])):
            found.append(column)
        elif any(is_side) and all(is_side) and column == angles + 1 and name.lower() not in NAME_KEYS:
            title = "/".join(_SIDE_NAMES[kind][::2]).upper()
            raise ValueError(f"{name!r:.60} may be the {kind}'s hemisphere; head it {title}, or move it elsewhere")
    if len(found) > 1:
        raise ValueError(f"{len(found)} columns hold the {kind}'s hemisphere; keep one")
    return next(iter(found), None)


def _on_side(cells: list[str], column: int | None, kind: str, angle: float) -> float:
    if column is None:
        return angle
    side = cells[column].lower()
    if side not in _SIDE_NAMES[kind] or angle < 0 < _SIDES[kind][side[0]]:
        choices = " or ".join(_SIDE_NAMES[kind][::2]).upper()
        raise ValueError(f"the {kind} is {angle:g} in the hemisphere {cells[column]!r:.40}; give {choices}, unsigned")
    return math.copysign(angle, _SIDES[kind][side[0]])


def _angle(cell: str, kind: str, unit: tuple[float, str], number: Callable[[str], float]) -> float:
    degrees, side = unit
    if degrees == 1 and (parts := _SIXTIETHS.fullmatch(cell.replace("−", "-"))):
        own = (parts[1] + parts[6]).lower()
        if own in _SIDES[kind] and not (own and parts[2] == "-"):
            size = sum(float((parts[3 + at] or "0").replace(",", ".")) / 60**at for at in range(3))
            return (-size if parts[2] == "-" else size) * _SIDES[kind][own or side]
    match = _ANGLE.fullmatch(cell.replace("−", "-"))
    own = match[2].lower() if match else ""
    if not match or not readings(match[1]) or own not in _SIDES[kind] or (own and match[1][0] == "-"):
        raise ValueError(f"the {kind} is {cell!r:.40}; give degrees, such as -89.45 or 89°27'00\"S")
    return number(match[1]) * degrees * _SIDES[kind][own or side]


def _reader(title: str, cells: list[str], number: Callable[[str], float]) -> Callable[[str], float | str | bool]:
    """A column is of numbers if it has a unit, or if half of its cells are numbers: the rest are then slips."""
    if all(cell.lower() in _FLAGS for cell in cells):
        return lambda cell: _FLAGS[cell.lower()]
    numbers = sum(bool(readings(cell.split()[0])) for cell in cells)
    if 2 * numbers < len(cells) and not name_and_unit(title)[1]:
        return str
    in_si(1, title)

    def read(cell: str) -> float:
        if not readings(cell):
            raise ValueError(f"{title!r:.60} is {cell!r:.40}; give a plain number, with any unit in the heading")
        return in_si(number(cell), title)

    return read


def _number(table: Table, column: int, text: str) -> float:
    return table.numeral(text, table.columns[column])
