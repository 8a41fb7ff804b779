"""Requirements as trees of assumptions and constraints, and what a verification case verifies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic, Location, advice
from luncosim_sysml import library
from luncosim_sysml.elements import REQUIREMENT_KINDS, Element, ModelError
from luncosim_sysml.instances import CaseInstances, Instance
from luncosim_sysml.model import Model

MAX_NESTING = 32
MAX_NESTED = 200_000


class Requirement(Struct, frozen=True, eq=False):
    """One requirement in one context."""

    instance: Instance
    credited: Element | None  # the counted requirement that a result is evidence for
    assumptions: tuple[Instance, ...] = ()  # with those of the requirements around it
    constraints: tuple[Instance, ...] = ()
    children: tuple[Requirement, ...] = ()
    problem: ModelError | None = None

    def walk(self) -> Iterator[Requirement]:
        yield self
        for child in self.children:
            yield from child.walk()


def parts_of(world: CaseInstances, requirement: Instance) -> tuple[list[Instance], list[Instance]]:
    """What a requirement assumes and what it requires. Nested requirements and framed concerns are required."""
    required = world.members(requirement, ("require", "assert", "frame", "requirement"))
    return world.members(requirement, ("assume",)), [part for part in required if "ref" not in part.element.modifiers]


def refuse_unknown_content(model: Model, element: Element) -> None:
    """Refuse a requirement or constraint part of whose meaning cannot be read."""
    for general in model.lineage(element):
        if "variation" in general.modifiers:
            raise ModelError("unsupported", f"{general.title} is a variation; use one of its variants", general.at)
        if "language" in general.modifiers and general.result is None and general.kind not in REQUIREMENT_KINDS:
            message = f"{general.title} is written in another language; state it as a SysML expression"
            raise ModelError("unsupported", message, general.at)
        if general.is_library and general.name not in library.EMPTY_CHECKS:
            message = f"{element.title} specialises {general.name}, which is not in the model; define it"
            raise ModelError("unknown-name", message, element.at)


class Catalog:
    """The requirements that coverage counts: each usage, and each definition that has no usage."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.spoilt: dict[Element, Diagnostic] = {}  # those that skipped text could have affected, with its error
        self.declared = [element for element in model.elements if declares_requirement(element)]
        self._usages: dict[Element, list[Element]] = defaultdict(list)
        self._by_name: dict[str, list[Element]] = defaultdict(list)
        for element in self.declared:
            for name in dict.fromkeys((element.short_name, element.label, element.qualified_name)):
                self._by_name[name].append(element)
            for definition in self.definitions(element):
                self._usages[definition].append(element)
        # `verify requirement : Def;` has no name to be counted under, so its definition stands for it.
        unnamed = (e for e in model.elements if e.role == "verify" and not e.references and not e.label)
        standing_in = {definition for element in unnamed for definition in self.definitions(element)}
        self.counted = {e: None for e in self.declared if e not in self._usages or e in standing_in}

    def definitions(self, usage: Element) -> list[Element]:
        """The requirement definitions that type a usage directly, or type what it redefines or subsets."""
        if usage.is_definition:
            return []
        try:
            usages = [general for general in self._model.lineage(usage) if not general.is_definition]
            typed = next((general for general in usages if general.types), None)
            types = [self._model.general(reference, typed) for reference in typed.types] if typed else []
        except ModelError:
            return []  # judging it says why
        return [definition for definition in types if definition.kind == "requirement"]

    def named(self, name: str) -> list[Element]:
        """The declarations with that id, or failing that, with that name."""
        found = self._by_name.get(name, []) if name else []
        return [element for element in found if element.id == name] or found

    def find(self, name: str, at: Location) -> Element:
        found = self.named(name)
        usages = [element for element in found if not element.is_definition]
        if len(found) > 1 and all(set(found) - set(usages) == set(self.definitions(usage)) for usage in usages):
            found = [element for element in found if element.is_definition] or found  # a usage may repeat its id
        if len(found) > 1:
            message = f"{name} is defined at both {found[0].at} and {found[1].at}; use its qualified name"
            raise ModelError("ambiguous-name", message, at)
        if not found:
            hint = advice(name, (element.id for element in self.declared[:2000]), "use a requirement's id")
            raise ModelError("unknown-name", f"there is no requirement {name}; {hint}", at)
        return found[0]

    def usages(self, element: Element) -> list[Element]:
        """A definition's usages; the element itself if it has none."""
        return self._usages.get(element) or [element]

    def text(self, requirement: Element) -> str:
        try:
            return next((general.doc for general in self._model.lineage(requirement) if general.doc), "")
        except ModelError:
            return requirement.doc


def declares_requirement(element: Element) -> bool:
    if element.kind != "requirement" or element.role in ("objective", "return"):
        return False
    if element.role:
        return bool(element.name or element.short_name) and not element.references
    return element.modifiers.isdisjoint(("in", "out", "inout", "ref", "end"))


