"""Whether a program only computes, so that it may share the run's process.

Code that reaches the system could end that process, block it, read files that no record has, or share state with other
runs. This guards against mistakes, and is no sandbox.
"""

import ast
import re
from collections.abc import Collection

PLAIN_MODULES = frozenset(
    {"__future__", "abc", "bisect", "cmath", "collections", "collections.abc", "copy", "dataclasses", "enum"}
    | {"functools", "heapq", "luncosim_core.program", "math", "numpy", "numpy.linalg", "numpy.typing"}
    | {"operator", "random", "typing"}
)
_CALLS = frozenset({"__import__", "breakpoint", "eval", "exec", "exit", "help", "input", "open", "quit"})
_CATCHES = frozenset({"BaseException", "KeyboardInterrupt"})  # these could swallow the time limit
# How NumPy's names begin, for files, native code and what all its users share.
_OF_NUMPY = re.compile(r"[*_]|ctypeslib|from(file|regex)|genfromtxt|lib|load|memmap|random|save|set(_|bufsize|err)")


def is_plain(tree: ast.Module, own: Collection[str]) -> bool:
    """`own` has the first names of the Twin's modules."""
    nodes = list(ast.walk(tree))
    imports = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imports = [alias for alias in imports if alias.name.partition(".")[0] not in own]
    if not PLAIN_MODULES.issuperset(alias.name for alias in imports):
        return False
    foreign = {alias.asname or alias.name.partition(".")[0]: alias.name for alias in imports}
    for node in nodes:
        match node:
            case ast.ImportFrom(str(module), names, 0) if module.partition(".")[0] not in own:
                if module not in PLAIN_MODULES or any(_is_numpys(module, alias.name) for alias in names):
                    return False
            case ast.Attribute(ast.Name(name), attribute, context) if name in foreign:
                if not isinstance(context, ast.Load) or _is_numpys(foreign[name], attribute):
                    return False
            case ast.Call(ast.Name(name)) if name in _CALLS:
                return False
            case ast.Name(name) if name in _CATCHES:
                return False
            case ast.ExceptHandler(None):
                return False
    return True


def _is_numpys(module: str, name: str) -> bool:
    return module.startswith("numpy") and bool(_OF_NUMPY.match(name))
