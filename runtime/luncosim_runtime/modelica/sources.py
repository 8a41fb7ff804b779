"""Where a model's classes are stored, and whether a search for them would still end as an earlier one did.

Nothing here parses, so a model that is in the cache costs only the reading of its files.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from luncosim_core.diagnostics import InputError
from luncosim_core.text import read_source
from luncosim_runtime.modelica.data_files import find_data, read_data
from luncosim_runtime.modelica.model import ModelSource
from luncosim_runtime.scene.twin import MANIFEST

MAX_NESTING = 200
MAX_COMPILE_BYTES = 4 * 2**30
MISSING_STANDARD_LIBRARY = (
    "get the Modelica Standard Library with `luncosim-tui assets --fetch Modelica-4.1.0` (or -4.0.0, or -3.2.3), "
    "or with a plain --fetch if the Twin's Assets.toml lists it"
)
PACKAGE = "package.mo"
_PROSE = re.compile(r"""("[^"\\]*(?:\\.[^"\\]*)*"|//[^\n]*|/\*.*?(?:\*/|\Z))|'(?:[^'\\\n]|\\.)*'""", re.DOTALL)

Qualified = tuple[str, ...]


class Heading(Struct, frozen=True):
    """What a file defines."""

    within: Qualified
    names: tuple[str, ...]


class Lookup(Struct, frozen=True):
    name: Qualified
    digest: str  # of the file that holds the class; empty if none does
    passed: tuple[str, ...]  # the digests of those that came first, and hold another class


class Data(Struct, frozen=True):
    name: str  # as the model gives it
    named_in: int  # among the model's files
    digest: str


class Reading(Struct, frozen=True):
    """All that a compilation asked of the disk, and what it got. It holds no path, so it is true of a copy too."""

    headings: tuple[Heading, ...]  # of the source's own files
    lookups: tuple[Lookup, ...]
    words: tuple[str, ...]  # those in the files that it read: no other name can have been looked for in a package
    members: tuple[tuple[Qualified, tuple[str, ...]], ...]  # of each package that it opened, the words that had a file
    data: tuple[Data, ...]


class Candidate(NamedTuple):
    file: Path
    is_guess: bool = False  # it may rightly hold another class


def code_of(text: str) -> str:
    """The text with strings and comments blanked, and all else where it was."""
    return _PROSE.sub(lambda it: "\n".join(" " * len(line) for line in it[0].split("\n")) if it[1] else it[0], text)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_within(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _is_package(file: Path, roots: Iterable[Path]) -> bool:
    leads_out = os.path.islink(file) and not any(_is_within(file, root) for root in (file.parent, *roots))  # noqa: PTH114
    return os.path.isfile(file) and not leads_out  # noqa: PTH113 (Path.is_file raises if forbidden)


def _entries(folder: Path, roots: tuple[Path, ...]) -> dict[str, Path]:
    """Each class stored in the folder -> its file. A link that leads out of the folder is not followed."""
    found: dict[str, Path] = {}
    try:
        listing = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return found
    for entry in listing:
        if entry.is_symlink() and not (_is_within(Path(entry), folder) and os.path.exists(entry)):  # noqa: PTH110
            continue
        if entry.name.endswith(".mo") and entry.name != PACKAGE and entry.is_file():
            found.setdefault(entry.name.removesuffix(".mo"), folder / entry.name)
        elif entry.is_dir() and _is_package(file := folder / entry.name / PACKAGE, roots):
            found.setdefault(stored_name(file), file)
    return found


def stored_name(file: Path) -> str:
    """The class that a file is named for. A library's folder may carry its version: "Modelica 4.0.0"."""
    return file.parent.name.partition(" ")[0] if file.name == PACKAGE else file.stem


class Finder:
    """Reads each file and folder once."""

    def __init__(self) -> None:
        self.entries = cache(_entries)
        self.text = cache(read_source)
        self.digest = cache(lambda file: digest_of(self.text(file).encode()))
        self.data_digest = cache(lambda file: digest_of(read_data(file)))
        self.unmodified: dict[ModelSource, Sequence[Path]] = {}  # the files of each source that has no modification

    def own(self, source: ModelSource) -> dict[Path, str]:
        """The texts that the source itself names, the model's first."""
        texts = {source.file: self.text(source.file) if source.text is None else source.text}
        for file in source.uses:
            if self.text(file) not in texts.values():
                texts[file] = self.text(file)
        return texts


class Search:
    """One source's view of the disk."""

    def __init__(self, source: ModelSource, finder: Finder, own: Iterable[Path], headings: Sequence[Heading]) -> None:
        self.source, self.finder = source, finder
        self.paths = list(own)  # a location names a file by its place here
        self.data_paths: list[Path] = []
        self.homes: dict[Qualified, Path] = {}  # the file of each class that has been found
        self._own = list(zip(self.paths, headings, strict=True))[source.text is not None :]
        for file, heading in self._own:
            self.homes |= {(*heading.within, name): file for name in heading.names}

    def stored_in(self, package: Qualified) -> dict[str, Path]:
        home = self.homes.get(package)
        return self.finder.entries(home.parent, self.source.roots) if home and home.name == PACKAGE else {}

    def candidates(self, name: Qualified) -> Iterator[Candidate]:
        """In order of precedence."""
        if len(name) == 1:
            yield from (candidate for stored, candidate in self.top_level(name[0]) if stored == name[0])
        elif file := self.stored_in(name[:-1]).get(name[-1]):
            yield Candidate(file)

    def top_level(self, only: str = "") -> Iterator[tuple[str, Candidate]]:
        """Each own file's package or its neighbours, then the roots. With `only`, others may be left out."""
        roots = self.source.roots
        for file, heading in self._own:
            folders = file.absolute().parents
            depth = len(heading.within) + (file.name == PACKAGE)
            if not depth:
                yield from self._loose(file.parent, only)
            elif heading.within and depth <= len(folders) and only in ("", heading.within[0]):
                # A Twin inside a package reaches it only if that is one of the roots.
                leaves_twin = any(os.path.lexists(folder / MANIFEST) for folder in folders[: depth - 1])
                if not leaves_twin and _is_package(top := folders[depth - 1] / PACKAGE, roots):
                    yield heading.within[0], Candidate(top, is_guess=True)
        for root in roots:
            if only in ("", name := root.name.partition(" ")[0]) and _is_package(root / PACKAGE, roots):
                yield name, Candidate(root / PACKAGE, is_guess=True)
            yield from self._loose(root, only)

    def _loose(self, folder: Path, only: str) -> Iterator[tuple[str, Candidate]]:
        entries = self.finder.entries(folder, self.source.roots)
        for name in entries.keys() & {only} if only else entries:
            yield name, Candidate(entries[name], is_guess=os.path.lexists(folder / PACKAGE))

    def accept(self, name: Qualified, file: Path) -> None:
        self.homes[name] = file
        self.paths.append(file)

    def data_file(self, name: str, named_in: int) -> Path:
        """Raises InputError, with no location."""
        beside = [file for file, _ in self._own] + self.paths[named_in:][: bool(named_in)]
        packages = {name[0]: file for name, file in self.homes.items() if len(name) == 1}
        files = find_data(name, self.source, beside, packages, self.finder.data_digest)
        self.data_paths += files
        return files[0]

    def repeats(self, reading: Reading) -> bool:
        """Whether each question has the same answer now. If so, this search has found the same files."""
        digest, words = self.finder.digest, set(reading.words)
        try:
            for lookup in reading.lookups:
                files = (it.file for it in self.candidates(lookup.name))
                file = next((it for it in files if digest(it) not in lookup.passed), None)
                if (digest(file) if file else "") != lookup.digest:
                    return False
                if file:
                    self.accept(lookup.name, file)
            # A member that has gone matters only if it was looked up.
            return all(words.intersection(self.stored_in(name)) <= set(had) for name, had in reading.members) and all(
                self.finder.data_digest(self.data_file(it.name, it.named_in)) == it.digest for it in reading.data
            )
        except InputError:
            return False
