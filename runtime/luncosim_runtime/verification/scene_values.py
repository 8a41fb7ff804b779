"""A run shows nothing of a design whose values it did not have."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import product

from luncosim_core.diagnostics import Location
from luncosim_core.units import GRAVITIES, UnitError, parse_unit
from luncosim_runtime.scene.amounts import converted
from luncosim_runtime.verification.audit import audited
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.claims import with_claims
from luncosim_runtime.verification.design_values import name_key, port_name, quantity_text, read_by
from luncosim_runtime.verification.facts import GRAVITY, PARAMETER, SceneFacts
from luncosim_runtime.verification.part_trees import counterpart, design_number, design_numbers, part_tree
from luncosim_runtime.verification.parts import Satisfiers
from luncosim_runtime.verification.plan import Case, Plan
from luncosim_runtime.verification.ports import Ports
from luncosim_runtime.verification.premises import package_values, premises
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.scripted import ScriptedCase
from luncosim_sysml import CaseInstances, Instance, ModelError, Requirement, Term
from luncosim_sysml.slips import features_read

_SAME = 1e-6  # a scene's `float` has seven digits
_ROUNDED = 1e-3  # a start may be computed
_STANDARD, _ACCELERATION = 9.80665, parse_unit("m/s2").dimension


def _is_gravity(term: Term, size: float) -> bool:
    """To three digits, and either way up."""
    return term.unit.dimension == _ACCELERATION and math.isclose(abs(term.value), size, rel_tol=3.5e-3)


def difference(feature: Instance, term: Term, port: str, number: float, unit: str, within: float = _SAME) -> str | None:
    """Empty if they agree, and None if they are not of one kind."""
    with suppress(ModelError, UnitError, ValueError):
        stated, _, given = quantity_text(term).removesuffix("]").partition(" [")
        if math.isclose(converted(float(stated), given, unit), number, rel_tol=within):
            return ""
        return (
            f"{feature} is {f'{stated} {given}'.strip()}, but {port} is {f'{number:.7g} {unit}'.strip()} in the scene"
        )
    return None


def other_prims(binding: Binding, keys: Collection[str], ports: Ports) -> Iterator[str]:
    """Measures that read one prim, while the prim that has their part's name has the same port.

    So is one that reads the prim of a part beside its own, if that part has the same feature.
    """

    def path(port: str) -> list[str]:
        return [name_key(it) for it in port.partition(".")[0].split("/")]

    for feature, measure in binding.measures.items():
        if measure.key not in keys or not feature.is_of_part or not measure.ports:
            continue
        read = path(measure.ports[0])
        # An open subject may be any part of its type, so its name says nothing.
        for part in (it for it in feature.ancestors() if binding.world.is_part(it) and it.element.role != "subject"):
            name = name_key(part.element.label)
            if not name or any(name in path(it) for it in (*measure.ports, *measure.minus)):
                continue
            for port in ports.namesakes(measure.ports[0]):
                own = path(port)
                is_beside = len(own) == len(read) and _is_swap(binding.world, part, own, read)
                if not (is_beside or (part is feature.parent and own[-1] == name)):
                    continue
                if ports.resolved(replace(measure, ports=(port, *measure.ports[1:]))) != ports.resolved(measure):
                    what = f"{measure.key} is of {part}, but reads {measure.ports[0]} while the scene has {port}"
                    yield f"{what}; correct the port, or name the part as its prim is named ({measure.at})"
            if name not in name_key(measure.ports[0]) and (other := _sibling(binding.world, feature, part, read[-1])):
                what = f"{measure.key} is of {part}, but reads {measure.ports[0]}, which is named as {other} is"
                yield f"{what}; correct the port, or if they share the value, bind one to the other ({measure.at})"


def _is_swap(world: CaseInstances, part: Instance, own: Sequence[str], read: Sequence[str]) -> bool:
    """Whether two paths differ in one name: the part's, or one with the part's where the other has a sibling's."""
    name, differing = name_key(part.element.label), [(a, b) for a, b in zip(own, read, strict=True) if a != b]
    if len(differing) != 1:
        return False
    ((ours, theirs),) = differing
    if ours != name and name in ours and part.parent:
        with suppress(ModelError):  # it is several parts
            others = (name_key(it.element.label) for it in world.members(part.parent, ("part",)))
            return any(it and ours.replace(name, it) == theirs for it in others)
    return ours == name


