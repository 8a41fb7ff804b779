"""Flat models that are built by hand, with no front end."""

from pathlib import Path

import msgspec
import numpy as np
from casadi import SX

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica import CompiledModel
from luncosim_runtime.modelica.program import Declared, Named, Program
from luncosim_runtime.modelica.translate.flat import Equation, Flat, Unknown
from luncosim_runtime.modelica.translate.kernels import build_program
from luncosim_runtime.modelica.translate.splines import HOLD, LINEAR
from luncosim_runtime.modelica.translate.symbolic import TRUE
from luncosim_runtime.modelica.translate.tables import Table

AT = Location("0", 1)
NAME = Named("table", AT)


class Model:
    def __init__(self):
        self.flat = Flat("M", AT)

    def input(self, name):
        self.flat.inputs.append((Named(name, AT), symbol := SX.sym(name)))
        self.flat.declared.append(Declared(name, "input", "", 0.0, AT))
        return symbol

    def variable(self, name, start=None, fixed=False):
        symbol = SX.sym(name)
        self.flat.unknowns.append(
            Unknown(Named(name, AT), symbol, SX(start or 0), fixed=fixed, has_start=start is not None)
        )
        self.flat.outputs.append((Named(name, AT), symbol))
        self.flat.declared.append(Declared(name, "output", "", None, AT))
        return symbol

    def state(self, name, start=0.0, fixed=True):
        self.flat.derivative_of[len(self.flat.unknowns)] = len(self.flat.unknowns) + 1
        return self.variable(name, start, fixed), self.variable(f"der({name})")

    def equal(self, left, right):
        self.flat.equations.append(Equation(left - right, AT))

    def read(self, rows, x, smoothness=LINEAR, beyond=HOLD, guard=TRUE):
        return Table(np.array(rows), smoothness, beyond, AT).value(self.flat, 2, x, NAME, True, guard)

    def compiled(self):
        program = msgspec.json.decode(msgspec.json.encode(build_program(self.flat)), type=Program)
        return CompiledModel(program, [Path("M.mo")])
