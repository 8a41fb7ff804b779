"""What `sample` reads: the left limit of its argument, but with the model's inputs as they are at the tick.

An input is renewed only at the start of a step, so its own left limit is a whole step old.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.language.clocks import uses
from luncosim_runtime.modelica.language.clocks.operators import is_variable
from luncosim_runtime.modelica.language.clocks.ticks import Ticks
from luncosim_runtime.modelica.language.context import Context
from luncosim_runtime.modelica.language.dynamic import is_fixed
from luncosim_runtime.modelica.language.equations import Equations
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Discrete, Equation, Unknown
from luncosim_runtime.modelica.translate.graphs import Matching
from luncosim_runtime.modelica.translate.solving import solve
from luncosim_runtime.modelica.translate.symbolic import key, keys_in, substitute


class Limits:
    def __init__(self, equations: Equations, switches: Iterable[Discrete], inputs: set[int], context: Context) -> None:
        self._equations, self._switches, self._inputs, self._context = equations, list(switches), inputs, context
        self._undecided: set[int] = set()  # for want of index reduction

    def read(self, use: uses.Sample, ticks: Ticks) -> SX:
        context, time = self._context, key(self._context.flat.time)
        if is_fixed([it for it in ca.symvar(use.source) if key(it) != time], context):
            return substitute([use.source], [context.flat.time], [ticks.time])[0]
        formula = self._from_inputs(use) if self._inputs and ticks.due is not None else None
        if formula is None:
            return ticks.left_limit(use.source)
        old = [it for it in ca.symvar(formula) if not is_fixed([it], context, or_ports=True)]
        return substitute([formula], old, [ticks.time if key(it) == time else ticks.left_limit(it) for it in old])[0]

    def _from_inputs(self, use: uses.Sample) -> SX | None:
        """The argument with all that follows an input written out. None if nothing does, or there is no formula."""
        fed, at = self._fed, use.at.location
        seen, waiting = dict[int, None](), keys_in(use.source)
        while waiting:
            if (symbol := waiting.pop()) not in seen:
                seen[symbol] = None
                waiting += keys_in(fed[symbol][1]) if symbol in fed else []
        if self._inputs.isdisjoint(seen) or not self._undecided.isdisjoint(seen):
            return None
        if not (rows := [fed[it] for it in seen if it in fed]):
            return use.source
        unknowns = [Unknown(Named(use.at.text, at), symbol) for symbol, _ in rows]
        solution = solve([Equation(residual, at) for _, residual in rows], unknowns, ())
        return None if solution.tears else solution.express([use.source])[0]

    @cached_property
    def _fed(self) -> dict[int, tuple[SX, SX]]:
        """Each unknown that follows an input at once, with the residual that decides it."""
        context, pairs = self._context, sorted(self._equations.pairs, key=lambda it: it.is_default)
        residuals = [*(it.symbol - it.definition for it in self._switches), *(it.residual for it in pairs)]
        used: Sequence[Sequence[SX]] = [ca.symvar(it) for it in residuals]
        others = {*(key(it.symbol) for it in self._switches), *map(key, context.rates.values())}
        unknowns = {key(it): it for row in used for it in row if key(it) in others or is_variable(it, context)}
        for known in (*context.rates, *self._equations.definitions):
            unknowns.pop(known, None)
        rows = [[key(it) for it in row if key(it) in unknowns] for row in used]
        matching = Matching(rows.__getitem__)
        followers: dict[int, list[int]] = {}
        for at in range(len(rows)):
            matching.add(at)
        for at, unknown in matching.unknown_of.items():
            for cause in used[at]:
                followers.setdefault(key(cause), []).append(unknown)
        # A table's piece holds only for the argument that it was found for.
        self._undecided = unknowns.keys() - matching.equation_of.keys() | set(map(key, context.flat.pieces))
        fed, waiting = dict[int, tuple[SX, SX]](), list(self._inputs)
        while waiting:
            for unknown in followers.pop(waiting.pop(), ()):
                fed[unknown] = unknowns[unknown], residuals[matching.equation_of[unknown]]
                waiting.append(unknown)
        return fed
