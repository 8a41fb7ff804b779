"""Literals, names and operators."""

import ast
from types import NoneType

from luncosim_runtime.rhai.compiler.arithmetic import operate
from luncosim_runtime.rhai.compiler.calls import call_function
from luncosim_runtime.rhai.compiler.frame import FunctionFrame, Operand, operands, truth, value, value_of
from luncosim_runtime.rhai.compiler.variables import read, resolve, visible
from luncosim_runtime.rhai.syntax import nodes


@value_of.register
def _literal(node: nodes.Literal, frame: FunctionFrame) -> Operand:
    literal = frame.literal(node.value)
    if type(node.value) is str and len(node.value) * 4 > frame.link.limits.string_bytes:
        return Operand(frame.call(frame.attribute("meter", "text"), literal.expr), str)
    return literal


@value_of.register
def _name(node: nodes.Name, frame: FunctionFrame) -> Operand:
    known = node.name in frame.link.constants and not node.modules and not frame.facts.by_name
    if known and visible(frame, node.name) is None:
        return frame.literal(frame.link.constants[node.name])
    return read(frame, resolve(frame, node))


@value_of.register
def _array(node: nodes.Array, frame: FunctionFrame) -> Operand:
    if len(node.items) > frame.link.limits.array_items:
        frame.run(frame.call(frame.attribute("meter", "allow_items"), frame.constant(len(node.items))))
    return Operand(frame.array(item.expr for item in operands(frame, node.items, frame.owned)), list)


@value_of.register
def _map(node: nodes.Map, frame: FunctionFrame) -> Operand:
    items = [item.expr for item in operands(frame, list(node.entries.values()), frame.owned)]
    return Operand(ast.Dict([frame.constant(key) for key in node.entries], items, **frame.line), dict)


@value_of.register
def _template(node: nodes.Template, frame: FunctionFrame) -> Operand:
    parts = operands(frame, node.parts)
    frame.locate(node.at)
    return Operand(frame.call("interpolate", "meter", *(part.expr for part in parts)), str)


@value_of.register
def _unary(node: nodes.Unary, frame: FunctionFrame) -> Operand:
    operand = value(frame, node.operand)
    frame.locate(node.at)
    if node.operator == "!":
        return Operand(frame.negation(truth(frame, operand)), bool)
    operand = frame.held(operand)
    if node.operator == "+":
        return Operand(frame.call("affirm", operand.expr), operand.kind)
    flipped = ast.UnaryOp(ast.USub(), operand.expr, **frame.line)
    expr = frame.choose([(frame.has_kind(operand, float), flipped)], frame.call("negate", operand.expr))
    return Operand(expr, operand.kind)


@value_of.register
def _operation(node: nodes.Operation, frame: FunctionFrame) -> Operand:
    left = value(frame, node.first)
    for term in node.terms:
        frame.cost += 1
        if term.operator in ("&&", "||"):
            left = _logical(frame, left, term)
        elif term.operator == "??":
            left = _coalesce(frame, left, term)
        else:
            left, right = operands(frame, [left, term.operand])
            frame.locate(term.at)
            if term.operator in ("in", "!in"):
                found = call_function(frame, "contains", [right, left])
                left = found if term.operator == "in" else Operand(frame.negation(truth(frame, found)), bool)
            else:
                strict = frame.link.strict and not _picks_by_value(node.first, term)
                left = operate(frame, term.operator, left, right, strict=strict)
    return left


def _picks_by_value(first: nodes.Node, term: nodes.Term) -> bool:
    """A `value` property, such as an event's, is of any type, and `==` picks out one. A 1.0 is no `true`, though."""
    sides = first, term.operand
    last_steps = (side.steps[-1] for side in sides if isinstance(side, nodes.Chain))
    is_any = any(isinstance(step, nodes.Property) and step.name == "value" for step in last_steps)
    return is_any and term.operator in ("==", "!=") and bool not in map(nodes.written_type, sides)


def _logical(frame: FunctionFrame, left: Operand, term: nodes.Term) -> Operand:
    first = truth(frame, left)
    slot = frame.temporary()
    with frame.aside() as statements:
        second = truth(frame, value(frame, term.operand))
    conjunction: ast.boolop = ast.And() if term.operator == "&&" else ast.Or()
    if not statements and not isinstance(first, ast.BoolOp):
        return Operand(ast.BoolOp(conjunction, [first, second], **frame.line), bool)
    frame.assign(slot, first)
    with frame.aside() as rest:
        frame.assign(slot, second)
    frame.branch(frame.load(slot) if term.operator == "&&" else frame.negation(frame.load(slot)), statements + rest)
    return Operand(frame.load(slot), bool)


def _coalesce(frame: FunctionFrame, left: Operand, term: nodes.Term) -> Operand:
    slot = frame.temporary()
    frame.finish(left, slot)
    with frame.aside() as fallback:
        frame.finish(value(frame, term.operand), slot)
    result = Operand(frame.load(slot))
    frame.branch(frame.has_kind(result, NoneType), fallback)
    return result
