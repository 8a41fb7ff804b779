"""A requirement's text, set against its clauses."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.plan import Case
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_runtime.verification.row_terms import open_text, strict_limits, unused_cells
from luncosim_runtime.verification.stated import stated_by
from luncosim_runtime.verification.suspicions import inverted_counts
from luncosim_runtime.verification.unmatched import looser_limits, narrower_conditions, unjudged_limits
from luncosim_runtime.verification.wording import contradicted_limits
from luncosim_sysml import Requirement


class RequirementText:
    def __init__(
        self, case: Case, requirement: Requirement, around: Sequence[Clause], probes: Mapping[str, MeasureProbe]
    ) -> None:
        """`around` has what it requires, assumes and nests, since its text may speak of any of those."""
        self._case, self._requirement, self.around, self._probes = case, requirement, around, probes
        lineage = [] if requirement.problem else case.binding.world.model.lineage(requirement.instance.element)
        texts = [next((it.doc for it in lineage if it.doc), ""), *(it.element.doc for it in requirement.constraints)]
        self.words = "; ".join(filter(None, texts))
        self._imported = next((it.imported for it in lineage if it.imported), None)
        self._stated = stated_by(self.words, self._imported)

    def contradictions(self, clauses: Sequence[Clause], spare: Collection[str]) -> Iterator[str]:
        """`spare` are the case's measures that no requirement reads."""
        yield from contradicted_limits(self.words, clauses, self.around)
        yield from inverted_counts(self.words, clauses, self._probes)
        yield from narrower_conditions(self._stated, clauses, self._probes)
        if clauses and self._imported:
            yield from open_text(self.words)
        if self.around and self._imported and any(self._imported.terms):
            yield from unused_cells(self._imported, self.around, self._probes, self._case.limits)
        if clauses and self._stated and not self._requirement.children:
            yield from unjudged_limits(self._stated, self.around, self._probes, spare)

    def tighter_limits(self, clauses: Sequence[Clause], *, is_doubted: bool) -> Mapping[Clause, list[Suspicion]]:
        """A requirement that is doubted already says why, so its text's limits are left out."""
        tighter = looser_limits([] if is_doubted else self._stated, clauses, self.around, self._probes)
        for clause in clauses:
            tighter[clause].extend(strict_limits(self._imported, clause))
        return tighter
