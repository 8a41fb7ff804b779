"""The shapes that cast shadows, and those that cut radio links."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

from msgspec.structs import replace

from luncosim_runtime.environment.solids import Solids, span_in
from luncosim_runtime.environment.spots import Carrier
from luncosim_runtime.environment.sweeps import Line, Sweep
from luncosim_runtime.scene.mechanics import Collider, Pose, Shape, Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.scene.recent import Recent
from luncosim_runtime.scene.surroundings import Occluder
from luncosim_runtime.scene.vectors import UP, WORLD, Transform, dot, into, minus, plus, unit

_CLEARANCE = 1e-3  # so that what stands exactly on the ground is above it
_ON_A_FACE = 1e-5
SKYWARD = 1e6  # a reach beyond any scene
STATIC = frozenset([""])  # in place of a body
_START_STEP = 1e-4
_WAY_STEP = 4e-5  # a 230th of the Sun's width
_CONE_STEP = 0.02
_REMEMBERED = 256


class Obstacles:
    def __init__(
        self,
        parts: Iterable[Collider | Occluder],
        carrier_of: Callable[[str], Carrier],
        enclosing: bool = False,
        hollow: Collection[Shape] = (),
    ) -> None:
        shapes = defaultdict(list)
        for part in parts:
            shapes[part.body].append(part.shape)
        self._fixed = Solids(shapes.pop(""), enclosing, hollow) if "" in shapes else None
        self._still = lru_cache(_REMEMBERED)(self._fixed.stops) if self._fixed else None
        self._cones = Recent[tuple[bool, bool | None]](_REMEMBERED)
        self._moving = []
        for body, carried in shapes.items():
            carrier = carrier_of(body)
            self._moving.append((body, carrier, Solids([_inside(carrier.start, its) for its in carried], enclosing)))

    def __bool__(self) -> bool:
        return bool(self._still or self._moving)

    def sets(self, but: frozenset[str]) -> list[tuple[str, Solids, Transform]]:
        """The static solids and each body's, with the frame that they are in now."""
        sets = [("", self._fixed, WORLD)] if self._fixed and "" not in but else []
        return sets + [(body, its, carrier.frame()) for body, carrier, its in self._moving if body not in but]

    def stop(self, start: Vector, way: Vector, reach: float, but: frozenset[str] = frozenset()) -> bool:
        """Whether any lies along a ray, leaving out those of some bodies."""
        start = lifted(start)
        if reach >= SKYWARD:  # rounded, so that a slow sky asks the same question many times
            start, way, reach = _rounded(start, _START_STEP), unit(_rounded(way, _WAY_STEP)), SKYWARD
        if self._still and "" not in but and self._still(start, way, reach):
            return True
        for body, carrier, solids in self._moving:
            if body in but:
                continue
            offset = minus(carrier.position(), start)
            along = max(dot(offset, way), 0.0)
            if dot(offset, offset) - along * along < solids.radius * solids.radius:
                frame = carrier.frame()
                if solids.stops(frame.inside(start), into(frame.axes, way), reach):
                    return True
        return False

    def is_plain(self, sweep: Sweep, start: Vector, way: Vector, spread: float, but: frozenset[str]) -> bool:
        """Whether nothing moved, and all rays within that angle of a skyward one are surely stopped, or surely not."""
        return self._cone(sweep, start, way, spread, but)[0]

    def all_stop(self, sweep: Sweep, start: Vector, way: Vector, spread: float, but: frozenset[str]) -> bool | None:
        """What `stop` says of all those rays. None if they may differ, or something moved."""
        return self._cone(sweep, start, way, spread, but)[1]

    def _cone(
        self, sweep: Sweep, start: Vector, way: Vector, spread: float, but: frozenset[str]
    ) -> tuple[bool, bool | None]:
        if not sweep.is_still or spread > _CONE_STEP * 4:
            return False, None
        # Rounded, so that a slow sky asks the same question many times.
        way, steps = _rounded(way, _CONE_STEP), math.ceil(spread / _CONE_STEP) + 1

        def find() -> tuple[bool, bool | None]:
            line = Line(start, plus(start, unit(way), SKYWARD))
            stops = self.always_stop(sweep, line, line, steps * _CONE_STEP, but)
            rises = all(
                its.rises_from_planes(frame.inside(lifted(start)), into(frame.axes, unit(way)), steps * _CONE_STEP)
                for _, its, frame in self.sets(frozenset())
            )
            return stops is not None, stops if stops or rises else None

        return self._cones.get((start, way, steps, but, *sweep.frames.values()), find)

    def always_stop(
        self, sweep: Sweep, before: Line, now: Line, turn: float, but: frozenset[str] = frozenset()
    ) -> bool | None:
        """As `stop`, all through a stride in which the line also turns by up to that angle. None if it may change."""
        answers = set()
        for body, solids, new in self.sets(but):
            old = sweep.frames[body] if body else WORLD
            start, end = (new.inside(lifted(it)) for it in now)
            near, far = (math.dist(old.inside(a), new.inside(b)) for a, b in zip(before, now, strict=True))
            if reach := math.dist(start, end):
                answers.add(solids.always_stops(start, unit(minus(end, start)), reach, near, far + turn * reach))
        return True if True in answers else None if None in answers else False


