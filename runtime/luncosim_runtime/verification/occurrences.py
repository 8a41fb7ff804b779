"""What is written once in a part definition is so of each usage of it."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property, reduce

from luncosim_sysml import CaseInstances, Element, Instance, Model, ModelError
from luncosim_sysml.elements import NAMESPACE_KINDS

_PART_KINDS = frozenset({"part", "item", "port", "occurrence"})
_SYSTEM_KINDS = _PART_KINDS | NAMESPACE_KINDS | {"file"}


class Occurrences:
    def __init__(self, model: Model) -> None:
        self._model = model

    def of(self, world: CaseInstances, part: Instance, within: tuple[Element, ...] = ()) -> list[Instance]:
        """The part in each usage of the definition that it lies in. With no usage, the part itself."""
        *inner, root = (each.element for each in part.ancestors())
        if root in within:  # a definition that holds itself
            return []
        found = (
            world.follow(reduce(world.child, reversed(inner), host))
            for usage in self._usages.get(root, ())
            for host in self.of(world, world.instance_of(usage), (*within, root))
            if not world.value_of(host)  # else it is another name for a part
        )
        return list(dict.fromkeys(found)) or [part]

    @cached_property
    def _usages(self) -> dict[Element, list[Element]]:
        found: dict[Element, list[Element]] = defaultdict(list)
        world = CaseInstances(self._model)
        for usage in filter(_is_own_part, self._model.elements):
            with suppress(ModelError):  # the gaps say why
                subsetted = (self._model.general(each, usage) for each in usage.specializes)
                if any(_is_own_part(each) and not is_several(world, Instance(each)) for each in subsetted):
                    continue  # a subset of one part is that part
                for general in self._model.lineage(usage):
                    if general.is_definition:
                        found[general].append(usage)
        return found


def is_several(world: CaseInstances, part: Instance) -> bool:
    """Whether it, or a part around it, has a multiplicity above one."""
    try:
        for each in part.ancestors():
            world.refuse_collection(each, each.element.at)
    except ModelError:
        return True
    return False


def _is_own_part(element: Element) -> bool:
    """A part of the system, and not a reference to one, a parameter or a case's test article."""
    is_usage = element.kind in _PART_KINDS and not (element.is_definition or element.role)
    is_own = element.modifiers.isdisjoint(("abstract", "ref", "end", "in", "out", "inout", "variant"))
    return is_usage and is_own and all(scope.kind in _SYSTEM_KINDS for scope in element.scopes())
