"""Which class a source means, and which files it can reach.

A file takes part only if its name is spelt in a file that already does. That keeps unrelated files out of both the
compiler and the cache key, and needs no parser.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error
from luncosim_core.text import line_at, read_source
from luncosim_runtime.modelica.model import ModelSource
from luncosim_runtime.scene.twin import MANIFEST

MAX_NESTING = 200
MAX_COMPILE_BYTES = 4 * 2**30
MISSING_STANDARD_LIBRARY = (
    "get the Modelica Standard Library with `luncosim-tui assets --fetch Modelica-4.1.0` (or -4.0.0, or -3.2.3), "
    "or with a plain --fetch if the Twin's Assets.toml lists it"
)
_BRACKET = re.compile(r"[(\[{]|([)\]}])")
_PROSE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_NAME = re.compile(r"[A-Za-z_]\w*")
_WITHIN = re.compile(r"\s*within\s+([\w.\s]*);")
_CLASS = re.compile(r"\b(model|block|class|package|record|function|connector|type)\s+(\w+)\s*(=?)")
_RUNNABLE = ("model", "block", "class")


class Bundle(Struct, frozen=True):
    """All that one compilation reads. The model's own file is first."""

    class_name: str
    modification: str
    paths: tuple[Path, ...]
    texts: tuple[str, ...]
    classes: tuple[tuple[str, int], ...]  # the full name of each class that has a file, and that file
    unreadable: tuple[Diagnostic, ...]  # worth reporting only if the model then fails to compile


def code_of(text: str) -> str:
    """The text with strings and comments blanked, and all else where it was."""
    return _PROSE.sub(lambda match: "\n".join(" " * len(line) for line in match[0].split("\n")), text)


def is_standard(text: str) -> bool:
    """Whether the file is part of the Modelica Standard Library."""
    return bool(re.match(r"\s*within\s+Modelica(?:Services)?\b", code_of(text)))


class _Scanned(Struct, frozen=True):
    text: str
    code: str
    names: frozenset[str]
    within: tuple[str, ...]


@lru_cache(maxsize=512)
def _scan(text: str) -> _Scanned:
    code = code_of(text)
    within = _WITHIN.match(code)
    return _Scanned(text, code, frozenset(_NAME.findall(code)), tuple(_NAME.findall(within[1])) if within else ())


def _read(path: Path) -> _Scanned:
    scanned, depth = _scan(read_source(path)), 0
    for bracket in _BRACKET.finditer(scanned.code):
        depth += -1 if bracket[1] else 1
        if depth > MAX_NESTING:
            at = Location(str(path), line_at(scanned.code, bracket.start()))
            raise InputError(error("too-large", f"brackets nest over {MAX_NESTING} deep; name some parts", at))
    return scanned


def _top_classes(code: str) -> Iterator[tuple[str, str]]:
    position = 0
    while found := _CLASS.search(code, position):
        kind, name, short = found.groups()
        yield name, kind
        end = re.compile(";" if short else rf"\bend\s+{name}\s*;").search(code, found.end())
        position = end.end() if end else len(code)


def _choose_class(source: ModelSource, main: _Scanned) -> str:
    tops = dict(_top_classes(main.code))
    runnable = [found[2] for found in _CLASS.finditer(main.code) if found[1] in _RUNNABLE]
    at = Location(str(source.file), 1)
    if source.class_name:
        parts = tuple(source.class_name.split("."))
        parts = parts[len(main.within) :] if parts[: len(main.within)] == main.within else parts
        if len(parts) == 1 and parts[0] not in tops and len(tops) == 1:
            parts = (*tops, *parts)
        if not parts or parts[0] not in tops or parts[-1] not in runnable:
            hint = advice(source.class_name, runnable, "name a model that it defines")
            raise InputError(error("modelica-class", f"the file has no model {source.class_name}; {hint}", at))
        return ".".join((*main.within, *parts))
    candidates = [name for name, kind in tops.items() if kind in _RUNNABLE]
    if source.file.stem in candidates:
        candidates = [source.file.stem]
    if len(candidates) == 1:
        return ".".join((*main.within, *candidates))
    if not runnable:
        raise InputError(error("modelica-no-model", "the file defines no model; use a file with a model or block", at))
    message = f"the file does not say which model to run; name one of {', '.join(runnable[:8])} as the subIdentifier"
    raise InputError(error("modelica-class", message, at))


