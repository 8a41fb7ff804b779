"""Finds the physics inputs that can move nothing in this scene."""

from collections.abc import Iterator

from luncosim_core.diagnostics import Diagnostic, error, warning
from luncosim_core.readings import Direction
from luncosim_runtime.physics.ports import INERTIAS, axes
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.mission import PortAddress
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.vehicles import Vehicle

_LOADS = (*axes("force"), *axes("force_local"), *axes("torque"))
_TARGETS = {"revolute": "angle", "prismatic": "displacement"}
_Inert = tuple[str, str, str]  # a prim, its input, and why it does nothing


def refuse_inert_inputs(mechanics: Mechanics, plan: PortPlan, scripts: Scripts) -> list[Diagnostic]:
    """After the wires are planned. It also marks each port, so that a script or an operator is refused."""
    of_models = {slot for slots in plan.model_slots.values() for slot in slots.values()}

    def is_read(prim: str, direction: Direction, name: str) -> bool:
        draft = plan.by_address.get(PortAddress(prim, direction, name))
        return bool(draft and (draft.feeds_a_wire or draft.slot in of_models))

    inert = [*_on_what_cannot_move(mechanics), *_on_powerless_drives(mechanics)]
    if_authored: list[_Inert] = []  # an autopilot writes these whether or not they act
    for vehicle in mechanics.vehicles:
        used = {name for name in vehicle.outputs if is_read(vehicle.path, "out", name) or name in scripts.strings}
        is_scripted = "throttle" in scripts.strings and not scripts.written.isdisjoint(("drive", "demand"))
        inert += _of_drivetrain(vehicle, used, may_be_read=is_scripted or bool(plan.unknown or plan.dangling))
        steered = [term.port for term in vehicle.terms if term.steer]
        if vehicle.wheels and steered and used.isdisjoint(steered) and not (plan.unknown or plan.dangling):
            fix = f"give a wheel float inputs:steer.connect = <{vehicle.path}.outputs:{steered[0]}>"
            if_authored.append((vehicle.path, "steer", f"no wire takes it to a wheel; {fix}"))
    found = []
    for at, (prim, name, reason) in enumerate((*inert, *if_authored)):
        draft = plan.by_address.get(PortAddress(prim, "in", name))
        if not draft or draft.only_zero or is_read(prim, "in", name):
            continue
        port = draft.authored
        if port and port.is_luncosims and (port.sources or port.value):
            continue
        problem = f"has no effect, as {reason}"
        draft.only_zero = problem if at < len(inert) else ""
        if port and (port.sources or port.value):
            origin = port.wire_origin if port.sources else port.origin
            found.append(error("idle-input", f"{draft.address} {problem}", origin.locate()))
    return [*found, *_uncommanded_motors(mechanics, plan, scripts), *_masses_off_the_plane(mechanics, plan)]


def _given_at(plan: PortPlan, prim: str, name: str) -> Origin | None:
    """Where the scene wires the input or gives it a value."""
    draft = plan.by_address.get(PortAddress(prim, "in", name))
    if not draft or not (port := draft.authored) or (not port.sources and port.value is None):
        return None
    return port.wire_origin if port.sources else port.origin


def _uncommanded_motors(mechanics: Mechanics, plan: PortPlan, scripts: Scripts) -> Iterator[Diagnostic]:
    """Only a warning, since an operator may command it. A motor on a bus may take its demand from its model."""
    if plan.unknown or plan.dangling or not scripts.written.isdisjoint(("drive", "demand")):
        return
    for vehicle in mechanics.vehicles:
        motors = {wheel.motor.path: wheel for wheel in vehicle.wheels if wheel.motor and not wheel.motor.needs_bus}
        idle = [path for path, wheel in motors.items() if not wheel.has_drive and not _given_at(plan, path, "demand")]
        for path in idle if len(idle) < len(motors) else ():
            wheel = motors[path]
            message = (
                f"nothing commands {path}, though other motors of {vehicle.path} are driven; "
                f"wire {wheel.path}.inputs:drive, or make it 0 if this is meant"
            )
            yield warning("idle-motor", message, wheel.origin.locate())


def _masses_off_the_plane(mechanics: Mechanics, plan: PortPlan) -> Iterator[Diagnostic]:
    """A model may give all three of a kind. To give only those that the plane lacks is to mistake the axis."""
    for body in mechanics.bodies if mechanics.planar else ():
        across = [abs(axis[2]) for axis in body.pose.axes]
        for names, shares in ((INERTIAS, across), (axes("com"), [1 - share for share in across])):
            felt = [name for name, share in zip(names, shares, strict=True) if share > 1e-6]
            given = {name: origin for name in names if (origin := _given_at(plan, body.path, name))}
            for name in given if given.keys().isdisjoint(felt) else ():
                message = f"{body.path}.inputs:{name} moves nothing in this planar scene; use {' or '.join(felt)}"
                yield warning("out-of-plane", message, given[name].locate())


def _on_powerless_drives(mechanics: Mechanics) -> Iterator[_Inert]:
    for joint in mechanics.joints:
        if joint.kind in _TARGETS and any(it.drive and not it.drive.max_force for it in joint.freedoms):
            yield joint.path, _TARGETS[joint.kind], "the joint's drive has a maxForce of 0; raise that, or remove this"


def _on_what_cannot_move(mechanics: Mechanics) -> Iterator[_Inert]:
    kinematic = {body.path for body in mechanics.bodies if body.kinematic}
    reason = "{} is kinematic, and no force moves it; remove this, or physics:kinematicEnabled".format
    for path in sorted(kinematic):
        yield from ((path, name, reason(path)) for name in _LOADS)
    for mount in mechanics.mounts:
        if mount.body in kinematic and mount.kind != "ray":
            yield mount.path, "ctrl" if mount.motor else f"{mount.kind}_command", reason(mount.body)
    held = {}
    for joint in mechanics.joints:
        if joint.kind in _TARGETS and kinematic.issuperset(filter(None, joint.bodies)):
            held[joint.path] = reason(joint.bodies[1] or joint.bodies[0])
            yield joint.path, _TARGETS[joint.kind], held[joint.path]
    yield from ((it.path, "ctrl", held[it.joint]) for it in mechanics.actuators if it.joint in held)


def _of_drivetrain(vehicle: Vehicle, used: set[str], may_be_read: bool) -> Iterator[_Inert]:
    """`used` are those of its drive outputs that something reads."""
    for wheel in vehicle.wheels:
        if wheel.motor and wheel.has_drive and not wheel.motor.needs_bus:  # else its model may take the demand
            yield wheel.motor.path, "demand", f"the motor follows {wheel.path}.inputs:drive; remove one of them"
    throttled = [term.port for term in vehicle.terms if term.throttle] or vehicle.outputs
    driven = next((wheel for wheel in vehicle.wheels if wheel.motor), None)
    if driven and used.isdisjoint(throttled) and not may_be_read:
        source = f"outputs:{throttled[0]}" if throttled else "inputs:throttle"
        fix = f"give {driven.path} float inputs:drive.connect = <{vehicle.path}.{source}>"
        yield vehicle.path, "throttle", f"no wire takes it to a wheel; {fix}"