def _sibling(world: CaseInstances, feature: Instance, part: Instance, name: str) -> Instance | None:
    """The part of that name in the same whole, if it has a value of its own for the feature."""
    with suppress(ModelError):  # it is several parts
        for other in world.members(part.parent, ("part",)) if part.parent else ():
            theirs = counterpart(world, feature, part, other) if name_key(other.element.label) == name else None
            if theirs and world.follow(theirs) is not world.follow(feature):
                return other
    return None


def scripted_doubts(
    plan: Plan, case: ScriptedCase, facts: SceneFacts, requirement: str, read: Mapping[int, str]
) -> Iterator[str]:
    """`read` has the prim of each port that its script read."""
    own = _as_measured(plan, case)
    values = SceneValues(own, facts, {*read.values()})
    for it in _credited(own, requirement):
        yield from values.doubts(it, list(read))


def scripted_values(plan: Plan, case: ScriptedCase, requirement: str) -> list[tuple[str, float]]:
    """Those of the model that its run is held to."""
    own = _as_measured(plan, case)
    stated = map(SceneValues(own, SceneFacts()).stated, _credited(own, requirement))
    return sorted((str(it), term.value) for each in stated for it, term in each.items())


def _as_measured(plan: Plan, case: ScriptedCase) -> Case:
    return Case(case.name, case.scene, None, {}, {}, case.location, None, (), _audited(plan, case.name))


def _credited(case: Case, name: str) -> Iterator[Requirement]:
    every = (it for root in case.binding.requirements for it in root.walk())
    return (it for it in every if it.credited and it.credited.id == name)


@lru_cache(maxsize=16)
def _audited(plan: Plan, case: str) -> Binding:
    satisfiers = Satisfiers(plan.model, plan.catalog)
    return audited(with_claims(plan.bindings[case], plan.catalog, satisfiers), plan.catalog, satisfiers)


