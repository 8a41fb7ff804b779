"""The handlers for an operator's events, notes and goals."""

import math
from functools import partial

from luncosim_core import commands
from luncosim_core.commands import CommandError, ListDecisions
from luncosim_core.diagnostics import advice
from luncosim_core.readings import LogLine
from luncosim_runtime.control.handlers.scripts import list_decisions
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import Change, handles
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.run.run import Goal


@handles
def _emit_event(session: Session, command: commands.EmitEvent) -> Change:
    if isinstance(command.value, float) and not math.isfinite(command.value):
        raise CommandError(f"an event's value cannot be {command.value}; give a finite number")
    bus = session.run.simulation.world.bus
    return partial(bus.raise_event, command.name, "operator", command.value, command.severity)


@handles
def _run_until(session: Session, command: commands.RunUntil) -> None:
    run, event = session.live.movable_run, command.event
    if command.time is None and event is None:
        raise CommandError("RunUntil needs a time or an event")
    tick = None if command.time is None else ticks_in(command.time, run.clock.tick_s)
    if tick is not None and tick <= run.clock.tick:
        raise CommandError(f"the run is already at {run.clock.time:.10g} s; give a later time")
    if event is not None and event not in (known := run.setup.assembly.raisable):
        raise CommandError(f"nothing in the scene raises {event}; {advice(event, known, 'see ListEventNames')}")
    session.live.run_until(Goal(tick, event))


@handles
def _add_note(session: Session, command: commands.AddNote) -> None:
    run = session.run
    run.flush()
    run.log(note := LogLine(run.clock.time, "note", command.text, session.sender))
    run.notes.append(note)
    run.checkpoints.hasten()
    run.save(wait=True)


@handles
def _list_event_names(session: Session, command: commands.ListEventNames) -> list[str]:
    return sorted(session.run.setup.assembly.raisable)


@handles
def _get_handover(session: Session, command: commands.GetHandover) -> commands.Handover:
    run = session.run
    table = run.simulation.table
    overrides = {table.ports[slot].info.name: table.cells[slot] for slot in table.overridden}
    alarms, decisions = session.mode.alarms(), list_decisions(session, ListDecisions())
    return commands.Handover(overrides, alarms, list(run.notes), decisions)
