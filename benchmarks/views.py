"""Times each view at 160x48, on the smallest shipped mission and on ten copies of the largest.

The figures are milliseconds of CPU, the console's and the run's, with no terminal. `open` lasts from the view's
digit until the screen has all its readings, `move` from a key to the lines, and `refresh` from asking to the lines.
"""

import asyncio
import os
import socket
import struct
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from fleet import write_fleet

from luncosim_core.client import Client
from luncosim_core.commands import Describe, Exit, GetCoverage, GetStatus, SetTimeTransport, StepPhysics
from luncosim_core.launch import Launch
from luncosim_core.registry import socket_path, start_run, wait_for_exit
from luncosim_tui.console.app import ConsoleApp
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.terminal.frugal_app import REFRESH_S

VIEWS = ("overview", "graph", "ports", "events", "requirements", "mission", "alarms", "plot")
TICKS_A_SECOND = 6  # a tick before each refresh, and seldom one during it
TICKS, REPEATS, COPIES = 300, 10, 10


class Stepped(ConsoleApp):
    """It talks to the run only when told to."""

    paints = 0

    async def keep_fresh(self) -> None:
        pass

    def paint(self) -> None:
        self.paints += 1
        super().paint()

    async def hit(self, key: str) -> None:
        self.answer(lambda: self.press(key, key if len(key) == 1 else None))

    async def settle(self) -> None:
        before = -1
        while before != self.paints:
            before = self.paints
            await self.feed.exchange()


def cpu_clock_of(run: str) -> int:
    """As Linux's clock_getcpuclockid gives it, for the process that listens."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.connect(str(socket_path(run)))
        pid, _, _ = struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return ~pid << 3 | 2


async def cpu_ms(run_clock: int, *steps: Callable[[], Awaitable[None]]) -> float:
    began = time.process_time() + time.clock_gettime(run_clock)
    for step in steps:
        await step()
    return 1000 * (time.process_time() + time.clock_gettime(run_clock) - began)


async def time_views(client: Client) -> None:
    milliseconds = partial(cpu_ms, cpu_clock_of(client.call(GetStatus()).run))
    app = Stepped(client, Abilities(), ConsoleOptions())
    async with app.run_test(size=(160, 48)):
        print(f"  {'first screen':14}{await milliseconds(app.settle):7.1f}")
        for key in "3p":  # something to plot
            await app.hit(key)
        for digit, view in enumerate(VIEWS, 1):
            opening = await milliseconds(partial(app.hit, str(digit)), app.settle)
            move = median([await milliseconds(partial(app.hit, "down")) for _ in range(REPEATS)])
            await app.settle()
            refreshes = []
            for _ in range(REPEATS):
                await asyncio.sleep(REFRESH_S)
                refreshes.append(await milliseconds(app.feed.exchange))
            print(f"  {view:14}{opening:7.1f}{move:7.1f}{fmean(refreshes):9.1f}", flush=True)


def measure(name: str, target: str) -> None:
    with closing(start_run(Launch(target))[1]) as client:
        try:
            while client.call(GetStatus()).state == "loading":
                time.sleep(0.1)
            client.call(StepPhysics(TICKS))
            while client.call(GetStatus()).tick < TICKS or not client.call(GetCoverage()):
                time.sleep(0.1)
            described = client.call(Describe())
            client.call(SetTimeTransport(playing=True, rate=TICKS_A_SECOND * described.tick_s))
            print(f"{name}: {len(described.nodes)} nodes, {len(described.ports)} ports")
            asyncio.run(time_views(client))
        finally:
            client.call(Exit())
            wait_for_exit(client)


def main() -> None:
    print(f"{'':16}{'open':>7}{'move':>7}{'refresh':>9}")
    with TemporaryDirectory() as folder:
        os.environ.update(XDG_STATE_HOME=folder, XDG_CONFIG_HOME=folder)  # none of the user's runs or settings
        measure("payload-windows", "payload-windows")
        write_fleet(fleet := Path(folder, "fleet"), COPIES, until_s=60)
        measure(f"{COPIES} x lander-rover-3d", str(fleet))


if __name__ == "__main__":
    main()
