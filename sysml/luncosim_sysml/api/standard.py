"""The ids that KerML prescribes for the standard library's elements, which a commit may refer to without holding."""

from functools import cache
from uuid import NAMESPACE_URL, uuid5

from luncosim_sysml import library

_KERNEL = ("ScalarValues", "RealFunctions", "NumericalFunctions", "RationalFunctions", "TrigFunctions")


def library_id(package: str, *names: str) -> str:
    language = "KerML" if package in _KERNEL else "SysML"
    top = uuid5(NAMESPACE_URL, f"https://www.omg.org/spec/{language}/{package}")
    path = [name if name.isascii() and name.isidentifier() else f"'{name}'" for name in (package, *names)]
    return str(uuid5(top, "::".join(path)) if names else top)


@cache
def library_names() -> dict[str, str]:
    """By id, the packages, quantities, units, scalar types and functions that can be evaluated."""
    types = [name[0].upper() + name[1:] + end for name in library.QUANTITY_UNITS for end in ("Value", "Unit")]
    held = {package: [*types, *library.QUANTITY_UNITS] for package in library.PACKAGES if package.startswith("ISQ")}
    held |= {package: [*library.UNITS, *library.TEMPERATURE_SCALES] for package in ("SI", "USCustomaryUnits")}
    held |= {package: [*library.FUNCTIONS, *library.CONSTANTS] for package in _KERNEL}
    held["ScalarValues"] = ["Boolean", "String", "Real", "Rational", "Integer", "Natural", "Positive"]
    held["SIPrefixes"] = list(library.PREFIXES)
    found = {library_id(package, name): name for package, names in held.items() for name in names}
    return found | {library_id(package): package for package in library.PACKAGES}
