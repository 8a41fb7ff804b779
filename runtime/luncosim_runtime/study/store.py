"""A study's results on disk, under a key that changes with anything that could change them."""

import hashlib
import os
import platform
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from luncosim_core.build import build_identity
from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.folders import state_folder
from luncosim_core.large_files import file_digest
from luncosim_core.studies import TrialResult
from luncosim_runtime.cosim.outside import has_changed
from luncosim_runtime.study.preparation import Study, files_under

_VERSIONS_KEPT = 3  # of one study file, so that undoing an edit costs no runs
_SAVE_EVERY_S = 0.2
# These may be the machine's doing, so the next start tries again.
_MISHAPS = ("lost", "lost-worker", "crashed", "internal")
_DECODER = msgspec.msgpack.Decoder(TrialResult)


class ResultStore:
    """One process holds it at a time. Its threads must take turns."""

    def __init__(self, study: Study, *, again: bool = False) -> None:
        files = sources_of(study)
        self._stamps = {file: _stamp(file) for file in files}
        self._contents = {file: _content(file) for file in files}
        for file, stamp in self._stamps.items():
            if stamp and study.began_ns <= stamp[0] <= time.time_ns():
                raise _changed(file)
        family = _digest(str(study.file.path.resolve()))
        sources = [(os.fsencode(file), content) for file, content in self._contents.items()]
        key = _digest([study.job, build_identity(), platform.machine(), sources])
        self.path = state_folder("studies") / f"{family}-{key}.sqlite"
        self._saved_at = 0.0
        with self._explaining():
            self._database = self._open(again)
            if has_changed(self.outside()):
                self._database.execute("DELETE FROM results")
        self.path.touch()
        for old in sorted(self.path.parent.glob(f"{family}-*.sqlite"), key=os.path.getmtime)[:-_VERSIONS_KEPT]:
            _remove(old)

    def add(self, result: TrialResult) -> None:
        is_mishap = bool(result.problem and result.problem.code in _MISHAPS)
        row = result.number, is_mishap, msgspec.msgpack.encode(result)
        with self._explaining():
            self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.save()

    def get(self, number: int) -> TrialResult | None:
        with self._explaining():
            row = self._database.execute("SELECT result FROM results WHERE number = ?", (number,)).fetchone()
            return _DECODER.decode(row[0]) if row else None

    def up_to(self, last: int) -> Iterator[TrialResult]:
        with self._explaining():
            for (content,) in self._database.execute("SELECT result FROM results WHERE number <= ?", (last,)):
                yield _DECODER.decode(content)

    def outside(self) -> set[tuple[str, str]]:
        """All that its runs' programs read beyond the study's files, with digests."""
        return {it for result in self.up_to(sys.maxsize) for it in result.outside.items()}

    def save(self) -> None:
        """Raises InputError if a source has changed, since the latest runs may have read either version."""
        with self._explaining():
            for file, stamp in self._stamps.items():
                if (now := _stamp(file)) != stamp:
                    if _content(file) != self._contents[file]:
                        self._database.rollback()
                        raise _changed(file)
                    self._stamps[file] = now
            self._database.commit()
        self._saved_at = time.monotonic()

    def close(self) -> None:
        self._database.close()

    def _open(self, again: bool) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        try:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (number INTEGER PRIMARY KEY, mishap INTEGER, result BLOB);"
                "DELETE FROM results WHERE mishap;"
            )
        except sqlite3.Error as problem:
            database.close()
            if not again or problem.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise
        if again:
            database.close()
            _remove(self.path)
            return self._open(again=False)
        return database

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, msgspec.DecodeError) as problem:
            message = f"the results cannot be kept here ({problem}); free some space, or start afresh with --again"
            if getattr(problem, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                message = "another process has this study open; wait for it, or stop it"
            raise InputError(error("bad-store", message, Location(str(self.path)))) from None


def sources_of(study: Study) -> list[Path]:
    return sorted({study.file.path, *study.files, *_scripts(study)})


def _scripts(study: Study) -> Iterator[Path]:
    """A script may compute a module's name, so any within reach may be a source."""
    for root in (study.assets.twin.root, *study.assets.libraries):
        yield from files_under(root, ".rhai")


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _content(file: Path) -> bytes:
    try:
        return bytes.fromhex(file_digest(file))
    except OSError:
        return b""


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value)).hexdigest()[:16]


def _remove(path: Path) -> None:
    for file in (path, path.with_name(f"{path.name}-wal")):
        file.unlink(missing_ok=True)


def _changed(file: Path) -> InputError:
    return InputError(error("changed", "this changed while the study ran; start the study again", Location(str(file))))
