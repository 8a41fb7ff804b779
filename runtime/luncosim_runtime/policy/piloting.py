"""Who drives each vessel. An operator beats a script, and either beats an autopilot."""

from typing import TYPE_CHECKING, Literal

from luncosim_runtime.policy.autopilot import Autopilot
from luncosim_runtime.policy.navigation import drop_goal
from luncosim_runtime.policy.steering import CONTROLS, STOPPED, Handling, Setting, handling_of
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.scene.routes import RouteNode

if TYPE_CHECKING:
    from luncosim_runtime.policy.world import World

# A script that possesses a vessel stands in for an operator.
Holder = Literal["operator", "script", "autopilot"]
WAYPOINT_EVENT = "waypoint.reached"
ROUTE_EVENTS = {True: "route.complete", False: "route.failed"}


def vessels_of(mission: Mission) -> list[str]:
    """The prims that the scene shows can be driven or flown."""
    free = {(port.address.prim, port.address.name) for port in mission.ports if not port.sources}
    steered = (prim for prim, _ in free if all((prim, name) in free for name in CONTROLS))
    return sorted({*mission.mechanics.driven, *mission.routes.by_vessel, *steered})


def vessel_at(vessels: list[str], body: str) -> str:
    """A wheel's arrival is its vessel's."""
    return max((path for path in vessels if is_within(body, path)), key=len, default=body)


class Piloting:
    SAVED = ("is_busy", "holders", "autopilots", "reached", "_last_reached", "_engaged")

    def __init__(self, mission: Mission, world: "World") -> None:
        self.is_busy = False  # whether `tick` has anything to do
        self.vessels = vessels_of(mission)
        self.holders: dict[str, Holder] = {}
        self.autopilots: dict[str, Autopilot] = {}  # of each vessel that has a route, engaged or not
        self.reached: dict[str, dict[str, None]] = {}
        self._handling = {
            its.path: handling_of(its, mission.entities[its.path].pose) for its in mission.mechanics.vehicles
        }
        self.traverses = mission.routes.traverses
        self._world = world
        self._waypoints = mission.routes.waypoints
        self._last_reached: dict[str, str] = {}
        self._engaged: dict[str, tuple[list[int], Setting]] = {}  # the controls' slots, and their setting with no route
        for route in mission.routes.by_vessel.values():
            self.set_route(route.vessel, route.tree)

    def tick(self) -> None:
        """After the scripts."""
        world = self._world
        for vessel, (slots, setting) in self._engaged.items():
            if pilot := self.autopilots.get(vessel):
                was = pilot.result
                self._write(slots, pilot.tick())
                if was is None and pilot.result is not None:
                    world.bus.raise_event(ROUTE_EVENTS[pilot.result], vessel, 0, "info" if pilot.result else "warning")
                    if not pilot.result:
                        world.conduct.fail(f"the route of {vessel} failed", world.clock.tick, ROUTE_EVENTS[False])
            else:
                self._write(slots, setting)

    def can_wait(self) -> bool:
        """Whether `tick` would change nothing in a stride."""
        return all(
            self._world.following(vessel) and (vessel not in self.autopilots or self.autopilots[vessel].can_wait())
            for vessel in self._engaged
        )

    def handling(self, vessel: str) -> Handling:
        return self._handling.get(vessel) or Handling()

    def controller(self, vessel: str) -> str:
        """By LunCoSim's names for the roles. An operator also drives a prim by overriding one of its inputs."""
        holder = self.holders.get(vessel)
        if holder in ("operator", "script") or self.overrides(vessel):
            return "Operator"
        return "AiAgent" if holder else ""

    def overrides(self, vessel: str) -> list[int]:
        table = self._world.table
        return sorted(set(table.readable(vessel).values()).intersection(table.overridden)) if table.overridden else []

    def end_overrides(self, vessel: str) -> None:
        for slot in self.overrides(vessel):
            self._world.table.release(slot)

    def controls(self, vessel: str) -> list[int]:
        """Raises PortError if it cannot be driven."""
        return [self._world.table.to_write(vessel, name) for name in CONTROLS]

    def hand_to(self, vessel: str, holder: Holder | None) -> None:
        """An autopilot brakes as it lets go, so that nothing drives on with its last throttle."""
        if holder != "autopilot" and vessel in self._engaged:
            self._write(self._engaged.pop(vessel)[0], STOPPED)
            drop_goal(self._world, vessel)
        self.holders.pop(vessel, None)
        if holder:
            self.holders[vessel] = holder
        self.is_busy = bool(self._engaged)
        table = self._world.table
        if (piloted := table.readable(vessel).get("outputs:piloted")) is not None:
            table.set(piloted, float(holder is not None))

    def engage(self, vessel: str, throttle: float) -> None:
        """A route that was interrupted goes on, and one that has ended starts again."""
        if (pilot := self.autopilots.get(vessel)) and pilot.result is not None:
            self.set_route(vessel, pilot.tree)
        self._engaged[vessel] = self.controls(vessel), (throttle, 0.0, 0.0) if throttle else STOPPED
        drop_goal(self._world, vessel)
        self.hand_to(vessel, "autopilot")

    def set_route(self, vessel: str, tree: RouteNode | None) -> None:
        self.autopilots.pop(vessel, None)
        if tree and not tree.is_empty:
            self.autopilots[vessel] = Autopilot(self._world, vessel, tree, self.handling(vessel))
        if vessel in self._engaged:
            self._engaged[vessel] = self._engaged[vessel][0], STOPPED

    def stop(self, vessel: str) -> None:
        drop_goal(self._world, vessel)
        if all(f"inputs:{name}" in self._world.table.readable(vessel) for name in CONTROLS):
            self._write(self.controls(vessel), STOPPED)

    def entered(self, zone: str, body: str) -> None:
        """A waypoint counts again only after another, so one arrival is one event, and each lap has its own."""
        if marker := self._waypoints.get(zone):
            vessel = vessel_at(self.vessels, body)
            if self._last_reached.get(vessel) != marker:
                self._last_reached[vessel] = marker
                self.reached.setdefault(vessel, {})[marker] = None
                self._world.bus.raise_event(WAYPOINT_EVENT, vessel, marker)

    def _write(self, slots: list[int], setting: Setting) -> None:
        write = self._world.table.set
        for slot, value in zip(slots, setting, strict=True):
            write(slot, value)
