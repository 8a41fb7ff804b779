"""What the plane can and cannot do. A motion that it lacks is refused, never dropped."""

import math
from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.scene.mechanics import Freedom, Joint, Mechanics
from luncosim_runtime.scene.origin import Origin

FLAT = 1e-5  # a direction may stray this far, as a rotation written in floats does
_FIX = "keep it in the plane of X and up, or remove lunco:physics:planar"


def in_plane(vector: Sequence[float]) -> bool:
    return abs(vector[2]) <= FLAT * max(map(abs, vector))


def across_plane(vector: Sequence[float]) -> bool:
    return max(abs(vector[0]), abs(vector[1])) <= FLAT * abs(vector[2])


def kept_freedoms(joint: Joint) -> list[Freedom]:
    """The slides within the plane and the turn across it."""
    return [
        freedom
        for freedom in joint.freedoms
        if (across_plane if freedom.angular else in_plane)(joint.frames[0].axes[freedom.axis])
    ]


def lacking_inputs(mechanics: Mechanics) -> dict[tuple[str, str], str]:
    """The inputs that would drive a motion that the plane lacks, by prim and name, and what to say of them."""
    found = []
    for body in mechanics.bodies:
        local = [name for name, axis in zip(axes("force_local"), body.pose.axes, strict=True) if not in_plane(axis)]
        found += [(body.path, name) for name in ("force_z", "torque_x", "torque_y", "position_z", *local)]
    for mount in mechanics.mounts:
        if mount.kind != "site" and not (across_plane if mount.kind == "torque" else in_plane)(mount.direction):
            found.append((mount.path, f"{mount.kind}_command"))
    return dict.fromkeys(found, f"acts out of the plane of this planar scene; {_FIX}")


def plane_problems(mechanics: Mechanics) -> Iterator[Diagnostic]:
    if not in_plane(mechanics.gravity):
        yield _leaves("gravity pulls", mechanics.origin)
    for body in mechanics.bodies:
        if not in_plane(body.velocity):
            yield _leaves(f"{body.path} starts moving", body.velocity_origin)
        if not across_plane(body.angular_velocity):
            yield _leaves(f"{body.path} starts turning", body.angular_velocity_origin)
    for mount in mechanics.mounts:
        if mount.kind == "ray" and not in_plane(mount.direction):
            yield _leaves(f"{mount.path} looks", mount.origin)
    for joint in mechanics.joints:
        if joint.kind not in ("spherical", "distance"):
            yield from _joint_problems(joint)
    for what, origin in _only_in_space(mechanics):
        message = f"{what}, which is not supported in a planar scene; remove that, or lunco:physics:planar"
        yield error("unsupported", message, origin.locate())


def _only_in_space(mechanics: Mechanics) -> Iterator[tuple[str, Origin]]:
    yield from ((f"{gear.path} is a gear or mimic joint", gear.origin) for gear in mechanics.gears)
    yield from ((f"{it.path} is a joint's actuator", it.origin) for it in mechanics.actuators)
    yield from ((f"{it.path} is a site's actuator", it.origin) for it in mechanics.mounts if it.motor)
    yield from ((f"{cap.body} has a maximum velocity", cap.origin) for cap in mechanics.speed_caps)
    for collider in mechanics.colliders:
        if {collider.material.friction_mixing, collider.material.restitution_mixing} != {"average"}:
            yield f"{collider.path} has a material with a combine mode", collider.origin
        if collider.surface:
            yield f"{collider.path} has MuJoCo's soft contacts", collider.origin
    for joint in mechanics.joints:
        has = {
            "a cone limit": joint.cone,
            "a stiffness or a damping outside its drive": any(each.spring for each in joint.freedoms),
            "MuJoCo's soft stops": any(each.soft_stops for each in joint.freedoms),
            "an armature": any(each.armature for each in joint.freedoms),
            "joint friction": any(each.friction or any(each.load_friction) for each in joint.freedoms),
            "a velocity limit": any(each.most_speed < math.inf for each in joint.freedoms),
            "a joint state": any(_is_moved_by_state(joint, each) for each in joint.freedoms),
            "LunCoJointDampingAPI": any(joint.damping),
            "a breakForce or breakTorque": min(joint.strength) < math.inf,
            "LunCoPrismaticSuspensionAPI": any(
                each.drive and each.drive.yield_force < math.inf for each in joint.freedoms
            ),
        }
        yield from ((f"{joint.path} has {name}", joint.origin) for name, present in has.items() if present)


def _is_moved_by_state(joint: Joint, freedom: Freedom) -> bool:
    first, second = ((*frame.position, *frame.axes[0], *frame.axes[1]) for frame in joint.frames)
    return bool(freedom.start or freedom.start_speed or (freedom.start == 0 and math.dist(first, second) > 100 * FLAT))


def _joint_problems(joint: Joint) -> Iterator[Diagnostic]:
    kept = kept_freedoms(joint)
    # A general joint may leave other motions free, so long as nothing drives them and the plane's own are clear.
    spare = joint.kind == "general" and any(across_plane(axis) for axis in joint.frames[0].axes)
    for freedom in joint.freedoms:
        if freedom not in kept and (freedom.drive or not spare):
            yield _leaves(f"{joint.path} {'hinges' if freedom.angular else 'slides'}", joint.axis_origin)
            return
    pairs = zip(joint.frames[0].axes, joint.frames[1].axes, strict=True)
    if any(abs(first[2] - second[2]) > 100 * FLAT for first, second in pairs):
        yield _leaves(f"{joint.path} would turn its bodies", joint.origin)
    slides = [freedom for freedom in kept if not freedom.angular]
    if len(slides) > 1 and any(slide.drive or slide.high - slide.low < float("inf") for slide in slides):
        message = f"{joint.path} limits or drives one of two slides, which is not supported; use two prismatic joints"
        yield error("unsupported", message, joint.origin.locate())


def _leaves(what: str, origin: Origin) -> Diagnostic:
    return error("out-of-plane", f"{what} out of the plane of this planar scene; {_FIX}", origin.locate())
