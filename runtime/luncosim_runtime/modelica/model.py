"""A model as the scene loader sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import casadi as ca

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.program import Program, Role


@dataclass(frozen=True)
class ModelSource:
    file: Path
    roots: tuple[Path, ...] = ()  # folders that hold the packages it names
    class_name: str = ""  # picks one class, where the file has several
    text: str | None = None  # generated source; `file` then only names it


@dataclass(frozen=True)
class Variable:
    name: str
    role: Role
    unit: str
    default: float | None
    location: Location


def relocate(at: Location, paths: Sequence[Path]) -> Location:
    """The place in the user's files that a program's location stands for."""
    return Location(str(paths[int(at.file or 0)]), at.line or 1, at.column)


class CompiledModel:
    """Shared by all instances of one source, whatever their parameters."""

    def __init__(self, program: Program, paths: Sequence[Path]) -> None:
        self.program = program
        self.name = program.name
        self.files = tuple(path for index, path in enumerate(paths) if index not in program.unused_files)
        self._paths = paths
        self._functions: dict[str, ca.Function] = {}
        self.location = self.locate(program.at)
        self.variables: Mapping[str, Variable] = {
            item.name: Variable(item.name, item.role, item.unit, item.default, self.locate(item.at))
            for item in program.declared
            if not item.fixed_because
        }
        # For each parameter that cannot be set, a message that says why and what to do.
        self.fixed: Mapping[str, str] = {
            item.name: f"{item.name} cannot be set from the scene because {item.fixed_because}; "
            f"change it at {self.locate(item.at)}, or in a model that extends {self.name}"
            for item in program.declared
            if item.fixed_because
        }

    def locate(self, at: Location) -> Location:
        return relocate(at, self._paths)

    def function(self, name: str) -> ca.Function:
        if name not in self._functions:
            self._functions[name] = ca.Function.deserialize(self.program.functions[name])
        return self._functions[name]


@dataclass(frozen=True)
class ModelInstance:
    path: str
    model: CompiledModel
    parameters: Mapping[str, float]
    slots: Mapping[str, int]  # each input, output and local -> its index in the port array
    tolerance: float = 1e-6


@dataclass(frozen=True)
class Notice:
    """A `terminate` or a warning-level `assert` that a model reached."""

    terminates: bool
    path: str
    message: str
    time: float
    location: Location
