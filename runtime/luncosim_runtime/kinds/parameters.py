"""Which of the scene's values are a program's parameters."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from luncosim_runtime.modelica.model import Variable


class Declaring(Protocol):
    @property
    def variables(self) -> Mapping[str, Variable]: ...

    @property
    def structural(self) -> Mapping[str, float | None]: ...


def usd_spellings(names: Iterable[str]) -> dict[str, str]:
    """USD cannot write `m[1,2]` or `motor.w`, so it has `m_1_2` and `motor:w`. A variable of that very name wins."""
    by_nearness = sorted(names, key=lambda name: "[" not in name)
    return {name.replace("[", "_").replace(",", "_").replace("]", "").replace(".", ":"): name for name in by_nearness}


def settable_parameters(model: Declaring) -> frozenset[str]:
    ordinary = (name for name, variable in model.variables.items() if variable.role == "parameter")
    return frozenset((*model.structural, *ordinary))


def given_parameters(values: Mapping[str, float], model: Declaring) -> dict[str, float]:
    spellings = usd_spellings(settable_parameters(model))
    return {spellings[name]: value for name, value in values.items() if name in spellings}
