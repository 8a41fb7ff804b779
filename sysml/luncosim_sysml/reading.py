"""What evaluating a constraint meets on the way to its values."""

from collections.abc import Container
from contextlib import suppress

from luncosim_core.diagnostics import Location
from luncosim_sysml.elements import Expression, Invocation, ModelError, Reference
from luncosim_sysml.instances import CaseInstances, Instance, Place
from luncosim_sysml.terms import Term
from luncosim_sysml.unbound import UnboundFinder


class Reading(UnboundFinder):
    def __init__(self, world: CaseInstances, measured: Container[Instance]) -> None:
        super().__init__(world, measured)
        self.passed: dict[Instance, None] = {}  # the lists that it takes, and the parts that it names on the way
        self._keeps: dict[Location, bool] = {}
        self._is_summing = False

    @property
    def empty(self) -> list[Location]:
        """Each `select` or `reject` within a sum that keeps nothing, wherever it is applied."""
        return [at for at, keeps in self._keeps.items() if not keeps]

    def _held(self, feature: Instance) -> list[Instance | Term]:
        self.passed[feature] = None
        return super()._held(feature)

    def _lower(self, expression: Expression, place: Place, *, is_addend: bool = False) -> Term:
        if isinstance(expression, Reference):
            with suppress(ModelError):  # lowering it says why
                for end in range(1, len(expression.steps)):
                    self.passed[self._world.resolve(Reference(expression.steps[:end], expression.at), place)] = None
        return super()._lower(expression, place, is_addend=is_addend)

    def _invocation(self, call: Invocation, place: Place) -> Term:
        outer, self._is_summing = self._is_summing, call.target.last_name == "sum"
        try:
            return super()._invocation(call, place)
        finally:
            self._is_summing = outer

    def _mapped(self, name: str, left: Expression, body: Expression, place: Place) -> list[Instance | Term]:
        kept = super()._mapped(name, left, body, place)
        if self._is_summing and name != "collect" and (kept or self._sequence(left, place)):
            self._keeps[body.at] = self._keeps.get(body.at, False) or bool(kept)
        return kept
