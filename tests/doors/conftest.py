import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from luncosim_core.registry import live_runs
from luncosim_tui import client
from twins import event, prim, program, wire, write_twin

SCENE = (
    prim("Tap", "double outputs:rate = 2")
    + program(
        "Tank", "Tank.mo", wire("inputs:rate", "/Tap.outputs:rate"), "double outputs:level", "double outputs:full"
    )
    + event("full", "/Tank.outputs:full")
    + program("Policy", "policy.rhai")
)
FILES = {
    "Tank.mo": """
        model Tank
          input Real rate;
          output Real level(unit = "m", start = 0, fixed = true);
          output Real full;
        equation
          der(level) = rate;
          full = if level > 3.05 then 1 else 0;
          assert(level > -1, "drained");
        end Tank;
    """,
    "tank.sysml": """
        package Plant {
            private import ISQ::*;
            private import SI::*;
            part def Tank { attribute level : LengthValue; }
            requirement <'T1'> noOverflow {
                subject tank : Tank;
                require constraint { tank.level <= 4 [m] }
            }
            verification def Filling {
                subject tank : Tank;
                objective { verify noOverflow; }
            }
        }
    """,
    "tank.verify.yaml": """
        case: Plant::Filling
        scene: scene.usda
        until: 1
        measures:
          tank.level: {port: /Tank.level, take: last}
    """,
}


@pytest.fixture
def write_tank():
    """A tank that fills at 2 m/s for a second. Its script pauses a live run at tick 0, so every door starts alike."""

    def write(folder, script=""):
        return write_twin(folder, SCENE, FILES | {"policy.rhai": "fn on_start(me) { pause(); }\n" + script})

    return write


@pytest.fixture
def tank(write_tank, tmp_path):
    return write_tank(tmp_path / "tank")


@pytest.fixture(autouse=True)
def own_runs(tmp_path, monkeypatch):
    """Each test sees only its own live runs, and leaves none."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    yield
    for status in live_runs():
        with client.attach(status.run) as left:
            left.stop()


@pytest.fixture
def mcp_command():
    return [sys.executable, "-c", "import sys; from luncosim_tui.cli import main; sys.exit(main())", "mcp"]


@pytest.fixture
def mcp_client(mcp_command):
    """The SDK's own client, on a server process with these options."""

    def connect(*options, **settings):
        program, *words = mcp_command
        return Client(StdioServerParameters(command=program, args=[*words, *options], env=dict(os.environ)), **settings)

    return connect
