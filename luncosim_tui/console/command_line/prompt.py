"""The `:` line while it is open."""

from os.path import commonprefix

from rich.segment import Segment

from luncosim_tui.console.command_line.editor import Editor
from luncosim_tui.console.command_line.history import past_lines, remember
from luncosim_tui.console.command_line.language import completions, help_for, meaning_of
from luncosim_tui.console.command_line.verbs import Meaning
from luncosim_tui.console.command_line.words import TypingError
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, shorten, wrap

_MOST_LISTED = 40


class Prompt:
    def __init__(self, run: Mirror, text: str) -> None:
        self._run = run
        self.editor = Editor(text)
        self._past = past_lines()
        self._draft = ""
        self._recalled: list[str] = []  # the past lines that begin with the draft, newest first
        self._back = 0
        self._cycle: list[str] = []  # what further tabs go through; the first is in the line
        self._problem = ""

    def press(self, key: str, typed: str | None) -> None:
        self._problem = ""
        if key in ("tab", "shift+tab"):
            self._complete(1 if key == "tab" else -1)
            return
        self._cycle = []
        if key in ("up", "down"):
            self._recall(1 if key == "up" else -1)
            return
        self._back = 0
        if typed:
            self.editor.insert(typed)
        else:
            self.editor.press(key)

    def submit(self) -> Meaning | None:
        """None if the line is to be mended."""
        try:
            meaning = meaning_of(self._run, self.editor.text)
        except TypingError as problem:
            self._problem = str(problem)
            return None
        remember(self.editor.text.strip())
        return meaning

    def lines(self, width: int) -> list[Line]:
        line = [Segment(" :", palette.KEY), *self.editor.line(width - 2)]
        if self._problem:
            return [*([Segment(f" {text}", palette.BAD)] for text in wrap(self._problem, width - 2)[:3]), line]
        choices = self._cycle or completions(self._run, self.editor.before)
        word, usage = self.editor.before.rpartition(" ")[2], help_for(self.editor.text)
        if usage and choices in ([], [word]):
            return [[Segment(f" {shorten(usage, width - 2)}", palette.FAINT)], line]
        listed = shorten("  ".join(choices[:_MOST_LISTED]), width - 7)
        return [[Segment(" tab ", palette.KEY), Segment(listed, palette.FAINT)] if choices else [], line]

    def _complete(self, step: int) -> None:
        editor = self.editor
        word = editor.before.rpartition(" ")[2]
        if self._cycle:
            self._cycle = self._cycle[step:] + self._cycle[:step]
            chosen = self._cycle[0]
        elif len(choices := completions(self._run, editor.before)) == 1:
            chosen = choices[0] + ("" if choices[0].endswith("=") else " ")
        elif len(shared := commonprefix(choices)) > len(word) and word.casefold() in shared.casefold():  # noqa: RUF071
            chosen = shared
        else:
            self._cycle, chosen = choices, choices[0] if choices else word
        editor.before = editor.before.removesuffix(word) + chosen

    def _recall(self, step: int) -> None:
        if not self._back:
            self._draft = self.editor.text
            self._recalled = [line for line in reversed(self._past) if line.startswith(self._draft)]
        self._back = max(0, min(self._back + step, len(self._recalled)))
        self.editor = Editor([self._draft, *self._recalled][self._back])
