"""One script on /Box, in a run that a test steps and commands."""

import json
import sqlite3
from contextlib import closing
from functools import partial

from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from twins import write_twin

SCENE = """
    def Xform "Box"
    {
        float inputs:level = 1

        def Scope "Policy" (prepend apiSchemas = ["LunCoProgramAPI"])
        {
            uniform asset info:sourceAsset = @policy.rhai@
        }
    }
"""


class Live:
    def __init__(self, folder, script):
        self.folder = write_twin(folder, SCENE, {"policy.rhai": script})
        self.session = Session("test", "test")
        setup = set_up(Launch(str(folder), attended=True))
        self.run = Run(setup, partial(from_script, self.session), lambda line: None)
        self.session.show(LiveRun(self.run))
        self.run.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run.close()

    def send(self, command, /, **parameters):
        return from_outside(self.session, command, parameters, "operator")

    def edit(self, script):
        (self.folder / "policy.rhai").write_text(script)

    def events(self):
        return [(event.name, event.tick) for event in self.run.events if event.severity != "debug"]

    def recorded_commands(self):
        with closing(sqlite3.connect(self.run.record.path)) as database:
            return [(name, json.loads(text)) for name, text in database.execute("SELECT name, json FROM commands")]
