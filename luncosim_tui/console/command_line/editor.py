"""One line of text with a cursor, edited with the keys of a shell."""

import re

from rich.segment import Segment

from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, one_line, width_of

_MOST_CHARACTERS = 4000


class Editor:
    def __init__(self, text: str = "") -> None:
        self.before, self.after = text, ""

    @property
    def text(self) -> str:
        return self.before + self.after

    def insert(self, text: str) -> None:
        self.before += one_line(text)[: _MOST_CHARACTERS - len(self.text)]

    def press(self, key: str) -> None:
        before, after = self.before, self.after
        self.before, self.after = {
            "backspace": (before[:-1], after),
            "delete": (before, after[1:]),
            "left": (before[:-1], before[-1:] + after),
            "right": (before + after[:1], after[1:]),
            **dict.fromkeys(("home", "ctrl+a"), ("", self.text)),
            **dict.fromkeys(("end", "ctrl+e"), (self.text, "")),
            "ctrl+u": ("", after),
            "ctrl+k": (before, ""),
            "ctrl+w": (re.sub(r"(?<!\S)\S* *$", "", before), after),
        }.get(key, (before, after))

    def line(self, width: int) -> Line:
        """It scrolls by half a width at a time, so that most keys change one cell."""
        before = one_line(self.before)  # a completed name is kept as the Twin has it
        while width_of(before) >= width:
            before = before[max(1, width // 2) :]
        cursor = Segment(one_line(self.after[0]), palette.SELECTED) if self.after else Segment("_")
        return [Segment(before), cursor, Segment(one_line(self.after[1:]))]
