"""Ties a case file to the model: what it verifies, with which criteria, and which feature each measure supplies."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error
from luncosim_runtime.verification.casefile import CaseFile, ModelName
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.ports import is_same_unit
from luncosim_sysml import (
    CaseInstances,
    Catalog,
    Element,
    Expander,
    Instance,
    Model,
    ModelError,
    Reference,
    Requirement,
)
from luncosim_sysml.elements import CONSTRAINT_KINDS, Expression
from luncosim_sysml.in_place import free_values, linked, names_in, read_expression
from luncosim_sysml.instances import Place, Value
from luncosim_sysml.library import CONSTANTS

_MEASURABLE_KINDS = ("attribute", "ref", "enum", "feature")


class Claim(Struct, frozen=True):
    """A constraint that bears on a requirement, and is not one of its own."""

    constraint: Instance
    what: str
    is_required: bool = False  # its violation fails the requirement, where another's only keeps it from passing


class Binding(Struct, frozen=True):
    world: CaseInstances
    requirements: tuple[Requirement, ...]  # those verified directly; their children are verified with them
    criteria: Mapping[Requirement, Instance]
    measures: Mapping[Instance, Measure]
    claims: Mapping[Requirement, Sequence[Claim]] = {}
    doubts: Mapping[Requirement, Sequence[str]] = {}  # why it cannot pass, whatever a run shows
    reads: Mapping[Requirement, Sequence[Instance]] = {}  # its constraints, and all that they name
    parts: Mapping[Requirement, Sequence[Instance]] = {}  # those that it is judged on, and all that they hold
    spares: Mapping[Requirement, Sequence[Instance]] = {}  # its own numbers that nothing reads

    def credited(self) -> set[Element]:
        return {found.credited for root in self.requirements for found in root.walk() if found.credited}


# Binds open subjects to the parts that satisfy their requirements. Returns those that the case's subject stands for.
Adopt = Callable[[CaseInstances, Sequence[Requirement]], Sequence[Instance]]


def bind(file: CaseFile, model: Model, catalog: Catalog, adopt: Adopt, signed: Container[Element] = ()) -> Binding:
    """Raises InputError with every name that does not fit the model."""
    return _Binder(file, model, catalog, signed).binding(adopt)


def _split(text: str, separator: str) -> list[str]:
    """Split at separators that are not within a quoted name, and drop the quotes."""
    parts = [""]
    for index, piece in enumerate(text.split("'")):
        first, *others = [piece] if index % 2 else re.split(separator, piece)
        parts[-1] += first
        parts += others
    return parts


def _plain(key: str) -> str:
    return key.replace("'", "")


def _refuse_other_unit(measure: Measure, firsts: dict[str, Measure]) -> None:
    """`firsts` has the first measure that gave each port a unit."""
    for port in measure.ports if measure.unit else ():
        if not is_same_unit((first := firsts.setdefault(port.replace(".outputs:", "."), measure)).unit, measure.unit):
            what = f"this says that {port} is in {measure.unit}, and {first.key} says {first.unit}"
            raise ModelError("unit-mismatch", f"{what}; 'unit' converts nothing, so correct one")


class _Binder:
    def __init__(self, file: CaseFile, model: Model, catalog: Catalog, signed: Container[Element]) -> None:
        self._signed = signed
        self._file = file
        self._model = model
        self._catalog = catalog
        self._problems: list[Diagnostic] = []
        self._world = CaseInstances(model)
        self._criteria: dict[Requirement, Instance] = {}
        self._by_general: dict[Element, list[Requirement]] = defaultdict(list)
        self._criteria_scopes: dict[Element, None] = {}
        # What the start of a measure's key may name.
        self._hosts: dict[Element, dict[Instance, None]] = defaultdict(dict)
        self._subjects: dict[str, dict[Instance, None]] = defaultdict(dict)
        self._satisfying: Sequence[Instance] = ()  # the parts that the case's open subject stands for

    def binding(self, adopt: Adopt) -> Binding:
        roots = list(map(self._pruned, self._verified()))
        if self._problems:
            raise InputError(*self._problems)
        with suppress(ModelError):  # judging the requirement says why
            self._adopt_subject(roots)
        self._note_generals(roots)
        criteria: list[tuple[Element, ModelName]] = []
        for requirement_id, name in self._file.criteria.items():
            with self._reporting(name.at):
                element = self._catalog.find(requirement_id, name.at)
                if element not in self._by_general:  # to give it a criterion is to verify it
                    roots += (added := list(map(self._pruned, self._expander.declared(element))))
                    self._note_generals(added)
                criteria.append((element, name))
        self._satisfying = adopt(self._world, roots)
        for root in roots:
            for requirement in root.walk():
                self._index(requirement, is_root=requirement is root)
        written: list[tuple[Element, Expression, Location]] = []
        for element, name in criteria:
            with self._reporting(name.at):
                if isinstance(found := self._criterion(name, element), Element):
                    self._add_criterion(self._by_general[element], found)
                else:
                    written.append((element, found, name.at))
        if self._problems:  # the keys that a refused criterion reads would seem to name nothing
            raise InputError(*self._problems)
        free = self._write_criteria(written)
        measures: dict[Instance, Measure] = {}
        units: dict[str, Measure] = {}
        for measure in self._file.measures:
            with self._reporting(measure.at):
                _refuse_other_unit(measure, units)
                for feature in self._supplied(measure, free.get(_plain(measure.key)), bool(written)):
                    self._refuse_unmeasurable(feature, measure, measures.setdefault(feature, measure))
        if self._problems:
            raise InputError(*self._problems)
        return Binding(self._world, tuple(roots), self._criteria, measures)

    @contextmanager
    def _reporting(self, at: Location) -> Iterator[None]:
        try:
            yield
        except ModelError as problem:
            self._problems.append(problem.located(at).diagnostic)
        except RecursionError:
            self._problems.append(error("too-deep", "the model nests too deeply here; flatten it", at))

    def _verified(self) -> list[Requirement]:
        name = self._file.case
        roots: list[Requirement] = []
        with self._reporting(name.at):
            self._world = CaseInstances(self._model, self._case())
        self._expander = Expander(self._world, self._catalog)
        if self._world.case:
            with self._reporting(name.at):
                roots += self._expander.verified_by(self._world.case)
        for requirement_id in self._file.verifies:
            with self._reporting(requirement_id.at):
                roots += self._expander.declared(self._catalog.find(requirement_id.text, requirement_id.at))
        if not (roots or self._file.criteria or self._problems):
            message = f"{name.text} verifies nothing; add 'verify' to its objective, or list ids under 'verifies'"
            self._problems.append(error("bad-case", message, name.at))
        return roots

    def _pruned(self, requirement: Requirement) -> Requirement:
        """Less the children that are left to sign-offs, or by a parent from ReqIF or a sheet to other cases."""
        element, criteria = requirement.instance.element, self._file.criteria
        kept = [it for it in requirement.children if not self._is_left_to_signoff(it)]
        if element.imported and element.id in criteria:
            kept = [it for it in requirement.children if it.instance.element.id in criteria]
        children = tuple(map(self._pruned, kept))
        return requirement if children == tuple(requirement.children) else replace(requirement, children=children)

    def _is_left_to_signoff(self, child: Requirement) -> bool:
        """It is signed, and is prose to which the case gives no criterion."""
        if child.credited not in self._signed or child.children or child.problem:
            return False
        with suppress(ModelError):  # judging the requirement says why
            named = {self._catalog.find(key, it.at) for key, it in self._file.criteria.items()}
            own = (general for it in child.constraints for general in self._model.lineage(it.element))
            is_named = not named.isdisjoint(self._model.lineage(child.instance.element))
            return not is_named and not any(it.result or it.value for it in own)
        return False

    def _case(self) -> Element | None:
        try:
            return self._find(self._file.case, frozenset({"verification"}), "verification case")
        except ModelError as problem:
            is_own = self._file.verifies or (self._file.criteria and "::" not in self._file.case.text)
            if is_own and problem.diagnostic.code == "unknown-name":
                return None
            raise

    def _find(self, name: ModelName, kinds: frozenset[str], what: str) -> Element:
        """The element with that qualified name, else the only one with that name or short name."""
        path = tuple(_split(name.text, "::"))
        try:
            found = [self._model.resolve(Reference((path,), name.at), Element("file"))]
        except ModelError:
            found = []
        if found and found[0].kind in kinds:
            return found[0]
        candidates = [element for element in self._model.elements if element.kind in kinds and element.label]
        found = [e for e in candidates if "::".join(path) in (e.name, e.short_name, e.qualified_name)]
        if len(found) > 1:
            message = f"{name.text} is defined at both {found[0].at} and {found[1].at}; qualify it or rename one"
            raise ModelError("ambiguous-name", message, name.at)
        if not found:
            hint = advice(name.text, (element.qualified_name for element in candidates[:2000]), "define it in SysML")
            raise ModelError("unknown-name", f"there is no {what} {name.text}; {hint}", name.at)
        return found[0]

    def _adopt_subject(self, roots: list[Requirement]) -> None:
        """A verified requirement's subject is the case's. If only the requirements say which part that is, it is so."""
        world = self._world
        if not world.subject or world.value_of(world.subject) or world.subject.element.members:
            return
        subjects = (world.with_role(root.instance, "subject") for root in roots)
        values = (world.value_of(subject) for subject in subjects if subject)
        named = [(value.expression, value.place) for value in values if value]
        parts = {world.resolve(name, place) for name, place in named if isinstance(name, Reference)}
        if len(parts) == 1:
            (part,) = parts
            outside = all(outer is not world.case and outer.element.role != "subject" for outer in part.ancestors())
            if outside and world.is_typed(world.subject) and world.conforms(part, world.subject):
                world.identify(world.subject, part)

    def _note_generals(self, roots: list[Requirement]) -> None:
        for requirement in (each for root in roots for each in root.walk()):
            generals = [requirement.instance.element]
            with suppress(ModelError):  # judging the requirement says why
                generals = list(self._model.lineage(generals[0]))
            for general in generals:
                self._by_general[general].append(requirement)

    def _index(self, requirement: Requirement, is_root: bool) -> None:
        """Note the names by which keys reach the requirement."""
        world, instance = self._world, requirement.instance
        with suppress(ModelError):  # judging the requirement says why
            around = self._expander.surroundings(instance) if is_root else []
            origin = world.origin(instance) if instance.element.role == "verify" else None
            for host in (instance, *around):
                for general in self._model.lineage(host.element):
                    self._hosts[general][host] = None
                if subject := world.with_role(host, "subject"):
                    self._index_subject(subject)
            if origin and not instance.element.members:
                self._hosts[origin.element][origin] = None  # another requirement may read `r.attribute`

    def _index_subject(self, subject: Instance) -> None:
        world = self._world
        try:
            target = world.follow(subject)
        except ModelError:
            target = subject  # a key that starts here then meets the same error
        if world.subject and not world.value_of(subject) and not world.is_typed(world.follow(world.subject)):
            self._subjects[self._subject_name(world.subject)][target] = None
        elif world.subject and self._subject_name(subject) == self._subject_name(world.subject):
            return
        self._subjects[self._subject_name(subject)][subject if subject.element.members else target] = None

    def _subject_name(self, subject: Instance) -> str:
        return next((e.label for e in self._model.redefinition_chain(subject.element) if e.label), "subject")

    def _criterion(self, name: ModelName, requirement: Element) -> Element | Expression:
        """The constraint of that name, or else the expression that it spells."""
        keys = [_plain(measure.key) for measure in self._file.measures]
        try:
            return self._find(name, CONSTRAINT_KINDS, "constraint")
        except ModelError as problem:
            is_name = re.fullmatch(r"(?:[\w:-]|'[^']*')+", name.text) and _plain(name.text) not in keys
            if is_name or problem.diagnostic.code != "unknown-name":
                raise
        expression = read_expression(name.text, name.at)
        names = [reference for reference, _ in names_in(expression)]
        if not names:
            raise ModelError("bad-case", "this criterion reads nothing; compare a key of 'measures' with its limit")
        for reference in (it for it in names if str(it) not in keys):
            try:
                is_known = not self._model.resolve(reference, requirement).is_library or str(reference) in CONSTANTS
            except ModelError as problem:
                if len(reference.steps) > 1 or "::" in str(reference) or problem.diagnostic.code != "unknown-name":
                    raise
                is_known = False
            if not is_known:
                hint = advice(str(reference), keys, "add it under 'measures'")
                raise ModelError("unknown-name", f"{reference} is no measure, and no value of the model; {hint}")
        return expression

    def _write_criteria(self, written: Sequence[tuple[Element, Expression, Location]]) -> dict[str, Instance]:
        """Makes a constraint of each, in its requirement's scope. Returns the values that measures are to supply."""
        keys = {_plain(measure.key) for measure in self._file.measures}
        flags: dict[str, bool] = {}
        for name, is_flag in (it for _, expression, _ in written for it in names_in(expression)):
            if str(name) in keys:
                flags[str(name)] = is_flag or flags.get(str(name), False)
        free = {it.name: it for it in free_values(flags, self._file.case.at).members}
        for element, expression, at in written:
            constraint = Element("constraint", at, "the criterion", result=linked(expression, free.get), owner=element)
            with self._reporting(at):
                self._add_criterion(self._by_general[element], constraint)
        return {name: self._world.instance_of(it) for name, it in free.items()}

    def _supplied(self, measure: Measure, free: Instance | None, has_written: bool) -> list[Instance]:
        """A key that names a feature of the model means that feature in a criterion too."""
        try:
            features = self._features(measure)
        except ModelError as problem:
            if problem.diagnostic.code != "unknown-name" or not (free or has_written) or "." in measure.key:
                raise
            if not free:
                raise ModelError("unknown-name", f"no criterion reads {measure.key}; use it, or remove it") from None
            features = []
        if not free or not free.parent:
            return features
        features = [it for it in features if "." in measure.key or it.element.kind in _MEASURABLE_KINDS]
        if not features:
            return [free]
        host = features[0].parent or features[0]
        self._world.bindings(free.parent)[free] = Value(Reference((features[0].element,)), Place(host.element, host))
        return features

    def _add_criterion(self, requirements: list[Requirement], constraint: Element) -> None:
        for requirement in requirements:
            own = (general for part in requirement.constraints for general in self._model.lineage(part.element))
            if formal := next((general for general in own if general.result or general.value), None):
                message = f"the requirement has a constraint of its own at {formal.at}; remove this criterion"
                raise ModelError("bad-case", message)
            if requirement in self._criteria:
                raise ModelError("bad-case", "the requirement has two criteria; remove one")
            self._criteria_scopes[constraint.owner or constraint] = None
            self._criteria[requirement] = criterion = Instance(constraint, requirement.instance)
            for general in (*self._model.lineage(requirement.instance.element), *self._model.lineage(constraint)):
                self._hosts[general][criterion] = None
            self._give_subject(criterion, self._world.with_role(requirement.instance, "subject") or self._world.subject)

    def _give_subject(self, criterion: Instance, subject: Instance | None) -> None:
        """A criterion's one input of the subject's type is the subject. Keys reach its other inputs by name."""
        world = self._world
        inputs = [world.child(criterion, parameter) for parameter in self._model.parameters(criterion.element)]
        inputs = [parameter for parameter in inputs if not world.value_of(parameter)]
        if subject:
            target = world.follow(subject)
            fitting = [p for p in inputs if world.is_typed(p) and world.conforms(target, p)]
            named = [p for p in inputs if p.element.label == self._subject_name(subject) and world.conforms(target, p)]
            if len(given := named or fitting) == 1:
                world.identify(given[0], subject)
        for parameter in inputs:
            self._subjects[parameter.element.label][world.follow(parameter)] = None

    def _features(self, measure: Measure) -> list[Instance]:
        """Every instance that a key names. An id may hold dots, so each way to cut the key is tried."""
        parts = _split(measure.key, r"\.")
        problems: list[ModelError] = []
        for cut in (*range(1, min(len(parts), 16) + 1), 0):
            found: dict[Instance, None] = {}
            for start in self._starts(".".join(parts[:cut]), measure.at):
                try:
                    found[self._descend(start, parts[cut:], measure.at)] = None
                except ModelError as problem:
                    problems += [problem] if cut else []
            if found:
                return list(found)
        if problems and problems[0].diagnostic.file != measure.at.file:
            return []  # the fault is in the model, and becomes the status of the requirements that meet it
        subjects = [*self._subjects, *([self._subject_name(self._world.subject)] if self._world.subject else [])]
        hint = advice(parts[0], subjects[:200], "start it with the subject's name or a requirement's id")
        raise problems[0] if problems else ModelError("unknown-name", f"{measure.key} names no feature; {hint}")

    def _starts(self, name: str, at: Location) -> list[Instance]:
        world = self._world
        if not name:
            return [world.subject, *self._satisfying] if world.subject else []
        found = list(self._subjects.get(name, ()))
        if world.subject and name == self._subject_name(world.subject):
            found += [world.subject, *self._satisfying]
        named = [element for element in self._catalog.named(name) if element in self._hosts]
        if named:
            found += self._hosts[named[0] if len(named) == 1 else self._catalog.find(name, at)]
        # A criterion or a constraint may name a part that stands in a package.
        scopes = list(self._criteria_scopes)
        if not found:
            found += (world.instance_of(e) for named in self._catalog.named(name) for e in self._catalog.usages(named))
            scopes += [world.case.element] if world.case else []
            scopes += dict.fromkeys(host.owner for host in self._hosts if host.owner)
        for scope in scopes:
            found += self._standing(name, scope, at)
        return found

    def _standing(self, name: str, scope: Element, at: Location) -> list[Instance]:
        try:
            path = tuple(name.split("::"))
            element = self._model.resolve_step(path, scope, at) if path[1:] else self._model.lookup(name, scope, at)
        except ModelError:
            return []
        if element is None or element.is_library:
            return []
        if element in self._hosts:
            return list(self._hosts[element])
        case = self._world.case
        if case and element.owner in self._model.lineage(case.element):
            return [self._world.child(case, element)]
        return [self._world.instance_of(element)]

    def _descend(self, instance: Instance, names: list[str], at: Location) -> Instance:
        for name in names:
            try:
                if self._world.is_part(instance):
                    self._world.refuse_collection(instance, at)
            except ModelError:
                fix = "give each its own name and measure, or measure an attribute that holds their total"
                raise ModelError(
                    "unsupported", f"{instance} is several parts, and a measure is of one; {fix}", at
                ) from None
            member = self._world.named_member(instance, name, at)
            if member is None:
                raise self._model.no_member(instance.element, name, at)
            instance = member
        return self._world.follow(instance) if instance.element.role == "subject" else instance

    def _refuse_unmeasurable(self, feature: Instance, measure: Measure, first: Measure) -> None:
        if first is not measure:
            raise ModelError("bad-case", f"{measure.key} and {first.key} are the same feature; remove one measure")
        if feature.element.kind not in _MEASURABLE_KINDS or feature.element.is_definition:
            raise ModelError("bad-case", f"{measure.key} is a {feature.element.kind}; measure one of its attributes")
