"""`Clock` and the operators on clocked values."""

from collections.abc import Callable
from fractions import Fraction
from inspect import signature
from math import isfinite

import casadi as ca
from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.language import dynamic
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.clocks import uses
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.instances import Class
from luncosim_runtime.modelica.language.scalars import Scalar, is_false, symbolic
from luncosim_runtime.modelica.language.tensors import Fields, MistakeError, Tensor, UnsupportedError, scalar
from luncosim_runtime.modelica.language.variables import FIXED, settled_item, whole_number
from luncosim_runtime.modelica.translate.symbolic import key, substitute

_CONVERSIONS = ("subSample", "superSample", "shiftSample", "backSample")


def is_variable(item: Scalar, context: Context) -> bool:
    owner = context.owners.get(key(item)) if type(item) is SX else None
    return bool(owner and owner[0].variability not in FIXED and not context.state(owner[0]).is_port)


def settled_clock(item: SX, context: Context) -> SX:
    """Parameters may choose among clocks."""
    used = ca.symvar(item)
    for component, _ in filter(None, map(context.owners.get, map(key, used))):
        if component.primitive == "Clock" and context.state(component).is_port:
            raise UnsupportedError(f"a scene cannot supply the clock {component.path}", "define it in the model")
    chosen = substitute([item], used, [symbolic(settled_item(it, context)) for it in used])[0]
    if not chosen.is_symbolic():
        raise MistakeError("the choice of this clock can change", "choose it with parameters")
    return chosen


def clock_of(node: s.When, scope: Scope) -> SX | None:
    """None for a `when` on a Boolean."""
    condition = node.branches[0][0]
    is_call = isinstance(condition, s.Call) and condition.function.dotted in ("Clock", *_CONVERSIONS)
    if not (is_call or isinstance(condition, s.Name)) or (value := scope.value(condition)).type != "Clock":
        return None
    if node.branches[1:]:
        raise MistakeError("a clocked `when` cannot have an `elsewhen`", "write a `when` for each clock")
    return settled_clock(value.item, scope.context)


def add_when(clock: SX, sides: list[Scalar], scope: Scope, at: s.Span) -> None:
    scope.context.clock_uses.append(uses.Use("when", clock, at, list(map(symbolic, sides))))


def _record(site: Site, kind: Callable[..., uses.Use], joined: list[SX], *details: object) -> SX:
    if site.scope.depth or (site.scope.momentary and kind is not uses.Hold):
        where = "a function" if site.scope.depth else "an initial section or a `when` that has no clock"
        raise MistakeError(f"{where} cannot use `{site.name}`", "use it in a clocked equation")
    symbol = SX.sym(site.name)
    site.scope.context.clock_uses.append(kind(site.name, symbol, site.at, joined, *details))
    return symbol


def _apart(expression: s.Expression, site: Site) -> Tensor:
    """An argument that is evaluated on another clock or on none, whatever branch the call stands in."""
    scope = site.scope
    frame = scope.frame if scope.depth or scope.frame is None else {}
    guard = int(not is_false(scope.guard))
    return replace(scope, guard=guard, events=True, momentary=False, frame=frame).value(expression)


def _each(value: Tensor, site: Site, function: Callable[[Scalar], Scalar]) -> Tensor:
    if isinstance(value.type, Class):
        return value.map(lambda it: Fields({name: _each(it.field(name), site, function) for name in it.names()}))
    site.need(value.type not in ("String", "Clock", "function"), "numbers, Booleans or enumerations")
    return value.map(function)


def _variable(item: Scalar, site: Site) -> SX:
    """Only a variable has a start value, for the time before its first tick."""
    if not is_variable(item, site.scope.context):
        raise MistakeError(f"`{site.name}` takes a clocked variable", "give this value a variable of its own")
    return symbolic(item)


def _count(site: Site, expression: s.Expression | None, default: int, least: int) -> int:
    what = f"a count in {site.name}"
    found = whole_number(site.scope.value(expression), site.scope.context, what) if expression else default
    if found < least:
        raise MistakeError(f"{what} is {found}", f"make it {least} or more")
    return found


def _rational(site: Site, intervalCounter: s.Expression, resolution: s.Expression | None = None) -> SX:
    counter, parts = site.scope.value(intervalCounter), _count(site, resolution, 1, 1)
    site.need(counter.type == "Integer", "an Integer as its intervalCounter")
    if dynamic.is_fixed([counter.item], site.scope.context):
        return _record(site, uses.Periodic, [], Fraction(_count(site, intervalCounter, 1, 1), parts))
    return _record(site, uses.Varying, [_variable(counter.item, site)], parts)


def _real(site: Site, interval: s.Expression) -> SX:
    value = site.scope.value(interval)
    site.numbers(value)
    if not dynamic.is_fixed([value.item], site.scope.context):
        return _record(site, uses.Varying, [_variable(value.item, site)], 1)
    if type(value.item) is not SX and not (value.item > 0 and isfinite(value.item)):
        raise MistakeError(f"the interval of this clock is {value.item:g}", "make it positive")
    return _record(site, uses.Periodic, [], symbolic(value.item))


def _event(site: Site, condition: s.Expression, startInterval: s.Expression | None = None) -> SX:
    value, first = _apart(condition, site), site.scope.value(startInterval) if startInterval else scalar("Real", 0)
    site.need(value.type == "Boolean", "a Boolean as its condition")
    site.need(site.numbers(first) and dynamic.is_fixed([first.item], site.scope.context), "a fixed startInterval")
    return _record(site, uses.Triggered, [], symbolic(value.item), symbolic(first.item))


