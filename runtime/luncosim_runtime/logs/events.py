"""What a column of text says happened."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from luncosim_core.diagnostics import advice
from luncosim_runtime.tables import Column, Table


class Said(NamedTuple):
    row: int
    name: str


def texts_of(table: Table, column: Column, allowed: Sequence[str]) -> list[str]:
    """Where the case lists what the column may say, anything else could be a misspelling of one of those."""
    texts = table.texts(column)
    if allowed and (others := set(texts) - {"", *allowed}):
        row = next(row for row, text in enumerate(texts) if text in others)
        hint = advice(texts[row], allowed, "add it to the case's list")
        raise table.refusal(f"{column.name} is {texts[row]!r:.60}, which the case does not list; {hint}", row, column)
    return texts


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
