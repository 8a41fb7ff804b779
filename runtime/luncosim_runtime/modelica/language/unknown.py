"""What to say of a name that means nothing."""

from collections.abc import Iterable

from luncosim_core.diagnostics import InputError, advice, error
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.sources import MISSING_STANDARD_LIBRARY

# Names that the standard library changed between 3.2.3 and 4.0.0, each with the version that has it.
_VERSIONS = {"Modelica.SIunits": "3.2.3", "Modelica.Units": "4.0.0 or later"}


def unknown_name(name: s.Name, position: int, known: Iterable[str]) -> InputError:
    """`position` is that of the word that was not found, and `known` is what could stand there."""
    *holder, word = (part.name for part in name.parts[: position + 1])
    if not holder and word in ("Modelica", "ModelicaServices", "Complex"):
        remedy = MISSING_STANDARD_LIBRARY
    elif version := _VERSIONS.get(".".join((*holder, word))):
        remedy = f"use version {version} of the standard library"
    else:
        declare = "declare it, or add the folder that holds its package to [modelica] paths"
        remedy = advice(word, sorted(set(known)), "correct the name" if holder else declare)
    what = f"{'.'.join(holder)} has no element {word}" if holder else f"{word} is not declared"
    return InputError(error("modelica-name", f"{what}; {remedy}", name.at.location))
