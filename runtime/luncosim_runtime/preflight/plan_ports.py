"""What a plan can name. The scripts have a say in the run's own ports, so these are worked out without them."""

from collections.abc import Sequence

from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.plans.terms import PortFacts, Ports
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import Mission


def ports_for_plans(mission: Mission, interfaces: Sequence[Interface]) -> Ports:
    names = frozenset(port.address.name for port in mission.ports)
    drafts = PortPlan(mission, interfaces, Scripts({}, frozenset(), names, names), []).by_address
    return Ports({address: PortFacts(it.unit, _why_fixed(it)) for address, it in drafts.items()}, {})


def _why_fixed(draft: Draft) -> str:
    if not draft.writable:
        return "is an output or a parameter, so it cannot be set; set an input"
    return (
        "is wired, which would undo the plan's value; cut the wire" if draft.authored and draft.authored.sources else ""
    )
