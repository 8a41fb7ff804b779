"""Machine code that repeats a list of actions. It holds the addresses of this run's arrays, so it is never cached."""

import ctypes
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import assert_never

import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.machine_code import MachineCode, assembled
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.routines import Action, Copy, Require, RequireSame, Stamp

_WIDTH = 8  # of a number, in bytes


class MachineLoop:
    def __init__(
        self, step: Sequence[Action], publish: Sequence[Action], state: Sequence[Values], values: Values
    ) -> None:
        """Each tick does `step`, moves the clock, does `publish`, and copies `values` to the next row."""
        self._arrays = step, publish, values  # they must outlive the code
        self._names = (f"%n{number}" for number in count())
        self._firsts: list[tuple[Values, Values]] = []
        self._backups = [(array, array.copy()) for array in (values, *state)]
        self._request = np.zeros(3, np.int64)  # the tick, the last tick, and the address of the next row
        self._address = ctypes.c_void_p(self._request.ctypes.data)
        text = "\n".join(self._assembly(step, publish, values))
        self._code = MachineCode(assembled(text))
        self._call: Callable[[ctypes.c_void_p], None] = self._code.call

    def run(self, tick: int, rows: Values) -> int:
        """Fills the rows, or as many as it can. Gives how many."""
        for source, first in self._firsts:
            first[:] = source
        self._request[:] = tick, tick + len(rows), rows.ctypes.data
        self._call(self._address)
        return int(self._request[0]) - tick

    def _assembly(self, step: Sequence[Action], publish: Sequence[Action], values: Values) -> Iterator[str]:
        yield "declare ptr @memcpy(ptr, ptr, i64)\ndefine void @kernel(ptr %request) nounwind {\nbr label %test\ntest:"
        yield f"%tick = load i64, ptr %request\n%last = load i64, ptr {_at(self._request, 1)}"
        yield "%goes_on = icmp slt i64 %tick, %last\nbr i1 %goes_on, label %work, label %leave\nwork:"
        yield from (_copy(array, backup) for array, backup in self._backups)
        yield "%next = add i64 %tick, 1"
        for actions, tick in ((step, "%tick"), (publish, "%next")):
            for action in actions:
                yield from self._action(action, tick)
        yield f"store i64 %next, ptr %request\n%row = load ptr, ptr {_at(self._request, 2)}"
        yield f"call ptr @memcpy(ptr %row, ptr {_at(values)}, i64 {values.nbytes})"
        yield f"%later = getelementptr i8, ptr %row, i64 {values.nbytes}\nstore ptr %later, ptr {_at(self._request, 2)}"
        yield "br label %test\nundo:"
        yield from (_copy(backup, array) for array, backup in self._backups)
        yield "br label %leave\nleave:\nret void\n}"

    def _action(self, action: Action, tick: str) -> Iterator[str]:
        name = next(self._names)
        match action:
            case Kernel():
                function, table = action.addresses()
                yield f"call void {_pointer(function)}(ptr {_pointer(table)})"
            case Copy(source, target, slots):
                yield _copy(source, target) if slots is None else ""
                for at, slot in enumerate(() if slots is None else slots):
                    yield f"{name}.{at} = load double, ptr {_at(source, at)}"
                    yield f"store double {name}.{at}, ptr {_at(target, slot)}"
            case Stamp(target):
                yield f"{name} = sitofp i64 {tick} to double\nstore double {name}, ptr {_at(target)}"
            case Require(values, most):
                yield f"{name} = load double, ptr {_at(values)}"
                yield self._unless(f"fcmp ole double {name}, 0x{struct.pack('>d', most).hex()}")
            case RequireSame(values, slots):
                self._firsts.append((values, first := values.copy()))
                yield from self._same(values, first, range(len(values)) if slots is None else slots)
            case _:
                assert_never(action)

    def _same(self, values: Values, first: Values, slots: Iterable[int]) -> Iterator[str]:
        for slot in slots:
            name = next(self._names)
            yield f"{name}.a = load i64, ptr {_at(values, slot)}\n{name}.b = load i64, ptr {_at(first, slot)}"
            yield self._unless(f"icmp eq i64 {name}.a, {name}.b")

    def _unless(self, test: str) -> str:
        name = next(self._names)
        return f"{name} = {test}\nbr i1 {name}, label {name}.on, label %undo\n{name[1:]}.on:"


def _pointer(address: int) -> str:
    return f"inttoptr (i64 {address} to ptr)"


def _at(array: np.typing.NDArray[np.generic], index: int = 0) -> str:
    assert array.flags.c_contiguous and 0 <= index < max(1, array.size)
    return _pointer(array.ctypes.data + _WIDTH * int(index))


def _copy(source: Values, target: Values) -> str:
    assert source.nbytes == target.nbytes
    return f"call ptr @memcpy(ptr {_at(target)}, ptr {_at(source)}, i64 {source.nbytes})"
