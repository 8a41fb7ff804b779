"""Modelica models as participants.

    sources, data_files  where a model's classes and data are stored
    caching, compiler    the cache; the compiling process
    language/, checks/   inside that process: the text -> a flat model; its units and temperatures
    units/               whether units agree, in a model and across a scene
    translate/           the flat model -> a Program of CasADi functions
    program, model       what is cached, and what the scene loader sees of it
    ranges, intervals    what an output can be in any run; arithmetic on sets of numbers
    recurrence           whether an output can come more than once
    stops                the numbers at which a state is halted or reset
    paths                which outputs a value can change, with the scene's other values
    acting               which parameters reach an equation, as a scene binds the model
    outline              what a class declares, for writing networks; declarations is its data
    lanes                the fused step across many instances of one model
    group, member        the participant: one fused step for all instances; one of those
    long_steps           that step over half of a stride
    machine, refiner     one instance alone: its initial values and events; its refined steps
    watching, tracer     what watched outputs do within a period; straightness says when that matters
    sweeps, ramps        in a finer run, what lies between the samples of an input; its slope, for a fast model
    response             how an instance answers small changes
    loops                Newton's method for algebraic loops
    propagators, delays  the fused step's matrices; the history behind `delay`

`docs/modelica.md` describes the methods.
"""

from luncosim_runtime.modelica.compiler import compile_models
from luncosim_runtime.modelica.group import ModelGroup
from luncosim_runtime.modelica.model import CompiledModel, ModelInstance, ModelSource, Notice, Variable

__all__ = [
    "CompiledModel",
    "ModelGroup",
    "ModelInstance",
    "ModelSource",
    "Notice",
    "Variable",
    "compile_models",
]
