"""Warnings about wiring that runs, but perhaps not as its author thinks."""

from collections.abc import Iterator

from luncosim_core.diagnostics import Diagnostic, warning
from luncosim_runtime.physics.vehicles.mobility import stiff_suspensions
from luncosim_runtime.preflight.flow import Flow, Stepper
from luncosim_runtime.preflight.loops import unintended_loops
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.origin import locate


def cautions(mission: Mission, plan: PortPlan, flow: Flow) -> Iterator[Diagnostic]:
    yield from stiff_suspensions(mission.mechanics, mission.tick_s)
    for loop in unintended_loops(flow, mission):
        message = (
            f"{loop.describe(mission.tick_s)}; solve its models as one network, "
            "or, if the delay is intended, put `bool lunco:feedback = true` on one of these prims"
        )
        yield _at_wire("delayed-loop", message, plan.drafts[loop.closing])
    yield from _fast_consumers(plan, flow, mission.tick_s)


def _fast_consumers(plan: PortPlan, flow: Flow, tick_s: float) -> Iterator[Diagnostic]:
    """One warning for each pair, however many wires join them."""
    slowest: dict[int, Stepper] = {}
    for sink, sources in flow.sources.items():
        if suppliers := [found for slot in sources if (found := flow.producer.get(slot) or slowest.get(slot))]:
            slowest[sink] = max(suppliers, key=lambda supplier: supplier.period)
    for consumer in flow.steppers:
        told = set()
        for slot in consumer.inputs:
            source = slowest.get(slot)
            if source and source.period > consumer.period and source not in told:
                told.add(source)
                message = (
                    f"{plan.drafts[slot].address} is read every {consumer.period * tick_s:.6g} s, but {source.path} "
                    f"supplies it only every {source.period * tick_s:.6g} s; "
                    "shorten that lunco:program:communicationPeriod, unless a held value will do"
                )
                yield _at_wire("fast-consumer", message, plan.drafts[slot])


def _at_wire(code: str, message: str, sink: Draft) -> Diagnostic:
    return warning(code, message, locate(sink.authored.wire_origin if sink.authored else sink.origin))
