"""Code that Python accepts and then ignores: a second definition, a stray hook, a result that goes nowhere."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from luncosim_core.diagnostics import Diagnostic, Location, advice, error
from luncosim_runtime.python.bindings import Bindings
from luncosim_runtime.python.clocks import clocked
from luncosim_runtime.python.code import Module
from luncosim_runtime.python.fleeting import GIVEN
from luncosim_runtime.python.futile import futile
from luncosim_runtime.python.liveness import Assignment, Function, is_load, is_reflective, spelt, targets_of
from luncosim_runtime.python.losses import hushed_reads
from luncosim_runtime.python.modules import tree_of

PLAIN_DECORATORS = frozenset({"abstractmethod", "cached_property", "classmethod", "property", "staticmethod"})
_DECLARATIONS = frozenset({"Input", "Output", "Parameter", "State"})


@lru_cache(64)
def slips_in(modules: tuple[Module, ...]) -> tuple[Diagnostic, ...]:
    trees = {tree_of(module): module.file for module in modules}
    files, names = {node: file for tree, file in trees.items() for node in ast.walk(tree)}, Bindings(list(trees))
    found = {(file, line, message) for tree, file in trees.items() for line, message in _slips(tree)}
    found |= {(files[node], node.lineno, message) for node, message in (*futile(names), *clocked(names))}
    return tuple(error("python", message, Location(file, line)) for file, line, message in sorted(found))


def _slips(tree: ast.Module) -> Iterator[tuple[int, str]]:
    nodes = list(ast.walk(tree))
    named = {it.id for it in nodes if isinstance(it, ast.Name)}
    members = {it for node in nodes if isinstance(node, ast.ClassDef) for it in _unnested(node)}
    probes = {it for node in nodes if isinstance(node, ast.Try | ast.With) for it in node.body}  # to see if they raise
    yield from _hushed_names(tree, nodes)
    for node in nodes:
        for before, after in pairwise(node.body if isinstance(node, Function) else ()):
            if isinstance(before, ast.Return) and isinstance(after, Assignment):
                yield after.lineno, "this never runs, as it follows a return; move or remove one"
        match node:
            case ast.Module(body) | ast.ClassDef(body=body):
                yield from _defined_twice(body)
            case ast.FunctionDef("start" | "__init__" as name, ast.arguments(args=[ast.arg("self"), *_])):
                if node not in members and name not in named and not node.decorator_list:
                    yield node.lineno, f"{name} is not a method of a class, so nothing calls it; indent it as one"
            case ast.Assign(_, value) if _first_sign(value) is ast.UAdd and value.col_offset <= _end_of_equals(node):
                yield node.lineno, "`=+` sets and does not add; write += or ="
            case ast.Expr(value) if _first_sign(value) in (ast.UAdd, ast.USub):
                yield node.lineno, "nothing takes this value; to go on from the line above, put both in brackets"
            case ast.Expr(ast.Compare() | ast.BinOp() | ast.Attribute(ast.Name("self")) as value):
                if node not in probes and not any(isinstance(it, ast.Call) for it in ast.walk(value)):
                    yield node.lineno, "nothing takes this value; assign it with =, or call it with ()"


def _hushed_names(tree: ast.Module, nodes: list[ast.AST]) -> Iterator[tuple[int, str]]:
    known = {*GIVEN, *(spelt(it) for it in nodes if not is_load(it))}
    for field in "name", "asname", "arg", "rest":  # of definitions, imports, arguments and patterns
        known |= {name.partition(".")[0] for it in nodes if (name := getattr(it, field, None)) and type(name) is str}
    for node in () if "*" in known or is_reflective(nodes) else hushed_reads(tree):
        if isinstance(node, ast.Name) and node.id not in known:
            fix = advice(node.id, known, "define it, or catch NameError if it may be missing")
            yield node.lineno, f"nothing defines {node.id}, and the `except` hides that; {fix}"


def _end_of_equals(statement: ast.Assign) -> int:
    """As in `x =+ y`. With a space between them, the plus is a sign."""
    return (statement.targets[-1].end_col_offset or 0) + len(" =")


def _first_sign(value: ast.expr) -> type | None:
    while isinstance(value, ast.BinOp):
        value = value.left
    return type(value.op) if isinstance(value, ast.UnaryOp) else None


def _unnested(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        yield from _unnested(child) if isinstance(child, ast.If | ast.Try) else ()


def _defined_twice(body: list[ast.stmt]) -> Iterator[tuple[int, str]]:
    waiting: dict[str, int] = {}  # defined, and not yet used
    for statement in body:
        for part in statement.decorator_list if isinstance(statement, Function) else [statement]:
            for node in filter(is_load, ast.walk(part)):
                if isinstance(node, ast.Name):
                    waiting.pop(spelt(node), None)
        names, counts = [], False
        if isinstance(statement, Function | ast.ClassDef):
            names, counts = [statement.name], PLAIN_DECORATORS.issuperset(map(spelt, statement.decorator_list))
        elif isinstance(statement, Assignment):
            names = [it.id for it in targets_of(statement) if isinstance(it, ast.Name)]
            counts = isinstance(statement.value, ast.Call) and spelt(statement.value.func) in _DECLARATIONS
        for name in names:
            if first := waiting.pop(name, 0):
                yield statement.lineno, f"this replaces the {name} of line {first}; remove or rename one"
            if counts and name != "_":
                waiting[name] = statement.lineno
