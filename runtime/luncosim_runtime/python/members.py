"""Reads a class's methods for what they do with its declarations: what is never read, overwritten or misspelt."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import NamedTuple

from luncosim_core.diagnostics import Location, advice
from luncosim_core.program import Declaration
from luncosim_core.spelling import misspelt
from luncosim_runtime.python.bindings import Bindings
from luncosim_runtime.python.code import Module
from luncosim_runtime.python.flow import idle_nodes
from luncosim_runtime.python.liveness import (
    Assignment,
    Function,
    imported,
    is_load,
    is_reflective,
    reached,
    reads,
    spelt,
    targets_of,
)
from luncosim_runtime.python.losses import hushed_reads, restarted_sums, stored_over
from luncosim_runtime.python.modules import tree_of
from luncosim_runtime.python.runner import MistakeError
from luncosim_runtime.python.slips import PLAIN_DECORATORS

_HOOKS = ("__init__", "start", "step")
_FOR_START = frozenset({"begin", "initialise", "initialize", "on_init", "on_start", "set_up", "setup", "startup"})
# Modules that read no attribute of an object that they are handed.
_BLIND = (sys.stdlib_module_names | {"luncosim_core", "numpy"}) - {"importlib", "inspect", "pickle", "runpy", "string"}
_SHORTEST = 3  # shorter names differ by one letter on purpose
_BRANCHES = ast.If | ast.While | ast.For | ast.Match | ast.Try


class _Method(NamedTuple):
    owner: type
    file: str
    code: Function

    @property
    def me(self) -> str:
        is_static = "staticmethod" in map(spelt, self.code.decorator_list)
        return next((it.arg for it in (*self.code.args.posonlyargs, *self.code.args.args) if not is_static), "")

    def key(self, node: ast.AST) -> "_Key":
        match node:
            case ast.Attribute(ast.Name(name), attribute) if name == self.me:
                return attribute
            case ast.Name(name):
                return self, name
        return self

    def at(self, node: ast.stmt) -> Location:
        return Location(self.file, node.lineno)


_Key = str | _Method | tuple[_Method, str]  # an attribute of the instance, a method's being called, or a variable


class Members:
    def __init__(self, chosen: type, declared: Mapping[str, Declaration], modules: Mapping[str, Module]) -> None:
        """The modules are by the names that their classes have for them."""
        self._class, self._declared = chosen, declared
        self._trees = trees = [tree_of(it) for it in modules.values()]
        nodes = [node for tree in trees for node in ast.walk(tree)]
        self._spelt = {spelt(it) for it in nodes if is_load(it)}
        self._spelt |= {it.value for it in nodes if isinstance(it, ast.Constant) and isinstance(it.value, str)}
        self._methods = [it for base in chosen.__mro__ for it in _methods_of(base, modules.get(base.__module__))]
        own = {it.name.partition(".")[0] for it in modules.values()}
        keys = {node: it.key(node) for it in self._methods for node in ast.walk(it.code)}
        self._idle = idle_nodes(trees, own, {node for node, key in keys.items() if key in declared})
        self._edges: dict[_Key, set[_Key]] = defaultdict(set)
        self._lends: set[_Method] = set()  # those that hand the instance to other code
        self._nodes = nodes
        self._stored_over = set(self._find_stored_over())
        for method in self._methods:
            self._read(method)
        starts = [name for name in dir(chosen) if name in _HOOKS or name.startswith("__")]
        starts += (name for name, it in declared.items() if it.role in ("state", "output"))
        self._live = reached(self._edges, starts)
        running = (node for it in self._methods if it in self._live for node in ast.walk(it.code))
        self._set = _attributes_set(running)
        if self._lends & self._live or self._has_other_code():
            is_open = is_reflective(nodes) or not imported(nodes) <= own | _BLIND
            self._set = set(declared) if is_open else _attributes_set(nodes)
            is_open |= "format" in self._spelt
            every = [it for it in (*self._edges, *declared, *map(spelt, nodes)) if isinstance(it, str)]
            read = {spelt(it) for it in nodes if isinstance(it, ast.Attribute) and is_load(it) and it not in self._idle}
            used = (it for it in self._spelt if it in read or it not in declared)
            self._live = reached(self._edges, (*starts, *(every if is_open else used)))

    def is_unused(self, name: str) -> bool:
        return name not in self._live

    def mistakes(self) -> Iterator[MistakeError]:
        yield from self._stray_methods()
        stores = [
            (method, statement, method.key(target))
            for method in self._methods
            if method in self._live
            for statement in ast.walk(method.code)
            if isinstance(statement, Assignment)
            for target in targets_of(statement)
        ]
        yield from self._set_on_class()
        setters = defaultdict(set)
        for method, _, key in stores:
            setters[key].add(method)
        results = [name for name, it in self._declared.items() if it.role in ("state", "output")]
        numbers = (name for name in results if isinstance(self._declared[name].value, int | float))
        unset = [name for name in numbers if name not in self._set]
        own = [name for name in setters if isinstance(name, str) and name in self._live]
        for method, statement, key in stores:
            at = method.at(statement)
            if isinstance(key, str) and key in self._declared:
                if key not in results and self._overwrites(method, statement, key):
                    role = self._declared[key].role
                    yield MistakeError(f"assigns over its {role} {key}, so the scene's value is lost; remove this", at)
            elif isinstance(key, str):
                others = (*results, *(it for it in own if method not in setters[it]))
                if meant := _slip(key, others if key not in self._live else () if key[0] == "_" else unset):
                    yield MistakeError(f"sets self.{key}, which it does not declare; did you mean {meant}?", at)
            elif not isinstance(key, _Method):
                name = key[1]
                meant = name if name in results else _slip(name, results) or _joined(name, results)
                is_lost = bool(meant) and self._is_lost(method, statement)
                if name in (results if is_lost else unset):
                    yield MistakeError(f"sets the variable {name} and not self.{name}; write self.{name}", at)
                if is_lost:
                    yield MistakeError(f"sets the variable {name}, and never uses it; did you mean self.{meant}?", at)
        for name in (it for it in unset if it in vars(self._class)):  # a subclass may do without one of its base's
            at = Location(self._declared[name].file, self._declared[name].line)
            yield MistakeError(f"never sets its State {name} in code that runs; set it, or make it a Parameter", at)
        yield from self._lost_by_overriding(unset)
        if not self._lends and not self._has_other_code() and not is_reflective(self._nodes):
            yield from self._restarted_sums()
            yield from self._hushed_reads()

    def _find_stored_over(self) -> Iterator[ast.expr]:
        hooks = [
            next((it for it in self._methods if it.code.name == name), None)
            for name in _HOOKS
            if getattr(self._class, name, None) is not getattr(object, name, None)
        ]
        known = [it.code for it in hooks if it and it.me == "self"]
        called = {it.key(node) for it in self._methods for node in ast.walk(it.code) if is_load(node)}
        if len(known) == len(hooks) and called.isdisjoint(_HOOKS) and not self._has_other_code():
            yield from stored_over(known, self._declared, {it.code.name for it in self._methods})

    def _restarted_sums(self) -> Iterator[MistakeError]:
        read = {it.attr for it in self._nodes if isinstance(it, ast.Attribute) and is_load(it)}
        unread = [name for name, it in self._declared.items() if it.role == "state" and name not in read]
        for method in [it for it in self._methods if it.code.name == "step"][:1]:
            for statement, name in restarted_sums(method.code, unread, Bindings(self._trees)):
                fix = "add to it with +=, or make it an Output if one step's share is meant"
                yield MistakeError(f"begins its State {name} afresh in each step; {fix}", method.at(statement))

    def _hushed_reads(self) -> Iterator[MistakeError]:
        known = {*dir(self._class), *_attributes_set(self._nodes)}
        for method in (it for it in self._methods if it in self._live):
            for node in hushed_reads(method.code):
                if isinstance(name := method.key(node), str) and name not in known and not name.startswith("__"):
                    fix = advice(name, known, "set it, or catch AttributeError if it may be missing")
                    message = f"reads self.{name}, which nothing sets, and its `except` hides that; {fix}"
                    yield MistakeError(message, Location(method.file, node.lineno))

    def _lost_by_overriding(self, unset: Sequence[str]) -> Iterator[MistakeError]:
        running = {it.code.name: it for it in reversed(self._methods) if it in self._live}
        for hidden in (it for it in self._methods if it not in self._live and it.code.name in running):
            called = (it for it in reached(self._edges, [hidden]) if isinstance(it, _Method))
            for name in sorted(_attributes_set(node for it in called for node in ast.walk(it.code)) & set(unset)):
                method = running[hidden.code.name]
                fix = f"call super().{method.code.name}, or write `{name} = None` in the class to do without it"
                message = f"replaces the {method.code.name} that sets its State {name}; {fix}"
                yield MistakeError(message, method.at(method.code))

    def _read(self, method: _Method) -> None:
        name, understood = method.code.name, set()
        if next(it for it in self._class.__mro__ if name in vars(it)) is method.owner:
            self._edges[name].add(method)
        if any(spelt(it) == "setter" for it in method.code.decorator_list):
            self._edges["__init__"].add(method)
        shared = _shares_variables(method)
        for node, targets in reads(method.code):
            found: list[_Key] = []
            match node:
                case ast.Attribute(ast.Name(method.me) as me, attribute):
                    understood.add(me)
                    is_idle = attribute in self._declared and node in self._idle
                    found = [attribute] * (is_load(node) and not is_idle)
                    if attribute in ("__dict__", "__getattribute__", "__setattr__"):
                        self._lends.add(method)
                case ast.Attribute(_, attribute):  # such as super().step
                    found = [it for it in self._methods if it.code.name == attribute]
                    found += [attribute] * isinstance(node.value, ast.Call)
                case ast.Name(method.me) if node not in understood:
                    self._lends.add(method)
                case ast.Name("locals" | "eval" | "exec"):
                    self._lends.add(method)
                case ast.Name(variable, ast.Load()):
                    found = [(method, variable)]
            if targets and self._stored_over.issuperset(targets):
                continue
            keys = [method.key(it) for it in targets if not shared]
            for key in keys or [method]:
                # A property's setter may do anything with its value, and a method that nothing calls does nothing.
                is_held = isinstance(key, str) and (key in self._declared or hasattr(self._class, key))
                self._edges[method if is_held else key].update(found)

    def _has_other_code(self) -> bool:
        """A decorator, a base class or a function from elsewhere, which is handed the instance."""
        read = {(it.owner, it.code.name) for it in self._methods}
        decorators = {spelt(it) for method in self._methods for it in method.code.decorator_list}
        return not decorators <= PLAIN_DECORATORS | {"setter"} or any(
            hasattr(it, "__get__") and (base, name) not in read and name not in ("__dict__", "__weakref__")
            for base in self._class.__mro__[:-1]
            for name, it in vars(base).items()
        )

    def _is_lost(self, method: _Method, statement: Assignment) -> bool:
        """Nothing but their own updates reads the variables that it sets."""
        keys = set(map(method.key, targets_of(statement)))
        if _shares_variables(method) or not all(type(it) is tuple for it in keys):
            return False
        return not any(keys & read for key, read in self._edges.items() if key not in keys)

    def _overwrites(self, method: _Method, statement: Assignment, name: str) -> bool:
        """To round or to limit a value is to use it. An input is given afresh for each step."""
        around = [it for it in ast.walk(method.code) if isinstance(it, _BRANCHES) and statement in ast.walk(it)]
        is_input = self._declared[name].role == "input"
        if isinstance(statement, ast.AugAssign) or (is_input and (around or method.code.name != "step")):
            return False
        sources = [statement.value, *(it.test for it in around if isinstance(it, ast.If | ast.While))]
        edges: dict[_Key, set[_Key]] = defaultdict(set)
        for other in self._methods:
            edges[other.code.name] |= {other.key(it) for it in ast.walk(other.code) if is_load(it)} - {other}
            for node in ast.walk(other.code):
                for target in targets_of(node) if isinstance(node, Assignment) else ():
                    edges[other.key(target)] |= {other.key(it) for it in ast.walk(node) if is_load(it)} - {other}
        starts = {method.key(it) for source in sources if source for it in ast.walk(source)} - {method}
        return name not in reached(edges, starts)

    def _set_on_class(self) -> Iterator[MistakeError]:
        classes = {"type(self)", "self.__class__", *(it.__name__ for it in self._class.__mro__)}
        for method in self._methods:
            for it in (it for it in ast.walk(method.code) if isinstance(it, ast.Attribute) and not is_load(it)):
                if it.attr in self._declared and ast.unparse(it.value) in classes:
                    message = f"sets {it.attr} on the class, where no port sees it; write self.{it.attr}"
                    yield MistakeError(message, Location(method.file, it.lineno))

    def _stray_methods(self) -> Iterator[MistakeError]:
        for method in self._methods:
            name, at = method.code.name, method.at(method.code)
            if name in _HOOKS:
                function = getattr(self._class, name)
                if any(test(function) for test in (isgeneratorfunction, iscoroutinefunction, isasyncgenfunction)):
                    yield MistakeError(f"has `yield` or `async` in {name}, so its code never runs; remove that", at)
            elif name not in self._spelt and name != "stop" and not method.code.decorator_list:
                called = {*_HOOKS, *(it.code.name for it in self._methods if it in self._live)}
                meant = _slip(name, called - vars(method.owner).keys())
                is_start = name in _FOR_START and not hasattr(self._class, "start")
                is_start |= name == "__post_init__" and not is_dataclass(self._class)
                if meant or is_start:
                    yield MistakeError(f"has a method {name} that nothing calls; did you mean {meant or 'start'}?", at)


def _attributes_set(nodes: Iterable[ast.AST]) -> set[str]:
    return {it.attr for it in nodes if isinstance(it, ast.Attribute) and not is_load(it)}


def _shares_variables(method: _Method) -> bool:
    nodes = list(ast.walk(method.code))
    return is_reflective(nodes) or any(isinstance(it, ast.Global | ast.ClassDef) for it in nodes)


def _methods_of(base: type, module: Module | None) -> Sequence[_Method]:
    if not module:
        return []
    named = [it for it in ast.walk(tree_of(module)) if isinstance(it, ast.ClassDef) and it.name == base.__name__]
    body = named[0].body if len(named) == 1 else []
    return [_Method(base, module.file, it) for it in body if isinstance(it, Function) and it.name in vars(base)]


def _slip(name: str, known: Iterable[str]) -> str | None:
    return misspelt(name, (it for it in known if min(len(it), len(name)) >= _SHORTEST or it == name.swapcase()))


def _joined(name: str, known: Iterable[str]) -> str | None:
    return next((it for it in known if name in (f"self{it}", f"self_{it}")), None)
