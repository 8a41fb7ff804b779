"""Notices a program, in a process of its own, that looks for a file of the Twin which its prim does not list.

By a relative path it would find nothing and might go on with a fallback. By an absolute one it would read what no
evidence is tied to. It is noted rather than raised, since the program could catch that.
"""

import glob
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from traceback import walk_stack
from typing import Any

from luncosim_core.diagnostics import FaultError, Location
from luncosim_runtime.python.code import Job


class Reading:
    def __init__(self, job: Job) -> None:
        self.fault: FaultError | None = None
        self._job, self._copy = job, Path(job.folder).resolve()
        self._written: set[Path] = set()
        self._is_busy = False
        self._events: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "os.stat": self._tested,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "glob.glob": lambda pattern, _deep: self._matched(os.fsdecode(pattern)),
            "pathlib.Path.glob": lambda folder, pattern: self._matched(f"{folder}/{pattern}"),
            "pathlib.Path.rglob": lambda folder, pattern: self._matched(f"{folder}/**/{pattern}"),
            "os.rmdir": lambda name, _in: self._written.add(_resolved(name)),
            "ctypes.dlopen": self._used,
            "sqlite3.connect": self._used,
            "subprocess.Popen": lambda _program, words, *_: self._used(*words),
        }

    def install(self) -> None:
        os.stat, os.access = self._audited(os.stat), self._audited(os.access)  # `exists` and its like call these
        sys.addaudithook(self._audit)
        sys.meta_path.append(self)

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> None:
        """As the last finder, it is asked for each module that was not found."""
        for folder in path or sys.path:
            for ending in ".py", "/__init__.py":
                self._audit("os.stat", (f"{folder or '.'}/{name.rpartition('.')[2]}{ending}",))

    def _audited(self, plain: Any) -> Any:
        def audited(path: Any, *others: Any, **options: Any) -> Any:
            self._audit("os.stat", (path,))
            return plain(path, *others, **options)

        for able in os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks:
            able.update([audited] * (plain in able))
        return audited

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._events and not self._is_busy and not self.fault:
            self._is_busy = True
            try:
                with suppress(OSError, TypeError, ValueError):  # it is no path, which the call itself will say
                    self._events[event](*arguments)
            finally:
                self._is_busy = False

    def _opened(self, name: Any, _mode: object, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_TRUNC):
            self._written.add(_resolved(name))
        elif (file := _resolved(name)).parent.name == "__pycache__":
            self._used(source_from_cache(str(file)))
        else:
            self._used(file)

    def _used(self, *names: Any) -> None:
        for file in map(_resolved, names):
            self._sought(file) if file.is_relative_to(self._copy) else self._note(file)

    def _tested(self, name: Any) -> None:
        """A folder of the Twin is there, so that the program goes on to the files that it wants in it."""
        self._sought(name)
        file = _resolved(name)
        is_copy = file.is_relative_to(self._copy) and file not in self._written
        if (
            is_copy
            and any(map(self._original(file).is_relative_to, self._job.listing.roots))
            and self._original(file).is_dir()
        ):
            file.mkdir(parents=True, exist_ok=True)

    def _sought(self, name: Any) -> None:
        if (file := _resolved(name)).is_relative_to(self._copy) and not file.exists() and file not in self._written:
            self._note(self._original(file))

    def _listed(self, name: Any) -> None:
        """Its own folder holds the rest of the Twin too, so what it wants there is not known."""
        callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
        caller = next(it for it in callers if it != __name__)
        is_search = caller == "glob" or "importlib" in caller or (caller.startswith("pathlib") and _is_globbing())
        folder = _resolved(name or ".")
        is_own = self._original(folder) == Path(self._job.code.modules[0].file).parent
        if folder.is_relative_to(self._copy) and not is_search and not is_own:
            self._matched(f"{glob.escape(str(folder))}/*")

    def _matched(self, pattern: str) -> None:
        if (wanted := Path.cwd() / pattern).is_relative_to(self._copy):
            for found in glob.iglob(str(self._original(wanted)), recursive=True):  # noqa: PTH207
                self._sought(f"{self._copy}{found}")

    def _original(self, file: Path) -> Path:
        return "/" / file.relative_to(self._copy) if file.is_relative_to(self._copy) else file

    def _note(self, file: Path) -> None:
        job = self._job
        if not self.fault and file not in self._written and job.listing.lacks(file):
            own = {module.file for module in job.code.modules}
            places = (Location(frame.f_code.co_filename, line) for frame, line in walk_stack(sys._getframe()))
            at = next((it for it in places if it.file in own), Location(job.code.modules[0].file, 1))
            self.fault = FaultError("python", job.path, job.listing.complaint("looks for", file), at)


def _is_globbing() -> bool:
    return any(frame.f_code.co_name in ("glob", "rglob") for frame, _ in walk_stack(sys._getframe()))


def _resolved(name: Any) -> Path:
    return Path(os.path.realpath(os.fsdecode(name)))
