"""Notes the vehicles that were driven with no wheel on the ground. How slowly such a one went shows nothing."""

from collections.abc import Sequence

from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.preflight import Assembly


class Traction:
    def __init__(self, assembly: Assembly) -> None:
        names = assembly.names
        # By vehicle, until one of its wheels has borne a load: its throttle, and those loads.
        self._unloaded: dict[str, tuple[int, list[int]]] = {}
        for vehicle in assembly.mission.mechanics.vehicles:
            loads = [names[it.path, "out", "load"] for it in vehicle.wheels if (it.path, "out", "load") in names]
            if loads and (throttle := names.get((vehicle.path, "in", "throttle"))) is not None:
                self._unloaded[vehicle.path] = throttle, loads
        self._driven: set[str] = set()

    def feed(self, _first_tick: int, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        for path, (throttle, loads) in list(self._unloaded.items()):
            if rows[:, loads].any():
                del self._unloaded[path]
            elif rows[:, throttle].any():
                self._driven.add(path)

    def doubt(self, bodies: frozenset[str]) -> str:
        idle = sorted(self._driven.intersection(self._unloaded, bodies))
        return f"{idle[0]} was driven, but no wheel ever bore a load; put its wheels on the ground" if idle else ""
