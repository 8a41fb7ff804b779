"""Which parameters and inputs a model only declares, and which temperatures it leaves to begin at 0 K."""

from collections.abc import Collection, Iterator, Mapping

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica.checks.terms import Variable
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.ports import is_unused
from luncosim_runtime.modelica.language.variables import FIXED
from luncosim_runtime.modelica.program import NO_START, Program
from luncosim_runtime.modelica.translate.flat import Flat


def unused(model: Model, program: Program) -> frozenset[str]:
    """An array is used if any of it is."""
    given = (it for it in model.variables() if it.variability in FIXED or it.causality == "input")
    idle = {it.path for it in given if is_unused(it, model.context)}
    return frozenset(it.name for it in program.declared if not it.fixed_because and _whole(it.name) in idle)


def absolute_zeros(variables: Mapping[str, Variable], flat: Flat, differences: Collection[str]) -> Iterator[Diagnostic]:
    for state in flat.unstarted:
        variable = variables.get(_whole(state.name))
        if variable and variable.unit in ("K", "mK") and variable.name not in differences:
            what = f"{variable.name} has no start value, so it would begin at 0 K"
            yield error(NO_START, f"{what}; give it (start = ..., fixed = true) or an initial equation", state.at)


def _whole(name: str) -> str:
    """The array that it is an element of, or else itself."""
    return name.rpartition("[")[0] if name.endswith("]") else name
