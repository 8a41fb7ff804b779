"""Statements: blocks, declarations, branches, loops, errors and modules."""

import ast
from collections.abc import Callable, Sequence
from functools import partial

from luncosim_runtime.rhai.compiler.arithmetic import operate
from luncosim_runtime.rhai.compiler.calls import call_native
from luncosim_runtime.rhai.compiler.frame import (
    DISCARD,
    RETURN,
    FunctionFrame,
    Operand,
    Sink,
    deliver,
    deliver_to,
    operands,
    truth,
    value,
)
from luncosim_runtime.rhai.compiler.variables import block_scope, declare, initialise, need_box, read, resolve, write
from luncosim_runtime.rhai.operators import case_key
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.values import Range

# Python nests each `elif` inside the last, and cannot nest without end.
_ARMS_PER_LADDER = 8
_Arm = tuple[Callable[[], ast.expr], nodes.Node]


def statements(frame: FunctionFrame, body: Sequence[nodes.Node], sink: Sink) -> None:
    for statement in body[:-1]:
        deliver(frame, statement, DISCARD)
    if body:
        deliver(frame, body[-1], sink)
    else:
        frame.finish_unit(sink)


@deliver_to.register
def _block(node: nodes.Block, frame: FunctionFrame, sink: Sink) -> None:
    with block_scope(frame):
        statements(frame, node.statements, sink)


def _at_top_level(frame: FunctionFrame) -> bool:
    return frame.publishes and len(frame.blocks) == 1


@deliver_to.register
def _let(node: nodes.Let, frame: FunctionFrame, sink: Sink) -> None:
    initial = frame.owned(value(frame, node.value))
    variable = declare(frame, node.variable, None if initial.kind is type(None) else initial.kind)
    initialise(frame, variable, initial.expr)
    if variable.constant and _at_top_level(frame):
        frame.run(frame.call("publish", frame.constant(variable.name), read(frame, variable).expr))
    frame.finish_unit(sink)


def _condition(frame: FunctionFrame, node: nodes.Node) -> ast.expr:
    operand = value(frame, node)
    frame.locate(node.at)
    return truth(frame, operand)


def _ladder(frame: FunctionFrame, arms: Sequence[_Arm], otherwise: Callable[[], None], sink: Sink) -> None:
    if not arms:
        otherwise()
        return
    condition, body = arms[0]
    test = condition()
    with frame.charged() as then:
        deliver(frame, body, sink)
    with frame.charged() as rest:
        _ladder(frame, arms[1:], otherwise, sink)
    frame.branch(test, then, rest)


def _first_match(frame: FunctionFrame, arms: Sequence[_Arm], otherwise: nodes.Node, sink: Sink) -> None:
    """Run the first arm whose condition holds. A long list becomes a row of short ladders."""
    last_resort = partial(deliver, frame, otherwise, sink)
    if len(arms) <= _ARMS_PER_LADDER:
        _ladder(frame, arms, last_resort, sink)
        return
    undecided = frame.temporary()
    fall_through = partial(frame.assign, undecided, frame.constant(True))
    fall_through()
    for start in range(0, len(arms), _ARMS_PER_LADDER):
        end = start + _ARMS_PER_LADDER
        with frame.charged() as ladder:
            frame.assign(undecided, frame.constant(False))
            _ladder(frame, arms[start:end], fall_through if end < len(arms) else last_resort, sink)
        frame.branch(frame.load(undecided), ladder)


@deliver_to.register
def _if(node: nodes.If, frame: FunctionFrame, sink: Sink) -> None:
    _first_match(frame, [(partial(_condition, frame, test), body) for test, body in node.arms], node.otherwise, sink)


@deliver_to.register
def _switch(node: nodes.Switch, frame: FunctionFrame, sink: Sink) -> None:
    subject, key = frame.temporary(), frame.temporary()
    frame.assign(subject, value(frame, node.subject).expr)
    frame.assign(key, frame.call("switch_key", "meter", subject))

    def matches(case: nodes.Case) -> ast.expr:
        frame.cost += 1
        ranges = tuple(
            (pattern.start, pattern.end, pattern.inclusive) for pattern in case.patterns if type(pattern) is Range
        )
        tests = [frame.compare(key, "in", frame.literal(frozenset(map(case_key, case.patterns))).expr)]
        if ranges:
            frame.cost += len(ranges)
            tests.append(frame.call("in_ranges", subject, frame.constant(ranges)))
        if case.guard is None:
            return frame.either(*tests)
        slot = frame.temporary()
        frame.assign(slot, frame.either(*tests))
        with frame.charged() as guard:
            frame.assign(slot, _condition(frame, case.guard))
        frame.branch(frame.load(slot), guard)
        return frame.load(slot)

    _first_match(frame, [(partial(matches, case), case.body) for case in node.cases], node.otherwise, sink)


def _loop_body(frame: FunctionFrame, node: nodes.While | nodes.For, sink: Sink) -> None:
    frame.loop_sinks.append(sink)
    deliver(frame, node.body, DISCARD)
    frame.loop_sinks.pop()
    frame.locate(node.at)


@deliver_to.register
def _while(node: nodes.While, frame: FunctionFrame, sink: Sink) -> None:
    started = frame.temporary()
    with frame.aside() as ended:
        frame.finish_unit(sink)
    with frame.charged(checked=True) as body:
        with frame.aside() as testing:
            test = _condition(frame, node.condition)
        if testing or not node.tests_first:
            with frame.aside() as leaving:
                frame.branch(frame.negation(test), [*ended, ast.Break(**frame.line)])
            # A `do` loop also tests at the top, from its second round on, so that `continue` reaches the test.
            frame.branch(node.tests_first or frame.load(started), testing + leaving)
            if not node.tests_first:
                frame.assign(started, frame.constant(True))
            test, ended = frame.constant(True), []
        _loop_body(frame, node, sink)
    if not node.tests_first:
        frame.assign(started, frame.constant(False))
    frame.body.append(ast.While(test, frame.filled(body), ended, **frame.line))


