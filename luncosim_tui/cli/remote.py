"""`attach ssh://`: the console here, on a run elsewhere."""

import shlex
import sys
from argparse import Namespace

from luncosim_core.diagnostics import InputError, error
from luncosim_core.registry import wait_for_exit
from luncosim_core.remote import RemoteLink
from luncosim_core.ssh import Remote, remote_at
from luncosim_core.text import printable
from luncosim_tui.cli.output import Output


def attach_remotely(options: Namespace, output: Output) -> int:
    remote = remote_at(options.run, options.remote_program or "luncosim-tui")
    link = _log_in(remote, options)
    try:
        from luncosim_tui.console import open_console
        from luncosim_tui.console.options import ConsoleOptions

        seat = ConsoleOptions(
            readonly=options.readonly,
            slow_link=options.slow_link,
            operator=link.operator,
            rejoining=True,
            trouble=link.trouble,
        )
        if (ending := open_console(link, seat)) == "stop":
            wait_for_exit(link)
            return 0
    finally:
        status = link.close()
    if ending == "lost":
        output.refuse([error("lost", f"{remote.host}: {link.fate}")])
        return 1
    if status and status.state == "refused":
        raise InputError(*status.diagnostics)
    if status and status.state in ("finished", "stopped"):
        output.say(f"record on {remote.host}: {status.record}")
    else:
        words = ["luncosim-tui", "attach", f"ssh://{options.run.split('/')[2]}/{link.run}"]
        words += ["--remote-program", options.remote_program] if options.remote_program else []
        words += ["--as", options.operator] if options.operator else []
        words += ["--readonly"] * options.readonly
        output.say(f"the run {'goes on' if status else 'was not stopped'}; rejoin it with `{shlex.join(words)}`")
    return 0


def _log_in(remote: Remote, options: Namespace) -> RemoteLink:
    def tell(text: str) -> None:
        print(printable(text), end="", file=sys.stderr, flush=True)

    try:
        return RemoteLink(remote, tell, name=options.operator, readonly=options.readonly)
    except FileNotFoundError:
        raise InputError(error("no-link", "there is no `ssh` on the PATH; install OpenSSH's client")) from None
    except ConnectionError as problem:
        raise InputError(error("no-link", f"{remote.host}: {problem}")) from None
