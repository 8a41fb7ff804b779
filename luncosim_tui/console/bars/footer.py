"""The keys that work now, after the question or the text being typed."""

from rich.segment import Segment

from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, shorten

# On a narrow screen the familiar keys lose their labels, then keys give way. Help lists them all, so it stays.
_FAMILIAR = (Key.FOCUS, Key.OPEN, Key.BACK)
_GENERAL = (Key.FOCUS, Key.OPEN, Key.STEP, Key.RATE, Key.FILTER, Key.VIEW, Key.COMMAND, Key.PAUSE)
_LAST = (Key.PROBLEMS, Key.SCRUB, Key.REREAD, Key.BACK, Key.LEAVE, Key.HELP)


def footer_line(prompt: str, offers: list[KeyBinding], width: int, *, for_one_pane: bool = False) -> Line:
    labels = {offer.key: offer.label for offer in offers if offer.label}
    general = [key for key in _GENERAL if key is not Key.OPEN or labels.get(key) == "open"]  # else it is the pane's own
    own = [key for key in reversed(labels) if key not in (*general, *_LAST)]  # a pane offers its best keys first
    own.sort(key=lambda key: key is Key.OPEN)
    if _overflows(labels, width):
        labels = {key: "" if key in _FAMILIAR and key not in own else label for key, label in labels.items()}
    for key in (*general, *own, *_LAST) if for_one_pane else (*own, *general, *_LAST):
        if _overflows(labels, width):
            labels.pop(key, None)
    hints = _hints(labels)
    if not prompt:
        return hints
    room = width - Segment.get_line_length(hints) - 1
    return [Segment(f" {shorten(prompt, room, 'middle')} ", palette.STRONG), *hints]


def _overflows(labels: dict[Key, str], width: int) -> bool:
    return Segment.get_line_length(_hints(labels)) - 1 > width  # the last cell is a space


def _hints(labels: dict[Key, str]) -> Line:
    hints = []
    for key in Key:
        if key in labels:
            hints += [Segment(f" {key.shown}", palette.KEY), Segment(f" {labels[key]}".rstrip() + " ")]
    return hints
