"""Reads a record, finished or not."""

import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, cast

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from luncosim_core.dates import JULIAN_DATES
from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.readings import Event, ExperimentInfo, LogLine, PortInfo, RequirementResult
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks, has_strides, ticks_every
from luncosim_runtime.cosim.traces import Curve, Curves
from luncosim_runtime.record.chunks import Chunk, unpack, unpack_ticks
from luncosim_runtime.record.curves import Envelopes, by_column, during, envelopes, joined, unpack_curves
from luncosim_runtime.record.schema import (
    APPLICATION_ID,
    EVENT_COLUMNS,
    FORMAT_VERSION,
    MOST_PACKED_SOURCE_BYTES,
    TABLES,
)

State = TypeVar("State")
MAX_CHUNK_BYTES = 128 * 2**20  # unpacked; a run writes a few MiB, or 16 rows if they are larger
_MAX_CURVE_BYTES = 2 * MAX_CHUNK_BYTES  # a run's are at most 32 times its samples
_MOST_TICKS = 2**53  # which floats can count
_Tick = Annotated[float, msgspec.Meta(gt=0, le=1e100)]
_VIEWS = "SELECT name FROM sqlite_master WHERE type = 'view'"
_FILLED_BYTES = 4 * 2**20
# The chunks that hold any tick from :start up to :stop.
OVERLAPPING = """first_tick < :stop AND first_tick + ticks > :start
    AND first_tick >= coalesce((SELECT max(first_tick) FROM chunks WHERE first_tick <= :start), 0)"""
_NO_INDEX = "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR_SHM"  # the folder is read-only, or its disk is full


def files_of(path: Path) -> tuple[Path, Path, Path]:
    """A record, and the log and index that are beside it until its run closes it."""
    return path, Path(f"{path}-wal"), Path(f"{path}-shm")


def _connect(path: Path) -> sqlite3.Connection:
    address = f"{path.as_uri()}?mode=ro"
    database = sqlite3.connect(address, uri=True)
    try:
        database.execute("PRAGMA user_version")
    except sqlite3.Error as problem:
        if problem.sqlite_errorname.startswith(_NO_INDEX):
            # No run is writing, or there would be an index. So it can be built in memory, without locks.
            database.close()
            way = "vfs=unix-none" if files_of(path)[1].exists() else "immutable=1"
            database = sqlite3.connect(f"{address}&{way}", uri=True)
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
    return database


