"""A run in its own process, which says what it has done so that it can be killed or starved of disk."""

import json
import resource
import sys
import time

from luncosim_core.commands import CommandError
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.setup import set_up
from twins import prim, program, write_twin

SCRIPT = 'fn on_tick(me) { set(me, "u", sim_tick()); print("t"); }'


def counting_twin(folder, script=SCRIPT):
    scene = prim("A", "double inputs:u = 0", "double inputs:v = 0", program("S", "s.rhai"))
    return write_twin(folder, scene, {"s.rhai": script})


def tell(*words):
    print(json.dumps(words), flush=True)


def slow(launch):
    def wait(_line):
        tell(time.monotonic(), run.clock.tick if run else 0)
        time.sleep(0.02)

    run = None
    run = open_run(set_up(launch), wait)
    run.advance(10**6)


def commanded(launch, most_bytes=0):
    session = Session("", "test")
    run = open_run(set_up(launch))
    session.show(LiveRun(run))
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    for number in range(10**6):
        run.advance(3)
        try:
            from_outside(session, "SetPorts", {"target": "/A", "writes": [["v", number]]}, "test")
        except CommandError as problem:
            tell(str(problem), len(run.simulation.queued), run.clock.tick, run.close().status)
            return
        tell(number)


if __name__ == "__main__":
    mode, twin, out, *limit = sys.argv[1:]
    {"slow": slow, "commanded": commanded}[mode](Launch(twin, out=out), *map(int, limit))
