"""Where a follower meets the trigger zones. It counts as a ball about its origin that holds its wheels."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from luncosim_runtime.environment.solids import span_in
from luncosim_runtime.scene.followers import Follower
from luncosim_runtime.scene.mechanics import Collider, Vector
from luncosim_runtime.scene.vectors import ZERO


class Zones:
    def __init__(self, follower: Follower, colliders: Sequence[Collider]) -> None:
        reach = math.hypot(follower.wheelbase, follower.track) / 2
        self.by_path = {it.path: it for it in colliders if it.zone}
        self._grown = []
        for path, zone in self.by_path.items():
            x, y, z = zone.shape.half_size
            size = x + reach, y + reach, z + reach * (zone.shape.kind != "capsule")
            self._grown.append((path, replace(zone.shape, half_size=size), 2 * math.hypot(*size)))

    def around(self, point: Vector) -> list[str]:
        return [path for path, enter, leave in self._spans(point, ZERO, 0.0) if enter <= 0 < leave]

    def crossings(self, start: Vector, velocity: Vector, seconds: float) -> list[tuple[float, str, bool]]:
        """Each time, zone, and whether it enters, in order. Rounding may repeat one that came just before."""
        found = []
        for path, enter, leave in self._spans(start, velocity, math.hypot(*velocity) * seconds):
            if enter <= seconds and leave > 0:
                found.append((max(enter, 0.0), path, True))
            if leave <= seconds or enter > 0:
                found.append((leave if 0 < leave <= seconds else -1.0, path, False))
        return sorted(found)

    def _spans(self, start: Vector, way: Vector, travel: float) -> Iterator[tuple[str, float, float]]:
        for path, shape, bound in self._grown:
            if math.dist(start, shape.pose.position) <= bound + travel:
                yield path, *span_in(shape, start, way)
