"""Reads a record, finished or not."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import zstandard

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.readings import Event, PortInfo, RequirementResult
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.record.chunks import unpack
from luncosim_runtime.record.schema import APPLICATION_ID, FORMAT_VERSION


class Record:
    def __init__(self, path: Path) -> None:
        self._at = at = Location(str(path))
        try:
            self._database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        except sqlite3.Error as problem:
            raise InputError(error("bad-record", f"cannot open the record ({problem}); check its path", at)) from None
        try:
            with self._refusing_damage():
                self._check_format(at)
                self.meta: dict[str, Any] = {key: msgspec.json.decode(text) for key, text in self._all("meta")}
                self.ports = [PortInfo(*row[1:-1], bool(row[-1])) for row in self._all("ports")]  # type: ignore[call-arg]
        except InputError:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def blocks(self) -> Iterator[tuple[int, Values]]:
        """Each chunk's first tick and rows."""
        with self._refusing_damage():
            for first_tick, ticks, chunk in self._all("chunks"):
                yield first_tick, unpack(chunk, ticks, len(self.ports))

    def events(self) -> list[Event]:
        with self._refusing_damage():
            return [Event(*row[:-1], msgspec.json.decode(row[-1])) for row in self._all("events")]  # type: ignore[call-arg]

    def verdicts(self) -> list[RequirementResult]:
        with self._refusing_damage():
            return [msgspec.json.decode(row[-1], type=RequirementResult) for row in self._all("verdicts")]

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zstandard.ZstdError, ValueError, TypeError) as problem:
            message = f"the record is damaged ({problem}); copy it again, or repeat the run"
            raise InputError(error("bad-record", message, self._at)) from None

    def _all(self, table: str) -> Iterator[Any]:
        return self._database.execute(f"SELECT * FROM {table} ORDER BY rowid")

    def _check_format(self, at: Location) -> None:
        try:
            kind, version = self._database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        except sqlite3.Error:
            kind = version = 0
        if kind != APPLICATION_ID:
            raise InputError(error("bad-record", "this is not a run record; name a .lunrec file", at))
        if version > FORMAT_VERSION:
            raise InputError(error("bad-record", f"this record has format {version}; upgrade luncosim-tui", at))
