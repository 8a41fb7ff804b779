"""Puts a record's sources back on disk. A record is untrusted, so every path in it is kept below one folder."""

import os
import sqlite3
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec.structs import replace

from luncosim_core.build import build_identity
from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_core.large_files import file_digest
from luncosim_core.launch import Launch
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.schema import FORMAT_VERSION

MAX_PATH_DEPTH = 200
_UP_TO = {
    "chunks": "first_tick <= :tick",
    "log": "rowid <= :lines",
    "journal": "rowid <= :entries",
    "commands": "tick <= :tick",
    "checkpoints": "tick <= :tick",
}


class ModuleEdit(NamedTuple):
    """A module that had changed when it was read again."""

    tick: int
    file: str
    content: bytes


class RunFacts(msgspec.Struct, frozen=True):
    """The part of `meta` that repeats a run."""

    status: str
    scene: str
    twin: str
    launch: Launch
    tick_s: float
    until: Annotated[float, msgspec.Meta(ge=0, le=1e300)] | None = None
    digest: str | None = None
    diagnostics: list[Diagnostic] = []
    versions: dict[str, str] = {}
    machine: str = ""
    processor: str = ""
    libraries: list[str] = []  # the shipped one is last
    cases: list[str] = []
    lookups: list[tuple[str, str, str | None]] = []  # an address, the file that it is in, and where it led
    folders: list[str] = []
    unread: list[str] = []  # files that only had to exist
    links: dict[str, str] = {}
    module_edits: list[ModuleEdit] = []
    large_files: dict[str, tuple[int, str]] = {}  # the size and SHA-256 of each that the record only refers to

    def __post_init__(self) -> None:
        if not 1 <= self.launch.refinement < 2**63:
            raise ValueError("its launch divides the tick by no usable number")


class SentCommand(NamedTuple):
    tick: int
    sender: str
    name: str
    parameters: dict[str, Any]


class Checkpoint(NamedTuple):
    """A chunk ends at its tick."""

    tick: int
    lines: int  # that the log had by then
    entries: int  # that the journal had
    state: bytes


class PastRun(Record):
    """A record with what went into its run. One that is still being written reads as it was at first."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path
        self._database.execute("BEGIN")

    @cached_property
    def facts(self) -> RunFacts:
        with self._refusing_damage():
            return msgspec.convert(self.meta, RunFacts)

    def sent_commands(self) -> Iterator[SentCommand]:
        with self._refusing_damage():
            for tick, _, sender, name, text in self._all("commands"):
                yield msgspec.convert((tick, sender, name, msgspec.json.decode(text)), SentCommand)

    @property
    def is_of_this_build(self) -> bool:
        return self.format == FORMAT_VERSION and self.facts.versions == build_identity()

    def checkpoint_before(self, tick: int) -> Checkpoint | None:
        """The latest. Only the build that saved one can read it, and one that is damaged is as good as none."""
        query = "SELECT * FROM checkpoints WHERE tick < ? ORDER BY tick DESC LIMIT 1"
        with suppress(sqlite3.Error, msgspec.ValidationError):
            if self.is_of_this_build and (row := self._database.execute(query, (tick,)).fetchone()):
                return msgspec.convert(row, Checkpoint)
        return None

    def rows_up_to(self, checkpoint: Checkpoint) -> Iterator[tuple[str, tuple[Any, ...]]]:
        """With its table, each row that the run had added as it went, but for the events."""
        with self._refusing_damage():
            for table, condition in _UP_TO.items():
                query = f"SELECT * FROM {table} WHERE {condition} ORDER BY rowid"
                yield from ((table, row) for row in self._database.execute(query, checkpoint._asdict()))

    def refusal(self, code: str, message: str) -> InputError:
        return InputError(error(code, message, self._at))


class Restored:
    """Each file is at its old path below a temporary folder, so that relative addresses hold."""

    def __init__(self, record: PastRun) -> None:
        self._record = record
        self._temporary = TemporaryDirectory(prefix="luncosim-replay-")
        self.folder = Path(self._temporary.name).resolve()
        self._root = self.folder / "sources"
        self.files: set[Path] = set()

    def fill(self) -> None:
        facts = self._record.facts
        for name in facts.unread:
            self._write(name, b"")
        for name, content in self._record.source_files():
            self.put(name, content)
        try:
            for name in (facts.twin, *facts.libraries, *facts.folders):
                self.path(name).mkdir(parents=True, exist_ok=True)
            for name, target in facts.links.items():
                if not (link := self.path(name)).exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(self.path(target))
        except OSError as problem:
            raise self._unwritable(problem) from None

    def link_large_files(self, only: Container[str] | None = None) -> None:
        """For a run. Each is sought where it was, beside the record, and from this folder as from the Twin's root."""
        facts = self._record.facts
        for name, (size, digest) in facts.large_files.items():
            if only is not None and name not in only:
                continue
            link, was = self.path(name), Path(name)
            in_twin = was.relative_to(facts.twin) if was.is_relative_to(facts.twin) else was
            present = [it for it in (was, self._record.path.parent / was.name, in_twin) if os.path.isfile(it)]  # noqa: PTH113
            try:
                same = next((it for it in present if it.stat().st_size == size and file_digest(it) == digest), None)
                if same:
                    link.unlink(missing_ok=True)
                    link.symlink_to(same.resolve())
                    continue
            except OSError as problem:
                raise self._unwritable(problem) from None
            state = "has changed" if present else "is missing"
            message = (
                f"the record refers to {name} by its digest, and that file {state}; "
                f"put the one of {size:,} bytes with SHA-256 {digest} there, or beside the record"
            )
            raise self._record.refusal("changed-data" if present else "missing-asset", message)

    def put(self, name: str, content: bytes) -> None:
        self.files.add(self._write(name, content))

    def path(self, name: str) -> Path:
        path = PurePosixPath(name)
        if not path.is_absolute() or ".." in path.parts or "\0" in name:
            message = f"the record names {name!r}, which is not a plain absolute path; repeat the run"
            raise self._record.refusal("bad-record", message)
        if len(path.parts) > MAX_PATH_DEPTH:
            message = f"the record names a path more than {MAX_PATH_DEPTH} folders deep; repeat the run"
            raise self._record.refusal("bad-record", message)
        return self._root.joinpath(*path.parts[1:])

    def as_recorded(self, problem: Diagnostic) -> Diagnostic:
        """With the paths that the user knows."""
        return replace(problem, message=self.recorded_name(problem.message), file=self.recorded_name(problem.file))

    def recorded_name(self, text: str) -> str:
        return text.replace(str(self._root), "")

    def remove(self) -> None:
        self._temporary.cleanup()

    def _write(self, name: str, content: bytes) -> Path:
        file = self.path(name)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        except OSError as problem:
            raise self._unwritable(problem) from None
        return file

    def _unwritable(self, problem: OSError) -> InputError:
        message = f"cannot restore this from the record ({problem.strerror}); check the record, and the space in TMPDIR"
        return InputError(self.as_recorded(error("bad-record", message, Location(str(problem.filename or "")))))
