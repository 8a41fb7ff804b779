"""Gathers what a job's trials read, for workers that cannot see these folders."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError, Location, error, raise_errors
from luncosim_core.folders import cache_path
from luncosim_core.studies import StudyJob, Trial, TrialResult
from luncosim_runtime.modelica import caching, compiler
from luncosim_runtime.modelica.data_files import is_absolute
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.downloads import CACHE, Download, listed_downloads, shared_cache
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.twin import MANIFEST, first_line_with
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.bundle_entries import BundleEntry, Header

MAX_BYTES = 256 * 2**20
MAX_ENTRIES = 20_000
_IMPORT = re.compile(rb"\bimport\b")


class Bundle:
    """`entries` only grows, so a worker needs just those that came after its last delivery."""

    def __init__(self, job: StudyJob, files: Iterable[Path | str]) -> None:
        self.entries: list[BundleEntry] = []
        self._known: set[tuple[str, str]] = set()
        self._bytes = 0
        self._covered: set[frozenset[tuple[str, str]]] = set()
        self._structural: set[str] = set()
        self._bench = bench = Bench(job)
        twin = bench.twin
        assets = Assets(twin, [Path(library) for library in job.launch.libraries])
        self._roots = tuple(dict.fromkeys([twin.root, *assets.libraries]))
        # The shipped library goes too, and hides the worker's own.
        launch = replace(
            job.launch, target=str(twin.root), libraries=list(map(str, assets.libraries)), out="", evidence=""
        )
        self.header = Header(replace(job, launch=launch), str(shared_cache()))
        children = [twin.inside(child.path) for child in twin.manifest.children if child.path]
        self._owners = [*self._roots, *children]
        for path in (*self._owners, *twin.modelica_paths(), *twin.sysml_paths(), *self._of_other_cases()):
            self._add(BundleEntry("folder" if path.is_dir() else "empty", os.path.realpath(path)))
        manifests = [root / MANIFEST for root in self._roots if (root / MANIFEST).is_file()]
        self._add_files([*manifests, *bench.plan.files, *map(Path, files)])

    def cover(self, trial: Trial) -> TrialResult | None:
        """Adds what this trial needs, or gives its refusal, which a worker without its files would word otherwise.

        It is set up here only if it may read or compile what no earlier one did.
        """
        shaping = {name: value for name, value in trial.values.items() if self._may_shape(name, value)}
        choices = frozenset((trial.variants | shaping).items())
        if choices in self._covered:
            return None
        try:
            setup = self._bench.set_up(trial)
            raise_errors(setup.diagnostics)
        except InputError:
            return self._bench.run(trial)
        self._covered.add(choices)
        lookups = {address: file for address, file in setup.assets.lookups().items() if file}
        for text, written_in in lookups:
            if Path(text).is_absolute():
                raise _absolute(text, written_in)
        self._add_files([*setup.assembly.files, *lookups.values(), *_resources(setup)])
        for key in self._model_keys(setup):
            if ("model", key) not in self._known:
                with suppress(OSError):  # without a cache here, the workers compile
                    self._add(BundleEntry("model", key, cache_path(caching.CACHE, key).read_bytes()))
        return None

    def _may_shape(self, name: str, value: str) -> bool:
        try:
            return float(value).is_integer() and _last_word(name) in self._structural
        except ValueError:
            return not value.lstrip().startswith(("(", "["))

    def _of_other_cases(self) -> Iterator[Path]:
        """They only have to exist."""
        plan = self._bench.plan
        yield from (case.scene for case in plan.all_cases)
        for listed in self._bench.twin.manifest.verification.cases:
            yield from map(self._bench.twin.inside, filter(None, (listed.scene, listed.script)))

    def _model_keys(self, setup: Setup) -> Iterator[str]:
        """A model with structural values has two entries: as it is written, and as it is modified."""
        finder = Finder()
        for definition in (placed.model.definition for placed in setup.assembly.models):
            self._structural.update(map(_last_word, definition.structural))
            for kept in filter(None, (compiler.cached(source, finder) for source in definition.compiled)):
                for data in (it for it in kept.reading.data if is_absolute(it.name)):
                    raise _absolute(data.name, kept.search.paths[data.named_in])
                yield from kept.entries

    def _add_files(self, files: Iterable[Path]) -> None:
        before, pending = len(self.entries), list(files)
        imports = downloaded = False
        while pending:
            file = Path(os.path.realpath(pending.pop()))
            if ("file", str(file)) in self._known:
                continue
            content = self._read(file)
            self._add(BundleEntry("file", str(file), content))
            # A module's name may be computed, so any script that can import brings all that it could.
            if not imports and file.suffix == ".rhai" and _IMPORT.search(content):
                imports = True
                pending += [path for path in self._reachable if path.suffix == ".rhai" and self._may_be_read(path)]
            if not downloaded and (CACHE in file.parts or file.is_relative_to(self.header.shared_cache)):
                downloaded = True
                pending += [download.file for download in self._downloads]
        if len(self.entries) > before:
            self._add_links()

    def _add_links(self) -> None:
        """Those that lead to something in the bundle."""
        links = {str(path): os.path.realpath(path) for path in self._reachable if path.is_symlink()}
        if links:
            paths = [Path(entry.name) for entry in self.entries if entry.kind != "model"]
            present = {str(place) for path in paths for place in (path, *path.parents)}
            for name, target in links.items():
                if target in present:
                    self._add(BundleEntry("link", name, target=target))

    @cached_property
    def _downloads(self) -> list[Download]:
        found = []
        for owner in self._owners:
            with suppress(InputError):  # a run does without them too
                found += listed_downloads(owner)
        return found

    @cached_property
    def _reachable(self) -> list[Path]:
        """The scripts and links that an address can name."""
        found = []
        for root in (*self._roots, *(download.path for download in self._downloads)):
            if root.suffix == ".rhai":
                found.append(root)
            for folder, folders, names in os.walk(root):
                paths = (Path(folder, name) for name in (*folders, *names))
                found += [path for path in paths if path.suffix == ".rhai" or path.is_symlink()]
                folders[:] = [name for name in folders if name == CACHE or not name.startswith(".")]
        return found

    def _may_be_read(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        is_inside = any(real.is_relative_to(str(root)) for root in (*self._roots, self.header.shared_cache))
        return is_inside and os.access(real, os.R_OK) and real.is_file()

    def _read(self, file: Path) -> bytes:
        try:
            self._refuse_excess(file.stat().st_size, str(file))
            return file.read_bytes()
        except OSError as problem:
            message = f"cannot read this for the workers ({problem.strerror}); restore it"
            raise InputError(error("missing-asset", message, Location(str(file)))) from None

    def _add(self, entry: BundleEntry) -> None:
        if (entry.kind, entry.name) not in self._known:
            self._refuse_excess(len(entry.content), "" if entry.kind == "model" else entry.name)
            self._known.add((entry.kind, entry.name))
            self._bytes += len(entry.content)
            self.entries.append(entry)

    def _refuse_excess(self, size: int, file: str) -> None:
        if self._bytes + size > MAX_BYTES or len(self.entries) >= MAX_ENTRIES:
            message = (
                f"the sources and models to send come to over {MAX_BYTES >> 20} MiB or {MAX_ENTRIES:,} files; "
                "make them smaller, or run without --cluster"
            )
            raise InputError(error("too-large", message, Location(file)))


def _last_word(name: str) -> str:
    return re.split(r"[.:]", name)[-1]


def _absolute(address: str, written_in: Path) -> InputError:
    if written_in.suffix in (".rhai", ".mo"):
        at = first_line_with(written_in, re.escape(address.removesuffix(".rhai")))
    else:
        at = Origin(str(written_in), f"@{address}").locate()
    message = f"{address} is an absolute path, which leads nowhere on a worker; make it relative"
    message += "" if written_in.suffix == ".mo" else ", or use twin://"
    return InputError(error("absolute-path", message, at))


def _resources(setup: Setup) -> Iterator[Path]:
    for folder in {folder for placed in setup.assembly.models for folder in placed.model.definition.folders}:
        for file in folder.rglob("*"):
            is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
            if file.is_file() and not is_hidden and file.resolve().is_relative_to(folder.resolve()):
                yield file
