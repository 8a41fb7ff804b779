"""The Rhai language, and nothing of missions.

`syntax` turns text into a tree, `compiler` turns the tree into Python code objects, and `unit` links those to
the operators, the standard `library` and the host's functions. `engine` is the host's way in, and `uses`
tells the host what a script does with a call's result. `saving` is a script's saved state.
"""

from luncosim_runtime.rhai.display import to_debug, to_display, to_json
from luncosim_runtime.rhai.engine import Engine, Script
from luncosim_runtime.rhai.errors import LimitError, ParseError, RhaiError
from luncosim_runtime.rhai.limits import NO_LIMITS, TICK_LIMITS, Limits
from luncosim_runtime.rhai.syntax.nodes import NOT_LITERAL
from luncosim_runtime.rhai.syntax.program import CallSite, Import, ParsedScript, parse, parse_file
from luncosim_runtime.rhai.values import UNBOUND, Char, FnPtr, Range, Value, clone, type_name

__all__ = [
    "NOT_LITERAL",
    "NO_LIMITS",
    "TICK_LIMITS",
    "UNBOUND",
    "CallSite",
    "Char",
    "Engine",
    "FnPtr",
    "Import",
    "LimitError",
    "Limits",
    "ParseError",
    "ParsedScript",
    "Range",
    "RhaiError",
    "Script",
    "Value",
    "clone",
    "parse",
    "parse_file",
    "to_debug",
    "to_display",
    "to_json",
    "type_name",
]
