"""The sizes of states that start at 0 and have no `nominal`, judged from their rates when the model is loaded."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.dynamics import Dynamics
from luncosim_runtime.modelica.translate.flat import Parameter
from luncosim_runtime.modelica.translate.starts import SMALL_SCALES
from luncosim_runtime.modelica.translate.symbolic import column, dependencies, key, scalars

# Each is a time, a value for the inputs, and a share of its scale by which another state has moved.
_PROBES = (0.0137, 0.382, 0.913, 2.71)
# A rate that no probe changes by this share may be the rounding that is left of a balance.
_LEAST_SPREAD = 1e-6
_LEAST_MOVED = 1e-11  # such rounding does vary once it has moved a state


def size_small_states(dynamics: Dynamics) -> None:
    """One whose rate stays tiny takes what that adds in a second. As a parameter, it costs a step nothing."""
    flat, states = dynamics.flat, dynamics.states
    wanted = [
        at
        for at, it in enumerate(states)
        if it.name.name in flat.unscaled and (it.start.is_zero() or not it.start.is_constant())
    ]
    if not wanted:
        return
    starts, nominals = column(states[at].start for at in wanted), column(states[at].nominal for at in wanted)
    probed = _prober(dynamics, wanted)
    # First with the states that start at 0 held there, and then with them moved at the rates that this gave.
    held = [probed(number, SX.zeros(len(wanted))) for number in range(len(_PROBES))]
    moved = [probed(number, rates) for number, rates in enumerate(held)]
    size = _small_size(held, SMALL_SCALES[0], otherwise=_small_size(moved, _LEAST_MOVED, otherwise=nominals))
    scales = ca.if_else(starts == 0, ca.fmin(size, nominals), nominals)
    known = {key(it.symbol) for it in flat.parameters if not it.free}
    unknown = dependencies(scalars(scales), [it for it in ca.symvar(scales) if key(it) not in known])
    for at, scale, needs in zip(wanted, scalars(scales), unknown, strict=True):
        if needs or key(scale) == key(states[at].nominal) or scale.is_one():
            continue
        if not scale.is_constant():
            name, symbol = Named(f"the scale of {states[at].name.name}", states[at].name.at), SX.sym("scale")
            bounds = SX(-ca.inf), SX(ca.inf)
            flat.parameters.append(
                Parameter(name, symbol, scale, bounds, integral=False, free=False, bound=True, has_start=False)
            )
            scale = symbol
        states[at] = replace(states[at], nominal=scale)


def _small_size(probes: list[SX], least: float, otherwise: SX) -> SX:
    low, high = reduce(ca.fmin, probes), reduce(ca.fmax, probes)
    size = ca.fmax(-low, high)
    return ca.if_else((size > least) * (size < SMALL_SCALES[1]) * (high - low > _LEAST_SPREAD * size), size, otherwise)


def _prober(dynamics: Dynamics, wanted: list[int]) -> Callable[[int, SX], SX]:
    """Gives the rates of these states at a probe, once those of them that start at 0 have moved at given speeds."""
    flat, unknowns = dynamics.flat, [*dynamics.states, *dynamics.tears]
    given, held = column([flat.time, *(symbol for _, symbol in flat.inputs)]), column(dynamics.memory)
    old = ca.vertcat(given, held, column(it.symbol for it in unknowns))
    starts, nominals = column(it.start for it in unknowns), column(it.nominal for it in unknowns)
    rates, at_zero = column(dynamics.rates[at] for at in wanted), starts == 0

    def probed(number: int, speeds: SX) -> SX:
        probe, moving = _PROBES[number], SX(nominals)
        moving[wanted] = speeds
        moved = starts + probe * ca.if_else(at_zero, moving, nominals)
        new = ca.vertcat(probe * SX.ones(given.numel()), number % 2 * SX.ones(held.numel()), moved)
        return ca.substitute(rates, old, ca.densify(new))

    return probed
