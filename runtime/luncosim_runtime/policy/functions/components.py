"""The `Component.field` keys of `get` that have a meaning here."""

from luncosim_runtime.policy.functions.registry import Caller
from luncosim_runtime.rhai import Value
from luncosim_runtime.scene.mission import Entity

_AXES = {"x": 0, "y": 1, "z": 2, "w": 3}


def component(caller: Caller, entity: Entity, key: str) -> Value:
    world = caller.world
    name, *fields = key.split(".", 3)
    above = world.entities.get(entity.path.rpartition("/")[0])
    is_body = entity.body == entity.path
    value: Value = None
    if name == "Transform":
        place = world.poses.place(entity)
        place = place.seen_from(world.poses.place(above)) if above else place
        value = {"translation": list(place.position), "rotation": list(place.turn)}
    elif name == "LinearVelocity":
        value = world.poses.velocity(entity) if is_body else None
    elif name == "AngularVelocity":
        value = world.poses.spin(entity) if is_body else None
    elif name == "Mass":
        value = world.table.cells[world.table.to_read(entity.path, "mass")] if is_body else None
    elif fields and name[:1].isupper():
        caller.warn_once(f"get of {key} gave (), as there is no component {name} here; read a port")
    for field in fields:
        if type(value) is dict:
            value = value.get(field)
        elif field != "0":  # the one field of a wrapped value
            value = value[_AXES[field]] if type(value) is list and _AXES.get(field, 4) < len(value) else None
    return value
