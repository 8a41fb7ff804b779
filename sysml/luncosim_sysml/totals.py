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
_HELD = ("part", "item")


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
        for other, count, taken in self._left_out(instance):
            with suppress(ModelError):  # what cannot be added was rightly left out
                if not (addend := self._value(other)).unbound:
                    addend = operations.arithmetic("-", addend, self._value(taken)) if taken else addend
                    addend = operations.arithmetic("*", literal(count), addend) if count > 1 else addend
                    term = operations.arithmetic("+", term, addend)
                    self.added.append((instance, other))
        return term

    def _left_out(self, total: Instance) -> Iterator[tuple[Instance, int, Instance | None]]:
        """Each with the number of parts that have it, and the share of it that the sum has taken.

        A name such as `dryMass` says that it covers only some parts.
        """
        whole, value = total.parent, self._world.value_of(total)
        if not (whole and value and _is_sum(value.expression)) or total in self._sources:
            return
        plain = Evaluator(self._world, self._sources)
        plain._compute(total)
        parts = self._world.members(whole, _HELD)
        labels = Counter(it.element.label for it in plain.visited if it.parent in parts)
        taken = {outer for it in plain.visited for outer in it.ancestors()}
        own = _OF_THE_WHOLE.union(*(_words(it.label) for it in self._model.lineage(whole.element)))
        summed = set(_summed(value.expression))
        added = {it for it, count in labels.items() if count > 1}
        if total.element.label in summed:  # a part with no total of its own counts as the whole itself does
            added |= {it.element.label for it in plain.visited if it.parent is whole}
        whole_of = {it for it in summed | added if _words(total.element.label) <= own | _words(it)}
        summed, added = summed & whole_of, added & whole_of
        pending = list(self._counted(parts).items()) if summed or added else []
        for part, count in pending:
            values = {it.element.label: it for it in self._world.members(part, ("attribute",))}
            if part in taken:
                shares = (values[it] for it in sorted((summed | added) & values.keys()) if values[it] in plain.visited)
                found = ((self._subtotal(it, plain.visited), it) for it in shares)
                yield from ((subtotal, count, share) for subtotal, share in found if subtotal)
                continue
            own_values = [values[it] for it in sorted(summed & values.keys() or added & values.keys())]
            yield from ((it, count, None) for it in own_values)
            is_repeated = any(it.element is part.element for it in list(part.ancestors())[1:])
            if not (own_values or is_repeated):  # it only groups others
                pending += ((it, count * each) for it, each in self._counted(self._world.members(part, _HELD)).items())

    def _subtotal(self, share: Instance, taken: list[Instance]) -> Instance | None:
        """The sum that adds a part's own parts to that value of it, if the whole takes nothing of those."""
        part = share.parent
        assert part
        if any(it.parent is not part and part in it.ancestors() for it in taken):
            return None
        for it in (it for it in self._world.members(part, ("attribute",)) if it not in taken):
            with suppress(ModelError):
                if (value := self._world.value_of(it)) and _is_sum(value.expression):
                    (plain := Evaluator(self._world, self._sources)).value(it)
                    inner = (each for each in plain.visited if each.parent is not part and part in each.ancestors())
                    if share in plain.visited and any(inner):
                        return it
        return None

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
