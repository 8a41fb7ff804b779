"""Calls in a script that are sure to be refused, and whose result the script does not look at."""

from collections.abc import Iterator, Set

from luncosim_core.diagnostics import Diagnostic, advice, error
from luncosim_runtime import rhai
from luncosim_runtime.policy.misses import is_compared, is_ignored
from luncosim_runtime.policy.usage import HOOKS
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.preflight.strays import UNTAKEN
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.uses import DROPPED, TESTED_FOR_NOTHING, TESTED_FOR_SIGN, Use, arguments_at, uses_at
from luncosim_runtime.scene.mission import Mission, PortAddress

# Nothing takes what a hook or a task's action returns.
_TO_NOBODY = {Use("returned", name) for name in (*HOOKS, "once", "step", "act_for", "act_until_event")}


def lost_calls(mission: Mission, plan: PortPlan, scripts: Scripts, untaken: Set[int]) -> Iterator[Diagnostic]:
    """Only a `set` or a `get` that spells out its prim and its port. The rest are faults when they are reached."""
    for script in dict.fromkeys(parsed[0] for parsed in scripts.parsed.values()):
        if script.functions.isdisjoint({("find", 1), ("get", 2), ("set", 3)}):
            yield from _of_script(script, mission, plan, untaken)


def _of_script(script: rhai.ParsedScript, mission: Mission, plan: PortPlan, untaken: Set[int]) -> Iterator[Diagnostic]:
    for call in script.calls:
        match call.name in ("get", "set") and arguments_at(script, call.location):
            case [nodes.Call(name="find", args=[nodes.Literal(value=str(prim))]), nodes.Literal(value=str(port)), *_]:
                problem = _problem(call.name, prim, port, mission, plan)
            case _:
                continue
        uses = {DROPPED if use in _TO_NOBODY else use for use in uses_at(script, call.location)}
        is_lost = is_ignored(uses) if call.name == "set" else is_compared(uses)
        if problem and is_lost and not _may_be_guarded(script, port if prim in mission.entities else prim):
            code = "missing-port" if prim in mission.entities else "missing-prim"
            yield error(code, f"{call.name} of {port} cannot work: {problem}", call.location)
        draft = plan.by_address.get(PortAddress(prim, "in", port))
        if call.name == "set" and draft and draft.slot in untaken:
            yield error("unknown-input", f"this sets {draft.address}, {UNTAKEN}", call.location)


def _problem(function: str, prim: str, port: str, mission: Mission, plan: PortPlan) -> str:
    if prim in plan.unknown:
        return ""
    if prim not in mission.entities:
        return f"{prim} is not on the stage; {advice(prim, mission.entities, 'correct the path')}"
    if "." in port or ":" in port or port[:1].isupper():  # it may be a component, or name its direction
        return ""
    drafts = [draft for way in ("in", "out") if (draft := plan.by_address.get(PortAddress(prim, way, port)))]
    if not drafts:
        names = plan.names_on(prim, "in") + plan.names_on(prim, "out")
        return f"{prim} has no port {port}; {advice(port, names, 'check the name')}"
    if function == "set" and not any(draft.writable for draft in drafts):
        return drafts[0].unexposed or f"{prim}.{port} is an output or a parameter; write an input"
    return ""


def _may_be_guarded(script: rhai.ParsedScript, missing: str) -> bool:
    """A script for several scenes may first ask whether this one has the prim or the port."""
    asking = (call for call in script.calls if missing in call.literal_args)
    return any(uses_at(script, call.location) & {TESTED_FOR_NOTHING, TESTED_FOR_SIGN} for call in asking)
