"""Totals that leave out a part. That counts only if a limit would break with the part added."""

from collections.abc import Mapping

from luncosim_runtime.verification.clauses import split
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_sysml import CaseInstances, Instance, ModelError, Source
from luncosim_sysml.totals import WholeTotals


def short_totals(
    world: CaseInstances, sources: Mapping[Instance, Source | ModelError], constraint: Instance
) -> list[Suspicion]:
    """The constraint's clauses with its totals made whole, or none if they are whole already."""
    evaluator = WholeTotals(world, sources)
    try:
        term = evaluator.condition(constraint)
        clauses = split(term) if term and evaluator.added else []
    except ModelError:  # judging the constraint as written says why
        return []
    return [Suspicion(it, evaluator.omissions, evaluator.FIX) for it in clauses]
