"""What stands in a value's brackets: units of the library, and the units and scales that a model defines."""

import math
from collections.abc import Callable

from luncosim_core.diagnostics import Location, advice
from luncosim_core.units import Unit
from luncosim_sysml import features, library, quantities
from luncosim_sysml.elements import (
    Constant,
    Expression,
    ModelError,
    Operation,
    Reference,
)
from luncosim_sysml.instances import CaseInstances, Instance, Place, Value
from luncosim_sysml.terms import Term


class UnitReader:
    def __init__(self, world: CaseInstances, lower: Callable[[Expression, Place], Term]) -> None:
        """`lower` evaluates the numbers in a unit's definition."""
        self._world, self._model, self._lower = world, world.model, lower

    def unit(self, expression: Expression, place: Place) -> tuple[Unit, bool]:
        """The unit, and whether it is an absolute temperature scale."""
        match expression:
            case Reference():
                return self._named_unit(expression, place)
            case Operation("*" | "/" as name, (left, right)):
                combine = quantities.multiply if name == "*" else quantities.divide
                return combine(self._factor(left, place), self._factor(right, place)), False
            case Operation("**" | "^", (base, exponent)):
                return quantities.power(self._factor(base, place), self._number(exponent, place)), False
        raise ModelError("unit-mismatch", "this is not a unit; combine units with *, / and ** only", expression.at)

    def _factor(self, expression: Expression, place: Place) -> Unit:
        if isinstance(expression, Constant):
            number = self._number(expression, place)
            return quantities.scaled(quantities.ONE, number, "" if number == 1 else f"{number:g}")
        unit, absolute = self.unit(expression, place)
        if absolute:
            raise ModelError("unit-mismatch", "a temperature scale cannot be multiplied; use K", expression.at)
        return unit

    def _number(self, expression: Expression, place: Place) -> float:
        term = self._lower(expression, place)
        if term.operator != "constant" or term.sort != "number" or term.unit.dimension:
            raise ModelError("unsupported", "a unit needs a constant number here; write one", expression.at)
        return term.value

    def _named_unit(self, reference: Reference, place: Place) -> tuple[Unit, bool]:
        name = reference.last_name
        try:
            instance = self._world.resolve(reference, place)
        except ModelError as problem:
            if problem.diagnostic.code != "unknown-name":
                raise
        else:
            if instance.element.is_library:
                name = instance.element.name
            elif self._is_unit(instance):
                return self._model_unit(instance, reference.at)
        # Only a unit can stand in brackets, so a feature called m or g does not hide the library's.
        if unit := quantities.library_unit(name):
            return unit, name in library.TEMPERATURE_SCALES
        hint = advice(name, library.UNITS, "define it in the model with a unitConversion")
        raise ModelError("unknown-unit", f"{name} is not a known unit; {hint}", reference.at)

    def _is_unit(self, instance: Instance) -> bool:
        generals = [general.name for general in self._model.lineage(instance.element) if general.is_library]
        if generals:
            return any(name.endswith(("Unit", "Scale")) for name in generals)
        return not quantities.library_unit(instance.element.label) and bool(self._world.value_of(instance))

    def _model_unit(self, instance: Instance, at: Location) -> tuple[Unit, bool]:
        element = instance.element
        text = element.short_name or element.label
        if value := self._world.value_of(instance):
            with self._world.visiting(instance):
                unit, absolute = self.unit(value.expression, value.place)
            return (unit if unit.offset else quantities.scaled(unit, 1.0, text)), absolute
        if any(general.is_library and general.name.endswith("Scale") for general in self._model.lineage(element)):
            with self._world.visiting(self._world.follow(instance)):
                return self._temperature_scale(instance, text, at), True
        rule = self._world.named_member(instance, "unitConversion", at)
        base, prefix, factor = (self._part(rule, part, at) for part in ("referenceUnit", "prefix", "conversionFactor"))
        scale = self._number(factor.expression, factor.place) if factor else None
        if prefix and isinstance(prefix.expression, Reference):
            scale = library.PREFIXES.get(prefix.expression.last_name)
        if rule is None:
            return quantities.library_unit(text) or Unit(text, ((element.qualified_name, 1.0),)), False
        if base and scale is not None:
            with self._world.visiting(rule):
                return quantities.scaled(self._factor(base.expression, base.place), scale, text), False
        if scale is not None and features.feature_type(self._model, element).quantity == "dimensionOne":
            return quantities.scaled(quantities.ONE, scale, text), False
        message = f"the unit {text} has no complete conversion; give it a referenceUnit and a factor or an SI prefix"
        raise ModelError("unknown-unit", message, element.at)

    def _temperature_scale(self, scale: Instance, text: str, at: Location) -> Unit:
        """An IntervalScale whose zero is placed as the library places that of Celsius: by a shift, or a mapping."""
        step = self._part(scale, "unit", at)
        unit = self._factor(step.expression, step.place) if step else quantities.ONE
        is_interval = library.element("IntervalScale") in self._model.lineage(scale.element)
        if unit.dimension != quantities.TEMPERATURE or not is_interval:
            message = f"the scale {text} is not supported; only an IntervalScale with a unit of temperature is"
            raise ModelError("unsupported", message, at)
        zeros = []
        if shift := self._filling(scale, "transformation"):
            zeros.append(self._origin(shift, at))
        if mapping := self._filling(scale, "quantityValueMapping"):
            mapped, known = (self._part(mapping, end, at) for end in ("mappedQuantityValue", "referenceQuantityValue"))
            zeros.append(self._level(known, at) - self._reading(mapped, at) * unit.scale)
        if not zeros or not math.isclose(zeros[0], zeros[-1], rel_tol=1e-9, abs_tol=1e-9):
            message = f"the scale {text} has no one zero; give it a transformation with source K and an origin in K"
            raise ModelError("unknown-unit", message, scale.element.at)
        return Unit(text, unit.dimension, unit.scale, zeros[0])

    def _filling(self, owner: Instance, name: str) -> Instance | None:
        """The member that redefines a feature of the library, under whatever name."""
        members = (member for general in self._model.lineage(owner.element) for member in general.members)
        found = next((member for member in members if any(old.last_name == name for old in member.redefines)), None)
        return self._world.follow(self._world.child(owner, found)) if found else None

    def _origin(self, shift: Instance, at: Location) -> float:
        """In kelvins, or NaN if it is not plainly a level."""
        source, origin = (self._part(shift, part, at) for part in ("source", "origin"))
        if not source or not origin or self._filling(shift, "basisDirections"):
            return math.nan
        frame, _ = self.unit(source.expression, source.place)
        level = self._lower(origin.expression, origin.place)
        is_level = level.temperature == "absolute" or not (frame.offset or level.zero)
        return (
            level.value if is_level and frame.dimension == level.unit.dimension == quantities.TEMPERATURE else math.nan
        )

    def _level(self, point: Value | None, at: Location) -> float:
        """`scale.point` in kelvins, or NaN."""
        if not point or not isinstance(point.expression, Reference) or len(point.expression.steps) != 2:
            return math.nan
        holder = Reference(point.expression.steps[:1], point.expression.at)
        if (known := self._world.resolve(holder, point.place).element).is_library:
            symbol = library.UNITS.get(known.name) or library.TEMPERATURE_SCALES.get(known.name, "")
            return library.TEMPERATURE_POINTS.get((symbol, point.expression.last_name), math.nan)
        unit, absolute = self.unit(holder, point.place)
        return self._reading(point, at) * unit.scale + unit.offset if absolute else math.nan

    def _reading(self, point: Value | None, at: Location) -> float:
        """The number of a scale's definitional value, or NaN."""
        if not point or not isinstance(point.expression, Reference):
            return math.nan
        number = self._part(self._world.resolve(point.expression, point.place), "num", at)
        return self._number(number.expression, number.place) if number else math.nan

    def _part(self, rule: Instance | None, name: str, at: Location) -> Value | None:
        part = self._world.named_member(rule, name, at) if rule else None
        return self._world.value_of(part) if part else None
