"""The records in a folder, and their removal."""

import fcntl
from contextlib import suppress
from datetime import UTC, datetime
from heapq import nlargest
from itertools import count
from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import InputError
from luncosim_runtime.record.reader import Record, files_of

_MOST_OPENED = 300


class RecordEntry(Struct, frozen=True):
    path: str
    status: str  # the record's own, or `running` or `unreadable`
    mission: str
    sim_time: float
    written: datetime
    bytes: int


def records_in(folder: Path) -> list[RecordEntry]:
    """Oldest first."""
    found = []
    for path in folder.glob("*.lunrec"):
        with suppress(FileNotFoundError):  # it went, or its run ended, just now
            found.append(_entry(path))
    return sorted(found, key=lambda entry: entry.written)


def latest_of(folder: Path, twin: Path, most: int) -> list[RecordEntry]:
    """One Twin's, newest first. Only the latest few hundred of all are opened."""
    written = {}
    for path in folder.glob("*.lunrec"):
        with suppress(FileNotFoundError):
            written[path] = path.stat().st_mtime
    found: list[RecordEntry] = []
    for path in nlargest(_MOST_OPENED, written, key=written.__getitem__):
        with suppress(InputError, FileNotFoundError):
            with Record(path) as record:
                is_its_own = record.meta.get("twin") == str(twin)
            found += [_entry(path)] if is_its_own else []
        if len(found) == most:
            break
    return found


def remove(path: Path) -> bool:
    """Unless another process has it open. Raises OSError."""
    if _is_open_elsewhere(path):
        return False
    discard(path)
    return True


def unused_name(out: str) -> str:
    """For a process's next record. A record never replaces anything."""
    if out and (first := Path(out)).is_file() and first.stat().st_size:
        names = (first.with_stem(f"{first.stem}-{number}") for number in count(2))
        return str(next(name for name in names if not name.exists()))
    return out


def discard(path: Path) -> None:
    for file in files_of(path):
        file.unlink(missing_ok=True)


def _entry(path: Path) -> RecordEntry:
    _, log, _ = files_of(path)
    parts = [path.stat()]
    with suppress(FileNotFoundError):
        parts += [part for part in [log.stat()] if part.st_size]
    try:
        with Record(path) as record:
            status, mission, time = str(record.meta.get("status")), str(record.meta.get("name", "")), record.last_time()
    except InputError:
        status, mission, time = "unreadable", "", 0.0
    with suppress(PermissionError):
        status = "running" if status == "incomplete" and _is_open_elsewhere(path) else status
    written = datetime.fromtimestamp(max(part.st_mtime for part in parts), UTC)
    return RecordEntry(str(path), status, mission, time, written, sum(part.st_size for part in parts))


def _is_open_elsewhere(path: Path) -> bool:
    """SQLite locks a record for as long as its run lasts, and a headless run gives no other sign of life."""
    with path.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False
