"""Which parameters reach an equation of a model, once a scene has given it its values and its wires."""

import math
from collections.abc import Collection, Mapping
from functools import lru_cache

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.model import CompiledModel

_Switches = tuple[tuple[int, float], ...]  # by a parameter's place


def acts(
    model: CompiledModel, name: str, given: Mapping[str, float], replaced: Collection[str], chosen: Collection[str]
) -> tuple[bool, set[str]]:
    """Whether it does, and the parameters that follow from it, itself too.

    The defaults of `replaced` do not count. A Boolean or an Integer keeps its value, unless it follows from `chosen`.
    """
    program = model.program
    if any(it != name and it in model.structural and model.variable(it).is_whole for it in chosen):
        return True, {name}  # another value there makes other equations
    names = [it.name for it in program.parameters]
    places = {it: at for at, it in enumerate(names)}

    def following(first: Collection[str], switches: _Switches) -> set[str]:
        found, pending, users = set(first), list(first), _dependence(model, switches)[1]
        for it in pending:
            own = (names[at] for at in users[places[it]]) if it in places else program.only_defaults.get(it, ())
            pending += (fresh := {each for each in own if each not in found and each not in replaced})
            found |= fresh
        return found

    values = (
        model.function("parameters").call([ca.DM([given.get(it, math.nan) for it in names])])[0].nonzeros()
        if names
        else []
    )
    whole = {it.name for it in program.declared if it.is_whole} - following({name, *chosen}, ())
    switches = tuple((at, values[at]) for at, it in enumerate(names) if it in whole)
    direct, found = _dependence(model, switches)[0], following([name], switches)
    return any(places[it] in direct if it in places else it not in program.only_defaults for it in found), found


@lru_cache(maxsize=64)
def _dependence(model: CompiledModel, switches: _Switches) -> tuple[set[int], list[list[int]]]:
    """The parameters that are in its equations, and for each parameter those in whose default it is."""
    count, first = len(model.program.parameters), model.program.layout.parameters
    if not count:
        return set(), []
    own = SX.sym("parameter", count)
    places = {it.element_hash(): at for at, it in enumerate(own.nonzeros())}
    bound = SX(own)
    for at, value in switches:
        bound[at] = value

    def used(expression: SX) -> set[int]:
        return {places[key] for it in ca.symvar(expression) if (key := it.element_hash()) in places}

    defaults, others = model.function("defaults").call([bound], True, False)
    direct = used(others)
    for name in ("guess", "initial", "event", "attempt"):
        function = model.function(name)
        arguments = [SX.sym("other", function.sparsity_in(at)) for at in range(function.n_in())]
        arguments[0][first : first + count] = bound
        for result, value in zip(function.name_out(), function.call(arguments, True, False), strict=True):
            if name == "attempt" and result in ("verdict", "errors"):  # they look into branches that are not taken
                continue
            parts = value.nonzeros()
            if (name, result) == ("initial", "state"):  # it begins with the parameters, most of them only copied
                parts = [it for at, it in enumerate(parts) if places.get(it.element_hash()) != at]
            direct |= used(SX(ca.vcat(parts)))
    users: list[list[int]] = [[] for _ in range(count)]
    for user, default in enumerate(defaults.nonzeros()):
        for at in used(default):
            users[at].append(user)
    return direct, users
