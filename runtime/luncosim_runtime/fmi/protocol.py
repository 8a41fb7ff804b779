"""What the runtime and an FMU's process say to each other.

Each request is answered by any number of WARNING, TERMINATE and ROWS frames, and then by one DONE or FAILED.
"""

import math
import struct
from enum import IntEnum

import numpy as np
from msgspec import Struct

SPAN = struct.Struct("=dd")


class Kind(IntEnum):
    LOAD = 1  # a Plan
    INITIALISE = 2  # the inputs, as doubles
    STEP = 3  # a SPAN from one time to another, then the inputs
    CLOSE = 4
    DONE = 5  # the outputs, as doubles
    FAILED = 6  # this and the next two carry a Report
    WARNING = 7
    TERMINATE = 8
    ROWS = 9  # for each moment that a step stopped at, the time and the watched outputs, as doubles
    SAVE = 10  # DONE then carries a SavedInstance
    RESTORE = 11  # a SavedInstance


class Report(Struct, frozen=True):
    message: str
    time: float = 0.0
    variable: str = ""


class Signal(Struct, frozen=True):
    """One FMI variable: a scalar, or an FMI 3 array in row-major order."""

    names: tuple[str, ...]  # of its elements
    reference: int
    type: str  # as in the name of its get and set functions
    discrete: bool
    start: tuple[float, ...] | None


class Interface(Struct, frozen=True):
    """How an FMU asks to be called."""

    version: int
    identifier: str
    token: str
    library: str  # the path in the archive
    variable_step: bool
    event_mode: bool
    early_return: bool
    once_per_process: bool
    log_categories: tuple[str, ...]
    serialises: bool


class Plan(Struct, frozen=True):
    interface: Interface
    folder: str
    instance_name: str
    tolerance: float
    period_s: float
    parameters: tuple[Signal, ...]  # each with the scene's values as its start
    inputs: tuple[Signal, ...]
    outputs: tuple[Signal, ...]
    watched: tuple[int, ...]  # places among the outputs' elements
    substeps: int = 1  # into which a period is split


class SavedInstance(Struct, frozen=True, array_like=True):
    state: bytes  # the FMU's own
    parameters: list[float]  # which its state holds too
    held: list[bytes]
    time: float
    next_event: float
    warned: list[str]
    terminated: bool


def number_type(version: int, fmi_type: str) -> str:
    """NumPy's name for the C type that holds it."""
    if fmi_type == "Boolean":
        return "bool" if version == 3 else "int32"
    return {"Real": "float64", "Integer": "int32"}.get(fmi_type, fmi_type.lower())


def misfit(name: str, fmi_type: str, value: float) -> str:
    """Why the variable cannot hold the value, if it cannot. C would wrap or truncate it."""
    if not math.isfinite(value):
        wanted = "a finite number"
    elif fmi_type == "Float32" and abs(value) > float(np.finfo(np.float32).max):
        wanted = "a number that fits 32 bits"
    elif "Int" in fmi_type:
        limits = np.iinfo(number_type(3, fmi_type))
        if value % 1 == 0 and limits.min <= value <= limits.max:
            return ""
        wanted = f"a whole number from {limits.min} to {limits.max}"
    else:
        return ""
    return f"{name} is of type {fmi_type} and cannot hold {value!r}; give it {wanted}"
