"""The states whose start value a steady start overrules, and does not need as a guess."""

from collections.abc import Iterator
from math import isclose
from typing import NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.language.context import Context
from luncosim_runtime.modelica.language.instances import Component
from luncosim_runtime.modelica.language.tensors import Tensor
from luncosim_runtime.modelica.language.variables import settled
from luncosim_runtime.modelica.translate.symbolic import FALSE, key, keys_in, substitute

_NEAR = 1e-3  # a start that is the steady value, rounded


class Overruled(NamedTuple):
    start: float | None
    first: float | None  # None if the inputs decide it
    at: Location  # of the initial equation


def overruled_states(context: Context) -> Iterator[tuple[Component, Overruled]]:
    flat = context.flat
    inputs = {key(symbol) for _, symbol in flat.inputs}
    for state, value, at in (it for it in flat.steady if key(it[0].symbol) in context.owners):
        (value,) = substitute([value], [flat.time], [FALSE])
        is_fed = not inputs.isdisjoint(keys_in(value))
        found = (settled(Tensor("Real", (), [it]), context) for it in (state.start, *[value] * (not is_fed)))
        start, first, *_ = *(it.item if it else None for it in found), None
        if start is None or first is None or not isclose(start, first, rel_tol=_NEAR):
            yield context.owners[key(state.symbol)][0], Overruled(start, first, at)
