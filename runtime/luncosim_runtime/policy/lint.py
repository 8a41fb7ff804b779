"""What a script's text shows would never run, or would fail when it is reached."""

from collections.abc import Iterator
from difflib import get_close_matches

from luncosim_core.commands.catalogue import command_types
from luncosim_core.diagnostics import Diagnostic, advice, error, warning
from luncosim_runtime import rhai
from luncosim_runtime.policy.foreign import DISPLAY_COMMANDS, REFUSED_COMMANDS
from luncosim_runtime.policy.functions import REGISTRY
from luncosim_runtime.policy.functions.refused import REFUSED
from luncosim_runtime.policy.usage import HOOKS, argument, walk
from luncosim_runtime.rhai.syntax import nodes

# LunCoSim's hooks that cannot change a run here, and why.
_NEEDLESS = {
    "on_visualization": "nothing is drawn",
    "on_click": "there is nothing to click",
    "simulation_dependencies": "every participant is ready before the first tick",
}
# Rhai's keywords that are written as calls.
_KEYWORDS = {"Fn", "call", "curry", "debug", "eval", "is_def_fn", "is_def_var", "is_shared", "print", "type_of"}
_NEARLY = 0.85  # one letter wrong in seven
COMMANDS = command_types()


def script_problems(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    yield from _idle_hooks(script)
    yield from call_problems(script)


def call_problems(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    """Only warnings, as a call may be on a path that is never taken."""
    yield from _unknown_calls(script)
    yield from _refused_calls(script)


def _idle_hooks(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    used = {call.name for call in script.calls}
    used |= {name for call in script.calls if call.name == "Fn" for name in call.literal_args if type(name) is str}
    used |= {it.name for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Name)} - HOOKS.keys()
    missing = HOOKS.keys() - {name for name, _ in script.functions}
    for function in script.definitions:
        name, at = function.name, function.at
        if name in used:
            continue
        if name in HOOKS:
            if script.functions.isdisjoint({(name, HOOKS[name]), (name, HOOKS[name] + 1)}):
                signature = f"{name}(me{', evt' * (HOOKS[name] - 1)})"
                message = f"{name} has the wrong number of parameters, so it would never run; write {signature}"
                yield error("bad-hook", message, at)
        elif name in _NEEDLESS:
            yield warning("idle-hook", f"{name} is not run, as {_NEEDLESS[name]}; remove it", at)
        elif meant := get_close_matches(name.lower(), missing, 1, _NEARLY):
            yield error("bad-hook", f"{name} is not a hook, so it would never run; did you mean {meant[0]}?", at)
        elif name.startswith("on_"):
            fix = advice(name, HOOKS, f"the hooks are {', '.join(HOOKS)}")
            yield error("idle-hook", f"{name} is not a hook and nothing calls it; {fix}", at)


def _refused_calls(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    said: dict[str, Diagnostic] = {}
    for call in script.calls:
        key = call.name, call.arity
        if call.method or key in script.functions:
            continue
        name = argument(call, 0)
        sent = name if call.name in ("cmd", "query", "cmd_data") and isinstance(name, str) else None
        if reason := REFUSED.get(key) or REFUSED_COMMANDS.get(sent or ""):
            message = f"reaching this is a fault: {reason}"
            said.setdefault(message, warning("unsupported-function", message, call.location))
        elif sent is not None and sent not in COMMANDS and sent not in DISPLAY_COMMANDS:
            message = f"there is no command {sent}, so this is refused; {advice(sent, COMMANDS, 'remove it')}"
            said.setdefault(message, warning("unknown-command", message, call.location))
    yield from said.values()


def _unknown_calls(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    engine = rhai.Engine(REGISTRY, rhai.TICK_LIMITS, print)
    known = _KEYWORDS | {name for name, _ in script.functions}
    for call in script.calls:
        if not (call.method or "::" in call.name or call.name in known or engine.knows(call.name, call.arity)):
            known.add(call.name)
            others = {name for name, _ in (*REGISTRY, *script.functions)} - {call.name}
            message = f"no function {call.name} takes {call.arity} argument(s), so reaching this is a fault"
            yield warning("unknown-function", f"{message}; {advice(call.name, others, 'define it')}", call.location)
