"""What a run leaves behind: its record, its journal and its events. None of it bears on a verdict."""

import platform
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.build import build_identity
from luncosim_core.diagnostics import Diagnostic, FaultError, Location, warning
from luncosim_core.folders import state_folder
from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.record.spool import SpooledList
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.run.briefing import Briefing
from luncosim_runtime.run.description import describe
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.run.simulation import Simulation

_LOW_DISK_BYTES = 200_000_000


class Parent(Struct, frozen=True):
    """The record that a run repeats, up to a tick."""

    record: PastRun
    tick: int
    is_branch: bool = False  # it drops what its parent did after that

    @property
    def is_what_if(self) -> bool:
        return self.is_branch or self.record.fact("what_if", bool, False)


class Recording:
    def __init__(
        self, setup: Setup, simulation: Simulation, warn: Callable[[Diagnostic], None], parent: Parent | None
    ) -> None:
        self._warn = warn
        self._said_disk_is_low = False
        self.events = SpooledList(Event)
        self.record = _open_record(setup, simulation, parent)
        self.briefing = Briefing(setup, simulation, self.record)
        simulation.master.tape.consumers.append(self._feed)

    def watch_disk(self) -> None:
        free = self.record.free_bytes
        if free is not None and free < _LOW_DISK_BYTES and not self._said_disk_is_low:
            self._said_disk_is_low = True
            message = f"the record's disk has {free / 1e6:.0f} MB left, and the run ends when it fills; free some space"
            self._warn(warning("low-disk", message, Location(str(self.record.path))))

    def _feed(self, ticks: Ticks, rows: Values, events: Sequence[Event], curves: Curves) -> None:
        self.record.feed(ticks, rows, events, curves)
        self.watch_disk()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _open_record(setup: Setup, simulation: Simulation, parent: Parent | None) -> RecordWriter:
    assembly, clock = setup.assembly, simulation.clock
    name = f"{setup.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}.lunrec"
    folder = setup.store.folder / "records" if setup.store.shared else state_folder("records")
    path = Path(setup.launch.out).absolute() if setup.launch.out else folder / name
    record = RecordWriter(path, [port.info for port in assembly.ports])
    record.note(
        name=setup.name,
        scene=str(assembly.mission.scene),
        twin=str(setup.assets.twin.root),
        launch=setup.launch,
        tick_s=clock.tick_s,
        until=setup.until,
        epoch_jd=setup.epoch_jd,
        what_if=setup.what_if,
        wires=assembly.wire_infos,
        entities={path: entity.id for path, entity in assembly.mission.entities.items()},
        description=replace(describe(setup), ports=[], wires=[]),  # those two have their own places
        started=now(),
        versions=build_identity(),
        machine=platform.machine(),
    )
    if parent:
        named = {"record": str(parent.record.path), "digest": parent.record.facts.digest, "tick": parent.tick}
        record.note(parent=named, what_if=setup.what_if or parent.is_what_if)
        simulation.inputs.inherit(record, clock, parent.record, parent.tick)
    else:
        simulation.inputs.keep_in(record, clock)
    with suppress(FaultError):  # the first sample meets it again
        record.commit()
    return record
