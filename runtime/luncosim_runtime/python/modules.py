"""A private copy of a program's modules, so that no two instances or runs share any state of theirs."""

import ast
import builtins
import random
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from importlib.util import resolve_name
from types import CodeType, ModuleType
from typing import Any

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_runtime.python.code import Code, Job, Module
from luncosim_runtime.python.comparisons import COMPARED, Comparisons, may_have_nan, watch_comparisons


def package_of(module: Module) -> str:
    return module.name if module.is_package else module.name.rpartition(".")[0]


@lru_cache(64)
def tree_of(module: Module) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(module.source, module.file)
    except SyntaxError as problem:
        at = Location(module.file, problem.lineno or 1, problem.offset or 0)
        raise InputError(error("python", f"{problem.msg}; mend the Python here", at)) from None
    except (ValueError, RecursionError, MemoryError) as problem:
        message = f"Python cannot read this ({problem}); mend or simplify it"
        raise InputError(error("python", message, Location(module.file, 1))) from None


@lru_cache(64)
def watches_nan(code: Code) -> bool:
    return any(may_have_nan(tree_of(it)) for it in code.modules)


@lru_cache(64)
def compiled(module: Module, code: Code) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        source = watch_comparisons(ast.parse(module.source, module.file)) if watches_nan(code) else module.source
        return compile(source, module.file, "exec", dont_inherit=True, optimize=0)


class Modules:
    def __init__(self, job: Job, say: Callable[..., None]) -> None:
        self.loaded: dict[str, ModuleType] = {}
        self.prefix = f"twin{id(self)}_"  # of their names, which must hide no other module
        self.random = random.Random(f"{job.seed} {job.path}")
        self._undrawn = self.random.getstate()
        self.comparisons, self._code = Comparisons(), job.code
        self.builtins = vars(builtins) | {"__import__": self._import, "print": say, COMPARED: self.comparisons.compared}
        self._known = {module.name: module for module in job.code.modules}
        self._folder = job.folder
        shared = random.random.__self__  # type: ignore[attr-defined]
        draws = {name for name, it in vars(random).items() if getattr(it, "__self__", None) is shared}
        self._random = ModuleType("random")
        vars(self._random).update(vars(random), **{name: getattr(self.random, name) for name in draws})

    def has_drawn(self) -> bool:
        return self.random.getstate() != self._undrawn

    def globals_of(self, module: Module) -> dict[str, Any]:
        file = self._folder + module.file
        return {"__builtins__": self.builtins, "__file__": file, "__package__": package_of(module)}

    def load(self, name: str) -> ModuleType:
        above, _, last = name.rpartition(".")
        package = self.load(above) if above else None
        if name in self.loaded:
            return self.loaded[name]
        if name not in self._known:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        made = self.loaded[name] = sys.modules[self.prefix + name] = ModuleType(self.prefix + name)
        vars(made).update(self.globals_of(self._known[name]))
        try:
            exec(compiled(self._known[name], self._code), vars(made))
        except BaseException:
            del self.loaded[name]
            raise
        finally:
            del sys.modules[self.prefix + name]  # a dataclass looks there while it is made
        if package:
            setattr(package, last, made)
        return made

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level:
            name = resolve_name("." * level + name, (globals or {}).get("__package__"))
        if (top := name.partition(".")[0]) not in self._known:
            return self._random if name == "random" else builtins.__import__(name, fromlist=fromlist)
        module = self.load(name)
        for part in (f"{name}.{it}" for it in fromlist or () if not hasattr(module, it)):
            if part in self._known:
                setattr(module, part.rpartition(".")[2], self.load(part))
        return module if fromlist else self.load(top)
