"""The few values that stand for all that a script's compared value can be.

They are what it is ever given, or else the literals that it is compared with and one number in each gap between them.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from luncosim_core.spelling import misspelt
from luncosim_runtime import rhai
from luncosim_runtime.policy.given import Given, Holders, is_call
from luncosim_runtime.policy.signs import MIRRORED, ORDERS
from luncosim_runtime.policy.slips import constants_of, fixed_value, spelling
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_MOST_LIMITS = 128  # that one value is compared with
OTHER = object()  # equals nothing and has no order, as a NaN. A last `else` may be there for it


class Test(NamedTuple):
    subject: str
    sign: str
    limit: object

    def holds(self, trial: object) -> bool:
        if self.sign not in ORDERS:
            return (trial == self.limit) == (self.sign == "==")
        return type(trial) in (int, float) and ORDERS[self.sign](trial, self.limit)


class Trials:
    def __init__(
        self, script: rhai.ParsedScript, holders: Holders, *, is_module: bool, until: tuple[float, float] | None
    ) -> None:
        """`until` has a time before which the clock stays, and the tick."""
        self.end, tick_s = until or (math.inf, 1.0)
        self._seconds = {"elapsed_seconds": 1.0, "sim_tick": tick_s} if until else {}  # in a unit of each clock
        every = list(walk(script.body, *script.definitions))
        self._constants, self._holders = constants_of(every), holders
        self._subjects: dict[str, nodes.Node] = {}  # one place where each is written
        self.of: dict[str, frozenset[object]] = {}
        self.given: dict[str, Given] = {}
        tests = defaultdict(list)
        for test in (it for node in every for it in self._tests_in(node)):
            tests[test.subject].append(test)
        for subject, each in tests.items():
            if len({it.limit for it in each}) <= _MOST_LIMITS:
                node = self._subjects.get(subject)
                given = holders.given(node) if node and not is_module else None
                self.of[subject] = self._trials_of(subject, each, given)

    def subject(self, node: nodes.Node) -> str:
        """What may give another value when it is read again goes by its place."""
        if is_call(origin := self._holders.origin(node), "elapsed_seconds") and node not in self._holders.in_closures:
            node = origin
        subject = spelling(node) or f"@{node.at.line}_{node.at.column}_{type(node).__name__}"
        self._subjects[subject] = node
        return subject

    def unit(self, subject: str) -> float:
        """In seconds, if it is a time that cannot outrun the clock."""
        node = self._subjects.get(subject)
        return self._seconds.get(self._holders.clock(node), 0.0) if node else 0.0

    def _tests_in(self, node: nodes.Node) -> Iterator[Test]:
        if isinstance(node, nodes.Switch):
            for pattern in (it for case in node.cases for it in case.patterns):
                yield from matching(self.subject(node.subject), pattern)
        elif isinstance(node, nodes.Operation):
            yield from self.comparisons(part_before(node, ("&&", "||")))
        elif isinstance(node, nodes.Name | nodes.Chain) and spelling(node):
            yield Test(self.subject(node), "==", as_trial(True))

    def _trials_of(self, subject: str, tests: Sequence[Test], given: Given | None) -> frozenset[object]:
        limits = {it.limit for it in tests}
        numbers = sorted(it for it in limits if isinstance(it, int | float))
        gaps = ((low + high) / 2 for low, high in pairwise(numbers))
        every = frozenset({*limits, *gaps, -math.inf, math.inf, as_trial(False), OTHER})
        if subject in self._subjects and (span := self._holders.span(self._subjects[subject])):
            if unit := self.unit(subject):
                span = span[0], math.nextafter(self.end / unit, 0)
            within = {it for it in (*every, *span) if isinstance(it, int | float) and span[0] <= it <= span[1]}
            has_list = len({it for it in tests if it.limit != as_trial(True)}) > 1
            return frozenset(within | ({OTHER} if has_list and not unit else set()))
        if not given:
            return every
        values = {as_trial(it) for it in given.values}
        if given.is_choice:  # any choice may be made, but for one that is misspelt
            texts = {it for it in limits if isinstance(it, str)}
            unknown = [it for it in values - texts if isinstance(it, str)]
            values = set(every - {it for it in texts - values if misspelt(it, unknown)})
        elif any(it.sign in ORDERS for it in tests) and values - {0, None}:  # a level that is checked for its range
            return every
        self.given[subject] = given
        return frozenset(values | ({OTHER} if len(values - {None}) > 1 else set()))

    def comparisons(self, node: nodes.Node) -> list[Test]:
        """Those of which one holds if it does."""
        if not isinstance(node, nodes.Operation) or (sign := node.terms[-1].operator) not in (*MIRRORED, "in"):
            return []
        left = nodes.Operation(node.at, node.first, node.terms[:-1]) if node.terms[1:] else node.first
        right = node.terms[-1].operand
        if sign == "in":
            limits = [self._fixed(it) for it in right.items] if isinstance(right, nodes.Array) else []
            is_known = all(type(it) in (int, str) for it in limits)
            return [Test(self.subject(left), "==", it) for it in limits if is_known]
        sides = [(left, sign, right), (right, MIRRORED[sign], left)]
        for one, how, other in (it for it in sides if not isinstance(it[0], nodes.Literal)):
            if type(limit := self._fixed(other)) in ((int, float) if how in ORDERS else (int, float, str, bool)):
                return [Test(self.subject(one), how, as_trial(limit))]
        if spelling(left) and spelling(right) and nodes.Literal not in (type(left), type(right)):
            return [Test(f"{spelling(left)} - {spelling(right)}", sign, 0)]
        return []

    def _fixed(self, node: nodes.Node) -> rhai.Value:
        """With products worked out, as in `5.0 * 60.0`."""
        if isinstance(node, nodes.Operation) and all(it.operator == "*" for it in node.terms):
            factors = [self._fixed(it) for it in (node.first, *(it.operand for it in node.terms[:8]))]
            if len(factors) > len(node.terms) and all(type(it) in (int, float) for it in factors):
                return math.prod(map(float, factors))
        return fixed_value(node, self._constants)

    def always_holds(self, tests: Sequence[Test]) -> bool:
        """`x < 0 || x >= 0` asks whether x is a number, and a list of what it may equal is a check of that."""
        for subject in {it.subject for it in tests if it.sign != "=="} & self.of.keys():
            own = [it for it in tests if it.subject == subject]
            is_number = any(it.sign in ORDERS for it in own)
            trials = (it for it in self.of[subject] if not is_number or type(it) in (int, float))
            if len({it.limit for it in own}) > 1 and all(any(it.holds(trial) for it in own) for trial in trials):
                return True
        return False


def part_before(node: nodes.Operation, signs: Sequence[str]) -> nodes.Node:
    """Its part before the first of those operators."""
    terms = list(takewhile(lambda it: it.operator not in signs, node.terms))
    return nodes.Operation(node.at, node.first, terms) if terms else node.first


def as_trial(value: rhai.Value) -> object:
    """Python takes true for 1."""
    return (value,) if type(value) is bool else value


def matching(subject: str, pattern: rhai.Value) -> list[Test]:
    """Those that all hold where a case matches. None for a pattern that is not followed."""
    if isinstance(pattern, rhai.Range):
        return [Test(subject, ">=", pattern.start), Test(subject, "<=" if pattern.inclusive else "<", pattern.end)]
    return [Test(subject, "==", as_trial(pattern))] if type(pattern) in (int, str, bool) else []
