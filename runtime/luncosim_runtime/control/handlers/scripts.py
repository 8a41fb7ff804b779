"""Working with the scripts of a running mission."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from luncosim_core import commands
from luncosim_core.commands import Command, CommandError, Target
from luncosim_core.diagnostics import Diagnostic, InputError, advice, raise_errors
from luncosim_core.readings import Decision, Evaluation, ObjectiveState, ScriptInspection, ScriptState
from luncosim_core.text import read_source
from luncosim_runtime import rhai
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import Change, handles, only_reading
from luncosim_runtime.policy.inspection import WouldChangeError, evaluate_aside, plain, shown
from luncosim_runtime.policy.lint import script_problems
from luncosim_runtime.policy.script import PolicyScript


@handles
def _script_status(session: Session, command: commands.ScriptStatus) -> ScriptState:
    return _state(session, _script(session, command.target))


@handles
def _script_inspect(session: Session, command: commands.ScriptInspect) -> ScriptInspection:
    script = _script(session, command.target)
    goals = script.objectives.goals() if script.objectives else []
    return ScriptInspection(
        path=script.path,
        file=str(script.program.file),
        status=_state(session, script),
        paused=script.paused,
        running=script.started and not (script.paused or script.stopped),
        started=script.started,
        generation=script.generation,
        hooks=list(script.hooks),
        state=shown(script.this),
        task=script.task_state,
        active_node=script.active.describe() if script.active else "",
        objectives=[ObjectiveState(goal.id, goal.text, goal.state) for goal in goals],
        decisions=list(script.decisions.pending.values()),
    )


@handles
def _reload_script(session: Session, command: commands.ReloadScript) -> Command[None]:
    """It becomes a command that holds the text, so that the record has what ran."""
    script = _script(session, command.target)
    program = next(its for its in session.run.setup.assembly.scripts.parsed if its.path == script.path)
    if program.is_plan:
        raise CommandError(f"{script.path} is a plan, which is read only at the start; restart the run")
    if program.text is not None:
        raise CommandError(f"{script.path} is written in its layer; send the new text with RunScenario")
    try:
        source = read_source(program.file)
    except InputError as problem:
        raise CommandError(str(problem)) from None
    return commands.RunScenario(script.path, source, dict(script.parameters))


@handles
def _run_scenario(session: Session, command: commands.RunScenario) -> Change:
    simulation, old = session.run.simulation, _script(session, command.target)
    try:
        new = old.reloaded(command.source, _parameters(command.params))
        _refuse_new_problems(new.parsed, old.parsed)
    except (rhai.RhaiError, InputError) as problem:
        old.refuse_edit([problem.diagnostic()] if isinstance(problem, rhai.RhaiError) else list(problem.diagnostics))
        raise CommandError(f"{old.refused_edit[0]}. The old script goes on") from None
    return partial(simulation.replace_script, new)


@handles
def _stop_scenario(session: Session, command: commands.StopScenario) -> Change:
    return _later(session, command.target, PolicyScript.stop)


@handles
def _set_scenario_paused(session: Session, command: commands.SetScenarioPaused) -> Change:
    return _later(session, command.target, lambda script: script.hold(command.paused))


@handles
def _run_rhai(session: Session, command: commands.RunRhai) -> Evaluation | Command[None]:
    script = _script(session, command.target)
    try:
        value, printed = evaluate_aside(script, command.code, partial(only_reading, session))
    except WouldChangeError:
        return commands.ApplyRhai(command.code, script.path)
    except rhai.RhaiError as problem:
        raise CommandError(str(problem.diagnostic())) from None
    return Evaluation(value, "".join(f"{line}\n" for line in printed))


@handles
def _apply_rhai(session: Session, command: commands.ApplyRhai) -> Change:
    def apply(script: PolicyScript) -> None:
        try:
            script.evaluate(command.code)
        except rhai.RhaiError as problem:  # an operator's slip is not the mission's fault
            script.world.say(str(problem.diagnostic()), script.path, "error")

    return _later(session, command.target, apply)


@handles
def list_decisions(session: Session, command: commands.ListDecisions) -> list[Decision]:
    return [decision for script in session.run.simulation.scripts for decision in script.decisions.pending.values()]


@handles
def _answer_decision(session: Session, command: commands.AnswerDecision) -> Change:
    pending = list_decisions(session, commands.ListDecisions())
    asker = _script(session, command.target).path if command.target != "" else ""
    matches = [decision for decision in pending if decision.name == command.name and asker in ("", decision.script)]
    if not matches:
        fix = advice(command.name, (decision.name for decision in pending), "see ListDecisions")
        raise CommandError(f"no question {command.name} is waiting; {fix}", CommandError.WRONG_STATE)
    if len(matches) > 1:
        raise CommandError(f"several scripts ask {command.name}; give one as the target")
    if command.choice not in matches[0].choices:
        raise CommandError(f"{command.choice} is not a choice; use one of {', '.join(matches[0].choices)}")
    return _later(session, matches[0].script, lambda its: its.decisions.answers.update({command.name: command.choice}))


def _script(session: Session, target: Target) -> PolicyScript:
    """By its own prim or its owner. No target means the only script."""
    scripts = session.run.simulation.scripts
    path = session.entity(target).path if target != "" else ""
    matches = [its for its in scripts if its.path == path] or [its for its in scripts if path in ("", its.owner)]
    if len(matches) == 1:
        return matches[0]
    known = ", ".join(script.path for script in (matches or scripts)[:12])
    problem = "several scripts match" if matches else f"{path or 'the scene'} has no script"
    raise CommandError(f"{problem}; {f'give one of {known} as the target' if known else 'add one to the scene'}")


def _later(session: Session, target: Target, change: Callable[[PolicyScript], object]) -> Change:
    """A reload that is queued first may have replaced the script by then."""
    path = _script(session, target).path

    def apply() -> None:
        change(_script(session, path))

    return apply


def _state(session: Session, script: PolicyScript) -> ScriptState:
    run = session.run
    faults = [run.fault] if run.fault and run.faulted == script.path else []
    problems = [*faults, *script.refused_edit]
    return ScriptState("error" if problems else "idle" if script.stopped else "ready", not problems, problems)


def _refuse_new_problems(new: rhai.ParsedScript, old: rhai.ParsedScript) -> None:
    """A call to an unknown function is only a warning before a run. In an edit, it is a slip that would end one."""
    known = {problem.message for problem in script_problems(old)}
    fresh: list[Diagnostic] = [problem for problem in script_problems(new) if problem.message not in known]
    raise_errors(
        replace(problem, severity="error")
        for problem in fresh
        if problem.severity == "error" or problem.code == "unknown-function"
    )


def _parameters(given: dict[str, Any] | str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(given or "{}", type=dict) if isinstance(given, str) else plain(given)
    except msgspec.DecodeError as problem:
        raise CommandError(f"params is not a JSON object ({problem}); correct it") from None
