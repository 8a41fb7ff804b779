"""The handlers behind the mission view, for a run or for an open record."""

import zlib
from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_core.commands.mission import Brief, Scenery, ScriptBrief
from luncosim_core.diagnostics import InputError
from luncosim_runtime.control.readers.playback import Playback
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles
from luncosim_runtime.policy.outline import brief_of, rows_of
from luncosim_runtime.run.briefing import SCENERY, SCRIPTS

State = TypeVar("State")
_ROWS_PER_SCRIPT = 500
_ROWS_PER_REPLY = 2000


@handles
def _read_brief(session: Session, command: commands.ReadBrief) -> Brief:
    wanted = command.containing.casefold()
    if session.playback:
        briefs = sorted(_recorded(session.playback, wanted), key=lambda it: not (it.decisions or it.problems))
        return _bounded(briefs, len(briefs))
    scripts = [script for script in session.run.simulation.scripts if wanted in script.path.casefold()]
    scripts.sort(key=lambda it: not (it.decisions.pending or it.fault or it.refused_edit))
    return _bounded((brief_of(script, _ROWS_PER_SCRIPT) for script in scripts), len(scripts))


@handles
def _brief_checksum(session: Session, command: commands.BriefChecksum) -> int:
    return _read_brief(session, commands.ReadBrief(command.containing)).checksum


@handles
def _read_scenery(session: Session, command: commands.ReadScenery) -> Scenery:
    return _from_start(session.playback, SCENERY, Scenery) if session.playback else session.run.briefing.scenery


def _bounded(briefs: Iterable[ScriptBrief], count: int) -> Brief:
    kept, rows = [], 0
    for brief in briefs:
        kept.append(brief)
        if (rows := rows + rows_of(brief)) >= _ROWS_PER_REPLY:
            break
    return Brief(zlib.crc32(msgspec.msgpack.encode((kept, count))), kept, count - len(kept))


def _recorded(playback: Playback, wanted: str) -> Iterator[ScriptBrief]:
    # The tick that faults has no sample, so the last moment stands for it too.
    tick = playback.tick + (playback.tick == playback.last_tick)
    for path in _from_start(playback, SCRIPTS, list[str]):
        if wanted in path.casefold():
            yield _journal(playback, path, tick, ScriptBrief) or ScriptBrief(path, "ready")


def _from_start(playback: Playback, topic: str, kind: type[State]) -> State:
    state = _journal(playback, topic, 0, kind)
    if state is None:
        cause = "has format 1, which holds" if playback.record.format == 1 else "was cut short, and holds"
        raise CommandError(f"this record {cause} no script state and no map; repeat the run", CommandError.WRONG_STATE)
    return state


def _journal(playback: Playback, topic: str, tick: int, kind: type[State]) -> State | None:
    try:
        return playback.record.journal(topic, tick, kind)
    except InputError as problem:
        raise CommandError(str(problem), CommandError.WRONG_STATE) from None
