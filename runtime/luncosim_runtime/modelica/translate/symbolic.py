"""Small operations on CasADi scalars. Lists of scalars stand for vectors."""

from collections.abc import Iterable, Sequence
from functools import reduce

import casadi as ca
from casadi import SX

TRUE, FALSE = SX(1), SX(0)
CONSTANT, AFFINE, NONLINEAR = range(3)

_LINEAR_OPERATIONS = {ca.OP_ADD, ca.OP_SUB, ca.OP_NEG, ca.OP_TWICE, ca.OP_ASSIGN}


def column(items: Iterable[SX]) -> SX:
    return ca.densify(ca.vertcat(SX(0, 1), *items))


def scalars(vector: SX) -> list[SX]:
    return list(ca.densify(vector).nonzeros())


def symbols(name: str, count: int) -> list[SX]:
    return scalars(SX.sym(name, count))


def key(scalar: SX) -> int:
    """The identity of a symbol or expression. `==` would build a comparison."""
    return int(scalar.element_hash())


def keys_in(*expressions: SX) -> list[int]:
    return [key(symbol) for symbol in ca.symvar(column(expressions))]


def substitute(expressions: Sequence[SX], old: Sequence[SX], new: Sequence[SX]) -> list[SX]:
    return scalars(ca.substitute(column(expressions), column(old), column(new)))


def resolve(defined: Sequence[SX], definitions: Sequence[SX]) -> list[SX]:
    """Definitions that use only earlier ones, with those written out."""
    if not defined:
        return []
    return scalars(ca.substitute_inplace([column(defined)], [column(definitions)], [SX(0)], False)[0][0])


def choose(condition: SX, then: SX, otherwise: SX) -> SX:
    return then if ca.is_equal(then, otherwise) else ca.if_else(condition, then, otherwise)


def both(left: SX, right: SX) -> SX:
    if left.is_constant():
        return FALSE if left.is_zero() else right
    return both(right, left) if right.is_constant() else ca.logic_and(left, right)


def either(left: SX, right: SX) -> SX:
    if left.is_constant():
        return right if left.is_zero() else TRUE
    return either(right, left) if right.is_constant() else ca.logic_or(left, right)


def any_of(conditions: Iterable[SX]) -> SX:
    return reduce(either, conditions, FALSE)


def total(terms: Iterable[SX]) -> SX:
    return sum(terms, SX(0))


def is_finite(value: SX) -> SX:
    return ca.fabs(value) < ca.inf


def finite_or_zero(value: SX) -> SX:
    return ca.if_else(is_finite(value), value, 0)


def differs(left: SX, right: SX) -> SX:
    """Inequality under which NaN equals NaN: an unused branch may compute one for ever."""
    return both(ca.ne(left, right), either(left <= ca.inf, right <= ca.inf))


def degrees(expressions: Sequence[SX], unknowns: Sequence[SX]) -> list[int]:
    """How each expression depends on the unknowns. A Jacobian cannot tell: to it, a jump is a constant."""
    wanted = column(unknowns)
    function = ca.Function("degrees", [wanted], [column(expressions)], {"allow_free": True})
    found = [CONSTANT] * len(expressions)
    registers: dict[int, int] = {}
    for index in range(function.n_instructions()):
        operation, output = function.instruction_id(index), function.instruction_output(index)
        if operation in (ca.OP_INPUT, ca.OP_CONST, ca.OP_PARAMETER):
            registers[output[0]] = AFFINE if operation == ca.OP_INPUT else CONSTANT
            continue
        operands = [registers[register] for register in function.instruction_input(index)]
        if operation == ca.OP_OUTPUT:
            found[output[1]] = operands[0]
        elif (
            operation in _LINEAR_OPERATIONS
            or not any(operands)
            or (operation in (ca.OP_MUL, ca.OP_IF_ELSE_ZERO) and not operands[0])
            or (operation in (ca.OP_MUL, ca.OP_DIV) and not operands[1])
        ):
            registers[output[0]] = max(operands)
        else:
            registers[output[0]] = NONLINEAR
    return found


def dependencies(expressions: Sequence[SX], variables: Sequence[SX]) -> list[list[int]]:
    """For each expression, the positions of the variables that occur in it."""
    found: list[list[int]] = [[] for _ in expressions]
    if expressions and variables:
        for row, position in zip(
            *ca.jacobian_sparsity(column(expressions), column(variables)).get_triplet(), strict=True
        ):
            found[row].append(position)
    return found
