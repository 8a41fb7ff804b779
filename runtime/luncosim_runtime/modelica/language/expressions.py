"""The value of an expression."""

from collections.abc import Callable
from functools import cache
from typing import Any

from casadi import SX
from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import functions, loops, operators, references, subscripts, switches
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.algorithms import condition_of
from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.context import Scope, located
from luncosim_runtime.modelica.language.instances import Class
from luncosim_runtime.modelica.language.overloads import Overloads
from luncosim_runtime.modelica.language.scalars import Scalar, is_false, is_true, negate
from luncosim_runtime.modelica.language.tensors import MistakeError, Tensor, concatenate, scalar, select, stack
from luncosim_runtime.modelica.language.variables import settled_item
from luncosim_runtime.modelica.translate.symbolic import keys_in

_TYPES = {bool: "Boolean", int: "Integer", float: "Real", str: "String"}


def evaluate(node: s.Expression, scope: Scope) -> Tensor:
    try:
        return _FORMS[type(node)](node, scope)
    except MistakeError as mistake:
        at = (
            scope.caller
            if scope.caller and node.at.source.is_standard and not scope.caller.source.is_standard
            else node.at
        )
        raise located(mistake, at.location) from None


def _constant(node: s.Constant, _: Scope) -> Tensor:
    return Tensor(_TYPES[type(node.value)], (), [int(node.value) if type(node.value) is bool else node.value])


def _unary(node: s.Unary, scope: Scope) -> Tensor:
    operand = scope.value(node.operand)
    if not isinstance(operand.type, Class):
        return operators.unary(node.operator, operand)
    return operand if node.operator == "+" else _overloads(node, scope).apply(node.operator, [operand])


def _overloads(node: s.Unary | s.Binary, scope: Scope) -> Overloads:
    return Overloads(functions.call, Site(node.operator, scope, node.at))


def _binary(node: s.Binary, scope: Scope) -> Tensor:
    sign, left = node.operator, scope.value(node.left)
    if sign in ("and", "or") and left.type == "Boolean" and not left.shape:
        # People write `i <= n and x[i] > 0`, and tools let them.
        needed = left.item if sign == "and" else negate(left.item)
        if is_false(needed) and scope.depth:
            return left
        scope = scope.only_if(needed)
    right = scope.value(node.right)
    if isinstance(left.type, Class) or isinstance(right.type, Class):
        return _overloads(node, scope).apply(sign, [left, right])
    if sign in operators.RELATIONS:
        live = operators.compared(sign, left, right)
        return scalar(
            "Boolean", switches.relation(sign, left.item, right.item, scope, node.at) if type(live) is SX else live
        )
    result = operators.binary(sign, left, right)
    if sign in ("-", "/") and _cancels(node) and any(type(it) is SX for it in right.items):
        scope.note_dead("in `{}` a value cancels itself", node.at)
    if sign in ("/", "./") and any(map(is_false, right.items)) and not node.at.source.is_standard:
        scope.check(1, [f"{node.at.text} divides by zero"], node.at)
    return result


def _cancels(node: s.Binary) -> bool:
    """Whether what it takes away, or divides by, is also the last term or factor before it."""
    left, right = node.left, node.right
    if isinstance(left, s.Binary) and left.operator == {"-": "+", "/": "*"}[node.operator]:
        left = left.right
    return _are_one_name(left, right)


def _are_one_name(left: s.Expression, right: s.Expression) -> bool:
    is_named = isinstance(left, s.Name) and isinstance(right, s.Name)
    return is_named and left.at.text == right.at.text and not left.at.text.endswith("...")


