"""Free rays against the scene's solids."""

from collections.abc import Callable

from luncosim_runtime.physics.engine import Hit, RayError
from luncosim_runtime.policy.events import collision_source
from luncosim_runtime.policy.functions.motion import world_forward, world_pos
from luncosim_runtime.policy.functions.registry import QUERIES, Caller, expect, host, meter, number
from luncosim_runtime.policy.geometry import Numbers, as_vector, unit
from luncosim_runtime.rhai import RhaiError, Value
from luncosim_runtime.scene.mechanics import Collider
from luncosim_runtime.scene.paths import is_within

_OPERATIONS_PER_RAY = 50
_SKY = 1e9  # above any scene, and still exact to a micrometre


def _probe(caller: Caller, start: Numbers, way: Numbers, reach: float, sees: Callable[[Collider], bool]) -> Hit | None:
    physics = caller.world.physics
    if not physics:
        raise RhaiError("a ray needs a physics engine, and a scene has one only if it has a body; add a rigid body")
    meter(caller).spend(_OPERATIONS_PER_RAY + len(caller.world.entities))
    try:
        return physics.engine.probe(start, way, reach, sees)
    except RayError as problem:
        raise RhaiError(str(problem)) from None


@host
def raycast(caller: Caller, origin: Value, direction: Value, reach: Value) -> dict[str, Value]:
    start, way = as_vector(origin), unit(as_vector(direction) or ())
    if not (start and way):
        raise RhaiError("a ray needs a start and a direction that is not zero; give each as [x, y, z]")
    hit = _probe(caller, start, way, number(reach, "a distance"), lambda _: True)
    if not hit:
        return {"hit": False}
    entity = caller.world.entities[collision_source(hit.collider)].id
    return {"hit": True, "entity": entity, "distance": hit.distance, "point": [*hit.point], "normal": [*hit.normal]}


@host
def obstacle_ahead(caller: Caller, target: Value, reach: Value) -> bool:
    entity = caller.world.entity(target)
    if not entity:
        raise RhaiError("there is no such prim to look ahead from; check the path given to find")
    start, way = (expect(read(caller, target), list, "a pose") for read in (world_pos, world_forward))

    def foreign(collider: Collider) -> bool:
        return not (is_within(collider.path, entity.path) or (entity.body and collider.body == entity.body))

    return _probe(caller, start, way, number(reach, "a distance"), foreign) is not None


def _height(caller: Caller, x: Value, z: Value, sees: Callable[[Collider], bool]) -> float | None:
    hit = _probe(caller, (number(x), _SKY, number(z)), (0.0, -1.0, 0.0), 2 * _SKY, sees)
    return hit.point[1] if hit else None


@host
def ground_height(caller: Caller, x: Value, z: Value) -> float | None:
    return _height(caller, x, z, lambda _: True)


@host
def terrain_height(caller: Caller, x: Value, z: Value) -> float | None:
    return _height(caller, x, z, lambda collider: not collider.body)


@host
def on_ground(caller: Caller, x: Value, z: Value) -> list[float] | None:
    height = terrain_height(caller, x, z)
    return None if height is None else [float(x), height, float(z)]


def _height_query(function: Callable[[Caller, Value, Value], float | None]) -> Callable[..., Value]:
    def answer(caller: Caller, given: dict[str, Value]) -> Value:
        height = function(caller, given.get("x"), given.get("z"))
        return {"found": height is not None, "height": height}

    return answer


QUERIES["TerrainHeight"] = _height_query(terrain_height)
QUERIES["GroundHeight"] = _height_query(ground_height)
QUERIES["Raycast"] = lambda caller, given: raycast(caller, given.get("origin"), given.get("dir"), given.get("max"))
