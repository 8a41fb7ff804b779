"""The initial problem: the model's equations, its initial equations, and start values for whatever is left open."""

from collections.abc import Sequence

import casadi as ca
from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.translate.flat import Check, Discrete, Equation, Flat, Unknown
from luncosim_runtime.modelica.translate.graphs import Matching
from luncosim_runtime.modelica.translate.solving import Incidence, Pass, order_discretes, solve
from luncosim_runtime.modelica.translate.starts import check_rival_starts
from luncosim_runtime.modelica.translate.symbolic import (
    FALSE,
    TRUE,
    Substitution,
    both,
    key,
    keys_in,
    minus,
    substitute,
    substitute_each,
)

_REDUNDANCY_TOLERANCE, _REDUNDANCY_SHARE = 1e-8, 1e-4


class InitialProblem(Struct, frozen=True):
    evaluation: Pass
    defined: list[Discrete]  # the discretes that have a definition in force; the others equal their `pre`
    at_start: Substitution

    def express(self, expressions: Sequence[SX]) -> list[SX]:
        return substitute_each(expressions, self.at_start, *self.evaluation.substitutions)


def initial_problem(flat: Flat) -> InitialProblem:
    """Also adds a check to the model for each initial condition or start value that others have already decided."""
    held = [item for item in flat.discretes if item.kind != "variable"]
    old = [flat.initial, *(item.pre for item in held), *(limit for limit, _ in flat.limits)]
    new = [TRUE, *(item.symbol for item in held), *(variable for _, variable in flat.limits)]
    unknowns, required = list(flat.unknowns), list(flat.equations)
    conditions = list(flat.initial_equations)
    defined: list[Discrete] = []
    for item, definition in zip(
        flat.discretes, substitute([d.definition for d in flat.discretes], old, new), strict=True
    ):
        if item.kind == "variable":
            unknowns.append(Unknown(item.name, item.pre, item.start, fixed=item.fixed))
        if ca.is_equal(definition, item.pre):
            unknowns.append(Unknown(item.name, item.symbol, item.start))
            required.append(Equation(item.symbol - item.pre, item.name.at))
        else:
            defined.append(replace(item, definition=definition))
    conditions = _through_copies(conditions, defined)
    for delay in flat.delays:
        unknowns.append(Unknown(delay.name, delay.symbol))
        required.append(Equation(delay.symbol - delay.source, delay.name.at))
    for parameter in flat.parameters:
        if parameter.free:
            unknowns.append(
                Unknown(parameter.name, parameter.symbol, parameter.value, fixed=parameter.bound, has_start=True)
            )

    def start_equation(unknown: Unknown) -> Equation:
        return Equation(minus(unknown.symbol, unknown.start), unknown.name.at)

    flat.unstarted += [it.name for it in flat.unknowns if it.fixed and it.differentiated and not it.has_start]
    fixed = dict(enumerate((it for it in unknowns if it.fixed), len(required) + len(conditions)))
    conditions += map(start_equation, fixed.values())
    states = [flat.unknowns[at] for at in flat.derivative_of]
    # A start value that the author gave to a differentiated variable counts even if it is not a state any more.
    authored = [unknown for unknown in flat.unknowns if unknown.has_start and unknown.differentiated]
    authored += [unknown for unknown in flat.unknowns if unknown.start_at and not unknown.differentiated]
    # The user's come before the standard library's, and those nearer the top first.
    authored.sort(key=lambda it: (not it.start_at, it.start_depth, key(it.symbol) in flat.dummies))
    open_ones = (*authored, *states, *unknowns[len(flat.unknowns) :])
    # What is fixed has its start value among the conditions already.
    places = [at for at, unknown in enumerate(open_ones) if not unknown.fixed]
    optional = [start_equation(open_ones[at]) for at in places]

    candidates = [*required, *conditions, *optional]
    at_start = Substitution(old, new)
    residuals = substitute_each([equation.residual for equation in candidates], at_start, _unaliased(flat))
    candidates = [Equation(residual, equation.at) for residual, equation in zip(residuals, candidates, strict=True)]
    matching = Matching(Incidence(candidates, unknowns))
    equations = []
    first = len(required) + len(conditions)
    stated = {
        at: it for at, place in enumerate(places, first) if place < len(authored) and (it := authored[place]).start_at
    }
    for at, equation in enumerate(candidates):
        if (len(matching.equation_of) < len(unknowns) and matching.add(at)) or at < len(required):
            equations.append(equation)
            place = places[index] if (index := at - first) >= 0 else -1
            if len(authored) <= place < len(authored) + len(states) and not open_ones[place].has_start:
                flat.unstarted.append(open_ones[place].name)
        elif at < first:
            flat.checks.append(_redundancy_check(flat, equation, fixed.get(at)))
    solution, taken = solve(equations, unknowns, flat.aliases), set(equations)
    guessed = {key(it.symbol) for it in solution.tears}
    lost = {at: it for at, it in stated.items() if candidates[at] not in taken}
    for (at, loser), value in zip(lost.items(), solution.express([it.symbol for it in lost.values()]), strict=True):
        matching.add(at)  # this fails again, and finds the equations that decide it
        deciding = sorted(matching.equation_of[it] for it in matching.visited)
        is_guess = not guessed.isdisjoint(keys_in(value)) or any(len(required) <= it < first for it in deciding)
        if not is_guess and (rivals := [stated[it] for it in deciding if it in stated]):
            check_rival_starts(flat, loser, rivals)
    flat.other_uses += [it.residual for it in equations[len(required) :]]
    problem = InitialProblem(order_discretes(defined, solution), defined, at_start)
    spare = (open_ones[place] for at, place in enumerate(places, first) if candidates[at] not in taken)
    flat.steady += _steady(flat, problem, {key(it.symbol) for it in spare if it.has_start})
    return problem


