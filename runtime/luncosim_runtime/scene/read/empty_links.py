"""A link with no mass and no shape weighs 1 kg in UsdPhysics, and nothing in the MJCF or URDF that it came from."""

import re

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Body, Mechanics
from luncosim_runtime.scene.read.articulations import LINK_SHARE, joined_groups
from luncosim_runtime.scene.read.prims import Prim, Reading, as_matrix

_CONVERTER = re.compile(r"(MuJoCo|URDF) USD Converter")


def with_massless_links(reading: Reading, mechanics: Mechanics) -> Mechanics:
    bodies = {body.path: body for body in mechanics.bodies}
    bare = [reading.by_path[body.path] for body in mechanics.bodies if body.is_bare and not body.kinematic]
    if not bare or reading.unread:
        return mechanics
    welded = joined_groups(joint.bodies for joint in mechanics.joints if joint.kind == "fixed")
    # A robot that was saved again may have lost its converter's name.
    hinged = (joint for joint in mechanics.joints if "MjcJointAPI" in reading.by_path[joint.path].schemas)
    mujocos = {path for joint in hinged for end in filter(None, joint.bodies) for path in welded.get(end, {end})}

    def lightened(prim: Prim) -> Body | None:
        if prim.path not in mujocos and not _is_converted(prim):
            return None
        body, group = bodies[prim.path], welded.get(prim.path, set())
        others = [bodies[path] for path in group if path]
        is_held = "" in group or any(other.kinematic for other in others)
        carrier = max((other.mass for other in others if not other.is_bare), default=0.0)
        if mechanics.planar and is_held:
            return None  # its mass moves nothing, and the planar solver needs one
        if mechanics.planar or not (carrier or is_held):
            reason = "which is not supported in a planar scene" if carrier else "and is welded to no link that has"
            message = f"is a link with no mass, {reason}; give it a physics:mass and a physics:diagonalInertia"
            raise prim.refusal("", message, "bad-mass")
        share = LINK_SHARE * (carrier or body.mass) / body.mass
        inertia = np.array(body.inertia) * (1 if prim.vector("physics:diagonalInertia").any() else share)
        return replace(body, mass=body.mass * share, inertia=as_matrix(inertia))

    bodies |= {body.path: body for body in reading.each(bare, lightened)}
    return replace(mechanics, bodies=tuple(bodies.values()))


def _is_converted(prim: Prim) -> bool:
    return any(_CONVERTER.match(str(spec.layer.customLayerData.get("creator"))) for spec in prim.usd.GetPrimStack())
