"""The `open` command: the console on a record."""

from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path

from luncosim_core.commands import GetStatus
from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.launch import Launch
from luncosim_core.registry import socket_path, start_run
from luncosim_tui.cli.live import prepare_terminal, report_lost
from luncosim_tui.cli.output import Output


def open_record(options: Namespace, launch: Launch, output: Output) -> int:
    prepare_terminal("use `luncosim-tui export` to read a record without one")
    return show_record(Path(options.record), options, output)


def show_record(path: Path, options: Namespace, output: Output) -> int:
    if not path.is_file():
        message = "there is no such record; list them with `luncosim-tui runs`"
        raise InputError(error("bad-record", message, Location(str(path))))
    run, client = start_run(Launch(opens=str(path.absolute())))
    socket_path(run).unlink(missing_ok=True)  # it is no run, and is for this client alone
    from luncosim_tui.console import open_console
    from luncosim_tui.console.options import ConsoleOptions

    with closing(client):
        if open_console(client, ConsoleOptions(slow_link=options.slow_link)) == "lost":
            return report_lost(run, output)
        with suppress(ConnectionError):
            if (status := client.call(GetStatus())).state == "refused":
                raise InputError(*status.diagnostics)
    return 0
