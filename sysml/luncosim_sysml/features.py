"""What a feature's type says about its values, and the term for a feature that is measured."""

import math

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.units import Unit, UnitError, conversion, parse_unit
from luncosim_sysml import agreement, library, temperatures, terms
from luncosim_sysml.elements import Element, ModelError
from luncosim_sysml.model import Model
from luncosim_sysml.quantities import ONE, TEMPERATURE
from luncosim_sysml.terms import Sort, Temperature, Term

_TEMPERATURES: dict[str, Temperature] = {"temperatureDifference": "difference", "celsiusTemperature": "absolute"}
_NUMBER_TYPES = frozenset({"Real", "Rational", "Integer", "Natural", "Positive", "Number"})
_LEAST = {"Integer": -math.inf, "Natural": 0, "Positive": 1}
_MAGNITUDES = ((("mass", 1.0),), (("length", 1.0), ("time", -1.0)))


class FeatureType(Struct, frozen=True):
    sort: Sort = "any"
    quantity: str = ""  # its name in ISQ
    whole: str = ""  # its type, if that has only whole numbers

    @property
    def unit(self) -> Unit | None:
        return parse_unit(library.QUANTITY_UNITS[self.quantity]) if self.quantity else None

    @property
    def temperature(self) -> Temperature:
        """TemperatureValue does not say: models give it to levels and to rises alike."""
        return _TEMPERATURES.get(self.quantity, "unstated")

    def is_magnitude(self, unit: Unit) -> bool:
        """Whether it is a speed or a mass, for which a negative value means that the wrong thing was measured."""
        return unit.dimension in _MAGNITUDES and self.quantity != "velocity"


class Source(Struct, frozen=True):
    """What will supply a feature's values, in SI."""

    name: str
    unit: Unit | None  # None if nothing states one
    is_flag: bool = False  # true or false by nature
    difference: bool | None = None
    holds_level: bool = False  # it is the integral of a temperature level
    carried: str = ""  # where it states no unit, but one reaches it: which, and from where


def feature_type(model: Model, feature: Element) -> FeatureType:
    found = FeatureType()
    for general in model.lineage(feature):
        if general.kind == "enum" and general.is_definition:
            numbered = any(literal.value is not None for literal in general.members)
            found = found if numbered else FeatureType("symbol")
        elif not general.is_library:
            continue
        elif quantity := library.quantity(general.name):
            return FeatureType("number", quantity)
        elif general.name in ("Boolean", "String"):
            return FeatureType("boolean" if general.name == "Boolean" else "symbol")
        elif general.name in _NUMBER_TYPES:
            kinds = (it for it in (found.whole, general.name) if it in _LEAST)
            found = FeatureType("number", whole=max(kinds, key=_LEAST.__getitem__, default=""))
    return found


def measured(declared: FeatureType, source: Source) -> Term:
    name, unit, wanted = source.name, source.unit, declared.unit
    term = Term("measure", "number", name=name, measures=frozenset({name}), holds_level=source.holds_level)
    if declared.sort == "symbol":
        raise ModelError("unsupported", f"{name} is text or an enumeration; measure a number or a Boolean")
    if declared.sort == "boolean" or (declared.sort == "any" and source.is_flag):
        if unit and (unit.dimension or unit.rotation):
            raise ModelError("unit-mismatch", f"{name} is a Boolean but its measure is in {unit.text}; use a flag")
        return replace(term, sort="boolean")
    if wanted and unit is None and (wanted.dimension or wanted.rotation):
        fix = f'declare one, as with (unit = "{wanted.text}") on its variable'
        raise ModelError("unit-mismatch", f"{name} is in {wanted.text} but its port states no unit; {fix}")
    if wanted and unit:
        try:
            conversion(unit, wanted)
        except UnitError as problem:
            raise ModelError("unit-mismatch", f"{name}: {problem}; measure a port of the feature's kind") from None
    # A plain Real has no unit to convert to. Degrees, of angle or of temperature, matter to later checks.
    keeps_own = unit and (unit.offset or unit.rotation == "turns")
    shown = unit if keeps_own or not wanted or wanted.text == "1" else wanted
    term = replace(term, unit=shown if shown and shown.text != "1" else ONE, notation=agreement.notation_of(unit))
    if term.unit.dimension != TEMPERATURE:
        return term
    term = replace(term, temperature=declared.temperature)
    if source.difference is None:
        return term
    stated: Temperature = "difference" if source.difference else "absolute"
    if declared.temperature == "difference" and not source.difference:
        raise ModelError("unit-mismatch", f"{name} is declared as a difference; remove 'difference: false'")
    return replace(term, temperature=stated)


def unmeasured(declared: FeatureType, name: str) -> Term:
    unit = declared.unit
    if unit and unit.dimension != TEMPERATURE:
        return replace(terms.unbound(name, "number", unit), quantity=declared.quantity)
    return terms.unbound(name, "boolean" if declared.sort == "boolean" else "any")


def _require_whole(kind: str, value: Term, name: str) -> None:
    """With a unit, it may be whole in that unit or in SI."""
    numbers = (value.value, (value.value - value.unit.offset) / value.unit.scale)
    if not any(math.isclose(it, round(it), abs_tol=1e-9) and round(it) >= _LEAST[kind] for it in numbers):
        message = f"{name} is of type {kind} but is given {numbers[1]:.7g}; correct or round the value, or make it Real"
        raise ModelError("wrong-type", message)


def valued(declared: FeatureType, value: Term, name: str) -> Term:
    """A feature's value from the model, checked against the feature's type."""
    if "any" not in (declared.sort, value.sort) and declared.sort != value.sort:
        raise ModelError("wrong-type", f"{name} is a {declared.sort} but is given a {value.sort}; correct the value")
    if declared.whole and (value.operator, value.sort) == ("constant", "number"):
        _require_whole(declared.whole, value, name)
    unit = declared.unit
    if unit is None or value.sort == "any":
        return value
    agreement.require_unit(value, unit, name)
    if unit.dimension != TEMPERATURE:
        return value
    if declared.temperature != "unstated":
        return temperatures.settle(value, declared.temperature)
    return replace(value, temperature=value.temperature or "unstated")
