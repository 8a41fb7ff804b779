"""Evaluates a constraint as if no part were lighter than what the model puts in it."""

from collections.abc import Mapping
from contextlib import suppress

from luncosim_sysml import operations
from luncosim_sysml.elements import ModelError
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.features import Source
from luncosim_sysml.instances import CaseInstances, Instance
from luncosim_sysml.quantities import MASS
from luncosim_sysml.terms import Term, constant
from luncosim_sysml.wholes import HELD, PartsEvaluator, lies_in, whole_words, words


class LeastMasses(PartsEvaluator):
    FIX = "correct it, or name it for what it covers, as in dryMass"

    def __init__(self, world: CaseInstances, sources: Mapping[Instance, Source | ModelError]) -> None:
        super().__init__(world, sources)
        self.omissions = ""
        self._outermost: dict[Instance, Instance] = {}  # the masses that no other is computed from, and their parts
        self._depth = 0
        self._plain = Evaluator(world, sources)

    def condition(self, constraint: Instance) -> Term | None:
        """None if no mass is too low."""
        super().condition(constraint)
        raised = Evaluator(self._world, self._sources)
        for mass, whole in self._outermost.items():
            if any(lies_in(other, whole) for other in self._outermost.values()):
                continue  # it is the part's own share, and the constraint adds the rest
            term, least = self._values[mass], self._least(whole)
            if least and not term.value >= least * (1 - 1e-9):  # a function's value is only known when judged
                raised._values[mass] = operations.arithmetic("max", term, constant(least, term.unit))
                self.omissions = f"{mass} is less than the {least:.6g} kg that is in {whole}"
        return raised.condition(constraint) if self.omissions else None

    def _value(self, instance: Instance) -> Term:
        whole = self._whole_of(instance)
        if whole and not self._depth:
            self._outermost[instance] = whole
        self._depth += bool(whole)
        try:
            return super()._value(instance)
        finally:
            self._depth -= bool(whole)

    def _whole_of(self, value: Instance) -> Instance | None:
        """The part whose whole mass it is named as."""
        if not (owner := value.parent) or value not in self._world.members(owner, ("attribute",)):
            return None
        with suppress(ModelError):
            term = self._plain.value(value)
            if not term or term.measures or term.unbound or term.unit.dimension != MASS:
                return None
            whole = owner if owner.element.kind in HELD else self._holder_of_terms(value)
            return whole if whole and words(value.element.label) <= whole_words(self._model, whole, term.unit) else None
        return None

    def _holder_of_terms(self, total: Instance) -> Instance | None:
        """A requirement's own sum is of the part that holds all that it adds."""
        (plain := Evaluator(self._world, self._sources)).value(total)
        parts = {it.parent for it in plain.visited if it.parent and it.parent.element.kind in HELD}
        holders = (it for it in min(parts, key=str).ancestors() if it.element.kind in HELD) if len(parts) > 1 else ()
        return next((it for it in holders if all(lies_in(part, it) for part in parts)), None)

    def _least(self, part: Instance) -> float:
        """In kg. A part's number may include its own parts."""
        is_repeated = any(it.element is part.element for it in list(part.ancestors())[1:])
        inner = sum(self._least(it) * n for it, n in ({} if is_repeated else self.owned(part, are_sure=True)).items())
        stated = (self._plain.value(it) for it in self._world.members(part, ("attribute",)) if self._whole_of(it))
        return max([inner, *(it.value for it in stated if it and it.operator == "constant")])
