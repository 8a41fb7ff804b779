"""The files of one compilation. Each is found and parsed only when a name leads into it."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_core.text import printable
from luncosim_runtime.modelica.data_files import package_in, read_data
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.parser import parse
from luncosim_runtime.modelica.model import ModelSource, relocate
from luncosim_runtime.modelica.sources import (
    MAX_NESTING,
    PACKAGE,
    Data,
    Finder,
    Heading,
    Lookup,
    Reading,
    Search,
    code_of,
    digest_of,
)

Qualified = tuple[str, ...]
PRIMITIVES = ("Real", "Integer", "Boolean", "String")
_PRELUDE = s.Source(
    0,
    "".join(f"type {name} end {name};" for name in (*PRIMITIVES, "Clock"))
    + "type StateSelect = enumeration(never, avoid, default, prefer, always);"
    + "type AssertionLevel = enumeration(warning, error); class ExternalObject end ExternalObject;",
)
PREDEFINED = {it.name: it for it in parse(_PRELUDE).definitions}
_BRACKET = re.compile(r"[(\[{]|([)\]}])")
_WORD = re.compile(r"[A-Za-z_][A-Za-z_0-9]*|'(?:[^'\\\n]|\\.)*'")
_FRAMES = 20_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for the nesting that a file may have."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def words_in(code: str) -> frozenset[str]:
    return frozenset(_WORD.findall(code))


@lru_cache(maxsize=512)
def parsed(index: int, text: str) -> tuple[s.File, frozenset[str]]:
    """With every word in it."""
    source, code, depth = s.Source(index, text), code_of(text), 0
    for bracket in _BRACKET.finditer(code):
        depth += -1 if bracket[1] else 1
        if depth > MAX_NESTING:
            message = f"brackets nest over {MAX_NESTING} deep; name some parts"
            raise InputError(error("too-large", message, source.locate(bracket.start())))
    try:
        with deep_recursion():
            return parse(source), words_in(code)
    except RecursionError:
        raise InputError(error("too-large", "this file nests too deeply; name some parts", source.locate(0))) from None


def located(problems: Iterable[Diagnostic], paths: Sequence[Path]) -> list[Diagnostic]:
    return [error(it.code, it.message, relocate(it.location, paths)) for it in problems]


class Library:
    """Its errors name a file by its place in `paths`, as a location in the syntax tree does."""

    def __init__(self, source: ModelSource, own: Mapping[Path, str], finder: Finder) -> None:
        self.source, self.paths = source, list(own)
        self._own, self._finder = own, finder
        self.own: list[s.File] = []
        self.defined: dict[Qualified, s.Definition] = {}  # the classes that the files define at their top
        self._named: dict[Qualified, dict[str, None]] = {}  # the members that the own files give a package
        self._lookups: dict[Qualified, Lookup] = {}
        self._opened: dict[Qualified, None] = {}
        self._data: dict[tuple[str, int], Data] = {}
        self._words = set(words_in(f"{source.class_name} {source.modification}"))

    def open(self) -> "Library":
        """Parses the source's own files."""
        for index, text in enumerate(self._own.values()):
            file, words = parsed(index, text)
            self.own.append(file)
            self._add(file, words, may_repeat=False)
        for name in self.defined:
            for depth in range(len(name)):
                self._named.setdefault(name[:depth], {})[name[depth]] = None
        self._headings = tuple(Heading(it.within, tuple(each.name for each in it.definitions)) for it in self.own)
        self.search = Search(self.source, self._finder, self.paths, self._headings)
        self.paths = self.search.paths
        return self

    def members(self, package: Qualified) -> Sequence[str]:
        """Those that are stored in files of their own. Those of the top level serve only as advice."""
        if not package:
            return [*self._named.get((), ()), *(name for name, _ in self.search.top_level())]
        self._opened[package] = None
        return list({**self._named.get(package, {}), **self.search.stored_in(package)})

    def has(self, name: Qualified) -> bool:
        is_own = name in self.defined and self.defined[name].at.source.index < len(self.own)
        if not is_own and name not in self._lookups:
            self._look_up(name)
        return name in self.defined or name in self._named

    def definition(self, name: Qualified) -> s.Definition:
        """A package that only a `within` names is empty."""
        if self.has(name) and name in self.defined:
            return self.defined[name]
        return s.Definition(s.Span(_PRELUDE, 0, 0), name=name[-1], kind="package", prefixes=frozenset())

    def read_data(self, name: str, at: s.Span) -> bytes:
        if package := package_in(name):
            self.has((package,))
        try:
            content = read_data(self.search.data_file(name, at.source.index))
        except InputError as problem:
            raise InputError(
                *(error(it.code, printable(it.message), at.location) for it in problem.diagnostics)
            ) from None
        data = Data(name, at.source.index, digest_of(content))
        if self._data.setdefault((name, at.source.index), data) != data:
            raise InputError(error("unreadable", f"{name} changed while it was being read; try again", at.location))
        return content

    def reading(self) -> Reading:
        members = tuple((it, tuple(sorted(self._words.intersection(self.search.stored_in(it))))) for it in self._opened)
        words = tuple(sorted(self._words)) if members else ()
        return Reading(self._headings, tuple(self._lookups.values()), words, members, tuple(self._data.values()))

    def _look_up(self, name: Qualified) -> None:
        passed: dict[Path, s.File] = {}
        digest = ""
        for path, is_guess in self.search.candidates(name):
            file, words = self._parse(path)
            if file.within == name[:-1] and any(it.name == name[-1] for it in file.definitions):
                self.search.accept(name, path)
                self._add(file, words, may_repeat=True)
                digest = self._finder.digest(path)
                break
            if not is_guess or not (file.within or path.name == PACKAGE):
                raise self._misplaced(name, path, file)
            passed[path] = file
        self._lookups[name] = Lookup(name, digest, tuple(map(self._finder.digest, passed)))

    def _parse(self, path: Path) -> tuple[s.File, frozenset[str]]:
        try:
            return parsed(len(self.paths), self._finder.text(path))
        except InputError as problem:
            first = problem.diagnostics[0]
            raise self._blame(path, first.code, first.message, first.line, first.column) from None

    def _misplaced(self, name: Qualified, path: Path, file: s.File) -> InputError:
        what = f"{'.'.join(name)} should be in this file"
        if file.within != name[:-1]:
            says = f"says `within {'.'.join(file.within)};`" if file.within else "has no `within`"
            fix = f"start it with `within {'.'.join(name[:-1])};`" if name[:-1] else "remove that line"
            return self._blame(path, "modelica-class", f"{what}, but it {says}; {fix}, or move the file", 1)
        defines = ", ".join(it.name for it in file.definitions[:8]) or "no class"
        line = file.definitions[0].at.location.line if file.definitions else 1
        holder = "folder" if path.name == PACKAGE else "file"
        message = f"{what}, but it defines {defines}; give the class and its {holder} the same name"
        return self._blame(path, "modelica-class", message, line)

    def _blame(self, path: Path, code: str, message: str, line: int, column: int = 0) -> InputError:
        self.paths.append(path)
        return InputError(error(code, message, Location(str(len(self.paths) - 1), line, column)))

    def _add(self, file: s.File, words: frozenset[str], may_repeat: bool) -> None:
        """Files that are looked up may each carry a copy of one class."""
        self._words |= words
        for definition in file.definitions:
            name = (*file.within, definition.name)
            first, at = self.defined.setdefault(name, definition).at, definition.at
            if first is at or (may_repeat and first.source is not at.source and _spelling(first) == _spelling(at)):
                continue
            other = "this file" if first.source is at.source else printable(str(self.paths[first.source.index]))
            message = f"{other} also defines {'.'.join(name)}; rename one of them, or put it in a package"
            raise InputError(error("modelica-class", message, at.location))


def _spelling(at: s.Span) -> list[str]:
    return at.source.text[at.start : at.end].split()
