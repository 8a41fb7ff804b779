"""What each counted requirement requires, by nesting, by `require` or through its definition."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from luncosim_runtime.verification.binding import Binding
from luncosim_sysml import CaseInstances, Catalog, Element, Expander, Model, ModelError, Requirement
from luncosim_sysml.elements import REQUIREMENT_KINDS


class Families:
    def __init__(self, model: Model, catalog: Catalog, bindings: Mapping[str, Binding]) -> None:
        self._model = model
        self._required: dict[Element, dict[Element, None]] = {}
        self._trees: dict[Element, list[Requirement]] = {}
        world = CaseInstances(model)
        for element in filter(self._may_have_children, catalog.counted):
            trees = Expander(world, catalog).declared(element)
            required = (each.credited for tree in trees for child in tree.children for each in child.walk())
            if below := {each: None for each in required if each and each is not element}:
                self._required[element], self._trees[element] = below, trees
        # The usages of a definition share what is nested in it, and a case's result is for those that it judged.
        self._holders: dict[tuple[str, Element], list[set[Element]]] = defaultdict(list)
        for name, binding in bindings.items() if self._required else ():
            for each in (each for root in binding.requirements for each in root.walk() if each.credited):
                assert each.credited
                self._holders[name, each.credited].append(self._holders_of(binding.world, each))

    def required_by(self, parent: Element) -> Mapping[Element, None]:
        """At any depth."""
        return self._required.get(parent, {})

    def bears_on(self, parent: Element, child: Element, case: str) -> bool:
        """Whether what the case shows of the child is about it as this parent has it."""

        def is_kin(holder: Element) -> bool:
            return holder is parent or holder in self.required_by(parent) or parent in self.required_by(holder)

        about_it = [all(map(is_kin, holders)) for holders in self._holders.get((case, child), [set()])]
        # A case that judges the parent too has already counted the right one of several.
        return all(about_it) if (case, parent) in self._holders else any(about_it)

    def is_sum_of_parts(self, parent: Element, own: str | None) -> bool:
        """Whether its own constraints, which had that status, passed, and its children have rows of their own."""
        return all(
            (own == "pass" or not (own or tree.constraints))
            and all(each.credited and each.instance.element.owner is parent for each in tree.children)
            and all(each.credited and parent in each.credited.scopes() for each in tree.walk())
            for tree in self._trees[parent]
        )

    def _may_have_children(self, element: Element) -> bool:
        with suppress(ModelError):
            members = (member for general in self._model.lineage(element) for member in general.members)
            parts = (member for member in members if member.kind != "attribute" and member.role != "subject")
            return any(general.kind in REQUIREMENT_KINDS for part in parts for general in self._model.lineage(part))
        return True

    def _holders_of(self, world: CaseInstances, requirement: Requirement) -> set[Element]:
        holders: set[Element] = set()
        with suppress(ModelError):  # judging the requirement says why
            instance = requirement.instance
            declared = world.origin(instance) if instance.element.references else None
            for outer in list((declared or instance).ancestors())[1:]:
                holders.update([each for each in self._model.lineage(outer.element) if each in self._required][:1])
        return holders
