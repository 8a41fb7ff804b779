"""Random scenes mean to us what they mean to OpenUSD's own physics parser."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from luncosim_runtime.kinds.table import kinds_for
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mechanics import Material
from luncosim_runtime.scene.read import Stage
from luncosim_runtime.scene.twin import twin_around
from physics.stages import BODY, SOLID, mesh, prim

SCENES = 500
MASS, BINDING = "PhysicsMassAPI", "MaterialBindingAPI"
SHAPES = {
    "Cube": "box",
    "Sphere": "sphere",
    "Cylinder": "cylinder",
    "Capsule": "capsule",
    "Cone": "cone",
    "Mesh": "hull",
}
CORNERS = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
BOX = mesh(CORNERS, [4] * 6, [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3])
JOINTS = ("Fixed", "Revolute", "Prismatic", "Spherical", "Distance")


class Author(random.Random):
    def size(self):
        return round(self.uniform(0.3, 2), 3)

    def triple(self, low=-2.0, high=2.0):
        return tuple(round(self.uniform(low, high), 3) for _ in range(3))

    def turn(self):
        parts = np.array([self.gauss(0, 1) for _ in range(4)])
        return tuple((parts / np.linalg.norm(parts)).tolist())

    def maybe(self, chance, *lines):
        return list(lines) if self.random() < chance else []

    def place(self, uneven=False):
        scale = self.triple(0.5, 2) if uneven else (self.size(),) * 3
        return {"at": self.triple(), "turn": self.triple(-180, 180), "scale": self.choice([None, scale])}

    def mass(self):
        inertia = (
            f"float3 physics:diagonalInertia = {self.triple(2, 3)}",
            f"quatf physics:principalAxes = {self.turn()}",
        )
        return [
            *self.maybe(0.3, f"float physics:mass = {self.size() * 10}"),
            *self.maybe(0.3, f"float physics:density = {self.size()}"),
            *self.maybe(0.25, f"point3f physics:centerOfMass = {self.triple()}"),
            *self.maybe(0.15, *inertia),
        ]

    def binding(self):
        strength = self.choice(["weaker", "stronger"])
        name = self.choice(["material:binding:physics"] * 2 + ["material:binding"])
        return self.maybe(0.4, f'rel {name} = </M{self.randrange(3)}> (bindMaterialAs = "{strength}ThanDescendants")')

    def shape(self, name):
        kind = self.choice(list(SHAPES))
        lines = {
            "Cube": [f"double size = {self.size()}"],
            "Sphere": [f"double radius = {self.size()}"],
            "Mesh": [*BOX, 'token physics:approximation = "convexHull"'],
        }.get(kind) or [
            *self.maybe(0.8, f"double radius = {self.size()}", f"double height = {self.size()}"),
            *self.maybe(0.8, f'token axis = "{self.choice("XYZ")}"'),
        ]
        place = self.place(uneven=kind in ("Cube", "Mesh"))
        if kind != "Mesh" and self.random() < 0.1:
            return prim(kind, name, *lines, **place)
        lines += self.mass() + self.binding() + self.maybe(0.15, "bool physics:collisionEnabled = false")
        api = [SOLID, MASS, BINDING] + ["PhysicsMeshCollisionAPI"] * (kind == "Mesh")
        return prim(kind, name, *lines, api=api, **place)

    def node(self, path, bodies):
        """A body, a body that is switched off, or a plain group."""
        role = self.choice(["body", "body", "body", "off", "group"])
        lines = self.binding() + [self.shape(f"S{number}") for number in range(self.randrange(3))]
        if path.count("/") < 3 and self.random() < 0.4:
            lines.append(self.node(f"{path}/N", bodies))
        if role == "body":
            bodies.append(path)
            lines += self.mass() + self.maybe(0.1, "bool physics:kinematicEnabled = true")
        if role == "off":
            lines += ["bool physics:rigidBodyEnabled = false", *self.mass()]
        api = [BINDING] + [BODY, MASS] * (role != "group")
        # A shape with a density and no collider is refused, and OpenUSD finds no mass for it.
        is_drawn = role == "body" and self.random() < 0.1 and not any(it.startswith("float physics:d") for it in lines)
        return prim("Cube" if is_drawn else "Xform", path.rpartition("/")[2], *lines, api=api, **self.place())

    def joint(self, name, bodies):
        kind, ends = self.choice(JOINTS), self.sample([*bodies, ""], 2)
        lines = [f"rel physics:body{side} = <{end}>" for side, end in enumerate(ends) if end]
        lines += [f"point3f physics:localPos{side} = {self.triple()}" for side in "01"]
        lines += [f"quatf physics:localRot{side} = {self.turn()}" for side in "01"]
        lines += self.maybe(0.1, "bool physics:jointEnabled = false") + self.maybe(
            0.3, "bool physics:collisionEnabled = 1"
        )
        lines += self.maybe(0.3, f"float physics:breakForce = {self.size()}")
        if kind in ("Revolute", "Prismatic"):
            lines += self.maybe(0.7, f'token physics:axis = "{self.choice("XYZ")}"')
            lines += self.maybe(
                0.6, f"float physics:lowerLimit = {-self.size()}", f"float physics:upperLimit = {self.size()}"
            )
        if kind == "Distance":
            lines += [f"float physics:minDistance = {self.size()}", f"float physics:maxDistance = {2 + self.size()}"]
        return prim(f"Physics{kind}Joint", name, *lines)

    def material(self, name):
        values = {"staticFriction": 2 + self.size(), "dynamicFriction": self.size(), "restitution": self.size() / 2}
        lines = [f"float physics:{key} = {value}" for key, value in values.items()]
        lines += self.maybe(0.5, f"float physics:density = {self.size()}")
        return prim("Material", name, *lines, api=["PhysicsMaterialAPI"])

    def scene(self):
        gravity = self.maybe(0.5, f"float physics:gravityMagnitude = {self.size()}")
        gravity += self.maybe(0.5, f"vector3f physics:gravityDirection = {self.triple()}")
        prims, bodies = [prim("PhysicsScene", "Scene", *gravity), *(self.material(f"M{i}") for i in range(3))], []
        prims += [self.node(f"/N{number}", bodies) for number in range(2)]
        prims += [self.joint(f"J{number}", bodies) for number in range(self.randrange(3) if bodies else 0)]
        units = f"metersPerUnit = {self.choice([1, 1, 0.5, 0.01])}\nkilogramsPerUnit = {self.choice([1, 1, 0.001])}"
        return "\n".join([f'#usda 1.0\n(\nupAxis = "{self.choice("YZ")}"\n{units}\n)', *prims, ""])


def rows(quaternion):
    return np.array(Gf.Matrix3d().SetRotate(Gf.Quatd(quaternion).GetNormalized()))


def close(ours, theirs, scale=0.0):
    """OpenUSD works in single precision."""
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-4 * max(scale, np.abs(theirs).max()))


def solid_of(kind, desc):
    """Half sizes, volume, moments at unit mass and the centre's height, with the axis along Z. From the textbook."""
    if kind in ("Cube", "Mesh"):
        x, y, z = half = np.array(desc.halfExtents if kind == "Cube" else desc.meshScale, float)
        return half, 8 * x * y * z, np.array([y * y + z * z, x * x + z * z, x * x + y * y]) / 3, 0
    r = desc.radius
    if kind == "Sphere":
        return [r] * 3, 4 / 3 * math.pi * r**3, [0.4 * r * r] * 3, 0
    h = 2 * desc.halfHeight
    tube, ball = math.pi * r * r * h, 4 / 3 * math.pi * r**3
    volume, across, along, height = {
        "Cylinder": (tube, r * r / 4 + h * h / 12, r * r / 2, 0),
        "Cone": (tube / 3, 3 * r * r / 20 + 3 * h * h / 80, 0.3 * r * r, -h / 4),
        "Capsule": (
            tube + ball,
            (tube * (r * r / 4 + h * h / 12) + ball * (0.4 * r * r + h * h / 4 + 3 * h * r / 8)) / (tube + ball),
            (tube / 2 + 0.4 * ball) * r * r / (tube + ball),
            0,
        ),
    }[kind]
    return [r, r, h / 2], volume, [across, across, along], height