class Record:
    def __init__(self, path: Path) -> None:
        self._at = at = Location(str(path))
        if path.exists() and not path.is_file():  # SQLite would wait for ever on a pipe
            raise InputError(error("bad-record", "this is not a file; name a .lunrec file", at))
        try:
            self._database = _connect(path.resolve())
        except sqlite3.Error as problem:
            raise InputError(error("bad-record", f"cannot open the record ({problem}); check its path", at)) from None
        try:
            with self._refusing_damage():
                self.format = self._check_format(at)
                self.meta: dict[str, Any] = {key: msgspec.json.decode(text) for key, text in self._all("meta")}
                self.ports = self._read_ports()
                self.tick_s = self.fact("tick_s", _Tick, 0.0)  # one that was cut short at once has none
                self.experiment: ExperimentInfo | None = self.fact("experiment", ExperimentInfo, None)
        except InputError:
            self._database.close()
            raise
        self._select = f"SELECT first_tick, ticks, samples, {'visited' if self.format > 3 else 'NULL'} FROM chunks"
        self._chunks: deque[Chunk] = deque(maxlen=3)  # the last that were unpacked
        self._last_curves: tuple[int, Curves] = -1, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def chunks(self, after: int = -1) -> Iterator[Chunk]:
        """The rows of the ticks that the run visited, in the chunks that start after a tick."""
        with self._refusing_damage():
            for first_tick, ticks, packed in self._chunks_after(after):
                yield Chunk(first_tick, ticks, unpack(packed, len(ticks), len(self.ports)))

    def samples(self, slots: Sequence[int], every: float | None = None) -> Iterator[tuple[Ticks, Values]]:
        """Ticks and those ports' rows: the ticks that the run visited, or the nearest to each multiple of `every` s."""
        for chunk in (it._replace(rows=it.rows[:, slots]) for it in self.chunks()):
            if every is None:
                yield chunk.own()
            else:
                yield from ((it, chunk.at(it)) for it in ticks_every(every, self.tick_s, chunk.first_tick, chunk.stop))

    def blocks(self) -> Iterator[tuple[int, Values]]:
        """A first tick, and a row for it and each tick after. Strides are filled in, a few megabytes at a time."""
        most = max(1, _FILLED_BYTES // (8 * max(1, len(self.ports))))
        for chunk in self.chunks():
            if not has_strides(chunk.ticks):
                yield chunk.first_tick, chunk.rows
                continue
            for start in range(chunk.first_tick, chunk.stop, most):
                yield start, chunk.at(np.arange(start, min(chunk.stop, start + most)))

    def row(self, tick: int) -> Values:
        """Every port at one tick."""
        row: Values = self.chunk_at(tick).at(np.array([tick]))[0]
        return row

    def chunk_at(self, tick: int) -> Chunk:
        query = f"{self._select} WHERE first_tick <= ? ORDER BY first_tick DESC LIMIT 1"
        with self._refusing_damage():
            for chunk in self._chunks:
                if chunk.first_tick <= tick < chunk.stop:
                    return chunk
            row = self._database.execute(query, (tick,)).fetchone()
            if not row or tick >= row[0] + row[1]:
                raise ValueError(f"it lacks tick {tick}")
            ticks = self._ticks_of(*row)
            self._chunks.append(Chunk(row[0], ticks, unpack(row[2], len(ticks), len(self.ports))))
            return self._chunks[-1]

    def envelopes(self, start: int, stop: int, slots: Sequence[int] | None = None) -> Iterator[Envelopes]:
        """Of those ports, or all, over those ticks."""
        while start < stop:
            chunk = self.chunk_at(start)
            curves = self.curves(*chunk.around(start, stop), slots)
            if slots is not None:
                chunk, curves = chunk._replace(rows=chunk.rows[:, slots]), by_column(curves, slots)
            yield envelopes(chunk, curves, start, stop)
            start = chunk.stop

    def curves(self, start: int, stop: int, slots: Iterable[int] | None = None) -> dict[int, Curve]:
        """What those ports, or all, did between the samples of `start - 1` and `stop - 1`. Only some have a curve."""
        if self.format < 3:
            return {}
        query = f"SELECT first_tick, ticks, curves FROM chunks WHERE {OVERLAPPING} AND curves NOT NULL ORDER BY 1"
        wanted, parts = range(len(self.ports)) if slots is None else set(slots), []
        with self._refusing_damage():
            for first, ticks, packed in self._database.execute(query, {"start": start, "stop": stop}):
                if self._last_curves[0] != first:
                    if not 0 <= zstandard.frame_content_size(packed) <= _MAX_CURVE_BYTES:
                        raise ValueError("a chunk's curves are too large")
                    self._last_curves = first, unpack_curves(packed, range(first, first + ticks), len(self.ports))
                found = self._last_curves[1].items()
                # A copy, so that the other ports' points can go.
                parts.append(joined([{slot: during(curve, start, stop) for slot, curve in found if slot in wanted}]))
        return joined(parts)

    def chunk_heads(self, after: int) -> Iterator[tuple[int, NDArray[np.uint64], NDArray[np.bool_]]]:
        """Of each chunk that starts after a tick: its first tick, its first row's bits, and which ports vary in it."""
        ports, decompressor = len(self.ports), zstandard.ZstdDecompressor()
        with self._refusing_damage():
            for first_tick, _, chunk in self._chunks_after(after):
                head = decompressor.stream_reader(chunk).read(9 * ports)
                yield first_tick, np.frombuffer(head, "<u8", ports), np.frombuffer(head, np.uint8, ports, 8 * ports) > 0

    def last_tick(self) -> int:
        """Of the last sample, or -1."""
        query = "SELECT first_tick + ticks - 1 FROM chunks ORDER BY first_tick DESC LIMIT 1"
        with self._refusing_damage():
            return next((int(tick) for (tick,) in self._database.execute(query)), -1)

    def last_time(self) -> float:
        """The mission time of the last sample."""
        return max(0, self.last_tick()) * self.tick_s

    @property
    def epoch_jd(self) -> float | None:
        within = Annotated[float, msgspec.Meta(ge=JULIAN_DATES[0], le=JULIAN_DATES[1] + 1)]
        return self.fact("epoch_jd", within | None, None)

    def fact(self, key: str, kind: Any, default: State) -> State:
        """A value of `meta`, as that type."""
        with self._refusing_damage(f"{key}: "):
            return cast(State, msgspec.convert(self.meta[key], kind)) if key in self.meta else default

    def commands(self, kinds: Sequence[type], after: int = 0) -> Iterator[tuple[int, int, object]]:
        """The number, tick and command of each of those kinds."""
        named = {kind.__name__: kind for kind in kinds}
        query = "SELECT rowid, tick, name, json FROM commands WHERE rowid > ? ORDER BY rowid"
        with self._refusing_damage():
            for number, tick, name, text in self._database.execute(query, (after,)):
                if name in named:
                    yield number, int(tick), msgspec.json.decode(text, type=named[name])

    def each_log_line(self) -> Iterator[LogLine]:
        """The log without the events."""
        with self._refusing_damage():
            for row in self._all("log"):
                yield msgspec.convert(dict(zip(LogLine.__struct_fields__, row, strict=True)), LogLine)

    def source_files(self) -> Iterator[tuple[str, bytes]]:
        room = MOST_PACKED_SOURCE_BYTES
        with self._refusing_damage():
            for row in self._all("sources"):
                path, content, is_packed = msgspec.convert((*row, 0)[:3], tuple[str, bytes, int])  # older ones are not
                if is_packed:
                    if not 0 <= (size := zstandard.frame_content_size(content)) <= room:
                        raise ValueError(f"its packed sources hold over {MOST_PACKED_SOURCE_BYTES // 2**20} MiB")
                    content, room = zstandard.decompress(content), room - size
                yield path, content

    def count_lines(self) -> int:
        """Of the log and the events together."""
        query = "SELECT (SELECT count(*) FROM log) + (SELECT count(*) FROM events)"
        with self._refusing_damage():
            return int(self._database.execute(query).fetchone()[0])

    def slots_of(self, glob: str) -> list[int]:
        # An array's element has brackets, which a glob would read as a set.
        return [slot for slot, port in enumerate(self.ports) if port.name == glob or fnmatchcase(port.name, glob)]

    def each_event(self) -> Iterator[Event]:
        with self._refusing_damage():
            for row in self._all("events"):
                *plain, text, more = (*row, "{}")[: EVENT_COLUMNS + 1]  # formats 1 and 2 have no `more`
                fields = zip(Event.__struct_fields__[:EVENT_COLUMNS], (*plain, msgspec.json.decode(text)), strict=True)
                yield msgspec.convert(msgspec.json.decode(more, type=dict) | dict(fields), Event)

    def events(self) -> list[Event]:
        return list(self.each_event())

    def journal(self, topic: str, tick: int, kind: type[State]) -> State | None:
        """A topic as it stood at a tick. Format 1 has no journal."""
        query = "SELECT json FROM journal WHERE topic = ? AND tick <= ? ORDER BY tick DESC, rowid DESC LIMIT 1"
        with self._refusing_damage():
            row = self._database.execute(query, (topic, tick)).fetchone() if self.format > 1 else None
            return msgspec.json.decode(row[0], type=kind) if row else None

    def verdicts(self) -> list[RequirementResult]:
        with self._refusing_damage():
            return [msgspec.json.decode(row[-1], type=RequirementResult) for row in self._all("verdicts")]

    @contextmanager
    def _refusing_damage(self, part: str = "") -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zstandard.ZstdError, ValueError, TypeError, OverflowError, RecursionError) as problem:
            message = f"the record is damaged ({part}{problem}); copy it again, or repeat the run"
            raise InputError(error("bad-record", message, self._at)) from None

    def _read_ports(self) -> list[PortInfo]:
        rows = (
            zip(PortInfo.__struct_fields__[:-1], (*row, bool(last)), strict=True)
            for _, *row, last in self._all("ports")
        )
        carried = msgspec.convert(self.meta.get("carried", {}), dict[str, str])
        ports = [msgspec.convert(dict(row), PortInfo) for row in rows]
        ports = [msgspec.structs.replace(it, carried=carried[it.name]) if it.name in carried else it for it in ports]
        if len({port.name for port in ports}) < len(ports) or any(port.period < 1 for port in ports):
            raise ValueError("two ports share a name, or one has no period")
        return ports

    def _chunks_after(self, tick: int) -> Iterator[tuple[int, Ticks, bytes]]:
        """A gap would pass for a shorter run, or shift every later sample."""
        query = f"{self._select} WHERE first_tick > ? ORDER BY first_tick"
        due = 0 if tick < 0 else None
        for first_tick, ticks, chunk, visited in self._database.execute(query, (tick,)):
            if due not in (None, first_tick):
                raise ValueError(f"a chunk should start at tick {due}")
            yield first_tick, self._ticks_of(first_tick, ticks, chunk, visited), chunk
            due = first_tick + ticks
        if due is not None and self.meta.get("status") == "finished" and due <= self.meta.get("ticks", -1):
            raise ValueError(f"it lacks tick {due}")

    def _ticks_of(self, first_tick: int, covered: int, chunk: bytes, visited: bytes | None) -> Ticks:
        """Those of a chunk's rows. Sizes are checked first, since a few bytes can stand for gigabytes."""
        ports = max(1, len(self.ports))
        count = covered if visited is None else zstandard.frame_content_size(visited) // 8
        if not 0 < count <= MAX_CHUNK_BYTES // (8 * ports):
            raise ValueError(f"a chunk has {count} rows, which is none or over {MAX_CHUNK_BYTES // 2**20} MiB")
        if not 0 <= zstandard.frame_content_size(chunk) <= (9 + 8 * count) * ports:
            raise ValueError("a chunk holds more than its ticks")
        if not 0 <= first_tick < first_tick + covered <= _MOST_TICKS:
            raise ValueError("a chunk's ticks are out of range")
        ticks = range(first_tick, first_tick + covered)
        return np.arange(ticks.start, ticks.stop) if visited is None else unpack_ticks(visited, ticks)

    def _all(self, table: str) -> Iterator[Any]:
        return self._database.execute(f"SELECT * FROM {table} ORDER BY rowid")

    def _check_format(self, at: Location) -> int:
        try:
            kind, version = self._database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        except sqlite3.Error:
            kind = version = 0
        if kind != APPLICATION_ID:
            raise InputError(
                error("bad-record", "this is not a run record, or is damaged; name a whole .lunrec file", at)
            )
        if version > FORMAT_VERSION:
            raise InputError(error("bad-record", f"this record has format {version}; upgrade luncosim-tui", at))
        # A view is a program, and need never end. One that a user added under another name is never read.
        if any(name.lower() in TABLES for (name,) in self._database.execute(_VIEWS)):
            raise ValueError("a view stands for one of its tables")
        return int(version)
