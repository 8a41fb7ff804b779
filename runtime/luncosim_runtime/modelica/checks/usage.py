"""Which parameters and inputs of a model can have no effect, and which start values are missing or lost."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import casadi as ca

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica.checks.feeds import Leads
from luncosim_runtime.modelica.checks.reach import Reach
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Component
from luncosim_runtime.modelica.language.ports import is_unused
from luncosim_runtime.modelica.language.variables import FIXED
from luncosim_runtime.modelica.program import NO_EFFECT, NO_START, Program
from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.symbolic import FALSE, dependencies, key, keys_in, substitute
from luncosim_runtime.modelica.units.terms import Variable

_MOST_EQUATIONS = 500  # each value costs a walk through them
_MOST_ROWS = 64  # that use an input, if its gates are to be sought


def unused(model: Model, program: Program, idle: Collection[Component]) -> frozenset[str]:
    """Those that are only declared, and the idle ones. An array is used if any of it is."""
    given = (it for it in model.variables() if it.variability in FIXED or it.causality == "input")
    paths = {it.path for it in given if it in idle or is_unused(it, model.context)}
    return frozenset(it.name for it in program.declared if not it.fixed_because and _whole(it.name) in paths)


def derives(program: Program, reach: Reach) -> dict[str, tuple[str, ...]]:
    names = defaultdict(list)
    for it in program.declared:
        names[_whole(it.name)].append(it.name)
    found: dict[str, tuple[str, ...]] = {}
    for parameter in reach.only_derives:
        results = tuple(sorted(name for it in reach.derived(parameter) for name in names[it.path]))
        found |= dict.fromkeys(names[parameter.path], results)
    return found


def left_out(program: Program, flat: Flat) -> dict[str, tuple[str, ...]]:
    """For each parameter or input that only goes into local terms which no equation takes up, those terms.

    A variable that follows a state or the time shows something of the run, and is no such term.
    """
    roles = {it.name: it.role for it in program.declared}
    given = [*flat.inputs, *((it.name, it.symbol) for it in flat.parameters)]
    if "output" not in roles.values() or "local" not in roles.values() or len(flat.equations) > _MOST_EQUATIONS:
        return {}
    leads, states = Leads(flat), (flat.unknowns[at].symbol for at in flat.derivative_of)
    moving = leads.reached(map(key, (flat.time, *states, *(it.pre for it in flat.discretes if it.kind == "variable"))))
    terms = {it for it, role in roles.items() if role == "local" and "." not in it} - set(leads.outputs(moving))
    used = moving.union(keys_in(*(it.active for it in flat.checks)))
    found = {}
    for name, symbol in given if terms else ():
        fed = leads.outputs(reached := leads.reached([key(symbol)]))
        if fed and terms.issuperset(fed) and reached.isdisjoint(used):
            found[name.name] = (*fed, *(it.name for it, own in given if key(own) in reached and it is not name))
    return found


def gates(flat: Flat) -> dict[str, tuple[str, ...]]:
    """For each input, the others that keep it from having any effect while they are 0, as `on` does in `on * power`."""
    if not flat.inputs[1:]:
        return {}
    inputs, switches = [it for _, it in flat.inputs], [it for it in flat.discretes if it.kind == "switch"]
    rows = [it.residual for it in (*flat.equations, *flat.initial_equations)]
    rows += (*(it.definition for it in flat.discretes), *(it.source for it in flat.delays))
    rows += (*(it for _, it in flat.aliases), *(value for _, _, value, _ in flat.reinits))
    rows += (it.start for it in flat.unknowns if it.has_start)
    users = defaultdict(list)
    for row, used in zip(rows, dependencies(rows, inputs), strict=True):
        for at in used:
            users[at].append(row)
    definitions, places = {key(it.symbol): it for it in switches}, {key(it): at for at, it in enumerate(inputs)}
    found = {}
    for at, own in ((at, own) for at, own in users.items() if len(own) <= _MOST_ROWS):
        held = [definitions[it] for it in keys_in(*own) if it in definitions]
        own = substitute(own, [it.symbol for it in held], [it.definition for it in held]) if held else own
        others = sorted({places[it] for it in keys_in(own[0]) if it in places} - {at})[:_MOST_ROWS]
        shut = (it for it in others if not ca.depends_on(ca.vcat(substitute(own, [inputs[it]], [FALSE])), inputs[at]))
        if names := tuple(flat.inputs[it][0].name for it in shut):
            found[flat.inputs[at][0].name] = names
    return found


def absolute_zeros(variables: Mapping[str, Variable], flat: Flat, differences: Collection[str]) -> Iterator[Diagnostic]:
    for state in flat.unstarted:
        variable = variables.get(_whole(state.name))
        if variable and variable.unit in ("K", "mK") and variable.name not in differences:
            what = f"{variable.name} has no start value, so it would begin at 0 K"
            yield error(NO_START, f"{what}; give it (start = ..., fixed = true) or an initial equation", state.at)


def lost_copies(flat: Flat) -> Iterator[Diagnostic]:
    for item, state in flat.lost_copies:
        what = f"{item.name.name} would begin at {float(state.start):.10g}, not at {float(item.start):.10g}"
        fix = "make their start values agree, remove one, or write `fixed = true` on the one that holds"
        yield error(NO_EFFECT, f"{what}, since it equals {state.name.name}; {fix}", item.name.at)


def _whole(name: str) -> str:
    """The array that it is an element of, or else itself."""
    return name.rpartition("[")[0] if name.endswith("]") else name
