"""Counters and timers that start again just before they are tested, so that the test has one outcome.

Each variable is followed through one call of its function, as a sum of unknowns and a number.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.given import Holders, assigned, holder_of, is_call
from luncosim_runtime.policy.signs import COMPARISONS
from luncosim_runtime.policy.usage import children, walk
from luncosim_runtime.rhai.syntax import nodes

_MOST_SUMS = 8  # that one value may be
_MOST_KNOWN = 64  # values that are followed at one place
_KEEP = "keep it in `this`, and start it in on_start"

_Sum = frozenset[tuple[object, float]]  # each unknown with its factor. None stands for 1
_Known = dict[str, set[_Sum]]


def resets(script: rhai.ParsedScript, holders: Holders) -> list[tuple[str, Location]]:
    return _Sums(script, holders).found


class _Sums:
    def __init__(self, script: rhai.ParsedScript, holders: Holders) -> None:
        self.found: list[tuple[str, Location]] = []
        self._holders, self._own = holders, {"call", "eval", *(it.name for it in script.definitions)}
        assigns = [it for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Assign)]
        self._shared = {it.target.name for it in assigns if it in holders.in_closures} - {"this"}
        # One that is added to in several places is a total of parts.
        self._counters = {name for name, count in Counter(map(assigned, filter(_adds, assigns))).items() if count == 1}
        self._counted: set[str] = set()  # from 0, in this function
        for function in script.definitions:
            self._counted.clear()
            self._run(function.body, {})

    def _run(self, node: nodes.Node, known: _Known) -> set[_Sum]:
        """What its value may be. Updates what is known."""
        match node:
            case nodes.Literal(value=int() | float() as number) if type(number) is not bool:
                return {_sum({None: number})}
            case nodes.Call(name="elapsed_seconds" | "sim_tick"):
                return {_sum({node.name: 1})}
            case nodes.Call(name="abs", args=[inner]):
                sums = self._run(inner, known)
                return _unknown() if any(factor for it in sums for _, factor in it) else sums
            case nodes.Name() | nodes.Chain() if name := holder_of(node):
                return self._held(name, node, known)
            case nodes.Operation():
                return self._operation(node, known)
            case nodes.Let():
                self._give(node.variable.name, self._run(node.value, known), known)
            case nodes.Assign():
                self._assign(node, known)
            case nodes.Block():
                self._parts(node, known)
                for it in (it for it in node.statements if isinstance(it, nodes.Let)):
                    known.pop(it.variable.name, None)
            case nodes.If():
                self._choice(node, known)
            case nodes.Closure():
                self._run(node.body, {})
            case nodes.While() | nodes.For() | nodes.Try() | nodes.Switch():  # these may run again, or in part
                known.clear()
                for part in children(node):
                    self._run(part, {})
            case _:
                self._parts(node, known)
        return _unknown()

    def _parts(self, node: nodes.Node, known: _Known) -> None:
        for part in children(node):
            self._run(part, known)
        match node:
            case nodes.Method() | nodes.Call(in_caller_scope=True) | nodes.Call(name="eval" | "call"):
                if node.name in self._own:
                    known.clear()

    def _held(self, name: str, node: nodes.Node, known: _Known) -> set[_Sum]:
        if name not in known:
            given = self._holders.given(node)
            self._give(name, {_sum({})} if given and given.values == [0] else _unknown(), known)
        return known.get(name) or _unknown()

    def _give(self, name: str, sums: set[_Sum], known: _Known) -> None:
        if len(known) >= _MOST_KNOWN:
            known.clear()
        known.pop(name, None)
        if name not in self._shared and len(sums) <= _MOST_SUMS:
            known[name] = sums

    def _assign(self, node: nodes.Assign, known: _Known) -> None:
        value, name = self._run(node.value, known), assigned(node)
        if not name or len(node.steps) != (node.target.name == "this"):
            known.clear()
            return
        before = known.get(name) or _unknown()
        if name in self._counters and _adds(node) and before == {_sum({})}:
            self._counted.add(name)
            if any(is_call(self._holders.origin(it), "dt") for it in walk(node.value)):
                self.found.append((f"adds one tick's worth to {name}, which starts from 0 each time; {_KEEP}", node.at))
        self._give(name, _combined(before, node.operator, value) if node.operator else value, known)

    def _choice(self, node: nodes.If, known: _Known) -> None:
        ends = []
        for condition, body in node.arms:
            self._run(condition, known)
            ends.append(dict(known))
            self._run(body, ends[-1])
        self._run(node.otherwise, known)
        for name, sums in list(known.items()):
            self._give(name, sums.union(*(it.get(name) or _unknown() for it in ends)), known)

    def _operation(self, node: nodes.Operation, known: _Known) -> set[_Sum]:
        left, read = self._run(node.first, known), [node.first]
        for term in node.terms:
            if term.operator in ("&&", "||", "??"):  # what follows may not run
                after = dict(known)
                self._run(term.operand, after)
                for name in [name for name, sums in known.items() if after.get(name) != sums]:
                    del known[name]
                left, read = _unknown(), []
                continue
            right = self._run(term.operand, known)
            read.append(term.operand)
            if term.operator in COMPARISONS:
                self.found += self._foregone(_combined(left, "-", right), term, read, known)
            left = _combined(left, term.operator, right)
        return left

    def _foregone(
        self, gaps: set[_Sum], term: nodes.Term, read: list[nodes.Node], known: _Known
    ) -> Iterator[tuple[str, Location]]:
        if (
            not all(map(_is_number, gaps))
            or len({COMPARISONS[term.operator](dict(it).get(None, 0), 0) for it in gaps}) > 1
        ):
            return
        names = sorted({name for it in walk(*read) if (name := holder_of(it))})
        what = "has a test with one outcome, since"
        is_of_two = len(names) > 1 or any(_has_cancelled(it) for name in names for it in known.get(name, ()))
        if counted := self._counted.intersection(names):
            yield f"{what} {min(counted)} starts from 0 each time; {_KEEP}", term.at
        elif (kept := [it for it in known if it in names]) and is_of_two and all(map(_has_cancelled, gaps)):
            yield f"{what} {kept[-1]} has just been set from what it is compared with; set it once, or later", term.at


def _adds(node: nodes.Assign) -> bool:
    match node.value:
        case nodes.Operation(terms=[nodes.Term(operator="+")]) if not node.operator:
            return holder_of(node.value.first) == assigned(node)
    return node.operator == "+"


def _sum(factors: dict[object, float]) -> _Sum:
    """An unknown that has cancelled stays, with the factor 0."""
    return frozenset(it for it in factors.items() if it != (None, 0))


def _unknown() -> set[_Sum]:
    return {_sum({object(): 1})}


def _is_number(it: _Sum) -> bool:
    return all(unknown is None or not factor for unknown, factor in it)


def _has_cancelled(it: _Sum) -> bool:
    return any(not factor for _, factor in it)


def _combined(left: set[_Sum], sign: str, right: set[_Sum]) -> set[_Sum]:
    if sign not in ("+", "-") or len(left) * len(right) > _MOST_SUMS:
        return _unknown()
    by, pairs = 1 if sign == "+" else -1, product(map(dict, left), map(dict, right))
    found = {_sum({it: a.get(it, 0) + by * b.get(it, 0) for it in a.keys() | b.keys()}) for a, b in pairs}
    return found if max(map(len, found)) <= _MOST_SUMS else _unknown()
