"""The ring in mosaik, with a motor as an entity. Simulators run in this process, so no socket is opened."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import mosaik
import mosaik_api_v3
import numpy as np
from mosaik.starters import PythonStarter
from mosaik_api_v3.types import CreateResult, InputData, OutputData, OutputRequest

from benchmarks.ring.native import Stepper
from benchmarks.ring.problem import STEP, Array, Result, Ring, rates_of


def numpy_stepper(substeps: int, motors: Array) -> Stepper:
    """The integrator of motor.c, vectorised."""
    holding, h = rates_of(motors), STEP / substeps
    state = Ring(motors, linear=False).start

    def step(inputs: Array) -> Array:
        nonlocal state
        rates = holding(inputs)
        for _ in range(substeps):
            first = rates(state)
            second = rates(state + h / 2 * first)
            third = rates(state + h / 2 * second)
            state = state + h / 6 * (first + 2 * (second + third) + rates(state + h * third))
        speeds: Array = state[1]
        return speeds

    return step


class _Motors(mosaik_api_v3.Simulator):
    def __init__(self, stepper: Stepper, rows: list[list[float]], starts: list[float]) -> None:
        model = {"public": True, "params": [], "attrs": ["u", "w"]}
        super().__init__({"type": "time-based", "models": {"Motor": model}})  # type: ignore[no-untyped-call]
        self._stepper, self._rows, self._starts = stepper, rows, starts

    def create(self, num: int, model: str, **_: Any) -> list[CreateResult]:
        self._names = [f"M{at}" for at in range(num)]
        return [{"eid": name, "type": model} for name in self._names]

    def step(self, time: int, inputs: InputData, max_advance: int) -> int:
        if time == 0:
            self._starts.append(perf_counter())
        held = [value for name in self._names for value in inputs[name]["u"].values()]
        self._rows.append(self._stepper(np.array(held)).tolist())
        return time + 1

    def get_data(self, outputs: OutputRequest) -> OutputData:
        return {name: {"w": speed} for name, speed in zip(self._names, self._rows[-1], strict=True)}


def run(ring: Ring, stepper: Callable[[Array], Stepper], simulators: int, ticks: int, *, cache: bool) -> Result:
    shares = np.split(ring.motors, simulators)
    logs: list[list[list[float]]] = [[] for _ in shares]
    starts: list[float] = []  # `run` first analyses the graph, which is loading and so is not timed
    with mosaik.World(time_resolution=STEP, cache=cache, skip_greetings=True, configure_logging=False) as world:
        entities = []
        for at, (motors, rows) in enumerate(zip(shares, logs, strict=True)):
            simulator = world.start(PythonStarter(_Motors, args=(stepper(motors), rows, starts)), f"Motors{at}")
            entities += simulator.Motor.create(len(motors))
        for at, entity in enumerate(entities):
            initial = {"w": float(ring.start[1, at - 1])}
            world.connect(entities[at - 1], entity, ("w", "u"), time_shifted=True, initial_data=initial)
        world.run(ticks, print_progress=False, shutdown=False)
        seconds = perf_counter() - min(starts)
    return Result(seconds, np.hstack(logs))
