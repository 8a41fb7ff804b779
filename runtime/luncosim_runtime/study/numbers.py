"""A study's numbers, with or without units."""

import math
from contextlib import suppress

from luncosim_core.diagnostics import InputError
from luncosim_core.units import LEAST_LEVEL, UnitError, has_levels, is_logarithmic, parse_unit
from luncosim_runtime.scene.amounts import Intake, amount_in, converted
from luncosim_runtime.verification.nodes import YamlNode


class Amounts:
    """Reads one input's numbers, in the unit that the first is written in."""

    def __init__(self, units: dict[str, str], name: str, *, is_relative: bool = False) -> None:
        self._units, self._name, self._is_relative = units, name, is_relative
        self._least = math.inf

    def __call__(self, node: YamlNode, *, is_relative: bool = False) -> float:
        number, unit = amount_in(node.text()) or (node.number(), "")
        if bool(unit) != bool(first := self._units.setdefault(self._name, unit)):
            what = f"{node.name} is {node.text()}, with {'a' if unit else 'no'} unit, so " * (node.name == "tolerance")
            message = f"{what}some numbers of {self._name} have a unit and some have none; give each one"
            raise node.problem(message, "bad-study")
        try:
            parse_unit(unit or "1")
            if unit != first:
                if not (is_relative or self._is_relative):
                    may_be_rise = self._least < LEAST_LEVEL or bool(parse_unit(first).offset)
                    Intake(may_be_rise).require_fit(number, unit, first)
                number = float(f"{converted(number, unit, first, is_relative=is_relative or self._is_relative):.15g}")
        except UnitError as problem:
            raise node.problem(f"{self._name} cannot be {node.text()}: {problem}", "unit-mismatch") from None
        if not math.isfinite(number):
            raise node.problem(f"{self._name} cannot be {node.text()}; give a finite number", "bad-study")
        self._least = self._least if is_relative else min(self._least, number)
        return number

    def deviation(self, mean: float, node: YamlNode) -> float:
        """In %, it is a share of the mean, unless that may be a fraction or a level."""
        (number, unit), own = amount_in(node.text()) or (0.0, ""), self._units[self._name] or "1"
        if unit == "%" and parse_unit(own).dimension and not (has_levels(own) or is_logarithmic(own)):
            return abs(mean) * number / 100
        return self(node, is_relative=True)


def form_of(node: YamlNode) -> str:
    with suppress(InputError, UnitError):
        if amount := amount_in(node.text()):
            parse_unit(amount[1])
            return "amount"
        node.number()
        return "plain"
    return "choice"
