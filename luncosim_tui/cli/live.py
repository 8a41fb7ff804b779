"""The commands that work with a background run."""

import os
import sys
from argparse import Namespace
from contextlib import closing, suppress

import msgspec

from luncosim_core.client import Client
from luncosim_core.commands import CommandError, GetStatus
from luncosim_core.commands.catalogue import parameter
from luncosim_core.commands.shifts import account_of, known_as
from luncosim_core.diagnostics import InputError, error
from luncosim_core.launch import Launch
from luncosim_core.registry import (
    address_of,
    api_access,
    end_run,
    fate_of,
    find_run,
    live_runs,
    start_run,
    wait_for_exit,
    wait_until_loaded,
)
from luncosim_tui.cli.output import Output


def browse(options: Namespace, launch: Launch, output: Output) -> int:
    from luncosim_runtime.scene.twin import find_model_twin

    prepare_terminal("use `luncosim-tui coverage` to list the requirements without one")
    find_model_twin(launch.target)
    from luncosim_tui.console import open_console
    from luncosim_tui.console.options import ConsoleOptions

    run, client = start_run(msgspec.structs.replace(launch, browsing=True))
    with closing(client):
        if open_console(client, ConsoleOptions(browsing=True, slow_link=options.slow_link)) == "lost":
            return report_lost(run, output)
    from luncosim_runtime.verification import plan_of

    skipped = plan_of(find_model_twin(launch.target)).skipped  # as it is now: they may have been mended meanwhile
    output.diagnostics(skipped)
    return int(bool(skipped))


def attach(options: Namespace, launch: Launch, output: Output) -> int:
    prepare_terminal()
    if "://" in options.run:
        from luncosim_tui.cli.remote import attach_remotely

        return attach_remotely(options, output)
    if getattr(options, "remote_program", ""):
        raise InputError(error("bad-option", "--remote-program is for a run elsewhere; name it as ssh://HOST/RUN"))
    run = find_run(options.run)
    try:
        client = Client(address_of(run))
    except ConnectionError:
        return report_lost(run, output)
    return show_run(run, client, options, output, rejoining=True)


def serve(launch: Launch, output: Output) -> int:
    run, client = start_run(launch)
    with closing(client):
        try:
            status = wait_until_loaded(client, output.progress)
        except ConnectionError:
            return report_lost(run, output)
    output.diagnostics(status.diagnostics)
    reply, access = {"status": "ok", "run": run, "record": status.record}, api_access(run)
    output.reply(reply | {"api": access} if access else reply, "\n".join([run, *api_lines(run)]))
    return 0


def api_lines(run: str) -> list[str]:
    """Without the tokens, which a terminal's history should not keep."""
    access = api_access(run)
    return [f"HTTP on {access.url}; the tokens are in {access.token_file}"] if access else []


def call(run: str, name: str, words: dict[str, str], operator: str, output: Output) -> int:
    try:
        with closing(Client(address_of(run := find_run(run)), operator=operator)) as client:
            data = client.call_by_name(name, {key: parameter(name, key, text) for key, text in words.items()})
    except CommandError as problem:
        raise InputError(error("refused", str(problem))) from None
    except ConnectionError:
        return report_lost(run, output)
    text = "accepted" if data is None else msgspec.json.format(msgspec.json.encode(data).decode())
    output.reply({"status": "ok", "data": data}, text)
    return 0


def stop(options: Namespace, output: Output) -> int:
    stopped, refusals = [], []
    for run in [status.run for status in live_runs()] if options.all else [find_run(options.run)]:
        try:
            with suppress(ConnectionError), closing(Client(address_of(run), operator=options.operator)) as client:
                end_run(client, force=options.force)
            stopped.append(run)
        except CommandError as problem:
            refusals.append(error("refused", f"run {run}: {problem} with --force"))
    reply = {"status": "refused", "diagnostics": refusals} if refusals else {"status": "ok"}
    text = "\n".join(f"stopped {run}" for run in stopped)
    output.reply(reply | {"stopped": stopped}, text if text or refusals else "no run is live")
    output.diagnostics(refusals)
    return 2 if refusals else 0


def show_run(run: str, client: Client, options: Namespace, output: Output, *, rejoining: bool = False) -> int:
    from luncosim_tui.console import open_console
    from luncosim_tui.console.options import ConsoleOptions

    name, readonly = getattr(options, "operator", ""), getattr(options, "readonly", False)
    client.sit(name, readonly=readonly)
    operator = known_as(account_of(os.geteuid()), name)
    seat = ConsoleOptions(readonly=readonly, slow_link=options.slow_link, operator=operator, rejoining=rejoining)
    with closing(client):
        ending = open_console(client, seat)
        if ending == "lost":
            return report_lost(run, output)
        if ending == "stop":
            wait_for_exit(client)
            return 0
        with suppress(ConnectionError):
            status = client.call(GetStatus())
            if status.state == "refused":
                raise InputError(*status.diagnostics)
            over = status.state in ("finished", "stopped") and not api_access(run)
            output.say(
                f"record: {status.record}" if over else f"the run goes on; rejoin it with `luncosim-tui attach {run}`"
            )
    return 0


def report_lost(run: str, output: Output) -> int:
    output.refuse([error("lost", fate_of(run))])
    return 1


def prepare_terminal(instead: str = "use `luncosim-tui run` to run without one") -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(error("no-terminal", f"the console needs a terminal; {instead}"))
    from luncosim_tui.console.settings import apply_settings

    apply_settings()  # before a run is started, and before the views are imported, since their tables hold styles
