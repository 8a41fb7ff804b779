"""Gives each variable with no unit the one that its equations force on it, on whichever side it stands."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import suppress
from typing import Generic, TypeVar

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.equations import RELATIONS, SECONDS, Units
from luncosim_runtime.modelica.units.levels import added_in, is_offset
from luncosim_runtime.modelica.units.measures import DisagreementError, QuantityError
from luncosim_runtime.modelica.units.packing import Equation

Stated = t.Statement | Equation  # of one model, or of a scene with its wires and scripts
_S = TypeVar("_S", bound=Stated)
_MOST_REPEATS = 20  # of one mistake, in a class with many instances


def contradictions(
    stated: Sequence[t.Statement], unknowns: Set[t.Term], differences: Collection[str]
) -> Iterator[Diagnostic]:
    """Each is placed in each file that has a part in it, since only the Twin's own count."""
    solver = Solver(stated, unknowns, differences)
    repeats = Counter[object]()
    for statement in stated:
        if repeats[statement.at] < _MOST_REPEATS and (problem := solver.problem(statement)):
            repeats[statement.at] += 1
            own = sorted((it for it in solver.behind(statement) if not it.at.source.is_standard), key=_depth)
            places = {it.at.source: it for it in reversed(own)}
            for it in places.values():
                where = f"in `{_text(it)}`" + f", which leads to `{_text(statement)}`" * (it.at != statement.at)
                note = statement.note or _note(statement, solver)
                yield error("equation-units", f"{where}, {problem}" + f" ({note})" * bool(note), it.at.location)


class Solver(Generic[_S]):
    def __init__(
        self, stated: Sequence[_S], unknowns: Set[t.Term], differences: Collection[str], bound: Collection[t.Term] = ()
    ) -> None:
        """The `bound` unknowns take a unit only from their own bindings."""
        self._open = set(unknowns) - _zeros(stated) - {it.left for it in stated if rescales(it)}
        self._bound = bound
        self.units = Units(differences, {}, self._open - _with_offsets(stated, unknowns))
        self._reads = {it: [term for term in t.within(it.left, it.right) if term in self._open] for it in stated}
        self._reasons: dict[t.Term, tuple[_S, list[t.Term]]] = {}
        self._readers = defaultdict(list)
        for statement, variables in self._reads.items():
            for variable in dict.fromkeys(variables):
                self._readers[variable].append(statement)
        # A unit that is known comes before one that a number may have changed.
        self._spread(stated, is_exact=True)
        self._spread(stated, is_exact=False)

    def behind(self, statement: _S) -> list[_S]:
        """It, and those that gave its variables their units, nearest first."""
        variables = list(dict.fromkeys(it for it in self._reads[statement] if it in self._reasons))
        seen = set(variables)
        for variable in variables:
            variables += (fresh := [it for it in self._reasons[variable][1] if it not in seen])
            seen.update(fresh)
        return [statement, *(self._reasons[it][0] for it in variables)]

    def reason(self, variable: t.Term) -> _S | None:
        """What gave it its unit."""
        return self._reasons[variable][0] if variable in self._reasons else None

    def problem(self, statement: _S, *, of_quantity: bool = False) -> str:
        """Of scale and zero. A library's block may make one quantity of another with a gain that it does not show."""
        self.units.forget(statement.left, statement.right)
        try:
            self.units.judge(statement.left, statement.right)
            self.units.of(statement.right)  # the branches of an `if`, against one another
        except QuantityError as problem:
            return str(problem) if of_quantity else ""
        except DisagreementError as problem:
            return str(problem)
        return ""

    def _spread(self, stated: Sequence[_S], is_exact: bool) -> None:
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
                    if self._may_take(variable, statement) and self.units.define(variable, like):
                        self._open.remove(variable)
                        self._reasons[variable] = statement, settled
                        for it in (it for it in self._readers[variable] if it not in queued):
                            (aliases if _is_alias(it) else others).append(it)
                            queued.add(it)

    def _may_take(self, variable: t.Term, statement: _S) -> bool:
        """A parameter that is made of numbers is a number, so only its own binding gives it a unit."""
        is_bound = variable in self._bound or (isinstance(variable, t.Variable) and variable.is_constant)
        is_own = statement.kind == "binding" and variable in t.within(statement.left)
        return variable in self._open and (is_own or not is_bound)

    def _forced(self, statement: _S, is_exact: bool) -> Iterator[tuple[t.Term, t.Term]]:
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


def _note(statement: t.Statement, solver: Solver[t.Statement]) -> str:
    for it in t.within(statement.left, statement.right):
        if isinstance(it, t.Variable) and (reason := solver.reason(it)) and (measure := solver.units.of(it)):
            return f"{it.name} has no unit, and gets {measure.unit.text} from `{_text(reason)}`"
    return ""


def rescales(statement: Stated) -> bool:
    """As `x := 1000 * x` and `x := x + 273.15` do, which leaves it with several units."""
    summands = [it for it, _ in t.signed(statement.right, False)]
    varying = [it for it in summands if getattr(it, "value", None) is None]
    match varying:
        case [t.Operation("*" | "/") as product]:
            return statement.left in t.within(product)
    return varying == [statement.left] and bool(summands[1:])


def _with_offsets(stated: Sequence[Stated], unknowns: Collection[t.Term]) -> set[t.Term]:
    """The variables that may hold the offset of a temperature scale, or the negative of a reference."""
    leads, pending = defaultdict[t.Term, list[t.Term]](list), list[t.Term]()
    for statement in (it for it in stated if it.kind in ("equation", "binding", "connection")):
        for one, other in ((statement.left, statement.right), (statement.right, statement.left)):
            if one not in unknowns or (one is statement.right and not _is_alias(statement)):
                continue
            if (t.number_of(other) or getattr(other, "value", None) or 0) < 0:
                pending.append(one)
            for it in added_in(other):
                leads[it].append(one)
                pending += [one] * is_offset(it)
    found = set[t.Term]()
    while pending:
        if (variable := pending.pop()) not in found:
            found.add(variable)
            pending += leads[variable]
    return found


def _zeros(stated: Sequence[Stated]) -> set[t.Term]:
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


def _is_alias(statement: Stated) -> bool:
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
