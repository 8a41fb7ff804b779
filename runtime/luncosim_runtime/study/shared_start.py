"""A study whose runs all start from one moment: when that is, what may differ after it, and the state they share."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from luncosim_core.diagnostics import Diagnostic, FaultError, advice, error
from luncosim_core.readings import Event
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.saving import CannotSaveError
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.cosim.wires import sums_of
from luncosim_runtime.modelica import CompiledModel
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.record.chunks import pack, unpack
from luncosim_runtime.run.run import MAX_TICKS, Goal, Run
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.study.studyfile import ATTRIBUTE, VARIANT_SET, StudyFile
from luncosim_runtime.verification.design_values import is_design_value
from luncosim_runtime.verification.nodes import YamlNode


class SharedStart:
    """A run as far as the tick before the departure, made once in each process."""

    def __init__(self, setup: Setup) -> None:
        assert setup.launch.departure
        self._blocks: list[tuple[Ticks, bytes]] = []
        self._ports = len(setup.assembly.ports)
        self._state = b""
        run = open_run(setup, recorded=False, start=self._start_keeping_samples)
        with closing(run.simulation), suppress(CannotSaveError, FaultError):
            run.advance(ticks_in(setup.launch.departure.at, run.clock.tick_s) - 1)
            run.flush()
            if not (run.fault or run.simulation.terminated):
                self._state = run.saved_state()

    def start(self, run: Run) -> None:
        """Where there is no saved state, each run gets there by itself."""
        if self._state:
            run.start_from(self._state, self._samples)
        else:
            run.start()

    def _start_keeping_samples(self, run: Run) -> None:
        if run.simulation.unsavable:
            run.simulation.master.tape.consumers.append(self._keep)
        run.start()

    def _keep(self, ticks: Ticks, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        self._blocks.append((ticks, pack(rows)))

    def _samples(self, first: int) -> Iterator[tuple[Ticks, Values]]:
        skipped = max(0, sum(int(ticks[0]) <= first for ticks, _ in self._blocks) - 1)
        return ((ticks, unpack(packed, len(ticks), self._ports)) for ticks, packed in self._blocks[skipped:])


def find_moment(node: YamlNode, file: StudyFile, setup: Setup, found: list[Diagnostic]) -> tuple[float, bool]:
    """In seconds, and whether a script has drawn by then.

    `setup` is of the run that all share. What could not take effect after it is added to `found`.
    """
    run = open_run(setup, recorded=False, start=lambda _run: None)
    clock, last = run.clock, MAX_TICKS if run.last_tick is None else run.last_tick
    firsts: dict[str, int] = {}

    def note(_ticks: Ticks, _rows: Values, events: Sequence[Event], _curves: Curves) -> None:
        for event in events:
            firsts.setdefault(event.name, event.tick)

    with closing(run.simulation):
        run.simulation.master.tape.consumers.append(note)
        tick = ticks_in(node.moment(lambda: setup.epoch_jd), clock.tick_s) if node.is_time() else last
        run.goal = None if node.is_time() else Goal(None, node.text())
        run.start()
        if not run.simulation.master.interrupted:
            run.advance(min(tick, last))
        run.flush()
    if not node.is_time() and not run.fault:
        if node.text() not in firsts:
            hint = advice(node.text(), sorted(firsts), "give a time, or an event that does")
            raise node.problem(f"{node.text()} does not come in the case's own run; {hint}", "bad-study")
        tick = firsts[node.text()]
    if run.fault or run.simulation.terminated:
        why = run.fault.message if run.fault else f"a model ends it at {clock.time:.10g} s"
        raise node.problem(f"the case's own run does not get that far ({why}); start earlier", "bad-study")
    if not 0 < tick < last:
        raise node.problem(f"the runs can start only between 0 and {clock.time_of(last):.10g} s; do so", "bad-study")
    found += _too_late(file, run, {name for name, first in firsts.items() if first < tick})
    return clock.time_of(tick), run.simulation.world.first_draw < tick


def _too_late(file: StudyFile, run: Run, raised: set[str]) -> Iterator[Diagnostic]:
    """What only a run can tell. Its set-up refuses the values that are no inputs."""
    assembly, fix = run.setup.assembly, "start earlier, or remove it"
    for fault in (it for it in file.faults if it.fixed.on in raised):
        yield error("too-late", f"{fault.fixed.on} has come before the runs start; {fix}", fault.at)
    differing = [(it.name, it.at) for it in file.vary]
    differing += [(name, node.at) for changes in file.variants for name, node in changes.settings.items()]
    differing += [(file.search.vary.text(), file.search.vary.at)] if file.search else []
    for name, at in differing:
        prim, _, port = match[1].partition(".inputs:") if (match := ATTRIBUTE.fullmatch(name)) else ("", "", "")
        if VARIANT_SET.fullmatch(name) or is_design_value(name):
            message = f"{name} is chosen when the run is built; move it to the study's `set`, or remove `from`"
            yield error("too-late", message, at)
        elif (slot := assembly.names.get((prim, "in", port))) in run.simulation.table.written:
            yield error("too-late", f"a script has written {name} before the runs start; {fix}", at)
        elif slot is not None and _is_only_initial(assembly, slot):
            yield error("too-late", f"only initial equations read {name}; remove it, or remove `from`", at)


def _is_only_initial(assembly: Assembly, slot: int) -> bool:
    """Whether it leads to inputs of Modelica models alone, and none of those is read after time zero."""
    fed = {slot, *(sink for sink, made in sums_of(assembly.wires).items() if slot in made.weights)}
    readers = [
        (it.definition.code, name)
        for it in (placed.instance for placed in assembly.models)
        for name, own in it.slots.items()
        if own in fed
    ]
    is_read = any(not isinstance(code, CompiledModel) or code.reads_as_it_runs(name) for code, name in readers)
    return bool(readers) and not is_read and fed.isdisjoint(assembly.physics_slots.values())
