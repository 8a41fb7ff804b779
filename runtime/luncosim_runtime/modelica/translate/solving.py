"""Sorting equations into assignments and loops, and ordering the discrete definitions among them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import casadi as ca
from casadi import SX
from msgspec import Struct

from luncosim_core.diagnostics import InputError, error
from luncosim_runtime.modelica.translate.flat import Discrete, Equation, Unknown
from luncosim_runtime.modelica.translate.graphs import Matching, components
from luncosim_runtime.modelica.translate.linear import factorise, jacobian_rows
from luncosim_runtime.modelica.translate.refusals import unsupported
from luncosim_runtime.modelica.translate.symbolic import (
    AFFINE,
    FALSE,
    Substitution,
    column,
    degrees,
    dependencies,
    key,
    keys_in,
    resolve,
    scalars,
    substitute,
    substitute_each,
    vector_degrees,
)

MAX_NONLINEAR_LOOP = 500
# Tearing leaves a dense system, so a long linear loop is cheaper as the sparse one that it is.
_MAX_TORN_LINEAR_LOOP = 40


class Incidence:
    """The unknowns in each equation, by position. Both lists may grow."""

    def __init__(self, equations: Sequence[Equation], unknowns: Sequence[Unknown]) -> None:
        self._equations = equations
        self._unknowns = unknowns
        self._positions: dict[int, int] = {}
        self._rows = dict(enumerate(dependencies([it.residual for it in equations], [it.symbol for it in unknowns])))

    def __call__(self, equation: int) -> list[int]:
        if equation not in self._rows:
            for at in range(len(self._positions), len(self._unknowns)):
                self._positions[key(self._unknowns[at].symbol)] = at
            used = keys_in(self._equations[equation].residual)
            self._rows[equation] = sorted(self._positions[symbol] for symbol in used if symbol in self._positions)
        return self._rows[equation]


def match_all(
    matching: Matching, equations: Sequence[Equation], unknowns: Sequence[Unknown], wanted: Iterable[int]
) -> None:
    surplus = [equation for at, equation in enumerate(equations) if not matching.add(at)]
    problems = [
        error("modelica-singular", "this equation has no unknown left to decide; remove it or another", equation.at)
        for equation in surplus[:3]
    ]
    for name in [unknowns[at].name for at in wanted if at not in matching.equation_of][:3]:
        problems.append(error("modelica-singular", f"no equation decides {name.name}; add one", name.at))
    if problems:
        raise InputError(*problems)


@dataclass(frozen=True)
class Solution:
    """Every unknown in terms of what is known and of the tears, which make the residuals zero."""

    solved: list[SX] = field(default_factory=list)
    values: list[SX] = field(default_factory=list)
    tears: list[Unknown] = field(default_factory=list)
    residuals: list[SX] = field(default_factory=list)
    loops: list[range] = field(default_factory=list)  # the tears of each nonlinear loop

    def express(self, expressions: Sequence[SX]) -> list[SX]:
        return substitute_each(expressions, self.substitution)

    @cached_property
    def substitution(self) -> Substitution:
        return Substitution(self.solved, self.values)


def solve(equations: Sequence[Equation], unknowns: Sequence[Unknown], aliases: Sequence[tuple[SX, SX]]) -> Solution:
    """The aliases are in no equation."""
    incidence = Incidence(equations, unknowns)
    matching = Matching(incidence)
    match_all(matching, equations, unknowns, range(len(unknowns)))
    solution = Solution()
    needs = [[matching.equation_of[at] for at in incidence(row)] for row in range(len(equations))]
    residuals, own = [it.residual for it in equations], [unknowns[matching.unknown_of[it]] for it in range(len(needs))]
    blocks = components(needs)
    formulas = _isolate([rows[0] for rows in blocks if len(rows) == 1], needs, residuals, [it.symbol for it in own])
    for block in blocks:
        if block[0] in formulas:
            solution.solved.append(own[block[0]].symbol)
            solution.values.append(formulas[block[0]])
        else:
            _solve_block([residuals[row] for row in block], [own[row] for row in block], solution)
    solution.solved.extend(alias for alias, _ in aliases)
    solution.values.extend(value for _, value in aliases)
    solution.values[:] = resolve(solution.solved, solution.values)
    solution.residuals[:] = substitute(solution.residuals, solution.solved, solution.values)
    return solution


def _isolate(
    rows: Sequence[int], needs: Sequence[Sequence[int]], residuals: Sequence[SX], symbols: Sequence[SX]
) -> dict[int, SX]:
    """A formula for the symbol of each row that is affine in it. Each row comes after those whose symbols it needs."""
    # Rows that do not use each other's symbols are solved together.
    batch_of: dict[int, int] = {}
    batches: dict[int, list[int]] = {}
    for row in rows:
        taken = set(map(batch_of.get, needs[row]))
        batch_of[row] = batch = next(it for it in range(len(taken) + 1) if it not in taken)
        batches.setdefault(batch, []).append(row)
    formulas: dict[int, SX] = {}
    for members in batches.values():
        whole, unknown = column(residuals[row] for row in members), column(symbols[row] for row in members)
        slopes = ca.densify(ca.jtimes(whole, unknown, SX.ones(len(members))))
        values = scalars(-ca.substitute(whole, unknown, SX.zeros(len(members))) / slopes)
        found = zip(members, values, vector_degrees(whole, unknown), strict=True)
        formulas |= {row: value for row, value, degree in found if degree <= AFFINE}
    return formulas


def _solve_linear(residuals: Sequence[SX], symbols: Sequence[SX]) -> list[SX]:
    constants = substitute(residuals, symbols, [FALSE] * len(symbols))
    return factorise(jacobian_rows(residuals, symbols)).solve([-constant for constant in constants])


def _solve_block(residuals: list[SX], unknowns: list[Unknown], solution: Solution) -> None:
    if len(unknowns) <= _MAX_TORN_LINEAR_LOOP:
        _solve_loop(residuals, unknowns, solution)
        return
    aliases = _aliases(residuals, unknowns)
    dropped, used = [unknowns[place].symbol for _, place in aliases], dict(aliases)
    formulas, places = _assigned(aliases, residuals, [it.symbol for it in unknowns]), set(used.values())
    rest = substitute([it for row, it in enumerate(residuals) if row not in used], dropped, resolve(dropped, formulas))
    _solve_loop(rest, [it for place, it in enumerate(unknowns) if place not in places], solution)
    solution.solved.extend(dropped)
    solution.values.extend(formulas)


def _aliases(residuals: Sequence[SX], unknowns: Sequence[Unknown]) -> list[tuple[int, int]]:
    """Assignments (equation, unknown) in order, by equations that only add or subtract two of the unknowns."""
    symbols = [unknown.symbol for unknown in unknowns]
    partners: list[list[tuple[int, int]]] = [[] for _ in unknowns]
    kinds = zip(jacobian_rows(residuals, symbols), degrees(residuals, symbols), strict=True)
    for row, (entries, degree) in enumerate(kinds):
        if len(entries) == 2 and degree == AFFINE and all(map(_is_unit, entries.values())):
            first, second = entries
            partners[first].append((row, second))
            partners[second].append((row, first))
    assignments, seen = [], set[int]()
    # The one that stays may become a tear, which starts from its own start value.
    for kept in sorted(range(len(unknowns)), key=lambda at: not unknowns[at].has_start):
        waiting = [] if kept in seen else [kept]
        seen.add(kept)
        while waiting:
            for row, other in partners[waiting.pop()]:
                if other not in seen:
                    seen.add(other)
                    waiting.append(other)
                    assignments.append((row, other))
    return assignments


def _is_unit(entry: SX) -> bool:
    return bool(entry.is_one() or entry.is_minus_one())


def _assigned(assignments: Sequence[tuple[int, int]], residuals: Sequence[SX], symbols: Sequence[SX]) -> list[SX]:
    """The formula of each."""
    own, wanted = [residuals[row] for row, _ in assignments], [symbols[place] for _, place in assignments]
    formulas = _isolate(range(len(own)), dependencies(own, wanted), own, wanted)
    return [formulas[at] for at in range(len(own))]


def _solve_loop(residuals: list[SX], unknowns: list[Unknown], solution: Solution) -> None:
    symbols = [unknown.symbol for unknown in unknowns]
    linear = max(degrees(residuals, symbols)) <= AFFINE
    if not linear and len(symbols) > MAX_NONLINEAR_LOOP:
        what = f"{unknowns[0].name.name} is in a nonlinear loop of over {MAX_NONLINEAR_LOOP} unknowns"
        raise unsupported(what, "break the loop with a state", unknowns[0].name.at)
    whole = len(symbols) == 1 or (linear and len(symbols) > _MAX_TORN_LINEAR_LOOP)
    assignments, torn = ([], list(range(len(symbols)))) if whole else _tear(residuals, unknowns, linear)
    inner = [symbols[place] for _, place in assignments]
    formulas = _assigned(assignments, residuals, symbols)
    used = {row for row, _ in assignments}
    remaining = [residual for row, residual in enumerate(residuals) if row not in used]
    tears = [symbols[place] for place in torn]
    closed = substitute(remaining, inner, resolve(inner, formulas)) if inner else remaining
    if linear or max(degrees(closed, tears)) <= AFFINE:
        solution.solved.extend(tears)
        solution.values.extend(_solve_linear(closed, tears))
    else:
        solution.loops.append(range(len(solution.tears), len(solution.tears) + len(torn)))
        solution.tears.extend(unknowns[place] for place in torn)
        solution.residuals.extend(remaining)
    solution.solved.extend(inner)
    solution.values.extend(formulas)


def _tear(residuals: list[SX], unknowns: list[Unknown], linear: bool) -> tuple[list[tuple[int, int]], list[int]]:
    """Assignments (equation, unknown) in order, and the unknowns that must be given for them.

    Only a coefficient of one is assigned through. Any other could be zero in some mode, or amplify rounding.
    """
    symbols = [unknown.symbol for unknown in unknowns]
    open_rows = {row: set(places) for row, places in enumerate(dependencies(residuals, symbols))}
    solvable = [
        {
            place
            for place, entry in row.items()
            if _is_unit(entry) and (degree == AFFINE or degrees([residual], [symbols[place]]) == [AFFINE])
        }
        for residual, row, degree in zip(
            residuals, jacobian_rows(residuals, symbols), degrees(residuals, symbols), strict=True
        )
    ]
    assignments: list[tuple[int, int]] = []
    torn: list[int] = []
    while open_rows := {row: places for row, places in open_rows.items() if places}:
        ready = next((row for row, places in open_rows.items() if len(places) == 1 and places <= solvable[row]), None)
        if ready is None:
            uses = Counter(place for places in open_rows.values() for place in places)
            frees = Counter(
                place
                for row, places in open_rows.items()
                for place in places
                if len(places) == 2 and places - {place} <= solvable[row]
            )
            # Newton's method starts from the tears' start values, so an authored one matters most.
            known = max(uses, key=lambda at: (not linear and unknowns[at].has_start, frees[at], uses[at], -at))
            torn.append(known)
        else:
            (known,) = open_rows[ready]
            assignments.append((ready, known))
        for places in open_rows.values():
            places.discard(known)
    return assignments, torn


class Pass(Struct, frozen=True):
    """One evaluation of the discrete definitions. Those in a loop enter as guesses, under their own symbols."""

    solution: Solution
    definitions: Substitution  # of those that are not guessed
    memory: list[SX]  # the new value of each definition
    guessed: list[int]
    next_guesses: list[SX]

    def express(self, expressions: Sequence[SX]) -> list[SX]:
        return substitute_each(expressions, *self.substitutions)

    @property
    def substitutions(self) -> tuple[Substitution, ...]:
        return self.solution.substitution, self.definitions


def order_discretes(discretes: Sequence[Discrete], solution: Solution) -> Pass:
    symbols = [discrete.symbol for discrete in discretes]
    definitions = solution.express([discrete.definition for discrete in discretes])
    count = len(symbols)
    needs = dependencies([*definitions, *solution.residuals], [*symbols, *(tear.symbol for tear in solution.tears)])
    for loop in solution.loops:
        for tear in loop:
            needs[count + tear] += [count + other for other in loop]
    guessed: set[int] = set()
    lagging: set[int] = set()

    def blocks() -> list[list[int]]:
        return components([[need for need in row if need not in guessed] for row in needs])

    for kinds in (("switch",), ("variable", "condition")):
        for block in blocks():
            members = [at for at in block if at < count]
            if len(block) > 1 or (block[0] in needs[block[0]] and block[0] not in guessed):
                cut = {at for at in members if discretes[at].kind in kinds}
                guessed |= cut
                # A `when` may undo the relation that fired it. That relation then changes in the next pass.
                if "switch" in kinds and any(discretes[at].kind == "condition" for at in members):
                    lagging |= cut
    order = [at for block in blocks() for at in block if at < count and at not in guessed]
    solved = [symbols[at] for at in order]
    values = resolve(solved, [definitions[at] for at in order])
    memory = substitute(definitions, solved, values)
    next_guesses = [symbols[at] if at in lagging else memory[at] for at in sorted(guessed)]
    return Pass(solution, Substitution(solved, values), memory, sorted(guessed), next_guesses)