def _steady(flat: Flat, problem: InitialProblem, spare: set[int]) -> list[tuple[Unknown, SX, Location]]:
    """`spare` are the unknowns whose start values decide nothing."""
    asked = {symbol: it.at for it in flat.initial_equations for symbol in keys_in(it.residual)}
    pairs = [(flat.unknowns[state], key(flat.unknowns[rate].symbol)) for state, rate in flat.derivative_of.items()]
    if not (anywhere := next((asked[rate] for _, rate in pairs if rate in asked), None)):
        return []
    states = [
        (state, asked.get(rate, anywhere))
        for state, rate in pairs
        if state.differentiated and key(state.symbol) in spare and key(state.symbol) not in asked
        if rate in asked or key(state.symbol) not in flat.dummies
    ]
    evaluation = problem.evaluation
    guessed = {key(it.symbol) for it in evaluation.solution.tears}
    guessed.update(key(problem.defined[at].symbol) for at in evaluation.guessed)
    values = problem.express([it.symbol for it, _ in states])
    return [
        (it, value, at) for (it, at), value in zip(states, values, strict=True) if guessed.isdisjoint(keys_in(value))
    ]


def _redundancy_check(flat: Flat, equation: Equation, fixed: Unknown | None) -> Check:
    """That a condition which the others have decided holds. A tiny start value is held to a share of itself."""
    what, slack, at = "this initial condition", SX(_REDUNDANCY_TOLERANCE), equation.at
    if fixed:
        what, size, at = f"the fixed start of {fixed.name.name}", ca.fabs(fixed.start), fixed.start_at or at
        slack = ca.if_else(size > 0, ca.fmin(slack, _REDUNDANCY_SHARE * size), slack)
    broken = both(flat.initial, ca.logic_not(ca.fabs(equation.residual) <= slack))
    message = (f"{what} contradicts the others by ", equation.residual, "; remove one of them")
    return Check("error", broken, message, at, momentary=True)


def _through_copies(conditions: list[Equation], defined: Sequence[Discrete]) -> list[Equation]:
    """A condition on a discrete variable that only copies another is one on that other, such as on its `pre`."""
    copies = {key(it.symbol): it for it in defined if it.kind == "variable" and it.definition.is_symbolic()}
    residuals = [it.residual for it in conditions]
    while used := [copies.pop(it) for it in keys_in(*residuals) if it in copies]:
        residuals = substitute(residuals, [it.symbol for it in used], [it.definition for it in used])
    return [Equation(residual, it.at) for residual, it in zip(residuals, conditions, strict=True)]


def _unaliased(flat: Flat) -> Substitution:
    return Substitution([alias for alias, _ in flat.aliases], [value for _, value in flat.aliases])


def initial_guesses(flat: Flat, problem: InitialProblem) -> tuple[list[SX], list[SX]]:
    """Where the iterations start: the tears, and the discretes that are in loops."""
    guessed = [problem.defined[at] for at in problem.evaluation.guessed]
    guesses = [tear.start for tear in problem.evaluation.solution.tears]
    guesses += [item.definition if item.kind == "switch" else item.start for item in guessed]
    starts = [(item.symbol, item.start) for item in flat.unknowns] + [(item.symbol, FALSE) for item in flat.delays]
    starts += [(symbol, item.start) for item in flat.discretes for symbol in (item.symbol, item.pre)]
    starts += [(slot, FALSE) for slot in flat.pieces]
    if guesses:
        guesses = substitute_each(guesses, _unaliased(flat), Substitution(*zip(*starts, strict=True)))
        guesses = substitute(guesses, [flat.initial], [TRUE])
    split = len(guesses) - len(guessed)
    return guesses[:split], guesses[split:]
