"""Calls in function style."""

import ast
from collections.abc import Callable

from luncosim_runtime.rhai.compiler.frame import FunctionFrame, Operand, Variable, function_symbol, operands, value_of
from luncosim_runtime.rhai.compiler.variables import (
    find_by_name,
    module,
    note_kind,
    note_mutation,
    read,
    resolve,
    write,
)
from luncosim_runtime.rhai.library.registry import CHANGING
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.values import Changed

_RESULT_KINDS: dict[tuple[str, int], type] = {
    ("len", 1): int,
    ("to_int", 1): int,
    ("to_float", 1): float,
    ("sqrt", 1): float,
    ("sin", 1): float,
    ("cos", 1): float,
    ("contains", 2): bool,
    ("is_empty", 1): bool,
    ("type_of", 1): str,
}


@value_of.register
def _call(node: nodes.Call, frame: FunctionFrame) -> Operand:
    name, arity = node.name, len(node.args)
    first = node.args[0] if node.args else None
    if isinstance(first, nodes.Name) and not node.modules:
        if (name, arity) == ("is_shared", 1):
            return is_shared(frame, resolve(frame, first))
        if (name, arity) in CHANGING and (name, arity, "") not in frame.link.functions:
            return _change_variable(frame, node, first)
    args = operands(frame, node.args)
    frame.locate(node.at)
    if node.modules:
        owner = module(frame, nodes.Name(node.at, name, node.modules))
        function = frame.call(frame.attribute(owner, "function"), frame.constant(name), frame.constant(arity))
        return Operand(frame.call(function, "UNBOUND", *lent(frame, args)))
    if node.in_caller_scope or (name, arity) in (("eval", 1), ("is_def_var", 1)):
        find_by_name(frame)
        place = frame.literal(node.at).expr
        return Operand(
            frame.call("call_in_scope", frame.constant(name), frame.scope, "this", place, *lent(frame, args))
        )
    return call_function(frame, name, args)


def is_shared(frame: FunctionFrame, variable: Variable | None) -> Operand:
    if frame.facts.by_name:
        message = "is_shared is not supported beside eval, is_def_var or a `!` call; remove one of them"
        frame.body.append(ast.Raise(frame.call("RhaiError", frame.constant(message)), **frame.line))
    return frame.literal(variable is not None and variable.enclosed)


def lent(frame: FunctionFrame, args: list[Operand]) -> list[ast.expr]:
    """Arguments for script code, which may change a shared variable while it still reads them."""
    frame.note_call()
    return [(frame.owned(arg) if arg.owner and arg.owner.shared else arg).expr for arg in args]


def call_function(frame: FunctionFrame, name: str, args: list[Operand]) -> Operand:
    if (name, len(args), "") in frame.link.functions:
        return Operand(frame.call(function_symbol(name, len(args)), "UNBOUND", *lent(frame, args)))
    if name == "call" and args:
        pointer, *rest = lent(frame, args)
        return Operand(frame.call("call_pointer", pointer, "UNBOUND", *rest))
    if (name, len(args)) in CHANGING:
        return change(frame, name, [frame.held(frame.owned(args[0])), *args[1:]], lambda _: None)
    return call_native(frame, name, args)


def call_native(frame: FunctionFrame, name: str, args: list[Operand]) -> Operand:
    key = (name, len(args))
    frame.note_call()
    general = frame.call(frame.native(*key), *(arg.expr for arg in args))
    if key in frame.link.host:
        return Operand(general)
    if key == ("len", 1):
        general = frame.choose([(frame.has_kind(args[0], list), frame.call("len", args[0].expr))], general)
    elif key == ("abs", 1):
        general = frame.choose([(frame.has_kind(args[0], float), frame.call("abs", args[0].expr))], general)
    return Operand(general, _RESULT_KINDS.get(key))


def change(frame: FunctionFrame, name: str, args: list[Operand], write_back: Callable[[ast.expr], None]) -> Operand:
    """Call a function that changes its first argument. A string or integer comes back changed, to be written back."""
    slot = frame.temporary()
    result = Operand(frame.load(slot))
    with frame.aside() as general:
        frame.assign(slot, call_native(frame, name, args).expr)
        with frame.aside() as unwrap:
            write_back(frame.attribute(slot, "value"))
            frame.assign(slot, frame.attribute(slot, "result"))
        frame.branch(frame.has_kind(result, Changed), unwrap)
    if name != "push" or (name, 2) in frame.link.host:
        frame.body += general
        return result
    items, item = args
    with frame.aside() as append:
        frame.assign(slot, frame.call(frame.attribute(items.expr, "append"), frame.owned(item).expr))
    has_room = frame.compare(frame.call("len", items.expr), "<", frame.constant(frame.link.limits.array_items))
    frame.branch(frame.every(frame.has_kind(items, list), has_room), append, general)
    return result


def _change_variable(frame: FunctionFrame, node: nodes.Call, first: nodes.Name) -> Operand:
    """`push(a, 1)` changes `a`, unless `a` is a constant: then it changes a copy."""
    rest = operands(frame, node.args[1:])
    variable = resolve(frame, first)
    frame.locate(node.at)
    if variable.constant:
        return call_function(frame, node.name, [frame.held(read(frame, variable)), *rest])
    if variable.looked_up:
        frame.assign(variable.slot, frame.call("changeable", variable.slot, "meter"))
    note_mutation(frame, variable)
    if node.name == "take":
        note_kind(frame, variable, None)
    args = [frame.held(read(frame, variable)), *rest]
    return change(frame, node.name, args, lambda changed: write(frame, variable, changed))
