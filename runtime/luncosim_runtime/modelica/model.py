"""A model as the scene loader sees it."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import casadi as ca
from msgspec import Struct

from luncosim_core.diagnostics import Location, error
from luncosim_core.units import as_difference
from luncosim_runtime.modelica.program import HEADER_SIZE, Declared, Program, Role
from luncosim_runtime.modelica.units.fractions import CHARGES, FULL


class ModelSource(Struct, frozen=True):
    file: Path
    roots: tuple[Path, ...] = ()  # folders that hold the packages it names
    class_name: str = ""  # picks one class, where the file has several
    text: str | None = None  # generated source; `file` then only names it
    modification: str = ""  # from `CompiledModel.modification`
    uses: tuple[Path, ...] = ()  # files whose classes `text` instantiates
    twin: Path | None = None  # its root, if that is not the file's folder. Data may lie there, or in the roots
    base: Path = Path("/")  # where an absolute path starts, which differs among a record's restored files


class Variable(Struct, frozen=True):
    name: str
    role: Role
    unit: str
    default: float | None
    location: Location
    is_level: bool = False  # stated to be a temperature level, so no difference may feed it
    is_boolean: bool = False
    choices: tuple[str, ...] = ()  # the names of its values, from 1
    peak: float = 0.0  # if it is an average over a duty cycle, the most that it may stand for, in SI
    is_whole: bool = False  # a Boolean, an Integer or an enumeration
    is_fraction: bool = False  # it has no unit, but its model shows it to be a fraction of 1
    bounds: tuple[float, float] = (-math.inf, math.inf)  # no run that takes it past them passes


def relocate(at: Location, paths: Sequence[Path]) -> Location:
    """The place in the user's files that a program's location stands for."""
    return Location(str(paths[int(at.file or 0)]), at.line or 1, at.column)


def literal(kind: str, value: float) -> str:
    """A value that does not fit the type stays a Real, for the compiler to refuse."""
    if kind == "boolean" and value in (0, 1):
        return "true" if value else "false"
    return str(int(value)) if kind == "integer" and value % 1 == 0 else repr(float(value))


class CompiledModel:
    """Shared by all instances of one source, whatever their parameters."""

    def __init__(self, program: Program, paths: Sequence[Path]) -> None:
        self.program = program
        self.name = program.name
        self.files = tuple(dict.fromkeys(paths))  # its sources and its data
        self.paths = paths
        self._functions: dict[str, ca.Function] = {}
        self.location = self.locate(program.at)
        self.unit_errors = [error(it.code, it.message, self.locate(it.location)) for it in program.unit_errors]
        self.switched_off = {
            name: error(it.code, it.message, self.locate(it.location)) for name, it in program.switched_off.items()
        }
        self.derives = program.derives
        self.temperatures = program.temperatures
        self.motions = {it.name: motion for it, motion in zip(program.outputs, program.motions, strict=True)}
        self.variables: Mapping[str, Variable] = {
            item.name: self._variable(item) for item in program.declared if not item.fixed_because
        }
        self._structural = {item.name: item for item in program.declared if item.fixed_because and item.literal}
        # Parameters outside `variables` that take effect through `modification`, with their compiled values.
        self.structural: Mapping[str, float | None] = {name: item.default for name, item in self._structural.items()}
        # For each parameter that cannot be set at run time, a message that says why and what to do.
        self.fixed: Mapping[str, str] = {
            item.name: f"{item.name} cannot be set from the scene because {item.fixed_because}; "
            f"change it at {self.locate(item.at)}, or in a model that extends {self.name}"
            for item in program.declared
            if item.fixed_because
        }

    def _variable(self, item: Declared) -> Variable:
        unit = as_difference(item.unit) if item.is_level is False else item.unit
        is_charge = item.name.lower() in CHARGES and (item.name in self.program.fractions or item.unit in ("1", "%"))
        most = FULL * (100 if item.unit == "%" else 1) if is_charge else math.inf
        return Variable(
            item.name,
            item.role,
            unit,
            item.default,
            self.locate(item.at),
            bool(item.is_level),
            item.is_boolean,
            is_whole=item.is_whole,
            is_fraction=item.name in self.program.fractions,
            bounds=(-math.inf if item.least is None else item.least, most if item.most is None else item.most),
        )

    def variable(self, name: str) -> Variable:
        """One of `variables` or of `structural`."""
        return self.variables.get(name) or self._variable(self._structural[name])

    def modification(self, parameters: Mapping[str, float]) -> str:
        """What a source needs, to be compiled with the structural values among these. Empty if this model serves."""
        wanted = {name: it for name, it in sorted(parameters.items()) if self.structural.get(name, it) != it}
        return ", ".join(f"{name} = {literal(self._structural[name].literal, value)}" for name, value in wanted.items())

    def reads_as_it_runs(self, name: str) -> bool:
        """Whether an input bears on anything once the initial equations are solved."""
        at = HEADER_SIZE + [it.name for it in self.program.inputs].index(name)
        functions = map(self.function, ("event", "attempt"))
        return any(it.which_depends(it.name_in(0), it.name_out(), 1, False)[at] for it in functions)

    def locate(self, at: Location) -> Location:
        return relocate(at, self.paths)

    def function(self, name: str) -> ca.Function:
        if name not in self._functions:
            self._functions[name] = ca.Function.deserialize(self.program.functions[name])
        return self._functions[name]


class ModelInstance(Struct, frozen=True):
    path: str
    model: CompiledModel
    parameters: Mapping[str, float]
    slots: Mapping[str, int]  # each input, output and local -> its index in the port array
    tolerance: float = 1e-6
    given_at: Mapping[str, Callable[[], Location]] = {}  # looked up only to refuse a parameter
    is_alone: bool = False  # no input can change, so a sample at a period's end need not wait for the next


class Notice(Struct, frozen=True):
    """A `terminate` or a warning-level `assert` that a model reached."""

    terminates: bool
    path: str
    message: str
    time: float
    location: Location
    is_assert: bool = True  # else a warning says nothing against the model's results
