"""What a Python program's class declares its ports, parameters and state with. See `docs/programs.md`."""

import sys
from typing import Literal


class Declaration:
    def __init__(
        self, role: Literal["input", "output", "parameter", "state"], value: object, unit: str, discrete: bool = False
    ) -> None:
        self.role, self.value, self.unit, self.discrete = role, value, unit, discrete
        caller = sys._getframe(2)
        self.file, self.line = caller.f_code.co_filename, caller.f_lineno


class Input(Declaration):
    """Without a default, the scene must wire it or give it a value."""

    def __init__(self, unit: str = "", *, default: float | None = None) -> None:
        super().__init__("input", default, unit)


class Output(Declaration):
    """Every step sets it. A discrete one, such as a mode, takes no value between those that it is set to."""

    def __init__(self, unit: str = "", *, discrete: bool = False) -> None:
        super().__init__("output", None, unit, discrete)


class Parameter(Declaration):
    def __init__(self, default: float, unit: str = "") -> None:
        super().__init__("parameter", default, unit)


class State(Declaration):
    """It lasts from step to step, and is saved with the run. One that starts as a number is an output too."""

    def __init__(self, start: object, unit: str = "", *, discrete: bool = False) -> None:
        super().__init__("state", start, unit, discrete or isinstance(start, bool))
