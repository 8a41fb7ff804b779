"""Lines of styled text. They are made of segments, which Rich never reads as markup."""

from functools import lru_cache
from typing import Literal

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style

from luncosim_core.text import printable

Line = list[Segment]
Cut = Literal["end", "middle"]

# Terminals disagree on the width of joined emoji, so the joiner and the emoji selector go.
_ONE_LINE = str.maketrans("\t\n\u2028\u2029", "    ", "\u200d\ufe0f")


def one_line(text: str) -> str:
    """The text as characters that only fill cells."""
    return text if text.isascii() and text.isprintable() else printable(text).translate(_ONE_LINE)


@lru_cache(maxsize=2048)
def width_of(text: str) -> int:
    return cell_len(one_line(text))


def shorten(text: str, width: int, cut: Cut = "end") -> str:
    """At most `width` cells. Names are cut in the middle, since both of their ends tell them apart."""
    text = one_line(text)
    if cell_len(text) <= width:
        return text
    if width <= 0:
        return ""
    tail = width // 2 if cut == "middle" else 0
    return set_cell_size(text, width - 1 - tail) + "…" + set_cell_size(text[::-1], tail)[::-1]


@lru_cache(maxsize=2048)
def fit(text: str, width: int, cut: Cut = "end", right: bool = False) -> str:
    """Exactly `width` cells."""
    text = shorten(text, width, cut)
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding


def wrap(text: str, width: int) -> list[str]:
    width = max(2, width)
    lines: list[str] = []
    for paragraph in text.split("\n"):
        line = ""
        for word in one_line(paragraph).split():
            joined = f"{line} {word}" if line else word
            if cell_len(joined) <= width:
                line = joined
                continue
            *whole, rest = chop_cells(word, width)
            lines += [line, *whole] if line else whole
            line = rest
        lines.append(line)
    return lines


def chop(text: str, width: int) -> list[str]:
    """In pieces of at most `width` cells, with its spaces kept."""
    return chop_cells(one_line(text), max(2, width)) or [""]


def restyle(line: Line, style: Style) -> Line:
    return [Segment("".join(segment.text for segment in line), style)]


def pad(line: Line, width: int) -> Line:
    return Segment.adjust_line_length(line, width)
