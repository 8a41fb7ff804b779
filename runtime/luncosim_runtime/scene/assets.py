"""Turns an address in a user's file into a path, and keeps it inside the Twin and its libraries."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from luncosim_core.diagnostics import Adviser, InputError, Location, advice, error
from luncosim_runtime.scene.downloads import CACHE, Download, listed_downloads, shared_cache
from luncosim_runtime.scene.standard_library import fetched_standard_library, holds_standard_library
from luncosim_runtime.scene.twin import MANIFEST, Twin, bundled_twin, read_twin


class AssetError(Exception):
    """The address leads to no file that may be read."""


def library_folders(folder: Path) -> list[Path]:
    """LunCoSim's checkout keeps its library in assets/."""
    inner = folder / "assets"
    is_checkout = inner.is_dir() and ((folder / "Cargo.toml").is_file() or (inner / "vessels").is_dir())
    return [inner.resolve(), folder.resolve()] if is_checkout else [folder.resolve()]


class Assets:
    base = Path("/")  # where an absolute path in a model starts

    def __init__(self, twin: Twin, libraries: Sequence[Path] = ()) -> None:
        for library in libraries:
            if not library.is_dir():
                raise InputError(error("bad-option", "this is not a folder; fix --library", Location(str(library))))
        self.twin = twin
        self._advise = Adviser()
        given = dict.fromkeys(folder for library in libraries for folder in library_folders(library))
        # As a library, the standard one goes into records and to clusters like any other.
        standard = None if any(map(holds_standard_library, given)) else fetched_standard_library(twin.root)
        self.libraries = (*given, *filter(None, [standard]), self._shipped_library())
        self._shared = shared_cache()
        self._twins = {twin.manifest.name: twin.root}
        for child in twin.manifest.children:
            if child.path:
                self._twins.setdefault(child.name, twin.inside(child.path))
        for library in libraries:
            if (library / MANIFEST).is_file():
                self._twins.setdefault(read_twin(library).manifest.name, library.resolve())

    def resolve(self, address: str, written_in: Path) -> Path:
        candidates = self._candidates(address.replace("\\", "/"), written_in)
        for candidate in chain(candidates, filter(os.path.exists, self._downloaded(address, candidates))):
            path = Path(os.path.realpath(candidate))
            if not any(path.is_relative_to(root) for root in (self.twin.root, *self.libraries, self._shared)):
                raise AssetError(f"{address} is outside the Twin; copy it in, or pass its folder with --library")
            if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
                return path
        raise AssetError(f"{address} does not exist; {self._remedy(address, candidates)}")

    def modelica_roots(self) -> tuple[Path, ...]:
        """Where the packages that a model names are looked up."""
        in_libraries = [folder for root in self.libraries for folder in (root / "models", root) if folder.is_dir()]
        return tuple(dict.fromkeys([*self.twin.modelica_paths(), *in_libraries]))

    def _shipped_library(self) -> Path:
        return bundled_twin().root / "scenarios"

    def _downloaded(self, address: str, candidates: list[Path]) -> Iterator[Path]:
        """Authored files come first, so manifests are read only for an address that has none."""
        for candidate in map(_normal, candidates):
            for root in (*self._twins.values(), *self.libraries):
                if candidate.is_relative_to(root):
                    yield root / CACHE / candidate.relative_to(root)
        for download, rest in self._listing(address, candidates):
            if rest is not None:
                yield download.path / rest
        if address.startswith("lunco://"):
            yield self._shared / _in_library(address)

    def _listing(self, address: str, candidates: list[Path]) -> Iterator[tuple[Download, Path | None]]:
        """The downloads that would provide an address, each with the path inside it: None if a recipe makes it."""
        for download in self._downloads:
            wanted = list(map(_normal, candidates))
            if download.entry.shared and address.startswith("lunco://"):
                wanted.append(_normal(download.owner / _in_library(address)))
            for file in wanted:
                if download.entry.dest and file.is_relative_to(download.owner / download.entry.dest):
                    yield download, file.relative_to(download.owner / download.entry.dest)
                elif download.output and file.is_relative_to(download.owner / download.output):
                    yield download, None

    @cached_property
    def _downloads(self) -> list[Download]:
        found = []
        for owner in dict.fromkeys([*self._twins.values(), *self.libraries]):
            with suppress(InputError):  # `luncosim-tui assets` reports it, and a run can do without
                found += listed_downloads(owner)
        return found

    def _remedy(self, address: str, candidates: list[Path]) -> str:
        for download, rest in self._listing(address, candidates):
            if rest is None:
                return f"the recipe of {download.key} in {download.file.name} makes it, so run that in LunCoSim"
            if not download.path.exists():
                words = "luncosim-tui", "assets", str(download.owner), "--fetch", download.key
                return f"{download.file.name} lists it, so run `{shlex.join(words)}`"
        close = self._advise(candidates[0].name, _neighbours(candidates), "")
        if not address.startswith("lunco://"):
            return close or "fix the path"
        library = "pass the folder that holds it, such as LunCoSim's checkout, with --library"
        return f"{close} Otherwise {library}" if close else library

    def _candidates(self, address: str, written_in: Path) -> list[Path]:
        scheme, separator, rest = address.partition("://")
        if "\0" in unquote(address):
            raise AssetError(f"{address!r} is not a path; remove the null character")
        if not separator:
            return [written_in.parent / address]
        if scheme == "lunco":
            return [library / rest for library in self.libraries]
        if scheme != "twin":
            raise AssetError(f"{address} is not a local file; use a relative path, lunco:// or twin://")
        name, _, path = rest.partition("/")
        root = self._twins.get(unquote(name))
        if root is None:
            fix = advice(name, self._twins, f"this Twin is named {self.twin.manifest.name}")
            raise AssetError(f"{address} names no known Twin; {fix}")
        return [root / unquote(path)]


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _in_library(address: str) -> str:
    return address.replace("\\", "/").removeprefix("lunco://")


def _neighbours(files: Sequence[Path]) -> Iterator[str]:
    for file in files:
        with suppress(OSError):
            yield from sorted(other.name for other in file.parent.iterdir() if other != file)
