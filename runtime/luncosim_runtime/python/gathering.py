"""Finds the files of the Twin that a program imports. Nothing here runs them."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.text import MAX_SOURCE_BYTES
from luncosim_runtime.python.code import Module
from luncosim_runtime.python.modules import package_of, tree_of
from luncosim_runtime.python.plainness import is_plain
from luncosim_runtime.scene.assets import AssetError, Assets


class Gathered(Struct, frozen=True):
    modules: tuple[Module, ...]
    packages: tuple[str, ...]  # the installed ones that they import, but for the standard library
    is_plain: bool


def gather(file: Path, assets: Assets) -> Gathered:
    """As for a script that Python runs, an import is looked for beside the file first."""
    modules = [Module(file.stem.replace(".", "_"), str(file), _read(file))]
    wanted: dict[str, None] = {}
    for module in modules:
        for name in (name for name in _imports(module) if name not in wanted):
            wanted[name] = None
            if name != modules[0].name and (found := _beside(file, name, assets)):
                modules.append(found)
    own = {module.name for module in modules}
    modules += (Module(name, "", b"", True) for name in wanted.keys() - own if _holds(name, own))
    tops = frozenset(name.partition(".")[0] for name in own)
    others = {name.partition(".")[0] for name in wanted} - tops - sys.stdlib_module_names - {"luncosim_core"}
    modules[1:] = sorted(modules[1:], key=lambda module: module.name)
    return Gathered(tuple(modules), tuple(sorted(others)), all(_is_plain(module, tops) for module in modules))


@lru_cache(64)
def _is_plain(module: Module, own: frozenset[str]) -> bool:
    return is_plain(tree_of(module), own)


def _holds(package: str, names: set[str]) -> bool:
    return any(name.startswith(f"{package}.") for name in names)


def _read(file: Path) -> bytes:
    try:
        if file.stat().st_size <= MAX_SOURCE_BYTES:
            return file.read_bytes()
        message = f"this is over {MAX_SOURCE_BYTES >> 20} MiB; keep its data in a file of its own"
    except OSError as problem:
        message = f"cannot read this ({problem.strerror}); check its permissions"
    raise InputError(error("python", message, Location(str(file))))


@lru_cache(64)
def _imports(module: Module) -> tuple[str, ...]:
    """Each module that it may mean, with the packages above it."""
    names = (name.split(".") for node in ast.walk(tree_of(module)) for name in _named(node, module))
    return tuple(dict.fromkeys(".".join(parts[:end]) for parts in names for end in range(1, len(parts) + 1)))


def _named(node: ast.AST, module: Module) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        with suppress(ImportError):  # it is raised again if the statement is reached
            package = resolve_name("." * node.level + (node.module or ""), package_of(module))
            yield from (package if alias.name == "*" else f"{package}.{alias.name}" for alias in node.names)


def _beside(main: Path, name: str, assets: Assets) -> Module | None:
    stem = name.replace(".", "/")
    for address in (f"{stem}/__init__.py", f"{stem}.py"):
        # Only the top of another package is looked for, so that a file which comes to hide it counts as a change.
        if "." not in name or (main.parent / name.partition(".")[0]).is_dir():
            with suppress(AssetError):
                file = assets.resolve(address, main)
                return Module(name, str(file), _read(file), address != f"{stem}.py")
    return None
