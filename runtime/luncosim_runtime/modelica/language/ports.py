"""What a scene sees of a model's variables."""

import re
from collections.abc import Iterator, Sequence

from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.instances import Component
from luncosim_runtime.modelica.language.parameters import STRUCTURAL, Defaults
from luncosim_runtime.modelica.language.parser import is_annotated
from luncosim_runtime.modelica.language.scalars import symbolic
from luncosim_runtime.modelica.language.tensors import element_names
from luncosim_runtime.modelica.language.variables import (
    FIXED,
    bound,
    is_at_top,
    is_present,
    items_of,
    real_component,
    symbols_of,
    value_of,
)
from luncosim_runtime.modelica.program import Declared, Named, Role

_TEMPERATURE = re.compile(r"[mu]?K|deg(?:C|F|Rk?)|°[CF]")


def units_of(component: Component, context: Context) -> Sequence[str]:
    """Of each element."""
    return items_of(component, "unit", "", context)


def unit_of(component: Component, context: Context) -> str:
    """Empty unless all its elements have one unit."""
    given = component.attributes.get("unit")
    units = set(bound(given, Scope(context, component.layer)).items) if given else set()
    return units.pop() if len(units) == 1 else ""


def is_level(component: Component, context: Context) -> bool | None:
    """Whether a temperature is a level or a difference. None for anything else, or if neither it nor its type says."""
    if not _TEMPERATURE.fullmatch(unit_of(component, context)):
        return None
    elements = (*component.declarations, *component.cls.static.definitions)
    return is_annotated([at for it in elements for at in it.annotations], "absoluteValue")


def role_of(component: Component, context: Context) -> Role:
    if component.variability in FIXED:
        return "parameter"
    if context.state(component).is_port:
        return "input"
    return "output" if component.causality == "output" and is_at_top(component) else "local"


def add_port(component: Component, context: Context) -> None:
    """A variable that is no parameter."""
    own, flat = symbols_of(component, context), context.flat
    at, role = component.at.location, role_of(component, context)
    pairs = list(zip((Named(it, at) for it in element_names(component.path, own.shape)), own.items, strict=True))
    if not component.is_protected:
        (flat.inputs if role == "input" else flat.outputs).extend(pairs)


def add_outer_port(outer: Component, context: Context) -> None:
    """It shows the value of its inner."""
    if outer.primitive in (None, "String") or outer.is_protected or not is_present(outer, context):
        return
    inner, at = real_component(outer), outer.at.location
    value = value_of(inner, Scope(context, inner.layer))
    for name, item, unit in zip(
        element_names(outer.path, value.shape), value.items, units_of(inner, context), strict=True
    ):
        context.flat.outputs.append((Named(name, at), symbolic(item)))
        context.flat.declared.append(Declared(name, "local", unit, None, at, is_level=is_level(inner, context)))


def declared(component: Component, defaults: Defaults, context: Context) -> Iterator[Declared]:
    role, at, kind = role_of(component, context), component.at.location, component.primitive
    if role != "parameter" and (component.is_protected or kind == "String"):
        return
    if kind == "String":
        yield Declared(component.path, role, "", None, at, "it is a String")
        return
    level = is_level(component, context)
    units = units_of(component, context)
    is_bounded = role != "parameter" and kind == "Real"
    ends = (_plain(component, it, context) if is_bounded else [None] * len(units) for it in ("min", "max"))
    for (name, default, reason), unit, least, most in zip(defaults.of(component), units, *ends, strict=True):
        is_modifiable = role == "parameter" and reason in ("", STRUCTURAL) and "[" not in name
        literal = kind.lower() if is_modifiable and isinstance(kind, str) else ""
        yield Declared(
            name, role, unit, default, at, reason, literal, level, kind == "Boolean", kind != "Real", least, most
        )


def _plain(component: Component, bound: str, context: Context) -> list[float | None]:
    """Of each element. The standard library's bounds are only typical."""
    is_own = bound in component.attributes and not component.attributes[bound].at.source.is_standard
    return [float(it) if is_own and type(it) in (int, float) else None for it in items_of(component, bound, 0, context)]


def is_unused(component: Component, context: Context) -> bool:
    """Whether the model only declares it. A branch that the parameters rule out still uses it."""
    users = [component.owner]
    while users[-1].kind == "record" and users[-1].component:
        users.append(users[-1].component.owner)
    # A record that is given as a whole works out none of its own bindings.
    if component.binding and any(isinstance(it, str) for it in component.binding.picks):
        users = [it for it in users if it.kind != "record"]
    is_named = any(component.name in layer.definition.mentions for it in users for layer in it.layers)
    return not is_named and context.state(component).reads <= 0
