"""A flat model's parameters: their order, their defaults, and which of them a scene can set."""

from collections.abc import Container, Iterator, Sequence
from math import inf, isfinite, nan

from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.dynamic import is_fixed
from luncosim_runtime.modelica.language.instances import Component, Enumeration
from luncosim_runtime.modelica.language.parser import annotated
from luncosim_runtime.modelica.language.scalars import Scalar, symbolic
from luncosim_runtime.modelica.language.tensors import element_names
from luncosim_runtime.modelica.language.variables import attribute, default_of, items_of, settled, shape_of, value_of
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Flat, Parameter
from luncosim_runtime.modelica.translate.graphs import components
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.symbolic import key, keys_in, resolve

STRUCTURAL = "it decides the model's structure"
_FREE = "the initial equations decide it"


class Stated(Struct, frozen=True):
    """What the source says of one parameter, element by element."""

    component: Component
    values: Sequence[Scalar]
    lowest: Sequence[Scalar]
    highest: Sequence[Scalar]
    fixed: Sequence[Scalar]


def stated(component: Component, context: Context) -> Stated:
    value_of(component, Scope(context, component.layer))
    constants, kind = context.state(component).constants, component.primitive
    if constants or component.binding or "start" in component.attributes:
        values = (constants or default_of(component, context)).items
    else:
        values = items_of(component, "start", 0, context)
    if not is_fixed(values, context):
        what = f"the parameter {component.path} depends on a variable"
        raise invalid(what, "declare it as a variable", (component.binding or component).at.location)
    low, high = (
        (0, 1) if kind == "Boolean" else (1, len(kind.literals)) if isinstance(kind, Enumeration) else (-inf, inf)
    )
    bounds = items_of(component, "min", low, context), items_of(component, "max", high, context)
    return Stated(component, values, *bounds, fixed_flags(component, True, context))


def fixed_flags(component: Component, otherwise: bool, context: Context) -> Sequence[Scalar]:
    if not (given := attribute(component, "fixed", context)):
        return items_of(component, "fixed", otherwise, context)
    if not (known := settled(given, context)):
        raise invalid("`fixed` can change", "compute it from parameters", component.attributes["fixed"].at.location)
    return known.items


def scalars_of(given: Stated, context: Context, used: Container[int]) -> Iterator[Parameter]:
    """One that can no longer be set is kept only if an equation still has its symbol."""
    component = given.component
    state, is_whole = context.state(component), component.primitive != "Real"
    if state.constants:
        _check_bounds(given, context)
    if not state.symbols:
        return
    written = component.binding and not component.binding.at.source.is_standard and component.binding.at
    names, at = element_names(component.path, state.symbols.shape), (written or component.users_place).location
    values = state.constants.items if state.constants else given.values
    has_start, is_bound = "start" in component.attributes, bool(component.binding)
    awaiting = None if state.constants else _part_awaiting(component)
    for name, symbol, value, *rest in zip(
        names, state.symbols.items, values, given.lowest, given.highest, given.fixed, strict=True
    ):
        if not state.constants or key(symbol) in used:
            part = awaiting if key(symbol) in used and rest[2] else None
            named = Named(name, part.at.location if part else at)
            bounds = (SX(-inf), SX(inf)) if state.constants else (symbolic(rest[0]), symbolic(rest[1]))
            yield Parameter(
                named, symbol, symbolic(value), bounds, is_whole, not rest[2], is_bound, has_start and not part
            )


def _part_awaiting(parameter: Component) -> Component | None:
    """The user's part of the standard library, if it gives this parameter only a start value to stand in for one."""
    part, start = parameter.owner.component, parameter.attributes.get("start")
    if parameter.binding or not (part and start and start.at.source.is_standard) or part.at.source.is_standard:
        return None
    dialog = annotated(parameter.declaration.annotations, "Dialog")
    return None if dialog and "enable" in dialog.arguments else part  # it matters only in some uses


def _check_bounds(given: Stated, context: Context) -> None:
    component = given.component
    if {"min", "max"}.isdisjoint(component.attributes) or (component.binding or component).at.source.is_standard:
        return
    constants = context.state(component).constants
    for value, low, high in zip(constants.items if constants else (), given.lowest, given.highest, strict=True):
        if SX not in (type(low), type(high)) and not low <= value <= high:
            what, at = f"{component.path} is {value:g}", (component.binding or component).at.location
            raise invalid(what, f"give it a value from {low:g} to {high:g}", at)


def sort(flat: Flat) -> None:
    """Each comes after those that it uses, and is free if one of them is."""
    parameters = flat.parameters
    position = {key(it.symbol): at for at, it in enumerate(parameters)}
    needs = [[] if it.value.is_constant() else [position[used] for used in keys_in(it.value)] for it in parameters]
    blocks = components(needs)
    for first, *rest in blocks:
        if rest or first in needs[first]:
            name = parameters[first].name
            raise invalid(f"the value of {name.name} depends on itself", "break the cycle", name.at)
        if any(parameters[need].free for need in needs[first]):
            parameters[first] = replace(parameters[first], free=True)
    flat.parameters = [parameters[block[0]] for block in blocks]


class Defaults:
    def __init__(self, flat: Flat, context: Context) -> None:
        self._context = context
        values = resolve(
            [it.symbol for it in flat.parameters], [SX(nan) if it.free else it.value for it in flat.parameters]
        )
        pairs = zip(flat.parameters, values, strict=True)
        self._known = {it.name.name: float(value) for it, value in pairs if it.bound or it.has_start}
        self._free = {it.name.name for it in flat.parameters if it.free}

    def of(self, component: Component) -> Iterator[tuple[str, float | None, str]]:
        """For each element: its name, its default, and why it cannot be set if it cannot."""
        constants = self._context.state(component).constants
        names = element_names(component.path, shape_of(component, Scope(self._context, component.layer)))
        reason = _reason(component, constants is not None)
        for at, name in enumerate(names):
            value = float(constants.items[at]) if constants else self._known.get(name, nan)
            yield name, value if isfinite(value) else None, _FREE if name in self._free else reason


def _reason(component: Component, is_frozen: bool) -> str:
    if component.variability not in ("parameter", "constant"):
        return ""
    reasons = {
        "it is a String": component.primitive == "String",
        "it is protected": component.is_protected,
        "it is a constant": component.variability == "constant",
        "it is final": component.is_final,
        STRUCTURAL: is_frozen,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")
