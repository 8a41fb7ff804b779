"""The outputs that only pass a value on: at once, as a weighted sum of inputs, or through a first-order lag."""

from collections.abc import Mapping

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.ranges import OutputFormula, formulas_of

Line = tuple[dict[str, float], float]  # the gain of each input, and an offset


def formula_of(model: CompiledModel, name: str, parameters: Mapping[str, float]) -> SX:
    """Of an output, with those values for its parameters."""
    formulas = formulas_of(model)
    return with_values(model, formulas.outputs[formulas.places[name]], parameters)


def inputs_felt(model: CompiledModel, name: str) -> set[str]:
    """Those that reach an output through no state. Any may, through equations that are solved by iteration."""
    if model.program.tears:
        return {it.name for it in model.program.inputs}
    return set(OutputFormula(model, name).inputs.values())


def line_of(model: CompiledModel, formula: SX) -> Line | None:
    symbols, inputs = ca.symvar(formula), formulas_of(model).inputs
    if not (symbols and all(it.element_hash() in inputs for it in symbols)):
        return None
    column = ca.vertcat(*symbols)
    gains, offset = ca.jacobian(formula, column), ca.substitute(formula, column, SX.zeros(len(symbols)))
    if not (gains.is_constant() and OutputFormula(model, "", formula).only_scales):
        return None
    names = (model.program.inputs[inputs[it.element_hash()]].name for it in symbols)
    return {name: float(gains[at]) for at, name in enumerate(names)}, float(offset)


def lag_of(model: CompiledModel, name: str, parameters: Mapping[str, float]) -> tuple[SX, float] | None:
    """What a state relaxes towards, and its start. It stays between the two."""
    formulas = formulas_of(model)
    state, at = formulas.outputs[formulas.places[name]], formulas.places[name]
    if not (state.is_symbolic() and formulas.resets[at].is_zero()):
        return None
    rate, start = (with_values(model, it[at], parameters) for it in (formulas.rates, formulas.firsts))
    slope = ca.jacobian(rate, state)
    if not (slope.is_constant() and start.is_constant() and float(slope) < 0):
        return None
    return ca.substitute(rate, state, SX(0)) / -float(slope), float(start)


def with_values(model: CompiledModel, formula: SX, parameters: Mapping[str, float]) -> SX:
    places, own = formulas_of(model).parameters, model.program.parameters
    named = ((it, own[places[it.element_hash()]].name) for it in ca.symvar(formula) if it.element_hash() in places)
    if not (known := [(it, parameters[name]) for it, name in named if name in parameters]):
        return formula
    return ca.substitute(formula, ca.vertcat(*(it for it, _ in known)), SX([value for _, value in known]))