def _counting(frame: FunctionFrame, node: nodes.Node) -> Operand | None:
    """A range that is written in the `for`, as Python's own. The kind is that of its items."""
    match node:
        case nodes.Operation(terms=[nodes.Term(operator=".." | "..=") as term]):
            bounds = operands(frame, [node.first, term.operand])
            frame.locate(term.at)
            general, kind = operate(frame, term.operator, *bounds), True
            args = [bound.expr for bound in bounds]
            if term.operator == "..=":
                args[1] = frame.binary(args[1], "+", frame.constant(1))
        case nodes.Call(name="range", modules=()) if len(node.args) in (2, 3):
            if frame.overridden("range", len(node.args)):
                return None
            bounds = operands(frame, node.args)
            frame.locate(node.at)
            general, kind = call_native(frame, "range", bounds), any(bound.kind is int for bound in bounds[1:])
            args = [bound.expr for bound in bounds]
        case _:
            return None
    plain = frame.every(*(frame.has_kind(bound, int) for bound in bounds), *args[2:])
    expr = frame.choose([(plain, frame.call("range", *args))], frame.call("iterate", general.expr))
    return Operand(expr, int if kind else None)


@deliver_to.register
def _for(node: nodes.For, frame: FunctionFrame, sink: Sink) -> None:
    counting = _counting(frame, node.source)
    source = frame.held(counting or value(frame, node.source))
    clock = frame.clock
    with block_scope(frame):
        item = declare(frame, node.item, source.kind if counting else None)
        item.borrowed = source.owner is not None
        variables = [declare(frame, node.counter, int), item] if node.counter else [item]
        targets = [frame.target(frame.temporary() if variable.boxed else variable.slot) for variable in variables]
        # All rounds share one box, as they do in the reference engine.
        boxed = [(variable, target) for variable, target in zip(variables, targets, strict=True) if variable.boxed]
        for variable, _ in boxed:
            initialise(frame, variable, frame.constant(None))
        with frame.charged(checked=True) as body:
            for variable, target in boxed:
                write(frame, variable, frame.load(target.id))
            _loop_body(frame, node, sink)
    frame.locate(node.source.at)
    if item.mutated or item.boxed or frame.changed_since(source, clock):
        source = frame.owned(source)
    items = source.expr if counting else frame.call("iterate", source.expr)
    with frame.aside() as ended:
        frame.finish_unit(sink)
    pattern = frame.row(targets, store=True) if node.counter else targets[0]
    items = frame.call("enumerate", items) if node.counter else items
    frame.body.append(ast.For(pattern, items, frame.filled(body), ended, **frame.line))


@deliver_to.register
def _jump(node: nodes.Jump, frame: FunctionFrame, _: Sink) -> None:
    result = node.value or nodes.Literal(node.at, None)
    if node.keyword == "continue":
        frame.body.append(ast.Continue(**frame.line))
    elif node.keyword == "break":
        deliver(frame, result, frame.loop_sinks[-1])
        frame.body.append(ast.Break(**frame.line))
    elif node.keyword == "return":
        deliver(frame, result, RETURN)
    elif node.value is None and frame.caught:
        frame.body.append(ast.Raise(frame.load(frame.caught[-1]), **frame.line))
    else:
        thrown = frame.owned(value(frame, result))
        frame.locate(node.at)
        frame.body.append(ast.Raise(frame.call("thrown", "meter", thrown.expr), **frame.line))


@deliver_to.register
def _try(node: nodes.Try, frame: FunctionFrame, sink: Sink) -> None:
    error, raised = frame.temporary(), frame.temporary()
    frame.assign(error, frame.constant(None))
    with frame.aside() as body:
        deliver(frame, node.body, sink)
    with frame.aside() as catch:
        frame.assign(error, frame.call("catch", "meter", raised))
    frame.attempt(body, "RhaiError", catch, raised)
    # The handler runs after Python's own, which keeps the nesting shallow and errors unchained.
    with frame.charged() as handler, block_scope(frame):
        if node.error:
            initialise(frame, declare(frame, node.error), frame.call("error_value", "meter", error))
        frame.caught.append(error)
        deliver(frame, node.handler, DISCARD)
        frame.caught.pop()
        frame.finish_unit(sink)
    frame.branch(frame.compare(error, "is not", frame.constant(None)), handler)


@deliver_to.register
def _import(node: nodes.Import, frame: FunctionFrame, sink: Sink) -> None:
    path = value(frame, node.path)
    frame.locate(node.at)
    frame.note_call()
    module = frame.held(Operand(frame.call("import_module", path.expr)))
    if node.alias:
        name = f"{node.alias.name}::"
        initialise(frame, declare(frame, node.alias, name=name), module.expr)
        if _at_top_level(frame):
            frame.run(frame.call("publish", frame.constant(name), module.expr))
    frame.finish_unit(sink)


@deliver_to.register
def _export(node: nodes.Export, frame: FunctionFrame, sink: Sink) -> None:
    if node.declaration:
        deliver(frame, node.declaration, DISCARD)
    # What is exported is the variable's last value, so the module keeps its box.
    variable = resolve(frame, node.variable)
    need_box(frame, variable)
    frame.run(frame.call("export", frame.constant(node.alias), variable.slot))
    frame.finish_unit(sink)
