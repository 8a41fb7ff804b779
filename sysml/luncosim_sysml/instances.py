"""Features in context. One declared `mass` is a different value in each part and each requirement that has it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_sysml.elements import (
    CALCULATION_KINDS,
    CASE_KINDS,
    CONSTRAINT_KINDS,
    NAMESPACE_KINDS,
    REQUIREMENT_KINDS,
    Constant,
    Element,
    Expression,
    ModelError,
    QualifiedName,
    Reference,
)
from luncosim_sysml.model import Model, is_parameter

MAX_CHAIN = 64
_VALUE_KINDS = ("attribute", "ref", "enum", "feature")
_STATEMENT_KINDS = REQUIREMENT_KINDS | CONSTRAINT_KINDS | CALCULATION_KINDS | CASE_KINDS


@dataclass(eq=False, slots=True)
class Instance:
    """The most specific declaration of a feature, within the instance that has it."""

    element: Element
    parent: Instance | None = None
    children: dict[Element, Instance] = field(default_factory=dict)
    # Values given to its features from outside their declarations: by a call, a `bind` or a redefined chain.
    bindings: dict[Instance, Value] | None = None

    def ancestors(self) -> Iterator[Instance]:
        """Itself, then each parent outwards."""
        instance: Instance | None = self
        while instance:
            yield instance
            instance = instance.parent

    @property
    def is_of_part(self) -> bool:
        """Whether it tells of the system, and is not a requirement's, a formula's or a package's own value."""
        for outer in self.ancestors():
            if outer.element.role == "subject":
                return True
            if outer is not self and outer.element.kind not in _VALUE_KINDS:
                return outer.element.kind not in _STATEMENT_KINDS
        return False

    def __repr__(self) -> str:
        """Its path as a case file would write it, without the case and its objective."""
        own, *outer = (instance.element for instance in self.ancestors())
        shown = [element for element in outer if element.kind != "verification" and element.role != "objective"]
        return ".".join(element.title for element in reversed([own, *shown]))


class Place(Struct, frozen=True):
    """Where an expression is written, and the instance of that element for which it is read."""

    scope: Element
    instance: Instance


class Value(Struct, frozen=True):
    expression: Expression
    place: Place
    fixed: bool = True
    is_dotted: bool = False  # given by `:>> a.b = ...`