def _declared(scanned: _Scanned) -> list[tuple[str, ...]]:
    return [(*scanned.within, name) for name, _ in _top_classes(scanned.code)]


def _own_classes(files: dict[Path, _Scanned]) -> set[tuple[str, ...]]:
    owners: dict[tuple[str, ...], Path] = {}
    for path, scanned in files.items():
        for qualified in _declared(scanned):
            if (first := owners.setdefault(qualified, path)) != path:
                message = f"{first} also defines {'.'.join(qualified)}; rename one of them, or put it in a package"
                raise InputError(error("modelica-class", message, Location(str(path), 1)))
    return set(owners)


def _is_within(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _leads_out(file: Path, roots: Iterable[Path]) -> bool:
    return os.path.islink(file) and not any(_is_within(file, root) for root in (file.parent, *roots))  # noqa: PTH114


def _entries(folder: Path) -> dict[str, Path]:
    """Each class stored in the folder -> its file. A link that leads out of the folder is not followed."""
    found: dict[str, Path] = {}
    try:
        listing = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return found
    for entry in listing:
        if entry.is_symlink() and not _is_within(Path(entry), folder):
            continue
        if entry.name.endswith(".mo") and entry.name != "package.mo":
            found.setdefault(entry.name.removesuffix(".mo"), folder / entry.name)
        elif entry.is_dir():
            # A library's folder may carry its version: "Modelica 4.0.0".
            found.setdefault(entry.name.partition(" ")[0], folder / entry.name / "package.mo")
    return found


class Finder:
    """Gathers bundles, reading each file and folder once."""

    def __init__(self) -> None:
        self._entries = cache(_entries)
        self._read = cache(_read)
        self.bundle = lru_cache(maxsize=512)(self._bundle)

    def _bundle(self, source: ModelSource) -> Bundle:
        main = self._read(source.file) if source.text is None else _scan(source.text)
        class_name = _choose_class(source, main)
        files = {source.file: main}
        for path in source.uses:
            if all(self._read(path).text != known.text for known in files.values()):
                files[path] = self._read(path)
        own = _own_classes(files)
        names = {name for scanned in files.values() for name in scanned.names}
        unreadable: list[Diagnostic] = []
        waiting = self._top_level(source, files)
        for file, scanned in files.items():
            waiting += [((*outer, name), path) for outer in _declared(scanned) for name, path in self._members(file)]
        while wanted := [entry for entry in waiting if entry[0][-1] in names]:
            waiting = [entry for entry in waiting if entry[0][-1] not in names]
            for qualified, path in wanted:
                if qualified in own or not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises if forbidden)
                    continue
                if path.name == "package.mo" and _leads_out(path, source.roots):
                    continue
                try:
                    scanned = self._read(path)
                except InputError as problem:
                    unreadable += problem.diagnostics
                    continue
                if scanned.within == qualified[:-1] and qualified[-1] in dict(_top_classes(scanned.code)):
                    own.add(qualified)
                    files[path] = scanned
                    names |= scanned.names
                    waiting += [((*qualified, name), member) for name, member in self._members(path)]
        texts = tuple(file.text for file in files.values())
        declared = [(".".join(name), at) for at, file in enumerate(files.values()) for name in _declared(file)]
        classes = tuple(dict(reversed(declared)).items())
        return Bundle(class_name, source.modification, tuple(files), texts, classes, tuple(unreadable))

    def _members(self, file: Path) -> list[tuple[str, Path]]:
        return list(self._entries(file.parent).items()) if file.name == "package.mo" else []

    def _top_level(self, source: ModelSource, files: dict[Path, _Scanned]) -> list[tuple[tuple[str, ...], Path]]:
        """Top-level classes in order of precedence: each file's own package or its neighbours, then the roots."""
        found: list[tuple[str, Path]] = []
        for file, scanned in files.items():
            folders = file.absolute().parents
            depth = len(scanned.within) + (file.name == "package.mo")
            if scanned.within and depth <= len(folders):
                # A Twin inside a package reaches it only if that is one of the roots.
                if not any(os.path.lexists(folder / MANIFEST) for folder in folders[: depth - 1]):
                    found.append((scanned.within[0], folders[depth - 1] / "package.mo"))
            elif not depth and (source.text is None or file != source.file):
                found += self._entries(file.parent).items()
        for root in source.roots:
            found += [(root.name.partition(" ")[0], root / "package.mo"), *self._entries(root).items()]
        return [((name,), path) for name, path in found]
