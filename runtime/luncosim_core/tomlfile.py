"""TOML files, with a line for each problem."""

import re
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from luncosim_core.diagnostics import InputError, Location, advice, error
from luncosim_core.text import line_at, read_source, syntax_advice

Table = TypeVar("Table")

MAX_TOML_BYTES = 2**20
MAX_KEY_PARTS = 64  # tomllib's time and memory grow with their square
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")


def read_toml(file: Path) -> dict[str, Any]:
    return parse_toml(read_source(file, MAX_TOML_BYTES), file)


def parse_toml(text: str, file: Path) -> dict[str, Any]:
    def refusal(message: str, line: int) -> InputError:
        return InputError(error("bad-toml", message, Location(str(file), line)))

    if key := _LONG_KEY.search(text):
        raise refusal(f"this key has over {MAX_KEY_PARTS} parts; flatten it", line_at(text, key.start()))
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise refusal("the TOML nests too deeply; flatten it", 1) from None
    except tomllib.TOMLDecodeError as problem:
        stated = re.search(r"at line (\d+)", str(problem))
        line = int(stated[1]) if stated else line_at(text, len(text.rstrip()))
        raise refusal(f"{problem}; {syntax_advice(text, line, 'fix the TOML')}", line) from None
    except ValueError:  # from int()
        digits = sys.get_int_max_str_digits()
        number = re.search(rf"(?<![\d_])[\d_]{{{digits}}}", text)
        line = line_at(text, number.start() if number else 0)
        raise refusal(f"this number has over {digits} digits; shorten it", line) from None


def convert_toml(file: Path, table: dict[str, Any], kind: type[Table], keys: Iterable[str], code: str) -> Table:
    """A file's table as a Struct. `keys` are those that a misspelt one may have meant."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as problem:
        message = str(problem).replace("Object missing", "the table lacks the").replace("Object ", "the table ")
    message = message.replace("$.", "")
    unknown = re.search(r"unknown field `(.*?)`", message)
    key = unknown[1] if unknown else re.findall(r"[^\W\d]\w*", message)[-1]
    others = [name for name in keys if name != key]
    fix = advice(key, others, "remove it") if unknown else "add it" if "lacks" in message else "correct it"
    lines = [line.partition("#")[0] for line in read_source(file).split("\n")]
    first = 0
    if item := re.search(r"at `([\w.]+)\[(\d+)\]", message):  # one of several tables that have the same keys
        heads = [number for number, line in enumerate(lines) if line.strip() == f"[[{item[1]}]]"]
        first = next(iter(heads[int(item[2]) :]), 0)
    pattern = re.compile(rf"(^|[\[{{,.])\s*[\"']?{re.escape(key)}[\"']?\s*[=\].]")
    line = next((number for number, line in enumerate(lines[first:], first + 1) if pattern.search(line)), 1)
    raise InputError(error(code, f"{message}; {fix}", Location(str(file), line)))
