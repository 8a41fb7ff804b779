"""Evaluates a constraint as if each part's total took in the parts that its sum leaves out."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from luncosim_sysml import operations
from luncosim_sysml.elements import Expression, Invocation, ModelError, Operation, Reference, is_formula
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.features import Source
from luncosim_sysml.free_values import FreeValues
from luncosim_sysml.instances import CaseInstances, Instance
from luncosim_sysml.terms import Term, literal
from luncosim_sysml.wholes import HELD, PartsEvaluator, lies_in, whole_words, words


class _Missed(NamedTuple):
    value: Instance
    times: int  # the number of parts that have it
    share: Instance | None  # what the sum has taken of it


class WholeTotals(PartsEvaluator):
    FIX = "add it, or name the sum for what it covers, as in dryMass"

    def __init__(self, world: CaseInstances, sources: Mapping[Instance, Source | ModelError]) -> None:
        super().__init__(world, sources)
        self.added: list[tuple[Instance, Instance]] = []  # each total, with a value that it left out
        self.unknown: list[str] = []  # why a total that has a value cannot be known

    @property
    def omissions(self) -> str:
        return " and ".join(f"{total} leaves out {other}" for total, other in self.added[:3])

    def _compute(self, instance: Instance) -> Term:
        term = super()._compute(instance)
        whole, value = instance.parent, self._world.value_of(instance)
        if not (whole and value and is_formula(value.expression) and self._world.members(whole, HELD)):
            return term
        if instance in self._sources or term.sort == "boolean":
            return term
        plain = Evaluator(self._world, self._sources)
        written, read = plain._compute(instance), plain.visited
        done = {other for total, other in self.added if total in read}
        stood_for: dict[Instance, list[tuple[Instance, Term]]] = {}
        for other, count, taken in self._left_out(instance, whole, value.expression, plain):
            with suppress(ModelError):  # what cannot be added was rightly left out
                addend = self._value(other)
                addend = operations.arithmetic("-", addend, self._value(taken)) if taken else addend
                addend = operations.arithmetic("*", literal(count), addend) if count > 1 else addend
                more = operations.arithmetic("+", term, addend)
                if addend.unbound:
                    if not term.unbound and self._is_there(other, whole):
                        what = f"{instance} leaves out {other}, which has no value yet"
                        self.unknown.append(f"{what}; give it one and {self.FIX} ({value.expression.at})")
                elif general := next((it for it in read if self._is_of_its_type(it, other)), None):
                    stood_for.setdefault(general, []).append((other, addend))
                elif other not in done:
                    term = more
                    self.added.append((instance, other))
        for general, others in stood_for.items():
            with suppress(ModelError):
                without = Evaluator(self._world, self._sources)
                without._values[general] = replace(self._value(general), value=0.0)
                true = without._compute(instance)
                for _, addend in others:
                    true = operations.arithmetic("+", true, addend)
                if true.value > written.value and not math.isclose(true.value, written.value):
                    term = operations.arithmetic("+", term, operations.arithmetic("-", true, written))
                    self.added.append((instance, others[0][0]))
        return term

    def _is_of_its_type(self, read: Instance, value: Instance) -> bool:
        """As `Wheel::mass` is to `wheels.mass`."""
        owner = read.parent.element if read.parent and read.element.label == value.element.label else None
        return bool(
            owner and owner.is_definition and value.parent and owner in self._model.lineage(value.parent.element)
        )

    def _is_there(self, value: Instance, whole: Instance) -> bool:
        """A part whose number is open may be none."""
        path = list(value.ancestors())
        try:
            return all(self._held(it) for it in path[1 : path.index(whole)])
        except (ModelError, ValueError):  # or it is another's
            return False

    def _adds(self, total: Instance) -> bool:
        """Whether it comes to a sum, through whatever calculations and names."""
        with suppress(ModelError):
            return _is_added(FreeValues(self._world, self._sources)._compute(total))
        return False

    def _left_out(self, total: Instance, whole: Instance, formula: Expression, plain: Evaluator) -> Iterator[_Missed]:
        """A name such as `dryMass` says that it covers only some parts."""
        parts = self._world.members(whole, HELD)
        labels = Counter(it.element.label for it in plain.visited if it.parent in parts)
        if max(labels.values(), default=0) < 2:  # it may name the parts of its parts
            labels |= Counter(it.element.label for it in plain.visited if it.parent and lies_in(it.parent, whole))
        for it in plain.visited:  # a value of a part elsewhere, or of a type, may be there in place of one's own
            is_outside = it.parent and it.parent.element.kind in HELD and whole not in it.ancestors()
            if it.parent and (it.parent.element.is_definition or (is_outside and it.element.label in labels)):
                labels[it.element.label] += it.parent is not whole and it.parent.element.kind in HELD
        taken = {outer for it in plain.visited for outer in it.ancestors()}
        own = whole_words(self._model, whole, plain._compute(total).unit) | {"budget"}
        summed = set(_summed(formula))
        added = {it for it, count in labels.items() if count > 1}
        if total.element.label in summed:  # a part with no total of its own counts as the whole itself does
            added |= {it.element.label for it in plain.visited if it.parent is whole}
        whole_of = {it for it in summed | added if words(total.element.label) <= own | words(it)}
        summed, added = summed & whole_of, added & whole_of
        is_total = (summed or added) and (_is_sum(formula) or self._adds(total))
        if is_total:
            yield from self._missed_in(whole, 1, (summed, added), plain.visited, taken)

    def _missed_in(
        self, owner: Instance, times: int, labels: tuple[set[str], set[str]], read: list[Instance], taken: set[Instance]
    ) -> Iterator[_Missed]:
        """`labels` name the values that are summed, and those that are added one by one."""
        summed, added = labels
        for part, each in self.owned(owner).items():
            count, values = times * each, {it.element.label: it for it in self._world.members(part, ("attribute",))}
            is_repeated = any(it.element is part.element for it in list(part.ancestors())[1:])
            inner = iter(()) if is_repeated else self._missed_in(part, count, labels, read, taken)
            own = [values[it] for it in sorted(summed & values.keys() or added & values.keys())]
            if part not in taken:
                yield from (_Missed(it, count, None) for it in own) if own else inner  # else it only groups others
                continue
            shares = [values[it] for it in sorted((summed | added) & values.keys()) if values[it] in read]
            subtotals = [_Missed(subtotal, count, it) for it in shares if (subtotal := self._subtotal(it, read))]
            if subtotals:
                yield from subtotals
            elif all(map(self._is_number, shares)):
                missed = [*inner, *(_Missed(it, count, None) for it in own if not shares and self._is_number(it))]
                is_opened = any(it.parent and lies_in(it.parent, part) for it in read)
                yield from missed if is_opened or self._outweigh(missed, shares, count) else ()

    def _is_number(self, attribute: Instance) -> bool:
        value = self._world.value_of(attribute)
        return bool(value and attribute not in self._sources and not is_formula(value.expression))

    def _outweigh(self, inner: list[_Missed], shares: list[Instance], count: int) -> bool:
        """A part's number may include its own parts, but not if theirs come to more."""
        with suppress(ModelError):
            terms = [(self._value(it), -count) for it in shares] + [(self._value(it), n) for it, n, _ in inner]
            fixed = [it.value * n for it, n in terms if it.operator == "constant"]
            return bool(shares) and sum(fixed) > 1e-9 * max(map(abs, fixed), default=0.0)
        return False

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


def _is_added(term: Term) -> bool:
    if term.operator in ("*", "-"):
        return any(map(_is_added, term.operands if term.operator == "*" else term.operands[:-1]))
    return term.operator == "+"
