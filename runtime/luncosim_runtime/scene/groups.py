"""The prims that look like part of something that moves, and that no body carries."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from luncosim_runtime.scene.mechanics import Collider
from luncosim_runtime.scene.mission import Entity


class Groups:
    def __init__(self, entities: Mapping[str, Entity], colliders: Iterable[Collider]) -> None:
        self._entities = entities
        self._bodies = sorted({it.body for it in entities.values() if it.body})
        self._beneath: dict[str, list[str]] = defaultdict(list)
        for body in self._bodies:
            for above in _above(body):
                self._beneath[above].append(body)
        statics = (it.path for it in colliders if not (it.body or it.zone))
        self._grounded = {path for it in statics for path in (it, *_above(it))}

    def beneath(self, path: str) -> Sequence[str]:
        """The bodies that it groups. A building with a door is a landmark for other bodies, and no group."""
        bodies = self._beneath.get(path, ())
        is_landmark = path in self._grounded and len(bodies) < len(self._bodies)
        return () if self._entities[path].body or is_landmark else bodies

    def beside(self, path: str) -> Sequence[str]:
        """Those of the nearest group that it is in, unless that has something fixed in it, or is the whole scene."""
        group = next((it for it in (path, *_above(path)) if it in self._beneath), "")
        is_scene = group.count("/") < 2 and not self._grounded
        return () if self._entities[path].body or is_scene or group in self._grounded else self._beneath.get(group, ())


def _above(path: str) -> list[str]:
    return [str(it) for it in PurePosixPath(path).parents][:-1]
