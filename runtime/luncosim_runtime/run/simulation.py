"""Builds the participants, scripts and master of a checked assembly."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from luncosim_core.diagnostics import Diagnostic, warning
from luncosim_core.readings import Event, EventSeverity
from luncosim_runtime.cosim.bursts import WORTH_BURSTS, Bursts
from luncosim_runtime.cosim.catching_up import Samples, step_alone
from luncosim_runtime.cosim.clock import Clock, ticks_in
from luncosim_runtime.cosim.curves import CurveBuilder
from luncosim_runtime.cosim.event_prims import EventPrims
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.failures import Failures
from luncosim_runtime.cosim.kernel import Backlog, Workload
from luncosim_runtime.cosim.master import Master
from luncosim_runtime.cosim.participant import Finishing, Participant
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.pulses import MissedPulses, Shown, take_back
from luncosim_runtime.cosim.routines import Routine
from luncosim_runtime.cosim.stopwatch import Stopwatch, Timed
from luncosim_runtime.cosim.strider import Periodic, Strider, Striding
from luncosim_runtime.cosim.strides import Strides
from luncosim_runtime.cosim.traces import Trace, Tracing
from luncosim_runtime.environment.ports import COARSE_TICK_S, sight_slots, smooth_slots
from luncosim_runtime.kinds.kind import Built, Host, Reporter
from luncosim_runtime.kinds.table import kinds_in
from luncosim_runtime.physics.participant import Interventions, awake_spans
from luncosim_runtime.policy.grounds import Grounds
from luncosim_runtime.policy.piloting import Piloting
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.thresholds import Thresholds
from luncosim_runtime.policy.world import Dispatch, World
from luncosim_runtime.run.agenda import Agenda
from luncosim_runtime.run.approaches import motions
from luncosim_runtime.run.between_samples import courses_of_models, courses_of_scripts, pulse_routes
from luncosim_runtime.run.inputs import Inputs
from luncosim_runtime.run.observed import CaseEnd
from luncosim_runtime.run.overshoots import Overshoots
from luncosim_runtime.run.passed_by import passed_by
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.stake_authors import ports_read, scripts_at_stake
from luncosim_runtime.run.unarrived import unarrived
from luncosim_runtime.run.uncarried import Uncarried
from luncosim_runtime.run.undriven import pending, undriven, unspent
from luncosim_runtime.run.unended import unended_activities
from luncosim_runtime.scene.mission import LIMIT_KEYS, Network, ProgramPrim
from luncosim_runtime.verification import ScriptedCase
from luncosim_runtime.verification.causes import COLLISION
from luncosim_runtime.verification.plan import Case


class Simulation:
    SAVED = (
        *("world", "master", "_curves", "_event_prims", "_savable", "_jumps", "_thresholds", "_reloads", "scripts"),
        *("_observed", "overshoots", "uncarried", "terminated", "warnings"),
    )

    def __init__(
        self,
        setup: Setup,
        dispatch: Dispatch,
        on_event: Callable[[Event], None],
        say: Callable[[str, str, EventSeverity], None],
    ) -> None:
        assembly, mission = setup.assembly, setup.assembly.mission
        self.clock = clock = Clock(mission.tick_s)
        self.table = table = PortTable(assembly.ports, assembly.names, assembly.wires)
        self.queued: list[Callable[[], None]] = []  # commands that wait for their place in the tick
        self.terminated = False
        self.warnings: dict[str, Diagnostic] = {}  # each model's first; the log has the rest
        self._setup = setup
        self._backlog = Backlog()
        self.inputs = Inputs(setup)
        bus = EventBus(clock, on_event)
        self.world = World(
            mission.entities,
            table,
            clock,
            bus,
            dispatch,
            say,
            self.inputs.read_module,
            setup.launch.attended,
            setup.launch.seed,
            settings=dict(setup.assets.twin.manifest.settings),
            is_finer=setup.launch.refinement > 1,
            at_stake=scripts_at_stake(setup) if setup.launch.refinement > 1 else frozenset(),
        )
        departure = setup.launch.departure
        self._departs = ticks_in(departure.at, clock.tick_s) if departure else -1
        self.failures = Failures(setup.failures, table, clock, bus, self._departs - 1) if setup.failures else None
        triggers = [assembly.names[event.path, "in", "trigger"] for event in mission.events]
        last_tick = None if setup.until is None else ticks_in(setup.until, clock.tick_s)
        self._event_prims = EventPrims(
            mission.events, triggers, table, clock, last_tick, setup.monitors.relapses.append
        )
        watched, facts = {*setup.monitors.slots, *setup.monitors.behind, *assembly.limits}, setup.facts
        if any(isinstance(case, ScriptedCase) for case in setup.cases):
            self.world.conduct.grounds = Grounds(lambda slot: facts.port(slot).valid)
            watched.update(it.slot for each in assembly.carried.script_levels.values() for it in each)
        watched.update(ports_read(setup, self.world.at_stake) if self.world.at_stake else ())
        sights = sight_slots(mission, assembly.physics_slots)
        watched.update(sights if clock.tick_s >= COARSE_TICK_S else ())
        ends = (case.until for case in setup.cases if isinstance(case, Case))
        self._last_ticks = {last_tick, *(ticks_in(end, clock.tick_s) for end in ends if end is not None)}
        self._observed = observed = facts.observed
        observed.conduct = self.world.conduct
        smooth = smooth_slots(mission, assembly.physics_slots) if setup.launch.refinement > 1 else ()
        is_single = setup.launch.refinement == 1 and not setup.launch.case  # a study has finer runs of its own
        self.uncarried = Uncarried(facts.graph, setup.monitors.slots if is_single else ())
        followed = watched | self.uncarried.slots
        self._curves = CurveBuilder(table, followed, facts.graph.continuous, clock.tick_s, smooth)
        readings = list(pulse_routes(facts.graph)) if setup.launch.refinement > 1 else []
        self._pulses = MissedPulses(table, readings, facts.sources_of(setup.monitors.slots)) if readings else None
        self._jumps = facts.note_jumps() if setup.launch.refinement > 1 else None
        judged = facts.sources_of((*followed, *triggers))
        sources = judged.union(it.source for it in readings if not it.is_speed)
        self._tracing = Tracing(
            (facts.graph.continuous | sights) & sources, self._keep_trace, frozenset(sources - judged)
        )
        self._piloting = self.world.piloting = Piloting(mission, self.world)
        built = self._build()
        self._reporters = [it for each in built for it in each.reporters]
        self._equations = equations = [it for each in built for it in each.equations]
        self._thresholds = self._follow_courses() if setup.launch.refinement > 1 else None
        observed.latches = lambda slot, peaks: [latch for it in equations for latch in it.latches(slot, peaks)]
        observed.missed_starts = lambda time: [missed for it in equations for missed in it.missed_starts(time)]
        observed.responses = lambda: {path: own for it in equations for path, own in it.responses().items()}
        observed.swing = self._pulses.swing if self._pulses else observed.swing
        observed.given = self._pulses.given if self._pulses else observed.given
        self.physics = self.world.physics
        observed.blocked_rays = self.physics.blocked_rays if self.physics else None
        observed.peak_loads = self.physics.peak_loads if self.physics else dict
        observed.detached = self.physics.detached if self.physics else dict
        self._participants: dict[str, Participant] = {"the finer run's pulses": self._pulses} if self._pulses else {}
        self._participants |= {name: it for each in built for name, it in each.participants.items()}
        self._stopwatch: Stopwatch | None = None
        self.scripts = [script for each in built for script in each.scripts]
        participants = list(self._participants.values())
        fineness = round(setup.authored.tick_s / mission.tick_s)
        is_eager = bool(mission.mechanics.followers)
        strides = Strides(clock, table, self._striders(), (*watched, *triggers), fineness, is_eager=is_eager)
        earlier_ends = (ticks_in(end, clock.tick_s) for end in setup.launch.earlier_ends)
        strides.stops.update(filter(None, self._last_ticks), earlier_ends)
        if departure:  # the runs of a study share the state of the tick before it
            strides.stops |= {self._departs - 1, self._departs}
        self.master = Master(clock, table, bus, self._event_prims, self._curves, participants, self._decide, strides)
        if mission.mechanics.central and setup.launch.refinement == 1 and self._workload(1).calls >= WORTH_BURSTS:
            agenda = Agenda(self.world, self.scripts, self.queued)
            self.master.bursts = Bursts(clock, table, self.master.tape, partial(self._routine, agenda))
        self.master.tape.consumers += [it.feed for it in observed.tractions]
        self.master.tape.consumers += [observed.excursions.feed, observed.extremes.feed, self.uncarried.feed]
        if setup.cases:
            events = [
                name for case in setup.cases if isinstance(case, Case) for it in case.measures for name in it.events
            ]
            observed.passages.followed = facts.followed(setup.monitors.slots, events)
            observed.passages.watched = facts.touchers(setup.monitors.slots, events)
            self.master.tape.consumers.append(observed.passages.feed)
            if terrain := self.world.terrain:
                surface = terrain.surface
                observed.passages.over_terrain = lambda *point: surface.headroom(*point) or surface.gap(*point)
        self.overshoots = Overshoots(setup.monitors.slots, self.world.lateness)
        if setup.launch.refinement > 1 and self.scripts:
            self.master.tape.consumers.append(self.overshoots.feed)
        if observed.spins.is_needed:
            self.master.tape.consumers.append(observed.spins.feed)

    def finish(self) -> None:
        for script in self.scripts:
            script.stop()
        for participant in self._participants.values():
            if isinstance(participant, Finishing):
                participant.finish()

    def close(self) -> None:
        for participant in self._participants.values():
            participant.close()

    @property
    def _savable(self) -> list[Participant]:
        return [it for it in self._participants.values() if it.SAVED is not None]

    @property
    def unsavable(self) -> list[Participant]:
        return [it for it in self._participants.values() if it.SAVED is None]

    @property
    def _reloads(self) -> list[tuple[int, str, dict[str, Any]]]:
        return [(at, it.parsed.source, it.parameters) for at, it in enumerate(self.scripts) if it.generation]

    @_reloads.setter
    def _reloads(self, reloads: list[tuple[int, str, dict[str, Any]]]) -> None:
        for at, source, parameters in reloads:
            self.scripts[at] = self.scripts[at].reloaded(source, parameters)

    def catch_up(self, tick: int, samples: Samples, interventions: Interventions) -> None:
        """Start unheard, and bring what cannot save to that tick. All else is then to be restored."""
        bus, physics, unsavable = self.world.bus, self.physics, self.unsavable
        listener, bus.listener = bus.listener, lambda _event: None
        say, self.world.say = self.world.say, lambda *_: None
        self.master.start_participants()
        if self._thresholds:
            self._thresholds.start()
        if unsavable:
            repeat = partial(physics.repeat, interventions) if physics in unsavable and physics else lambda _tick: None
            spans = awake_spans(interventions, tick) if unsavable == [physics] else [(0, tick)]
            step_alone(unsavable, samples, spans, self.clock, self.table.values, repeat)
        for reporter in self._reporters:
            reporter.notices.clear()
        bus.listener, self.world.say = listener, say

    def time_with(self, stopwatch: Stopwatch | None) -> None:
        self._stopwatch = stopwatch
        named = self._participants.items()
        self.master.participants = [Timed(name, its, stopwatch) if stopwatch else its for name, its in named]

    def replace_script(self, new: PolicyScript) -> None:
        at = next(at for at, script in enumerate(self.scripts) if script.path == new.path)
        if new.take_over(self.scripts[at]):
            self.scripts[at] = new

    def _striders(self) -> list[Strider]:
        """None if something is due in every tick."""
        mission = self._setup.assembly.mission
        stepped: list[ProgramPrim | Network] = [*mission.programs, *mission.networks]
        periods = (mission.tick_s if it.sampled and it.period_s is None else it.period_s for it in stepped)
        if mission.every_tick or any(it and round(it / mission.tick_s) == 1 for it in periods):
            return []
        own = [(isinstance(it, Striding) and it.strider()) or Periodic(it.period) for it in self._participants.values()]
        limits = self._setup.assembly.limits.items()
        levels = ((slot, getattr(it, name)) for slot, it in limits for name in LIMIT_KEYS.values())
        own.append(self._setup.monitors.grazes(self.table.values, (it for it in levels if it[1] is not None)))
        return [*own, self._event_prims, *filter(None, [self.failures]), Agenda(self.world, self.scripts, self.queued)]

    def _follow_courses(self) -> Thresholds | None:
        facts, scripts = self._setup.facts, self._setup.assembly.scripts
        courses = courses_of_models(facts.graph)
        for equations in self._equations:
            equations.sweep(courses, self.table.wiring)
        if not scripts.parsed:
            return None
        numbers = {it for each in scripts.parsed.values() for script in each for it in script.numbers}
        read = courses_of_scripts(facts.graph) if numbers else []
        thresholds = Thresholds(numbers, read, self.table, self.clock, self._setup.authored.tick_s)
        self.world.time_shown, self.world.readings = thresholds.time, thresholds.readings
        self.world.untraced = facts.graph.untraced
        return thresholds

    def _keep_trace(self, trace: Trace) -> None:
        self._curves.traces.append(trace)
        self._event_prims.follow(trace)
        if self._pulses:
            self._pulses.follow(trace)
        if self._jumps:
            self._jumps.follow(trace, self.table.values)

    def _decide(self) -> None:
        for reporter in self._reporters:
            if reporter.notices:
                self._report_notices(reporter)
        if self.clock.tick == self._departs:
            self._depart()
        if self.queued:
            for apply in self.queued:
                apply()
            self.queued.clear()
        world = self.world
        if world.events or world.bus.undelivered:
            # What the scripts emit from here on is delivered in the next tick.
            world.events, world.bus.undelivered = world.bus.undelivered, []
        if self.failures:
            self.failures.tick(world.events)
        shown = self._show_to_scripts() if self._jumps else None
        for script in self.scripts:
            if self._stopwatch:
                self._stopwatch.time(script.path, script.tick)
            else:
                script.tick()
        if shown:
            take_back(self.table, shown)
        if self._piloting.is_busy:
            self._piloting.tick()
        if self.failures:
            self.failures.after_scripts()
        if world.conduct.dropped.standing:
            world.conduct.dropped.end_tick()
        if self.table.replaced:
            world.conduct.note_writes(self.table, self.clock.tick)
        if not self.clock.tick:
            world.conduct.set_at_start.update(self.table.written)
        grounds = world.conduct.grounds
        if grounds and grounds.last_spoke == self.clock.tick:
            self._observed.extremes.follow_from(self.clock.tick)
        if self.clock.tick in self._last_ticks or (grounds and grounds.last_spoke == self.clock.tick):
            unfinished = tuple((why, it.alarms()) for it in self.scripts if (why := it.unfinished()))
            idle = tuple(undriven(self._setup.assembly, world, self.scripts))
            later = (*pending(self._setup.assembly, world, self.scripts), *unspent(self.failures, self.clock.tick_s))
            written, drives = frozenset(self.table.written), tuple(unarrived(world, self.scripts))
            activities = tuple(unended_activities(self._setup.assembly, world))
            bodies = tuple(motions(self._setup.assembly, self.table.cells))
            self._observed.ends[self.clock.tick] = CaseEnd(
                written, unfinished, idle, later, drives, activities, bodies, passed_by(world)
            )
        if self._jumps:
            self._jumps.sample(self.clock.tick, self.table.values)

    def _routine(self, agenda: Agenda, tick: int) -> Routine | None:
        """Of the event prims, for as long as `_decide` would do nothing."""
        if self.table.replaced or any(reporter.notices for reporter in self._reporters):
            return None
        if self.failures and self.failures.is_watching:
            return None
        routine = self._event_prims.routine(tick)
        due = (at - 1 for at in (*self._last_ticks, self._departs) if at and at > tick)
        failing = [self.failures.reach(tick)] if self.failures else []
        return routine._replace(until=min(routine.until, agenda.idle_until(tick), *due, *failing))

    def _depart(self) -> None:
        assert self._setup.launch.departure
        self.world.seed = self._setup.launch.departure.seed
        for slot, value in self._setup.later_inputs.items():
            self.table.set(slot, value)

    def _show_to_scripts(self) -> list[Shown]:
        tick, collided = self.clock.tick, any(event.name == COLLISION for event in self.world.events)
        pulses = self._pulses.show_to_scripts(tick, collided) if self._pulses else []
        return pulses + self._thresholds.show(tick) if self._thresholds else pulses

    def _report_notices(self, reporter: Reporter) -> None:
        for notice in reporter.notices:
            kind = "terminate" if notice.terminates else "warning"
            text = f"{kind} at {round(notice.time, 6):.15g} s: {notice.message}"
            self.world.say(f"{notice.location}: {text}", notice.path, "warning")
            self.warnings.setdefault(
                notice.path + kind, warning(f"model-{kind}", f"{notice.path}: {text}", notice.location)
            )
            if notice.terminates:
                self.terminated = self.master.interrupted = True
            elif notice.is_assert:
                self._observed.broken.append(notice)
        reporter.notices.clear()

    def _build(self) -> list[Built]:
        assembly = self._setup.assembly
        mission, scripts = assembly.mission, assembly.scripts.parsed
        slots, sought = assembly.physics_slots, self.inputs.note_sought
        outside = self.inputs.note_outside
        self.unexercised: dict[str, str] = {}
        host = Host(
            mission, self.world, self._tracing, slots, scripts, self._workload, sought, outside, self.unexercised
        )
        instances = defaultdict(list)
        for placed in assembly.models:
            instances[placed.model.program.kind].append(placed.instance)
        return [kind.build(instances[kind.name], host) for kind in kinds_in(mission.programs)]

    def _workload(self, period: int) -> Workload:
        """A run that is watched spends its time waiting. One with changed values may never be made again."""
        setup, launch = self._setup, self._setup.launch
        calls = 0 if launch.attended else ticks_in(setup.until or 0.0, self.clock.tick_s) // period
        return Workload(calls, not launch.case and not (launch.values and setup.what_if), self._backlog)
