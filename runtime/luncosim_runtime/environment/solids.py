"""Whether a ray meets any of a set of shapes that do not move against each other."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.mechanics import Shape, Vector
from luncosim_runtime.scene.vectors import dot, into, minus, plus

_Span = tuple[float, float]  # where a line enters and leaves
_MISS: _Span = (math.inf, -math.inf)
_PATCH = 64  # triangles that share a bounding sphere
_CONE_FACETS = 48
_SKIN = 1.2e-3  # a start that is no deeper in a shape lies on it, since each is lifted by a millimetre
_SEAM = 1e-9  # of a triangle, so that no ray slips between two


class Solids:
    """A shape that holds the ray's start stops it if the set is `enclosing` and it is not `hollow`.

    A mesh is a skin, which stops a ray from either side.
    """

    def __init__(self, shapes: Sequence[Shape], enclosing: bool, hollow: Collection[Shape] = ()) -> None:
        self._smooth = [shape for shape in shapes if not shape.points and shape.kind != "cone"]
        self._cores = [_grown(it, -_SKIN) if enclosing and it not in hollow else None for it in self._smooth]
        faceted = [_triangles(shape) for shape in shapes if shape.points or shape.kind == "cone"]
        patches = np.array([patch for triangles in faceted for patch in _patches(triangles)]).reshape(-1, _PATCH, 3, 3)
        corners = patches.reshape(-1, 3 * _PATCH, 3)
        middles = (corners.min(axis=1) + corners.max(axis=1)) / 2
        self._centres = np.vstack([np.reshape([shape.pose.position for shape in self._smooth], (-1, 3)), middles])
        radii = np.append(
            [_bound(shape) for shape in self._smooth], np.linalg.norm(corners - middles[:, None], axis=2).max(axis=1)
        )
        self._top = max([float(corners[..., 1].max(initial=-math.inf)), *map(_top, self._smooth)])
        self._radii, self._patches = radii, patches
        self._squares = (radii + 1e-3) ** 2
        self._to_triangles = _triangle_frames(patches).transpose(3, 2, 0, 1).copy()  # so that a ray reads whole rows
        self.radius = float((np.linalg.norm(self._centres, axis=1) + radii).max(initial=0))  # about the origin

    def stops(self, start: Vector, way: Vector, reach: float) -> bool:
        if start[1] > self._top and way[1] >= 0:
            return False
        offsets = self._centres - start
        along = np.minimum(np.maximum(offsets.dot(way), 0.0), reach)
        offsets -= along[:, None] * way
        near = (np.einsum("ij,ij->i", offsets, offsets) < self._squares).nonzero()[0].tolist()
        count = len(self._smooth)
        for place, index in enumerate(near):
            if index >= count:
                return self._meets_triangle([patch - count for patch in near[place:]], start, way, reach)
            enter, leave = span_in(self._smooth[index], start, way)
            if enter < min(leave, reach) and leave > 0 and (enter > 0 or _meets(self._cores[index], start, way, reach)):
                return True
        return False

    def always_stops(self, start: Vector, way: Vector, reach: float, near: float, far: float) -> bool | None:
        """Of all rays whose start and end lie within those distances of this one's. None if they may differ.

        A plane is left out, since ends that go straight cannot cross it and come back.
        """
        offsets = self._centres - start
        along = np.clip(offsets.dot(way), 0.0, reach)
        apart = np.linalg.norm(offsets - along[:, None] * way, axis=1) - self._radii
        # Only the part of a ray that is beside a shape can meet it.
        half = self._radii + near + abs(far - near) * np.minimum(1, 2 * (along + self._radii + near) / reach)
        shares = np.clip((along + half if far > near else along - half) / reach, 0, 1)
        slacks = near + (far - near) * shares if far - near < reach / 2 else np.full(len(along), far)
        answers: set[bool | None] = set()
        for index in np.flatnonzero((apart <= slacks) & np.isfinite(self._radii)).tolist():
            slack, patch = float(slacks[index]), index - len(self._smooth)
            if patch < 0:
                answers.add(self._always_meets(index, start, way, reach, slack))
            elif _grazes(self._patches[patch], start, way, reach, slack):
                answers.add(None)
            else:
                answers.add(self._meets_triangle([patch], start, way, reach))
        return True if True in answers else None if None in answers else False

    def rises_from_planes(self, start: Vector, way: Vector, spread: float) -> bool:
        """Whether all rays within that angle of a way start above each plane, and lead away from it."""
        planes = (it.pose for it in self._smooth if it.kind == "plane")
        return all(dot(way, it.axes[2]) > spread and dot(minus(start, it.position), it.axes[2]) >= 0 for it in planes)

    def _always_meets(self, index: int, start: Vector, way: Vector, reach: float, slack: float) -> bool | None:
        shape, core = self._smooth[index], self._cores[index]
        first, last = span_in(grown, start, way) if (grown := _grown(shape, slack)) else _MISS
        if not (first < min(last, reach) and last > 0):
            return False
        if core and _meets(_grown(core, -slack), start, way, reach):
            return True
        enter, leave = span_in(shrunk, start, way) if (shrunk := _grown(shape, -slack)) else _MISS
        if enter < min(leave, reach) and leave > 0:
            if first > 0:
                return True
            if enter < 0 and not core:
                return False
        return None

    def _meets_triangle(self, patches: list[int], start: Vector, way: Vector, reach: float) -> bool:
        rays = np.array([(*start, 1.0), (*way, 0.0)])
        seen = rays.dot(self._to_triangles.take(patches, axis=2).reshape(4, -1))
        u, v, height, along_u, along_v, climb = seen.reshape(6, -1)
        with np.errstate(all="ignore"):
            distance = -height / climb
            u, v = u + distance * along_u, v + distance * along_v
            return bool(((np.minimum(u, v) > -_SEAM) & (u + v < 1 + _SEAM) & (distance > 0) & (distance < reach)).any())


def _meets(shape: Shape | None, start: Vector, way: Vector, reach: float) -> bool:
    enter, leave = span_in(shape, start, way) if shape else _MISS
    return enter < min(leave, reach) and leave > 0


def _grown(shape: Shape, by: float) -> Shape | None:
    if shape.kind == "plane":
        return replace(shape, pose=replace(shape.pose, position=plus(shape.pose.position, shape.pose.axes[2], by)))
    x, y, z = shape.half_size
    size = x + by, y + by, z + by * (shape.kind != "capsule")
    is_left = min(size if shape.kind == "box" else size[::2] if shape.kind == "cylinder" else size[:1]) > 0
    return replace(shape, half_size=size) if is_left else None


def _grazes(triangles: Values, start: Vector, way: Vector, reach: float, slack: float) -> bool:
    """Whether a ray may be that near to an edge, or one of its ends to a face."""
    corners = triangles - start
    sides = np.roll(corners, 1, axis=1) - corners
    normals = np.cross(sides[:, 0], sides[:, 1])
    for seen in (corners, corners - np.multiply(way, reach)):
        is_beside = ((seen.min(axis=1) <= slack) & (seen.max(axis=1) >= -slack)).all(axis=1)
        if (is_beside & (np.abs((seen[:, 0] * normals).sum(axis=1)) <= slack * np.linalg.norm(normals, axis=1))).any():
            return True
    ahead, gain = corners @ way, sides @ way
    across, drift = corners - ahead[..., None] * way, sides - gain[..., None] * way
    # The part of each edge that is within the slack of the endless line.
    square = np.maximum((drift * drift).sum(axis=2), 1e-30)
    middle = -(across * drift).sum(axis=2) / square
    spare = slack * slack - np.square(across + middle[..., None] * drift).sum(axis=2)
    half = np.sqrt(np.maximum(spare, 0) / square)
    first, last = np.maximum(middle - half, 0), np.minimum(middle + half, 1)
    ends = ahead + first * gain, ahead + last * gain
    is_abreast = (np.maximum(*ends) >= -slack) & (np.minimum(*ends) <= reach + slack)
    return bool(((spare >= 0) & (first <= last) & is_abreast).any())


def _bound(shape: Shape) -> float:
    return (
        math.inf
        if shape.kind == "plane"
        else math.hypot(*shape.half_size) + shape.half_size[0] * (shape.kind == "capsule")
    )


def _top(shape: Shape) -> float:
    """No lower than its highest point."""
    x, y, z = shape.half_size
    across, along, upright = (abs(axis[1]) for axis in shape.pose.axes)
    if shape.kind == "plane":
        return shape.pose.position[1] if shape.pose.axes[2][1] == 1 else math.inf
    return shape.pose.position[1] + x * across + y * along + (z + x * (shape.kind == "capsule")) * upright


def span_in(shape: Shape, start: Vector, way: Vector) -> _Span:
    start, way = into(shape.pose.axes, minus(start, shape.pose.position)), into(shape.pose.axes, way)
    radius, _, half = shape.half_size
    if shape.kind == "box":
        return _common(*(_slab(-size, size, *ray) for size, *ray in zip(shape.half_size, start, way, strict=True)))
    if shape.kind == "plane":
        return _slab(-math.inf, 0.0, start[2], way[2])
    if shape.kind == "sphere":
        return _ball(radius, start, way)
    tube = _common(_ball(radius, (*start[:2], 0.0), (*way[:2], 0.0)), _slab(-half, half, start[2], way[2]))
    if shape.kind == "cylinder":
        return tube
    parts = [tube, *(_ball(radius, minus(start, (0.0, 0.0, end)), way) for end in (-half, half))]
    return min(enter for enter, _ in parts), max(leave for _, leave in parts)


def _common(*spans: _Span) -> _Span:
    enters, leaves = zip(*spans, strict=True)
    enter, leave = max(enters), min(leaves)
    return (enter, leave) if enter < leave else _MISS


def _slab(low: float, high: float, start: float, way: float) -> _Span:
    if not way:
        return (-math.inf, math.inf) if low < start < high else _MISS
    first, second = (low - start) / way, (high - start) / way
    return (first, second) if way > 0 else (second, first)


def _ball(radius: float, start: Vector, way: Vector) -> _Span:
    square, along, outside = dot(way, way), dot(start, way), dot(start, start) - radius * radius
    if not square:
        return (-math.inf, math.inf) if outside < 0 else _MISS
    if (spread := along * along - square * outside) <= 0:
        return _MISS
    return (-along - math.sqrt(spread)) / square, (-along + math.sqrt(spread)) / square


def _triangles(shape: Shape) -> Values:
    if shape.points:
        corners = np.array(shape.points)[np.array(shape.triangles, np.intp).reshape(-1, 3)]
    else:
        angles = np.linspace(0, math.tau, _CONE_FACETS + 1)
        rim = np.column_stack([np.cos(angles), np.sin(angles), -np.ones_like(angles)])
        facets = np.array([(rim[at], rim[at + 1], (0, 0, end)) for at in range(_CONE_FACETS) for end in (-1, 1)])
        corners = facets * shape.half_size @ np.array(shape.pose.axes) + shape.pose.position
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    with_area: Values = corners[areas > 1e-14]
    return with_area


def _patches(triangles: Values) -> Iterator[Values]:
    """Neighbours together, by halving along the longest side. A short patch repeats its triangles."""
    middles, pending = triangles.mean(axis=1), [np.arange(len(triangles))]
    while pending:
        group = pending.pop()
        if len(group) > _PATCH:
            places, half = middles[group], _PATCH * math.ceil(len(group) / _PATCH / 2)
            group = group[places[:, np.ptp(places, axis=0).argmax()].argpartition(half)]
            pending += [group[:half], group[half:]]
        elif len(group):
            yield triangles[np.resize(group, _PATCH)]


def _triangle_frames(patches: Values) -> Values:
    """For each triangle, what takes a point to its shares of two sides and its height above the plane."""
    corner = patches[..., 0, :]
    first, second = patches[..., 1, :] - corner, patches[..., 2, :] - corner
    normal = np.cross(first, second)
    rows = np.stack([np.cross(second, normal), np.cross(normal, first), normal], axis=-2)
    rows /= (normal * normal).sum(axis=-1)[..., None, None]
    return np.concatenate([rows, -rows @ corner[..., None]], axis=-1)
