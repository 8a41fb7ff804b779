"""The boxes and strands that stand for a mission, once it is narrowed to a scope and folded."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from typing import Literal, NamedTuple

from luncosim_core.readings import LinkInfo
from luncosim_tui.console.graph.folds import Folds, is_fold
from luncosim_tui.console.run.wiring import Tie, WireIndex, prims_of
from luncosim_tui.console.text.lines import shorten

ScopeKind = Literal["all", "near", "upstream", "downstream", "broken"]


@dataclass(frozen=True)
class Scope:
    kind: ScopeKind = "all"
    anchor: str = ""  # the box that it is near, or upstream or downstream of


class Strand(NamedTuple):
    """One line of the drawing: all the wires from one box to another, or all the links between two."""

    source: str
    sink: str
    acausal: bool = False

    def leaves(self, box: str) -> bool:
        return self.source == box and not self.acausal

    def far_from(self, box: str) -> str:
        return self.sink if self.source == box else self.source


class View:
    def __init__(self, wiring: WireIndex, folds: Folds, folded: Set[str], scope: Scope) -> None:
        self.wiring, self.folds, self.folded, self.scope = wiring, folds, folded, scope
        nodes, ties = _in_scope(wiring, scope.kind, set(folds.nodes_in(scope.anchor)))
        self.box_of = {node: folds.box_of(node, folded) for node in wiring.kinds if node in nodes}
        self.boxes = dict.fromkeys(self.box_of.values())
        self.strands: dict[Strand, list[Tie]] = {}
        self.strand_of: dict[Tie, Strand] = {}
        for tie in ties:
            source, sink = (self.box_of[node] for node in prims_of(tie))
            strand = Strand(source, sink, isinstance(tie, LinkInfo))
            if source == sink and is_fold(source):
                continue
            if strand.acausal and Strand(sink, source, True) in self.strands:
                strand = Strand(sink, source, True)
            self.strands.setdefault(strand, []).append(tie)
            self.strand_of[tie] = strand
        self.broken = {strand for tie, strand in self.strand_of.items() if tie.problem}
        self.strands_on: dict[str, list[Strand]] = defaultdict(list)  # those that come in, links, those that go out
        for strand, bundle in self.strands.items():
            bundle.sort(key=lambda tie: not tie.problem)
            for box in dict.fromkeys(strand[:2]):
                self.strands_on[box].append(strand)
        for box, strands in self.strands_on.items():
            strands.sort(key=lambda strand: (strand.leaves(box), strand.acausal, strand not in self.broken))

    def lead(self, strand: Strand) -> Tie:
        """The one that speaks for a strand: a broken one, if there is any."""
        return self.strands[strand][0]

    def ties_on(self, box: str) -> list[Tie]:
        return [tie for strand in self.strands_on[box] for tie in self.strands[strand]]

    def name(self, box: str) -> str:
        return self.wiring.label(box.removesuffix("/"))

    def title(self, box: str, width: int) -> str:
        if not is_fold(box):
            return shorten(self.name(box), width, "middle")
        size = f" ({len(self.folds.members[box])})"
        return f"▸{shorten(self.name(box), width - len(size) - 1, 'middle')}{size}"

    def kind(self, box: str) -> str:
        if not is_fold(box):
            return self.wiring.kinds[box]
        networks = {self.wiring.network_of.get(node) for node in self.folds.members[box]}
        return "network" if box.removesuffix("/") in networks else "subsystem"


def _in_scope(wiring: WireIndex, kind: ScopeKind, anchors: set[str]) -> tuple[set[str], list[Tie]]:
    if kind == "all":
        return set(wiring.kinds), wiring.ties
    if kind == "broken":
        ties, anchors = wiring.broken_ties, set()
    elif kind == "near":
        ties = [tie for tie in wiring.ties if not anchors.isdisjoint(prims_of(tie))]
    else:
        followed = _traced(wiring, anchors, upstream=kind == "upstream")
        ties = [tie for tie in wiring.ties if tie in followed]
    return anchors.union(*map(prims_of, ties)), ties


def _traced(wiring: WireIndex, anchors: set[str], upstream: bool) -> set[Tie]:
    """Influence runs both ways along a link."""
    reached, frontier, followed = set(anchors), list(anchors), set()
    while frontier:
        node = frontier.pop()
        for tie in wiring.ties_on[node]:
            source, sink = prims_of(tie)
            if isinstance(tie, LinkInfo) or node == (sink if upstream else source):
                followed.add(tie)
                frontier += {source, sink} - reached
                reached |= {source, sink}
    return followed
