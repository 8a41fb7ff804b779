"""USD text for small physics scenes."""

import re

import pytest

ON_BOTH_ENGINES = pytest.mark.parametrize("planar", [True, False], ids=["plane", "space"])
G = 1.62
BODY, SOLID = "PhysicsRigidBodyAPI", "PhysicsCollisionAPI"


def prim(kind, name, *lines, api=(), at=None, turn=None, scale=None):
    operations = {"translate": at, "rotateXYZ": (0, 0, turn) if isinstance(turn, int | float) else turn, "scale": scale}
    used = {f"xformOp:{key}": value for key, value in operations.items() if value}
    placed = [f"double3 {key} = {value}" for key, value in used.items()]
    placed += [f"uniform token[] xformOpOrder = {list(used)}"] if used else []
    schemas = f"(prepend apiSchemas = {list(api)})" if api else ""
    return "\n".join([f'def {kind} "{name}" {schemas}', "{", *placed, *lines, "}"])


def world(*prims, g=G, tick=None, scene=(), planar=True):
    lines = [f"float physics:gravityMagnitude = {g}", *["uniform bool lunco:physics:planar = true"] * planar, *scene]
    lines += [f"double lunco:physics:tick = {tick}"] if tick else []
    return "\n".join([prim("PhysicsScene", "Scene", *lines), *prims, ""])


def ball(name, *lines, mass=10, radius=0.5, **place):
    sized = f"double radius = {radius}", f"float physics:mass = {mass}"
    return prim("Sphere", name, *sized, *lines, api=[BODY, SOLID], **place)


def box(name, *lines, mass=10, **place):
    return prim("Cube", name, "double size = 1", f"float physics:mass = {mass}", *lines, api=[BODY, SOLID], **place)


def ground(*lines):
    return prim("Cube", "Ground", "double size = 1", *lines, api=[SOLID], at=(0, -1, 0), scale=(400, 2, 20))


def terrain(*profile):
    points = [(x, y, z) for x, y in profile for z in (-5, 5)]
    faces = [2 * face + corner for face in range(len(profile) - 1) for corner in (0, 1, 3, 2)]
    return prim("Mesh", "Ground", *mesh(points, [4] * (len(profile) - 1), faces), api=[SOLID])


def mesh(points, counts, corners):
    return (
        f"point3f[] points = {points}",
        f"int[] faceVertexCounts = {counts}",
        f"int[] faceVertexIndices = {corners}",
    )


def moving(x, y=0, z=0):
    return f"vector3f physics:velocity = {x, y, z}"


def spinning(degrees):
    return f"vector3f physics:angularVelocity = (0, 0, {degrees})"


def material(name, static=0.0, dynamic=0.0, restitution=0.0):
    values = {"staticFriction": static, "dynamicFriction": dynamic, "restitution": restitution}
    lines = (f"float physics:{key} = {value}" for key, value in values.items())
    return prim("Material", name, *lines, api=["PhysicsMaterialAPI"])


def made_of(name):
    return f"rel material:binding:physics = </{name}>"


def joint(kind, first, second, *lines, axis=None, anchors=None, name="J"):
    ends = [f"rel physics:body{side} = </{end}>" for side, end in enumerate((first, second)) if end]
    ends += [f"point3f physics:localPos{side} = {point}" for side, point in enumerate(anchors or ())]
    ends += [f'uniform token physics:axis = "{axis}"'] if axis else []
    used = dict.fromkeys(re.findall(r" (drive|limit):(\w+):physics:", "\n".join(lines)))
    api = [f"Physics{schema.title()}API:{freedom}" for schema, freedom in used]
    return prim(f"Physics{kind}Joint", name, *ends, *lines, api=api)


def drive(kind, per_mass=False, **values):
    lines = [f"float drive:{kind}:physics:{key} = {value}" for key, value in values.items()]
    return "\n".join(lines + [f'uniform token drive:{kind}:physics:type = "acceleration"'] * per_mass)


def limits(low, high):
    return f"float physics:lowerLimit = {low}\nfloat physics:upperLimit = {high}"


def program(name, file, *lines):
    return prim("Scope", name, f"uniform asset info:sourceAsset = @{file}@", *lines, api=["LunCoProgramAPI"])


def thruster(direction, command, most=100, **place):
    lines = f"float3 lunco:forceActuator:direction = {direction}", f"double lunco:forceActuator:maxForce = {most}"
    return prim(
        "Xform", "Jet", *lines, f"float inputs:force_command = {command}", api=["LunCoForceActuatorAPI"], **place
    )


def wheel(axis, command, most=2):
    lines = f"float3 lunco:torqueActuator:axis = {axis}", f"double lunco:torqueActuator:maxTorque = {most}"
    return prim("Xform", "Wheel", *lines, f"float inputs:torque_command = {command}", api=["LunCoTorqueActuatorAPI"])


def ray(*lines, **place):
    return prim("Xform", "Ray", *lines, api=["LunCoRaycastAPI"], **place)
