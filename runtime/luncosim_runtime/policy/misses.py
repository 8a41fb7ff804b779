"""When a call that was refused, or that found nothing, is a fault: whenever the script would go on without knowing.

Each rule takes what the script does with the call's result, and says whether the miss would go unnoticed.
"""

from collections.abc import Callable, Set

from luncosim_runtime.rhai.uses import COMPARED, DROPPED, KEPT, TESTED_FOR_NOTHING, TESTED_FOR_SIGN, Use

Rule = Callable[[Set[Use]], bool]
# They report a missing prim themselves, or give () for it, or only show it.
_AWARE = {Use("passed", name) for name in ("get", "set", "name", "parent", "has_component", "param", "print")}


def is_ignored(uses: Set[Use]) -> bool:
    """For a result that says `false`, or `ok: false`."""
    return uses <= {DROPPED}


def is_compared(uses: Set[Use]) -> bool:
    """For a result of (). Arithmetic on it fails, but a comparison with a number just gives false."""
    return not uses.isdisjoint({COMPARED, TESTED_FOR_SIGN}) and TESTED_FOR_NOTHING not in uses


def is_untested(uses: Set[Use]) -> bool:
    """For a missing prim, of which -1, 0 or false would be taken as a measurement."""
    in_module = any("::" in use.function for use in uses)
    return not (in_module or uses & {TESTED_FOR_NOTHING, TESTED_FOR_SIGN} or uses <= {DROPPED, KEPT, *_AWARE})


def is_used(uses: Set[Use]) -> bool:
    """For a result that looks like any other, so that no test could tell."""
    return not uses <= {DROPPED, KEPT, Use("passed", "print")}


def always(_uses: Set[Use]) -> bool:
    """For a result that cannot show the miss."""
    return True
