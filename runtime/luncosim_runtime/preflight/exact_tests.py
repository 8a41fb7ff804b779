"""Refuses a wire that brings a moving value to an input which its model tests with `==` or `<>`."""

from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.cosim.wires import Wire, sum_at, sums_of
from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.program import EXACT_TEST
from luncosim_runtime.modelica.ranges import never_rests
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight.carried_units import Instance
from luncosim_runtime.preflight.ports import PortPlan

_MOTION = (*axes("position"), *axes("velocity"), *axes("angvel"), "speed", "vertical_speed", "horizontal_speed")


def wired_exact_tests(models: Sequence[Instance], plan: PortPlan, wires: Sequence[Wire]) -> Iterator[Diagnostic]:
    compiled = [(code, slots) for it, _, slots in models if isinstance(code := it.definition.code, CompiledModel)]
    if not any(code.program.exact_inputs for code, _ in compiled):
        return
    sums = sums_of(wires)
    outputs = {slot: (code, name) for code, slots in compiled for name, slot in slots.items() if name in code.motions}
    of_bodies = {slot for (*_, name), slot in plan.physics_slots.items() if name in _MOTION}
    for code, slots in compiled:
        for name, test in code.program.exact_inputs.items():
            for source, weight in sum_at(sums, slots[name]).weights.items() if name in slots else ():
                if weight and (source in of_bodies or (source in outputs and never_rests(*outputs[source]))):
                    what = f"`{test.name}` tests {plan.drafts[source].address} for equality, but that value moves"
                    yield error(EXACT_TEST, f"{what}; use `>=`, `<=` or a band", code.locate(test.at))
