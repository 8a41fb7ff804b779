"""Reads routes that are given by latitude and longitude, in a file or on the prim."""

import math
from pathlib import Path

import numpy as np

from luncosim_core.diagnostics import InputError, advice, error
from luncosim_runtime.scene.footing import Footing, PlaceError
from luncosim_runtime.scene.read.prims import Prim, as_vector
from luncosim_runtime.scene.route_files.geojson import read_geojson
from luncosim_runtime.scene.route_files.places import (
    Place,
    figures_of,
    name_and_unit,
    require_no_unit_column,
    require_one_dwell,
    require_one_route,
)
from luncosim_runtime.scene.route_files.sheet import read_sheet
from luncosim_runtime.scene.routes import NOTES, Station, Traverse
from luncosim_runtime.tables import SUFFIXES

_SOURCE, _LAT_LON, _NAMES, _PARAM = (f"lunco:route:{name}" for name in ("source", "latLon", "names", "param:"))
_GEOJSON = (".geojson", ".json")


def read_traverse(footing: Footing | None, prim: Prim) -> Traverse | None:
    if not prim.names_in("lunco:route:"):
        return None
    given = [name for name in (_SOURCE, _LAT_LON) if prim.value(name) is not None]
    if not given:
        return None
    if len(given) > 1:
        raise prim.refusal(_LAT_LON, f"is a second route, after {_SOURCE}; keep one")
    if not footing:
        message = "needs a site on the Moon; author lunco:anchor:lat and lunco:anchor:lon on the default prim"
        raise prim.refusal(given[0], message)
    file = _file(prim) if given == [_SOURCE] else None
    places = _in_file(prim, file) if file else _written(prim)
    if not places:
        raise prim.refusal(given[0], "has no stations; give at least one", "bad-route")
    require_one_route(places)
    require_one_dwell(places)
    require_no_unit_column(places)
    try:
        points = footing.on_ground([it.latitude for it in places], [it.longitude for it in places])
    except PlaceError as problem:
        place = places[problem.index]
        subject = f"the station {place.name!r:.60}" if place.name else f"point {problem.index + 1}"
        order = " (GeoJSON puts the longitude first)" * ("swapped" in str(problem) and "json" in str(file).lower()[-4:])
        raise InputError(error(problem.code, f"{subject} of {prim.path} {problem}{order}", place.locate())) from None
    stations = (
        Station(it.name, math.radians(it.latitude), math.radians(it.longitude), as_vector(point), it.parameters)
        for it, point in zip(places, points, strict=True)
    )
    notes = _notes(prim, places)
    figures = frozenset(figures_of(places) - notes)
    return Traverse(prim.path, tuple(stations), file, figures, tuple(sorted(notes)), places[0].units)


def _notes(prim: Prim, places: list[Place]) -> set[str]:
    if (given := prim.value(NOTES)) is None:
        return set()
    if (notes := np.array(given)).ndim != 1:
        raise prim.refusal(NOTES, f'is no list; write `string[] {NOTES} = ["depth"]`')
    keys = {key for it in places for key in it.parameters}
    named = {it if it in keys else name_and_unit(it)[0] for it in map(str, notes)}
    for name in sorted(named - keys):
        raise prim.refusal(NOTES, f"names {name!r:.40}, which no station has; {advice(name, keys, 'remove it')}")
    return named


def _file(prim: Prim) -> Path:
    file = prim.file(_SOURCE, "route.geojson")
    if file.suffix.lower() not in (*_GEOJSON, *SUFFIXES):
        raise prim.refusal(
            _SOURCE, f"cannot be {file.name}; export the route as .geojson, .csv or .xlsx", "unsupported"
        )
    return file


def _in_file(prim: Prim, file: Path) -> list[Place]:
    return read_geojson(file) if file.suffix.lower() in _GEOJSON else read_sheet(file, prim.text("lunco:route:sheet"))


def _written(prim: Prim) -> list[Place]:
    pairs = np.array(prim.value(_LAT_LON))
    if pairs.dtype != np.float64 or pairs.shape[1:] != (2,):
        raise prim.refusal(_LAT_LON, f"is no list of places; write `double2[] {_LAT_LON} = [(-89.45, -137.2)]`")

    def column(name: str, kinds: str, wanted: str) -> list[float | str]:
        values = np.array(prim.value(name))
        is_sound = values.dtype.kind in kinds and (values.dtype.kind == "U" or np.isfinite(values).all())
        if values.shape != (len(pairs),) or not is_sound:
            raise prim.refusal(name, f"does not fit the route; give a {wanted} with {len(pairs)} values")
        return [str(it) if isinstance(it, str) else float(str(it)) for it in values]

    names = column(_NAMES, "U", "string[]") if prim.value(_NAMES) is not None else [""] * len(pairs)
    columns = {key: column(_PARAM + key, "fiuU", "double[]") for key in prim.names_in(_PARAM)}
    locate = prim.origin(_LAT_LON).locate
    return [
        Place(north, east, locate, str(names[index]), {key: values[index] for key, values in columns.items()})
        for index, (north, east) in enumerate(pairs.tolist())
    ]
