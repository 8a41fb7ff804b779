"""The `Component.field` keys of `get` that have a meaning here."""

from luncosim_runtime.policy.functions.registry import Caller
from luncosim_runtime.rhai import Value
from luncosim_runtime.scene.mission import Entity
from luncosim_runtime.scene.vehicles import SKID_OUTPUTS, RaycastWheel

_AXES = {"x": 0, "y": 1, "z": 2, "w": 3}
_OF_VEHICLES = ("DriveMix", "WheelRaycast", "SteeringActuator")


def component(caller: Caller, entity: Entity, key: str) -> Value:
    world = caller.world
    name, *fields = key.split(".", 3)
    above = world.entities.get(entity.path.rpartition("/")[0])
    is_body = entity.body == entity.path
    has_mass = is_body and "mass" in world.table.readable(entity.path)
    value: Value = None
    if name == "Transform":
        place = world.poses.place(entity)
        place = place.seen_from(world.poses.place(above)) if above else place
        value = {"translation": list(place.position), "rotation": place.rotation}
    elif name == "LinearVelocity":
        value = world.poses.velocity(entity) if is_body else None
    elif name == "AngularVelocity":
        value = world.poses.spin(entity) if is_body else None
    elif name == "Mass":
        value = world.table.cells[world.table.to_read(entity.path, "mass")] if has_mass else None
    elif name in _OF_VEHICLES:
        value = _of_vehicle(caller, entity.path, name)
        if type(value) is dict and fields and fields[0] not in value:
            caller.warn_once(f"get of {key} gave (), as {name} has only {', '.join(value)} here")
    elif fields and name[:1].isupper():
        caller.warn_once(f"get of {key} gave (), as there is no component {name} here; read a port")
    for field in fields:
        if type(value) is dict:
            value = value.get(field)
        elif field != "0":  # the one field of a wrapped value
            value = value[_AXES[field]] if type(value) is list and _AXES.get(field, 4) < len(value) else None
    return value


def _of_vehicle(caller: Caller, path: str, name: str) -> Value:
    physics, table = caller.world.physics, caller.world.table
    for vehicle in physics.mechanics.vehicles if physics else ():
        if name == "DriveMix" and vehicle.path == path and vehicle.law:
            entries: list[Value] = [
                {"port": term.port, "forward": term.throttle, "steer": term.steer, "brake": term.brake}
                for term in vehicle.terms
            ]
            return {
                "kernel": vehicle.law,
                "ports": [*SKID_OUTPUTS] if vehicle.law == "skid" else [],
                "entries": entries,
            }
        for wheel in vehicle.wheels:
            if wheel.path == path and name == "WheelRaycast" and isinstance(wheel, RaycastWheel):
                return {
                    "spin_velocity": table.cells[table.to_read(path, "spin")],
                    "friction_mu": wheel.friction,
                    "wheel_radius": wheel.radius,
                }
            if wheel.path == path and name == "SteeringActuator" and wheel.steering:
                return {"output_angle": table.cells[table.to_read(path, "steer_angle")]}
    return None
