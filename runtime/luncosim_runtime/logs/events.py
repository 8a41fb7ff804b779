"""What a column of text says happened."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from luncosim_core.diagnostics import advice
from luncosim_runtime.tables import Column, Table
from luncosim_runtime.tables.table import NO_VALUE

_TRIMMINGS = re.compile(r"\x1b\[[\d;]*m|<[^<>]*>|&\w+;|\([^()]*\)|[^\w+-]")  # colours, markup, remarks and punctuation


class Said(NamedTuple):
    row: int
    name: str


def event_key(text: str) -> str:
    """Names match whatever their case and whatever parts their words. A sign counts, as in `-X`."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", "", unicodedata.normalize("NFKC", text).strip()).casefold()


def keys_in(table: Table, column: Column, allowed: Sequence[str], named: Collection[str]) -> list[str]:
    """The key of each cell. Text that could be a misspelling of what the case lists, or else names, is refused."""
    texts, known = table.texts(column), {event_key(it): it for it in allowed or sorted(named)}
    keys = {text: event_key(text) for text in dict.fromkeys(texts)}
    heard = known.keys() & keys.values()  # nothing passes on an event that the log never names
    for text, key in keys.items():
        if key in known:
            continue
        if key in NO_VALUE:
            keys[text] = ""
        elif allowed:
            message = f"which the case does not list; {advice(text, allowed, 'add it to the list')}"
            raise table.refusal(f"{column.name} is {text!r:.60}, {message}", texts.index(text), column)
        elif meant := next((known[it] for it in sorted(heard) if _is_slip(key, it)), ""):
            fix = f"correct it, or list all that the column may say, as in {{{column.name}: [{meant}, {text}]}}"
            raise table.refusal(f"{column.name} is {text!r}, which may mean {meant}; {fix}", texts.index(text), column)
    return [keys[text] for text in texts]


def _is_slip(one: str, other: str) -> bool:
    """A letter is wrong, lost or added, two are swapped, or an ending or trimmings differ. `burn2` is not `burn1`."""
    if _TRIMMINGS.sub("", one) == other:
        return True
    if any(a in (b.removesuffix("e") + it for it in ("ing", "ed")) for a, b in ((one, other), (other, one))):
        return True
    start, is_long = _shared(one, other), max(len(one), len(other)) > 3
    end = _shared(one[start:][::-1], other[start:][::-1])
    a, b = one[start : len(one) - end], other[start : len(other) - end]
    if re.fullmatch(r"[\d+-]+", a + b):
        return False
    return (len(a) == 2 and a == b[::-1]) or (is_long and max(len(a), len(b)) == 1)


def _shared(one: str, other: str) -> int:
    """How many letters they begin with alike."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def notes(texts: Sequence[str]) -> Iterator[Said]:
    """Each cell that is filled."""
    return (Said(row, text) for row, text in enumerate(texts) if text)


def changes(texts: Sequence[str]) -> Iterator[Said]:
    """Each state as it is entered."""
    state = ""
    for said in notes(texts):
        if said.name != state:
            state = said.name
            yield said
