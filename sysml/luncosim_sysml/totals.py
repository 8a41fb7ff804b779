"""Evaluates a constraint as if each part's total took in the parts that its sum leaves out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from luncosim_sysml import operations
from luncosim_sysml.elements import Expression, Invocation, ModelError, Operation
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.features import Source
from luncosim_sysml.instances import CaseInstances, Instance
from luncosim_sysml.terms import Term

_OF_THE_WHOLE = {"total", "tot", "sum", "overall", "gross", "all", "combined", "system", "budget"}


class WholeTotals(Evaluator):
    def __init__(self, world: CaseInstances, sources: Mapping[Instance, Source | ModelError]) -> None:
        super().__init__(world, sources)
        self.added: list[tuple[Instance, Instance]] = []  # each total, with a value that it left out

    def _compute(self, instance: Instance) -> Term:
        term = super()._compute(instance)
        for other in self._left_out(instance):
            with suppress(ModelError):  # what cannot be added was rightly left out
                if not (addend := self._value(other)).unbound:
                    term = operations.arithmetic("+", term, addend)
                    self.added.append((instance, other))
        return term

    def _left_out(self, total: Instance) -> Iterator[Instance]:
        """A name such as `dryMass` says that it covers only some parts."""
        whole, value = total.parent, self._world.value_of(total)
        if not (whole and value and _is_sum(value.expression)) or total in self._sources:
            return
        plain = Evaluator(self._world, self._sources)
        plain._compute(total)
        parts = self._world.members(whole, ("part",))
        labels = Counter(it.element.label for it in plain.visited if it.parent in parts)
        taken = {outer for it in plain.visited for outer in it.ancestors()}
        own = _OF_THE_WHOLE.union(*(_words(it.label) for it in self._model.lineage(whole.element)))
        for label in (it for it, count in labels.items() if count > 1):
            if _words(total.element.label) <= own | _words(label):
                values = (it for part in parts if part not in taken for it in self._world.members(part, ("attribute",)))
                yield from (it for it in values if it.element.label == label)


def _is_sum(expression: Expression) -> bool:
    """It may have a factor for margin."""
    match expression:
        case Operation("*", operands):
            return any(map(_is_sum, operands))
        case Operation("+", _):
            return True
    return isinstance(expression, Invocation) and expression.target.last_name == "sum"


def _words(name: str) -> set[str]:
    return {it.lower() for it in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+", name)}
