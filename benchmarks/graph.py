"""Times the graph pane on generated missions, from a key to the pane's lines: `python -m benchmarks.graph`."""

import random
import statistics
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

from luncosim_core.readings import Description, NodeInfo, PortInfo, WireInfo
from luncosim_tui.console.graph.pane import GraphPane
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import WireIndex
from luncosim_tui.console.terminal.abilities import Abilities

SIZE = (158, 44)


def mission(subsystems: int, each: int, seed: int = 1) -> Description:
    """Every node has two inputs, of which one in ten is fed from anywhere and the rest from its own subsystem."""
    chance = random.Random(seed)
    groups = [[f"/Site/Unit{unit}/Part{unit}_{part}" for part in range(each)] for unit in range(subsystems)]
    nodes = [node for group in groups for node in group]
    wires = [
        WireInfo(f"{chance.choice(nodes if chance.random() < 0.1 else group)}.y", f"{node}.{name}")
        for group in groups
        for node in group
        for name in ("a", "b")
    ]
    ports = [PortInfo(f"{node}.{name}", "out" if name == "y" else "in", "V") for node in nodes for name in "yab"]
    return Description("generated", "", 0.01, None, [NodeInfo(node, "model") for node in nodes], ports, wires)


def _press(pane: GraphPane, press: str) -> None:
    for offer in pane.offers():
        if press in offer.key.presses:
            offer.act(press)
            break
    pane.body(*SIZE)
    pane.note()


def _milliseconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def _measure(description: Description) -> tuple[float, float, float, float]:
    run = Mirror()
    pane = GraphPane(run, Abilities(), lambda _: None)
    run.wiring = WireIndex(description)
    first = _milliseconds(partial(pane.body, *SIZE))
    whole = _milliseconds(partial(_press, pane, "escape" if "near" in pane.title() else "Z"))
    move = statistics.median(_milliseconds(partial(_press, pane, "down")) for _ in range(30))
    return first, whole, move, tracemalloc.get_traced_memory()[1] / 1e6


def main() -> None:
    print("subsystems x nodes: first screen, whole drawing, a move in it (ms of CPU); peak MB")
    for subsystems, each in ((1, 12), (10, 20), (1, 200)):
        description = mission(subsystems, each)
        *times, _ = _measure(description)
        tracemalloc.start()
        peak = _measure(description)[-1]
        tracemalloc.stop()
        print(f"{subsystems} x {each}:", *(f"{figure:.1f}" for figure in (*times, peak)))


if __name__ == "__main__":
    main()
