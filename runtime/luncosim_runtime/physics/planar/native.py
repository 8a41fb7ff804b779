"""The few Chipmunk calls that run in every substep, without pymunk's wrappers, which cost more than the work.

This is the only module that uses pymunk's private names, and the reason that pymunk is pinned.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from struct import Struct
from typing import Any

import numpy as np
import pymunk
from pymunk import _chipmunk_cffi
from pymunk.batch import BodyFields, Buffer, get_space_bodies

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.substeps import APART
from luncosim_runtime.scene.mechanics import Material, Vector

_lib: Any = _chipmunk_cffi.lib
_ffi: Any = _chipmunk_cffi.ffi

Handle = Any  # Chipmunk's own arbiter, which it keeps until the shapes separate
Cast = Callable[[Sequence[float], Sequence[float]], tuple[float, Vector] | None]

STATE_FIELDS = BodyFields.ANGLE | BodyFields.POSITION | BodyFields.VELOCITY | BodyFields.ANGULAR_VELOCITY
STATE_WIDTH = 6  # angle, x, y, x and y velocity, angular velocity
LOAD_FIELDS = BodyFields.FORCE | BodyFields.TORQUE


def _address(pointer: object) -> int:
    return int(_ffi.cast("uintptr_t", pointer))


_NORMAL_OFFSET: int = _ffi.offsetof("cpArbiter", "n")
TOTAL_IMPULSE = _address(_ffi.addressof(_lib, "cpArbiterTotalImpulse"))


def stepping_addresses(space: pymunk.Space) -> tuple[int, int, int]:
    """Of the function that steps a space, of the one that visits its bodies, and of the space."""
    step, each = _ffi.addressof(_lib, "cpSpaceStep"), _ffi.addressof(_lib, "cpSpaceEachBody")
    return _address(step), _address(each), _address(space._space)


def stepper(space: pymunk.Space) -> Callable[[float], None]:
    """`Space.step`, for callbacks that add and remove nothing."""
    return partial(_lib.cpSpaceStep, space._space)


def body_order(space: pymunk.Space) -> list[int]:
    """The ids of the bodies, in the order of a batch's rows."""
    buffer = Buffer()
    get_space_bodies(space, BodyFields.BODY_ID, buffer)
    return np.frombuffer(buffer.int_buf(), np.uintp).tolist()  # type: ignore[no-any-return]


class Batch:
    """`transfer` is `set_space_bodies` or `get_space_bodies` on a fixed array, from the cursor on.

    Each call takes a row for every body. Set the cursor's `num` to 0 before the array runs out.
    """

    def __init__(self, space: pymunk.Space, fields: BodyFields, array: Values, *, into_space: bool) -> None:
        self._owned = storage, buffer = _ffi.from_buffer("cpFloat[]", array), Buffer()
        # The getter reallocates a buffer that comes within two of its `max`, and this memory is NumPy's.
        self.cursor = _ffi.new("pmFloatArray *", {"num": 0, "max": len(array) + 16, "arr": storage})
        request = {"fields": fields.value, "floatArray": self.cursor, "intArray": buffer._int_arr}
        self._request = _ffi.new("pmBatchedData *", request)
        self._visit = _ffi.addressof(_lib, f"pmSpaceBody{'Set' if into_space else 'Get'}IteratorFuncBatched")
        self.transfer: Callable[[], None] = partial(_lib.cpSpaceEachBody, space._space, self._visit, self._request)

    def addresses(self) -> tuple[int, int, int]:
        """Of the function that visits a body, of its last argument, and of the cursor's `num`, which is a C int."""
        return _address(self._visit), _address(self._request), _address(_ffi.addressof(self.cursor, "num"))


def handle_of(arbiter: pymunk.Arbiter) -> Handle:
    return arbiter._arbiter


def arbiter_addresses(arbiter: Handle) -> tuple[int, int]:
    """Its own, and that of its normal."""
    return (own := _address(arbiter)), own + _NORMAL_OFFSET


def impulses(arbiters: Sequence[Handle | None]) -> Callable[[], list[float]]:
    """Reads each contact's normal impulse in the last substep, or APART where there is no arbiter."""
    total = _lib.cpArbiterTotalImpulse
    normals: list[tuple[Handle, Any]] = [(it, it and it.n) for it in arbiters]  # views, which follow the contacts
    return lambda: [abs((j := total(it)).x * n.x + j.y * n.y) if it else APART for it, n in normals]


def rubber(material: Material, sticking_speed: float) -> Callable[[pymunk.Arbiter, pymunk.Space, object], None]:
    """A `pre_solve` that gives a contact this material, with its static friction below that speed of slip."""
    static, dynamic, restitution = material.static_friction, material.dynamic_friction, material.restitution
    point_of, velocity_at = _lib.cpArbiterGetPointA, _lib.cpBodyGetVelocityAtWorldPoint

    def rub(arbiter: pymunk.Arbiter, _space: pymunk.Space, _data: object) -> None:
        handle = arbiter._arbiter
        handle.u, handle.e = dynamic, restitution
        if static != dynamic:
            point, normal = point_of(handle, 0), handle.n
            one, other = velocity_at(handle.body_a, point), velocity_at(handle.body_b, point)
            if abs(normal.x * (other.y - one.y) - normal.y * (other.x - one.x)) < sticking_speed:
                handle.u = static

    return rub


def set_mass(body: pymunk.Body, mass: float, moment: float) -> None:
    """Chipmunk aborts the process unless both are finite and above zero."""
    _lib.cpBodySetMass(body._body, mass)
    _lib.cpBodySetMoment(body._body, moment)


def constraint_impulse(constraint: pymunk.Constraint) -> Callable[[], float]:
    return partial(_lib.cpConstraintGetImpulse, constraint._constraint)


def force_limiter(constraint: pymunk.Constraint) -> Callable[[float], None]:
    """Sets `max_force`. Chipmunk aborts the process on a value that is negative or NaN."""
    return partial(_lib.cpConstraintSetMaxForce, constraint._constraint)


def spin_reader(body: pymunk.Body) -> Callable[[], float]:
    return partial(_lib.cpBodyGetAngularVelocity, body._body)


def point_counter(arbiter: pymunk.Arbiter) -> Callable[[], int]:
    return partial(_lib.cpArbiterGetCount, arbiter._arbiter)


def ray_caster(space: pymunk.Space, sight: pymunk.ShapeFilter, solid: Iterable[pymunk.Shape], beyond: Cast) -> Cast:
    """`Space.segment_query_first`. If the shape that it meets is not `solid`, the answer is `beyond`'s."""
    query, handle, handles = _lib.cpSpaceSegmentQueryFirst, space._space, {shape._shape for shape in solid}
    ends = np.zeros(4)
    owned = _ffi.from_buffer("cpVect[]", ends), _ffi.new("cpShapeFilter *", sight), _ffi.new("cpSegmentQueryInfo *")
    (near, far), seen, hit = owned[0], owned[1][0], owned[2]
    normal, place = hit.normal, partial(Struct("4d").pack_into, ends.data, 0)

    def cast(start: Sequence[float], end: Sequence[float], _owned: object = owned) -> tuple[float, Vector] | None:
        place(start[0], start[1], end[0], end[1])
        shape = query(handle, near, far, 0.0, seen, hit)
        if shape in handles:
            return hit.alpha, (normal.x, normal.y, 0.0)
        return beyond(start, end) if shape else None

    return cast
