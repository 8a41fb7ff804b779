"""The handlers for control authority and autopilots."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import msgspec

from luncosim_core import piloting as commands
from luncosim_core.commands import Command, CommandError
from luncosim_core.commands.vessels import AutopilotState, HandOver, Leg, Spec, Vessel
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import Change, handles, handles_for_scripts
from luncosim_runtime.policy.piloting import Holder, Piloting
from luncosim_runtime.scene.behaviours import Builder, TreeError
from luncosim_runtime.scene.routes import RouteNode
from luncosim_runtime.traverse.handover import Handover

Handler = Callable[[Session, Any, Holder], Change]


def _handles_both(*kinds: type[Command[Any]]) -> Callable[[Handler], Handler]:
    """For a handler that is also told who sends the command."""

    def register(handler: Handler) -> Handler:
        for kind in kinds:
            for add, sender in ((handles, "operator"), (handles_for_scripts, "script")):
                add(_sent_by(cast(Holder, sender), kind, handler))
        return handler

    return register


def _sent_by(sender: Holder, kind: type[Command[Any]], handler: Handler) -> Callable[[Session, Any], Change]:
    def handle(session: Session, command: Any) -> Change:
        return handler(session, command, sender)

    handle.__annotations__ = {"command": kind}  # by which the table files it
    return handle


def _vessel(session: Session, target: int | str, sender: Holder) -> tuple[Piloting, str]:
    piloting, path = session.run.simulation.world.piloting, session.entity(target).path
    if sender == "script" and piloting.holders.get(path) == "operator":
        raise CommandError(f"an operator has {path}; wait until it is released", CommandError.WRONG_STATE)
    return piloting, path


@_handles_both(commands.PossessVessel, commands.ClaimControl)
def _possess(session: Session, command: commands.PossessVessel | commands.ClaimControl, sender: Holder) -> Change:
    piloting, path = _vessel(session, command.target, sender)
    if "outputs:piloted" not in session.run.simulation.table.readable(path):
        piloting.controls(path)
    return partial(piloting.hand_to, path, sender)


@_handles_both(commands.ReleaseControlClaim)
def _release_claim(session: Session, command: commands.ReleaseControlClaim, sender: Holder) -> Change:
    piloting, path = _vessel(session, command.target, sender)

    def release() -> None:
        if piloting.holders.get(path) != "autopilot":
            piloting.hand_to(path, None)

    return release


@_handles_both(commands.ReleaseControl)
def _release_control(session: Session, command: commands.ReleaseControl, sender: Holder) -> Change:
    """A script's writes are no overrides and simply stay, so the way to end them is to brake."""
    piloting, path = _vessel(session, command.target, sender)
    return partial(piloting.stop if sender == "script" else piloting.end_overrides, path)


@_handles_both(commands.ReleaseVessel)
def _release_vessel(session: Session, command: commands.ReleaseVessel, sender: Holder) -> Change:
    piloting, path = _vessel(session, command.target, sender)

    def release() -> None:
        if sender == "operator":
            piloting.end_overrides(path)
        if piloting.holders.get(path) in ("operator", "script"):
            piloting.hand_to(path, None)
            piloting.stop(path)

    return release


@_handles_both(commands.EngageAutopilot)
def _engage(session: Session, command: commands.EngageAutopilot, sender: Holder) -> Change:
    piloting, path = _vessel(session, command.vessel, sender)
    piloting.controls(path)
    tree = None if command.spec_json == "" else _tree(session, command.spec_json)

    def engage() -> None:
        if tree:
            piloting.set_route(path, tree)
        if sender == "operator":  # handing over, which an override left behind would undo
            for slot in piloting.controls(path):
                session.run.simulation.table.release(slot)
        piloting.engage(path, command.throttle)

    return engage


@handles
def _disengage(session: Session, command: commands.DisengageAutopilot) -> Change:
    piloting, path = session.run.simulation.world.piloting, session.entity(command.vessel).path

    def disengage() -> None:
        if piloting.holders.get(path) == "autopilot":
            piloting.hand_to(path, None)

    return disengage


@handles
def _set_behaviour(session: Session, command: commands.SetAutopilotBehavior) -> Change:
    piloting, path = session.run.simulation.world.piloting, session.entity(command.vessel).path
    piloting.controls(path)
    return partial(piloting.set_route, path, _tree(session, command.spec_json))


@handles
def _clear_patrol(session: Session, command: commands.ClearPatrol) -> Change:
    return partial(session.run.simulation.world.piloting.set_route, session.entity(command.vessel).path, None)


@handles
def _hand_over(session: Session, command: HandOver) -> Change:
    path = session.entity(command.vessel).path
    vehicle = session.run.simulation.world.followers.get(path)
    if not isinstance(vehicle, Handover):
        fix = "name one that has wheels" if vehicle else "give a vehicle with wheels LunCoRouteFollowerAPI"
        raise CommandError(f"{path} cannot be handed over; {fix}")
    if command.to == "wheels":
        return vehicle.hand_back
    if not vehicle.is_following and (why := vehicle.why_not()):
        raise CommandError(f"{path} cannot be handed over: {why}", CommandError.WRONG_STATE)
    return vehicle.hand_over


def _tree(session: Session, spec: Spec) -> RouteNode:
    try:
        given = msgspec.json.decode(spec) if isinstance(spec, str) else spec
        return Builder(lambda target: session.entity(target).path).from_json(given)
    except (msgspec.DecodeError, RecursionError) as problem:
        raise CommandError(f"spec_json is not JSON ({problem}); correct it") from None
    except TreeError as problem:
        raise CommandError(f"spec_json: {problem}") from None


@handles
def _list_vessels(session: Session, command: commands.ListVessels) -> list[Vessel]:
    piloting = session.run.simulation.world.piloting
    return [_described(session, piloting, path) for path in sorted({*piloting.vessels, *piloting.holders})]


def _described(session: Session, piloting: Piloting, path: str) -> Vessel:
    pilot, is_engaged = piloting.autopilots.get(path), piloting.holders.get(path) == "autopilot"
    controller, reached = piloting.controller(path), list(piloting.reached.get(path, ()))
    if not pilot:
        return Vessel(path, controller, "holding" if is_engaged else "off", "", [], None, None, reached)
    states: dict[bool | None, AutopilotState] = {None: "running", True: "complete", False: "failed"}
    authored = session.run.setup.assembly.mission.routes.by_vessel.get(path)
    legs = [
        Leg(leg.target if isinstance(leg.target, str) else "", (x, y, z), leg.numbers["speed"], leg.numbers["radius"])
        for leg in pilot.legs
        for x, y, z in [pilot.goal(leg)]
    ]
    return Vessel(
        path,
        controller,
        states[pilot.result] if is_engaged else "off",
        authored.path if authored and authored.tree is pilot.tree else "",
        legs,
        pilot.active_leg,
        None if pilot.active_leg is None else pilot.distance_to(pilot.legs[pilot.active_leg]),
        reached,
    )
