"""Notices a program, in a process of its own, that looks for a file of the Twin which its prim does not list.

By a relative path it would find nothing and might go on with a fallback. By an absolute one it would read what no
evidence is tied to. It is noted rather than raised, since the program could catch that.
What it looks for in vain is noted too, since a file that appears there later would change the result.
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
from luncosim_runtime.cosim.outside import Witness
from luncosim_runtime.python.code import Job


class Reading:
    def __init__(self, job: Job) -> None:
        self.fault: FaultError | None = None
        self._job, self._copy = job, Path(job.folder).resolve()
        self._written: set[Path] = set()
        self._folder = Path(job.listing.program).parent
        self._found: set[Path] = set()
        self._astray: dict[tuple[Path, Path], FaultError] = {}  # by where it looked, and the file that it meant
        self._patterns: set[str] = set()
        self._fresh: list[str] = []
        self._is_busy = False
        self._witness, self._told = Witness(self._is_inside, sees_all=True), 0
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
        sys.addaudithook(self._audit)
        self._witness.install()
        sys.meta_path.append(self)

    def conclude(self) -> list[str]:
        """After each call of the program, which may try several paths to one file. Gives what it newly sought."""
        for (tried, meant), fault in self._astray.items():
            if meant not in self._found and tried not in self._written and not os.path.lexists(tried):
                self.fault = self.fault or fault
        self._astray.clear()
        fresh, self._fresh = self._fresh, []
        return fresh

    def newly_seen(self) -> dict[str, str]:
        told, self._told = self._told, len(seen := self._witness.seen)
        return dict(list(seen.items())[told:]) if told < self._told else {}

    def _is_inside(self, file: Path) -> bool:
        """Or is looked at by this class, and not by the program."""
        return (
            self._is_busy
            or self._copy.is_relative_to(file)
            or file.is_relative_to(self._copy)
            or self._job.listing.covers(file)
        )

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> None:
        """As the last finder, it is asked for each module that was not found."""
        for folder in path or sys.path:
            for ending in ".py", "/__init__.py":
                sys.audit("os.stat", f"{folder or '.'}/{name.rpartition('.')[2]}{ending}")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._events and not (self._is_busy or self._witness.is_busy or self.fault):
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
            self._sought(file)
            if not file.is_relative_to(self._copy):
                self._note(file)

    def _tested(self, name: Any) -> None:
        """A folder of the Twin is there, so that the program goes on to the files that it wants in it."""
        self._sought(name)
        file = _resolved(name)
        is_copy = file.is_relative_to(self._copy) and file not in self._written
        listing, original = self._job.listing, self._original(file)
        if is_copy and any(map(original.is_relative_to, listing.roots)) and original.is_dir():
            file.mkdir(parents=True, exist_ok=True)

    def _sought(self, name: Any) -> None:
        original, listing = self._original(file := _resolved(name)), self._job.listing
        if file in self._written or not listing.covers(original):
            return
        if file.exists():
            self._found |= {original, original.parent}
            return
        self._note(original)
        if not original.exists():
            relative = os.path.relpath(original, self._folder)
            others = [_resolved(it / relative) for it in listing.folders_above() if file != original]
            for place in original, *others:
                self._watch(glob.escape(str(place)))
            self._watch(f"{glob.escape(str(original))}/**")
            for meant in listing.in_other_case(original):
                self._astray.setdefault((file, meant), self._fault(listing.misdirection(relative, meant)))
            # A folder counts only if it holds listed files: many a program makes an `out` of its own.
            folders = {Path(it).parent for it in listing.files} - {self._folder}
            for meant in (it for it in others if it in folders or listing.holds(it)):
                self._astray.setdefault((file, meant), self._fault(listing.misdirection(relative, meant)))

    def _watch(self, pattern: str) -> None:
        """One that an unlisted file matches already is a fault, or else that file is of no account."""
        relative = os.path.relpath(pattern, glob.escape(str(self._folder)))
        if relative not in self._patterns and relative.isprintable():
            self._patterns.add(relative)
            self._fresh += [relative] * (not self._job.listing.lacks_match(relative))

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
            original = self._original(wanted)
            for found in (matches := glob.glob(str(original), recursive=True)):  # noqa: PTH207
                self._sought(f"{self._copy}{found}")
            if self._job.listing.covers(original):
                self._watch(str(original))
            relative = os.path.relpath(original, self._folder)
            is_in_vain = not matches and not glob.glob(str(wanted), recursive=True)  # noqa: PTH207
            for folder in self._job.listing.folders_above() if is_in_vain else ():
                for found in glob.iglob(relative, root_dir=folder, recursive=True):  # noqa: PTH207
                    self._sought(f"{self._copy}{self._folder / found}")

    def _original(self, file: Path) -> Path:
        return "/" / file.relative_to(self._copy) if file.is_relative_to(self._copy) else file

    def _note(self, file: Path) -> None:
        if not self.fault and file not in self._written and self._job.listing.lacks(file):
            self.fault = self._fault(self._job.listing.complaint("looks for", file))

    def _fault(self, message: str) -> FaultError:
        modules = self._job.code.modules
        own = {module.file for module in modules}
        places = (Location(frame.f_code.co_filename, line) for frame, line in walk_stack(sys._getframe()))
        at = next((it for it in places if it.file in own), Location(modules[0].file, 1))
        return FaultError("python", self._job.path, message, at)


def _is_globbing() -> bool:
    return any(frame.f_code.co_name in ("glob", "rglob") for frame, _ in walk_stack(sys._getframe()))


def _resolved(name: Any) -> Path:
    return Path(os.path.realpath(os.fsdecode(name)))
