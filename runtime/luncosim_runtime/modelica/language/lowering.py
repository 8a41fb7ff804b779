"""Sorts a model's variables and equations into the parts of a flat model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import casadi as ca
from casadi import SX

from luncosim_core.diagnostics import InputError, error
from luncosim_runtime.modelica.language import parameters, ports, whens
from luncosim_runtime.modelica.language.bounds import check_bounds
from luncosim_runtime.modelica.language.buses import unfed_signal
from luncosim_runtime.modelica.language.context import Context, Pair
from luncosim_runtime.modelica.language.discretes import solve_discretes
from luncosim_runtime.modelica.language.dynamic import is_fixed, pre_of
from luncosim_runtime.modelica.language.equations import Equations
from luncosim_runtime.modelica.language.instances import Component, Enumeration
from luncosim_runtime.modelica.language.scalars import Scalar, symbolic
from luncosim_runtime.modelica.language.semilinear import decided_at_rest
from luncosim_runtime.modelica.language.tensors import element_names
from luncosim_runtime.modelica.language.variables import FIXED, MAX_SCALARS, items_of, settled_item, symbols_of
from luncosim_runtime.modelica.language.zeros import drop_zero_delays, without_zero_terms
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.defaults import drop_supplied
from luncosim_runtime.modelica.translate.flat import PREFERRED, Discrete, Equation, Unknown
from luncosim_runtime.modelica.translate.latches import add_latches
from luncosim_runtime.modelica.translate.refusals import invalid, unsupported
from luncosim_runtime.modelica.translate.starts import derive_scales, derive_starts, share_starts
from luncosim_runtime.modelica.translate.symbolic import key, keys_in

_STATE_PREFERENCE = tuple(PREFERRED * it for it in range(-2, 3))  # by StateSelect
_SMALLEST_SCALE = 1e-14  # a start value below this only keeps a state off zero
_OF_A_TYPE = 1000  # the depth of a start value that only a variable's type gives


def _given_real(component: Component, pair: Pair) -> InputError:
    return invalid(f"{component.path} is Integer, and is given Real", "use `integer(...)`", pair.at.location)


class Lowering:
    def __init__(self, variables: Sequence[Component], equations: Equations, context: Context) -> None:
        self._context, self._flat, self._equations = context, context.flat, equations
        self._all = variables
        numbers = [it for it in variables if it.primitive != "String"]
        self._parameters = [parameters.stated(it, context) for it in numbers if it.variability in FIXED]
        self._variables = [it for it in numbers if it.variability not in FIXED]
        self._start_depths: dict[str, int] = {}
        self._own: set[str] = set()  # the unknowns that are not the standard library's
        self._in_connectors: set[str] = set()  # their start values are typical ones, like those of a type

    def run(self) -> None:
        flat, context = self._flat, self._context
        if sum(len(symbols_of(it, context).items) for it in self._variables) > MAX_SCALARS:
            raise unsupported(f"{flat.name} has over {MAX_SCALARS} scalar variables", "split the model", flat.at)
        definitions, rest = self._definitions()
        rest = without_zero_terms(decided_at_rest(rest, context), self._parameters, context)
        drop_zero_delays(self._parameters, context)
        equations = [Equation(it.residual, it.at.location) for it in rest]
        flat.equations += equations
        flat.initial_equations += [Equation(it.residual, it.at.location) for it in self._equations.initial]
        used = set(keys_in(*(symbolic(it.right) for it in definitions.values()), *self._expressions()))
        # What `reinit` sets is a state. If only another variable has the derivative, index reduction exchanges them.
        for state in (key(it[0]) for it in flat.reinits if key(it[0]) in context.continuous):
            used.add(key(context.rates.setdefault(state, SX.sym("rate"))))
        for component in self._variables:
            ports.add_port(component, context)
            self._add_variable(component, definitions, used)
        if len(flat.equations) + len(flat.derivative_of) > len(flat.unknowns):
            drop_supplied(flat, {it for it, pair in zip(equations, rest, strict=True) if pair.is_default})
        self._check_balance(rest, definitions)
        check_bounds(self._variables, context)
        self._add_parameters()
        self._watch_whens()
        share_starts(flat, self._start_depths)
        written = {name for name, depth in self._start_depths.items() if depth < _OF_A_TYPE}
        derive_starts(flat, self._own, written)
        own_written = (written & self._own) - self._in_connectors
        flat.written_starts += [it for it in flat.unknowns if it.name.name in own_written and not it.fixed]
        derive_scales(flat, self._own - flat.scaled)

    def _definitions(self) -> tuple[dict[int, Pair], list[Pair]]:
        context, given = self._context, self._equations.definitions
        discrete = [it for it in self._variables if it.primitive != "Real" or it.variability == "discrete"]
        owners = (it for it in discrete if not context.state(it).is_port)
        undefined = {key(it): it for each in owners for it in symbols_of(each, context).items if key(it) not in given}
        reals = any(context.owners[it][0].primitive == "Real" for it in undefined)
        found, rest = solve_discretes(self._equations.pairs, undefined, reals)
        for symbol in undefined.keys() - found.keys():
            component = context.owners[symbol][0]
            mistyped = (it for it in rest if it.type == "Real" and type(it.left) is SX and key(it.left) == symbol)
            for pair in mistyped if component.primitive == "Integer" else ():
                raise _given_real(component, pair)
            what, remedy = f"no equation decides {component.path}", "add one"
            if component.causality == "input":
                what, remedy = f"no equation decides the input {component.path}", "connect it, or give it a default"
            raise InputError(error("modelica-singular", f"{what}; {remedy}", component.at.location))
        context.continuous -= given.keys()
        for symbol, pair in (given | found).items():
            component = context.owners[symbol][0]
            if component.primitive == "Integer" and pair.type == "Real":
                raise _given_real(component, pair)
            if component.primitive == "Real" and symbol in found and context.varies(pair.right):
                what = f"{component.path} is discrete, but this changes between events"
                raise invalid(what, "assign it in a `when`", pair.at.location)
        return given | found, rest

    def _expressions(self) -> Iterator[SX]:
        yield from self._flat.expressions()
        yield from (part for it in self._flat.unknowns for part in (it.start, it.nominal))

    def _add_variable(self, component: Component, definitions: dict[int, Pair], used: set[int]) -> None:
        context, flat = self._context, self._flat
        state, own, at = context.state(component), symbols_of(component, context), component.at.location
        if state.is_port:
            flat.limits += zip(state.pre.items, own.items, strict=True) if state.pre else ()
            return
        starts = self._starts(component)
        fixed = parameters.fixed_flags(component, False, context)
        nominals, selects = (
            items_of(component, "nominal", None, context),
            items_of(component, "stateSelect", 3, context),
        )
        for index, (text, symbol) in enumerate(zip(element_names(component.path, own.shape), own.items, strict=True)):
            name, start, is_fixed = Named(text, at), symbolic(starts[index]), bool(fixed[index])
            if given := component.attributes.get("start"):
                is_own = any(it.origin is given.origin for it in component.modifiers)
                self._start_depths[text] = given.layer.instance.depth if is_own else _OF_A_TYPE
            if pair := definitions.get(key(symbol)):
                if key(symbol) in context.rates and key(context.rates[key(symbol)]) in used:
                    what = f"{text} is assigned in a `when`, and has a derivative"
                    raise invalid(what, "use `reinit`", pair.at.location)
                pre = pre_of(component, context).items[index]
                flat.discretes.append(Discrete(name, symbol, pre, symbolic(pair.right), "variable", start, is_fixed))
                continue
            select = settled_item(selects[index], context)
            preference = _STATE_PREFERENCE[int(select) - 1] if type(select) is not SX else 0
            plain = Unknown(name, symbol, start, fixed=is_fixed, preference=preference)
            self._add_unknown(component, plain, nominals[index], used)
            if state.pre and key(state.pre.items[index]) in used:
                if early := context.early_pres.get(component):
                    what = f"{text} is continuous, so its `pre` is only known in a `when`"
                    raise invalid(what, "use it in one", early.location)
                flat.limits.append((state.pre.items[index], symbol))

    def _starts(self, component: Component) -> Sequence[Scalar]:
        context = self._context
        starts = items_of(component, "start", int(isinstance(component.primitive, Enumeration)), context)
        if not is_fixed(starts, context, or_ports=True):
            what = f"the start value of {component.path} depends on a variable"
            raise invalid(what, "use an initial equation", component.attributes["start"].at.location)
        return starts

    def _add_unknown(self, component: Component, plain: Unknown, nominal: Scalar | None, used: set[int]) -> None:
        flat, name = self._flat, plain.name
        rates, symbol = [], plain.symbol
        while (symbol := self._context.rates.get(key(symbol))) is not None:
            rates.append(symbol)
        while rates and key(rates[-1]) not in used:
            rates.pop()
        given = component.attributes.get("start")
        if not component.at.source.is_standard:
            self._own.add(name.name)
        if component.owner.kind == "connector":
            self._in_connectors.add(name.name)
        if nominal is not None:
            flat.scaled.add(name.name)
        scale = SX(1) if nominal is None else ca.fabs(symbolic(nominal))
        size = ca.fabs(plain.start)
        # A state that starts far below 1 would otherwise get no error control.
        own_scale = ca.if_else(size > _SMALLEST_SCALE, ca.fmin(size, 1), 1) if rates and nominal is None else scale
        rank = plain.preference + 4 * bool(rates) + bool(given) + 2 * plain.fixed
        item = Unknown(name, plain.symbol, plain.start, own_scale, plain.fixed, bool(given), rank, bool(rates))
        if given and not given.at.source.is_standard and (depth := self._start_depths[name.name]) < _OF_A_TYPE:
            is_typical = name.name in self._in_connectors and given.layer.instance is component.owner
            at = given.at.location if rates or plain.preference >= PREFERRED else None
            item = item if is_typical else replace(item, start_depth=depth, start_at=at)
        flat.unknowns.append(item)
        for rate in rates:
            flat.derivative_of[len(flat.unknowns) - 1] = len(flat.unknowns)
            name = Named(f"der({name.name})", name.at)
            flat.unknowns.append(Unknown(name, rate, nominal=scale, preference=-1))

    def _check_balance(self, rest: Sequence[Pair], definitions: dict[int, Pair]) -> None:
        flat = self._flat
        equations, unknowns = (
            len(definitions) + it for it in (len(flat.equations), len(flat.unknowns) - len(flat.derivative_of))
        )
        if equations != unknowns:
            remedy = (
                "add an equation for each variable that lacks one, or declare it an input or a parameter"
                if equations < unknowns
                else "remove an equation, or declare the variable that it should decide"
            )
            remedy, place = (equations < unknowns and unfed_signal(self._context)) or (remedy, flat.at)
            message = f"{flat.name} has {equations} equations for {unknowns} unknowns; {remedy}"
            raise InputError(error("modelica-unbalanced", message, place))
        for pair in (it for it in rest if it.type != "Real"):
            raise invalid(
                "this equation has no discrete variable left to decide", "remove it or another", pair.at.location
            )
        states = {key(flat.unknowns[at].symbol) for at in flat.derivative_of}
        for *_, at in (it for it in flat.reinits if key(it[0]) not in states):
            raise invalid("this `reinit` sets a variable that has no derivative", "assign it in the `when`", at)

    def _add_parameters(self) -> None:
        flat, context = self._flat, self._context
        open_ones = (it for it in self._parameters if not context.state(it.component).constants)
        stated = (it for each in open_ones for it in (*each.values, *each.lowest, *each.highest) if type(it) is SX)
        used = set(keys_in(*self._expressions(), *stated))
        flat.parameters += [it for each in self._parameters for it in parameters.scalars_of(each, context, used)]
        parameters.sort(flat)
        defaults = parameters.Defaults(flat, context)
        flat.declared += [it for each in self._all for it in ports.declared(each, defaults, context)]

    def _watch_whens(self) -> None:
        flat, context, assignments = self._flat, self._context, self._equations.assignments
        mentioned = set(keys_in(*(it.residual for it in flat.initial_equations)))
        variables = [it for it in flat.discretes if key(it.symbol) in context.owners]
        initialised = {key(it.symbol) for it in variables if not mentioned.isdisjoint((key(it.symbol), key(it.pre)))}
        reals = {
            key(it.symbol): owner
            for it in variables
            if (owner := context.owners[key(it.symbol)][0]).primitive == "Real"
        }
        quantities = {it: owner for it, owner in reals.items() if ports.unit_of(owner, context) not in ("", "1")}
        unstarted = {it for it, owner in quantities.items() if "start" not in owner.attributes}
        add_latches(flat, assignments, reals, unstarted - initialised)
        excused = {key(active) for it in initialised for active, _ in assignments.get(it, ())}
        whens.refuse_missed_starts(flat, self._equations.branches, excused)
        open_ones = {it: made for it, made in assignments.items() if it not in initialised}
        whens.note_missed_starts(flat, self._equations.branches, open_ones)