def axis_of(desc):
    return "XYZ".index(str(desc.axis)[-1]) if hasattr(desc, "axis") else 2


class Oracle:
    def __init__(self, file):
        self.stage = stage = Usd.Stage.Open(str(file))
        self.metres, self.kilograms = UsdGeom.GetStageMetersPerUnit(stage), UsdPhysics.GetStageKilogramsPerUnit(stage)
        self.turn = np.eye(3) if UsdGeom.GetStageUpAxis(stage) == "Y" else np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
        self._parsed = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"])
        self.bodies = {path: desc for path, desc in self.of("RigidBody").items() if desc.rigidBodyEnabled}
        self.shapes = {path: (kind, desc) for kind in SHAPES for path, desc in self.of(f"{kind}Shape").items()}

    def of(self, kind):
        paths, descs = self._parsed.get(getattr(UsdPhysics.ObjectType, kind), ((), ()))
        return dict(zip(map(str, paths), descs, strict=True))

    def placed(self, body, position, axes):
        """From a body's frame, or the stage's, into metres with +Y up."""
        if desc := self.bodies.get(str(body)):
            position, axes = np.array(position) @ rows(desc.rotation) + desc.position, axes @ rows(desc.rotation)
        return np.array(position) @ self.turn * self.metres, axes @ self.turn

    def mass_information(self, usd):
        kind, desc = self.shapes[str(usd.GetPath())]
        _, volume, moments, height = solid_of(kind, desc)
        found, shift = UsdPhysics.RigidBodyAPI.MassInformation(), axis_of(desc) - 2
        found.volume, found.localPos, found.localRot = volume, desc.localPos, desc.localRot
        found.inertia = Gf.Matrix3f(Gf.Vec3f(*(volume * np.roll(moments, shift))))
        found.centerOfMass = Gf.Vec3f(*np.roll([0.0, 0.0, height], shift))
        return found


