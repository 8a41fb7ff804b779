"""Turns an address in a user's file into a path, and keeps it inside the Twin and its libraries."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from luncosim_core.diagnostics import Adviser, InputError, Location, advice, error
from luncosim_runtime.scene.twin import MANIFEST, Twin, bundled_twin, read_twin


class AssetError(Exception):
    """The address leads to no file that may be read."""


class Assets:
    def __init__(self, twin: Twin, libraries: Sequence[Path] = ()) -> None:
        for library in libraries:
            if not library.is_dir():
                raise InputError(error("bad-option", "this is not a folder; fix --library", Location(str(library))))
        self.twin = twin
        self._advise = Adviser()
        self.libraries = (*(library.resolve() for library in libraries), self._shipped_library())
        self._twins = {twin.manifest.name: twin.root}
        for child in twin.manifest.children:
            if child.path:
                self._twins.setdefault(child.name, twin.inside(child.path))
        for library in libraries:
            if (library / MANIFEST).is_file():
                self._twins.setdefault(read_twin(library).manifest.name, library.resolve())

    def resolve(self, address: str, written_in: Path) -> Path:
        candidates = self._candidates(address.replace("\\", "/"), written_in)
        for candidate in candidates:
            path = Path(os.path.realpath(candidate))
            if not any(path.is_relative_to(root) for root in (self.twin.root, *self.libraries)):
                raise AssetError(f"{address} is outside the Twin; copy it in, or pass its folder with --library")
            if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
                return path
        fix = "pass the folder that holds it with --library" if address.startswith("lunco://") else "fix the path"
        raise AssetError(f"{address} does not exist; {self._advise(candidates[0].name, _neighbours(candidates), fix)}")

    def modelica_roots(self) -> tuple[Path, ...]:
        """Where the packages that a model names are looked up."""
        in_libraries = [folder for root in self.libraries for folder in (root / "models", root) if folder.is_dir()]
        return tuple(dict.fromkeys([*self.twin.modelica_paths(), *in_libraries]))

    def _shipped_library(self) -> Path:
        return bundled_twin().root / "scenarios"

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
        return [root / unquote(path), root / ".cache" / unquote(path)]


def _neighbours(files: Sequence[Path]) -> Iterator[str]:
    for file in files:
        with suppress(OSError):
            yield from sorted(other.name for other in file.parent.iterdir() if other != file)
