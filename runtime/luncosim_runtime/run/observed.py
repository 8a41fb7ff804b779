"""What a run has shown so far, beyond the ports that its cases measure. The simulation fills it in."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain

from msgspec import Struct

from luncosim_core.diagnostics import place
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.modelica import Notice
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.response import Response
from luncosim_runtime.physics.blocked_rays import BlockedRays
from luncosim_runtime.policy.conduct import Conduct
from luncosim_runtime.preflight.influence import downstream
from luncosim_runtime.run.approaches import Motion
from luncosim_runtime.run.excursions import Excursions
from luncosim_runtime.run.extremes import Extremes
from luncosim_runtime.run.headway import Headway
from luncosim_runtime.run.passages import Passages
from luncosim_runtime.run.passed_by import PassedBy
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.run.spins import Spins
from luncosim_runtime.run.traction import Traction
from luncosim_runtime.run.unarrived import Unarrived
from luncosim_runtime.run.undriven import Undriven
from luncosim_runtime.run.unended import Unended


class CaseEnd(Struct, frozen=True):
    """How far the scripts had got. A run may go on after one of its cases has ended."""

    written: frozenset[int]  # the ports that scripts and operators had written
    unfinished: tuple[tuple[str, frozenset[str]], ...]  # what kept each script from some steps, and their alarms
    undriven: tuple[Undriven, ...] = ()
    pending: tuple[Undriven, ...] = ()  # what steps that were still to come, and faults that had time to go, change
    unarrived: tuple[Unarrived, ...] = ()
    unended: tuple[Unended, ...] = ()
    motions: tuple[Motion, ...] = ()
    passed_by: tuple[PassedBy, ...] = ()


class Observed:
    SAVED = ("ends", "broken", "tractions", "passages", "excursions", "extremes", "spins")

    def __init__(self, graph: PortGraph) -> None:
        assembly = graph.assembly
        self.conduct = Conduct()
        self.ends: dict[int, CaseEnd] = {}  # by the last tick of each case
        self.latches: Callable[[int, bool], Sequence[tuple[Named, float]]] = lambda _slot, _peaks: ()
        self.missed_starts: Callable[[float], Sequence[tuple[str, Named]]] = lambda _time: ()
        self.responses: Callable[[], dict[str, Response]] = dict  # by path
        self.swing: Callable[[int], float] = lambda _input: 0.0
        self.given: Callable[[int], Mapping[tuple[int, int], float]] = lambda _source: {}
        self.broken: list[Notice] = []  # the warning-level asserts
        mechanics = assembly.mission.mechanics
        self.tractions: list[Traction | Headway] = [Traction(assembly, it) for it in mechanics.vehicles if it.wheels]
        self.tractions += [Headway(assembly, it) for it in mechanics.followers]
        self.excursions = Excursions(assembly)
        self.extremes = Extremes(assembly)
        self.passages = Passages(graph, self.extremes)
        self.detached: Callable[[], dict[str, int]] = dict  # the tick at which each joint was
        self.blocked_rays: BlockedRays | None = None
        self.peak_loads: Callable[[], dict[str, tuple[float, float]]] = dict  # in each joint that can break
        self.spins = Spins(graph)
        self._tick_s = assembly.mission.tick_s
        self._downstream = cache(lambda prim: downstream(assembly, prims=[prim]))

    def at(self, end: float) -> CaseEnd:
        tick = ticks_in(end, 1.0)  # which rounding may have moved
        return self.ends[min(self.ends, key=lambda it: abs(it - tick))] if self.ends else CaseEnd(frozenset(), ())

    def parted(self, tick: float) -> set[str]:
        """The joints that had broken or been detached by then."""
        return {joint for joint, then in (self.detached() | self.extremes.broken).items() if then <= tick}

    def broken_assert(self, prims: Collection[str], tick: float) -> str:
        """The first warning, impossible state or fast spin by that tick, of those that lead to one of the prims."""
        time = tick * self._tick_s
        reasons = chain(self._broken_asserts(time), self.excursions.out_of_range(time))
        return self._first_behind(prims, reasons) or self.spins.doubt(prims, tick)

    def missed_start(self, prims: Collection[str], tick: float) -> str:
        return self._first_behind(prims, self._missed_starts(tick * self._tick_s))

    def _first_behind(self, prims: Collection[str], reasons: Iterable[tuple[str, str]]) -> str:
        """Each reason comes with its model's path."""
        return next((why for path, why in reasons if not self._downstream(path).isdisjoint(prims)), "")

    def _broken_asserts(self, time: float) -> Iterator[tuple[str, str]]:
        for it in sorted((it for it in self.broken if it.time <= time), key=lambda it: it.time):
            yield it.path, f"{it.path} broke its assert at {it.time:.6g} s ({place(it.location)}): {it.message}"

    def _missed_starts(self, time: float) -> Iterator[tuple[str, str]]:
        for path, it in self.missed_starts(time):
            what = f"a `when` of {path} ({place(it.at)}) had not set {it.name}"
            yield path, f"{what}, since its condition held from the start; use `when {{initial(), ...}}`"
