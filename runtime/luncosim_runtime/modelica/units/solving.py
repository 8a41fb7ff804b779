"""Gives each variable with no unit the one that its equations force on it, on whichever side it stands."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.equations import RELATIONS, SECONDS, Units
from luncosim_runtime.modelica.units.measures import DisagreementError, QuantityError

_MOST_REPEATS = 20  # of one mistake, in a class with many instances


def contradictions(
    stated: Sequence[t.Statement], unknowns: Collection[t.Term], differences: Collection[str]
) -> Iterator[Diagnostic]:
    """Only of scale and zero. Each is placed in each file that has a part in it, since only the Twin's own count."""
    solver = _Solver(stated, unknowns, differences)
    repeats = Counter[object]()
    for statement in stated:
        if repeats[statement.at] == _MOST_REPEATS:
            continue
        solver.units.forget(statement.left, statement.right)
        try:
            with suppress(QuantityError):
                solver.units.judge(statement.left, statement.right)
                solver.units.of(statement.right)  # the branches of an `if`, against one another
        except DisagreementError as problem:
            repeats[statement.at] += 1
            own = sorted((it for it in solver.behind(statement) if not it.at.source.is_standard), key=_depth)
            places = {it.at.source: it for it in reversed(own)}
            for it in places.values():
                where = f"in `{_text(it)}`" + f", which leads to `{_text(statement)}`" * (it.at != statement.at)
                note = statement.note or solver.note(statement)
                yield error("equation-units", f"{where}, {problem}" + f" ({note})" * bool(note), it.at.location)


class _Solver:
    def __init__(self, stated: Sequence[t.Statement], unknowns: Collection[t.Term], differences: Collection[str]):
        self.units = Units(differences, {}, infers=True)
        self._open = set(unknowns) - _zeros(stated)
        self._reads = {it: [term for term in t.within(it.left, it.right) if term in self._open] for it in stated}
        self._reasons: dict[t.Term, tuple[t.Statement, list[t.Term]]] = {}
        self._readers = defaultdict(list)
        for statement, variables in self._reads.items():
            for variable in dict.fromkeys(variables):
                self._readers[variable].append(statement)
        # A unit that is known comes before one that a number may have changed.
        self._spread(stated, is_exact=True)
        self._spread(stated, is_exact=False)

    def behind(self, statement: t.Statement) -> list[t.Statement]:
        """It, and those that gave its variables their units, nearest first."""
        variables = list(dict.fromkeys(it for it in self._reads[statement] if it in self._reasons))
        seen = set(variables)
        for variable in variables:
            variables += (fresh := [it for it in self._reasons[variable][1] if it not in seen])
            seen.update(fresh)
        return [statement, *(self._reasons[it][0] for it in variables)]

    def note(self, statement: t.Statement) -> str:
        for it in self._reads[statement]:
            if isinstance(it, t.Variable) and it in self._reasons and (measure := self.units.of(it)):
                return f"{it.name} has no unit, and gets {measure.unit.text} from `{_text(self._reasons[it][0])}`"
        return ""

    def _spread(self, stated: Sequence[t.Statement], is_exact: bool) -> None:
        """Plain equalities go first, since they pass on a scale's zero too."""
        aliases, others = deque(filter(_is_alias, stated)), deque(it for it in stated if not _is_alias(it))
        queued = set(stated)
        while aliases or others:
            queued.remove(statement := (aliases or others).popleft())
            if self._open.isdisjoint(self._reads[statement]):
                continue
            self.units.forget(statement.left, statement.right)
            settled = [it for it in self._reads[statement] if it in self._reasons]
            with suppress(DisagreementError):  # it is judged afterwards
                for variable, like in self._forced(statement, is_exact):
                    if variable in self._open and _may_take(variable, statement) and self.units.define(variable, like):
                        self._open.remove(variable)
                        self._reasons[variable] = statement, settled
                        for it in (it for it in self._readers[variable] if it not in queued):
                            (aliases if _is_alias(it) else others).append(it)
                            queued.add(it)

    def _forced(self, statement: t.Statement, is_exact: bool) -> Iterator[tuple[t.Term, t.Term]]:
        left, right = statement.left, statement.right
        states = {state for it in t.operations(left, right) if it.name == "der" for state in it.operands}
        for group, shares_zero in ((left, right), True), *filter(None, map(_alike, t.within(left, right))):
            like = next((it for it in group if self.units.tells(it, is_exact)), None)
            for other in (it for it in group if like and it is not like):
                assert like
                follows = len(group) == 2 and other in states  # as a filter does its input
                yield from self._pushed(other, like if shares_zero or follows else _any_zero(like))

    def _pushed(self, term: t.Term, like: t.Term) -> Iterator[tuple[t.Term, t.Term]]:
        """The variables in a term, each with what it must be like."""
        match term:
            case t.Variable():
                yield term, like
            case t.Sum(summands):
                for it, _ in summands:
                    yield from self._pushed(it, _any_zero(like))
            case t.Choice(options) | t.Operation("min" | "max", options):
                for it in options:
                    yield from self._pushed(it, like)
            case t.Operation(name, operands) if name in t.KEEPS_UNIT:
                for it in operands[t.KEEPS_UNIT[name] :][:1]:
                    yield from self._pushed(it, _any_zero(like) if name == "sum" else like)
            case t.Operation("der", [state]):
                yield from self._pushed(state, _any_zero(t.Operation("*", (like, SECONDS))))
            case t.Operation("*", [one, other]):
                for factor, rest in ((one, other), (other, one)):
                    if self.units.tells(factor, is_exact=True):
                        yield from self._pushed(rest, _any_zero(t.Operation("/", (like, factor))))
            case t.Operation("/", [above, below]) if self.units.tells(below, is_exact=True):
                yield from self._pushed(above, _any_zero(t.Operation("*", (like, below))))


