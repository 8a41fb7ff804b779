"""The command line. Each command imports what it needs when it runs, so that the console loads no engine."""

import gc
import os
import sys
from collections.abc import Sequence

from luncosim_tui.cli.help import JOBS, PROGRAM, overview


def main(arguments: Sequence[str] | None = None) -> int:
    # Loading makes many objects that all stay alive. At the default of 700, the collector rescans them over and over.
    gc.set_threshold(50_000)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")  # or NumPy's idle threads spin, each on a core
    try:
        code = _answer(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code


def _answer(words: list[str]) -> int:
    match words:
        case [] if "_ARGCOMPLETE" in os.environ:  # the shell's Tab
            from luncosim_tui.cli.completion import complete

            complete()
        case ["help", command, *rest] if command in JOBS:
            return _execute([command, *rest, "--help"])
        case ["-h" | "--help", *_] | ["help"]:
            print(overview())
        case ["--version", *_]:
            from importlib.metadata import version

            print(PROGRAM, version(PROGRAM))
        case _:
            return _execute(words)
    return 0


def _execute(words: list[str]) -> int:
    from luncosim_tui.cli.arguments import UsageError, parse

    try:
        options = parse(words)
    except UsageError as problem:
        from luncosim_tui.cli.output import refuse_usage

        return refuse_usage(str(problem), as_json="--json" in words)
    from luncosim_tui.cli.commands import execute

    if options.command in ("console", "run") and not (options.target or "model" in options):
        options.target = _shipped_unless_in_twin()
    return execute(options)


def _shipped_unless_in_twin() -> str:
    from pathlib import Path

    from luncosim_runtime.scene.twin import bundled_twin, twin_folder

    if twin_folder(Path()):
        return ""
    print("there is no Twin in this folder or above it, so the shipped one is used", file=sys.stderr)
    return str(bundled_twin().root)
