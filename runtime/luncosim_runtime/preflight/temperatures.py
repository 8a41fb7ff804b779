"""Follows temperature differences through wires and models, and marks the ports that carry them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from luncosim_core.units import as_difference, has_levels, is_difference, parse_unit
from luncosim_runtime.modelica.differences import Formula, Kind, constant, kinds, less_ice
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.preflight.intakes import taken_ports
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.preflight.ports import Draft, PortPlan

_LEVEL, _DIFFERENCE, _SMALL = Formula("level"), Formula("difference"), Formula("small")
_LEVELS = ("level", "reference")
_LARGEST_DIFFERENCE = 200  # kelvins


def follow_differences(models: Sequence[Model], plan: PortPlan) -> None:
    is_temperature = cache(lambda unit: bool(unit) and has_levels(unit))
    if not any(is_temperature(draft.unit) for draft in plan.drafts):
        return
    formulas: dict[str, Formula] = {}
    for model in models:
        formulas.update(_of_model(model, plan))
    for draft in list(plan.drafts):
        if draft.unit and not is_temperature(draft.unit):
            formulas[_key(draft)] = Formula("derived")
        elif is_difference(draft.unit) or draft.is_level:
            formulas[_key(draft)] = _LEVEL if draft.is_level else _DIFFERENCE
        elif _key(draft) not in formulas:
            formulas[_key(draft)] = _of_port(draft, plan)
    found = kinds(formulas)
    # 20 °C is a level, though 20 K may not be.
    if mild := [it for it in plan.drafts if found.get(_key(it)) == "small" and _zero(it.unit)]:
        levels = kinds(formulas | {_key(draft): Formula("reference") for draft in mild})
        found |= {name: "reference" for name, kind in found.items() if kind == "small" and levels[name] != "small"}
    scaled = {_key(it) for it in plan.drafts if _zero(it.unit)}
    on_wires = {_key(it) for it in plan.drafts if _takes_ice(it)} - scaled
    thawed = less_ice({name: it for name, it in formulas.items() if name not in scaled}, found, on_wires)
    found |= {name: "reference" for name, kind in found.items() if kind == "conversion"}  # a level like any other
    shifted = _behind(formulas, [_key(draft) for draft in plan.drafts if _is_shifted(draft, plan)], found)
    _mark_rises(models, plan, {it for formula in formulas.values() for it in _beside_levels(formula, found)})
    for draft in plan.drafts:
        kind = found.get(_key(draft))
        draft.is_unclear = _is_unclear(kind, draft.unit)
        is_known = draft.is_level or draft.driven or not draft.writable  # a script may write either kind
        is_level = kind in ("level", "reference") and is_temperature(draft.unit) and not _is_gauge(draft.unit)
        draft.holds_level = is_level and is_known
        draft.is_shifted = _key(draft) in shifted
        draft.may_be_celsius = _key(draft) in thawed and is_temperature(draft.unit)
        if found.get(_key(draft)) == "difference":
            draft.unit = as_difference(draft.unit)


def _mark_rises(models: Sequence[Model], plan: PortPlan, beside_levels: set[str]) -> None:
    for model in models:
        formulas = model.definition.temperatures or {}
        # What a state relaxes towards is of its kind, and one that starts near 0 K may be a rise.
        followed = {
            part.name for it in formulas.values() if it.as_level and _SMALL not in it.parts for part in it.parts
        }
        for name, variable, draft in taken_ports(model, plan):
            if not (variable.unit and has_levels(variable.unit)) or variable.is_level or _is_gauge(variable.unit):
                continue
            if name in followed:
                continue
            own = formulas.get(name)
            default = variable.default or 0.0
            is_level = bool(own and _LEVEL in own.parts) or constant(default).form != "small"
            # An input's default of 0 only holds its place.
            is_small = bool(default) or (variable.role == "parameter" and variable.default is not None)
            is_added = f"{model.program.path}.{name}" in beside_levels
            is_rise = is_added or name in model.definition.equations.rises
            may_be_rise = bool(_zero(variable.unit)) or (not is_level and (is_small or is_rise))
            draft.intake = replace(
                draft.intake, may_be_rise=may_be_rise, is_used_as_rise=is_rise and bool(_zero(variable.unit))
            )


def _beside_levels(formula: Formula, found: Mapping[str, Kind], is_scaled: bool = False) -> Iterator[str]:
    """The variables that are added to what is a level without them. A sum that is scaled may be a mean."""
    if formula.form == "sum" and not is_scaled:
        signs = [(-1 if it.negated else 1) * (found.get(it.name, it.form) in _LEVELS) for it in formula.parts]
        for part, sign in zip(formula.parts, signs, strict=True):
            if sum(signs) > sign and not part.negated:
                yield (part.parts[0] if part.form == "gain" else part).name
    for part in formula.parts:
        yield from _beside_levels(part, found, formula.form == "gain")


def may_be_difference(variable: Variable, typed: float) -> bool:
    """By its default, and by a value that is typed in its place, read as a difference in the variable's unit."""
    if variable.is_level or _is_gauge(variable.unit):
        return False
    default = variable.default
    if default is not None and not _zero(variable.unit) and _is_unclear(constant(default).form, variable.unit):
        return True
    return max(abs(default or 0), abs(typed)) * parse_unit(variable.unit).scale < _LARGEST_DIFFERENCE