def _depth(statement: t.Statement) -> int:
    """A class or a function may be sound, and its use not."""
    names = (it.name for it in t.within(statement.left, statement.right) if isinstance(it, t.Variable))
    return min((it.count(".") for it in names), default=0)


def _text(statement: t.Statement) -> str:
    """A binding's place holds only its value."""
    is_bound = statement.kind == "binding" and isinstance(statement.left, t.Variable)
    return f"{getattr(statement.left, 'name', '')} = " * is_bound + statement.at.text


def _zeros(stated: Sequence[t.Statement]) -> set[t.Term]:
    """The variables that are 0 and nothing else, which fits any unit."""
    lasting = [it for it in stated if it.kind in ("equation", "binding", "connection") and not it.is_initial]
    given = Counter(it.left for it in lasting if it.kind != "connection")
    aliases = defaultdict(list)
    for it in filter(_is_alias, lasting):
        aliases[it.left].append(it.right)
        aliases[it.right].append(it.left)
    rates = (it for each in lasting for it in t.operations(each.left, each.right) if it.name == "der")
    states = {state for it in rates for state in it.operands}
    bound = (it.left for it in lasting if it.kind == "binding" and getattr(it.right, "value", None) == 0)
    pending = [it for it in bound if isinstance(it, t.Variable) and it.causality != "input"]  # or it is a default
    found = set[t.Term]()
    while pending:
        if (zero := pending.pop()) not in found and given[zero] < 2 and zero not in states:
            found.add(zero)
            pending += (it for it in aliases[zero] if isinstance(it, t.Variable))
    return found


def _may_take(variable: t.Term, statement: t.Statement) -> bool:
    """A parameter that is made of numbers is a number, so only its own binding gives it a unit."""
    is_constant = isinstance(variable, t.Variable) and variable.is_constant
    return not is_constant or (statement.kind == "binding" and variable in t.within(statement.left))


def _is_alias(statement: t.Statement) -> bool:
    return isinstance(statement.left, t.Variable) and isinstance(statement.right, t.Variable)


def _alike(term: t.Term) -> tuple[Sequence[t.Term], bool] | None:
    """Those of its parts that have one unit, and whether they have one zero."""
    match term:
        case t.Sum():
            return t.parts(term), False
        case t.Choice(options, [_, *_]) | t.Operation("min" | "max", options):
            return options, True
        case t.Operation(name, operands) if name in RELATIONS:
            return operands, True
    return None


def _any_zero(term: t.Term) -> t.Term:
    return t.Sum([*t.signed(term, False), (t.UNKNOWN, False)])
