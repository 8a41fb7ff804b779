"""Expressions to terms: values are substituted, calculations are expanded and units are converted."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce

from msgspec.structs import replace

from luncosim_core.diagnostics import Location, advice
from luncosim_core.units import UnitError
from luncosim_sysml import agreement, features, library, operations, terms
from luncosim_sysml.carried import as_bare, with_carried
from luncosim_sysml.elements import (
    CALCULATION_KINDS,
    CONSTRAINT_KINDS,
    REQUIREMENT_KINDS,
    Constant,
    Element,
    Expression,
    Invocation,
    ModelError,
    Operation,
    QualifiedName,
    Reference,
    references_in,
)
from luncosim_sysml.features import Source
from luncosim_sysml.instances import CaseInstances, Instance, Place, Value
from luncosim_sysml.model import is_parameter
from luncosim_sysml.requirements import parts_of, refuse_unknown_content
from luncosim_sysml.rollups import refuse_mistyped_term
from luncosim_sysml.sequences import members_of, require_length, tied
from luncosim_sysml.terms import Term
from luncosim_sysml.unit_expressions import UnitReader

MAX_STEPS = 20_000

_ARITHMETIC = {"+": "+", "-": "-", "*": "*", "/": "/", "%": "%", "**": "**", "^": "**"}
_LOGIC = {"and": "and", "&": "and", "or": "or", "|": "or", "xor": "xor", "implies": "implies"}
_REDUCTIONS = {"min": "min", "max": "max", "sum": "+", "product": "*"}
_QUANTIFIERS = {"forAll": "and", "exists": "or"}
_MAPPINGS = ("collect", "select", "reject")
_CALLABLE_KINDS = CALCULATION_KINDS | CONSTRAINT_KINDS


class Evaluator:
    """Builds terms for one case, given the features that are measured, or why they cannot be."""

    def __init__(self, world: CaseInstances, sources: Mapping[Instance, Source | ModelError]) -> None:
        self.at_start = False  # then an initial value (`:=`) is the feature's value
        self._world = world
        self._model = world.model
        self._sources = sources
        self._values: dict[Instance, Term] = {}
        self._read_bare: dict[Instance, Term] = {}
        self._steps = 0

    @property
    def visited(self) -> list[Instance]:
        """Every feature whose value the conditions so far have read."""
        return list(self._values | self._read_bare)

    def condition(self, constraint: Instance) -> Term | None:
        """The constraint as a Boolean term, or None if it is only prose. Raises ModelError."""
        return self._located(self._truth, constraint)

    def value(self, feature: Instance) -> Term | None:
        """Raises ModelError."""
        return self._located(self._value, feature)

    def agreement(self, feature: Instance) -> Term | None:
        """That a measured feature has the value that the model fixes, or None if it fixes none. Raises ModelError."""
        return self._located(self._agreement, feature)

    def stated(self, feature: Instance, value: Value) -> Term:
        """What that value of the feature comes to, in force or not. Raises ModelError."""
        declared = features.feature_type(self._model, feature.element)
        return features.valued(declared, self._lower(value.expression, value.place), str(feature))

    def _located(self, build: Callable[[Instance], Term | None], instance: Instance) -> Term | None:
        self._steps = 0
        try:
            bare = partial(self._bare, build, instance)
            return with_carried(partial(build, instance), self._sources, self._values, bare)
        except RecursionError:
            message = "the expression is nested too deeply; split the constraint"
            raise ModelError("too-deep", message, instance.element.at) from None
        except ModelError as problem:
            raise problem.located(instance.element.at) from None

    def _bare(self, build: Callable[[Instance], Term | None], instance: Instance) -> Term | None:
        sources, values = self._sources, self._values
        self._sources, self._values = {key: as_bare(it) for key, it in sources.items()}, {}
        try:
            term = build(instance)
            self._read_bare |= self._values
            return term
        finally:
            self._sources, self._values = sources, values

    def _agreement(self, feature: Instance) -> Term | None:
        value = self._world.value_of(feature)
        if not value or not value.fixed:
            return None
        stated = self.stated(feature, value)
        if stated.unbound or stated.defaults & stated.design:
            named = self._world.value_of(self._world.follow(feature))
            if not (named and named.fixed):  # it is only another name for a value that the model leaves open
                return None
        return operations.compare("==", self._value(feature), stated)

    def _truth(self, constraint: Instance) -> Term | None:
        element = constraint.element
        if element.kind in ("attribute", "ref", "calc") and element.role in ("", "return"):
            if (held := self._value(constraint)).sort not in ("boolean", "any"):
                raise ModelError("wrong-type", f"{element.title} is not true or false; write PassIf(...)", element.at)
            return held
        lineage = self._model.lineage(element)
        refuse_unknown_content(self._model, element)
        if any(general.kind in REQUIREMENT_KINDS for general in lineage):
            found = self._requirement_truth(constraint)
        else:
            results = [self._lower(value.expression, value.place) for value in self._results(constraint)]
            # An asserted constraint within a constraint is part of what it claims.
            results += [self._value(inner) for inner in self._world.members(constraint, ("assert",))]
            found = reduce(partial(operations.logic, "and"), results) if results else None
        if found and found.sort not in ("boolean", "any"):
            raise ModelError("wrong-type", f"{element.title} is not true or false; compare it with a limit", element.at)
        return operations.negate(found) if found and "not" in element.modifiers else found

    def _requirement_truth(self, requirement: Instance) -> Term | None:
        assumed, required = parts_of(self._world, requirement)
        if not required:
            return None
        conjoin = partial(operations.logic, "and")
        claim = reduce(conjoin, map(self._value, required))
        return operations.logic("implies", reduce(conjoin, map(self._value, assumed)), claim) if assumed else claim

    def _results(self, instance: Instance) -> list[Value]:
        """The result expressions that hold for a constraint or calculation, the most specific first."""
        if value := self._world.value_of(instance):
            return [value]
        bodies = [general for general in self._model.lineage(instance.element) if general.result is not None]
        found = [
            Value(body.result, Place(body, instance))
            for body in self._model.most_specific(bodies)
            if body.result is not None
        ]
        result = self._world.with_role(instance, "return")
        returned = self._world.value_of(result) if result else None
        return found or ([returned] if returned else [])

    def _value(self, instance: Instance) -> Term:
        if instance not in self._values:
            if instance not in self._sources and instance.element.role == "subject":
                target = self._world.follow(instance)
                if target is not instance:
                    return self._value(target)
            with self._world.visiting(instance):
                self._values[instance] = self._compute(instance)
        return self._values[instance]

    def _compute(self, instance: Instance) -> Term:
        element = instance.element
        name = str(instance)
        if element.is_library:
            if element.name in library.CONSTANTS:
                return terms.constant(library.CONSTANTS[element.name])
            raise ModelError("unknown-name", f"{name} is no value of this model; name the feature through its owner")
        if element.kind in CONSTRAINT_KINDS | REQUIREMENT_KINDS:
            return self._truth(instance) or terms.unbound(name, "boolean")
        if element.is_definition and element.kind not in CALCULATION_KINDS:
            raise ModelError("wrong-type", f"{name} is a definition; name a feature that has a value")
        if "variation" in element.modifiers:
            raise ModelError("unsupported", f"{name} is a variation; redefine it with one variant", element.at)
        self._world.refuse_collection(instance, element.at)
        declared = features.feature_type(self._model, element)
        if source := self._sources.get(instance):
            if isinstance(source, ModelError):
                raise source
            return features.measured(declared, source)
        value = (self._world.given_value if self.at_start else self._world.value_of)(instance)
        if not value and element.kind in CALCULATION_KINDS:
            value = next(iter(self._results(instance)), None)
            if not value:
                raise ModelError("unsupported", f"{name} has no result expression; give it one", element.at)
            self._refuse_behavior(element)
        elif not value and element.role == "return" and instance.parent:
            value = next(iter(self._results(instance.parent)), None)
        if value:
            term = self._lower(value.expression, value.place)
            if not value.fixed:
                term = replace(term, defaults=term.defaults | {name})
            if instance.is_of_part and not term.measures:
                term = replace(term, design=term.design | {name})
            try:
                for replaced in self._replaced_values(instance, value) if term.notation == "bare" else ():
                    agreement.require_like_notation(term, replaced)
                return features.valued(declared, term, name)
            except ModelError as problem:
                raise problem.located(value.expression.at) from None
        if element.kind == "enum" and element.owner and element.owner.kind == "enum":
            return terms.symbol(f"{element.qualified_name} at {element.at}")
        return features.unmeasured(declared, name)

    def _replaced_values(self, instance: Instance, value: Value) -> Iterator[Term]:
        """The literal values that this one overrides. After `default 90 ['%']`, an 80 cannot mean 8000 %."""
        for general in self._model.redefinition_chain(instance.element):
            match general.value:
                case Operation("[", (Constant(), _)) as old if old is not value.expression:
                    with suppress(ModelError):  # it is not in force
                        yield self._lower(old, Place(general, instance))

    def _refuse_behavior(self, calculation: Element) -> None:
        for general in self._model.lineage(calculation):
            if step := next((member for member in general.members if member.kind == "action"), None):
                message = f"{general.title} has actions, which are not run; state its result as an expression"
                raise ModelError("unsupported", message, step.at)

    def _lower(self, expression: Expression, place: Place, *, is_addend: bool = False) -> Term:
        self._steps += 1
        try:
            if self._steps > MAX_STEPS:
                raise ModelError("too-deep", f"the constraint expands to more than {MAX_STEPS} terms; simplify it")
            match expression:
                case Reference(((*_, "VerdictKind", verdict),)) if self._is_builtin(expression, place):
                    return terms.boolean(verdict == "pass")
                case Reference():
                    return self._value(self._world.resolve(expression, place))
                case Constant(bool() as flag):
                    return terms.boolean(flag)
                case Constant(float() | int() as number) if math.isfinite(number):
                    return terms.literal(number)
                case Constant(str() as text):
                    return terms.symbol(text)
                case Operation():
                    term = self._operation(expression, place)
                    if expression.operator == "+" and not is_addend:
                        refuse_mistyped_term(self._world, self._sources, expression.operands, place)
                    return term
                case Invocation():
                    return self._invocation(expression, place)
            raise _unsupported("a body in braces" if isinstance(expression, Element) else "null or *")
        except ModelError as problem:
            raise problem.located(expression.at) from None
        except (UnitError, OverflowError) as problem:
            raise ModelError("unit-mismatch", f"{problem}; correct the unit", expression.at) from None

    def _operation(self, operation: Operation, place: Place) -> Term:
        name, operands = operation.operator, operation.operands
        if name == "[":
            unit, absolute = UnitReader(self._world, self._lower).unit(operands[1], place)
            return operations.with_unit(self._lower(operands[0], place), unit, absolute)
        match operation:
            case Operation("-", (Operation("[", (number, unit_text)),)):
                # -20 ['°C_abs'] is a level of 253.15 K, not the negative of 293.15 K.
                return self._operation(Operation("[", (Operation("-", (number,), operation.at), unit_text)), place)
        if not (name in _ARITHMETIC or name in _LOGIC or name in operations.OPPOSITES or name in ("not", "if")):
            raise _unsupported("a sequence" if name == "," else f"the operator '{name}'")
        values = [self._lower(operand, place, is_addend=name == "+") for operand in operands]
        if name == "if":
            return operations.choose(*values)
        if len(values) == 1:
            return (
                values[0] if name == "+" else (operations.negate if name == "not" else operations.negative)(values[0])
            )
        if name in _ARITHMETIC:
            return operations.arithmetic(_ARITHMETIC[name], *values)
        return operations.logic(_LOGIC[name], *values) if name in _LOGIC else operations.compare(name, *values)

    def _invocation(self, call: Invocation, place: Place) -> Term:
        name = call.target.last_name
        target = self._world.resolve(call.target, place)
        if target.element.kind in _CALLABLE_KINDS:
            return self._call(target, call, place)
        if name == "PassIf" and len(call.arguments) == 1:
            return self._lower(call.arguments[0], place)
        if name not in library.FUNCTIONS or call.names:
            raise _unsupported(f"the function {name}")
        if name in _QUANTIFIERS and len(call.arguments) == 2:
            _refuse_idle_input(call.arguments[1])
            truths = map(
                self._item, dict.fromkeys(self._mapped("collect", call.arguments[0], call.arguments[1], place))
            )
            return _joined(partial(operations.logic, _QUANTIFIERS[name]), list(truths), name)
        if name in ("size", "isEmpty", "notEmpty") and len(call.arguments) == 1:
            size = replace(terms.literal(len(self._sequence(call.arguments[0], place))), design=frozenset({name}))
            relation = {"isEmpty": "==", "notEmpty": "!="}.get(name)
            return operations.compare(relation, size, terms.literal(0)) if relation else size
        if name in (*_MAPPINGS, *_QUANTIFIERS, "size", "isEmpty", "notEmpty"):
            raise ModelError("wrong-type", f"{name} gives no one value here; take a sum, or correct the call")
        if name in _REDUCTIONS:
            items = [item for argument in call.arguments for item in self._items(argument, place)]
            if name == "sum":
                refuse_mistyped_term(self._world, self._sources, call.arguments, place)
            if not items and call.arguments and name in ("sum", "product"):
                return terms.constant(float(name == "product"))
            return _joined(partial(operations.arithmetic, _REDUCTIONS[name]), items, name)
        arguments = [self._lower(argument, place) for argument in call.arguments]
        if len(arguments) != (2 if name == "rat" else 1):
            raise ModelError("wrong-type", f"{name} is given {len(arguments)} arguments; correct the call")
        if name == "rat":
            return operations.arithmetic("/", *arguments)
        if name == "isZero":
            return operations.compare("==", arguments[0], terms.constant(0.0))
        return operations.function(name, arguments[0])

    def _items(self, expression: Expression, place: Place) -> list[Term]:
        return [self._item(it) for it in self._sequence(expression, place)]

    def _item(self, item: Instance | Term) -> Term:
        return self._value(item) if isinstance(item, Instance) else item

    def _sequence(self, expression: Expression, place: Place) -> list[Instance | Term]:
        """Like members are one instance, listed once for each."""
        match expression:
            case Constant(None):
                return []
            case Operation(",", operands):
                return [it for operand in operands for it in self._sequence(operand, place)]
            case Reference(steps, at):
                return self._along(self._held(self._world.resolve(Reference(steps[:1], at), place)), steps[1:], at)
            case Operation(".", (left, Reference(steps, at))):
                return self._along(self._sequence(left, place), steps, at)
            case Operation("collect" | "select" as name, (left, body)):
                return self._mapped(name, left, body, place)
            case Invocation(target, (left, body)) if target.last_name in _MAPPINGS and self._is_builtin(target, place):
                return self._mapped(target.last_name, left, body, place)
        return [self._lower(expression, place)]

    def _is_builtin(self, function: Reference, place: Place) -> bool:
        return self._world.resolve(function, place).element.is_library

    def _held(self, feature: Instance) -> list[Instance | Term]:
        value = None if feature in self._sources else self._world.value_of(feature)
        match value:
            case Value(Operation("," | "." | "collect" | "select") | Constant(None)) if value:
                pass
            case Value(Invocation(target)) if target.last_name in _MAPPINGS:
                pass
            case Value(Reference()) if self._world.is_part(feature) or feature.element.multiplicity:
                pass
            case _:
                return [*members_of(self._world, feature, self._count)]
        assert value
        is_default = isinstance(value.expression, Constant) and not value.fixed
        if is_default and (named := members_of(self._world, feature, self._count, is_closed=True)):
            return [*named]
        with self._world.visiting(feature):
            items = self._sequence(value.expression, value.place)
        require_length(self._world, feature, self._count, len(items))
        return items

    def _count(self, bound: Expression, place: Place) -> float:
        term = self._lower(bound, place)
        if term.operator != "constant" or term.sort != "number" or term.unit.dimension or term.defaults:
            raise ModelError("unsupported", "this multiplicity is not known; give it a fixed number", bound.at)
        return term.value

    def _along(
        self, items: list[Instance | Term], steps: Sequence[QualifiedName | Element], at: Location
    ) -> list[Instance | Term]:
        for step in steps:
            name, found = step.label if isinstance(step, Element) else step[-1], {}
            for item in dict.fromkeys(items):
                if not isinstance(item, Instance):
                    raise ModelError("wrong-type", f"a value has no {name}; take it from a part", at)
                if not (member := self._world.named_member(item, name, at, of_each=True)):
                    raise self._model.no_member(item.element, name, at)
                found[item] = self._held(member)
            if sum(len(found[it]) for it in items if isinstance(it, Instance)) > MAX_STEPS:
                raise ModelError("too-deep", f"this has more than {MAX_STEPS} values; sum them in each part", at)
            items = [it for item in items if isinstance(item, Instance) for it in found[item]]
        return items

    def _mapped(self, name: str, left: Expression, body: Expression, place: Place) -> list[Instance | Term]:
        items = self._sequence(left, place)
        results = {it: self._applied(body, it, place) for it in dict.fromkeys(items)}
        if name == "collect":
            return [results[it] for it in items]
        kept = []
        for item in items:
            if (truth := _known_truth(results[item])) is None:
                raise ModelError("unsupported", f"{name} needs a condition that the model fixes; use forAll or 'if'")
            kept += [item] * (truth == (name == "select"))
        return kept

    def _applied(self, body: Expression, item: Instance | Term, place: Place) -> Term:
        """A body in braces, with its one input standing for the item."""
        if not isinstance(body, Element) or body.result is None or [is_parameter(it) for it in body.members] != [True]:
            raise ModelError("unsupported", "this needs a body with one input; write {in x; ...}", body.at)
        parameter = Element("ref", body.at, body.members[0].label)
        given = self._world.instance_of(parameter)
        if isinstance(item, Instance):
            self._world.single_out(given, item)
        if not isinstance(item, Instance) or not self._world.is_part(item):
            self._values[given] = self._item(item)
        return self._lower(tied(body.result, parameter), place)

    def _call(self, target: Instance, call: Invocation, place: Place) -> Term:
        frame = Instance(target.element, target.parent)
        inputs = [p for p in self._model.parameters(target.element) if "out" not in p.modifiers]
        if len(call.arguments) > len(inputs):
            raise ModelError("wrong-type", f"{target} takes {len(inputs)} arguments; correct the call")
        by_name = {parameter.label: parameter for parameter in inputs}
        names: Sequence[str] = call.names or [""] * len(call.arguments)
        for position, (name, argument) in enumerate(zip(names, call.arguments, strict=True)):
            if name and name not in by_name:
                raise ModelError("unknown-name", f"{target} has no input {name}; {advice(name, by_name, 'remove it')}")
            parameter = by_name[name] if name else inputs[position]
            self._world.bindings(frame)[self._world.child(frame, parameter)] = Value(argument, place)
        return self._value(frame)


def _refuse_idle_input(body: Expression) -> None:
    if isinstance(body, Element) and body.result and len(body.members) == 1:
        name = body.members[0].label
        if all(it.steps[0] not in ((name,), body.members[0]) for it in references_in(body)):
            raise ModelError("unsupported", f"this never reads {name}, so it tests none of them; read {name}", body.at)


def _joined(join: Callable[[Term, Term], Term], items: Sequence[Term], name: str) -> Term:
    """By halves, so that many items make a shallow term."""
    if not items:
        raise ModelError("undefined-value", f"{name} is taken of nothing, which shows nothing; give it members")
    if len(items) <= 64:
        return reduce(join, items)
    return join(_joined(join, items[: len(items) // 2], name), _joined(join, items[len(items) // 2 :], name))


def _known_truth(term: Term) -> bool | None:
    if term.sort != "boolean" or term.measures or term.unbound or term.defaults:
        return None
    if term.operator == "constant":
        return bool(term.value)
    if term.operator in operations.RELATIONS and all(it.operator == "constant" for it in term.operands):
        left, right = (it.value for it in term.operands)
        return operations.RELATIONS[term.operator](left, left if math.isclose(left, right, rel_tol=1e-12) else right)
    truths = [_known_truth(it) for it in term.operands]
    joins = {"and": all(truths), "or": any(truths), "not": not any(truths), "xor": truths.count(True) == 1}
    return None if None in truths else joins.get(term.operator)


def _unsupported(what: str) -> ModelError:
    return ModelError("unsupported", f"{what} cannot be evaluated; use arithmetic, comparisons, logic or a calc def")
