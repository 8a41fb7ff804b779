"""What a model says around a requirement without requiring it. Each is judged with it, so that none is dropped."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import reduce

from msgspec.structs import replace

from luncosim_runtime.verification.binding import Binding, Claim
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.part_trees import VALUE_KINDS, counterpart
from luncosim_runtime.verification.parts import Satisfiers
from luncosim_runtime.verification.subjects import unheeded_values
from luncosim_sysml import (
    CaseInstances,
    Catalog,
    Element,
    Evaluator,
    Expander,
    Instance,
    ModelError,
    Requirement,
    feature_type,
)
from luncosim_sysml.elements import CONSTRAINT_KINDS
from luncosim_sysml.slips import features_read
from luncosim_sysml.unbound import UnboundFinder

_ALIKE = 0.7  # of two names, one of which may be the other misspelt
_LIMIT_WORDS = {
    *("min", "max", "minimum", "maximum", "limit", "floor", "ceiling", "lower", "upper", "least", "most"),
    *("threshold", "bound", "required", "allowed", "allowable", "budget", "deadline", "tolerance"),
}
_NOTE_WORDS = {"goal", "desired", "nominal", "typical", "objective"}  # of a number that binds nobody


def with_claims(binding: Binding, catalog: Catalog, satisfiers: Satisfiers) -> Binding:
    return _Reviewer(binding, catalog, satisfiers).binding()


def states_something(element: Element) -> bool:
    """Whether its body gives a value or a constraint, other than its subject."""
    members = (member for member in element.members if member.role != "subject" and member.kind != "metadata")
    return any(each.value or each.result or each.role == "require" for member in members for each in member.walk())


def words_of(name: str) -> set[str]:
    return {it.lower() for it in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


class _Reviewer:
    def __init__(self, binding: Binding, catalog: Catalog, satisfiers: Satisfiers) -> None:
        self._binding, self._catalog, self._satisfiers = binding, catalog, satisfiers
        self._world, self._model = binding.world, binding.world.model
        self._expander = Expander(binding.world, catalog)
        self._measures = dict(binding.measures)
        self._requirements = [each for root in binding.requirements for each in root.walk() if not each.problem]
        self._reads = {each: self._read_by(self._constraints(each)) for each in self._requirements}
        self._around = {each: self._surroundings(each) for each in self._requirements}
        outer = dict.fromkeys(host for hosts in self._around.values() for host in hosts)
        read = [*(it for reads in self._reads.values() for it in reads), *self._read_by(outer)]
        self._used = self._generals(read)

    def binding(self) -> Binding:
        claims: dict[Requirement, list[Claim]] = {}
        doubts: dict[Requirement, list[str]] = {}
        spares: dict[Requirement, list[Instance]] = {}
        for requirement in self._requirements:
            try:
                claims[requirement] = found = list(self._claims(requirement))
                doubts[requirement] = [*self._unread_limits(requirement, found), *self._passed_over(requirement)]
                numbers = self._spare_numbers(requirement, found)
                doubts[requirement] += _forgotten_limits(it for it in numbers if self._may_limit(it))
                unmarked = (it for it in numbers if not words_of(it.element.title) & _NOTE_WORDS)
                spares[requirement] = [it for it in unmarked if _dimension(self._world, it)]
                doubts[requirement] += unheeded_values(
                    self._world, self._satisfiers, requirement, self._reads[requirement]
                )
            except ModelError as problem:
                doubts[requirement] = [f"{problem.diagnostic.message} ({problem.diagnostic.location})"]
        return replace(
            self._binding, measures=self._measures, claims=claims, doubts=doubts, reads=self._reads, spares=spares
        )

    def _constraints(self, requirement: Requirement) -> list[Instance]:
        criterion = self._binding.criteria.get(requirement)
        return [*requirement.assumptions, *requirement.constraints, *([criterion] if criterion else [])]

    def _surroundings(self, requirement: Requirement) -> list[Instance]:
        with suppress(ModelError):  # judging the requirement says why
            return self._expander.surroundings(requirement.instance)
        return []

    def _read_by(self, constraints: Iterable[Instance]) -> list[Instance]:
        """The constraints themselves, and every feature and constraint that they name."""
        finder, found = UnboundFinder(self._world, self._measures), list(constraints)
        for constraint in found:
            with suppress(ModelError):  # judging it says why
                finder.condition(constraint)
        return found + finder.visited

    def _generals(self, instances: Iterable[Instance]) -> set[Element]:
        found: set[Element] = set()
        for instance in instances:
            with suppress(ModelError):
                found.update(self._model.lineage(instance.element))
        return found

    def _members(self, hosts: Iterable[Instance], wanted: tuple[str, ...]) -> list[Instance]:
        found: dict[Instance, None] = {}
        for host in hosts:
            found |= dict.fromkeys(self._world.members(host, wanted))
        return [it for it in found if "abstract" not in it.element.modifiers]

    def _claims(self, requirement: Requirement) -> Iterator[Claim]:
        world = self._world
        inner = [it for it in self._reads[requirement] if it.element.kind in CONSTRAINT_KINDS]
        loose = self._members([requirement.instance, *self._around[requirement]], ("constraint",))
        for constraint in loose + self._members(inner, ("constraint", "require")):
            if constraint.element not in self._used:
                yield Claim(constraint, "a constraint that has no 'require'")
        if world.case and requirement in self._binding.requirements:
            verified = {root.instance for root in self._binding.requirements}
            hosts = [world.case, *world.members(world.case, ("objective",))]
            for constraint in self._members(hosts, ("require", "assert")):
                if constraint not in verified:
                    yield Claim(constraint, "the case's own constraint")
        subject = world.with_role(requirement.instance, "subject")
        parts = self._parts(requirement, subject) if subject else []
        for restated in self._restatements(requirement, parts):
            self._share_measures(requirement.instance, restated)
            yield Claim(restated, "the requirement as its 'satisfy' states it", is_required=True)
        yield from self._unloosened(requirement)
        measured = (it for it in self._reads[requirement] if it in self._measures and it.is_of_part)
        owners = [owner for it in measured for owner in it.ancestors() if owner.element.kind in ("part", "item")]
        for constraint in self._members([*filter(None, [subject]), *parts, *owners], ("assert",)):
            if self._can_judge(constraint):
                yield Claim(constraint, "what the part asserts")

    def _restatements(self, requirement: Requirement, parts: Sequence[Instance]) -> Iterator[Instance]:
        """The requirement within each `satisfy` that has a body: its own, or that of one in which it is nested."""
        path: list[Element] = []
        for outer in requirement.credited.scopes() if requirement.credited else ():
            for link in self._satisfiers.links(self._world, outer, parts):
                if states_something(link) and link not in self._model.lineage(requirement.instance.element):
                    yield reduce(self._world.child, reversed(path), self._world.instance_of(link))
            path.append(outer)
            if not outer.owner or outer.owner.kind != "requirement" or outer.owner.is_definition:
                return

    def _parts(self, requirement: Requirement, subject: Instance) -> list[Instance]:
        """What the subject stands for. An open one is also the one part that satisfies the requirement."""
        part = self._world.follow(subject)
        if part.element.role == "subject":
            named = self._satisfiers.of(self._world, requirement.credited, subject)
            if len(named) == 1:
                self._share_measures(part, named[0])
                return [part, *named]
        return [part]

    def _share_measures(self, one: Instance, same: Instance) -> None:
        shared: dict[Instance, Measure] = {}
        for feature, measure in self._binding.measures.items():
            found = counterpart(self._world, feature, one, same)
            if found and (found.is_of_part or not ((value := self._world.value_of(found)) and value.fixed)):
                shared[found] = measure
        self._measures = shared | self._measures

    def _can_judge(self, constraint: Instance) -> bool:
        """A part may assert much that this case knows nothing of."""
        finder = UnboundFinder(self._world, self._measures)
        try:
            return finder.needs(constraint) == [] and any(it in self._measures for it in finder.visited)
        except ModelError:
            return any(it in self._measures for it in finder.visited)

    def _limits(self, reads: Iterable[Instance]) -> Mapping[Instance, Element]:
        """The limits that the model gives, with where each is given."""
        values = ((it, self._world.value_of(it)) for it in reads if it not in self._measures and not it.is_of_part)
        return {it: value.place.scope for it, value in values if value}

    def _unread_limits(self, requirement: Requirement, claims: Sequence[Claim]) -> Iterator[str]:
        if not (limits := self._limits(self._reads[requirement])):
            return
        used = self._generals(self._read_by(claim.constraint for claim in claims))
        hosts = [requirement.instance, *self._around[requirement], *requirement.constraints]
        hosts += (claim.constraint for claim in claims if claim.is_required)
        for spare in self._members(hosts, VALUE_KINDS):
            element = spare.element
            if element in self._used or element in used or element.value is None or self._model.redefined(element):
                continue
            for limit, declared in limits.items():
                if declared.owner is not element.owner and _may_be_meant_for(self._world, spare, limit):
                    name = limit.element.title
                    yield (
                        f"nothing reads {element.title}, and {name} keeps its inherited value; "
                        f"write ':>> {name} = ...' where it is inherited ({element.at})"
                    )

    def _spare_numbers(self, requirement: Requirement, claims: Sequence[Claim]) -> list[Instance]:
        """Its own that nothing in the model reads."""
        own = self._members([requirement.instance, *requirement.constraints], VALUE_KINDS)
        spares = [it for it in own if it.element.value and it.element not in self._used and it not in self._measures]
        if not spares or not any(it in self._measures for it in self._reads[requirement]):
            return []
        used = self._generals(self._read_by(claim.constraint for claim in claims))
        read = set(features_read(self._model, {it.element.label for it in spares}, or_redefined=False))
        spares = [it for it in spares if read.isdisjoint(self._model.redefinition_chain(it.element))]
        return [it for it in spares if it.element not in used and _dimension(self._world, it) is not None]

    def _may_limit(self, spare: Instance) -> bool:
        """A bare number, such as a rank, limits nothing in a case that measures only quantities."""
        if _dimension(self._world, spare) or ((it := Evaluator(self._world, {}).value(spare)) and it.unit.text):
            return True
        units = (feature_type(self._model, it.element).unit for it in self._measures)
        return not all(it and it.dimension for it in units)

    def _unloosened(self, requirement: Requirement) -> Iterator[Claim]:
        """Its constraints with the limits that it states itself, where `verify r { ... }` gives other numbers."""
        world = self._world
        link = next((it for it in requirement.instance.ancestors() if it.element.role == "verify"), None)
        if not (link and states_something(link.element) and (origin := world.origin(link))):
            return
        copy = Instance(link.element, link.parent)

        def within(instance: Instance) -> Instance:
            path = list(instance.ancestors())
            return reduce(world.child, (it.element for it in reversed(path[: path.index(link)])), copy)

        restored = {}
        for limit, scope in self._limits(self._reads[requirement]).items():
            if link.element in scope.scopes() and link in limit.ancestors() and _dimension(world, limit) is not None:
                stated = counterpart(world, limit, link, origin)
                if stated and _dimension(world, stated) is not None and (value := world.value_of(stated)):
                    restored[within(limit)] = value
        if restored:
            world.bindings(copy).update({it: replace(value, is_dotted=False) for it, value in restored.items()})
            if subject := world.with_role(link, "subject"):
                world.identify(within(subject), subject)
            self._share_measures(link, copy)
            for constraint in (it for it in requirement.constraints if link in it.ancestors()):
                yield Claim(within(constraint), "the limit that the requirement states, which the case replaces,")

    def _passed_over(self, requirement: Requirement) -> Iterator[str]:
        """`verify requirement r : Def;` is a new usage, named or not, with none of the limits that the others state."""
        link, credited = requirement.instance.element, requirement.credited
        if not credited or not (link.role == "verify" or (link.owner and link.owner.role == "objective")):
            return
        is_new = credited is link
        definitions = self._catalog.definitions(link) if is_new else [credited] * credited.is_definition
        taken = {*self._binding.credited(), *self._model.lineage(link)}
        for usage in (it for each in definitions for it in self._catalog.usages(each) if it not in taken):
            is_namesake = is_new and not {link.name, link.short_name}.isdisjoint(
                filter(None, (usage.name, usage.short_name))
            )
            is_lost = not states_something(link) and any(map(states_something, self._usages_behind(usage)))
            if usage.role != "verify" and (is_lost or is_namesake):
                yield f"this leaves out what {usage.id} states; write 'verify {usage.title};' ({link.at})"

    def _usages_behind(self, usage: Element) -> list[Element]:
        """Itself, and the usages that it subsets or redefines."""
        return [it for it in self._model.lineage(usage) if not it.is_definition]


def _forgotten_limits(spares: Iterable[Instance]) -> Iterator[str]:
    """One that is named as a limit may be all that is left of a constraint on something else."""
    for element in (it.element for it in spares if words_of(it.element.title) & _LIMIT_WORDS):
        fix = "require it, or if it is only a note, move it to the doc or to metadata"
        yield f"no constraint reads its limit {element.title}; {fix} ({element.at})"


def _dimension(world: CaseInstances, feature: Instance) -> object:
    """None unless the model gives it a number."""
    with suppress(ModelError):
        if (term := Evaluator(world, {}).value(feature)) and (term.operator, term.sort) == ("constant", "number"):
            return term.unit.dimension
    return None


def _may_be_meant_for(world: CaseInstances, spare: Instance, limit: Instance) -> bool:
    if SequenceMatcher(None, spare.element.title.casefold(), limit.element.title.casefold()).ratio() >= _ALIKE:
        return True
    if (value := world.value_of(limit)) and value.fixed:  # it cannot be redefined, so only its name is a sign
        return False
    with suppress(ModelError):
        one, other = (Evaluator(world, {}).value(it) for it in (spare, limit))
        if one and other and one.unit.text and other.unit.text:
            return (one.unit.dimension, bool(one.unit.rotation)) == (other.unit.dimension, bool(other.unit.rotation))
    return False
