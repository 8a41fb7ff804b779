"""Which parameters and inputs a flat model only declares, and which temperatures it leaves to begin at 0 K."""

import re
from collections.abc import Collection, Iterator

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica.program import NO_START, Program
from luncosim_runtime.modelica.translate.dae import Json, tagged
from luncosim_runtime.modelica.translate.flat import Flat
from luncosim_runtime.modelica.translate.statements import name_of, variable_of

_SUBSCRIPTS = re.compile(r"\[[^\]]*\]")


def unused(model: Json, program: Program) -> frozenset[str]:
    """An array or a record is used if any of it is. A component's input is not used by what supplies it."""
    equations = [_read_side(model, equation) for equation in model["equations"]]
    rest = [part for section, part in model.items() if section not in ("equations", "functions")]
    used = {_SUBSCRIPTS.sub("", name) for name in _references([equations, rest])}

    def is_used(name: str) -> bool:
        parts = _SUBSCRIPTS.sub("", name).split(".")
        return any(".".join(parts[: count + 1]) in used for count in range(len(parts)))

    given = (it for it in program.declared if it.role == "parameter" or _is_input(model, it.name))
    return frozenset(it.name for it in given if not it.fixed_because and not is_used(it.name))


def absolute_zeros(model: Json, flat: Flat, differences: Collection[str]) -> Iterator[Diagnostic]:
    for state in flat.unstarted:
        variable = variable_of(model, state.name)
        if variable.get("unit") in ("K", "mK") and variable["name"] not in differences:
            what = f"{variable['name']} has no start value, so it would begin at 0 K"
            yield error(NO_START, f"{what}; give it (start = ..., fixed = true) or an initial equation", state.at)


def _is_input(model: Json, name: str) -> bool:
    return "Input" in variable_of(model, name).get("causality", "")


def _read_side(model: Json, equation: Json) -> Json:
    kind, fields = tagged(equation["residual"])
    if kind == "Binary" and fields["op"] == "Sub" and equation["origin"] == {"ComponentEquation": {"component": ""}}:
        name = name_of(fields["lhs"])
        if "." in name and _is_input(model, name):
            return fields["rhs"]
    return equation["residual"]


def _references(part: Json) -> Iterator[str]:
    pending = [part]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            if "VarRef" in part:
                yield name_of(part)
            pending += part.values()
