"""Every key, once. The dispatcher, the footer and the help page all read these."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

_SPELLINGS = {"esc": "escape", "PgUp": "pageup", "PgDn": "pagedown", "Home": "home", "End": "end"}


class Key(Enum):
    PAUSE = ("space", "Pause, play, or continue a finished run", "space")
    STEP = (".", "Pause and advance one tick", ".")
    RATE = ("+/-", "Faster or slower", "+ = - _")
    VIEW = ("1-9", "Overview, graph, ports, events, requirements, mission, alarms, plot, plan", "1 2 3 4 5 6 7 8 9")
    COMMAND = (":", "Type a command; tab completes, up and down recall", ":")
    SCRUB = ("[/]", "A record: back or on in time; { } for longer steps", "[ ] { }")
    FOCUS = ("tab", "Next pane; shift+tab for the one before", "tab shift+tab")
    MOVE = ("up/down", "Move; also j k PgUp PgDn Home End", "up down j k pageup pagedown home end")
    SIDEWAYS = ("left/right", "Graph drawing: the next column; also h l", "left right h l", "graph")
    OPEN = ("enter", "Open the node, port, log line or requirement", "enter")
    BACK = ("esc", "Back: page, then filter, then node, then view", "escape")
    FILTER = ("/", "Filter the pane", "/")
    ALL_PORTS = ("a", "Ports: all, or only the declared ones", "a", "ports")
    SORT = ("s", "Ports: the next order", "s", "ports")
    WATCH = ("w", "Ports: add to your watch list, or take off it", "w", "ports")
    LIST = ("L", "Ports: the next watch list", "L", "ports")
    PLOT = ("p", "Ports, alarms: add to the plot, or take off it", "p", "ports alarms")
    OVERRIDE = ("o", "Ports: override an input, or release it", "o", "ports")
    CURSOR = (
        "left/right",
        "Plot, map: move along; also h l, and H L for longer steps",
        "left right h l H L",
        "plot mission",
    )
    ZOOM = ("z/Z", "Plot, map: zoom in or out", "z Z", "plot mission")
    REMOVE = ("x", "Plot: take this port off", "x", "plot")
    SEVERITY = ("v", "Events: the least severity shown", "v", "events")
    AT_TIME = ("t", "Events, alarms, plot: the ports at that time", "t", "events alarms plot")
    ACKNOWLEDGE = ("a", "Alarms: acknowledge; A for all", "a A", "alarms")
    SHELVE = ("s", "Alarms: shelve, or bring back", "s", "alarms")
    MAP = ("m", "Mission: the bodies from the side or from above", "m", "mission")
    FOLLOW = ("f", "Mission: follow the next body", "f", "mission")
    GROUP = ("z", "Graph: fold or unfold a network or subsystem; Z for all", "z Z", "graph")
    NEAR = ("n", "Graph: only this node's neighbours", "n", "graph")
    TRACE = ("u/d", "Graph: only what is upstream or downstream", "u d", "graph")
    BROKEN = ("b", "Graph: only the broken wires", "b", "graph")
    WIRE = ("e", "Graph: this node's next wire; E for the one before", "e E", "graph")
    WHOLE_GRAPH = ("w", "Graph: the whole drawing, or one node's wires", "w", "graph")
    FOLD = ("h/l", "Requirements: fold or unfold; also left right", "left right h l", "requirements")
    STATUS = ("f", "Requirements: all, not passed, then each status", "f", "requirements")
    GAPS = ("g", "Requirements: the gaps in the model", "g", "requirements")
    PORT = ("p", "A requirement's page: its measure's port", "p", "page")
    EVENT = ("e", "A requirement's page: its event in the log", "e", "page")
    SOURCE = ("o", "A requirement's source", "o", "requirements page")
    REREAD = ("r", "Without a run, or after a refusal: read the Twin again", "r")
    PROBLEMS = ("!", "Faults, errors and warnings in full", "!")
    REDRAW = ("ctrl+l", "Write the whole screen again", "ctrl+l")
    HELP = ("?", "This list", "?")
    LEAVE = ("q", "Leave; also ctrl+c", "q ctrl+c")
    YES = ("y", "On a question: yes", "y", "question")
    DETACH = ("d", "On leaving: detach, and the run goes on", "d", "leaving")
    STOP = ("s", "On leaving: stop the run", "s", "leaving")

    def __init__(self, shown: str, meaning: str, presses: str, places: str = "") -> None:
        self._words = shown, meaning
        self.presses = presses.split()  # the default ones, which are all that panes know
        self.places = set(places.split())  # none: in every view
        self.rebind({})

    def rebind(self, chosen: Mapping[str, Sequence[str]]) -> None:
        """Put the user's presses in the place of default ones."""
        self.bound = {press: default for default in self.presses for press in chosen.get(default, [default])}
        shown, meaning = self._words

        def theirs(word: str) -> str:
            return "/".join(chosen.get(_SPELLINGS.get(word, word), [word]))

        if self.presses[0].isdigit() and chosen:
            self.shown = "/".join(self.bound)
        else:
            self.shown = "/".join(map(theirs, shown.split("/"))) if len(shown) > 1 else theirs(shown)
        action, semicolon, others = meaning.partition(";")
        self.meaning = action + semicolon + re.sub(r"[^ ,]+", lambda word: theirs(word[0]), others)

    def recognise(self, press: str) -> str | None:
        """The default press that the user's press stands for, if it is one of this key's."""
        return self.bound.get(press)

    def works_beside(self, other: "Key") -> bool:
        """Whether there is a place where both work."""
        if self.places and other.places:
            return bool(self.places & other.places)
        # A question has the keyboard to itself, but for the way back.
        return Key.BACK in (self, other) or not (self.places | other.places) & {"question", "leaving"}


@dataclass(frozen=True)
class KeyBinding:
    """A key that works now."""

    key: Key
    label: str  # for the footer; an offer without one works unlisted
    act: Callable[[str], object]  # is given the press, since one key may stand for several


def dispatch(offers: Iterable[KeyBinding], key: str, typed: str | None) -> bool:
    """Whether one of the offers took the press."""
    for offer in offers:
        if meant := offer.key.recognise(typed if typed and typed != " " else key):
            offer.act(meant)
            return True
    return False
