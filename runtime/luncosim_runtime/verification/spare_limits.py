"""A number that a requirement gives, and that nothing reads, counts only if the run would break it as the limit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.limits import bound_of, limit_on
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_sysml import Evaluator, ModelError, Requirement
from luncosim_sysml.operations import compare

_SAME = 1e-4  # an estimate that is what the run shows is no limit


def spare_limits(
    binding: Binding, requirement: Requirement, clauses: Sequence[Clause]
) -> Iterator[tuple[Clause, Suspicion]]:
    """Each number takes the place of the limit that is nearest to it, on each value of its kind."""
    options = [(clause, it) for clause in clauses for it in clause.options if it.measures]
    bounds = [(clause, it, bound) for clause, it in options if (bound := bound_of(Clause((), (it,))))]
    for spare in binding.spares.get(requirement, ()):
        term, rivals = Evaluator(binding.world, {}).value(spare), []
        assert term
        for clause, option, bound in (it for it in bounds if it[2].side.unit.dimension == term.unit.dimension):
            with suppress(ModelError):  # it is of another kind
                if other := bound_of(Clause((), (compare("<=", bound.side, term),))):
                    rivals.append((abs(other.limit - bound.limit), clause, option, bound, other.limit))
        for gap, clause, option, bound, limit in rivals:
            if gap > min(it[0] for it in rivals if it[3].side.measures == bound.side.measures):
                continue
            room = _SAME * abs(limit) * (1 if bound.is_ceiling else -1)
            (tried,) = limit_on(bound.side, bound.is_ceiling, limit + room).options
            changed = Clause(clause.premises, tuple(tried if it is option else it for it in clause.options))
            fix = f"require it, or if it is only a note, move it to the doc or to metadata ({spare.element.at})"
            yield clause, Suspicion(changed, f"no constraint reads its limit {spare.element.title}", fix)
