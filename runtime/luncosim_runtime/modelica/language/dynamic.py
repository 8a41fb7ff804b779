"""The built-in operators that look at more than a value: `der`, `pre`, `sample`, `size` and others."""

from collections.abc import Callable, Sequence
from operator import ge, gt, le, lt, ne

import casadi as ca
from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.language import references, scalars
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.context import Context
from luncosim_runtime.modelica.language.instances import Class, Component
from luncosim_runtime.modelica.language.scalars import Scalar, both, compare, either, negate, symbolic
from luncosim_runtime.modelica.language.switches import named
from luncosim_runtime.modelica.language.tensors import (
    Fields,
    MistakeError,
    Tensor,
    UnsupportedError,
    elementwise,
    scalar,
)
from luncosim_runtime.modelica.language.variables import FIXED, extent_of, symbols_of
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Delay, Discrete
from luncosim_runtime.modelica.translate.symbolic import column, key, keys_in, symbols


def _of_model(site: Site) -> Context:
    if site.scope.depth:
        raise MistakeError(f"a function cannot use `{site.name}`", "pass its value in")
    return site.scope.context


def is_fixed(values: Sequence[Scalar], context: Context, or_ports: bool = False) -> bool:
    """Whether they depend on parameters alone."""
    expressions = [it for it in values if type(it) is SX]
    owners = map(context.owners.get, keys_in(*expressions) if expressions else ())
    return all(it and (it[0].variability in FIXED or (or_ports and context.state(it[0]).is_port)) for it in owners)


def _der(site: Site, expr: s.Expression) -> Tensor:
    context, value = _of_model(site), site.scope.value(expr)
    site.need(site.numbers(value) == "Real" or is_fixed(value.items, context), "a Real")
    return value.map(lambda item: _derivative(item, context), "Real")


def _derivative(item: Scalar, context: Context) -> Scalar:
    if type(item) is not SX:
        return 0
    if item.is_symbolic():
        return _rate(item, context)
    used = ca.symvar(item)
    rates = column(symbolic(_rate(it, context)) for it in used)
    return scalars.plain(ca.densify(ca.jtimes(item, column(used), rates)))


def _rate(symbol: SX, context: Context) -> Scalar:
    identity = key(symbol)
    owner = context.owners.get(identity)
    if owner and context.state(owner[0]).is_port:
        raise UnsupportedError(
            f"this needs the derivative of {owner[0].path}, which can jump", "supply its rate instead"
        )
    if identity == key(context.flat.time) or identity not in context.continuous:
        return int(identity in context.continuous)
    if not owner and identity not in map(key, context.rates.values()):
        raise UnsupportedError("this needs the derivative of a delayed signal", "delay the derivative instead")
    if identity not in context.rates:
        context.rates[identity] = SX.sym("rate")
        context.continuous.add(key(context.rates[identity]))
    return context.rates[identity]


def pre_of(component: Component, context: Context) -> Tensor:
    state = context.state(component)
    if state.pre is None:
        own = symbols_of(component, context)
        state.pre = replace(own, items=symbols("pre", len(own.items)))
    return state.pre


def _pre(site: Site, y: s.Expression) -> Tensor:
    site.need(isinstance(y, s.Name), "a variable")
    return _before(replace(site.scope, frame=None if site.scope.frame is None else {}).value(y), site)


def _before(value: Tensor, site: Site) -> Tensor:
    context = _of_model(site)
    if isinstance(value.type, Class):
        return value.map(lambda it: Fields({name: _before(it.field(name), site) for name in it.names()}))

    def earlier(item: Scalar) -> Scalar:
        if type(item) is not SX:
            return item
        used, old = [], []  # a port that is rounded, or a subscript that varies, makes it an expression
        for symbol in ca.symvar(item):
            component, at = context.owners.get(key(symbol), (None, 0))
            site.need(component or not item.is_symbolic(), "a variable")
            if component and component.variability not in FIXED:
                used.append(symbol)
                old.append(pre_of(component, context).items[at])
                if not site.scope.momentary:
                    context.early_pres.setdefault(component, site.at)
        return ca.substitute(item, column(used), column(old)) if used else item

    return value.map(earlier)


def _edge(site: Site, b: s.Expression) -> Tensor:
    now = site.scope.value(b)
    site.need(now.type == "Boolean", "a Boolean")
    return elementwise("Boolean", lambda new, old: both(new, negate(old)), now, _pre(site, b))


def _change(site: Site, v: s.Expression) -> Tensor:
    return elementwise("Boolean", lambda new, old: compare(ne, new, old), site.scope.value(v), _pre(site, v))


