"""A limit that depends on a mode is put to the test only in that mode, however the choice is written."""

from collections.abc import Iterator, Sequence
from functools import reduce

from msgspec.structs import replace

from luncosim_runtime.verification.clauses import Clause, terms_within
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_runtime.verification.spans import is_comparison
from luncosim_sysml import Term
from luncosim_sysml.operations import negate


def in_each_mode(clauses: Sequence[Clause]) -> Iterator[Clause]:
    """The clauses again, once for each mode that is not yet a condition of theirs."""
    options = (term for it in clauses if len(it.options) > 1 for term in it.options if is_comparison(term))
    opposed = {repr(term_key(negate(term))) for term in options}
    for clause in (it for it in clauses if it.measures and not it.unbound):
        escapes = [it for it in clause.options if it.measures and _is_escape(it, opposed)]
        limits = [it for it in clause.options if it not in escapes] or clause.options
        limited = _read(limits)
        asked = (*clause.premises, *(negate(it) for it in escapes if it not in limits))
        shared = tuple(it for it in asked if limited and it.measures - limited and it not in clause.conditions)
        paths = [path for it in limits for path in _branches(it, limited=frozenset())]
        for path in paths or [()] * bool(shared):
            yield replace(clause, conditions=(*clause.conditions, *shared, *path))


def _is_escape(option: Term, opposed: set[str]) -> bool:
    """Whether this side of an `or` says when the other applies: a flag, or a test whose opposite is asked too."""
    return not is_comparison(option) or option.operator == "!=" or repr(term_key(option)) in opposed


def _read(terms: Sequence[Term]) -> frozenset[str]:
    """The measures whose values they take, and not those that only choose a branch."""
    found = (_read(it.operands[it.operator == "if" :]) if it.operands else it.measures for it in terms)
    return reduce(frozenset.union, found, frozenset[str]())


def _branches(term: Term, limited: frozenset[str]) -> Iterator[tuple[Term, ...]]:
    """The conditions on the way to each branch in which something is limited. `limited` is read around the term.

    A choice by the limited values themselves, as in `if a > b ? a else b`, is arithmetic and no mode.
    """
    if term.operator != "if":
        for it in filter(_has_choice, term.operands):
            yield from _branches(it, limited | _read([other for other in term.operands if other is not it]))
        return
    condition, *branches = term.operands
    is_mode = bool(condition.measures - limited - _read(branches))
    for side, branch in zip((condition, negate(condition)), branches, strict=True):
        inner = list(_branches(branch, limited))
        if is_mode and (limited or _read([branch])):
            inner = [(side, *path) for path in inner or [()]]
        yield from inner


def _has_choice(term: Term) -> bool:
    return any(it.operator == "if" for it in terms_within(term))
