"""The checks of each variable's `min` and `max`."""

from collections.abc import Iterator, Sequence
from math import inf

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.language.context import Context
from luncosim_runtime.modelica.language.instances import Component
from luncosim_runtime.modelica.language.scalars import Scalar, symbolic
from luncosim_runtime.modelica.language.tensors import element_names
from luncosim_runtime.modelica.language.variables import items_of, symbols_of
from luncosim_runtime.modelica.program import BOUND_SLACK, LEAST_BOUND, Named
from luncosim_runtime.modelica.translate.equalities import equalities
from luncosim_runtime.modelica.translate.flat import Check, Flat
from luncosim_runtime.modelica.translate.sets import Sets
from luncosim_runtime.modelica.translate.symbolic import FALSE, either, key

_FAR = 1e100
_Element = tuple[str, SX, Scalar, Scalar]  # its name, its symbol and its bounds


def check_bounds(variables: Sequence[Component], context: Context) -> None:
    flat, of_library = context.flat, []
    states = {key(it.symbol) for it in flat.unknowns if it.differentiated}
    for component in variables:
        if not (given := [component.attributes[it] for it in ("min", "max") if it in component.attributes]):
            continue
        is_input, at = component.causality == "input", component.at.location
        is_own_input = context.state(component).is_port or (is_input and not component.at.source.is_standard)
        if all(it.at.source.is_standard for it in given) and not is_own_input:
            of_library.append(component)
            continue
        sizes = zip(*(items_of(component, it, 0, context) for it in ("start", "nominal")), strict=True)
        for (name, value, *ends), (start, nominal) in zip(_elements(component, context), sizes, strict=True):
            low, high = map(symbolic, ends)
            known = symbolic(nominal), symbolic(start), key(value) in states
            scales = _scale(low, high, *known), _scale(high, low, *known)
            message = f"{'the input ' * is_input}{name} is ", value, "; keep it from ", low, " to ", high
            outside = _outside(Named(name, at), value, low, high, scales, key(value) in context.continuous, flat)
            flat.checks.append(Check("error", outside, message, at, bounded=name * is_input))
    if of_library:
        _check_physical(of_library, context)


def _scale(bound: SX, other: SX, nominal: SX, start: SX, is_state: bool) -> SX:
    """The size that its declaration gives it, if that is small. An algebraic variable's start may be a mere guess."""
    size = ca.if_else(
        ca.fabs(bound) > LEAST_BOUND, ca.fabs(bound), ca.if_else(ca.fabs(other) < _FAR, ca.fabs(other), 0)
    )
    size = ca.fmax(size, ca.fabs(nominal))
    size = ca.if_else(either(size > LEAST_BOUND, SX(is_state)), ca.fmax(size, ca.fabs(start)), 0)
    return ca.if_else(size > LEAST_BOUND, ca.fmin(size, 1), 1)


def _check_physical(variables: Sequence[Component], context: Context) -> None:
    """The standard library's ranges are typical ones, which its own models leave. Only a sign or a fraction is a law.

    A fluid model has hundreds of these, so equal variables share a check, and only a state's raises an event.
    """
    flat, equal = context.flat, Sets[int]()
    for _, first, second, is_opposite in equalities(flat):
        if not is_opposite:
            equal.join(key(flat.unknowns[first].symbol), key(flat.unknowns[second].symbol))
    states = {equal.lead(key(it.symbol)) for it in flat.unknowns if it.differentiated}
    checked = set[tuple[int, float]]()
    for component in sorted(variables, key=lambda it: it.owner.kind == "connector"):
        at, nominals = component.users_place.location, items_of(component, "nominal", 1, context)
        for (name, value, low, high), nominal in zip(_elements(component, context), nominals, strict=True):
            if type(low) is SX or low < 0:
                continue
            leader, most = equal.lead(key(value)), 1 if type(high) is not SX and high == 1 else inf
            if (leader, most) not in checked:
                checked.add((leader, most))
                outside = _outside(
                    Named(name, at), value, FALSE, SX(most), [symbolic(nominal)] * 2, leader in states, flat
                )
                what = f", which the standard library rules out; keep it {'from 0 to 1' if most == 1 else 'above 0'}"
                flat.checks.append(Check("warning", outside, (f"{name} is ", value, what), at))


def _elements(component: Component, context: Context) -> Iterator[_Element]:
    own = symbols_of(component, context)
    bounds = items_of(component, "min", -inf, context), items_of(component, "max", inf, context)
    return zip(element_names(component.path, own.shape), own.items, *bounds, strict=True)


def _outside(name: Named, value: SX, low: SX, high: SX, scales: Sequence[SX], has_events: bool, flat: Flat) -> SX:
    """With events, it is found between samples, as the relation in an `assert` is."""
    outside = FALSE
    for bound, sign, scale in zip((low, high), (-1, 1), scales, strict=True):
        if bound.is_constant() and abs(float(bound)) == inf:
            continue
        edge = sign * bound + BOUND_SLACK * (ca.fabs(scale) + ca.fabs(bound))
        is_past = sign * value > edge
        if has_events:
            side = 2 * (held := SX.sym("outside")) - 1
            # A parameter may make the bound infinite, which no indicator can be.
            flat.add_switch(name, held, is_past, (side * sign * value, side * ca.fmin(edge, _FAR)))
            is_past = held
        outside = either(outside, is_past)
    return outside
