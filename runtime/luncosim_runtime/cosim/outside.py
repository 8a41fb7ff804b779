"""What trusted code is seen to read beyond the files that it lists. Evidence keeps each name with its digest."""

import os
import sys
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from importlib.util import source_from_cache
from pathlib import Path
from threading import local
from typing import Any

from luncosim_core.build import build_identity, package_digest
from luncosim_core.large_files import file_digest

FILE, PACKAGE = "the file ", "the installed package "
_FOLDER, _VARIABLE = "the list of files in ", "the environment variable "
_NO_FILES = "/dev", "/proc", "/sys"
_PYTHON = sysconfig.get_path("stdlib")


def _of_file(name: str) -> str:
    with suppress(OSError):
        return file_digest(Path(name))[:16] if Path(name).is_file() else "there" * Path(name).exists()
    return ""


def _of_folder(name: str) -> str:
    with suppress(OSError):
        return _hidden(sorted(it.name for it in Path(name).iterdir()))
    return ""


def _hidden(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]


_DIGESTS: dict[str, Callable[[str], str]] = {
    FILE: _of_file,
    PACKAGE: package_digest,
    _FOLDER: _of_folder,
    _VARIABLE: lambda name: _hidden(os.environ.get(name)),  # the value itself may be a secret
}


def digest_now(name: str) -> str | None:
    """None if it is no name of this module's."""
    return next((of(name.removeprefix(start)) for start, of in _DIGESTS.items() if name.startswith(start)), None)


def installed(packages: Iterable[str]) -> dict[str, str]:
    """But for those that the build's identity covers."""
    return {PACKAGE + name: package_digest(name) for name in sorted(packages) if name not in build_identity()}


def has_changed(seen: Iterable[tuple[str, str]]) -> bool:
    return any(digest_now(name) != was for name, was in seen)


class _Thread(local):
    is_watched = False


class Witness:
    """Once installed, it sees what Python reads in a thread for as long as `thread.is_watched`, or else in all."""

    def __init__(self, skips: Callable[[Path], bool] = lambda _file: False, *, sees_all: bool = False) -> None:
        self.seen: dict[str, str] = {}
        self.thread, self._busy = _Thread(), _Thread()
        self._skips, self._sees_all = skips, sees_all
        self._made: set[Path] = set()
        self._roots: list[Path] = []
        self._events: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "import": lambda _name, file, *_: self._read(file),  # only an extension module has a file here
            "os.stat": self._read,
            "os.mkdir": lambda name, *_: self._made.update([] if Path(name).exists() else [_real(name)]),
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "ctypes.dlopen": lambda name: self._read(name) if "/" in name else None,
            "sqlite3.connect": self._read,
            "os.getenv": lambda name: self._note(_VARIABLE + os.fsdecode(name)),
        }

    @property
    def is_busy(self) -> bool:
        return self._busy.is_watched

    def install(self) -> None:
        """The folders that are on the path now are the installation."""
        is_first = not self._roots
        self._roots = sorted(map(_real, filter(None, sys.path)), key=lambda it: -len(it.parts))
        if is_first:
            sys.addaudithook(self._audit)
            os.stat, os.access = _audited(os.stat), _audited(os.access)  # `exists` and its like call these

    def watch_environment(self) -> None:
        plain = type(os.environ).__getitem__

        def read(environment: Any, name: Any) -> Any:
            self._audit("os.getenv", (name,))
            return plain(environment, name)

        type(os.environ).__getitem__ = read  # type: ignore[method-assign]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._events and (self._sees_all or self.thread.is_watched) and not self._busy.is_watched:
            self._busy.is_watched = True
            try:
                with suppress(OSError, TypeError, ValueError):  # it is no path, which the call itself will say
                    self._events[event](*arguments)
            finally:
                self._busy.is_watched = False

    def _opened(self, name: Any, _mode: object, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._made.update([] if flags & os.O_APPEND else [_real(name)])
        else:
            self._read(source_from_cache(name) if str(name).endswith(".pyc") else name)

    def _read(self, name: Any) -> None:
        if not self._counts(file := _real(name)):
            return
        if not (root := next(filter(file.is_relative_to, self._roots), None)):
            self._note(f"{FILE}{file}")
        elif file != root and (top := file.relative_to(root).parts[0]):
            is_code = file.suffix in (".py", ".so")
            package = top.partition(".")[0] if is_code else top
            if package.startswith("luncosim_") or package in build_identity() or top.endswith("-info"):
                return
            if is_code and package.isidentifier():
                self._note(PACKAGE + package)
            elif not file.is_dir():
                self._note(f"{FILE}{file}")

    def _listed(self, name: Any) -> None:
        if self._counts(folder := _real(name or ".")) and not any(map(folder.is_relative_to, self._roots)):
            self._note(f"{_FOLDER}{folder}")

    def _counts(self, file: Path) -> bool:
        is_standard = file.is_relative_to(_PYTHON) and "site-packages" not in file.parts
        is_own = "__pycache__" in file.parts or not self._made.isdisjoint((file, *file.parents))
        return not (is_standard or is_own or any(map(file.is_relative_to, _NO_FILES)) or self._skips(file))

    def _note(self, name: str) -> None:
        if name not in self.seen and name.isprintable():
            self.seen[name] = digest_now(name) or ""


def _real(name: Any) -> Path:
    """A link is kept, so that one which comes to lead elsewhere counts as a change."""
    return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100


def _audited(plain: Any) -> Any:
    def audited(path: Any, *others: Any, **options: Any) -> Any:
        sys.audit("os.stat", path)
        return plain(path, *others, **options)

    for able in os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks:
        able.update([audited] * (plain in able))
    return audited
