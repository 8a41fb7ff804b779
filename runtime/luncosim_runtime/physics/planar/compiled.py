"""The loops over Chipmunk's calls, as machine code. Each call from Python costs more than most of them do.

The code is the same for every run. It is given a table of 8-byte cells, which its text names in order.
"""

import struct
from array import array
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, addressof, c_char, c_void_p
from functools import cache, partial

import pymunk

from luncosim_runtime.cosim.machine_code import MachineCode, assembled
from luncosim_runtime.physics.planar import native
from luncosim_runtime.physics.substeps import APART

_WITHOUT_THE_GIL = CFUNCTYPE(None, c_void_p)  # so that the record is packed meanwhile
_SUBSTEPS_CELLS = (
    "i64 first, i64 until, i64 all, double seconds, ptr step, ptr each, ptr space, ptr changing, ptr set, ptr loads, "
    "ptr loads.cursor, ptr get, ptr state, ptr state.cursor, ptr log.get, ptr log, ptr log.cursor"
)
_SUBSTEPS = """
  %logs = icmp ne ptr %log, null
  %is.new = icmp eq i64 %first, %all
  %rewinds = and i1 %logs, %is.new
  br i1 %rewinds, label %rewind, label %substep
rewind:
  store i32 0, ptr %log.cursor
  br label %substep
substep:
  %before = load i64, ptr %table
  store i32 0, ptr %loads.cursor
  call void %each(ptr %space, ptr %set, ptr %loads)
  call void %step(ptr %space, double %seconds)
  %left = sub i64 %before, 1
  store i64 %left, ptr %table
  %is.last = icmp eq i64 %left, 0
  br i1 %is.last, label %last, label %inner
last:
  store i32 0, ptr %state.cursor
  call void %each(ptr %space, ptr %get, ptr %state)
  ret void
inner:
  br i1 %logs, label %keep, label %test
keep:
  call void %each(ptr %space, ptr %log.get, ptr %log)
  br label %test
test:
  %flag = load i8, ptr %changing
  %changes = icmp ne i8 %flag, 0
  %is.due = icmp eq i64 %left, %until
  %stops = or i1 %changes, %is.due
  br i1 %stops, label %leave, label %substep
leave:
  ret void
"""
_IMPULSES_CELLS = "i64 count, ptr total, ptr rows"  # a row has an arbiter, its normal, and where the impulse goes
_IMPULSES = """
  br label %test
test:
  %at = phi i64 [0, %entry], [%next, %read]
  %goes.on = icmp slt i64 %at, %count
  br i1 %goes.on, label %read, label %leave
read:
  %row.at = getelementptr [3 x ptr], ptr %rows, i64 %at
  %row = load [3 x ptr], ptr %row.at
  %arbiter = extractvalue [3 x ptr] %row, 0
  %normal.at = extractvalue [3 x ptr] %row, 1
  %result = extractvalue [3 x ptr] %row, 2
  %impulse = call {double, double} %total(ptr %arbiter)
  %normal = load {double, double}, ptr %normal.at
  %impulse.x = extractvalue {double, double} %impulse, 0
  %impulse.y = extractvalue {double, double} %impulse, 1
  %normal.x = extractvalue {double, double} %normal, 0
  %normal.y = extractvalue {double, double} %normal, 1
  %x = fmul double %impulse.x, %normal.x
  %y = fmul double %impulse.y, %normal.y
  %along = fadd double %x, %y
  %size = call double @llvm.fabs.f64(double %along)
  store double %size, ptr %result
  %next = add i64 %at, 1
  br label %test
leave:
  ret void
"""


def substeps(
    space: pymunk.Space,
    loads: native.Batch,
    state: native.Batch,
    log: native.Batch | None,
    changing: bytearray,
    count: int,
    substep_s: float,
) -> Callable[[int, int], int]:
    """`Substepper.run`. The caller keeps the arguments alive."""
    batches = *loads.addresses(), *state.addresses(), *(log.addresses() if log else (0, 0, 0))
    flag = addressof(c_char.from_buffer(changing))
    addresses = *native.stepping_addresses(space), flag, *batches
    cells = array("q", struct.pack("qqqd13P", 0, 0, count, substep_s, *addresses))
    call = partial(_WITHOUT_THE_GIL(_code(_SUBSTEPS_CELLS, _SUBSTEPS).address), c_void_p(cells.buffer_info()[0]))

    def run(left: int, until: int) -> int:
        cells[0], cells[1] = left, until
        call()
        return cells[0]

    return run


def impulses(arbiters: Sequence[native.Handle | None]) -> Callable[[], list[float]]:
    """`native.impulses`."""
    results, rows = array("d", [APART] * len(arbiters)), array("Q")
    for at, arbiter in enumerate(arbiters):
        if arbiter:
            rows.extend((*native.arbiter_addresses(arbiter), results.buffer_info()[0] + at * results.itemsize))
    cells = array("Q", (len(rows) // 3, native.TOTAL_IMPULSE, rows.buffer_info()[0]))
    call = partial(_code(_IMPULSES_CELLS, _IMPULSES).call, c_void_p(cells.buffer_info()[0]))

    def read(_owned: object = (cells, rows)) -> list[float]:
        call()
        return results.tolist()

    return read


@cache
def _code(names: str, body: str) -> MachineCode:
    lines = ["declare double @llvm.fabs.f64(double)", "define void @kernel(ptr %table) nounwind {", "entry:"]
    for at, (kind, name) in enumerate(map(str.split, names.split(","))):
        lines += f"%cell{at} = getelementptr i64, ptr %table, i64 {at}", f"%{name} = load {kind}, ptr %cell{at}"
    return MachineCode(assembled("\n".join((*lines, body, "}"))))
