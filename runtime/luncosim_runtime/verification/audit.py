"""Whatever a case, a requirement or the judged part states is judged, cannot bear on the verdict, or bars a pass.

These cannot bear on it: metadata; a value that is no condition, unless it contradicts one that is read; a part's
Boolean, which tells of its state; a part's constraint on values that the case does not have; and a verdict that only
hands on another, or that of a requirement which is judged anyway.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

from msgspec.structs import replace

from luncosim_runtime.verification.bearing import Bearing
from luncosim_runtime.verification.binding import Binding, Claim
from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_runtime.verification.part_trees import fixed_number, part_tree, valued
from luncosim_runtime.verification.parts import Satisfiers
from luncosim_runtime.verification.subjects import other_satisfiers
from luncosim_sysml import (
    Catalog,
    Element,
    Evaluator,
    Expander,
    Instance,
    ModelError,
    Reference,
    Requirement,
    Term,
    feature_type,
)
from luncosim_sysml.elements import (
    CALCULATION_KINDS,
    CONSTRAINT_KINDS,
    REQUIREMENT_KINDS,
    Constant,
    Expression,
    Invocation,
    Operation,
    is_formula,
    references_in,
)
from luncosim_sysml.quantities import MASS
from luncosim_sysml.reading import Reading
from luncosim_sysml.slips import features_read
from luncosim_sysml.unbound import UnboundFinder

_CONDITIONS = {"<", "<=", ">", ">=", "==", "!=", "and", "&", "or", "|", "xor", "not", "implies"}
_CALLABLE_KINDS = CONSTRAINT_KINDS | CALCULATION_KINDS
_SIGNED = {"delta", "margin", "net", "change", "offset", "saving", "savings"}


def audited(binding: Binding, catalog: Catalog, satisfiers: Satisfiers) -> Binding:
    """`binding` has its claims already."""
    audit = _Audit(binding, catalog, satisfiers)
    claims, doubts, parts = dict(binding.claims), dict(binding.doubts), {}
    for requirement in binding.reads:
        found: list[Claim | str] = []
        try:
            parts[requirement] = audit.parts(requirement)
            found += audit.findings(requirement, parts[requirement])
        except ModelError as problem:
            found.append(f"{problem.diagnostic.message} ({problem.diagnostic.location})")
        claims[requirement] = [*claims.get(requirement, ()), *(it for it in found if isinstance(it, Claim))]
        doubts[requirement] = [*doubts.get(requirement, ()), *(it for it in found if isinstance(it, str))]
    return replace(binding, claims=claims, doubts=doubts, parts=parts)


class _Audit:
    def __init__(self, binding: Binding, catalog: Catalog, satisfiers: Satisfiers) -> None:
        self._binding, self._satisfiers = binding, satisfiers
        self._world, self._model = binding.world, binding.world.model
        self._expander = Expander(binding.world, catalog)
        self._bearing = Bearing(binding)
        self._tree = cache(lambda roots: part_tree(self._world, roots))
        self._asserted = cache(self._asserted_by)
        self._statements = cache(self._statements_in)
        self._contradiction = cache(self._contradiction_of)

    def parts(self, requirement: Requirement) -> Sequence[Instance]:
        return self._tree(self._subjects(requirement))

    def findings(self, requirement: Requirement, parts: Sequence[Instance]) -> Iterator[Claim | str]:
        world, reads = self._world, self._binding.reads[requirement]
        hosts = [requirement.instance, *requirement.constraints, *self._expander.surroundings(requirement.instance)]
        if world.case and requirement in self._binding.requirements:
            hosts += [world.case, *world.members(world.case, ("objective",))]
        claimed = {it.constraint for it in self._binding.claims.get(requirement, ())}
        stated = (it for host in dict.fromkeys(hosts) for it in self._statements(host))
        for it in (*stated, *self._asserted(self._subjects(requirement)), *self._bearing.on(requirement, parts)):
            if isinstance(it, str) or it.constraint not in claimed:
                yield it
        yield from filter(None, map(self._contradiction, reads))
        yield from self._on_the_way(requirement)
        yield from self._unread_subject(requirement, parts)
        yield from other_satisfiers(world, self._satisfiers, requirement, reads, parts)

    def _subjects(self, requirement: Requirement) -> tuple[Instance, ...]:
        """What its subject stands for. An open one stands for what satisfies the requirement too."""
        world = self._world
        with suppress(ModelError):  # judging the requirement says why
            if subject := world.with_role(requirement.instance, "subject") or world.subject:
                found = [subject] * bool(subject.element.members) + [part := world.follow(subject)]
                if part.element.role == "subject":
                    found += self._satisfiers.about(world, requirement.credited, subject)
                return tuple(found)
            return tuple(self._satisfiers.each(world, requirement.credited))
        return ()

    @cached_property
    def _judged(self) -> set[Element]:
        """All that the case's requirements, their surroundings and their claims are or read."""
        binding, finder = self._binding, UnboundFinder(self._world, self._binding.measures)
        found = [*(it.instance for it in binding.reads), *(it for reads in binding.reads.values() for it in reads)]
        for claim in (it for claims in binding.claims.values() for it in claims):
            found.append(claim.constraint)
            with suppress(ModelError):  # judging it says why
                finder.condition(claim.constraint)
        generals: set[Element] = set()
        for it in (*found, *finder.visited):
            with suppress(ModelError):
                generals.update(self._model.lineage(it.element))
        return generals

    def _is_used(self, element: Element) -> bool:
        """What something else names means what it does there."""
        if element in self._judged:
            return True
        return bool(element.label) and element in features_read(self._model, {element.label})

    def _members(self, host: Instance) -> Iterator[Element]:
        for it in (member for owner in self._model.lineage(host.element) for member in owner.members):
            if it.kind != "metadata" and "abstract" not in it.modifiers:
                yield it

    def _statements_in(self, host: Instance) -> list[Claim | str]:
        """Of a requirement or a case, with its steps. Nested requirements and the subject have their own turn."""
        found: dict[Claim | str, None] = {}
        is_step = host.element.kind not in (*REQUIREMENT_KINDS, *CONSTRAINT_KINDS, "verification")
        for element in self._members(host):
            if not any(it.value or it.result or it.role == "assert" for it in element.walk()):
                continue
            if element.is_definition:
                if element.kind in CONSTRAINT_KINDS and not self._is_used(element):
                    found[f"nothing uses the constraint {element.title}; require it, or remove it ({element.at})"] = (
                        None
                    )
                continue
            if element.kind in REQUIREMENT_KINDS or element.role in ("subject", "objective", "verify"):
                continue
            member = self._world.child(host, element)
            if element.kind in CONSTRAINT_KINDS:
                is_own = element.role in ("require", "assert") or (not element.role and not self._is_used(element))
                is_loose = is_step or (host.element.kind == "verification" and element.role in ("", "assume"))
                if is_loose and (is_own or element.role == "assume") and member.element not in self._judged:
                    found[Claim(member, "a constraint that no requirement requires")] = None
            elif what := self._condition(member):
                found[Claim(member, what)] = None
            elif all(it.element is not member.element for it in host.ancestors()) and element.members:
                found |= dict.fromkeys(self._statements(member) if element.kind not in CALCULATION_KINDS else ())
        if host.element.kind == "verification":
            for body in (it for it in self._model.lineage(host.element) if it.result):
                if body.result and not self._hands_on(body.result, body):
                    verdict = Element("attribute", body.result.at, "verdict", value=body.result, owner=body)
                    found[Claim(Instance(verdict, host), "the case's verdict")] = None
        return list(found)

    def _condition(self, feature: Instance) -> str:
        """What to call it, if it holds a condition that nothing else judges."""
        world, element = self._world, feature.element
        value = world.value_of(feature)
        expression = value.expression if value else element.result
        if not expression or feature in self._binding.measures or element in self._judged:
            return ""
        is_passif = isinstance(expression, Invocation) and expression.target.last_name == "PassIf"
        is_returned = element.role == "return" and feature.parent is world.case
        if is_passif or is_returned or any(it.name == "VerdictKind" for it in self._model.lineage(element)):
            is_other = not is_passif and feature_type(self._model, element).sort == "number"
            return "" if is_other or self._hands_on(expression, element) else "the case's verdict"
        if isinstance(expression, Constant) or not self._is_condition(feature, expression) or self._is_used(element):
            return ""
        return f"{element.title}, which nothing requires,"

    def _is_condition(self, feature: Instance, expression: Expression) -> bool:
        if isinstance(expression, Operation) and expression.operator in _CONDITIONS:
            return True
        if isinstance(expression, Reference):  # it only hands on a flag
            return False
        with suppress(ModelError):
            if (term := UnboundFinder(self._world, self._binding.measures).value(feature)) and term.sort == "boolean":
                return True
        return feature_type(self._model, feature.element).sort == "boolean"

    def _hands_on(self, verdict: Expression, scope: Element) -> bool:
        match verdict:
            case Reference((tuple() as name,)) if "VerdictKind" in name:
                return verdict.last_name == "pass"
            case Reference():
                return feature_type(self._model, self._model.resolve(verdict, scope)).sort != "boolean"
            case Invocation(call, (Reference() as named,) | (Invocation(named),)) if call.last_name == "PassIf":
                target = self._model.resolve(named, scope)
                return target.kind in REQUIREMENT_KINDS and target in self._judged
        return False

    def _asserted_by(self, subjects: tuple[Instance, ...]) -> list[Claim]:
        found = []
        for part in self._tree(subjects):
            with suppress(ModelError):  # the check of the model says why
                for it in self._world.members(part, ("assert", "constraint")):
                    is_stated = it.element.role or not self._is_used(it.element)
                    if is_stated and "abstract" not in it.element.modifiers and self._has_its_values(it):
                        found.append(Claim(it, "what the part asserts"))
        return found

    def _has_its_values(self, constraint: Instance) -> bool:
        try:
            return UnboundFinder(self._world, self._binding.measures).needs(constraint) == []
        except ModelError:  # judging it says why
            return True

    def _contradiction_of(self, read: Instance) -> str:
        """What is wrong with something that a constraint reads."""
        element = read.element
        if element.kind in _CALLABLE_KINDS:
            return self._ignored_input(element)
        if why := self._overridden(read):
            return why
        if not (read.parent and read.is_of_part):
            return ""
        own = None if read in self._binding.measures else fixed_number(self._world, read)
        is_negative = own and own.value < 0 and own.unit.dimension == MASS and own.design <= {str(read)}
        if is_negative and not words_of(element.title) & _SIGNED and (value := self._world.value_of(read)):
            fix = "correct it, or if it is a difference, put 'delta' in its name"
            return f"{read} is a negative mass; {fix} ({value.expression.at})"
        declared = set(self._model.redefinition_chain(element))
        for it in valued(self._world, read.parent):
            generals = self._model.lineage(it.element)
            if it is read or it.element in self._judged or declared.isdisjoint(generals):
                continue
            other = fixed_number(self._world, it)
            if not math.isclose(own.value, other.value) if own and other else not it.element.label:
                fix = f"write ':>> {element.title}' to replace it, or give this a type in place of ':>'"
                return f"this subsets {read}, and has another value; {fix} ({it.element.at})"
        return ""

    def _on_the_way(self, requirement: Requirement) -> Iterator[str]:
        reading = Reading(self._world, self._binding.measures)
        for constraint in filter(None, (*requirement.constraints, self._binding.criteria.get(requirement))):
            with suppress(ModelError):  # judging it says why
                reading.condition(constraint)
        yield from filter(None, map(self._overridden, reading.passed))
        yield from (f"this selects nothing, so its sum is 0; correct the condition ({at})" for at in reading.empty)

    def _overridden(self, read: Instance) -> str:
        world = self._world
        if read.element.role == "subject" or read.element.kind in REQUIREMENT_KINDS:
            return ""
        for old in (it for it in world.overridden(read) if is_formula(it.expression)):
            value, evaluator = world.value_of(read), Evaluator(world, {})
            if value and is_formula(value.expression):
                continue
            with suppress(ModelError):  # then they are not known to agree
                if value and _are_equal(evaluator.stated(read, old), evaluator.stated(read, value)):
                    continue
            fix = "write 'default' here if it may be replaced, or make them agree"
            return f"{read} is fixed by a formula, and a redefinition gives another value; {fix} ({old.expression.at})"
        return ""

    def _ignored_input(self, formula: Element) -> str:
        lineage = self._model.lineage(formula)
        named = set(_names(it for general in lineage for it in general.walk()))
        has_result = any(it.result or it.role == "return" for general in lineage for it in general.walk())
        for it in self._model.parameters(formula) if has_result else ():
            labels = {each.label for each in self._model.redefinition_chain(it)}
            if "out" not in it.modifiers and labels.isdisjoint(named):
                return f"{formula.title} never reads its input {it.title}; use it, or remove it ({it.at})"
        return ""

    def _unread_subject(self, requirement: Requirement, parts: Sequence[Instance]) -> Iterator[str]:
        named = [it for it in self._subjects(requirement) if it.element.role != "subject"]
        subject = self._world.with_role(requirement.instance, "subject")
        reads = [it for it in self._binding.reads[requirement] if it.is_of_part or it in self._binding.measures]
        if not (subject and named and reads and requirement.constraints) or not all(it.is_of_part for it in reads):
            return
        if {subject, *parts}.isdisjoint(outer for it in reads for outer in it.ancestors()):
            what = f"it is about {named[0]}, but reads only {reads[-1]}"
            yield f"{what}; read its subject {subject.element.title} ({requirement.constraints[0].element.at})"


def _are_equal(one: Term, other: Term) -> bool:
    if one.sort == "number" and one.operator == other.operator == "constant":
        return math.isclose(one.value, other.value) and one.unit.dimension == other.unit.dimension
    return repr(term_key(one)) == repr(term_key(other))


def _names(elements: Iterable[Element]) -> Iterator[str]:
    """Those that their expressions start a chain with."""
    for it in elements:
        for reference in references_in(Element("", value=it.value, result=it.result, sources=it.sources + it.targets)):
            yield Reference(reference.steps[:1]).last_name