class CaseInstances:
    """The instances of one case. Requirements that bind no subject of their own take the case's."""

    def __init__(self, model: Model, case: Element | None = None) -> None:
        self.model = model
        self._roots: dict[Element, Instance] = {}
        self._redefiners: dict[Element, dict[Element, Element]] = {}
        self._connectors: dict[Element, list[Element]] = {}
        self._free_subjects: dict[tuple[object, ...], Instance] = {}
        self._members: dict[tuple[Instance, tuple[str, ...]], list[Instance]] = {}
        self._followed: dict[Instance, Instance] = {}
        self._identified: dict[Instance, Instance] = {}
        self._replaced: dict[Instance, list[Value]] = {}  # dotted values that a later one took the place of
        self._singled: set[Instance] = set()
        self._busy: set[Instance] = set()
        self.case = self.instance_of(case) if case else None
        self.subject = self.with_role(self.case, "subject") if self.case else None

    def instance_of(self, element: Element) -> Instance:
        """The element as it stands in the model, outside any use of it."""
        owner = element.owner
        if owner and _has_features(owner) and not element.is_definition and element.kind != "enum":
            return self.child(self.instance_of(owner), element)
        if element not in self._roots:
            self._roots[element] = Instance(element)
        return self._roots[element]

    def child(self, parent: Instance, feature: Element) -> Instance:
        """The parent's instance of an owned or inherited feature, as the parent redefines it."""
        if feature not in parent.children:
            lineage = self.model.lineage(parent.element)
            found = [redefiner for owner in lineage if (redefiner := self._redefiners_in(owner).get(feature))]
            specific, *rivals = self.model.most_specific(found or [feature])
            if rivals:
                message = f"{feature.title} is redefined at both {specific.at} and {rivals[0].at}; redefine both in one"
                raise ModelError("ambiguous-name", message, parent.element.at)
            self._refuse_hiding(parent, specific)
            parent.children[feature] = parent.children.setdefault(specific, Instance(specific, parent))
        return parent.children[feature]

    def with_role(self, instance: Instance, role: str) -> Instance | None:
        feature = self.model.with_role(instance.element, role)
        return self.child(instance, feature) if feature else None

    def members(self, instance: Instance, wanted: tuple[str, ...]) -> list[Instance]:
        """Its owned and inherited features of those roles or kinds, the inherited ones first."""
        if (instance, wanted) not in self._members:
            features = (
                member
                for owner in reversed(self.model.lineage(instance.element))
                for member in owner.members
                if not member.is_definition and (member.role or member.kind) in wanted
            )
            self._members[instance, wanted] = list(dict.fromkeys(self.child(instance, each) for each in features))
        return self._members[instance, wanted]

    def named_member(self, instance: Instance, name: str, at: Location, *, of_each: bool = False) -> Instance | None:
        """The feature of that name in whatever the instance stands for, or `of_each` thing that it holds."""
        target = self.follow(instance)
        if not of_each and instance not in self._singled:
            self.refuse_collection(target, at)
        declared = self.model.member(instance.element, name, at) if target is not instance else None
        if declared and declared.owner not in self.model.lineage(target.element):
            # The stand-in adds or redefines this feature. Its own value holds; without one it is the target's.
            own = self.child(instance, declared)
            if self.value_of(own) or not self.model.member(target.element, name, at):
                return own
            declared = None
        feature = declared or self.model.member(target.element, name, at)
        return self.child(target, feature) if feature and not feature.is_library else None

    def resolve(self, reference: Reference, place: Place) -> Instance:
        instance = self._resolve_first(reference.steps[0], place, reference.at)
        for step in reference.steps[1:]:
            name = step.label if isinstance(step, Element) else step[-1]
            found = self.named_member(instance, name, reference.at)
            if found is None:
                raise self.model.no_member(instance.element, name, reference.at)
            instance = found
        return instance

    def value_of(self, instance: Instance) -> Value | None:
        """The value that the model gives. An initial value (`:=`) says nothing about later times, so it is none."""
        dotted: list[Value] = []
        for ancestor in instance.ancestors():
            if ancestor is not instance and (bound := self.bindings(ancestor).get(instance)):
                if not bound.is_dotted:
                    return dotted[0] if dotted else bound
                dotted.insert(0, bound)
        declared = self._declared_value(instance)
        if not dotted:
            return declared
        # A whole has the last word on its parts, unless what specialises that whole redefines them again.
        found = dotted[0]
        for other in filter(None, (*dotted[1:], declared)):
            scope = found.place.scope
            if any(it is not scope and scope in self.model.lineage(it) for it in other.place.scope.scopes()):
                found = other
        return found

    def given_value(self, instance: Instance) -> Value | None:
        """As `value_of`, or else its initial value."""
        chain = self.model.redefinition_chain(instance.element)
        initials = (Value(it.value, Place(it, instance), fixed=False) for it in chain if it.value is not None)
        return self.value_of(instance) or next(initials, None)

    def overridden(self, instance: Instance) -> list[Value]:
        """The fixed values that a redefinition has put another in place of. KerML allows that only of a default."""
        value, found = self.value_of(instance), list(self._replaced.get(instance, ()))
        if value and is_parameter(instance.element) and value.place.instance is not instance:  # it is an argument
            return []
        bound = (self.bindings(outer).get(instance) for outer in list(instance.ancestors())[1:])
        found += (it for it in bound if it and it.is_dotted)
        for general in self.model.redefinition_chain(instance.element):
            if general.value is not None:
                found.append(Value(general.value, Place(general, instance), fixed=general.value_kind == "fixed"))
        return [it for it in found if it.fixed and not (value and it.expression is value.expression)]

    def follow(self, instance: Instance) -> Instance:
        """What the instance stands for, if it is a subject or its value names another feature."""
        if instance in self._identified:
            return self._identified[instance]
        if instance not in self._followed:
            with self.visiting(instance):
                value = self.value_of(instance)
                if value and isinstance(value.expression, Reference):
                    target = self.follow(self.resolve(value.expression, value.place))
                elif not value and instance.element.role == "subject":
                    target = self._default_subject(instance)
                else:
                    target = instance
            self._followed[instance] = target
        return self._followed[instance]

    def identify(self, instance: Instance, target: Instance) -> None:
        """Make one instance stand for another."""
        self._identified[instance] = self.follow(target)
        self._followed.clear()  # others may have been reached through it

    def single_out(self, parameter: Instance, member: Instance) -> None:
        """Make a body's input stand for any one of the like things that a feature holds."""
        self._singled.add(parameter)
        self._identified[parameter] = self.follow(member)

    def origin(self, instance: Instance) -> Instance | None:
        """The usage that `verify r`, `require r` or `:> r` is another view of."""
        element = instance.element
        for reference in element.references + element.specializes:
            target = self.model.general(reference, element)
            if not (target.is_definition or target.is_library):
                place = self.outward(Place(element, instance), by_origin=False)
                if len(reference.steps) == 1:
                    return self._qualified(target, reference.steps[0], place, reference.at)
                return self.resolve(reference, place)
        return None

    def outward(self, place: Place, by_origin: bool = True) -> Place:
        """The place one level out: the scope's owner, and the instance of it that is meant."""
        owner = place.scope.owner or place.scope
        if by_origin and place.scope is not place.instance.element:
            origin = self.origin(place.instance)
            if origin and origin is not place.instance and place.scope in self.model.lineage(origin.element):
                return self.outward(Place(place.scope, origin))
        if _has_features(owner):
            subject = [self.follow(self.subject)] if self.subject and owner.kind in ("part", "item") else []
            for instance in (*list(place.instance.ancestors())[1:], *subject):
                if owner in self.model.lineage(instance.element):
                    return Place(owner, instance)
        return Place(owner, self.instance_of(owner))

    def enclosing(self, requirement: Instance) -> Instance | None:
        """The requirement or case that a requirement is part of. To verify `spec.part` is to verify it within spec."""
        origin = self.origin(requirement) if requirement.element.role == "verify" else None
        if origin and origin.parent and origin.parent.element.kind in REQUIREMENT_KINDS:
            return origin.parent
        parent = requirement.parent
        return parent if parent and parent.element.kind in REQUIREMENT_KINDS | CASE_KINDS else None

    def is_typed(self, instance: Instance) -> bool:
        """Whether the model says anything about what the instance is."""
        return any(general.types or general.members for general in self.model.lineage(instance.element))

    def is_part(self, instance: Instance) -> bool:
        """A redefinition need not repeat the keyword."""
        return any(general.kind in ("part", "item", "port") for general in self.model.lineage(instance.element))

    def conforms(self, instance: Instance, wanted: Instance) -> bool:
        """Whether the instance has every type that the other is declared with."""
        lineage = self.model.lineage(instance.element)
        types = [general for general in self.model.lineage(wanted.element) if general.is_definition]
        if not types and any(general.is_library for general in self.model.lineage(wanted.element)):
            return not any(general.is_definition and general.kind != "attribute" for general in lineage)
        return all(general in lineage for general in types)

    def refuse_collection(self, instance: Instance, at: Location) -> None:
        """A part that subsets several, and states no multiplicity, is one."""
        element = instance.element
        is_part = self.is_part(instance) and not element.references
        generals = self.model.redefinition_chain(element) if is_part else self.model.lineage(element)
        first = next((general for general in generals if general.multiplicity), None)
        if first and not (isinstance(upper := first.multiplicity[-1], Constant) and upper.value == 1):
            each = f"{element.title}.ATTRIBUTE" if self.is_part(instance) else element.title
            fix = f"write sum({each}), which counts each of them, or take their min or max"
            message = f"{instance} holds several values; {fix}, or name each as a feature"
            raise ModelError("unsupported", message, at)

    @contextmanager
    def visiting(self, instance: Instance) -> Iterator[None]:
        element = instance.element
        if instance in self._busy:
            raise ModelError("cycle", f"the value of {element.title} depends on itself; break the cycle", element.at)
        if len(self._busy) > MAX_CHAIN:
            message = f"{element.title} is reached through more than {MAX_CHAIN} other values; shorten the chain"
            raise ModelError("too-deep", message, element.at)
        self._busy.add(instance)
        try:
            yield
        finally:
            self._busy.discard(instance)

    def _declared_value(self, instance: Instance) -> Value | None:
        chain = self.model.redefinition_chain(instance.element)
        for feature in chain:
            place = Place(feature, instance)
            if feature.value is not None:
                initial = feature.value_kind == "initial"
                return None if initial else Value(feature.value, place, fixed=feature.value_kind == "fixed")
            if feature.references and not feature.role:
                return Value(feature.references[0], place)
        return None

    def _resolve_first(self, step: QualifiedName | Element, place: Place, at: Location) -> Instance:
        element = self.model.resolve_step(step, place.scope, at)
        if element is place.scope and (element.role == "subject" or is_parameter(element)):
            # `in mass = mass` can only mean the mass further out.
            place = self.outward(self.outward(place))
            element = self.model.resolve_step(step, place.scope, at)
        return self._qualified(element, step, place, at)

    def _qualified(self, element: Element, step: QualifiedName | Element, place: Place, at: Location) -> Instance:
        """`r::limit` is the limit as r has it, wherever that is declared."""
        if isinstance(step, tuple) and len(step) > 1 and step[-2] != "$" and not element.is_definition:
            qualifier = self.model.resolve_step(step[:-1], place.scope, at)
            if _has_features(qualifier) and not qualifier.is_definition and qualifier not in place.scope.scopes():
                return self.child(self.follow(self._featured(qualifier, place)), element)
            if qualifier.is_definition and qualifier.kind != "enum" and qualifier is not element.owner:
                return self.child(self._host(qualifier, place), element)
        return self._featured(element, place)

    def _featured(self, element: Element, place: Place) -> Instance:
        owner = element.owner
        if owner is None or not _has_features(owner) or element.is_definition or element.kind == "enum":
            return self.instance_of(element)
        host = self._host(owner, place)
        if host.element.role == "subject" and host not in self._busy and element.label:
            return self.named_member(host, element.label, element.at) or self.child(host, element)
        return self.child(host, element)

    def _host(self, owner: Element, place: Place) -> Instance:
        """The instance of `owner` that an expression at this place is within."""
        while _has_features(place.scope):
            if owner in self.model.lineage(place.scope):
                return place.instance
            place = self.outward(place)
        return self.instance_of(owner)

    def _default_subject(self, subject: Instance) -> Instance:
        outer = subject.parent
        given = None
        while outer and not given and (outer := self.enclosing(outer)):
            given = self.with_role(outer, "subject")
        given = given or self.subject
        if given and given is not subject:
            target = self.follow(given)
            if self.is_typed(target) and self.conforms(target, subject):
                return target
            if any(general.is_definition for general in self.model.lineage(target.element)):
                message = f"the subject {subject.element.title} is given {target}, which is of another type; bind it"
                raise ModelError("wrong-subject", message, subject.element.at)
        element = subject.element
        if element.members or not element.types:
            return subject
        # With nothing to take it from, subjects of one name and type are one thing.
        key = (element.label, *list(self.model.lineage(element))[1:])
        first = self._free_subjects.setdefault(key, subject)
        return self._identified.get(first, first)

    def _redefiners_in(self, owner: Element) -> dict[Element, Element]:
        """Each feature that the owner declares or redefines, and the member that does so."""
        if owner not in self._redefiners:
            found: dict[Element, Element] = {}
            for member in owner.members:
                if _redefines_chain(member):
                    continue
                try:
                    chain = self.model.redefinition_chain(member)
                except ModelError:
                    if member.value is None and member.result is None and not member.members:
                        continue  # it changes no value, so a mistake in it matters only if it is used
                    raise
                for feature in chain:
                    if found.setdefault(feature, member) is not member and not feature.is_library:
                        message = f"{feature.title} is redefined twice in {owner.title}; remove one"
                        raise ModelError("ambiguous-name", message, member.at)
            self._redefiners[owner] = found
        return self._redefiners[owner]

    def _refuse_hiding(self, parent: Instance, feature: Element) -> None:
        if feature.owner is parent.element or feature.role or feature.kind not in ("attribute", "ref", "part", "item"):
            return
        visible = self.model.member(parent.element, feature.label, feature.at) if feature.label else None
        if visible and visible.owner and feature not in self.model.redefinition_chain(visible):
            message = f"{visible.title} hides an inherited feature without redefining it; write ':>> {visible.title}'"
            raise ModelError("ambiguous-name", message, visible.at)

    def bindings(self, instance: Instance) -> dict[Instance, Value]:
        if instance.bindings is None:
            instance.bindings = {}  # the ends are resolved as if nothing were bound yet
            try:
                for owner in reversed(self.model.lineage(instance.element)):
                    for member in self._connectors_in(owner):
                        self._bind(instance.bindings, member, Place(owner, instance))
            except ModelError:
                instance.bindings = None
                raise
        return instance.bindings

    def _connectors_in(self, owner: Element) -> list[Element]:
        if owner not in self._connectors:
            self._connectors[owner] = [
                member
                for member in owner.members
                if (member.kind == "binding" and member.targets) or _redefines_chain(member)
            ]
        return self._connectors[owner]

    def _bind(self, bindings: dict[Instance, Value], member: Element, place: Place) -> None:
        busy, self._busy = self._busy, set()  # an end may run through the very feature whose value is wanted
        try:
            if member.kind != "binding":
                if member.value is not None:
                    target = self.resolve(member.redefines[0], place)
                    if place.instance not in target.ancestors():
                        raise _reaches_out(member)
                    if target in bindings:
                        self._replaced.setdefault(target, []).append(bindings[target])
                    bindings[target] = Value(member.value, place, fixed=member.value_kind == "fixed", is_dotted=True)
                elif any(it.value or it.result for it in member.walk()) or (member.types and member.kind == "part"):
                    message = "a dotted redefinition can only give a value; redefine each part on the way in braces"
                    raise ModelError("unsupported", message, member.at)
                return
            ends = [(self.resolve(end, place), end) for end in (*member.sources, *member.targets)]
        finally:
            self._busy = busy
        # A binding has no direction. The end that the model leaves open takes the other's value.
        open_ends = [
            (near, far)
            for (near, _), (_, far) in zip(ends, reversed(ends), strict=True)
            if not ((value := bindings.get(near) or self._declared_value(near)) and value.fixed)
        ]
        for near, far in open_ends:
            if place.instance in near.ancestors():
                bindings[near] = Value(far, place)
                self._followed.pop(near, None)
                return
        if open_ends:
            raise _reaches_out(member)


def _reaches_out(member: Element) -> ModelError:
    message = "this gives a value to a feature of something else, which is not supported; set it where it is declared"
    return ModelError("unsupported", message, member.at)


def _has_features(element: Element) -> bool:
    return element.kind not in NAMESPACE_KINDS and element.kind not in ("file", "library")


def _redefines_chain(member: Element) -> bool:
    return bool(member.redefines) and len(member.redefines[0].steps) > 1
