"""The files behind a run, named and digested so that another checkout, on any system, gets the same answers."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from luncosim_core.build import TOOL, build_identity
from luncosim_core.large_files import LARGE_BYTES, content_or_reference, reference
from luncosim_runtime.cosim.listing import Listing, listing_of
from luncosim_runtime.cosim.outside import FILE, digest_now, installed
from luncosim_runtime.evidence.lookups import PATTERN, Address
from luncosim_runtime.evidence.store import Lookup
from luncosim_runtime.scene.assets import AssetError, Assets
from luncosim_runtime.scene.twin import MANIFEST
from luncosim_runtime.verification.fingerprints import digest

_LIBRARY = "lunco://"
_NAMED = "the set of files named in "
_CLASS_FILES = "the set of Modelica files"
_CLASS = re.compile(rb"\b(?:model|block|class|package|record|function|connector|type)\s+(?=(\w+))")


def content_digest(content: bytes) -> str:
    if len(content) > LARGE_BYTES:
        content = reference(len(content), hashlib.sha256(content).hexdigest())
    # Git may have given a text file a Windows checkout's line ends. No text has a null.
    text = content if b"\0" in content else content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return hashlib.sha256(text).hexdigest()[:16]


class Sources:
    def __init__(self, assets: Assets) -> None:
        self._assets = assets
        self._now = cache(self._digest_now)
        self._file = cache(self._find)
        self._class_files = cache(self._digest_class_files)

    def name(self, file: Path) -> str:
        """A library's file goes by its address, so that another library in front of it counts as a change."""
        for library in self._assets.libraries:
            if file.is_relative_to(library):
                return _LIBRARY + file.relative_to(library).as_posix()
        root = self._assets.twin.root
        return file.relative_to(root).as_posix() if file.is_relative_to(root) else str(file)

    def digests(
        self, contents: Iterable[tuple[Path, bytes]], packages: Iterable[str], searched: Iterable[Path] = ()
    ) -> dict[str, str]:
        files = {self.name(file): content_digest(content) for file, content in contents}
        named = (_NAMED + self.name(program) for program in searched)
        others = {name: self._now(name) for name in (MANIFEST, TOOL, *installed(packages), *named)}
        return files | others | {_CLASS_FILES: self._class_files(_modelica(files))}

    def portable(self, seen: Mapping[str, str]) -> dict[str, str]:
        """What a program was seen to read, with each file of the Twin by its name there."""
        return {FILE + self.name(Path(it.removeprefix(FILE))) if it.startswith(FILE) else it: seen[it] for it in seen}

    def lookups(self, found: Mapping[Address, Path | None]) -> tuple[Lookup, ...]:
        named = (
            Lookup(address.text, self.name(address.written_in), self.name(file) if file else "")
            for address, file in found.items()
        )
        return tuple(sorted(lookup for lookup in named if self._file(lookup.written_in)))

    def changed(self, digests: Mapping[str, str], lookups: Iterable[Lookup] = ()) -> list[str]:
        """The files that differ. If none does, what would now make a run read other files."""
        if edited := [name for name, was in digests.items() if name != _CLASS_FILES and self._now(name) != was]:
            return edited
        moved = [f"what {it.address.removeprefix(PATTERN)} leads to" for it in lookups if self._has_moved(it, digests)]
        return moved + [_CLASS_FILES] * (digests.get(_CLASS_FILES) != self._class_files(_modelica(digests)))

    def _listing(self, program: Path, listed: Iterable[Path] = ()) -> Listing:
        return listing_of(program, listed, (self._assets.twin.root, *self._assets.libraries))

    def _has_moved(self, lookup: Lookup, used: Iterable[str]) -> bool:
        written_in = self._file(lookup.written_in)
        if written_in and lookup.address.startswith(PATTERN):
            listing = self._listing(written_in, filter(None, map(self._file, used)))
            return listing.lacks_match(lookup.address.removeprefix(PATTERN))
        file = written_in and self._file(lookup.address, written_in)
        return (self.name(file) if file else "") != lookup.found

    def _find(self, address: str, written_in: Path | None = None) -> Path | None:
        try:
            return self._assets.resolve(address, written_in or self._assets.twin.root / MANIFEST)
        except AssetError:
            return None

    def _content(self, name: str) -> bytes | None:
        with suppress(OSError):
            if file := self._file(name):
                return content_or_reference(file)
        return None

    def _digest_class_files(self, used: tuple[str, ...]) -> str:
        """Of every file that is named for a class in use, wherever it could hide that class."""
        classes = {found.decode() for name in used for found in _CLASS.findall(self._content(name) or b"")}
        files = [file for file in map(self._file, used) if file]
        # The pattern may miss a name, as behind a comment. A class that is looked up is named like its file.
        classes |= {(it.parent.name if it.name == "package.mo" else it.stem).partition(" ")[0] for it in files}
        beside = (file.parent for file in files)
        rivals = set()
        for folder in {*beside, *self._assets.modelica_roots()} if used else ():
            with suppress(OSError):
                for entry in folder.iterdir():
                    file = entry if entry.suffix == ".mo" else entry / "package.mo"
                    if entry.name.removesuffix(".mo").partition(" ")[0] in classes and file.is_file():
                        rivals.add(self.name(file))
        return digest(sorted(rivals))

    def _digest_now(self, name: str) -> str:
        twin = self._assets.twin
        if name == TOOL:
            return digest(sorted(build_identity().items()))
        if name.startswith(FILE) and not Path(address := name.removeprefix(FILE)).is_absolute():
            name = f"{FILE}{self._file(address) or twin.root / address}"
        if (outside := digest_now(name)) is not None:
            return outside
        if name.startswith(_NAMED) and (program := self._file(name.removeprefix(_NAMED))):
            listing = self._listing(program)
            files = {*listing.named(), *(file for _, file in listing.misnamed())}
            return digest(sorted(ascii(self.name(file)) for file in files))
        if name == MANIFEST:  # only what a run reads of it
            return digest(twin.manifest.name, twin.manifest.modelica, twin.manifest.children, twin.manifest.settings)
        content = self._content(name)
        return "" if content is None else content_digest(content)


def _modelica(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(name for name in names if name.endswith(".mo")))
