"""`check --watch`: checks again whenever a file of the Twin changes."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from luncosim_runtime.scene.twin import twin_folder
from luncosim_runtime.study.preparation import files_under
from luncosim_tui.cli.output import Output

_EVERY_S = 0.4


def watch(check: Callable[[], int], paths: Sequence[str], output: Output) -> int:
    """Until Ctrl-C. The exit code is that of the last check."""
    roots = {twin_folder(it) or (it if it.is_dir() else it.parent) for it in map(Path, paths)}
    code, seen = 130, None
    with suppress(KeyboardInterrupt):
        while True:
            if (now := _stamps(roots)) != seen:  # taken first, so that an edit during a check is not missed
                seen, code = now, check()
                sys.stdout.flush()
                output.say(f"checked at {time.strftime('%H:%M:%S')}; watching for changes, until Ctrl-C", sys.stderr)
            time.sleep(_EVERY_S)
    return code


def _stamps(roots: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for file in (it for root in roots for it in files_under(root, "") if it.name[0] != "." and it.suffix != ".pyc"):
        with suppress(OSError):  # an editor's own file may be gone by now
            stamps[file] = (status := file.stat()).st_mtime_ns, status.st_size
    return stamps
