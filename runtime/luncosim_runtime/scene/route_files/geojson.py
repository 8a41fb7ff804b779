"""A route in GeoJSON. Its lines are the way, and its points are stations on it. With no line, they are the way."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.regexes import regex
from luncosim_core.text import line_at, read_source
from luncosim_runtime.scene.route_files.places import (
    MOST_PLACES,
    NAME_KEYS,
    NOTHING,
    Place,
    dwell_of,
    has_digit,
    in_order,
    in_si,
    is_unit_of,
    name_and_unit,
    refusal,
)
from luncosim_runtime.scene.routes import DWELL
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, outward

_NEAR_M = 50.0  # the farthest that a point may be from the way, or a line's start from the last one's end
_SAME_M = 0.5
_STRETCH = 128  # legs
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKENS = {"number": regex(rf"{_STRING}|(-?\d[-+.\deE]*+)"), "object": regex(rf"{_STRING}|(\{{)|(\}})")}
_PLAIN_DEGREES = regex(r".*CRS:?84|.*EPSG:[\d.:]*4326", re.IGNORECASE)  # what tools write for any degrees
_CRS = regex(r"(?:urn:ogc:def:crs:)?(IAU_2015|IAU|ESRI|EPSG):(?:[\d.]*:)?(\d{1,6})", re.IGNORECASE)
# How deep in `coordinates` the lists of positions lie.
_DEPTHS = {"Point": -1, "MultiPoint": 0, "LineString": 0, "MultiLineString": 1}
_MEMBERS = {"type", "id", "bbox", "crs", "features", "geometries", "geometry", "coordinates", *NAME_KEYS}
_MEMBERS |= {"xy_coordinate_resolution", "z_coordinate_resolution", "geometry_name"}  # as GIS tools write them


class _Number(float):
    index: int  # among the file's numbers, from which its line is found


class _Object(dict[str, Any]):
    index: int  # in the order in which the file's objects close


def read_geojson(file: Path) -> list[Place]:
    document = _Document(file)
    lines: list[list[Place]] = []
    points: list[Place] = []
    for is_line, places in document.parts(document.root, _Object(), {}):
        lines.append(places) if is_line else points.extend(places)
    if sum(map(len, lines)) + len(points) > MOST_PLACES:
        raise refusal(f"the route has more than {MOST_PLACES} points; thin it", file, 1, "too-large")
    document.require_no_unit_apart([place for part in (*lines, points) for place in part])
    if crs := document.root.get("crs"):
        in_degrees = iter(document.unprojected(crs, [place for part in (*lines, points) for place in part]))
        *lines, points = (list(islice(in_degrees, len(part))) for part in (*lines, points))
    if any(abs(it.latitude) > 90 or abs(it.longitude) > 360 for part in (*lines, points) for it in part):
        return [place for part in (*lines, points) for place in part]  # standing them on the ground says what is wrong
    return _with_points(_joined(lines), points) if any(lines) else in_order(points)


class _Document:
    def __init__(self, file: Path) -> None:
        self._file, self._text = file, read_source(file)
        self._units: dict[str, str] = {}
        self._apart: dict[tuple[str, str], _Object] = {}  # each path and text that is no plain property, and its holder
        numbers, objects = count(), count()

        def number(text: str) -> _Number:
            made = _Number(text)
            made.index = next(numbers)
            return made

        def members(pairs: list[tuple[str, Any]]) -> _Object:
            made = _Object(pairs)
            made.index = next(objects)
            if len(made) < len(pairs):
                raise self._refusal(made, "this object has a key twice; keep one")
            return made

        try:
            self.root = json.loads(self._text, parse_float=number, parse_int=number, object_pairs_hook=members)
        except json.JSONDecodeError as problem:
            raise refusal(f"this is not JSON ({problem.msg}); mend it", file, problem.lineno) from None
        except RecursionError:
            raise refusal("the file nests too deep for GeoJSON; export it again", file, 1, "too-large") from None
        if not isinstance(self.root, _Object):
            raise refusal("this is not GeoJSON; give a FeatureCollection, a Feature or a LineString", file, 1)

    def parts(self, item: _Object, properties: _Object, foreign: dict[str, str]) -> Iterator[tuple[bool, list[Place]]]:
        """Whether each is a line, and its places. `foreign` has the figures that stand outside any properties."""
        kind = item.get("type")
        others = item.keys() - _MEMBERS - ({"properties"} if kind == "Feature" else set())
        self._set_apart(item, {key: item[key] for key in sorted(others)})
        texts = ((key, json.dumps(item[key], ensure_ascii=False)) for key in sorted(others))
        foreign = foreign | {f"{kind}.{key}": text for key, text in texts if has_digit(text)}
        if item is not self.root and item.get("crs") not in (None, self.root.get("crs")):
            raise self._refusal(item, "this part has a crs of its own; give one, at the top of the file")
        if kind in ("FeatureCollection", "GeometryCollection"):
            key = "features" if kind == "FeatureCollection" else "geometries"
            if not isinstance(inside := item.get(key), list) or not all(isinstance(it, _Object) for it in inside):
                raise self._refusal(item, f"this {kind} has no list of {key}; give one")
            for member in inside:
                yield from self.parts(member, properties, foreign)
        elif kind == "Feature":
            geometry, properties = item.get("geometry"), item.get("properties") or _Object()
            if not isinstance(geometry, _Object) or not isinstance(properties, _Object):
                raise self._refusal(item, "this Feature needs a geometry, and an object as its properties; mend it")
            yield from self.parts(geometry, properties, foreign)
        elif isinstance(kind, str) and kind in _DEPTHS:
            is_line, coordinates = "Line" in kind, item.get("coordinates")
            name, parameters = self._described(properties)
            parameters |= foreign
            runs = {-1: [[coordinates]], 0: [coordinates], 1: coordinates}[_DEPTHS[kind]]
            for run in runs if isinstance(runs, list) else [None]:
                if not isinstance(run, list) or not all(map(_is_position, run)):
                    raise self._refusal(item, f"this {kind} has wrong coordinates; a position is [longitude, latitude]")
                named = "" if is_line else name
                yield is_line, [self._place(it, named, parameters) for it in run]
        else:
            raise self._refusal(item, f"the type {kind!r:.40} is no part of a route; keep only lines and points")

    def _set_apart(self, holder: _Object, members: dict[str, Any]) -> None:
        left = list(members.items())
        while left:
            path, value = left.pop()
            if isinstance(value, str):
                self._apart.setdefault((path, value), holder)
            elif isinstance(value, list):
                left += ((path, it) for it in value)
            elif isinstance(value, dict):
                named = "".join(f".{value[key]}" for key in ("name", "field") if key in value)  # a list of fields
                left += ((f"{path}{named}.{key}"[-200:], it) for key, it in value.items())

    def require_no_unit_apart(self, places: list[Place]) -> None:
        """The numbers that it is for would be taken for SI."""
        keys = sorted({key for place in places for key, it in place.parameters.items() if type(it) is float})
        for (path, text), holder in self._apart.items():
            for key in (key for key in keys if is_unit_of(key, self._units, path, text)):
                fix = f"move the unit into each point's key, as in `{key:.40} [{text:.20}]`"
                raise self._refusal(holder, f"{path:.60} is not applied; {fix}")

    def _place(self, position: list[_Number], name: str, parameters: dict[str, float | str | bool]) -> Place:
        """Some tools put a time after the height."""
        if more := {f"coordinates.{at}": +it for at, it in enumerate(position[3:], 4)}:
            parameters = parameters | more
        return Place(+position[1], +position[0], partial(self._locate, position[0]), name, parameters, self._units)

    def unprojected(self, crs: Any, places: list[Place]) -> list[Place]:
        properties = crs.get("properties") if isinstance(crs, _Object) else None
        name = str(properties.get("name") if isinstance(properties, _Object) else crs)
        if _PLAIN_DEGREES.fullmatch(name[:100]) or not places:
            return places
        remedy = "export it in longitude and latitude (IAU_2015:30100)"
        unknown = self._refusal(crs, f"the crs {name:.80} is not one of the Moon's; {remedy}")
        if not (code := _CRS.fullmatch(name)):  # GDAL would take other text for a file or an address
            raise unknown
        import rasterio
        from rasterio._err import CPLE_BaseError
        from rasterio.warp import transform

        try:
            with rasterio.Env():
                source = rasterio.CRS.from_authority(re.sub("^IAU$", "IAU_2015", code[1].upper()), code[2])
                if "moon" not in source.to_wkt().lower():
                    raise unknown
                x, y = [it.longitude for it in places], [it.latitude for it in places]
                easts, norths = transform(source, "IAU_2015:30100", x, y)
        except rasterio.errors.CRSError:
            raise unknown from None
        except CPLE_BaseError:
            raise self._refusal(crs, f"some points lie outside the crs {name}; {remedy}") from None
        return [replace(it, latitude=y, longitude=x) for it, x, y in zip(places, easts, norths, strict=True)]

    def _described(self, properties: _Object) -> tuple[str, dict[str, float | str | bool]]:
        given = {key: value for key, value in properties.items() if value is not None}
        named_by = next((key for wanted in NAME_KEYS for key in given if key.lower() == wanted), None)
        name = given.pop(named_by) if named_by else ""
        parameters: dict[str, float | str | bool] = {}
        self._set_apart(properties, {key: it for key, it in given.items() if isinstance(it, dict | list)})
        for title, value in given.items():
            key, unit = name_and_unit(title)
            if (unit or key.lower() == DWELL) and isinstance(value, str) and value.lower() in ("", *NOTHING):
                continue
            self._units[key] = unit or self._units.get(key, "")
            if key in parameters or (unit and not isinstance(value, float)):
                raise self._refusal(properties, f"{title!r:.60} is {value!r:.40}; give one plain number for {key:.60}")
            try:
                is_plain = isinstance(value, str | bool)
                is_number = isinstance(value, float)
                parameters[key] = (
                    in_si(value, title) if is_number else value if is_plain else json.dumps(value, ensure_ascii=False)
                )
            except ValueError as problem:
                raise self._refusal(properties, str(problem)) from None
        return f"{name:.15g}" if isinstance(name, float) else str(name), parameters

    def _refusal(self, item: object, message: str) -> InputError:
        return InputError(error("bad-route", message, self._locate(item)))

    def _locate(self, item: object) -> Location:
        offsets: Iterator[int] = iter(())
        if isinstance(item, _Number):
            offsets = islice((it.start() for it in _TOKENS["number"].finditer(self._text) if it[1]), item.index, None)
        elif isinstance(item, _Object):
            offsets = islice(self._openings(), item.index, None)
        return Location(str(self._file), line_at(self._text, next(offsets, 0)))

    def _openings(self) -> Iterator[int]:
        opened = []
        for token in _TOKENS["object"].finditer(self._text):
            if token[1]:
                opened.append(token.start())
            elif token[2]:
                yield opened.pop()


def _is_position(given: object) -> bool:
    return isinstance(given, list) and len(given) > 1 and all(isinstance(part, _Number) for part in given)


def _on_datum(places: list[Place]) -> Array:
    return MOON_RADIUS * outward(*np.radians([(it.latitude, it.longitude) for it in places]).T)


def _joined(lines: list[list[Place]]) -> list[Place]:
    way: list[Place] = []
    for line in filter(None, lines):
        gap = float(np.linalg.norm(np.diff(_on_datum([way[-1], line[0]]), axis=0))) if way else np.inf
        if way and gap > _NEAR_M:
            message = f"this line starts {gap:.0f} m from the end of the one before; put them in order, head to tail"
            raise InputError(error("bad-route", message, line[0].locate()))
        if gap < _SAME_M and dwell_of(way[-1]) in (None, 0, dwell_of(line[0])):
            way.pop()  # a place has the properties of the line that leaves it
        way += line
    return way


def _with_points(way: list[Place], points: list[Place]) -> list[Place]:
    """Where the way passes a point twice, the first pass after the point before it counts."""
    corners = _on_datum([*way, way[-1]])
    starts, legs = corners[:-1], np.diff(corners, axis=0)
    squares = np.maximum((legs**2).sum(axis=1), 1e-12)
    # A ball round each stretch of legs, so that a point is compared only with those near it.
    firsts = np.arange(0, len(way), _STRETCH)
    reaches = np.add.reduceat(np.sqrt(squares), firsts) + _NEAR_M + _SAME_M

    def nearest(at: Array, among: NDArray[np.intp]) -> tuple[Array, Array]:
        """How far along the way each of those legs comes nearest, and how near."""
        shares = np.clip(((at - starts[among]) * legs[among]).sum(axis=1) / squares[among], 0, 1)
        found = starts[among] + shares[:, None] * legs[among]
        found *= MOON_RADIUS / np.linalg.norm(found, axis=1, keepdims=True)
        return among + shares, np.linalg.norm(found - at, axis=1)

    # Each by how far along the way it is, in legs.
    ordered = {(float(index), -1): place for index, place in enumerate(way)}
    last = -1.0
    for number, point in enumerate(points):
        (at,) = _on_datum([point])
        near = firsts[np.linalg.norm(starts[firsts] - at, axis=1) <= reaches]
        among = np.add.outer(near, np.arange(_STRETCH)).ravel()
        passes, misses = nearest(at, among[among < len(way)])
        if misses.min(initial=np.inf) > _NEAR_M:
            _, misses = nearest(at, np.arange(len(way)))
            message = f"this point is {misses.min():.0f} m from the line; draw the line through it, or move it"
            raise InputError(error("bad-route", message, point.locate()))
        passes = passes[misses <= misses.min() + _SAME_M]
        corner_misses = np.linalg.norm(corners[np.rint(passes).astype(int)] - at, axis=1)
        passes = np.where(corner_misses <= _SAME_M, np.rint(passes), passes)
        last = float(next(iter(passes[passes > last]), passes[0]))
        inherited = way[int(last)].parameters
        ordered.pop((last, -1), None)
        ordered[last, number] = replace(point, parameters={**inherited, **point.parameters})
    return [ordered[key] for key in sorted(ordered)]
