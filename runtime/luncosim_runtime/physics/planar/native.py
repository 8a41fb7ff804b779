"""The few Chipmunk calls that run in every substep, without pymunk's wrappers, which cost more than the work.

This is the only module that uses pymunk's private names, and the reason that pymunk is pinned.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymunk
from pymunk import _chipmunk_cffi
from pymunk.batch import BodyFields, Buffer, get_space_bodies

from luncosim_runtime.cosim.participant import Values

_lib: Any = _chipmunk_cffi.lib
_ffi: Any = _chipmunk_cffi.ffi

STATE_FIELDS = BodyFields.ANGLE | BodyFields.POSITION | BodyFields.VELOCITY | BodyFields.ANGULAR_VELOCITY
STATE_WIDTH = 6  # angle, x, y, x and y velocity, angular velocity
LOAD_FIELDS = BodyFields.FORCE | BodyFields.TORQUE


def stepper(space: pymunk.Space) -> Callable[[float], None]:
    """`Space.step`, for callbacks that add and remove nothing."""
    return partial(_lib.cpSpaceStep, space._space)


def body_order(space: pymunk.Space) -> list[int]:
    """The ids of the bodies, in the order of a batch's rows."""
    buffer = Buffer()
    get_space_bodies(space, BodyFields.BODY_ID, buffer)
    return np.frombuffer(buffer.int_buf(), np.uintp).tolist()  # type: ignore[no-any-return]


def batch(space: pymunk.Space, fields: BodyFields, array: Values, *, into_space: bool) -> Callable[[], None]:
    """`set_space_bodies` or `get_space_bodies` on a fixed array, which must have a row for every body."""
    storage = _ffi.from_buffer("cpFloat[]", array)
    buffer = Buffer()
    floats = _ffi.new("pmFloatArray *", {"num": 0, "max": len(array) + 16, "arr": storage})
    request = _ffi.new("pmBatchedData *", {"fields": fields.value, "floatArray": floats, "intArray": buffer._int_arr})
    visit = _ffi.addressof(_lib, f"pmSpaceBody{'Set' if into_space else 'Get'}IteratorFuncBatched")
    each_body, handle = _lib.cpSpaceEachBody, space._space

    def transfer(_owned: object = (storage, buffer)) -> None:
        floats.num = 0
        each_body(handle, visit, request)

    return transfer


def normal_impulse(arbiter: pymunk.Arbiter) -> Callable[[], float]:
    """Reads a contact's impulse in the last substep. Chipmunk keeps the arbiter until the shapes separate."""
    handle, total, normal = arbiter._arbiter, _lib.cpArbiterTotalImpulse, _lib.cpArbiterGetNormal

    def read() -> float:
        impulse, direction = total(handle), normal(handle)
        return abs(impulse.x * direction.x + impulse.y * direction.y)  # type: ignore[no-any-return]

    return read


def constraint_impulse(constraint: pymunk.Constraint) -> Callable[[], float]:
    return partial(_lib.cpConstraintGetImpulse, constraint._constraint)
