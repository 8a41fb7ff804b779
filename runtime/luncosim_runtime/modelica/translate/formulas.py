"""A model's outputs and discrete values as formulas, from which `modelica/ranges.py` works out what they can be."""

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.latches import symbols_behind
from luncosim_runtime.modelica.translate.solving import Solution
from luncosim_runtime.modelica.translate.symbolic import column, key


def formulas(flat: Flat, solution: Solution) -> ca.Function:
    """(time, inputs, discretes, their `pre`, all else) -> (outputs, definitions, the first value of each `pre`)."""
    discretes, unknown = flat.discretes, SX.sym("unknown")
    definitions = solution.express([it.definition for it in discretes])
    stated = [*(it.residual for it in flat.initial_equations), *(it.symbol for it in flat.unknowns if it.fixed)]
    by_symbol = {key(it.symbol): value for it, value in zip(discretes, definitions, strict=True)}
    solved_for = symbols_behind(solution.express(stated), by_symbol) if discretes else set()
    is_given = (it.kind == "variable" and (it.fixed or key(it.pre) not in solved_for) for it in discretes)
    starts = [it.start if given else unknown for it, given in zip(discretes, is_given, strict=True)]
    results = [column(it) for it in (solution.express([it for _, it in flat.outputs]), definitions, starts)]
    named = [flat.time], [it for _, it in flat.inputs], [it.symbol for it in discretes], [it.pre for it in discretes]
    known = {key(it) for each in named for it in each}
    others = [it for it in ca.symvar(column(results)) if key(it) not in known]
    return ca.Function("formulas", [column(it) for it in (*named, others)], results)