def lifted(point: Vector) -> Vector:
    return plus(point, UP, _CLEARANCE)


def static(parts: Iterable[Collider | Occluder], enclosing: bool = False, hollow: Collection[Shape] = ()) -> Obstacles:
    """Those that no body carries, which need no run."""
    return Obstacles((part for part in parts if not part.body), dict[str, Carrier]().__getitem__, enclosing, hollow)


def solid_colliders(mission: Mission) -> list[Collider]:
    carried = (shape for follower in mission.mechanics.followers for shape in follower.shapes)
    return [it for it in (*mission.mechanics.colliders, *carried) if not it.zone and it.shape.kind != "terrain"]


def shading(mission: Mission) -> list[Collider | Occluder]:
    return [*solid_colliders(mission), *mission.surroundings.occluders]


def housings(mission: Mission) -> list[Shape]:
    """The static shapes that a probe stands for: it is their prim, or lies under or over that."""
    probes = mission.surroundings.probes
    fixed = (it for it in shading(mission) if not it.body and it.shape.kind != "plane")
    return [it.shape for it in fixed if any(is_within(probe, it.path) or is_within(it.path, probe) for probe in probes)]


def unshading(mission: Mission, probe: str) -> frozenset[str]:
    """A probe that is a body, or is inside its vehicle, stands for the whole vehicle, whose bodies do not shade it."""
    bodies, entity = mission.mechanics.carriers, mission.entities[probe]
    vehicle = min((body for body in bodies if is_within(probe, body)), key=len, default=probe)
    own, at = frozenset(body for body in bodies if is_within(body, vehicle)), entity.pose.position
    shapes = [it.shape for it in shading(mission) if it.body in own]
    # One that was put on a face is outside. One that was left at its body's origin was put nowhere.
    is_placed = bool(entity.body) and math.dist(at, mission.entities[entity.body].pose.position) > _ON_A_FACE
    around = [plus(at, axis, by) for axis in WORLD.axes for by in (-_ON_A_FACE, _ON_A_FACE) if is_placed]
    is_inside = any(all(_holds(it, point) for point in (plus(at, UP, _CLEARANCE), *around)) for it in shapes)
    return own if is_inside or not shapes or probe in own else frozenset()


def is_buried(mission: Mission, probe: str) -> bool:
    """Whether it is fixed under a plane or inside a static shape, where no light can come."""
    entity, fixed = mission.entities[probe], [it.shape for it in shading(mission) if not it.body]
    if entity.body or not fixed:
        return False
    start, solids = plus(entity.pose.position, UP, _CLEARANCE), Solids(fixed, True, housings(mission))
    return solids.stops(start, UP, _ON_A_FACE)


def _holds(shape: Shape, point: Vector) -> bool:
    """A mesh or a cone counts as its bounding box."""
    if shape.points:
        return all(min(each) < at < max(each) for at, *each in zip(point, *shape.points, strict=True))
    enter, leave = span_in(replace(shape, kind="box") if shape.kind == "cone" else shape, point, UP)
    return enter < 0 < leave


def ground(mission: Mission) -> list[Collider]:
    """Static meshes and planes, and what is marked as terrain."""
    marked = tuple(f"{path}/" for path in mission.surroundings.terrain)
    return [
        collider
        for collider in solid_colliders(mission)
        if not collider.body and (collider.shape.kind in ("mesh", "plane") or f"{collider.path}/".startswith(marked))
    ]


def _rounded(vector: Vector, step: float) -> Vector:
    x, y, z = vector
    return x - math.remainder(x, step), y - math.remainder(y, step), z - math.remainder(z, step)


def _inside(frame: Transform, shape: Shape) -> Shape:
    x, y, z = (into(frame.axes, axis) for axis in shape.pose.axes)
    pose = Pose(frame.inside(shape.pose.position), (x, y, z))
    return replace(shape, pose=pose, points=tuple(map(frame.inside, shape.points)))
