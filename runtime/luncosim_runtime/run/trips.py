"""Traces an event or a flag to the thresholds behind it: of event prims, models, scripts and joints that can break."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import casadi as ca
from msgspec.structs import replace

from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.modelica.comparisons import comparisons
from luncosim_runtime.policy.alarm_tests import Guard, guards_of_event, guards_of_flag
from luncosim_runtime.policy.events import JOINT_BROKEN
from luncosim_runtime.policy.settings import Threshold
from luncosim_runtime.rhai import ParsedScript
from luncosim_runtime.run.observed import Observed
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.verification.facts import MOST_STAGES, Reach, Trip
from luncosim_runtime.verification.measures import EventName

_LOADS = (("force", "N"), ("torque", "N.m"))


class Trips:
    def __init__(self, graph: PortGraph, observed: Observed) -> None:
        self._graph, self._observed, self._assembly = graph, observed, graph.assembly
        self._scripts = graph.assembly.scripts.parsed.items()
        self._parameters: dict[str, float | None] = {}
        for name, value in (each for it in graph.assembly.mission.entities.values() for each in it.parameters.items()):
            self._parameters[name] = value if self._parameters.get(name, value) == value else None

    def of_event(self, name: EventName) -> list[Trip | None]:
        assembly, found = self._assembly, list[Trip | None]()
        if name.name == JOINT_BROKEN:
            return list(self._of_joints(name))
        prims = [it for it in assembly.mission.events if name.names(it.name, it.source)]
        for event in prims:
            if (slot := assembly.names.get((event.path, "in", "trigger"))) is not None:
                own = self.of_level(slot, ACTIVE, is_ceiling=True)
                found += (it and replace(it, is_prompt=not event.qualification_s) for it in own)
        raisers = {name.source} if name.source else assembly.raisable.get(name.name, frozenset())
        others = raisers - {it.source for it in prims}
        for owner in sorted(others):
            scripts = [it for program, each in self._scripts if program.owner == owner for it in each]
            found += [
                *self._of_scripts(
                    scripts, partial(guards_of_event, name=name.name, parameters=self._parameters), MOST_STAGES
                )
            ] or [None]
        return found if len(prims) + len(others) == 1 else [it and replace(it, is_needed=False) for it in found]

    def of_level(self, slot: int, level: float, *, is_ceiling: bool, depth: int = MOST_STAGES) -> list[Trip | None]:
        """What takes a port past that level."""
        made = self._graph.passed_on(slot)
        if len(made.weights) == 1 and all(made.weights.values()):
            ((slot, gain),) = made.weights.items()
            level, is_ceiling = (level - made.offset) / gain, is_ceiling == (gain > 0)
        info = self._assembly.ports[slot].info
        behind = list(self._of_flag(slot, is_ceiling, depth - 1)) if depth and 0 <= level <= 1 else []
        return behind if any(behind) else [Trip(info.name, (slot,), level, is_ceiling, info.unit)]

    def _of_flag(self, slot: int, rises: bool, depth: int) -> Iterator[Trip | None]:
        graph = self._graph
        if rises and self._assembly.ports[slot].writable and graph.is_commanded(slot) and self._is_only_namesake(slot):
            scripts = [it for _, each in self._scripts for it in each]
            yield from self._of_scripts(
                scripts, partial(guards_of_flag, port=graph.name(slot), parameters=self._parameters), depth
            )
        if not (model := graph.modelica(slot)) or slot in graph.smooth:
            return
        placed = graph.models[slot]
        for it in comparisons(model, graph.name(slot), placed.values, is_up=not rises):
            if not (it and placed.slots.keys() >= {*it.names}):
                yield None
                continue
            slots = tuple(placed.slots[name] for name in it.names)
            if it.value is None:
                own = self.of_level(slots[0], it.level, is_ceiling=it.is_ceiling, depth=depth)
            else:
                name = f"what {placed.model.program.path} makes of {' and '.join(map(self._source, slots))}"
                own = [Trip(name, slots, it.level, it.is_ceiling, formula=partial(_evaluated, it.value))]
            yield from (each and replace(each, is_needed=each.is_needed and it.is_needed) for each in own)

    def _is_only_namesake(self, slot: int) -> bool:
        """Then every `set` of that name is of this port."""
        name, ports = self._graph.name(slot), self._assembly.ports
        own = (it for (_, _, each), it in self._assembly.names.items() if each == name and ports[it].writable)
        return self._graph.sources_of(own) <= {slot}

    def _of_scripts(
        self,
        scripts: Sequence[ParsedScript],
        guards_of: Callable[[ParsedScript], list[Guard | None]],
        depth: int,
    ) -> Iterator[Trip | None]:
        guarded = [guards for script in scripts if (guards := guards_of(script))]
        for guard in (it for guards in guarded for it in guards):
            if not guard or (slot := self._read(guard.threshold)) is None:
                yield None
                continue
            info, (*_, level, is_ceiling) = self._assembly.ports[slot].info, guard.threshold
            own: list[Trip | None] = [Trip(f"abs({info.name})", (slot,), level, is_ceiling, info.unit, formula=abs)]
            own = own if guard.is_size else self.of_level(slot, level, is_ceiling=is_ceiling, depth=depth)
            gap = level - 1 if is_ceiling else -level
            # One that is the only way is left to the script's replay, which can say more.
            if self._graph.is_boolean(slot) and not guard.is_needed and (gap > 0 or (gap == 0 and guard.is_strict)):
                own = [Trip(info.name, (slot,), level, is_ceiling, is_dead=True)]
            is_needed = guard.is_needed and len(guarded) == 1
            yield from (it and replace(it, is_needed=it.is_needed and is_needed) for it in own)

    def _read(self, threshold: Threshold) -> int | None:
        """A prim that is computed is taken for the only one that has the port."""
        names = self._assembly.names
        prims = {threshold.prim} if threshold.prim else {prim for prim, _, name in names if name == threshold.port}
        if len(prims) != 1:
            return None
        return names.get((min(prims), "out", threshold.port), names.get((min(prims), "in", threshold.port)))

    def _source(self, slot: int) -> str:
        return self._assembly.ports[min(self._graph.sources_of([slot]), default=slot)].info.name

    def _of_joints(self, name: EventName) -> Iterator[Trip]:
        for joint in (it for it in self._assembly.mission.mechanics.joints if name.names(JOINT_BROKEN, it.path)):
            for at, (load, unit) in enumerate(_LOADS):
                if joint.strength[at] < math.inf:
                    reaches = partial(self._load, joint.path, at)
                    yield Trip(f"the {load} in {joint.path}", (), joint.strength[at], True, unit, reaches=reaches)

    def _load(self, joint: str, at: int) -> list[Reach]:
        return [Reach(0.0, self._observed.peak_loads().get(joint, (0.0, 0.0))[at])]


def _evaluated(function: ca.Function, *values: float) -> float:
    return float(function(*values))
