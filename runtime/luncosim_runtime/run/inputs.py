"""The files that one run reads, as they were when it read them."""

import os
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from time import time_ns

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.evidence.sources import Sources, content_digest
from luncosim_runtime.evidence.store import Lookup
from luncosim_runtime.policy.modules import read_module
from luncosim_runtime.record.restore_sources import ModuleEdit
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import MANIFEST

_UNKNOWN = b"\0"  # no file's digest will match this


class Inputs:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._imported: set[Path] = set()
        self._keeping: tuple[RecordWriter, Clock] | None = None
        self._lookups_kept: object = None
        self._module_edits: list[ModuleEdit] = []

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
            processor=_processor(),
        )
        self._keep_lookups(record)

    def _read(self, others: Iterable[Path]) -> None:
        files = self._setup.assembly.files
        self.contents = {file: file.read_bytes() for file in (*others, *files) if file.is_file()}
        self._ran = {file: self._if_unedited(file, self.contents) for file in files}
        self._digests = Sources(_plain(self._setup)).digests(self._ran.items())

    def read_module(self, address: str, importer: str) -> tuple[str, str]:
        """A script may compute a module's name, so only the run knows all that it imports."""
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

    def recorded_names(self) -> dict[str, str]:
        return {}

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
        return self._digests | modules, sources.lookups(used)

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
        lookups = [
            (it.text, str(it.written_in), file and str(file)) for it, file in self._setup.assets.lookups().items()
        ]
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
