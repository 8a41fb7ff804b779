"""What each command does, and the exit code that it gives."""

import atexit
import gc
import os
from argparse import Namespace
from collections.abc import Callable
from importlib import import_module

import msgspec

from luncosim_core.diagnostics import InputError, Location, error, warning
from luncosim_core.launch import Launch, Outcome
from luncosim_core.lazy_imports import importing
from luncosim_tui.cli.output import Output

_INTERRUPTED = 130


def execute(options: Namespace) -> int:
    output = Output(as_json=getattr(options, "json", False))
    try:
        return _COMMANDS[options.command](options, output)
    except InputError as problem:
        return output.refuse(problem.diagnostics)
    except KeyboardInterrupt:
        output.outcome(Outcome("stopped", diagnostics=[warning("interrupted", "the command was interrupted")]))
        return _INTERRUPTED
    except BrokenPipeError:
        raise
    except Exception as problem:
        if isinstance(problem, OSError) and problem.filename:
            at = Location(os.fsdecode(problem.filename))
            return output.refuse([error("unreadable", f"{problem.strerror}; check this path and its permissions", at)])
        if os.environ.get("LUNCOSIM_TRACEBACK"):
            raise
        message = f"internal error ({problem!r}); repeat with LUNCOSIM_TRACEBACK=1, and report what it prints"
        output.outcome(Outcome("fault", diagnostics=[error("internal", message)]))
        return 1


def launch_of(options: Namespace) -> Launch:
    given = {name: getattr(options, name) for name in Launch.__struct_fields__ if hasattr(options, name)}
    edits = {name: dict(given[name]) for name in ("values", "variants") if name in given}
    return msgspec.convert(given | edits | {"attended": options.command == "console"}, Launch)


def _run(options: Namespace, output: Output) -> int:
    with importing():
        from luncosim_runtime.control.jobs.headless import play_scene

    if not options.trust:  # a Twin's own Python may count on the last collection, to close its files
        atexit.register(gc.freeze)  # which spares that collection
    outcome, events = play_scene(launch_of(options), output.log_line, output.progress)
    output.outcome(outcome, events)
    return exit_code(outcome, "fail", "error")


def _verify(options: Namespace, output: Output) -> int:
    with importing():
        from luncosim_runtime.control.jobs.verify import verify

    outcome = verify(launch_of(options), output.progress, jobs=options.jobs, again=options.again)
    output.outcome(outcome)
    return exit_code(outcome, "fail", "error", "inconclusive")


def _check(options: Namespace, output: Output) -> int:
    if not options.watch:
        return _check_once(options, output)
    from luncosim_tui.cli.check_watch import watch

    def check() -> int:
        try:
            return _check_once(options, output)
        except InputError as problem:
            return output.refuse(problem.diagnostics)

    return watch(check, [*(options.targets or [""]), *options.libraries], output)


def _check_once(options: Namespace, output: Output) -> int:
    with importing():
        from luncosim_runtime.study.check import check_with_studies

    outcome = check_with_studies(options.targets or [""], launch_of(options), output.progress)
    output.outcome(outcome)
    return 2 if outcome.status == "refused" else 0


def _in_module(module: str, function: str) -> Callable[[Namespace, Output], int]:
    def command(options: Namespace, output: Output) -> int:
        with importing():
            loaded = import_module(f"luncosim_tui.cli.{module}")
        return int(getattr(loaded, function)(options, launch_of(options), output))

    return command


def _rhai(options: Namespace, output: Output) -> int:
    from luncosim_tui.cli.plain_script import run_plain_script

    return run_plain_script(options.file, options.libraries, output)


def _live(options: Namespace, output: Output) -> int:
    from luncosim_tui.cli import live

    match options.command:
        case "serve":
            return live.serve(launch_of(options), output)
        case "call":
            return live.call(options.run, options.name, dict(options.parameters), options.operator, output)
        case _:
            return live.stop(options, output)


def _networks(options: Namespace, output: Output) -> int:
    with importing():
        from luncosim_runtime.run.setup import set_up

    assembly = set_up(launch_of(options), output.progress).assembly
    sources, refused = assembly.generated_sources(), any(item.severity == "error" for item in assembly.diagnostics)
    reply = {"status": "refused" if refused else "ok", "networks": sources, "diagnostics": assembly.diagnostics}
    output.reply(reply, "\n".join(sources.values()).rstrip() or "// the scene has no network")
    output.diagnostics(assembly.diagnostics)
    return 2 if refused else 0


def exit_code(outcome: Outcome, *bad_statuses: str) -> int:
    if any(item.code == "interrupted" for item in outcome.diagnostics or ()):
        return _INTERRUPTED
    runs = [outcome, *(outcome.runs or ())]
    failed = outcome.shown is False or any(run.status == "fault" or run.verdict == "FAIL" for run in runs)
    failed |= any(item.code == "skipped" for item in outcome.diagnostics or ())
    return int(failed or any(result.status in bad_statuses for result in outcome.requirements or ()))


_COMMANDS: dict[str, Callable[[Namespace, Output], int]] = {
    "run": _run,
    "verify": _verify,
    "check": _check,
    "networks": _networks,
    "test": _in_module("scene_tests", "run_scene_tests"),
    "study": _in_module("study", "study"),
    "coverage": _in_module("requirements", "show_coverage"),
    "sign": _in_module("requirements", "sign_off"),
    "requirements": _in_module("live", "browse"),
    "report": _in_module("report", "write_report"),
    "trace": _in_module("trace", "show_trace"),
    "sysml": _in_module("sysml_api", "exchange"),
    "assets": _in_module("assets", "list_or_fetch"),
    "mcp": _in_module("mcp_server", "serve_mcp"),
    "replay": _in_module("replay", "replay"),
    "resume": _in_module("replay", "resume"),
    "diff": _in_module("diff", "diff"),
    "export": _in_module("export", "export"),
    "plot": _in_module("plot", "plot"),
    "windows": _in_module("windows", "windows"),
    "runs": _in_module("runs", "runs"),
    "rhai": _rhai,
    "console": _in_module("console", "console"),
    "attach": _in_module("live", "attach"),
    "relay": _in_module("relay", "relay"),
    "open": _in_module("open", "open_record"),
    "init": _in_module("init", "init"),
    "schemas": _in_module("schemas", "write_schemas"),
    "completion": _in_module("completion", "print_script"),
    **dict.fromkeys(("serve", "call", "stop"), _live),
}
