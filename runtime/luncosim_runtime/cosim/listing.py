"""The files of a Twin that a program in its own process may use, and the signs that it wants another."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from luncosim_core.text import printable

# A compiler leaves the names of its sources in what it builds.
_BUILT_FROM = re.compile(r"\.(a|ad[bs]|c|cc|cpp|cxx|d|dwo|f|f90|go|h|hh|hpp|inc|md|mod|o|rs|s|zig)", re.IGNORECASE)
_INSTALLED = sys.prefix, sys.base_prefix, *filter(None, sys.path)  # before a program adds to them
_WORD = re.compile(rb"[\w./%+\x80-\xff-]{2,255}")
_FORMAT = re.compile(r"%\d*l*[disu]")
_COMMENT = re.compile(rb"(?m)(^|\s)#(?!!).*")


class Listing(Struct, frozen=True):
    program: str = ""
    roots: tuple[str, ...] = ()  # the Twin and its libraries
    files: frozenset[str] = frozenset()  # that evidence is tied to

    def lacks(self, file: Path) -> bool:
        """An installation may lie inside the Twin, as a virtual environment does."""
        if not any(map(file.is_relative_to, self.roots)) or str(file) in self.files or "site-packages" in file.parts:
            return False
        installed = (it for it in _INSTALLED if not Path(self.program).is_relative_to(it))
        return not any(map(file.is_relative_to, installed)) and os.path.isfile(file)  # noqa: PTH113 - never raises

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

    def named(self) -> Path | None:
        """One whose name is in the program's own bytes."""
        program = Path(self.program)
        status = program.stat()
        beside = frozenset(os.listdir(program.parent))  # noqa: PTH208
        is_script, names = _names_in(program, (status.st_mtime_ns, status.st_size), beside)
        for name in names:
            for file in _meant(program.parent, name, is_script, self.roots):
                is_built = _BUILT_FROM.fullmatch(file.suffix) or (not file.suffix and os.access(file, os.X_OK))
                if (is_script or not is_built) and self.lacks(file):
                    return file
        return None


def listing_of(program: Path, files: Iterable[Path], roots: Iterable[Path]) -> Listing:
    return Listing(str(program), tuple(map(str, roots)), frozenset(map(str, (program, *files))))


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
