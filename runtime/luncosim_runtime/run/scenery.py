"""A mission's shapes, cut down to what a map of character cells can show."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import PurePosixPath

import numpy as np

from luncosim_core.commands.mission import Figure, Ground, Point, RouteLine, Scenery, Site, TerrainLayer, Waypoint, Zone
from luncosim_runtime.policy.steering import handling_of
from luncosim_runtime.scene.facets import PLANE_REACH, Points, Triangles, facets_of
from luncosim_runtime.scene.followers import Follower
from luncosim_runtime.scene.mechanics import Body, Collider, Shape
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.routes import Traverse
from luncosim_runtime.scene.surroundings import MOON, Anchor
from luncosim_runtime.scene.vectors import FORWARD

MOST_BODIES, MOST_PARTS, MOST_GROUND, MOST_MARKS = 40, 6, 100, 100
MOST_TRIANGLES = 4000
MOST_ROUTES, MOST_CORNERS = 10, 1000
WAYPOINT_ZONE = "waypoint"  # the name of the zone in LunCoSim's route marker
# Slightly askew, or the middle of a face would tie with its corners.
_DIRECTIONS = np.array([way for way in product((-1.0, 0.0, 1.0), repeat=3) if any(way)]) + np.array([0.01, 0.02, 0.03])


def scenery_of(mission: Mission, as_recorded: Callable[[str], str] = str) -> Scenery:
    mechanics = mission.mechanics
    carried: dict[str, list[Collider]] = defaultdict(list)
    for collider in mechanics.colliders:
        if not collider.zone and collider.shape.kind != "terrain":
            carried[collider.body].append(collider)
    followers = [follower for follower in mechanics.followers if follower.rating]  # the others are bodies
    carried |= {follower.path: [it for it in follower.shapes if not it.zone] for follower in followers}
    movers: list[Body | Follower] = [*followers, *mechanics.bodies]
    paths = {body.path for body in movers}
    leading = {path for path in paths if paths.isdisjoint(map(str, PurePosixPath(path).parents))}
    bodies = sorted(movers, key=lambda body: body.path not in leading)
    zones = [collider for collider in mechanics.colliders if collider.zone]
    waypoints = list(_waypoints(mission, zones))
    routes = list(mission.routes.traverses.values())
    limits = (
        (bodies, MOST_BODIES),
        (carried[""], MOST_GROUND),
        (zones, MOST_MARKS),
        (waypoints, MOST_MARKS),
        (routes, MOST_ROUTES),
    )
    return Scenery(
        mechanics.planar,
        [
            _figure(body, carried[body.path], body.path in leading, _forward(mission, body))
            for body in bodies[:MOST_BODIES]
        ],
        _ground(_largest(carried[""], MOST_GROUND)),
        [Zone(zone.zone, _listed(_corners(facets_of(zone.shape)[0]))) for zone in zones[:MOST_MARKS]],
        waypoints[:MOST_MARKS],
        sum(max(0, len(items) - most) for items, most in limits)
        + sum(len(carried[body.path][MOST_PARTS:]) for body in bodies[:MOST_BODIES]),
        routes=[_line(route) for route in routes[:MOST_ROUTES]],
        site=_site(mission, as_recorded),
        light=light.path if (light := mission.surroundings.light) else "",
    )


def _line(route: Traverse) -> RouteLine:
    points = np.array([station.position for station in route.stations])
    kept = np.linspace(0, len(points) - 1, min(len(points), MOST_CORNERS)).round().astype(int)
    return RouteLine(route.path, _listed(points[kept]))


def _site(mission: Mission, as_recorded: Callable[[str], str]) -> Site | None:
    found = mission.surroundings
    anchor = found.placements.get(found.site)
    if not isinstance(anchor, Anchor) or anchor.body != MOON:
        return None
    at = mission.entities[found.site].pose.position
    layers = [TerrainLayer(as_recorded(str(it.file)), it.window, it.plain) for it in found.elevation]
    is_round = bool(layers or mission.mechanics.central)
    return Site(anchor.latitude, anchor.longitude, anchor.height, at, found.epoch_jd, layers, is_round)


def _forward(mission: Mission, body: Body | Follower) -> Point | None:
    """Where its wheels take it. Any other body faces along -Z, which in a plane is no heading."""
    for vehicle in mission.mechanics.vehicles:
        if vehicle.path == body.path and vehicle.wheels:
            x, y, z = map(float, handling_of(vehicle, body.pose).forward)
            return x, y, z
    return None if mission.mechanics.planar else FORWARD


def _waypoints(mission: Mission, zones: Sequence[Collider]) -> Iterator[Waypoint]:
    for zone in zones:
        if zone.zone == WAYPOINT_ZONE:
            path = PurePosixPath(zone.path)
            yield Waypoint(path.parent.name or path.name, *zone.shape.pose.position)
    for route in mission.routes.traverses.values():
        yield from (Waypoint(station.name, *station.position) for station in route.stations if station.name)
    for entity in mission.entities.values():
        if entity.type == "Scope" and not entity.body and "x" in (place := entity.parameters):
            yield Waypoint(PurePosixPath(entity.path).name, place["x"], place.get("y"), place.get("z", 0.0))


def _largest(colliders: Sequence[Collider], count: int) -> list[Shape]:
    def size(shape: Shape) -> float:
        if shape.points:
            return float(np.ptp(shape.points[:: 1 + len(shape.points) // 1000], axis=0).max())
        return PLANE_REACH if shape.kind == "plane" else 2 * max(shape.half_size)

    shapes = [collider.shape for collider in colliders]
    return shapes if len(shapes) <= count else sorted(shapes, key=size, reverse=True)[:count]


def _figure(body: Body | Follower, colliders: Sequence[Collider], leads: bool, forward: Point | None) -> Figure:
    to_body = np.array(body.pose.axes).T
    parts = [(facets_of(shape)[0] - body.pose.position) @ to_body for shape in _largest(colliders, MOST_PARTS)]
    return Figure(body.path, [_listed(_corners(part)) for part in parts], leads, forward)


def _ground(shapes: Sequence[Shape]) -> list[Ground]:
    """The simplest go first, so that what they do not need of their share is left for the others."""
    found: list[Ground] = []
    spare = MOST_TRIANGLES
    for surface in sorted(map(facets_of, shapes), key=lambda surface: len(surface[1])):
        points, triangles = _decimated(*surface, spare // (len(shapes) - len(found)))
        found.append(Ground(_listed(points), [(a, b, c) for a, b, c in triangles.tolist()]))
        spare -= len(triangles)
    return found


def _decimated(points: Points, triangles: Triangles, most: int) -> tuple[Points, Triangles]:
    """Merges the points in each cell of an ever coarser grid. The outermost stays, so the edges hold their place."""
    low, extent = points.min(axis=0), np.maximum(np.ptp(points, axis=0), 1e-9)
    extent[1] = extent.max()  # or gentle relief would take as many cells as the ground's length
    cells = most
    while True:
        used, renumbered = np.unique(triangles, return_inverse=True)
        points, triangles = points[used], renumbered.reshape(-1, 3)
        if len(triangles) <= most:
            return points, triangles
        cells = cells * 3 // 4 if len(triangles) < 4 * most else cells // 2
        share = (points - low) / extent
        order = np.argsort(-np.abs(share - 0.5)[:, ::2].sum(axis=1), kind="stable")
        cell = np.rint(share * cells).astype(np.int64) @ [(cells + 1) ** 2, cells + 1, 1]
        names, first = np.unique(cell[order], return_index=True)
        triangles = np.sort(order[first][np.searchsorted(names, cell)][triangles], axis=1)
        triangles = triangles[np.diff(triangles).all(axis=1)]
        if len(triangles) < 4 * most:
            triangles = np.unique(triangles, axis=0)


def _corners(points: Points) -> Points:
    return points[sorted(set((points @ _DIRECTIONS.T).argmax(axis=0).tolist()))]


def _listed(points: Points) -> list[Point]:
    return [(x, y, z) for x, y, z in points.round(4).tolist()]