def compare_bodies(mechanics, oracle, seen):
    assert {body.path for body in mechanics.bodies} == set(oracle.bodies)
    for body in mechanics.bodies:
        desc, usd, axes = oracle.bodies[body.path], oracle.stage.GetPrimAtPath(body.path), np.array(body.pose.axes)
        position, frame = oracle.placed(body.path, (0, 0, 0), np.eye(3))
        assert body.kinematic == desc.kinematicBody
        close(body.pose.position, position, oracle.metres)
        close(oracle.turn @ axes, frame)
        mass, moments, centre, principal = UsdPhysics.RigidBodyAPI(usd).ComputeMassProperties(oracle.mass_information)
        if mass < 0:  # it leaves a body with no mass and no shape to the engine
            assert body.mass == 1
            continue
        if not any(collider.body == body.path for collider in mechanics.colliders):
            seen["bodies with no shape"] += 1
            if not usd.GetAttribute("physics:principalAxes").HasAuthoredValue():
                principal = Gf.Quatf(1)  # it returns memory that it never set
        centre, principal = oracle.placed(body.path, centre, rows(principal))
        close(body.mass, mass * oracle.kilograms)
        close(body.centre_of_mass @ axes + body.pose.position, centre, oracle.metres)
        close(
            axes.T @ body.inertia @ axes,
            principal.T @ np.diag(moments) @ principal * oracle.kilograms * oracle.metres**2,
        )
        seen["bodies"] += 1


