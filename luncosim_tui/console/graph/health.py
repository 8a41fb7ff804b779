"""What is amiss with each box and wire now."""

from collections import defaultdict

from rich.segment import Segment
from rich.style import Style

from luncosim_core.commands.alarms import ListAlarms, ListLimits
from luncosim_core.commands.graph import GetUpsets, OverridesAndFault
from luncosim_core.readings import LinkInfo
from luncosim_tui.console.graph.view import Strand, View
from luncosim_tui.console.ports.condition import breach_word, freshness
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import Tie, prim_of, prims_of
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.numbers import VALUE_WIDTH, short_number

ASK_EVERY_S = 1.0
MARKED_WIDTH = VALUE_WIDTH + 1
# The worst first.
STYLES = {
    "FAULT": palette.BAD,
    "BROKEN": palette.BAD,
    "CRIT": palette.BAD,
    "WARN": palette.WARNING,
    "OVR": palette.WARNING,
}


class Health:
    """For one paint. It asks for lists of what is amiss, since a folded box stands for too many ports to watch."""

    def __init__(self, run: Mirror, view: View) -> None:
        self._run, status = run, run.status
        self._limits = {} if status.state == "refused" else run.answers.to(ListLimits(), keep=True) or {}
        alarms = run.answers.to(ListAlarms(), every=ASK_EVERY_S) if self._limits else None
        is_upset = (
            status.overrides or status.state == "fault" or (status.recorded_time is not None and status.diagnostics)
        )
        upsets = (run.answers.to(GetUpsets(), every=ASK_EVERY_S) if is_upset else None) or OverridesAndFault([], "")
        self._held = {wire for port in upsets.overridden for wire in run.wiring.wires_into.get(port, ())}
        self.overridden: set[Strand | None] = {view.strand_of.get(wire) for wire in self._held} - {None}
        faulted = view.folds.members.get(f"{upsets.faulted}/", []) if upsets.faulted not in run.wiring.kinds else []
        found = [(node, "FAULT") for node in faulted or [upsets.faulted]]
        found += [(prims_of(tie)[1], "BROKEN") for tie in run.wiring.broken_ties]
        found += [(prim_of(it.port), "CRIT" if it.level == "critical" else "WARN") for it in alarms or () if it.active]
        found += [(prim_of(port), "OVR") for port in upsets.overridden]
        words = defaultdict(set)
        for node, word in found:
            if node in view.box_of:
                words[view.box_of[node]].add(word)
        self.words = {box: [word for word in STYLES if word in its] for box, its in words.items()}

    def badge(self, box: str, width: int) -> Segment:
        """As many of the box's words as fit, each after a space."""
        words = self.words.get(box, [])
        text = ""
        for word in words:
            if len(text) + 1 + len(word) > width:
                break
            text += f" {word}"
        return Segment(text, STYLES[words[0]] if words else None)

    def is_overridden(self, tie: Tie) -> bool:
        return tie in self._held

    def value(self, tie: Tie) -> tuple[str, Style]:
        """What the wire's source holds, and the mark of a value that is not fresh, in MARKED_WIDTH cells at most."""
        if tie.problem:
            return "BROKEN ", palette.BAD
        if isinstance(tie, LinkInfo):
            return "", palette.PLAIN
        return self.port_value(tie.source)

    def port_value(self, port: str) -> tuple[str, Style]:
        value, fresh = self._run.value(port), freshness(self._run, port)
        breach = breach_word(self._limits.get(port), value)
        return short_number(value) + fresh.mark, breach[1] if breach else fresh.style
