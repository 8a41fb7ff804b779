"""The ring under a Jacobi master written with FMPy. Only the stepping loop is timed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from fmpy.fmi2 import FMU2Slave, fmi2Real, fmi2ValueReference

from benchmarks.ring.native import INPUT, SPEED, SUBSTEPS
from benchmarks.ring.problem import STEP, TICKS, Result, Ring

# Takes the instances, their inputs and the time, and returns their outputs one step later.
Sweep = Callable[[Sequence[Any], list[float], float], list[float]]


def usual(fmus: Sequence[Any], inputs: list[float], time: float) -> list[float]:
    """The calls that FMPy offers its users."""
    outputs = []
    for fmu, value in zip(fmus, inputs, strict=True):
        fmu.setReal([INPUT], [value])
        fmu.doStep(time, STEP)
        outputs += fmu.getReal([SPEED])
    return outputs


def tuned(fmus: Sequence[Any], inputs: list[float], time: float) -> list[float]:
    """The layer below those, with ctypes buffers that the instances share."""
    source, sink, cell = (fmi2ValueReference * 1)(SPEED), (fmi2ValueReference * 1)(INPUT), (fmi2Real * 1)()
    outputs = []
    for fmu, value in zip(fmus, inputs, strict=True):
        cell[0] = value
        fmu.fmi2SetReal(fmu.component, sink, 1, cell)
        fmu.fmi2DoStep(fmu.component, time, STEP, 1)
        fmu.fmi2GetReal(fmu.component, source, 1, cell)
        outputs.append(cell[0])
    return outputs


def _instance(library: Path, parameters: list[float]) -> Any:
    fmu = FMU2Slave(guid="", modelIdentifier="motor", unzipDirectory=library.parent, libraryPath=str(library))
    fmu.instantiate()
    fmu.setReal(range(SUBSTEPS + 1), parameters)
    fmu.setupExperiment()
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    return fmu


def run(ring: Ring, library: Path, substeps: int, sweep: Sweep) -> Result:
    fmus = [_instance(library, [*motor, substeps]) for motor in ring.motors.tolist()]
    outputs, rows = [fmu.getReal([SPEED])[0] for fmu in fmus], []
    began = perf_counter()
    for tick in range(TICKS):
        outputs = sweep(fmus, outputs[-1:] + outputs[:-1], tick * STEP)
        rows.append(outputs)
    seconds = perf_counter() - began
    for fmu in fmus:
        fmu.terminate()
        fmu.freeInstance()
    return Result(seconds, np.array(rows))
