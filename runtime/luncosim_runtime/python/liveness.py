"""Which of a program's variables and attributes can reach anything. It errs towards saying that they can."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Assignment = ast.Assign | ast.AugAssign | ast.AnnAssign
Function = ast.FunctionDef | ast.AsyncFunctionDef
# With one of these, code may read a name that it does not spell.
_REFLECTIVE = frozenset(
    {"__dict__", "__getattribute__", "attrgetter", "eval", "exec", "format_map", "getattr", "globals", "locals"}
    | {"methodcaller", "setattr", "vars"}
)
_NOWHERE = ast.Name("no variable", ast.Store())
_PURE = frozenset({"abs", "bool", "float", "int", "max", "min", "round"})


def spelt(node: ast.AST) -> str:
    """The last word of a name or an attribute."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def is_reflective(nodes: Iterable[ast.AST]) -> bool:
    return any(spelt(node) in _REFLECTIVE for node in nodes)


def is_load(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)


def targets_of(statement: Assignment) -> list[ast.expr]:
    """With tuples taken apart."""
    found: list[ast.expr] = list(statement.targets) if isinstance(statement, ast.Assign) else [statement.target]
    for target in found:
        found += target.elts if isinstance(target, ast.Tuple | ast.List) else []
    return [it for it in found if statement.value and not isinstance(it, ast.Tuple | ast.List)]


def reads(code: ast.AST) -> Iterator[tuple[ast.AST, list[ast.expr]]]:
    """Each node, with the targets that are all it can reach. There are none if it may do more than feed them."""
    feeds: dict[ast.AST, list[ast.expr]] = {}
    lost = set(replaced(code))
    for node in ast.walk(code):
        if isinstance(node, Assignment) and node.value and all(map(is_pure, ast.walk(node.value))):
            feeds |= dict.fromkeys(ast.walk(node.value), [_NOWHERE] if node in lost else targets_of(node))
        yield node, feeds.get(node, [])


def reached(edges: Mapping[Key, Iterable[Key]], starts: Iterable[Key]) -> set[Key]:
    queue = list(found := set(starts))
    for key in queue:
        queue += (new := set(edges.get(key, ())) - found)
        found |= new
    return found


def imported(nodes: Sequence[ast.AST]) -> set[str]:
    names = [alias.name for it in nodes if isinstance(it, ast.Import) for alias in it.names]
    names += (it.module for it in nodes if isinstance(it, ast.ImportFrom) and it.module and not it.level)
    return {name.partition(".")[0] for name in names}


def replaced(code: ast.AST) -> Iterator[ast.stmt]:
    """Its own statements that set a variable or an output, which a later one sets again before anything reads it."""
    inner = (it for it in ast.walk(code) if isinstance(it, Function | ast.Lambda | ast.GeneratorExp) and it is not code)
    captured = {spelt(node) for it in inner for node in ast.walk(it)}
    waiting: dict[str, dict[str, ast.stmt]] = defaultdict(dict)
    for statement in getattr(code, "body", ()):
        name = entry = ""
        filled: ast.AST | None = None
        match statement:
            case ast.Assign([ast.Name(variable)]):
                name = variable
            case ast.Assign([ast.Subscript(ast.Name("outputs") as base, ast.Constant(str(key)))]):
                name, entry, filled = "outputs", repr(key), base
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and is_load(node) and node is not filled:
                waiting.pop(node.id, None)
        if name and name not in captured:
            yield from [waiting[name][entry]] if entry in waiting[name] else []
            waiting[name][entry] = statement


def is_pure(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name("math")) | ast.Attribute(ast.Name("inputs"), "get")):
            return True
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy")), _, []):  # a keyword may be `out`
            return True
        case ast.Call(function):
            return isinstance(function, ast.Name) and function.id in _PURE
    return not isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
