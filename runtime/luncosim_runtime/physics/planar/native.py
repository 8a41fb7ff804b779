"""The few Chipmunk calls that run in every substep, without pymunk's wrappers, which cost more than the work.

This is the only module that uses pymunk's private names, and the reason that pymunk is pinned.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pymunk
from pymunk import _chipmunk_cffi
from pymunk.batch import BodyFields, Buffer, get_space_bodies

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.mechanics import Vector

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
    # The getter reallocates a buffer that comes within two of its `max`, and this memory is NumPy's.
    floats = _ffi.new("pmFloatArray *", {"num": 0, "max": len(array) + 16, "arr": storage})
    buffer = Buffer()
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


def force_limiter(constraint: pymunk.Constraint) -> Callable[[float], None]:
    """Sets `max_force`. Chipmunk aborts the process on a value that is negative or NaN."""
    return partial(_lib.cpConstraintSetMaxForce, constraint._constraint)


def spin_reader(body: pymunk.Body) -> Callable[[], float]:
    return partial(_lib.cpBodyGetAngularVelocity, body._body)


def point_counter(arbiter: pymunk.Arbiter) -> Callable[[], int]:
    return partial(_lib.cpArbiterGetCount, arbiter._arbiter)


def ray_caster(
    space: pymunk.Space, sight: pymunk.ShapeFilter, solid: Iterable[pymunk.Shape]
) -> Callable[[float, float, float, float], tuple[float, Vector] | bool]:
    """`Space.segment_query_first`: a fraction and a normal, False for a miss, or True if the shape is not `solid`."""
    query, handle, handles = _lib.cpSpaceSegmentQueryFirst, space._space, {shape._shape for shape in solid}
    owned = _ffi.new("cpVect[2]"), _ffi.new("cpShapeFilter *", sight), _ffi.new("cpSegmentQueryInfo *")
    (start, end), seen, hit = owned[0], owned[1][0], owned[2]
    normal = hit.normal

    def cast(x: float, y: float, far_x: float, far_y: float, _owned: object = owned) -> tuple[float, Vector] | bool:
        start.x, start.y, end.x, end.y = x, y, far_x, far_y
        shape = query(handle, start, end, 0.0, seen, hit)
        return (hit.alpha, (normal.x, normal.y, 0.0)) if shape in handles else bool(shape)

    return cast
