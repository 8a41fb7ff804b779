"""The files of a Twin that a program in its own process may use, and the signs that it wants another."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from luncosim_core.text import printable
from luncosim_runtime.cosim.built_from import built_from

# A compiler leaves the names of its sources in what it builds.
_BUILT_FROM = re.compile(r"\.(a|ad[bs]|c|cc|cpp|cxx|d|dwo|f|f90|go|h|hh|hpp|inc|md|mod|o|rs|s|zig)", re.IGNORECASE)
_TOGETHER_S = 1.0  # a checkout writes its files in any order
_INSTALLED = sys.prefix, sys.base_prefix, *filter(None, sys.path)  # before a program adds to them
_SYSTEM = "/bin/", "/dev/", "/lib/", "/lib64/", "/proc/", "/sys/", "/usr/bin/", "/usr/include/", "/usr/lib"
_WORD = re.compile(rb"[\w./%+\x80-\xff-]{2,255}")
_FORMAT = re.compile(r"%\d*l*[disu]")
_COMMENT = re.compile(rb"(?m)(^|\s)#(?!!).*")
_GOES_UP = re.compile(rb"\b(cd |chdir\().{0,200}(\.\.|parent)")
_UP = re.compile(rb"\0\.\.(/\.\.)*/?\0")


class Listing(Struct, frozen=True):
    program: str = ""
    roots: tuple[str, ...] = ()  # the Twin and its libraries
    files: frozenset[str] = frozenset()  # that evidence is tied to

    def covers(self, path: Path) -> bool:
        """A file there would have to be listed. An installation may lie inside the Twin, and is no part of it."""
        if not any(map(path.is_relative_to, self.roots)) or "site-packages" in path.parts:
            return False
        return not any(path.is_relative_to(it) for it in _INSTALLED if not Path(self.program).is_relative_to(it))

    def holds(self, file: Path) -> bool:
        return self.covers(file) and os.path.isfile(file)  # noqa: PTH113 - never raises

    def lacks(self, file: Path) -> bool:
        return str(file) not in self.files and self.holds(file)

    def lacks_match(self, pattern: str) -> bool:
        """The pattern is from the program's folder."""
        folder = Path(self.program).parent
        found = glob.iglob(os.path.normpath(Path(glob.escape(str(folder)), pattern)), recursive=True)  # noqa: PTH207
        return any(self.lacks(Path(os.path.realpath(it))) for it in found)

    def folders_above(self) -> list[Path]:
        """Its author may take any of them for the one that it runs in."""
        return [it for it in Path(self.program).parents[1:] if any(map(it.is_relative_to, self.roots))]

    def misdirection(self, name: str, file: Path) -> str:
        program = Path(self.program)
        fix = f"write {os.path.relpath(file, program.parent)}" + ", and list it" * self.lacks(file)
        return printable(f"{program.name} runs in its own folder, where there is no {name}; {fix}")

    def complaint(self, verb: str, file: Path) -> str:
        name = os.path.relpath(file, Path(self.program).parent)
        fix = "add it to `asset[] lunco:program:files`, or move it away if the program is not to read it"
        return printable(f"{Path(self.program).name} {verb} {name}, which its prim does not list; {fix}")

    def mapped_by(self, pid: int) -> Path | None:
        """A shared library, mostly. Only Linux tells."""
        with suppress(OSError):
            lines = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes()).splitlines()
            files = {line[line.index("/") :] for line in lines if any(root in line for root in self.roots)}
            return next(filter(self.lacks, map(Path, sorted(files))), None)
        return None

    def named(self) -> Iterator[Path]:
        """Those whose names are in the program's own bytes."""
        return (file for _, file in self._named_from(Path(self.program).parent))

    def named_outside(self) -> Iterator[Path]:
        """The files that it names by an absolute path, or could find there, but for the system's and the Twin's."""
        program = Path(self.program)
        status = program.stat()
        names = _names_in(program, (status.st_mtime_ns, status.st_size), frozenset(os.listdir(program.parent)))[1]  # noqa: PTH208
        for file in (Path(it) for it in names if it.startswith("/") and not it.startswith(_SYSTEM)):
            is_known = any(map(file.is_relative_to, (*self.roots, *_INSTALLED))) or _BUILT_FROM.fullmatch(file.suffix)
            if not is_known and len(file.parts) > 2 and os.path.isdir(file.parent) and not os.path.isdir(file):  # noqa: PTH112
                yield file

    def misnamed(self) -> Iterator[tuple[str, Path]]:
        """Each such name that leads to a file only from a folder above, with that file."""
        program = Path(self.program)
        right = dict(self._named_from(program.parent))
        for folder in self.folders_above():
            for name, file in self._named_from(folder):
                is_found = name in right or file in right.values() or file == program
                if not (is_found or name.startswith(("/", "%s/")) or (_climbs(program, file) and not self.lacks(file))):
                    yield name, file

    def in_other_case(self, file: Path) -> list[Path]:
        """The listed files that it would be on a disk that ignores case."""
        alike = (it for it in sorted(self.files) if it.casefold() == str(file).casefold())
        return [Path(it) for it in alike if it not in (str(file), self.program)]

    def miscased(self) -> Iterator[tuple[str, Path]]:
        """Each name in the program that differs only in case from a listed file which it never names."""
        program = Path(self.program)
        content = program.read_bytes()
        content = _COMMENT.sub(b"", content) if content.startswith(b"#!") else content
        for name in sorted(os.fsdecode(it) for it in set(_WORD.findall(content)) if b"." in it):
            file = Path(os.path.normpath(program.parent / name))
            for meant in self.in_other_case(file):
                if os.fsencode(os.path.relpath(meant, program.parent)) not in content and not file.exists():
                    yield name, meant

    def sources(self) -> list[Path]:
        """What the program was built from."""
        program, listed = Path(self.program), set(map(Path, self.files))
        with program.open("rb") as content:
            if content.read(2) == b"#!":
                return []
        return built_from(program, listed, Path(self.roots[0]), self.holds)

    def newer_source(self, sources: Iterable[Path]) -> Path | None:
        """The one that was saved last, if that was after the program was built."""
        built = Path(self.program).stat().st_mtime + _TOGETHER_S
        times = {it: time for it in sources if (time := it.stat().st_mtime) > built}
        return max(times, key=times.__getitem__, default=None)

    def _named_from(self, folder: Path) -> Iterator[tuple[str, Path]]:
        program = Path(self.program)
        status = program.stat()
        beside = frozenset(os.listdir(folder))  # noqa: PTH208
        is_script, names = _names_in(program, (status.st_mtime_ns, status.st_size), beside)
        for name in names:
            for file in _meant(folder, name, is_script, self.roots):
                is_built = _BUILT_FROM.fullmatch(file.suffix) or (not file.suffix and os.access(file, os.X_OK))
                if (is_script or not is_built) and self.holds(file):
                    yield name, file


