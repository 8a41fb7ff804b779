"""A flag that a script sets from its tests of a port against literals."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from luncosim_runtime import rhai
from luncosim_runtime.policy.given import is_call
from luncosim_runtime.policy.settings import fixed_names, settings_within, threshold_of
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_MOST_DEPTH = 12  # of a condition
_Held = set[float | None]


class FlagRule:
    """What a script leaves a port at, given the value of another. None stands for any value, or for no change."""

    def __init__(self, script: rhai.ParsedScript, flag: tuple[str, str], watched: tuple[str, str]) -> None:
        """Each is a prim and a port."""
        self._script, self._flag, self._watched, self._fixed = script, flag, watched, fixed_names(script)
        self._levels: set[float] = set()
        self._is_sampled = False

    def is_set_by(self, code: nodes.Node) -> bool:
        return any(
            it.port == self._flag[1] and it.prim in ("", self._flag[0]) for it in settings_within(self._script, code)
        )

    def cells(self, hook: nodes.Function, start: float, *, is_sampled: bool) -> list[tuple[tuple[float, float], _Held]]:
        """Each stretch between two levels that it tests, with what it leaves there.

        `is_sampled` says that the flag acts on the port, so that what happens during a loop's `wait` is the design's.
        """
        self._is_sampled, first = is_sampled, _Held([start])
        for it in (it for it in self._script.definitions if it.name == "on_start"):
            first = self._after(it.body, math.nan, first)

        def left(value: float) -> _Held:
            if hook.name == "task" and not any(map(self.is_set_by, hook.body.statements[:-1])):
                return set().union(*self._resting(hook.body.statements[-1], value, first, is_looped=False))
            return self._after(hook.body, value, {None}) if hook.name == "on_tick" else {None}

        while True:  # a test may be made only in one stretch
            known = sorted(self._levels)
            found = [(it, left(math.nextafter(*it))) for it in pairwise([-math.inf, *known, math.inf])]
            if len(known) == len(self._levels):
                return found

    def _resting(self, step: nodes.Node, value: float, held: _Held, *, is_looped: bool) -> tuple[_Held, _Held]:
        """What the flag may be while that step takes time, and after it. NaN stands for a reading that may be old."""
        inner = partial(self._resting, value=value, is_looped=is_looped)
        match step:
            case nodes.Call(name="wait_until", args=[nodes.Closure(body=test)]) if not self.is_set_by(test):
                return set() if self._values(test, value) == {1.0} else held, held
            case nodes.Call(name="once", args=[nodes.Closure(body=body)]):
                is_fresh = is_looped and self.is_set_by(body)
                return set(), self._after(body, value if is_fresh else math.nan, {None} if is_fresh else held)
            case nodes.Call(name="seq", args=[nodes.Array(items=steps)]):
                during: _Held = set()
                is_polled = is_looped and not (self._is_sampled and any(is_call(it, "wait") for it in steps))
                is_polled &= all(is_call(it, "once") or is_call(it, "wait") for it in steps)
                for it in steps:
                    its, held = inner(it, held=held, is_looped=is_polled)
                    during |= its
                return during, held
            case nodes.Call(name="forever", args=[body]):
                during, held = inner(body, held=held, is_looped=True)
                return during | (inner(body, held=held, is_looped=True)[0] or held), set()
            case nodes.Call(name="par_all", args=[nodes.Array(items=steps)]):
                if len(own := list(filter(self.is_set_by, steps))) == 1:
                    during, held = inner(own[0], held=held, is_looped=False)
                    return during | held, held
        return ({None}, {None}) if self.is_set_by(step) else (held, held)

    def _after(self, node: nodes.Node, value: float, held: _Held) -> _Held:
        if not self.is_set_by(node):
            return held
        match node:
            case nodes.Block():
                left: _Held = set()  # by an early `return`
                for it in node.statements:
                    held = self._after(it, value, held)
                    if any(isinstance(each, nodes.Jump) for each in walk(it, skip=(nodes.Closure,))):
                        left |= held
                return held | left
            case nodes.If():
                return {it for body in self._taken(node, value) for it in self._after(body, value, held)}
            case nodes.Call(name="set", args=[_, _, given]) if all(
                it.prim for it in settings_within(self._script, node)
            ):
                return self._values(given, value)
        return {None}

    def _taken(self, choice: nodes.If, value: float) -> Iterator[nodes.Node]:
        for test, body in choice.arms:
            truths = self._values(test, value)
            yield from [body] * (truths != {0.0})
            if truths == {1.0}:
                return
        yield choice.otherwise

    def _values(self, node: nodes.Node, value: float, depth: int = 0) -> _Held:
        if depth > _MOST_DEPTH:
            return {None}
        inner = partial(self._values, value=value, depth=depth + 1)
        match node:
            case nodes.Name(name=name) if name in self._fixed:
                return inner(self._fixed[name])
            case nodes.Block(statements=[only]):
                return inner(only)
            case nodes.If():
                return {it for body in self._taken(node, value) for it in inner(body)}
            case nodes.Unary(operator="!"):
                return {None if it is None else float(not it) for it in inner(node.operand)}
            case nodes.Operation(terms=[*rest, nodes.Term(operator="&&" | "||" as operator) as last]):
                sides = inner(replace(node, terms=rest) if rest else node.first), inner(last.operand)
                return {float(operator == "||")} if {float(operator == "||")} in sides else sides[0] | sides[1]
        test = None if math.isnan(value) else threshold_of(node, self._fixed)
        if test and (test.prim, test.port) == self._watched:
            self._levels.add(test.level)
            return {float((value > test.level) == test.is_ceiling)}
        return {float(given) if isinstance(given := nodes.literal_value(node), int | float) else None}
