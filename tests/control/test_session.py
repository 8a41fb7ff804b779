import ast
from pathlib import Path

import pytest

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import error
from luncosim_core.launch import Launch
from luncosim_runtime import control
from luncosim_runtime.control.handlers import from_outside
from luncosim_runtime.control.modes.mode import Refusal
from luncosim_runtime.control.modes.requirements_only import RequirementsOnly
from luncosim_runtime.control.session import Session
from luncosim_tui import client


def test_no_other_file_assigns_a_field_of_a_session():
    files = [file for package in (control, client) for file in Path(package.__file__).parent.rglob("*.py")]
    assigned = [
        f"{file.name}:{node.lineno}"
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value).endswith("session")
    ]
    assert files and not assigned


def test_with_no_run_each_mode_says_why():
    session = Session("test", "test")

    def refuses(command, cause, **parameters):
        with pytest.raises(CommandError, match=cause):
            from_outside(session, command, parameters, "day")

    refuses("ListAlarms", "still loading")
    session.refuse(Refusal([error("bad-scene", "no such prim")]))
    assert from_outside(session, "ListAlarms", {}, "day") == []
    assert [it.code for it in from_outside(session, "GetReadiness", {}, "day").refusal] == ["bad-scene"]
    refuses("GetPort", "was refused", api_id="/A", name="x")
    session.show(RequirementsOnly("test", Launch(browsing=True)))
    assert from_outside(session, "ListAlarms", {}, "day") == []
    refuses("StepPhysics", "only the requirements are open")
    refuses("SeekTime", "no record is open", time=0)
