"""The handlers behind the mission view, for a run or for an open record."""

import zlib
from collections.abc import Iterable

import msgspec

from luncosim_core import commands
from luncosim_core.commands.mission import Brief, Scenery, ScriptBrief
from luncosim_core.commands.timeline import PlanTimeline, ReadTimeline
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles
from luncosim_runtime.policy.outline import rows_of
from luncosim_runtime.record.timeline import timeline_of

_ROWS_PER_REPLY = 2000


@handles
def _read_brief(session: Session, command: commands.ReadBrief) -> Brief:
    return _bounded(*session.mode.briefs(command.containing.casefold()))


@handles
def _brief_checksum(session: Session, command: commands.BriefChecksum) -> int:
    return _read_brief(session, commands.ReadBrief(command.containing)).checksum


@handles
def _read_scenery(session: Session, command: commands.ReadScenery) -> Scenery:
    return session.mode.scenery()


@handles
def _read_timeline(session: Session, command: ReadTimeline) -> PlanTimeline | None:
    return session.mode.read_series(
        command, lambda record, kept: timeline_of(record, command.columns, kept, command.at)
    )


def _bounded(briefs: Iterable[ScriptBrief], count: int) -> Brief:
    kept, rows = [], 0
    for brief in briefs:
        kept.append(brief)
        if (rows := rows + rows_of(brief)) >= _ROWS_PER_REPLY:
            break
    return Brief(zlib.crc32(msgspec.msgpack.encode((kept, count))), kept, count - len(kept))