def compare_shapes(mechanics, oracle, seen):
    assert {it.path for it in mechanics.colliders} == {
        path for path, it in oracle.shapes.items() if it[1].collisionEnabled
    }
    materials = oracle.of("RigidBodyMaterial")
    for collider in mechanics.colliders:
        (kind, desc), shape = oracle.shapes[collider.path], collider.shape
        assert (shape.kind, collider.body) == (SHAPES[kind], str(desc.rigidBody))
        position, axes = oracle.placed(desc.rigidBody, desc.localPos, rows(desc.localRot))
        half = np.array(solid_of(kind, desc)[0]) * oracle.metres
        close(shape.pose.position, position, oracle.metres)
        close(shape.pose.axes, np.roll(axes, 2 - axis_of(desc), axis=0))
        close(*((shape.points, CORNERS * half @ axes + position) if kind == "Mesh" else (shape.half_size, half)))
        if bound := [materials[str(path)] for path in desc.materials if path]:
            ours, (theirs,) = collider.material, bound
            close(
                (ours.static_friction, ours.dynamic_friction, ours.restitution),
                (theirs.staticFriction, theirs.dynamicFriction, theirs.restitution),
            )
            seen["materials"] += 1
        else:
            assert collider.material == Material()
        seen[kind] += 1


def compare_joints(mechanics, oracle, seen):
    theirs = {path: (kind, it) for kind in JOINTS for path, it in oracle.of(f"{kind}Joint").items() if it.jointEnabled}
    assert {joint.path for joint in mechanics.joints} == set(theirs)
    for joint in mechanics.joints:
        kind, desc = theirs[joint.path]
        assert (joint.kind, joint.bodies) == (kind.lower(), (str(desc.body0), str(desc.body1)))
        assert joint.bodies_collide == desc.collisionEnabled
        assert joint.strength[0] == pytest.approx(desc.breakForce * oracle.kilograms * oracle.metres)
        for side, frame in enumerate(joint.frames):
            local = getattr(desc, f"localPose{side}Position"), rows(getattr(desc, f"localPose{side}Orientation"))
            position, axes = oracle.placed(joint.bodies[side], *local)
            close(frame.position, position, oracle.metres)
            close(frame.axes, axes)
        if kind in ("Revolute", "Prismatic"):
            (freedom,), unit = joint.freedoms, math.radians(1) if kind == "Revolute" else oracle.metres
            limits = (desc.limit.lower * unit, desc.limit.upper * unit) if desc.limit.enabled else (-math.inf, math.inf)
            assert (freedom.axis, freedom.low, freedom.high) == pytest.approx((axis_of(desc), *limits))
        if kind == "Distance":
            close(joint.distance, np.array([desc.limit.lower, desc.limit.upper]) * oracle.metres)
        seen[kind] += 1


def test_random_scenes_agree_with_openusds_parser(tmp_path):
    assets, seen = Assets(twin_around(tmp_path / "0.usda")), Counter()
    for seed in range(SCENES):
        (file := tmp_path / f"{seed}.usda").write_text(Author(seed).scene())
        mission, oracle = Stage(file, assets, {}, (), kinds_for).read({}), Oracle(file)
        try:
            # Anchors are drawn at random, so they start apart. The joint is read all the same.
            assert not [found for found in mission.diagnostics if found.code not in ("bad-joint", "overruled-mass")]
            (scene,) = oracle.of("Scene").values()
            gravity = np.array(scene.gravityDirection) @ oracle.turn * scene.gravityMagnitude * oracle.metres
            close(mission.mechanics.gravity, gravity)
            for compare in (compare_shapes, compare_bodies, compare_joints):
                compare(mission.mechanics, oracle, seen)
        except AssertionError as problem:
            problem.add_note(f"in {file}")
            raise
    assert min(seen[name] for name in (*SHAPES, *JOINTS, "bodies", "bodies with no shape", "materials")) > 30