class SceneValues:
    FIX = "make them agree, or let the case set the scene's value from the model"

    def __init__(self, case: Case, facts: SceneFacts, watched: Collection[str] = ()) -> None:
        """`watched` has the prims that a script reads, if that gives the verdict."""
        self._case, self._facts, self._watched = case, facts, watched
        self._loose = [it for it in facts.constants if PARAMETER in it or it.endswith(GRAVITY)]
        self._of_ports = sorted(facts.constants.keys() - self._loose)
        self._binding, self._world = case.binding, case.binding.world
        self._numbers, self._granted = cache(self._numbers_of), cache(self._granted_by)

    def stated(self, requirement: Requirement) -> dict[Instance, Term]:
        """The numbers of the model that its run is held to."""
        return self._of_parts(requirement) | self._granted(requirement) | self._gravities(requirement) | self.starts

    @cached_property
    def starts(self) -> dict[Instance, Term]:
        """The initial values (`:=`) of the features that are measured at every moment. A 0 may only hold a place."""
        measures, found = () if self._case.set or self._case.variants else self._binding.measures.items(), {}
        for feature, it in measures:
            is_plain = len(it.ports) == 1 and not (it.take or it.norm or it.minus)
            if is_plain and (term := design_number(self._world, feature)) and not self._world.value_of(feature):
                found[feature] = term
        return {feature: term for feature, term in found.items() if term.value}

    def other_starts(self, probes: Iterable[MeasureProbe]) -> Iterator[str]:
        """Once the run has begun."""
        for probe, (feature, term) in product(probes, self.starts.items()):
            if probe.measure.key != self._binding.measures[feature].key:
                continue
            what, start = f"the start of {probe.measure.ports[0]}", self._facts.start_of(probe.columns[0].slot)
            unit = probe.source.unit.text if probe.source.unit else ""
            if start is not None and (why := difference(feature, term, what, start, unit, _ROUNDED)):
                yield f"{why}; make them agree ({self._place(feature)})"

    def _granted_by(self, requirement: Requirement) -> dict[Instance, Term]:
        """Its premises, and its own numbers that nothing reads, less those of the judged parts."""
        parts = self._binding.parts.get(requirement, ())
        found = (*premises(self._binding, requirement), *self._binding.spares.get(requirement, ()))
        return {it: term for it in found if it.parent not in parts and (term := design_number(self._world, it))}

    def _gravities(self, requirement: Requirement) -> dict[Instance, Term]:
        """Those that it reads, or that stand in a file with it, with its case or with its part, or in one of values."""
        hosts = (requirement.instance, *self._own, *self._binding.parts.get(requirement, ()))
        files = {it.element.at.file for it in hosts} | {it.at.file for it in filter(None, [requirement.credited])}
        reads, others = self._binding.reads.get(requirement, ()), self._requirement_files - files
        return {it: term for it, term in self._all_gravities.items() if it in reads or it.element.at.file not in others}

    @cached_property
    def _requirement_files(self) -> set[str]:
        return {it.at.file for it in self._world.model.elements if it.kind in ("requirement", "verification")}

    @cached_property
    def _all_gravities(self) -> dict[Instance, Term]:
        numbers = ((it, design_number(self._world, it)) for it in package_values(self._world))
        return {it: term for it, term in numbers if term and any(_is_gravity(term, size) for size in GRAVITIES)}

    def _of_parts(self, requirement: Requirement) -> dict[Instance, Term]:
        """The numbers that the model gives the case and the judged parts, and those of other parts that are read."""
        hosts = (*self._own, *self._binding.parts.get(requirement, ()))
        found = {it: term for host in hosts for it, term in self._numbers(host).items()}
        for read in self._binding.reads.get(requirement, ()):
            if read.parent and read.is_of_part and (term := self._numbers(read.parent).get(read)):
                found[read] = term
        return found

    def doubts(self, requirement: Requirement, slots: Sequence[int]) -> Iterator[str]:
        """`slots` are the ports on which its result rests."""
        if not (slots and self._facts.constants):
            return
        stated, gravities = self._of_parts(requirement), self._gravities(requirement)
        reads, given = self._binding.reads.get(requirement, ()), set[str]()
        parts = self._binding.parts.get(requirement, ())
        for feature, term in stated.items():  # the case's come first, and have the last word
            is_own = feature.parent in self._own and self._is_given_by_case(feature)
            ports = self._ports_of(feature, requirement) or self._unowned(feature, stated, parts)
            ports = [it for it in ports or self._as_gravity(feature, stated) if it not in given]
            given.update(ports if is_own else ())
            if not (is_own or feature in reads):
                ports = [it for it in ports if not self._departs(it, requirement)]
            if why := self._disagreement(feature, term, ports, slots):
                yield why
            elif is_own and not (ports or self._watched) and term.unit.dimension and not self._is_used(feature, term):
                fix = "set the scene's value from it, or if it is only a note, move it to the doc or to metadata"
                yield f"the case gives {feature} a value that its run does not have; {fix} ({self._place(feature)})"
        for feature, term in self._granted(requirement).items():
            if why := self._disagreement(feature, term, self._namesakes(feature), slots):
                yield why
        for feature in (it for it in gravities if it not in stated):
            ports = [it for it in self._as_gravity(feature, stated | gravities) if it not in given]
            if why := self._disagreement(
                feature, gravities[feature], [it for it in ports if not self._departs(it, requirement)], slots
            ):
                yield why

    def _disagreement(self, feature: Instance, term: Term, ports: Sequence[str], slots: Sequence[int]) -> str:
        each = {it: difference(feature, term, it, *self._facts.constants[it]) for it in ports}
        found = {it: why for it, why in each.items() if why is not None and feature not in self._sources.get(it, ())}
        bearing = [why for it, why in found.items() if self._facts.leads_to(it, slots)] if any(found.values()) else []
        # Of several prims with one name, the part may be any.
        return f"{bearing[0]}; {self.FIX} ({self._place(feature)})" if bearing and all(bearing) else ""

    def _place(self, feature: Instance) -> Location:
        value = self._world.given_value(feature)
        assert value
        return value.expression.at

    def _namesakes(self, feature: Instance) -> list[str]:
        """On any prim, unless its owner has a prim of its own. Each part has its own mass."""
        key = name_key(feature.element.label)
        if (
            feature.parent
            and feature.is_of_part
            and (key == "mass" or name_key(feature.parent.element.label) in self._prims)
        ):
            return []
        return [*self._by_port.get(key, ()), *self._loose_named(key)]

    def _loose_named(self, key: str) -> list[str]:
        return [it for it in self._loose if name_key(it.replace(PARAMETER, ".").partition(".")[2]) == key]

    @cached_property
    def _own(self) -> list[Instance]:
        world = self._world
        subject = [world.subject] if world.subject and world.subject.element.members else []
        return part_tree(world, [*filter(None, [world.case]), *subject])

    def _numbers_of(self, host: Instance) -> dict[Instance, Term]:
        """One that is measured is held to its measure."""
        return {it: term for it, term in design_numbers(self._world, host).items() if it not in self._binding.measures}

    def _is_given_by_case(self, feature: Instance) -> bool:
        value = self._world.given_value(feature)
        return bool(value and any(it.kind == "verification" for it in value.place.scope.scopes()))

    def _is_used(self, feature: Instance, term: Term) -> bool:
        binding = self._binding
        if any(feature in it for it in (*binding.reads.values(), *self._sources.values())):
            return True
        if any(feature in read_by(self._world, it.constraint) for each in binding.claims.values() for it in each):
            return True
        constants = {**self._facts.constants, "until": (self._case.until or 0.0, "s")}
        return any(difference(feature, term, name, *it) == "" for name, it in constants.items())

    @cached_property
    def _sources(self) -> Mapping[str, Sequence[Instance]]:
        """What the case computes each port's value from."""
        return {port_name(key): read_by(self._world, name) for key, name in self._case.sourced.items()}

    @cached_property
    def _prims(self) -> Mapping[str, set[str]]:
        """By their names."""
        found: dict[str, set[str]] = defaultdict(set)
        for prim in {name.partition(".")[0] for name in self._of_ports}:
            found[name_key(prim.rpartition("/")[2])].add(prim)
        return dict(found)

    @cached_property
    def _by_port(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for name in self._of_ports:
            found[name_key(name.partition(".")[2])].append(name)
        return dict(found)

    def _ports_of(self, feature: Instance, requirement: Requirement) -> list[str]:
        """On its part's prim, the ports of its name, and those that are set from its namesake in something else."""
        assert feature.parent
        label, parts = feature.element.label, self._binding.parts.get(requirement, ())
        ports = list(self._by_port.get(name_key(label), ()))
        for port, sources in self._sources.items():
            is_foreign = sources and sources[-1].element.label == label and sources[-1].parent not in parts
            ports += [port] if is_foreign and port in self._facts.constants else []
        if not ports or feature.parent is self._world.case:
            return ports
        prims = self._prims_of(feature.parent, parts)
        return [it for it in ports if it.partition(".")[0] in prims] or self._of_a_piece(feature, ports, parts)

    def _unowned(self, feature: Instance, stated: Mapping[Instance, Term], parts: Sequence[Instance]) -> list[str]:
        """Gravity, a script's parameter, or a port of the one prim that a script judges, if of no other part."""
        key = name_key(feature.element.label)
        found = self._loose_named(key)
        if len(self._watched) == 1 and key != "mass" and feature.parent and feature.parent.parent not in parts:
            found += (it for it in self._by_port.get(key, ()) if it.partition(".")[0] in self._watched)
        if not found:
            return []
        assert feature.parent
        paths = {it: set(map(name_key, it.partition(".")[0].split("/"))) - {""} for it in found}
        found = [it for it in found if name_key(feature.parent.element.label) in paths[it]]
        values = {(term.value, term.unit.text) for it, term in stated.items() if name_key(it.element.label) == key}
        if not found and len(paths) == len(values) == 1:
            found = list(paths)
        # An open subject stands for the parts that satisfy the requirement.
        own = [it for it in parts if it.parent not in parts] * (feature.parent.element.role == "subject")
        others = self._part_names - {name_key(it.element.label) for part in (feature, *own) for it in part.ancestors()}
        found = [it for it in found if it.endswith(GRAVITY) or others.isdisjoint(paths[it])]
        return [it for it in found if difference(feature, stated[feature], it, *self._facts.constants[it]) is not None]

    def _as_gravity(self, feature: Instance, stated: Mapping[Instance, Term]) -> list[str]:
        """The scene's, if the feature is the gravity of another world, and no other is the scene's."""
        ports, term = [it for it in self._loose if it.endswith(GRAVITY)], stated[feature]
        if not (ports and any(_is_gravity(term, it) for it in GRAVITIES)):
            return []
        if any(_is_gravity(it, self._facts.constants[ports[0]][0]) for it in stated.values()):
            return []
        # The Earth's is also the unit of a load or of a specific impulse.
        is_read = any(features_read(self._world.model, {feature.element.label}, or_redefined=False))
        return [] if _is_gravity(term, _STANDARD) and (is_read or term.value == _STANDARD) else ports

    @cached_property
    def _part_names(self) -> set[str]:
        return {name_key(it.label) for it in self._world.model.elements if it.kind == "part" and not it.is_definition}

    def _of_a_piece(self, feature: Instance, ports: list[str], parts: Sequence[Instance]) -> list[str]:
        """The scene's one port of that name, on a prim within the part's that is no part. Each has its own mass."""
        assert feature.parent
        *outer, own = map(name_key, ports[0].partition(".")[0].split("/"))
        is_within = name_key(feature.parent.element.label) in filter(None, outer)
        is_part = any(name_key(it.element.label) == own for it in parts)
        return ports if is_within and not (ports[1:] or is_part or name_key(feature.element.label) == "mass") else []

    def _prims_of(self, part: Instance, parts: Sequence[Instance]) -> set[str]:
        """Those of its name. Failing that the one at which it is measured, and then those of its type's name."""
        if named := self._prims.get(name_key(part.element.label)):
            return named
        measures = (it for feature, it in self._binding.measures.items() if feature.parent is part)
        measured = {port.partition(".")[0] for it in measures for port in it.ports}
        others = {name_key(it.element.label) for it in parts if it is not part and it.element.role != "subject"}
        if len(measured) == 1:
            *outer, own = map(name_key, min(measured).split("/"))
            if own not in others and name_key(part.element.label) not in outer:  # else it is only a piece of the part
                return measured
        types = (name_key(it.label) for it in self._world.model.lineage(part.element) if it.is_definition)
        return next((self._prims[it] for it in types if it in self._prims and it not in others), set())

    def _departs(self, port: str, requirement: Requirement) -> bool:
        """A case may leave the design on purpose, if another case of the requirement keeps to it."""
        case = self._case
        if port in self._sources or not (case.variants or port in map(port_name, case.set)):
            return False
        return any(requirement.credited in credited and port not in changed for credited, changed in case.baselines)
