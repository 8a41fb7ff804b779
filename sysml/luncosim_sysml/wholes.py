"""A whole: the parts that it owns, and the names that say a value is of all of them."""

import re
from collections import Counter
from functools import lru_cache

from luncosim_core.units import Unit, parse_unit
from luncosim_sysml import library
from luncosim_sysml.elements import ModelError
from luncosim_sysml.evaluation import Evaluator
from luncosim_sysml.instances import Instance
from luncosim_sysml.model import Model
from luncosim_sysml.quantities import MASS

HELD = ("part", "item")
_OF_THE_WHOLE = {"total", "tot", "sum", "overall", "gross", "all", "combined", "system", "wet", "launch", "liftoff"}
_EVERYDAY = {"mass": ("m", "weight"), "power": ("load", "draw", "consumption", "demand")}


class PartsEvaluator(Evaluator):
    @property
    def has_read_mass(self) -> bool:
        return any(it.unit.dimension == MASS for it in (self._values | self._read_bare).values())

    def owned(self, whole: Instance, *, are_sure: bool = False) -> Counter[Instance]:
        """A part that is also a member of a collection counts once. A `ref` is not owned."""
        counts = Counter[Instance]()
        for part in self._world.members(whole, HELD):
            if any("ref" in it.modifiers for it in self._model.redefinition_chain(part.element)):
                continue
            try:
                counts |= Counter(it for it in self._held(part) if isinstance(it, Instance))
            except ModelError:  # its number is open
                counts |= Counter([] if are_sure else [part])
        return counts


def words(name: str) -> set[str]:
    return {it.lower() for it in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+", name)}


def whole_words(model: Model, whole: Instance, unit: Unit) -> set[str]:
    """Those that do not narrow a value in that unit: `roverTotalMass` has no others, and `dryMass` has one."""
    return _OF_THE_WHOLE.union(_quantity_words(unit), *(words(it.label) for it in model.lineage(whole.element)))


@lru_cache(maxsize=64)
def _quantity_words(unit: Unit) -> frozenset[str]:
    alike = (name for name, it in library.QUANTITY_UNITS.items() if parse_unit(it).dimension == unit.dimension != ())
    return frozenset(word for name in alike if name.islower() for word in (name, *_EVERYDAY.get(name, ())))


def lies_in(part: Instance, whole: Instance) -> bool:
    return part is not whole and part.element.kind in HELD and whole in part.ancestors()
