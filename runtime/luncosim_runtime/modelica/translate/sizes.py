"""The sizes of states that start at 0 and have no `nominal`, judged from their rates when the model is loaded."""

from dataclasses import replace
from functools import reduce

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.dynamics import Dynamics
from luncosim_runtime.modelica.translate.flat import Parameter
from luncosim_runtime.modelica.translate.starts import SMALL_SCALES
from luncosim_runtime.modelica.translate.symbolic import choose, column, dependencies, key, scalars, substitute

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
    # First with the states that start at 0 held there, and then with them moved at the rates that this gave.
    held = [_probed(dynamics, wanted, number, SX.zeros(len(wanted))) for number in range(len(_PROBES))]
    moved = [_probed(dynamics, wanted, number, rates) for number, rates in enumerate(held)]
    size = _small_size(held, SMALL_SCALES[0], otherwise=_small_size(moved, _LEAST_MOVED, otherwise=nominals))
    scales = ca.if_else(starts == 0, ca.fmin(size, nominals), nominals)
    known = {key(it.symbol) for it in flat.parameters if not it.free}
    unknown = dependencies(scalars(scales), [it for it in ca.symvar(scales) if key(it) not in known])
    for at, scale, needs in zip(wanted, scalars(scales), unknown, strict=True):
        if needs or ca.is_equal(scale, states[at].nominal):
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


def _probed(dynamics: Dynamics, wanted: list[int], number: int, speeds: SX) -> SX:
    """The rates of these states, once those of them that start at 0 have moved at `speeds`."""
    flat, probe, moving = dynamics.flat, SX(_PROBES[number]), dict(zip(wanted, scalars(speeds), strict=True))
    pairs = [(it, probe) for it in (flat.time, *(symbol for _, symbol in flat.inputs))]
    pairs += [(it, SX(number % 2)) for it in dynamics.memory]
    pairs += [(it.symbol, it.start + probe * it.nominal) for it in dynamics.tears]
    for at, it in enumerate(dynamics.states):
        pairs.append((it.symbol, it.start + probe * choose(it.start == 0, moving.get(at, it.nominal), it.nominal)))
    rates = [dynamics.rates[at] for at in wanted]
    return column(substitute(rates, [old for old, _ in pairs], [new for _, new in pairs]))
