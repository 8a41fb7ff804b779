"""The files that one run reads, as they were when it read them."""

import math
import os
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO, TextIOWrapper
from pathlib import Path
from time import time_ns

from luncosim_core.large_files import LARGE_BYTES, file_digest, reference
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.outside import FILE
from luncosim_runtime.evidence.lookups import PATTERN, Address
from luncosim_runtime.evidence.sources import Sources, content_digest
from luncosim_runtime.evidence.store import Lookup
from luncosim_runtime.kinds.table import kinds_in
from luncosim_runtime.policy.modules import module_file, read_module
from luncosim_runtime.record.restore_sources import ModuleEdit, PastRun
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.assets import AssetError, Assets
from luncosim_runtime.scene.twin import MANIFEST

_UNKNOWN = b"\0"  # no file's digest will match this
_INHERITED = ("scene", "twin", "libraries", "cases", "folders", "unread", "links", "lookups", "large_files")


class Inputs:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._imported: set[Path] = set()
        self._sought: dict[Address, Path | None] = {}
        self._seen: list[Mapping[str, str]] = []
        self._keeping: tuple[RecordWriter, Clock] | None = None
        self._lookups_kept: object = None
        self._module_edits: list[ModuleEdit] = []
        self.contents: dict[Path, bytes] = {}
        self._ran: dict[Path, bytes] = {}
        # Where a record's files were put back. Every record keeps the names that they first had.
        self._base = str(setup.assets.base).removesuffix("/")
        self._past_lookups: dict[tuple[str, str], str | None] = {}
        self._past_contents: dict[Path, bytes] = {}  # before any edit
        self._past_until = -1.0

    def inherit(self, record: RecordWriter, clock: Clock, parent: PastRun, tick: int) -> None:
        """In place of `keep_in`. Up to that tick, each module reads as it did then."""
        self._keeping, self._past_until = (record, clock), math.inf if self._base else tick
        self._module_edits = [edit for edit in parent.facts.module_edits if edit.tick <= tick]
        self._past_lookups = {(text, written_in): file for text, written_in, file in parent.facts.lookups}
        for name, content in parent.source_files():
            record.add_source(Path(name), content)
            self._past_contents[Path(self._base + name)] = content
        self.contents = self._past_contents | {Path(self._base + it.file): it.content for it in self._module_edits}
        inherited = {key: value for key, value in parent.meta.items() if key in _INHERITED}
        record.note(**inherited, module_edits=self._module_edits, processor=_processor())

    def keep_in(self, record: RecordWriter, clock: Clock) -> None:
        """Read the files, and note what a replay needs beside their contents, and from now on each module."""
        self._keeping, setup = (record, clock), self._setup
        self._read((setup.assets.twin.root / MANIFEST, *setup.plan.files))
        twin, manifest = setup.assets.twin, setup.assets.twin.manifest
        named = (
            *manifest.sysml.paths,
            manifest.sysml.root,
            *manifest.modelica.paths,
            *(entry.path for entry in manifest.modelica.externals),
            *(child.path for child in manifest.children),
            *(path for case in manifest.verification.cases for path in (case.scene, case.script)),
        )
        written = (os.path.normpath(twin.root / name.replace("\\", "/")) for name in named if "\0" not in name)
        real = {path: os.path.realpath(path) for path in written}
        needed = {*real.values(), *(str(case.scene) for case in setup.plan.all_cases)}
        record.note(
            libraries=[str(library) for library in setup.assets.libraries],
            cases=[case.name for case in setup.cases],
            folders=sorted(filter(os.path.isdir, needed)),
            unread=sorted(filter(os.path.isfile, needed - set(map(str, self.contents)))),
            links={path: target for path, target in real.items() if path != target},
            large_files={str(file): known for file, known in self._large.items()},
            processor=_processor(),
        )
        self._keep_lookups(record)
        for file, content in self.contents.items():
            record.add_source(file, content)

    def _read(self, others: Iterable[Path]) -> None:
        files = self._setup.assembly.files
        sizes = {file: file.stat().st_size for file in self._setup.assembly.mission.data_files if file.is_file()}
        self._large = {file: (size, file_digest(file)) for file, size in sizes.items() if size > LARGE_BYTES}
        self.contents = {
            file: reference(*self._large[file]) if file in self._large else file.read_bytes()
            for file in (*others, *files)
            if file.is_file()
        }
        self._ran = {file: self._if_unedited(file, self.contents) for file in files}
        searched = (file for it in self._setup.assembly.models for file in it.model.definition.searched)
        self._digests = Sources(_plain(self._setup)).digests(self._ran.items(), self._setup.assembly.packages, searched)

    def note_sought(self, program: Path, pattern: str) -> None:
        self._sought[Address(PATTERN + pattern, program)] = None

    def note_outside(self, seen: Mapping[str, str]) -> None:
        self._seen.append(seen)

    def outside(self) -> dict[str, str]:
        """What its programs have read beyond their listed files, with the digests that those had."""
        listed = {f"{FILE}{file}" for file in self._setup.assembly.files} if self._seen else ()
        return {name: digest for seen in self._seen for name, digest in seen.items() if name not in listed}

    def read_module(self, address: str, importer: str) -> tuple[str, str]:
        """A script may compute a module's name, so only the run knows all that it imports."""
        if self._keeping and (tick := self._keeping[1].tick) <= self._past_until:
            with suppress(AssetError, KeyError, UnicodeError):  # reading the file then gives the same refusal as it did
                return self._as_it_was(module_file(self._setup.assets, address, Path(importer)), tick)
        name, text = read_module(self._setup.assets, address, importer)
        self._imported.add(file := Path(name))
        if not self._keeping:
            return name, text
        self._keep_module(file, text, *self._keeping)
        if self._ran.get(file) != _UNKNOWN:
            try:
                self._ran[file] = self._if_unedited(file, {file: file.read_bytes()})
            except OSError:
                self._ran[file] = _UNKNOWN
        return name, text

    def trusted_programs(self) -> dict[str, tuple[Path, ...]]:
        """The files of each."""
        kinds = {kind.name: kind for kind in kinds_in(self._setup.assembly.mission.programs)}
        models = (placed.model for placed in self._setup.assembly.models)
        return {it.program.path: it.definition.files for it in models if kinds[it.program.kind].needs_trust}

    def edited_programs(self) -> list[Path]:
        """The files of trusted code that have changed since they were read. Another run would load them anew."""
        files = {file for own in self.trusted_programs().values() for file in own}
        return [it for it in sorted(files) if not it.is_file() or it.read_bytes() != self.contents.get(it)]

    def recorded_names(self) -> dict[str, str]:
        return {str(file): self.as_recorded(str(file)) for file in self.contents} if self._base else {}

    def as_recorded(self, text: str) -> str:
        return text.replace(self._base, "")

    def _as_it_was(self, file: Path, tick: int) -> tuple[str, str]:
        edits = [it.content for it in self._module_edits if it.tick <= tick and self._base + it.file == str(file)]
        return str(file), TextIOWrapper(BytesIO(edits[-1] if edits else self._past_contents[file]), "utf-8-sig").read()

    def fingerprints(self) -> tuple[dict[str, str], tuple[Lookup, ...]]:
        assets = self._setup.assets
        if not self._keeping:  # without a record, nothing has needed the files until now
            self._read(self._imported)
            self._ran |= {file: self._if_unedited(file, self.contents) for file in self._imported}
        # The layer of a variant that was not chosen is looked up, but plays no part.
        used = {address: file for address, file in assets.lookups().items() if file is None or file in self._ran}
        sources = Sources(_plain(self._setup))
        modules = {
            sources.name(file): content_digest(content) for file, content in self._ran.items() if file in self._imported
        }
        return self._digests | modules | sources.portable(self.outside()), sources.lookups(used | self._sought)

    def _keep_module(self, file: Path, text: str, record: RecordWriter, clock: Clock) -> None:
        self._keep_lookups(record)
        content = text.encode()
        with suppress(OSError):  # the bytes as they are, unless the file has changed again
            if content_digest(exact := file.read_bytes()) == content_digest(content):
                content = exact
        if file not in self.contents:
            record.add_source(file, content)
        elif self.contents[file] != content:
            self._module_edits.append(ModuleEdit(clock.tick, str(file), content))
            record.note(module_edits=self._module_edits)
        self.contents[file] = content

    def _keep_lookups(self, record: RecordWriter) -> None:
        recorded, own = self.as_recorded, self._setup.assets.lookups().items()
        led = {(it.text, recorded(str(it.written_in))): recorded(str(file)) if file else None for it, file in own}
        lookups = [(*address, file) for address, file in (self._past_lookups | led).items()]
        if lookups != self._lookups_kept:
            self._lookups_kept = lookups
            record.note(lookups=lookups)

    def _if_unedited(self, file: Path, contents: Mapping[Path, bytes]) -> bytes:
        """A file that was saved since loading began may not be what runs. A future time is another machine's clock."""
        unedited = file in contents and not self._setup.began_ns <= file.stat().st_mtime_ns <= time_ns()
        return contents[file] if unedited else _UNKNOWN


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open(errors="replace") as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()


def _plain(setup: Setup) -> Assets:
    """What fingerprinting looks up is no input of the run, so it must not be noted."""
    return Assets(setup.assets.twin, [Path(library) for library in setup.launch.libraries])
