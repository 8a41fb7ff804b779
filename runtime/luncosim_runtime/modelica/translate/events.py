"""A DAE's conditions, discrete equations and event actions."""

from collections.abc import Callable, Container
from functools import partial
from math import prod

import casadi as ca
from casadi import SX

from luncosim_core.diagnostics import InputError, error
from luncosim_runtime.modelica.program import ActionKind, Named
from luncosim_runtime.modelica.translate.dae import Dae, Json, invalid, tagged, unsupported
from luncosim_runtime.modelica.translate.defaults import DEFAULT_SUFFIX
from luncosim_runtime.modelica.translate.expressions import Evaluator, Scope
from luncosim_runtime.modelica.translate.flat import Check, Discrete, Flat
from luncosim_runtime.modelica.translate.latches import Assignment, add_latches, add_missed_start
from luncosim_runtime.modelica.translate.spans import holds_over_one_span, is_sure_at_start
from luncosim_runtime.modelica.translate.symbolic import (
    AFFINE,
    FALSE,
    TRUE,
    any_of,
    both,
    choose,
    degrees,
    either,
    key,
    keys_in,
    substitute,
)
from luncosim_runtime.modelica.translate.tensors import Tensor

_ACTION_KINDS: dict[str, ActionKind] = {"assert": "error", "warning": "warning", "terminate": "terminate"}


def family(dae: Dae, structure: Json, body: int, scope: Scope, evaluate: Callable[[int, Scope], Tensor]) -> list[SX]:
    """The scalars of an equation body, which may stand for a for-loop over it, or for its elements, or for both."""
    if structure is None:
        return evaluate(body, scope).numbers
    view, detail = tagged(structure["scalar_view"])
    domain = structure["domain"]
    axes = dae.axes(domain)
    looped = detail["binder_count"] if detail else len(axes) if view == "BinderSubstitution" else 0
    points = list(dae.points(domain))[:: prod(map(len, axes[looped:])) or 1]
    return [item for point in points for item in evaluate(body, scope.at_point(domain, point)).numbers]