def listing_of(program: Path, files: Iterable[Path], roots: Iterable[Path]) -> Listing:
    return Listing(str(program), tuple(map(str, roots)), frozenset(map(str, (program, *files))))


def _climbs(program: Path, file: Path) -> bool:
    """It spells the way up to the file, or changes to a folder above."""
    content, way = program.read_bytes(), os.fsencode(os.path.relpath(file, program.parent))
    if content.startswith(b"#!"):
        content = _COMMENT.sub(b"", content)
    moves = _GOES_UP.search(content) or (b"\0chdir\0" in content and _UP.search(content))
    return bool(moves) or (way.startswith(b"../") and way in content)


@lru_cache(16)
def _names_in(program: Path, _stamp: object, beside: frozenset[str]) -> tuple[bool, list[str]]:
    content = program.read_bytes()
    if is_script := content.startswith(b"#!"):
        content = _COMMENT.sub(b"", content)
    words = set(map(os.fsdecode, set(_WORD.findall(content))))
    found = {it for it in words if "/" in it or ("." in it and (it in beside or "%" in it))}
    for name in beside - found:
        spelt = os.fsencode(name)
        if "." not in name:  # a plain word counts only as a whole string, or where a shell takes a file
            whole = rb"([\0\"']|< *|cat |\. )%b[\0\"'\s)]" % re.escape(spelt)
            is_named = name in words and bool(re.search(whole, content))
        else:  # Go and Rust put nothing between their strings
            is_whole = is_script and _WORD.fullmatch(spelt)
            longer = any(it != name and it.endswith(name) for it in found)
            is_named = not is_whole and not longer and len(name) > 4 and name[0] != "." and spelt in content
        found |= {name} if is_named else set()
    return is_script, sorted(found)


def _meant(folder: Path, name: str, is_script: bool, roots: Iterable[str]) -> Iterator[Path]:
    with suppress(OSError, ValueError, NotImplementedError):
        if "%" in name:
            pattern = _FORMAT.sub("*", name.removeprefix("%s/"))
            if re.search(r"\w", pattern.rpartition(".")[0]):  # `%s.txt` says too little
                yield from sorted(it.resolve() for it in folder.glob(pattern))
            return
        yield (file := Path(os.path.realpath(folder / name)))
        if is_script:
            yield Path(os.path.realpath(folder / name.partition("/")[2]))  # after $HERE/
            if name.startswith("/") and any(map(file.is_relative_to, roots)):  # where it may import from
                yield from sorted(file.glob("*.py"))
