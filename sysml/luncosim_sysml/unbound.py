"""Which features a constraint still needs a measure for."""

from collections.abc import Container

from msgspec.structs import replace

from luncosim_sysml.elements import CONSTRAINT_KINDS, REQUIREMENT_KINDS
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.instances import CaseInstances, Instance
from luncosim_sysml.terms import Term


class UnboundFinder(Evaluator):
    """Needs no ports: a measured feature stands for a value of any unit."""

    def __init__(self, world: CaseInstances, measured: Container[Instance] = ()) -> None:
        super().__init__(world, {})
        self._measured = measured
        self._features: dict[str, Instance] = {}

    def needs(self, constraint: Instance) -> list[Instance] | None:
        """None if the constraint is only prose. Raises ModelError."""
        term = self.condition(constraint)
        return [self._features[key] for key in sorted(term.unbound) if key in self._features] if term else None

    def _compute(self, instance: Instance) -> Term:
        if instance in self._measured:
            return Term("unbound", "any")
        term = super()._compute(instance)
        is_open = len(term.unbound) == 1 and str(instance) in term.unbound
        if not is_open or instance.element.kind in CONSTRAINT_KINDS | REQUIREMENT_KINDS:
            return term
        key = f"\0{len(self._features):09}"  # two features can have one name
        self._features[key] = instance
        return replace(term, unbound=frozenset({key}))
