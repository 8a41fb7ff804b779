"""Follows the wall clock's readings to ports and states. It errs towards saying that they reach none."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator

from luncosim_runtime.python.bindings import Bindings
from luncosim_runtime.python.liveness import Assignment, is_pure, reached, spelt

_TIMERS = "monotonic", "perf_counter", "process_time", "thread_time", "time"
_CLOCKS = {f"time.{name}{unit}" for name in _TIMERS for unit in ("", "_ns")}
_CLOCKS |= {"datetime.datetime.now", "datetime.datetime.today", "datetime.datetime.utcnow", "timeit.default_timer"}
_CLOCK = "the wall clock"


def clocked(names: Bindings) -> Iterator[tuple[ast.expr, str]]:
    if not any(isinstance(it, ast.Call) and names.dotted(it.func) in _CLOCKS for it in names.nodes):
        return
    stores = [it for node in names.nodes for it in _stores(node, names)]
    edges: dict[Hashable, set[Hashable]] = defaultdict(set)
    for target, value in stores:
        for source in _sources(value, names):
            edges[source].add(_key(target, names))
    timed = reached(edges, [_CLOCK])
    for target, value in stores:
        if _is_result(target, names) and not timed.isdisjoint(_sources(value, names)):
            fix = "use the run's own time, such as a step's time and dt, and only print the wall clock"
            yield value, f"this takes a value from the wall clock, which is not the mission's time; {fix}"


def _stores(node: ast.AST, names: Bindings) -> Iterator[tuple[ast.AST, ast.expr]]:
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            yield from zip(targets, values, strict=False)
        case ast.Assign(targets, value):
            yield from ((it, value) for it in targets)
        case ast.AugAssign(target, _, value) | ast.AnnAssign(target, _, ast.expr() as value):
            yield target, value
        case ast.Return(ast.expr() as value) if node in names.function_around:
            yield names.function_around[node], value
        case ast.Call(ast.Attribute(ast.Name("outputs"), "update"), _, keywords):
            yield from ((ast.Subscript(ast.Name("outputs"), ast.Constant(it.arg)), it.value) for it in keywords)
        case ast.Call(called, arguments):
            for function in names.functions(called):
                yield from zip((it for it in function.args.args if it.arg != "self"), arguments, strict=False)


def _key(node: ast.AST, names: Bindings) -> Hashable:
    match node:
        case ast.Name(name) | ast.arg(name):
            return names.variable(node, name)
        case ast.Attribute(base, name):
            return names.class_of(base) or _key(base, names), name
        case ast.Subscript(base, ast.Constant(entry)):
            return _key(base, names), repr(entry)
    return node


def _sources(value: ast.AST, names: Bindings) -> Iterator[Hashable]:
    match value:
        case ast.Call(function) if names.dotted(function) in _CLOCKS:
            yield _CLOCK
        case ast.Call(ast.Attribute(base, "timestamp" | "total_seconds")):
            yield from _sources(base, names)
        case ast.Call(function, arguments):
            yield from names.functions(function)
            yield from (source for it in arguments if is_pure(value) for source in _sources(it, names))
        case ast.Attribute(base, "hour" | "minute" | "second" | "seconds" | "microsecond" | "microseconds"):
            yield from (_key(value, names), *_sources(base, names))
        case ast.Name() | ast.Attribute() | ast.Subscript():
            yield _key(value, names)
        case ast.BinOp() | ast.BoolOp() | ast.Compare() | ast.IfExp() | ast.UnaryOp():
            yield from (source for it in ast.iter_child_nodes(value) for source in _sources(it, names))


def _is_result(target: ast.AST, names: Bindings) -> bool:
    match target:
        case ast.Subscript(ast.Name("outputs")):
            return True
        case ast.Attribute(ast.Name("self") as me, name) if owner := names.class_of(me):
            owners = [owner]
            for it in owners:  # which grows
                owners += (base for base in map(names.class_named, it.bases) if base and base not in owners)
            return any(
                spelt(it.value.func) in ("Output", "State") and name in map(spelt, ast.iter_child_nodes(it))
                for owner in owners
                for it in owner.body
                if isinstance(it, Assignment) and isinstance(it.value, ast.Call)
            )
    return False
