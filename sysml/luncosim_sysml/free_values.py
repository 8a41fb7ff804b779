"""Evaluates a constraint as if each value that the model writes down were measured, to see what could break it."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from luncosim_sysml import operations
from luncosim_sysml.elements import CONSTRAINT_KINDS, REQUIREMENT_KINDS, Invocation, ModelError, Operation
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.features import Source
from luncosim_sysml.instances import CaseInstances, Instance, Place
from luncosim_sysml.terms import Term

NOTHING = "\0nothing"  # in the `design` of a term that a sum of nothing entered
_COUNTS = ("size", "isEmpty", "notEmpty")


class FreeValues(Evaluator):
    def __init__(self, world: CaseInstances, sources: Mapping[Instance, Source | ModelError]) -> None:
        super().__init__(world, sources)
        self.written: dict[str, float] = {}  # what the model gives each value that was set free
        self._lists: dict[Instance, list[Instance | Term]] = {}

    def _compute(self, instance: Instance) -> Term:
        term, element = super()._compute(instance), instance.element
        is_leaf = not element.is_library and element.kind not in CONSTRAINT_KINDS | REQUIREMENT_KINDS
        return self._freed(term) if is_leaf else term

    def _operation(self, operation: Operation, place: Place) -> Term:
        term = super()._operation(operation, place)
        if operation.operator not in ("==", "!=") or term.operator != "constant":
            return term
        one, other = map(str, operation.operands)  # they are texts or enumerations
        return term if one == other else self._freed(term)

    def _held(self, feature: Instance) -> list[Instance | Term]:
        if feature not in self._lists:
            items = super()._held(feature)
            self._lists[feature] = [self._freed(it) if isinstance(it, Term) else it for it in items]
        return self._lists[feature]

    def _invocation(self, call: Invocation, place: Place) -> Term:
        term, name = super()._invocation(call, place), call.target.last_name
        if name in _COUNTS:
            free = self._freed(replace(term, operator="constant", operands=()))
            return operations.function("abs", free) if name == "size" else free  # no count is negative
        is_empty = name == "sum" and term.operator == "constant" and not term.notation and not term.unit.text
        return replace(term, design=term.design | {NOTHING}) if is_empty else term

    def _freed(self, term: Term) -> Term:
        if term.operator != "constant" or term.sort == "symbol" or NOTHING in term.design:
            return term
        name = f"\0{len(self.written):09}"
        self.written[name] = term.value
        return replace(term, operator="measure", value=math.nan, name=name, measures=frozenset({name}))