def _conditional(node: s.Conditional, scope: Scope) -> Tensor:
    condition = condition_of(node.condition, scope)
    if type(condition) is SX and _decides_structure(node, condition, scope):
        condition = settled_item(condition, scope.context)
    scope.note_test(node.condition.at, condition)
    if type(condition) is SX and node.at.text.startswith("if") and _are_one_name(node.then, node.otherwise):
        scope.note_dead("both branches of `{}` are the same", node.at)
    if type(condition) is SX:
        checks = len(scope.context.flat.checks)
        try:
            then = scope.only_if(condition).value(node.then)
            return select(condition, then, scope.only_if(negate(condition)).value(node.otherwise))
        except (InputError, MistakeError):
            # The branch that a parameter rules out need not make sense.
            if type(condition := settled_item(condition, scope.context)) is SX:
                raise
            del scope.context.flat.checks[checks:]
            scope.context.calls.clear()  # a later call must bring those checks back
    return scope.value(node.then if is_true(condition) else node.otherwise)


def _decides_structure(node: s.Conditional, condition: Scalar, scope: Scope) -> bool:
    """The standard library's flags choose among equations. So does any condition on a derivative."""
    if node.at.source.is_standard:
        owners = map(scope.context.owners.get, keys_in(condition))
        if all(it and it[0].primitive != "Real" for it in owners):
            return True
    return _has_derivative(node)


@cache
def _has_derivative(node: s.Expression) -> bool:
    return any(isinstance(it, s.Call) and it.function.dotted == "der" for it in s.descendants(node))


def _matrix(node: s.Matrix, scope: Scope) -> Tensor:
    return concatenate([concatenate([scope.value(it) for it in row], 1, rank=2) for row in node.rows], 0, rank=2)


def _comprehension(node: s.Comprehension, scope: Scope, depth: int = 0) -> Tensor:
    """In an array the last index gives the first dimension. In a sum it makes no difference."""
    if depth == len(node.indices):
        if node.is_reduction and not node.at.source.is_standard and _ignores_an_index(node):
            scope.note_dead("`{}` does not use its index", node.at)
        return scope.value(node.body)
    index = node.indices[-1 - depth]
    inside = (
        replace(scope, indices={**scope.indices, index.name: it}) for it in loops.values_of(index, node.body, scope)
    )
    parts = [_comprehension(node, it, depth + 1) for it in inside]
    if node.is_reduction and depth + 1 < len(node.indices):  # an inner range may depend on an outer index
        parts = [row for part in parts for row in part.rows()]
    return stack(parts, (len(parts),), "Integer")


@cache
def _ignores_an_index(node: s.Comprehension) -> bool:
    """While it reads an array. An inner range may be what uses the index."""
    names = [it for it in s.descendants((node.body, node.indices)) if isinstance(it, s.Name)]
    is_unused = not {it.parts[0].name for it in names}.issuperset(it.name for it in node.indices)
    return is_unused and any(
        part.subscripts for it in s.descendants(node.body) if isinstance(it, s.Name) for part in it.parts
    )


def _call(node: s.Call, scope: Scope) -> Tensor:
    if not (found := functions.results(node, scope)):
        raise MistakeError(f"{node.function.dotted} has no result", "call it as a statement")
    return found[0]


def _subscripted(node: s.Subscripted, scope: Scope) -> Tensor:
    base = scope.value(node.base)
    return subscripts.read(base, subscripts.places(base.shape, node.subscripts, scope, node.at))


def _misplaced(node: s.Expression, scope: Scope) -> Tensor:
    if isinstance(node, s.End) and scope.end:
        return scope.end
    raise MistakeError(f"`{node.at.text}` cannot stand here", "correct the expression")


_FORMS: dict[type, Callable[[Any, Scope], Tensor]] = {
    s.Constant: _constant,
    s.Name: references.read,
    s.Unary: _unary,
    s.Binary: _binary,
    s.Conditional: _conditional,
    s.Range: loops.range_of,
    s.Array: lambda node, scope: stack([scope.value(it) for it in node.items], (len(node.items),)),
    s.Matrix: _matrix,
    s.Comprehension: _comprehension,
    s.Call: _call,
    s.Subscripted: _subscripted,
    **dict.fromkeys((s.End, s.Colon, s.Outputs), _misplaced),
}
