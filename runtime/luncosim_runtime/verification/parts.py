"""Which part each measure is about. One part's data never verifies another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from msgspec import Struct

from luncosim_core.diagnostics import NOWHERE, Diagnostic, Location, error
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.casefile import CaseFile
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.occurrences import Occurrences, is_several
from luncosim_runtime.verification.part_trees import counterpart
from luncosim_runtime.verification.scripted import ScriptedCase
from luncosim_sysml import (
    CaseInstances,
    Catalog,
    Element,
    Evaluator,
    Expander,
    Instance,
    Model,
    ModelError,
    Requirement,
)
from luncosim_sysml.elements import REQUIREMENT_KINDS
from luncosim_sysml.instances import Place

Bound = tuple[CaseFile, Binding]
_Overrides = frozenset[tuple[str, str]]  # a case's `set` and `variants`


class _Part(Struct, frozen=True):
    root: Element  # a part that the model names, or the type of a subject that it leaves open
    path: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join((self.root.qualified_name, *self.path))

    @property
    def is_named(self) -> bool:
        return not self.root.is_definition and self.root.role != "subject"

    def holds(self, other: "_Part") -> bool:
        return self.root is other.root and other.path[: len(self.path)] == self.path

    def is_apart_from(self, other: "_Part") -> bool:
        """An open subject may be any part of its type."""
        return self != other and (self.root is other.root or (self.is_named and other.is_named))


class _Use(Struct, frozen=True):
    """A measure, as a requirement reads it."""

    measure: Measure
    feature: Element  # as it was first declared
    part: _Part
    is_subject: bool = True  # else the part only answers for a requirement that has no subject of its type


class Copy(Struct, frozen=True):
    """Two parts that are measured alike, in runs that differ. It is sound if the difference reaches the ports."""

    measured: frozenset[str]  # prims
    changed: frozenset[str]
    problem: Diagnostic


class Satisfiers:
    """The parts that `satisfy` gives as the subject of each counted requirement."""

    def __init__(self, model: Model, catalog: Catalog) -> None:
        self.occurrences = Occurrences(model)
        self._links: dict[Element, list[Element]] = defaultdict(list)
        self._narrowing: dict[Element, list[Element]] = defaultdict(list)  # `satisfy requirement s :> r`
        self.denials: dict[Element, list[Element]] = defaultdict(list)  # `not satisfy`
        for link in (each for each in model.elements if each.role == "satisfy"):
            with suppress(ModelError):  # the gaps say why
                is_denial = "not" in link.modifiers
                target = model.general(link.references[0], link) if link.references else link
                for usage in catalog.usages(target):
                    (self.denials if is_denial else self._links)[usage].append(link)
                for general in link.specializes:
                    (self.denials if is_denial else self._narrowing)[model.general(general, link)].append(link)

    def links(self, world: CaseInstances, requirement: Element | None, parts: Sequence[Instance]) -> Iterator[Element]:
        """Each `satisfy` of the requirement, but those by a part that is known to be none of these."""
        named = [it for part in parts if (it := _part(world, part, {})).is_named]
        for link in (*self._links.get(requirement, ()), *self._narrowing.get(requirement, ())) if requirement else ():
            if _may_be_by(world, link, named):
                yield link

    def of(self, world: CaseInstances, requirement: Element | None, subject: Instance | None = None) -> list[Instance]:
        """Those of the subject's type. One of another, such as a piece of it, only answers for the requirement."""
        found: dict[Instance, None] = {}
        for link in self._links.get(requirement, ()) if requirement else ():
            with suppress(ModelError):
                part = _by(world, link)
                if not subject or _fits(world, part, subject):
                    found[part] = None
        return list(found)

    def each(
        self, world: CaseInstances, requirement: Element | None, subject: Instance | None = None
    ) -> list[Instance]:
        """As `of`, but a `satisfy` within a definition gives a part for each usage of that."""
        parts = self.of(world, requirement, subject)
        return list(dict.fromkeys(each for part in parts for each in self.occurrences.of(world, part)))

    def about(self, world: CaseInstances, requirement: Element | None, subject: Instance) -> list[Instance]:
        """As `each`, or failing those, the parts that satisfy a narrower requirement."""
        found = self.each(world, requirement, subject)
        for link in self._narrowing.get(requirement, ()) if requirement and not found else ():
            with suppress(ModelError):
                if _fits(world, part := _by(world, link), subject):
                    found += self.occurrences.of(world, part)
        return list(dict.fromkeys(found))

    def collections(self, world: CaseInstances, requirement: Element, subject: Instance) -> Iterator[str]:
        """The chains after `by` that lead through a multiplicity, and so to no one part."""
        for link in self._links.get(requirement, ()):
            try:
                _by(world, link)
            except ModelError as problem:
                if problem.diagnostic.code == "unsupported" and link.targets:
                    last = world.instance_of(world.model.general(link.targets[0], link))
                    yield from [str(link.targets[0])] if _fits(world, last, subject) else []


