"""What a prim gives a program that cannot be read into, each with the program as it would be without it."""

import math
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from luncosim_runtime.kinds.environment import ENVIRONMENT, authored_variables
from luncosim_runtime.kinds.kind import Instance
from luncosim_runtime.scene.mission import ProgramPrim
from luncosim_runtime.scene.program_forms import Setting

UNEXERCISED = "lunco:program:unexercised"
_FLOAT = 1e-6  # by which USD's `float` may differ from the same number as a double
Omission = tuple[str, Instance[Any]]  # the name of what is left out, and the instance without it


def excused(program: ProgramPrim) -> list[str]:
    return [it.strip() for it in str(dict(program.settings).get(UNEXERCISED, "")).split(",")]


def with_setting(program: ProgramPrim, name: str, value: Setting) -> ProgramPrim:
    return replace(program, settings=tuple((dict(program.settings) | {name: value}).items()))


def of_parameters(instance: Instance[Any]) -> Iterator[Omission]:
    for name, value in instance.parameters.items():
        variable = instance.definition.variables.get(name)
        if variable and variable.default is not None and not math.isclose(variable.default, value, rel_tol=_FLOAT):
            yield name, replace(instance, parameters={**instance.parameters, name: variable.default})


def of_settings(instance: Instance[Any], defaults: Mapping[str, Any]) -> Iterator[Omission]:
    for name, value in instance.program.settings:
        default = defaults[name][0] if isinstance(defaults[name], tuple) else defaults[name]
        if name != UNEXERCISED and value != default:
            yield name, replace(instance, program=with_setting(instance.program, name, default))


def of_environment(instance: Instance[Any]) -> Iterator[Omission]:
    """One that its code spells may have been set to the code's own default, so it is taken as used."""
    variables = authored_variables(instance.program)
    for name in (it for it in variables if not is_spelt(it, instance)):
        rest = shlex.join(f"{other}={value}" for other, value in variables.items() if other != name)
        yield name, replace(instance, program=with_setting(instance.program, ENVIRONMENT, rest))


def of_files(instance: Instance[Any], is_used: Callable[[Path], bool]) -> Iterator[Omission]:
    program = instance.program
    for file in (it for it in program.files if it not in instance.definition.files and not is_used(it)):
        rest = tuple(it for it in program.files if it != file)
        yield os.path.relpath(file, program.file.parent), replace(instance, program=replace(program, files=rest))


def is_spelt(name: str, instance: Instance[Any]) -> bool:
    word = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(os.fsencode(name)))
    return any(word.search(it.read_bytes()) for it in instance.definition.files)
