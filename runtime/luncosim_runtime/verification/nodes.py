"""YAML as located text. No scalar is given a type by its looks, so an event may be called `on` or `no`."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from luncosim_core import dates
from luncosim_core.diagnostics import InputError, Location, advice, error
from luncosim_core.durations import duration
from luncosim_core.text import line_at, read_source, syntax_advice

if TYPE_CHECKING:
    import yaml

MAX_NESTING = 16
MAX_YAML_BYTES = 4 * 2**20
MAX_VALUES = 200_000  # an alias counts as all that it stands for
# What a case, a measure or a study may say of itself. Nothing reads these.
_META = "meta"  # it may hold anything
_TEXTS = """id status name title summary description rationale note notes comment comments date purpose author authors
    owner version rev revision reviewer tags jira ticket issue link links url"""
ABOUT_KEYS = (*_TEXTS.split(), _META)
_NUMBER = re.compile(r"[-+]?(?:\d[\d_]*+\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class YamlNode:
    """A part of a YAML file. Each reading raises InputError if the part has another shape."""

    def __init__(self, node: "yaml.Node", at: Location, name: str) -> None:
        self._node = node
        self._kind: str = node.id  # type: ignore[attr-defined]
        self.at = at
        self.name = name

    @property
    def is_list(self) -> bool:
        return self._kind == "sequence"

    @property
    def is_mapping(self) -> bool:
        return self._kind == "mapping"

    @property
    def is_empty(self) -> bool:
        return not self._node.value

    def problem(self, message: str, code: str = "bad-case") -> InputError:
        return InputError(error(code, message, self.at))

    def text(self) -> str:
        if self._kind != "scalar" or not self._node.value:
            raise self.problem(f"{self.name} needs a single value; give it one")
        return str(self._node.value)

    def items(self) -> list["YamlNode"]:
        """A list's items. A single value is a list of one."""
        if self.is_list and not self._node.value:
            raise self.problem(f"{self.name} is an empty list; fill or remove it")
        if not self.is_list:
            return [self]
        if split := _split_number(self._node.value):
            raise self.problem(f"{split} is read as two values; write a number with no comma, or add a space")
        return [self._child(item, item, self.name) for item in self._node.value]

    def mapping(self, known: Collection[str] | None = None, hints: Mapping[str, str] = {}) -> dict[str, "YamlNode"]:
        """`hints` say what to do about keys that belong elsewhere."""
        if self._node.value == "":
            return {}
        if self._kind != "mapping":
            raise self.problem(f"{self.name} needs keys and values; write it as 'key: value'")
        found: dict[str, YamlNode] = {}
        merged: dict[str, YamlNode] = {}
        for key_node, value in self._node.value:
            key = self._child(key_node, key_node, "a key").text()
            child = self._child(value, key_node, key)
            if key == "<<":  # YAML's merge: the mapping's own keys win, and then the earlier of those merged
                for item in child.items():
                    merged = YamlNode(item._node, item.at, self.name).mapping(known) | merged
                continue
            if key in found:
                raise child.problem(f"{key} is also given on line {found[key].at.line}; remove one", "duplicate-key")
            if known is not None and key in known and key in ABOUT_KEYS and key != _META and child.is_mapping:
                raise child.problem(f"{key} holds keys, which nothing would read; give it text, or unindent them")
            if known is not None and key == _META and key in known and child.is_mapping:
                for inner in (it for name, it in child.mapping().items() if name in known and name not in ABOUT_KEYS):
                    what = f"{inner.name} is a key of {self.name}, and nothing reads it under {_META}"
                    raise inner.problem(f"{what}; unindent it, or give it another name")
            if known is not None and key not in known:
                read = (it for it in known if _META not in known or it not in ABOUT_KEYS)
                hint = advice(key, known, f"use {', '.join(read)}")
                hint += f". Keys of your own go under '{_META}:'" * (_META in known)
                raise child.problem(f"{key} is not a key of {self.name}; {hints.get(key, hint)}", "unknown-key")
            found[key] = child
        return merged | found

    def flag(self) -> bool:
        if (text := self.text().lower()) not in _FLAGS:
            raise self.problem(f"{self.name} cannot be {self.text()}; write true or false")
        return _FLAGS[text]

    def setting(self) -> str:
        """As it would be typed after `--set`."""
        return f"({', '.join(item.text() for item in self.items())})" if self.is_list else self.text()

    def number(self) -> float:
        match = _NUMBER.fullmatch(self.text())
        with suppress(ValueError):
            if match and math.isfinite(number := float(match[0])):
                return number
        raise self.problem(f"{self.name} cannot be {self.text()}; give a plain number, without a unit")

    def whole(self, least: int, most: int) -> int:
        number = self.number()
        if not number.is_integer() or not least <= number <= most:
            raise self.problem(f"{self.name} cannot be {self.text()}; give a whole number from {least} to {most}")
        return int(number)

    def is_time(self) -> bool:
        """Whether it is meant as one, as `-3` and `5 kg` are, and not as a name."""
        if self.is_date():
            return True
        first_word = self.text().strip().partition(" ")[0]
        return bool(_NUMBER.fullmatch(first_word)) or duration(self.text().removeprefix("-")) is not None

    def is_date(self) -> bool:
        return not (self.is_list or self.is_mapping) and dates.is_date(self._node.value)

    def instant(self) -> float:
        try:
            return dates.instant_of(self.text())
        except dates.DateError as problem:
            raise self.problem(f"{self.name}: {problem}") from None

    def moment(self, epoch: Callable[[], float | None]) -> float:
        """The mission time of a time or a date. Only a date asks for the scene's epoch."""
        try:
            return dates.time_of(self.text(), epoch()) if self.is_date() else self.seconds()
        except dates.DateError as problem:
            raise self.problem(f"{self.name}: {problem}") from None

    def seconds(self) -> float:
        """`10`, `1e3`, `10 s`, `2 min` or `01:30`."""
        if self.is_date():
            raise self.problem(f"{self.name} cannot be a date; give a length of time, such as 10 or 2 min")
        if (seconds := duration(self.text(), m_is_minutes=False)) is None:
            raise self.problem(f"{self.name} cannot be {self.text()}; give a time from zero on, such as 10 or 2 min")
        return seconds

    def signed_seconds(self) -> float:
        before = duration(self.text()[1:], m_is_minutes=False) if self.text()[0] == "-" else None
        return self.seconds() if before is None else -before

    def _child(self, node: "yaml.Node", marked: "yaml.Node", name: str) -> "YamlNode":
        return YamlNode(node, Location(self.at.file, marked.start_mark.line + 1), name)


