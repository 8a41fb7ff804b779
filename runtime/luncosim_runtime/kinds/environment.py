"""The environment of a program that has its own process. It comes from the scene, so evidence and records hold it."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from luncosim_core.diagnostics import InputError, error, warning
from luncosim_core.text import printable
from luncosim_runtime.kinds.kind import Loader, Request
from luncosim_runtime.scene.mission import ProgramPrim

ENVIRONMENT = "lunco:program:environment"
_CODE = "program-environment"
_FIXED = {"PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin", "LC_ALL": "C.UTF-8", "TZ": "UTC"}
_SPELT = re.compile(rb"(?<=[\0\"'${])\w{2,}(?=[\0\"'}\s:/;)])")


def environment_of(program: ProgramPrim) -> dict[str, str]:
    return _FIXED | authored_variables(program)


def authored_variables(program: ProgramPrim) -> dict[str, str]:
    try:
        words = [it.partition("=") for it in shlex.split(str(dict(program.settings)[ENVIRONMENT]))]
        if not all(name.isidentifier() and sign and "\0" not in value for name, sign, value in words):
            raise ValueError
    except ValueError:
        message = f"{ENVIRONMENT} is no list of variables; write it as \"MODE=safe NAME='two words'\""
        raise InputError(error(_CODE, message, program.origin.locate())) from None
    return {name: value for name, _, value in words}


def spelt_in(contents: Iterable[bytes]) -> set[str]:
    """The words that stand as the name of a variable would, in code or in a binary."""
    return {it.decode() for content in contents for it in _SPELT.findall(content)}


def check_environment(request: Request, loader: Loader, contents: Iterable[bytes]) -> None:
    """Warns of each variable of this process that the program spells, and will not be given."""
    program = request.program
    withheld = os.environ.keys() - environment_of(program).keys()
    for name in sorted(withheld & spelt_in(contents)):
        message = (
            f"{program.file.name} is not given this shell's {name}; if it is to read that, set it in {ENVIRONMENT}"
        )
        loader.report(request, [warning(_CODE, printable(message), program.origin.locate())])