def satisfying_links(model: Model, catalog: Catalog, satisfiers: Satisfiers) -> dict[Element, set[Element]]:
    """What satisfies a requirement satisfies all that it requires."""
    found: dict[Element, set[Element]] = defaultdict(set)
    for requirement in catalog.counted:
        world = CaseInstances(model)
        links = set(satisfiers.links(world, requirement, ()))
        for root in Expander(world, catalog).declared(requirement) if links else ():
            for counted in filter(None, (it.credited for it in root.walk())):
                found[counted] |= links
    return dict(found)


def satisfying_parts(world: CaseInstances, satisfiers: Satisfiers, link: Element) -> dict[str, Instance | None]:
    """Each by its name and its definitions. A name that leads nowhere has no part."""
    found: dict[str, Instance | None] = {}
    try:
        for part in satisfiers.occurrences.of(world, written := _by(world, link)) or [written]:
            types = (it.qualified_name for it in world.model.lineage(part.element) if not it.is_library)
            found[" : ".join((str(_part(world, part, {})), *types))] = part
    except ModelError:
        found |= dict.fromkeys(map(str, link.targets))
    return found


def _fits(world: CaseInstances, part: Instance, subject: Instance) -> bool:
    return world.is_typed(subject) and world.conforms(part, subject)


def _by(world: CaseInstances, link: Element) -> Instance:
    assert link.owner
    part = world.instance_of(link.owner)
    return world.follow(world.resolve(link.targets[0], Place(link.owner, part))) if link.targets else part


def _may_be_by(world: CaseInstances, link: Element, parts: Sequence[_Part]) -> bool:
    with suppress(ModelError):  # the gaps say why
        by = _part(world, _by(world, link), {})
        return not (parts and by.is_named) or any(by.holds(part) or part.holds(by) for part in parts)
    return True


