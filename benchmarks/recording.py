"""What recording costs in time and memory, and what a record keeps when its run is killed."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.run.recording import Recording
from luncosim_runtime.run.setup import set_up

KILLS, AT_ONCE = 50, 10
SCENE = """#usda 1.0
(
    upAxis = "Y"
    metersPerUnit = 1
)
def PhysicsScene "Clock" {
    double lunco:physics:tick = 0.1
}
def Scope "A" {
    double inputs:u = 0
    double inputs:v = 0
    def Scope "S" (prepend apiSchemas = ["LunCoProgramAPI"]) {
        uniform asset info:sourceAsset = @s.rhai@
    }
}
"""
SCRIPT = 'fn on_tick(me) { let n = sim_tick(); set(me, "u", n); if n % 10 == 0 { emit("beat", n); print(`at ${n}`); } }'


def doomed(scene: Path, out: Path, seed: int) -> None:
    """Notes each tick and acknowledged command, until it is killed."""
    chance, session = random.Random(seed), Session("", "doomed")
    run = open_run(set_up(Launch(str(scene), out=str(out))))
    session.show(LiveRun(run))
    commands, rate = 0, chance.choice([0, 0.2])
    with out.with_suffix(".txt").open("w", buffering=1) as notes:
        while True:
            run.advance(chance.randint(1, 20))
            if chance.random() < rate:
                from_outside(session, "SetPorts", {"target": "/A", "writes": [["v", commands]]}, "benchmark")
                commands += 1
            notes.write(f"{time.monotonic()} {run.clock.tick} {commands}\n")
            time.sleep(0.005)


def loss(out: Path, killed: float) -> tuple[float, int]:
    """The age of the oldest lost sample, and the number of lost commands."""
    notes = [tuple(map(float, line.split())) for line in out.with_suffix(".txt").read_text().splitlines()]
    with PastRun(out) as record:
        slot = [port.name for port in record.ports].index("/A.u")
        counted = [value for _, rows in record.blocks() for value in rows[:, slot].tolist()]
        if record.meta["status"] != "incomplete" or counted != list(range(len(counted))):
            raise SystemExit(f"{out} has a hole, or does not say that it is incomplete")
        commands = len(list(record.sent_commands()))
    age = next((killed - when for when, tick, _ in notes if tick >= len(counted)), 0.0)
    return age, max(0, int(notes[-1][2]) - commands)


def kills(scene: Path) -> None:
    chance, losses = random.Random(0), []
    set_up(Launch(str(scene)))  # so that each child starts with everything imported
    for first in range(0, KILLS, AT_ONCE):
        children = []
        for seed in range(first, first + AT_ONCE):
            out = scene.with_name(f"{seed}.lunrec")
            if not (pid := os.fork()):
                try:
                    doomed(scene, out, seed)
                finally:
                    os._exit(1)
            children.append((chance.uniform(0.2, 1.8), pid, out))
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline and not all(out.with_suffix(".txt").exists() for *_, out in children):
            time.sleep(0.01)
        began, ended = time.monotonic(), []
        for delay, pid, out in sorted(children):
            time.sleep(max(0.0, began + delay - time.monotonic()))
            os.kill(pid, signal.SIGKILL)
            ended.append((out, time.monotonic()))
            os.waitpid(pid, 0)
        losses += [loss(*each) for each in ended]
    ages, commands = zip(*losses, strict=True)
    print(f"{len(losses)} kills: at most {max(ages):.2f} s of samples lost (target 1), {sum(commands)} commands lost")


def tick_cost(*, recording: bool) -> tuple[float, float]:
    """Processor seconds a tick in all threads, and the longest that the record kept the tick's thread."""
    with closing(open_run(set_up(Launch("lander-rover")))) as run:
        run.counts, holds = False, [0.0]
        run.save(wait=True)
        consumers = run.simulation.master.tape.consumers
        (feed,) = (each for each in consumers if isinstance(getattr(each, "__self__", None), Recording))
        consumers.remove(feed)

        def timed(*block):
            began = time.perf_counter()
            feed(*block)
            holds.append(time.perf_counter() - began)

        consumers += [timed] * recording
        began = time.process_time()
        run.advance(min(run.last_tick, 6000))
        run.save(wait=True)
        return (time.process_time() - began) / run.clock.tick, max(holds)


def overhead() -> None:
    pairs = [(tick_cost(recording=False), tick_cost(recording=True)) for _ in range(3)]
    without, with_it = (min(cost for cost, _ in side) for side in zip(*pairs, strict=True))
    print(f"tick: {without * 1e6:.0f} us, {with_it * 1e6:.0f} recorded: {with_it / without - 1:+.0%} (target 20%)")
    print(f"longest hand-over to the record: {max(hold for _, (_, hold) in pairs) * 1e3:.1f} ms")


def peak_mb(scene: Path, hours: int) -> float:
    # The system's count for a child starts from its parent's, so the child reads its own.
    code = (
        "import sys; from luncosim_tui.cli import main; code = main(sys.argv[1:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(code)"
    )
    words = [sys.executable, "-c", code, "run", str(scene), "--until", str(hours * 3600)]
    return int(subprocess.run(words, capture_output=True, check=True).stdout.split()[-1]) / 1024


def main() -> None:
    with TemporaryDirectory() as name:
        os.environ["XDG_STATE_HOME"] = name
        scene = Path(name, "twin", "scene.usda")
        scene.parent.mkdir()
        scene.write_text(SCENE)
        scene.with_name("s.rhai").write_text(SCRIPT)
        kills(scene)
        overhead()
        short, long = peak_mb(scene, 1), peak_mb(scene, 10)
        print(f"peak memory: {short:.0f} MB in 1 hour, {long:.0f} MB in 10: {long / short - 1:+.1%} (target 10%)")


if __name__ == "__main__":
    main()
