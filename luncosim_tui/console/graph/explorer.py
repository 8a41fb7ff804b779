"""What the graph's keys change: the folds, the scope, and the selected box and wire."""

from luncosim_tui.console.graph.folds import Folds, is_fold
from luncosim_tui.console.graph.view import Scope, ScopeKind, View
from luncosim_tui.console.run.wiring import Tie, WireIndex, prims_of

TANGLED_FROM = 80  # strands; a mission that folds no smaller starts on one node's neighbours


class Explorer:
    def __init__(self, wiring: WireIndex, refused: bool = False) -> None:
        self.wiring, self.folds = wiring, Folds(wiring)
        self.scope = Scope()
        self.tie: Tie | None = None
        self._folded = self.folds.at_first()
        self.view = view = View(wiring, self.folds, self._folded, self.scope)
        self._whole = view  # kept while a scope is on, since its drawing is the dearest
        sides = {box: {strand.leaves(box) for strand in view.strands_on[box]} for box in view.boxes}
        self.box = max(sides, key=lambda box: len(sides[box]), default="")
        if refused and wiring.broken:
            self.toggle_scope("broken")
        elif len(view.strands) >= TANGLED_FROM:
            self.toggle_scope("near")

    def select(self, box: str, tie: Tie | None = None) -> None:
        """Any node or fold of the mission. What hides it opens, until the next one is selected."""
        self.box, self.tie = box, tie
        self._refresh()
        if box not in self.view.boxes:
            self.scope = Scope() if self.scope.kind == "broken" else Scope(self.scope.kind, box)
            self._refresh()
        if self.scope.kind == "broken" and not tie:
            self.tie = self.view.ties_on(box)[0]

    def keep_open(self) -> None:
        self._folded = self._folded.difference(self.folds.around(self.box))

    def select_tie(self, tie: Tie) -> None:
        self.select(self.view.strand_of[tie].sink, tie)

    def step_tie(self, step: int) -> None:
        """Through the box's wires, and then to the box itself."""
        stops = [None, *self.view.ties_on(self.box)]
        self.tie = stops[(stops.index(self.tie) + step) % len(stops)]

    def toggle_scope(self, kind: ScopeKind) -> None:
        self.keep_open()
        scope = Scope(kind, "" if kind in ("all", "broken") else self.box)
        self.scope = Scope() if scope == self.scope else scope
        if self.scope.kind == "broken":
            self._refresh()
            tie = self.tie if self.tie in self.view.strand_of else next(iter(self.view.strand_of))
            self.select_tie(tie)
        else:
            self.select(self.box)

    @property
    def can_fold(self) -> bool:
        return self.scope.kind != "broken" and bool(self.folds.members)

    def toggle_fold(self) -> None:
        self.keep_open()
        if is_fold(self.box):
            inside = next(node for node in self.folds.members[self.box] if node in self.view.box_of)
            self._refold(self._folded - {self.box}, inside)
        elif around := self.folds.around(self.box):
            self._refold(self._folded | {around[-1]}, self.box)

    def toggle_all_folds(self) -> None:
        node = next(node for node in self.folds.nodes_in(self.box) if node in self.view.box_of)
        self._refold(frozenset(() if any(map(is_fold, self.view.boxes)) else self.folds.members), node)

    def _refold(self, folded: frozenset[str], node: str) -> None:
        self._folded = folded
        self.select(self.folds.box_of(node, folded))

    def follow_tie(self, downstream: bool) -> None:
        if self.tie:
            self.select(self.view.box_of[prims_of(self.tie)[downstream]], self.tie)

    def _refresh(self) -> None:
        folded = frozenset() if self.scope.kind == "broken" else self._folded.difference(self.folds.around(self.box))
        kept = (view for view in (self.view, self._whole) if (view.folded, view.scope) == (folded, self.scope))
        self.view = next(kept, None) or View(self.wiring, self.folds, folded, self.scope)
        if self.scope.kind == "all":
            self._whole = self.view