class Parts:
    def __init__(
        self,
        bound: Sequence[Bound],
        scripted: Sequence[tuple[ScriptedCase, Binding]],
        model: Model,
        catalog: Catalog,
        satisfiers: Satisfiers,
    ) -> None:
        self._model, self._catalog = model, catalog
        self.satisfiers = satisfiers
        self._subjects: dict[Element, list[_Part]] = defaultdict(list)  # the named parts that its cases are about
        self.problems: list[Diagnostic] = []
        # For a requirement that several parts satisfy, whether a case is about each.
        self._judged: dict[Element, dict[_Part, bool]] = defaultdict(dict)
        self._collections: dict[Element, dict[str, None]] = defaultdict(dict)  # satisfiers that no case can be about
        self.copies: dict[Location, list[Copy]] = defaultdict(list)  # by case. Only its scene can tell
        by_scene: dict[object, list[tuple[CaseFile, _Use]]] = defaultdict(list)
        for file, binding in bound:
            uses = list(dict.fromkeys(self._uses(file, binding)))
            self._refuse_shared_measures(uses)
            by_scene[file.scene] += ((file, use) for use in uses if use.measure.ports and use.is_subject)
        for filed in by_scene.values():
            self._refuse_shared_ports(filed)
        self._check_scripted(scripted)

    def unjudged(self, requirement: Element) -> list[str]:
        """A reason for each of the several parts that satisfy a requirement, if no case of it is about that part."""
        several = self._collections.get(requirement, {})
        parts = (str(part) for part, is_judged in self._judged.get(requirement, {}).items() if not is_judged)
        return [
            *(f"{name} satisfies it and is several parts; name each, and give each a case" for name in several),
            *(f"{part} satisfies it too; add a case whose subject is that part" for part in parts),
        ]

    def denial(self, requirement: Element) -> Element | None:
        """A `not satisfy` of the requirement, unless it speaks of another part than those that a pass is about."""
        if not (links := self.satisfiers.denials.get(requirement)):
            return None
        world = CaseInstances(self._model)
        satisfying = [_part(world, part, {}) for part in self.satisfiers.of(world, requirement)]
        about = self._subjects.get(requirement) or [part for part in satisfying if part.is_named]
        return next((link for link in links if _may_be_by(world, link, about)), None)

    def feature_of(self, world: CaseInstances, requirement: Requirement, feature: Instance) -> object:
        """Equal for one feature of one named part, in any case. None if the part is not known."""
        owner = _owner(world, feature)
        if not (owner and world.is_typed(world.follow(owner))):
            return None
        part = _part(world, owner, self._given(world, requirement.instance))
        return (part, self._model.redefinition_chain(feature.element)[-1]) if part.is_named else None

    def _uses(self, file: CaseFile, binding: Binding) -> Iterator[_Use]:
        world = binding.world
        for root in binding.requirements:
            for requirement in root.walk():
                with suppress(ModelError):  # judging the requirement says why
                    read = [it for it in binding.reads.get(requirement, ()) if it in binding.measures]
                    subject = world.with_role(requirement.instance, "subject")
                    if subject and requirement.credited:
                        if (part := _part(world, subject, {})).is_named:
                            self._subjects[requirement.credited].append(part)
                        keys = [binding.measures[feature].key for feature in read]
                        self._check_subject(file.case.at, binding, requirement, subject, keys)
                    self._check_carriers(binding, requirement)
                    given = self._given(world, requirement.instance) if read else {}
                    for feature in read:
                        measure, owner = binding.measures[feature], _owner(world, feature)
                        declared = self._model.redefinition_chain(feature.element)[-1]
                        if owner and world.is_typed(world.follow(owner)):
                            yield _Use(measure, declared, _part(world, owner, given))
                        elif feature.parent is requirement.instance:
                            parts = self.satisfiers.each(world, requirement.credited)
                            if len(parts) == 1:  # several share the work, and one value tells of it
                                yield _Use(measure, declared, _part(world, parts[0], {}), is_subject=False)

    def _check_carriers(self, binding: Binding, requirement: Requirement) -> None:
        """One that is written in a part's definition, and reads that part, is asked of each usage."""
        world, credited = binding.world, requirement.credited
        owner = next((it for it in credited.scopes() if it.kind not in REQUIREMENT_KINDS), None) if credited else None
        if not (credited and owner and owner.kind in ("part", "item")):
            return
        reads = [it for it in binding.reads.get(requirement, ()) if it.is_of_part]
        hosts = {outer for it in reads for outer in it.ancestors() if owner in self._model.lineage(outer.element)}
        usages = self.satisfiers.occurrences.of(world, world.instance_of(owner)) if hosts else []
        is_measured = any(it in binding.measures for it in binding.reads.get(requirement, ()))
        for usage in usages:
            part, is_many = _part(world, usage, {}), is_several(world, usage)
            if is_measured and is_many:
                self._collections[credited][str(part)] = None
                continue
            if is_measured:  # an open subject stands for the only one
                is_judged = usage in hosts or not usages[1:]
            else:
                is_judged = usage in hosts or any(_has_values_of(world, usage, host, reads) for host in hosts)
            self._judged[credited][part] = self._judged[credited].get(part, False) or is_judged

    def _check_scripted(self, scripted: Sequence[tuple[ScriptedCase, Binding]]) -> None:
        """A script's verdict is about its case's subject, as a measure is."""
        first: dict[object, tuple[ScriptedCase, _Part]] = {}
        for case, binding in scripted:
            for requirement in (each for root in binding.requirements for each in root.walk()):
                with suppress(ModelError):  # the gaps say why
                    subject = binding.world.with_role(requirement.instance, "subject")
                    if not (subject and requirement.credited):
                        continue
                    self._check_subject(case.location, binding, requirement, subject, None)
                    if (part := _part(binding.world, subject, {})).is_named:
                        verdict = case.scene, case.script, case.channel, requirement.credited
                        rival, its_part = first.setdefault(verdict, (case, part))
                        if rival is not case and part.is_apart_from(its_part) and requirement in binding.requirements:
                            message = f"one verdict would stand for both {its_part} and {part}; give each a channel"
                            self.problems.append(error("two-parts", message, case.location))

    def _given(self, world: CaseInstances, requirement: Instance) -> dict[Instance, Instance]:
        """The one part that satisfies the requirement, or one around it, by the open subject that it stands for."""
        given: dict[Instance, Instance] = {}
        origin = world.origin(requirement)
        for host in (*requirement.ancestors(), *(list(origin.ancestors())[1:] if origin else ())):
            if host.element.kind in REQUIREMENT_KINDS and (subject := world.with_role(host, "subject")):
                counted = next(
                    (each for each in self._model.lineage(host.element) if each in self._catalog.counted), None
                )
                if len(parts := self.satisfiers.each(world, counted, subject)) == 1:
                    given.setdefault(world.follow(subject), parts[0])
        return given

    def _check_subject(
        self, at: Location, binding: Binding, requirement: Requirement, subject: Instance, keys: Sequence[str] | None
    ) -> None:
        """The part that a case judges must be one that the requirement is about. A script has no `keys`."""
        world, credited = binding.world, requirement.credited
        assert credited
        declared = world.with_role(world.instance_of(credited), "subject")
        is_bound = declared and world.value_of(declared)
        meant = [world.follow(declared)] if declared and is_bound else self.satisfiers.each(world, credited, subject)
        judged = world.follow(subject)
        reads_part = any(judged in it.ancestors() for it in binding.reads.get(requirement, ()))
        if not (keys is None or keys or requirement.children or is_bound or reads_part):
            return
        named = {part: each for each in meant if (part := _part(world, each, {})).is_named}
        if not is_bound:
            for written in self.satisfiers.of(world, credited, subject):
                if len(usages := self.satisfiers.occurrences.of(world, written)) > 1:
                    named |= {_part(world, each, {}): each for each in usages}  # also within a definition
            several = [str(_part(world, each, {})) for each in meant if is_several(world, each)]
            self._collections[credited] |= dict.fromkeys(
                [*several, *self.satisfiers.collections(world, credited, subject)]
            )
        if not named:
            return
        # A key that starts at a subject's name, and not at an id, speaks of what the case is about.
        about = [judged]
        names = {each.label for each in self._model.redefinition_chain(subject.element)}
        if world.subject and any(key.partition(".")[0] in names for key in keys or ()):
            about += [part for part in [world.follow(world.subject)] if world.conforms(part, subject)]
        for instance in about:
            part = _part(world, instance, {})
            same = [it for it, each in named.items() if it == part or _specialises(self._model, instance, each)]
            if len(named) > 1:
                self._judged[credited] = (
                    dict.fromkeys(named, False) | self._judged[credited] | dict.fromkeys(same, True)
                )
            # A parent may ask a requirement of any part, unless that has a subject of its own.
            if part.is_named and not same and (is_bound or requirement in binding.requirements):
                message = f"{credited.id} is about {next(iter(named))}, but this case is about {part}; bind them alike"
                self.problems.append(error("two-parts", message, at))

    def _refuse_shared_measures(self, uses: Sequence[_Use]) -> None:
        by_key: dict[Measure, dict[_Part, None]] = defaultdict(dict)
        for use in uses:
            by_key[use.measure][use.part] = None
        for measure, parts in by_key.items():
            apart = (pair for pair in combinations(parts, 2) if pair[0].is_apart_from(pair[1]) or self._unlike(*pair))
            if pair := next(apart, None):
                fix = "give each a measure whose key starts with its requirement's id, or a case of its own"
                message = f"{measure.key} would stand for both {pair[0]} and {pair[1]}; {fix}"
                self.problems.append(error("two-parts", message, measure.at))

    def _unlike(self, one: _Part, other: _Part) -> bool:
        """Subjects of one name whose types have nothing to do with each other."""
        mine, theirs = ({each for each in self._model.lineage(it.root) if each.is_definition} for it in (one, other))
        return not (one.path or other.path or mine <= theirs or theirs <= mine)

    def _refuse_shared_ports(self, uses: Sequence[tuple[CaseFile, _Use]]) -> None:
        """A copied measure whose port was not changed.

        Parts may share a value from their surroundings. That shows in each having a prim of its own besides.
        """
        ports: dict[tuple[_Overrides, _Part], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        copies: dict[object, dict[tuple[_Overrides, _Part], tuple[CaseFile, _Use]]] = defaultdict(dict)
        for file, use in uses:
            key = frozenset((*file.set.items(), *file.variants.items())), use.part
            for prim in _prims(use.measure):
                ports[key][prim].update(use.measure.ports)
            settings = replace(use.measure, key="", at=NOWHERE)
            copies[settings, use.feature].setdefault(key, (file, use))
            copies[settings, use.feature.label, use.measure.at.file].setdefault(key, (file, use))
        for group in copies.values():
            for mine, theirs in combinations(group, 2):
                (file, one), (other_file, other) = group[mine], group[theirs]
                if not _is_copy(one, other, ports[mine], ports[theirs]):
                    continue
                message = f"{other.part} is measured here exactly as {one.part} is at {one.measure.at}"
                changed = frozenset(re.split("[.:]", name)[0] for name, _ in mine[0] ^ theirs[0])
                if not changed:
                    fix = "correct the port. If they share the value, make it one feature in the model"
                    self.problems.append(error("two-parts", f"{message}; {fix}", other.measure.at))
                    break
                message += (
                    f", and the change to {', '.join(sorted(changed))} does not reach that port; correct the port"
                )
                measured = frozenset(port.partition(".")[0] for port in (*one.measure.ports, *one.measure.minus))
                for each in (file, other_file):
                    self.copies[each.case.at].append(
                        Copy(measured, changed, error("two-parts", message, other.measure.at))
                    )


def _is_copy(one: _Use, other: _Use, mine: Mapping[str, set[str]], theirs: Mapping[str, set[str]]) -> bool:
    """With the ports that each part is measured at, by prim."""
    if one.measure == other.measure or not one.part.is_apart_from(other.part):
        return False
    if one.feature is not other.feature and (one.part.holds(other.part) or other.part.holds(one.part)):
        return False  # a whole may take a value from its piece
    if mine.keys() <= theirs.keys() or theirs.keys() <= mine.keys():
        return True
    own = [prim for prim in mine.keys() | theirs.keys() if mine.get(prim) != theirs.get(prim)]
    return any(f"{prim}/".startswith(f"{outer}/") for prim in _prims(one.measure) for outer in own)


def _has_values_of(world: CaseInstances, part: Instance, other: Instance, reads: Sequence[Instance]) -> bool:
    """Whether it has the same for each of the other's features that are read."""
    evaluator = Evaluator(world, {})
    for read in (it for it in reads if other in it.ancestors()):
        own = counterpart(world, read, other, part)
        mine, theirs = own and evaluator.value(own), evaluator.value(read)
        if not (mine and theirs and repr((mine.value, mine.name)) == repr((theirs.value, theirs.name))):
            return False
    return True


def _prims(measure: Measure) -> set[str]:
    return {port.partition(".")[0] for port in measure.ports}


def _specialises(model: Model, instance: Instance, general: Instance) -> bool:
    return instance.element is not general.element and general.element in model.lineage(instance.element)


def _owner(world: CaseInstances, feature: Instance) -> Instance | None:
    """What the feature tells of. A requirement's own attribute tells of its subject."""
    if feature.is_of_part:
        return feature if feature.element.role == "subject" else feature.parent
    hosts = (host for host in feature.ancestors() if host.element.kind in REQUIREMENT_KINDS)
    return next(filter(None, (world.with_role(host, "subject") for host in hosts)), None)


def _part(world: CaseInstances, instance: Instance, given: dict[Instance, Instance]) -> _Part:
    instance = world.follow(instance)
    element = instance.element
    if element.role == "subject":
        if instance in given:
            return _part(world, given[instance], {})
        return _Part(next((each for each in world.model.lineage(element) if each.is_definition), element), ())
    if not instance.parent or instance.parent.element.kind == "verification":
        return _Part(element, ())
    with world.visiting(instance):
        outer = _part(world, instance.parent, given)
    return _Part(outer.root, (*outer.path, element.title))
