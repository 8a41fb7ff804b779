"""Which names a namespace holds: its own members, and those that its imports bring."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from luncosim_sysml.elements import Element, Import


class Filter(NamedTuple):
    unmarked: bool  # whether it admits an element that has no metadata
    exceptions: frozenset[Element]

    def admits(self, element: Element) -> bool:
        return self.unmarked != (element in self.exceptions)


Filters = frozenset[Filter]
_Step = tuple[Element, bool, bool, Filters]  # a namespace; with those in it; with private members; what must admit
# Each namespace whose members are visible, with each way to it: whether private ones are too, and its filters.
_Reach = dict[Element, list[tuple[bool, Filters]]]


class Membership(NamedTuple):
    element: Element
    public: bool
    imported: bool = False


def names_of(element: Element) -> set[str]:
    return {element.label, element.short_name} - {""}


class NameIndex:
    """Indexed by name first, so that a look-up costs the same however many namespaces are imported."""

    def __init__(self, elements: Iterable[Element]) -> None:
        self._holders: dict[str, dict[Element, list[Membership]]] = defaultdict(dict)
        self._wildcards: dict[Element, list[tuple[Import, Element, Filters]]] = defaultdict(list)
        self._reach: dict[tuple[_Step, ...], _Reach] = {}
        self._reach_of: dict[tuple[Element, bool], _Reach] = {}
        for element in elements:
            if element.owner:
                is_dotted = element.redefines and element.redefines[0].steps[1:]  # `:>> a.b` gives its owner no b
                names = {element.name, element.short_name} - {""} if is_dotted else names_of(element)
                self._add(element.owner, names, Membership(element, element.visibility == "public"))

    def add_import(self, namespace: Element, statement: Import, target: Element, filters: Filters) -> None:
        if not statement.members and _admit(filters, target):
            names = names_of(target) | {statement.target.last_name}
            self._add(namespace, names, Membership(target, statement.public, imported=True))
        if statement.members or statement.recursive:
            self._wildcards[namespace].append((statement, target, filters))
            self._reach.clear()
            self._reach_of.clear()

    def holders(self, name: str) -> dict[Element, list[Membership]]:
        return self._holders.get(name, {})

    def owned(self, namespace: Element, name: str) -> list[Element]:
        return [held.element for held in self.holders(name).get(namespace, ()) if not held.imported]

    def imported(self, namespace: Element, name: str, inside: bool) -> list[Element]:
        holders = self.holders(name)
        found = [held.element for held in holders.get(namespace, ()) if held.imported and (inside or held.public)]
        if found or not holders or namespace not in self._wildcards:
            return found
        reach = self._reachable(namespace, inside)
        return [
            held.element
            for holder in (holders if len(holders) < len(reach) else reach)
            if holder in holders and holder in reach
            for held in holders[holder]
            if any(
                (held.public or everything) and _admit(filters, held.element) for everything, filters in reach[holder]
            )
        ]

    def library_imports(self, namespace: Element) -> list[str]:
        """The library packages whose members the namespace imports."""
        return [target.name for target in self.opened(namespace, inside=True) if target.is_library]

    def opened(self, namespace: Element, inside: bool) -> Iterable[Element]:
        """The namespaces whose members it imports, at any remove."""
        return self._reachable(namespace, inside) if namespace in self._wildcards else ()

    def _add(self, namespace: Element, names: Iterable[str], membership: Membership) -> None:
        for name in names:
            self._holders[name].setdefault(namespace, []).append(membership)

    def _imported_namespaces(self, namespace: Element, inside: bool) -> Iterator[_Step]:
        for statement, target, filters in self._wildcards.get(namespace, ()):
            if inside or statement.public:
                yield target, statement.recursive, statement.everything, filters

    def _reachable(self, namespace: Element, inside: bool) -> _Reach:
        if (namespace, inside) not in self._reach_of:
            direct = tuple(self._imported_namespaces(namespace, inside))
            if direct not in self._reach:
                self._reach[direct] = self._follow(list(direct))
            self._reach_of[namespace, inside] = self._reach[direct]
        return self._reach_of[namespace, inside]

    def _follow(self, pending: list[_Step]) -> _Reach:
        reach: _Reach = {}
        seen: dict[tuple[Element, bool, bool], list[Filters]] = defaultdict(list)
        while pending:
            target, recursive, everything, filters = pending.pop()
            if any(known <= filters for known in seen[target, recursive, everything]):
                continue
            seen[target, recursive, everything].append(filters)
            reach.setdefault(target, []).append((everything, filters))
            onward = self._imported_namespaces(target, inside=everything)
            pending += ((further, deep, every, filters | own) for further, deep, every, own in onward)
            if recursive:
                visible = (member for member in target.members if everything or member.visibility == "public")
                pending += ((member, True, everything, filters) for member in visible if member.members)
        return reach


def _admit(filters: Filters, element: Element) -> bool:
    return all(each.admits(element) for each in filters)
