"""A planar scene with a cart that can be driven, a spinning body that carries a prim, a zone and a wall."""

import math
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.cosim import tape
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from physics.stages import SOLID, ball, ground, moving, prim, program, spinning, world
from twins import MANIFEST, write_twin

CONTROLS = [f"float inputs:{name}" for name in ("throttle", "steer", "brake")]
SCENE = world(
    ground(),
    prim("Xform", "Cart", *CONTROLS, program("S", "s.rhai"), at=(0, 1, 0), turn=(0, -90, 0)),  # it faces +X
    ball("Top", spinning(90), moving(1), prim("Xform", "Tip", at=(2, 0, 0)), at=(-20, 5, 0), turn=90),
    ball("Ball", moving(2), at=(4, 1, 0)),
    prim("Xform", "Marker", prim("Sphere", "Gate", 'token lunco:triggerZone = "gate"'), at=(7, 1, 0)),
    prim("Cube", "Wall", "double size = 2", api=[SOLID], at=(12, 1, 0)),
    g=0,
)


class Yard:
    def __init__(self, folder, script, seed):
        manifest = f'{MANIFEST}\n[settings]\n"ui.depth" = 3\n'
        write_twin(folder, SCENE, {"s.rhai": f"fn steers() {{ brake(0) }}\n{script}", "twin.toml": manifest})
        self.session, self.log = Session("test", "test"), []
        setup = set_up(Launch(str(folder), seed=seed))
        self.run = Run(setup, partial(from_script, self.session), self.log.append)
        self.session.show(LiveRun(self.run))
        self.run.start()
        (self.script,) = self.run.simulation.scripts

    def __call__(self, code):
        return self.script.evaluate(code)

    def send(self, command, /, **parameters):
        return from_outside(self.session, command, parameters, "operator")


@contextmanager
def yard(folder, script="", seed=0):
    # A yard runs code between ticks, so its events belong to a sample that the tape must still hold.
    with patch.object(tape, "MOST_HELD_S", math.inf):
        made = Yard(folder, script, seed)
        try:
            yield made
        finally:
            made.run.close()
