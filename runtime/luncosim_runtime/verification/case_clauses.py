"""A case's constraints as clauses. Each is split once."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from luncosim_runtime.scene.recent import Recent
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.clauses import Clause, split
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_runtime.verification.short_totals import short_totals
from luncosim_runtime.verification.verdicts import Verdict, error_verdict
from luncosim_sysml import Evaluator, Instance, ModelError, Requirement, Source
from luncosim_sysml.free_values import FreeValues

_CLAUSES = Recent[dict[Instance, list[Clause] | Verdict | None]](8)  # the trials of a study share theirs
_TOTALS = Recent[dict[Instance, list[Suspicion | str]]](8)


class CaseClauses:
    def __init__(self, binding: Binding, sources: Mapping[Instance, Source | ModelError]) -> None:
        self._binding, self._sources = binding, sources
        self._evaluator = Evaluator(binding.world, sources)
        self._clauses = _CLAUSES.get((binding.world, *sources.items()), dict)
        self._totals = _TOTALS.get((binding.world, *sources.items()), dict)
        self._make_whole = partial(short_totals, binding.world, sources)

    def parts(self, constraints: Iterable[Instance], prose: Verdict | None) -> list[Clause | Verdict]:
        """`prose` stands for a constraint that has no expression."""
        parts: list[Clause | Verdict] = []
        for constraint in constraints:
            found = self._split(constraint) or prose
            parts += found if isinstance(found, list) else [found] if found else []
        return parts

    def of(self, constraints: Iterable[Instance]) -> list[Clause]:
        return [it for it in self.parts(constraints, None) if isinstance(it, Clause)]

    def required(self, requirement: Requirement) -> list[Clause]:
        return [] if requirement.problem else self.of(self._demands(requirement))

    def around(self, requirement: Requirement) -> list[Clause]:
        """What it requires, assumes and nests."""
        assumed = self.of(it for each in requirement.walk() for it in each.assumptions if not each.problem)
        return [*assumed, *(it for each in requirement.walk() for it in self.required(each))]

    def short_totals(self, requirement: Requirement) -> list[Suspicion | str]:
        constraints = self._demands(requirement)
        self._totals.update((it, self._make_whole(it)) for it in constraints if it not in self._totals)
        return [found for it in constraints for found in self._totals[it]]

    def freed(self, requirement: Requirement) -> tuple[list[Clause], list[Clause], Mapping[str, float]] | None:
        """What it requires and assumes, with the model's values as measures. None if they shape the constraint."""
        evaluator = FreeValues(self._binding.world, self._sources)

        def clauses(constraints: Iterable[Instance]) -> list[Clause]:
            return [it for term in map(evaluator.condition, constraints) if term for it in split(term)]

        with suppress(ModelError):  # as when one decides what a `select` keeps
            return clauses(self._demands(requirement)), clauses(requirement.assumptions), evaluator.written
        return None

    def _demands(self, requirement: Requirement) -> list[Instance]:
        return [*requirement.constraints, *filter(None, [self._binding.criteria.get(requirement)])]

    def _split(self, constraint: Instance) -> list[Clause] | Verdict | None:
        """The constraint's clauses, the error that it gives, or None if it is only prose.

        A measured feature's are those that hold it to the value that the model fixes.
        """
        if constraint not in self._clauses:
            is_measured = constraint in self._binding.measures
            try:
                term = self._evaluator.agreement(constraint) if is_measured else self._evaluator.condition(constraint)
                self._clauses[constraint] = split(term) if term else None
            except ModelError as problem:
                self._clauses[constraint] = error_verdict(problem.located(constraint.element.at))
        return self._clauses[constraint]
