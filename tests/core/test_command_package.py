from importlib import import_module

import pytest

from luncosim_core import commands
from luncosim_runtime.control.handlers import TABLE

PUBLIC = {
    "alarms": "AcknowledgeAlarm",
    "briefing": "ReadBrief",
    "directing": "AddNote",
    "graphing": "GetUpsets",
    "piloting": "PossessVessel",
    "playback": "SeekTime",
    "plots": "PlotPorts",
    "searching": "IsLogSearched",
    "shifts": "TakeControl",
    "starting": "RestartScene",
    "surroundings": "Links",
    "wiring": "ListPorts",
}


def test_every_command_is_imported_from_one_package():
    assert {name: getattr(commands, name) for name in TABLE} == {name: kind for name, (kind, _) in TABLE.items()}


@pytest.mark.parametrize(("module", "name"), PUBLIC.items())
def test_a_public_module_gives_the_same_type(module, name):
    assert getattr(import_module(f"luncosim_core.{module}"), name) is TABLE[name][0]
