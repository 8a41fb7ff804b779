"""Writes a record on its own thread, so that packing and the disk never hold up a tick."""

import shutil
import sqlite3
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import msgspec
import numpy as np
import zstandard
from msgspec.structs import astuple

from luncosim_core.diagnostics import FaultError, InputError, Location, error
from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import LeadIn, Ticks, has_strides
from luncosim_runtime.cosim.tape import MOST_HELD_S
from luncosim_runtime.cosim.traces import NO_CURVES, Curves
from luncosim_runtime.record.chunks import Chunk, pack, pack_ticks
from luncosim_runtime.record.curves import joined, pack_curves
from luncosim_runtime.record.digest import Digest
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.restore_sources import Checkpoint, PastRun
from luncosim_runtime.record.schema import EVENT_COLUMNS, MOST_PACKED_SOURCE_BYTES, SCHEMA

Row = tuple[Any, ...]
_MORE_OF_AN_EVENT = Event.__struct_fields__[EVENT_COLUMNS:]
_CHUNK_BYTES = 2**20
_COPIED_BYTES = 4 * 2**20
_MOST_WAITING = 8  # batches; past that the run waits for the disk, so that memory stays flat


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class RecordWriter:
    def __init__(self, path: Path, ports: Sequence[PortInfo]) -> None:
        self.path = path
        self._database = _create(path)
        self._thread = ThreadPoolExecutor(1, "record")
        self._waiting: deque[Future[None]] = deque()
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._blocks: list[tuple[Ticks, Values]] = []
        self._curves: list[Curves] = []
        self._lead_in = LeadIn()
        self._block_bytes = 0
        self._due = 0.0
        self._failure = ""
        self._source_room = MOST_PACKED_SOURCE_BYTES
        self.free_bytes: int | None = None  # on its disk, after the last batch
        self.sample_bytes = self.checkpoint_bytes = 0  # packed
        self._counts: Counter[str] = Counter()  # of the rows added, by table
        self._digest = Digest()
        self._unhashed: Record | None = None  # itself, while it holds chunks that the digest has not reached
        for slot, port in enumerate(ports):
            self.add("ports", slot, *astuple(port)[:-1])
        if carried := {port.name: port.carried for port in ports if port.carried}:
            self.add("meta", "carried", as_json(carried))

    def add(self, table: str, *row: object) -> None:
        self._rows[table].append(row)
        self._counts[table] += 1

    def add_checkpoint(self, tick: int, state: bytes) -> None:
        """The samples that it has been fed must end at that tick."""
        self.add("checkpoints", *Checkpoint(tick, self._counts["log"], self._counts["journal"], state))
        self.checkpoint_bytes += len(state)
        self.commit()

    def copy_past(self, parent: PastRun, checkpoint: Checkpoint) -> None:
        """In place of being fed up to that tick. The events are left to `add_events`."""
        self.commit(wait=True)
        with suppress(sqlite3.Error), self._database:  # the next batch meets the same error
            self._database.execute("DELETE FROM journal")
        self._counts["journal"] = held = 0
        for table, row in parent.rows_up_to(checkpoint):
            self.add(table, *row)
            size = sum(len(it) for it in row if type(it) in (bytes, str))
            self.sample_bytes += size * (table == "chunks")
            self.checkpoint_bytes += size * (table == "checkpoints")
            if (held := held + size) >= _COPIED_BYTES:
                held = 0
                self.commit()
        self._lead_in.joined(np.array([checkpoint.tick]), parent.row(checkpoint.tick)[np.newaxis])
        self.commit()
        self._thread.submit(self._fall_behind).result()

    def hash_past(self) -> None:
        """Begin on the digest of what was copied, a chunk at a time between the batches."""
        self._thread.submit(self._keep_hashing)

    def add_source(self, path: Path, content: bytes) -> None:
        is_packed = len(content) <= self._source_room
        self._source_room -= len(content) * is_packed
        self.add("sources", str(path), content, is_packed)

    def journal(self, topic: str, tick: int, state: object) -> None:
        """Something as it stands from this tick on."""
        self.add("journal", topic, tick, as_json(state))

    def note(self, **facts: object) -> None:
        self._rows["meta"] += [(key, as_json(value)) for key, value in facts.items()]

    def feed(self, ticks: Ticks, rows: Values, events: Sequence[Event], curves: Curves = NO_CURVES) -> None:
        self._blocks.append((ticks, rows.copy()))
        self._block_bytes += rows.nbytes
        if curves:
            self._curves.append(curves)
            self._block_bytes += sum(2 * curve.ticks.nbytes for curve in curves.values())
        self.add_events(events)
        if self._block_bytes >= _CHUNK_BYTES or monotonic() >= self._due:
            self.commit()

    def add_events(self, events: Sequence[Event]) -> None:
        for event in events:
            self._digest.add_event(event)
            more = {name: it for name in _MORE_OF_AN_EVENT if (it := getattr(event, name)) is not None}
            self.add("events", *astuple(event)[: EVENT_COLUMNS - 1], as_json(event.value), as_json(more))

    def commit(self, *, wait: bool = False) -> None:
        if self._blocks or self._rows:
            batch = self._blocks, self._curves, self._rows
            self._waiting.append(self._thread.submit(self._write, *batch))
            self._blocks, self._curves, self._block_bytes, self._rows = [], [], 0, defaultdict(list)
            self._due = monotonic() + MOST_HELD_S / 2  # sooner than the tape, so that its next block is not held too
        while self._waiting and (wait or self._waiting[0].done() or len(self._waiting) > _MOST_WAITING):
            self._waiting.popleft().result()
        if self._failure:
            message = f"cannot be written ({self._failure}); free some space, or choose another place with --out"
            raise FaultError("record-failed", "the record", message, Location(str(self.path)))

    def digest(self) -> str:
        """Of every sample, event and stride so far."""
        self._waiting.append(self._thread.submit(self._finish_hashing))
        self.commit(wait=True)
        return str(self._digest)

    def close(self) -> None:
        if self._unhashed:
            self._thread.submit(self._stop_hashing).result()
        self._thread.shutdown()
        with suppress(sqlite3.Error):  # so that a reader leaves no files beside it; one that is reading prevents this
            self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self._database.close()

    def _write(self, blocks: list[tuple[Ticks, Values]], curves: list[Curves], tables: Mapping[str, list[Row]]) -> None:
        if self._failure:
            return  # a later batch might fit, and would leave a hole in a record that looks whole
        if blocks:
            ticks, samples = blocks[0] if len(blocks) == 1 else map(np.concatenate, zip(*blocks, strict=True))
            tables = {**tables, "chunks": [self._chunk(ticks, samples, joined(curves))]}
        if "sources" in tables:
            packer = zstandard.ZstdCompressor(write_checksum=True)
            sources = [(path, packer.compress(it) if packs else it, packs) for path, it, packs in tables["sources"]]
            tables = {**tables, "sources": sources}
        try:
            with self._database:
                for table, rows in tables.items():
                    self._database.executemany(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        except sqlite3.Error as problem:
            self._failure = str(problem)
        with suppress(OSError):
            usage = shutil.disk_usage(self.path.parent)
            self.free_bytes = usage.free if usage.total else None  # some file systems do not say

    def _chunk(self, ticks: Ticks, samples: Values, curves: Curves) -> Row:
        chunk = Chunk(*self._lead_in.joined(ticks, samples))
        if not self._unhashed:
            self._digest.add_chunk(chunk)
        visited = pack_ticks(chunk.first_tick, chunk.ticks) if has_strides(chunk.ticks) else None
        packed, between = pack(chunk.rows), pack_curves(curves) if curves else None
        self.sample_bytes += len(packed)
        return chunk.first_tick, chunk.stop - chunk.first_tick, packed, between, visited

    def _fall_behind(self) -> None:
        if not self._failure:
            self._unhashed = Record(self.path)

    def _keep_hashing(self) -> None:
        if self._hash_next():
            self._thread.submit(self._keep_hashing)

    def _finish_hashing(self) -> None:
        while self._hash_next():
            pass

    def _hash_next(self) -> bool:
        if self._unhashed and not self._failure and self._digest.next_tick <= self._lead_in.tick:
            try:
                self._digest.add_chunk(self._unhashed.chunk_at(self._digest.next_tick))
            except InputError:
                self._failure = f"its parent is damaged at tick {self._digest.next_tick}"
            return True
        self._stop_hashing()
        return False

    def _stop_hashing(self) -> None:
        if self._unhashed:
            self._unhashed.__exit__()
        self._unhashed = None


def _create(path: Path) -> sqlite3.Connection:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file() or path.stat().st_size:  # an empty file, as from mktemp, has nothing to lose
            path.touch(exist_ok=False)
        database = sqlite3.connect(path, check_same_thread=False)
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN; {SCHEMA} COMMIT;")
    except FileExistsError as problem:
        message = "this exists, and a record never replaces anything; choose another name"
        raise InputError(error("bad-option", message, Location(problem.filename))) from None
    except (OSError, sqlite3.Error) as problem:
        message = f"cannot create the record ({problem}); choose another place with --out"
        raise InputError(error("bad-option", message, Location(str(path)))) from None
    return database
