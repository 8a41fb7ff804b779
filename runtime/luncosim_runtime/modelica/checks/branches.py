"""The parts of a model's text that can never act, whatever its variables and parameters are, and what they lead to.

Each variable that a test names may be anything, so a guard against a value that never comes is no such part.
"""

from collections.abc import Iterator

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.checks.feeds import Leads
from luncosim_runtime.modelica.intervals import ANY
from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.program import DeadPart, Named
from luncosim_runtime.modelica.ranges import OutputFormula
from luncosim_runtime.modelica.translate.flat import Branch, Flat
from luncosim_runtime.modelica.translate.symbolic import key, keys_in, substitute

_MOST_STEPS = 6  # from a test to the relations behind it


def dead_parts(flat: Flat, model: CompiledModel) -> Iterator[DeadPart]:
    """One that a loop, a call or an instance repeats must be dead each time."""
    held = {key(it.symbol): it.definition for it in flat.discretes if not it.definition.is_constant()}
    remembering = {key(it.symbol) for it in flat.discretes if key(it.pre) in keys_in(it.definition)}
    codes = {key(it.symbol) for it in flat.discretes if it.kind == "variable" and not _is_logic(it.definition)}
    tests = {symbol: it for symbol, it in held.items() if symbol not in remembering and symbol not in codes}

    def can_hold(condition: SX) -> bool:
        for _ in range(_MOST_STEPS):
            if named := [it for it in ca.symvar(condition) if key(it) in tests]:
                (condition,) = substitute([condition], named, [tests[key(it)] for it in named])
        return OutputFormula(model, "", condition).may_hold(ANY[0])

    def is_dead(it: Branch) -> bool:
        return not can_hold(it.taken) and (it.alone is None or can_hold(it.alone))

    places: dict[tuple[Named, bool], list[Branch]] = {}
    for it in flat.branches:
        places.setdefault((it.name, it.taken.is_zero()), []).append(it)
    if not (dead := [(name, each) for (name, _), each in places.items() if all(map(is_dead, each))]):
        return
    leads, aliases = Leads(flat), {key(alias): value for alias, value in flat.aliases}
    given = {key(flat.time), *(key(it.symbol) for it in flat.parameters)}
    for name, each in dead:
        symbols = {symbol for it in each for symbol in keys_in(*it.decides) or held.keys() & keys_in(it.taken)}
        symbols.update(keys_in(*(aliases[it] for it in symbols & aliases.keys())))
        yield DeadPart(name, leads.outputs(leads.reached(symbols - given)))


def _is_logic(definition: SX) -> bool:
    """Else it may be a mode or a count, and a test of it may allow for values that this use never gives."""
    return definition.op() in (ca.OP_AND, ca.OP_OR, ca.OP_NOT, ca.OP_PARAMETER)
