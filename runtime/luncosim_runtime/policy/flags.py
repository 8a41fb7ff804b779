"""A flag that a script sets from its tests of a port against literals."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from luncosim_runtime import rhai
from luncosim_runtime.policy.settings import fixed_names, settings_within, threshold_of
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_MOST_DEPTH = 12  # of a condition


class FlagRule:
    """What `on_tick` leaves a port at, given the value of another. None stands for any value, or for no change."""

    def __init__(self, script: rhai.ParsedScript, flag: tuple[str, str], watched: tuple[str, str]) -> None:
        """Each is a prim and a port."""
        self._script, self._flag, self._watched, self._fixed = script, flag, watched, fixed_names(script)
        self.hook = next((it for it in script.definitions if it.name == "on_tick"), None)
        self._levels: set[float] = set()

    def is_set_by(self, code: nodes.Node) -> bool:
        return any(
            it.port == self._flag[1] and it.prim in ("", self._flag[0]) for it in settings_within(self._script, code)
        )

    def cells(self) -> list[tuple[tuple[float, float], set[float | None]]]:
        """Each stretch between two levels that it tests, with what it leaves there."""
        assert self.hook
        while True:  # a test may be made only in one stretch
            known = sorted(self._levels)
            cells = pairwise([-math.inf, *known, math.inf])
            found = [(it, self._after(self.hook.body, math.nextafter(*it), {None})) for it in cells]
            if len(known) == len(self._levels):
                return found

    def _after(self, node: nodes.Node, value: float, held: set[float | None]) -> set[float | None]:
        if not self.is_set_by(node):
            return held
        match node:
            case nodes.Block():
                left: set[float | None] = set()  # by an early `return`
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

    def _values(self, node: nodes.Node, value: float, depth: int = 0) -> set[float | None]:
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
        if (test := threshold_of(node, self._fixed)) and (test.prim, test.port) == self._watched:
            self._levels.add(test.level)
            return {float((value > test.level) == test.is_ceiling)}
        return {float(given) if isinstance(given := nodes.literal_value(node), int | float) else None}
