"""Follows values by name through a program's variables, attributes, containers and calls, to find the unused.

It errs towards saying that a value is used.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from luncosim_runtime.python.liveness import (
    Assignment,
    Function,
    imported,
    is_load,
    is_pure,
    is_reflective,
    replaced,
    spelt,
    targets_of,
)

# `x` is a variable, `.x` an attribute, `x['a']` one entry and `x[]` any entry. With None, a value may do anything.
_Sinks = list[str] | None
_ROOTS = "outputs", ".start", ".step"
# Modules that use no attribute or method of an object unless they are told its name, and the words that do.
_BLIND = frozenset({"__future__", "bisect", "cmath", "collections", "copy", "dataclasses", "enum", "functools", "math"})
_BLIND |= {"abc", "heapq", "logging", "luncosim_core", "numpy", "os", "random", "time", "types", "typing"}
_SEEING = frozenset({"asdict", "astuple", "flat", "__setattr__", "format", "imag", "real", "repr"})
_CONTAINERS = frozenset({"defaultdict", "deque", "dict", "list", "set", "zeros"})
_FILLERS = frozenset({"add", "append", "appendleft", "extend", "insert", "update"})
_LEVELS = frozenset({"critical", "debug", "error", "exception", "info", "log", "warning"})
_WORDING = frozenset({"format", "repr", "str"})
_STREAMS = "sys.stderr", "sys.stdout"


def idle_nodes(
    trees: Sequence[ast.Module], modules: Collection[str] = (), ports: Collection[ast.AST] = ()
) -> set[ast.AST]:
    """Those that never run, or whose values reach nothing. `ports` are the nodes that mean a class's declarations."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    if is_reflective(nodes):
        return set()
    flow = _Flow(nodes, modules, ports)
    for tree in trees:
        flow.visit(tree)
    idle, live, queue = dict(flow.needs), set(_ROOTS), list(flow.needs)
    waiting = defaultdict(list)
    for node in queue:  # which grows
        if node in idle and (unmet := next(filter(live.isdisjoint, idle[node]), None)) is not None:
            for name in unmet:
                waiting[name].append(node)
        elif idle.pop(node, None) is not None:
            live.update(flow.read[node])
            queue += (it for name in flow.read[node] for it in waiting.pop(name, ()))
    return set(idle)