def _split_number(items: list["yaml.Node"]) -> str:
    """`1,000`, or `2,5` in a list whose other commas have a space after them."""
    tight = [(one, other) for one, other in pairwise(items) if other.start_mark.index - one.end_mark.index == 1]
    pattern = r"[-+]?\d+,\d.*" if len(tight) < len(items) - 1 else r"[-+]?\d+,0\d\d.*"
    written = (f"{one.value},{other.value}" for one, other in tight if isinstance(other.value, str))
    return next((it for it in written if re.fullmatch(pattern, it)), "")


def read_yaml(path: Path, name: str) -> YamlNode:
    import yaml  # slow to import, and a run with no case reads none

    text, loader = read_source(path, MAX_YAML_BYTES), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        _refuse_excess_and_tags(text, path, loader)
        root = yaml.compose(text, loader)
    except yaml.reader.ReaderError as problem:
        character = chr(problem.character)
        at = Location(str(path), line_at(text, text.find(character)))
        raise InputError(error("syntax", f"YAML cannot hold the character {character!a}; remove it", at)) from None
    except yaml.YAMLError as problem:
        mark = getattr(problem, "problem_mark", None)
        reason = getattr(problem, "problem", "")
        # A no-break space after a colon shows only on the next line.
        line = getattr(mark, "line", 0) + 1
        above = syntax_advice(text, line - 1, "correct it").replace("this line", "the line above")
        fix = syntax_advice(text, line, above)
        raise _syntax_error(f"this is not valid YAML ({reason}); {fix}", path, mark) from None
    return YamlNode(root or yaml.ScalarNode("", ""), Location(str(path), 1), name)


def _refuse_excess_and_tags(text: str, path: Path, loader: Any) -> None:
    import yaml

    # The composer recurses, so it must not see a file that nests without bound.
    opened: list[tuple[str | None, int]] = []  # each collection's anchor, and the count before it
    sizes: dict[str | None, int] = {}
    count = 0
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor in dict(opened):
                raise _syntax_error(f"*{event.anchor} is inside what it names; write it out", path, event.start_mark)
            count += sizes.get(event.anchor, 1)
        else:
            count += isinstance(event, yaml.ScalarEvent)
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:timestamp"):
            raise _syntax_error("tags are not read; remove this one", path, event.start_mark)
        if len(opened) > MAX_NESTING:
            raise _syntax_error(f"this nests over {MAX_NESTING} deep; flatten it", path, event.start_mark)
        if count > MAX_VALUES:
            message = f"the file has over {MAX_VALUES} values, with its aliases written out; split it"
            raise _syntax_error(message, path, event.start_mark)


def _syntax_error(message: str, path: Path, mark: object) -> InputError:
    return InputError(error("syntax", message, Location(str(path), getattr(mark, "line", 0) + 1)))
