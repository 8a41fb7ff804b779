"""A class's outline, with no equation worked out. It runs in the process that asks."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.declarations import Declaration, Outline
from luncosim_runtime.modelica.language.instances import Class, Component, Instance, Root
from luncosim_runtime.modelica.language.library import Library, deep_recursion, located
from luncosim_runtime.modelica.language.main_class import main_class
from luncosim_runtime.modelica.model import ModelSource
from luncosim_runtime.modelica.sources import Finder, Reading

_MOST_NESTED = 10  # connectors in connectors


def read_outline(source: ModelSource, own: Mapping[Path, str], finder: Finder) -> tuple[Outline, Reading | None]:
    """With no reading, some of the class makes no sense. The compiler will say what."""
    library = Library(source, own, finder)
    with deep_recursion():
        try:
            class_name = main_class(library.open())
        except InputError as problem:
            raise InputError(*located(problem.diagnostics, library.paths)) from None
        declarations: dict[str, Declaration] = {}
        try:
            components = [it for it in _instance(library, class_name) if not it.is_protected]
        except (InputError, RecursionError):
            return Outline(class_name, {}), None
        for component in components:
            with suppress(InputError, RecursionError):
                declarations[component.name] = _declared(component)
        is_whole = len(declarations) == len(components)
        declarations = {it.name: declarations.get(it.name) or _as_written(it) for it in components}
        return Outline(class_name, declarations), library.reading() if is_whole else None


def _instance(library: Library, class_name: str) -> list[Component]:
    top, *inner = class_name.split(".")
    found = Root(library).find(top)
    for word in inner:
        found = found.static.member(word) if isinstance(found, Class) else None
    return found.static.components if isinstance(found, Class) else []


def _declared(component: Component) -> Declaration:
    kind = component.primitive
    is_fixed = component.variability in ("parameter", "constant")
    return Declaration(
        "parameter" if is_fixed else "input" if component.causality == "input" else "other",
        "Boolean" if kind == "Boolean" else "Integer" if kind == "Integer" else "Real",
        is_array=bool(component.dimensions),
        has_default=bool(component.binding or component.condition),
        is_pin=_has_flow(component.cls.static, _MOST_NESTED),
    )


def _as_written(component: Component) -> Declaration:
    is_array, has_default = bool(component.declaration.dimensions), bool(component.binding)
    return Declaration("input" if "input" in component.prefixes else "other", "Real", is_array, has_default)


def _has_flow(instance: Instance, depth: int) -> bool:
    parts = instance.components if instance.kind == "connector" and depth else ()
    return any("flow" in it.prefixes or _has_flow(it.cls.static, depth - 1) for it in parts)
