"""What a finer run's steps still do not resolve. Both runs could then miss the same thing, and agree.

Each model on the way delays a change by its period. That matters where a pulse is no longer than the difference
between two ways to a check, where one jump overtakes another, where pulses come faster than they are read, and where a
jump is still on its way when a window closes. Times are in ticks.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from itertools import chain, permutations
from typing import NamedTuple

import numpy as np

from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.cosim.jumps import Jumps
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.translate.graphs import components
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.flow import Flow, Stepper
from luncosim_runtime.verification.facts import Reliance

_ROOM = 2  # a margin moves in step with a delay only while that is well inside the pulse
_READINGS_A_CYCLE = 3

_Sources = Callable[[Iterable[int]], set[int]]


class _Ways(NamedTuple):
    """From one source to a check."""

    shortest: int
    longest: int
    slowest: int  # the longest period of those who read it on the way


class _Routes:
    """The ways from the sources that jump, through each model whose output `passes` them on."""

    def __init__(self, assembly: Assembly, jumps: Jumps, sources_of: _Sources, passes: Callable[[int], bool]) -> None:
        self._flow, self._jumps, self._sources_of, self._passes = assembly.flow, jumps, sources_of, passes
        self._behind: dict[Stepper, dict[int, _Ways]] = {}

    def to(self, slots: Iterable[int]) -> dict[int, _Ways]:
        for stepper in () if self._behind else chain.from_iterable(_loops(self._flow, self._sources_of)):
            self._behind[stepper] = self._through(stepper)
        return self._ways(slots)

    def _ways(self, slots: Iterable[int]) -> dict[int, _Ways]:
        found: dict[int, _Ways] = {}
        for source in sorted(self._sources_of(slots)):
            stepper = self._flow.producer.get(source)
            _add(found, {source: _Ways(0, 0, 0)} if source in self._jumps.ticks else {})
            if stepper and self._passes(source):
                _add(found, self._behind.get(stepper, {}))  # a loop is followed once
        return found

    def _through(self, stepper: Stepper) -> dict[int, _Ways]:
        period = stepper.period
        return {
            slot: _Ways(it.shortest + period, it.longest + period, max(it.slowest, period))
            for slot, it in self._ways(stepper.inputs).items()
        }


class Resolution:
    def __init__(
        self, assembly: Assembly, jumps: Jumps, sources_of: _Sources, sampled: set[str], inert: Container[int]
    ) -> None:
        """`inert` has the outputs that do not jump with their model's inputs."""
        self._assembly, self._jumps, self._sources_of = assembly, jumps, sources_of

        def delays(slot: int) -> bool:
            return assembly.flow.producer[slot].path not in sampled  # a sampled program's delay is the design's own

        loops = ([it.path for it in loop] for loop in _loops(assembly.flow, sources_of))
        self.loops = [loop for loop in loops if len(loop) > 1 and sampled.isdisjoint(loop)]
        self._all = _Routes(assembly, jumps, sources_of, delays)
        self._direct = _Routes(assembly, jumps, sources_of, lambda slot: delays(slot) and slot not in inert)

    def glitch(self, slots: Iterable[int], tick: float) -> str:
        """Whether a jump had then come to those ports by one way, and not yet by another."""
        for slot, it in self._direct.to(slots).items() if self._jumps.ticks else ():
            jumps = np.array(self._jumps.ticks[slot])
            # A model's output is seen to jump when it takes its inputs, a period before it publishes.
            arrivals = _next_reading(jumps, it) + it.longest - it.slowest
            if it.shortest < it.longest and ((jumps - SHARP < tick) & (tick < arrivals - SHARP)).any():
                return f"its peak comes while a jump of {self._name(slot)} has passed one way to it and not another"
        return ""

    def late_command(self, inputs: Iterable[int], end: float) -> str:
        """A model takes a command in the step after it, so one at the last tick is never felt."""
        late = (it for it in sorted(inputs) if abs(self._jumps.first_given.get(it, -np.inf) - end) < SHARP)
        return next((f"{self._name(it)} is first set as the case ends; lengthen the case" for it in late), "")

    def doubt(self, reliance: Reliance, polled: Iterable[int]) -> str:
        """`polled` has the ports that scripts read, if the check counts on a script's event."""
        if not self._jumps.ticks:
            return ""
        ways = self._all.to(reliance.slots)
        jumps = {slot: np.unique(ticks) for slot, ticks in self._jumps.ticks.items()}
        jumps = {slot: kept for slot, ticks in jumps.items() if len(kept := ticks[ticks <= max(reliance.ends)])}
        read = dict.fromkeys(self._sources_of(polled), 1) | {
            slot: it.slowest for slot, it in ways.items() if it.slowest
        }
        for slot, period in read.items():
            ticks = jumps.get(slot, np.zeros(0))
            is_output = self._assembly.ports[slot].owner == "model" and not self._assembly.ports[slot].writable
            if is_output and len(ticks) > 2 and (ticks[2:] - ticks[:-2]).min() < _READINGS_A_CYCLE * period:
                return f"{self._name(slot)} pulses faster than it is read"
        ways = {slot: it for slot, it in ways.items() if slot in jumps}
        for slot, it in ways.items():
            ticks = jumps[slot]
            beside = [(jumps[other], its) for other, its in ways.items()]
            for edges, its in beside + [(ticks, _Ways(0, 0, 0))] * reliance.has_script_edge:
                skew = _ROOM * max(it.longest - its.shortest, its.longest - it.shortest)
                starts = ticks[:-1][np.diff(ticks) < skew]
                if (np.searchsorted(edges, starts + skew) > np.searchsorted(edges, starts - skew)).any():
                    return f"a pulse of {self._name(slot)} is shorter than the delay of the models on its way"
            for end in reliance.ends:
                if ((jumps[slot] > end - it.longest - SHARP) & (jumps[slot] < end - reliance.lateness - SHARP)).any():
                    return f"a jump of {self._name(slot)} is still on its way when the measure ends"
        return next(filter(None, (self._overtaken(slots, max(reliance.ends)) for slots in reliance.paired)), "")

    def _overtaken(self, slots: set[int], end: float) -> str:
        """Whether the sources were briefly in a state that their delays hid from those ports."""
        ways = self._direct.to(slots)
        if len(ways) < 2 or not (longest := max(it.longest for it in ways.values())):
            return ""
        courses = {slot: self._course(slot) for slot in ways}
        # Each stretch from a jump of any source to the next.
        starts = np.unique(np.concatenate([(-np.inf,), *(ticks[ticks <= end] for ticks, _ in courses.values())]))
        stops = np.append(starts[1:], end)
        is_new = stops - starts > 2 * SHARP
        if all(self._direct.to([slot]) for slot in slots):  # then a state that lasted at another time has been judged
            table = np.array([levels[np.searchsorted(ticks, starts, "right")] for ticks, levels in courses.values()])
            states = np.unique(table, axis=1, return_inverse=True)[1].ravel()
            is_new &= ~np.isin(states, states[stops - starts > _ROOM * longest])
        starts = starts[is_new & np.isfinite(starts)]
        for (slot, slow), (other, fast) in permutations(ways.items(), 2):
            firsts, seconds = np.intersect1d(starts, courses[slot][0]), np.append(courses[other][0], np.inf)
            seconds = seconds[np.searchsorted(seconds, firsts + 2 * SHARP)]
            # A command is read at its own tick. A model's jump at a tick may come just after the sample.
            late = 0.0 if self._assembly.ports[slot].writable else 2 * SHARP
            latest = _next_reading(firsts + late, slow) + slow.longest - slow.slowest
            earliest = _next_reading(seconds, fast) + fast.shortest - fast.slowest if fast.shortest else seconds
            if slow.longest and ((earliest < latest + SHARP) & (seconds < end)).any():
                what = f"{self._name(other)} jumps so soon after {self._name(slot)}"
                return f"{what} that the delay of the models on the way hides the time between"
        return ""

    def _course(self, slot: int) -> tuple[Values, Values]:
        """When it jumped, and its level at the start and after each."""
        levels = np.array(self._jumps.levels[slot], np.float32).astype(float)  # without a solver's last digits
        return np.array(self._jumps.ticks[slot]), np.concatenate((levels[:1], levels[1::2]))

    def _name(self, slot: int) -> str:
        return self._assembly.ports[slot].info.name


def _loops(flow: Flow, sources_of: _Sources) -> list[list[Stepper]]:
    """Those that feed each other, sources first. One that is in no loop stands alone."""
    place = {stepper: at for at, stepper in enumerate(flow.steppers)}
    feeding = ((flow.producer.get(slot) for slot in sources_of(it.inputs)) for it in flow.steppers)
    needs = [[place[stepper] for stepper in each if stepper] for each in feeding]
    return [[flow.steppers[at] for at in group] for group in components(needs)]


def _next_reading(ticks: Values, ways: _Ways) -> Values:
    return np.ceil((ticks - SHARP) / (ways.slowest or 1)) * ways.slowest


def _add(found: dict[int, _Ways], more: Mapping[int, _Ways]) -> None:
    for slot, ways in more.items():
        old = found.get(slot, ways)
        found[slot] = _Ways(min(old[0], ways[0]), max(old[1], ways[1]), max(old[2], ways[2]))
