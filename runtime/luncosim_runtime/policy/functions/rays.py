"""Free rays against the scene's solids."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import asdict

from luncosim_core.commands import CommandError
from luncosim_runtime.physics.engine import RayError
from luncosim_runtime.policy.arguments import as_vector
from luncosim_runtime.policy.functions.motion import world_forward, world_pos
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter, number, posed
from luncosim_runtime.policy.rays import cast, first_hit, height_at
from luncosim_runtime.rhai import RhaiError, Value
from luncosim_runtime.scene.mechanics import Collider
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.scene.vectors import Numbers

_OPERATIONS_PER_RAY = 50


@contextmanager
def casting(caller: Caller) -> Iterator[None]:
    """Pay for one ray. If it cannot be cast, that is the script's error."""
    meter(caller).spend(_OPERATIONS_PER_RAY + len(caller.world.entities))
    try:
        yield
    except (RayError, CommandError) as problem:
        raise RhaiError(str(problem)) from None


@host
def raycast(caller: Caller, origin: Value, direction: Value, reach: Value) -> dict[str, Value]:
    with casting(caller):
        found = cast(caller.world, as_vector(origin) or (), as_vector(direction) or (), number(reach, "a distance"))
    if not (found.point and found.normal):
        return {"hit": False}
    return asdict(found) | {"point": [*found.point], "normal": [*found.normal]}


@host
def obstacle_ahead(caller: Caller, target: Value, reach: Value) -> bool:
    if not caller.world.entity(target):
        raise RhaiError("there is no such prim to look ahead from; check the path given to find")
    posed(caller, target, should_move=True)
    start, way = (expect(read(caller, target), list, "a pose") for read in (world_pos, world_forward))
    with casting(caller):
        return is_blocked(caller, target, start, way, number(reach, "a distance"))


def is_blocked(caller: Caller, target: Value, start: Numbers, way: Numbers, reach: float) -> bool:
    entity = caller.world.entity(target)
    assert entity

    def foreign(collider: Collider) -> bool:
        return not (is_within(collider.path, entity.path) or (entity.body and collider.body == entity.body))

    return first_hit(caller.world, start, way, reach, foreign) is not None


@host
def ground_height(caller: Caller, x: Value, z: Value) -> float | None:
    with casting(caller):
        return height_at(caller.world, number(x), number(z), only_static=False)


@host
def terrain_height(caller: Caller, x: Value, z: Value) -> float | None:
    with casting(caller):
        return height_at(caller.world, number(x), number(z), only_static=True)


@host
def on_ground(caller: Caller, x: Value, z: Value) -> list[float] | None:
    height = terrain_height(caller, x, z)
    return None if height is None else [float(x), height, float(z)]
