"""What is judged of a model besides its equations: units, temperatures and idle values. It runs after translation."""

from contextlib import suppress

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_core.unit_slips import unit_slip
from luncosim_runtime.modelica.checks.dropped import dropped, switched_off
from luncosim_runtime.modelica.checks.extras import extras
from luncosim_runtime.modelica.checks.feeds import feeds
from luncosim_runtime.modelica.checks.formulas import formulas
from luncosim_runtime.modelica.checks.idle_values import idle_values
from luncosim_runtime.modelica.checks.inferred import inferred_disagreements
from luncosim_runtime.modelica.checks.reach import Reach
from luncosim_runtime.modelica.checks.statements import Statements
from luncosim_runtime.modelica.checks.usage import absolute_zeros, derives, gates, left_out, lost_copies, unused
from luncosim_runtime.modelica.differences import Formula, kinds
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.tensors import MistakeError
from luncosim_runtime.modelica.language.variables import UndefinedStringError
from luncosim_runtime.modelica.program import Program
from luncosim_runtime.modelica.units.equations import evident_differences, judge_equations
from luncosim_runtime.modelica.units.fractions import fractions
from luncosim_runtime.modelica.units.packing import pack
from luncosim_runtime.modelica.units.rises import used_as_rises


def with_findings(program: Program, model: Model) -> Program:
    reach = Reach(model)
    idle = unused(model, program, reach.idle)  # first, since the rest reads variables too
    ruled_out = unused(model, program, reach.ruled_out) - idle
    stated = Statements(model)
    found, temperatures, rescaled = _units(model, stated)
    found += tuple(dict.fromkeys(dropped(model, reach)))
    named = {(it.location, it.message.split()[0]) for it in found}
    off = {path: it for path, it in switched_off(model, reach).items() if (it.location, path) not in named}
    differences = _differences(stated, temperatures)
    return replace(
        program,
        ruled_out=ruled_out,
        switched_off=off,
        equations=replace(
            pack(stated.of_model, differences),
            rescaled=rescaled,
            rises=used_as_rises(stated.of_model),
        ),
        feeds=feeds(model.context.flat),
        extras=extras(model.context.flat),
        derives=left_out(program, model.context.flat) | derives(program, reach),
        only_defaults=reach.only_defaults(),
        unused=idle,
        idle_values=tuple(idle_values(model, program, reach)),
        gates=gates(model.context.flat),
        unit_errors=(*found, *lost_copies(model.context.flat), *program.unit_errors),
        fractions=fractions(stated.of_model),
        temperatures=temperatures,
    )


def unit_errors_of_refused(model: Model) -> tuple[Diagnostic, ...]:
    """Empty if its parts cannot even be listed."""
    with suppress(InputError, MistakeError, UndefinedStringError, RecursionError):
        return _units(model, Statements(model))[0]
    return ()


def _differences(stated: Statements, temperatures: dict[str, Formula]) -> set[str]:
    found = {name for name, kind in kinds(temperatures).items() if kind == "difference"}
    return found | evident_differences(stated.of_model, found) if temperatures else found


def _units(
    model: Model, stated: Statements
) -> tuple[tuple[Diagnostic, ...], dict[str, Formula], dict[str, tuple[float, ...]]]:
    temperatures = formulas(stated.variables, stated.of_model)
    differences = _differences(stated, temperatures)
    own = [it for it in (*stated.of_model, *stated.of_functions) if not it.at.source.is_standard]
    # A loop, or a class with several instances, repeats its mistake.
    slips, rescaled = judge_equations(own, differences)
    found = {it.location: it for it in slips}
    found = {it.location: it for it in inferred_disagreements(model, stated, differences)} | found
    for at, variable in stated.units.items():
        if not at.source.is_standard and (message := unit_slip(variable.name, variable.unit)):
            found[at.location] = error("equation-units", message, at.location)
    zeros = dict.fromkeys(absolute_zeros(stated.variables, model.context.flat, differences))
    return (*found.values(), *zeros), temperatures, rescaled
