"""The conditions that a limit has without an `implies`: `on * p <= 5` limits `p` only while `on` is not 0."""

from collections.abc import Set
from functools import reduce

from msgspec.structs import replace

from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.spans import is_comparison
from luncosim_sysml import Term
from luncosim_sysml.operations import logic, negate
from luncosim_sysml.terms import constant


def with_gates(clause: Clause, switches: Set[str]) -> Clause:
    """A factor without a dimension is a gate if it reads only `switches`."""
    gates = [_gate(it, switches) for it in clause.options if it.measures]
    either = _either(gates)
    return replace(clause, conditions=(*clause.conditions, either)) if either else clause


def _gate(term: Term, switches: Set[str]) -> Term | None:
    """When what is measured reaches its value. None if it always does."""
    if term.sort != "number" and not is_comparison(term):
        return None
    if term.operator == "if":
        condition, *branches = term.operands
        sides = zip((condition, negate(condition)), branches, strict=True)
        measured = [_both(side, _gate(branch, switches)) for side, branch in sides if branch.measures]
        return measured[0] if len(measured) == 1 else None
    measured = [_gate(it, switches) for it in term.operands if it.measures]
    if term.operator != "*" or len(measured) < 2:
        return _either(measured)
    factors = (it for it in term.operands if _is_switch(it, switches) and it.measures < term.measures)  # no square
    opened = (Term("!=", "boolean", (it, constant(0.0)), measures=it.measures) for it in factors)
    return reduce(_both, (*measured, *opened))


def _is_switch(factor: Term, switches: Set[str]) -> bool:
    if factor.operator == "*":  # as `on * 28 [V]` is
        return any(_is_switch(it, switches) for it in factor.operands)
    return bool(factor.measures) and factor.measures <= switches and not factor.unit.dimension


def _both(one: Term | None, other: Term | None) -> Term | None:
    return logic("and", one, other) if one and other else one or other


def _either(gates: list[Term | None]) -> Term | None:
    known = [it for it in gates if it]
    return reduce(lambda one, other: logic("or", one, other), known) if known and len(known) == len(gates) else None
