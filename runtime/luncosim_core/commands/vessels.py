"""Who drives a vessel, and where its autopilot takes it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command, Target

Spec = str | dict[str, Any]  # a behaviour tree, as JSON text or as an object
AutopilotState = Literal["off", "holding", "running", "complete", "failed"]


class Leg(Struct, frozen=True):
    target: str  # a prim's path, or "" for a point
    position: tuple[float, float, float]
    speed: float
    radius: float


class Vessel(Struct, frozen=True):
    path: str
    controller: str  # Operator, AiAgent or ""
    autopilot: AutopilotState
    route: str  # its program prim, or "" if it was sent or there is none
    legs: list[Leg]
    active_leg: int | None  # an index of `legs`
    distance: float | None  # to the active leg's target
    reached: list[str]  # waypoints, each once, in the order of arrival


class ListVessels(Command[list[Vessel]], frozen=True):
    """Each vessel's driver, route and active leg."""


class PossessVessel(Command[None], frozen=True):
    """Take a vessel. Its autopilot brakes and lets go."""

    changes_simulation = True
    hazard = "Its autopilot or guidance will stop steering"
    ignores = ("avatar", "bind_camera")
    target: Target


class ClaimControl(Command[None], frozen=True):
    """The same as PossessVessel."""

    changes_simulation = True
    hazard = PossessVessel.hazard
    target: Target


class ReleaseVessel(Command[None], frozen=True):
    """Give a vessel up: end the possession and the overrides of its inputs, and brake it."""

    changes_simulation = True
    target: Target


class ReleaseControlClaim(Command[None], frozen=True):
    """End the possession of a vessel, and leave its inputs as they are."""

    changes_simulation = True
    target: Target


class ReleaseControl(Command[None], frozen=True):
    """End every override of a prim's inputs."""

    changes_simulation = True
    ignores = ("producer_id",)
    target: Target


class EngageAutopilot(Command[None], frozen=True):
    """Hand a vessel to its autopilot. With no route it holds, or cruises at `throttle`."""

    changes_simulation = True
    hazard = "The vessel may move"
    ignores = ("index",)
    vessel: Target
    spec_json: Spec = ""
    throttle: Annotated[float, Meta(ge=-1, le=1)] = 0.0


class DisengageAutopilot(Command[None], frozen=True):
    """Brake a vessel that its autopilot drives. The route keeps its place."""

    changes_simulation = True
    vessel: Target


class SetAutopilotBehavior(Command[None], frozen=True):
    """Replace a vessel's route."""

    changes_simulation = True
    hazard = "An engaged autopilot will follow it at once"
    vessel: Target
    spec_json: Spec


class ClearPatrol(Command[None], frozen=True):
    """Drop a vessel's route. An engaged autopilot then holds."""

    changes_simulation = True
    vessel: Target


class HandOver(Command[None], frozen=True):
    """Hand a vehicle with wheels over to its route follower, or back to its wheels."""

    changes_simulation = True
    vessel: Target
    to: Literal["follower", "wheels"]
