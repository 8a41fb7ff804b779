"""Conditions that never hold and code that cannot run, found by following what each condition leaves possible.

Each condition keeps some of a value's trials, and a place with none is never reached.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.dead_stores import dead_stores
from luncosim_runtime.policy.given import LEAVE_ALONE, Holders
from luncosim_runtime.policy.keys import misspelt_keys
from luncosim_runtime.policy.resets import resets
from luncosim_runtime.policy.slips import READINGS, spelling
from luncosim_runtime.policy.trials import OTHER, Test, Trials, as_trial, matching, part_before
from luncosim_runtime.policy.uncalled import uncalled_places
from luncosim_runtime.policy.usage import children, walk
from luncosim_runtime.rhai.syntax import nodes

_MOST_KNOWN = 64  # values that are followed at one place
_NEVER = "has a condition that never holds"
_ALWAYS = "has a condition that always holds"
_CHECK = "check its limits, its && or ||, and the conditions before it"

_Known = Mapping[str, frozenset[object]]  # the trials that are left, of those values that have lost some
_Place = _Known | None  # None is never reached


@lru_cache(maxsize=64)
def dead_code(scripts: tuple[rhai.ParsedScript, ...]) -> tuple[tuple[str, Location], ...]:
    """Of a script and its modules. A module may serve other scripts, which give it other values."""
    holders = Holders(scripts)
    paths = (it for script in scripts for it in _Paths(script, holders, is_module=script is not scripts[0]).found)
    slips = (it for script in scripts for it in (*resets(script, holders), *misspelt_keys(script, holders)))
    unused = {at for at in uncalled_places(scripts) if at.file != scripts[0].body.at.file} if scripts[1:] else ()
    return tuple(it for it in (*paths, *slips, *dead_stores(scripts)) if it[1] not in unused)


@lru_cache(maxsize=64)
def code_after(script: rhai.ParsedScript, end: float, tick_s: float) -> tuple[tuple[float, nodes.Node], ...]:
    """What can run only at that time or later, with the time that it waits for."""
    holders = Holders([script])
    never, late = (_Paths(script, holders, is_module=False, until=(it, tick_s)).dead for it in (math.inf, end))
    places = {it.at for it in never}
    return tuple((time, code) for code, time in late.items() if code.at not in places)


class _Paths:
    def __init__(
        self, script: rhai.ParsedScript, holders: Holders, *, is_module: bool, until: tuple[float, float] | None = None
    ) -> None:
        self.dead: dict[nodes.Node, float] = {}  # with the last time beyond that which was asked for on the way
        self.found: list[tuple[str, Location]] = []
        self._holders, self._values = holders, Trials(script, holders, is_module=is_module, until=until)
        self._awaited = self._values.end
        for body in (script.body, *(it.body for it in script.definitions)):
            self._run(body, {})

    def _keep(self, known: _Place, subject: str, holds: Callable[[object], bool]) -> _Place:
        if known is None or subject not in self._values.of:
            return known
        left = frozenset(filter(holds, known.get(subject, self._values.of[subject])))
        return {**(known if len(known) < _MOST_KNOWN else {}), subject: left} if left else None

    def _split(self, tests: Sequence[Test], known: _Place, at: Location) -> tuple[_Place, _Place]:
        """Where all of those on one value hold, and where one does not."""
        subject, limit = tests[0].subject, tests[0].limit
        if isinstance(limit, int | float) and limit * self._values.unit(subject) >= self._values.end:
            self._awaited = limit * self._values.unit(subject)
        yes = self._keep(known, subject, lambda trial: all(it.holds(trial) for it in tests))
        no = self._keep(known, subject, lambda trial: not all(it.holds(trial) for it in tests))
        is_stray = isinstance(limit, str) and limit not in self._values.of.get(subject, [limit])
        if known is not None and (yes is None or is_stray):
            what = _NEVER if yes is None else _ALWAYS
            if subject in self._values.given and (is_stray or self._keep({}, subject, tests[0].holds) is None):
                given = self._values.given[subject]
                values = " or ".join(sorted({rhai.to_debug(it) for it in given.values}))
                fix = "correct one, or if that is a setting, make it a const"
                self.found.append((f"{what}, since {given.name} is only ever {values:.80}; {fix}", at))
            else:
                self.found.append((f"{what}; {_CHECK}", at))
        return yes, no

    def _any(self, options: Iterable[Sequence[Test]], known: _Place, at: Location) -> tuple[_Place, _Place]:
        held: _Place = None
        for tests in options:
            yes, known = self._split(tests, known, at) if tests else (known, known)
            held = _either(held, yes)
        return held, known

    def _test(self, node: nodes.Node, known: _Place) -> tuple[_Place, _Place]:
        """What is known where it holds, and where it does not."""
        if known is None:
            return None, None
        match node:
            case nodes.Unary(operator="!"):
                return self._test(node.operand, known)[::-1]
            case nodes.Operation() if node.terms[-1].operator in ("&&", "||"):
                return self._joined(node, known)
            case nodes.Operation() if tests := self._values.comparisons(node):
                return self._any(([it] for it in tests), self._through(children(node), known), node.at)
            case nodes.Operation(terms=[nodes.Term(operator="??", operand=nodes.Literal(value=False))]):
                return self._test(node.first, known)[0], known
            case nodes.Name() | nodes.Chain() if spelling(node):
                subject = self._values.subject(node)
                yes, no = self._split([Test(subject, "==", as_trial(True))], known, node.at)
                return yes, self._keep(no, subject, lambda trial: trial is not OTHER)
        after = self._through(children(node), known) if isinstance(node, nodes.Operation) else self._run(node, known)
        return after, after

    def _joined(self, node: nodes.Operation, known: _Known) -> tuple[_Place, _Place]:
        first = part_before(node, ("&&", "||"))
        start = next(index for index, it in enumerate(node.terms) if it.operator in ("&&", "||"))
        yes, no = self._test(first, known)
        for term in node.terms[start:]:
            its_yes, its_no = self._test(term.operand, yes if term.operator == "&&" else no)
            yes, no = (its_yes, _either(no, its_no)) if term.operator == "&&" else (_either(yes, its_yes), its_no)
        tests = [
            it for part in (first, *(it.operand for it in node.terms[start:])) for it in self._values.comparisons(part)
        ]
        if all(it.operator == "||" for it in node.terms[start:]) and self._values.always_holds(tests):
            self.found.append((f"{_ALWAYS}; {_CHECK}", node.at))
        return yes, no

    def _run(self, node: nodes.Node, known: _Place) -> _Place:
        """What is known after it."""
        if known is None:
            return None
        match node:
            case nodes.Block():
                return self._block(node, known)
            case nodes.If():
                return self._choice(node, known)
            case nodes.Switch():
                return self._switch(node, known)
            case nodes.Operation() | nodes.Unary(operator="!"):
                return _either(*self._test(node, known))
            case nodes.While():
                self._run(node.body, self._test(node.condition, {})[0] if node.tests_first else {})
                return {}
            case nodes.For() if isinstance(over := nodes.literal_value(node.source), rhai.Range):
                self._arm(node.body, {} if over.start < over.stop else None, len(self.found))
                return {}
            case nodes.For() | nodes.Try() | nodes.Closure():  # these may run again, later, or in part
                for part in children(node):
                    self._run(part, {})
                return {}
        known = self._through(children(node), known)
        match node:
            case nodes.Jump():
                return None
            case nodes.Declaration():
                return _without(known, {node.name})
            case nodes.Let():
                return _without(known, {node.variable.name})
            case nodes.Assign(target=nodes.Name(name="this"), steps=[nodes.Property(name=name), *deeper]):
                known, value = _without(known, {name}), nodes.literal_value(node.value)
                if type(value) in (str, bool) and not (deeper or node.operator):
                    return self._keep(known, f"this.{name}", lambda it: it == as_trial(value)) or known
            case nodes.Assign():
                return _without(known, {node.target.name})
            case nodes.Method() | nodes.Call(in_caller_scope=True) | nodes.Call(name="eval" | "call"):
                return known and {}
            case nodes.Call() if node.name not in READINGS:
                changed = _words(spelling(node.args[0]))[-1:] if node.args and node.name not in LEAVE_ALONE else []
                return _without(known, {"get", *changed})
        return known

    def _through(self, parts: Iterable[nodes.Node], known: _Place) -> _Place:
        for part in parts:
            known = self._run(part, known)
        return known

    def _block(self, block: nodes.Block, known: _Place) -> _Place:
        for index, statement in enumerate(block.statements):
            if known is None:
                self.dead[nodes.Block(statement.at, block.statements[index:])] = self._awaited
                if any(map(_acts, block.statements[index:])):
                    self.found.append(("is never reached; check the return or the break before it", statement.at))
                break
            known = self._run(statement, known)
        return _without(known, {it.variable.name for it in block.statements if isinstance(it, nodes.Let)})

    def _choice(self, node: nodes.If, known: _Place) -> _Place:
        after: _Place = None
        for condition, body in node.arms:
            count = len(self.found)
            yes, no = self._test(condition, known or {})  # one that is not reached may still show why
            after, known = _either(after, self._arm(body, _then(known, yes), count)), _then(known, no)
        return _either(after, self._arm(node.otherwise, known, len(self.found)))

    def _switch(self, node: nodes.Switch, known: _Place) -> _Place:
        after, known, subject = None, self._run(node.subject, known), self._values.subject(node.subject)
        for case in node.cases:
            count = len(self.found)
            if int in map(type, case.patterns) and self._holders.is_float(node.subject):
                self.found.append(
                    ("has a case that never matches a float; write it with a decimal point", case.body.at)
                )
            yes, no = self._any((matching(subject, it) for it in case.patterns), known or {}, case.body.at)
            if case.guard:
                yes, unmet = self._test(case.guard, yes)
                no = _either(no, unmet)
            after, known = _either(after, self._arm(case.body, _then(known, yes), count)), _then(known, no)
        if known is None:
            self.dead[node.otherwise] = self._awaited
        return _either(after, self._run(node.otherwise, known))

    def _arm(self, body: nodes.Node, known: _Place, count: int) -> _Place:
        """`count` findings came before its condition."""
        if known is None:
            self.dead[body] = self._awaited
        if _only_reports(body):
            del self.found[count:]
        elif known is None and not self.found[count:] and _has_effect(body):
            fix = "check the conditions that lead to it, and make a setting a const"
            self.found.append((f"has a branch that cannot run; {fix}", body.at))
        return self._run(body, known)


def _then(before: _Place, after: _Place) -> _Place:
    return None if before is None else after


def _either(one: _Place, other: _Place) -> _Place:
    if one is None or other is None:
        return other if one is None else one
    return {subject: one[subject] | other[subject] for subject in one.keys() & other.keys()}


def _words(subject: str) -> list[str]:
    return re.findall(r"\w+", subject)


def _without(known: _Place, names: set[str]) -> _Place:
    """What is still known when those may have changed."""
    return known and {subject: it for subject, it in known.items() if names.isdisjoint(_words(subject))}


def _is_report(node: nodes.Node) -> bool:
    match node:
        case nodes.Call(name="print" | "debug") | nodes.Jump(keyword="throw"):
            return True
    return False


def _only_reports(body: nodes.Node) -> bool:
    return isinstance(body, nodes.Block) and bool(body.statements) and all(map(_is_report, body.statements))


def _acts(statement: nodes.Node) -> bool:
    kinds = nodes.Call, nodes.Method, nodes.Assign
    return not _is_report(statement) and any(isinstance(it, kinds) for it in walk(statement))


def _has_effect(body: nodes.Node) -> bool:
    """A branch that gives a value has one. A bare `return` is only a guard."""
    match body:
        case nodes.Literal(value=None) | nodes.Block(statements=[] | [nodes.Jump(value=None)]):
            return False
    return True
