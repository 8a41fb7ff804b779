"""The user's own parameters that a value would do nothing to, though it seems meant for some outputs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from luncosim_runtime.modelica.checks.dropped import rank_of
from luncosim_runtime.modelica.checks.feeds import Leads
from luncosim_runtime.modelica.checks.reach import Reach, is_inherited
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Component, Instance, Modifier
from luncosim_runtime.modelica.program import IdleValue, Named, Program
from luncosim_runtime.modelica.translate.symbolic import key

_MOST = 200  # each costs a walk through the equations


def idle_values(model: Model, program: Program, reach: Reach) -> Iterator[IdleValue]:
    """One that nothing names is data, such as a mass for the budget, except to an output of its own unit."""
    flat, units = model.context.flat, {it.name: it.unit for it in program.declared}
    unnamed = [it for it in reach.unnamed if units.get(it.path, "") not in ("", "1") and _modifier(it, reach)]
    if not (reach.superseded or unnamed):
        return
    leads, parts = Leads(flat), defaultdict[Instance, list[tuple[Component, int]]](list)
    for symbol in (key(it.symbol) for it in flat.parameters):
        holder = model.context.owners[symbol][0]
        parts[holder.owner].append((holder, symbol))

    def fed(symbols: Iterable[int]) -> tuple[str, ...]:
        return leads.outputs(leads.reached(symbols))

    for it, holders in list(reach.superseded.items())[:_MOST]:
        given = _modifier(it, reach)
        at = given.at.location if given and not any(_is_varied(it, given, each) for each in holders) else None
        why = f"only goes into the default of {holders[0].path}, which is replaced"
        symbols = (symbol for each in holders for holder, symbol in parts[each.owner] if holder is each)
        yield IdleValue(Named(it.path, it.at.location), why, fed(symbols), at)
    for it in unnamed[:_MOST]:
        alike = tuple(name for name in fed(at for _, at in parts[it.owner]) if units.get(name) == units[it.path])
        if alike and it.binding:
            yield IdleValue(Named(it.path, it.at.location), "is in no equation", alike, it.binding.at.location)


def _modifier(component: Component, reach: Reach) -> Modifier | None:
    """That replaces its default with a value of its own. An interface's parameter need not count in each class."""
    given = component.binding
    if not given or given.is_field or any(reach.sources(given)) or is_inherited(component, given):
        return None
    has_default = any(it.modification.binding for it in component.modifiers if it is not given)
    return given if has_default and "partial" not in component.layer.definition.prefixes else None


def _is_varied(component: Component, given: Modifier, holder: Component) -> bool:
    """Whether the default may have been replaced from further out, which makes a variant of a sound class."""
    if not holder.binding or holder.binding.origin is given.origin:
        return False
    own, other = rank_of(component, given), rank_of(holder, holder.binding)
    return own is None or holder.owner is not component.owner or (other is not None and other < own)