def _solver(site: Site, c: s.Expression, solverMethod: s.Expression) -> SX:
    clock, method = site.scope.value(c), site.scope.value(solverMethod)
    site.need((clock.type, method.type) == ("Clock", "String"), "a clock and the name of a solver method")
    return _record(site, uses.Solver, [settled_clock(clock.item, site.scope.context)], *site.constants(method))


# By the type of the first argument, or by its name.
_CONSTRUCTORS: dict[object, Callable[..., SX]] = {
    **dict.fromkeys(("Integer", "intervalCounter"), _rational),
    **dict.fromkeys(("Real", "interval"), _real),
    **dict.fromkeys(("Boolean", "condition"), _event),
    **dict.fromkeys(("Clock", "c"), _solver),
}


def _clock(site: Site, *ordered: s.Expression, **named: s.Expression) -> Tensor:
    if not (ordered or named):
        return scalar("Clock", _record(site, uses.Use, []))
    # With a guard that is false and no events, finding the type leaves nothing behind.
    forms = [replace(site.scope, guard=0, events=False).value(ordered[0]).type] if ordered else list(named)
    constructor = next((_CONSTRUCTORS[it] for it in forms if it in _CONSTRUCTORS), None)
    if constructor is None:
        raise MistakeError("Clock takes an interval, a condition or another clock", "correct its arguments")
    try:
        signature(constructor).bind(site, *ordered, **named)
    except TypeError as problem:
        raise MistakeError(f"Clock is called wrongly: {problem}", "correct its arguments") from None
    return scalar("Clock", constructor(site, *ordered, **named))


def _sample(site: Site, *ordered: s.Expression, **named: s.Expression) -> Tensor:
    """`sample(u)` and `sample(u, c)` share their name with `sample(start, interval)`."""
    clock = site.scope.value(second) if (second := ordered[1] if ordered[1:] else named.get("c")) else None
    is_clocked = clock.type == "Clock" if clock else "interval" not in named
    names = ("u", "c") if is_clocked else ("start", "interval")
    given = dict(zip(names, ordered, strict=False)) | named
    is_sound = len(given) == len(ordered) + len(named) and names[0] in given and given.keys() <= {*names}
    site.need(is_sound, "a value and a clock, or a start and an interval")
    if not is_clocked:
        return dynamic.OPERATORS["sample"](site, **given)
    joined = [settled_clock(clock.item, site.scope.context)] if clock else []
    return _each(_apart(given["u"], site), site, lambda it: _record(site, uses.Sample, joined, symbolic(it)))


def _of_variables(site: Site, value: Tensor, function: Callable[[SX], SX]) -> Tensor:
    context = site.scope.context
    return _each(value, site, lambda it: it if dynamic.is_fixed([it], context) else function(_variable(it, site)))


def _hold(site: Site, u: s.Expression) -> Tensor:
    return _of_variables(site, _apart(u, site), lambda it: _record(site, uses.Hold, [], it))


def _previous(site: Site, u: s.Expression) -> Tensor:
    return _of_variables(site, _apart(u, site), lambda it: _record(site, uses.Use, [it]))


def _converted(site: Site, u: s.Expression, amount: Fraction | None) -> Tensor:
    context, value = site.scope.context, _apart(u, site)

    def convert(item: Scalar) -> SX:
        if is_variable(item, context) or site.name in ("backSample", "noClock"):
            return _record(site, uses.Conversion, [], _variable(item, site), None, amount)
        return _record(site, uses.Conversion, [], SX.sym("argument"), symbolic(item), amount)

    if value.type == "Clock" and site.name != "noClock":
        return value.map(lambda it: _record(site, uses.Conversion, [], settled_clock(it, context), None, amount))
    return _each(value, site, convert)


def _scaled(site: Site, u: s.Expression, factor: s.Expression | None = None) -> Tensor:
    return _converted(site, u, Fraction(_count(site, factor, 0, 0)) or None)


def _shifted(site: Site, u: s.Expression, shiftCounter: s.Expression, resolution: s.Expression | None = None) -> Tensor:
    return _converted(site, u, Fraction(_count(site, shiftCounter, 0, 0), _count(site, resolution, 1, 1)))


def _back(site: Site, u: s.Expression, backCounter: s.Expression, resolution: s.Expression | None = None) -> Tensor:
    return _shifted(site, u, backCounter, resolution)


def _about_clock(site: Site, u: s.Expression | None = None) -> Tensor:
    given = site.scope.value(u) if u else Tensor("Real", (0,), [])
    site.need(given.type != "String" and not isinstance(given.type, Class), "a clocked variable or a clock")
    symbol = _record(site, uses.Use, list(map(symbolic, given.items)))
    return scalar("Real" if site.name == "interval" else "Boolean", symbol)


def _der(site: Site, expr: s.Expression) -> Tensor:
    """The result of a clocked operator would otherwise count as a constant."""
    made = site.scope.context.clock_uses
    earlier, rate = len(made), dynamic.OPERATORS["der"](site, expr)
    for use in (it for it in made[earlier:] if not isinstance(it, uses.Hold)):
        raise UnsupportedError(f"this needs the derivative of `{use.name}`", "take a difference with `previous`")
    return rate


OPERATORS: dict[str, Callable[..., Tensor]] = {
    **dynamic.OPERATORS,
    "der": _der,
    "Clock": _clock,
    "sample": _sample,
    "hold": _hold,
    "previous": _previous,
    **dict.fromkeys(("subSample", "superSample"), _scaled),
    "shiftSample": _shifted,
    "backSample": _back,
    "noClock": lambda site, u: _converted(site, u, None),
    **dict.fromkeys(("interval", "firstTick"), _about_clock),
}
