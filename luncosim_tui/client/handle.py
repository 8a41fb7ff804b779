"""What can be asked of a run, wherever it is."""

from abc import ABC, abstractmethod
from os import PathLike, fspath
from typing import Any, Self

import msgspec

from luncosim_core.commands import Command, GetStatus, Reply
from luncosim_core.readings import RunStatus


class Handle(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, command: Command[Reply]) -> Reply:
        """Send any command of `luncosim_core.commands`. Raises CommandError if the run refuses it."""
        return self._send(type(command)(**plain(msgspec.structs.asdict(command))))

    def status(self) -> RunStatus:
        return self.call(GetStatus())

    @abstractmethod
    def step(self, ticks: int = 1) -> RunStatus:
        """Pause and advance. Returns once the ticks have run, or the run can go no further."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _send(self, command: Command[Reply]) -> Reply: ...


def plain(given: dict[str, Any]) -> dict[str, Any]:
    """With NumPy's numbers and arrays, and paths, as Python's own types."""
    return dict(msgspec.to_builtins(given, enc_hook=_builtin))


def _builtin(value: Any) -> object:
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a run cannot take a {type(value).__name__}; give a number, text, list or dict")
