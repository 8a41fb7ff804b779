"""The handlers for plots, watch lists and the order of ports. Each answers for a run and for an open record."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from luncosim_core.commands import CommandError
from luncosim_core.commands.plots import GRAIN, ListWatchLists, PlotPorts, Ranking, RankPorts, Traces, WatchList
from luncosim_core.diagnostics import advice
from luncosim_core.readings import Frame
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import from_outside, handles
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.scene.twin import MANIFEST, watched_globs


@handles
def _plot_ports(session: Session, command: PlotPorts) -> Traces | None:
    if command.stride > GRAIN and (command.stride % GRAIN or command.start % GRAIN):
        raise CommandError(f"a stride above {GRAIN}, and its start, must be multiples of {GRAIN}; round them")
    return session.mode.read_series(command, partial(_traces, command))


@handles
def _list_watch_lists(session: Session, command: ListWatchLists) -> list[WatchList] | None:
    return session.mode.read_series(command, lambda record, _: list(_watch_lists(record)))


@handles
def _rank_ports(session: Session, command: RankPorts) -> Ranking:
    slots = [slot for slot, port in enumerate(session.mode.ports()) if port.declared or not command.only_declared]
    # From a frame, so that the order is that of the numbers on screen.
    frame: Frame = from_outside(session, "Watch", {"slots": slots, "at": command.at}, session.sender)
    keys = {slot: getattr(reading, command.by) for slot, reading in frame.ports.items()}
    slots.sort(key=lambda slot: -math.inf if math.isnan(key := keys.get(slot, -math.inf)) else -key)
    return Ranking(slots, frame.status.time if command.at is None else command.at)


def _traces(command: PlotPorts, record: SeriesRecord, outline: RecordOutline) -> Traces:
    slots = {port.name: slot for slot, port in enumerate(record.ports)}
    for port in command.ports:
        if port not in slots:
            raise CommandError(f"there is no port {port}; {advice(port, slots, 'take its name from Describe')}")
    ticks = range(command.start, min(record.reach(), command.start + command.stride * command.columns), command.stride)
    return outline.traces(record, [slots[port] for port in command.ports], ticks)


def _watch_lists(record: SeriesRecord) -> Iterator[WatchList]:
    """From the manifest that the run began with."""
    manifest = record.source(str(Path(record.meta.get("twin", "")) / MANIFEST))
    for name, globs in watched_globs(manifest or b"").items():
        matched = [(glob, line, record.slots_of(glob)) for glob, line in globs]
        problems = [
            f"{MANIFEST}:{line}: {glob} matches no port of this scene; correct it"
            for glob, line, slots in matched
            if not slots
        ]
        yield WatchList(name, list(dict.fromkeys(slot for _, _, slots in matched for slot in slots)), problems)
