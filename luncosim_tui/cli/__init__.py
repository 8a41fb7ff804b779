"""The command line. Each command imports what it needs when it runs, so that the console loads no engine."""

import gc
import os
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    from luncosim_tui.cli.arguments import UsageError, parse

    # Loading makes many objects that all stay alive. At the default of 700, the collector rescans them over and over.
    gc.set_threshold(50_000)
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        try:
            options = parse(words)
        except UsageError as problem:
            from luncosim_tui.cli.output import refuse_usage

            return refuse_usage(str(problem), as_json="--json" in words)
        from luncosim_tui.cli.commands import execute

        code = execute(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code
