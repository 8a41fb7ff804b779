"""Finds classes by name, in the files of one compilation."""

from collections.abc import Iterable, Iterator

from luncosim_runtime.modelica.translate.syntax import Class, File

PREDEFINED = {"Real", "Integer", "Boolean", "String", "StateSelect", "enumeration"}
Name = tuple[str, ...]


class Classes:
    def __init__(self, files: Iterable[File]) -> None:
        self._stored = {(*it.within, it.name): it for file in files for it in file.classes}
        self._bases: dict[Class, list[Class]] = {}

    def find(self, name: Name, scope: Class | None, *, inherited: bool = True) -> Class | None:
        """None also where a redeclaration could change the answer, unless the class is the scope's own."""
        if not name[0] or scope is None:
            first, *rest = name[1:] or ("",) if not name[0] else name
            found = self._stored.get((first,))
        else:
            found, rest = self._lexical(name[0], scope, inherited), list(name[1:])
        for part in rest:
            found = _fixed(found) and self._member(found, part, True) if found else None
        return _fixed(found) if rest else found

    def predefined(self, name: Name, scope: Class) -> str:
        """The predefined type that a name comes down to, if it does."""
        for _ in range(100):
            if len(name) == 1 and name[0] in PREDEFINED:
                return name[0]
            found = self.find(name, scope)
            if not found or found.is_array or len(found.bases) != 1:
                break
            name, scope = found.bases[0][0], found
        return ""

    def _lexical(self, name: str, scope: Class, inherited: bool) -> Class | None:
        for depth, outer in enumerate(self._enclosing(scope)):
            if found := self._member(outer, name, inherited or depth > 0):
                return found if depth <= scope.is_short else _fixed(found)
            if name in outer.imports:
                return self.find(outer.imports[name], None)
            for package in outer.wildcards:
                if found := self.find((*package, name), None):
                    return found
        return self._stored.get((name,))

    def _enclosing(self, scope: Class) -> Iterator[Class]:
        yield scope
        while scope.parent:
            scope = scope.parent
            yield scope
        paths = (scope.within[:length] for length in range(len(scope.within), 0, -1))
        yield from (self._stored[path] for path in paths if path in self._stored)

    def _member(self, owner: Class, name: str, inherited: bool) -> Class | None:
        stored = None if owner.parent else self._stored.get((*owner.within, owner.name, name))
        if (found := owner.classes.get(name) or stored) or not inherited:
            return found
        if owner not in self._bases:
            self._bases[owner] = []  # in case a base is looked up through the class itself
            self._bases[owner] = [it for base, _ in owner.bases if (it := self.find(base, owner, inherited=False))]
        return next(
            filter(None, (self._member(base, name, True) for base in self._bases[owner] if base is not owner)), None
        )


def _fixed(found: Class | None) -> Class | None:
    return None if not found or found.prefixes & {"replaceable", "redeclare"} else found
