"""Totals that leave out a part. That counts only if a limit would break with the part added."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from luncosim_runtime.verification.clauses import split
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_sysml import CaseInstances, Instance, ModelError, Source
from luncosim_sysml.masses import LeastMasses
from luncosim_sysml.totals import WholeTotals


def short_totals(
    world: CaseInstances, sources: Mapping[Instance, Source | ModelError], constraint: Instance
) -> list[Suspicion | str]:
    """The constraint's clauses with its totals made whole, or none if they are whole already. Text is a doubt."""
    found: list[Suspicion | str] = []
    for evaluator in (totals := WholeTotals(world, sources), LeastMasses(world, sources)):
        with suppress(ModelError):  # judging the constraint as written says why
            if (term := evaluator.condition(constraint)) and evaluator.omissions:
                found += (Suspicion(it, evaluator.omissions, evaluator.FIX) for it in split(term))
        if not totals.has_read_mass:
            break
    return [*found, *totals.unknown[:1]]


def total_doubts(found: Iterable[Suspicion | str]) -> Iterator[str]:
    """Those that need no run."""
    for it in found:
        if isinstance(it, str):
            yield it
        elif not (it.clause.measures or it.clause.unbound) and it.clause.evaluate({})[0].false:
            yield f"{it.what}, which would break the limit; {it.fix}"