class Expander:
    """Turns requirements into trees for one case."""

    def __init__(self, world: CaseInstances, catalog: Catalog) -> None:
        self._world = world
        self._model = world.model
        self._catalog = catalog
        self._count = 0

    def verified_by(self, case: Instance) -> list[Requirement]:
        """What the objective of a case verifies. Raises ModelError if one of its links leads nowhere."""
        found: list[Requirement] = []
        for objective in self._world.members(case, ("objective",)):
            for link in self._world.members(objective, ("verify",)):
                element = link.element
                target = self._model.general(element.references[0], element) if element.references else element
                if not self._is_requirement(target):
                    raise ModelError("wrong-type", f"{target.title} is not a requirement; verify one", element.at)
                if target.is_definition and target not in self._catalog.counted:
                    found += self.declared(target)
                else:
                    found.append(requirement := self._expand_within(link))
                    if not requirement.credited:  # its result would appear nowhere
                        message = f"{target.title} is not a requirement that coverage counts; verify one that is"
                        raise requirement.problem or ModelError("unsupported", message, element.at)
            for link in parts_of(self._world, objective)[1]:
                if self._is_requirement(link.element) and self._credit(link):  # to require it here is to verify it
                    found.append(self._expand_within(link))
        return found

    def declared(self, element: Element) -> list[Requirement]:
        """A usage, or each usage of a definition, as the model declares it."""
        found = []
        for usage in self._catalog.usages(element):
            try:
                found.append(self._expand_within(self._world.instance_of(usage)))
            except ModelError as problem:
                found.append(Requirement(Instance(usage), usage, problem=problem))
        return found

    def surroundings(self, requirement: Instance) -> list[Instance]:
        """The requirements and the objective that it is part of."""
        found: list[Instance] = []
        outer: Instance | None = requirement
        while outer and (outer := self._world.enclosing(outer)) and outer.element.kind in REQUIREMENT_KINDS:
            found.append(outer)
        if requirement.element.role == "verify" and requirement.parent and requirement.parent not in found:
            found.append(requirement.parent)
        return found

    def _expand_within(self, instance: Instance) -> Requirement:
        try:
            around = self.surroundings(instance)
            assumed = tuple(part for outer in around for part in self._world.members(outer, ("assume",)))
        except ModelError as problem:
            return Requirement(instance, self._credit(instance), problem=problem)
        return self._expand(instance, assumed, ())

    def _expand(self, instance: Instance, outer: tuple[Instance, ...], path: tuple[Element, ...]) -> Requirement:
        element = instance.element
        credited = self._credit(instance)
        self._count += 1
        try:
            if element in path:
                raise ModelError("cycle", f"{element.title} requires itself; break the cycle", element.at)
            if len(path) > MAX_NESTING or self._count > MAX_NESTED:
                message = f"requirements nest more than {MAX_NESTING} deep or {MAX_NESTED} wide; flatten them"
                raise ModelError("too-deep", message, element.at)
            self._refuse_unjudgeable(element)
            assumed, required = parts_of(self._world, instance)
        except ModelError as problem:
            return Requirement(instance, credited, problem=problem)
        assumptions = (*outer, *assumed)
        nested = {part: None for part in required if self._is_requirement(part.element)}
        children = tuple(self._expand(part, assumptions, (*path, element)) for part in nested)
        return Requirement(instance, credited, assumptions, tuple(p for p in required if p not in nested), children)

    def _is_requirement(self, element: Element) -> bool:
        try:
            is_requirement = any(general.kind in REQUIREMENT_KINDS for general in self._model.lineage(element))
        except ModelError:
            is_requirement = element.kind in REQUIREMENT_KINDS
        return is_requirement and "not" not in element.modifiers

    def _refuse_unjudgeable(self, element: Element) -> None:
        refuse_unknown_content(self._model, element)
        for general in self._model.lineage(element):
            if general.value is not None:
                message = f"{general.title} is bound to a value, which is not supported; subset it instead"
                raise ModelError("unsupported", message, general.at)
            if general.result is not None:
                message = f"{general.title} is a constraint where a requirement is needed; write 'require'"
                raise ModelError("wrong-type", message, element.at)
        if element.role == "verify" and element.references and (changed := self._change(element)):
            message = f"this changes {changed.title} in the requirement that it verifies; change the requirement itself"
            raise ModelError("unsupported", message, changed.at)

    def _change(self, link: Element) -> Element | None:
        """A member of `verify r {...}` that makes it a different requirement from r."""
        for member in link.members:
            if member.role == "assume":
                return member
            replaced = self._model.redefinition_chain(member)[1:] if member.role != "subject" else []
            if any(old.result or old.role or (old.value and old.value_kind == "fixed") for old in replaced):
                return member
        return None

    def _credit(self, instance: Instance) -> Element | None:
        element = instance.element
        if element in self._catalog.counted:
            return element
        try:
            if not element.references:
                candidates = self._catalog.definitions(element)
            elif element.role == "verify" or all(member.role == "subject" for member in element.members):
                origin = self._world.origin(instance)
                if origin and origin.element.references and element not in self._model.lineage(origin.element):
                    return self._credit(origin)  # a link to a link
                candidates = [origin.element if origin else self._model.general(element.references[0], element)]
            else:
                candidates = []
        except ModelError:
            return None
        return next((candidate for candidate in candidates if candidate in self._catalog.counted), None)
