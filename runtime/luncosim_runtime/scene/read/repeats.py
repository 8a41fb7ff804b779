"""Finds what a text layer loses without a word from OpenUSD: a statement made twice, or an integer's fraction."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, Location
from luncosim_runtime.scene.origin import QUOTED, tokens

_LISTS = re.compile(r"references|payload|inherits|specializes|subLayers|apiSchemas|variantSets|.*\.connect")
_HARMLESS = re.compile(r"variants|doc|documentation|comment|primvars:.*")  # OpenUSD merges `variants`
# A number, a word or a tuple that ends its line. To repeat the same one loses nothing.
_PLAIN_VALUE = re.compile(r'[ \t]*([-+\w.]++|"\w*+"|\([-+\w., ]*+\))[ \t\r]*(?:#|$)', re.MULTILINE)
_INTEGER = re.compile(r"(?<![\w:])u?int(?:64|[234])?(?:[ \t]*\[[ \t]*\])?[ \t]+\Z")
_NUMBERS = re.compile(r"[ \t]*(?:\[(?:[-+\d\s.,()eE]++|#.*+)*+|\([-+\d\s.,eE]*+|[-+\d.eE]++)")
_DECIMAL = re.compile(r"#.*|(?<![\d.])(-?(?:\d*+\.\d++(?:[eE][-+]?\d+)?|\d++\.?[eE]-\d+))")
# Only braces and metadata hold statements. Arrays are passed over whole, since a mesh's can run to megabytes.
_TOKEN = re.compile(
    rf"""{QUOTED} | \[[-+\d\s.,()e]*+\] | (?P<open>[({{]) | (?P<close>[)}}])
      | (?P<edit>(?:prepend|append|add|delete|reorder)(?=\s)) | (?P<name>\w[\w:.]*+)(?P<assigned>[ \t]*=)?""",
    re.VERBOSE | re.DOTALL,
)


def _fraction(text: str, start: int) -> str:
    """The first number that is not whole in the value, tuple or array that starts here."""
    value = _NUMBERS.match(text, start)
    numbers = (found[1] for found in _DECIMAL.finditer(value[0] if value else ""))
    return next((number for number in numbers if number and float(number) % 1), "")


def lost_statements(file: Path, text: str, report: Callable[[str, str, Location], Diagnostic]) -> Iterator[Diagnostic]:
    blocks: list[dict[str, tuple[int, str | None]]] = [{}]
    edit, edit_line = "", 0
    for line, match in tokens(_TOKEN, text):
        if match.lastgroup == "open":
            blocks.append({})
        elif match.lastgroup == "close" and len(blocks) > 1:
            blocks.pop()
        elif match.lastgroup == "edit":
            edit, edit_line = f"{match[0]} ", line
        elif match.lastgroup == "assigned":
            name = match["name"]
            statement, edit = (edit if edit_line == line else "") + name, ""
            value = (found := _PLAIN_VALUE.match(text, match.end())) and found[1]
            if _INTEGER.search(text, max(0, match.start() - 40), match.start()) and (
                number := _fraction(text, match.end())
            ):
                message = (
                    f"`{name}` is an integer, so OpenUSD drops the fraction of {number}; make it a double, or whole"
                )
                yield report("bad-value", message, Location(str(file), line))
            earlier, earlier_value = blocks[-1].get(statement, (0, None))
            if earlier and not (value and value == earlier_value) and not _HARMLESS.fullmatch(name):
                fix = "write both in one list, as [first, second]" if _LISTS.fullmatch(name) else "keep one of them"
                message = f"this `{statement}` is dropped, as OpenUSD keeps only the one on line {line}; {fix}"
                yield report("repeated-statement", message, Location(str(file), earlier))
            blocks[-1][statement] = line, value