def _is_unclear(kind: str | None, unit: str) -> bool:
    may_be_rise = kind in ("small", "derived") and bool(unit) and has_levels(unit) and not _is_gauge(unit)
    return kind == "unclear" or may_be_rise


@cache
def _zero(unit: str) -> float:
    return parse_unit(unit).offset if unit and has_levels(unit) else 0.0


def _is_gauge(unit: str) -> bool:
    return parse_unit(unit).dimension != parse_unit("K").dimension


def _is_shifted(draft: Draft, plan: PortPlan) -> bool:
    if not (draft.authored and draft.unit and has_levels(draft.unit)):
        return False
    sources = filter(None, map(plan.source, draft.authored.sources))
    return not draft.authored.scaling and any(it.unit and _zero(it.unit) != _zero(draft.unit) for it in sources)


def _takes_ice(draft: Draft) -> bool:
    offset = draft.authored.scaling[1] if draft.authored and draft.authored.scaling else 0.0
    return offset < 0 and constant(offset).form == "conversion"


def _behind(formulas: Mapping[str, Formula], pending: list[str], found: Mapping[str, Kind]) -> set[str]:
    """Those of them that are levels, and the levels that are made of those."""
    readers = defaultdict(list)
    for name, formula in formulas.items():
        for used in _plainly_read(formula):
            readers[used].append(name)
    reached: set[str] = set()
    while pending:
        if (name := pending.pop()) not in reached and found.get(name) in _LEVELS:
            reached.add(name)
            pending += readers[name]
    return reached


def _plainly_read(formula: Formula) -> Iterator[str]:
    yield from [formula.name] if formula.name else ()
    for part in formula.parts if formula.form != "opaque" else ():
        yield from _plainly_read(part)


def _key(draft: Draft) -> str:
    return str(draft.slot)


def _read(draft: Draft) -> Formula:
    return Formula("variable", _key(draft))


def _of_port(draft: Draft, plan: PortPlan) -> Formula:
    port = draft.authored
    if port and port.sources:
        if port.scaling and port.scaling[1]:  # an offset adds a reference level
            return _LEVEL
        return Formula("choice", parts=tuple(_read(it) for it in map(plan.source, port.sources) if it))
    return _LEVEL if draft.owner == "physics" else constant(draft.initial)


def _of_model(model: Model, plan: PortPlan) -> Iterator[tuple[str, Formula]]:
    prefix, variables = f"{model.program.path}.", model.definition.variables
    ports = {
        variable: plan.drafts[plan.model_slots[interface.program.path][name]]
        for interface in model.interfaces
        for variable, name in interface.homes.items()
    }
    inputs = {name: draft for name, draft in ports.items() if variables[name].role == "input"}
    if (own := model.definition.temperatures) is None:
        # What such a program makes of a difference cannot be seen.
        fed = Formula("opaque", parts=tuple(_read(it) for it in inputs.values() if it.unit and has_levels(it.unit)))
        yield prefix, Formula("choice", parts=(_LEVEL, fed))
        yield from ((_key(ports[name]), Formula("variable", prefix)) for name in ports.keys() - inputs.keys())
        return
    yield from ((prefix + name, _within(prefix, formula)) for name, formula in own.items())
    arrays: dict[str, list[Formula]] = {}  # an array has one formula
    for name, draft in ports.items():
        whole = prefix + (name.rpartition("[")[0] if name.endswith("]") else name)
        if name in inputs or is_difference(draft.unit):
            arrays.setdefault(whole, []).append(_read(draft))
        else:
            yield _key(draft), Formula("variable", whole)
    yield from ((whole, Formula("choice", parts=tuple(parts))) for whole, parts in arrays.items())
    yield from ((prefix + name, _read(port)) for name, it, port in taken_ports(model, plan) if it.role == "parameter")


def _within(prefix: str, formula: Formula) -> Formula:
    parts = tuple(_within(prefix, part) for part in formula.parts)
    return replace(formula, name=formula.name and prefix + formula.name, parts=parts)
