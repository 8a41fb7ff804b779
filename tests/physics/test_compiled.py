"""The planar engine's loops give the same bits in machine code as in Python."""

import numpy as np
import pytest

from luncosim_runtime.cosim.kernel import Workload
from luncosim_runtime.cosim.traces import Tracing
from luncosim_runtime.physics.participant import Physics
from luncosim_runtime.physics.planar import compiled
from physics.stages import ball, box, drive, ground, joint, limits, made_of, material, moving, ray, spinning

TUMBLING = (
    material("Rubber", 0.8, 0.6, 0.5),
    ground(made_of("Rubber")),
    box("Box", made_of("Rubber"), spinning(200), moving(1, -2), at=(0, 1, 0)),
    ball("Ball", made_of("Rubber"), moving(-2, -1), ray(), at=(3, 0.8, 0)),
)
FAST = ground(), ball("Ball", moving(0, -200), radius=0.05, at=(0, 20, 0))


def strut(**more):
    spring = drive("linear", stiffness=300, damping=20, **more)
    slide = joint("Prismatic", "Foot", "Hull", spring, limits(-0.1, 0.1), axis="Y", anchors=((0, 2, 0), (0, 0, 0)))
    return ground(), ball("Foot", mass=2, at=(0, 0.7, 0)), box("Hull", moving(0, -2), mass=50, at=(0, 2.7, 0)), slide


@pytest.mark.parametrize(
    "prims", [TUMBLING, FAST, strut(), strut(maxForce=20)], ids=["tumbling", "fast", "stop", "limited"]
)
@pytest.mark.parametrize("traced", [("position_y", "contact_force"), ("ray_distance", "force", "speed")])
def test_samples_events_and_traces_are_the_same(fly, monkeypatch, prims, traced):
    original, traces, used = Physics.__init__, [], []

    def build(self, mechanics, engine, table, slots, clock, on_touch, on_break, _tracing, workload, *_):
        wanted = frozenset(slot for (_, way, name), slot in slots.items() if way == "out" and name in traced)
        tracing = Tracing(wanted, lambda it: traces.append((list(it.slots), it.ticks.tobytes(), it.rows.tobytes())))
        original(self, mechanics, engine, table, slots, clock, on_touch, on_break, tracing, workload)

    def flown():
        traces.clear()
        got = fly(1, *prims)
        return got.pop("events"), np.array(list(got.values())).tobytes(), [*traces]

    monkeypatch.setattr(Physics, "__init__", build)
    monkeypatch.setattr(compiled, "_code", lambda *text, code=compiled._code: used.append(text) or code(*text))
    plain = flown()
    assert plain[0] and not used
    monkeypatch.setattr(Workload, "offer", lambda _, _operations, compile_it: compile_it())
    assert flown() == plain
    assert len(set(used)) == 2
