"""The files of one compilation. Each is parsed only when a name leads into it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.parser import parse
from luncosim_runtime.modelica.translate.refusals import invalid

Qualified = tuple[str, ...]
PRIMITIVES = ("Real", "Integer", "Boolean", "String")
_PRELUDE = s.Source(
    0,
    "".join(f"type {name} end {name};" for name in PRIMITIVES)
    + "type StateSelect = enumeration(never, avoid, default, prefer, always);"
    + "type AssertionLevel = enumeration(warning, error); class ExternalObject end ExternalObject;",
)
PREDEFINED = {it.name: it for it in parse(_PRELUDE).definitions}


@lru_cache(maxsize=512)
def _parsed(index: int, text: str) -> s.File:
    return parse(s.Source(index, text))


class Library:
    def __init__(self, texts: Sequence[str], classes: Mapping[str, int]) -> None:
        """`classes` gives the file of each class that has one, by its full name."""
        self._texts = texts
        self._files = {tuple(name.split(".")): index for name, index in classes.items()}
        self._members: dict[Qualified, dict[str, None]] = defaultdict(dict)
        for name in self._files:
            for depth in range(len(name)):
                self._members[name[:depth]][name[depth]] = None
        self.used: set[int] = set()

    def file(self, index: int) -> s.File:
        self.used.add(index)
        return _parsed(index, self._texts[index])

    def members(self, package: Qualified) -> Sequence[str]:
        """Those that are stored in files of their own."""
        return list(self._members.get(package, ()))

    def definition(self, name: Qualified) -> s.Definition:
        """A package that only a `within` names is empty."""
        if name not in self._files:
            return s.Definition(s.Span(_PRELUDE, 0, 0), name=name[-1], kind="package", prefixes=frozenset())
        file = self.file(self._files[name])
        found = [it for it in file.definitions if it.name == name[-1]]
        if len(found) != 1:
            at = (found or file.definitions)[-1].at.location
            raise invalid(f"this file defines {name[-1]} {len(found)} times", "define it once", at)
        return found[0]
