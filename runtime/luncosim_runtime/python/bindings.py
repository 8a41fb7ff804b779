"""What the names in a program's modules stand for, where its code leaves no doubt."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from luncosim_runtime.python.liveness import Function, is_load, spelt


@lru_cache(256)
def _locals(function: ast.AST) -> frozenset[str]:
    nodes = list(ast.walk(function))
    bound = {it.id for it in nodes if isinstance(it, ast.Name) and not is_load(it)}
    bound |= {it.arg for it in nodes if isinstance(it, ast.arg)}
    return frozenset(bound - {name for it in nodes if isinstance(it, ast.Global) for name in it.names})


class Bindings:
    def __init__(self, trees: Sequence[ast.Module]) -> None:
        self.nodes = nodes = [node for tree in trees for node in ast.walk(tree)]
        self.classes = [it for it in nodes if isinstance(it, ast.ClassDef)]
        # The walk meets inner ones last, so each node has the nearest.
        self.class_around = {node: it for it in self.classes for node in ast.walk(it)}
        self.function_around = {node: it for it in nodes if isinstance(it, Function) for node in ast.walk(it)}
        values = {target: it.value for it in nodes if isinstance(it, ast.Assign) for target in it.targets}
        values |= {it.target: it.value for it in nodes if isinstance(it, ast.AnnAssign) and it.value}
        members = {statement for it in self.classes for statement in it.body}
        self._bound: dict[str, list[ast.AST]] = defaultdict(list)  # `x` is a variable, and `.x` an attribute
        self._imports: dict[ast.AST, str] = {}
        for node in nodes:
            match node:
                case ast.Name(name) if not is_load(node):
                    is_member = node in self.class_around and node not in self.function_around
                    self._bound["." * is_member + name].append(values.get(node, node))
                case ast.Attribute(base, name) if not is_load(node):
                    for key in [f".{name}"] + [name] * (spelt(base) != "self"):  # it may be a module's variable
                        self._bound[key].append(values.get(node, node))
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                    self._bound["." * (node in members) + name].append(node)
                case ast.MatchAs(_, str(name)) | ast.ExceptHandler(_, str(name)):
                    self._bound[name].append(node)
                case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    for alias in aliases:
                        self._bound[alias.asname or alias.name].append(alias)
                        self._imports[alias] = prefix + alias.name

    def variable(self, node: ast.AST, name: str) -> tuple[Function | None, str]:
        """With the function whose own it is, if there is one."""
        function = self.function_around.get(node)
        return function if function and name in _locals(function) else None, name

    def dotted(self, node: ast.AST) -> str:
        """The full name of something imported or built in, such as `numpy.clip`."""
        if isinstance(node, ast.Attribute):
            return (base := self.dotted(node.value)) and f"{base}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        around = self.function_around.get(node)
        # A step's argument `time` hides the module in that function alone.
        seen = (it for it in self._bound[node.id] if type(it) is not ast.arg or self.function_around.get(it) is around)
        names = {self._imports.get(it, "") for it in seen} or {f"builtins.{node.id}"}
        return names.pop() if len(names) == 1 else ""

    def values(self, node: ast.AST) -> list[ast.AST]:
        """All that a variable, or an attribute of one of the program's own objects, is ever bound to."""
        if isinstance(node, ast.Name):
            return [it for it in self._bound[node.id] if it not in self._imports]
        return self._bound[f".{node.attr}"] if isinstance(node, ast.Attribute) and self.class_of(node.value) else []

    def class_of(self, node: ast.AST) -> ast.ClassDef | None:
        if isinstance(node, ast.Name) and node.id == "self":
            return self.class_around.get(node)
        made = {self.class_named(it.func) if isinstance(it, ast.Call) else None for it in self.values(node)}
        return made.pop() if len(made) == 1 else None

    def class_named(self, node: ast.AST) -> ast.ClassDef | None:
        named = [it for it in self._bound[spelt(node)] if it not in self._imports]
        return named[0] if len(named) == 1 and isinstance(named[0], ast.ClassDef) else None

    def functions(self, node: ast.AST) -> list[Function]:
        """Those that it may mean, if it can mean nothing else."""
        values, plain = self.values(node), {"classmethod", "staticmethod"}
        found = [it for it in values if isinstance(it, Function) and plain.issuperset(map(spelt, it.decorator_list))]
        return found if len(found) == len(values) else []
