"""A set of root namespaces, with name resolution and inheritance. Answers are worked out on demand and kept."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, Location, advice
from luncosim_sysml import library
from luncosim_sysml.elements import (
    CONSTRAINT_KINDS,
    NAMESPACE_KINDS,
    REQUIREMENT_KINDS,
    Element,
    Import,
    ModelError,
    Operation,
    QualifiedName,
    Reference,
)
from luncosim_sysml.filters import FilterReader
from luncosim_sysml.imports import Filter, NameIndex
from luncosim_sysml.parser import parse_file

MAX_GENERALS = 64
_MAX_IMPORT_PASSES = 32
_MAX_SUGGESTIONS = 200  # names that a did-you-mean looks through
_SINGLE_ROLES = ("subject", "objective", "return")
_Dangling = tuple[Element, Import, ModelError]  # an import that leads nowhere, with its namespace


def load_model(files: Iterable[Path]) -> tuple["Model", list[Diagnostic]]:
    """The model that the files make together, and their syntax errors and unreadable filters."""
    return model_of([parse_file(file) for file in files])


def model_of(parsed: Sequence[tuple[Element, list[Diagnostic]]]) -> tuple["Model", list[Diagnostic]]:
    model = Model([root for root, _ in parsed])
    syntax_errors = [problem for _, problems in parsed for problem in problems]
    return model, syntax_errors + [problem.diagnostic for _, problem in model.filter_errors]


def is_parameter(element: Element) -> bool:
    return not element.role and not element.modifiers.isdisjoint(("in", "out", "inout"))


class Model:
    def __init__(self, roots: Sequence[Element]) -> None:
        self.roots = tuple(roots)
        # A copy of the standard library among the files gives way to the table of facts, which knows what it means.
        tops = [member for root in roots for member in root.members if "standard" not in member.modifiers]
        self.elements = [element for top in tops for element in top.walk()]
        self._index = NameIndex(self.elements)
        self._lineages: dict[Element, dict[Element, None]] = {}
        self._redefined: dict[Element, tuple[Element, ...]] = {}
        self._chains: dict[Element, Sequence[Element]] = {}
        self._singles: dict[Element, dict[str, Element]] = {}
        self._busy: set[Element] = set()
        self._reentered: set[Element] = set()
        self._tangled: dict[Element, dict[Element, None]] = {}
        self._found: dict[tuple[Element, QualifiedName], Element] | None = None  # once the imports are settled
        self.filter_errors: list[tuple[Element, ModelError]] = []  # each with the importing namespace
        self.dangling_imports = self._resolve_imports({})
        if filters := self._read_filters():  # their own names are resolved with nothing filtered yet
            self._index = NameIndex(self.elements)
            self._lineages.clear()
            self._redefined.clear()
            self.dangling_imports = self._resolve_imports(filters)
        self.import_errors = [problem for _, _, problem in self.dangling_imports]
        self._found = {}

    def resolve(self, reference: Reference, scope: Element) -> Element:
        """The element that a reference written in `scope` names. Raises ModelError."""
        found = self.resolve_step(reference.steps[0], scope, reference.at)
        for step in reference.steps[1:]:
            if isinstance(step, Element) or len(step) > 1:
                found = self.resolve_step(step, scope, reference.at)
            else:
                found = self._member_or_raise(found, step[0], reference.at, inside=True)
        return found

    def resolve_step(self, step: QualifiedName | Element, scope: Element, at: Location) -> Element:
        if isinstance(step, Element):
            return step
        if self._found is None or self._busy:  # while generals are being resolved, a name may not be inherited yet
            return self._resolve_name(step, scope, at)
        if not (found := self._found.get((scope, step))):
            found = self._found[scope, step] = self._resolve_name(step, scope, at)
        return found

    def _resolve_name(self, step: QualifiedName, scope: Element, at: Location) -> Element:
        first, *rest = step[1:] if step[0] == "$" else step
        found = self._global(first, at) if step[0] == "$" else self.lookup(first, scope, at)
        if found is None:
            for namespace, _, problem in self.dangling_imports if self._found is not None else ():
                if problem.diagnostic.code == "ambiguous-name" and namespace in scope.scopes():
                    raise ModelError("unknown-name", f"{first} cannot be imported: {problem.diagnostic.message}", at)
            near = (member.label for owner in scope.scopes() for member in owner.members[:_MAX_SUGGESTIONS])
            raise ModelError("unknown-name", f"{first} is not defined; {advice(first, near, 'import it')}", at)
        for name in rest:
            found = self._member_or_raise(found, name, at, inside=found in scope.scopes())
        return found

    def lookup(self, name: str, scope: Element, at: Location) -> Element | None:
        if self._index.holders(name):
            for namespace in scope.scopes():
                if found := self.member(namespace, name, at):
                    return found
        return self._global(name, at)

    def search(self, name: str, scope: Element, at: Location) -> tuple[dict[Element, bool], Element | None]:
        """The namespaces whose imports a look-up consults, each with whether private ones count, and what it finds."""
        passed: dict[Element, bool] = {}
        for namespace in scope.scopes():
            generals = self.lineage(namespace)
            if not any(self._index.owned(general, name) for general in generals):
                for general in generals:
                    for other in (general, *self._index.opened(general, inside=general is namespace)):
                        passed.setdefault(other, False)
                passed[namespace] = True
            if found := self.member(namespace, name, at):
                return passed, found
        return passed, self._global(name, at)

    def member(self, namespace: Element, name: str, at: Location, inside: bool = True) -> Element | None:
        """The owned, inherited or imported member of that name, with aliases followed."""
        if namespace.is_library:
            return library.element(name)
        if found := self._named(self._index.owned(namespace, name)):
            if not inside and all(element.visibility == "private" for element in found):
                raise ModelError("unknown-name", f"{name} is private to {namespace.title}; make it public", at)
            return self._only(found, name, at)
        generals, holders = self.lineage(namespace), self._index.holders(name)
        inherited = [
            element for general in generals if general in holders for element in self._index.owned(general, name)
        ]
        if found := self._named(inherited):
            return self._only(self.most_specific(found), name, at)
        found = [
            element
            for general in generals
            for element in self._index.imported(general, name, inside and general is namespace)
        ]
        return self._only(self._named(found), name, at) if found else None

    def most_specific(self, features: Sequence[Element]) -> list[Element]:
        """Those that none of the others redefines."""
        if len(features) < 2:
            return list(features)
        hidden = {general for feature in features for general in self.redefinition_chain(feature)[1:]}
        return [feature for feature in features if feature not in hidden]

    def lineage(self, element: Element) -> dict[Element, None]:
        """The element, then all that it specialises in any way, nearest first. Raises ModelError."""
        if known := self._lineages.get(element) or self._tangled.get(element):
            return known
        if element in self._busy:
            self._reentered.add(element)  # resolving its generals led back to it, so it inherits nothing yet
            return {element: None}
        if len(self._busy) > MAX_GENERALS:
            raise _too_general(element)
        self._busy.add(element)
        try:
            found: dict[Element, None] = {element: None}
            for general in self.generals(element):
                if general in self._busy and general.is_definition and element.is_definition:
                    raise ModelError("cycle", f"{element.title} specialises itself; break the cycle", element.at)
                found |= self.lineage(general)
        finally:
            self._busy.discard(element)
            self._reentered.discard(element)
            if not self._busy:
                self._tangled.clear()
        if len(found) > MAX_GENERALS:
            raise _too_general(element)
        (self._tangled if self._reentered else self._lineages)[element] = found
        return found

    def generals(self, element: Element) -> list[Element]:
        """What the element specialises directly."""
        if element.kind in NAMESPACE_KINDS or not element.owner:
            return []
        written = element.references + element.types + element.specializes
        found = [*self.redefined(element), *(self.general(reference, element) for reference in written)]
        return found + self._semantic_bases(element) if element.metadata else found

    def general(self, reference: Reference, element: Element) -> Element:
        """The target of one of the element's specialisations."""
        try:
            return self._resolve_past(reference, element)
        except ModelError as problem:
            if unlisted := self._unlisted(reference, element, problem):
                return unlisted
            raise

    def redefined(self, feature: Element) -> tuple[Element, ...]:
        """What the feature redefines directly, whether it says so or its role or position does."""
        if feature not in self._redefined:
            found = tuple(self._redefinition_target(reference, feature) for reference in feature.redefines)
            found = found or self._implicitly_redefined(feature)
            if self._reentered:
                return found
            self._redefined[feature] = found
        return self._redefined[feature]

    def redefinition_chain(self, feature: Element) -> Sequence[Element]:
        """The feature and all that it redefines, directly or not."""
        if known := self._chains.get(feature):
            return known
        chain = [feature]
        for element in chain:
            chain += [general for general in self.redefined(element) if general not in chain]
            if len(chain) > MAX_GENERALS:
                raise _too_general(feature)
        if self._found is not None and not self._busy:
            self._chains[feature] = chain
        return chain

    def with_role(self, element: Element, role: str) -> Element | None:
        """Its own or inherited subject, objective or return parameter."""
        return next((found for owner in self.lineage(element) if (found := self._own_single(owner, role))), None)

    def parameters(self, element: Element) -> list[Element]:
        """Own parameters first, then the inherited ones beyond them."""
        found: list[Element] = []
        for owner in self.lineage(element):
            found += [member for member in owner.members if is_parameter(member)][len(found) :]
        return found

    def _unlisted(self, reference: Reference, scope: Element, problem: ModelError) -> Element | None:
        """A stand-in for a name that is not in the table of facts, but that an imported library package may hold."""
        (first, *rest), name = reference.steps, reference.last_name
        if problem.diagnostic.code != "unknown-name" or rest or first != (name,) or self._index.holders(name):
            return None
        imported = [package for owner in scope.scopes() for package in self._index.library_imports(owner)]
        if any(map(library.has_unlisted_names, imported)):
            return library.element(name)
        return library.unlisted_type(name) if imported else None

    def _own_single(self, owner: Element, role: str) -> Element | None:
        if owner not in self._singles:
            self._singles[owner] = {m.role: m for m in reversed(owner.members) if m.role in _SINGLE_ROLES}
        return self._singles[owner].get(role)

    def _implicitly_redefined(self, feature: Element) -> tuple[Element, ...]:
        owner = feature.owner
        if not owner or not (feature.role in _SINGLE_ROLES or is_parameter(feature)):
            return ()
        generals = list(self.lineage(owner))[1:]
        if feature.role:
            return tuple(found for general in generals if (found := self._own_single(general, feature.role)))
        if not generals or owner.kind in ("port", "part", "item", "interface"):
            return ()
        position = [member for member in owner.members if is_parameter(member)].index(feature)
        matches: list[Element] = []
        for general in self.generals(owner):
            inherited = self.parameters(general)
            matches += inherited[position : position + 1]
            if feature.name and any(p.label == feature.name and i != position for i, p in enumerate(inherited)):
                message = f"{feature.name} is not in that place in {general.title}; write 'in :>> {feature.name}'"
                raise ModelError("ambiguous-name", message, feature.at)
        return tuple(matches)

    def _redefinition_target(self, reference: Reference, feature: Element) -> Element:
        first = reference.steps[0]
        if isinstance(first, Element) or len(first) > 1 or len(reference.steps) > 1 or not feature.owner:
            return self._resolve_past(reference, feature)
        generals = list(self.lineage(feature.owner))[1:]
        inherited = self._named([found for general in generals for found in self._index.owned(general, first[0])])
        if inherited:
            return self._only(self.most_specific(inherited), first[0], reference.at)
        # A misspelt name here would leave the inherited limit in force, so requirements get no benefit of the doubt.
        is_open = any(general.is_library for general in generals) or library.find(first[0])
        is_judged = generals and feature.owner.kind in REQUIREMENT_KINDS | CONSTRAINT_KINDS
        if first[0] in library.IMPLICIT_FEATURES or (is_open and not is_judged):
            return library.element(first[0])
        if not (generals or feature.value or feature.result or feature.members or feature.role):
            return self._resolve_past(reference, feature)  # `ref :>> x;` may name an x further out, and changes nothing
        known = (member.label for general in generals for member in general.members[:_MAX_SUGGESTIONS])
        hint = advice(first[0], known, "redefine an inherited feature")
        raise ModelError("unknown-name", f"{feature.owner.title} inherits no {first[0]}; {hint}", reference.at)

    def _resolve_past(self, reference: Reference, element: Element) -> Element:
        """Resolve from the element's owner, past the element itself if it has the name that it refers to."""
        assert element.owner
        first = reference.steps[0]
        if isinstance(first, Element) or first[0] != element.label:
            return self.resolve(reference, element.owner)
        namesakes = self._index.owned(element.owner, first[0])
        found = [other for other in namesakes[:_MAX_SUGGESTIONS] if other is not element and other.name]
        for general in list(self.lineage(element.owner))[1:]:
            found += [other for other in self._index.owned(general, first[0]) if other.name]
        found += self._index.imported(element.owner, first[0], inside=True)
        scope = found[0].owner if found else element.owner.owner
        return self.resolve(reference, scope or Element("file"))

    def _semantic_bases(self, element: Element) -> list[Element]:
        """A `#keyword` whose metadata has a baseType makes the element specialise that."""
        assert element.owner
        bases = []
        for reference in element.metadata:
            first = reference.steps[0]
            if isinstance(first, tuple) and not self._index.holders(reference.last_name):
                continue  # a keyword of the library
            keyword = self.resolve(reference, element.owner)
            base = None if keyword.is_library else self.member(keyword, "baseType", reference.at)
            if base and isinstance(base.value, Operation) and isinstance(base.value.operands[0], Reference):
                bases.append(self.resolve(base.value.operands[0], keyword))
        return bases

    def _global(self, name: str, at: Location) -> Element | None:
        holders = self._index.holders(name)
        files = [holder for holder in min(holders, self.roots, key=len) if holder.kind == "file"]
        found = [held.element for file in files for held in holders.get(file, ()) if held.public]
        return self._only(found, name, at) if found else library.find(name)

    def _member_or_raise(self, namespace: Element, name: str, at: Location, inside: bool) -> Element:
        if found := self.member(namespace, name, at, inside):
            return found
        if namespace.kind in NAMESPACE_KINDS and namespace.imports and (found := library.find(name)):
            return found
        raise self.no_member(namespace, name, at)

    def no_member(self, namespace: Element, name: str, at: Location) -> ModelError:
        known = (member.label for owner in self.lineage(namespace) for member in owner.members[:_MAX_SUGGESTIONS])
        return ModelError("unknown-name", f"{namespace.title} has no {name}; {advice(name, known, 'declare it')}", at)

    @staticmethod
    def _named(found: list[Element]) -> list[Element]:
        """`verify r` takes the name of r, but must not hide r or make it ambiguous."""
        if len(found) < 2:
            return found
        return [other for other in found if other.name or other.redefines or not other.references] or found[:1]

    def _only(self, found: Sequence[Element], name: str, at: Location) -> Element:
        first, *others = dict.fromkeys(self._unalias(element) for element in found)
        if others:
            places = " and ".join(str(element.at) or "the library" for element in (first, others[0]))
            # No qualified name tells two members of one namespace apart, so the second is at fault, not its use.
            is_repeat = first.owner is others[0].owner and not first.is_library and {first, others[0]} <= set(found)
            fix, at = ("rename or remove one", others[0].at) if is_repeat else ("qualify it or rename one", at)
            raise ModelError("ambiguous-name", f"{name} is defined at both {places}; {fix}", at)
        return first

    def _unalias(self, element: Element) -> Element:
        if element.kind != "alias" or not element.references:
            return element
        if element in self._busy or len(self._busy) > MAX_GENERALS:
            raise ModelError("cycle", f"the alias {element.title} never leads to an element; mend it", element.at)
        self._busy.add(element)
        try:
            return self._resolve_past(element.references[0], element)
        finally:
            self._busy.discard(element)

    def _read_filters(self) -> dict[tuple[Element, Import], list[Filter]]:
        found: dict[tuple[Element, Import], list[Filter]] = {}
        reader = None
        for owner in (*self.roots, *self.elements):
            # A view's filters choose what it shows.
            shared = owner.filters if owner.kind in (*NAMESPACE_KINDS, "file") else ()
            for statement in owner.imports:
                for condition in (*statement.filters, *shared):
                    reader = reader or FilterReader(self)
                    try:
                        found.setdefault((owner, statement), []).append(reader.read(condition, owner))
                    except ModelError as problem:
                        self.filter_errors.append((owner, problem))
        return found

    def _resolve_imports(self, filters: Mapping[tuple[Element, Import], Sequence[Filter]]) -> list[_Dangling]:
        """One import may need another, so pass over them until no more resolve."""
        pending = [(owner, statement) for owner in (*self.roots, *self.elements) for statement in owner.imports]
        problems: list[_Dangling] = []
        for _ in range(_MAX_IMPORT_PASSES):
            problems = []
            resolved: list[tuple[Element, Import, Element]] = []
            unresolved = []
            for owner, statement in pending:
                try:
                    resolved.append((owner, statement, self.resolve(statement.target, owner)))
                except ModelError as problem:
                    if not self._unlisted(statement.target, owner, problem):
                        problems.append((owner, statement, problem))
                    unresolved.append((owner, statement))
            for owner, statement, target in resolved:
                self._index.add_import(owner, statement, target, frozenset(filters.get((owner, statement), ())))
            self._lineages.clear()
            self._redefined.clear()
            pending = unresolved
            if not resolved:
                break
        return problems


def _too_general(element: Element) -> ModelError:
    message = f"{element.title} specialises more than {MAX_GENERALS} elements; flatten the hierarchy"
    return ModelError("too-deep", message, element.at)
