"""Follows each ray for as long as it has hit only bodies that are jointed to its own."""

import math
from collections.abc import Collection, Iterable, Sequence

from luncosim_runtime.physics.engine import Engine
from luncosim_runtime.scene.mechanics import Joint, Mechanics


def joined_to(body: str, joints: Collection[Joint]) -> list[str]:
    """The others of its mechanism. The world joins nothing."""
    found = [body]
    for each in found:
        found += sorted({end for it in joints if each in it.bodies for end in it.bodies} - {"", *found})
    return found[1:]


class BlockedRays:
    SAVED = ("followed", "parts", "hidden", "freed")

    def __init__(self, mechanics: Mechanics, engine: Engine, rays: Iterable[int]) -> None:
        self._engine, self._mounts = engine, mechanics.mounts
        self._own = {at: joined_to(body, mechanics.joints) for at in rays if (body := self._mounts[at].body)}
        self.followed = [at for at, own in self._own.items() if own]
        self.parts: dict[str, list[str]] = {}  # by ray, the colliders that it hit
        self.hidden: dict[str, tuple[float, float]] = {}  # the least and the greatest distance of what lay behind them
        self.freed: dict[str, int] = {}  # the tick at which it first saw past them

    def look(self, mount: int, start: Sequence[float], end: Sequence[float], tick: int) -> None:
        ray, own = self._mounts[mount], self._own[mount]
        way = [(far - near) / math.dist(start, end) for near, far in zip(start, end, strict=True)]
        hit = self._engine.probe(start, way, ray.limit, lambda it: it.body != ray.body)
        if not (hit and hit.collider.body in own):
            self.followed.remove(mount)
            self.freed[ray.path] = tick
            return
        if hit.collider.path not in (parts := self.parts.setdefault(ray.path, [])):
            parts.append(hit.collider.path)
        if behind := self._engine.probe(start, way, math.inf, lambda it: it.body != ray.body and it.body not in own):
            least, most = self.hidden.get(ray.path, (math.inf, 0.0))
            self.hidden[ray.path] = min(least, behind.distance), max(most, behind.distance)
