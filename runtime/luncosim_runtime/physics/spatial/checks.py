"""What the engine cannot do, found without loading it."""

import math
from collections.abc import Iterator

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.physics.spatial.meshes import MOST_FACETS, height_field, is_solid
from luncosim_runtime.physics.spatial.tree import chain_of, is_ball, reach
from luncosim_runtime.scene.mechanics import Collider, Joint, Mechanics


def space_problems(mechanics: Mechanics) -> Iterator[Diagnostic]:
    found = [(each.path, each.origin, _shape_problem(each)) for each in mechanics.colliders]
    found += [(each.path, each.origin, _joint_problem(each)) for each in mechanics.joints]
    guided = {"": False} | {body.path: any(body.angular_velocity) for body in mechanics.bodies if body.kinematic}
    found += [
        (joint.path, joint.origin, "is turned by kinematic bodies alone, which is not supported; remove it")
        for joint in mechanics.joints
        if joint.kind == "revolute" and guided.keys() >= set(joint.bodies) and any(map(guided.get, joint.bodies))
    ]
    return (error("unsupported", f"{path} {problem}", origin.locate()) for path, origin, problem in found if problem)


def _shape_problem(collider: Collider) -> str:
    shape = collider.shape
    if shape.kind == "hull" and not is_solid(shape):
        return "is a flat hull, which is not supported; give it a thickness"
    if shape.kind == "mesh" and len(shape.triangles) > MOST_FACETS and not height_field(shape):
        return (
            f"has over {MOST_FACETS:,} triangles, which is not supported; use a regular grid with its cells cut alike"
        )
    return ""


def _joint_problem(joint: Joint) -> str:
    turns = [each for each in chain_of(joint) if each.angular]
    if len(turns) == 3 and reach(turns[1]) >= math.pi / 2:
        return "limits or drives three turns that could line up, which is not supported; keep one within 90 degrees"
    if is_ball(joint):
        ball = [each for each in joint.freedoms if each.angular]
        if any(
            it.friction or any(it.load_friction) or it.most_speed < math.inf or it.start or it.start_speed
            for it in ball
        ):
            return "is a ball joint with friction, a velocity limit or a state, which is not supported; remove that"
        if len({(it.spring, it.armature) for it in ball}) > 1 or (ball[0].spring and any(joint.damping)):
            return "is a ball joint whose axes or dampers differ, which is not supported; give it one value of each"
    if joint.kind == "distance" and (any(joint.damping) or min(joint.strength) < math.inf):
        return "is a distance joint that is damped or can break, which is not supported; use a prismatic joint"
    return ""
