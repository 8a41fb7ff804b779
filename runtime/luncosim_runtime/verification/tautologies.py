"""Finds requirements that no values could break: a band written with `or`, or a constraint that is also assumed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Clause, is_mirrored
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_sysml import Term

_MOST_TRIALS = 100_000
_BESIDE = 1e-9


def cannot_fail(required: Sequence[Clause], assumed: Sequence[Clause]) -> bool:
    """Where that is not plain, it is taken that they can."""
    measured = [clause for clause in required if clause.measures]
    return bool(measured) and not any(_can_break(clause, assumed) for clause in measured)


def _can_break(clause: Clause, assumed: Sequence[Clause]) -> bool:
    assumed = [each for each in assumed if each.measures & clause.measures]
    if not (assumed or clause.premises or clause.options[1:]):
        return True
    given = [*clause.premises, *(each.options[0] for each in assumed if len(each.options) == 1 and not each.premises)]
    if any(term_key(option) == term_key(term) for option in clause.options for term in given):
        return False
    # Each comparison keeps its truth between one limit and the next, so a value from each such stretch is enough.
    trials: dict[str, set[float]] = defaultdict(lambda: {0.0, 1.0})
    for atom in (atom for each in (clause, *assumed) for term in each.premises + each.options for atom in _atoms(term)):
        observed, *limits = atom.operands[:: -1 if is_mirrored(atom) else 1] if spans.is_comparison(atom) else (atom,)
        observed = observed.operands[0] if observed.operator == "abs" else observed
        if atom.unbound or (atom.measures and (observed.operator != "measure" or any(it.measures for it in limits))):
            return True
        for name in atom.measures:
            for limit in (float(spans.number(it, {}).value) for it in limits):
                step = _BESIDE * abs(limit) or _BESIDE
                trials[name].update(sign * (limit + by) for sign in (1, -1) for by in (-step, 0.0, step))
            trials[name].add(0.0)
    if math.prod(map(len, trials.values())) > _MOST_TRIALS:
        return True
    grids = np.meshgrid(*(np.array(sorted(values)) for values in trials.values()))
    columns = {name: spans.exact(grid.ravel()) for name, grid in zip(trials, grids, strict=True)}
    applies = reduce(np.logical_and, (each.evaluate(columns)[0].true for each in assumed), np.True_)
    # What can never apply is vacuous, and a run says so.
    conditions = reduce(np.logical_and, (spans.truth(term, columns).true for term in clause.conditions), applies)
    return bool((applies & ~clause.evaluate(columns)[0].true).any()) or not conditions.any()


def _atoms(term: Term) -> Iterator[Term]:
    if term.operator in ("and", "or", "xor", "implies", "not"):
        for operand in term.operands:
            yield from _atoms(operand)
    else:
        yield term


def repeated_measure(terms: Sequence[Term]) -> str:
    """A measure that one sum, `min` or `max` takes twice in the same form."""
    pending, seen = list(terms), set[Term]()
    while pending:
        if (term := pending.pop()) in seen:
            continue
        seen.add(term)
        chain, operands = list(term.operands), []
        while chain:
            if (it := chain.pop()).operator == term.operator and it not in seen:
                seen.add(it)
                chain += it.operands
            else:
                operands.append(it)
        pending += operands
        if term.operator in ("+", "min", "max"):
            forms: dict[str, int] = {}
            for index, it in enumerate(operands):
                if it.measures and forms.setdefault(repr(term_key(it)), index) != index:
                    return min(it.measures)
    return ""
