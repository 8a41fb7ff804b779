"""From the syntax tree to Python code objects, through `ast`.

Each script function or closure becomes one Python function, `(this, *arguments)`. Arguments are borrowed: a function
copies only those it changes. Results are fresh. Script text reaches the code only as constants.

`frame` holds the state of one function and the two entry points, `value` and `deliver`. The other modules each
register some kinds of node with them.
"""

from luncosim_runtime.rhai.compiler import calls, chains, control, expressions
from luncosim_runtime.rhai.compiler.frame import FunctionGroup, Target, function_symbol, native_symbol
from luncosim_runtime.rhai.compiler.functions import assemble, define

__all__ = [
    "FunctionGroup",
    "Target",
    "assemble",
    "calls",
    "chains",
    "control",
    "define",
    "expressions",
    "function_symbol",
    "native_symbol",
]
