"""A framed view of one side of the run."""

from collections.abc import Callable, Mapping

from rich.segment import Segment

from luncosim_tui.console.details.page import Jump, Page
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, pad, restyle, shorten, width_of
from luncosim_tui.console.views import Tile
from luncosim_tui.console.widgets.lines import LineWidget


class Pane(LineWidget):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(abilities)
        self.run = run
        self.active = False  # the keys go here
        self.filter_text = ""

    def title(self) -> str:
        raise NotImplementedError

    def body(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def note(self) -> str:
        """For the right end of the title; asked for after the body."""
        return ""

    def offers(self) -> list[KeyBinding]:
        return []

    def page(self) -> Callable[[], Page] | None:
        """What Enter opens."""
        return None

    def jumps(self) -> Mapping[Key, Jump]:
        """Where other keys lead."""
        return {}

    def set_filter(self, text: str) -> None:
        self.filter_text = text

    def edit_filter(self, key: str, typed: str | None) -> bool:
        """Whether the press was one that edits text."""
        edits = {"backspace": self.filter_text[:-1], "ctrl+u": ""}
        if is_edit := bool(typed) or key in edits:
            self.set_filter(edits.get(key, self.filter_text + (typed or "")))
        return is_edit

    def matches(self, text: str) -> bool:
        return self.filter_text.casefold() in text.casefold()

    def paint(self, tile: Tile) -> None:
        top_left, top_right, bottom_left, bottom_right = (corner.strip() for corner in tile.corners)
        width = max(1, tile.area.width - 1 - len(top_right))
        height = max(1, tile.area.height - 1 - len(bottom_left))
        body = self.body(width, height)
        if self.run.contact != "live":
            body = [restyle(line, palette.FAINT) for line in body]
        left, right = Segment("│", palette.FAINT), Segment("│" * len(top_right), palette.FAINT)
        lines = [[Segment(top_left, palette.FAINT), *self._title_rule(width), Segment(top_right, palette.FAINT)]]
        lines += [[left, *pad(body[y] if y < len(body) else [], width), right] for y in range(height)]
        if bottom_left:
            lines.append([Segment(bottom_left + "─" * width + bottom_right, palette.FAINT)])
        self.show_lines(tile.area, lines)

    def _title_rule(self, width: int) -> Line:
        note = f" {self.note()} ─" if self.note() else ""
        title = self.title() + (f" /{self.filter_text}" if self.filter_text else "")
        title = shorten(title, width - width_of(note) - 3, "middle")
        label = Segment(f"[{title}]", palette.FOCUSED) if self.active else Segment(f" {title} ", palette.STRONG)
        rule = "─" * (width - 1 - label.cell_length - width_of(note))
        return pad([Segment("─", palette.FAINT), label, Segment(rule + note, palette.FAINT)], width)
