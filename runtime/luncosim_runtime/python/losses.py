"""Values that a program loses as it runs: stored over, begun again in each step, or given up to an `except`."""

import ast
from collections.abc import Collection, Iterator, Sequence

from luncosim_runtime.python.bindings import Bindings
from luncosim_runtime.python.liveness import Function, is_load, is_pure, spelt


def _own(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self" else ""


def stored_over(hooks: Sequence[Function], ports: Collection[str], coded: Collection[str]) -> Iterator[ast.expr]:
    """Targets that the hooks, run in this order, set again before anything can read them.

    The `coded` attributes, such as properties, may read any other.
    """
    waiting: dict[str, ast.expr] = {}
    for hook in hooks:
        if hook.name == "step":  # the ports have shown their values at time 0
            waiting = {name: it for name, it in waiting.items() if name not in ports}
        for statement in hook.body:
            nodes = list(ast.walk(statement))
            bases = {it.value for it in nodes if isinstance(it, ast.Attribute) and _own(it)}
            for node in nodes:
                is_lent = spelt(node) == "self" and node not in bases
                if is_lent or _own(node) in coded or isinstance(node, ast.Return) or not is_pure(node):
                    waiting.clear()
                elif isinstance(node, ast.AugAssign) or is_load(node):
                    waiting.pop(spelt(node.target if isinstance(node, ast.AugAssign) else node), None)
            match statement:
                case ast.Assign([target]) if (name := _own(target)) and name not in coded:
                    yield from [waiting[name]] if name in waiting else []
                    waiting[name] = target


def restarted_sums(step: Function, unread: Collection[str], names: Bindings) -> Iterator[tuple[ast.stmt, str]]:
    """Where a state that nothing reads begins afresh, only to end as one step's share of a sum."""
    dt = step.args.args[-1].arg if step.args.args else ""
    for name in unread:
        stores = [
            it
            for it in ast.walk(step)
            if isinstance(it, ast.Assign | ast.AugAssign) and name in map(_own, ast.iter_child_nodes(it))
        ]
        first = min(stores, key=lambda it: it.lineno, default=None)
        if isinstance(first, ast.Assign) and first in step.body:
            is_share = any(_has_factor(it.value, dt) for it in stores) or _is_new_sum(first.value, step, dt, names)
            yield from [(first, name)] * is_share


def restarted_totals(script: ast.Module) -> Iterator[tuple[int, str]]:
    """Where an output is a variable that begins afresh, only to end as one step's share of a sum."""
    for statement in script.body:
        match statement:
            case ast.Assign([ast.Subscript(ast.Name("outputs"), ast.Constant(key))], ast.Name(name)):
                shares = _shares(name, script)
                # A script is given no dt, so it may divide by the usual tick rate.
                is_tick = len(shares) == 1 and shares[0] in script.body and ast.unparse(shares[0]).endswith(" / 60")
                if is_tick or any(_has_factor(it.value, dt) for it in shares for dt in ("dt", "DT", "inputs['dt']")):
                    fix = f"begin it as outputs.get({key!r}, 0), or set it with = if one step's share is meant"
                    yield shares[0].lineno, f"{name} begins afresh in each step, so it never adds up; {fix}"


def _shares(name: str, code: Function | ast.Module) -> list[ast.AugAssign]:
    """What is added to a variable that begins as a constant, if no loop adds to it and nothing else sets it."""
    nodes = list(ast.walk(code))
    stores = [it for it in nodes if isinstance(it, ast.Name) and it.id == name and not is_load(it)]
    starts = [it.targets[0] for it in code.body if isinstance(it, ast.Assign) and isinstance(it.value, ast.Constant)]
    loops = [it for it in nodes if isinstance(it, ast.For | ast.While | ast.comprehension)]
    loops_and_calls = (*loops, *(it for it in nodes[1:] if loops and isinstance(it, Function)))
    repeated = {node for it in loops_and_calls for node in ast.walk(it)}
    shares = [it for it in nodes if isinstance(it, ast.AugAssign) and it.target in stores and it not in repeated]
    shares = [it for it in shares if isinstance(it.op, ast.Add | ast.Sub)]
    return shares if len(stores) == len(shares) + 1 and not set(starts).isdisjoint(stores) else []


def _is_new_sum(value: ast.expr, step: Function, dt: str, names: Bindings) -> bool:
    """It is a variable, or an attribute of an object, that the step makes from nothing and then adds to."""
    if isinstance(value, ast.Name):
        return any(_has_factor(it.value, dt) for it in _shares(value.id, step))
    if not (isinstance(value, ast.Attribute) and (helper := names.class_of(value.value))):
        return False
    holder, is_new, is_fed = ast.unparse(value.value), False, False
    adders = {
        names.function_around[it].name
        for it in ast.walk(helper)
        if isinstance(it, ast.AugAssign) and _own(it.target) == value.attr and it in names.function_around
    }
    for statement in step.body:
        match statement:
            case ast.Assign([target], ast.Call(_, [], [])) if ast.unparse(target) == holder:
                is_new = True
            case ast.Expr(ast.Call(ast.Attribute(base, method), arguments)) if ast.unparse(base) == holder:
                is_fed |= method in adders and any(spelt(it) == dt or _has_factor(it, dt) for it in arguments)
    return is_new and is_fed


def _has_factor(node: ast.expr, name: str) -> bool:
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            return any(ast.unparse(it) == name or _has_factor(it, name) for it in (left, right))
        case ast.BinOp(left, ast.Div()):
            return _has_factor(left, name)
    return False


def hushed_reads(code: ast.AST) -> Iterator[ast.Name | ast.Attribute]:
    """What is read to set an attribute or an entry, in a `try` that goes on after any exception."""
    for node in (it for it in ast.walk(code) if isinstance(it, ast.Try)):
        is_broad = all(not it.type or spelt(it.type) in ("Exception", "BaseException") for it in node.handlers)
        if node.handlers and is_broad and not any(isinstance(it, ast.Raise) for it in ast.walk(node.handlers[0])):
            inner = [it for statement in node.body for it in ast.walk(statement)]
            sets = any(isinstance(it, ast.Attribute | ast.Subscript) and not is_load(it) for it in inner)
            if sets and not any(isinstance(it, ast.Try) for it in inner):
                yield from (it for it in inner if isinstance(it, ast.Name | ast.Attribute) and is_load(it))
