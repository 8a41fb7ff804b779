"""Finds the source files that a compiled program was built from."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

BUILD_FILES = "CMakeLists.txt", "GNUmakefile", "Makefile", "makefile"
# What builds the sources beside it without naming them.
_BUILDS_ANY = re.compile(rb"[%*]\.[co]|\bC(PP|XX)?FLAGS\b|aux_source_directory")
_REMARK = re.compile(rb"#.*")
_SOURCE = re.compile(r"\.(ad[bs]|c|cc|cpp|cxx|f|f90|go|h|hh|hpp|rs|s|zig)", re.IGNORECASE)
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([\w./ -]*\w)[">]')
# In C or C++, a function or a variable that other files can link to.
_DEFINED = re.compile(
    rb"(?m)^(?!static\b|typedef\b|return\b)(?=\w)[\w \t*&:<>\"]{0,200}?\b(\w+)"
    rb"(?:\s*\([^;{}]{0,2000}\)[\w\s]{0,40}\{|(?:\[\w*\])*[ \t]*=)"
)
_WORD = re.compile(rb"\w+")
_COMMENT = re.compile(rb"(?s)//[^\n]*|/\*.*?(?:\*/|\Z)")


def _files_under(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        inner[:] = (it for it in inner if not it.startswith("."))
        yield from (Path(folder, it) for it in names if _SOURCE.fullmatch(it[it.rfind(".") :]))


def built_from(program: Path, listed: Collection[Path], root: Path, holds: Callable[[Path], bool]) -> list[Path]:
    """The listed sources, its namesakes, those that it names or must link to, their headers and build files."""
    near = {*listed, *program.parent.iterdir(), *_files_under(root)}
    sources = sorted(it for it in near if _SOURCE.fullmatch(it.suffix) and holds(it))
    content = program.read_bytes()
    found = [it for it in sources if it in listed or (it.stem == program.stem and it.parent == program.parent)]
    found = found or [it for it in sources if it.stem == program.stem]
    # A compiler leaves each file's name in the symbol table, where a name may also serve as the end of a longer one.
    strings = {it.rpartition(b"/")[2] for it in content.split(b"\0") if b"." in it[-4:]}
    endings = b"\0".join((*strings, b""))
    spelt = [it for it in sources if os.fsencode(it.name) + b"\0" in endings]
    named = [it for it in spelt if os.fsencode(it.name) in strings]
    for name in sorted({it.name for it in named} - {it.name for it in found}):
        found += _nearest([it for it in named if it.name == name], [program, *found])
    is_stripped = b"\0.symtab\0" not in content or not named
    found = found or _with_main(it for it in sources if it.parent == program.parent)
    definers = _definers(it for it in (sources if is_stripped else spelt) if it not in found)
    wanted = definers.keys() - {name for it in found for name in _defined(it)} if definers else set()
    for source in found:  # which grows
        for included in map(os.fsdecode, _INCLUDE.findall(source.read_bytes())):
            beside = Path(os.path.normpath(source.parent / included))
            tail = included.rpartition("./")[2].lstrip("/")
            headers = [beside] if holds(beside) else _nearest([it for it in sources if it.match(tail)], [source])
            found += (it for it in headers if it not in found)
        for symbol in sorted(wanted.intersection(_WORD.findall(code_of(source)))):
            found += (it for it in _nearest(definers[symbol], [source]) if it not in found)
    return [*found, *_build_files(program, found, holds)]


def _build_files(program: Path, sources: Sequence[Path], holds: Callable[[Path], bool]) -> Iterator[Path]:
    """Those beside or above its sources that build them. A Twin may have a Makefile for other work."""
    beside = {it.parent for it in sources}
    names = b"|".join(re.escape(os.fsencode(it)) for it in {f"{program.stem}.o", *(it.name for it in sources)})
    target = re.escape(os.fsencode(program.name))
    builds = re.compile(
        rb"(?m)\b(%b)\b|(^|/)%b[ \t]*:|(-o|add_executable\s*\()\s*(\S*/)?%b\s" % (names, target, target)
    )
    for folder in sorted({folder for it in sources for folder in it.parents}):
        for file in filter(holds, (folder / it for it in BUILD_FILES)):
            text = _REMARK.sub(b"", file.read_bytes())
            is_above_cmake = file.name == "CMakeLists.txt" and any(
                os.fsencode(f"add_subdirectory({it.relative_to(folder).parts[0]}") in text
                for it in sources
                if it.is_relative_to(folder)
            )
            if builds.search(text) or is_above_cmake or (folder in beside and _BUILDS_ANY.search(text)):
                yield file


def code_of(source: Path) -> bytes:
    return _COMMENT.sub(b" ", source.read_bytes())


def _defined(source: Path) -> set[bytes]:
    return set() if source.suffix.startswith(".h") else set(_DEFINED.findall(code_of(source)))


def _definers(sources: Iterable[Path]) -> dict[bytes, list[Path]]:
    """By name. A file with a `main` of its own is another program's."""
    found = defaultdict(list)
    for source in sources:
        names = _defined(source)
        for name in () if b"main" in names else names:
            found[name].append(source)
    return found


def _with_main(sources: Iterable[Path]) -> list[Path]:
    """The only one, or none."""
    found = [it for it in sources if b"main" in _defined(it)]
    return found if len(found) == 1 else []


def _nearest(files: Sequence[Path], known: Sequence[Path]) -> list[Path]:
    """Those that share the most folders with a known file."""
    if len(files) < 2:
        return list(files)
    shared = {it: max(len(Path(os.path.commonpath([it, other])).parts) for other in known) for it in files}
    return [it for it in files if shared[it] == max(shared.values())]
