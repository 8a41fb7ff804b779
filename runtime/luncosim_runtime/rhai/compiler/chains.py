"""Properties, indexes and method calls, and assignment through them."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import NoneType

from msgspec import Struct, field

from luncosim_runtime.rhai.compiler.arithmetic import operate
from luncosim_runtime.rhai.compiler.calls import call_native, change, is_shared, lent
from luncosim_runtime.rhai.compiler.emitter import Test
from luncosim_runtime.rhai.compiler.frame import (
    FunctionFrame,
    Operand,
    Sink,
    Variable,
    deliver_to,
    operands,
    value,
    value_of,
)
from luncosim_runtime.rhai.compiler.variables import box_of, note_kind, note_mutation, read, resolve, write
from luncosim_runtime.rhai.library.registry import CHANGING, OVERLOADS
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.values import FnPtr


class _Place(Struct):
    """A value, and the way to it from a variable. In `keys`, a property is its name in a tuple."""

    root: Variable
    current: Operand
    keys: list[ast.expr] = field(default_factory=list)


def _start(frame: FunctionFrame, root: nodes.Name | Operand) -> _Place:
    if isinstance(root, nodes.Name):
        variable = resolve(frame, root)
    else:
        variable = Variable("", frame.temporary(), kind=None if root.kind is dict else root.kind)
        frame.assign(variable.slot, root.expr)
    return _Place(variable, frame.held(read(frame, variable)))


def _inputs(steps: Sequence[nodes.Step]) -> list[nodes.Node]:
    """Indexes and arguments, which are evaluated before the walk starts."""
    keys = [step.key for step in steps if isinstance(step, nodes.Index)]
    return keys + (steps[-1].args if steps and isinstance(steps[-1], nodes.Method) else [])


@contextmanager
def _short_circuits(frame: FunctionFrame) -> Iterator[None]:
    body = frame.body
    yield
    frame.body = body


def _arrive(frame: FunctionFrame, place: _Place, step: nodes.Step) -> None:
    """After `?.`, the rest of the chain goes in a branch that a unit value skips."""
    frame.cost += 1
    frame.locate(step.at)
    if step.optional:
        rest: list[ast.stmt] = []
        test = frame.expression(frame.has_kind(place.current, NoneType))
        frame.body.append(ast.If(test, frame.filled([]), rest, **frame.line))
        frame.body = rest


def _key(frame: FunctionFrame, step: nodes.Step, inputs: Iterator[Operand]) -> Operand:
    return frame.literal(step.name) if isinstance(step, nodes.Property) else next(inputs)


def _path_key(frame: FunctionFrame, step: nodes.Step, key: Operand) -> ast.expr:
    return frame.constant((step.name,)) if isinstance(step, nodes.Property) else key.expr


def _is_slot(frame: FunctionFrame, container: Operand, key: Operand) -> Test:
    """Whether Python's own subscript means the same as Rhai's, apart from the error."""
    if key.kind is str:
        return frame.has_kind(container, dict)
    return frame.every(frame.has_kind(container, list), frame.has_kind(key, int))


def _bounds_checked(frame: FunctionFrame, statements: list[ast.stmt], container: Operand, key: Operand) -> None:
    if key.kind is str or _is_slot(frame, container, key) is False:
        frame.body += statements
        return
    with frame.aside() as explain:
        frame.run(frame.call("get_item", "meter", container.expr, key.expr))
    frame.attempt(statements, "IndexError", explain)


def _fetch(frame: FunctionFrame, container: Operand, step: nodes.Step, key: Operand) -> Operand:
    if key.kind is str:
        direct = frame.call(frame.attribute(container.expr, "get"), key.expr)
    else:
        direct = frame.item(container.expr, key.expr)
    options = [(_is_slot(frame, container, key), direct)]
    if isinstance(step, nodes.Property):
        general = frame.call("get_property", container.expr, key.expr)
        if step.name == "len":
            options.insert(0, (frame.has_kind(container, list), frame.call("len", container.expr)))
    else:
        general = frame.call("get_item", "meter", container.expr, key.expr)
    with frame.aside() as statements:
        item = frame.held(Operand(frame.choose(options, general), None, container.owner))
    _bounds_checked(frame, statements, container, key)
    return item


def _walk(frame: FunctionFrame, place: _Place, steps: Sequence[nodes.Step], inputs: Iterator[Operand]) -> None:
    for step in steps:
        _arrive(frame, place, step)
        key = _key(frame, step, inputs)
        place.current = _fetch(frame, place.current, step, key)
        place.keys.append(_path_key(frame, step, key))


@value_of.register
def _chain(node: nodes.Chain, frame: FunctionFrame) -> Operand:
    root = node.root if isinstance(node.root, nodes.Name) else frame.held(frame.owned(value(frame, node.root)))
    ends = [index for index, step in enumerate(node.steps, 1) if isinstance(step, nodes.Method)]
    ends = sorted({*ends, len(node.steps)})
    optional = frame.temporary() if any(step.optional for step in node.steps) else ""
    if optional:
        frame.finish_unit(optional)
    with _short_circuits(frame):
        for start, end in zip([0, *ends], ends, strict=False):
            root = _segment(frame, root, node.steps[start:end])
        assert isinstance(root, Operand)
        if optional:
            frame.assign(optional, root.expr)
    return Operand(frame.load(optional), None, root.owner) if optional else root


def _segment(frame: FunctionFrame, root: nodes.Name | Operand, steps: list[nodes.Step]) -> Operand:
    """Properties and indexes up to, and with, the next method call."""
    inputs = iter(operands(frame, _inputs(steps)))
    place, last = _start(frame, root), steps[-1]
    if isinstance(last, nodes.Method):
        _walk(frame, place, steps[:-1], inputs)
        _arrive(frame, place, last)
        return frame.held(_method(frame, place, last.name, list(inputs)))
    _walk(frame, place, steps, inputs)
    return place.current if isinstance(root, nodes.Name) else Operand(place.current.expr)


def _write_back(frame: FunctionFrame, place: _Place, changed: ast.expr) -> None:
    if place.keys:
        changed = frame.call("store", read(frame, place.root).expr, frame.row(place.keys), changed)
    write(frame, place.root, changed)


def _method(frame: FunctionFrame, place: _Place, name: str, args: list[Operand]) -> Operand:
    key, root, receiver = (name, len(args) + 1), place.root, place.current
    if key == ("is_shared", 1):
        return is_shared(frame, None if place.keys else root)
    changes = key in CHANGING
    native = key in OVERLOADS or key in frame.link.host or name in ("call", "curry")
    replaces = (name, len(args)) in frame.link.methods or not native or key == ("take", 1)
    if changes or replaces:
        note_mutation(frame, root)
    result = frame.temporary()
    if replaces or (changes and (root.constant or root.looked_up or (root.shared and name != "push"))):
        _invoke(frame, place, name, args, result)
        return Operand(frame.load(result))
    with frame.aside() as direct:
        if name == "call":
            returned = Operand(frame.call("call_pointer", receiver.expr, "UNBOUND", *lent(frame, args)))
        elif changes:
            returned = change(frame, name, [receiver, *args], lambda changed: _write_back(frame, place, changed))
        else:
            returned = call_native(frame, name, [receiver, *args])
        frame.assign(result, returned.expr)
    if name == "call":
        pointer = frame.has_kind(receiver, FnPtr)
        indirect: Test = not pointer if isinstance(pointer, bool) else frame.negation(pointer)
    else:
        # A map's own function comes before a standard one of the same name.
        indirect = frame.every(frame.has_kind(receiver, dict), frame.compare(frame.constant(name), "in", receiver.expr))
    with frame.aside() as general:
        if indirect is not False:
            _invoke(frame, place, name, args, result)
    frame.branch(indirect, general, direct)
    return Operand(frame.load(result), returned.kind if indirect is False else None)


def _invoke(frame: FunctionFrame, place: _Place, name: str, args: list[Operand], result: str) -> None:
    """Leave the choice of function until it runs. Whatever is chosen may change or replace the receiver."""
    root = place.root
    frame.note_write(root)
    rest = (frame.row(place.keys), frame.constant(name), frame.array(arg.expr for arg in args))
    if not place.keys and not root.constant:
        note_kind(frame, root, None)
    if box := box_of(frame, root):
        frame.assign(result, frame.call("invoke", box, *rest))
        return
    slot, current = frame.temporary(), read(frame, root)
    frame.assign(slot, frame.array([(frame.owned(current) if root.borrowed and not root.mutated else current).expr]))
    with frame.aside() as call:
        frame.assign(result, frame.call("invoke", slot, *rest))
    with frame.aside() as write_back:
        write(frame, root, frame.item(slot, frame.constant(0)))
    frame.ensure(call, write_back)


@deliver_to.register
def _assign(node: nodes.Assign, frame: FunctionFrame, sink: Sink) -> None:
    new = value(frame, node.value)
    if node.steps:
        new, *keys = operands(frame, [new if node.operator else frame.owned(new), *_inputs(node.steps)])
    else:
        new = frame.held(new if node.operator else frame.owned(new))
    variable = resolve(frame, node.target)
    if variable.constant or variable.looked_up:
        frame.run(frame.call("allow_change", box_of(frame, variable) or ""))
    if node.steps:
        with _short_circuits(frame):
            _assign_within(frame, node, _Place(variable, frame.held(read(frame, variable))), iter(keys), new)
    else:
        frame.locate(node.at)
        if node.operator == "+":
            note_mutation(frame, variable)
        if node.operator:
            new = _combined(frame, node, frame.held(read(frame, variable)), new)
        note_kind(frame, variable, new.kind)
        write(frame, variable, new.expr)
    frame.finish_unit(sink)


def _combined(frame: FunctionFrame, node: nodes.Assign, old: Operand, new: Operand) -> Operand:
    result = operate(frame, "+=" if node.operator == "+" else node.operator, old, new)
    return Operand(result.expr, list) if node.operator == "+" and old.kind is list else result


def _assign_within(
    frame: FunctionFrame, node: nodes.Assign, place: _Place, inputs: Iterator[Operand], new: Operand
) -> None:
    note_mutation(frame, place.root)
    *path, last = node.steps
    _walk(frame, place, path, inputs)
    _arrive(frame, place, last)
    container, key = place.current, _key(frame, last, inputs)
    if node.operator:
        old = _fetch(frame, container, last, key)
        frame.locate(node.at)
        new = frame.held(_combined(frame, node, old, new))
    place.keys.append(_path_key(frame, last, key))
    with frame.aside() as direct:
        frame.assign(frame.item(container.expr, key.expr, store=True), new.expr)
    with frame.aside() as general:
        _write_back(frame, place, new.expr)
    with frame.aside() as statements:
        frame.branch(_is_slot(frame, container, key), direct, general)
    _bounds_checked(frame, statements, container, key)