def _sample(site: Site, start: s.Expression, interval: s.Expression) -> Tensor:
    """True in the first pass of an event at which a sample is due. A counter of samples taken ends that."""
    context, timing = _of_model(site), [site.scope.value(it) for it in (start, interval)]
    flat = context.flat
    site.need(site.numbers(*timing) and is_fixed([it.item for it in timing], context), "parameters")
    phase, period = scalars.subtract(timing[0].item, context.start_time), timing[1].item
    site.scope.check(compare(le, period, 0), ["the period of this `sample` is ", period, "; make it positive"], site.at)
    passed = scalars.smaller(0, scalars.floor(scalars.divide(phase, period)))
    phase = scalars.subtract(phase, scalars.multiply(passed, period))
    identity = ("sample", *(str(key(it.item)) if type(it.item) is SX else float(it.item) for it in timing))
    if identity not in context.switches:
        taken, before = SX.sym("samples"), SX.sym("pre")
        due = both(negate(flat.initial), compare(ge, flat.clock_time, phase + before * period))
        flat.discretes.append(
            Discrete(Named("sample", site.at.location), taken, before, before + due, "variable", fixed=True)
        )
        flat.next_samples.append(phase + taken * period)
        context.samples.add(key(due))
        context.kept += timing
        context.switches[identity] = due
    return scalar("Boolean", context.switches[identity])


def _delay(site: Site, expr: s.Expression, delayTime: s.Expression, delayMax: s.Expression | None = None) -> Tensor:
    context, scope = _of_model(site), replace(site.scope, events=True)
    source, lag, longest = scope.value(expr), scope.value(delayTime), scope.value(delayMax or delayTime)
    site.numbers(source, lag, longest)
    site.need(is_fixed([longest.item], context), "a parameter as its length, or as its maximum")
    varies = not is_fixed([lag.item], context)
    message = ("this delay is ", lag.item, " s; keep it from 0 to its maximum of ", longest.item, " s")
    if delayMax:
        site.scope.check(either(compare(lt, lag.item, 0), compare(gt, lag.item, longest.item)), message, site.at)

    def delayed(item: Scalar) -> Scalar:
        if is_fixed([item], context):
            return item
        symbol, length = SX.sym("delayed"), symbolic(longest.item if varies else lag.item)
        context.continuous.add(key(symbol))
        context.flat.delays.append(Delay(named(site.at), symbol, item, length, lag.item if varies else None))
        return symbol

    return source.map(delayed, "Real")


def _size(site: Site, array: s.Expression, axis: s.Expression | None = None) -> Tensor:
    scope = site.scope
    if axis is None:
        shape = scope.value(array).shape
        return Tensor("Integer", (len(shape),), shape)
    index = site.size(scope.value(axis)) - 1
    if isinstance(array, s.Name) and len(array.parts) == 1 and not array.parts[0].subscripts:
        # One of its dimensions may be given by another, as in `A[:, size(A, 1)]`.
        member = None if array.parts[0].name in scope.indices else references.head(array, scope)[0]
        if isinstance(member, Component) and not member.owner.is_local and 0 <= index < len(member.dimensions):
            return scalar("Integer", extent_of(references.present(member, scope), index, scope))
    shape = scope.value(array).shape
    site.need(0 <= index < len(shape), f"a dimension from 1 to {len(shape)}")
    return scalar("Integer", shape[index])


def _smooth(site: Site, p: s.Expression, expr: s.Expression) -> Tensor:
    """A corner may be where a loop's solution jumps, so it keeps its event. A smoother change needs none."""
    order = site.size(site.scope.value(p))
    return replace(site.scope, events=site.scope.events and not order).value(expr)


def _instance_name(site: Site) -> Tensor:
    model = site.scope.context.flat.name.rpartition(".")[2]
    return scalar("String", f"{model}.{site.scope.layer.instance.path}"[:-1])


def _refused(remedy: str) -> Callable[..., Tensor]:
    def refuse(site: Site, *_: s.Expression, **__: s.Expression) -> Tensor:
        raise UnsupportedError(f"`{site.name}()` is not supported", remedy)

    return refuse


_STATE_MACHINES = ("transition", "initialState", "activeState", "ticksInState", "timeInState")

OPERATORS: dict[str, Callable[..., Tensor]] = {
    "der": _der,
    "pre": _pre,
    "edge": _edge,
    "change": _change,
    "initial": lambda site: scalar("Boolean", _of_model(site).flat.initial),
    "sample": _sample,
    "delay": _delay,
    "size": _size,
    "noEvent": lambda site, expr: replace(site.scope, events=False).value(expr),
    "smooth": _smooth,
    "getInstanceName": _instance_name,
    "terminal": _refused("judge the end of a run in the scene"),
    "spatialDistribution": _refused("use `delay`, or a row of volumes"),
    **dict.fromkeys(_STATE_MACHINES, _refused("keep the state in a clocked variable")),
}
