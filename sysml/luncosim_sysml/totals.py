"""Evaluates a constraint as if each part's total took in the parts that its sum leaves out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from luncosim_sysml import operations
from luncosim_sysml.elements import Expression, Invocation, ModelError, Operation, Reference
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.features import Source
from luncosim_sysml.instances import CaseInstances, Instance
from luncosim_sysml.terms import Term, literal

_OF_THE_WHOLE = {"total", "tot", "sum", "overall", "gross", "all", "combined", "system", "budget"}


class WholeTotals(Evaluator):
    FIX = "add it, or name the sum for what it covers, as in dryMass"

    def __init__(self, world: CaseInstances, sources: Mapping[Instance, Source | ModelError]) -> None:
        super().__init__(world, sources)
        self.added: list[tuple[Instance, Instance]] = []  # each total, with a value that it left out

    @property
    def omissions(self) -> str:
        return " and ".join(f"{total} leaves out {other}" for total, other in self.added[:3])

    def _compute(self, instance: Instance) -> Term:
        term = super()._compute(instance)
        for other, count in self._left_out(instance):
            with suppress(ModelError):  # what cannot be added was rightly left out
                if not (addend := self._value(other)).unbound:
                    addend = operations.arithmetic("*", literal(count), addend) if count > 1 else addend
                    term = operations.arithmetic("+", term, addend)
                    self.added.append((instance, other))
        return term

    def _left_out(self, total: Instance) -> Iterator[tuple[Instance, int]]:
        """Each with the number of parts that have it. A name such as `dryMass` says that it covers only some parts."""
        whole, value = total.parent, self._world.value_of(total)
        if not (whole and value and _is_sum(value.expression)) or total in self._sources:
            return
        plain = Evaluator(self._world, self._sources)
        plain._compute(total)
        parts = self._world.members(whole, ("part",))
        labels = Counter(it.element.label for it in plain.visited if it.parent in parts)
        taken = {outer for it in plain.visited for outer in it.ancestors()}
        own = _OF_THE_WHOLE.union(*(_words(it.label) for it in self._model.lineage(whole.element)))
        summed = set(_summed(value.expression))
        added = {it for it, count in labels.items() if count > 1}
        if total.element.label in summed:  # a part with no total of its own counts as the whole itself does
            added |= {it.element.label for it in plain.visited if it.parent is whole}
        whole_of = {it for it in summed | added if _words(total.element.label) <= own | _words(it)}
        summed, added = summed & whole_of, added & whole_of
        for part, count in self._counted(parts).items():
            values = {} if part in taken else {it.element.label: it for it in self._world.members(part, ("attribute",))}
            yield from ((values[it], count) for it in sorted(summed & values.keys() or added & values.keys()))

    def _counted(self, parts: list[Instance]) -> Counter[Instance]:
        """A part that is also a member of a collection counts once."""
        counts = Counter[Instance]()
        for part in parts:
            try:
                counts |= Counter(it for it in self._held(part) if isinstance(it, Instance))
            except ModelError:  # its number is open
                counts |= Counter([part])
        return counts


def _summed(expression: Expression) -> Iterator[str]:
    """`mass`, of each `sum(parts.mass)` in it."""
    match expression:
        case Operation("+" | "*", operands):
            yield from (it for operand in operands for it in _summed(operand))
        case Invocation(target, (Reference((_, _)) as each,)) if target.last_name == "sum":
            yield each.last_name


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
