"""The comparisons that decide a flag of a model, each as a limit on a formula of the model's ports."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.lines import with_values
from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.ranges import branches_of, formulas_of

_MOST_PARTS = 200  # of one flag
_MOST_PORTS = 4  # in one comparison


class Comparison(NamedTuple):
    names: tuple[str, ...]
    value: ca.Function | None  # of the ports with those names; None for one port as it is
    level: float
    is_ceiling: bool  # the flag may change once the value is above the level
    is_needed: bool  # nothing else can change the flag


def comparisons(
    model: CompiledModel, name: str, parameters: Mapping[str, float], *, is_up: bool
) -> list[Comparison | None]:
    """Those that could drop a flag that is up, or else raise it. None stands for a part that is not understood."""
    flag = _Flag(model, parameters)
    return list(flag.parts(flag.formulas.outputs[flag.formulas.places[name]], not is_up, True))


class _Flag:
    def __init__(self, model: CompiledModel, parameters: Mapping[str, float]) -> None:
        self._model, self._parameters, self.formulas = model, parameters, formulas_of(model)
        self._inputs = {key: model.program.inputs[at].name for key, at in self.formulas.inputs.items()}
        self._seen: set[tuple[int, bool]] = set()

    def parts(self, test: SX, rises: bool, is_needed: bool) -> Iterator[Comparison | None]:
        """What could make the test true, or with `rises` off, false."""
        key, formulas = test.element_hash(), self.formulas
        if test.is_constant() or (key, rises) in self._seen or key in formulas.parameters or key in formulas.held:
            return
        self._seen.add((key, rises))
        operands = [test.dep(at) for at in range(0 if test.is_symbolic() else test.n_dep())]
        if len(self._seen) > _MOST_PARTS:
            yield None
        elif key in self._inputs:
            yield Comparison((self._inputs[key],), None, 0.5, rises, is_needed)
        elif key in formulas.discretes:
            yield from self.parts(formulas.definitions[formulas.discretes[key]], rises, is_needed)
        elif test.is_op(ca.OP_NOT):
            yield from self.parts(operands[0], not rises, is_needed)
        elif test.is_op(ca.OP_LT) or test.is_op(ca.OP_LE):
            yield from self._compared(operands[0], operands[1], rises, is_needed)
        elif test.is_op(ca.OP_ADD) and (choice := branches_of(*operands) or branches_of(*operands[::-1])):
            condition, chosen, other = choice
            # The condition is of use the way that picks a branch which can give the value that is wanted.
            ways = [way for way, it in ((True, chosen), (False, other)) if self._may_be(it, rises)]
            for way in ways:
                yield from self.parts(condition, way, is_needed and len(ways) == 1)
            for it in (chosen, other):
                yield from self.parts(it, rises, False)
        elif test.op() in (ca.OP_AND, ca.OP_IF_ELSE_ZERO, ca.OP_OR, ca.OP_ADD):
            is_each_needed = (test.op() in (ca.OP_AND, ca.OP_IF_ELSE_ZERO)) == rises
            for it in operands:
                yield from self.parts(it, rises, is_needed and is_each_needed)
        else:
            yield None

    def _may_be(self, branch: SX, is_up: bool) -> bool:
        """A latch's own last value changes nothing."""
        if branch.is_constant():
            return bool(float(branch)) == is_up
        return branch.element_hash() not in self.formulas.held

    def _compared(self, lesser: SX, greater: SX, rises: bool, is_needed: bool) -> Iterator[Comparison | None]:
        low, high = (with_values(self._model, it, self._parameters) for it in (lesser, greater))
        if low.is_constant() and high.is_constant():
            return
        written, side, level, is_ceiling = greater - lesser, high - low, 0.0, rises
        if low.is_constant():
            written, side, level = greater, high, float(low)
        elif high.is_constant():
            written, side, level, is_ceiling = lesser, low, float(high), not rises
        named, symbols = self.formulas.names | self._inputs, ca.symvar(side)
        if name := named.get(written.element_hash()):
            yield Comparison((name,), None, level, is_ceiling, is_needed)
        elif len(symbols) <= _MOST_PORTS and all(it.element_hash() in named for it in symbols):
            names = tuple(named[it.element_hash()] for it in symbols)
            yield Comparison(names, ca.Function("side", symbols, [side]), level, is_ceiling, is_needed)
        else:
            yield None
