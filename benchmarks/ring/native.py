"""Builds motor.c, and steps many motors with it."""

import ctypes
import subprocess
from collections.abc import Callable
from pathlib import Path

import fmpy
import numpy as np

from benchmarks.ring.problem import PARAMETERS, STEP, TICKS, Array, Ring, error

Stepper = Callable[[Array], Array]  # from the held inputs to the speeds one step later

SUBSTEPS, INPUT, SPEED, CURRENT = range(len(PARAMETERS), len(PARAMETERS) + 4)
_MOST_SUBSTEPS = 200


def build(folder: Path) -> Path:
    library, headers = folder / "motor.so", Path(fmpy.__file__).with_name("c-code")
    source = Path(__file__).with_name("motor.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", f"-I{headers}", source, "-o", library], check=True)
    return library


def stepper(library: Path, substeps: int, motors: Array) -> Stepper:
    advance = ctypes.CDLL(str(library)).advance_all
    advance.argtypes, advance.restype = [ctypes.c_void_p, ctypes.c_int, ctypes.c_double], None
    table = np.zeros((len(motors), CURRENT + 1))
    table[:, :SUBSTEPS], table[:, SUBSTEPS], table[:, SPEED] = motors, substeps, motors[:, -1]
    address = table.ctypes.data

    def step(inputs: Array) -> Array:
        table[:, INPUT] = inputs
        advance(address, len(table), STEP)
        return table[:, SPEED]

    return step


def fewest_substeps(library: Path, ring: Ring, truth: Array, allowed: float) -> int:
    """So that no rival pays for more accuracy than it is asked for."""
    for substeps in range(1, _MOST_SUBSTEPS):
        step, speeds = stepper(library, substeps, ring.motors), [ring.start[1]]
        for _ in range(TICKS):
            speeds.append(step(np.roll(speeds[-1], 1)).copy())
        if error(np.array(speeds[1:]), truth) <= allowed:
            return substeps
    raise RuntimeError("motor.c does not converge on the reference")
