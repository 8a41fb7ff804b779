"""What a script stores where it does not last: in a function's own `outputs`, or in a variable for the next step."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator

from luncosim_runtime.python.liveness import Assignment, Function, is_load, spelt, targets_of

_NAMESPACES = frozenset({"dir", "globals", "locals", "vars"})
GIVEN = frozenset({"inputs", "outputs", "__file__", *vars(builtins)})


def own_outputs(tree: ast.Module) -> Iterator[tuple[Function, Assignment, bool]]:
    """Each function that makes a local dict called `outputs`, where it does so, and whether anything reads that."""
    nodes = list(ast.walk(tree))
    dropped = {it.value.func for it in nodes if isinstance(it, ast.Expr) and isinstance(it.value, ast.Call)}
    for function in (it for it in nodes if isinstance(it, Function)):
        inner = list(ast.walk(function))
        if any(isinstance(it, ast.Global | ast.Nonlocal) and "outputs" in it.names for it in inner):
            continue
        quiet = {it.value for it in inner if isinstance(it, ast.Subscript) and not is_load(it)}
        quiet |= {it.value for it in inner if isinstance(it, ast.Attribute) and it in dropped}
        if all(it in dropped for it in nodes if spelt(it) == function.name):
            quiet |= {it.value for it in inner if isinstance(it, ast.Return) and it.value}
        is_read = any(spelt(it) == "outputs" and is_load(it) and it not in quiet for it in inner)
        nested = {node for it in inner[1:] if isinstance(it, Function) for node in ast.walk(it)}
        for it in (it for it in inner if isinstance(it, ast.Assign | ast.AnnAssign) and it not in nested):
            if _is_new(it.value) and "outputs" in map(ast.unparse, targets_of(it)):
                yield function, it, is_read


def _is_new(value: ast.expr | None) -> bool:
    is_made = isinstance(value, ast.Call) and spelt(value.func) in ("copy", "deepcopy", "defaultdict", "dict")
    return is_made or isinstance(value, ast.Dict | ast.DictComp)


def lost_state(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Each test of whether a variable is left from the step before, which it never is."""
    nodes = list(ast.walk(tree))
    values = {target: it.value for it in nodes if isinstance(it, ast.Assign) for target in it.targets}
    ends = {node: it.end_lineno or 0 for it in nodes if isinstance(it, Assignment) for node in targets_of(it)}
    bound: dict[str, list[tuple[int, ast.AST | None]]] = defaultdict(list)  # the line, and the value
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store()):
                bound[name].append((ends.get(node, 0), values.get(node)))
            case ast.arg(name) | ast.alias(name, None) | ast.alias(_, str(name)) | ast.FunctionDef(name):
                bound[name].append((0, None))
            case ast.Subscript(space, ast.Constant(str(name)), ast.Store()) if _is_namespace(space):
                bound[name].append((node.lineno, None))
            case ast.Call(ast.Attribute(space, "setdefault"), [ast.Constant(str(name)), value]) if _is_namespace(space):
                bound[name].append((node.lineno, value))
    looped = {node for it in nodes if isinstance(it, ast.For | ast.While) for node in ast.walk(it)}
    functions = [it for it in tree.body if isinstance(it, Function | ast.ClassDef)]
    for name, probe in (it for node in nodes if node not in looped for it in _probes(node)):
        first, last = probe.lineno, probe.lineno
        for it in (it for it in functions if it.lineno <= first <= (it.end_lineno or 0)):  # which runs when called
            calls = [use.lineno for use in nodes if isinstance(use, ast.Name) and use.id == it.name]
            first, last = max(first, min(calls, default=0)), it.end_lineno or 0
        is_earlier = any(line < probe.lineno or last < line < first for line, _ in bound[name])
        is_fixed = len(bound[name]) == 1 and isinstance(bound[name][0][1], ast.Constant | ast.Name)
        is_fixed &= any(isinstance(it, ast.If | ast.Try) and _holds(it, probe, bound[name]) for it in nodes)
        if bound[name] and name not in GIVEN and not is_earlier and not is_fixed:
            fix = f"keep it in outputs, as in outputs[{name!r}] = outputs.get({name!r}, 0) + 1, or in a class's State"
            yield probe.lineno, f"{name} is never left from the step before, as variables start afresh; {fix}"


def _holds(branch: ast.AST, probe: ast.AST, bound: list[tuple[int, ast.AST | None]]) -> bool:
    """The test and the values are in one statement, which only gives a default."""
    return {probe, *(value for _, value in bound)} <= set(ast.walk(branch))


def _probes(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Try(body, handlers):
            caught = {spelt(it) for handler in handlers for it in ast.walk(handler.type or ast.Name("Exception"))}
            reset = {spelt(it) for handler in handlers for it in ast.walk(handler) if not is_load(it)}
            inner = [it for statement in body for it in ast.walk(statement)]
            updated = {it.target for it in inner if isinstance(it, ast.AugAssign)}
            for it in (it for it in inner if isinstance(it, ast.Name) and (is_load(it) or it in updated)):
                if "NameError" in caught or ("Exception" in caught and it.id in reset):
                    yield it.id, it
        case ast.If(test) | ast.IfExp(test):
            for part in ast.walk(test):
                match part:
                    case ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn()], [space]):
                        yield from [(name, part)] * _is_namespace(space)
        case ast.Call(ast.Attribute(space, "get" | "setdefault"), [ast.Constant(str(name)), *_]):
            yield from [(name, node)] * _is_namespace(space)


def _is_namespace(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and not node.args and spelt(node.func) in _NAMESPACES
