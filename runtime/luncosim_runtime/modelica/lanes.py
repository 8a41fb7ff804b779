"""Runs one scalar function for many instances, with each operation a loop over all of them.

CasADi's interpreter pays for every instruction that it decodes. This way it decodes each once, not once an instance.
"""

from collections.abc import Sequence
from typing import TypeAlias

import casadi as ca

Lane: TypeAlias = ca.MX | ca.DM  # a value for each instance, or one for all


def across(function: ca.Function, arguments: Sequence[Sequence[Lane]], count: int) -> list[list[ca.MX]]:
    """Each scalar of each result, as a column of `count`. What follows from numbers alone is worked out now."""
    results = [[ca.MX.zeros(count)] * function.nnz_out(at) for at in range(function.n_out())]
    work: dict[int, Lane] = {}
    for at in range(function.n_instructions()):
        operation = function.instruction_id(at)
        sources, sinks = function.instruction_input(at), function.instruction_output(at)
        if operation == ca.OP_OUTPUT:
            value = ca.densify(ca.MX(work[sources[0]]))
            results[sinks[0]][sinks[1]] = ca.repmat(value, count // value.numel())
        elif operation == ca.OP_INPUT:
            work[sinks[0]] = arguments[sources[0]][sources[1]]
        elif operation == ca.OP_CONST:
            work[sinks[0]] = ca.DM(function.instruction_constant(at))
        else:
            operands = [work[source] for source in sources]
            kind = ca.DM if all(isinstance(item, ca.DM) for item in operands) else ca.MX
            work[sinks[0]] = (kind.unary if len(operands) == 1 else kind.binary)(operation, *map(kind, operands))
    return results
