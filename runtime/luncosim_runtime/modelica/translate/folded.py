"""Parameters that rumoca calls tunable, although its DAE holds only the values that they had.

Setting one would change nothing, or only some of its uses. They are found in rumoca's flat model, which still has
the names.
"""

from luncosim_runtime.modelica.translate.dae import Json

_TIMING = ("Sample", "Clock")
# The first argument that is a size.
_SIZED = {"Zeros": 0, "Ones": 0, "Identity": 0, "Fill": 1, "Linspace": 2}

TIMES_A_SAMPLE = "it times a `sample`"
IN_A_TABLE = "it is part of a table"
STRUCTURAL = "it decides the model's structure"


def folded_names(flat: Json, integral: set[str], tables: list[str]) -> dict[str, str]:
    """Name -> why. A function is specialised on the Integer and Boolean arguments that may size its loops."""
    found: dict[str, str] = {}
    pending: list[tuple[Json, str, bool]] = [(part, "", False) for name, part in flat.items() if name != "functions"]
    pending += [(flat["variables"][name]["binding"], IN_A_TABLE, False) for name in tables]
    while pending:
        value, reason, in_call = pending.pop()
        if isinstance(value, list):
            pending += [(item, reason, in_call) for item in value]
        elif isinstance(value, dict):
            function = str(value.get("function")) if "args" in value else ""
            if function in _SIZED:
                pending.append((value["args"][_SIZED[function] :], STRUCTURAL, in_call))
            if function in _TIMING:
                reason = TIMES_A_SAMPLE
            elif "Range" in value or (in_call and function == "Integer"):
                reason = STRUCTURAL
            if "VarRef" in value:
                name = value["VarRef"]["name"]
                name = name if isinstance(name, str) else name["name"]
                if reason or (in_call and name in integral):
                    found[name] = reason or STRUCTURAL
            pending += [(item, reason, in_call or "FunctionCall" in value) for item in value.values()]
    return found
