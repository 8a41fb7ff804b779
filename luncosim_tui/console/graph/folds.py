"""The subsystems and networks that fold into one box. A fold is named by its prim's path and a slash."""

from collections import defaultdict
from collections.abc import Set
from itertools import accumulate

from luncosim_tui.console.run.wiring import WireIndex

ENOUGH_BOXES = 10
LEGIBLE_BOXES = 24


def is_fold(box: str) -> bool:
    return box.endswith("/")


class Folds:
    def __init__(self, wiring: WireIndex) -> None:
        # A member folds with its network, wherever its own prim is.
        above = {node: _subtrees(wiring.network_of.get(node, node)) for node in wiring.kinds}
        inside: dict[str, list[str]] = defaultdict(list)
        for node, subtrees in above.items():
            for subtree in subtrees:
                inside[subtree].append(node)
        self.members: dict[str, list[str]] = {}
        self._around: dict[str, list[str]] = {}
        for node, subtrees in above.items():
            # Of subtrees that hold the same nodes, the innermost names them best.
            by_size = {len(inside[subtree]): subtree for subtree in subtrees}
            folds = self._around[node] = [fold for size, fold in by_size.items() if 1 < size < len(above)]
            for depth, fold in enumerate(folds):
                self.members[fold], self._around[fold] = inside[fold], folds[:depth]
        self._nodes = list(above)

    def around(self, box: str) -> list[str]:
        """The folds that hold a node or a fold, from the outermost."""
        return self._around.get(box, [])

    def nodes_in(self, box: str) -> list[str]:
        return self.members.get(box, [box])

    def box_of(self, node: str, folded: Set[str]) -> str:
        return next((fold for fold in self.around(node) if fold in folded), node)

    def at_first(self) -> frozenset[str]:
        """Opened a level at a time until there is enough to see, each fold only if the drawing stays legible."""
        if len(self._nodes) <= LEGIBLE_BOXES:
            return frozenset()
        # A fold that holds nearly all of the mission would hide it.
        folded = frozenset(fold for fold, nodes in self.members.items() if 4 * len(nodes) <= 3 * len(self._nodes))
        while len(boxes := self._boxes(folded)) < ENOUGH_BOXES:
            before = folded
            for fold in filter(is_fold, boxes):
                if len(self._boxes(folded - {fold})) <= LEGIBLE_BOXES:
                    folded -= {fold}
            if folded == before:
                break
        return folded

    def _boxes(self, folded: Set[str]) -> dict[str, None]:
        return dict.fromkeys(self.box_of(node, folded) for node in self._nodes)


def _subtrees(path: str) -> list[str]:
    return list(accumulate(f"{part}/" for part in path.split("/")))[1:]
