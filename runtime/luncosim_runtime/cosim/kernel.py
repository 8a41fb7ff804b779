"""A CasADi function bound to fixed arrays."""

from collections.abc import Callable, Sequence
from ctypes import c_void_p
from functools import partial
from itertools import pairwise

import casadi as ca
import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values

_WORTH_LOADING = 15_000_000  # operations in all, which repay loading the compiler
_WORTH_LINKING = 2_000_000  # operations, which repay one more piece of machine code once it is loaded
_WORTH_COMPILING = 15_000  # calls, which repay compiling for one run alone
_REPEATS = 3


class Backlog:
    """What could become machine code. It all does, once together it repays loading the compiler."""

    def __init__(self) -> None:
        self._operations = 0
        self._waiting: list[Callable[[], object]] = []

    def add(self, operations: int, compile_it: Callable[[], object]) -> None:
        self._operations += operations
        self._waiting.append(compile_it)
        while self._waiting and self._operations >= _WORTH_LOADING:
            self._waiting.pop()()


class Workload(Struct, frozen=True):
    """How often a kernel will be called."""

    calls: int = 0
    repeats: bool = False  # in later runs too, so that its machine code is worth keeping
    backlog: Backlog = field(default_factory=Backlog)

    def offer(self, operations: int, compile_it: Callable[[], object]) -> None:
        """Has work of so many operations a call compiled, now or later, if that pays."""
        is_often = self.calls * (_REPEATS if self.repeats else 1) >= _WORTH_COMPILING
        if is_often and self.calls * operations >= _WORTH_LINKING:
            self.backlog.add(self.calls * operations, compile_it)


LIGHT = Workload()


class Kernel:
    """`run()` reads the arguments' arrays and fills the results, with no conversion or copy."""

    run: Callable[[], None]

    def __init__(self, function: ca.Function, *arguments: Values, workload: Workload = LIGHT) -> None:
        self.arguments = arguments
        self.results = {name: np.zeros(function.nnz_out(index)) for index, name in enumerate(function.name_out())}
        self._buffer, self.run = function.buffer()
        for index, argument in enumerate(arguments):
            self._buffer.set_arg(index, argument.data)
        for index, result in enumerate(self.results.values()):
            self._buffer.set_res(index, result.data)
        self._function, self._targets = function, list(self.results.values())
        self._addresses: NDArray[np.uintp] | None = None
        self._may_compile = function.is_a("SXFunction")
        if self._may_compile:
            workload.offer(function.n_instructions(), partial(self.compile, keep=workload.repeats))

    def write_into(self, values: Values, stretches: Sequence[slice]) -> None:
        """From now on its first results go straight to these stretches of an argument, and not to `results`."""
        for index, stretch in enumerate(stretches):
            self._targets[index] = values[stretch]
            self._buffer.set_res(index, values[stretch].data)
            if self._addresses is not None:
                self._addresses[len(self.arguments) + index] = values[stretch].ctypes.data

    def compile(self, keep: bool) -> bool:
        """Whether it is machine code now. With `keep`, that goes in the cache."""
        from luncosim_runtime.cosim.machine_code import machine_code

        if self._may_compile:
            self._may_compile = False
            self._code = machine_code(self._function, keep=keep)
            if self._code:
                self._addresses = np.array([it.ctypes.data for it in (*self.arguments, *self._targets)], np.uintp)
                self.run = partial(self._code.call, c_void_p(self._addresses.ctypes.data))
        return self._addresses is not None

    def addresses(self) -> tuple[int, int]:
        """Of its machine code, and of that code's argument."""
        assert self._addresses is not None and self._code
        return self._code.address, self._addresses.ctypes.data


class Scatter(Struct, frozen=True):
    """Expressions for some slots, cut into one result for each stretch of consecutive slots."""

    stretches: list[slice]
    results: dict[str, ca.SX]


def scatter(slots: Sequence[int], expressions: ca.SX) -> Scatter:
    starts = [at for at, slot in enumerate(slots) if not at or slot != slots[at - 1] + 1]
    edges = [*starts, len(slots)]
    stretches = [slice(slots[start], slots[end - 1] + 1) for start, end in pairwise(edges)]
    pieces = ca.vertsplit(ca.densify(expressions), edges) if slots else []
    return Scatter(stretches, {f"from_{it.start}": piece for it, piece in zip(stretches, pieces, strict=True)})