class _Flow:
    def __init__(self, nodes: Sequence[ast.AST], modules: Collection[str], ports: Collection[ast.AST]) -> None:
        self.needs: dict[ast.AST, list[list[str]]] = {}  # a node counts once one name of each list is read
        self.read: dict[ast.AST, list[str]] = {}
        is_blind = imported(nodes) <= {*modules, *_BLIND}
        self._ports, self._is_closed = (
            ports,
            is_blind and _SEEING.isdisjoint(getattr(it, "name", spelt(it)) for it in nodes),
        )
        self._is_shared = sum(isinstance(it, ast.Module) for it in nodes) > 1  # so a variable may be an attribute
        self._classes = [it for it in nodes if isinstance(it, ast.ClassDef)]
        self._members = {it: owner for owner in self._classes for it in owner.body}
        self._replaced = {it for node in nodes if isinstance(node, ast.Module) for it in replaced(node)}
        self._sinks: dict[ast.AST, _Sinks] = {}
        self._unreached: set[ast.AST] = set()
        self._quiet: set[ast.AST] = set()  # containers that are only filled here, or of which one entry is read
        self._scopes: tuple[Function, ...] = ()  # around the node that is being visited
        values = {it.targets[0]: it.value for it in nodes if isinstance(it, ast.Assign) and len(it.targets) == 1}
        values |= {it.target: it.value for it in nodes if isinstance(it, ast.AnnAssign) and it.value}
        self._bound: dict[str, list[ast.AST]] = defaultdict(list)  # all that each word is ever bound to
        for node in nodes:
            match node:
                case ast.Name() | ast.Attribute() if not is_load(node):
                    self._bound[spelt(node)].append(values.get(node, node))
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                    self._bound[name].append(node)
                case ast.Import() | ast.ImportFrom():
                    is_own = imported([node]) <= {*modules}
                    for alias in (it for it in node.names if it.asname or not is_own):
                        self._bound[alias.asname or alias.name].append(alias)
        # Setting one of these may run code, as a property does.
        self._active = {it.name for it in self._members if isinstance(it, Function)}
        for it in (it for it in self._members if isinstance(it, Assignment) and isinstance(it.value, ast.Call)):
            is_plain = isinstance(it.value, ast.Call) and spelt(it.value.func) in ("Input", "Parameter", "field")
            self._active.update(() if is_plain else map(spelt, targets_of(it)))

    def visit(self, tree: ast.Module) -> None:
        queue: list[tuple[ast.AST, tuple[Function, ...], _Sinks]] = [(tree, (), None)]
        for node, scopes, outer in queue:  # which grows
            self._scopes, sinks = scopes, self._sinks.get(node, outer)
            self.needs[node] = [it for scope in self._scopes for it in self._callers(scope)]
            self.needs[node] += [[]] if node in self._unreached else [] if sinks is None else [sinks]
            self.read[node] = self._reads(node)
            self._feed(node)
            if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
                for statement in node.orelse if node.test.value else node.body:
                    self._unreached.update(ast.walk(statement))
            inner = (*self._scopes, node) if isinstance(node, Function) else self._scopes
            children = ast.iter_child_nodes(node)
            queue += ((it, inner if isinstance(it, ast.stmt) else self._scopes, sinks) for it in children)

    def _callers(self, function: Function) -> list[list[str]]:
        owner = self._members.get(function)
        is_plain = not owner or (self._is_closed and all(self._only(spelt(it)) in self._classes for it in owner.bases))
        is_plain &= not function.decorator_list and not function.name.startswith("__")
        return [[*_entry(function.name), *[f".{function.name}"] * bool(owner)]] * is_plain

    def _name(self, node: ast.AST) -> str:
        if not isinstance(node, ast.Name):
            return f".{spelt(node)}"
        owners = (it for it in reversed(self._scopes) if node.id in _parameters(it))
        return next((f"{id(it)} {node.id}" for it in owners), node.id)

    def _names(self, node: ast.AST) -> list[str]:
        """All that a read of it may mean."""
        name = self._name(node)
        return [spelt(node), f".{spelt(node)}"] if self._is_shared and " " not in name else [name]

    def _reads(self, node: ast.AST) -> list[str]:
        match node:
            case ast.Subscript(ast.Name() | ast.Attribute() as base, ast.Constant(str(key)), ast.Load()):
                self._quiet.add(base)
                return [f"{name}{entry}" for name in self._names(base) for entry in ("[]", [key])]
            case ast.Name() | ast.Attribute() if node not in self._quiet and node not in self._ports:
                return self._names(node) * is_load(node)
            case ast.alias(name, str()):
                return [name]
            case ast.MatchClass(_, patterns, names):
                return [f".{it}" for it in (self._bound if patterns else names)]
        return []

    def _is_alias(self, target: ast.expr) -> bool:
        """It may be another name for an array or a list, which `+=` changes in place."""
        bound = self._bound[spelt(target)]
        return any(isinstance(it, ast.arg) or is_load(it) for it in bound)

    def _feed(self, node: ast.AST) -> None:
        if isinstance(node, Assignment) and node.value and node not in self._members:
            targets = targets_of(node)
            each = [self._stored(it) for it in targets]
            if node in self._replaced:
                self._give(node.value, [])
            elif None not in each and not (isinstance(node, ast.AugAssign) and self._is_alias(node.target)):
                sinks = [name for it in each for name in it or ()]
                self._give(node.value, sinks)
                if isinstance(node.value, ast.Dict) and len(sinks) == 2 and spelt(targets[0]):
                    for key, value in zip(node.value.keys, node.value.values, strict=True):
                        self._give(value, _entry(sinks[0], key))
        match node:
            case ast.Expr(ast.Call() as call) if self._is_log(call):
                for value in call.args:
                    if all(is_pure(it) or self._is_wording(it) for it in ast.walk(value)):
                        self._sinks[value] = []
            case ast.Expr(ast.Call(ast.Attribute(base, method)) as call) if method in _FILLERS and self._is_own(base):
                self._quiet.add(base)
                for value in (*call.args, *(it.value for it in call.keywords)):
                    self._give(value, _entry(self._name(base)))
            case ast.Call() if not any(isinstance(it, ast.Starred) for it in node.args):
                for value, name in self._arguments(node):
                    self._give(value, _entry(name))

    def _is_log(self, call: ast.Call) -> bool:
        match call.func:
            case ast.Name("print") if not self._bound["print"]:
                return all(ast.unparse(it.value) in _STREAMS for it in call.keywords if it.arg in ("file", None))
            case ast.Attribute(base, method) if method in _LEVELS:
                made = (isinstance(it, ast.Call) and spelt(it.func) == "getLogger" for it in self._values_of(base))
                return spelt(base) == "logging" or all(made)
        return isinstance(call.func, ast.Attribute) and ast.unparse(call.func) in (f"{it}.write" for it in _STREAMS)

    def _values_of(self, node: ast.expr) -> list[ast.AST]:
        return self._bound[spelt(node)] or [node]

    def _is_wording(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and spelt(node.func) in _WORDING and not self._bound[spelt(node.func)]

    def _give(self, value: ast.expr, sinks: list[str]) -> None:
        if all(map(is_pure, ast.walk(value))):
            self._sinks[value] = sinks

    def _stored(self, target: ast.expr) -> _Sinks:
        match target:
            case ast.Name():
                return _entry(self._name(target))
            case ast.Attribute(_, name) if self._is_closed and name not in self._active and target not in self._ports:
                return _entry(self._name(target))
            case ast.Subscript(base, key) if self._is_own(base):
                self._quiet.add(base)
                return _entry(self._name(base), key)
        return None

    def _is_own(self, container: ast.expr) -> bool:
        """Whatever it is bound to is new, so no other name leads to it unless this one is read."""
        bound = self._bound[spelt(container)] if isinstance(container, ast.Name) or self._is_closed else []
        return bool(bound) and all(
            isinstance(it, ast.Dict | ast.List) or (isinstance(it, ast.Call) and spelt(it.func) in _CONTAINERS)
            for it in bound
        )

    def _only(self, word: str) -> ast.AST | None:
        bound = self._bound[word]
        return bound[0] if len(bound) == 1 and bound[0] not in self._members else None

    def _arguments(self, call: ast.Call) -> Iterator[tuple[ast.expr, str]]:
        """Each with the name that it has from then on, where the call can mean only one thing."""
        called, method = self._only(spelt(call.func)), "__init__"
        if isinstance(call.func, ast.Attribute):
            made = self._only(spelt(call.func.value))
            called, method = self._only(spelt(made.func)) if isinstance(made, ast.Call) else None, call.func.attr
            called = called if isinstance(called, ast.ClassDef) else None
        names: dict[str, str] = {}
        skipped = 0
        if isinstance(called, ast.ClassDef) and not called.bases:
            methods = {it.name: it for it in called.body if isinstance(it, Function)}
            if self._is_closed and method == "__init__" and list(map(spelt, called.decorator_list)) == ["dataclass"]:
                fields = (spelt(it.target) for it in called.body if isinstance(it, ast.AnnAssign))
                is_plain = not any(map(ast.unparse(called).__contains__, ("ClassVar", "InitVar", "field(")))
                names = {it: f".{it}" for it in fields if is_plain}
            called, skipped = methods.get(method), 1
        if isinstance(called, ast.FunctionDef) and not called.decorator_list:
            names = {it: f"{id(called)} {it}" for it in _parameters(called)[skipped:]}
            count = len(called.args.posonlyargs) + len(called.args.args) - skipped
        else:
            count = len(names)
        yield from zip(call.args[:count], names.values(), strict=False)
        yield from ((it.value, names[it.arg]) for it in call.keywords if it.arg in names)


def _parameters(function: Function) -> list[str]:
    return [it.arg for it in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]


def _entry(name: str, key: ast.expr | None = None) -> list[str]:
    """The reads that see what is stored under that name, or under that key of it."""
    return [name, f"{name}{[key.value] if isinstance(key, ast.Constant) and isinstance(key.value, str) else '[]'}"]
