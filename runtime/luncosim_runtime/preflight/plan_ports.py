"""What a plan can name. The scripts have a say in the run's own ports, so these are worked out without them."""

from collections.abc import Sequence

from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.plans.terms import PortFacts, Ports
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import Mission, PortAddress


def ports_for_plans(mission: Mission, interfaces: Sequence[Interface]) -> Ports:
    names = frozenset(port.address.name for port in mission.ports)
    drafts = PortPlan(mission, interfaces, Scripts({}, frozenset(), names, names), []).by_address
    modes = {
        PortAddress(it.program.path, "in", name): {mode: float(at) for at, mode in enumerate(variable.choices, 1)}
        for it in interfaces
        for name, variable in it.variables.items()
        if variable.role == "input" and variable.choices
    }
    return Ports({address: PortFacts(it.unit, _why_fixed(it)) for address, it in drafts.items()}, modes)


def _why_fixed(draft: Draft) -> str:
    if not draft.writable:
        return "is an output or a parameter, so it cannot be set; set an input"
    return (
        "is wired, which would undo the plan's value; cut the wire" if draft.authored and draft.authored.sources else ""
    )
