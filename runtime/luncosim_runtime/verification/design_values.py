"""SysML values that a case gives to its scene, and that a study varies."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.units import UnitError, as_difference, parse_unit
from luncosim_runtime.verification.casefile import CaseFile, ModelName
from luncosim_sysml import CaseInstances, Element, Instance, Model, ModelError, Reference, Term
from luncosim_sysml.elements import Constant, Expression, Operation
from luncosim_sysml.in_place import read_expression
from luncosim_sysml.totals import WholeTotals
from luncosim_sysml.unbound import UnboundFinder

_BASES = {"length": "m", "mass": "kg", "time": "s", "current": "A", "temperature": "K", "substance": "mol"}


def is_design_value(name: str) -> bool:
    return "::" in name and not name.startswith("/")


def with_design_values(file: CaseFile, model: Model) -> CaseFile:
    """With a quantity in `set` for each value that it takes from the model. Raises InputError."""
    values = dict(file.set)
    for target, name in file.sourced.items():
        world = CaseInstances(model)
        try:
            totals = WholeTotals(world, {})
            totals.at_start = True
            term = totals.value(_holder(world, name))
            if totals.added:
                raise ModelError("bad-case", f"{totals.omissions}, so the scene would get too little; {totals.FIX}")
            if not term or term.operator != "constant" or term.sort == "symbol":
                raise ModelError("bad-case", f"the model fixes no number for {name.text}; give it a value")
            values[target] = quantity_text(term)
        except ModelError as problem:
            raise InputError(problem.located(name.at).diagnostic) from None
    return replace(file, set=values)


def _holder(world: CaseInstances, name: ModelName) -> Instance:
    value = read_expression(name.text, name.at)
    return world.instance_of(Element("file").add(Element("attribute", name.at, "it", value=value)))


def read_by(world: CaseInstances, source: ModelName | Instance) -> list[Instance]:
    """The features that an expression or a constraint reads, each after those that it is computed from."""
    finder, whole = UnboundFinder(world), _holder(world, source) if isinstance(source, ModelName) else source
    with suppress(ModelError):  # evaluating it says why
        finder.value(whole)
    return [it for it in finder.visited if it is not whole]


def name_key(name: str) -> str:
    """Equal for a name of the model and its spelling in a scene."""
    return name.replace("_", "").casefold()


def port_name(attribute: str) -> str:
    return attribute.replace(".inputs:", ".").replace(".physics:", ".")


def quantity_text(term: Term) -> str:
    """`24.0 [kg]`. A number that was written with no unit has empty brackets. Raises ModelError."""
    if term.sort == "boolean":
        return "true" if term.value else "false"
    if term.zero:
        raise ModelError("ambiguous-temperature", "this may be a level or a difference; write it in K, or in '°C_abs'")
    unit = term.unit
    with suppress(UnitError):
        known = parse_unit(unit.text)
        if unit.text and not unit.offset and (known.dimension, known.scale) == (unit.dimension, unit.scale):
            text = as_difference(unit.text) if term.temperature == "difference" else unit.text
            return f"{term.value / unit.scale:.15g} [{text}]"
    if unit.rotation == "cycles" or any(name not in _BASES for name, _ in unit.dimension):
        raise ModelError("unknown-unit", f"a scene knows no unit {unit.text}; write the value in an SI unit")
    text = "*".join(["rad"] * bool(unit.rotation) + [f"{_BASES[name]}^{power:g}" for name, power in unit.dimension])
    text = text.removesuffix("^1") or ("" if term.notation == "bare" else "1")
    return f"{term.value:.15g} [{as_difference(text) if term.temperature == 'difference' else text}]"


def vary(model: Model, values: Mapping[str, str]) -> None:
    """Rewrites the number of each, in the unit that it is written in, before anything reads it. Raises InputError."""
    for name, text in values.items():
        at = Location(f"--set {name}")
        try:
            reference = read_expression(name, Location(at.file, 1))
            if not isinstance(reference, Reference):
                raise ModelError("bad-option", "this is no name; write Package::part.attribute")
            element = model.resolve(reference, Element("file"))
            if element.qualified_name != str(reference).replace(".", "::"):
                raise ModelError("bad-option", f"this is declared as {element.qualified_name}; name that")
            element.value = _renumbered(element.value, float(text))
        except ValueError:
            raise InputError(error("bad-option", "give a plain number, in the model's unit", at)) from None
        except ModelError as problem:
            raise InputError(error("bad-option", problem.diagnostic.message, at)) from None


def _renumbered(value: Expression | None, number: float) -> Expression:
    match value:
        case Constant(float(), at):
            return Constant(number, at)
        case Operation("-", (inner,)):
            return _renumbered(inner, number)
        case Operation("[", (inner, unit)):
            return replace(value, operands=(_renumbered(inner, number), unit))
    raise ModelError("bad-option", "the model does not write this as a number; name a value that it is computed from")
