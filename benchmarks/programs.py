"""What a step of a Python class costs beyond its own code, and the same for the other ways to run a program.

A scene with the program takes turns with a scene with none, and the class's `step` is timed alone. The best
round of each is reported, since noise only ever adds time.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from time import perf_counter

from luncosim_core.launch import Launch
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up

ROUNDS, TICKS = 40, 1000
BODY = """
    def step(self, time, dt):
        error = self.wanted - self.measured
        self.integral += error * dt
        self.command = self.gain * error + self.integral
        self.error = error
"""
CLASS = f"""
from luncosim_core.program import Input, Output, Parameter, State

class Controller:
    wanted, measured = Input(default=1), Input(default=0)
    gain = Parameter(2)
    integral = State(0.0)
    command, error = Output(), Output()
{BODY}"""
BARE = f"""
class Controller:
    def __init__(self):
        self.wanted, self.measured, self.gain, self.integral, self.command, self.error = 1.0, 0.0, 2.0, 0.0, 0.0, 0.0
{BODY}"""
SCRIPT = (
    'outputs["error"] = error = inputs.get("wanted", 1) - inputs.get("measured", 0)\noutputs["command"] = 2 * error'
)
SHELL = r"""#!/bin/sh
printf 'lockstep 2\ninput wanted 1 1\ninput measured 1 0\noutput command 1\noutput error 1\nready\n'
while read word count rest; do echo done $count command=0x1p+0 error=0x1p+1; done
"""
PRIM = 'def Scope "P" (prepend apiSchemas = ["LunCoProgramAPI"])\n{{\nuniform asset info:sourceAsset = @{}@\n{}\n}}\n'
# Or the scene with no program would take strides.
CLOCK = 'def PhysicsScene "C"\n{\nbool lunco:physics:everyTick = true\n}\n'
SCENES = {
    "none": ("", ""),
    "a class": (PRIM.format("p.py", ""), CLASS),
    "a script": (PRIM.format("p.py", ""), SCRIPT),
    "a class in its own process": (PRIM.format("p.py", "bool lunco:program:isolated = true"), CLASS),
    "a shell script in lockstep": (PRIM.format("p.py", 'token lunco:program:protocol = "lockstep"'), SHELL),
}


@contextmanager
def started(prim: str, source: str) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "twin.toml").write_text('name = "b"\nversion = "1"\n[usd]\ndefault_scene = "s.usda"\n')
        (folder / "s.usda").write_text(f'#usda 1.0\ndef Scope "S"\n{{\ndouble outputs:x = 1\n}}\n{CLOCK}{prim}')
        (folder / "p.py").write_text(source)
        run = Run(set_up(Launch(name, trust=True)), lambda *_: None, print, recorded=False)
        with closing(run.simulation):
            run.start()
            yield run
        assert not run.fault


def timed(work, *arguments) -> float:
    began = perf_counter()
    work(*arguments)
    return perf_counter() - began


def own_us() -> float:
    names: dict = {}
    exec(BARE, names)
    step = names["Controller"]().step

    def steps() -> None:
        for _ in range(TICKS):
            step(0.0, 0.1)

    return min(timed(steps) for _ in range(ROUNDS)) / TICKS * 1e6


def main() -> None:
    with ExitStack() as stack:
        runs = {name: stack.enter_context(started(*scene)) for name, scene in SCENES.items()}
        rounds = [{name: timed(run.advance, TICKS) for name, run in runs.items()} for _ in range(ROUNDS)]
    ticks, own = {name: min(each[name] for each in rounds) / TICKS * 1e6 for name in runs}, own_us()
    empty = ticks.pop("none")
    print(f"a tick with no program        {empty:6.2f} us\nthe class's own code          {own:6.2f} us")
    for name, tick in ticks.items():
        print(f"{name:<29} {tick - empty:6.2f} us a step")
    print(f"a class, beyond its own code  {ticks['a class'] - empty - own:6.2f} us")


if __name__ == "__main__":
    main()
