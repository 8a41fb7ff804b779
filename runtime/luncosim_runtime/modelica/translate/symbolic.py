"""Small operations on CasADi scalars. Lists of scalars stand for vectors.

A call into CasADi costs as much as a hundred operations within one, so long lists go through it whole.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce

import casadi as ca
from casadi import SX

TRUE, FALSE = SX(1), SX(0)
CONSTANT, AFFINE, NONLINEAR = range(3)

_SELECTIVE = 50  # symbols for each expression, from which it is quicker to pick out those that occur
_LEAVES = {ca.OP_INPUT, ca.OP_CONST, ca.OP_PARAMETER}
_LINEAR_OPERATIONS = {ca.OP_ADD, ca.OP_SUB, ca.OP_NEG, ca.OP_TWICE, ca.OP_ASSIGN}


# Between two SX, these are several times quicker than the operators, which try every other type first.
_Binary = Callable[[SX, SX], SX]
plus: _Binary = partial(SX.binary, ca.OP_ADD)
minus: _Binary = partial(SX.binary, ca.OP_SUB)
times: _Binary = partial(SX.binary, ca.OP_MUL)
over: _Binary = partial(SX.binary, ca.OP_DIV)
_if_else_zero: _Binary = partial(SX.binary, ca.OP_IF_ELSE_ZERO)
_NONE, _INFINITY = SX(0, 1), SX(ca.inf)


def column(items: Iterable[SX]) -> SX:
    return _dense(ca.vcat(parts)) if len(parts := [_NONE, *items]) > 1 else SX(0, 1)


def _dense(vector: SX) -> SX:
    return vector if vector.is_dense() else ca.densify(vector)


def scalars(vector: SX) -> list[SX]:
    return list(_dense(vector).nonzeros())


def symbols(name: str, count: int) -> list[SX]:
    return scalars(SX.sym(name, count))


# The identity of a symbol or expression. `==` would build a comparison.
key: Callable[[SX], int] = SX.element_hash


def keys_in(*expressions: SX) -> list[int]:
    return [key(symbol) for symbol in ca.symvar(column(expressions))]


def substitute(expressions: Sequence[SX], old: Sequence[SX], new: Sequence[SX]) -> list[SX]:
    if not expressions:
        return []
    return scalars(ca.substitute(column(expressions), column(old), column(new)))


class Substitution:
    """One that is made many times. Each costs as much as its expressions, however many symbols there are."""

    def __init__(self, old: Sequence[SX], new: Sequence[SX]) -> None:
        self._new = dict(zip(map(key, old), new, strict=True))
        self._columns = column(old), column(new)

    def __call__(self, vector: SX) -> SX:
        if not self._new:
            return vector
        if vector.numel() * _SELECTIVE < len(self._new):
            used = ca.symvar(vector)
            return ca.substitute(vector, column(used), column(map(self._new.get, map(key, used), used)))
        return ca.substitute(vector, *self._columns)


def substitute_each(expressions: Sequence[SX], *substitutions: Substitution) -> list[SX]:
    """One after the other."""
    return scalars(reduce(lambda vector, step: step(vector), substitutions, column(expressions))) if expressions else []


def resolve(defined: Sequence[SX], definitions: Sequence[SX]) -> list[SX]:
    """Definitions that use only earlier ones, with those written out."""
    if not defined:
        return []
    return scalars(ca.substitute_inplace([column(defined)], [column(definitions)], [SX(0)], False)[0][0])


def choose(condition: SX, then: SX, otherwise: SX) -> SX:
    if not all(type(it) is SX and it.is_scalar(True) for it in (condition, then, otherwise)):
        return then if ca.is_equal(then, otherwise) else ca.if_else(condition, then, otherwise)
    if key(then) == key(otherwise):
        return then
    return plus(_if_else_zero(condition, then), _if_else_zero(SX.unary(ca.OP_NOT, condition), otherwise))


def both(left: SX, right: SX) -> SX:
    if left.is_constant():
        return FALSE if left.is_zero() else right
    return both(right, left) if right.is_constant() else SX.binary(ca.OP_AND, left, right)


def either(left: SX, right: SX) -> SX:
    if left.is_constant():
        return right if left.is_zero() else TRUE
    return either(right, left) if right.is_constant() else SX.binary(ca.OP_OR, left, right)


def any_of(conditions: Iterable[SX]) -> SX:
    return reduce(either, conditions, FALSE)


def total(terms: Iterable[SX]) -> SX:
    return reduce(plus, terms, FALSE)


def is_finite(value: SX) -> SX:
    return ca.fabs(value) < ca.inf


def finite_or_zero(value: SX) -> SX:
    return ca.if_else(is_finite(value), value, 0)


def differs(left: SX, right: SX) -> SX:
    """Inequality under which NaN equals NaN: an unused branch may compute one for ever."""
    numbers = SX.binary(ca.OP_LE, left, _INFINITY), SX.binary(ca.OP_LE, right, _INFINITY)
    return both(SX.binary(ca.OP_NE, left, right), either(*numbers))


def tape(expressions: SX, unknowns: SX = _NONE) -> ca.Function:
    """Its instructions are their operations, each after its operands."""
    return ca.Function("tape", [unknowns], [expressions], {"allow_free": True})


def operations(function: ca.Function) -> Iterator[int]:
    return map(function.instruction_id, range(function.n_instructions()))


def instructions(function: ca.Function) -> Iterator[tuple[int, list[int], list[int]]]:
    """Each operation, with the registers that it reads and writes. Those of an output end with its position."""
    numbers = range(function.n_instructions())
    parts = function.instruction_id, function.instruction_input, function.instruction_output
    return zip(*(map(part, numbers) for part in parts), strict=True)


def degrees(expressions: Sequence[SX], unknowns: Sequence[SX]) -> list[int]:
    """How each expression depends on the unknowns. A Jacobian cannot tell: to it, a jump is a constant."""
    return vector_degrees(column(expressions), column(unknowns))


def vector_degrees(expressions: SX, unknowns: SX) -> list[int]:
    found = [CONSTANT] * expressions.numel()
    registers: dict[int, int] = {}
    for operation, sources, output in instructions(tape(expressions, unknowns)):
        if operation in _LEAVES:
            registers[output[0]] = AFFINE if operation == ca.OP_INPUT else CONSTANT
            continue
        first, last = registers[sources[0]], registers[sources[-1]]
        if operation == ca.OP_OUTPUT:
            found[output[1]] = first
        elif (
            operation in _LINEAR_OPERATIONS
            or not (first or last)
            or (operation in (ca.OP_MUL, ca.OP_IF_ELSE_ZERO) and not first)
            or (operation in (ca.OP_MUL, ca.OP_DIV) and not last)
        ):
            registers[output[0]] = max(first, last)
        else:
            registers[output[0]] = NONLINEAR
    return found


def dependencies(expressions: Sequence[SX], variables: Sequence[SX]) -> list[list[int]]:
    """For each expression, the positions of the variables that occur in it."""
    found: list[list[int]] = [[] for _ in expressions]
    if expressions and variables:
        pattern = ca.jacobian_sparsity(column(expressions), column(variables))
        for row, position in zip(*pattern.get_triplet(), strict=True):
            found[row].append(position)
    return found