class Events:
    def __init__(self, dae: Dae, flat: Flat, evaluator: Evaluator) -> None:
        self._dae = dae
        self._flat = flat
        self._evaluator = evaluator
        self._conditions = dae.storage["conditions"]
        self._scopes = {True: Scope(events=True), False: Scope(events=False)}
        self._levels: dict[int, SX] = {}
        self._edges: dict[int, SX] = {}
        self._samples: dict[int, SX] = {}
        self._outranked_by: dict[int, int] = {}
        self._assignments: dict[int, list[Assignment]] = {}
        self._whens: list[tuple[Json, SX]] = []  # each activation by a `when`, and whether it is active

    def lower(
        self,
        own: Callable[[str, int], Tensor],
        define: Callable[[int, list[SX]], None],
        has_start: Callable[[int], bool],
        initial_values: Container[int],
    ) -> None:
        """`own` gives a variable's value or `pre` symbols. `define` takes a discrete variable's definition."""
        storage = self._dae.storage
        self._rank_branches()
        discrete = [at for at, variable in enumerate(storage["variables"]) if variable["role"].startswith("discrete")]
        definitions = {
            key(now): pre
            for at in discrete
            for now, pre in zip(own("value", at).items, own("pre", at).items, strict=True)
        }
        # Each assignment overrides those before it. The branches of a value come best first.
        for equation in storage["discrete_real_equations"]:
            self._assign_real(equation, definitions)
        for owner in storage["discrete_value_owners"]:
            for branch in reversed(owner["branches"]):
                activation = tagged(branch["activation"])[1]
                active, evaluate = self._activate(activation)
                scope = self._scopes[not self._is_when(activation)]
                for target, entry in zip(owner["targets"], branch["values"], strict=True):
                    values = family(self._dae, owner.get("structure"), entry["value"], scope, evaluate)
                    self._assign(definitions, own("value", target), active, values)
        for transaction in storage["model_event_transactions"]:
            for step in transaction["steps"]:
                active, evaluate = self._activate(step)
                for entry in step["definitions"]:
                    values = evaluate(entry["value"], self._scopes[not self._is_when(step)]).numbers
                    self._assign(definitions, own("value", entry["target"]["variable"]), active, values)
        self._supply_defaults(discrete, own, definitions)
        for at in discrete:
            define(at, [definitions[key(symbol)] for symbol in own("value", at).items])
        mentioned = set(keys_in(*(equation.residual for equation in self._flat.initial_equations)))
        initialised = {
            key(now)
            for at in discrete
            for now, pre in zip(own("value", at).items, own("pre", at).items, strict=True)
            if at in initial_values or key(now) in mentioned or key(pre) in mentioned
        }
        reals = [at for at in discrete if storage["variables"][at]["role"] == "discrete_real"]
        keys = {key(symbol) for at in reals for symbol in own("value", at).items}
        quantities = (at for at in reals if (storage["variables"][at]["attributes"].get("unit") or "1") != "1")
        unstarted = {key(symbol) for at in quantities if not has_start(at) for symbol in own("value", at).items}
        add_latches(self._flat, self._assignments, keys, unstarted - initialised)
        for action in storage["event_actions"]:
            self._act(action, own)
        self._refuse_missed_starts(initialised)
        self._note_missed_starts(initialised)

    def _note_missed_starts(self, initialised: set[int]) -> None:
        """A `when` whose condition holds at the start does not fire then. That matters if it would change a value."""
        variables = {key(item.symbol): item for item in self._flat.discretes}
        uses = {key(active): use for use, active in self._whens}
        for symbol in (it for it in self._assignments if it in variables and it not in initialised):
            item, made = variables[symbol], self._assignments[symbol]
            unassigned = ca.logic_not(any_of(active for active, _ in made))
            for active, value in (it for it in made if key(it[0]) in uses):
                trigger, guard = uses[key(active)]["trigger"], uses[key(active)]["guard"]
                entry = self._conditions[trigger]
                if tagged(entry["node"])[0] in ("initial", "clock") or self._dae.is_standard(entry["provenance"]):
                    continue
                holds = both(self.level(trigger), self.level(guard))
                while (trigger := self._outranked_by.get(trigger, -1)) >= 0:
                    holds = both(holds, ca.logic_not(self.level(trigger)))
                missed = both(both(holds, unassigned), ca.ne(value, item.symbol))
                name = Named(item.name.name, self._dae.locate(entry["provenance"]))
                add_missed_start(self._flat, name, missed, active)

    def _refuse_missed_starts(self, initialised: set[int]) -> None:
        """A `when` that can never fire, unless the model sees to the start itself. A scene's parameters may decide."""
        flat = self._flat
        covered = {key(active) for symbol in initialised for active, _ in self._assignments.get(symbol, ())}
        excused = {use["trigger"] for use, active in self._whens if key(active) in covered}
        constants = {key(item.symbol) for item in flat.parameters}
        definitions = {key(item.symbol): item.definition for item in flat.discretes}
        for trigger, guard in dict.fromkeys((use["trigger"], use["guard"]) for use, _ in self._whens):
            entry = self._conditions[trigger]
            if (
                trigger in excused
                or tagged(entry["node"])[0] == "any_rise"
                or self._dae.is_standard(entry["provenance"])
            ):
                continue
            if holds_over_one_span(self.level(trigger), flat.time, constants, definitions):
                missed = both(flat.initial, both(self.level(trigger), self.level(guard)))
                while (trigger := self._outranked_by.get(trigger, -1)) >= 0:
                    missed = both(missed, ca.logic_not(self._edge(trigger)))
                what = "this `when` can never fire, since its condition holds from the start"
                remedy, at = "use `when initial()` or `if`", self._dae.locate(entry["provenance"])
                if is_sure_at_start(missed, flat):
                    raise invalid(what, remedy, at)
                flat.checks.append(Check("error", missed, (f"{what}; {remedy}",), at, momentary=True))

    def _supply_defaults(
        self, discrete: list[int], own: Callable[[str, int], Tensor], definitions: dict[int, SX]
    ) -> None:
        """rumoca lets a component's discrete input go without an equation."""
        variables = self._dae.storage["variables"]
        named = {variables[at]["name"]: at for at in discrete}
        for name, at in named.items():
            value, pre = own("value", at), own("pre", at)
            if "Input" not in self._dae.flat["variables"].get(name, {}).get("causality", ""):
                continue
            if any(ca.is_equal(definitions[key(now)], old) for now, old in zip(value.items, pre.items, strict=True)):
                if name + DEFAULT_SUFFIX not in named:
                    message = f"no equation decides the input {name}; connect it, or give it a default"
                    raise InputError(
                        error("modelica-singular", message, self._dae.locate(variables[at]["declaration"]))
                    )
                self._assign(definitions, value, TRUE, own("value", named[name + DEFAULT_SUFFIX]).numbers)

    def level(self, index: int) -> SX:
        """Whether a condition holds."""
        if index not in self._levels:
            self._levels[index] = self._evaluate_condition(*tagged(self._conditions[index]["node"]))
        return self._levels[index]

    def _evaluate_condition(self, kind: str, detail: Json) -> SX:
        match kind:
            case "initial":
                return self._flat.initial
            case "always" | "quotient_owner":
                return TRUE
            case "relation":
                detail = self._dae.storage["relations"][detail]["relation"]["expression"]
                return self._evaluator.value(detail, self._scopes[True]).item
            case "discrete":
                return self._evaluator.value(detail, self._scopes[True]).item
            case "clock":
                return self._sample(detail)
            case "not":
                return ca.logic_not(self.level(detail))
        return (both if kind == "and" else either)(self.level(detail["lhs"]), self.level(detail["rhs"]))

    def _sample(self, index: int) -> SX:
        """True in the first pass of an event at which a sample is due. A counter of samples taken ends that."""
        if index not in self._samples:
            clock = self._dae.storage["clocks"][index]
            name = Named("sample", self._dae.locate(clock["provenance"]))
            kind, schedule = tagged(clock["kind"])
            if kind != "periodic":
                raise unsupported("an event clock is not supported", "use a `when` with the same condition", name.at)
            period, phase = (
                schedule["lattice"][part]["num"] / schedule["lattice"][part]["den"] for part in ("period", "phase")
            )
            phase = phase % period if phase < 0 else phase
            taken, before = SX.sym("samples"), SX.sym("pre")
            due = both(ca.logic_not(self._flat.initial), self._flat.clock_time >= phase + before * period)
            self._flat.discretes.append(Discrete(name, taken, before, before + due, "variable", fixed=True))
            self._flat.next_samples.append(phase + taken * period)
            self._samples[index] = due
        return self._samples[index]

    def _edge(self, index: int) -> SX:
        """Whether a condition has just become true. During initialisation, only those on `initial()` have."""
        if index not in self._edges:
            entry, initial = self._conditions[index], self._flat.initial
            kind, detail = tagged(entry["node"])
            if kind == "always":
                edge = TRUE
            elif kind == "any_rise":
                edge = either(self._edge(detail["lhs"]), self._edge(detail["rhs"]))
            elif kind == "clock":
                edge = self.level(index)
            else:
                level, now, before = self.level(index), SX.sym("condition"), SX.sym("pre")
                name = Named(self._dae.spelling(entry["provenance"]), self._dae.locate(entry["provenance"]))
                self._flat.discretes.append(Discrete(name, now, before, level, "condition"))
                at_start = level if key(initial) in keys_in(level) else FALSE
                edge = choose(initial, at_start, both(now, ca.logic_not(before)))
            self._edges[index] = edge
        return self._edges[index]

    def _is_when(self, activation: Json) -> bool:
        return activation is not None and self._conditions[activation["trigger"]]["node"] != "always"

    def _rank_branches(self) -> None:
        """Link each `elsewhen` to the branch before it. The DAE leaves that out for Real variables and actions."""
        storage = self._dae.storage
        branches = [branch for owner in storage["discrete_value_owners"] for branch in owner["branches"]]
        uses = [tagged(entry["activation"])[1] for entry in (*storage["discrete_real_equations"], *branches)]
        uses += [step for transaction in storage["model_event_transactions"] for step in transaction["steps"]]
        latest: dict[tuple[int, int], int] = {}
        for trigger in sorted({use["trigger"] for use in (*uses, *storage["event_actions"]) if self._is_when(use)}):
            provenance = self._conditions[trigger]["provenance"]
            source, (ordinal, keyword) = provenance["span"]["source"], self._dae.when_keyword(provenance)
            if keyword == "elsewhen" and (source, ordinal - 1) in latest:
                self._outranked_by[trigger] = latest[source, ordinal - 1]
            latest[source, ordinal] = trigger

    def _activate(self, activation: Json) -> tuple[SX, Callable[[int, Scope], Tensor]]:
        """When a branch is active, and how to evaluate what is in it."""
        active = TRUE
        if activation is not None:
            trigger = activation["trigger"]
            active = self._edge(trigger)
            if activation["guard"] != trigger:
                active = both(active, self.level(activation["guard"]))
            while (trigger := self._outranked_by.get(trigger)) is not None:
                active = both(active, ca.logic_not(self._edge(trigger)))
        if self._is_when(activation):
            self._whens.append((activation, active))
        return active, partial(self._evaluator.guarded, guard=active, momentary=self._is_when(activation))

    def _assign_real(self, equation: Json, definitions: dict[int, SX]) -> None:
        """The DAE has a residual for a discrete Real. The variable that it defines is on its left."""
        activation = tagged(equation["activation"])[1]
        active, evaluate = self._activate(activation)
        scope = self._scopes[not self._is_when(activation)]
        node = self._dae.nodes[equation["residual"]]
        if node.kind == "binary" and node.fields["operator"] == "subtract":
            left, right = (evaluate(node.fields[side], scope) for side in ("lhs", "rhs"))
            for target, value in ((left, right), (right, left)):
                if all(key(item) in definitions for item in target.items):
                    self._assign(definitions, target, active, value.numbers)
                    return
        for residual in evaluate(equation["residual"], scope).numbers:
            targets = [symbol for symbol in ca.symvar(residual) if key(symbol) in definitions]
            if len(targets) != 1 or degrees([residual], targets) != [AFFINE]:
                at = self._dae.locate(equation["provenance"])
                raise unsupported("this discrete equation is implicit", "write it as `variable = expression`", at)
            value = -substitute([residual], targets, [FALSE])[0] / ca.jacobian(residual, targets[0])
            self._assign(definitions, Tensor((), targets), active, [value])

    def _act(self, action: Json, own: Callable[[str, int], Tensor]) -> None:
        kind, detail = tagged(action["kind"])
        active, evaluate = self._activate(action)
        at, scope = self._dae.locate(action["provenance"]), self._scopes[False]
        if kind == "reinitialize":
            states = own("value", detail["state"])
            values = evaluate(detail["value"], scope).spread(states.shape)
            self._flat.reinits += [(x, active, new, at) for x, new in zip(states.items, values.items, strict=True)]
            return
        if kind == "warning":
            active = both(active, ca.logic_not(evaluate(detail["condition"], scope).item))
        message = self._evaluator.message(detail["message"], scope)
        momentary = self._is_when(action) or key(self._flat.initial) in keys_in(active)
        self._flat.checks.append(Check(_ACTION_KINDS[kind], active, message, at, momentary))

    def _assign(self, definitions: dict[int, SX], target: Tensor, active: SX, values: list[SX]) -> None:
        values = values * len(target.items) if len(values) == 1 else values
        for symbol, value in zip(target.items, values, strict=True):
            definitions[key(symbol)] = choose(active, value, definitions[key(symbol)])
            self._assignments.setdefault(key(symbol), []).append((active, value))
