"""A stand-in for the master: one port array, and a group stepped over it."""

import re
from pathlib import Path

import numpy as np

from luncosim_runtime.cosim.traces import Tracing
from luncosim_runtime.modelica import CompiledModel, ModelGroup, ModelInstance, ModelSource, compile_models

TICK = 1 / 60


def compile_texts(listing):
    """Class name -> compiled model or error. Each paragraph of the listing is a file that ends with its model."""
    texts = {re.findall(r"end (\w+);", text)[-1]: text for text in listing.strip().split("\n\n")}
    sources = {name: ModelSource(Path(f"{name}.mo"), text=text) for name, text in texts.items()}
    results = compile_models(list(sources.values()))
    return {name: results[source] for name, source in sources.items()}


class Bench:
    def __init__(self, *models, parameters=None, inputs=None, period=1, tick_s=TICK, tolerance=1e-6, traced=()):
        self.slots, starts, instances = [], [], []
        for number, model in enumerate(models):
            assert isinstance(model, CompiledModel), str(model)
            ports = [variable for variable in model.variables.values() if variable.role != "parameter"]
            self.slots.append({port.name: len(starts) + at for at, port in enumerate(ports)})
            starts += [(inputs or {}).get(port.name, port.default or 0.0) for port in ports]
            instances.append(ModelInstance(f"/Rig/M{number}", model, parameters or {}, self.slots[-1], tolerance))
        self.values = np.array(starts, dtype=float)
        self.traces = []
        watched = frozenset(slots[name] for slots in self.slots for name in traced if name in slots)
        self.group = ModelGroup(instances, period, tick_s, self.values, Tracing(watched, self.traces.append))
        self.tick, self.tick_s = 0, tick_s
        self.group.initialise()
        self.group.start()

    @property
    def time(self):
        return self.tick * self.tick_s

    @property
    def refinements(self):
        return sum(self.group.refinements.values())

    def __getitem__(self, name):
        return self.values[self.slots[0][name]]

    def step(self, **inputs):
        for slots in self.slots:
            for name in inputs.keys() & slots.keys():
                self.values[slots[name]] = inputs[name]
        self.group.step(self.tick)
        self.group.publish()
        self.tick += self.group.period
        return self

    def run(self, until, **inputs):
        while self.time < until - 1e-9:
            self.step(**inputs)
        return self
