"""How each kind of statement bears on the values that a requirement reads. A kind that is not listed bars a pass."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache, cached_property
from string import digits

from luncosim_runtime.verification.binding import Binding, Claim
from luncosim_runtime.verification.design_values import name_key
from luncosim_runtime.verification.part_trees import VALUE_KINDS
from luncosim_sysml import Element, Instance, ModelError, Reference, Requirement
from luncosim_sysml.elements import CALCULATION_KINDS, CASE_KINDS, CONSTRAINT_KINDS, REQUIREMENT_KINDS, Operation
from luncosim_sysml.instances import Place
from luncosim_sysml.slips import features_read
from luncosim_sysml.tokens import words
from luncosim_sysml.unbound import UnboundFinder

# They hold values, or state something of them, and are evaluated.
_EVALUATED = words("""package namespace alias attribute ref enum feature part item port occurrence multiplicity binding
    type classifier class struct datatype""")
_EVALUATED |= REQUIREMENT_KINDS | CONSTRAINT_KINDS | CALCULATION_KINDS | CASE_KINDS
# They give no value to anything: they join, order, show or describe.
_INERT = words("""connection interface connector assoc allocation dependency succession state transition merge decide
    join fork step behavior interaction view rendering metadata metaclass disjoint""")
_WRITING = words("action flow message")  # they change what they name last, and nothing else
_UNREAD_CLAUSES = words("=> crosses conjugates unions intersects differences chains inverse")
_PORTIONS = words("snapshot timeslice portion")
_CHOICES = _PORTIONS | {"variant"}
_STANDING = words("file package part item")  # what these hold is there at all times
_STATING = ("assert", "objective")


class Bearing:
    def __init__(self, binding: Binding) -> None:
        self._binding, self._world, self._model = binding, binding.world, binding.world.model
        self._stating = cache(self._statements)
        self._claims: dict[tuple[Element, Instance], tuple[Claim, set[Instance]] | None] = {}

    def on(self, requirement: Requirement, parts: Sequence[Instance]) -> Iterator[Claim | str]:
        """`parts` are those that it is judged on."""
        reads = self._binding.reads[requirement]
        path = dict.fromkeys(outer for it in reads for outer in it.ancestors())
        judged = dict.fromkeys(parts)
        own = dict.fromkeys(it for host in path | judged for it in self._stating(host) if it[0].kind == "binding")
        yield from (found[0] for it in own if (found := self._claim(*it)))
        values, around = {it for it in reads if it.is_of_part}, [*self._elsewhere]
        for host in (it for it in path if it.is_of_part or it in judged):
            around += self._within(host) if host in judged else self._stating(host)
        for it in dict.fromkeys(it for it in around if it not in own and it[1] not in judged):
            if (found := self._claim(*it)) and not values.isdisjoint(found[1]):
                # What a state or an action asserts of a measure holds only while that lasts.
                is_passing = it[1].element.kind in _INERT | _WRITING
                yield from [found[0]] * (not is_passing or found[1].isdisjoint(self._binding.measures))
        # A measure shows what became of a value, whatever the model does to it.
        given = [it for it in self._binding.reads[requirement] if it not in self._binding.measures]
        views = [*self._views, *filter(None, (self._taker(*it) for it in own))]
        for step in dict.fromkeys(outer for it in given for outer in it.ancestors()):
            yield from self._unevaluated(step)
            if step.parent and step.is_of_part:
                yield from self._other_values(step, step.parent, [it for it, of in views if of is step.parent])
                yield from self._near_misses(step, step.parent)
            value = self._world.value_of(step) if any(of is step for _, of in views) else None
            for view in (it for it, of in views if of is step and value and it.value):
                is_dotted = any(it.steps[1:] for it in view.redefines)
                if value and (is_dotted or (view.value_kind == "default" and not value.fixed)):
                    yield f"this gives {step} a second value; give it one, where it is declared ({view.at})"

    def _members(self, holder: Instance) -> Iterator[Element]:
        return (it for owner in self._model.lineage(holder.element) for it in owner.members)

    def _statements(self, host: Instance) -> list[tuple[Element, Instance]]:
        stated = (it for it in self._members(host) if it.kind == "binding" or it.role in _STATING)
        return [(it, host) for it in stated if it.role != "assert" or it.kind in CONSTRAINT_KINDS]

    def _within(self, part: Instance) -> Iterator[tuple[Element, Instance]]:
        """What its states, actions and connections state."""
        for it in self._members(part):
            if it.kind in _INERT | _WRITING and it.kind != "metadata" and not it.is_definition:
                with suppress(ModelError):  # the check of the model says why
                    yield from self._statements(self._world.child(part, it))

    @cached_property
    def _standing(self) -> list[Element]:
        """All that the model says there is, outside any definition, requirement or behaviour."""
        usages = (it for it in self._model.elements if not it.is_definition and "abstract" not in it.modifiers)
        return [it for it in usages if all(o.kind in _STANDING and not o.is_definition for o in list(it.scopes())[1:])]

    @cached_property
    def _elsewhere(self) -> list[tuple[Element, Instance]]:
        found = []
        for element in (it for it in self._standing if it.kind in _STANDING | CASE_KINDS - {"verification"}):
            with suppress(ModelError):  # the check of the model says why
                found += self._statements(self._world.instance_of(element))
        return found

    @cached_property
    def _views(self) -> list[tuple[Element, Instance]]:
        """Declarations that speak of something which is declared elsewhere, each with that."""
        found = []
        for it in (it for it in self._standing if not it.role and it.kind in (*VALUE_KINDS, "part", "item")):
            named = [*it.references, *(it.specializes if it.modifiers & _PORTIONS else ())]
            named += [it.value] if isinstance(it.value, Reference) else []
            reaching = [each for each in it.redefines if each.steps[1:] and it.value]
            for name in (*(named if it.members else ()), *reaching):
                with suppress(ModelError):  # it names nothing that is read
                    assert it.owner
                    host = self._world.instance_of(it.owner)
                    other = self._world.resolve(name, Place(it.owner, host))
                    found += [(it, other)] * (name not in reaching or host not in other.ancestors())
        return found

    def _taker(self, link: Element, host: Instance) -> tuple[Element, Instance] | None:
        """The end of a binding that has taken the other's value, and that other."""
        assert link.owner
        names = (*link.sources, *link.targets)
        with suppress(ModelError):  # one that gives a value that is read meets the same error there
            ends = [self._world.resolve(it, Place(link.owner, host)) for it in names]
            for near, far, name in zip(ends, reversed(ends), reversed(names), strict=True):
                if (value := self._world.value_of(near)) and value.expression is name:
                    return near.element, far
        return None

    def _claim(self, statement: Element, host: Instance) -> tuple[Claim, set[Instance]] | None:
        """With all that it reads. None if the model and the measures do not give all of that."""
        if (statement, host) not in self._claims:
            self._claims[statement, host] = None
            claim, finder = None, UnboundFinder(self._world, self._binding.measures)
            try:
                claim = self._stated(statement, host)
                is_known = claim is not None and finder.needs(claim.constraint) == []
            except ModelError as problem:  # any other is met again by what reads the same value
                is_known = problem.diagnostic.code == "unit-mismatch"
            if claim and is_known:
                self._claims[statement, host] = claim, set(finder.visited)
        return self._claims[statement, host]

    def _stated(self, statement: Element, host: Instance) -> Claim | None:
        world = self._world
        if statement.kind != "binding":
            is_held = host.element.kind != "package"
            instance = world.child(host, statement) if is_held else world.instance_of(statement)
            what = "the objective of" if statement.role == "objective" else "an assertion in"
            return Claim(instance, f"{what} {host.element.title}")
        ends = (*statement.sources, *statement.targets)
        if len(ends) != 2 or self._taker(statement, host):
            return None
        equal = Element("attribute", statement.at, "bind", value=Operation("==", ends, statement.at))
        equal.owner = statement.owner
        return Claim(Instance(equal, host), f"'bind {ends[0]} = {ends[1]}'")

    @cached_property
    def _unapplied(self) -> dict[Element, Element]:
        """Each feature or type that a statement would change, if that were evaluated."""
        found = {}
        for element in (it for it in self._model.elements if it.kind not in _EVALUATED | _INERT):
            changed: Sequence[Reference] = element.targets if element.kind in _WRITING else element.sources
            if not changed and element.kind not in _WRITING and element.owner:
                found[element.owner] = element
            for reference in changed:
                with suppress(ModelError):  # it names nothing that is read
                    found[self._model.resolve(reference, element)] = element
        return found

    def _unevaluated(self, step: Instance) -> Iterator[str]:
        for general in self._model.lineage(step.element):
            if clause := min(general.modifiers & _UNREAD_CLAUSES, default=""):
                yield f"'{clause}' is not evaluated; give {general.title} its value with '=' ({general.at})"
            if not (statement := self._unapplied.get(general)):
                continue
            if statement.kind not in _WRITING:
                fix = f"state it in the declaration of {general.title}"
                yield f"a '{statement.kind}' statement is not evaluated; {fix} ({statement.at})"
            elif not self._world.is_part(step):
                yield f"this {statement.kind} changes {step}, and is not run; measure that value ({statement.at})"

    def _other_values(self, step: Instance, holder: Instance, views: Sequence[Element]) -> Iterator[str]:
        """Those that its holder has in a variant, at some time, or under another name."""
        if not _CHOICES.isdisjoint(step.element.modifiers):  # that one is what is read
            return
        own, label = set(self._model.lineage(holder.element)), step.element.label
        for other in (it for it in (*self._members(holder), *views) if it not in own and not it.is_definition):
            word = min(other.modifiers & _CHOICES, default="")
            if word == "variant" and "variant" in holder.element.modifiers:
                continue
            if word or other in views:
                named = [self._model.general(it, other) for it in other.references]
                bodies = (it for each in (other, *named) for it in self._model.lineage(each) if it not in own)
                members = [it for body in bodies for it in body.members]
            elif other.kind in ("state", "action") and not (other.types or other.specializes or other.references):
                members = [it for it in other.members if it.redefines]
            else:
                continue
            for member in members:
                names = {member.name, *(Reference(it.steps[:1]).last_name for it in member.redefines)}
                if label in names and (member.types or any(it.value for it in member.walk())):
                    what = f"the {word or other.kind} {other.title} has its own {label}"
                    yield f"{what}; make that a typed part that the requirement reads, or remove it ({member.at})"

    def _near_misses(self, step: Instance, holder: Instance) -> Iterator[str]:
        """A new feature that nothing reads, one keystroke from an inherited one that is read."""
        name, inherited = step.element.label, step.element.owner
        for owner in self._model.lineage(holder.element):
            if owner is inherited or inherited not in self._model.lineage(owner):
                continue
            for spare in (it for it in owner.members if it.kind in (*VALUE_KINDS, "part", "item") and it.name):
                if not _is_slip(spare.name, name) or spare.redefines or spare.specializes:
                    continue
                is_stated = any(it.value for it in spare.walk()) or (spare.kind == "part" and spare.types)
                if is_stated and spare not in features_read(self._model, {spare.name}):
                    fix = f"write ':>> {name}' if that is meant, or else give it another name"
                    yield f"nothing reads {spare.name}, and {step} keeps its inherited value; {fix} ({spare.at})"


def _is_slip(written: str, name: str) -> bool:
    """`wheel2` and `wheelB` are others of a series."""
    if name_key(written) == name_key(name):
        return written != name
    stems = {it[:-1] if it[-1:].isupper() else it.rstrip(digits) for it in (written, name)}
    one, other = name_key(written), name_key(name)
    shared = sum(it.size for it in SequenceMatcher(None, one, other).get_matching_blocks())
    return len(stems) > 1 and len(other) > 3 and max(len(one), len(other)) - shared <= 1
