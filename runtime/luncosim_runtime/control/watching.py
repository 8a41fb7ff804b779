"""What a screen shows of a run."""

from bisect import bisect_right

from luncosim_core.commands import CommandError, Watch
from luncosim_core.readings import (
    Description,
    Frame,
    LogLine,
    NodeInfo,
    NodeKind,
    PortReading,
    RequirementResult,
    RunStatus,
)
from luncosim_runtime.control.history import History
from luncosim_runtime.record.spool import Spool
from luncosim_runtime.run.recorded import Run
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification import coverage

_MOST_FILTERS = 8


def describe(setup: Setup) -> Description:
    assembly, mission = setup.assembly, setup.assembly.mission
    mechanics = mission.mechanics
    kinds: dict[str, NodeKind] = {port.info.prim: "prim" for port in assembly.ports if port.info.declared}
    kinds |= {joint.path: "joint" for joint in mechanics.joints if joint.path in kinds}
    kinds |= {mount.path: "sensor" if mount.kind == "ray" else "actuator" for mount in mechanics.mounts}
    kinds |= {program.path: "script" if program.language == "rhai" else "model" for program in mission.programs}
    kinds |= {event.path: "event" for event in mission.events}
    kinds |= {body.path: "body" for body in mechanics.bodies}
    nodes = [NodeInfo(path, kinds[path]) for path in mission.entities if path in kinds]
    ports = [port.info for port in assembly.ports]
    return Description(
        setup.name, str(mission.scene), mission.tick_s, setup.until, nodes, ports, list(assembly.wire_infos)
    )


class Log:
    def __init__(self) -> None:
        self.lines = Spool(LogLine)
        self._filters: dict[str, tuple[int, Spool[LogLine]]] = {}  # how far each has read, and what it found

    def matching(self, text: str) -> Spool[LogLine]:
        if not text:
            return self.lines
        read, found = self._filters.pop(text, (0, Spool(LogLine)))
        wanted = text.casefold()
        for line in self.lines.since(read):
            if wanted in f"{line.text} {line.source}".casefold():
                found.append(line)
        self._filters[text] = len(self.lines), found
        if len(self._filters) > _MOST_FILTERS:
            del self._filters[next(iter(self._filters))]
        return found

    def position_at(self, time: float, text: str) -> int:
        return max(0, bisect_right(self.matching(text), time, key=lambda line: line.time) - 1)


class Watcher:
    def __init__(self, run: Run, log: Log) -> None:
        self._run = run
        self.log = log
        self._history = History(len(run.simulation.table.ports))
        run.simulation.master.tape.consumers.append(self._history.feed)
        self._judged_at: tuple[int, str] | None = None
        self._requirements: list[RequirementResult] = []
        self._revision = 0

    def frame(self, watch: Watch, status: RunStatus) -> Frame:
        cells = self._run.simulation.table.cells
        if not all(0 <= slot < len(cells) for slot in watch.slots):
            raise CommandError(f"slots run from 0 to {len(cells) - 1}; take them from Describe")
        self._judge()
        histories = self._history.recent(watch.slots, watch.history)
        lines = self.log.matching(watch.log_filter)
        start = max(0, len(lines) - watch.log_rows) if watch.log_start is None else watch.log_start
        return Frame(
            status=status,
            ports={slot: PortReading(cells[slot], past) for slot, past in zip(watch.slots, histories, strict=True)},
            log_length=len(lines),
            log_start=start,
            log=lines[start : start + watch.log_rows],
            requirements=None if watch.requirements_revision == self._revision else self._requirements,
            requirements_revision=self._revision,
        )

    def _judge(self) -> None:
        run = self._run
        if self._judged_at != (run.clock.tick, run.ending):
            self._judged_at = run.clock.tick, run.ending
            requirements = coverage(run.setup.plan, run.results(run.ending))
            if requirements != self._requirements:
                self._requirements = requirements
                self._revision += 1
