"""Declaring, finding, reading and writing variables.

Most are Python locals. One that a closure captures lives in a box. In a function that uses `eval`, every variable is a
box in a dictionary, `scope`, so that code compiled later can find it.
"""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from luncosim_runtime.rhai.compiler.frame import FunctionFrame, Kind, Operand, Variable
from luncosim_runtime.rhai.syntax.nodes import Declaration, Name


def find_by_name(frame: FunctionFrame) -> None:
    if not frame.facts.by_name:
        frame.facts.by_name = frame.facts.stale = True


def need_box(frame: FunctionFrame, variable: Variable) -> None:
    if not variable.boxed and variable.declaration:
        frame.facts.captured.add(variable.declaration)
        frame.facts.stale = True


@contextmanager
def block_scope(frame: FunctionFrame) -> Iterator[None]:
    outer = frame.scope
    frame.blocks.append({})
    if frame.facts.by_name:
        frame.scope = f"scope{len(frame.blocks)}"
        frame.assign(frame.scope, frame.call("inner_scope", outer))
    yield
    frame.blocks.pop()
    frame.scope = outer


def declare(frame: FunctionFrame, declaration: Declaration, kind: Kind = None, name: str = "") -> Variable:
    """Bring a variable into scope. `initialise` gives it its value."""
    facts = frame.facts
    frame.declared += 1
    boxed = facts.by_name or declaration in facts.captured
    # A function stored in a map can replace the map that it is called on, so maps are never relied on.
    typed = facts.infer and not boxed and kind is not dict and declaration not in facts.untyped
    variable = Variable(name or declaration.name, f"v{frame.declared}", declaration, kind if typed else None)
    variable.constant = declaration.constant
    variable.boxed = variable.shared = boxed
    frame.blocks[-1][variable.name] = variable
    return variable


def initialise(frame: FunctionFrame, variable: Variable, value: ast.expr) -> None:
    if variable.boxed:
        value = _constant_box(frame, variable, value) if variable.constant else frame.array([value])
    frame.assign(variable.slot, value)
    if frame.facts.by_name:
        frame.assign(frame.item(frame.scope, frame.constant(variable.name), store=True), variable.slot)


def _constant_box(frame: FunctionFrame, variable: Variable, value: ast.expr) -> ast.expr:
    return frame.call("Constant", frame.constant(variable.name), value)


def visible(frame: FunctionFrame, name: str) -> Variable | None:
    """The variable that the text shows this name to mean. One from outside a closure is captured."""
    for block in reversed(frame.blocks):
        if name in block:
            return block[name]
    outer = visible(frame.parent, name) if frame.parent else None
    if outer is None:
        return None
    need_box(frame, outer)
    outer.enclosed = True
    inner = Variable(name, f"c{len(frame.captures)}", constant=outer.constant, boxed=True, shared=True, enclosed=True)
    return frame.captures.setdefault(outer, inner)


def resolve(frame: FunctionFrame, node: Name) -> Variable:
    frame.locate(node.at)
    if node.name == "this":
        return frame.this
    if node.modules:
        box = frame.call(frame.attribute(module(frame, node), "variable"), frame.constant(node.name))
    elif frame.facts.by_name:
        box = frame.call("look_up", frame.constant(node.name), frame.scope)
    elif found := visible(frame, node.name):
        return found
    else:
        box = frame.call("look_up", frame.constant(node.name))
    slot = frame.temporary()
    frame.assign(slot, box)
    return Variable(node.name, slot, boxed=True, shared=frame.facts.by_name, looked_up=True)


def module(frame: FunctionFrame, node: Name) -> ast.expr:
    """The module that qualifies a name. A module is a variable whose name ends in `::`."""
    found = read(frame, resolve(frame, Name(node.at, f"{node.modules[0]}::"))).expr
    return frame.call(frame.attribute(found, "inner"), frame.constant(node.modules[1:])) if node.modules[1:] else found


def read(frame: FunctionFrame, variable: Variable) -> Operand:
    expr = frame.item(variable.slot, frame.constant(0)) if variable.boxed else frame.load(variable.slot)
    return Operand(expr, variable.kind, variable)


def write(frame: FunctionFrame, variable: Variable, value: ast.expr) -> None:
    frame.note_write(variable)
    frame.assign(frame.item(variable.slot, frame.constant(0), store=True) if variable.boxed else variable.slot, value)


def note_kind(frame: FunctionFrame, variable: Variable, kind: Kind) -> None:
    """The variable takes a value of this kind."""
    if variable.declaration and variable.kind not in (None, kind):
        frame.facts.untyped.add(variable.declaration)
        frame.facts.stale = True
        variable.kind = None


def note_mutation(frame: FunctionFrame, variable: Variable) -> None:
    frame.note_write(variable)
    variable.mutated = True


def box_of(frame: FunctionFrame, variable: Variable) -> ast.expr | None:
    """A box through which the variable can be changed, or refuses to be. A plain local has none."""
    if variable.boxed:
        return frame.load(variable.slot)
    return _constant_box(frame, variable, frame.load(variable.slot)) if variable.constant else None
