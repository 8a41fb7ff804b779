"""A route in CSV: a row of headings, and then a row for each station."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from luncosim_core.diagnostics import Location
from luncosim_core.text import read_source
from luncosim_runtime.scene.route_files.places import (
    MOST_PLACES,
    NAME_KEYS,
    Place,
    in_order,
    in_si,
    name_and_unit,
    refusal,
)

Row = tuple[int, list[str]]  # with its line

_ANGLES = {"latitude": r"lat|latitude", "longitude": r"lon|long|lng|longitude"}
_SIDES = {"latitude": {"": 1, "n": 1, "s": -1}, "longitude": {"": 1, "e": 1, "w": -1}}
_ANGLE_UNIT = re.compile(r"(?:decimal)?(?:(rad|radians?)|degrees?|deg|dd|°)?(n|north|s|south|e|east|w|west)?")
_ANGLE = re.compile(r"([^°\sNSEW]++(?:E[-+]?\d++)?)\s*+°?\s*+([NSEW]?)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_SIDE_NAMES = {"latitude": ("n", "north", "s", "south"), "longitude": ("e", "east", "w", "west")}
_SIDE_TITLE = re.compile(r"ns|sn|ew|we|northsouth|eastwest|.*hemi.*|hem|(lat|lon).*(hem|dir|direction|ref|side|ns|ew)")
_FLAGS = {"true": True, "false": False}


def read_sheet(file: Path) -> list[Place]:
    (heading_line, titles), *rows = _rows(file)
    line = heading_line
    try:
        (north, north_unit), (east, east_unit) = (_angle_column(titles, kind) for kind in _ANGLES)
        names = [name_and_unit(title)[0] for title in titles]
        lowered = [name.lower() for name in names]
        named_by = next((lowered.index(key) for key in NAME_KEYS if key in lowered), None)
        for line, cells in rows:  # noqa: B007 - a refusal is at that line
            if any(cells[len(titles) :]) or len(cells) <= max(north, east):
                remedy = "quote a cell that holds a comma, or separate the cells with semicolons"
                raise ValueError(f"this row has {len(cells)} cells under {len(titles)} headings; {remedy}")
            cells += [""] * (len(titles) - len(cells))
        line, angles = heading_line, "".join(cells[north] + cells[east] for _, cells in rows)
        mark = "," if "," in angles else "." if "." in angles else ""
        sides = {kind: _side_column(names, rows, kind, at) for kind, at in zip(_ANGLES, (north, east), strict=True)}
        readers: dict[int, Callable[[str], float | str | bool]] = {}
        for column, title in enumerate(titles):
            if column not in (north, east, named_by, *sides.values()) and (
                filled := [it[column] for _, it in rows if it[column]]
            ):
                if not names[column] or names.count(names[column]) > 1:
                    raise ValueError(f"column {column + 1} has no heading of its own; give it one")
                readers[column] = _reader(title, filled, mark)
        places = []
        for line, cells in rows:
            latitude, longitude = (
                _on_side(cells, sides[kind], kind, _angle(cells[at], kind, unit, mark))
                for kind, at, unit in (("latitude", north, north_unit), ("longitude", east, east_unit))
            )
            parameters = {names[column]: read(cells[column]) for column, read in readers.items() if cells[column]}
            name = "" if named_by is None else cells[named_by]
            places.append(Place(latitude, longitude, partial(Location, str(file), line), name, parameters))
    except ValueError as problem:
        raise refusal(str(problem), file, line) from None
    return in_order(places)


def _rows(file: Path) -> Iterator[Row]:
    """Lines that begin with # are notes, as is the `sep=;` that a spreadsheet may write, until the headings."""
    lines = io.StringIO(read_source(file)).readlines()
    is_heading = (line.strip(' \t\n",;') and not re.match(r"#(?![,;\t])|sep=.$", line) for line in lines)
    if (skipped := next((index for index, it in enumerate(is_heading) if it), None)) is None:
        raise refusal("the file is empty; begin it with the headings name,lat,lon", file, 1)
    delimiter = max("\t;,", key=re.sub(r'"[^"]*"', "", lines[skipped]).count)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for count, cells in enumerate(reader):
            if count > MOST_PLACES:
                raise refusal(f"the route has more than {MOST_PLACES} rows; thin it", file, line, "too-large")
            if any(cells := [cell.strip() for cell in cells]) and not (cells[0][:1] == "#" and len(cells) == 1):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as problem:
        raise refusal(f"this row cannot be read ({problem}); check its quotes", file, line) from None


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


def _angle(cell: str, kind: str, unit: tuple[float, str], mark: str) -> float:
    degrees, side = unit
    match = _ANGLE.fullmatch(cell.replace("−", "-"))
    own = match[2].lower() if match else ""
    if not match or not _NUMBER.fullmatch(match[1]) or own not in _SIDES[kind] or (own and match[1][0] == "-"):
        raise ValueError(f"the {kind} is {cell!r:.40}; give decimal degrees, such as -89.45")
    return _number(match[1], mark) * degrees * _SIDES[kind][own or side]


def _reader(title: str, cells: list[str], mark: str) -> Callable[[str], float | str | bool]:
    """A column is of numbers if it has a unit, or if half of its cells are numbers: the rest are then slips."""
    if all(cell.lower() in _FLAGS for cell in cells):
        return lambda cell: _FLAGS[cell.lower()]
    numbers = sum(bool(_NUMBER.fullmatch(cell.replace("−", "-").split()[0])) for cell in cells)
    if 2 * numbers < len(cells) and not name_and_unit(title)[1]:
        return str
    in_si(1, title)

    def read(cell: str) -> float:
        if not _NUMBER.fullmatch(cell := cell.replace("−", "-")):
            raise ValueError(f"{title!r:.60} is {cell!r:.40}; give a plain number, with any unit in the heading")
        return in_si(_number(cell, mark), title)

    return read


def _number(text: str, mark: str) -> float:
    """With the other mark, 1.000 or 1,000 could be a thousand."""
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text) and (mark or ".") not in text:
        raise ValueError(f"{text} may have a mark for thousands; write decimals as the latitudes do, and no such mark")
    return float(text.replace(",", "."))
